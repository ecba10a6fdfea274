"""Failures that stray into other content, as when a command dies halfway through a listing. No reader may hide one.

Code and data are full of the words that alarm the log reader, so only what a program prints from a line's first column
counts here.
"""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from cogc.language.failures import HEAD, failure_spans
from cogc.readers.notable import FEW, NO_DIGITS
from cogc.readers.units import Reading, Unit
from cogc.readers.weights import COMPLAINT, by_length

# The frames nearest to a failure say where it happened: so many lines, each with this share of the one before.
_FRAME_LINES, _FRAME_SHARE = 4, 0.5
_FRAMES = ("at ", 'File "', "--> ")


def stress_failures(reading: Reading) -> None:
    """Make each stray failure, and the frames nearest to it, outweigh the content around them."""
    text = reading.text
    for start, end in _failures(text):
        if reading.flowing and text.count("```", 0, start) % 2:
            continue  # A document quotes it.
        weight = max(COMPLAINT, by_length(COMPLAINT, min(end - start, HEAD)))
        _stress(reading, Unit(start, end, weight, key=text[start:end][:HEAD].translate(NO_DIGITS)))
        for distance, frame in enumerate(_frames(text, start, end), 1):
            _stress(reading, Unit(*frame, COMPLAINT * _FRAME_SHARE**distance))


def _failures(text: str) -> list[tuple[int, int]]:
    """Of many, the first few, which often hold the cause, and the last few, which say how it ended."""
    found = failure_spans(text)
    return [*islice(found, FEW // 2), *deque(found, FEW // 2)]


def _frames(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The lines of a failure's stack, nearest first. Python prints it above the failure, and others below."""
    if text.startswith("Traceback", start):
        return
    for lines in (_lines_below(text, end), _lines_above(text, start)):
        stack = []
        for a, b in islice(lines, _FRAME_LINES):
            if not text.startswith((" ", "\t"), a, b) or b - a > HEAD:
                break
            stack.append((a, b - text.endswith("\r", a, b)))
        if any(text[a:b].lstrip().startswith(_FRAMES) for a, b in stack):
            yield from stack
            return


def _lines_below(text: str, end: int) -> Iterator[tuple[int, int]]:
    while start := text.find("\n", end) + 1:
        end = len(text) if (stop := text.find("\n", start)) < 0 else stop
        yield start, end


def _lines_above(text: str, start: int) -> Iterator[tuple[int, int]]:
    while start:
        start, end = text.rfind("\n", 0, start - 1) + 1, start - 1
        yield start, end


def _stress(reading: Reading, line: Unit) -> None:
    """Add a line's weight to the units that hold it. Where the reading can show any line, it is a unit of its own."""
    units = reading.units
    holders = [n for n, unit in enumerate(units) if unit.start < line.end and line.start < unit.end]
    if reading.shows_any_line and not reading.flowing:
        holders = [n for n in holders if (units[n].start, units[n].end) == (line.start, line.end)]
        if not holders:
            units.append(line)
    for n in holders:
        units[n] = replace(units[n], weight=units[n].weight + line.weight, key=line.key)
