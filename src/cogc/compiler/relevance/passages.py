"""Passages: the stretches of documents that are scored first. One is a short document, a section or a chat turn."""

import re
from collections.abc import Sequence

import msgspec

from cogc.compiler.sources import CHAT_KINDS, Document, plain
from cogc.readers.chat import Turn, transcript, turn_at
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
    title: str = ""
    # The chat turn that it is, or is part of.
    turn: Turn | None = None

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def body(self) -> str:
        """Its text, less the title line or the turn's head that it opens with."""
        if self.turn:
            return self.document.text[max(self.start, self.turn.end) : self.end]
        first, _, rest = self.text.partition("\n")
        return rest if self.title and first.rstrip().endswith(self.title.rstrip()) else self.text

    @property
    def searched(self) -> str:
        """Its text, with the path, title, speaker and time that it goes by."""
        path = self.document.source.metadata.get("path", "")
        if self.turn:
            return f"{path} {self.turn.speaker} {self.turn.time} {self.body}"
        return f"{path} {self.title if self.start else ''} {self.text}"


def split(documents: Sequence[Document]) -> list[Passage]:
    """All the passages, in order."""
    heads = [None, *(turn_at(each.text) for each in documents), None]
    passages = []
    for number, document in enumerate(documents):
        # One source that opens with a word and a colon is not yet a chat.
        head = heads[number + 1] if heads[number] or heads[number + 2] else None
        turn = _given_turn(document, heads[number + 1]) or head
        if turn and turn.time:
            passages += _cut(document, 0, len(document.text), "", turn)
        elif turns := transcript(document.text):
            starts = [0, *(each.start for each in turns), len(document.text)]
            for start, end, each in zip(starts, starts[1:], [None, *turns], strict=False):
                passages += _cut(document, start, end, "", each)
        else:
            passages += _cut(document, 0, len(document.text), "", turn) if turn else _sections(document)
    return passages


def _given_turn(document: Document, head: Turn | None) -> Turn | None:
    """The turn that a source is by its metadata or its kind."""
    source = document.source
    if source.speaker:
        return Turn(source.speaker, source.time)
    return (head or Turn(plain(source.kind), source.time)) if plain(source.kind) in CHAT_KINDS else None


def _sections(document: Document) -> list[Passage]:
    text = document.text
    headings = [(0, text[: title_end(text)].lstrip("# ")), *((h.start() + 1, h[1]) for h in _HEADING.finditer(text))]
    ends = [*(start for start, _ in headings[1:]), len(text)]
    return [each for (at, title), end in zip(headings, ends, strict=True) for each in _cut(document, at, end, title)]


def _cut(document: Document, start: int, end: int, title: str, turn: Turn | None = None) -> list[Passage]:
    passages = []
    while end - start > _LONGEST:
        stop = _break_before(document.text, start + _LONGEST // 4, start + _LONGEST // 2)
        passages.append(Passage(document, start, stop, title, turn))
        start = stop
    return [*passages, Passage(document, start, end, title, turn)] if start < end else passages


def _break_before(text: str, earliest: int, latest: int) -> int:
    return next((at + len(mark) for mark in _BREAKS if (at := text.rfind(mark, earliest, latest)) >= 0), latest)
