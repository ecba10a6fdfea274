"""Test results: the totals, each distinct failure once, and the name of every other test that failed."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise, takewhile

import msgspec

from cogc.language.failures import HEAD, cues, is_test_summary
from cogc.readers.context import indent
from cogc.readers.groups import Groups
from cogc.readers.logs.failures import LIBRARY
from cogc.readers.notable import FEW, FEWEST
from cogc.readers.reports.report import Report, add_details, may_hold, sampled
from cogc.readers.units import CHARACTERS_A_TOKEN, Focus, Reading, Span
from cogc.readers.weights import decayed
from cogc.text.strings import counted, to_bytes

# The priorities of a distinct failure, and of a list of failed tests' names.
_FAILURE, _NAMES = 1.5, 1.4
# The priorities of the rest of a failure's output, and of a failure that resembles one already shown.
_DETAILS, _ALIKE = 0.3, 0.12
_MESSAGE_LINES = 5


class _Style(msgspec.Struct):
    """Patterns for a failed test's title and for the line after its output. With no `ends`, a dedent ends it."""

    title: str
    ends: str = ""
    # Whether linters and documents have such titles too. If so, the text needs another sign of a test run.
    is_common: bool = False


_PYTEST_SECTION = re.compile(r"={3,} .* =++$")
_STYLES = {
    "pytest": _Style(
        r"_++ (?:ERROR (?:at \w++ of|collecting) )?(?P<name>[^\s_].*?) _++$",
        _PYTEST_SECTION.pattern + "|!{3,} |-{3,} generated",
    ),
    "pytest's summary": _Style(r"(?:FAILED|ERROR) (?P<name>\S+?\.py(?:::.+?)?)(?: - (?P<says>.*))?$"),
    "pytest -v": _Style(r"(?P<name>[^\s:]++::.+?) (?:FAILED|ERROR)(?: ++\[ *+\d++%\])?$"),
    "unittest": _Style(r"(?:FAIL|ERROR): (?P<name>\w++) \(", r"={20}|Ran \d"),
    "go": _Style(r" *+--- FAIL: (?P<name>\S++)"),
    "cargo": _Style(r"---- (?P<name>.+) stdout ----$", r"failures:$"),
    "cargo's progress": _Style(r"test (?P<name>.+) \.\.\. FAILED$"),
    "jest": _Style(r" *+● (?!Console$)(?P<name>\S.*)", is_common=True),
    "vitest": _Style(r" FAIL  (?P<name>\S++ > .*)", r"⎯"),
    "node": _Style(
        r" *+[✖✕✗✘×] (?!\d++ problem|failing tests)(?P<name>\S.*?)(?: \(?[\d.]++ ?m?s\)?)?$", is_common=True
    ),
    "phpunit": _Style(r"\d++\) (?P<name>\S+::.*)", r"(?:FAILURES|ERRORS)!|--$"),
    "minitest": _Style(r" *+(?:\d++\) )?(?P<name>Failure|Error):$", r"\d++ (?:runs|tests), ", is_common=True),
    "mocha, rspec": _Style(r" ++\d++\) (?P<name>\S.*)", is_common=True),
    "rspec's summary": _Style(r"rspec \S++ # (?P<name>.*)"),
    "TAP": _Style(r" *+not ok \d++ (?:- )?(?P<name>(?!.*# TODO).+)", r" *+[^# ]|# tests \d"),
    "perl": _Style(r" *+# ++Failed test '(?P<name>.*)'", r" *+[^# ]|# Looks like"),
    "surefire": _Style(r"(?:\[ERROR\] )?(?!Tests run)(?P<name>\S++) .*<<< (?:FAILURE|ERROR)!$", r"\[[A-Z]++\]|Results"),
    "surefire's summary": _Style(r"\[ERROR\]   (?P<name>\w++\.\w++)(?:[:-]\S++)? (?P<says>.*)"),
    "gradle": _Style(r"(?P<name>\S++ > .*) FAILED$"),
    "dotnet": _Style(r"  Failed (?P<name>\S.*) \[[^\]]++\]$", r"Failed!|Test Run"),
    "googletest": _Style(r"\[  FAILED  \] (?P<name>[A-Za-z][^\s,]*+)"),
}
_TITLES = [(re.compile(each.title), each.ends and re.compile(each.ends)) for each in _STYLES.values()]
_ANY_TITLE = re.compile("|".join(re.sub(r"\?P<\w+>", "?:", each.title) for each in _STYLES.values()))
_SURE_TITLE = re.compile("|".join(re.sub(r"\?P<\w+>", "?:", e.title) for e in _STYLES.values() if not e.is_common))
# Some runners print a test's output between a line that starts it and its verdict.
_STARTS = re.compile(r"(?:=== (?:RUN|CONT|NAME|PAUSE) ++|\[ RUN {6}\] | *+# Subtest: )(?P<name>.+)")
# Matches a test that passed, or a progress line whose failure the runner reports again in full later.
_PASSED = re.compile(
    r" *+(?:[✓✔√○] |ok \d|--- (?:PASS|SKIP)|PASS\b|Passed \S|\[ ++OK \])|test .* \.\.\. (?:ok|ignored)$"
    r"|[^\s:]++(?:::| > ).* (?:PASSED|SKIPPED|XFAIL)|\w++ \([\w.]++\) \.\.\. (?:ok|skipped|FAIL|ERROR)"
    r"|\S+\.t \.\.++ ok$|# Looks like you failed"
)
# In these sections, as with -rA, pytest gives tests that did not fail the same titles as those that did.
_PASSES = re.compile(r"=++ (?:X?PASSES|XFAILURES) =++$")
_CAPTURED = re.compile(r"-++ Captured ")
# AVA lists its failures first. The output of each comes later, under a line that has only the test's name.
_LISTED = "✘ [fail]: "
_FILE_HEADER = re.compile(r" ?FAIL  ?(?P<name>\S+\.\w++)(?: \(.*)?$")
_NAME_PARTS = re.compile(r"[\s›>:.#]++")

