"""A report's Markdown outline as a tree of blocks, each one line of text without markup."""

import functools
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from cogc.compiler.reports import ends_lines_in_returns
from cogc.handoffs import wording
from cogc.readers.markdown import BOLD_LEVEL, ITEM_MARK, Block, Kind, outline
from cogc.text.paths import paths
from cogc.text.sentences import sentences
from cogc.text.strings import single_spaced
from cogc.text.terminal import without_codes

FENCE = re.compile(r"[\s>]*+(`{3,}+(?=[^`]*$)|~{3,}+)")
_BOX = re.compile(r"(?:\[([ xX~/-])\]|([☐⬜])|[☑☒])\*?\s*+")
_LABEL = re.compile(r"([^:：`]{1,48})(?::(?:\s++|$)|：)(.*)")
_LINK = re.compile(r"!?\[([^\[\]]{0,200})\]\(([^()\s]{1,400})\)")
# Only a pair of marks is emphasis: `**kwargs`, `2**8` and `src/**/*.py` keep theirs.
_BOLD = re.compile(r"(?<![\w/*])\*\*(?![\s/*])((?:[^*]|\*(?!\*)){1,400}+)(?<![\s/])\*\*(?!\*|(?<!:\*\*)\w)", re.ASCII)
_COMMENT = re.compile(r"\[![A-Z]++\]|<!--[^<>]*+>")
_BETWEEN_CELLS = re.compile(r"(?<!\\)\|")
# In a report with no Markdown sections, a short line in capitals is a heading.
_CAPITALS = re.compile(r"=*+ ?((?:\d++\. )?[A-Z]{2}[A-Z &/'-]{2,40}+):? ?=*+\s*+")
_TAG = re.compile(r"<(/?)(h[1-6]|li|t[dhr]|[ou]l|table|thead|tbody|details|summary|p|div|br)\b[^<>]*+>")
# In characters. A sentence this short, such as "Expiry." or "Not tested.", is the title of the next.
_LONGEST_TITLE = 20
_MARKS = {"li": "- ", "tr": "- ", **{f"h{level}": "#" * level + " " for level in range(1, BOLD_LEVEL)}}


@dataclass(eq=False)
class ReportBlock:
    """One block of a report. `first` and `last` are line numbers from 1, and the range includes its children."""

    kind: Kind
    text: str
    first: int
    last: int
    # The state of its checkbox, if it has one.
    done: bool | None = None
    # A row's cells, by column name in lower case.
    cells: dict[str, str] = field(default_factory=dict)
    children: list["ReportBlock"] = field(default_factory=list)
    bold: bool = False
    language: str = ""
    parent: "ReportBlock | None" = field(default=None, repr=False)

    @functools.cached_property
    def labelled(self) -> tuple[str, str]:
        """The two halves of "Confidence: 95%", or of a row of two cells. The first is empty if there is no label."""
        if self.kind == "row":
            first, *rest = self.cells.values()
            return (first, rest[0]) if len(rest) == 1 else ("", self.text)
        match = None if self.kind == "code" else _LABEL.fullmatch(self.text)
        return (match[1].strip(), match[2]) if match else ("", self.text)

    @functools.cached_property
    def sentences(self) -> list[str]:
        """Its sentences, not split in a code span, in brackets or after a title. A row, heading or code stays whole."""
        if self.kind in ("row", "heading", "code"):
            return [self.text]
        found: list[str] = []
        opened, ticks, depth = None, 0, 0
        for start, end in sentences(self.text):
            opened = start if opened is None else opened
            ticks = (ticks + self.text.count("`", start, end)) % 2
            depth = max(0, depth + self.text.count("(", start, end) - self.text.count(")", start, end))
            if not ticks and not depth and end - opened > _LONGEST_TITLE:
                found.append(self.text[opened:end])
                opened = None
        return found if opened is None else [*found, self.text[opened:]]

    @property
    def attributes(self) -> dict[str, str]:
        """A row's cells by column name, or else the "Label: value" lines under the block by label."""
        said: dict[str, str] = {}
        for label, value in (child.labelled for child in self.children if child.kind != "heading"):
            if label and value:
                said[label.lower()] = f"{said[label.lower()]}, {value}" if label.lower() in said else value
        return self.cells or said

    @property
    def introduces(self) -> bool:
        """Whether it is a bold line or ends in a colon, and has blocks under it."""
        return bool(self.children) and self.done is None and (self.bold or self.text.endswith((":", "：")))

    @property
    def names_a_file(self) -> bool:
        return bool(paths(self.text) or paths(self.attributes.get("file", "")))

    @property
    def is_finished(self) -> bool:
        """Whether it is ticked, struck through or marked done, or is a heading over checkboxes or rows that all are."""
        if self.kind == "heading" and self.done is None:
            boxes = [each for each in self.walk() if each.done is not None]
            if parts := boxes or [each for each in self.children if each.cells]:
                return all(each.is_finished for each in parts)
        is_struck = self.text.startswith("~~") and self.text.partition(" (")[0].endswith("~~")
        return bool(self.done or is_struck or wording.FINISHED.fullmatch(self.cells.get("status", "")))

    @functools.cached_property
    def orders(self) -> int:
        """How many of its list items are instructions. It is 0 if most are not, since the list is then descriptive."""
        found = [wording.is_order(each.text) for each in self.children if each.kind == "item"]
        return sum(found) if 2 * sum(found) >= len(found) else 0

    @functools.cached_property
    def commands(self) -> list[str]:
        """Possible commands: its code spans, or its code lines (continuations joined, prompts and comments removed)."""
        if self.kind != "code":
            return wording.CODE_SPAN.findall(self.text)
        lines = (single_spaced(line).removeprefix("$ ") for line in self.text.replace("\\\n", " ").split("\n"))
        return [line for line in lines if line and not line.startswith("#")]

    @property
    def is_step(self) -> bool:
        return self.bold and self.done is not None

    def adopt(self, child: "ReportBlock") -> None:
        self.children.append(child)
        child.parent = above = self
        while above.parent and above.last < child.last:
            above.last, above = child.last, above.parent

    def walk(self) -> Iterator["ReportBlock"]:
        yield self
        for child in self.children:
            yield from child.walk()


