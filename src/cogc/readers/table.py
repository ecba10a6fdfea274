"""Tables, whatever their separator: the header, and whole rows that stand out or match."""

import bisect
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice, takewhile, zip_longest
from sys import intern

from cogc.readers.groups import Groups, tally
from cogc.readers.notable import BATCH, FEW, FEWEST, SAMPLED, USUAL, standing_out, weigh
from cogc.readers.units import Focus, Reading, Span
from cogc.readers.weights import TOTALS, touched

_SEPARATORS = ("\t", "|", ";", ",")
# Aligned columns under a header in capitals are two spaces or more apart in `kubectl`, and one or more in `ps`.
_SPACES = ("  ", " ")
_REMARK = 0.3
# A title, a status or blank lines may come before the header.
_LONGEST_PREAMBLE = 6
_LONGEST_LABEL, _MOST_WORDS = 60, 6
# Short rows are padded for comparing, which under a very wide header would take quadratic time.
_MOST_COLUMNS = 200

# A quick test for any separator, which spares most texts the search for a header.
_LIKELY = re.compile(r"[\t|]|[,;][^ \d]|\d[,;]\d|[A-Z]  ++[A-Z]|, \w++, \w++\r?\n")
# Matches a heading or a sentence. A table with "|" separators among these is part of a Markdown document.
_DOCUMENT = re.compile(r"(?m)^(?:#++ |(?:[^|\s,;]++[,;]? ){7}[^|\n]*+$)")
# Matches what a column's label would not contain: a time, the end of a sentence, code or a Markdown mark.
_NOT_A_LABEL = re.compile(r"\d:\d\d|[a-z][.!?]$|[{}=]|^#++ |^[-*] ")
_STATES = ("status", "state", "ready", "phase", "result", "conclusion", "health")
_ALIGNED = re.compile(r" {2,}")

# A row: its range of lines (the end is exclusive), and its cells.
_Record = tuple[Span, list[str]]


def is_table(sample: str) -> bool:
    if (
        sample.count("\n") < FEWEST
        or not _LIKELY.search(sample, 0, 300)
        or ("|" in sample and _DOCUMENT.search(sample))
    ):
        return False
    return _find_header(sample.split("\n", SAMPLED)[:-1], sure=False) is not None


def read(text: str, focus: Focus) -> Reading | None:
    """Each row needs the header, which has no weight of its own, so it is never shown alone."""
    rows = Groups(text, focus)
    sample = rows.lines[:SAMPLED]
    if not (found := _find_header(sample, sure=False) or _find_header(sample, sure=True)):
        return None
    separator, top = found
    table = _Table(_records(rows.lines, top, separator))
    # A document that only opens with a table is not one.
    if len(table.remarks) > (1 - USUAL) * len(table.rows) + _LONGEST_PREAMBLE:
        return None
    for first, stop in rows.parts(0, top, focus.budget):
        rows.add(first, stop, _REMARK)
    later = _later_headers(rows.lines, table.rows, separator)
    for label, states in table.states.values():
        # Rows of totals end a table, and have no state.
        footer = len(list(takewhile(lambda state: not state.strip("-"), states[: -FEWEST - 1 : -1])))
        counts = Counter(states[: len(states) - footer])
        if 1 < len(counts) <= FEW and "" not in counts and not later:
            rows.remark(f"rows by {label}: {tally(counts, focus.budget)}", TOTALS)
    texts = ("\n".join(rows.lines[first:stop]) for first, stop in table.rows)
    weights = weigh(texts, len(table.rows), table.notable, focus)
    offered = {row: weight for row, weight in zip(table.rows, weights, strict=True) if weight}
    best, width = max(offered, key=offered.__getitem__, default=table.header), rows.size(*table.header)
    if (
        offered
        and not later
        and separator in _SEPARATORS
        and 3 * width > focus.budget
        and width + rows.size(*best) > 2 * focus.budget
    ):
        _add_narrowed(rows, table, offered, separator)
    else:
        under = table.header[1]
        is_ruled = any("-" in line and not _has_content(line) for line in rows.lines[under : under + 1])
        header = (rows.add(top, under + 1 if is_ruled else under, 0.0),)
        own: dict[Span, int] = {}
        for (first, stop), weight in offered.items():
            # A row of a later table also needs that table's header, or it would be read under the wrong columns.
            place = bisect.bisect(later, (first, stop))
            if place and later[place - 1] not in own:
                own[later[place - 1]] = rows.add(*later[place - 1], 0.0, header)
            rows.add(first, stop, weight, (own[later[place - 1]],) if place else header)
        for first, stop in table.remarks:
            rows.add(first, stop, _REMARK, header, key="remark")
    return rows.reading("excerpt" if later else f"excerpt of {len(table.rows)} rows in a table")


