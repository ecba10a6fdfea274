"""A tool's report: the records that a reader finds in it, and around them lines that are weighed as a log's are."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from cogc.language.failures import HEAD, is_test_summary
from cogc.readers.context import MOST_LINES
from cogc.readers.groups import Groups, Headers
from cogc.readers.lines import Lines
from cogc.readers.logs.reader import read_log, without_asking
from cogc.readers.logs.scan import without_prefix
from cogc.readers.notable import FEWEST
from cogc.readers.strays import stress_failures
from cogc.readers.units import SAMPLE, Focus, Reading, Span
from cogc.readers.weights import COMPLAINT, TOTALS
from cogc.text.terminal import displayed

_TOTAL_LINE = re.compile(
    r"(?<![\w.])\d++ (?:errors?|warnings?|problems?|issues?|offenses?|to (?:add|create|delete))\b"
    r"|^Ran \d|^Files=\d++, Tests=|^1\.\.\d++$"
)
# A line outside the records gets _BESIDE times the weight that the log reader gives it. It gets none if that weight is
# at most _OVERVIEW, since it could be mistaken for a header of the records below. After the last record there is no
# such risk, and the threshold is _NOISE.
_BESIDE, _OVERVIEW, _NOISE = 0.7, 0.5, 0.15
# A record's details are offered in parts of up to _PART lines. Each weighs _NEXT_PART times the one before.
_PART, _NEXT_PART, _MOST_PARTS = 8, 0.6, 12


def messages(text: str) -> list[str]:
    """Each line as its tool wrote it, without terminal codes or a CI service's prefix."""
    lines = displayed(text).removesuffix("\n").split("\n")
    return [without_prefix(line[: 4 * HEAD]).rstrip() for line in lines]


# `messages`, cached for samples, since each of the report readers examines the same ones.
sampled = functools.lru_cache(maxsize=4)(messages)


def may_hold(text: str, signs: Callable[[list[str]], int], *, confirms: Callable[[list[str]], bool] = bool) -> bool:
    """Whether a text is likely enough to be a report to parse all of it.

    `signs` counts the lines that suggest one. A long text is only sampled, since records that fill half of it must show
    at its start or in its middle. One of its samples must also pass `confirms`.
    """
    if len(text) <= 3 * SAMPLE:
        return signs(messages(text)) >= FEWEST
    early = [sampled(text[at : at + SAMPLE]) for at in (0, len(text) // 2)]
    if not (count := sum(map(signs, early))):
        return False
    last = sampled(text[-SAMPLE:])
    is_likely = count + signs(last) >= FEWEST and any(map(confirms, (*early, last)))
    return is_likely and text.count("\n") < MOST_LINES


def add_details(groups: Groups, spans: Sequence[Span], priority: float, record: int) -> None:
    """Offer the lines that explain a record. Each part needs the one before, so a long explanation loses its end."""
    for first in range(0, min(len(spans), _PART * _MOST_PARTS), _PART):
        record = groups.record(spans[first : first + _PART], priority, (record,))
        priority *= _NEXT_PART


class Report(Groups):
    def __init__(self, text: str, focus: Focus) -> None:
        super().__init__(text, replace(focus, query=without_asking(focus.query)))
        self.messages = messages(text)
        # The rows that belong to a record, whether it is offered or not.
        self.covered: set[int] = set()
        # Other rows that are shown only if the query asks for them, such as the tests that passed.
        self.routine: set[int] = set()
        self._headers: dict[tuple[int, ...], Headers] = {(): ()}

    def header(self, rows: tuple[int, ...]) -> Headers:
        """The record of a header's rows, made once. It is shown only for what stands under it."""
        if rows not in self._headers:
            self._headers[rows] = (self.record_rows(rows, 0.0),)
        return self._headers[rows]

    def visible(self, rows: Iterable[int]) -> list[int]:
        return [row for row in rows if self.messages[row]]

    def is_mostly_known(self) -> bool:
        return 2 * len(self.visible(self.covered | self.routine)) >= sum(map(bool, self.messages))

    def finish(self) -> Reading:
        """The records, and the lines outside them: the tool's totals, its ending and any other failure."""
        rows = [row for row in range(len(self.messages)) if row not in self.covered]
        # Some tools print totals for each file, so only the last few lines of totals are prioritised.
        totals = [row for row in rows if row not in self.routine and _is_total(self.messages[row])][-FEWEST:]
        first, last = len(self.units), max(self.covered, default=0)
        for row, weight, needs in self._as_log(rows):
            if row in self.routine or weight <= (_NOISE if row > last else _OVERVIEW):
                priority = 0.0
            elif weight >= COMPLAINT and not self.messages[row].startswith("["):
                # A stray failure keeps its weight, unless it is one of a logger's many lines.
                priority = weight
            else:
                priority = _BESIDE * min(1.0, weight)
            self.record_rows([row], priority, tuple(first + need for need in needs))
        for row in totals:
            self.record_rows([row], TOTALS)
        self.boost_matches()
        return self.reading("excerpt")

    def _as_log(self, rows: Sequence[int]) -> Iterator[tuple[int, float, tuple[int, ...]]]:
        """The units of these rows when they are read alone as a log, each as its row, its weight and its needs."""
        text = "".join(f"{self.text[start:end]}\n" for start, end in map(self.span, rows))
        if text.strip():
            reading, lines = read_log(text, self.focus), Lines(text)
            stress_failures(reading)
            yield from ((rows[lines.at(unit.start)], unit.weight, unit.needs) for unit in reading.units)


def _is_total(line: str) -> bool:
    return is_test_summary(line) or ("/" not in line.partition(" ")[0] and bool(_TOTAL_LINE.search(line, 0, HEAD)))
