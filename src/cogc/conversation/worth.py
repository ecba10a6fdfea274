"""Which lines of earlier turns the next steps are likely to need.

A worth is roughly the chance of being needed. A value that the agent has just typed is worth 1.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from cogc.compiler.plugins import Ranker
from cogc.conversation.lines import Line
from cogc.text.values import is_number

# A value that was typed is likelier to be typed again than one that was only shown.
_USE = {"call": 1.0, "user": 1.0, "assistant": 0.7, "result": 1.0}
# A passage's values of one sort are alternatives, and the line that matches best takes the largest share of their
# worth. A passage may hold this many before they have to share at all, and sharing costs less than in proportion.
_FEW = {"call": 8, "user": 8, "assistant": 4, "result": 1}
_CROWDING = 0.7
# A value's claim to its share: this much, plus its line's match to this power, so that only a close match stands out.
_UNMATCHED, _SHARP = 0.05, 3
# A mention counts for half once this many messages have followed it, and never for less than the floor.
_HALF_LIFE, _FLOOR = 12, 0.1
# An id or path cannot be guessed or worked out again. A name in code often can, and a quantity is seldom copied.
_ID, _PATH, _NAME, _QUANTITY = 3.0, 2.0, 0.5, 0.05
_OPAQUE = re.compile(r"\d{6,}|(?=.*[A-Za-z])(?=.*\d)[\w-]{5,}|\d{4}-\d\d-\d\d")
_TIME = re.compile(r"\d:\d\d")
# A line that matches what is being talked about multiplies its values' worth by up to this much more.
_MATCH_GAIN = 3
# What a line is worth apart from its values: for who said it, and for matching what is being talked about.
_SAID = {"user": 0.3, "assistant": 0.02, "call": 0.0, "result": 0.0}
# What was said fades more slowly than a value does.
_SAID_FADES = 0.3
_MATCH = {"user": 0.3, "assistant": 0.3, "call": 0.1, "result": 0.1}
# "Sure!" and its like say nothing.
_SHORTEST_SENTENCE = 20


def matches(query: str, lines: Sequence[Line], ranker: Ranker) -> list[float]:
    """Each line's match, from 0 to 1. Prose echoes prose, so it is ranked apart, or it would hide the best record."""
    scores = [0.0] * len(lines)
    for is_prose in (True, False):
        group = [n for n, line in enumerate(lines) if line.passage.is_prose == is_prose]
        for n, score in zip(group, ranker.rank(query, [lines[n].text for n in group]), strict=True):
            scores[n] = score
    return scores


def value_worths(lines: Sequence[Line], matched: Sequence[float], now: int) -> dict[str, float]:
    """Each exact value's worth, from who mentioned it, how often, how lately and in what line."""
    worths: defaultdict[str, float] = defaultdict(float)
    for passage, group in groupby(zip(lines, matched, strict=True), key=lambda pair: pair[0].passage):
        best: dict[str, float] = {}
        for line, match in group:
            for value in line.values:
                best[value] = max(best.get(value, 0), match)
        rivals: defaultdict[str, float] = defaultdict(float)
        for value, match in best.items():
            rivals[_sort(value)] += _UNMATCHED + match**_SHARP
        weight = _USE[passage.voice] * _recency(passage.index, now)
        for value, match in best.items():
            share = _FEW[passage.voice] * (_UNMATCHED + match**_SHARP) / rivals[_sort(value)]
            worths[value] += weight * min(1, share) ** _CROWDING * (1 + _MATCH_GAIN * match)
    return {value: worth * _distinctness(value) for value, worth in worths.items()}


def line_worths(lines: Sequence[Line], matched: Sequence[float], now: int) -> list[float]:
    return [
        _SAID[line.passage.voice] * _recency(line.passage.index, now) ** _SAID_FADES
        + _MATCH[line.passage.voice] * match**2
        if len(line.text) >= _SHORTEST_SENTENCE or not line.text.isascii()
        else 0.0
        for line, match in zip(lines, matched, strict=True)
    ]


def is_id(value: str) -> bool:
    return _OPAQUE.fullmatch(value) is not None


@functools.lru_cache(maxsize=4096)
def _sort(value: str) -> str:
    """Values of one sort are alternatives: order numbers, say, or paths."""
    if is_id(value):
        return value.rpartition("_")[0] or str(len(value))
    return "/" if "/" in value else "" if is_number(value) else "_"


def _recency(index: int, now: int) -> float:
    return _FLOOR + (1 - _FLOOR) * _HALF_LIFE / (_HALF_LIFE + now - index)


def _distinctness(value: str) -> float:
    if is_id(value):
        return _ID
    return _QUANTITY if is_number(value) or _TIME.search(value) else _PATH if "/" in value else _NAME
