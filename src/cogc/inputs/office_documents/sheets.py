"""Excel files: each sheet's cells as their formats show them. Time grows with filled cells, not the sheet's size.

openpyxl's public rows are padded out to the last styled cell, so its sheet parser is used directly.
"""

import datetime
import functools
import io
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from cogc.errors import require_extra
from cogc.inputs.office_documents.drawings import shape_blocks
from cogc.inputs.office_documents.number_formats import formatted_number, formatted_text
from cogc.inputs.office_documents.parts import DocumentPart, Look, blocks, check_size, marked, not_read, table
from cogc.settings import Limits

# The text of each filled cell, by its row and then its column.
_Cells = dict[int, dict[int, str]]
_LOOKS: dict[str, Look] = {"superscript": "raised", "subscript": "lowered"}


def _openpyxl(module: str) -> Any:
    return require_extra("documents", f"openpyxl.{module}")


def read(data: bytes, limits: Limits) -> Iterator[DocumentPart]:
    book = _openpyxl("reader.excel").load_workbook(io.BytesIO(data), read_only=True, rich_text=True)
    return (_part(book[title], limits) for title in book.sheetnames)


def _part(sheet: Any, limits: Limits) -> DocumentPart:
    title = sheet.title if sheet.sheet_state == "visible" else f"{sheet.title} (hidden)"
    if sheet in sheet.parent.chartsheets:
        return DocumentPart("sheet", title, blocks([not_read("chart")]))
    cells: _Cells = defaultdict(dict)
    numeric: defaultdict[int, set[int]] = defaultdict(set)
    style_of = functools.cache(lambda style: _style(sheet, style))
    with sheet._get_source() as source:
        parser = _parser(sheet, source)
        for row, found in parser.parse():
            for cell in found:
                if cell["value"] is not None and (text := _shown(cell["value"], *style_of(cell["style_id"]))).strip():
                    cells[row][cell["column"]] = text
                    if cell["data_type"] in ("n", "d"):
                        numeric[row].add(cell["column"])
    _repeat_merged(cells, numeric, parser.merged_cells.mergeCell if parser.merged_cells else [])
    # A text is stored once however many cells show it, so a small file can make a very large table.
    check_size(sum(len(text) for row in cells.values() for text in row.values()), limits)
    for comment in (each for part in _linked(sheet, "comments") for each in part.iterfind(".//{*}comment")):
        row, column = _openpyxl("utils").coordinate_to_tuple(comment.get("ref"))
        said = "".join(each.text or "" for each in comment.iterfind(".//{*}t"))
        cells[row][column] = f"{cells[row].get(column, '')} [comment: {said}]"
    tables = list(_tables(cells, numeric))
    _label_hidden(cells, tables, parser)
    drawn = [text for part in _linked(sheet, "drawing") for text in shape_blocks(part)]
    return DocumentPart("sheet", title, blocks([*(_titled([cells[row] for row in rows]) for rows in tables), *drawn]))


def _titled(rows: list[dict[int, str]]) -> str:
    """A table, under the single-cell rows that are its title.

    An empty column separates tables that are side by side.
    """
    start = next((at for at, row in enumerate(rows) if len(row) > 1), len(rows))
    used = {at for row in rows[start:] for at in row}
    pairs = sorted(at for at in used if at + 1 in used)
    dividers = (at + 2 for at in pairs[:-1] if at + 2 not in used)
    return blocks([*(table([row]) for row in rows[:start]), table(rows[start:], dividers)])


