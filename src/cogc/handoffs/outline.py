"""A Markdown report as a tree of what belongs to what: headings, lead-in lines, items, table rows and code."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from cogc.errors import InputError
from cogc.handoffs.wording import PLAIN_COLUMNS, UNFINISHED
from cogc.text.sentences import sentences
from cogc.text.terminal import without_codes

Kind = Literal["heading", "paragraph", "item", "row", "code", "meta"]

# The parser drops what is nested deeper than this. A list takes two levels.
_DEEPEST = 100
FRONT_MATTER = re.compile(
    r"(?:---|\+\+\+)[ \t\r]*+\n((?:[\w\"' \t\r#-][^\n]*+\n|\n){1,200}?)(?:---|\+\+\+|\.\.\.)[ \t\r]*+(?:\n|\Z)"
)
_TOML_SETTING = re.compile(r'^(\w++) = "?(.*?)"?$')
_BOX = re.compile(r"(?:\[([ xX~/-])\]|([☐⬜])|[☑☒])\*?\s*+")
_BOLD_LINE = re.compile(r"\*\*[^*]++\*\*:?")
_RUN_IN = re.compile(r"\*\*([^*:`.]{1,48})\.\*\* ")
_LABEL = re.compile(r"([^:：`]{1,48})(?::(?:\s++|$)|：)(.*)")
# Where a paragraph holds another block: at a label or a mark that opens a line, or at a label after a separator.
_LABELLED_LINE = re.compile(
    r"(\n(?=\*\*[^*\n]{1,48}(?::\*\*|\*\*:)|[A-Z][\w /-]{1,24}:(?: |$)|[☐⬜☑☒✅❌✓✗•]|\[!)|(?<=:\*\*)\n|"
    r" [·|•] (?=\*\*[^*\n]{1,48}(?::\*\*|\*\*:)))"
)
_CODE_SPAN = re.compile(r"(`[^`]++`)")
_LINK = re.compile(r"!?\[([^\[\]]{0,200})\]\(([^()\s]{1,400})\)")
# Only a pair of marks is emphasis: `**kwargs`, `2**8` and `src/**/*.py` keep theirs.
_BOLD = re.compile(r"(?<![\w/*])\*\*(?![\s/*])((?:[^*]|\*(?!\*)){1,400}+)(?<![\s/])\*\*(?!\*|(?<!:\*\*)\w)", re.ASCII)
# A tag inside a sentence may be what the sentence is about, so only those that wrap a line are markup.
_MARKUP = re.compile(r"\[![A-Z]++\]|<!--[^<>]*+>")
_WRAPPER = re.compile(
    r"^[ \t]*+(?:</?(?:details|summary|p|div|br) ?/?>)++(?! ++[a-z])|(?<! )(?:</(?:details|summary|p|div)>)++$",
    re.MULTILINE,
)
FENCE = re.compile(r"[\s>]*+(`{3,}+(?=[^`]*$)|~{3,}+)")
_SECTION = re.compile(r"^#{2,6} \S|^\S[^\n]*+\n-{4,}+$", re.MULTILINE)
# What stands in for a heading in a report that has none: a short line in bold or in capitals.
_BOLD_TITLE = re.compile(r"(?:\*\*|__)([^*_`]{1,60})(?:\*\*|__):?\s*+")
_CAPITALS = re.compile(r"=*+ ?((?:\d++\. )?[A-Z]{2}[A-Z &/'-]{2,40}+):? ?=*+\s*+")
# Each tag that opens a line, and the Markdown that it stands for.
_TAGS = (
    (re.compile(r"^\s*+<h([1-6])\b[^<>]*+>"), lambda tag: "#" * int(tag[1]) + " "),
    (re.compile(r"^\s*+(?:<[ou]l>)?<li\b[^<>]*+>"), lambda _: "- "),
    (re.compile(r"^\s*+<tr><th\b.*"), lambda _: ""),
    (re.compile(r"^\s*+<tr><td>"), lambda _: "- "),
)
_HTML_LINE = re.compile(r"\s*+</?(?:h[1-6]|li|t[dr]|[ou]l|table|thead|tbody)\b[^<>]*+>(?! ++[a-z])")
_BETWEEN_CELLS = re.compile(r"</td>\s*+<td>")
_OTHER_TAGS = re.compile(r"</(?:h[1-6]|li|td|tr)>|</?(?:[ou]l|table|thead|tbody)>")


@dataclass(eq=False)
class ReportBlock:
    """One block, as a single line of text without markup. Lines count from 1, and include the children's."""

    kind: Kind
    text: str
    first: int
    last: int
    # The state of its checkbox, if it has one.
    done: bool | None = None
    # A row's cells, by column name in lower case.
    cells: dict[str, str] = field(default_factory=dict)
    children: list["ReportBlock"] = field(default_factory=list)
    # All in bold, which writers use in place of a heading.
    bold: bool = False
    # A short sentence in bold that opens it, which writers use in place of a label.
    run_in: str = ""

    @functools.cached_property
    def labelled(self) -> tuple[str, str]:
        """The two halves of "Confidence: 95%". The first is empty if there is no label."""
        if self.kind == "row":
            first, *rest = self.cells.values()
            return (first, rest[0]) if len(rest) == 1 else ("", self.text)
        match = None if self.kind == "code" else _LABEL.fullmatch(self.text)
        if self.run_in and self.text.startswith(f"{self.run_in}. "):
            return self.run_in, self.text[len(self.run_in) + 2 :]
        return (match[1].strip(), match[2]) if match else ("", self.text)

    @property
    def attributes(self) -> dict[str, str]:
        """What a row's cells, or the labelled lines under an item, say about it."""
        said: dict[str, str] = {}
        for label, value in (child.labelled for child in self.children if child.kind != "heading"):
            if label and value:
                said[label.lower()] = f"{said[label.lower()]}, {value}" if label.lower() in said else value
        return self.cells or said

    @property
    def leads(self) -> bool:
        """Whether it only introduces its children."""
        return bool(self.children) and self.done is None and (self.bold or self.text.endswith((":", "：")))

    def walk(self) -> Iterator["ReportBlock"]:
        yield self
        for child in self.children:
            yield from child.walk()


