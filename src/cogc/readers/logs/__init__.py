"""Logs, and the output of tests and builds: each failure as a block, the ending, and one line of each other kind."""

import re
from collections.abc import Hashable, Mapping, Sequence

from cogc.core.text import to_bytes
from cogc.readers.base import Focus, Reading, Unit
from cogc.readers.lines import matching_lines, needles
from cogc.readers.logs.alarms import cues
from cogc.readers.logs.failures import Part, failure_lines
from cogc.readers.logs.overview import overview_lines
from cogc.readers.logs.reading import LogReading
from cogc.readers.logs.survey import TIME, Survey
from cogc.readers.logs.templates import wordings

_FILE_NAME = re.compile(r"\.(?:log|out|err)(?:\.\d+)?$", re.IGNORECASE)
# How the tools that test, build and install open a line.
_TOOL_LINE = re.compile(
    r"""^(?:=++\ test\ session|Traceback\ \(most|===\ RUN|---\ (?:FAIL|PASS)|running\ \d++\ test|TAP\ version|npm\ (?:ERR|WARN|error|warn)
    | \ {0,12}(?:Compiling|Collecting|Downloading|Building|Installing|PASS|FAIL)\ \S++(?:\ [v(\[]|$) | \[\ *+\d++(?:%|/\d++)\]
    | \[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)[\]:\ ] | (?:not\ )?ok\ ++\S | make(?:\[\d++\])?:\ | \#\#\[ | >\ Task\ :
    | [^\s:]{1,200}+(?::\d++){1,2}:\ (?:fatal\ )?(?:error|warning)\b | (?:error|warning)(?:\[\w++\])?:\ | \s{1,8}at\ \S++\ ?\(
    | (?:gcc|g\+\+|cc|clang)\ - | [.sxFE]{40} )""",
    re.VERBOSE | re.MULTILINE,
)
# "Why did the build fail?" asks for what this reader looks for anyway. Its words would only match noise.
_ASKS_FOR_FAILURES = frozenset(
    re.findall(r"\w+", "fail failur error build test wrong went go happen caus problem broke broken log output run ci")
)
# The best match for a query counts for more than a failure, since the caller asked for it.
_QUERY_WEIGHT = 2.0
# So many of a query's best matches bring the lines around them, and none of them is folded.
_BEST_MATCHES = 12
# A budget can show one alarm for this many tokens at most.
_TOKENS_AN_ALARM = 12
# An alarm as strong as this means that the run failed.
_FAILED = 0.4
# The selector divides by cost. A failure's line gains nearly as much for its length, so its block stays in one piece.
_USUAL_LENGTH, _LONGEST_REWARDED, _LENGTH_POWER = 60, 160, 0.8
# Shorter lines, such as a lone brace, are never repeats of each other.
_SHORTEST_REPEAT = 12
# A template with fewer lines is not worth a count.
_FEWEST_COUNTED = 3


class LogReader:
    name = "log"

    def detect(self, sample: str, path: str) -> float:
        lines = sample.split("\n")
        timed = sum(TIME.search(line, 0, 100) is not None for line in lines)
        if _FILE_NAME.search(path) or 2 * timed >= len(lines) > 2:
            return 0.65
        signs = len(_TOOL_LINE.findall(sample)) + min(3, sample.count("\x1b["))
        if signs >= 3 or "= test session starts =" in sample:
            return 0.65
        data = to_bytes(sample)
        is_repetitive = 3 * len(set(wordings(data))) < len(lines)
        if is_repetitive and len(lines) > 10:
            return 0.3 if "0" not in sample or "" in lines[:-1] else 0.52
        return 0.2 if len(lines) > 2 and (signs or timed or cues(data)) else 0.0

    def read(self, text: str, focus: Focus) -> Reading | None:
        if text.count("\n") < 2:
            return None
        log = Survey(text)
        matches = matching_lines(log.lines, needles(focus.query, _ASKS_FOR_FAILURES), focus.budget // 4 + 1)
        best = matches[:_BEST_MATCHES]
        parts = failure_lines(log, best if len(matches) <= _BEST_MATCHES else best[:1], focus.budget // _TOKENS_AN_ALARM + 4)
        failed = any(part.weight >= _FAILED and line != log.last for line, part in parts.items())
        weights = dict.fromkeys(matches, 0.0) | overview_lines(log, focus.budget, failed=failed)
        for line, part in parts.items():
            weights[line] = weights.get(line, 0) + part.weight * _length_bonus(log.shown(line))
        units, counts = _units(log, weights, parts, matches)
        reading = LogReading(text, units, focus, counts)
        reading.query_weight = _QUERY_WEIGHT if matches else 0.0
        return reading


def _length_bonus(shown: str) -> float:
    length = min(len(" ".join(shown[: 4 * _LONGEST_REWARDED].split())), _LONGEST_REWARDED) + 8
    return float((length / _USUAL_LENGTH) ** _LENGTH_POWER)


def _units(
    log: Survey, weights: Mapping[int, float], parts: Mapping[int, Part], matches: Sequence[int]
) -> tuple[list[Unit], dict[int, int]]:
    """A unit for each weighed line, and the counts of those that stand for a template."""
    index = {line: place for place, line in enumerate(filter(log.message, sorted(weights)))}
    asked_for = set(matches)
    units, counts = [], {}
    for line in index:
        start, end = log.lines.span(line)
        alarm = parts[line].alarm if line in parts else line
        key: Hashable = log.templates.of(line)
        if line in asked_for or line == log.last:
            key = None
        elif line in parts and not log.is_record(line):
            # In a failure the names and numbers are the point, so only the very same line is a repeat.
            key = message if len(message := log.message(line).strip()) > _SHORTEST_REPEAT else None
        if line == log.templates.of(line) and alarm == line and log.alike(line) >= _FEWEST_COUNTED:
            counts[end] = log.alike(line)
        needs = (index[alarm],) if alarm != line and alarm in index and len(log.shown(alarm)) < 1000 else ()
        units.append(Unit(start, end, weights[line], needs, key, log.shown(line)))
    return units, counts
