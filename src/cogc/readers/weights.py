"""Scoring that the readers share: decay by position, scaling by length, and query matches."""

import heapq
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence

from cogc.readers.units import Focus
from cogc.text.bm25 import rarity
from cogc.text.words import STOP_WORDS, stems, words

# The weight, for each character, of a block that matches the query. The selector ranks by score per token, so this puts
# such a block before an outline's signatures, however long it is.
TOUCHED = 0.005
# _MATCH is the weight of the best match for a query. QUERY_WEIGHT scales the ranker's score, and is kept small enough
# just to break ties: otherwise a word that every record has would lift all records above the errors.
_MATCH, QUERY_WEIGHT = 3.0, 0.15
# A needle is a search term. Each costs a pass over the text, so of a long query only the longest are used.
_MOST_NEEDLES = 48
_SHORT = 3
# The priorities of a line of totals, and of what a tool says among its records, such as "Permission denied".
TOTALS, COMPLAINT = 4.0, 2.0
# The place in a list at which an item's score has halved.
_HALVED_AT = 15
# In characters: the length at which a record's weight equals its priority, and the length of a gap's marker.
_USUAL_SIZE, _GAP_SIZE = 90, 24


def decayed(score: float, place: int) -> float:
    """An item's score at a place in its list, counted from 0."""
    return score / (1 + place / _HALVED_AT)


def by_length(priority: float, characters: int, gaps: int = 1) -> float:
    """A weight in proportion to length. The selector ranks by weight per token, so units then rank by priority."""
    return priority * (characters + _GAP_SIZE * gaps) / _USUAL_SIZE


def needles(query: str) -> list[str]:
    """The search terms of a query: for each word but the stop words, the prefix that all its forms share."""
    wanted = [word for word in words(query) if word not in STOP_WORDS]
    # A stem may end in a letter that some forms lack: "retry" gives "retri".
    found = {
        stem if word.startswith(stem) and not stem.endswith("i") else stem[:-1] or stem
        for word, stem in zip(wanted, stems(wanted), strict=True)
    }
    # Words are matched with their accents folded, but the text still has them.
    found |= {word for word in re.findall(r"\w+", query) if not word.isascii()}
    return sorted(found, key=lambda needle: (-len(needle), needle))[:_MOST_NEEDLES]


def matches(texts: Iterable[str], focus: Focus) -> list[tuple[int, float]]:
    """The places of the texts that the query singles out, each with its weight."""
    touches = touched(focus.query, texts) if focus.query else []
    best = heapq.nlargest(focus.budget, range(len(touches)), key=touches.__getitem__)
    return [(place, _MATCH * touches[place]) for place in best if touches[place]]


def touched(query: str, texts: Iterable[str]) -> list[float]:
    """For each text, from 0 to 1: how much of the query it holds, counting most the terms that few others hold."""
    wanted = needles(query)
    lowered = [text.lower() if wanted else "" for text in texts]
    scores = match_scores(wanted, [(0, lowered)], len(lowered))
    return [scores.get(place, 0.0) for place in range(len(lowered))]


def match_scores(wanted: Sequence[str], batches: Iterable[tuple[int, Sequence[str]]], count: int) -> dict[int, float]:
    """Scores as `touched` gives, by index, for the texts that match.

    Each batch is a pair: the index of its first text, and its texts in lower case.
    """
    holders = {needle: array("Q") for needle in wanted}
    for first, texts in batches:
        everything = "\n".join(texts)
        for needle, found in holders.items():
            if needle.lower() in everything:
                found.extend(first + place for place in holding(needle, texts))
    rarities = {needle: rarity(max(1, len(found)), count + 1) for needle, found in holders.items()}
    scores: defaultdict[int, float] = defaultdict(float)
    for needle, found in holders.items():
        for place in found:
            scores[place] += rarities[needle]
    best = max(scores.values(), default=0.0)
    # Scale all scores down if even the best text has only a small part of the query.
    quality = math.sqrt(best / max(sum(rarities.values()), rarity(1, count + 1))) if scores else 0.0
    return {place: (score / best) ** 2 * quality for place, score in scores.items()}


def holding(needle: str, texts: Sequence[str]) -> list[int]:
    """The indices of the lower-case texts with a needle. A number must match whole; a short word, at a word's start."""
    term = needle.lower()
    found = [n for n, text in enumerate(texts) if term in text]
    if term.isdigit() or (len(term) <= _SHORT and term.isascii()):
        apart = re.compile(rf"{term}(?<!\d{term})(?!\d)" if term.isdigit() else rf"{term}(?<![a-z]{term})")
        return [n for n in found if apart.search(texts[n])]
    return found
