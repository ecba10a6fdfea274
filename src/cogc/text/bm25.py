"""Lexical search: stemmed BM25, and the rarity of a term."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from cogc.text.words import spaced, stems

# BM25's usual constants: how fast repeats saturate, and how much length counts against a text.
_SATURATION, _LENGTH_PENALTY = 1.2, 0.6


class Index:
    """Texts as one string of words. Searching it for a few terms is far quicker than splitting it."""

    def __init__(self, texts: Iterable[str]) -> None:
        parts = [f" {spaced(text)} \n" for text in texts]
        self._words = "".join(parts)
        self._starts = list(accumulate(map(len, parts), initial=0))
        self._lengths = list(map(len, parts))
        self._mean_length = sum(self._lengths) / max(1, len(parts)) or 1.0

    def places(self, term: str) -> dict[int, list[int]]:
        """For each text that has a word with this stem, the offsets of those words."""
        found: dict[int, list[int]] = {}
        is_form: dict[str, bool] = {}
        text, starts = self._words, self._starts
        # Stemming changes at most a word's last letter, and drops the rest of its ending.
        opening = " " + (term[:-1] if len(term) > 2 and term[-1] in "eil" else term)
        at = text.find(opening)
        while at >= 0:
            end = text.find(" ", at + 1)
            if (word := text[at + 1 : end]) not in is_form:
                is_form[word] = stems([word]) == [term]
            if is_form[word]:
                found.setdefault(bisect(starts, at) - 1, []).append(at)
            at = text.find(opening, end)
        return found

    def holders(self, phrase: str) -> list[int]:
        """The texts that have these very words in a row. The phrase is as `spaced` gives it."""
        found = []
        at = self._words.find(f" {phrase} ")
        while at >= 0:
            found.append(bisect(self._starts, at) - 1)
            at = self._words.find(f" {phrase} ", self._starts[found[-1] + 1])
        return found

    def counts(self, wanted: Iterable[str]) -> list[dict[str, int]]:
        """For each text, how often it has each of the wanted terms that it has at all."""
        counts: list[dict[str, int]] = [{} for _ in self._lengths]
        for term in dict.fromkeys(wanted):
            for number, offsets in self.places(term).items():
                counts[number][term] = len(offsets)
        return counts

    def rarity(self, counts: Sequence[Mapping[str, int]]) -> dict[str, float]:
        """Inverse document frequency of each term that some text has."""
        holders = Counter(term for text in counts for term in text)
        return {term: rarity(n, len(counts)) for term, n in holders.items()}

    def scores(self, counts: Sequence[Mapping[str, int]], weights: Mapping[str, float]) -> list[float]:
        scores = []
        for length, found in zip(self._lengths, counts, strict=True):
            damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * length / self._mean_length)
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
