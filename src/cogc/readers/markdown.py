"""Markdown as an outline of blocks, each under its heading, lead-in or list item, and the reader built on it."""

import functools
import re
import textwrap
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Literal

import msgspec

from cogc.readers.lines import ORDINARY, line_spans
from cogc.readers.prose import ProseReading, title_end
from cogc.readers.units import Focus, Reading, Unit, cut
from cogc.text.sentences import Span, sentences

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# "header" is a table's header, "rule" is a horizontal rule, and "meta" is a line of front matter.
Kind = Literal["heading", "paragraph", "item", "header", "row", "code", "rule", "meta"]
Shape = Literal["heading", "lead-in", "sentence", "header", "row", "code", "line"]

# A line that is all bold serves as a heading of the lowest level.
BOLD_LEVEL = 7
# What opens a list item. People and models also use bullets and letters that Markdown does not have.
ITEM_MARK = re.compile(r"[ \t>]*+(?:[-*+•]|\d{1,9}[.)]|[A-H]\))\s++")

# A comment in code also opens with "#", but is seldom set off by a blank line on both sides.
_HEADING = re.compile(r"(?:\A|\n\r?\n)(?:#{2,6} \S|# \S[^\n]*+\n\r?\n(?![ \t]*+(?:import|from|def|set|\w+ ?=) ))")
_TITLED_PROSE = re.compile(r"# \S[^\n]*+\n[A-Z][^\n=;{}]*[a-z\d]\.\s")
_LINE_END = re.compile(r"\r\n?|\n")
_FRONT_MATTER = re.compile(
    r"(?:---|\+\+\+)[ \t\r]*+\n(?:[\w\"' \t\r#-][^\n]*+\n|\n){1,200}?(?:---|\+\+\+|\.\.\.)[ \t\r]*+(?:\n|\Z)"
)
_BOLD_LINE = re.compile(r"\*\*[^*\n]++(?<![:：?？.!])\*\*")
# A line that opens with a label or a tick starts a block of its own, although Markdown would run it on.
_OWN_LINE = re.compile(r"[ \t>]*+(?:\*\*[^*\n]{1,48}(?::\*\*|\*\*:)|[A-Z][\w /-]{1,24}:\s|[☐⬜☑☒✅❌✓✗])")
# The reader keeps a block of code of up to this many lines whole or not at all.
_SHORT_CODE = 12
# The most characters in a piece.
_LONGEST_PIECE = 800
# A piece needs the one before it in its block. Except in code, that chain is broken after this many pieces.
_LONGEST_CHAIN = 8


class Block(msgspec.Struct):
    """A block's whole lines, with their marks. An item is only its opening paragraph; the rest stands under it."""

    kind: Kind
    start: int
    end: int
    # The index of the heading, lead-in, item or table header that it stands under.
    parent: int | None = None
    # A heading's level.
    level: int = 0
    # The number of lists that it is inside.
    nesting: int = 0


def outline(text: str) -> list[Block]:
    """The blocks of a text in order. Every line that is not blank is in exactly one, which comes after its parent.

    A heading is the parent of what follows, up to the next heading of its level or higher. A lead-in is the parent of
    the list, table, code or paragraph after it. It is a paragraph that ends in a colon, or one above a list that ends
    in a question mark or has no blank line after it.
    """
    blocks = list(_blocks(text))
    headings: list[int] = []
    items: list[int] = []
    lead_in = header = None
    for number, block in enumerate(blocks):
        is_heading = block.kind == "heading"
        if is_heading or block.kind == "rule":
            headings = [each for each in headings if blocks[each].level < (block.level or BOLD_LEVEL)]
        outer_lists = block.nesting - 1 if block.kind == "item" else block.nesting
        items = [each for each in items if blocks[each].nesting <= outer_lists]
        if not block.nesting and block.kind != "row" and (is_heading or lead_in != number - 1):
            lead_in = None
        if block.kind == "item" and number and (above := blocks[number - 1]).kind == "paragraph" and not above.nesting:
            touches = text.count("\n", above.end, block.start) == 1
            lead_in = number - 1 if touches or _ends_in(text, above, ("?", "？")) else lead_in
        if block.kind == "row":
            block.parent = header
        elif items:
            block.parent = items[-1]
        elif block.kind == "paragraph" and _ends_in(text, block, (":", "：")):
            block.parent, lead_in = headings[-1] if headings else None, number
        else:
            block.parent = headings[-1] if headings and lead_in is None else lead_in
        if is_heading:
            headings.append(number)
        elif block.kind == "item":
            items.append(number)
        elif block.kind == "header":
            header = number
    return blocks