def outline(text: str) -> ReportBlock:
    """The whole report under one heading: its title if it has one, else an empty one."""
    text = _as_markdown(text)
    root = ReportBlock("heading", "", 1, text.count("\n") + (not text.endswith("\n")))
    if front := FRONT_MATTER.match(text):
        root.children += _front_matter(front[1])
        text = "\n" * front[0].count("\n") + text[front.end() :]
    blocks = _blocks(text)
    levels = [int(block.tag[1]) for block in blocks if block.type == "heading"]
    if levels and levels[0] == 1 and levels.count(1) == 1 and len(levels) > 1:
        title = next(block for block in blocks if block.type == "heading")
        root.text = plain_text(title.children[0].content)
        blocks.remove(title)
    _nest(blocks, root)
    _extend(root)
    return root


def plain_text(markdown: str) -> str:
    """One line without emphasis, comments or link syntax. Code spans, tags and every other character stay."""
    parts = _CODE_SPAN.split(_LINK.sub(_link, _WRAPPER.sub("", markdown)).replace("\0", ""))
    spans = iter(parts[1::2])
    prose = _BOLD.sub(r"\1", "\0".join(_MARKUP.sub("", part) for part in parts[::2]))
    text = " ".join(re.sub("\0", lambda _: next(spans), prose).split())
    is_italic = len(text) > 2 and text[0] == text[-1] and text[0] in "_*" and text.count(text[0]) == 2
    return text[1:-1] if is_italic else text


