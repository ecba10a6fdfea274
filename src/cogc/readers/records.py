"""Regular output in a layout that no other reader knows: a list of like lines, or records of several lines.

Records are compared word by word, so the one that failed or was deleted is shown, with the line that names it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from cogc.language.failures import FAILURE, HEAD, cues, failure_reports, severity
from cogc.readers.context import MOST_LINES, Context, is_form, labels_of, record_starts
from cogc.readers.lines import LineReading, Lines, line_units
from cogc.readers.logs.reader import without_asking
from cogc.readers.logs.scan import TIME, wordings
from cogc.readers.notable import FEW, USUAL, Weight, odd_lines, standing_out, strongest, usual_words, weigh
from cogc.readers.prose import is_prose
from cogc.readers.units import Focus, Reading
from cogc.readers.weights import QUERY_WEIGHT, by_length, decayed, holding, matches, needles
from cogc.text.strings import to_bytes
from cogc.text.terminal import displayed

# Confidences for `detect`. Records of `label: value` fields beat code that has no file name, other records beat any
# log, and a list beats only a log that was recognised by its repetition.
_FORM, _RECORDS, _LIST = 0.76, 0.7, 0.56
# A list has at least this many lines. It may have twice as many lines of other shapes, such as a header and totals.
_FEWEST = 10
# A line gets this share of its record's weight, unless it stands out or matches the query.
_DETAIL = 0.3


class RecordsReader:
    name = "records"

    def detect(self, sample: str, path: str) -> float:
        lines = displayed(sample).split("\n")[:-1]
        if len(lines) < _FEWEST:
            return 0.0
        # Sentences, and the sections of a document, may also open alike.
        if is_prose(sample):
            return _LIST if 2 * len(usual_words(lines)) * len(lines) > len(sample.split()) else 0.0
        starts = record_starts(labels_of(lines))
        has_records = bool(starts) and not failure_reports(sample)
        if has_records and is_form(lines):
            return _FORM
        if "\n## " in sample:
            return 0.0
        # Whether it is a list, or has long records, shows only in the whole text.
        return _RECORDS if has_records and not TIME.search(lines[starts[0]]) else _LIST

    def read(self, text: str, focus: Focus) -> Reading | None:
        index = Lines(text)
        if not _FEWEST <= len(index) <= MOST_LINES:
            return None
        lines = [line[:HEAD] for line in displayed(text).split("\n")[: len(index)]]
        labels = labels_of(lines)
        starts = record_starts(labels)
        records = _records(len(lines), starts) if starts else [range(line, line + 1) for line in _items(lines, labels)]
        inside = {line for record in records for line in record}
        others = [line for line in range(len(lines)) if line not in inside and lines[line].strip()]
        if not records or (len(others) > 2 * _FEWEST and (not starts or failure_reports(text))):
            return None
        unusual = _odd_fields(lines, labels, records) if starts else _odd_items(lines, sorted(inside))
        odd = strongest(unusual, _alarms(lines))
        context = Context(index, lines.__getitem__, starts)
        weights = _weights(lines, records, context.naming, odd, focus)
        weights |= {line: Weight.first / (1 + min(n, len(others) - 1 - n)) for n, line in enumerate(others)}
        weights = {line: by_length(weight, len(" ".join(lines[line].split()))) for line, weight in weights.items()}
        needs = context.needs(weights)
        if starts:
            _keep_whole(index, records, needs, focus.budget)
        else:
            _keep_header(records[0].start, inside, needs)
        units = line_units(index, weights, needs, focus.budget, {})
        shown = (replace(unit, shown=index.shown(line)) if "\x1b" in text else unit for line, unit in units.items())
        reading = LineReading(text, shown, focus)
        reading.query_weight = QUERY_WEIGHT
        return reading


def _keep_whole(index: Lines, records: list[range], needs: dict[int, list[int]], budget: int) -> None:
    """A record of no more characters than the budget has tokens is shown whole or not at all."""
    for record in records:
        if record.start in needs and index.starts[record.stop] - index.starts[record.start] <= budget:
            needs[record.start] += (line for line in record if line in needs)


def _keep_header(first: int, items: set[int], needs: dict[int, list[int]]) -> None:
    """Make every item need the list's header.

    That is the first item or one of the two lines above, so all three come.
    """
    top = [line for line in range(first - 2, first + 1) if line in needs]
    for line in (items & needs.keys()).union(top):
        needs[line] += top


def _items(lines: Sequence[str], labels: Sequence[str]) -> list[int]:
    """The lines of a list, which share a label, their number of words or a word. Nothing if too few are alike."""
    filled = [line for line in range(len(lines)) if labels[line]]
    sizes = [len(line.split()) for line in lines]
    common = usual_words([lines[line] for line in filled])
    sharing = [common[0] in text or text for text in lines] if common else labels
    for shapes in (labels, sizes, sharing):
        for usual, count in Counter(shapes[line] for line in filled).most_common(1):
            if count >= max(_FEWEST, USUAL * len(filled)):
                alike = [line for line in filled if shapes[line] == usual]
                return (
                    alike if len(filled) - count <= 2 * _FEWEST else [n for n in filled if alike[0] <= n <= alike[-1]]
                )
    return []


def _records(count: int, starts: Sequence[int]) -> list[range]:
    """Each record's lines. One that runs far over the usual length is cut, since other output has come in between."""
    lengths = sorted(stop - start for start, stop in pairwise(starts))
    longest = 2 * lengths[len(lengths) // 2] + _FEWEST
    return [range(start, min(stop, start + longest)) for start, stop in pairwise([*starts, count])]


def _alarms(lines: Sequence[str]) -> Iterator[tuple[int, float]]:
    """The lines that report a failure. Data often has the words for one, so a mere mention does not count."""
    for line, cue in cues(to_bytes("\n".join(lines))).items():
        if severity(lines[line], cue, strict=False) == FAILURE:
            yield line, Weight.error


def _odd_items(lines: Sequence[str], items: list[int]) -> Iterator[tuple[int, float]]:
    """The items that stand out by a word or a number.

    Where there are few wordings, as in a log, a rare one does too.
    """
    yield from odd_lines(lines, items).items()
    worded = list(wordings(to_bytes("\n".join(lines[line] for line in items))))
    if len(set(worded)) ** 2 <= len(items):
        yield from standing_out([("", items, worded)]).items()


def _odd_fields(lines: Sequence[str], labels: Sequence[str], records: list[range]) -> Iterator[tuple[int, float]]:
    """Each line is compared with those that have its label. A rare label stands out too, and so does a rare length."""
    filled = [line for record in records for line in record if labels[line]]
    fields: defaultdict[str, list[int]] = defaultdict(list)
    for line in filled:
        fields[labels[line]].append(line)
    yield from ((line, weight) for line, weight in odd_lines(labels, filled).items() if len(fields[labels[line]]) < FEW)
    for alike in fields.values():
        yield from odd_lines(lines, alike).items()
    if len(lengths := Counter(map(len, records))) <= FEW:
        yield from ((record.start, Weight.rare) for record in records if lengths[len(record)] == 1)


def _weights(
    lines: Sequence[str], records: list[range], naming: list[int], odd: dict[int, float], focus: Focus
) -> dict[int, float]:
    """A weight for each line of the records that could fit the budget."""
    focus = replace(focus, query=without_asking(focus.query))
    notable = {place: max(odd.get(line, 0.0) for line in record) for place, record in enumerate(records)}
    scores = weigh(("\n".join(lines[each.start : each.stop]) for each in records), len(records), notable, focus)
    if naming:
        # The record that the query names goes before those that only mention it.
        names = (" ".join(lines[each[place]] for place in naming if place < len(each)) for each in records)
        for place, weight in matches(names, focus):
            scores[place] += 2 * weight
    wanted, weights = needles(focus.query), {}
    for record, score in zip(records, scores, strict=True):
        if score:
            for place, line in enumerate(record):
                if lines[line].strip():
                    weights[line] = max(odd.get(line, 0.0), decayed(_DETAIL * score, place))
            # Each word of the query singles out the first line of the record that has it.
            lowered = [lines[line].lower() for line in record]
            weights |= {record[place]: score for needle in wanted for place in holding(needle, lowered)[:1]}
            if len(record) == 1:
                weights[record.start] = score
    return weights
