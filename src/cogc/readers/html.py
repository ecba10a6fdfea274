"""HTML: the main text, with its headings, lists, tables and links. A gap names the markup that it stands for.

The page is scanned here, since tree parsers do not keep offsets.
"""

import re
from collections.abc import Iterable
from html import unescape
from itertools import groupby

import msgspec

from cogc.readers.notable import odd_lines, strongest
from cogc.readers.units import PIECE, PREAMBLE_LENGTH, Focus, Reading, RewrittenReading, Unit, cut
from cogc.text.strings import numeral, single_spaced, word_set

PREAMBLE = "preamble"
_BLOCKS = word_set(
    """address article aside blockquote body button caption dd details dialog div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 head header hr li main menu nav ol option p pre section summary table title tr
    ul"""
)
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_PREFIXES = {tag: "#" * level + " " for tag, level in _LEVELS.items()}
# Elements whose content is not text to read, each with the pattern of its closing tag.
_UNREAD = {tag: re.compile(rf"(?i)</{tag}\s*+>|\Z") for tag in ("script", "style", "svg", "template", "noscript")}
# Without these marks, 10<sup>6</sup> would read as 106, and a price that was struck out as the price.
_STRUCK = ("~~ ", " ~~")
_INLINE_MARKS = {"sup": ("^", ""), "sub": ("<sub>", "</sub>"), "del": _STRUCK, "s": _STRUCK, "br": (" ", "")}
_FURNITURE_TAGS = frozenset(("nav", "footer", "aside", "menu", "dialog", "button", "option"))
_FURNITURE_NAMES = re.compile(
    r"""(?ix)\b(?:class|id|role)=["']?(?:[\w-]{1,40}[ ]){0,6}(?:site-|page-)?
    (?:nav(?:bar|igation|box)?|menu|sidebar|footer|banner|breadcrumbs?|cookies?[\w-]*+|ads?|toc|contentinfo)["' >]
    | \shidden(?:[\s=]|$) | display:[ ]?none"""
)
_MAIN = re.compile(r"""(?i)\b(?:role|id)=["']?main\b""")
# The elements that can enclose the main text or furniture (menus, footers). All must have a closing tag.
_REGIONS = _FURNITURE_TAGS - {"option"} | {"div", "section", "header", "ul", "form", "main", "article"}
_TAG = re.compile(
    r"""<(?:(/?)([a-zA-Z][\w:-]*+)((?:=\s*+"[^"]{0,9999}+"|=\s*+'[^']{0,9999}+'|[^<>])*+)>
      | !--(?:[^-]++|-(?!->))*+(?:-->)? | [!?][^<>]*+>)""",
    re.VERBOSE,
)
_HREF = re.compile(r"""(?i)\shref\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]++))""")
_SENTENCE_END = re.compile(r"(?<=[a-z)]{2}[.!?])\s++(?=[A-Z])|(?<=[。！？])")
# A block ends at the first sentence end past this many characters. Text with none is cut at the second length.
_LONG_ENOUGH, _LONGEST = 160, 600
# A spanning cell is repeated within this many columns.
_WIDEST = 50
# A list that counts down starts at the number of its items, which is known if it has no list inside it.
_ITEMS = re.compile(r"(?i)(?:[^<]++|<(?!/?[ou]l\b))*+</ol")
_LONGEST_LIST, _DEEPEST_LIST = 100_000, 5


# The weight of one character of text. It halves this many blocks below a heading.
_TEXT, _BLOCKS_TO_HALVE = 0.0012, 6
# The weights of the title and of an <h1>. Deeper headings weigh far less, so an excerpt is not just headings.
_TITLE, _HEADING = 1.0, 0.5
# The share of its weight that text keeps in furniture, outside <main> or <article>, and when it is mostly links.
_FURNITURE, _OUTSIDE_MAIN, _LINKS = 0.02, 0.1, 0.2

_DOCUMENT = re.compile(r"(?i)<(?:!doctype html|html[ >]|head>|body[ >])")
_FRAGMENT = re.compile(r"(?i)\ufeff?\s*+<(?:!--|div|p|table|ul|ol|section|article|main|h[1-6]|nav|header|span|a)\b")
_CLOSING_TAG = re.compile(r"(?i)</(?:div|p|td|li|a|span|h[1-6])>")


class PageBlock(msgspec.Struct, frozen=True):
    start: int
    end: int
    text: str
    tag: str
    # A heading's level, or 0 for other text.
    level: int
    # How many of its characters are links, and the number of the table that it is in.
    linked: int
    table: int
    in_main: bool
    in_furniture: bool
    # Whether it is a row of labels, and for a list's item, how many lists it is in.
    is_labels: bool = False
    depth: int = 0


