"""The sentences that a message's writer says in their own voice: not pasted, quoted or recalled."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cogc.core.markers import HEADINGS
from cogc.core.sentences import Span, sentences

_LINE = re.compile(r"[^\n]++\n?|\n")
_BULLET = re.compile(r"[ \t]*+(?:[-*+•]|\d{1,3}[.)])[ \t]++(?:\[[ x]\] )?")
_FENCE = re.compile(r'```|~~~|"""')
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
# A line that hands over someone else's text, which runs to the end of the message.
_HANDS_OVER = re.compile(
    r"\b(?:says?|said|wrote|reads|following|below|here(?:'s| is| are)|this|translate|summari[sz]e|output|logs?)\b", re.I
)
_OWN_LIST = re.compile(r"\b(?:rules?|conventions?|constraints?|guidelines?|preferences?|mind|remember)\b", re.I)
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
        bullet = _BULLET.match(message, start, end)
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
    """Runs of the writer's own lines. Each list item is a run, and so is a line that wraps no other."""
    passages: list[Span] = []
    for start, end in _own_lines(message):
        goes_on = passages and passages[-1][1] == start and message[passages[-1][1] - 2] in ", "
        wraps = passages and passages[-1][1] == start and _is_wrapped(message, start)
        if (goes_on or wraps) and not _BULLET.match(message, start, end):
            start = passages.pop()[0]
        passages.append((start, end))
    return passages


def _is_wrapped(message: str, start: int) -> bool:
    """In chat, a new line is a new thought unless the line before it is as long as an editor would make it."""
    return "\n" not in message[max(0, start - 66) : start - 1] and start > 66


def _own_lines(message: str) -> Iterator[Span]:
    closer = None  # what ends the foreign block that is open; "" is a blank line
    last_close = message.rfind("[/cogc")
    for match in _LINE.finditer(message):
        line = match[0].strip()
        if closer is not None:
            closer = None if (closer in line if closer else not line) else closer
        elif line.startswith("[cogc"):
            closer = "[/cogc" if last_close > match.end() - 1 else ""
        elif _HEADING.match(line):
            closer = ""
        elif fence := _FENCE.match(line):
            closer = None if line.count(fence[0]) > 1 else fence[0]
        elif tag := _TAG.match(line):
            closer = None if f"</{tag[1]}>" in line else f"</{tag[1]}>"
        elif line and not _PASTED.match(line):
            yield match.span()
            if line.endswith(":") and _HANDS_OVER.search(line[-80:]) and not _OWN_LIST.search(line):
                closer = ""
