"""Which sentences of a message outlast their turn. Only the writer's own count: not pasted or quoted ones."""

import re
from collections.abc import Iterator, Set
from typing import Literal, NamedTuple

import msgspec

from cogc.language.statements import chinese, english
from cogc.language.statements.grammar import LONGEST, Force, Parse, StatementKind
from cogc.text.markers import HEADINGS
from cogc.text.sentences import Span, sentences

_LINE = re.compile(r"[^\n]++\n?|\n")
BULLET = re.compile(r"(?<![^\n])[ \t]*+(?:[-*+•]|\d{1,3}[.)])[ \t]++(?:\[[ x]\] )?")
_FENCE = re.compile(r'```|~~~|"""')
_COGC_OPENS = re.compile(r"\[cogc((?: \w++)?)")
_COGC_CLOSES = re.compile(r"\[/cogc(?: \w++)?")
_OPENERS = ("```", "~~~", '"""', "<")
# Two ends of a block that no line's text can match.
_BLANK_LINE, _NEXT_PARAGRAPH = "\n", "\n\n"
_TAG = re.compile(r"<([A-Za-z][\w-]*+)[^<>]*+>")
_QUOTATION = re.compile(r'(?<!\w)["“][^"“”]++["”]')
_HEADING = re.compile(rf"[#* ]*+(?:{'|'.join(map(re.escape, HEADINGS))})[* ]*+(?::|$)")
_PASTED = re.compile(
    r"""(?:>|\$\ |//|/\*|\#!|@@|\+\+\+|[{}|]|\[…)                     # a quotation, prompt, comment, diff or table
    | \[?(?:\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d)                          # a time stamp
    | \[?(?:npm\ )?(?:ERR|ERROR|WARN|WARNING|INFO|DEBUG|FATAL|FAILED|E\ \ )\b
    | (?i:[\w.]{0,60}(?:error|exception|warning)|fatal|hint|remote|assistant|system)(?:\[\w++\])?:
    | [\w./-]++:\d++[:\ ] | File\ " | Traceback
    | (?:def|class|function|const|let|var)\ \w++\ ?[(=:{] | [\w.\[\]]++\ [-+:]?=\ | .*(?:[{}]|\);)$
    """,
    re.VERBOSE,
)
# A line that hands over someone else's text, which fills the next paragraph.
_HANDS_OVER = re.compile(
    r"\b(?:says?|said|wrote|reads|following|below|here(?:'s| is| are)|this|translate|summari[sz]e|output|logs?)\b", re.I
)
_OWN_LIST = re.compile(
    r"\b(?:rules?|conventions?|constraints?|instructions|decisions?|stack|guidelines?|preferences?|mind|remember)\b",
    re.I,
)
# Editors wrap at 72 columns or more, less the word that did not fit.
_FULL_LINE = 62
# A question tacked on to a statement: "I'm vegan, what should I cook?"
_TACKED_ON = re.compile(r", (?=(?:so |and )?(?:what|how|which|any|(?:can|could|do) (?:you|u|i))\b)")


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


Basis = Literal["declared", "firm", "plain", "continues"]


class Said(NamedTuple):
    """A sentence's span, and for a list item that of the sentence that introduces its list."""

    start: int
    end: int
    lead_in: Span | None


def own_sentences(message: str) -> Iterator[Said]:
    quoted = {at for each in _QUOTATION.finditer(message) for at in _later_sentences(message, each)}
    if quoted and _QUOTATION.fullmatch(message):
        # Marks around a whole message of several sentences quote nobody: they came along when it was copied.
        message, quoted = f" {message[1:-1]}", set()
    lead_in = previous = None
    for start, end in _own_passages(message):
        bullet = BULLET.match(message, start, end)
        lead_in = (lead_in or previous) if bullet else None
        for span in sentences(message, bullet.end() if bullet else start, end):
            previous = None if bullet else span
            if span[0] in quoted:
                continue
            tacked_on = _TACKED_ON.search(message, *span) if message[span[1] - 1] == "?" else None
            parts = [(span[0], tacked_on.start()), (tacked_on.end(), span[1])] if tacked_on else [span]
            yield from (Said(*part, lead_in) for part in parts)


def _later_sentences(message: str, quotation: re.Match[str]) -> list[int]:
    """Where the sentences of a quotation start, other than the first, which its opening mark gives away."""
    return [start for start, _ in sentences(message, *quotation.span())[1:]]


def _own_passages(message: str) -> list[Span]:
    """Runs of the writer's own lines. A run is one line, or several if they are hard-wrapped."""
    passages: list[Span] = []
    for start, end in _own_lines(message):
        if passages and passages[-1][1] == start and _wraps(message, start) and not BULLET.match(message, start, end):
            start = passages.pop()[0]
        passages.append((start, end))
    return passages