def blocks(text: str, start: int) -> list[PageBlock]:
    """The blocks of the page that begins at `start`. What a tool said before it, such as a status, is kept as it is."""
    page, at = _Page(text, start), start
    if (said := text[:start].strip("\ufeff \r\n")) and not said.startswith("<?"):
        page.blocks.append(
            PageBlock(0, start, said, PREAMBLE, level=0, linked=0, table=0, in_main=True, in_furniture=False)
        )
    while tag := _TAG.search(text, at):
        if at < tag.start():
            page.add_text(at, tag.start())
        at, name = tag.end(), (tag[2] or "").lower()
        if name in _UNREAD and not tag[1] and not tag[3].endswith("/"):
            at = end.end() if (end := _UNREAD[name].search(text, at)) else len(text)
            page.start = page.start if page.length else at
        elif tag[1]:
            page.close(name, at)
        elif name:
            page.open(name, tag[3], tag.start())
    page.add_text(at, len(text))
    page.flush(len(text))
    return page.blocks


def _attribute(attributes: str, name: str) -> str:
    found = re.search(rf"""(?i)\s{name}\s*+=\s*+["']?(-?\w{{1,6}})""", attributes) if attributes else None
    return found[1] if found else ""


def _number(attributes: str, name: str, default: int) -> int:
    value = _attribute(attributes, name)
    return int(value) if value.removeprefix("-").isdecimal() else default


class _List(msgspec.Struct):
    """An open list. `style` is an ordered list's type, and is empty for bullets."""

    style: str
    number: int
    step: int

    def next_mark(self, attributes: str) -> str:
        number = _number(attributes, "value", self.number)
        self.number = number + self.step
        return f"{numeral(number, self.style)}. " if self.style and number >= 0 else "- "


class _Grid:
    """An open table. A cell that spans is written in each row and column that it covers."""

    def __init__(self, number: int) -> None:
        self.number = number
        # The next column of the open row, and whether the row has had only labels.
        self.column, self.is_labels = 0, True
        # The open cell's width and height, and for each column that a cell above covers, the rows left and its text.
        self.cell: tuple[int, int] | None = None
        self.carried: dict[int, tuple[int, str]] = {}

    def end_cell(self, text: str) -> list[str]:
        """Close the open cell, and return the text for each further column that it spans."""
        if self.cell is None:
            return []
        (width, height), self.cell = self.cell, None
        repeated = text if len(text) * width <= PIECE else ""
        if height > 1:
            for column in range(self.column, min(self.column + width, _WIDEST)):
                self.carried[column] = height - 1, text[:PIECE] if column == self.column else repeated
        self.column += width
        return [repeated] * (width - 1)

    def take_carried(self, *, to_the_end: bool) -> list[str]:
        """The cells from above that stand next in the open row."""
        cells, last = [], max(self.carried, default=-1) if to_the_end else -1
        while self.column in self.carried or self.column < last:
            rows, text = self.carried.pop(self.column, (1, ""))
            if rows > 1:
                self.carried[self.column] = rows - 1, text
            cells.append(text)
            self.column += 1
        return cells


