"""HTML: the main text, with its headings, lists, tables and links. A gap names the markup that it stands for."""

import re
from collections.abc import Iterable, Sequence

from cogc.core.markers import GAP, cut_gap, quote
from cogc.readers.base import Focus, Reading, Unit
from cogc.readers.html.blocks import PREAMBLE, Block, blocks

# Text is worth this much a character, a little more near the top of the page and of its section.
_TEXT, _BLOCKS_TO_HALVE = 0.0012, 6
# A top heading; from the third level down, the text under a heading goes before a list of bare headings.
_TITLE, _HEADING = 1.0, 0.5
# Menus and footers; text outside a page's <main> or <article>; text that is mostly links.
_FURNITURE, _OUTSIDE_MAIN, _LINKS = 0.02, 0.1, 0.2

_DOCUMENT = re.compile(r"(?i)<(?:!doctype html|html[ >]|head>|body[ >])")
_FRAGMENT = re.compile(r"(?i)\ufeff?\s*+<(?:!--|div|p|table|ul|ol|section|article|main|h[1-6]|nav|header|span|a)\b")
_CLOSING_TAG = re.compile(r"(?i)</(?:div|p|td|li|a|span|h[1-6])>")
# Room for HTTP headers before the page.
_PREAMBLE = 1500


class HtmlReader:
    name = "html"

    def detect(self, sample: str, path: str) -> float:
        if "<" not in sample:
            return 0.0
        if path.lower().endswith((".html", ".htm", ".xhtml")):
            return 0.9
        if document := _DOCUMENT.search(sample, 0, _PREAMBLE):
            before = sample[: document.start()]
            return 0.9 if "```" not in before and before[-1:] in "\n>\ufeff" and "\n  " not in before else 0.0
        # A README often opens with a centred logo, and goes on in Markdown.
        return 0.8 if _FRAGMENT.match(sample) and "\n#" not in sample and len(_CLOSING_TAG.findall(sample)) > 2 else 0.0

    def read(self, text: str, focus: Focus) -> Reading | None:
        document = _DOCUMENT.search(text, 0, _PREAMBLE)
        found = blocks(text, document.start() if document and "<!--" not in text[: document.start()] else 0)
        return HtmlReading(text, _units(found)) if found else None


def _units(found: list[Block]) -> Iterable[Unit]:
    has_main = any(block.in_main for block in found)
    headings: list[tuple[int, int]] = []
    table_headers: dict[int, int] = {}
    since_heading = 0
    for index, block in enumerate(found):
        share = _FURNITURE if block.in_furniture else _OUTSIDE_MAIN if has_main and not block.in_main else 1.0
        while block.level and headings and headings[-1][0] >= block.level and not block.in_furniture:
            headings.pop()
        needs = (headings[-1][1],) if headings and not block.in_furniture else ()
        if block.tag in ("title", PREAMBLE):
            weight = _TITLE / (1 + index)
        elif block.level:
            weight, since_heading = share * _HEADING / block.level**2, 0
            headings += [(block.level, index)] * (not block.in_furniture)
        else:
            share *= _LINKS if block.linked > len(block.text) * 0.7 else 1
            place = (1 + since_heading / _BLOCKS_TO_HALVE) * (1 + index / len(found))
            weight, since_heading = share * _TEXT * len(block.text) / place, since_heading + 1
        if block.tag == "tr" and (header := table_headers.setdefault(block.table, index)) != index:
            needs = (header,)
        yield Unit(block.start, block.end, weight, needs, block.text, block.text)


class HtmlReading(Reading):
    """Units are in source order, and only markup lies between one and the next."""

    gap_cost = 9
    shows_any_line = False

    def pieces(self, unit: Unit, size: int) -> Sequence[Unit]:
        """None: long text was already split, and a cut of the span would show markup."""
        return ()

    def render(self, kept: Iterable[int], handle: str, *, terse: bool = False) -> str:
        lines, following = [], 0
        for index in (*sorted(kept), len(self.units)):
            if index > following:
                lines.append(GAP if terse else cut_gap(self.units[following].start, self.units[index - 1].end))
            if index < len(self.units):
                lines.append(quote(self.show(self.units[index])))
            following = index + 1
        return "\n".join(lines)

    def close(self, body: str, handle: str) -> str:
        return f"{body}\n[cogc: text of an HTML page; expand {handle}, or {handle}@A-B for a gap]"
