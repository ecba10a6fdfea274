"""Which folded lines the next steps are likely to need."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from cogc.conversation.lines import Line
from cogc.core.values import is_number

# A value that the agent typed is far likelier to be typed again than one that it was only shown.
_USE = {"call": 1.0, "user": 1.0, "assistant": 0.5, "result": 0.15}
# A mention counts for half once this many messages have followed it, and never for less than the floor.
_HALF_LIFE, _FLOOR = 12, 0.1
# Small numbers are mostly line numbers and counts. Long ones are ids.
_SMALL_NUMBER, _SHORTEST_ID = 0.05, 6
# What a line is worth apart from its values: for who said it, and for matching the task.
_SAID = {"user": 0.3, "assistant": 0.02, "call": 0.0, "result": 0.0}
_MATCH = 0.3


def recency(line: Line, now: int) -> float:
    return _FLOOR + (1 - _FLOOR) * _HALF_LIFE / (_HALF_LIFE + now - line.passage.index)


def value_worths(lines: Iterable[Line], now: int) -> dict[str, float]:
    """Each exact value's worth, from who mentioned it, how often and how lately. A passage counts once."""
    worths: defaultdict[str, float] = defaultdict(float)
    counted: set[str] = set()
    passage = None
    for line in lines:
        if line.passage is not passage:
            passage, counted = line.passage, set()
            weight = _USE[passage.voice] * recency(line, now)
        for value in line.values:
            if value not in counted:
                counted.add(value)
                worths[value] += weight
    return {value: worth * _distinctness(value) for value, worth in worths.items()}


def _distinctness(value: str) -> float:
    return _SMALL_NUMBER if len(value) < _SHORTEST_ID and is_number(value) else 1.0


def line_worths(lines: Sequence[Line], matches: Sequence[float], now: int) -> list[float]:
    return [
        _SAID[line.passage.voice] * recency(line, now) + _MATCH * match**2
        for line, match in zip(lines, matches, strict=True)
    ]
