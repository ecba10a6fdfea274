"""A message's Markdown as pieces that can be quoted apart, each with the pieces that it makes no sense without."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

import msgspec

from cogc.readers.lines import line_spans
from cogc.readers.units import cut
from cogc.text.sentences import sentences

# A heading holds until the next one. A lead-in ends in a colon or is all bold, and holds for the block after it.
Shape = Literal["heading", "lead-in", "sentence", "header", "row", "code", "line"]

_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)]|[A-H]\))\s")
_BOLD_TITLE = re.compile(r"\*\*[^*\n]++(?<![:：?？.!])\*\*")
_NUMBER = re.compile(r"\W{0,6}(?:\w{1,10} )?\w{1,2}\.")
_HEADING, _RULED = re.compile(r"#{1,6} "), re.compile(r"[-=_*|: ]{3,}")
# In characters.
_LONGEST_SENTENCE, _LONGEST_CODE = 800, 600
# A sentence needs the one before it in its paragraph, but no chain is longer than this.
_LONGEST_CHAIN = 8


class Piece(msgspec.Struct):
    start: int
    end: int
    shape: Shape
    # The numbers of its paragraph or list item, and of its heading or lead-in, counted from the start of the text.
    paragraph: int = 0
    topic: int = 0
    # How many pieces come between it and its heading or lead-in.
    depth: int = 0
    is_item: bool = False
    # The places of the piece that it stands under, and of the piece before it in the same paragraph or block of code.
    under: int | None = None
    after: int | None = None
    # The place of the item before it in the same list.
    sibling: int | None = None


def pieces(text: str, longest: int) -> list[Piece]:
    """The pieces of a text. Of one that has more than `longest` characters, only those near its two ends."""
    found = [each for each in _split(text) if min(each.start, len(text) - each.end) <= longest // 2]
    lead_in, first = None, next((number for number, piece in enumerate(found) if piece.shape == "heading"), None)
    # The indent and the place of each list item that is still open.
    items: list[tuple[int, int]] = []
    # The level and the place of each heading that is still open.
    headings: list[tuple[int, int]] = []
    for number, piece in enumerate(found):
        last = found[number - 1] if number else Piece(0, 0, "line", paragraph=-1)
        gap = text[last.end : piece.start]
        is_title = piece.shape in ("heading", "lead-in")
        piece.topic = last.topic + is_title
        piece.depth = 0 if is_title or last.shape in ("heading", "lead-in") else last.depth + bool(number)
        if number and piece.shape != "heading" and ("\n" not in gap or piece.shape == last.shape == "code"):
            piece.paragraph, piece.is_item, piece.under = last.paragraph, last.is_item, last.under
            piece.after = number - 1 if number % _LONGEST_CHAIN or piece.shape == "code" else None
            if items and piece.is_item and piece.shape == "lead-in":
                items[-1] = items[-1][0], number
        else:
            indent = len(gap.rpartition("\n")[2])
            piece.paragraph, piece.is_item = last.paragraph + 1, bool(_ITEM.match(text, piece.start))
            piece.sibling = dict(items).get(indent) if piece.is_item else None
            items = [item for item in items if item[0] < indent]
            goes_on = piece.is_item or items or piece.shape == "row" or lead_in == number - 1 or gap.count("\n") == 1
            lead_in = lead_in if goes_on and (piece.is_item or not is_title) else None
            if piece.is_item and not last.is_item and text[last.start : last.end].rstrip("*").endswith(("?", "？")):
                lead_in = number - 1
            if level := _level(text, piece):
                headings = [each for each in headings if each[0] < level]
            # A title needs the heading above it, unless that is the first: no other could be mistaken for it.
            heading = headings[-1][1] if headings and not (level and headings[-1][1] == first) else None
            piece.under = items[-1][1] if items else heading if lead_in is None else lead_in
            items += [(indent, number)] * piece.is_item
            headings += [(level, number)] * bool(level)
        lead_in = number if piece.shape in ("lead-in", "header") and not piece.is_item else lead_in
    return found


def _level(text: str, piece: Piece) -> int:
    """A heading's level, and 0 for anything else. A line that is all bold is the lowest heading."""
    if piece.shape == "heading":
        return text.index(" ", piece.start) - piece.start
    return 7 * (piece.shape == "lead-in" and _BOLD_TITLE.fullmatch(text, piece.start, piece.end) is not None)


def _split(text: str) -> Iterator[Piece]:
    for shape, group in groupby(_lines(text), key=lambda line: line.shape):
        lines = list(group)
        first, last = lines[0].start, lines[-1].end
        if shape == "code":
            yield from _code(text, first, last)
        elif shape == "sentence":
            yield from _sentences(text, first, last)
        elif shape == "row" and len(lines) > 2 and _RULED.fullmatch(text, lines[1].start, lines[1].end):
            yield from (Piece(first, lines[1].end, "header"), *lines[2:])
        else:
            yield from lines


def _lines(text: str) -> Iterator[Piece]:
    is_code = False
    for first, last in line_spans(text):
        line = text[first:last].strip()
        is_fence = line.startswith("```") and line.count("```") == 1
        shape: Shape = "sentence"
        if is_code or is_fence:
            shape = "code"
        elif len(line) <= _LONGEST_SENTENCE and line.startswith(("|", "#", "---")):
            shape = "row" if line[0] == "|" else "heading" if _HEADING.match(line) else shape
            shape = "line" if shape == "sentence" and _RULED.fullmatch(line) else shape
        is_code ^= is_fence
        if line:
            yield Piece(at := text.index(line[0], first), at + len(line), shape)


def _code(text: str, start: int, end: int) -> Iterator[Piece]:
    for _, group in groupby(cut(text, start, end, _LONGEST_CODE), key=lambda span: (span[0] - start) // _LONGEST_CODE):
        spans = list(group)
        yield Piece(spans[0][0], spans[-1][1], "code")


def _sentences(text: str, start: int, end: int) -> Iterator[Piece]:
    """A number such as `**1.` stays with the sentence that it numbers."""
    opened = None
    for first, last in sentences(text, start, end):
        if opened is None and text.startswith(" ", last, end) and _NUMBER.fullmatch(text, first, last):
            opened = first
            continue
        first, opened = first if opened is None else opened, None
        said = text[first:last]
        is_bold = said[:2] == "**" == said[-2:] and not text.startswith(" ", last)
        shape: Shape = "lead-in" if is_bold or said.rstrip("*").endswith((":", "：")) else "sentence"
        spans = [(first, last)] if len(said) <= _LONGEST_SENTENCE else cut(text, first, last, _LONGEST_SENTENCE)
        yield from (Piece(a, b, shape) for a, b in spans)
