"""A document that has been read, with what each of its units is worth."""

from dataclasses import dataclass, field

from cogc.compiler.classify import Document
from cogc.compiler.package import Fact
from cogc.compiler.sources import Criticality
from cogc.readers.units import Reading


@dataclass(eq=False)
class Scored:
    document: Document
    reading: Reading
    worths: list[float]
    # For a unit, the ids of other sources whose near duplicate of it was folded into it.
    also_in: dict[int, tuple[str, ...]] = field(default_factory=dict)

    def show(self, index: int) -> str:
        return self.reading.show(self.reading.units[index])

    def with_needs(self, index: int) -> list[int]:
        """A unit and all that it makes no sense without."""
        group = [index]
        for member in group:
            group += [need for need in self.reading.units[member].needs if need not in group]
        return group

    def fact(self, index: int) -> Fact:
        unit = self.reading.units[index]
        return fact_of(
            self.document,
            (unit.start, unit.end),
            self.document.level,
            self.worths[index],
            self.show(index),
            self.also_in.get(index, ()),
        )


def fact_of(
    document: Document, span: tuple[int, int], level: Criticality, score: float, text: str, also: tuple[str, ...] = ()
) -> Fact:
    source = document.source
    name = source.id if span == (0, len(source.text)) else f"{source.id}@{span[0]}-{span[1]}"
    refs = tuple(dict.fromkeys((source.id, *document.ids, *also)))
    return Fact(name, text, source.kind, level, refs, source.metadata, round(score, 4), (span,))


# One unit of one document.
Place = tuple[Scored, int]
