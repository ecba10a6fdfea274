"""What a task asks for, and how well texts match it."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from cogc.text.bm25 import Index, rarities, scaled
from cogc.text.languages import ENGLISH, language_of
from cogc.text.words import stems

# A long task is matched by so many terms at each of its ends, which keeps the search linear.
_TERMS_AT_AN_END = 60
# Words are also matched by runs of this many letters, which survive a typing slip, a compound or a missed inflection.
_PIECE, _MOST_PIECES = 4, 100
_FIRST_HAN = "\u3400"
# Words that one stem does not join: irregular forms, and the ways in which tools say that something went wrong.
_KIN = """
    begin began begun, break broke broken, bring brought, build built, buy bought, catch caught, choose chose
    chosen, come came, draw drew drawn, drink drank, drive drove driven, eat ate eaten, fall fell, feel felt, fight
    fought, find found, fly flew flown, forget forgot, get got gotten, give gave given, go went gone, grow grew
    grown, hear heard, hold held, keep kept, know knew known, lead led, leave left, lose lost, make made, meet met,
    pay paid, ride rode, run ran, see saw seen, sell sold, send sent, shoot shot, sing sang sung singer, sleep
    slept, speak spoke, spend spent, steal stole stolen, swim swam, take took taken, teach taught, think thought,
    throw threw thrown, wear wore, win won winner, write wrote written writer author, die died death dead,
    born birth birthplace, child children kid son daughter, woman women, man men, person people,
    marry marriage spouse wife husband, mother mom mum, father dad, sibling brother sister, direct director,
    found founder, own owner, fail failure error exception traceback fatal crash
"""
_KIN_OF = {stem: kin for kin in (stems(line.split()) for line in _KIN.split(",")) for stem in kin}
_CAPITALISED = r"[A-ZÀ-ÞĀ-ŽΑ-ΩА-ЯЁ][\w-]*+"
_NAME = re.compile(rf"(?<!\w){_CAPITALISED}(?:(?:(?<= [A-Z])\.)? {_CAPITALISED})*+")
_PARTICLES = re.compile(r" (?:of|of the|the|de|van|von|la|and) ")


class Query:
    """A task, in the language that it and the searched texts are in."""

    def __init__(self, text: str, searched: Sequence[str]) -> None:
        self.text, self.language = text, language_of(text, searched)
        found = list(dict.fromkeys(self.language.terms(text)))
        found = [*found[:_TERMS_AT_AN_END], *found[-_TERMS_AT_AN_END:]]
        kin = _KIN_OF if self.language is ENGLISH else {}
        # Its distinct terms in order, each with all the stems that count as it.
        self.terms = {term: {term, *(other for other in kin.get(term, ()) if other not in found)} for term in found}
        # Its words, with a space at each end.
        self.spaced = f" {' '.join(self.language.spaced(text).split())} "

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
    """Which of some texts have each of a query's terms."""

    def __init__(self, texts: Iterable[str], query: Query) -> None:
        self.query, self.index = query, Index(texts, query.language)
        # For each text how often it has each term, and for each term that some text has, those texts.
        self.counts: list[dict[str, int]] = [{} for _ in range(len(self.index))]
        self.holders: list[list[int]] = []
        for term, forms in query.terms.items():
            found = self.index.occurrences(forms)
            for number, count in found.items():
                self.counts[number][term] = count
            if found:
                self.holders.append(sorted(found))
        self.rarities = rarities(self.counts)

    def bm25(self) -> list[float]:
        return scaled(self.index.scores(self.counts, self.rarities))


def names(sentence: str) -> list[str]:
    """The runs of capitalised words, both alone and as a particle joins them: "Bank", "Kenya", "Bank of Kenya"."""
    runs = list(_NAME.finditer(sentence))
    joined = [
        sentence[one.start() : other.end()]
        for one, other in pairwise(runs)
        if _PARTICLES.fullmatch(sentence, one.end(), other.start())
    ]
    # A first word alone has its capital only for standing first, and "I" always has one.
    return [run[0] for run in runs if (run.start() and run[0] != "I") or " " in run[0]] + joined
