"""How likely each passage is to hold something that the task needs."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from cogc.compiler.rank import LEXICAL, Ranker, scaled
from cogc.compiler.relevance.hops import Hops, follow, title_name
from cogc.compiler.relevance.matching import Matches, Signals, combine, weighed
from cogc.compiler.relevance.passages import Passage
from cogc.compiler.relevance.query import Query
from cogc.compiler.relevance.threads import Threads, recency
from cogc.core.classes import Criticality
from cogc.core.words import terms

WEIGHTS = {
    # Ties to the task.
    "match": 2.5,  # the ranker's score
    "coverage": 1.0,  # one mention each of many terms beats many mentions of one
    "phrases": 0.75,
    "title is named": 1.5,
    "speaker is named": 2.5,  # or the day: few turns repeat in their text what their title says
    "answers a match": 1.25,  # a reply seldom repeats the question's words
    "thread": 3.0,  # a chat stays on its subject for many turns
    "title is mentioned": 1.5,  # by one of the best passages
    "shares a name": 2.0,  # with one of the best passages
    "completes": 0.75,  # it is linked to one of the best, and has the terms that that one lacks
    # Leanings, which only order the relevant ones.
    "echo": 0.5,
    "same voice": 3.0,  # "when did I" is answered by "I", and not by advice to "you"
    "tells": 1.5,  # turns in which speakers tell of themselves hold the facts; the others react
    "opens a thread": 1.25,  # news comes first
    "answer": 1.0,  # it has a date for "when", a number for "how many"
    "recent": 0.25,  # settles close calls
    "class": 1.5,  # C2 up, C4 down
}
_CLASS = {Criticality.C2: 1.0, Criticality.C4: -1.0}
# How many times more recency counts when the task asks for what is current.
_LATEST = 4
# A passage whose ties weigh less than this share of the best one's is irrelevant: it would be padding.
_WEAKEST_TIE = 0.07
_ECHO_LEADS, _ECHO_TERMS = 5, 8
# The look of an answer is sought in the best passages' openings: any long text has a number somewhere.
_CONTENDERS, _OPENING = 100, 800


@dataclass(frozen=True)
class Survey:
    passages: Sequence[Passage]
    query: Query
    # From 0, for a passage with no tie to the task, to 1 for the likeliest.
    chances: list[float]
    # Whether anything matched. If not, all passages stand a chance.
    matched: bool
    titles: list[str]
    # How fully the task names each passage's title.
    named: Sequence[float]
    threads: Threads
    hops: Hops


def survey(passages: Sequence[Passage], query: Query, ranker: Ranker) -> Survey:
    matches = Matches((passage.searched for passage in passages), query)
    scores = matches.scores if ranker is LEXICAL else ranker.rank(query.text, [each.searched for each in passages])
    titles, threads = [title_name(passage) for passage in passages], Threads(passages)
    ties: Signals = {"match": scores, "coverage": matches.coverage(), "phrases": matches.phrases()}
    ties |= _title_ties(titles, threads, query, matches) | threads.ties(scores)
    leanings = _leanings(passages, query, scaled(weighed(ties, WEIGHTS))) | threads.leanings(query)
    first_chances = combine(ties | leanings, WEIGHTS)
    hops = follow(passages, titles, first_chances, matches, query)
    ties |= hops.signals()
    leanings["echo"] = _echo(passages, first_chances, matches, query)
    chances = combine(ties | leanings, WEIGHTS)
    if matched := any(scores):
        for number, strength in enumerate(scaled(weighed(ties, WEIGHTS))):
            if strength < _WEAKEST_TIE and passages[number].document.level is not Criticality.C2:
                chances[number] = 0.0
    return Survey(passages, query, chances, matched, titles, ties["title is named"], threads, hops)


def _title_ties(titles: Sequence[str], threads: Threads, query: Query, matches: Matches) -> Signals:
    named: dict[str, float] = {}
    touched: dict[str, float] = {}
    for title in dict.fromkeys(titles):
        own = terms(title)
        shared = [matches.rarity.get(term, 0) for term in own if term in query.terms]
        # Cubed, since half a name is mostly someone else's.
        named[title] = (len(shared) / max(1, len(own))) ** 3 * math.sqrt(sum(shared))
        touched[title] = 1 - 0.5 ** len(shared)
    return {
        "title is named": scaled([named[title] for title in titles]),
        "speaker is named": [touched[title] * is_turn for title, is_turn in zip(titles, threads.turns, strict=True)],
    }


def _leanings(passages: Sequence[Passage], query: Query, strengths: Sequence[float]) -> Signals:
    leanings: Signals = {
        "recent": [rank * (_LATEST if query.wants_latest else 1) for rank in recency(passages)],
        "class": [_CLASS.get(passage.document.level, 0.0) for passage in passages],
    }
    if answer := query.answer:
        close = set(heapq.nlargest(_CONTENDERS, range(len(passages)), key=strengths.__getitem__))
        leanings["answer"] = [n in close and bool(answer.search(p.body, 0, _OPENING)) for n, p in enumerate(passages)]
    return leanings


def _echo(passages: Sequence[Passage], chances: Sequence[float], matches: Matches, query: Query) -> list[float]:
    """A match for the terms that the best passages have in common, which says the task in their words."""
    shared: dict[str, float] = {}
    for lead in heapq.nlargest(_ECHO_LEADS, range(len(passages)), key=chances.__getitem__):
        for term, count in Counter(terms(passages[lead].body)).items():
            if term not in query.terms:
                # Length stands in for rarity, which is not known until the term is searched for.
                weight = math.sqrt(chances[lead]) * count / (count + 1) * min(len(term), 6)
                shared[term] = shared.get(term, 0) + weight
    counts = matches.index.counts(heapq.nlargest(_ECHO_TERMS, shared, key=shared.__getitem__))
    weights = {term: rarity**2 * shared[term] for term, rarity in matches.index.rarity(counts).items()}
    return scaled(matches.index.scores(counts, weights))
