"""Logs, and the output of tests and builds: each failure as a block, the ending, and one line of each other kind."""

import re
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence

from msgspec.structs import replace

from cogc.language.failures import HEAD, cues, names_failed_test
from cogc.readers.context import Context
from cogc.readers.lines import REACH, LineReading, line_units, matching_lines
from cogc.readers.logs.failures import FailureLine, failure_lines
from cogc.readers.logs.overview import is_service, outlier_lines, overview_lines
from cogc.readers.logs.scan import HEADER, TIME, LogScan, without_prefix, wordings
from cogc.readers.notable import FEW, FEWEST
from cogc.readers.units import PIECE, Focus, Reading, Unit
from cogc.readers.weights import holding, needles
from cogc.text.markers import quote
from cogc.text.strings import to_bytes
from cogc.text.terminal import displayed, redraws, without_codes
from cogc.text.words import terms

# Confidences for `detect`. They beat the Markdown reader's, the prose reader's and the plain one's, in that order.
_SURE, _REPETITIVE, _POSSIBLE = 0.65, 0.55, 0.2
_FILE_NAME = re.compile(r"\.log(?:\.\d+)?$", re.IGNORECASE)
# Lines that only a test run or a crash prints.
_BANNER = re.compile(
    r"^(?:=++ (?:test session starts|FAILURES|ERRORS) =|Traceback \(most recent|TAP version \d|running \d++ tests?$)",
    re.MULTILINE,
)
# How test runners, build tools and installers start a line. FEWEST such lines, or colour codes, mark a log.
_TOOL_LINE = re.compile(
    r"""\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)[\]:\ ]
    | ===\ RUN | ---\ (?:FAIL|PASS) | (?:not\ )?ok\ ++\S | \ ?(?:PASS|FAIL)\  | \s*+[✓✔✗✕]\  | [.sxFE]{40}
    | \ *+(?:Compiling|Collecting|Downloading|Building|Installing)\ \S++(?:\ [v(\[]|$) | \[\ *+\d++(?:%|/\d++)\]
    | npm\ (?i:err|warn) | make(?:\[\d++\])?:\  | \#\#\[ | >\ Task\ : | (?:gcc|g\+\+|cc|clang)\ - | \#\d++\ \d++\.\d
    | [^\s:]++(?::\d++){0,2}:\ (?:fatal\ )?(?:error|warning)\b | (?:error|warning)(?:\[\w++\])?:[ ]
    | \s++at\ [\w.$<>]++\ ?\(
    """,
    re.VERBOSE,
)
# A text is repetitive with this many lines for each wording, on average.
_LINES_A_WORDING = 4


_LEGEND = "N similar counts lines of one form, whose values may differ"
# Colour codes can be several times as long as the text that they colour.
_CODES = 8


# "Why did the build fail?" asks for what this reader looks for anyway. Its words would only match noise.
_ASKS_FOR_FAILURES = re.compile(r"\b(?:why|fail|error|wrong|broke|problem)", re.IGNORECASE)
_WORDS_OF_ASKING = frozenset(
    terms("fail failure error build test wrong went go happened cause problem broke broken log output run ci")
)
# The best match for a query counts for more than a failure, since the caller asked for it.
_QUERY_WEIGHT = 2.0
# The fewest tokens that an alarm takes to show. It bounds how many alarms are considered.
_TOKENS_A_LINE = 12
# An alarm as strong as this means that the run failed.
_FAILED = 0.4
# The selector ranks by weight per token, so a failure's long lines get more weight, or its block would have holes.
_USUAL_LENGTH = 60
# Shorter lines, such as a lone brace, are never repeats of each other.
_SHORTEST_REPEAT = 10


class LogReading(LineReading):
    def __init__(self, log: LogScan, units: Iterable[Unit], focus: Focus, counted: Container[int]) -> None:
        super().__init__(log.lines.text, units, focus)
        # The lines that stand for their template.
        self._log, self._counted = log, counted
        # For the current rendering: the count of similar lines to write after each offset.
        self._counts: dict[int, int] = {}

    def render(self, kept: Iterable[int], handle: str, *, terse: bool = False) -> str:
        """A count follows the line that stands for a template, or the last shown of a run of lines like it."""
        log, kept = self._log, list(kept)
        spans = {(self.units[index].start, self.units[index].end) for index in kept}
        lines = {line for start, end in spans if log.lines.span(line := log.lines.at(start))[1] == end}
        self._counts = {}
        for line in sorted(line for line in lines if line in self._counted):
            last = line
            while last + 1 in lines and log.templates.of(last + 1) == log.templates.of(line):
                last += 1
            self._counts[log.lines.span(last)[1]] = log.alike(line)
        return super().render(kept, handle, terse=terse)

    def whole(self) -> str | None:
        # Dropping an overwritten progress line loses content, so a text with any is never returned as complete.
        if len(self.text) > _CODES * REACH * self.focus.budget or "\x1b" not in self.text or redraws(self.text):
            return None
        return quote(without_codes(self.text))

    def between(self, start: int, end: int, terse: bool) -> str:
        """A gap, with the count of similar lines if one is due. Lines of only terminal codes count as blank."""
        raw = self.text[start:end] if end - start <= PIECE else ""
        is_blank = "\x1b" in raw and raw.startswith(("\n", "\r\n")) and not displayed(raw).strip()
        between = displayed(raw) if is_blank else super().between(start, end, terse)
        if (count := self._counts.get(start)) is None:
            return between
        return (
            between.replace("]", f"] {count} similar", 1) if "]" in between else f"\n[cogc: {count} similar]{between}"
        )

    def close(self, body: str, handle: str) -> str:
        closed = super().close(body, handle)
        return f"{closed[:-1]}; {_LEGEND}]" if self._counts else closed

    def pieces(self, unit: Unit, size: int) -> Sequence[Unit]:
        pieces = super().pieces(unit, size)
        shown = (displayed(self.text[piece.start : piece.end]).replace("\r", "\n") for piece in pieces)
        return [replace(piece, shown=text) for piece, text in zip(pieces, shown, strict=True)]