_FRAME = re.compile(
    r"""[\s#]*+(?:at |from |File "|❯ |\d++: |(?:\S++ ){1,3}\(\S+:\d++\)$|\(in test |[^\s:]++:\d++(?::in |:?$))"""
)
_LINE_NUMBER = re.compile(r"(?::|line )\d")
_CODE_FRAME = re.compile(r" *+(?:\d++ ?)?\|")
_MARKED_CODE = re.compile(r" *+> ")
_PYTEST_PLACE = re.compile(r"[^\s:]++:\d++:(?: |$)")
_NOISE = re.compile(
    r"\s*+(?:[-=_.~^ ]*+$|\]\]>$|(?:duration_ms|failureType|location|type|stack|stack backtrace):|note: (?:Some|run) )"
)
_VARYING = re.compile(r"0x[0-9a-f]++|\d++|\s++")


class Failure(msgspec.Struct):
    """One failed test. Its `spans` are shown together, and its `details` only if the budget allows."""

    name: str
    message: str
    spans: list[Span]
    details: list[Span]
    under: tuple[int, ...] = ()


class _Block(msgspec.Struct):
    """The rows that name a failed test, and those of its output."""

    name: str
    titles: list[int]
    body: list[int]
    # `says` is any failure message on the title's line. `header` is the row that names the test's file.
    says: str
    header: tuple[int, ...]


def is_test_run(sample: str) -> bool:
    return _signs(sampled(sample)) >= FEWEST


def read(text: str, focus: Focus) -> Reading | None:
    """None if fewer than `FEWEST` tests failed, or most lines are other output. That is left to the log reader."""
    if not may_hold(text, _signs, confirms=_has_failure):
        return None
    report = Report(text, focus)
    blocks = _blocks(report)
    report.covered.update(row for each in blocks for row in (*each.header, *each.titles, *each.body))
    blocks = _without_echoes(blocks, report.messages)
    if len(blocks) < FEWEST or not report.is_mostly_known() or not any(map(_is_sure_sign, report.messages)):
        return None
    _tell_apart(blocks, report.messages)
    has_files = len({each.header for each in blocks}) > 1
    add_failures(report, [_failure(report, each, has_files) for each in blocks])
    return report.finish()


