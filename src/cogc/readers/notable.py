"""Which of many records stand out: errors, rare values, outliers, the first and the last."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from operator import itemgetter
from typing import Any

from cogc.language.failures import ERROR_FIELD, ERROR_WORD, HEAD, STATUS_FIELD, SUCCESS_FIELD, is_error
from cogc.readers.units import Focus
from cogc.readers.weights import decayed, matches


class Weight:
    """The weights that a record can get. If several apply, it gets the highest."""

    error = 0.9
    # The first record shows the shape, and the last shows how it ended.
    first, last = 0.7, 0.5
    rare, outlier = 0.6, 0.5
    # An error word in free text such as a title, or the first example of a common value.
    hint = 0.2
    # `repeated` is the floor for a repeated error. It is above `ordinary`, which decays down the list of records.
    repeated, ordinary = 0.08, 0.03


# Records are compared this many at a time, since their decoded fields take many times the memory of their text.
BATCH = 20_000
# A field is categorical if it averages at least this many records per value. A value is rare if its count is at most
# this share of that average.
_RECORDS_A_CATEGORY, _RARE_SHARE = 4, 0.3
# Take the range of the middle 90% of a column. An outlier lies outside it by this many times its width.
_FENCE = 1.5
# A small number. A field with fewer values is not compared, and only this many of its outliers stand out.
FEW = 8
_DEEPEST_FIELD = 4
# Something is usual if it holds for this share of the records or lines.
USUAL = 0.75
# The number of records or lines in a sample.
SAMPLED = 40
# The fewest lines or records of one kind (rows, hits, failed tests) that count as a pattern. Two may be chance.
FEWEST = 3

# Chinese and Japanese put no space between their own words and a name in Latin letters.
_WORD = re.compile(r"[A-Za-z]+|[^\W\dA-Za-z_]+")
# A number as people and tools write it, such as "$1,200.50", "9 000,5 kg" or "12ms".
_QUANTITY = re.compile(
    r"[$€£¥]?\s?(?P<whole>-?(?:[1-9]\d{0,2}(?P<group>[,.'\s])\d{3}(?:(?P=group)\d{3}){0,5}|\d{1,20}))"
    r"(?:[.,．](?P<fraction>\d{1,20}))?(?P<unit>\D{0,8})"
)
_HTTP_ERRORS = frozenset(map(str, range(400, 600)))
NO_DIGITS = dict.fromkeys(range(ord("0"), ord("9") + 1))

# A field's name, the records that have it, and their values.
Column = tuple[str, Sequence[int], Sequence[Any]]


def weigh(texts: Iterable[str], count: int, notable: Mapping[int, float], focus: Focus) -> list[float]:
    """A weight for each of `count` records. Ordinary ones too far down to fit the budget get 0."""
    weights = [decayed(Weight.ordinary, n) for n in range(min(count, focus.budget))]
    weights += [0.0] * (count - len(weights))
    if weights:
        weights[-1], weights[0] = Weight.last, Weight.first
    for place, weight in notable.items():
        weights[place] = max(weights[place], weight)
    for place, weight in matches(texts, focus):
        weights[place] += weight
    return weights


def standing_out(columns: Iterable[Column]) -> dict[int, float]:
    """The records of one batch that are errors, rare or outliers, each with its weight."""
    return strongest((holders[n], weight) for name, holders, values in columns for n, weight in _notable(name, values))


def columns_of(values: Sequence[Any], holders: Sequence[int], name: str = "", depth: int = 0) -> Iterator[Column]:
    """Decoded JSON values as columns. Which keys an object has is a column too, so a missing key stands out."""
    fields: defaultdict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
    own = list(values)
    for place, value in enumerate(values):
        if type(value) is dict:
            own[place] = tuple(value)
            for key, inner in value.items():
                records, found = fields[key]
                records.append(holders[place])
                found.append(inner)
    yield name, holders, own
    if depth < _DEEPEST_FIELD:
        for key, (records, found) in fields.items():
            yield from columns_of(found, records, key, depth + 1)


def word_columns(lines: Sequence[str], holders: Sequence[int]) -> Iterator[Column]:
    """Lines of any layout as columns: their words by place from the start, and their last words.

    Only columns of quantities or of few values are given. In free text, a rare word means nothing.
    """
    if len(lines) < FEW:
        return
    rows = [line.replace("=", " ").split(maxsplit=2 * FEW) for line in lines]
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    columns = list(islice(zip_longest(*rows, fillvalue=""), usual + 1))
    if len(columns) > usual:
        columns.append(tuple(row[-1] if row else "" for row in rows))
    for column in columns:
        if are_quantities(column) or len(set(column)) ** 2 <= len(column):
            yield "", holders, column


def odd_lines(lines: Sequence[str], among: Sequence[int]) -> dict[int, float]:
    """The lines, of those indexed by `among`, that stand out by a word or a number, each with its weight."""
    found: dict[int, float] = {}
    for first in range(0, len(among), BATCH):
        batch = among[first : first + BATCH]
        found |= standing_out(word_columns([lines[line] for line in batch], batch))
    return strongest(found.items(), ((among[n], weight) for n, weight in lacking([lines[line] for line in among])))


def strongest(*weighed: Iterable[tuple[int, float]]) -> dict[int, float]:
    """The highest weight that each place is given."""
    return dict(sorted(chain(*weighed), key=itemgetter(1)))


def usual_words(texts: Sequence[str]) -> list[str]:
    """The words that most of these texts have, judged by a sample."""
    sample = texts[:: len(texts) // SAMPLED + 1]
    counts = Counter(word for text in sample for word in dict.fromkeys(_WORD.findall(text, 0, HEAD)))
    return [word for word, count in counts.most_common(2 * FEW) if count > USUAL * len(sample)]


def lacking(texts: Sequence[str]) -> Iterator[tuple[int, float]]:
    """The few texts without a word that all the others have. This needs no columns, so it works on any layout."""
    for word in usual_words(texts):
        whole_word = re.compile(f"{word}(?<![a-z]{word})" if word.isascii() else word)
        without = (place for place, found in enumerate(map(whole_word.search, texts)) if not found)
        if len(few := list(islice(without, FEW + 1))) <= min(FEW, len(texts) // (2 * FEW)):
            yield from ((place, Weight.rare) for place in few)


def _notable(name: str, values: Sequence[Any]) -> Iterator[tuple[int, float]]:
    """The places in a column that stand out, each with a weight that falls as its value repeats."""
    kinds = list(map(str, values))
    counts = Counter(kinds)
    # A status, or any field with few values such as "1/1" and "1/2", holds codes, which are compared exactly.
    is_named_code = STATUS_FIELD.fullmatch(name) or ERROR_FIELD.fullmatch(name)
    if not is_named_code and are_quantities(kinds):
        yield from _outliers(kinds, counts)
    elif len(counts) ** 2 > len(kinds) and type(values[0]) is str:
        yield from lacking(kinds)
    if not is_named_code and len(counts) ** 2 > len(kinds):
        # Values that differ only in their numbers are of one kind.
        kind_of = {kind: "number" if _is_number(kind) else kind.translate(NO_DIGITS) for kind in counts}
        counts = Counter(kinds := list(map(kind_of.__getitem__, kinds)))
    weights = _weights_of_kinds(name, counts, are_keys=type(values[0]) is tuple)
    if 1 < len(counts) <= min(FEW, len(kinds) / _RECORDS_A_CATEGORY):
        yield from ((kinds.index(kind), Weight.hint) for kind in counts)
    if not weights:
        return
    seen: Counter[str] = Counter()
    for place, kind in enumerate(kinds):
        if weight := weights.get(kind):
            seen[kind] += 1
            yield place, max(weight / seen[kind] ** 2, Weight.repeated * weight / Weight.error)


def _weights_of_kinds(name: str, counts: Counter[str], *, are_keys: bool) -> dict[str, float]:
    """The weight of the first record with each rare or failing value."""
    total = counts.total()
    is_category = len(counts) * _RECORDS_A_CATEGORY <= total
    rare = [kind for kind, count in counts.items() if count <= _RARE_SHARE * total / len(counts)] if is_category else []
    # Where many values are rare, none is remarkable.
    weights = {kind: Weight.rare / counts[kind] ** 0.1 * min(1, FEW / len(rare)) for kind in rare}
    if ERROR_FIELD.fullmatch(name) or SUCCESS_FIELD.fullmatch(name):
        weights |= {kind: Weight.error for kind in counts if is_error(name, kind)}
    elif not are_keys and ERROR_WORD.search("\n".join(counts).lower()):
        weight = Weight.error if is_category or STATUS_FIELD.fullmatch(name) else Weight.hint
        weights |= {kind: weight for kind in counts if ERROR_WORD.search(kind.lower())}
    if STATUS_FIELD.fullmatch(name):
        weights |= {kind: Weight.error for kind in counts if kind.removesuffix(".0") in _HTTP_ERRORS}
    return weights


def _is_number(text: str) -> bool:
    return text.removeprefix("-").replace(".", "", 1).isdecimal()


def are_quantities(texts: Sequence[str]) -> bool:
    """Whether most of a column's first values are numbers, with or without a unit."""
    filled = list(islice((text for text in texts if text not in ("", "None")), FEW))
    return 2 * sum(_quantity(text) is not None for text in filled) > FEW


