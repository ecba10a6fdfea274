"""A text as numbered rows, for readers whose units are whole lines."""

import heapq
from collections.abc import Hashable, Iterator
from itertools import accumulate

from msgspec.structs import replace

from cogc.readers.units import Focus, Reading, Unit
from cogc.readers.weights import QUERY_WEIGHT, matches

# A long run of lines is offered in parts of about this many characters, ending at a blank line where there is one.
_SHORTEST_PART, _LONGEST_PART = 200, 500
# No budget shows as many units as it has tokens, so beyond that many the later stages need not look at them.
_FEWEST_OFFERED = 2000


class Rows:
    """The lines of a text, counted from 0, and the units made of them so far."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.removesuffix("\n").split("\n")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self.units: list[Unit] = []

    def size(self, first: int, stop: int) -> int:
        return self.starts[stop] - self.starts[first]

    def add(self, first: int, stop: int, weight: float, needs: tuple[int, ...] = (), key: Hashable = None) -> int:
        """Make a unit of the rows from `first` up to `stop`, less empty ones at either end. Returns its index."""
        while stop - first > 1 and not self.lines[first].strip():
            first += 1
        while stop - first > 1 and not self.lines[stop - 1].strip():
            stop -= 1
        end = self.starts[stop] - 1 - self.lines[stop - 1].endswith("\r")
        self.units.append(Unit(self.starts[first], end, weight, needs, key))
        return len(self.units) - 1

    def parts(self, first: int, stop: int, largest: int) -> Iterator[tuple[int, int]]:
        """A run of rows whole if it has at most `largest` characters, else in parts. Nothing for an empty run."""
        if self.size(first, stop) > largest:
            for row in range(first + 1, stop):
                size = self.size(first, row)
                if self.size(first, row + 1) > min(largest, _LONGEST_PART) or (
                    size > _SHORTEST_PART and not self.lines[row].strip()
                ):
                    yield from self._unless_empty(first, row)
                    first = row
        yield from self._unless_empty(first, stop)

    def reading(self, note: str, focus: Focus) -> Reading:
        """The units as a reading in which those that the query singles out come first. The hopeless are left out."""
        for index, weight in matches((self.text[unit.start : unit.end] for unit in self.units), focus):
            self.units[index] = replace(self.units[index], weight=self.units[index].weight + weight)
        reading = Reading(self.text, _best(self.units, max(_FEWEST_OFFERED, focus.budget)))
        reading.note, reading.query_weight = note, QUERY_WEIGHT
        return reading

    def _unless_empty(self, first: int, stop: int) -> Iterator[tuple[int, int]]:
        if any(map(str.strip, self.lines[first:stop])):
            yield first, stop


def _best(units: list[Unit], count: int) -> list[Unit]:
    """The weightiest units and what they need, numbered anew."""
    if len(units) <= count:
        return units
    weights = [unit.weight for unit in units]
    waiting = heapq.nlargest(count, range(len(units)), key=weights.__getitem__)
    kept = set(waiting)
    while waiting:
        missing = set(units[waiting.pop()].needs) - kept
        kept |= missing
        waiting += missing
    number = {index: place for place, index in enumerate(sorted(kept))}
    return [replace(units[index], needs=tuple(number[need] for need in units[index].needs)) for index in number]
