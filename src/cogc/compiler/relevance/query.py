"""What a task asks for, and how well texts match it."""

from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from cogc.compiler.relevance import questions
from cogc.text.bm25 import Index, rarity, scaled
from cogc.text.languages import ENGLISH, Language, language_of

# A long task is matched by the terms at its two ends, which keeps the search linear.
_MOST_TERMS = 120
# Two terms of the query make a phrase when the second starts within this many characters of the first.
_NEAR = 24
# Words are also matched by runs of this many letters, which survive a typing slip, a compound or a missed inflection.
_PIECE, _MOST_PIECES = 4, 100
_FIRST_HAN = "\u3400"


@dataclass(frozen=True)
class Query:
    text: str
    language: Language
    # Its distinct terms in order, each with the other stems that count as it.
    terms: dict[str, tuple[str, ...]]
    # Its words, with a space at each end.
    spaced: str

    @classmethod
    def of(cls, text: str, searched: Sequence[str] = ()) -> "Query":
        language = language_of(text, searched)
        found = list(dict.fromkeys(language.terms(text)))
        found = found if len(found) <= _MOST_TERMS else found[: _MOST_TERMS // 2] + found[-_MOST_TERMS // 2 :]
        kin = questions.KIN if language is ENGLISH else {}
        terms = {term: tuple(other for other in kin.get(term, ()) if other not in found) for term in found}
        return cls(text, language, terms, f" {' '.join(language.spaced(text).split())} ")

    def pieces(self) -> list[str]:
        """The runs of a few letters in its words. Each Chinese character is one too."""
        words = [f" {word}" for word in self.spaced.split() if word not in self.language.stop_words]
        pieces = [word[n : n + _PIECE] for word in words for n in range(len(word) - _PIECE + 1)]
        pieces += [character for word in words for character in word if character >= _FIRST_HAN]
        return list(dict.fromkeys(pieces))[:_MOST_PIECES]

    def phrase(self, text: str) -> str:
        """A name or title in the form in which an index finds it."""
        return self.language.spaced(text).strip()


class Matches:
    """Where a query's terms are in some texts. Each measure gives a value from 0 to 1 for each text."""

    def __init__(self, texts: Iterable[str], query: Query, rarity: Mapping[str, float] | None = None) -> None:
        self.query = query
        self.index = Index(texts, query.language)
        self.counts = self.index.counts(())
        self._places = {term: self._find(term, kin) for term, kin in query.terms.items()}
        self.rarity = self.index.rarity(self.counts) if rarity is None else rarity

    def _find(self, term: str, kin: Sequence[str]) -> dict[int, list[int]]:
        places = self.index.places(term)
        for other in kin:
            places = self.index.places(other) | places
        for number, offsets in places.items():
            self.counts[number][term] = len(offsets)
        return places

    def bm25(self) -> list[float]:
        return scaled(self.index.scores(self.counts, self.rarity))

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

    def holders(self) -> list[list[int]]:
        """For each term that some text has, the texts that have it."""
        return [list(places) for places in self._places.values() if places]

    def piece_holders(self) -> list[list[int]]:
        """The same for each piece of the query's words."""
        return [self.index.containing(piece) for piece in self.query.pieces()]

    def spelling(self, among: Sequence[int]) -> list[float]:
        """How much of the query's spelling each of these texts has. The others get 0."""
        scores, texts = [0.0] * len(self.counts), [(number, self.index.spaced(number)) for number in among]
        for piece in self.query.pieces():
            holders = [number for number, text in texts if piece in text]
            weight = rarity(len(holders), len(among))
            for number in holders:
                scores[number] += weight
        return scaled(scores)


def _follows(firsts: Sequence[int], seconds: Sequence[int]) -> bool:
    return any((after := bisect(seconds, at)) < len(seconds) and seconds[after] - at <= _NEAR for at in firsts)
