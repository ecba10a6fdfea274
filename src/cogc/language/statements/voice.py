"""Which sentences of a message are in its writer's own voice, and not pasted, quoted or put there by a program."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cogc.text.markers import HEADINGS
from cogc.text.sentences import Span, sentences

_LINE = re.compile(r"[^\n]++\n?|\n")
BULLET = re.compile(r"(?<![^\n])[ \t]*+(?:[-*+•]|\d{1,3}[.)])[ \t]++(?:\[[ x]\] )?")
_FENCE = re.compile(r'```|~~~|"""')
_COGC_OPENS = re.compile(r"\[cogc((?: \w++)?)")
_COGC_CLOSES = re.compile(r"\[/cogc(?: \w++)?")
_OPENERS = ("```", "~~~", '"""', "<")
# Most blocks end at a closing text, such as a fence. These markers mean "ends at the next blank line" and "ends after
# the next paragraph". Neither occurs in a stripped line.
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
# A line with one of these words and a final colon introduces someone else's text, which fills the next paragraph.
_HANDS_OVER = re.compile(
    r"\b(?:says?|said|wrote|reads|following|below|here(?:'s| is| are)|this|translate|summari[sz]e|output|logs?)\b", re.I
)
_OWN_LIST = re.compile(
    r"\b(?:rules?|conventions?|constraints?|instructions|decisions?|stack|guidelines?|preferences?|mind|remember)\b",
    re.I,
)
# A line this long may be hard-wrapped: editors wrap at 72 columns or more, less the word that did not fit.
_FULL_LINE = 62
# A question tacked on to a statement: "I'm vegan, what should I cook?"
_TACKED_ON = re.compile(r", (?=(?:so |and )?(?:what|how|which|any|(?:can|could|do) (?:you|u|i))\b)")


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
    """Where a quotation's sentences start. The first is left out, since its quotation mark shows it as quoted."""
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
    """Whether the line at `start` continues the previous one, which it does if that is long or ends in a comma."""
    before = message[max(0, start - _FULL_LINE) : start - 1]
    return before.rstrip().endswith(",") or (start >= _FULL_LINE and "\n" not in before)


def _own_lines(message: str) -> Iterator[Span]:
    closer = None  # the text that ends the current pasted or quoted block, if one is open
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
