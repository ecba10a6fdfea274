"""Failures that stray into other content, as when a command dies halfway through a listing. No reader may hide one.

Code and data are full of the words that alarm the log reader, so only what a program prints from a line's first column
counts here.
"""

from collections import deque
from itertools import islice, takewhile

from msgspec.structs import replace

from cogc.language.failures import HEAD, failure_spans
from cogc.readers.lines import Lines
from cogc.readers.notable import FEW, NO_DIGITS
from cogc.readers.units import Reading, Unit
from cogc.readers.weights import COMPLAINT, by_length

# This many lines of a failure's stack are shown. Each weighs this share of the one before.
_FRAME_LINES, _FRAME_SHARE = 4, 0.5
_FRAMES = ("at ", 'File "', "--> ")


def stress_failures(reading: Reading) -> None:
    """Make each stray failure, and the frames nearest to it, outweigh the content around them."""
    text, spans = reading.text, failure_spans(reading.text)
    # Of many failures, the first few often hold the cause, and the last few say how the run ended.
    if not (failures := [*islice(spans, FEW // 2), *deque(spans, FEW // 2)]):
        return
    lines = Lines(text)
    for start, end in failures:
        if reading.flowing and text.count("```", 0, start) % 2:
            continue  # A document quotes it.
        weight = max(COMPLAINT, by_length(COMPLAINT, min(end - start, HEAD)))
        _stress(reading, Unit(start, end, weight, key=text[start:end][:HEAD].translate(NO_DIGITS)))
        for distance, frame in enumerate(_frames(lines, lines.at(start)), 1):
            _stress(reading, Unit(*lines.span(frame), COMPLAINT * _FRAME_SHARE**distance))


def _frames(lines: Lines, failure: int) -> list[int]:
    """The lines of a failure's stack, nearest first. Python prints the stack above the failure, and others below."""

    def is_indented(line: int) -> bool:
        return lines.line(line).startswith((" ", "\t")) and len(lines.line(line)) <= HEAD

    if not lines.line(failure).startswith("Traceback"):
        for away in (range(failure + 1, len(lines)), range(failure - 1, -1, -1)):
            stack = list(takewhile(is_indented, away[:_FRAME_LINES]))
            if any(lines.line(line).lstrip().startswith(_FRAMES) for line in stack):
                return stack
    return []


def _stress(reading: Reading, line: Unit) -> None:
    """Add a line's weight to the units that hold it. If the reading can show any line, give the line its own unit."""
    units = reading.units
    holders = [n for n, unit in enumerate(units) if unit.start < line.end and line.start < unit.end]
    if reading.shows_any_line and not reading.flowing:
        holders = [n for n in holders if (units[n].start, units[n].end) == (line.start, line.end)]
        if not holders:
            units.append(line)
    for n in holders:
        units[n] = replace(units[n], weight=units[n].weight + line.weight, key=line.key)
