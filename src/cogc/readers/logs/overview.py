"""What a log holds besides its failures: one line of each template, and lines whose numbers stand out."""

import heapq
import re
from collections import defaultdict

from cogc.language.failures import HEAD
from cogc.readers.lines import ORDINARY
from cogc.readers.logs.scan import LogScan
from cogc.readers.notable import Weight, are_quantities, standing_out, word_columns
from cogc.text.terminal import displayed

# A kind of event in a service's log is worth half a failure.
_EVENT = 0.5
# Beside a failure, an overview worth less than this is a random sample of noise.
_LEAST = 0.01
# How much of that a template keeps however common it is.
_COMMON = 0.75
# Lines of one template with other names in them, for a budget that has room. More than this are only a list of names.
_VARIANTS = 8
_WORD = re.compile(r"\w")
_SAMPLED = 40
_CHARACTERS_A_TOKEN, _GAP_CHARACTERS = 3, 20
# Lines that stand out from their template: the share of their weight that they keep, and the most that are offered.
_ODD, _MOST_ODD = 0.4, 8


def overview_lines(log: LogScan, budget: int, *, failed: bool) -> dict[int, float]:
    """The first line of each template with its weight, as many as could be shown."""
    firsts: defaultdict[int, list[int]] = defaultdict(list)
    for line in sorted(log.templates.first.values()):
        firsts[log.templates.of(line)].append(line)
    has_events = is_service(log)
    worth = _EVENT if has_events else _worth(log, [lines[0] for lines in firsts.values()], budget)
    if failed and worth < _LEAST:
        return {}
    worth = worth if failed else max(worth, ORDINARY)
    sizes, most = log.templates.sizes, budget // 4 + 1
    # Where not all can be offered: the few that make up most of the log, and then the rarest.
    templates = heapq.nsmallest(most, firsts, key=lambda each: (20 * sizes[each] < len(log.lines), sizes[each]))
    weights = {firsts[each][0]: worth * (_COMMON + (1 - _COMMON) / max(1, sizes[each])) for each in templates}
    for each in templates:
        if len(variants := firsts[each][1:]) <= _VARIANTS:
            weights |= dict.fromkeys(variants, worth * _COMMON / 2)
    if not (failed or has_events):
        # These repeats may be data, such as a list of names, so what is left of the budget shows more of them.
        weights = {line: _LEAST / (1 + line) for line in range(min(most, len(log.lines)))} | weights
    return {line: weight for line, weight in weights.items() if _WORD.search(log.message(line))}


def is_service(log: LogScan) -> bool:
    """Whether most lines are a service's records, rather than the output of a test run or a build."""
    sampled = range(0, len(log.lines), len(log.lines) // _SAMPLED + 1)
    return 2 * sum(map(log.is_record, sampled)) > len(sampled)


def _worth(log: LogScan, firsts: list[int], budget: int) -> float:
    """Of other output an overview is worth having if it folds many lines, and if nearly all of it would fit."""
    size = sum(end - start + _GAP_CHARACTERS for start, end in map(log.lines.span, firsts)) / _CHARACTERS_A_TOKEN
    repetition = 1 - len(firsts) / len(log.lines)
    return _EVENT * min(1, budget / size) ** 2 * repetition**4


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
    odd = heapq.nlargest(_MOST_ODD, found, key=found.__getitem__)
    return {line: _ODD * found[line] for line in odd if found[line] > Weight.hint}