class LogReader:
    name = "log"

    def detect(self, sample: str, path: str) -> float:
        lines = [line[:HEADER] for line in sample.splitlines() if line.strip()]
        timed = sum(TIME.search(line) is not None for line in lines)
        signs = sum(_TOOL_LINE.match(without_prefix(line)) is not None for line in lines) + sample.count("\x1b[") // 2
        if _FILE_NAME.search(path) or _BANNER.search(sample) or signs >= FEWEST or 2 * timed >= len(lines) > 2:
            return _SURE
        data = to_bytes(sample)
        if len(lines) >= _LINES_A_WORDING * max(FEWEST, len(set(wordings(data)))):
            return _REPETITIVE
        return _POSSIBLE if len(lines) > 2 and (signs or timed or cues(data)) else 0.0

    def read(self, text: str, focus: Focus) -> Reading | None:
        return read_log(text, focus) if text.count("\n") >= 2 else None


def read_log(text: str, focus: Focus) -> Reading:
    """The lines that are in a failure, match the query, stand for a template or have an outlying number."""
    log = LogScan(text)
    matches = _matches(log, focus)
    # If there are few matches, each is shown with the lines around it. Otherwise only the best one is.
    best = list(matches)[: FEW if len(matches) <= FEW else 1]
    parts = failure_lines(log, best, 1 + focus.budget // _TOKENS_A_LINE)
    failed = any(part.weight >= _FAILED and line != log.last for line, part in parts.items())
    weights = dict.fromkeys(matches, 0.0) | overview_lines(log, focus.budget, failed=failed)
    outliers = outlier_lines(log) if is_service(log) or not failed else {}
    weights |= {line: max(weight, weights.get(line, 0)) for line, weight in outliers.items()}
    for line, part in parts.items():
        bonus = _length_bonus(log.shown(line))
        weights[line] = weights.get(line, 0) + part.weight * (max(1, bonus) if line == log.last else bonus)
    keys = {line: _key(log, line, line in parts) for line in weights} | _keys_of_matches(log, matches)
    units = _units(log, weights, parts, keys | dict.fromkeys([*outliers, log.last]), focus.budget)
    counted = {line for line in units if _is_counted(log, line, parts.get(line))}
    reading = LogReading(log, units.values(), focus, counted)
    reading.query_weight = _QUERY_WEIGHT if matches else 0.0
    return reading


def without_asking(query: str) -> str:
    """A query less the words that only ask what failed."""
    if not _ASKS_FOR_FAILURES.search(query):
        return query
    return " ".join(word for word in query.split() if not _WORDS_OF_ASKING.issuperset(terms(word)))


def _matches(log: LogScan, focus: Focus) -> dict[int, frozenset[str]]:
    """The lines that match the query, the best first, each with the words of it that it has."""
    wanted = needles(without_asking(focus.query))
    lines = matching_lines(log.lines, wanted, focus.budget // 4 + 1)
    lowered = [log.shown(line).lower() for line in lines]
    found = {needle: set(holding(needle, lowered)) for needle in wanted}
    return {line: frozenset(each for each in wanted if n in found[each]) for n, line in enumerate(lines)}


def _keys_of_matches(log: LogScan, matches: Mapping[int, frozenset[str]]) -> dict[int, Hashable]:
    """Keys that mark matches as repeats, where many have the same template and the same words of the query."""
    keys = {line: (log.templates.of(line), words) for line, words in matches.items()}
    alike = Counter(keys.values())
    return {line: key if alike[key] > FEW else None for line, key in keys.items()}


def _length_bonus(shown: str) -> float:
    return min(len(" ".join(shown[:HEAD].split())) + _SHORTEST_REPEAT, 2 * _USUAL_LENGTH) / _USUAL_LENGTH


def _units(
    log: LogScan,
    weights: Mapping[int, float],
    parts: Mapping[int, FailureLine],
    keys: Mapping[int, Hashable],
    budget: int,
) -> dict[int, Unit]:
    """A unit for each weighed line that shows anything."""
    needs = Context(log.lines, log.message).needs(filter(log.message, weights))
    for line, wanted in needs.items():
        if line in parts:
            wanted.append(parts[line].needs)
    units = line_units(log.lines, weights, needs, budget, keys)
    return {line: replace(unit, shown=log.shown(line)) for line, unit in units.items()}


def _key(log: LogScan, line: int, in_failure: bool) -> Hashable:
    if not in_failure:
        # Only a wording's first line stands for its template. Later ones just fill spare budget, and have no key.
        return log.templates.of(line) if log.templates.first[log.templates.wordings[line]] == line else None
    if log.is_record(line):
        return log.templates.of(line)
    # In a failure the names and numbers matter, so only an identical line is a repeat.
    return message if len(message := log.message(line).strip()) > _SHORTEST_REPEAT else None


def _is_counted(log: LogScan, line: int, part: FailureLine | None) -> bool:
    """Whether a line stands for its template. A count would break up a failure's block, so only its alarm has one."""
    if part and not log.is_record(line) and names_failed_test(log.message(line)):
        return False  # The count would be read as this one test's.
    is_first = line == log.templates.of(line) and log.alike(line) >= FEWEST
    return is_first and (part is None or part.needs == line) and len(log.message(line).strip()) > _SHORTEST_REPEAT
