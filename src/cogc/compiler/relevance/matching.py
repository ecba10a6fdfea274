"""How well each of some texts matches a query, and how signals add up."""

import math
from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from cogc.compiler.rank import Index, scaled
from cogc.compiler.relevance.query import Query

# Two terms of the query make a phrase when the second starts within this many characters of the first.
_NEAR = 24

Signals = dict[str, Sequence[float]]


class Matches:
    def __init__(self, texts: Iterable[str], query: Query, rarity: Mapping[str, float] | None = None) -> None:
        self.index = Index(texts)
        self.counts = self.index.counts(())
        self._places = {term: self._find(term, kin) for term, kin in query.terms.items()}
        self.rarity = self.index.rarity(self.counts) if rarity is None else rarity
        self.scores = scaled(self.index.scores(self.counts, self.rarity))

    def _find(self, term: str, kin: Sequence[str]) -> dict[int, list[int]]:
        places = self.index.places(term)
        for other in kin:
            places = self.index.places(other) | places
        for number, offsets in places.items():
            self.counts[number][term] = len(offsets)
        return places

    def coverage(self) -> list[float]:
        """How much of the query each text has, whatever its length."""
        return scaled([sum([self.rarity.get(term, 0) for term in found]) for found in self.counts])

    def phrases(self) -> list[float]:
        """How much of the query each text has in the query's own order."""
        scores = [0.0] * len(self.counts)
        for (left, firsts), (right, seconds) in pairwise(self._places.items()):
            for number in firsts.keys() & seconds.keys():
                if _follows(firsts[number], seconds[number]):
                    scores[number] += self.rarity.get(left, 0) + self.rarity.get(right, 0)
        return scaled(scores)


def _follows(firsts: Sequence[int], seconds: Sequence[int]) -> bool:
    return any((after := bisect(seconds, at)) < len(seconds) and seconds[after] - at <= _NEAR for at in firsts)


def weighed(signals: Signals, weights: Mapping[str, float]) -> list[float]:
    columns = [[weights[name] * value for value in values] for name, values in signals.items()]
    return list(map(sum, zip(*columns, strict=True)))


def combine(signals: Signals, weights: Mapping[str, float]) -> list[float]:
    """The signals' weighted sum as an exponent, so that the best comes to 1."""
    sums = weighed(signals, weights)
    best = max(sums, default=0.0)
    return [math.exp(total - best) for total in sums]
