"""Logs, and the output of tests and builds: each failure as a block, the ending, and one line of each other kind."""

import functools
import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence

from msgspec.structs import replace

from cogc.language.failures import HEAD, cues, names_failed_test
from cogc.readers.context import Context
from cogc.readers.lines import ORDINARY, REACH, LineReading, as_shown, line_units, matching_lines
from cogc.readers.logs.failures import FailureLine, failure_lines
from cogc.readers.logs.scan import HEADER, TIME, LogScan, without_prefix, wordings
from cogc.readers.notable import FEW, FEWEST, SAMPLED, Weight, are_quantities, standing_out, word_columns
from cogc.readers.units import CHARACTERS_A_TOKEN, PIECE, Focus, Reading, Unit
from cogc.readers.weights import holding, needles
from cogc.text.markers import quote
from cogc.text.strings import to_bytes
from cogc.text.terminal import displayed, redraws, without_codes
from cogc.text.words import terms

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
# A text is repetitive if each wording (a line's words, without its values) has this many lines on average.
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
# A failure's line is weighted by its length over this one. The selector ranks by weight per token, so it would
# otherwise skip the long lines.
_USUAL_LENGTH = 60
# Shorter lines, such as a lone brace, are never repeats of each other.
_SHORTEST_REPEAT = 10
# The weight of each template in a service's log. It is half that of a failure.
_EVENT = 0.5
# The overview shows one line of each template. If the run failed, it is left out when its lines weigh less than this.
_LEAST = 0.01
# The share of its weight that a template keeps however common it is.
_COMMON = 0.75


class LogReading(LineReading):
    def __init__(self, log: LogScan, units: Iterable[Unit], focus: Focus, counted: Container[int]) -> None:
        super().__init__(log.lines.text, units, focus)
        # `counted` has the lines that represent their template, and so are shown with a count of similar lines.
        self._log, self._counted = log, counted
        # For the current rendering: the count of similar lines to write after each offset.
        self._counts: dict[int, int] = {}

    def render(self, kept: Iterable[int], handle: str, *, terse: bool = False) -> str:
        """Write "N similar" after each line that represents a template, or after the like lines shown under it."""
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
        return [replace(piece, shown=as_shown(self.show(piece))) for piece in super().pieces(unit, size)]


def is_log(sample: str) -> bool:
    lines, timed, signs = _signs(sample)
    return signs >= FEWEST or 2 * timed >= lines > 2 or _BANNER.search(sample) is not None


def is_repetitive(sample: str) -> bool:
    return _signs(sample)[0] >= _LINES_A_WORDING * max(FEWEST, len(set(wordings(to_bytes(sample)))))


def may_be_log(sample: str) -> bool:
    lines, timed, signs = _signs(sample)
    return lines > 2 and bool(signs or timed or cues(to_bytes(sample)))


@functools.lru_cache(maxsize=1)
def _signs(sample: str) -> tuple[int, int, int]:
    """Three counts: lines that are not blank, lines with a time, and `_TOOL_LINE` matches plus colour codes."""
    lines = [line[:HEADER] for line in sample.splitlines() if line.strip()]
    signs = sum(_TOOL_LINE.match(without_prefix(line)) is not None for line in lines) + sample.count("\x1b[") // 2
    return len(lines), sum(TIME.search(line) is not None for line in lines), signs


def read(text: str, focus: Focus) -> Reading | None:
    return read_log(text, focus) if text.count("\n") >= 2 else None