def _tell_apart(blocks: Sequence[_Block], lines: Sequence[str]) -> None:
    """Make shared test names distinct, by adding the rest of the title (such as a class) or the first stack frame."""
    uses = Counter(each.name for each in blocks)
    for each in (each for each in blocks if uses[each.name] > 1 and len(each.titles) == 1 and not each.header):
        rest = lines[each.titles[0]].partition(each.name)[2].strip("_-' ")
        frames = (
            lines[row].strip("#. ") for row in each.body if _FRAME.match(lines[row]) or _PYTEST_PLACE.match(lines[row])
        )
        each.name = f"{each.name} {rest or next(frames, '')}".rstrip()


def _signs(lines: list[str]) -> int:
    return sum(bool(_ANY_TITLE.match(line, 0, HEAD) or _PASSED.match(line, 0, HEAD)) for line in lines)


def _has_failure(lines: list[str]) -> bool:
    return any(_ANY_TITLE.match(line, 0, HEAD) or line.startswith("FAIL") for line in lines)


def _is_sure_sign(line: str) -> bool:
    return bool(_SURE_TITLE.match(line, 0, HEAD) or _FILE_HEADER.match(line) or is_test_summary(line))


def _blocks(report: Report) -> list[_Block]:
    lines, blocks = report.messages, []
    started: dict[str, tuple[int, list[int]]] = {}
    output: list[int] = []
    row, header, listed = 0, tuple[int, ...](), _under_bare_names(lines)
    while row < len(lines):
        line, stop = lines[row][:HEAD], row + 1
        if row in listed:
            blocks.append(listed[row])
            stop = max(listed[row].body, default=row) + 1
        elif listed and _LISTED in line:
            report.routine.add(row)
        elif _PASSES.match(line):
            stop = next((n for n in range(stop, len(lines)) if _PYTEST_SECTION.match(lines[n])), len(lines))
            report.routine.update(range(row, stop))
        elif _ANY_TITLE.match(line):
            block, stop = _block(lines, row, header)
            if (earlier := started.pop(block.name, None)) and earlier[1] and not _ANY_TITLE.match(lines[row - 1]):
                block.titles, block.body = [earlier[0], *block.titles], earlier[1] + block.body
            blocks.append(block)
            output = []
        elif start := _STARTS.match(line):
            _, output = started[start["name"]] = row, [] if "PAUSE" in line else started.get(start["name"], (0, []))[1]
            report.routine.add(row)
        elif _PASSED.match(line):
            output, stop = [], _end_of_indented(lines, row)
            report.routine.update(range(row, stop))
        elif line.startswith("test at "):
            report.routine.add(row)
        elif _FILE_HEADER.match(line):
            header = (row,)
        elif line:
            output.append(row)
        row = stop
    return blocks


def _under_bare_names(lines: Sequence[str]) -> dict[int, _Block]:
    """The output of each failure that AVA listed, by its first row. Empty unless output is found for all of them."""
    listed = [line[:HEAD].partition(_LISTED)[2].split() for line in lines if _LISTED in line]
    # In the list, a message may follow the name.
    names = {f"  {' '.join(words[:n])}" for words in listed for n in range(1, len(words) + 1)}
    tops = [n for n in range(1, len(lines) - 1) if lines[n] in names and not (lines[n - 1] or lines[n + 1])]
    if not tops or len(tops) != len(listed):
        return {}
    end = next((n for n in range(tops[-1], len(lines)) if lines[n].strip() == "─"), len(lines))
    return {
        top: _Block(lines[top].strip(), [top], [n for n in range(top + 1, stop) if lines[n]], "", ())
        for top, stop in pairwise([*tops, end])
    }


