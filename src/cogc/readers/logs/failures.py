"""The weights of a failure's lines.

An alarm is a line that reports trouble. `_up` and `_down` walk away from each alarm, and give each line a smaller
share of its weight than the one before. A verdict is an alarm that only says that a command failed.
"""

import heapq
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cogc.language.failures import FAILURE, HEAD, STRICT, is_verdict, severity
from cogc.readers.context import indent
from cogc.readers.logs.scan import LogScan


class Share:
    """The factors that lower an alarm's weight, and those that apply at each step of a walk away from it."""

    # These lower an alarm that repeats an earlier one's template, a verdict, and an alarm after the last verdict.
    repeat, verdict, clean_up = 0.75, 0.8, 0.4
    # This lowers an alarm on the log's first line. It rises to 1 at the last, since causes tend to be near the end.
    early = 0.7
    # Walking down: for a stack frame or a line indented under the alarm, and for any other line.
    deeper, below = 0.95, 0.8
    # Walking up: for the first line, for each further one, and for each line above a verdict or the log's end.
    first_above, above, towards_cause = 0.45, 0.6, 0.89
    # This lowers a library's stack frame, and a line whose template is very common.
    filler = 0.35


# The weights of a query's match, of the log's last line (it says how the run ended), and of the lines just above that.
_ASKED_FOR, _LAST, _ENDING = 0.3, 1.5, 0.35
# A template with more lines than this is routine work, even inside a failure.
_ROUTINE = 64
# A line that weighs less than this is noise, and is left out even if there is budget for it.
_FAINT = 0.03
_LONGEST_WALK = 60

# Matches a line that ends a failure's output: a shell command, a CI group's marker, or a test that starts or passes.
_BOUNDARY = re.compile(r"\$ |\s*+(?:[✓✔√]|ok\b|PASS\b|--- PASS|=== RUN)|##\[(?:end)?group\]|.*(?: PASSED|\.\.\. ok$)")
_FRAME = re.compile(r"\W*+(?:at |from |File \"|\d++ ++0x|\d++: |[^\s:]{1,300}+:\d++(?::in |$))")
LIBRARY = re.compile(
    r"site-packages|dist-packages|/lib/python|<frozen |node_modules|node:|\(internal/|/rustc/|/gems/|/vendor/|/usr/l|"
    r"\bat (?:java|javax|jdk|sun|scala|kotlin|org\.(?:junit|gradle|springframework|apache\.maven)|System|Xunit)\.|"
    r": <?(?:std|core|alloc)::"
)


class FailureLine(NamedTuple):
    """A line's weight, and the line that it needs: its neighbour towards the alarm, or itself if it needs none."""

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
                previous = line if usefulness == 1 else previous
    for line, weight in _ending(log):
        if line not in parts or parts[line].weight < weight:
            parts[line] = FailureLine(weight, line)
    return parts


def _weigh_alarms(log: LogScan) -> dict[int, float]:
    strict = any(STRICT.search(log.message(line), 0, HEAD) for line, _ in log.alarms)
    levels = {line: level for line, cue in log.alarms if (level := severity(log.message(line), cue, strict=strict))}
    # pytest prints one error as several lines that start with "E". An alarm directly below such a line is dropped, so
    # the error counts once. `_down` still gives those lines a weight, as the context of the first.
    levels = {n: level for n, level in levels.items() if not (n and log.message(n - 1)[:2] in ("E ", "E"))}
    verdicts = [line for line, level in levels.items() if level == FAILURE and is_verdict(log.message(line))]
    # A CI service repeats the verdict after its clean-up. That copy is ignored in finding where the clean-up starts.
    ends = verdicts[:-1] if len(verdicts) > 1 and verdicts[-1] > len(log.lines) - 4 else verdicts
    # Weak alarms that start with the same characters are often just names, as of error-handling tests, so weigh less.
    openings = {line: log.message(line).lstrip()[:6] for line, level in levels.items() if level < FAILURE}
    crowds = Counter(openings.values())
    seen: Counter[int] = Counter()
    weights = {}
    for line, level in levels.items():
        lateness = Share.early + (1 - Share.early) * line / len(log.lines)
        weights[line] = level * lateness * Share.repeat ** seen[log.templates.of(line)]
        seen[log.templates.of(line)] += 1
        if line in openings:
            weights[line] /= crowds[openings[line]] ** 0.5
        if ends and line > ends[-1]:
            weights[line] *= Share.clean_up
    return weights | {line: weights[line] * Share.verdict for line in verdicts}


def _down(log: LogScan, alarm: int, weight: float) -> Iterator[tuple[int, float]]:
    weight *= Share.below
    depth, is_record = indent(log.message(alarm)), log.is_record(alarm)
    for line in range(alarm + 1, min(alarm + _LONGEST_WALK, len(log.lines))):
        message = log.message(line)
        if weight < _FAINT or _BOUNDARY.match(message, 0, HEAD) or (is_record and log.is_record(line)):
            return
        if not message:
            continue
        if not _is_library_frame(log, line):
            weight *= Share.deeper if indent(message) > depth or _FRAME.match(message) else Share.below
        yield line, weight


def _up(log: LogScan, alarm: int, weight: float) -> Iterator[tuple[int, float]]:
    depth, is_record, is_final = indent(log.message(alarm)), log.is_record(alarm), is_verdict(log.message(alarm))
    ends_traceback = any(_is_python_frame(log, alarm - n) for n in (1, 2, 3))
    if not (is_final or ends_traceback):
        weight *= Share.first_above
    for line in range(alarm - 1, max(alarm - _LONGEST_WALK, -1), -1):
        message = log.message(line)
        if weight < _FAINT or (not is_final and is_record and log.is_record(line)):
            return
        if not message:
            continue
        yield line, weight
        if _BOUNDARY.match(message, 0, HEAD):
            return
        if ends_traceback and indent(message) > depth:
            weight *= Share.deeper
        else:
            weight *= Share.towards_cause if is_final else Share.above


def _ending(log: LogScan) -> Iterator[tuple[int, float]]:
    weight = _ENDING
    for line in range(log.last, max(log.last - _LONGEST_WALK, -1), -1):
        if log.message(line):
            if (own := _LAST if line == log.last else weight * _usefulness(log, line)) >= _FAINT:
                yield line, own
            if line < log.last and _is_routine(log, line) and log.templates.of(line) == log.templates.of(line + 1):
                return
            weight *= Share.filler if _BOUNDARY.match(log.message(line), 0, HEAD) else Share.towards_cause


def _usefulness(log: LogScan, line: int) -> float:
    if line and log.message(line) == log.message(line - 1):
        return 0.0
    return Share.filler if _is_library_frame(log, line) or _is_routine(log, line) else 1.0


def _is_library_frame(log: LogScan, line: int) -> bool:
    # Python shows a frame's code on the line under it.
    is_code = _is_python_frame(log, line - 1) and indent(log.message(line)) > indent(log.message(line - 1))
    frame = log.message(line - 1 if is_code else line)
    return bool(_FRAME.match(frame) and LIBRARY.search(frame, 0, HEAD))


def _is_routine(log: LogScan, line: int) -> bool:
    return not indent(log.message(line)) and log.alike(line) > _ROUTINE


def _is_python_frame(log: LogScan, line: int) -> bool:
    return line >= 0 and log.message(line).lstrip().startswith('File "')
