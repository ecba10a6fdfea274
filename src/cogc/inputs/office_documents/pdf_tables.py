"""Tables in a PDF, which stores only positioned text. A value's column is found from its horizontal position."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from cogc.inputs.office_documents.parts import table

# A table needs this many columns. Two read well as plain lines, and are more often just the page's layout.
_FEWEST_COLUMNS = 3
# A cell with this many words may be a line of prose.
_PROSE_WORDS = 6
# A table ends at a blank space this many lines high, or after this many lines that have only one cell.
_WIDEST_BREAK = 3
# The lines of one cell are closer than this share of their height, and rows with padding are further apart.
_PADDING = 0.2


@dataclass(eq=False, slots=True)
class Cell:
    """Text with no wide space in it, and its place. Heights count up from the page's foot."""

    text: str
    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def is_level_with(self, other: "Cell") -> bool:
        return min(self.top, other.top) - max(self.bottom, other.bottom) > min(self.height, other.height) / 2

    def overlap(self, other: "Cell") -> float:
        """The width that two cells have in common, or less than 0."""
        return min(self.right, other.right) - max(self.left, other.left)


Line = list[Cell]


class Tables:
    """Writes a document's pages in order, since a table may go on from one page to the next without its header."""

    def __init__(self) -> None:
        self._last: list[Line] = []

    def page_text(self, lines: list[Line]) -> str:
        """The lines in their own order, with each table where its first cell was drawn."""
        found = list(_find_tables(_unwrapped(_rows(lines)), self._last))
        # For each cell of a table, the table's number.
        owners = {cell: number for number, rows in enumerate(found) for row in rows for cell in row}
        self._last = found[-1] if found else []
        unwritten, texts = dict(enumerate(found)), []
        for line in lines:
            if outside := [cell.text for cell in line if cell.text and cell not in owners]:
                texts.append(" ".join(outside))
            for cell in line:
                if cell in owners and (rows := unwritten.pop(owners[cell], None)):
                    texts.append(f"\n{table(_by_column(rows))}")
        return "\n".join(texts)


