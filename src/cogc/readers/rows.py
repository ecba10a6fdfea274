"""A text as numbered rows, for readers whose units are whole lines."""

from collections.abc import Hashable, Iterator
from itertools import accumulate

from cogc.readers.base import Unit

# A long run of lines is offered in parts of about this many characters, ending at a blank line where there is one.
_SHORTEST_PART, _LONGEST_PART = 200, 500


class Rows:
    """The lines of a text, counted from 0, and the units made of them so far."""

    def __init__(self, text: str) -> None:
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

    def _unless_empty(self, first: int, stop: int) -> Iterator[tuple[int, int]]:
        if any(map(str.strip, self.lines[first:stop])):
            yield first, stop
