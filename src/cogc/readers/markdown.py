"""Markdown: sentences, table rows and code, each of which brings its headings."""

import functools
import re
from typing import TYPE_CHECKING

from cogc.readers.lines import ORDINARY, line_spans
from cogc.readers.prose import ProseReading, title_end
from cogc.readers.units import Focus, Reading, Unit
from cogc.text.sentences import sentences

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_SUFFIXES = (".md", ".markdown", ".mdx")
# A comment in code also opens with "#", but is seldom set off by a blank line on both sides.
_HEADING = re.compile(r"(?:\A|\n\r?\n)(?:#{2,6} \S|# \S[^\n]*+\n\r?\n(?![ \t]*+(?:import|from|def|set|\w+ ?=) ))")
_TITLED_PROSE = re.compile(r"# \S[^\n]*+\n[A-Z][^\n=;{}]*[a-z\d]\.\s")
_LINE_END = re.compile(r"\r\n?|\n")
# YAML or TOML at the top of a file. The group is what stands between its two fences.
FRONT_MATTER = re.compile(
    r"(?:---|\+\+\+)[ \t\r]*+\n((?:[\w\"' \t\r#-][^\n]*+\n|\n){1,200}?)(?:---|\+\+\+|\.\.\.)[ \t\r]*+(?:\n|\Z)"
)
# A block of code up to this long is kept whole or not at all.
_SHORT_CODE = 12


class MarkdownReader:
    name = "markdown"

    def detect(self, sample: str, path: str) -> float:
        if path.lower().endswith(_SUFFIXES):
            return 0.95
        return 0.6 if "# " in sample and (_HEADING.search(sample) or _TITLED_PROSE.match(sample)) else 0.0

    def read(self, text: str, focus: Focus) -> Reading:
        outline = _Outline(text)
        front = FRONT_MATTER.match(text)
        if front:
            outline.add_lines(0, front.end(), ())
        body = "\n" * len(_LINE_END.findall(front[0])) + text[front.end() :] if front else text
        for token in _parser().parse(body):
            outline.add(token)
        reading = ProseReading(text, outline.units)
        reading.title = outline.title
        return reading


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"inline_definitions": True}).enable("table").disable("inline")


class _Outline:
    """Turns the parser's blocks into units, keeping track of what each one stands under."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.starts = [0, *(end.end() for end in _LINE_END.finditer(text)), len(text)]
        self.units: list[Unit] = []
        self.title: int | None = None
        # The open headings as (depth, unit), and for each open list the unit that leads into it.
        self.headings: list[tuple[int, int]] = []
        self.lead_ins: list[int | None] = []
        self.item_start: int | None = None
        self.section_start = 0

    def add(self, token: "Token") -> None:
        if token.type.endswith("list_close"):
            self.lead_ins.pop()
        if not token.map:
            return
        start, end = (self.starts[min(line, len(self.starts) - 1)] for line in token.map)
        match token.type:
            case "heading_open":
                self.add_heading(start, end, int(token.tag[1]))
            case "bullet_list_open" | "ordered_list_open":
                self.lead_ins.append(self.item_start if self.lead_ins else self.lead_in())
            case "list_item_open":
                self.item_start = len(self.units)
            case "paragraph_open":
                self.add_paragraph(start, end)
            case "table_open":
                rows = self.starts[token.map[0] + 2]
                self.add_lines(rows, end, (self.add_unit(start, rows, self.context()),))
            case "fence" | "code_block" | "html_block" | "definition":
                self.add_code(start, end, fenced=token.type == "fence")

    def context(self) -> tuple[int, ...]:
        lead_in = self.lead_ins[-1] if self.lead_ins else None
        if lead_in is not None and lead_in < len(self.units):
            return (lead_in,)
        if self.headings:
            return (self.headings[-1][1],)
        return () if self.title is None else (self.title,)

    def lead_in(self) -> int | None:
        """The last unit, if it ends in a colon and so announces what follows."""
        announces = self.units and self.text[self.units[-1].start : self.units[-1].end].rstrip("*_").endswith(":")
        return len(self.units) - 1 if announces else None

    def add_unit(self, start: int, end: int, needs: tuple[int, ...]) -> int:
        # A section's opening says most about it.
        weight = ORDINARY * (1 + 2 / (1 + len(self.units) - self.section_start))
        self.units.append(Unit(start, start + len(self.text[start:end].rstrip()), weight, needs))
        return len(self.units) - 1

    def add_heading(self, start: int, end: int, depth: int) -> None:
        self.headings = [heading for heading in self.headings if heading[0] < depth]
        self.section_start = len(self.units)
        self.headings.append((depth, self.add_unit(start, end, self.context())))
        if len(self.units) == 1 and depth == 1:
            self.title = 0

    def add_paragraph(self, start: int, end: int) -> None:
        spans = sentences(self.text, start, end)
        if spans and not start and not self.lead_ins and spans[0][1] == title_end(self.text):
            self.title = self.add_unit(*spans.pop(0), ())
        needs = self.context()
        for span in spans:
            self.add_unit(*span, needs)

    def add_code(self, start: int, end: int, *, fenced: bool) -> None:
        lead_in = self.lead_in()
        needs = self.context() if lead_in is None else (lead_in,)
        lines = list(line_spans(self.text, start, end))
        if len(lines) <= _SHORT_CODE:
            self.add_unit(start, end, needs)
        elif fenced:
            fences = (self.add_unit(*lines[0], needs), self.add_unit(*lines[-1], needs))
            self.add_lines(lines[1][0], lines[-2][1], fences)
        else:
            self.add_lines(start, end, needs)

    def add_lines(self, start: int, end: int, needs: tuple[int, ...]) -> None:
        self.units += (Unit(a, b, ORDINARY, needs) for a, b in line_spans(self.text, start, end))
