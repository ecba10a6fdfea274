"""What a task asks for, how well texts match it, and how signals add up."""

import math
import re
from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from cogc.text.bm25 import Index, scaled
from cogc.text.words import spaced, stems, terms

# Words that one stem does not join: irregular forms, and the ways in which tools say that something went wrong.
_KIN = """
    begin began begun, break broke broken, bring brought, build built, buy bought, catch caught, choose chose
    chosen, come came, draw drew drawn, drink drank, drive drove driven, eat ate eaten, fall fell, feel felt, fight
    fought, find found, fly flew flown, forget forgot, get got gotten, give gave given, go went gone, grow grew
    grown, hear heard, hold held, keep kept, know knew known, lead led, leave left, lose lost, make made, meet met,
    pay paid, ride rode, run ran, see saw seen, sell sold, send sent, shoot shot, sing sang sung singer, sleep
    slept, speak spoke, spend spent, steal stole stolen, swim swam, take took taken, teach taught, think thought,
    throw threw thrown, wear wore, win won winner, write wrote written writer, die died death dead, born birth,
    child children kid, woman women, man men, person people, marry marriage spouse wife husband, mother mom mum,
    father dad, fail failure error exception traceback fatal crash
"""
_KIN_OF = {stem: kin for line in _KIN.split(",") for kin in [tuple(dict.fromkeys(stems(line.split())))] for stem in kin}
# A long task is matched by the terms at its two ends, which keeps the search linear.
_MOST_TERMS = 120

_MONTH = r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
# A kind of question, and what its answer looks like.
_ANSWERS = (
    (
        r"\bwhen\b|\b(?:what|which) (?:year|date|day|month|time|decade|century)|how long ago"
        r"|时间|时候|哪一?[年天]|日期|几[月号]",
        rf"\b(?:1\d|20)\d\d\b|\d\s?[年月日:]|{_MONTH}\w*+ \d"
        r"|\b(?:yesterday|today|ago|(?:last|next|this) (?:week|month|year|night|\w+day))",
    ),
    (
        r"\bhow (?:many|much|long|old|far|often|big|large|tall|high)\b|\bnumber of\b|多少|几|数量",
        r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twice)\b",
    ),
    (r"\bwho(?:m|se)?\b", r"[a-z,] [A-Z][a-z]++ [A-Z]"),
    (r"\bwhere\b", r"\b(?:in|at|from|near) (?:the )?[A-Z]"),
)
FIRST_PERSON = (" I ", " I'", " I’", " my ", " My ", " me ", "我")
_WANTS_LATEST = re.compile(r"\b(?:latest|newest|current(?:ly)?|now|recent(?:ly)?|still|today)\b|最新|目前|现在", re.I)


# Two terms of the query make a phrase when the second starts within this many characters of the first.
_NEAR = 24

Signals = dict[str, Sequence[float]]


@dataclass(frozen=True)
class Query:
    text: str
    # Its distinct terms in order, each with the other stems that count as it.
    terms: dict[str, tuple[str, ...]]
    # Its words, to find a whole title in.
    spaced: str
    answer: re.Pattern[str] | None
    personal: bool
    wants_latest: bool

    @classmethod
    def of(cls, text: str) -> "Query":
        found = list(dict.fromkeys(terms(text)))
        found = found if len(found) <= _MOST_TERMS else found[: _MOST_TERMS // 2] + found[-_MOST_TERMS // 2 :]
        asked = [(hit.start(), answer) for kind, answer in _ANSWERS if (hit := re.search(kind, text, re.I))]
        return cls(
            text,
            {term: tuple(kin for kin in _KIN_OF.get(term, ()) if kin not in found) for term in found},
            f" {' '.join(spaced(text).split())} ",
            re.compile(min(asked)[1]) if asked else None,
            any(word in f" {text[:-1]} " for word in FIRST_PERSON),
            _WANTS_LATEST.search(text) is not None,
        )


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
