"""Tables, whatever their separator: the header, and whole rows that stand out or match."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest

from cogc.readers.base import Focus, Reading
from cogc.readers.records import weigh
from cogc.readers.rows import Rows
from cogc.readers.weights import QUERY_WEIGHT

_SEPARATORS = ("\t", "|", ";", ",")
# Aligned columns under a header in capitals are two spaces or more apart in `kubectl`, and one or more in `ps`.
_SPACES = ("  ", " ")
_HEADER, _REMARK = 1.0, 0.3
# A title, a status or blank lines may come before the header.
_LONGEST_PREAMBLE, _SAMPLE_LINES = 6, 40
_LEAST_SHARE, _FEWEST_ROWS = 0.8, 3
_LONGEST_LABEL, _MOST_WORDS = 60, 6

_SUFFIXES = (".csv", ".tsv", ".psv")
_RULE = re.compile(r"[|+: ]*+-[-|+:= ]*+\r?$")
_LIKELY = re.compile(r"[\t|]|[,;][^ \d]|\d[,;]\d|[A-Z]  ++[A-Z]|, \w++, \w++\r?\n")
# A table of bars among headings or sentences is part of a Markdown document.
_DOCUMENT = re.compile(r"(?m)^(?:#++ |(?:[^|\s,;]++[,;]? ){7}[^|\n]*+$)")
# Labels are not times, sentences or code.
_NOT_A_LABEL = re.compile(r"\d:\d\d|[a-z][.!?]$|[{}=]|^#++ |^[-*] ")
_ALIGNED = re.compile(r" {2,}")

# A row's first line, the line after its last, and its cells.
_Record = tuple[int, int, list[str]]


class TableReader:
    name = "table"

    def detect(self, sample: str, path: str) -> float:
        if path.lower().endswith(_SUFFIXES):
            return 0.96
        sample = _with_line_feeds(sample)
        if sample.count("\n") < _FEWEST_ROWS or not _LIKELY.search(sample, 0, 300):
            return 0.0
        if _DOCUMENT.search(sample) and "|" in sample:
            return 0.0
        return 0.82 if _find_header(sample.split("\n", _SAMPLE_LINES)[:-1], sure=False) else 0.0

    def read(self, text: str, focus: Focus) -> Reading | None:
        rows = Rows(_with_line_feeds(text))
        sample = rows.lines[:_SAMPLE_LINES]
        if not (found := _find_header(sample, sure=False) or _find_header(sample, sure=True)):
            return None
        separator, top = found
        (_, under, labels), *records = _records(rows.lines, top, separator)
        body = [record for record in records if len(record[2]) > 1]
        # A document that only opens with a table is not one.
        if len(body) < _LEAST_SHARE * len(records) - _LONGEST_PREAMBLE:
            return None
        for row in range(top):
            if rows.lines[row].strip():
                rows.add(row, row + 1, _REMARK)
        ruled = under < len(rows.lines) and _RULE.match(rows.lines[under]) is not None
        header = (rows.add(top, under + ruled, _HEADER),)
        cells = zip_longest(*(record[2][: len(labels)] for record in body), fillvalue="")
        columns = ((label.strip(), range(len(body)), values) for label, values in zip(labels, cells, strict=False))
        spans = [(rows.starts[first], rows.starts[stop]) for first, stop, _ in body]
        for (first, stop, _), weight in zip(body, weigh(text, spans, columns, focus), strict=True):
            if weight:
                rows.add(first, stop, weight, header)
        for first, stop, _ in (record for record in records if len(record[2]) == 1):
            rows.add(first, stop, _REMARK, header, key="remark")
        reading = Reading(text, rows.units)
        reading.note, reading.query_weight = f"excerpt of {len(body)} rows in a table", QUERY_WEIGHT
        return reading


def _with_line_feeds(text: str) -> str:
    """Some spreadsheets end rows with a carriage return alone. Offsets stay as they are."""
    return text if "\n" in text else text.replace("\r", "\n")


def _find_header(lines: list[str], *, sure: bool) -> tuple[str, int] | None:
    """The separator and the header's row. When sure that it is a table, any first row will do as its header."""
    for top, line in enumerate(lines[:_LONGEST_PREAMBLE]):
        for separator in _separators(line):
            labels = next(iter(_records(lines[top : top + 3], 0, separator)), (0, 0, []))[2]
            if _RULE.match(line) or sum(map(bool, labels)) < 2 or not (sure or _are_labels(labels)):
                continue
            widths = Counter(len(cells) for _, _, cells in _records(lines, top, separator)[1:])
            # A cell that is empty leaves no trace between aligned columns.
            agree = widths[len(labels)] + (widths[len(labels) - 1] if separator == "  " and len(labels) > 3 else 0)
            if agree >= (max(1, widths.total() / 2) if sure else max(_FEWEST_ROWS, _LEAST_SHARE * widths.total())):
                return separator, top
    return None


def _separators(header: str) -> list[str]:
    """Those that a line could be a header for, the likeliest first."""
    found = sorted((each for each in _SEPARATORS if each in header), key=lambda each: -header.count(each))
    return found + list(_SPACES if header.isupper() and len(_ALIGNED.split(header.strip())) > 2 else ())


def _are_labels(cells: list[str]) -> bool:
    if cells[0].strip()[:1].isdigit():
        return False
    return not any(
        len(cell) > _LONGEST_LABEL or cell.count(" ") >= _MOST_WORDS or _NOT_A_LABEL.search(cell)
        for cell in map(str.strip, cells)
    )


def _records(lines: list[str], top: int, separator: str) -> list[_Record]:
    """The rows from `top` on, without blank ones and rules. Quoted cells may span lines."""
    if separator == "  ":
        split: Iterable[list[str]] = (_ALIGNED.split(line.strip()) for line in lines[top:])
    elif separator == " ":
        last = len(lines[top].split()) - 1
        split = (line.split(maxsplit=last) for line in lines[top:])
    elif separator == "|" and lines[top].lstrip().startswith("|"):
        split = ([cell.strip() for cell in line.replace("\\|", "").split("|")] for line in lines[top:])
    else:
        try:
            return _quoted_records(lines, top, separator)
        except csv.Error:
            # Its quotes do not pair up, so they are only characters.
            split = (line.rstrip("\r").split(separator) for line in lines[top:])
    return [(row, row + 1, cells) for row, cells in enumerate(split, top) if _has_content(lines[row])]


def _quoted_records(lines: list[str], top: int, separator: str) -> list[_Record]:
    # A sample or a cut-off file may end inside a quoted cell, so a closing quote is supplied.
    reader = csv.reader([*lines[top:], '"'], delimiter=separator, skipinitialspace=True, strict=True)
    records, first = [], top
    while first < len(lines):
        cells, stop = next(reader), min(top + reader.line_num, len(lines))
        if top + reader.line_num > len(lines) and stop - first > _SAMPLE_LINES / 2:
            raise csv.Error("a quote that is never closed")
        if _has_content(lines[first]):
            records.append((first, stop, cells))
        first = stop
    return records


def _has_content(line: str) -> bool:
    return bool(line.strip(" \t\r-|+:=,;"))