class _Page:
    """The blocks so far, and the one being gathered."""

    def __init__(self, text: str, start: int) -> None:
        self.text, self.start = text, start
        self.blocks: list[PageBlock] = []
        self.parts: list[str] = []
        self.length = self.linked = self.tables = self.cells = 0
        # The open tables, of which the first stands for cells outside any, and the part at which the open cell starts.
        self.grids, self.cell_start = [_Grid(0)], 0
        # The open lists, and the mark of the item that has not been written yet.
        self.lists: list[_List] = []
        self.mark = ""
        self.tag = ""
        # The open link's address, and how many parts came before it.
        self.link: tuple[str, int] | None = None
        self.depths = dict.fromkeys(_REGIONS, 0)
        # The element that opened each kind of region, with its depth.
        self.regions: dict[str, tuple[str, int]] = {}

    def open(self, name: str, attributes: str, at: int) -> None:
        if name in ("td", "th"):
            self._open_cell(name, attributes)
        elif name == "a":
            self._end_link()
            href = _HREF.search(attributes)
            self.link = (unescape(href[href.lastindex or 0]).strip(), len(self.parts)) if href else None
        elif name in _INLINE_MARKS:
            self.parts.append("\n" if name == "br" and self.tag == "pre" else _INLINE_MARKS[name][0])
        elif name in _BLOCKS and self._break(name, at, opens=True):
            # A list item's first paragraph is still the item.
            self.tag = self.tag if self.tag == "li" and name in ("p", "div") else name
        self._open_container(name, attributes, at)
        if name in _REGIONS:
            self.depths[name] += 1
            if name in _FURNITURE_TAGS or (attributes and _FURNITURE_NAMES.search(attributes)):
                self.regions.setdefault("furniture", (name, self.depths[name]))
            elif name in ("main", "article") or (attributes and _MAIN.search(attributes)):
                self.regions.setdefault("main", (name, self.depths[name]))

    def close(self, name: str, at: int) -> None:
        if name == "a":
            self._end_link()
        elif name in _INLINE_MARKS:
            self.parts.append(_INLINE_MARKS[name][1])
        elif name in _BLOCKS and self._break(name, at, opens=False):
            self.tag = ""
        if name == "table" and len(self.grids) > 1:
            self.grids.pop()
            self.cell_start = 0
        elif name in ("ol", "ul") and self.lists:
            self.lists.pop()
        if name in _REGIONS:
            self.regions = {kind: by for kind, by in self.regions.items() if by != (name, self.depths[name])}
            self.depths[name] -= 1

    def _open_container(self, name: str, attributes: str, at: int) -> None:
        if name == "table":
            self.tables += 1
            self.grids.append(_Grid(self.tables))
        elif name == "ol" and re.search(r"(?i)\sreversed\b", attributes):
            items = _ITEMS.match(self.text, at + 1, at + _LONGEST_LIST)
            count = len(re.findall(r"(?i)<li\b", items[0])) if items else -1
            self.lists.append(_List(_attribute(attributes, "type") or "1", _number(attributes, "start", count), -1))
        elif name in ("ol", "ul"):
            style = (_attribute(attributes, "type") or "1") if name == "ol" else ""
            self.lists.append(_List(style, _number(attributes, "start", 1), 1))
        elif name == "li":
            mark = self.lists[-1].next_mark(attributes) if self.lists else "- "
            self.mark = "" if self.cells else "  " * min(len(self.lists[1:]), _DEEPEST_LIST) + mark

    def _open_cell(self, name: str, attributes: str) -> None:
        grid = self.grids[-1]
        self._end_cell()
        # The rest of a row that was too long for one block keeps its columns.
        self._write_cells([""] * (0 if self.cells else min(grid.column, _WIDEST)))
        self._write_cells([*grid.take_carried(to_the_end=False), ""])
        width, height = _number(attributes, "colspan", 1), _number(attributes, "rowspan", 1)
        # A height of 0 reaches the table's end.
        grid.cell = max(1, min(width, _WIDEST)), height or len(self.text)
        grid.is_labels &= name == "th"
        self.cell_start = len(self.parts)

    def _end_cell(self) -> None:
        if self.grids[-1].cell and self.cells:
            self._end_link()
            text = single_spaced("".join(self.parts[self.cell_start :])).replace("|", "\\|")
            self.parts[self.cell_start :] = [text]
            self._write_cells(self.grids[-1].end_cell(text))
        self.grids[-1].end_cell("")

    def _write_cells(self, cells: Iterable[str]) -> None:
        for cell in cells:
            self.parts.append(f"{' | ' if self.cells else '| '}{cell}")
            self.cells += 1

    def _break(self, name: str, at: int, *, opens: bool) -> bool:
        """End the block at a tag, and return whether it did. A table's row is not ended until it grows too long."""
        if self.cells and name not in ("tr", "table") and name not in _LEVELS and self.length < _LONGEST:
            self.parts.append(" ")
            return False
        grid, ends_row = self.grids[-1], name == "tr" or (name == "table" and not opens)
        if ends_row and (grid.cell or grid.column):
            self._end_cell()
            self._write_cells(grid.take_carried(to_the_end=True))
        self.flush(at)
        if ends_row:
            grid.column, grid.is_labels = 0, True
        return True

    def add_text(self, start: int, end: int) -> None:
        if self.length + end - start > _LONG_ENOUGH and (self.length + end - start > _LONGEST or not self.cells):
            for stop in self._stops(start, end):
                if self.length + stop - start > _LONG_ENOUGH:
                    self._append(start, stop)
                    self.flush(stop)
                    start = stop
        self._append(start, end)

    def _stops(self, start: int, end: int) -> list[int]:
        """Where a long text may end a block: at sentences, or at lines if it has none."""
        if self.tag == "pre" and self.length + end - start <= _LONGEST:
            return []
        ends = [] if self.tag == "pre" else [match.end() for match in _SENTENCE_END.finditer(self.text, start, end)]
        stops = []
        for first, last in zip((start, *ends), (*ends, end), strict=True):
            if self.length + last - first > _LONGEST:
                stops += [stop for _, stop in cut(self.text, first, last, _LONGEST // 2) if stop < last]
            stops.append(last)
        return stops[:-1]

    def _append(self, start: int, end: int) -> None:
        self.parts.append(part := unescape(self.text[start:end]))
        self.length += len(part.strip())

    def _end_link(self) -> None:
        if self.link is None:
            return
        (address, first), self.link = self.link, None
        label = "".join(self.parts[first:])
        if label.strip() and self.tag != "pre":
            # A place on the same page, a script or a tracker's long address is of no use to the reader.
            if address and not address.startswith(("#", "javascript:", "data:")) and len(address) <= PIECE:
                label = label.replace(label.strip(), f"[{label.strip()}]({address})", 1)
                self.parts[first:] = [label]
            self.linked += len(label)

    def flush(self, at: int) -> None:
        link = self.link
        self._end_link()
        if self.length:
            raw, grid = "".join(self.parts) + (" |" if self.cells else ""), self.grids[-1]
            prefix = self.mark or _PREFIXES.get(self.tag, "")
            text = raw.strip("\r\n") if self.tag == "pre" else prefix + single_spaced(raw)
            block = PageBlock(
                self.start,
                at,
                text,
                "tr" if self.cells else self.tag,
                level=_LEVELS.get(self.tag, 0),
                linked=self.linked,
                table=grid.number,
                in_main="main" in self.regions,
                in_furniture="furniture" in self.regions or self.tag == "option",
                is_labels=bool(self.cells) and grid.is_labels,
                depth=len(self.lists) if self.mark else 0,
            )
            self.blocks.append(block)
            self.mark = ""
            self.start, self.tag = at, self.tag if self.tag == "pre" else ""
        self.parts, self.length, self.linked, self.cells = [], 0, 0, 0
        self.link, self.cell_start = link and (link[0], 0), 0


class HtmlReader:
    name = "html"

    def detect(self, sample: str, path: str) -> float:
        if "<" not in sample:
            return 0.0
        if path.lower().endswith((".html", ".htm", ".xhtml")):
            return 0.9
        if document := _DOCUMENT.search(sample, 0, PREAMBLE_LENGTH):
            before = sample[: document.start()]
            return 0.9 if "```" not in before and before[-1:] in "\n>\ufeff" and "\n  " not in before else 0.0
        # A README often opens with a centred logo, and goes on in Markdown.
        return 0.8 if _FRAGMENT.match(sample) and "\n#" not in sample and len(_CLOSING_TAG.findall(sample)) > 2 else 0.0

    def read(self, text: str, focus: Focus) -> Reading | None:
        document = _DOCUMENT.search(text, 0, PREAMBLE_LENGTH)
        found = blocks(text, document.start() if document and "<!--" not in text[: document.start()] else 0)
        return HtmlReading(text, _units(found)) if found else None


def _units(found: list[PageBlock]) -> Iterable[Unit]:
    has_main = any(block.in_main for block in found)
    headings: list[tuple[int, int]] = []
    table_headers: dict[int, int] = {}
    # The open item of each open list.
    items: list[int] = []
    since_heading = 0
    odd = _odd_rows(found)
    for index, block in enumerate(found):
        share = _FURNITURE if block.in_furniture else _OUTSIDE_MAIN if has_main and not block.in_main else 1.0
        while block.level and headings and headings[-1][0] >= block.level and not block.in_furniture:
            headings.pop()
        needs: tuple[int, ...] = (headings[-1][1],) if headings and not block.in_furniture else ()
        if block.tag in ("title", PREAMBLE):
            weight = _TITLE / (1 + index)
        elif block.level:
            weight, since_heading = share * _HEADING / block.level**2, 0
            if not block.in_furniture:
                headings.append((block.level, index))
        else:
            share *= _LINKS if block.linked > len(block.text) * 0.7 else 1
            place = (1 + since_heading / _BLOCKS_TO_HALVE) * (1 + index / len(found))
            weight, since_heading = share * _TEXT * len(block.text) / place, since_heading + 1
        if block.tag == "tr":
            weight += share * odd.get(index, 0.0)
            header = table_headers.setdefault(block.table, index)
            needs = needs if header == index else (header,)
            if header == index and index + 1 < len(found) and found[index + 1].table == block.table:
                # A header is never shown without a row.
                needs += (index + 1,)
            # A header may have several rows of labels, each of which needs the one before.
            table_headers[block.table] = index if block.is_labels and header == index - 1 else header
        elif block.depth:
            items[block.depth - 1 :] = [index]
            needs = (items[-2],) if len(items) > 1 else needs
        yield Unit(block.start, block.end, weight, needs, block.text, block.text)


def _odd_rows(found: list[PageBlock]) -> dict[int, float]:
    """The rows that stand out in their table, by their index."""
    texts = [block.text for block in found]
    tables = groupby((n for n, block in enumerate(found) if block.tag == "tr"), key=lambda n: found[n].table)
    return strongest(*(odd_lines(texts, list(rows)[1:]).items() for _, rows in tables))


class HtmlReading(RewrittenReading):
    note = "text of an HTML page"
