"""HTML: the main text, with its headings, lists, tables and links. A gap names the markup that it stands for.

The page is scanned here, since tree parsers do not keep offsets. The scan gives runs of text, each of which knows the
elements that it is in. Runs are then joined into blocks, and each block is written as a line of Markdown.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from html import unescape
from itertools import groupby, pairwise, takewhile

import msgspec
from msgspec.structs import replace

from cogc.readers.context import indent
from cogc.readers.notable import FEW, USUAL, odd_lines
from cogc.readers.units import PIECE, PREAMBLE_LENGTH, VISIBLE, Focus, Reading, RewrittenReading, Unit, cut
from cogc.text.strings import numeral, one_line, single_spaced, word_set

_LEVELS = {f"h{level}": level for level in range(1, 7)}
# A "look" is styling that changes meaning. Unmarked, 10<sup>6</sup> would read as 106, and a struck-out price as valid.
_LOOKS = {"sup": "^{}", "sub": "<sub>{}</sub>", "del": " ~~ {} ~~ ", "s": " ~~ {} ~~ "}
# What surrounds the main text, such as menus and footers, is called furniture.
_FURNITURE_TAGS = word_set("nav footer aside menu dialog button select")
# The role of each element that gives the text inside it a structure.
_ROLES = {
    **dict.fromkeys((*_LEVELS, "title"), "heading"),
    **dict.fromkeys((*_FURNITURE_TAGS, "div", "section", "header", "main", "article", "form", "pre"), "region"),
    "ol": "list",
    "ul": "list",
    "li": "item",
    "table": "table",
    "tr": "row",
    "td": "cell",
    "th": "cell",
}
# The default parent of an item, a row and a cell. These three need no closing tag, since the next one ends them.
_HOLDERS = {"item": "ul", "row": "table", "cell": "tr"}
_BLOCKS = _ROLES.keys() | word_set(
    "address blockquote body caption dd details dl dt fieldset figcaption figure head hr option p summary"
)
# Elements whose content is not text to read, each with the pattern of its closing tag.
_UNREAD = {tag: re.compile(rf"(?i)</{tag}\s*+>|\Z") for tag in ("script", "style", "svg", "template", "noscript")}
_FURNITURE_NAMES = re.compile(
    r"""(?ix)\b(?:class|id|role)=["']?(?:[\w-]{1,40}[ ]){0,6}(?:site-|page-)?
    (?:nav(?:bar|igation|box)?|menu|sidebar|footer|banner|breadcrumbs?|cookies?[\w-]*+|ads?|toc|contentinfo)["' >]
    | \shidden(?:[\s=]|$) | display:[ ]?none"""
)
_MAIN = re.compile(r"""(?i)\b(?:role|id)=["']?main\b""")
_TAG = re.compile(
    r"""<(?:(/?)([a-zA-Z][\w:-]*+)((?:=\s*+"[^"]{0,9999}+"|=\s*+'[^']{0,9999}+'|[^<>])*+)>
      | !--(?:[^-]++|-(?!->))*+(?:-->)? | [!?][^<>]*+>) | \Z""",
    re.VERBOSE,
)
_LINE_END = re.compile(r"\n")
_SENTENCE_END = re.compile(r"(?<=[a-z)]{2}[.!?])\s++(?=[A-Z])|(?<=[。！？])")
# A block ends at the first sentence end past _LONG_ENOUGH characters, or past _LONGEST in a table row or in code.
_LONG_ENOUGH, _LONGEST = 160, 600
# A spanning cell is repeated within this many columns. A list is indented by at most this many spaces.
_WIDEST, _DEEPEST = 50, 10
# Each part of a long row is padded to the row's width, which past this many columns would take quadratic time.
_MOST_COLUMNS = 1000

# The weight of one character of text. It halves this many blocks below a heading.
_TEXT, _BLOCKS_TO_HALVE = 0.0012, 6
# The weights of the title and of an <h1>. Deeper headings weigh far less, so an excerpt is not just headings.
_TITLE, _HEADING = 1.0, 0.5
# The share of its weight that text keeps in furniture, outside <main> or <article>, and when it is mostly links.
_FURNITURE, _OUTSIDE_MAIN, _LINKS = 0.02, 0.1, 0.2

_DOCUMENT = re.compile(r"(?i)<(?:!doctype html|html[ >]|head>|body[ >])")
_FRAGMENT = re.compile(r"(?i)\ufeff?\s*+<(?:!--|div|p|table|ul|ol|section|article|main|h[1-6]|nav|header|span|a)\b")
_CLOSING_TAG = re.compile(r"(?i)</(?:div|p|td|li|a|span|h[1-6])>")


class _Element(msgspec.Struct, eq=False):
    name: str
    attributes: str
    parent: "_Element | None"
    # Maps each tag name and each role to the nearest enclosing element that has it, which may be this one.
    within: dict[str, "_Element"]
    # A list's items, a table's rows, or a row's cells.
    members: list["_Element"] = []
    # `text` is a list item's bullet or number, or a cell's text once rendered. `columns` is a row's cells by column.
    text: str = ""
    columns: dict[int, "_Element"] = {}

    def get(self, name: str) -> str | None:
        """An attribute's value, which is empty if it has only a name."""
        value = r"""(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++)))?"""
        found = re.search(rf"(?i)\s{name}(?![\w-]){value}", self.attributes) if self.attributes else None
        return unescape("".join(found.groups(""))).strip() if found else None

    def number(self, name: str, default: int) -> int:
        value = self.get(name) or ""
        return int(value) if value.removeprefix("-").isdecimal() and len(value) < FEW else default


class _Run(msgspec.Struct):
    """Text between two tags, or a part of it. Its span includes the markup since the previous run."""

    start: int
    end: int
    text: str
    within: dict[str, _Element]
    # `breaks` is true if a block starts here, and `may_break` if a block that has grown long may be split here.
    breaks: bool
    may_break: bool
    # The link and the elements of _LOOKS that it is in, outermost first.
    marks: tuple[_Element, ...] = ()


def is_page(sample: str) -> bool:
    if "<" not in sample:
        return False
    if document := _DOCUMENT.search(sample, 0, PREAMBLE_LENGTH):
        before = sample[: document.start()]
        return "```" not in before and before[-1:] in "\n>\ufeff" and "\n  " not in before
    # A README often opens with a centred logo, and goes on in Markdown.
    return bool(_FRAGMENT.match(sample)) and "\n#" not in sample and len(_CLOSING_TAG.findall(sample)) > 2


def read(text: str, focus: Focus) -> Reading | None:
    """What a tool said before the page, such as a status, is kept as it is."""
    document = _DOCUMENT.search(text, 0, PREAMBLE_LENGTH)
    start = document.start() if document and "<!--" not in text[: document.start()] else 0
    said = text[:start].strip("\ufeff \r\n")
    units = [Unit(0, start, _TITLE, shown=said)] if said and not said.startswith("<?") else []
    reading = RewrittenReading(text, _units(list(_blocks(_runs(text, start))), units))
    reading.note = "text of an HTML page"
    return reading if units else None


def _runs(text: str, at: int) -> list[_Run]:
    runs: list[_Run] = []
    current, holders = _Element("", "", None, {}), dict[_Element, None]()
    # Each open link or look, with its first run. Pages often misnest these tags, so they are kept out of the tree.
    marks: dict[str, tuple[_Element, int]] = {}
    # For the next run: where it starts, whether it starts a block, and the white space before it.
    start, breaks, space = at, True, ""
    # The last place in a numbered list that has not had its closing tag.
    numbered: _Element | None = None
    while at < len(text) and (tag := _TAG.search(text, at)):
        within = current.within
        if "pre" in within or VISIBLE.search(text, at, tag.start()):
            for place, stop in enumerate(_stops(text, at, tag.start(), is_code="pre" in within)):
                runs.append(
                    _Run(start, stop, space + unescape(text[at:stop]), within, breaks, place > 0 or "\n" in space)
                )
                start, at, breaks, space = stop, stop, False, ""
        elif at < tag.start():
            space += " "
        at, name = tag.end(), (tag[2] or "").lower()
        role = _ROLES.get(name)
        if name in _UNREAD and not tag[1] and not tag[3].endswith("/"):
            start = at = end.end() if (end := _UNREAD[name].search(text, at)) else len(text)
        elif name == "br" or (name in _BLOCKS and "row" in within and role not in ("row", "table", "heading")):
            space += "\n"  # A row is one block, whatever is in its cells.
        elif name in _BLOCKS:
            breaks, space = True, ""
        if name in marks:
            _mark(runs, *marks.pop(name), is_closed=bool(tag[1]))
        if name == "ol" or "ol" in within:
            numbered = None if name == "ol" else current
        elif name == "li" and numbered and "list" not in within and numbered.within.get("cell") is within.get("cell"):
            current = numbered  # A stray closing tag, such as </div>, ended the list before its items did.
        if not tag[1] and (name == "a" or name in _LOOKS):
            marks[name] = _Element(name, tag[3], None, {}), len(runs)
        elif role and not tag[1]:
            current = _opened(current, name, tag[3], holders)
        elif role:
            current = _closed(current, "heading" if role == "heading" else name)
    for element, first in marks.values():
        _mark(runs, element, first, is_closed=False)
    for holder in holders:
        if holder.name == "table":
            _lay_out(holder)
        elif holder.name != "tr":
            _number(holder)
    return runs


def _mark(runs: list[_Run], element: _Element, first: int, *, is_closed: bool) -> None:
    """Put the runs from `first` on in a link or a look. One that is never closed ends with its block or its cell."""
    for place, run in enumerate(runs[first:]):
        if not is_closed and place and (run.breaks or run.within.get("cell") is not runs[first].within.get("cell")):
            break
        run.marks = (element, *run.marks)


def _stops(text: str, start: int, end: int, *, is_code: bool) -> Iterator[int]:
    """Where the runs between two tags end: at sentences, or in code at lines, and within any that is too long."""
    ends = (match.end() for match in (_LINE_END if is_code else _SENTENCE_END).finditer(text, start, end))
    for first, last in pairwise([start, *ends, end]):
        if last - first > _LONGEST:
            yield from (stop for _, stop in cut(text, first, last, _LONGEST // 2) if stop < last)
        yield last


def _opened(parent: _Element, name: str, attributes: str, holders: dict[_Element, None]) -> _Element:
    """Open an element. An item, row or cell closes the previous one, and gets a parent if the page omitted it."""
    role = _ROLES[name]
    element = _Element(name, attributes, parent, {})
    if role in _HOLDERS:
        kind = _ROLES[_HOLDERS[role]]
        parent = parent if kind in parent.within else _opened(parent, _HOLDERS[role], "", holders)
        holder, previous = parent.within[kind], parent.within.get(role)
        parent = previous.parent or parent if previous and previous.within[kind] is holder else parent
        holder.members.append(element)
        holders[holder] = None
    elif role == "list" and parent.name in ("ol", "ul") and parent.members:
        parent = parent.members[-1]  # Editors write an inner list after its item, not in it.
    element.parent, element.within = parent, parent.within | {role: element, name: element}
    if role == "table":
        element.within = {
            key: each for key, each in element.within.items() if _ROLES.get(key, key) not in ("row", "cell")
        }
    elif name in _FURNITURE_TAGS or (role in ("region", "list") and _FURNITURE_NAMES.search(attributes)):
        element.within["furniture"] = element
    elif name in ("main", "article") or (role == "region" and _MAIN.search(attributes)):
        element.within["content"] = element
    return element


def _closed(current: _Element, name: str) -> _Element:
    """The element that is open after a closing tag. As in a browser, none reaches out of a table, nor </li> a list."""
    closed, scopes = current.within.get(name), ("table", "list") if name == "li" else ("table",)
    if not closed or any(closed.within.get(scope) is not current.within.get(scope) for scope in scopes):
        return current
    return closed.parent or current


def _number(listing: _Element) -> None:
    """Give a list's items their marks, indented under the item that the list is in."""
    step = 1 if listing.get("reversed") is None else -1
    number, outer = listing.number("start", 1 if step > 0 else len(listing.members)), listing.within.get("item")
    margin = " " * min(indent(outer.text) + 2, _DEEPEST) if outer else ""
    for item in listing.members:
        number = item.number("value", number)
        mark = f"{numeral(number, listing.get('type') or '1')}." if listing.name == "ol" and number >= 0 else "-"
        item.text, number = f"{margin}{mark} ", number + step


def _lay_out(table: _Element) -> None:
    """Give each row its columns. A cell that spans stands in each row and column that it covers."""
    # For each column that is covered, its cell and the row after that cell's last.
    covered: dict[int, tuple[_Element, int]] = {}
    for number, row in enumerate(table.members):
        covered, column = {at: each for at, each in covered.items() if each[1] > number and at < _WIDEST}, 0
        for cell in row.members:
            while column in covered:
                column += 1
            # In HTML, rowspan="0" extends a cell to the table's last row.
            width, height = cell.number("colspan", 1), cell.number("rowspan", 1) or len(table.members)
            covered |= dict.fromkeys(range(column, column + max(1, min(width, _WIDEST))), (cell, number + height))
        row.columns = {at: covered[at][0] for at in sorted(covered)}


def _blocks(runs: list[_Run]) -> Iterator[list[_Run]]:
    """The runs of each block that has any text."""
    block: list[_Run] = []
    length = 0
    for run in runs:
        longest = _LONGEST if "row" in run.within or "pre" in run.within else _LONG_ENOUGH
        is_too_long = length > max(_LONGEST, 2 * longest) and run.text[:1].isspace()
        if run.breaks or (run.may_break and length > longest) or is_too_long:
            if length:
                yield block
            block, length = [], 0
        block.append(run)
        length += len(run.text.strip())
    if length:
        yield block


def _inline(runs: Iterable[_Run], depth: int = 0) -> str:
    """The text of some runs, with their marks from this depth inward."""
    parts = []
    for outer, alike in groupby(runs, lambda run: run.marks[depth : depth + 1]):
        own = list(alike)
        parts.append(_marked(outer[0], own, depth) if outer else "".join(run.text for run in own))
    return "".join(parts)


def _marked(element: _Element, runs: list[_Run], depth: int) -> str:
    text = _inline(runs, depth + 1)
    if not (words := text.strip()):
        return text
    if element.name in _LOOKS:
        return text.replace(words, _LOOKS[element.name].format(words), 1)
    # Drop an address that is of no use to a model (an anchor, a script, a long tracking URL), and any link in code.
    address = None if "pre" in runs[0].within else element.get("href")
    if not address or address.startswith(("#", "javascript:", "data:")) or len(address) > PIECE:
        return text
    return text.replace(words, f"[{words}]({address})", 1)


def _is_mostly_links(runs: list[_Run]) -> bool:
    linked = (run for run in runs if any("href" in mark.attributes.lower() for mark in run.marks))
    return sum(len(run.text) for run in linked) > USUAL * sum(len(run.text) for run in runs)


def _row_text(runs: list[_Run], row: _Element) -> str:
    """A row, or the part of a long one that these runs are. Every value stands in its own column."""
    texts: defaultdict[_Element | None, str] = defaultdict(str)
    for cell, own in groupby(runs, lambda run: run.within.get("cell")):
        texts[cell] += single_spaced(_inline(own)).replace("|", "\\|")
    cells = [""] * (max(row.columns) + 1)
    for at, cell in row.columns.items():
        cell.text = cell.text or one_line(texts[cell], PIECE)
        if cell is not row.columns.get(at - 1):
            cells[at] = texts[cell] if cell.within["row"] is row else cell.text
        elif len(cell.text) * cell.number("colspan", 1) <= PIECE:
            # A label is repeated across its columns. A note that spans the table is not.
            cells[at] = cell.text
    return single_spaced(f"| {' | '.join(cells)} | {texts[None]}")


def _units(blocks: list[list[_Run]], units: list[Unit]) -> list[Unit]:
    """Add a unit for each block. It needs its table's header, or else the item or the heading that it is under."""
    has_main = any("content" in block[0].within for block in blocks)
    # The open headings with their levels, the first unit of each item, and each table's units with their rows.
    headings: list[tuple[int, int]] = []
    items: dict[_Element | None, int] = {}
    tables: defaultdict[_Element, dict[int, _Element]] = defaultdict(dict)
    # Only a heading element's first block counts as a heading, since its closing tag may be missing.
    written: set[_Element | None] = set()
    since_heading = 0
    for index, runs in enumerate(blocks, len(units)):
        within = runs[0].within
        heading, item, is_furniture = within.get("heading"), within.get("item"), "furniture" in within
        heading = None if heading in written else heading
        written.add(heading)
        level = _LEVELS.get(heading.name, 0) if heading else 0
        if "cell" in within and not heading and len(within["row"].columns) <= _MOST_COLUMNS:
            text, tables[within["table"]][index] = _row_text(runs, within["row"]), within["row"]
            item = None if item and "cell" in item.within else item
        elif "pre" in within:
            text = _inline(runs).strip("\r\n")
        else:
            text = single_spaced(f"{'#' * level} {_inline(runs)}")
        if item and item not in items:
            text, items[item] = (f"{item.text.rstrip()}\n" if "pre" in within else item.text) + text, index
            item = item.within["list"].within.get("item")
        if level and not is_furniture:
            headings = [each for each in headings if each[0] < level]
        under = items.get(item, headings[-1][1] if headings and not is_furniture else None)
        if level and not is_furniture:
            headings.append((level, index))
        if level:
            weight, since_heading = _HEADING / level**2, 0
        elif heading:
            weight = _TITLE / (1 + index)
        else:
            weight = _TEXT * len(text) / (1 + since_heading / _BLOCKS_TO_HALVE) / (1 + index / len(blocks))
            if _is_mostly_links(runs):
                weight *= _LINKS
            since_heading += 1
        if is_furniture or (has_main and "content" not in within and "title" not in within):
            weight *= _FURNITURE if is_furniture else _OUTSIDE_MAIN
        units.append(Unit(runs[0].start, runs[-1].end, weight, () if under is None else (under,), text, text))
    for rows in tables.values():
        _join_rows(units, rows)
    return units


def _join_rows(units: list[Unit], rows: dict[int, _Element]) -> None:
    """Make each row need the table's first row, which in turn needs any other header rows and one row of values."""
    first, *others = rows
    labels = list(takewhile(lambda index: all(cell.name == "th" for cell in rows[index].members), others[:FEW]))
    units[first] = replace(units[first], needs=(*units[first].needs, *others[: len(labels) + 1]))
    odd = odd_lines([units[index].shown or "" for index in others], range(len(others)))
    for place, index in enumerate(others):
        bonus = 0.0 if "furniture" in rows[index].within else odd.get(place, 0.0)
        units[index] = replace(units[index], weight=units[index].weight + bonus, needs=(first,))
