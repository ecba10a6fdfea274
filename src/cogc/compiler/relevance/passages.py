"""Passages: stretches of a document that are about one thing, cut without reading it."""

import re

import msgspec

from cogc.compiler.classify import Document
from cogc.readers.prose import title_end

# A document up to this long is one passage. A longer one is cut into halves of that.
_LONGEST = 3000
_HEADING = re.compile(r"\n#{1,6} ([^\n]{1,160})")
_BREAKS = ("\n\n", "\n", ". ", "。", " ")


class Passage(msgspec.Struct, frozen=True):
    document: Document
    start: int
    end: int
    # The title line or the heading that it stands under.
    title: str

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def body(self) -> str:
        """Its text, less the title line if it opens with one."""
        first, _, rest = self.text.partition("\n")
        return rest if self.title and first.rstrip().endswith(self.title.rstrip()) else self.text

    @property
    def searched(self) -> str:
        """Its text, with the names that it goes by."""
        return f"{self.document.source.metadata.get('path', '')} {self.title if self.start else ''} {self.text}"


def split(document: Document) -> list[Passage]:
    text = document.text
    headings = [(0, text[: title_end(text)].lstrip("# ")), *((h.start() + 1, h[1]) for h in _HEADING.finditer(text))]
    ends = [*(start for start, _ in headings[1:]), len(text)]
    passages = []
    for (start, title), end in zip(headings, ends, strict=True):
        while end - start > _LONGEST:
            stop = _break_before(text, start + _LONGEST // 4, start + _LONGEST // 2)
            passages.append(Passage(document, start, stop, title))
            start = stop
        passages.append(Passage(document, start, end, title))
    return passages


def _break_before(text: str, earliest: int, latest: int) -> int:
    return next((at + len(mark) for mark in _BREAKS if (at := text.rfind(mark, earliest, latest)) >= 0), latest)
