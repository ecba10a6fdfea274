"""The weight of every signal, and how signals add up to a chance.

A signal is mostly from 0 to 1. It adds its value times its weight to the log odds that a passage, a chat turn or a
sentence is needed. `benchmarks/fit_weights.py` fits the first three tables and writes their numbers.
"""

import math
from collections.abc import Mapping, Sequence

Signals = dict[str, Sequence[float]]

PASSAGE = {
    "base": -4.68,
    "untitled match": 0.74,  # BM25, where no title says what the passage is about
    "phrases": 0.6,  # it has the task's terms in the task's order
    "best for a term": 6.32,  # no better passage has these terms of the task
    "has the task's name": 2.94,  # and few other passages do
    "title is named": 1.25,  # the task has most of its title's terms
    "title is quoted": 1.05,  # the task has its whole title, word for word
    "title is mentioned": 1.46,  # by a seed, which is one of the best passages
    "title has a name": 0.72,  # a name from a seed is part of its title
    "shares a name": 1.38,  # with a seed
    "shares a full name": 1.77,  # one of several words
    "links onward": 1.06,  # it names something that has the rest of the task's terms
}

TURN = {
    "base": -11.85,
    "match": 4.18,
    "phrases": 1.09,
    "spelling": 2.04,  # it has parts of the task's words
    "thread": 0.68,  # the turns around it match
    "opens a thread": 1.88,  # news comes first
    "tells": 2.26,  # speakers who tell of themselves state the facts, and the others react
}

SENTENCE = {
    "base": -1.94,
    "passage": 1.11,  # the logarithm of its passage's chance
    "match": 1.3,  # it has terms of the task that the rest of its passage lacks
    "length": 0.07,  # the logarithm of its length: a fragment says little
    "opens": 0.93,  # it is the first of a passage with no title
    "defines": 0.71,  # it is the first under a title
    "defines a link": 1.03,  # and a seed mentions that title
    "names a seed's name": 1.21,  # it has the name through which its passage was reached
    "names a title": 0.27,  # of another likely passage
    "names": 0.34,  # how many names it has, under a title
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


def chances(signals: Signals, fitted: Mapping[str, float]) -> list[float]:
    """The chance that each row is needed, by one of the fitted tables. A signal of another table counts for nothing."""
    weights = {**fitted, **UNFITTED}
    columns = ([weights[name] * value for value in values] for name, values in signals.items() if name in weights)
    return [1 / (1 + math.exp(-fitted["base"] - sum(row))) for row in zip(*columns, strict=True)]
