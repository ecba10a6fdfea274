"""A file of a repository as blocks: whole functions, runs of long ones, and the lines between definitions."""

from collections.abc import Iterator, Sequence

import msgspec

from cogc.readers.code.definitions import Definition, parents_of
from cogc.readers.groups import Groups
from cogc.readers.units import Reading
from cogc.text.markers import GAP

# In characters: the longest function that is one block, and the usual length of a run of a longer one.
_WHOLE, _RUN = 1600, 1000
_COMMENT_OPENINGS = ("#", "//", "/*", "*", "--")
_LONGEST_COMMENT = 30
_CLOSINGS = ("}", ")", "]", "end", "else", "elif", "elsif", "except", "catch", "finally")


class Block(msgspec.Struct, frozen=True):
    """Rows from `first` up to `stop`, counted from 0, and the unit that shows them."""

    first: int
    stop: int
    unit: int
    # The innermost definition that holds it, by its place in the file's list. -1 is the file itself.
    owner: int
    # Whether it is the first block of its definition. The rows then include the signature and the comment above it.
    opens: bool


class CodeReading(Reading):
    """Shows each unbroken run under the number of its first line."""

    def __init__(self, text: str, found: Sequence[Definition], budget: int) -> None:
        self.rows, self.definitions, self.parents = Groups(text), found, parents_of(found)
        self.blocks: list[Block] = []
        # A small budget needs small blocks. They come in a few sizes only, since each size has its entry in the index.
        room = 1 << max(budget, 1).bit_length() - 1
        self.sizes = self._whole, self._run = min(_WHOLE, 3 * room), min(_RUN, room)
        self._members: dict[int, list[int]] = {}
        for place, parent in enumerate(self.parents):
            self._members.setdefault(parent, []).append(place)
        self._add_body(-1, 0, len(self.rows.lines), ())
        super().__init__(text, self.rows.units)

    def text_of(self, block: Block) -> str:
        return self.text[self.rows.starts[block.first] : self.rows.starts[block.stop]]

    def code_shares(self) -> Iterator[float]:
        """For each block, the share of its lines that are neither comments nor in a docstring."""
        in_docstring = False
        for block in self.blocks:
            in_docstring = in_docstring and not block.opens
            lines, code = [line for line in map(str.lstrip, self.rows.lines[block.first : block.stop]) if line], 0
            for line in lines:
                quotes = line.count('"""')
                code += not (in_docstring or quotes or line.startswith(_COMMENT_OPENINGS))
                in_docstring ^= quotes % 2 == 1
            yield code / max(1, len(lines))

    def between(self, start: int, end: int, terse: bool) -> str:
        if start == 0 and end and not self.text[:end].strip():
            return f"[… line {self.line_at(end)}:]\n"
        return super().between(start, end, terse)

    def gap(self, start: int, end: int, terse: bool) -> str:
        usual = super().gap(start, end, terse)
        before, _, marker = usual.partition("[… ")
        if marker.startswith("@") or terse:
            return usual
        shown = GAP if end == len(self.text) else f"[… line {self.line_at(end)}:]"
        return before + shown + marker.partition("]")[2]

    def _add_body(self, owner: int, first: int, stop: int, needs: tuple[int, ...]) -> None:
        """Add the definitions among these rows, and the runs between them."""
        for place in self._members.get(owner, ()):
            top = self._comment_above(self.definitions[place].first, first)
            self._add_runs(owner, first, top, needs)
            self._add_definition(place, top, needs)
            first = self.definitions[place].stop
        self._add_runs(owner, first, stop, needs)

    def _add_definition(self, place: int, top: int, needs: tuple[int, ...]) -> None:
        each, rows = self.definitions[place], self.rows
        if place not in self._members and rows.size(top, each.stop) <= self._whole:
            self.blocks.append(Block(top, each.stop, rows.add(top, each.stop, 0.0, needs), place, True))
            return
        signature, count = rows.add(each.first, each.body, 0.0, needs), len(self.blocks)
        self._add_body(place, each.body, each.stop, (signature,))
        if self.blocks[count:] and self.blocks[count].owner == place:
            opening = self.blocks[count]
            self.blocks[count] = Block(each.first, opening.stop, opening.unit, place, True)
        else:
            self.blocks.insert(count, Block(each.first, each.body, signature, place, True))
        if top < each.first:
            self.blocks.insert(
                count, Block(top, each.first, rows.add(top, each.first, 0.0, (signature,)), place, False)
            )

    def _add_runs(self, owner: int, first: int, stop: int, needs: tuple[int, ...]) -> None:
        lines = self.rows.lines
        opener: tuple[int, ...] = ()
        for top, end in self._runs(first, stop):
            if not (text := "".join(lines[top:end]).strip()):
                continue
            # Closing brackets say nothing without what they close, nor the middle of a table without its declaration.
            closes = (self.blocks[-1].unit,) if self.blocks and not text.replace("end", "").strip("}]);, \t\r") else ()
            inside = opener if lines[top][:1].isspace() else ()
            self.blocks.append(Block(top, end, self.rows.add(top, end, 0.0, (*needs, *closes, *inside)), owner, False))
            margin = [row for row in range(top, end) if lines[row][:1].isalpha()]
            if owner < 0 and margin and end < stop and lines[end][:1].isspace():
                opener = (self.rows.add(margin[-1], margin[-1] + 1, 0.0),)

    def _runs(self, first: int, stop: int) -> Iterator[tuple[int, int]]:
        """The rows in runs, each of which starts at the outermost statement that is near its due place."""
        size = self.rows.size
        while stop - first > 1 and size(first, stop) > 1.5 * self._run:
            rows = [first + 1]
            while rows[-1] + 1 < stop and size(first, rows[-1] + 1) <= 1.25 * self._run:
                rows.append(rows[-1] + 1)
            cut = min((row for row in rows if size(first, row) >= self._run / 2), key=self._depth, default=rows[-1])
            yield first, cut
            first = cut
        yield first, stop

    def _depth(self, row: int) -> tuple[bool, int, int]:
        """How badly a run would start at a row: the least is best."""
        line = self.rows.lines[row]
        words, indent = line.lstrip(), len(line) - len(line.lstrip())
        return not words or words.startswith(_CLOSINGS), indent + 4 * bool(self.rows.lines[row - 1].strip()), -row

    def _comment_above(self, row: int, floor: int) -> int:
        floor = max(floor, row - _LONGEST_COMMENT)
        while row > floor and self.rows.lines[row - 1].lstrip().startswith(_COMMENT_OPENINGS):
            row -= 1
        return row
