"""Splits code into blocks: a whole function, a part (a "run") of a long one, or the lines between definitions."""

import functools
import math
from collections.abc import Iterator, Sequence

import msgspec

from cogc.readers.code.definitions import Definition, parents_of
from cogc.readers.groups import Groups
from cogc.readers.units import Focus, Reading
from cogc.text.markers import GAP

# In characters: the longest function that is one block, and the usual length of a run of a longer one.
_WHOLE, _RUN = 1600, 1000
COMMENT_OPENINGS = ("#", "//", "/*", "*", "--")
_LONGEST_COMMENT = 30
_CLOSINGS = ("}", ")", "]", "end", "else", "elif", "elsif", "except", "catch", "finally")


class _Outline:
    """The weights that apply when there is no query. Signatures come first, and bodies fill the rest of the budget."""

    # A signature's weight is this, times the square root of its length, times the logarithm of its body's line count.
    signature = 0.015
    # The factor on that weight for each level of nesting, and for a private name.
    minor = 0.7
    # The weight per character of a body, and of a block that opens with a comment, which is often the licence.
    body = 0.0002
    comment = 0.00006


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
    """A file's blocks. Each needs the signatures that enclose it, which are units of their own.

    `lines` are the lines without a viewer's numbers, if the text has any.
    """

    # If true, a gap's marker gives the number of the next line shown, instead of the range that was left out.
    numbers_runs = False

    def __init__(self, text: str, found: Sequence[Definition], budget: int, lines: list[str] | None = None) -> None:
        self.rows, self.definitions, self.parents = Groups(text, Focus("", budget)), found, parents_of(found)
        self.lines = self.rows.lines if lines is None else lines
        self.blocks: list[Block] = []
        # For each definition, the unit of its signature.
        self.signatures: list[int] = []
        # A small budget needs small blocks. It is rounded to a power of two, since blocks are cached for each size.
        size = 1 << max(budget, 1).bit_length() - 1
        self.sizes = self._whole, self._run = min(_WHOLE, 3 * size), min(_RUN, size)
        self.members: dict[int, list[int]] = {}
        for place, parent in enumerate(self.parents):
            self.members.setdefault(parent, []).append(place)
        self._add_body(-1, 0, len(self.lines), (), _Outline.signature)
        super().__init__(text, self.rows.units)

    def text_of(self, block: Block) -> str:
        return "\n".join([*self.lines[block.first : block.stop], ""])

    def name_of(self, place: int) -> str:
        """The name of a definition. The file itself, which is number -1, has none."""
        return self.definitions[place].name if place >= 0 else ""

    def outer_name(self, place: int) -> str:
        """The name of the definition that holds this one, or in Go of its receiver's type."""
        if place < 0:
            return ""
        if (line := self.lines[self.definitions[place].first]).startswith("func ("):
            return line.partition(")")[0].partition("[")[0].rpartition(" ")[2].strip("(*")
        return self.name_of(self.parents[place])

    def owner_of(self, row: int) -> int:
        """The innermost definition that holds a row, or -1."""
        holders = (place for place, each in enumerate(self.definitions) if each.first <= row < each.stop)
        return max(holders, default=-1)

    @functools.cached_property
    def is_code(self) -> list[bool]:
        """For each row, whether it is neither blank, nor a comment, nor in a docstring."""
        found, in_docstring = [], False
        openings = {each.first for each in self.definitions}
        for row, line in enumerate(map(str.strip, self.lines)):
            in_docstring = in_docstring and row not in openings
            quotes = line.count('"""')
            found.append(bool(line) and not (in_docstring or quotes or line.startswith(COMMENT_OPENINGS)))
            in_docstring ^= quotes % 2 == 1
        return found

    def between(self, start: int, end: int, terse: bool) -> str:
        if self.numbers_runs and start == 0 and end and not self.text[:end].strip():
            return f"[… line {self.line_at(end)}:]\n"
        return super().between(start, end, terse)

    def gap(self, start: int, end: int, terse: bool) -> str:
        usual = super().gap(start, end, terse)
        before, _, marker = usual.partition("[… ")
        if marker.startswith("@") or terse or not self.numbers_runs:
            return usual
        shown = GAP if end == len(self.text) else f"[… line {self.line_at(end)}:]"
        return before + shown + marker.partition("]")[2]

    def _add_unit(self, first: int, stop: int, needs: tuple[int, ...]) -> int:
        """Add a unit for these rows and any blank ones after them, which would show as a gap in a numbered view."""
        rate = _Outline.comment if self.lines[first].lstrip().startswith(COMMENT_OPENINGS) else _Outline.body
        while stop < len(self.lines) and not self.lines[stop].strip():
            stop += 1
        return self.rows.add(first, stop, rate * self.rows.size(first, stop), needs)

    def _add_body(self, owner: int, first: int, stop: int, needs: tuple[int, ...], weight: float) -> None:
        """Add the definitions among these rows, and the runs between them."""
        for place in self.members.get(owner, ()):
            top = self._comment_above(self.definitions[place].first, first)
            self._add_runs(owner, first, top, needs)
            self._add_definition(place, top, needs, weight)
            first = self.definitions[place].stop
        self._add_runs(owner, first, stop, needs)

    def _add_definition(self, place: int, top: int, needs: tuple[int, ...], weight: float) -> None:
        """Add a definition's signature and its blocks. The comment above it starts at `top`."""
        each, rows = self.definitions[place], self.rows
        if each.name.startswith(("_", "#")) and each.name != "__init__":
            weight *= _Outline.minor
        # An outline that cannot be complete should list the large definitions, not those with short signatures.
        size = math.sqrt(rows.size(each.first, each.body)) * math.log(2 + each.stop - each.body)
        signature = rows.add(each.first, each.body, weight * size, needs)
        self.signatures.append(signature)
        if place not in self.members and rows.size(top, each.stop) <= self._whole:
            comment = [self._add_unit(top, each.first, (signature,))] if top < each.first else []
            body = self._add_unit(each.body, each.stop, (signature, *comment)) if each.body < each.stop else None
            self.blocks.append(Block(top, each.stop, body or max([signature, *comment]), place, True))
            return
        if top < each.first:
            self.blocks.append(Block(top, each.first, self._add_unit(top, each.first, (signature,)), place, False))
        count = len(self.blocks)
        self._add_body(place, each.body, each.stop, (signature,), weight * _Outline.minor)
        if self.blocks[count:] and self.blocks[count].owner == place:
            opening = self.blocks[count]
            self.blocks[count] = Block(each.first, opening.stop, opening.unit, place, True)
        else:
            self.blocks.insert(count, Block(each.first, each.body, signature, place, True))

    def _add_runs(self, owner: int, first: int, stop: int, needs: tuple[int, ...]) -> None:
        lines = self.lines
        opener: tuple[int, ...] = ()
        for top, end in self._runs(first, stop):
            if not (text := "".join(lines[top:end]).strip()):
                continue
            # Closing brackets alone need the block before them. The middle of a top-level literal needs its first line.
            closes = (self.blocks[-1].unit,) if self.blocks and not text.replace("end", "").strip("}]);, \t\r") else ()
            inside = opener if lines[top][:1].isspace() else ()
            self.blocks.append(Block(top, end, self._add_unit(top, end, (*needs, *closes, *inside)), owner, False))
            margin = [row for row in range(top, end) if lines[row][:1].isalpha()]
            if owner < 0 and margin and end < stop and lines[end][:1].isspace():
                opener = (self.rows.add(margin[-1], margin[-1] + 1, 0.0),)

    def _runs(self, first: int, stop: int) -> Iterator[tuple[int, int]]:
        """Split rows into runs of about `_run` characters, cutting at the least indented statement near that length."""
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
        """A sort key for the rows at which a run could start. The lowest is the best place to cut."""
        line = self.lines[row]
        words, indent = line.lstrip(), len(line) - len(line.lstrip())
        if self.lines[row - 1].strip():
            # A start after a blank line is as good as one that is a level further out.
            indent += 4
        return not words or words.startswith(_CLOSINGS), indent, -row

    def _comment_above(self, row: int, floor: int) -> int:
        floor = max(floor, row - _LONGEST_COMMENT)
        while row > floor and self.lines[row - 1].lstrip().startswith(COMMENT_OPENINGS):
            row -= 1
        return row