def _wraps(message: str, start: int) -> bool:
    """In chat, a new line is a new thought unless the line before it is a full one or ends in a comma."""
    before = message[max(0, start - _FULL_LINE) : start - 1]
    return before.rstrip().endswith(",") or (start >= _FULL_LINE and "\n" not in before)


def _own_lines(message: str) -> Iterator[Span]:
    closer = None  # what ends the foreign block that is open
    last_closes = {match[0]: match.start() for match in _COGC_CLOSES.finditer(message)}
    for match in _LINE.finditer(message):
        line = match[0].strip()
        if closer is None:
            closer = _closer(line, last_closes, match.start())
            if closer is None and line and not line.startswith(_OPENERS) and not _PASTED.match(line):
                yield match.span()
                closer = _NEXT_PARAGRAPH if _hands_over(line) else None
        elif closer == _NEXT_PARAGRAPH:
            closer = (_closer(line, last_closes, match.start()) or _BLANK_LINE) if line else closer
        elif closer in line if line else closer == _BLANK_LINE:
            closer = None


def _closer(line: str, last_closes: dict[str, int], at: int) -> str | None:
    """What will end the block that this line opens, if it opens one."""
    if block := _COGC_OPENS.match(line):
        closes = f"[/cogc{block[1]}"
        return closes if last_closes.get(closes, 0) > at + len(line) else _BLANK_LINE
    if fence := _FENCE.match(line):
        return None if line.count(fence[0]) > 1 else fence[0]
    if tag := _TAG.match(line):
        return None if f"</{tag[1]}>" in line or tag[0].endswith("/>") else f"</{tag[1]}>"
    return _BLANK_LINE if _HEADING.match(line) else None


def _hands_over(line: str) -> bool:
    return line.endswith(":") and _HANDS_OVER.search(line[-80:]) is not None and not _OWN_LIST.search(line)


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
    # Why it counts: its writer labelled or listed it, its own form is firm or plain, or it continues the one before.
    basis: Basis = "plain"


def is_rule(sentence: str) -> bool:
    """Whether a sentence is a standing instruction (format, style, prohibition, obligation), not a one-off request."""
    return read(BULLET.sub("", sentence[:LONGEST], count=1)).kind == "rule"


def binding(sentence: str) -> Force | None:
    """How a sentence of a document binds its reader in so many words, with "must", "never" or "do not".

    A document also describes and gives steps in the imperative, so `is_rule` finds too much in one.
    """
    sentence = sentence[:LONGEST]
    return chinese.binding(sentence) if chinese.is_chinese(sentence) else english.binding(sentence)


def read(sentence: str) -> Parse:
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
            basis: Basis = "declared" if reading.declared else "firm" if reading.firm else "plain"
        elif follows_one := follows_one and english.continues(sentence):
            kind, for_task, basis = found[-1].kind, found[-1].for_task, "continues"
        if follows_one:
            found.append(Statement(sentence, start, end, kind, for_task, basis))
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


def _readings(message: str) -> list[tuple[int, int, Parse]]:
    readings: list[tuple[int, int, Parse]] = []
    labelled_end = 0
    for start, end, lead_in in own_sentences(message):
        sentence = message[start:end]
        if len(sentence) > LONGEST or end <= labelled_end:
            continue
        if (line := _LABELLED.match(message, start)) and line.end() >= end:
            labelled_end = start + len(line[0].rstrip())
            readings.append((start, labelled_end, Parse(_LABELS[line[1].lower()], firm=True, declared=True)))
            continue
        reading = read(sentence)
        heading = message[slice(*lead_in)] if lead_in and lead_in[1] - lead_in[0] <= _LONGEST_LEAD_IN else ""
        kind = _kind_of_list(heading) if heading and not sentence.endswith(("?", "？")) else None
        if sentence.endswith((":", "：")):
            reading = Parse(asks=reading.asks)
        elif kind and lead_in and _GOVERNS.search(heading):
            start, reading = lead_in[0], Parse("rule", firm=True, declared=True)
            while readings and readings[-1][0] >= start:
                readings.pop()
        elif kind:
            reading = Parse(reading.kind or kind, firm=True, declared=True)
        readings.append((start, end, reading))
    return readings


def _kind_of_list(lead_in: str) -> StatementKind | None:
    is_heading = lead_in.rstrip("*_").endswith((":", "：")) or len(lead_in.split()) <= 4
    if not is_heading or read(lead_in).asks:
        return None
    return next((kind for kind, pattern in _LEAD_INS.items() if pattern.search(lead_in)), None)
