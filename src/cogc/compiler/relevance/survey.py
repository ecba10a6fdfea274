"""How likely each passage is to hold something that the task needs, directly or through a name in another."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from cogc.compiler.plugins import LEXICAL, Ranker
from cogc.compiler.relevance.passages import Passage, Threads, recency
from cogc.compiler.relevance.query import Matches, Query, Signals, combine, weighed
from cogc.compiler.sources import Criticality
from cogc.text.bm25 import scaled
from cogc.text.sentences import sentences
from cogc.text.values import exact_values, is_number
from cogc.text.words import STOP_WORDS, spaced, terms

_LEADS = 4
# Names followed from each lead. Each costs a search of all the text, so among many passages only the best are.
_MOST_NAMES, _FEWEST_NAMES, _MANY_PASSAGES = 40, 6, 50
_CAPITALISED = re.compile(r"[A-ZÀ-Þ][\w'’-]*+(?: (?:(?:of|de|the|van|von|la) )?[A-ZÀ-Þ][\w'’-]*+)*+")
_QUALIFIER = re.compile(r" \([^()]*+\)\Z")
# A name in a sentence that has nothing of the task still counts this much.
_ANY_SENTENCE = 0.4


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


def title_name(passage: Passage) -> str:
    """A passage's title as others would mention it."""
    return spaced(_QUALIFIER.sub("", passage.title)).strip()


@dataclass
class Hops:
    """For each passage, how strongly a lead mentions its title or shares a name with it, and what it adds then."""

    by_title: list[float]
    by_name: list[float]
    completes: list[float]
    # Each name that was followed: the passages that have it, and its rarity from 0 to 1.
    names: dict[str, tuple[list[int], float]] = field(default_factory=dict)

    def signals(self) -> Signals:
        return {"title is mentioned": self.by_title, "shares a name": self.by_name, "completes": self.completes}


def follow(
    passages: Sequence[Passage], titles: Sequence[str], chances: Sequence[float], matches: Matches, query: Query
) -> Hops:
    count = len(passages)
    hops = Hops([0.0] * count, [0.0] * count, [0.0] * count)
    unnamed = [title for title in dict.fromkeys(titles) if title and f" {title} " not in query.spaced]
    most = max(_FEWEST_NAMES, _MOST_NAMES * _MANY_PASSAGES // max(count, _MANY_PASSAGES))
    for lead in heapq.nlargest(_LEADS, range(count), key=chances.__getitem__):
        # A passage that is first only by default leads nowhere.
        if not matches.counts[lead]:
            continue
        missing = {term: rarity for term, rarity in matches.rarity.items() if term not in matches.counts[lead]}
        for name, strength in _names(passages[lead], titles[lead], unnamed, matches, query)[:most]:
            if name not in hops.names:
                holders = matches.index.holders(name)
                hops.names[name] = holders, (1 - math.log(max(1, len(holders) / 2), count + 1)) ** 2
            holders, rarity = hops.names[name]
            for other in (n for n in holders if n != lead and not titles[n] == titles[lead] != ""):
                is_title = titles[other] == name
                link = math.sqrt(chances[lead]) * strength
                hops.by_title[other] = max(hops.by_title[other], link * is_title)
                hops.by_name[other] = max(hops.by_name[other], link * rarity)
                added = sum([missing.get(term, 0) for term in matches.counts[other]]) / (sum(missing.values()) or 1)
                hops.completes[other] = max(hops.completes[other], link * (1 if is_title else rarity) * added)
    return hops


def _names(lead: Passage, title: str, titles: Sequence[str], matches: Matches, query: Query) -> list[tuple[str, float]]:
    """The names in a passage that the task lacks, by how well their best sentence matches the task."""
    text = lead.body
    parts = [text[start:end] for start, end in sentences(text)]
    scores = Matches(parts, query, matches.rarity).coverage()
    everything = f" {spaced(text)} "
    mentioned = [name for name in titles if f" {name} " in everything]
    names = {title: 1.0}
    for part, score in zip(parts, scores, strict=True):
        found = [_trimmed(spaced(name)) for name in _CAPITALISED.findall(part, 1 if _opens_plainly(part) else 0)]
        found += [spaced(value).strip() for value in exact_values(part) if not is_number(value)]
        found += [name for name in mentioned if f" {name} " in f" {spaced(part)} "]
        for name in found:
            names[name] = max(names.get(name, 0.0), _ANY_SENTENCE + (1 - _ANY_SENTENCE) * score)
    new = [(name, strength) for name, strength in names.items() if not query.terms.keys() >= set(terms(name))]
    return sorted(new, key=lambda each: -each[1])


def _opens_plainly(sentence: str) -> bool:
    """Whether the first word has its capital only for standing first."""
    return not sentence.partition(" ")[2][:1].isupper()


def _trimmed(name: str) -> str:
    first, _, rest = name.strip().partition(" ")
    return (rest if first in STOP_WORDS else name).strip().removesuffix(" s")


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
