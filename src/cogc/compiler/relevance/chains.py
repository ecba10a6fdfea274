"""Chains: a passage that matches the task names something, and another passage tells of it."""

import heapq
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from cogc.compiler.relevance.passages import Passage
from cogc.compiler.relevance.query import Matches, names
from cogc.compiler.relevance.weights import Signals
from cogc.text.bm25 import scaled
from cogc.text.sentences import sentences
from cogc.text.values import exact_values, is_number

# There are at most this many seeds, and each has at least this chance.
_SEEDS, _LEAST_SEED = 3, 0.03
# A name costs a search of every passage. So a seed follows _SEARCHES / passages names, and at least _FEWEST_NAMES.
_SEARCHES, _FEWEST_NAMES = 3000, 5
_QUALIFIER = re.compile(r" \([^()]*+\)\Z")
# A name in a sentence that has nothing of the task still counts this much.
_ANY_SENTENCE = 0.4
# A chain is shown as one if its passages are this likely and its links this firm.
_LIKELY, _FIRM = 0.1, 0.3
_SIGNALS = ("title is mentioned", "title has a name", "shares a name", "shares a full name", "links onward")


class Link(NamedTuple):
    """A name that the task lacks, and that two passages share."""

    seed: int
    other: int
    name: str
    # From 0 to 1: how well the seed's sentence with the name matches the task, and how few passages have the name.
    strength: float
    rarity: float


class Chains:
    """The links between passages. They are found only from the likeliest passages, which are called seeds."""

    def __init__(self, passages: Sequence[Passage], matches: Matches) -> None:
        self.passages, self.matches = passages, matches
        # Each title as other texts would mention it: "Vertigo (film)" is "vertigo".
        self.titles = [each.title and matches.query.phrase(_QUALIFIER.sub("", each.title)) for each in passages]
        self.links: dict[int, list[Link]] = {}

    def signals(self, chances: Sequence[float]) -> Signals:
        """What each passage gains from its links, when the likeliest passages are the seeds."""
        found = {name: [0.0] * len(chances) for name in _SIGNALS}

        def raise_to(signal: str, number: int, value: float) -> None:
            found[signal][number] = max(found[signal][number], value)

        counts = self.matches.counts
        for seed in heapq.nlargest(_SEEDS, range(len(chances)), key=chances.__getitem__):
            # A passage that is among the first only by default is no seed.
            if not counts[seed] or self.passages[seed].turn or chances[seed] < _LEAST_SEED:
                continue
            missing = {term: rarity for term, rarity in self.matches.rarities.items() if term not in counts[seed]}
            for link in self._links_from(seed):
                # The root lets the second seed of a comparison count too.
                pull, title = math.sqrt(chances[seed]) * link.strength, self.titles[link.other]
                if link.name == title:
                    raise_to("title is mentioned", link.other, pull)
                if f" {link.name} " in f" {title} ":
                    raise_to("title has a name", link.other, pull * link.rarity)
                if " " in link.name:
                    raise_to("shares a full name", link.other, pull * link.rarity)
                raise_to("shares a name", link.other, pull * link.rarity)
                added = sum([missing.get(term, 0) for term in counts[link.other]]) / (sum(missing.values()) or 1)
                raise_to("links onward", seed, self._firmness(link) * added)
        return {**found}

    def in_order(self, direct: Sequence[float], chances: Sequence[float]) -> list[int]:
        """The passages of each likely chain, from the one that the task points to onwards, one chain after another."""
        placed: list[int] = []
        for head in sorted((n for n in self.links if chances[n] >= _LIKELY), key=lambda n: -direct[n]):
            chain = [] if head in placed else [head]
            for last in chain:
                onward = [
                    (self._firmness(link) * chances[link.other], link.other)
                    for link in self.links.get(last, ())
                    if self._firmness(link) >= _FIRM and chances[link.other] >= _LIKELY
                    if link.other not in placed and link.other not in chain
                    # A passage that the task points to starts a chain of its own.
                    if f" {self.titles[link.other]} " not in self.matches.query.spaced
                ]
                chain += [max(onward)[1]] if onward else []
            placed += chain if len(chain) > 1 else []
        return placed

    def _firmness(self, link: Link) -> float:
        return link.strength * (1 if link.name == self.titles[link.other] else link.rarity)

    def _links_from(self, seed: int) -> list[Link]:
        if seed not in self.links:
            count, self.links[seed] = len(self.passages), []
            for name, strength in islice(self._names(seed), max(_FEWEST_NAMES, _SEARCHES // count)):
                holders = self.matches.index.holders(name)
                rarity = (1 - math.log(max(1, len(holders) / 2), count + 1)) ** 2
                others = (n for n in holders if n != seed and not self.titles[n] == self.titles[seed] == name)
                self.links[seed] += [Link(seed, other, name, strength, rarity) for other in others]
        return self.links[seed]

    def _names(self, seed: int) -> Iterator[tuple[str, float]]:
        """The names in a passage that the task lacks, by how well their best sentence matches the task."""
        query, text = self.matches.query, self.passages[seed].body
        parts = [text[start:end] for start, end in sentences(text)]
        own = Matches(parts, query)
        everything = self.matches.index.spaced(seed)
        titles = [title for title in dict.fromkeys(self.titles) if title and f" {title} " in everything]
        found = {self.titles[seed]: 1.0}
        coverage = [sum([self.matches.rarities.get(term, 0) for term in terms]) for terms in own.counts]
        for number, score in enumerate(scaled(coverage)):
            mentioned = [title for title in titles if f" {title} " in own.index.spaced(number)]
            for name in (*self._written_names(parts[number]), *mentioned):
                found[name] = max(found.get(name, 0.0), _ANY_SENTENCE + (1 - _ANY_SENTENCE) * score)
        in_order = sorted(found.items(), key=lambda each: -each[1])
        return (each for each in in_order if not query.terms.keys() >= set(query.language.terms(each[0])))

    def _written_names(self, sentence: str) -> Iterator[str]:
        query = self.matches.query
        for name in map(query.phrase, names(sentence)):
            first, _, rest = name.partition(" ")
            yield rest if first in query.language.stop_words else name
        yield from (query.phrase(value) for value in exact_values(sentence) if not is_number(value))