def whole_sentences(text: str) -> list[str]:
    """Sentences, never cut inside a code span or brackets."""
    parts: list[str] = []
    opened = ticks = depth = 0
    for start, end in sentences(text):
        opened = opened if ticks or depth > 0 else start
        ticks = (ticks + text.count("`", start, end)) % 2
        depth = max(0, depth + text.count("(", start, end) - text.count(")", start, end))
        if not ticks and not depth:
            parts.append(text[opened:end])
    if len(parts) > 1 and re.fullmatch(r"[IVX]++\.", parts[0]):
        parts[:2] = [" ".join(parts[:2])]
    return [*parts, text[opened:]] if ticks or depth else parts or [text]


def _link(link: re.Match[str]) -> str:
    words, target = link.groups()
    if target.startswith("#"):
        return words
    is_repeated = words.strip("`") in target and ("://" not in target or "://" in words)
    return target if is_repeated else f"{words} ({target})"


@functools.cache
def _parser() -> MarkdownIt:
    # Reports indent freely and wrap lists in HTML, so neither makes a block opaque.
    parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable("table")
    return parser.disable(["inline", "code", "html_block", "reference"])


def _front_matter(text: str) -> list[ReportBlock]:
    """A node for each key, with the list under the key as its items."""
    keys: list[ReportBlock] = []
    for number, line in enumerate(text.split("\n"), 2):
        if keys and line.lstrip().startswith("- "):
            keys[-1].children.append(_text_node("item", line.lstrip()[2:], number))
        elif line.strip():
            keys.append(ReportBlock("meta", plain_text(_TOML_SETTING.sub(r"\1: \2", line)), number, number))
    return keys


def _blocks(text: str) -> list[SyntaxTreeNode]:
    tokens = _parser().parse(text)
    if line := next((token.map[0] + 1 for token in tokens if token.level >= _DEEPEST - 1 and token.map), None):
        raise InputError(f"line {line} of the report is nested {_DEEPEST // 2 - 1} deep or more; flatten its lists")
    return SyntaxTreeNode(tokens).children


def _nest(blocks: list[SyntaxTreeNode], root: ReportBlock) -> None:
    """Put each block under the heading, the step or the lead-in line that it follows."""
    headings = [(0, root)]
    step: ReportBlock | None = None
    lead: ReportBlock | None = None
    for block in blocks:
        nodes = _nodes(block)
        if block.type in ("heading", "hr"):
            step = lead = None
        if block.type == "heading":
            level = int(block.tag[1])
            headings = [each for each in headings if each[0] < level]
            headings[-1][1].children += nodes
            headings.append((level, nodes[0]))
            continue
        for node in nodes:
            is_step, is_prose = node.done is not None and node.bold, node.kind == "paragraph"
            # A bold line heads prose too, up to the next line that has a label of its own.
            if is_step or (is_prose and lead and (node.bold or node.labelled[0][:1].isalpha() or not lead.bold)):
                lead = None
            (headings[-1][1] if is_step else lead or step or headings[-1][1]).children.append(node)
            step = node if is_step else step
            if is_prose and (not lead or lead.bold) and (node.bold or node.text.endswith((":", "："))):
                lead = node
        if nodes and nodes[-1].kind != "paragraph":
            lead = None


def _nodes(block: SyntaxTreeNode) -> list[ReportBlock]:
    first, last = (block.map[0] + 1, block.map[1]) if block.map else (1, 1)
    match block.type:
        case "heading":
            return [_text_node("heading", block.children[0].content, first)]
        case "paragraph":
            nodes = []
            for part in _LABELLED_LINE.split(block.children[0].content):
                nodes.append(_text_node("paragraph", part, first))
                first += part.count("\n")
            return [node for node in nodes[::2] if node.text]
        case "fence":
            return [ReportBlock("code", block.content, first, last, cells={"language": block.info.strip().lower()})]
        case "table":
            return _rows(block)
        case "list_item":
            return _item(block)
    return [node for child in block.children for node in _nodes(child)]


