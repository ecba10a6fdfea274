"""Lexical search: stemmed BM25, and the rarity of a term."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from cogc.text.languages import ENGLISH, Language

# BM25's k1, how slowly a term's repeats saturate, and its b, how much length counts against a text.
_SATURATION, _LENGTH_PENALTY = 1.2, 0.6


class Index:
    """Texts as one string of words. Searching it for a few terms is far quicker than splitting it."""

    def __init__(self, texts: Iterable[str], language: Language = ENGLISH) -> None:
        self._language = language
        parts = [f" {language.spaced(text)} \n" for text in texts]
        self._words = "".join(parts)
        self._starts = list(accumulate(map(len, parts), initial=0))
        self._lengths = list(map(len, parts))

    def __len__(self) -> int:
        return len(self._lengths)

    def occurrences(self, terms: Iterable[str]) -> Counter[int]:
        """For each text, by its index, how often these terms occur in it in any inflection."""
        return Counter([bisect(self._starts, at) - 1 for term in terms for at, _ in self._forms(term, self._words)])

    def _forms(self, term: str, text: str) -> Iterator[tuple[int, str]]:
        """The offset and the word, for each word of a `spaced` text that is an inflection of the term."""
        is_form: dict[str, bool] = {}
        needle = self._language.needle(term)
        at = text.find(needle)
        while at >= 0:
            end = text.find(" ", at + 1)
            if (word := text[text.rfind(" ", 0, at + 1) + 1 : end]) not in is_form:
                is_form[word] = self._language.is_form(word, term)
            if is_form[word]:
                yield at, word
            at = text.find(needle, end)

    def holders(self, phrase: str) -> list[int]:
        """The indices of the texts that have this exact phrase, which must be normalised by `Language.spaced`."""
        return self.containing(f" {phrase}", followed_by=" ")

    def containing(self, letters: str, followed_by: str = "") -> list[int]:
        """The texts that have these letters in a row, even inside a word.

        `followed_by` is checked separately, since a search for something that ends in a space is much slower.
        """
        found, start = [], 0
        while (at := self._words.find(letters, start)) >= 0:
            start = at + 1
            if self._words.startswith(followed_by, at + len(letters)):
                found.append(bisect(self._starts, at) - 1)
                start = self._starts[found[-1] + 1]
        return found

    def spaced(self, number: int) -> str:
        """One text as it is searched, with a space at each end."""
        return self._words[self._starts[number] : self._starts[number + 1] - 1]

    def counts(self, wanted: Iterable[str]) -> list[dict[str, int]]:
        """For each text, how often it has each of the wanted terms that it has at all."""
        counts: list[dict[str, int]] = [{} for _ in self._lengths]
        # A query may have hundreds of terms, so each is sought among the distinct words, and the texts are read once.
        vocabulary = f" {' '.join(set(self._words.split()))} "
        terms_of: dict[str, list[str]] = {}
        for term in dict.fromkeys(wanted):
            for _, word in self._forms(term, vocabulary):
                terms_of.setdefault(word, []).append(term)
        for found, text in zip(counts, self._words.split("\n"), strict=False):
            for word in filter(terms_of.__contains__, text.split()):
                for term in terms_of[word]:
                    found[term] = found.get(term, 0) + 1
        return counts

    def scores(self, counts: Sequence[Mapping[str, int]], weights: Mapping[str, float]) -> list[float]:
        return bm25(counts, self._lengths, weights)


def bm25(counts: Sequence[Mapping[str, int]], lengths: Sequence[int], weights: Mapping[str, float]) -> list[float]:
    """Each text's score, from how often it has each term, its length, and each term's weight."""
    mean_length = sum(lengths) / max(1, len(lengths)) or 1.0
    scores = []
    for length, found in zip(lengths, counts, strict=True):
        damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * length / mean_length)
        scores.append(math.fsum([weights.get(term, 0) * n / (n + damping) for term, n in found.items()]))
    return scores


def rarities(counts: Sequence[Mapping[str, int]]) -> dict[str, float]:
    """Inverse document frequency of each term that some text has, from how often each text has each."""
    holders = Counter(term for text in counts for term in text)
    return {term: rarity(number, len(counts)) for term, number in holders.items()}


def rarity(holders: int, texts: int) -> float:
    """Inverse document frequency of a term that occurs in `holders` of `texts` texts."""
    return math.log(1 + (texts - holders + 0.5) / (holders + 0.5))


def scaled(scores: Sequence[float]) -> list[float]:
    """Scores as shares of the best."""
    best = max(scores, default=0.0)
    return [score / best for score in scores] if best > 0 else [0.0] * len(scores)
