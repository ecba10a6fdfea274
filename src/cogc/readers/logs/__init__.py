"""Logs, and the output of tests and builds: each failure as a block, the ending, and one line of each other kind."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping

from cogc.core.words import terms
from cogc.readers.base import Focus, Reading, Unit
from cogc.readers.lines import matching_lines
from cogc.readers.logs.failures import Part, failure_lines
from cogc.readers.logs.outliers import outlier_lines
from cogc.readers.logs.overview import is_service, overview_lines
from cogc.readers.logs.reading import LogReading
from cogc.readers.logs.signs import confidence
from cogc.readers.logs.survey import Survey
from cogc.readers.weights import holding, needles

# "Why did the build fail?" asks for what this reader looks for anyway. Its words would only match noise.
_ASKS_FOR_FAILURES = re.compile(r"\b(?:why|fail|error|wrong|broke|problem)", re.IGNORECASE)
_WORDS_OF_ASKING = frozenset(
    terms("fail failure error build test wrong went go happened cause problem broke broken log output run ci")
)
# The best match for a query counts for more than a failure, since the caller asked for it.
_QUERY_WEIGHT = 2.0
# A query's matches bring the lines around them if they are this few. Of more, only the best does.
_BEST_MATCHES = 12
# More matches than this with one template are folded like any other lines.
_UNFOLDED = 5
# A budget can show one alarm for this many tokens at most.
_TOKENS_AN_ALARM, _FEWEST_ALARMS = 12, 8
# An alarm as strong as this means that the run failed.
_FAILED = 0.4
# The selector divides by cost. A failure's line gains nearly as much for its length, so its block stays in one piece.
_USUAL_LENGTH, _LONGEST_REWARDED, _LENGTH_POWER = 60, 160, 0.8
# Shorter lines, such as a lone brace, are never repeats of each other.
_SHORTEST_REPEAT = 10
# A row of carets means nothing without the line that it points at.
_POINTER = re.compile(r"[\s|]*+[~^][~^\s]*+")
# A longer line may have to be cut, so no other line depends on it.
_LONGEST_NEEDED = 1000
# A template with fewer lines is not worth a count.
_FEWEST_COUNTED = 3


class LogReader:
    name = "log"

    def detect(self, sample: str, path: str) -> float:
        return confidence(sample, path)

    def read(self, text: str, focus: Focus) -> Reading | None:
        if text.count("\n") < 2:
            return None
        log = Survey(text)
        matches = _matches(log, focus)
        best = list(matches)[: _BEST_MATCHES if len(matches) <= _BEST_MATCHES else 1]
        parts = failure_lines(log, best, max(_FEWEST_ALARMS, focus.budget // _TOKENS_AN_ALARM))
        failed = any(part.weight >= _FAILED and line != log.last for line, part in parts.items())
        weights = dict.fromkeys(matches, 0.0) | overview_lines(log, focus.budget, failed=failed)
        outliers = outlier_lines(log) if is_service(log) or not failed else {}
        weights |= {line: max(weight, weights.get(line, 0)) for line, weight in outliers.items()}
        for line, part in parts.items():
            bonus = _length_bonus(log.shown(line))
            weights[line] = weights.get(line, 0) + part.weight * (max(1, bonus) if line == log.last else bonus)
        keys = {line: _key(log, line, line in parts) for line in weights} | _keys_of_matches(log, matches)
        units = _units(log, weights, parts, keys | dict.fromkeys([*outliers, log.last]))
        counted = {line for line in units if _is_counted(log, line, parts.get(line))}
        reading = LogReading(log, units.values(), focus, counted)
        reading.query_weight = _QUERY_WEIGHT if matches else 0.0
        return reading


def _matches(log: Survey, focus: Focus) -> dict[int, frozenset[str]]:
    """The lines that match the query, the best first, each with the words of it that it has."""
    ignored = _WORDS_OF_ASKING if _ASKS_FOR_FAILURES.search(focus.query) else frozenset()
    wanted = needles(focus.query, ignored)
    lines = matching_lines(log.lines, wanted, focus.budget // 4 + 1)
    lowered = [log.shown(line).lower() for line in lines]
    found = {needle: set(holding(needle, lowered)) for needle in wanted}
    return {line: frozenset(each for each in wanted if n in found[each]) for n, line in enumerate(lines)}


def _keys_of_matches(log: Survey, matches: Mapping[int, frozenset[str]]) -> dict[int, Hashable]:
    """Many lines of one template that match alike are repeats. A few are each what was asked for."""
    keys = {line: (log.templates.of(line), words) for line, words in matches.items()}
    alike = Counter(keys.values())
    return {line: key if alike[key] > _UNFOLDED else None for line, key in keys.items()}


def _length_bonus(shown: str) -> float:
    length = min(len(" ".join(shown[: 4 * _LONGEST_REWARDED].split())), _LONGEST_REWARDED) + 8
    return float((length / _USUAL_LENGTH) ** _LENGTH_POWER)


def _units(
    log: Survey, weights: Mapping[int, float], parts: Mapping[int, Part], keys: Mapping[int, Hashable]
) -> dict[int, Unit]:
    """A unit for each weighed line that shows anything."""
    index = {line: place for place, line in enumerate(filter(log.message, sorted(weights)))}
    units = {}
    for line in index:
        wanted = {parts[line].needs} if line in parts else set()
        if _POINTER.fullmatch(log.message(line)):
            wanted.add(line - 1)
        needs = (index[n] for n in sorted(wanted - {line}) if n in index and len(log.shown(n)) < _LONGEST_NEEDED)
        units[line] = Unit(*log.lines.span(line), weights[line], tuple(needs), keys[line], log.shown(line))
    return units


def _key(log: Survey, line: int, in_failure: bool) -> Hashable:
    if not in_failure:
        # Any other line of an overview is there to fill the budget.
        return log.templates.of(line) if log.templates.first[log.templates.wordings[line]] == line else None
    if log.is_record(line):
        return log.templates.of(line)
    # In a failure the names and numbers are the point, so only the very same line is a repeat.
    return message if len(message := log.message(line).strip()) > _SHORTEST_REPEAT else None


def _is_counted(log: Survey, line: int, part: Part | None) -> bool:
    """Whether a line stands for its template. A count would break up a failure's block, so only its alarm has one."""
    is_first = line == log.templates.of(line) and log.alike(line) >= _FEWEST_COUNTED
    return is_first and (part is None or part.needs == line) and len(log.message(line).strip()) > _SHORTEST_REPEAT
