"""What a log holds besides its failures: one line of each template, and lines whose numbers stand out."""

import heapq
from collections import Counter, defaultdict

from cogc.language.failures import HEAD
from cogc.readers.lines import ORDINARY
from cogc.readers.logs.scan import LogScan
from cogc.readers.notable import FEW, SAMPLED, Weight, are_quantities, standing_out, word_columns
from cogc.readers.units import CHARACTERS_A_TOKEN, Reading
from cogc.text.terminal import displayed

# The weight of each template in a service's log. It is half that of a failure.
_EVENT = 0.5
# If the run failed and the overview weighs less than this, it is left out as noise.
_LEAST = 0.01
# The share of its weight that a template keeps however common it is.
_COMMON = 0.75


def overview_lines(log: LogScan, budget: int, *, failed: bool) -> dict[int, float]:
    """The first line of each template with its weight, as many as could be shown."""
    firsts = sorted(log.templates.first.values())
    templates = [line for line in firsts if log.templates.of(line) == line]
    has_events = is_service(log)
    weight = _EVENT if has_events else _overview_weight(log, templates, budget)
    if failed and weight < _LEAST:
        return {}
    weight = weight if failed else max(weight, ORDINARY)
    sizes, most = log.templates.sizes, budget // 4 + 1
    # If not all templates can be offered, take those with over a twentieth of the lines, and then the rarest.
    offered = heapq.nsmallest(most, templates, key=lambda each: (20 * sizes[each] < len(log.lines), sizes[each]))
    weights = {each: weight * (_COMMON + (1 - _COMMON) / max(1, sizes[each])) for each in offered}
    # A template of only a few wordings also offers the first line of each other one.
    variants = [line for line in firsts if line not in weights and log.templates.of(line) in weights]
    counts = Counter(map(log.templates.of, variants))
    weights |= {line: weight * _COMMON / 2 for line in variants if counts[log.templates.of(line)] <= FEW}
    if not (failed or has_events):
        # These repeats may be data, such as a list of names, so what is left of the budget shows more of them.
        weights = {line: _LEAST / (1 + line) for line in range(min(most, len(log.lines)))} | weights
    return {line: weight for line, weight in weights.items() if any(map(str.isalnum, log.message(line)[:HEAD]))}


def is_service(log: LogScan) -> bool:
    """Whether most lines are a service's records, rather than the output of a test run or a build."""
    sampled = range(0, len(log.lines), len(log.lines) // SAMPLED + 1)
    return 2 * sum(map(log.is_record, sampled)) > len(sampled)


def _overview_weight(log: LogScan, firsts: list[int], budget: int) -> float:
    """The weight of a template in a build's or a test run's output.

    It is high only if the templates stand for many lines each, and nearly all of them would fit.
    """
    tokens = sum(Reading.gap_cost + (end - start) / CHARACTERS_A_TOKEN for start, end in map(log.lines.span, firsts))
    repetition = 1 - len(firsts) / len(log.lines)
    return _EVENT * min(1, budget / tokens) ** 2 * repetition**4


def outlier_lines(log: LogScan) -> dict[int, float]:
    """The lines with a rare code or an outlying number for their template, each with its weight."""
    found: dict[int, float] = {}
    for first, block in log.lines.blocks():
        lines = displayed(block).split("\n")
        alike: defaultdict[int, list[int]] = defaultdict(list)
        for line, wording in enumerate(log.templates.wordings[first : first + len(lines)], first):
            alike[wording].append(line)
        for holders in alike.values():
            columns = word_columns([lines[line - first][:HEAD] for line in holders], holders)
            found |= standing_out(column for column in columns if are_quantities(column[2]))
    odd = heapq.nlargest(FEW, found, key=found.__getitem__)
    return {line: found[line] * _EVENT * _COMMON for line in odd if found[line] > Weight.hint}
