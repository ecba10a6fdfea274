"""Tables, whatever their separator: the header, and whole rows that stand out or match."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice, takewhile, zip_longest
from sys import intern

from cogc.readers.groups import Groups, Span, tally
from cogc.readers.notable import BATCH, FEW, FEWEST, SAMPLED, USUAL, standing_out, weigh
from cogc.readers.units import Focus, Reading
from cogc.readers.weights import QUERY_WEIGHT, TOTALS, touched

_SEPARATORS = ("\t", "|", ";", ",")
# Aligned columns under a header in capitals are two spaces or more apart in `kubectl`, and one or more in `ps`.
_SPACES = ("  ", " ")
_REMARK = 0.3
# A title, a status or blank lines may come before the header.
_LONGEST_PREAMBLE = 6
_LONGEST_LABEL, _MOST_WORDS = 60, 6
# Short rows are padded for comparing, which under a very wide header would take quadratic time.
_MOST_COLUMNS = 200

_SUFFIXES = (".csv", ".tsv", ".psv")
_LIKELY = re.compile(r"[\t|]|[,;][^ \d]|\d[,;]\d|[A-Z]  ++[A-Z]|, \w++, \w++\r?\n")
# A table of bars among headings or sentences is part of a Markdown document.
_DOCUMENT = re.compile(r"(?m)^(?:#++ |(?:[^|\s,;]++[,;]? ){7}[^|\n]*+$)")
# Labels are not times, sentences or code.
_NOT_A_LABEL = re.compile(r"\d:\d\d|[a-z][.!?]$|[{}=]|^#++ |^[-*] ")
_STATES = ("status", "state", "ready", "phase", "result", "conclusion", "health")
_ALIGNED = re.compile(r" {2,}")

# A row's first line, the line after its last, and its cells.
_Record = tuple[int, int, list[str]]


class TableReader:
    name = "table"

    def detect(self, sample: str, path: str) -> float:
        if path.lower().endswith(_SUFFIXES):
            return 0.96
        if sample.count("\n") < FEWEST or not _LIKELY.search(sample, 0, 300):
            return 0.0
        if _DOCUMENT.search(sample) and "|" in sample:
            return 0.0
        return 0.82 if _find_header(sample.split("\n", SAMPLED)[:-1], sure=False) else 0.0

    def read(self, text: str, focus: Focus) -> Reading | None:
        rows = Groups(text)
        sample = rows.lines[:SAMPLED]
        if not (found := _find_header(sample, sure=False) or _find_header(sample, sure=True)):
            return None
        separator, top = found
        try:
            table = _Table(_records(rows.lines, top, separator))
        except csv.Error:
            table = _Table(_records(rows.lines, top, separator, quoted=False))
        # A document that only opens with a table is not one.
        if len(table.remarks) > (1 - USUAL) * len(table.firsts) + _LONGEST_PREAMBLE:
            return None
        _add_units(rows, table, separator, focus)
        reading = Reading(text, rows.units)
        reading.note, reading.query_weight = f"excerpt of {len(table.firsts)} rows in a table", QUERY_WEIGHT
        return reading


class _Table:
    """The lines of a table's header, rows and remarks (lines of one cell), and which rows stand out."""

    def __init__(self, records: Iterator[_Record]) -> None:
        self.top, self.under, labels = next(records)
        self.firsts: list[int] = []
        self.stops: list[int] = []
        self.remarks: list[tuple[int, int]] = []
        self.notable: dict[int, float] = {}
        # For each column, the weight of its most notable cell.
        self.interest = [0.0] * len(labels)
        # For each column that gives a state, that of each row.
        self.states = {n: (label, list[str]()) for n, label in enumerate(labels) if label.strip().lower() in _STATES}
        while batch := list(islice(records, BATCH)):
            self.remarks += ((first, stop) for first, stop, cells in batch if len(cells) == 1)
            batch = [record for record in batch if len(record[2]) > 1]
            places = range(len(self.firsts), len(self.firsts) + len(batch))
            for n, (_, states) in self.states.items():
                states += (intern(cells[n].strip()) if len(cells) == len(labels) else "" for _, _, cells in batch)
            self.firsts += (first for first, _, _ in batch)
            self.stops += (stop for _, stop, _ in batch)
            columns = islice(zip_longest(*(cells for _, _, cells in batch), fillvalue=""), _MOST_COLUMNS)
            for n, (label, values) in enumerate(zip(labels, columns, strict=False)):
                for place, weight in standing_out([(label.strip(), places, values)]).items():
                    self.notable[place] = max(weight, self.notable.get(place, 0.0))
                    self.interest[n] = max(weight, self.interest[n])


