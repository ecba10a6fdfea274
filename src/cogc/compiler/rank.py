"""Relevance to a query: the ranker seam, and stemmed BM25 behind it."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from cogc.core.words import stems, terms, words

# BM25's usual constants: how fast repeats saturate, and how much length counts against a text.
_SATURATION, _LENGTH_PENALTY = 1.2, 0.6
# A word and its stem share at least this many letters, so most words need no stemming.
_SHARED = 2


class Ranker(Protocol):
    """Anything that scores texts against a query. `name` goes into the receipt's hash."""

    @property
    def name(self) -> str: ...

    def rank(self, query: str, texts: Sequence[str]) -> Sequence[float]:
        """A score for each text, from 0 (unrelated) to 1 (the best of these)."""


class Index:
    """Texts split into words once, for several queries."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.words = [words(text) for text in texts]
        self._vocabulary = set().union(*self.words)
        self._mean_length = sum(map(len, self.words)) / max(1, len(self.words)) or 1.0

    def counts(self, wanted: Iterable[str]) -> list[dict[str, int]]:
        """For each text, how often it has each of the wanted terms that it has at all."""
        wanted = set(wanted)
        starts = {term[:_SHARED] for term in wanted}
        near = [word for word in self._vocabulary if word[:_SHARED] in starts]
        term_of = {word: stem for word, stem in zip(near, stems(near), strict=True) if stem in wanted}
        found = []
        for text in self.words:
            counts: dict[str, int] = {}
            for word in filter(term_of.__contains__, text):
                counts[term_of[word]] = counts.get(term_of[word], 0) + 1
            found.append(counts)
        return found

    def rarity(self, counts: Sequence[Mapping[str, int]]) -> dict[str, float]:
        """Inverse document frequency of each term that some text has."""
        holders = Counter(term for text in counts for term in text)
        return {term: rarity(n, len(counts)) for term, n in holders.items()}

    def scores(self, counts: Sequence[Mapping[str, int]], weights: Mapping[str, float]) -> list[float]:
        scores = []
        for text, found in zip(self.words, counts, strict=True):
            damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * len(text) / self._mean_length)
            scores.append(
                sum([weights.get(term, 0) * n / (n + damping) for term, n in found.items()]) if found else 0.0
            )
        return scores


def rarity(holders: int, texts: int) -> float:
    """Inverse document frequency of a term that so many of the texts hold."""
    return math.log(1 + (texts - holders + 0.5) / (holders + 0.5))


def scaled(scores: Sequence[float]) -> list[float]:
    """Scores as shares of the best."""
    best = max(scores, default=0.0)
    return [score / best for score in scores] if best > 0 else [0.0] * len(scores)


class LexicalRanker:
    name = "lexical"

    def rank(self, query: str, texts: Sequence[str]) -> list[float]:
        if not (wanted := terms(query)):
            return [0.0] * len(texts)
        index = Index(texts)
        counts = index.counts(wanted)
        return scaled(index.scores(counts, index.rarity(counts)))


LEXICAL = LexicalRanker()
