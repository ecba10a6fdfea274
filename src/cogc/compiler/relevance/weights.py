"""The weight of every signal, and how signals add up to a chance.

A signal is mostly from 0 to 1. It adds its value times its weight to the log odds that a passage, a chat turn or a
sentence is needed. `benchmarks/fit_weights.py` fits the first three tables and writes their numbers.
"""

import math
from collections.abc import Mapping, Sequence
from operator import mul

Signals = dict[str, Sequence[float]]

PASSAGE = {
    "base": -4.63,
    "untitled match": 0.76,  # BM25, where no title says what the passage is about
    "best for a term": 6.84,  # no better passage has these terms of the task
    "has the task's name": 3.29,  # and few other passages do
    "title is named": 1.26,  # the task has most of its title's terms
    "title is quoted": 1.16,  # the task has its whole title, word for word
    "title is mentioned": 1.47,  # by a seed, which is one of the best passages
    "title has a name": 0.75,  # a name from a seed is part of its title
    "shares a name": 1.37,  # with a seed
    "shares a full name": 1.8,  # one of several words
    "links onward": 1.11,  # it names something that has the rest of the task's terms
}

TURN = {
    "base": -11.87,
    "match": 4.7,
    "spelling": 2.45,  # it has parts of the task's words
    "thread": 0.97,  # the turns around it match
    "opens a thread": 2.03,  # news comes first
    "tells": 2.08,  # speakers who tell of themselves state the facts, and the others react
}

SENTENCE = {
    "base": -1.89,
    "passage": 1.09,  # the logarithm of its passage's chance
    "match": 1.32,  # it has terms of the task that the rest of its passage lacks
    "opens": 0.95,  # it is the first of a passage with no title
    "defines": 0.71,  # it is the first under a title
    "defines a link": 1.01,  # and a seed mentions that title
    "names a seed's name": 1.26,  # it has the name through which its passage was reached
    "names a title": 0.22,  # of another likely passage
    "names": 0.48,  # how many names it has, under a title
    "crowd": -0.34,  # the logarithm of the number of sentences in its passage
}

# These are set by hand. The sets that may be fitted on have no classes, no dated notes and no chat between two people.
UNFITTED = {
    "speaker is meant": 2.5,  # the task names the speaker, or says "I" and the speaker is the user
    "answers a match": 2.5,  # the turn before is a question that matches
    "class": 1.5,  # C2 counts up, and C4 down
    "recent": 0.25,  # the newer source wins a close call
    "meaning": 4.0,  # the score of a ranker other than the lexical one
}

# The signals that tie a passage to the task, each with its least value. A passage with no tie would be padding.
TIES = {
    "match": 0.05,
    "meaning": 0.05,
    "thread": 0.15,
    "answers a match": 0.1,
    "title is mentioned": 0.05,
    "shares a name": 0.03,
    "speaker is meant": 1,
    "class": 1,
}


def weighted_sums(signals: Signals, weights: Mapping[str, float]) -> list[float]:
    """Each row's signals times their weights. A signal that has no weight counts for nothing."""
    used = [name for name in signals if name in weights]
    factors = [weights[name] for name in used]
    return [sum(map(mul, factors, row)) for row in zip(*(signals[name] for name in used), strict=True)]


def chances(signals: Signals, fitted: Mapping[str, float]) -> list[float]:
    """The chance that each row is needed, by one of the fitted tables."""
    return [1 / (1 + math.exp(-fitted["base"] - total)) for total in weighted_sums(signals, {**fitted, **UNFITTED})]
