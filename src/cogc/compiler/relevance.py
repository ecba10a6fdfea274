"""What each unit is worth for the task."""

from collections.abc import Sequence

from cogc.compiler.classify import Document
from cogc.compiler.engine import Engine
from cogc.compiler.scored import Scored
from cogc.readers.base import Focus
from cogc.readers.detect import read


def score(documents: Sequence[Document], focus: Focus, engine: Engine, *, everything: bool = False) -> list[Scored]:
    """The documents that stand a chance, read and scored, in their own order."""
    ranks = engine.ranker.rank(focus.query, [each.text for each in documents])
    best = sorted(sorted(range(len(documents)), key=lambda n: -ranks[n])[: len(documents) if everything else 60])
    readings = [read(documents[n].text, focus, path=documents[n].source.id) for n in best]
    matches = iter(engine.ranker.rank(focus.query, [r.show(unit) for r in readings for unit in r.units]))
    floor = not any(ranks)
    return [
        Scored(documents[n], r, [(ranks[n] ** 2 + floor) * (unit.weight + next(matches)) for unit in r.units])
        for n, r in zip(best, readings, strict=True)
    ]
