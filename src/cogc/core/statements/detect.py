"""Which sentences of a message outlast their turn."""

import re
from collections.abc import Set

import msgspec

from cogc.core.statements import chinese, english
from cogc.core.statements.own_words import BULLET, own_sentences
from cogc.core.statements.reading import LONGEST, Reading, StatementKind

# A list takes its kind from the line that introduces it.
_LEAD_INS: dict[StatementKind, re.Pattern[str]] = {
    "rule": re.compile(r"(?i)\b(?:rules?|conventions?|guidelines?|style|always|never|now on|don'?ts?)\b|规[则范]|约定"),
    "preference": re.compile(r"(?i)\b(?:preferences?|prefs|i (?:like|prefer))\b|偏好"),
    "decision": re.compile(r"(?i)\b(?:decisions?|decided|agreed)\b|决定"),
    "fact": re.compile(r"(?i)\b(?:about me|our (?:tech )?stack|^stack|remember|in mind)\b|记住"),
}
# Under "Never:", an item alone says the opposite of what was meant, so it keeps its lead-in.
_GOVERNS = re.compile(r"(?i)\b(?:never|not|don'?ts?|avoid|no)\b|禁止|不要")
_LONGEST_LEAD_IN = 120
# A line that its writer labels ("Hard constraint: ...") is one statement, however many sentences it has.
_LABELS: dict[str, StatementKind] = {
    "rule": "rule",
    "constraint": "rule",
    "preference": "preference",
    "decision": "decision",
    "fact": "fact",
}
_LABELLED = re.compile(rf"^(?:\w{{1,12}} )?({'|'.join(_LABELS)}): .{{3,300}}$", re.IGNORECASE | re.MULTILINE | re.ASCII)


class Statement(msgspec.Struct, frozen=True):
    """A sentence that outlasts its turn, word for word, with its place in the message.

    `for_task` marks one that steers the work at hand and names no wider scope ("Add a retry. Use backoff.", "keep the
    old name"): it holds for that conversation, and not for the next.
    """

    text: str
    start: int
    end: int
    kind: StatementKind
    for_task: bool = False


def is_rule(sentence: str) -> bool:
    """Whether a sentence is a standing instruction (format, style, prohibition, obligation), not a one-off request."""
    return read(BULLET.sub("", sentence[:LONGEST], count=1)).kind == "rule"


def read(sentence: str) -> Reading:
    return chinese.read(sentence) if chinese.is_chinese(sentence) else english.read(sentence)


def lasting_statements(message: str) -> list[Statement]:
    """The lasting sentences of a message. The caller must know that its writer is trusted."""
    readings = _readings(message)
    requests = {reading.asks for _, _, reading in readings}
    found: list[Statement] = []
    in_fiction = follows_one = False
    for start, end, reading in readings:
        sentence = message[start:end]
        in_fiction = in_fiction or reading.asks == "fiction"
        if reading.kind and (reading.firm or not _is_bound(sentence, requests)):
            follows_one = not in_fiction or (reading.kind == "rule" and english.is_about_work(sentence))
            comes_with_work = "work" in requests and reading.kind == "rule" and not reading.firm
            kind, for_task = reading.kind, comes_with_work or english.steers_the_task(sentence)
        elif follows_one := follows_one and english.continues(sentence):
            kind, for_task = found[-1].kind, found[-1].for_task
        if follows_one:
            found.append(Statement(sentence, start, end, kind, for_task))
    return found


def rule_spans(message: str) -> tuple[tuple[int, int], ...]:
    """Where a message states rules, whether they last or bind only the work that it asks for."""
    lasting = {(each.start, each.end) for each in lasting_statements(message) if each.kind == "rule"}
    return tuple(sorted(lasting | {(a, b) for a, b, reading in _readings(message) if reading.kind == "rule"}))


def _is_bound(sentence: str, requests: Set[str | None]) -> bool:
    """Whether a sentence only qualifies the reply that the message asks for: "Write a poem. Do not use commas." """
    if "text" in requests or "fiction" in requests:
        return True
    return "answer" in requests and not english.is_about_work(sentence)


def _readings(message: str) -> list[tuple[int, int, Reading]]:
    readings: list[tuple[int, int, Reading]] = []
    labelled_end = 0
    for start, end, lead_in in own_sentences(message):
        sentence = message[start:end]
        if len(sentence) > LONGEST or end <= labelled_end:
            continue
        if (line := _LABELLED.match(message, start)) and line.end() >= end:
            labelled_end = start + len(line[0].rstrip())
            readings.append((start, labelled_end, Reading(_LABELS[line[1].lower()], firm=True)))
            continue
        reading = read(sentence)
        heading = message[slice(*lead_in)] if lead_in and lead_in[1] - lead_in[0] <= _LONGEST_LEAD_IN else ""
        kind = _kind_of_list(heading) if heading and not sentence.endswith(("?", "？")) else None
        if sentence.endswith((":", "：")):
            reading = Reading(asks=reading.asks)
        elif kind and lead_in and _GOVERNS.search(heading):
            start, reading = lead_in[0], Reading("rule", firm=True)
            while readings and readings[-1][0] >= start:
                readings.pop()
        elif kind:
            reading = Reading(reading.kind or kind, firm=True)
        readings.append((start, end, reading))
    return readings


def _kind_of_list(lead_in: str) -> StatementKind | None:
    is_heading = lead_in.rstrip("*_").endswith((":", "：")) or len(lead_in.split()) <= 4
    if not is_heading or read(lead_in).asks:
        return None
    return next((kind for kind, pattern in _LEAD_INS.items() if pattern.search(lead_in)), None)