def _later_headers(lines: list[str], rows: list[Span], separator: str) -> list[Span]:
    """The rows that may start another table, as in `kubectl get all`: they follow a blank line and look like labels.

    In a table of words every row looks like labels, so a header must also have fewer numbers than a row beside it.
    """
    found = []
    for above, row, below in zip(rows, rows[1:], rows[2:], strict=False):
        if not all(map(str.strip, lines[above[1] : row[0]])):
            own, *beside = (next(_records(lines[first:stop], 0, separator))[1] for first, stop in (row, above, below))
            if _are_labels(own) and _cells_with_digits(own) < max(map(_cells_with_digits, beside)):
                found.append(row)
    return found


def _cells_with_digits(cells: list[str]) -> int:
    return sum(any(map(str.isdigit, cell)) for cell in cells)


class _Table:
    """The lines of a table's header, rows and remarks (lines of one cell), and which rows stand out."""

    def __init__(self, records: Iterator[_Record]) -> None:
        self.header, labels = next(records)
        labels = [label.strip() for label in labels]
        self.rows: list[Span] = []
        self.remarks: list[Span] = []
        self.notable: dict[int, float] = {}
        # For each column, the weight of its most notable cell.
        self.interest = [0.0] * len(labels)
        # For each column that gives a state, its label and the state of each row.
        self.states = {n: (label, list[str]()) for n, label in enumerate(labels) if label.lower() in _STATES}
        while batch := list(islice(records, BATCH)):
            self.remarks += (lines for lines, cells in batch if len(cells) == 1)
            first, filled = len(self.rows), [cells for _, cells in batch if len(cells) > 1]
            self.rows += (lines for lines, cells in batch if len(cells) > 1)
            for n, (_, states) in self.states.items():
                states += (intern(cells[n].strip()) if len(cells) == len(labels) else "" for cells in filled)
            columns = islice(zip_longest(*filled, fillvalue=""), _MOST_COLUMNS)
            for n, (label, values) in enumerate(zip(labels, columns, strict=False)):
                for place, weight in standing_out([(label, range(first, len(self.rows)), values)]).items():
                    self.notable[place] = max(weight, self.notable.get(place, 0.0))
                    self.interest[n] = max(weight, self.interest[n])


def _add_narrowed(rows: Groups, table: _Table, offered: dict[Span, float], separator: str) -> None:
    """Offer some columns of a table that is too wide: the first, then those that match the query or stand out."""
    labels = _cell_spans(rows, *table.header, separator)
    best = _cell_spans(rows, *max(offered, key=offered.__getitem__), separator)
    pairs = [rows.text[a:b] + rows.text[c:d] for (a, b), (c, d) in zip(labels, best, strict=False)]
    scores = [2 * touch + own for touch, own in zip(touched(rows.focus.query, pairs), table.interest, strict=False)]
    ranked = sorted(range(len(scores)), key=lambda n: (n > 0, -scores[n]))
    fitting = sum(3 * size < rows.focus.budget for size in accumulate(len(pairs[n]) for n in ranked))
    columns = sorted(ranked[: max(2, fitting)])
    header = (rows.record([labels[n] for n in columns], 0.0),)
    for row, weight in offered.items():
        cells = _cell_spans(rows, *row, separator)
        rows.record([cells[n] for n in columns if n < len(cells)], weight, header)


def _cell_spans(rows: Groups, first: int, stop: int, separator: str) -> list[Span]:
    """The span of each cell of a row, with the separator after it. A separator inside quotes is part of its cell."""
    start, end = rows.extent(first, stop)
    spans, at, quotes = [], start, 0
    for part in rows.text[start:end].split(separator):
        at, quotes = min(at + len(part) + 1, end), quotes + part.count('"')
        if not quotes % 2 or at == end:
            spans.append((start, at))
            start = at
    return [(a, b) for a, b in spans if a < b]


