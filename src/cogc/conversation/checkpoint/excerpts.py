"""Lines of calls and of their output, scored by the exact values that the next steps are likely to need.

A value's score is roughly its chance of being needed. One that the agent has just typed scores 1.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from cogc.compiler.pack import Section
from cogc.compiler.plugins import Ranker
from cogc.conversation.checkpoint.quotations import Quotation, is_id, quotation_of
from cogc.conversation.history.steps import Step, as_text, label
from cogc.text.strings import one_line
from cogc.text.values import is_number

EXCERPTS = "EXCERPTS"


class _Mention(NamedTuple):
    """What one mention adds to a value's score. Over `few` values of one `_sort` in a text share the weight."""

    weight: float
    few: int


_TYPED = _Mention(weight=1, few=8)
_MENTIONS = {"call": _TYPED, "user": _TYPED, "result": _Mention(weight=1, few=1), "file": _Mention(weight=0.2, few=1)}
_SAID = _Mention(weight=0.7, few=4)


class _Weights(NamedTuple):
    # An id or a path cannot be guessed or worked out again. A name in code often can, and a quantity is seldom copied.
    id: float = 3.0
    path: float = 1.5
    name: float = 0.8
    quantity: float = 0.05
    # Values of one sort compete for the weight. Each has this base strength, and more if its line matches the topic.
    unmatched: float = 0.05
    # A value's share of the weight is raised to this power, so that sharing costs it less than in proportion.
    crowding: float = 0.7
    # If a value's line matches the topic, its score is multiplied by up to 1 plus this.
    match_gain: float = 3.0
    # The factor for the output of a command or a search, once the agent has acted on it.
    acted_on: float = 0.05
    # A mention counts for half once this many messages have followed it, and never for less than the floor.
    half_life: int = 12
    floor: float = 0.15


_WEIGHTS = _Weights()
_FRESH_STEPS = 8
# In characters. `_LONGEST_SUBJECT` is for a call's label in a title, and `_SHORT_LINE` for `add_lead_ins`.
_LONGEST_SUBJECT, _SHORT_LINE = 80, 110


def step_quotations(step: Step, root: str = "") -> Iterator[Quotation]:
    """A step's arguments and its output. Of an edit, only the new text is offered: the old is gone from the file."""
    use = step.use
    if use.action == "write" and not use.command and use.written:
        if step.edited:
            new = "\n".join(change.new for change in use.changes())
            yield Quotation(step.called, "call", one_line(f"written to {use.written[0]}"), new)
        return
    given = use.command or "\n".join(f"{key}: {as_text(value)}" for key, value in use.options.items())
    if use.command or use.action not in ("read", "search"):
        yield Quotation(step.called, "call", one_line(f"call of {use.tool}"), given)
    yield Quotation(step.index, "file" if use.file_shown else "result", output_title(step, root), step.output)


def output_title(step: Step, root: str) -> str:
    return f"output of {one_line(label(step.use, root).replace(': ', ' ', 1), _LONGEST_SUBJECT) or 'a tool'}"


def latest_output(steps: Sequence[Step], root: str, folded: range, characters: int) -> dict[Quotation, float]:
    """The latest calls and outputs, each with a score factor. Those with 0 are not quoted, but their values count."""
    found, is_edited_since = {}, False
    for age, step in enumerate(reversed(steps)):
        action = step.use.action
        if characters <= 0:
            break
        if step.author != "tool" or action in ("plan", "todo"):
            continue
        # A file or a diff can be read again, and scraps of it mislead. The list of calls says how a test went.
        is_quoted = not (step.is_test or action in ("read", "write") or step.output.startswith("diff --git "))
        is_quoted = is_quoted and step.index in folded and not (step.failed and (is_edited_since or action == "search"))
        # An agent acts on a search or a command at once, whereas a record may be needed much later.
        factor = _WEIGHTS.acted_on if action in ("run", "search") and age >= _FRESH_STEPS else 1.0
        for quotation in reversed(list(step_quotations(step, root))):
            is_listed = quotation.voice == "call" and (step.use.command or len(quotation.text) <= len(step.label))
            found[quotation] = factor if is_quoted and not is_listed else 0
            if step.index in folded:
                characters -= len(quotation.text)
        is_edited_since = is_edited_since or bool(step.edited)
    return dict(reversed(found.items()))


def cover(section: Section, scores: Mapping[str, float], factors: Sequence[float]) -> None:
    """Set `section.covers`, so that a unit earns the scores of those of its values that no other unit has shown."""
    section.covers = {
        number: covered
        for number, (found, factor) in enumerate(zip(quotation_of(section).values, factors, strict=True))
        if factor and (covered := tuple((v, factor * scores[v]) for v in dict.fromkeys(found) if v in scores))
    }


def add_lead_ins(quotation: Quotation) -> None:
    """A short line with values needs the line before it, if that has none: it usually says what they are."""
    lines = quotation.lines
    for number, (before, values) in enumerate(pairwise(quotation.values), 1):
        if values and not before and len(lines[number]) <= _SHORT_LINE and any(map(str.isalpha, lines[number - 1])):
            quotation.need(number, number - 1)


def matches(query: str, quotations: Sequence[Quotation], ranker: Ranker) -> dict[Quotation, list[float]]:
    """Each unit's match to the query, from 0 to 1. Prose is ranked separately, or it would outrank every record."""
    found: dict[Quotation, list[float]] = {}
    for is_prose in (True, False):
        group = [quotation for quotation in quotations if quotation.flowing == is_prose]
        scores = iter(ranker.rank(query, [line for quotation in group for line in quotation.lines]))
        found |= {quotation: [next(scores) for _ in quotation.units] for quotation in group}
    return found


def value_scores(matched: Mapping[Quotation, Sequence[float]], now: int, *, ids_only: bool = False) -> dict[str, float]:
    """Each exact value's score, from who mentioned it, how often, how lately and in what line."""
    scores: defaultdict[str, float] = defaultdict(float)
    for quotation, line_matches in matched.items():
        best: dict[str, float] = {}
        for values, match in zip(quotation.ids if ids_only else quotation.values, line_matches, strict=True):
            for value in values:
                best[value] = max(best.get(value, 0), match)
        # The cube lets only a close match stand out among its rivals.
        strengths = {value: _WEIGHTS.unmatched + match**3 for value, match in best.items()}
        rivals: defaultdict[str, float] = defaultdict(float)
        for value, strength in strengths.items():
            rivals[_sort(value)] += strength
        mention = _MENTIONS.get(quotation.voice, _SAID)
        weight = mention.weight * recency(quotation.index, now)
        for value, match in best.items():
            share = min(1, mention.few * strengths[value] / rivals[_sort(value)])
            scores[value] += weight * share**_WEIGHTS.crowding * (1 + _WEIGHTS.match_gain * match)
    return {value: score * _distinctness(value) for value, score in scores.items()}


def recency(index: int, now: int) -> float:
    return _WEIGHTS.floor + (1 - _WEIGHTS.floor) * _WEIGHTS.half_life / (_WEIGHTS.half_life + now - index)


@functools.lru_cache(maxsize=4096)
def _sort(value: str) -> str:
    """A key for a value's sort, such as order numbers or paths. Values of one sort compete for a score."""
    if is_id(value):
        return value.rpartition("_")[0] or str(len(value))
    return "/" if "/" in value else "" if is_number(value) else "_"


def _distinctness(value: str) -> float:
    if is_id(value):
        return _WEIGHTS.id
    is_time = value[0].isdigit() and ":" in value
    return _WEIGHTS.quantity if is_number(value) or is_time else _WEIGHTS.path if "/" in value else _WEIGHTS.name
