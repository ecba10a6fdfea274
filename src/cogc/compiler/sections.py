"""The sections of a package: documents that have been read and scored, cogc's own notes, and conflicts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, takewhile, zip_longest
from typing import TypeVar

from cogc.compiler.pack import CHARACTERS_A_TOKEN, Item, Kept, Section, Share
from cogc.compiler.package_data import Fact, fact_of
from cogc.compiler.sources import Document
from cogc.readers.groups import nameable
from cogc.readers.units import Reading, Unit
from cogc.text.sentences import Span

# The tokens of a unit's label and gap markers, roughly.
AROUND_A_UNIT = 8

_Value = TypeVar("_Value")


class DocumentSection(Section):
    """One document's units, under its label. No unit has a score unless scores are given."""

    def __init__(self, document: Document, reading: Reading, scores: list[float] | None = None) -> None:
        super().__init__(reading, scores or [0.0] * len(reading.units), document.label)
        self.document = document
        # For a unit, the ids of other sources whose near duplicate of it was merged into it.
        self.also_in: dict[int, tuple[str, ...]] = {}

    def fact(self, index: int) -> Fact:
        unit, document = self.reading.units[index], self.document
        also = self.also_in.get(index, ())
        return fact_of(document, (unit.start, unit.end), document.level, self.scores[index], self.show(index), also)


# One unit of one document.
Place = tuple[DocumentSection, int]


class NoteSection(Section):
    """A line of cogc's own. The notes of a package stand before its excerpts."""

    def __init__(self, text: str) -> None:
        super().__init__(Reading("", [Unit(0, 0, shown=f"[cogc: {text}]")]), [0.0])


class ConflictSection(Section):
    """Units of several documents that disagree. They are one unit here, so that no side is shown alone."""

    def __init__(self, sides: Sequence[Place], reading: Reading) -> None:
        super().__init__(reading, [sum(section.scores[index] for section, index in sides)])
        self.sides = sides


@dataclass(frozen=True)
class Scores:
    """The sections in the order to show them in, and the shares of the budget."""

    sections: list[DocumentSection]
    shares: Sequence[Share] = ()
    # The files to list if they are not shown, best first. A parsed file maps to its best-matching lines.
    further: Mapping[str, str] = field(default_factory=dict)
    # Whether this is an overview of the sources, and not the matches for the task.
    is_overview: bool = False

    def in_order(self) -> list[Section]:
        """The sections, and then those that only a share has."""
        return list(dict.fromkeys([*self.sections, *(each for share in self.shares for each, _ in share.units)]))


def score_per_token(item: Item) -> float:
    section, index = item
    unit = section.reading.units[index]
    return section.scores[index] / ((unit.end - unit.start) / CHARACTERS_A_TOKEN + AROUND_A_UNIT)


def best_first(sections: Sequence[DocumentSection]) -> list[Place]:
    """The units that have a score, by their score per token."""
    scored = [(each, index) for each in sections for index, score in enumerate(each.scores) if score > 0]
    return sorted(scored, key=score_per_token, reverse=True)


def in_turn(lists: Iterable[Sequence[_Value]]) -> list[_Value]:
    """The first item of each list, then the second of each, and so on."""
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item is not None]


def listing(opening: str, names: Sequence[str], most: int = 10) -> list[Item]:
    """A note that lists the first names and counts the others. Nothing if there are no names."""
    listed = list(takewhile(nameable, names[:most]))
    return [(NoteSection(f"{opening} {and_more(listed, len(names))}"), 0)] if listed and nameable(opening) else []


def and_more(listed: Sequence[str], total: int) -> str:
    """Some of `total` names, and a count of the others: "a, b, and 3 more"."""
    return ", ".join([*listed, f"and {total - len(listed)} more"] if len(listed) < total else listed)


def shown_whole(documents: Sequence[Document], kept: Kept) -> dict[str, bool]:
    """Maps the id of each document that is shown at all to whether it is shown whole, ignoring white space."""
    spans: dict[str, list[Span]] = {}
    for section, indices in kept.items():
        parts = [(section, indices)] if isinstance(section, DocumentSection) else []
        if isinstance(section, ConflictSection):
            parts = [(side, side.with_needs([index])) for side, index in section.sides]
        for part, numbers in parts:
            units = part.reading.units
            spans.setdefault(part.document.id, []).extend((units[n].start, units[n].end) for n in numbers)
    return {
        each.id: each.level.protected or _covers([*each.rules, *spans.get(each.id, ())], each.text)
        for each in documents
        if each.id in spans or each.rules or each.level.protected
    }


def _covers(spans: Sequence[Span], text: str) -> bool:
    at = 0
    for start, end in sorted(spans):
        if text[at:start].strip():
            return False
        at = max(at, end)
    return not text[at:].strip()
