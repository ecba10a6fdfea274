"""Plain lines: the reader that is safe on anything, and the line index that keeps huge input cheap."""

import bisect
import heapq
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, count, islice
from operator import add

from msgspec.structs import replace

from cogc.readers.context import Context
from cogc.readers.units import VISIBLE, Focus, Reading, Span, Unit, cut
from cogc.readers.weights import decayed, match_scores, needles
from cogc.text.terminal import displayed

_LINE = re.compile(r"[^\n]+")
ORDINARY = 0.05
# The extra weight of the first and the last line, since unknown output says most at its two ends.
_EDGE = 0.3
# Text is split this many characters at a time, so that memory never holds an object for every line.
_BLOCK = 1 << 18
# An upper bound on the characters that one token of budget can show.
REACH = 16
# A line too long to show is offered around this many matches of each word of the query.
_MATCHES_IN_A_LINE = 20


def line_spans(text: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """The span of each line that is not blank, without its line end."""
    for match in _LINE.finditer(text, start, len(text) if end is None else end):
        if not match[0].isspace():
            yield match.start(), match.end() - match[0].endswith("\r")


def visible_end(text: str, start: int, end: int) -> int:
    """Where a span ends without its trailing white space. `rstrip` would copy all of it."""
    while end > start and not (last := text[max(start, end - _BLOCK) : end].rstrip()):
        end -= _BLOCK
    return max(start, end - _BLOCK) + len(last) if end > start else start


def as_shown(text: str) -> str:
    """Text as a terminal displays it. If a line was overwritten and both versions are kept, each gets a line."""
    return displayed(text).replace("\r", "\n")


class Lines:
    """A text's lines by their number, from 0, at four bytes a line."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.starts = array("I" if len(text) < (1 << 32) - 1 else "Q")
        self._blocks: list[tuple[int, int, int]] = []
        start, last = 0, len(text) - text.endswith("\n")
        while start <= last:
            end = text.find("\n", min(start + _BLOCK, last))
            end = last if end < 0 else end
            self._blocks.append((len(self.starts), start, end))
            lengths = accumulate(map(len, text[start:end].split("\n")[:-1]), initial=start)
            self.starts.extend(map(add, lengths, count()))
            start = end + 1
        self.starts.append(start)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def span(self, line: int) -> Span:
        start, end = self.starts[line], self.starts[line + 1] - 1
        return start, end - self.text.endswith("\r", start, end)

    def at(self, offset: int) -> int:
        return bisect.bisect(self.starts, offset) - 1

    def line(self, line: int) -> str:
        start, end = self.span(line)
        return self.text[start:end]

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Runs of whole lines, each with the number of its first."""
        return ((first, self.text[start:end]) for first, start, end in self._blocks)


def matching_lines(lines: Lines, wanted: Sequence[str], most: int) -> list[int]:
    """The lines that match the rarest search terms, best first. These are only candidates, which the ranker scores."""
    blocks = ((first, block.lower()) for first, block in lines.blocks() if wanted)
    batches = ((first, text.split("\n")) for first, text in blocks if any(each.lower() in text for each in wanted))
    scores = match_scores(wanted, batches, len(lines))
    return heapq.nsmallest(most, scores, key=lambda line: (-scores[line], line))


def line_units(
    lines: Lines, weights: Mapping[int, float], needs: Mapping[int, Iterable[int]], budget: int
) -> dict[int, Unit]:
    """A unit for each line in `needs`. No unit is made to need a very long line, since that may not fit whole."""
    number = {line: place for place, line in enumerate(sorted(needs))}
    short = {line for line in number if lines.starts[line + 1] - lines.starts[line] <= 2 * budget}
    units = {}
    for line in number:
        own = tuple(number[each] for each in needs[line] if each in short and each != line)
        units[line] = Unit(*lines.span(line), weights.get(line, 0.0), own)
    return units


class LineReading(Reading):
    """Lines, of which one may be far longer than any budget."""

    def __init__(self, text: str, units: Iterable[Unit], focus: Focus) -> None:
        super().__init__(text, units)
        self.focus = focus

    def pieces(self, unit: Unit, size: int) -> Sequence[Unit]:
        """Only a line's two ends and the query's matches, so that the work does not grow with the line."""
        reach = max(size, REACH * self.focus.budget // 2)
        start = first.start() if (first := VISIBLE.search(self.text, unit.start, unit.end)) else unit.start
        start = unit.start if start - unit.start < size // 2 else start
        end = visible_end(self.text, start, unit.end)
        places = [(start, start + reach), (end - reach, end)]
        for needle in needles(self.focus.query):
            matches = re.compile(re.escape(needle), re.IGNORECASE).finditer(self.text, start, end)
            # Starting a piece and a half before the match puts it in the middle of a piece.
            places += [
                (hit.start() - 3 * size // 2, hit.end() + 2 * size) for hit in islice(matches, _MATCHES_IN_A_LINE)
            ]
        spans: list[Span] = []
        for a, b in sorted(places):
            # An arbitrary edge may split a word or an emoji, so the piece at such an edge is left out.
            done = spans[-1][1] if spans else start
            some = cut(self.text, max(a, done), min(b, end), size)
            spans += some[1 if a > done else 0 : -1 if b < end else None]
        # A line says most at its start, and next most at its end.
        shares = (1 / (1 + min(n, 2 * (len(spans) - n) - 1)) for n in range(len(spans)))
        return [Unit(a, b, unit.weight * share, unit.needs) for share, (a, b) in zip(shares, spans, strict=True)]


def read(text: str, focus: Focus) -> Reading:
    """Offer enough lines from each end to fill the budget, and the lines that match the query."""
    lines = Lines(text)
    start = first.start() if (first := VISIBLE.search(text)) else 0
    head, tail = lines.at(start), text.count("\n", 0, visible_end(text, 0, len(text))) + 1
    offered = {*range(head, min(tail, head + focus.budget)), *range(max(head, tail - focus.budget), tail)}
    offered.update(matching_lines(lines, needles(focus.query), focus.budget))
    filled = (line for line in offered if VISIBLE.search(text, *lines.span(line)))
    weights = {line: ORDINARY + decayed(_EDGE, min(line - head, tail - 1 - line)) for line in filled}
    units = line_units(lines, weights, Context(lines, lines.line).needs(weights), focus.budget)
    return LineReading(text, (replace(unit, key=lines.line(line)) for line, unit in units.items()), focus)
