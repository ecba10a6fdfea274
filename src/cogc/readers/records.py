"""Which of many records stand out: errors, rare values, outliers, the first and the last. For JSON and tables."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from cogc.language.failures import ERROR_FIELD, ERROR_WORD, STATUS_FIELD, SUCCESS_FIELD, is_error
from cogc.readers.units import Focus
from cogc.readers.weights import matches

# Records are compared this many at a time, since their decoded fields take many times the room of their text.
BATCH = 20_000
# A failure is what output is most often read for; a rare value or an outlier is the next best guess.
_ERROR, _RARE, _OUTLIER = 0.9, 0.6, 0.5
# An error word in free text, such as a title, is a weaker sign than one in a field of few values.
_MENTION = 0.2
# However often an error repeats, it is worth more than an ordinary record.
_REPEATED_ERROR = 0.08
# The first record shows the shape and the last shows how it ended. Ordinary ones fill the room from the top.
_FIRST, _LAST, _ORDINARY = 0.7, 0.5, 0.03
# A field is a category when it has this many records for each value. A value is rare below this share of the mean.
_RECORDS_A_CATEGORY, _RARE_SHARE = 4, 0.3
# A number is an outlier this many times the spread of the middle nine tenths beyond them.
_FENCE, _MOST_OUTLIERS = 1.5, 5
_FEWEST_TO_COMPARE, _DEEPEST_FIELD = 8, 4

# A column is of quantities if this many of the first _FEWEST_TO_COMPARE cells are, such as "$1,200.50" or "9 000,5 kg".
_FEWEST_TYPED = 5
_QUANTITY = re.compile(
    r"[$€£¥]?\s?(?P<whole>-?(?:[1-9]\d{0,2}(?P<group>[,.'\s])\d{3}(?:(?P=group)\d{3}){0,5}|\d{1,20}))"
    r"(?:[.,．](?P<fraction>\d{1,20}))?(?P<unit>\D{0,8})"
)

_NO_DIGITS = dict.fromkeys(range(ord("0"), ord("9") + 1))

# A field's name, the records that have it, and their values.
Column = tuple[str, Sequence[int], Sequence[Any]]


def weigh(texts: Iterable[str], count: int, notable: Mapping[int, float], focus: Focus) -> list[float]:
    """A weight for each of `count` records. Ordinary ones that could never be reached from the top get 0."""
    weights = [_ORDINARY / (1 + n / 50) for n in range(min(count, focus.budget))]
    weights += [0.0] * (count - len(weights))
    if weights:
        weights[-1], weights[0] = _LAST, _FIRST
    for place, weight in notable.items():
        weights[place] = max(weights[place], weight)
    for place, weight in matches(texts, focus):
        weights[place] += weight
    return weights


def standing_out(columns: Iterable[Column]) -> dict[int, float]:
    """The records of one batch that are errors, rare or outliers, each with its weight."""
    found: dict[int, float] = {}
    for name, holders, values in columns:
        for place, weight in _notable(name, values):
            found[holders[place]] = max(found.get(holders[place], 0.0), weight)
    return found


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


def _notable(name: str, values: Sequence[Any]) -> Iterator[tuple[int, float]]:
    """The places in a column that stand out, each with a weight that falls as its value repeats."""
    coded = bool(STATUS_FIELD.fullmatch(name) or ERROR_FIELD.fullmatch(name))
    if not coded and (numbers := _numbers(values)):
        yield from _outliers(numbers)
        # Numbers of few values are codes, of which a rare one matters.
        coded = len(set(numbers)) ** 2 <= len(numbers)
        if not coded:
            values = [value in ("", None) for value in values]
    elif not coded and (numbers := _quantities(values)):
        yield from _outliers(numbers)
    # So are texts of few values, such as "1/1" and "1/2".
    kinds = _kinds(values, keep_digits=True)
    if not coded and len(set(kinds)) ** 2 > len(kinds):
        kinds = _kinds(kinds, keep_digits=False)
    counts = Counter(kinds)
    worth = _worth_of_kinds(name, counts, keys=type(values[0]) is tuple)
    seen: Counter[str] = Counter()
    for place in [n for n, kind in enumerate(kinds) if kind in worth] if worth else ():
        first = worth[kinds[place]]
        seen[kinds[place]] += 1
        yield place, max(first / seen[kinds[place]] ** 2, _REPEATED_ERROR * (first == _ERROR))


def _worth_of_kinds(name: str, counts: Counter[str], *, keys: bool) -> dict[str, float]:
    total = counts.total()
    category = len(counts) * _RECORDS_A_CATEGORY <= total
    few = _RARE_SHARE * total / len(counts) if category else 0
    worth = {kind: _RARE / n**0.1 for kind, n in counts.items() if n <= few}
    # Where many values are rare, none is remarkable.
    worth = {kind: weight * min(1, 10 / len(worth)) for kind, weight in worth.items()}
    if ERROR_FIELD.fullmatch(name) or SUCCESS_FIELD.fullmatch(name):
        worth |= {kind: _ERROR for kind in counts if is_error(name, kind)}
    elif not keys and ERROR_WORD.search("\n".join(counts).lower()):
        weight = _ERROR if category or STATUS_FIELD.fullmatch(name) else _MENTION
        worth |= {kind: weight for kind in counts if ERROR_WORD.search(kind.lower())}
    if STATUS_FIELD.fullmatch(name):
        worth |= {kind: _ERROR for kind in counts if re.fullmatch(r"[45]\d\d(?:\.0)?", kind)}
    return worth


def _kinds(values: Sequence[Any], *, keep_digits: bool) -> list[str]:
    """Each value as text. Without digits, messages that differ only in a count or a time are of one kind."""
    texts = list(map(str, values))
    if keep_digits:
        return texts
    masked = "\0".join(texts).translate(_NO_DIGITS).split("\0")
    return masked if len(masked) == len(texts) else texts


def _numbers(values: Sequence[Any]) -> list[float]:
    """A column as numbers, or nothing if it is not one. Blanks read as the first number, so they are no outliers."""
    try:
        usual = float(next(value for value in values if value not in ("", None)))
        numbers = [usual if value in ("", None) else float(value) for value in values]
    except (TypeError, ValueError, StopIteration):
        return []
    return [] if type(values[0]) is bool or len(numbers) < _FEWEST_TO_COMPARE else numbers


def _quantities(values: Sequence[Any]) -> list[float]:
    """The same for a column as people type it. A cell with no number, or with another unit, reads as a usual one."""
    if len(values) < _FEWEST_TO_COMPARE or sum(map(bool, map(_quantity, values[:_FEWEST_TO_COMPARE]))) < _FEWEST_TYPED:
        return []
    found = list(map(_quantity, values))
    unit = Counter(each[1] for each in found if each).most_common(1)[0][0]
    usual = next(each[0] for each in found if each and each[1] == unit)
    return [each[0] if each and each[1] == unit else usual for each in found]


def _quantity(value: Any) -> tuple[float, str] | None:
    if type(value) not in (str, int, float) or not (match := _QUANTITY.fullmatch(str(value).strip())):
        return None
    whole = match["whole"].replace(match["group"] or " ", "")
    return float(f"{whole}.{match['fraction'] or 0}"), match["unit"].strip()


def _outliers(numbers: list[float]) -> Iterator[tuple[int, float]]:
    ordered = sorted(numbers)
    edge = max(1, len(ordered) // 20)
    low, high = ordered[edge], ordered[-1 - edge]
    low, high = low - _FENCE * (high - low), high + _FENCE * (high - low)
    if ordered[0] < low or ordered[-1] > high:
        far = sorted((min(n - low, high - n), place) for place, n in enumerate(numbers) if n < low or n > high)
        yield from ((place, _OUTLIER / (1 + rank / 2)) for rank, (_, place) in enumerate(far[:_MOST_OUTLIERS]))
