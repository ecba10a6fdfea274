"""The lines that a line makes no sense without, found from the layout alone, whatever tool wrote it.

A line belongs under the nearest one above that is indented less. One that has none belongs to its record, if the
text repeats a run of labelled lines, and otherwise to the first line of its paragraph.
"""

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from cogc.readers.notable import NO_DIGITS, USUAL
from cogc.readers.units import SAMPLE

if TYPE_CHECKING:
    from cogc.readers.lines import Lines

# Readers that examine every line refuse a text with more lines than this.
MOST_LINES = 200_000
# The search for a line's parent goes this many lines up. A layout is also judged from this many opening lines.
FURTHEST = 200
# The keys whose value identifies a record, best first, and the most characters that such a field may have.
NAMING_KEYS = ("id", "name", "key", "path", "number", "title", "uid", "_id", "artifactid")
LONGEST_NAME = 110
_FEWEST_RECORDS = 4

_LABEL = re.compile(r"\s*+(=*+[^\s:=]{0,40}+)")


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def is_pointer(line: str) -> bool:
    """Whether a line is a row of carets, which points at the line above."""
    marks = line.lstrip(" \t|")
    return bool(marks) and not marks.strip("~^ \t\r")


def labels_of(lines: Iterable[str]) -> list[str]:
    """Each line's first word, up to a colon or an equals sign. All words with a digit are one label, "0"."""
    words = [match[1] if (match := _LABEL.match(line)) else "" for line in lines]
    labels = {word: word if word.translate(NO_DIGITS) == word else "0" for word in set(words)}
    return list(map(labels.__getitem__, words))


def record_starts(labels: Sequence[str]) -> list[int]:
    """The first line of each record, where a text repeats a run of lines with the same labels. Otherwise nothing.

    A record opens with the earliest label that recurs throughout the text, provided that one other label usually
    follows it or it recurs at even intervals. If the line above it has a different label each time, as a bare name
    does, that line opens the record instead.
    """
    places: defaultdict[str, list[int]] = defaultdict(list)
    for line, label in enumerate(labels):
        places[label].append(line)
    for label, starts in places.items():
        if not label or len(starts) < _FEWEST_RECORDS or 2 * (starts[-1] - starts[0]) < len(labels):
            continue
        following = Counter(next(filter(None, labels[line + 1 : line + _FEWEST_RECORDS]), "") for line in starts)
        follower, count = following.most_common(1)[0]
        is_one_off = [line > 0 and 2 * len(places[labels[line - 1]]) < len(starts) for line in starts]
        step, steps = Counter(b - a for a, b in pairwise(starts)).most_common(1)[0]
        is_periodic = step > 1 and steps > USUAL * len(starts)
        if follower in (label, "") or (2 * count < len(starts) and not is_periodic):
            return []
        if is_one_off[0] and is_one_off.count(True) > USUAL * len(starts):
            return [line - 1 if shifts else line for line, shifts in zip(starts, is_one_off, strict=True)]
        return starts
    return []


def is_form(lines: Sequence[str]) -> bool:
    """Whether lines are records of two or more `label: value` fields under a name, and so neither code nor a chat."""
    starts = record_starts(labels_of(lines))
    if not starts or lines[starts[0]].rstrip().endswith((":", "{")):
        return False
    fields = [line for start, stop in pairwise(starts) for line in lines[start + 1 : stop] if line.strip()]
    return len(fields) >= 2 * (len(starts) - 1) and sum(": " in line for line in fields) > USUAL * len(fields)


def naming_places(lines: Sequence[str], starts: Sequence[int]) -> list[int]:
    """The positions of the lines that identify a record: the first, and the earliest that varies between records."""
    records = list(pairwise(starts[:FURTHEST]))
    for place in range(max(stop - start for start, stop in records)):
        texts = [lines[start + place] for start, stop in records if start + place < stop]
        is_counter = not place and len({text.translate(NO_DIGITS) for text in texts}) == 1
        if len(set(texts)) > USUAL * len(records) and not is_counter:
            return sorted({0, place})
    return [0]


class Context:
    """Finds what lines need, on demand, so that the work follows the lines that are offered.

    Args:
        lines: The text's lines.
        message: Gives a line's text by its number, without anything that hides its indentation.
        starts: The first line of each record. By default they are detected, if the text's opening has records.
    """

    def __init__(self, lines: "Lines", message: Callable[[int], str], starts: Sequence[int] | None = None) -> None:
        self._lines, self._message = lines, message
        self._parents: dict[int, int | None] = {}
        if starts is None:
            opening = labels_of(map(message, range(min(len(lines), FURTHEST))))
            has_records = len(lines) <= MOST_LINES and record_starts(opening)
            starts = record_starts(labels_of(map(message, range(len(lines))))) if has_records else []
        # The last record is taken to be no longer than the others, since a tool's own ending may follow it.
        longest = max((stop - start for start, stop in pairwise(starts)), default=0)
        self._bounds = [*starts, min(len(lines), starts[-1] + longest)] if starts else []
        self.naming = naming_places(list(map(message, range(starts[:FURTHEST][-1]))), starts) if starts else []

    def needs(self, offered: Iterable[int]) -> dict[int, list[int]]:
        """For these lines, and for those that they need in turn, the lines that each needs."""
        found: dict[int, list[int]] = {}
        waiting = sorted(offered, reverse=True)
        while waiting:
            if (line := waiting.pop()) not in found:
                found[line] = [each for each in self._heads(line) if each != line and self._message(each).strip()]
                waiting += found[line]
        return found

    def _heads(self, line: int) -> list[int]:
        if line and is_pointer(self._message(line)):
            return [line - 1]
        parent, record = self._parent(line), bisect.bisect(self._bounds, line)
        if record in (0, len(self._bounds)) or line - self._bounds[record - 1] > FURTHEST:
            return self._paragraph_start(line) if parent is None else [parent]
        start, stop = self._bounds[record - 1 : record + 1]
        naming = [start + place for place in self.naming if start + place < stop]
        return naming if parent is None or parent < start else [*naming, parent]

    def _parent(self, line: int) -> int | None:
        depth = indent(self._message(line))
        above = line - 1 if depth else None
        while above is not None and above >= 0:
            if (message := self._message(above)).strip() and indent(message) < depth:
                break
            # What lies between a line and its parent is indented at least as much, so the search skips it.
            above = self._parents.get(above, above - 1 if line - above < FURTHEST else None)
        self._parents[line] = None if above is None or above < 0 else above
        return self._parents[line]

    def _paragraph_start(self, line: int) -> list[int]:
        """The paragraph's first line, unless it is indented more than this line, which could make needs circular."""
        start = self._lines.starts[line]
        blank = max(self._lines.text.rfind(end, max(0, start - SAMPLE // 4), start) for end in ("\n\n", "\n\r\n"))
        first = self._lines.at(blank) + 2 if blank >= 0 else line
        return [first] if indent(self._message(first)) <= indent(self._message(line)) else []