def read_log(text: str, focus: Focus) -> Reading:
    """The lines that are in a failure, match the query, stand for a template or have an outlying number."""
    log = LogScan(text)
    matches = _matches(log, focus)
    # If there are few matches, each is shown with the lines around it. Otherwise only the best one is.
    best = list(matches)[: FEW if len(matches) <= FEW else 1]
    parts = failure_lines(log, best, 1 + focus.budget // _TOKENS_A_LINE)
    failed = any(part.weight >= _FAILED and line != log.last for line, part in parts.items())
    weights = dict.fromkeys(matches, 0.0) | _overview_lines(log, focus.budget, failed=failed)
    outliers = _outlier_lines(log) if _is_service(log) or not failed else {}
    weights |= {line: max(weight, weights.get(line, 0)) for line, weight in outliers.items()}
    for line, part in parts.items():
        bonus = _length_bonus(log.shown(line))
        weights[line] = weights.get(line, 0) + part.weight * (max(1, bonus) if line == log.last else bonus)
    keys = {line: _key(log, line, line in parts) for line in weights} | _keys_of_matches(log, matches)
    keys |= dict.fromkeys([*outliers, log.last])
    needs = Context(log.lines, log.message).needs(filter(log.message, weights))
    for line in needs.keys() & parts.keys():
        needs[line].append(parts[line].needs)
    units = line_units(log.lines, weights, needs, focus.budget)
    shown = (replace(unit, key=keys.get(line), shown=log.shown(line)) for line, unit in units.items())
    counted = {line for line in units if _is_counted(log, line, parts.get(line))}
    reading = LogReading(log, shown, focus, counted)
    reading.query_weight = _QUERY_WEIGHT if matches else 0.0
    return reading


def without_asking(query: str) -> str:
    """The query without words such as "error" and "build", if it asks what failed."""
    if not _ASKS_FOR_FAILURES.search(query):
        return query
    return " ".join(word for word in query.split() if not _WORDS_OF_ASKING.issuperset(terms(word)))


def _matches(log: LogScan, focus: Focus) -> dict[int, frozenset[str]]:
    """The lines that match the query, best first, each with the search terms that it contains."""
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


def _key(log: LogScan, line: int, in_failure: bool) -> Hashable:
    if not in_failure:
        # Only a wording's first line stands for its template. Later ones just fill spare budget, and have no key.
        return log.templates.of(line) if log.templates.first[log.templates.wordings[line]] == line else None
    if log.is_record(line):
        return log.templates.of(line)
    # In a failure the names and numbers matter, so only an identical line is a repeat.
    return message if len(message := log.message(line).strip()) > _SHORTEST_REPEAT else None


def _is_counted(log: LogScan, line: int, part: FailureLine | None) -> bool:
    """Whether a line gets an "N similar" count. In a failure only an alarm does, so as not to break up the block."""
    if part and not log.is_record(line) and names_failed_test(log.message(line)):
        return False  # The count would be read as this one test's.
    is_first = line == log.templates.of(line) and log.alike(line) >= FEWEST
    return is_first and (part is None or part.needs == line) and len(log.message(line).strip()) > _SHORTEST_REPEAT


def _overview_lines(log: LogScan, budget: int, *, failed: bool) -> dict[int, float]:
    """The first line of each template with its weight, as many as could be shown."""
    firsts = sorted(log.templates.first.values())
    templates = [line for line in firsts if log.templates.of(line) == line]
    has_events = _is_service(log)
    weight = _EVENT if has_events else _overview_weight(log, templates, budget)
    if failed and weight < _LEAST:
        return {}
    weight = weight if failed else max(weight, ORDINARY)
    sizes, most = log.templates.sizes, budget // 4 + 1
    # If not all templates can be offered, take those with over a twentieth of the lines, and then the rarest.
    offered = heapq.nsmallest(most, templates, key=lambda each: (20 * sizes[each] < len(log.lines), sizes[each]))
    weights = {each: weight * (_COMMON + (1 - _COMMON) / max(1, sizes[each])) for each in offered}
    # A template of only a few wordings also offers the first line of each other one.
    variants = [line for line in firsts if line not in weights and log.templates.of(line) in weights]
    counts = Counter(map(log.templates.of, variants))
    weights |= {line: weight * _COMMON / 2 for line in variants if counts[log.templates.of(line)] <= FEW}
    if not (failed or has_events):
        # These repeats may be data, such as a list of names, so what is left of the budget shows more of them.
        weights = {line: _LEAST / (1 + line) for line in range(min(most, len(log.lines)))} | weights
    return {line: weight for line, weight in weights.items() if any(map(str.isalnum, log.message(line)[:HEAD]))}


def _is_service(log: LogScan) -> bool:
    """Whether most lines are a service's records, rather than the output of a test run or a build."""
    sampled = range(0, len(log.lines), len(log.lines) // SAMPLED + 1)
    return 2 * sum(map(log.is_record, sampled)) > len(sampled)


def _overview_weight(log: LogScan, firsts: list[int], budget: int) -> float:
    """The weight of a template in a build's or a test run's output.

    It is high only if the templates stand for many lines each, and nearly all of them would fit.
    """
    tokens = sum(Reading.gap_cost + (end - start) / CHARACTERS_A_TOKEN for start, end in map(log.lines.span, firsts))
    repetition = 1 - len(firsts) / len(log.lines)
    return _EVENT * min(1, budget / tokens) ** 2 * repetition**4


def _outlier_lines(log: LogScan) -> dict[int, float]:
    """The lines with a rare code or an outlying number among those of their wording, each with its weight."""
    found: dict[int, float] = {}
    for first, block in log.lines.blocks():
        lines = displayed(block).split("\n")
        alike: defaultdict[int, list[int]] = defaultdict(list)
        for line, wording in enumerate(log.templates.wordings[first : first + len(lines)], first):
            alike[wording].append(line)
        for holders in alike.values():
            columns = word_columns([lines[line - first][:HEAD] for line in holders], holders)
            found |= standing_out(column for column in columns if are_quantities(column[2]))
    odd = heapq.nlargest(FEW, found, key=found.__getitem__)
    return {line: found[line] * _EVENT * _COMMON for line in odd if found[line] > Weight.hint}
