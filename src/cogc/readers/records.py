"""Regular output in a layout that no other reader knows: a list of like lines, or records of several lines.

Records are compared word by word, so the one that failed or was deleted is shown, with the line that names it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from cogc.language.failures import FAILURE, HEAD, cues, failure_reports, severity
from cogc.readers.context import MOST_LINES, Context, is_form, labels_of, record_starts
from cogc.readers.lines import LineReading, Lines, as_shown, line_units
from cogc.readers.logs.reader import without_asking
from cogc.readers.logs.scan import TIME, wordings
from cogc.readers.notable import FEW, USUAL, Weight, odd_lines, standing_out, strongest, usual_words, weigh
from cogc.readers.prose import is_prose
from cogc.readers.units import Focus, Reading
from cogc.readers.weights import QUERY_WEIGHT, by_length, decayed, holding, matches, needles
from cogc.text.strings import to_bytes
from cogc.text.terminal import displayed

# A list has at least this many lines. It may have twice as many lines of other shapes, such as a header and totals.
_FEWEST = 10
# A line gets this share of its record's weight, unless it stands out or matches the query.
_DETAIL = 0.3


def are_forms(sample: str) -> bool:
    return is_form(_opening(sample)) and not (is_prose(sample) or failure_reports(sample))


def are_records(sample: str) -> bool:
    """Whether a text opens with multi-line records. Prose, Markdown and logs can look the same, and are ruled out."""
    starts = record_starts(labels_of(lines := _opening(sample)))
    return bool(starts) and not (
        is_prose(sample) or "\n## " in sample or TIME.search(lines[starts[0]]) or failure_reports(sample)
    )


def may_be_list(sample: str) -> bool:
    """A loose test, since only the whole text shows a list or long records. Prose passes if lines share most words."""
    if (lines := _opening(sample)) and is_prose(sample):
        return 2 * len(usual_words(lines)) * len(lines) > len(sample.split())
    return bool(lines) and "\n## " not in sample


def _opening(sample: str) -> list[str]:
    """The whole lines of a sample, unless they are too few."""
    lines = displayed(sample).split("\n")[:-1]
    return lines if len(lines) >= _FEWEST else []


def read(text: str, focus: Focus) -> Reading | None:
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
        # A record of no more characters than the budget has tokens is shown whole or not at all.
        for record in records:
            if record.start in needs and index.starts[record.stop] - index.starts[record.start] <= focus.budget:
                needs[record.start] += (line for line in record if line in needs)
    else:
        # A list's header is its first item or one of the two lines above, so every item needs all three.
        top = [line for line in range(records[0].start - 2, records[0].start + 1) if line in needs]
        for line in (inside & needs.keys()).union(top):
            needs[line] += top
    units = line_units(index, weights, needs, focus.budget)
    shown = (
        replace(unit, shown=as_shown(index.line(line))) if "\x1b" in text else unit for line, unit in units.items()
    )
    reading = LineReading(text, shown, focus)
    reading.query_weight = QUERY_WEIGHT
    return reading


def _items(lines: Sequence[str], labels: Sequence[str]) -> list[int]:
    """The lines of a list: those with the same label, word count or common word. Empty if too few are alike."""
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
    """The items that stand out by a word or a number, or by a rare wording where there are few wordings."""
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
