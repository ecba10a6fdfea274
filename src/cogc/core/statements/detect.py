"""Which sentences of a message outlast their turn."""

import re

import msgspec

from cogc.core.statements import chinese, english
from cogc.core.statements.own_words import own_sentences
from cogc.core.statements.reading import NOTHING, Reading, StatementKind

# Nobody states a rule in a longer sentence than this; such a line is data.
_LONGEST = 1000
_LEAD_INS: dict[StatementKind, re.Pattern[str]] = {
    "rule": re.compile(
        r"\b(?:rules?|conventions?|constraints?|guidelines?|style|always|never|now on)\b|规[则范]|约定", re.I
    ),
    "preference": re.compile(r"\b(?:preferences?|prefs|i (?:like|prefer))\b|偏好", re.I),
    "decision": re.compile(r"\b(?:decisions?|decided|agreed)\b|决定", re.I),
    "fact": re.compile(r"\b(?:about me|stack|remember|in mind|facts)\b|记住", re.I),
}


class Statement(msgspec.Struct, frozen=True):
    """A sentence that outlasts its turn, word for word, with its place in the message."""

    text: str
    start: int
    end: int
    kind: StatementKind


def is_rule(sentence: str) -> bool:
    """Whether one sentence is a standing instruction (format, style, prohibition, obligation), not a one-off request."""  # noqa: E501
    return _read(sentence[:_LONGEST]).kind == "rule"


def lasting_statements(message: str) -> list[Statement]:
    """The lasting sentences of a message. The caller must know that its writer is trusted."""
    said = [each for each in own_sentences(message) if each.end - each.start <= _LONGEST]
    readings = [_in_context(message[start:end], lead_in) for start, end, lead_in in said]
    # "Write a poem. Do not use commas." limits that poem, and nothing after it.
    wants_answer = any(reading.asks == "answer" for reading in readings)
    return [
        Statement(message[start:end], start, end, reading.kind)
        for (start, end, _), reading in zip(said, readings, strict=True)
        if reading.kind and (reading.firm or not wants_answer)
    ]


def _read(sentence: str) -> Reading:
    return chinese.read(sentence) if len(chinese.HAN.findall(sentence)) * 8 > len(sentence) else english.read(sentence)


def _in_context(sentence: str, lead_in: str) -> Reading:
    """An item under "Rules:" is a rule whatever its form, and the lead-in itself states nothing."""
    reading = _read(sentence)
    if sentence.endswith((":", "：")):
        return Reading(asks=reading.asks)
    if lead_in and len(lead_in) < 120 and not sentence.endswith(("?", "？")) and not _read(lead_in).asks:
        for kind, pattern in _LEAD_INS.items():
            if pattern.search(lead_in):
                return Reading(reading.kind or kind, firm=True)
    return reading or NOTHING