def _quantity(text: str) -> tuple[float, str] | None:
    if _is_number(text):
        return float(text), ""
    if not (match := _QUANTITY.fullmatch(text.strip())):
        return None
    whole = match["whole"].replace(match["group"] or " ", "")
    return float(f"{whole}.{match['fraction'] or 0}"), match["unit"].strip()


def _outliers(texts: list[str], counts: Counter[str]) -> Iterator[tuple[int, float]]:
    """The numbers far from the others, the farthest first. Only those in the commonest unit are compared."""
    by_unit: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for text in counts:
        if quantity := _quantity(text):
            by_unit[quantity[1]][text] = quantity[0]
    numbers = max(by_unit.values(), key=lambda found: sum(map(counts.__getitem__, found)))
    ordered = sorted(numbers[text] for text in texts if text in numbers)
    if len(ordered) < FEW:
        return
    edge = max(1, len(ordered) // 20)
    low, high = ordered[edge], ordered[-1 - edge]
    low, high = low - _FENCE * (high - low), high + _FENCE * (high - low)
    far = sorted(
        (min(number - low, high - number), text) for text, number in numbers.items() if not low <= number <= high
    )
    for rank, (_, text) in enumerate(far[:FEW]):
        yield texts.index(text), Weight.outlier / (1 + rank)
