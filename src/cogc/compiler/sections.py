"""The sections of a package: documents that have been read and scored, conflicts, and which of them were chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cogc.compiler.classify import Document
from cogc.compiler.pack import Kept, Section
from cogc.compiler.package import Fact
from cogc.compiler.sources import Criticality
from cogc.readers.units import Reading
from cogc.text.sentences import Span


class DocumentSection(Section):
    """One document's units, under its label."""

    def __init__(self, document: Document, reading: Reading, worths: list[float]) -> None:
        super().__init__(reading, worths, document.label)
        self.document = document
        # For a unit, the ids of other sources whose near duplicate of it was folded into it.
        self.also_in: dict[int, tuple[str, ...]] = {}

    def fact(self, index: int) -> Fact:
        unit, document = self.reading.units[index], self.document
        also = self.also_in.get(index, ())
        return fact_of(document, (unit.start, unit.end), document.level, self.worths[index], self.show(index), also)


# One unit of one document.
Place = tuple[DocumentSection, int]


class ConflictSection(Section):
    """Units of several documents that disagree. They are one unit here, so that no side is shown alone."""

    def __init__(self, sides: Sequence[Place], reading: Reading) -> None:
        super().__init__(reading, [sum(section.worths[index] for section, index in sides)])
        self.sides = sides


@dataclass(frozen=True)
class Further:
    """A file that a package lists if it has no room to show it."""

    id: str
    # The name, first line and last line of what matches best in it.
    definitions: tuple[tuple[str, int, int], ...]


@dataclass
class Choice:
    """The units to show of each document, and the conflicts to show."""

    kept: dict[DocumentSection, Sequence[int]] = field(default_factory=dict)
    conflicts: list[Sequence[Place]] = field(default_factory=list)

    @classmethod
    def of(cls, kept: Kept) -> "Choice":
        documents = {each: units for each, units in kept.items() if isinstance(each, DocumentSection)}
        return cls(documents, [each.sides for each in kept if isinstance(each, ConflictSection)])

    def shown(self) -> dict[DocumentSection, set[int]]:
        shown = {section: set(kept) for section, kept in self.kept.items()}
        for section, index in (place for conflict in self.conflicts for place in conflict):
            shown.setdefault(section, set()).update(section.with_needs([index]))
        return shown

    def shown_spans(self, documents: Sequence[Document]) -> dict[str, list[Span]]:
        """By source id, the spans shown of each document that is not protected whole."""
        spans = {each.source.id: list(each.rules) for each in documents if each.rules}
        for each, shown in self.shown().items():
            if not each.document.level.protected:
                units = each.reading.units
                spans.setdefault(each.document.source.id, []).extend((units[n].start, units[n].end) for n in shown)
        return spans

    def count_left_out(self, documents: Sequence[Document]) -> tuple[int, bool]:
        """How many documents are absent, and whether any is shown only in part."""
        spans = self.shown_spans(documents)
        absent = sum(not each.level.protected for each in documents) - len(spans)
        shown = (each for each in documents if each.source.id in spans)
        return absent, not all(is_whole(spans[each.source.id], each.text) for each in shown)


def is_whole(spans: Sequence[Span], text: str) -> bool:
    """Whether the spans leave out nothing of a text but white space."""
    at = 0
    for start, end in sorted(spans):
        if text[at:start].strip():
            return False
        at = max(at, end)
    return not text[at:].strip()


def fact_of(
    document: Document, span: Span, level: Criticality, score: float, text: str, also: tuple[str, ...] = ()
) -> Fact:
    source = document.source
    name = source.id if span == (0, len(source.text)) else f"{source.id}@{span[0]}-{span[1]}"
    refs = tuple(dict.fromkeys((source.id, *document.ids, *also)))
    return Fact(name, text, source.kind, level, refs, source.metadata, float(f"{score:.4g}"), (span,))
