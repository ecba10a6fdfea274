"""The one mechanism for grouped output: records that span lines and stand under headers.

A record is shown whole or not at all, and never without its header. So a line that is shown under a header stood
under it in the source. A reader only says where the records are, what they stand under, and their priorities.
"""

import functools
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise

from msgspec.structs import replace

from cogc.readers.lines import Lines, as_shown
from cogc.readers.units import CHARACTERS_A_TOKEN, PIECE, Focus, Reading, Remark, Span, Unit, cut
from cogc.readers.weights import QUERY_WEIGHT, by_length, matches
from cogc.text.strings import single_spaced
from cogc.text.terminal import without_codes

# The indices of the units that a record stands under.
Headers = tuple[int, ...]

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


def parents(depths: Iterable[int]) -> Iterator[int]:
    """For each item of an outline, the index of the nearest earlier one that is less deep, or -1."""
    above: list[tuple[int, int]] = []
    for index, depth in enumerate(depths):
        while above and above[-1][0] >= depth:
            above.pop()
        yield above[-1][1] if above else -1
        above.append((depth, index))


class Groups(Lines):
    """A text's rows, counted from 0, and the units made of them so far."""

    def __init__(self, text: str, focus: Focus) -> None:
        super().__init__(text)
        self.focus = focus
        self.units: list[Unit] = []

    @functools.cached_property
    def lines(self) -> list[str]:
        """Each row's text, without terminal codes."""
        return without_codes(self.text).removesuffix("\n").split("\n")

    def size(self, first: int, stop: int) -> int:
        return self.starts[stop] - self.starts[first]

    def extent(self, first: int, stop: int) -> Span:
        """The span of the rows from `first` up to `stop`, less empty ones at either end."""
        while stop - first > 1 and not self.lines[first].strip():
            first += 1
        while stop - first > 1 and not self.lines[stop - 1].strip():
            stop -= 1
        return self.starts[first], self.span(stop - 1)[1]

    def parts(self, first: int, stop: int, largest: int = 2 * PIECE) -> list[tuple[int, int]]:
        """Split rows into parts, preferably at blank lines. Rows of at most `largest` characters in all stay whole."""
        edges = [first]
        if self.size(first, stop) > largest:
            for row in range(first + 1, stop):
                ends_paragraph = self.size(edges[-1], row) > PIECE and not self.lines[row].strip()
                if ends_paragraph or self.size(edges[-1], row + 1) > min(largest, 2 * PIECE):
                    edges.append(row)
        return [(top, end) for top, end in pairwise([*edges, stop]) if any(map(str.strip, self.lines[top:end]))]

    def add(self, first: int, stop: int, weight: float, under: Headers = (), key: Hashable = None) -> int:
        """Add a unit for the rows from `first` up to `stop`, and return its index. `weight` is not scaled by length."""
        self.units.append(Unit(*self.extent(first, stop), weight, under, key))
        return len(self.units) - 1

    def record(self, spans: Iterable[Span], priority: float, under: Headers = ()) -> int:
        """Make one record of some spans, in source order, and return the index of the first, which needs the others.

        Records are chosen in the order of their priorities, whatever their length. A span is cut after as many
        characters as the budget has tokens.
        """
        first, kept = len(self.units), list(map(self._opening, spans))
        # A run of spaces, as before a caret, costs about one token however long it is.
        size = len(single_spaced(without_codes(" ".join(self.text[start:end] for start, end in kept))))
        gaps = 1 + sum(start - end > 2 for (_, end), (start, _) in pairwise(kept))
        needs = (*under, *range(first + 1, first + len(kept)))
        self.units.append(Unit(*kept[0], by_length(priority, size, gaps), needs))
        self.units += (Unit(*span, 0.0, (first,)) for span in kept[1:])
        return first

    def record_rows(self, rows: Iterable[int], priority: float, under: Headers = ()) -> int:
        return self.record(map(self.span, rows), priority, under)

    def _opening(self, span: Span) -> Span:
        (start, end), longest = span, max(PIECE, self.focus.budget)
        if end - start <= longest:
            return span
        pieces = cut(self.text, start, min(end, start + 2 * longest), longest)
        return start, pieces[0][1] if pieces else start + longest

    def remark(self, marker: str, priority: float, after: int | None = None, *, quoted: str = "", at: int = 0) -> int:
        """Add a `[cogc: ...]` line: at the top, or after the record `after` and no earlier than the offset `at`.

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

    def boost_matches(self, texts: Iterable[str] | None = None) -> None:
        """Put the query's matches first. `texts` has what to match for each unit, by default its own text."""
        texts = texts or (self.text[unit.start : unit.end] for unit in self.units)
        for index, weight in matches(texts, self.focus):
            self.boost(index, weight)

    def reading(self, note: str) -> Reading:
        """The units as a reading, which shows them without terminal codes."""
        reading = Reading(self.text, self.units)
        reading.note, reading.query_weight = note, QUERY_WEIGHT
        for index, unit in enumerate(self.units):
            if "\x1b" in (written := reading.show(unit)):
                reading.units[index] = replace(unit, shown=as_shown(written))
        return reading