def _block(lines: Sequence[str], row: int, header: tuple[int, ...]) -> tuple[_Block, int]:
    """The failed test whose title is at a row, and the row after it."""
    title, ends = next((match, ends) for pattern, ends in _TITLES if (match := pattern.match(lines[row][:HEAD])))
    stop = _end_of_indented(lines, row)
    below = range(row + 1, len(lines))
    if ends:
        stop = max(stop, next((n for n in below if ends.match(lines[n]) or _is_boundary(lines[n])), len(lines)))
    elif indent(lines[row]) and stop > row + 1 and not any(map(_FRAME.match, lines[row:stop])):
        # A message of many lines, such as a diff, is not indented. The stack that follows it is.
        for n in takewhile(lambda n: not (_is_boundary(lines[n]) or is_test_summary(lines[n])), below):
            stop = n + 1 if indent(lines[n]) > indent(lines[row]) and lines[n].lstrip().startswith("at ") else stop
    # A numbered title may go on for some lines, the last of which ends in a colon.
    last = row
    if ") " in lines[row][:12] or title["name"] in ("Failure", "Error"):
        more = next((n for n in range(row + 1, min(stop, row + 6)) if lines[n][-1:] in ("", ":")), row)
        last = more if lines[more] and "Error" not in lines[more].split()[0] else row
    name = " ".join([title["name"], *(lines[n].strip() for n in range(row + 1, last + 1))]).removesuffix(":")
    name = name.removeprefix(f"{title['name']} ") if title["name"] in ("Failure", "Error") else name
    body = [n for n in range(last + 1, stop) if lines[n]]
    return _Block(name, list(range(row, last + 1)), body, title.groupdict().get("says") or "", header), stop


def _is_boundary(line: str) -> bool:
    return bool(_ANY_TITLE.match(line, 0, HEAD) or _STARTS.match(line) or _PASSED.match(line, 0, HEAD))


def _end_of_indented(lines: Sequence[str], top: int) -> int:
    """The row after the lines indented under `top`. A short unindented part of a message does not always end them."""
    depth, stop = indent(lines[top]), top + 1
    for row in range(top + 1, len(lines)):
        if lines[row] and (_is_boundary(lines[row]) or (indent(lines[row]) <= depth and is_test_summary(lines[row]))):
            break
        if lines[row] and indent(lines[row]) > depth:
            stop = row + 1
        elif lines[row] and (not depth or stop == top + 1 or indent(lines[row]) or row > stop + 2):
            break
    return stop


def _without_echoes(blocks: Sequence[_Block], lines: Sequence[str]) -> list[_Block]:
    """Drop repeats of a failure. A runner may name a test in its progress, above its output and in a summary."""
    kept: dict[tuple[str, ...], _Block] = {}
    names: set[tuple[str, ...]] = set()
    endings: set[tuple[str, ...]] = set()
    for block in sorted(blocks, key=lambda each: (not each.body, not each.says)):
        parts = tuple(_NAME_PARTS.split(block.name))
        own_endings = [parts[n:] for n in range(len(parts))]
        if block.body or not (parts in endings or names.intersection(own_endings[1:])):
            # Two tests may share a name and an output, and differ only in their file or in a subtest's parameters.
            file = [lines[row].split()[1] for row in block.header]
            said = [lines[row].strip() for row in (*block.titles, *block.body)] if block.body else [block.name]
            kept.setdefault((*file, *said), block)
            names.add(parts)
            endings.update(own_endings)
    return sorted(kept.values(), key=lambda each: each.titles)


def _failure(report: Report, block: _Block, has_files: bool) -> Failure:
    lines = [report.messages[row] for row in block.body]
    message, places, details = telling_lines(lines)
    rows = sorted({*block.titles, *(block.body[n] for n in (*message, *places))})
    # A summary cuts a long message short, and what is left cannot be compared.
    says = ("" if block.says.endswith("...") else block.says) + "\n".join(lines[n] for n in message)
    # A list of names may mix tests from several files, so each name gets its file.
    file = f" ({report.messages[block.header[0]].split()[1]})" if block.header and has_files else ""
    spans, rest = [report.span(row) for row in rows], [report.span(block.body[n]) for n in details]
    return Failure(block.name + file, says.replace(block.name, ""), spans, rest, report.header(block.header))


