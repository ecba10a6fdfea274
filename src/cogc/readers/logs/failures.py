"""What the lines of a failure are worth: the alarm, what led to it, and what explains it."""

import bisect
import heapq
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cogc.language.failures import FAILURE, HEAD, STRICT, is_verdict, severity
from cogc.readers.context import indent
from cogc.readers.logs.scan import ALARMS_ALIKE, LogScan

# The cause of a failure stands shortly before its verdict. This many lines earlier, an alarm has lost half of what it
# can lose; however early, it keeps the share _EARLY.
_NEAR, _EARLY = 40, 0.55
# What is left of an alarm that follows the last verdict (clean-up), that is a verdict, or whose template came before.
_AFTERWARDS, _VERDICT, _AGAIN = 0.4, 0.8, 0.75
# What a line that the query names adds to twice its own weight.
_ASKED_FOR = 0.3
# Walking down from an alarm, each line keeps this much: the first; one that is indented or a frame; any other; a blank.
_FIRST, _DEEPER, _LEVEL, _BLANK = 0.8, 0.95, 0.75, 0.92
# Walking up. Little before an alarm belongs to it, unless it is a verdict or it ends a Python traceback.
_LEAD_IN, _UP, _UP_TO_CAUSE = 0.45, 0.6, 0.89
# What is left of the lines after a verdict, and of a frame in code that the user did not write.
_AFTER_VERDICT, _LIBRARY_FRAME = 0.3, 0.35
# The last line always says how the run ended, and those before it often sum it up.
_LAST, _ENDING = 1.5, 0.35
# A template with more lines than this is routine, even inside a failure.
_ROUTINE = 4
# A line that routine has worn down to this share is the work that went on before the failure.
_WORN = 0.5
# Below this a line is noise, and an unspent budget is better.
_FAINT = 0.03
_LONGEST_WALK = 60

# A command, or a test that passed: the failure's own lines are over.
_BOUNDARY = re.compile(r"\$ |\s*+(?:[✓✔√]|ok\b|PASS\b|--- PASS|=== RUN)|##\[(?:end)?group\]|.*(?: PASSED|\.\.\. ok$)")
_FRAME = re.compile(r"\W*+(?:at |from |File \"|\d++ ++0x|\d++: |[^\s:]{1,300}+:\d++(?::in |$))")
LIBRARY = re.compile(
    r"site-packages|dist-packages|/lib/python|<frozen |node_modules|node:|\(internal/|/rustc/|/gems/|/vendor/|/usr/l|"
    r"\bat (?:java|javax|jdk|sun|scala|kotlin|org\.(?:junit|gradle|springframework|apache\.maven)|System|Xunit)\.|"
    r": <?(?:std|core|alloc)::"
)


class FailureLine(NamedTuple):
    """A line's weight, and the line that it needs: the next towards its alarm, or itself if it stands alone."""

    weight: float
    needs: int


def failure_lines(log: LogScan, asked_for: Sequence[int], most: int) -> dict[int, FailureLine]:
    """The lines in and around the `most` weightiest alarms, and those that end the log."""
    weights = _weigh_alarms(log)
    weights |= {line: 2 * weights.get(line, 0) + _ASKED_FOR for line in asked_for}
    strongest = [line for line in heapq.nlargest(most, weights, key=weights.__getitem__) if weights[line] >= _FAINT]
    parts = {line: FailureLine(weights[line], line) for line in strongest}
    for alarm in strongest:
        for walk in (_down, _up):
            previous = alarm
            for line, reach in walk(log, alarm, weights[alarm]):
                usefulness = _usefulness(log, line)
                if line not in parts or parts[line].weight < reach * usefulness:
                    parts[line] = FailureLine(
                        reach * usefulness, line if weights.get(line, 0) > reach / 2 else previous
                    )
                elif line in weights:
                    break  # A stronger alarm has walked on from here.
                previous = line if usefulness > _WORN else previous
    for line, weight in _ending(log):
        if line not in parts or parts[line].weight < weight:
            parts[line] = FailureLine(weight, line)
    return parts