def _parser(sheet: Any, source: Any) -> Any:
    """A parser of values, which gives a formula as it is written if no program has calculated it yet."""
    book = sheet.parent
    formats = {"date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
    parser = _openpyxl("worksheet._reader").WorkSheetParser(
        source, sheet._shared_strings, data_only=True, epoch=book.epoch, rich_text=True, **formats
    )
    parse_value = parser.parse_cell

    def parse_cell(element: Any) -> Any:
        cell = parse_value(element)
        if cell["value"] is None and element.get("t") != "str" and element.find("{*}f") is not None:
            formula = parser.parse_formula(element)
            cell["value"] = getattr(formula, "text", formula)
        return cell

    parser.parse_cell = parse_cell
    return parser


def _style(sheet: Any, style: int) -> tuple[str, bool]:
    """A style's number format, and whether it strikes its cell out."""
    cell = _openpyxl("cell.read_only").ReadOnlyCell(sheet, 1, 1, None, style_id=style)
    return cell.number_format, bool(cell.font.strike)


def _shown(value: Any, number_format: str, is_struck: bool) -> str:
    look: Look = "struck" if is_struck else "plain"
    if isinstance(value, list):
        return marked((run, look) if isinstance(run, str) else (run.text, _look(run.font)) for run in value)
    if isinstance(value, bool):
        text = str(value).upper()
    elif isinstance(value, int | float):
        text = formatted_number(value, number_format)
    elif isinstance(value, str):
        text = formatted_text(value, number_format)
    elif isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        text = f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        text = text if "s" in number_format else text.removesuffix(":00")
    else:
        # A date is written in ISO form, since 01/02/24 means different days to different readers.
        text = str(value).removesuffix(" 00:00:00")
    return marked([(text, look)]) if is_struck else text


def _look(font: Any) -> Look:
    return "struck" if font.strike else _LOOKS.get(font.vertAlign, "plain")


def _repeat_merged(cells: _Cells, numeric: dict[int, set[int]], merges: list[Any]) -> None:
    """Write a merged cell in the filled rows and columns that it spans. One that is alone in its row is a title.

    Copies of a number are marked "(merged)", or a reader's sum would count it several times.
    """
    rows, columns = sorted(cells), sorted({column for row in cells.values() for column in row})
    for merge in merges:
        if text := cells.get(merge.min_row, {}).get(merge.min_col):
            if merge.min_col in numeric[merge.min_row]:
                text += " (merged)"
            spanned = columns[bisect_left(columns, merge.min_col) : bisect_right(columns, merge.max_col)]
            for row in rows[bisect_left(rows, merge.min_row) : bisect_right(rows, merge.max_row)]:
                if cells[row].keys() != {merge.min_col}:
                    cells[row] = dict.fromkeys(spanned, text) | cells[row]


def _tables(cells: _Cells, numeric: dict[int, set[int]]) -> Iterator[list[int]]:
    """The rows of each table. A new one starts after an empty row, if a row of labels stands where numbers stood."""
    rows: list[int] = []
    numbers: set[int] = set()
    # The place in `rows` after the last empty row, as long as only titles have followed it.
    start = None
    for row in sorted(cells):
        if rows and row > rows[-1] + 1 and start is None:
            start = len(rows)
        if len(cells[row]) > 1:
            if start and not numeric[row] and numbers & cells[row].keys():
                yield rows[:start]
                rows, numbers = rows[start:], set()
            start = None
        rows.append(row)
        numbers |= numeric[row]
    yield rows


def _label_hidden(cells: _Cells, tables: list[list[int]], parser: Any) -> None:
    """Label a hidden row in its first cell, and a hidden column in its first cell in each table."""
    ranges = [each for each in parser.column_dimensions.values() if each.get("hidden") in ("1", "true")]
    hidden = {column for each in ranges for column in range(int(each["min"]), int(each.get("max", each["min"])) + 1)}
    for rows in tables:
        labelled: set[int] = set()
        for row in rows:
            for column in (hidden & cells[row].keys()) - labelled:
                cells[row][column] += " (hidden column)"
                labelled.add(column)
            if parser.row_dimensions.get(str(row), {}).get("hidden") in ("1", "true"):
                cells[row][min(cells[row])] += " (hidden row)"


def _linked(sheet: Any, kind: str) -> list[Any]:
    """The XML of the sheet's comments or drawings."""
    archive, relationships = sheet.parent._archive, _openpyxl("packaging.relationship")
    if (path := relationships.get_rels_path(sheet._worksheet_path)) not in archive.namelist():
        return []
    links = (link for link in relationships.get_dependents(archive, path) if link.Type.endswith(f"/{kind}"))
    return [_openpyxl("xml.functions").fromstring(archive.read(link.target)) for link in links]
