"""The second hop: passages that the task does not name, but that its best matches do."""

import heapq
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from cogc.compiler.relevance.matching import Matches, Signals
from cogc.compiler.relevance.passages import Passage
from cogc.compiler.relevance.query import Query
from cogc.core.sentences import sentences
from cogc.core.values import exact_values, is_number
from cogc.core.words import STOP_WORDS, spaced, terms

_LEADS = 4
# Names followed from each lead. Each costs a search of all the text, so among many passages only the best are.
_MOST_NAMES, _FEWEST_NAMES, _MANY_PASSAGES = 40, 6, 50
_CAPITALISED = re.compile(r"[A-ZÀ-Þ][\w'’-]*+(?: (?:(?:of|de|the|van|von|la) )?[A-ZÀ-Þ][\w'’-]*+)*+")
_QUALIFIER = re.compile(r" \([^()]*+\)\Z")
# A name in a sentence that has nothing of the task still counts this much.
_ANY_SENTENCE = 0.4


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
