"""Lines that differ from their template only in a number, such as the one slow request.

A sample shows what is usual after each label. The whole log is then searched for that label before a far larger
number, so no other line is ever parsed.
"""

import heapq
import re
from collections import defaultdict
from itertools import islice

from cogc.readers.logs.alarms import HEAD
from cogc.readers.logs.survey import Survey

# Less than a kind of event: the overview comes first.
_OUTLIER = 0.2
# A number is an outlier at this many times the top of the usual ones, and at no less than this.
_FAR = 5
_SAMPLED, _FEWEST_SAMPLES = 300, 12
# Steps of this share of the log fall in with no cycle of its lines.
_STEP = 0.6180339887
# Each label costs a search of the log.
_MOST_LABELS, _MOST_FOUND, _SHOWN = 8, 500, 2
# Where more of a template's lines than this are far out, its numbers have no usual size.
_RARE = 0.05

# A word and a quantity. A time, a date, an address and a hash are not quantities.
_MEASURE = re.compile(r'(?<!\w)([A-Za-z_]{2,30}+[ =:"]{1,3}+)(\d{1,12}+(?:\.\d{1,9}+)?+)(?![\d:./-]|[a-zA-Z]++\d)')


def outlier_lines(log: Survey) -> dict[int, float]:
    """The lines with a number far above the usual for their template, each with its weight."""
    weights: dict[int, float] = {}
    for (template, label), usual in _samples(log):
        fence = _FAR * max(1, int(sorted(usual)[-1 - len(usual) // 20]) + 1)
        found = _above(log, template, label, fence)
        if len(found) <= max(1, _RARE * log.alike(template)):
            largest = heapq.nlargest(_SHOWN, found, key=found.__getitem__)
            weights |= {line: _OUTLIER / rank for rank, line in enumerate(largest, 1)}
    return weights


def _samples(log: Survey) -> list[tuple[tuple[int, str], list[float]]]:
    """The commonest pairs of a template and a label, each with some of its numbers."""
    samples: defaultdict[tuple[int, str], list[float]] = defaultdict(list)
    for line in sorted({int(n * _STEP % 1 * len(log.lines)) for n in range(_SAMPLED)}):
        start, end = log.lines.span(line)
        for label, number in _MEASURE.findall(log.lines.text, start, min(end, start + HEAD)):
            samples[log.templates.of(line), label].append(float(number))
    enough = (item for item in samples.items() if len(item[1]) >= _FEWEST_SAMPLES)
    return heapq.nlargest(_MOST_LABELS, enough, key=lambda item: len(item[1]))


def _above(log: Survey, template: int, label: str, fence: int) -> dict[int, float]:
    """The template's lines in which the label comes before a number over the fence, with that number."""
    digits = str(fence)
    large = re.compile(rf"{re.escape(label)}(?:[{digits[0]}-9]|[1-9]\d)\d{{{len(digits) - 1}}}")
    text, found = log.lines.text, {}
    for hit in islice(large.finditer(text), _MOST_FOUND):
        line, measure = log.lines.at(hit.start()), _MEASURE.match(text, hit.start())
        if measure and float(measure[2]) > fence and log.templates.of(line) == template:
            found[line] = float(measure[2])
    return found