def _rows(lines: list[Line]) -> list[Line]:
    """The cells that stand level with each other, from the top down. Columns of prose keep their own lines."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: -line[0].top):
        if rows and rows[-1][0][0].is_level_with(line[0]):
            rows[-1].append(line)
        else:
            rows.append([line])
    side_by_side = sum(sum(len(line) == 1 and _is_prose(line[0]) for line in row) > 1 for row in rows)
    if side_by_side >= _WIDEST_BREAK:
        return lines
    return [sorted((cell for line in row for cell in line), key=lambda cell: cell.left) for row in rows]


def _is_prose(cell: Cell) -> bool:
    return len(cell.text.split()) >= _PROSE_WORDS


def _unwrapped(rows: list[Line]) -> list[Line]:
    """Merge each run of closely spaced lines into one row, where it is plainly a single row whose cells wrap."""
    runs = [[row] for row in rows[:1]]
    for above, row in pairwise(rows):
        # The next cell of a row may start at the row's top again. Text far above that follows a footer or a column.
        gap = max(above[0].bottom - row[0].top, row[0].bottom - runs[-1][0][0].top)
        if gap > _PADDING * row[0].height:
            runs.append([])
        runs[-1].append(row)
    unwrapped = []
    for run in runs:
        columns = _columns(run) if len(run) > 1 and max(map(len, run)) > 1 else []
        stacks = [[cell for row in run for cell in row if column.overlap(cell) > 0] for column in columns]
        if len(stacks) < _FEWEST_COLUMNS or not all(_fits(row, columns) for row in run) or not _is_one_row(stacks):
            unwrapped += run
            continue
        for (first, *others), column in zip(stacks, columns, strict=True):
            first.left, first.right = column.left, column.right
            first.top, first.bottom = run[0][0].top, run[-1][0].bottom
            for cell in others:
                first.text, cell.text = f"{first.text} {cell.text}", ""
        unwrapped.append([stack[0] for stack in stacks])
    return unwrapped


def _is_one_row(stacks: list[list[Cell]]) -> bool:
    """Whether columns of cells are one wrapped row.

    The cells of a single line must be level with each other, and the others must read as continued phrases, not as
    values or new labels.
    """
    single = [stack[0] for stack in stacks if len(stack) == 1]
    if not single or not all(cell.is_level_with(single[0]) for cell in single):
        return False
    wrapped = (cell.text for stack in stacks for cell in stack[:-1])
    return all(" " in text and not text[-1].isdigit() for text in wrapped) and all(
        cell.text[:1].islower() for cell in stacks[0][1:]
    )


def _find_tables(rows: list[Line], earlier: list[Line]) -> Iterator[list[Line]]:
    """Runs of close rows whose cells line up, which the wide spaces of justified prose do not.

    Cells can be empty, so it may be that no row has all the columns. `earlier` is the previous page's last table. If
    this page's first table continues it in the same columns, it gets that table's header.
    """
    start, carried = 0, _columns(earlier)
    while start < len(rows):
        row, below = rows[start], rows[min(start + 1, len(rows) - 1)]
        goes_on = bool(carried) and len(row) > 1 and _heads(earlier[0], row) and _fits(row, carried)
        # A header's first line may be short of cells: the first column may have no label, or only some labels wrap.
        is_header = len(row) > 1 and (_heads(row, below) or len(below) >= _FEWEST_COLUMNS)
        opens = goes_on or is_header or len(row) >= _FEWEST_COLUMNS
        stop = _table_end(rows, start) if opens else start + 1
        found = [earlier[0], *rows[start:stop]] if goes_on else rows[start:stop]
        if _is_table(found) and (len(row) >= _FEWEST_COLUMNS or stop > start + 1):
            yield found
            start, carried = stop, []
        else:
            start = stop if len(row) >= _FEWEST_COLUMNS else start + 1


def _is_table(rows: list[Line]) -> bool:
    columns = _columns(rows)
    fitting = [_fits(row, columns) for row in rows if len(row) > 1]
    if fitting.count(True) <= max(1, fitting.count(False)) or not (fitting[0] or len(rows[0]) >= _FEWEST_COLUMNS):
        return False
    return len({at for cells in _by_column(rows) for at in cells}) >= _FEWEST_COLUMNS


def _table_end(rows: list[Line], start: int) -> int:
    """The row after a table. A one-cell line counts as a wrapped cell, unless another table's header follows it."""
    stop = start + 1
    for at in range(start + 1, len(rows)):
        row, space = rows[at], abs(rows[at - 1][0].bottom - rows[at][0].top)
        if space > _WIDEST_BREAK * row[0].height or at - stop >= _WIDEST_BREAK:
            break
        if len(row) >= _FEWEST_COLUMNS and at > stop and _heads(row, rows[stop - 1]):
            break
        if len(row) > 1:
            stop = at + 1
    return stop


def _heads(header: Line, row: Line) -> bool:
    """Whether `header` could head `row`: none of its cells ends in a digit, and some cell of `row` does."""
    return not any(cell.text[-1:].isdigit() for cell in header) and any(cell.text[-1:].isdigit() for cell in row)


def _fits(row: Line, columns: list[Cell]) -> bool:
    """Whether each cell stands in one column of its own."""
    under = [[column for column in columns if column.overlap(cell) > 0] for cell in row]
    return all(len(each) == 1 for each in under) and len({each[0] for each in under}) == len(row)


def _columns(rows: list[Line]) -> list[Cell]:
    """The extent of each column, left to right. The fullest rows are read first, so a spanning cell merges none."""
    columns: list[Cell] = []
    for row in sorted(rows, key=len, reverse=True):
        taken: list[Cell] = []
        for cell in row:
            under = [column for column in columns if column.overlap(cell) > 0]
            if not under:
                columns.append(Cell("", cell.left, 0, cell.right, 0))
            elif len(under) == 1 and under[0] not in taken:
                under[0].left, under[0].right = min(under[0].left, cell.left), max(under[0].right, cell.right)
            taken += under
    return sorted(columns, key=lambda column: column.left)


def _by_column(rows: list[Line]) -> list[dict[int, str]]:
    columns, placed = _columns(rows), []
    for row in rows:
        cells: dict[int, str] = {}
        for cell in row:
            at = max(range(len(columns)), key=lambda at: columns[at].overlap(cell))
            cells[at] = f"{cells.get(at, '')} {cell.text}"
        placed.append(cells)
    # A left-aligned label may not overlap its right-aligned numbers, so move it to their column.
    header, used = placed[0], {at for cells in placed[1:] for at in cells}
    for at in sorted(header.keys() - used):
        if at + 1 in used and at + 1 not in header:
            header[at + 1] = header.pop(at)
    return placed