def parse(text: str) -> ReportBlock:
    """Parse a report into a tree. The root is a heading with the report's title, or with no text if it has none."""
    text = _as_markdown(text)
    blocks = outline(text)
    levels = [block.level for block in blocks if 0 < block.level < BOLD_LEVEL]
    has_title = levels[:1] == [1] and levels.count(1) == 1 and sum(block.kind == "heading" for block in blocks) > 1
    root = ReportBlock("heading", "", 1, text.count("\n") + (not text.endswith("\n")))
    # For each block, the node that takes its children.
    holders: list[ReportBlock] = []
    columns: list[str] = []
    line, at = 1, 0
    for block in blocks:
        line, at = line + text.count("\n", at, block.start), block.start
        raw, parent = text[block.start : block.end], root if block.parent is None else holders[block.parent]
        node = _row(raw, columns, line) if block.kind == "row" else _node(block, raw, line)
        if block.kind == "header":
            columns = _cells(raw.partition("\n")[0])
        elif block.level == 1 and has_title:
            root.text = node.text
        elif block.kind == "meta" and node.kind == "item" and root.children:
            root.children[-1].adopt(node)
        elif block.kind != "rule" and any(map(str.isalnum, node.text)):
            if block.level == BOLD_LEVEL and levels[1 if has_title else 0 :]:
                node.kind = "paragraph"
            _holder(node, parent).adopt(node)
            parent = node
        holders.append(parent)
    return root


def _holder(node: ReportBlock, parent: ReportBlock) -> ReportBlock:
    """Choose a node's parent. A bold checkbox is a step, and is the parent of all that follows up to the next step."""
    if node.is_step and parent.kind == "paragraph" and parent.parent and parent.parent.is_step:
        return parent.parent.parent or parent
    is_held = node.kind != "heading" and node.done is None and parent.children and parent.children[-1].is_step
    return parent.children[-1] if is_held else parent


