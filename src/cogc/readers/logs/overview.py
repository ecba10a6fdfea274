"""What a log holds besides its failures: one line of each template, and lines whose numbers stand out."""

import heapq
import re
from collections import defaultdict
from itertools import islice

from cogc.language.failures import HEAD
from cogc.readers.lines import ORDINARY
from cogc.readers.logs.scan import LogScan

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


# Less than a kind of event: the overview comes first.
_OUTLIER = 0.2
# A number is an outlier at this many times the top of the usual ones, and at no less than this.
_FAR = 5
_LINES_SAMPLED, _FEWEST_SAMPLES = 300, 12
# Steps of this share of the log fall in with no cycle of its lines.
_STEP = 0.6180339887
# Each label costs a search of the log.
_MOST_LABELS, _MOST_FOUND, _SHOWN = 8, 500, 2
# Where more of a template's lines than this are far out, its numbers have no usual size.
_RARE = 0.05

# A word and a quantity. A time, a date, an address and a hash are not quantities.
_MEASURE = re.compile(r'(?<!\w)([A-Za-z_]{2,30}+[ =:"]{1,3}+)(\d{1,12}+(?:\.\d{1,9}+)?+)(?![\d:./-]|[a-zA-Z]++\d)')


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
    """The lines with a number far above the usual for their template, each with its weight.

    A sample shows what is usual after each label. The whole log is then searched for that label before a far larger
    number, so no other line is ever parsed.
    """
    weights: dict[int, float] = {}
    for (template, label), usual in _samples(log):
        fence = _FAR * max(1, int(sorted(usual)[-1 - len(usual) // 20]) + 1)
        found = _above(log, template, label, fence)
        if len(found) <= max(1, _RARE * log.alike(template)):
            largest = heapq.nlargest(_SHOWN, found, key=found.__getitem__)
            weights |= {line: _OUTLIER / rank for rank, line in enumerate(largest, 1)}
    return weights


def _samples(log: LogScan) -> list[tuple[tuple[int, str], list[float]]]:
    """The commonest pairs of a template and a label, each with some of its numbers."""
    samples: defaultdict[tuple[int, str], list[float]] = defaultdict(list)
    for line in sorted({int(n * _STEP % 1 * len(log.lines)) for n in range(_LINES_SAMPLED)}):
        start, end = log.lines.span(line)
        for label, number in _MEASURE.findall(log.lines.text, start, min(end, start + HEAD)):
            samples[log.templates.of(line), label].append(float(number))
    enough = (item for item in samples.items() if len(item[1]) >= _FEWEST_SAMPLES)
    return heapq.nlargest(_MOST_LABELS, enough, key=lambda item: len(item[1]))


def _above(log: LogScan, template: int, label: str, fence: int) -> dict[int, float]:
    """The template's lines in which the label comes before a number over the fence, with that number."""
    digits = str(fence)
    large = re.compile(rf"{re.escape(label)}(?:[{digits[0]}-9]|[1-9]\d)\d{{{len(digits) - 1}}}")
    text, found = log.lines.text, {}
    for hit in islice(large.finditer(text), _MOST_FOUND):
        line, measure = log.lines.at(hit.start()), _MEASURE.match(text, hit.start())
        if measure and float(measure[2]) > fence and log.templates.of(line) == template:
            found[line] = float(measure[2])
    return found