def _ends_in(text: str, block: Block, marks: tuple[str, ...]) -> bool:
    return block.kind in ("paragraph", "item") and text[block.start : block.end].rstrip("*_").endswith(marks)


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Lists are often wrapped in HTML, so a tag does not make a block opaque.
    return MarkdownIt("commonmark").enable("table").disable(["inline", "html_block", "reference"])


def _blocks(text: str) -> Iterator[Block]:
    at = front.end() if (front := _FRONT_MATTER.match(text)) else 0
    yield from (Block("meta", *span) for span in line_spans(text, 0, at))
    if _LINE_END.search(text, at) or text.startswith(("#", "`"), at):
        yield from _parsed(text, at, len(text), is_indented=False)
    else:
        yield from _paragraphs(text, at, len(text), 0)


def _parsed(text: str, at: int, stop: int, *, is_indented: bool) -> Iterator[Block]:
    """The parser's blocks between two offsets. What it skips, such as a very deep list, is read as paragraphs."""
    starts = [at, *(end.end() for end in _LINE_END.finditer(text, at, stop)), stop]
    nesting = 0
    for token in _parser().parse(textwrap.dedent(text[at:stop]) if is_indented else text[at:stop]):
        if token.type in ("list_item_open", "list_item_close"):
            nesting += token.nesting
        if not token.map or token.type not in ("heading_open", "table_open", "fence", "code_block", "paragraph_open"):
            continue
        start, end = (starts[min(line, len(starts) - 1)] for line in token.map)
        yield from _paragraphs(text, at, start, 0)
        at, end = end, start + len(text[start:end].rstrip())
        if token.type == "heading_open":
            yield Block("heading", start, end, level=int(token.tag[1]), nesting=nesting)
        elif token.type == "table_open":
            rows = starts[token.map[0] + 2]
            yield Block("header", start, start + len(text[start:rows].rstrip()), nesting=nesting)
            yield from (Block("row", *span, nesting=nesting) for span in line_spans(text, rows, at))
        elif token.type == "code_block" and (ITEM_MARK.match(text, start) or token.content.lstrip().startswith("```")):
            # An indented list or fence is Markdown that was indented too far, as it often is between tags.
            yield from (
                _paragraphs(text, start, end, nesting) if is_indented else _parsed(text, start, at, is_indented=True)
            )
        elif token.type in ("fence", "code_block"):
            yield Block("code", start, end, nesting=nesting)
        else:
            yield from _paragraphs(text, start, end, nesting)
    yield from _paragraphs(text, at, stop, 0)


def _paragraphs(text: str, start: int, end: int, nesting: int) -> list[Block]:
    """Lines of prose, split at each item, label and bold line."""
    blocks: list[Block] = []
    for first, last in line_spans(text, start, end):
        line = text[first:last].rstrip()
        last = first + len(line)
        if ITEM_MARK.match(line):
            blocks.append(Block("item", first, last, nesting=nesting or 1))
        elif not nesting and _BOLD_LINE.fullmatch(line):
            blocks.append(Block("heading", first, last, level=BOLD_LEVEL))
        elif not line.strip("-*_=> \t"):
            blocks.append(Block("rule", first, last, nesting=nesting))
        elif blocks and blocks[-1].kind in ("paragraph", "item") and not _OWN_LINE.match(line):
            blocks[-1].end = last
        else:
            blocks.append(Block("paragraph", first, last, nesting=nesting))
    return blocks


class Piece(msgspec.Struct):
    """A part of a block that can be quoted alone: a sentence, a heading, a row or some lines of code."""

    start: int
    end: int
    shape: Shape
    # `paragraph` is the index of its block. `topic` counts the headings and lead-ins up to it.
    paragraph: int = 0
    topic: int = 0
    # How many pieces come between it and the last heading or lead-in.
    depth: int = 0
    is_item: bool = False
    # Indices of other pieces: `under` is its parent, `after` precedes it in its block, `sibling` is the previous item.
    under: int | None = None
    after: int | None = None
    sibling: int | None = None


