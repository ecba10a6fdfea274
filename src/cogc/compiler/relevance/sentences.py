"""How likely each sentence is to be needed."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from cogc.compiler.plugins import LEXICAL, Engine, Ranker
from cogc.compiler.relevance.query import Matches, names
from cogc.compiler.relevance.survey import Survey
from cogc.compiler.relevance.weights import SENTENCE, Signals, chances
from cogc.compiler.sections import Place
from cogc.compiler.sources import Criticality
from cogc.text.bm25 import rarity, scaled
from cogc.text.languages import UNBROKEN

# A sentence with this many names has the full signal.
_MANY_NAMES = 5
# Added to a passage's chance before its logarithm is taken.
_LEAST_CHANCE = 1e-3
# A task needs all of its evidence, so one likely unit goes before several doubtful ones: score is chance to this power.
# It is lower for a chat, where the best match is often a long answer and the fact is in a short turn near it.
CONFIDENCE, _CONFIDENCE_IN_A_TURN = 2.5, 1.5
# By the profile's `surroundings`: the share of a passage's chance that is spread evenly over its text, and how many
# sentences from a sign of relevance are still offered. Those further off would be padding.
_SURROUNDINGS = {"low": (0.0, 0), "medium": (0.1, 2), "high": (0.9, 8)}
_SIGNS = ("has a term", "meaning", "names a seed's name", "names a title")
# A turn is one utterance, so most of its chance is always spread.
_SPREAD_IN_A_TURN = 0.8
# Where a script marks no end of a sentence, a unit may be half of one.
_SPREAD_IN_THAI = 0.5
# Every sentence of a passage is offered if the task names its title this fully.
_NAMED = 0.5


def score_sentences(members: Mapping[int, Sequence[Place]], survey: Survey, engine: Engine) -> None:
    """Give a score to the sentences of some passages, which are listed by each passage's number."""
    texts = [section.show(index) for own in members.values() for section, index in own]
    signals = sentence_signals(texts, [number for number, own in members.items() for _ in own], survey, engine.ranker)
    likely = chances(signals, SENTENCE)
    # The best sentence is as likely as the best of these passages.
    scale = max((survey.chances[number] for number in members), default=0) / max(likely, default=1)
    signs = list(map(any, zip(*(signals[name] for name in _SIGNS if name in signals), strict=True)))
    (spread, reach), end = _SURROUNDINGS[engine.profile.surroundings], 0
    for number, own in members.items():
        start, end = end, end + len(own)
        passage, chance = survey.passages[number], survey.chances[number]
        is_whole = passage.turn is not None or passage.document.level is Criticality.C2 or not survey.matched
        if passage.turn:
            # Evenly and not by length, so that a long aside never goes before the sentence that matches.
            shares = _spread(likely[start:end], [1] * len(own), max(spread, _SPREAD_IN_A_TURN))
            scores = [chance**_CONFIDENCE_IN_A_TURN * share / sum(shares) for share in shares]
        else:
            share = max(spread, _SPREAD_IN_THAI) if survey.query.language is UNBROKEN else spread
            lengths = list(map(len, texts[start:end]))
            scores = [(scale * each) ** CONFIDENCE for each in _spread(likely[start:end], lengths, share)]
            is_whole |= any(survey.signals[name][number] >= _NAMED for name in ("title is named", "title is mentioned"))
        for n, (section, index) in enumerate(own, start):
            if chance and (is_whole or n == start or any(signs[max(start, n - reach) : min(end, n + reach + 1)])):
                section.scores[index] = scores[n - start]


def _spread(likely: Sequence[float], sizes: Sequence[int], share: float) -> list[float]:
    """The chances of a passage's sentences, after a share of their sum has been divided again by their sizes."""
    rate = share * sum(likely) / max(1, sum(sizes))
    return [(1 - share) * chance + rate * size for chance, size in zip(likely, sizes, strict=True)]


def sentence_signals(texts: Sequence[str], owners: Sequence[int], survey: Survey, ranker: Ranker) -> Signals:
    """The signals of some sentences, which are in order. `owners` has the number of each one's passage."""
    query, titles, sizes = survey.query, survey.chains.titles, Counter(owners)
    matches = Matches(texts, query)
    by_term = _stands_out(matches.holders, owners)
    by_spelling = _stands_out(map(matches.index.containing, query.pieces()), owners)
    first = [not n or owners[n - 1] != owner for n, owner in enumerate(owners)]
    defines = [first[n] and bool(titles[owner]) for n, owner in enumerate(owners)]
    mentioned = survey.signals.get("title is mentioned")
    signals: Signals = {
        "passage": [math.log(survey.chances[owner] + _LEAST_CHANCE) for owner in owners],
        "has a term": [bool(found) for found in matches.counts],
        "match": [(one + other) / 2 for one, other in zip(by_term, by_spelling, strict=True)],
        "opens": [is_first and not defining for is_first, defining in zip(first, defines, strict=True)],
        "defines": defines,
        "defines a link": [mentioned[owner] if mentioned and defines[n] else 0.0 for n, owner in enumerate(owners)],
        **_links(matches, owners, survey),
        "names": [min(1, len(names(texts[n])) / _MANY_NAMES) if titles[owner] else 0 for n, owner in enumerate(owners)],
        "crowd": [math.log(sizes[owner]) for owner in owners],
    }
    return signals if ranker is LEXICAL else signals | {"meaning": ranker.rank(query.text, texts)}


def _stands_out(held: Iterable[Sequence[int]], owners: Sequence[int]) -> list[float]:
    """A match in which a term's weight is divided among the sentences of one passage that have it.

    A passage repeats its subject in many sentences, so the rest of the task decides between them.
    """
    scores = [0.0] * len(owners)
    for holders in held:
        weight, rivals = rarity(len(holders), len(owners)), Counter(map(owners.__getitem__, holders))
        for number in holders:
            scores[number] += weight / rivals[owners[number]]
    return scaled(scores)


def _links(matches: Matches, owners: Sequence[int], survey: Survey) -> Signals:
    """The sentences at the two ends of each link, by how likely the passage at the other end is."""
    reached, linking = [0.0] * len(owners), [0.0] * len(owners)
    titles, holders = survey.chains.titles, dict[str, list[int]]()
    for link in (link for links in survey.chains.links.values() for link in links):
        if link.name not in holders:
            holders[link.name] = matches.index.holders(link.name)
        is_title = link.name == titles[link.other]
        for number in holders[link.name]:
            if owners[number] == link.seed and is_title:
                linking[number] = max(linking[number], math.sqrt(survey.chances[link.other]))
            elif owners[number] == link.other and not is_title:
                strength = 1 if link.name == titles[link.seed] else link.rarity
                reached[number] = max(reached[number], strength * math.sqrt(survey.chances[link.seed]))
    return {"names a seed's name": reached, "names a title": linking}