def _weigh_alarms(log: LogScan) -> dict[int, float]:
    alarms = log.alarms()
    strict = any(STRICT.search(log.message(line), 0, HEAD) for line, _ in alarms)
    levels = {line: level for line, cue in alarms if (level := severity(log.message(line), cue, strict=strict))}
    # Only the first line of pytest's explanation is news. The rest follow it as a block.
    levels = {n: level for n, level in levels.items() if not (n and log.message(n - 1)[:2] in ("E ", "E"))}
    verdicts = [line for line, level in levels.items() if level == FAILURE and is_verdict(log.message(line))]
    # A CI service repeats the verdict at the very end, after its clean-up.
    ends = verdicts[:-1] if len(verdicts) > 1 and verdicts[-1] > len(log.lines) - 4 else verdicts
    # Many weak alarms that open alike are a list of names, such as the tests of error handling.
    openings = {line: log.message(line).lstrip()[:6] for line, level in levels.items() if level < FAILURE}
    crowds = Counter(openings.values())
    alike = Counter(map(log.templates.of, levels))
    seen: Counter[int] = Counter()
    weights = {}
    for line, level in levels.items():
        template = log.templates.of(line)
        weight = level * _nearness(line, ends, len(log.lines)) * _AGAIN ** seen[template]
        if alike[template] >= ALARMS_ALIKE:
            weight *= _novelty(log, line) ** 0.5
        weights[line] = weight / crowds[openings[line]] ** 0.5 if line in openings else weight
        seen[template] += 1
    return weights | {line: weights[line] * _VERDICT for line in verdicts}


def _nearness(line: int, verdicts: Sequence[int], end: int) -> float:
    place = bisect.bisect_left(verdicts, line)
    distance = (verdicts[place] if place < len(verdicts) else end) - line
    return (_EARLY + (1 - _EARLY) / (1 + distance / _NEAR)) * (_AFTERWARDS if 0 < place == len(verdicts) else 1)


def _down(log: LogScan, alarm: int, weight: float) -> Iterator[tuple[int, float]]:
    weight *= _AFTER_VERDICT if is_verdict(log.message(alarm)) else _FIRST
    depth, is_record = indent(log.message(alarm)), log.is_record(alarm)
    for line in range(alarm + 1, min(alarm + _LONGEST_WALK, len(log.lines))):
        message = log.message(line)
        if weight < _FAINT or _BOUNDARY.match(message, 0, HEAD) or (is_record and log.is_record(line)):
            return
        if not message:
            weight *= _BLANK
            continue
        if not _is_library_frame(log, line):
            weight *= _DEEPER if indent(message) > depth or _FRAME.match(message) else _LEVEL
        yield line, weight


def _up(log: LogScan, alarm: int, weight: float) -> Iterator[tuple[int, float]]:
    depth, is_record, is_final = indent(log.message(alarm)), log.is_record(alarm), is_verdict(log.message(alarm))
    ends_traceback = any(_is_python_frame(log, alarm - n) for n in (1, 2, 3))
    weight *= 1 if is_final or ends_traceback else _LEAD_IN
    for line in range(alarm - 1, max(alarm - _LONGEST_WALK, -1), -1):
        message = log.message(line)
        if weight < _FAINT or (not is_final and is_record and log.is_record(line)):
            return
        if not message:
            weight *= _BLANK
            continue
        yield line, weight
        if _BOUNDARY.match(message, 0, HEAD) or (not is_final and _novelty(log, line) < _WORN):
            return
        weight *= _DEEPER if ends_traceback and indent(message) > depth else _UP_TO_CAUSE if is_final else _UP


def _ending(log: LogScan) -> Iterator[tuple[int, float]]:
    weight = _ENDING
    for line in range(log.last, max(log.last - _LONGEST_WALK, -1), -1):
        if log.message(line):
            if (worth := _LAST if line == log.last else weight * _usefulness(log, line)) >= _FAINT:
                yield line, worth
            if line < log.last and _novelty(log, line) < _WORN and log.templates.of(line) == log.templates.of(line + 1):
                return
            weight *= _UP_TO_CAUSE


def _usefulness(log: LogScan, line: int) -> float:
    if line and log.message(line) == log.message(line - 1):
        return 0.0
    return _LIBRARY_FRAME if _is_library_frame(log, line) else _novelty(log, line)


def _is_library_frame(log: LogScan, line: int) -> bool:
    # Python shows a frame's code on the line under it.
    is_code = _is_python_frame(log, line - 1) and indent(log.message(line)) > indent(log.message(line - 1))
    frame = log.message(line - is_code)
    return bool(_FRAME.match(frame) and LIBRARY.search(frame, 0, HEAD))


def _novelty(log: LogScan, line: int) -> float:
    return 1.0 if indent(log.message(line)) else min(1.0, (_ROUTINE / log.alike(line)) ** 0.25)


def _is_python_frame(log: LogScan, line: int) -> bool:
    return line >= 0 and log.message(line).lstrip().startswith('File "')