def telling_lines(lines: Sequence[str]) -> tuple[list[int], list[int], list[int]]:
    """Three lists of indices into a failed test's output: what went wrong, where, and other useful lines."""
    # What the test itself printed may look like a traceback, so pytest's captured output counts only as details.
    everything, lines = lines, list(takewhile(lambda line: not _CAPTURED.match(line), lines)) or lines
    frames = [n for n, line in enumerate(lines) if _FRAME.match(line)]
    foreign = {n for n in frames if LIBRARY.search(lines[n], 0, HEAD)}
    own = [n for n in frames if n not in foreign and _LINE_NUMBER.search(lines[n])]
    marked = [n for n, line in enumerate(lines) if _MARKED_CODE.match(line)]
    plain = [n for n, line in enumerate(lines) if not (_FRAME.match(line) or _NOISE.match(line))]
    if explained := [n for n, line in enumerate(lines) if line.startswith("E ")]:
        # Of a chain of exceptions, the last one failed the test.
        message = [n for n in explained if n > max(marked, default=-1)] or explained
        located = [n for n, line in enumerate(lines) if _PYTEST_PLACE.match(line) and not LIBRARY.search(line)]
        places = [*marked[-1:], *located[:1], *located[-1:]]
    elif python := [n for n in frames if lines[n].lstrip().startswith('File "')]:
        message = [n for n in plain if n > python[-1] and indent(lines[n]) <= indent(lines[python[-1]])]
        places = [n + step for n in own[-1:] for step in (0, 1) if n + step < len(lines)]
        foreign |= {n + 1 for n in foreign}
    else:
        message = [n for n in plain if not (_CODE_FRAME.match(lines[n]) or _MARKED_CODE.match(lines[n]))]
        message = _from_first_alarm(lines, [n for n in message if not frames or n < frames[0]] or message)
        places = [*marked[:1], *own[:1]]
    message = message[:_MESSAGE_LINES]
    shown = {*message, *places, *foreign}
    return message, places, [n for n, line in enumerate(everything) if n not in shown and not _NOISE.match(line)]


def _from_first_alarm(lines: Sequence[str], rows: list[int]) -> list[int]:
    """The rows from the first that reports trouble, since a test may log many lines before it fails."""
    if len(rows) <= _MESSAGE_LINES:
        return rows
    alarms = cues(to_bytes("\n".join(lines[row] for row in rows)))
    return rows[min([*alarms, len(rows) - _MESSAGE_LINES]) :]


def add_failures(groups: Groups, failures: Sequence[Failure]) -> None:
    """Offer the first failure of each kind whole, and the others of that kind by name."""
    kinds: defaultdict[str, list[Failure]] = defaultdict(list)
    for each in failures:
        kinds[_VARYING.sub("", each.message)].append(each)
    # Up to half of the budget is reserved for the names, and the examples share the rest.
    names = sum(len(each.name) + 2 for each in failures)
    characters = CHARACTERS_A_TOKEN * groups.focus.budget
    characters -= min(names, characters // 2)
    unshown: list[str] = []
    for place, (message, (first, *others)) in enumerate(kinds.items()):
        characters -= sum(min(end - start, groups.focus.budget) + 16 for start, end in first.spans)
        is_shown = characters > 0 or not place
        record = groups.record(first.spans, _FAILURE if is_shown else _DETAILS, first.under)
        add_details(groups, first.details, _DETAILS / (1 + place / 4), record)
        if not is_shown:
            unshown += (each.name for each in (first, *others))
        elif others:
            how = "with a like message" if message else "with no whole message"
            opening, end = f"{counted(len(others), 'more test')} failed {how}", max(first.spans + first.details)[1]
            _add_names(groups, opening, [each.name for each in others], record, end)
        said = {first.message}
        for rank, each in enumerate(others):
            priority = 0.0 if each.message in said else decayed(_ALIKE, rank)
            groups.record(each.spans, priority, each.under)
            said.add(each.message)
    if unshown:
        _add_names(groups, f"{counted(len(unshown), 'test')} failed in ways that may not be shown below", unshown, None)


def _add_names(groups: Groups, opening: str, names: Sequence[str], after: int | None, at: int = 0) -> None:
    """Offer a list of names in lines, each of which needs the one before."""
    for place, first in enumerate(range(0, len(names), FEW)):
        marker, quoted = "and:" if place else f"{opening}:", "; ".join(names[first : first + FEW])
        after = groups.remark(marker, decayed(_NAMES, place), after, quoted=quoted, at=at)
