"""Failures that stray into other content, as when a command dies halfway through a listing. No reader may hide one.

Code and data are full of the words that alarm the log reader, so only what a program prints from a line's first column
counts here.
"""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from cogc.language.failures import failure_spans
from cogc.readers.notable import NO_DIGITS
from cogc.readers.units import Reading, Unit

# A failure goes before everything but a record that the query singles out. A long line weighs more, as it costs more.
_FAILURE, _USUAL_LENGTH = 2.0, 60
# The frames nearest to it say where it happened: so many lines, each with this share of the one before.
_FRAME_LINES, _FRAME_SHARE = 4, 0.5
# Of many failures, this many from each end. The first is often the cause, and the last says how it ended.
_FROM_EACH_END = 4
_LONGEST_FRAME = 300

_FRAMES = ("at ", 'File "', "--> ")


def stress_failures(reading: Reading) -> None:
    """Make each stray failure, and the frames nearest to it, outweigh the content around them."""
    text = reading.text
    for start, end in _failures(text):
        if reading.flowing and text.count("```", 0, start) % 2:
            continue  # A document quotes it.
        weight = _FAILURE * max(1, min(end - start, _LONGEST_FRAME) / _USUAL_LENGTH)
        _stress(reading, Unit(start, end, weight, key=text[start:end][:_LONGEST_FRAME].translate(NO_DIGITS)))
        for distance, frame in enumerate(_frames(text, start, end), 1):
            _stress(reading, Unit(*frame, _FAILURE * _FRAME_SHARE**distance))


def _failures(text: str) -> list[tuple[int, int]]:
    found = failure_spans(text)
    return [*islice(found, _FROM_EACH_END), *deque(found, _FROM_EACH_END)]


def _frames(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The lines of a failure's stack, nearest first. Python prints it above the failure, and others below."""
    if text.startswith("Traceback", start):
        return
    for lines in (_lines_below(text, end), _lines_above(text, start)):
        stack = []
        for a, b in islice(lines, _FRAME_LINES):
            if not text.startswith((" ", "\t"), a, b) or b - a > _LONGEST_FRAME:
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
