"""How likely each passage is to hold something that the task needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cogc.compiler.plugins import LEXICAL, Ranker
from cogc.compiler.relevance.chains import Chains
from cogc.compiler.relevance.passages import Passage
from cogc.compiler.relevance.query import Matches, Query
from cogc.compiler.relevance.questions import names, wants_latest
from cogc.compiler.relevance.threads import turn_signals
from cogc.compiler.relevance.weights import PASSAGE, TURN, Signals, chances
from cogc.compiler.sources import Criticality
from cogc.text.bm25 import scaled

_CLASS = {Criticality.C2: 1.0, Criticality.C4: -1.0}
# How many times more recency counts when the task asks for what is current.
_LATEST = 4
# The signals that tie a passage to the task, each with its least value. A passage with no tie would be padding.
_TIES = {
    "match": 0.05,
    "meaning": 0.05,
    "thread": 0.15,
    "answers a match": 0.1,
    "title is mentioned": 0.05,
    "shares a name": 0.03,
    "speaker is meant": 1,
    "class": 1,
}
# Names are followed again from the passages that the first round raised, which finds a chain's third link.
_ROUNDS = 2
# How strongly the best of the passages that have a term is favoured over the others.
_BEST_HOLDER = 5
_MOST_NAMES = 20


@dataclass(frozen=True)
class Survey:
    passages: Sequence[Passage]
    query: Query
    chains: Chains
    signals: Signals
    # From 0, for a passage with no tie to the task, to 1 for the likeliest.
    chances: list[float]
    # The chances before any name was followed.
    direct: list[float]
    # Whether anything matched. If not, all passages stand a chance.
    matched: bool


def survey(passages: Sequence[Passage], task: str, ranker: Ranker) -> Survey:
    texts = [passage.searched for passage in passages]
    matches = Matches(texts, query := Query.of(task, texts))
    chains = Chains(passages, matches)
    scores = matches.bm25()
    signals: Signals = {"match": scores, "phrases": matches.phrases(), **_leanings(passages, task)}
    if ranker is not LEXICAL:
        signals["meaning"] = scores = list(ranker.rank(task, texts))
    if any(passage.turn for passage in passages):
        signals |= turn_signals(passages, scores, matches)
    if has_documents := not all(passage.turn for passage in passages):
        signals |= _document_signals(chains.titles, scores, matches)
    direct = found = _chances(passages, signals, scores)
    for _ in range(_ROUNDS if has_documents else 0):
        signals |= chains.signals(found)
        found = _chances(passages, signals, scores)
    if matched := any(scores):
        ties = ([value >= least for value in signals[name]] for name, least in _TIES.items() if name in signals)
        found = [chance if any(own) else 0.0 for chance, *own in zip(found, *ties, strict=True)]
    return Survey(passages, query, chains, signals, found, direct, matched)


def _chances(passages: Sequence[Passage], signals: Signals, scores: Sequence[float]) -> list[float]:
    """Turns and other passages have a scorer each. The best of each kind gets the best score of its kind."""
    found = [0.0] * len(passages)
    for is_turn, table in ((False, PASSAGE), (True, TURN)):
        if numbers := [n for n, passage in enumerate(passages) if (passage.turn is not None) == is_turn]:
            is_all = len(numbers) == len(passages)
            own = chances(
                signals if is_all else {name: [row[n] for n in numbers] for name, row in signals.items()}, table
            )
            scale = max(_TIES["match"], *(scores[n] for n in numbers)) / max(own)
            for number, chance in zip(numbers, own, strict=True):
                found[number] = chance * scale
    return scaled(found)


def _document_signals(titles: Sequence[str], scores: Sequence[float], matches: Matches) -> Signals:
    query = matches.query
    named: dict[str, float] = {}
    for title in dict.fromkeys(titles):
        own = query.language.terms(title)
        shared = [matches.rarity.get(term, 0) for term in own if term in query.terms]
        # The share is cubed, since half a name is mostly someone else's.
        named[title] = (len(shared) / max(1, len(own))) ** 3 * math.sqrt(sum(shared))
    found = [title for title in named if title and f" {title} " in query.spaced]
    # A task about "The Night Ferry" does not quote the title "Night".
    quoted = {title for title in found if not any(title != other and f" {title} " in f" {other} " for other in found)}
    holds_name = [0.0] * len(titles)
    for name in names(query.text)[:_MOST_NAMES]:
        for number in (holders := matches.index.holders(query.phrase(name))):
            holds_name[number] = max(holds_name[number], (1 if " " in name else 0.5) / len(holders))
    return {
        "best for a term": _shares_of_terms(scores, matches),
        "has the task's name": holds_name,
        "untitled match": [0.0 if title else score for score, title in zip(scores, titles, strict=True)],
        "title is named": scaled([named[title] for title in titles]),
        "title is quoted": [title in quoted for title in titles],
    }


def _shares_of_terms(scores: Sequence[float], matches: Matches) -> list[float]:
    """Each term is divided among the passages that have it. So each part of a task has a passage that stands for it."""
    shares, weights = [0.0] * len(scores), [math.exp(_BEST_HOLDER * score) for score in scores]
    for holders in (held := matches.holders()):
        total = len(held) * sum(weights[number] for number in holders)
        for number in holders:
            shares[number] += weights[number] / total
    return shares


def _leanings(passages: Sequence[Passage], task: str) -> Signals:
    """A passage's class, and its recency: by a time in the metadata if there is one, else by the sources' order."""
    sources = list({each.document.source.id: each.document.source for each in passages}.values())

    def time(number: int) -> tuple[float, str]:
        stamp = sources[number].time
        if stamp.replace(".", "", 1).isdecimal():
            return float(stamp), ""
        # Only a time that opens with its year sorts as text.
        return 0, stamp if stamp[:4].isdecimal() else ""

    step = (_LATEST if wants_latest(task) else 1) / len(sources)
    ranks = {sources[n].id: rank * step for rank, n in enumerate(sorted(range(len(sources)), key=time))}
    return {
        "recent": [ranks[each.document.source.id] for each in passages],
        "class": [_CLASS.get(each.document.level, 0.0) for each in passages],
    }