def _node(block: Block, raw: str, line: int) -> ReportBlock:
    kind, lines = block.kind, raw.split("\n")
    last = line + len(lines) - 1
    if kind == "code":
        opens = FENCE.match(ITEM_MARK.sub("", lines[0], count=1))
        code = lines[1 : -1 if FENCE.match(lines[-1]) else None] if opens else lines
        language = lines[0].rpartition(opens[1])[2].strip().lower() if opens else ""
        return ReportBlock(kind, textwrap.dedent("\n".join(code)), line, last, language=language)
    if kind == "heading":
        # The second line of a heading is its underline.
        raw = " ".join(lines[: max(1, len(lines) - 1)]).strip(" >").lstrip("#").removesuffix(" #")
    elif mark := ITEM_MARK.match(raw):
        kind, raw = "item", raw[mark.end() :]
    elif kind == "meta" and " = " in raw:
        raw = raw.replace(" = ", ": ", 1).replace('"', "")
    if lines[0].lstrip().startswith(">"):
        raw = " ".join(each.lstrip("> ") for each in raw.split("\n"))
    box = _BOX.match(raw := raw.strip())
    raw = raw[box.end() :] if box else raw
    return ReportBlock(kind, plain_text(raw), line, last, _is_ticked(box), bold=bool(_BOLD.fullmatch(raw.rstrip(":"))))


def _is_ticked(box: re.Match[str] | None) -> bool | None:
    return None if box is None else not box[2] and box[1] in ("x", "X", None)


def _cells(row: str) -> list[str]:
    return [plain_text(cell.replace("\\|", "|")) for cell in _BETWEEN_CELLS.split(row.strip(" >").removeprefix("|"))]


def _row(raw: str, columns: list[str], line: int) -> ReportBlock:
    """A table row that is readable alone: cells after the first get their column's name, unless that adds little."""
    names = (columns[n] if n < len(columns) else "" for n in range(len(raw) + 1))
    filled = [(name, cell) for name, cell in zip(names, _cells(raw), strict=False) if cell.strip("-—– ")]
    cells: dict[str, str] = {}
    for name, cell in filled:
        key = name.lower().rstrip("?")
        cells[key if key and key not in cells else f"{key} {len(cells) + 1}".strip()] = cell
    is_pair = len(columns) - (not columns[-1]) == 2
    rest = "; ".join(
        cell if is_pair or name.lower() in wording.PLAIN_COLUMNS else f"{name}: {cell}" for name, cell in filled[1:]
    )
    text = (": " if is_pair else " — ").join(filter(None, (next(iter(cells.values()), ""), rest)))
    done = _is_ticked(next(filter(None, map(_BOX.fullmatch, cells.values())), None))
    return ReportBlock(
        "row", text, line, line, False if wording.NOT_STARTED.fullmatch(cells.get("status", "")) else done, cells
    )


def plain_text(markdown: str) -> str:
    """One line without emphasis, comments or link syntax. Code spans, tags and every other character stay."""
    parts = wording.CODE_SPAN.split(_LINK.sub(_link, markdown).replace("\0", ""))
    prose = _BOLD.sub(r"\1", "\0".join(_COMMENT.sub("", part) for part in parts[::2])).split("\0")
    spans = [*(f"`{span}`" for span in parts[1::2]), ""]
    text = " ".join("".join(before + span for before, span in zip(prose, spans, strict=True)).split())
    is_italic = len(text) > 2 and text[0] == text[-1] and text[0] in "_*" and text.count(text[0]) == 2
    return text[1:-1] if is_italic else text


def _link(link: re.Match[str]) -> str:
    words, target = link.groups()
    if target.startswith("#"):
        return words
    is_repeated = words.strip("`") in target and ("://" not in target or "://" in words)
    return target if is_repeated else f"{words} ({target})"


def _as_markdown(text: str) -> str:
    """A report that is not quite Markdown, rewritten line for line so that handles still point at the original."""
    lone_return = "\n" if ends_lines_in_returns(text) else " "
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", lone_return).replace("\xa0", " ")
    text = without_codes(text)
    has_sections = "\n##" in f"\n{text}"
    lines, fence = [], ""
    for line in text.split("\n"):
        mark = found[1] if (found := FENCE.match(line)) else ""
        if fence or mark:
            fence = "" if fence and mark.startswith(fence) else fence or mark
        # Convert a line that starts with an HTML tag, unless a space follows it, as in "<table> needs a caption".
        elif (tag := _TAG.match(line.lstrip())) and not line.lstrip().startswith(" ", tag.end()):
            line = _TAG.sub(
                lambda tag: "" if tag[1] else _MARKS.get(tag[2], ""), line.replace("</td><td>", ": ").strip()
            )
        elif not has_sections and (title := _CAPITALS.fullmatch(line)):
            line = f"## {title[1]}"
        lines.append(line)
    return "\n".join(lines)
