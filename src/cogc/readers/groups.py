"""The one mechanism for grouped output: records that span lines and stand under headers.

A record is shown whole or not at all, and never without its header. So a line that is shown under a header stood
under it in the source. A reader only says where the records are and their priorities.
"""

import functools
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from cogc.readers.lines import Lines
from cogc.readers.units import CHARACTERS_A_TOKEN, PIECE, Focus, Reading, Remark, Unit, cut
from cogc.readers.weights import QUERY_WEIGHT, by_length, matches
from cogc.text.terminal import displayed

Span = tuple[int, int]

# A name is shown in a marker only if it has no line end, and no bracket that could close the marker.
_NAMEABLE = re.compile(r"(?:[^\[\]\x00-\x1f\x7f-\x9f\u2028\u2029]|\[[\w.]*+\](?<!cogc\])){1,120}+")


def nameable(name: str) -> str:
    """The name if it can stand in a marker, or else an empty string."""
    return name if _NAMEABLE.fullmatch(name) else ""


def tally(counts: Counter[str], budget: int) -> str:
    """Names with their counts, the commonest first, in about a tenth of a budget. The rest are summed at the end."""
    length = CHARACTERS_A_TOKEN * budget // 10
    said: list[str] = []
    rest = counts.total()
    for name, count in counts.most_common():
        if length > 0 and nameable(name):
            said.append(f"{name} ({count})")
            length, rest = length - len(said[-1]), rest - count
    if rest:
        said.append(f"others ({rest})")
    return ", ".join(said)


class Groups(Lines):
    """A text's lines, counted from 0, and the units made of them so far."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.units: list[Unit] = []

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n")

    def size(self, first: int, stop: int) -> int:
        return self.starts[stop] - self.starts[first]

    def add(self, first: int, stop: int, weight: float, needs: tuple[int, ...] = (), key: Hashable = None) -> int:
        """Make a unit of the rows from `first` up to `stop`. Returns its index."""
        self.units.append(Unit(*self.extent(first, stop), weight, needs, key))
        return len(self.units) - 1

    def extent(self, first: int, stop: int) -> Span:
        """The span of the rows from `first` up to `stop`, less empty ones at either end."""
        while stop - first > 1 and not self.lines[first].strip():
            first += 1
        while stop - first > 1 and not self.lines[stop - 1].strip():
            stop -= 1
        return self.starts[first], self.span(stop - 1)[1]

    def record(
        self, spans: Sequence[Span], priority: float, under: tuple[int, ...] = (), *, budget: int, key: Hashable = None
    ) -> int:
        """Make one record of some spans, in source order, under its headers. Returns the index that stands for it.

        Records are chosen in the order of their priorities, whatever their length. Terminal codes are dropped, and a
        span is cut after as many characters as the budget has tokens.
        """
        first, longest = len(self.units), max(PIECE, budget)
        kept = [(a, b) if b - a <= longest else self._opening(a, b, longest) for a, b in spans]
        for place, (start, end) in enumerate(kept):
            needs = (first,) if place else (*under, *range(first + 1, first + len(kept)))
            raw = self.text[start:end]
            shown = displayed(raw).replace("\r", "\n") if "\x1b" in raw else None
            self.units.append(Unit(start, end, 0.0, needs, None, shown))
        # A run of spaces, as before a caret, costs about one token however long it is.
        size = len(" ".join(" ".join(u.shown or self.text[u.start : u.end] for u in self.units[first:]).split()))
        gaps = sum(not place or start - kept[place - 1][1] > 2 for place, (start, _) in enumerate(kept))
        self.units[first] = replace(self.units[first], weight=by_length(priority, size, gaps), key=key)
        return first

    def _opening(self, start: int, end: int, longest: int) -> Span:
        pieces = cut(self.text, start, min(end, start + 2 * longest), longest)
        return start, pieces[0][1] if pieces else start + longest

    def remark(self, marker: str, priority: float, after: int | None = None, *, quoted: str = "", at: int = 0) -> int:
        """Say something in a marker: at the top, or after a record and whatever is shown up to the offset `at`.

        `quoted` is source text to put after the marker.
        """
        if after is not None:
            at = max(at, *(self.units[part].end for part in (after, *self.units[after].needs) if part >= after))
        shown = " ".join([f"[cogc: {marker}]", *quoted.split()])
        needs = () if after is None else (after,)
        self.units.append(Remark(at, at, by_length(priority, len(shown)), needs, None, shown))
        return len(self.units) - 1

    def boost(self, index: int, weight: float) -> None:
        self.units[index] = replace(self.units[index], weight=self.units[index].weight + weight)

    def spans(self, rows: Iterable[int]) -> list[Span]:
        return [self.span(row) for row in rows]

    def parts(self, first: int, stop: int, largest: int) -> Iterator[tuple[int, int]]:
        """A run of rows whole if it has at most `largest` characters, else in parts, best ended at a blank line."""
        if self.size(first, stop) > largest:
            for row in range(first + 1, stop):
                size = self.size(first, row)
                if self.size(first, row + 1) > min(largest, 2 * PIECE) or (
                    size > PIECE and not self.lines[row].strip()
                ):
                    yield from self._unless_empty(first, row)
                    first = row
        yield from self._unless_empty(first, stop)

    def reading(self, note: str, focus: Focus, searched: Iterable[str] | None = None) -> Reading:
        """The units as a reading, with the query's matches first. `searched` is a text to match for each unit."""
        texts = (self.text[unit.start : unit.end] for unit in self.units) if searched is None else searched
        for index, weight in matches(texts, focus):
            self.boost(index, weight)
        reading = Reading(self.text, self.units)
        reading.note, reading.query_weight = note, QUERY_WEIGHT
        return reading

    def _unless_empty(self, first: int, stop: int) -> Iterator[tuple[int, int]]:
        if any(map(str.strip, self.lines[first:stop])):
            yield first, stop