def _text_node(kind: Kind, markdown: str, first: int) -> ReportBlock:
    box = _BOX.match(markdown)
    rest = markdown[box.end() :] if box else markdown
    done = None if not box else not box[2] and box[1] in ("x", "X", None)
    bold = _BOLD_LINE.fullmatch(rest) is not None
    run_in = found[1] if (found := _RUN_IN.match(rest)) else ""
    return ReportBlock(kind, plain_text(rest), first, first + markdown.count("\n"), done, bold=bold, run_in=run_in)


def _item(block: SyntaxTreeNode) -> list[ReportBlock]:
    holder = ReportBlock("item", "", 0, 0)
    if not block.children or block.children[0].type != "paragraph" or not (opening := _nodes(block.children[0])):
        _nest(block.children, holder)
        return holder.children
    item, *item.children = opening
    item.kind = "item"
    _nest(block.children[1:], item)
    return [item]


def _rows(table: SyntaxTreeNode) -> list[ReportBlock]:
    header, *body = (row for part in table.children for row in part.children)
    names = [plain_text(cell.children[0].content) for cell in header.children]
    rows = []
    for row in body:
        texts = [plain_text(cell.children[0].content) for cell in row.children]
        cells = [(name, text) for name, text in zip(names, texts, strict=False) if text.strip("-—– ")]
        if cells:
            line = row.map[0] + 1 if row.map else 1
            box = next(filter(None, (_BOX.fullmatch(text) for _, text in cells)), None)
            done = _text_node("row", box[0], line).done if box else None
            by_name = {_column(name, n, names): text for n, (name, text) in enumerate(cells)}
            if UNFINISHED.fullmatch(by_name.get("status", "")):
                done = False
            rows.append(ReportBlock("row", _row_text(cells, len(names)), line, line, done, by_name))
    return rows


def _column(name: str, place: int, names: list[str]) -> str:
    return name.lower().rstrip("?") if name and names.count(name) == 1 else f"{name.lower()} {place + 1}".strip()


def _row_text(cells: list[tuple[str, str]], columns: int) -> str:
    """A row that reads without its header. With two columns, the names add little."""
    rest = "; ".join(
        f"{name}: {text}" if columns > 2 and name.lower() not in PLAIN_COLUMNS else text for name, text in cells[1:]
    )
    return f"{cells[0][1]}{': ' if columns == 2 else ' — '}{rest}" if rest else cells[0][1]


def _extend(node: ReportBlock) -> None:
    for child in node.children:
        _extend(child)
        node.last = max(node.last, child.last)


def ends_lines_in_returns(text: str) -> bool:
    """Whether carriage returns alone end the lines. Elsewhere, one alone is only a space."""
    return "\r" in text and "\n" not in text.strip()


def _as_markdown(text: str) -> str:
    """A report that is not quite Markdown, rewritten line for line so that handles still point at the original."""
    lone_return = "\n" if ends_lines_in_returns(text) else " "
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", lone_return).replace("\xa0", " ")
    text = without_codes(text)
    has_sections = _SECTION.search(text) is not None
    lines, fence = [], ""
    for line in text.split("\n"):
        mark = found[1] if (found := FENCE.match(line)) else ""
        if fence:
            fence = "" if mark.startswith(fence) else fence
        elif not (fence := mark):
            line = _from_html(line) if has_sections else _titled(_from_html(line))
        lines.append(line)
    return "\n".join(lines)


def _titled(line: str) -> str:
    title = _BOLD_TITLE.fullmatch(line) or _CAPITALS.fullmatch(line)
    return f"## {title[1].strip(': ')}" if title and not title[1].endswith(".") else line


def _from_html(line: str) -> str:
    if not _HTML_LINE.match(line):
        return line
    for tag, markdown in _TAGS:
        line = tag.sub(markdown, line)
    return _OTHER_TAGS.sub("", _BETWEEN_CELLS.sub(": ", line))
