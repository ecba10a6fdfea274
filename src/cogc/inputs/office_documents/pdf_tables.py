"""Tables in a PDF, which has only text at places. A value's column is where it stands, whatever cells are empty."""

from collections.abc import Iterator
from dataclasses import dataclass

from cogc.inputs.office_documents.parts import table

# Two columns read well as lines, and are more often a page's layout than a table.
_FEWEST_COLUMNS = 3
# A cell with this many words may be a line of prose.
_PROSE_WORDS = 6
# A table ends at a space of this many lines, or after as many lines of one cell.
_WIDEST_BREAK = 3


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
        found = list(_find_tables(_rows(lines)))
        # For each cell of a table, the table's number.
        owners = {cell: number for number, rows in enumerate(found) for row in rows for cell in row}
        if found and self._last:
            header, row = self._last[0], found[0][0]
            if _heads(header, row) and _fits(row, _columns(self._last)):
                found[0].insert(0, header)
        self._last = found[-1] if found else []
        unwritten, texts = dict(enumerate(found)), []
        for line in lines:
            if outside := [cell.text for cell in line if cell not in owners]:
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


def _find_tables(rows: list[Line]) -> Iterator[list[Line]]:
    """Runs of close rows whose cells line up, which the wide spaces of justified prose do not."""
    start = 0
    while start < len(rows):
        stop = _table_end(rows, start) if len(rows[start]) >= _FEWEST_COLUMNS else start + 1
        found = rows[start:stop]
        columns = _columns(found) if len(found) > 1 else []
        fitting = [_fits(row, columns) for row in found if len(row) > 1]
        if fitting.count(True) > max(1, fitting.count(False)):
            # A header may have no label over the first column.
            above = rows[start - 1] if start else []
            is_header = len(above) == _FEWEST_COLUMNS - 1 and _heads(above, found[0]) and _fits(above, columns)
            yield [above, *found] if is_header else found
        start = stop


def _table_end(rows: list[Line], start: int) -> int:
    """The row after a table. A line of one cell is a cell's second line, unless another table's header follows it."""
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
    """Whether one row has only labels, and another has numbers."""
    return not any(cell.text[-1:].isdigit() for cell in header) and any(cell.text[-1:].isdigit() for cell in row)


def _fits(row: Line, columns: list[Cell]) -> bool:
    """Whether each cell stands in one column of its own."""
    under = [[column for column in columns if column.overlap(cell) > 0] for cell in row]
    return all(len(each) == 1 for each in under) and len({each[0] for each in under}) == len(row)


def _columns(rows: list[Line]) -> list[Cell]:
    """The extent of each column, from left to right. The fullest rows go first, so a cell that spans joins none."""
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
    # A label that is set to the left may not reach over numbers that are set to the right.
    header, used = placed[0], {at for cells in placed[1:] for at in cells}
    for at in sorted(header.keys() - used):
        if at + 1 in used and at + 1 not in header:
            header[at + 1] = header.pop(at)
    return placed