def pieces(text: str, longest: int) -> list[Piece]:
    """The pieces of a text. If the text is over `longest` characters, only those near its two ends are returned."""
    blocks = outline(text)
    found: list[Piece] = []
    # For each block, the piece that its children stand under. For each parent, the start of its latest item.
    anchors: dict[int | None, int] = {}
    latest_item: dict[int | None, int] = {}
    title = next((number for number, block in enumerate(blocks) if block.kind == "heading"), None)
    for number, block in enumerate(blocks):
        first, is_item = len(found), block.kind == "item"
        # The first heading cannot be mistaken for another, so the headings under it do not need it.
        under = None if block.level and block.parent == title else anchors.get(block.parent)
        for start, end, shape in _split(text, block):
            if min(start, len(text) - end) > longest // 2:
                continue
            piece = Piece(start, end, shape, number, is_item=is_item, under=under)
            is_title = shape in ("heading", "lead-in")
            piece.topic = (found[-1].topic if found else 0) + is_title
            if found and not is_title and found[-1].shape not in ("heading", "lead-in"):
                piece.depth = found[-1].depth + 1
            if len(found) > first and (shape == "code" or len(found) % _LONGEST_CHAIN):
                piece.after = len(found) - 1
            found.append(piece)
        if len(found) == first:
            continue
        anchors[number] = first if is_item and found[-1].shape != "lead-in" else len(found) - 1
        if is_item:
            found[first].sibling, latest_item[block.parent] = latest_item.get(block.parent), first
        elif not block.nesting:
            latest_item.clear()
    return found


def _split(text: str, block: Block) -> Iterator[tuple[int, int, Shape]]:
    start, end = block.end - len(text[block.start : block.end].lstrip()), block.end
    if block.kind == "code":
        for _, run in groupby(cut(text, start, end, _LONGEST_PIECE), lambda span: (span[0] - start) // _LONGEST_PIECE):
            lines = list(run)
            yield lines[0][0], lines[-1][1], "code"
    elif block.kind in ("paragraph", "item", "meta") or end - start > _LONGEST_PIECE:
        for first, last in _sentences(text, block):
            said = text[first:last]
            is_bold = said[:2] == "**" == said[-2:] and not text.startswith(" ", last)
            shape: Shape = "lead-in" if is_bold or said.rstrip("*").endswith((":", "：")) else "sentence"
            spans = [(first, last)] if len(said) <= _LONGEST_PIECE else cut(text, first, last, _LONGEST_PIECE)
            yield from ((*span, shape) for span in spans)
    else:
        yield start, end, "line" if block.kind == "rule" else "lead-in" if block.level == BOLD_LEVEL else block.kind


def _sentences(text: str, block: Block) -> list[Span]:
    """A block's sentences. A number that opens it, as "**1." or "Step 2." does, stays with the sentence after it."""
    spans = sentences(text, block.start, block.end)
    for (start, end), (_, next_end) in pairwise(spans[:2]):
        opening = text[start:end].strip("-*_>. ").split()
        if text[end] == " " and len(opening) in (1, 2) and len(opening[-1]) <= 2:
            spans[:2] = [(start, next_end)]
    return spans


def has_headings(sample: str) -> bool:
    return "# " in sample and bool(_HEADING.search(sample) or _TITLED_PROSE.match(sample))


def read(text: str, focus: Focus) -> Reading:
    """Sentences, table rows and code, each of which needs what it stands under."""
    units: list[Unit] = []
    # For each block, the unit that its children need. A block with no parent needs the title, if there is one.
    anchors: dict[int | None, int] = {}
    section_start = 0
    for number, block in enumerate(outline(text)):
        first, spans = len(units), _unit_spans(text, block)
        parent = anchors.get(block.parent)
        needs: tuple[int, ...] = () if parent is None else (parent,)
        if block.kind == "heading":
            section_start = first
        is_title_line = block.kind == "paragraph" and not block.start and spans[0][1] == title_end(text)
        if not first and (block.level == 1 or is_title_line):
            anchors[None] = 0
        for place, span in enumerate(spans):
            is_line = block.kind in ("row", "meta") or (block.kind == "code" and len(spans) > 1)
            # A section's opening says most about it.
            weight = ORDINARY if is_line else ORDINARY * (1 + 2 / (1 + len(units) - section_start))
            units.append(Unit(*span, 0 if block.kind == "rule" else weight, needs))
            if is_title_line:
                needs = (0,)
            elif is_line and not place and text[slice(*span)].lstrip("> \t").startswith(("```", "~~~")):
                needs = (first, first + len(spans) - 1)
        if block.kind == "row" and parent == first - 1:
            # A table's header is never shown without a row.
            units[first - 1] = msgspec.structs.replace(units[first - 1], needs=(*units[first - 1].needs, first))
        anchors[number] = first if block.kind == "item" else len(units) - 1
    return ProseReading(text, units)


def _unit_spans(text: str, block: Block) -> list[Span]:
    if block.kind in ("paragraph", "item"):
        return _sentences(text, block)
    lines = list(line_spans(text, block.start, block.end))
    return lines if len(lines) > _SHORT_CODE else [(block.start, block.end)]
