"""How likely each sentence is to be needed."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from cogc.compiler.plugins import LEXICAL, Ranker
from cogc.compiler.relevance.query import Matches
from cogc.compiler.relevance.questions import names
from cogc.compiler.relevance.survey import Survey
from cogc.compiler.relevance.weights import Signals
from cogc.text.bm25 import rarity, scaled

# A sentence with this many names has the full signal.
_MANY_NAMES = 5
_USUAL_LENGTH = 120
# Added to a passage's chance before its logarithm is taken.
_LEAST_CHANCE = 1e-3


def sentence_signals(texts: Sequence[str], owners: Sequence[int], survey: Survey, ranker: Ranker) -> Signals:
    """The signals of some sentences, which are in order. `owners` has the number of each one's passage."""
    query, titles, sizes = survey.query, survey.chains.titles, Counter(owners)
    matches = Matches(texts, query)
    by_term, by_spelling = _stands_out(matches.holders(), owners), _stands_out(matches.piece_holders(), owners)
    first = [not n or owners[n - 1] != owner for n, owner in enumerate(owners)]
    defines = [first[n] and bool(titles[owner]) for n, owner in enumerate(owners)]
    mentioned = survey.signals.get("title is mentioned")
    signals: Signals = {
        "passage": [math.log(survey.chances[owner] + _LEAST_CHANCE) for owner in owners],
        "has a term": [bool(found) for found in matches.counts],
        "match": [(one + other) / 2 for one, other in zip(by_term, by_spelling, strict=True)],
        "length": [math.log(len(text) / _USUAL_LENGTH + 0.05) for text in texts],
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