def _find_header(lines: list[str], *, sure: bool) -> tuple[str, int] | None:
    """The separator and the header's row. With `sure`, the header's cells need not look like labels."""
    for top, line in enumerate(lines[:_LONGEST_PREAMBLE]):
        for separator in _separators(line):
            (first, _), labels = next(records := _records(lines, top, separator), ((-1, -1), []))
            if first != top or sum(map(bool, labels)) < 2 or not (sure or _are_labels(labels)):
                continue
            below = [cells for _, cells in records]
            # If a cell of the first row recurs below it, that row is data and not a header.
            if not sure and any(a == b != "" for cells in below[:FEWEST] for a, b in zip(labels, cells, strict=False)):
                continue
            widths = Counter(map(len, below))
            if widths[len(labels)] >= (max(1, widths.total() / 2) if sure else max(FEWEST, USUAL * widths.total())):
                return separator, top
    return None


def _separators(header: str) -> list[str]:
    """The separators that a header line might be using, the likeliest first."""
    found = sorted((each for each in _SEPARATORS if each in header), key=lambda each: -header.count(each))
    return found + list(_SPACES if header.isupper() and len(_ALIGNED.split(header.strip())) > 2 else ())


def _are_labels(cells: list[str]) -> bool:
    if cells[0].strip()[:1].isdigit():
        return False
    return not any(
        len(cell) > _LONGEST_LABEL or cell.count(" ") >= _MOST_WORDS or _NOT_A_LABEL.search(cell)
        for cell in map(str.strip, cells)
    )


def _records(lines: list[str], top: int, separator: str) -> Iterator[_Record]:
    """The rows from `top` on, without blank ones and rules."""
    rest = islice(lines, top, None)
    if separator == "  ":
        edges = [0, *(gap.end() for gap in _ALIGNED.finditer(lines[top].rstrip()) if gap.start())]
        split: Iterable[list[str]] = (_aligned_cells(line, edges) for line in rest)
    elif separator == " ":
        last = len(lines[top].split()) - 1
        split = (line.split(maxsplit=last) for line in rest)
    elif separator == "|" and lines[top].lstrip().startswith("|"):
        split = ([cell.strip() for cell in line.replace("\\|", "").split("|")] for line in rest)
    else:
        return _quoted_records(lines, top, separator)
    return (((row, row + 1), cells) for row, cells in enumerate(split, top) if _has_content(lines[row]))


def _aligned_cells(line: str, edges: list[int]) -> list[str]:
    """An empty cell leaves no trace between runs of spaces, so a short row is cut where the header's labels start."""
    cells = _ALIGNED.split(line.strip())
    if 1 < len(cells) < len(edges) and all(line[edge - 1 : edge] in " " for edge in edges[1:]):
        return [line[start:end].strip() for start, end in zip(edges, [*edges[1:], len(line)], strict=True)]
    return cells


def _quoted_records(lines: list[str], first: int, separator: str) -> Iterator[_Record]:
    """Rows as in CSV. A line with a stray quote is split at every separator, so that it swallows no other."""
    # The line where CSV parsing last failed. Rows that start before it get one line each, to keep the time linear.
    broken = first
    while first < len(lines):
        cells, stop = lines[first].rstrip("\r").split(separator), first + 1
        if '"' in lines[first]:
            # A sample or a cut-off file may end inside a quoted cell, so a closing quote is supplied.
            rest = (lines[row] for row in range(first, len(lines) if first >= broken else first + 1))
            closer = ['"'] if len(lines) - first < SAMPLED / 2 else []
            reader = csv.reader(chain(rest, closer), delimiter=separator, skipinitialspace=True, strict=True)
            try:
                cells, stop = next(reader), min(first + reader.line_num, len(lines) if first >= broken else stop)
            except csv.Error:
                broken = max(broken, first + reader.line_num - 1)
        if _has_content(lines[first]):
            yield (first, stop), [cell.lstrip(" ") for cell in cells]
        first = stop


def _has_content(line: str) -> bool:
    return bool(line.strip(" \t\r-|+:=,;"))
