"""The sections of a package: documents that have been read and scored, conflicts, and which of them were chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from cogc.compiler.classify import Document
from cogc.compiler.pack import CHARACTERS_A_TOKEN, Kept, Section, Share
from cogc.compiler.package_data import Fact
from cogc.compiler.sources import Criticality
from cogc.readers.groups import nameable
from cogc.readers.units import Reading, Unit
from cogc.text.sentences import Span

# The tokens of a unit's label and gap markers, roughly.
_AROUND_A_UNIT = 8


class DocumentSection(Section):
    """One document's units, under its label."""

    def __init__(self, document: Document, reading: Reading, scores: list[float]) -> None:
        super().__init__(reading, scores, document.label)
        self.document = document
        # For a unit, the ids of other sources whose near duplicate of it was folded into it.
        self.also_in: dict[int, tuple[str, ...]] = {}

    def fact(self, index: int) -> Fact:
        unit, document = self.reading.units[index], self.document
        also = self.also_in.get(index, ())
        return fact_of(document, (unit.start, unit.end), document.level, self.scores[index], self.show(index), also)


# One unit of one document, and one of any section.
Place = tuple[DocumentSection, int]
Item = tuple[Section, int]


def score_per_token(place: Item) -> float:
    section, index = place
    unit = section.reading.units[index]
    return section.scores[index] / ((unit.end - unit.start) / CHARACTERS_A_TOKEN + _AROUND_A_UNIT)


def best_first(sections: Sequence[DocumentSection]) -> list[Place]:
    """The units that have a score, by their score per token."""
    scored = [(each, index) for each in sections for index, score in enumerate(each.scores) if score > 0]
    return sorted(scored, key=score_per_token, reverse=True)


class NoteSection(Section):
    """A line of cogc's own. The notes of a package stand before its excerpts."""

    def __init__(self, text: str) -> None:
        super().__init__(Reading("", [Unit(0, 0, shown=f"[cogc: {text}]")]), [0.0])


def note(text: str) -> list[Item]:
    return [(NoteSection(text), 0)]


def listing(opening: str, names: Sequence[str], most: int = 10) -> list[Item]:
    """A note that lists the first names and counts the others. Nothing if there are no names."""
    listed = list(takewhile(nameable, names[:most]))
    more = f", and {len(names) - len(listed)} more" if len(listed) < len(names) else ""
    return note(f"{opening} {', '.join(listed)}{more}") if listed and nameable(opening) else []


class ConflictSection(Section):
    """Units of several documents that disagree. They are one unit here, so that no side is shown alone."""

    def __init__(self, sides: Sequence[Place], reading: Reading) -> None:
        super().__init__(reading, [sum(section.scores[index] for section, index in sides)])
        self.sides = sides


@dataclass(frozen=True)
class Further:
    """A file that a package lists if it has no room to show it."""

    id: str
    # The name, first line and last line of what matches best in it.
    definitions: tuple[tuple[str, int, int], ...]


@dataclass(frozen=True)
class Scores:
    """The sections in the order to show them in, the shares of the budget, and the files to list, best first."""

    sections: list[DocumentSection]
    shares: Sequence[Share] = ()
    further: Sequence[Further] = ()
    # Whether it shows the shape of the sources, and not what matches the task.
    is_overview: bool = False

    def in_order(self) -> list[Section]:
        """The sections, and then those that only a share has."""
        return list(dict.fromkeys([*self.sections, *(each for share in self.shares for each, _ in share.units)]))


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