def _add_units(rows: Groups, table: _Table, separator: str, focus: Focus) -> None:
    """Each row needs the header, which has no weight of its own, so it is never shown alone."""
    for first, stop in rows.parts(0, table.top, focus.budget):
        rows.add(first, stop, _REMARK)
    for label, states in table.states.values():
        # Rows of totals end a table, and have no state.
        footer = len(list(takewhile(lambda state: not state.strip("-"), states[: -FEWEST - 1 : -1])))
        counts = Counter(states[: len(states) - footer])
        if 1 < len(counts) <= FEW and "" not in counts:
            rows.remark(f"rows by {label.strip()}: {tally(counts, focus.budget)}", TOTALS)
    texts = ("\n".join(rows.lines[first:stop]) for first, stop in zip(table.firsts, table.stops, strict=True))
    weights = weigh(texts, len(table.firsts), table.notable, focus)
    offered = {(table.firsts[n], table.stops[n]): weight for n, weight in enumerate(weights) if weight}
    best = max(offered, key=offered.__getitem__, default=(table.top, table.under))
    width = rows.size(table.top, table.under)
    if separator in _SEPARATORS and 3 * width > focus.budget and width + rows.size(*best) > 2 * focus.budget:
        _add_narrowed(rows, table, offered, separator, focus)
        return
    ruled = table.under < len(rows.lines) and _is_rule(rows.lines[table.under])
    header = (rows.add(table.top, table.under + 1 if ruled else table.under, 0.0),)
    for (first, stop), weight in offered.items():
        rows.add(first, stop, weight, header)
    for first, stop in table.remarks:
        rows.add(first, stop, _REMARK, header, key="remark")


def _add_narrowed(rows: Groups, table: _Table, offered: dict[Span, float], separator: str, focus: Focus) -> None:
    """Offer some columns of a table that is too wide: the first, then those that match the query or stand out."""
    labels = _cell_spans(rows, table.top, table.under, separator)
    best = _cell_spans(rows, *max(offered, key=offered.__getitem__), separator)
    pairs = [rows.text[a:b] + rows.text[c:d] for (a, b), (c, d) in zip(labels, best, strict=False)]
    scores = [
        2 * touch + interest for touch, interest in zip(touched(focus.query, pairs), table.interest, strict=False)
    ]
    ranked = sorted(range(len(scores)), key=lambda n: (n > 0, -scores[n]))
    sizes = accumulate(len(pairs[n]) for n in ranked)
    columns = sorted(
        n for place, (n, size) in enumerate(zip(ranked, sizes, strict=True)) if place < 2 or 3 * size < focus.budget
    )

    def add(cells: list[Span], weight: float, under: tuple[int, ...]) -> int:
        return rows.record([cells[n] for n in columns if n < len(cells)], weight, under, budget=focus.budget)

    header = (add(labels, 0.0, ()),)
    for (first, stop), weight in offered.items():
        add(_cell_spans(rows, first, stop, separator), weight, header)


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


def _is_rule(line: str) -> bool:
    return "-" in line and not _has_content(line)


def _find_header(lines: list[str], *, sure: bool) -> tuple[str, int] | None:
    """The separator and the header's row. When sure that it is a table, any first row will do as its header."""
    for top, line in enumerate(lines[:_LONGEST_PREAMBLE]):
        for separator in _separators(line):
            if not (header := _sampled(lines[top : top + 3], 0, separator)) or header[0][0]:
                continue
            labels = header[0][2]
            if sum(map(bool, labels)) < 2 or not (sure or _are_labels(labels)):
                continue
            below = [cells for _, _, cells in _sampled(lines, top, separator)[1:]]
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


def _sampled(lines: list[str], top: int, separator: str) -> list[_Record]:
    try:
        return list(_records(lines, top, separator))
    except csv.Error:
        return list(_records(lines, top, separator, quoted=False))


def _records(lines: list[str], top: int, separator: str, *, quoted: bool = True) -> Iterator[_Record]:
    """The rows from `top` on, without blank ones and rules. Raises `csv.Error` if quotes do not pair up."""
    rest = islice(lines, top, None)
    if separator == "  ":
        edges = [0, *(gap.end() for gap in _ALIGNED.finditer(lines[top].rstrip()) if gap.start())]
        split: Iterable[list[str]] = (_aligned_cells(line, edges) for line in rest)
    elif separator == " ":
        last = len(lines[top].split()) - 1
        split = (line.split(maxsplit=last) for line in rest)
    elif separator == "|" and lines[top].lstrip().startswith("|"):
        split = ([cell.strip() for cell in line.replace("\\|", "").split("|")] for line in rest)
    elif quoted:
        return _quoted_records(lines, top, separator)
    else:
        split = (line.rstrip("\r").split(separator) for line in rest)
    return ((row, row + 1, cells) for row, cells in enumerate(split, top) if _has_content(lines[row]))


def _aligned_cells(line: str, edges: list[int]) -> list[str]:
    """An empty cell leaves no trace between runs of spaces, so a short row is cut where the header's labels start."""
    cells = _ALIGNED.split(line.strip())
    if 1 < len(cells) < len(edges) and all(line[edge - 1 : edge] in " " for edge in edges[1:]):
        return [line[start:end].strip() for start, end in zip(edges, [*edges[1:], len(line)], strict=True)]
    return cells


def _quoted_records(lines: list[str], top: int, separator: str) -> Iterator[_Record]:
    # A sample or a cut-off file may end inside a quoted cell, so a closing quote is supplied.
    reader = csv.reader([*lines[top:], '"'], delimiter=separator, skipinitialspace=True, strict=True)
    first = top
    while first < len(lines):
        cells, stop = next(reader), min(top + reader.line_num, len(lines))
        if top + reader.line_num > len(lines) and stop - first > SAMPLED / 2:
            raise csv.Error("a quote that is never closed")
        if _has_content(lines[first]):
            yield first, stop, cells
        first = stop


def _has_content(line: str) -> bool:
    return bool(line.strip(" \t\r-|+:=,;"))
