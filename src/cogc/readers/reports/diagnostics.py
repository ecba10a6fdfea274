"""Findings of linters, type checkers and compilers: totals, then one located example of each rule, rare ones first.

Tools place a finding's location in one of four ways, and nothing else about a tool is known here: on the message's
line, after an arrow or a label under it, in a header with the file's name, or in a header with the line of code.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

import msgspec

from cogc.readers.context import indent, is_pointer
from cogc.readers.groups import tally
from cogc.readers.notable import FEWEST
from cogc.readers.reports.report import Report, add_details, may_hold, sampled
from cogc.readers.units import Focus, Reading
from cogc.readers.weights import TOTALS, decayed
from cogc.text.strings import counted

# The priorities of an error and of a warning. That of a rare rule is up to twice as high.
_ERROR, _WARNING = 1.3, 0.6
# The factors for the code and notes under a finding, for a rule's later findings, and for a repeated message.
_DETAILS, _ANOTHER, _SAME_MESSAGE = 0.4, 0.2, 0.4
# A message's "Location:" line, and its wrapped lines, are sought fewer than this many lines below it.
_REACH = 6

_PATH = r"(?P<path>(?:[A-Za-z]:|file:)?(?:[^\s:\"'`]++ ){0,3}?[^\s:\"'`]{1,300}?(?:\.[A-Za-z]\w{0,9}|[a-z]file))"
_POSITION = r"(?::\d++(?P<column>[:.]\d++(?:-\d++)?)?:?|\(\d++(?:, ?\d++){0,3}\) ?:|:\[\d++,\d++\])"
_LEVEL = r"(?:\[(?P<level>[A-Z]{4,7})\] |(?P<letter>[ew]): |vet: )?(?: at )? {0,4}"
_HAS_POSITION = re.compile(r"[:(]\[?\d++[:,). ]")
_ON_THE_LINE = re.compile(rf"{_LEVEL}{_PATH}{_POSITION} (?:- )?(?P<message>\S.*)")
_ARROW = re.compile(r" *+(?:-->|┌─|╭─|,-|(?P<label>Location:)) ?\[?(?P<path>[^:]++(?::\\[^:]++)?):\d++:\d")
_UNDER_A_FILE = re.compile(r"(?: ++(?:[Ll]ine )?\d++:\d++:?|L: *+\d++ \| P: *+\d++ \|) ++(?P<message>\S.*)")
_FILE_HEADER = re.compile(r"(?:== \[)?(?P<path>(?:[A-Za-z]:)?[^\s:][^:]{0,300}\.\w{1,10})(?:\] FAIL)?")
_CODE_HEADER = re.compile(r"In (?P<path>.{1,300}) line \d++:")
_UNDER_CODE = re.compile(r"\s*+\^[-^]*+ (?P<message>\S.*)")
# Matches a heading over the findings of one function, module or package. It is left out, as each gives its location.
_SECTION = re.compile(r"[^\s:]++: (?:In (?!inst|subs)|At )|\*{5,} Module |# \S++$")
# _LEAD_IN matches lines that introduce a finding. _QUOTED_CODE and _GOES_ON match those that continue it.
_LEAD_IN = re.compile(r"In file included from | ++from \S++$|[^\s:]++(?::\d++){1,2}:   \S|[^\s:]++: In (?:inst|subs)")
_QUOTED_CODE = re.compile(r" *+\d*+ ++[|│+-](?: |$)|\d++\t|-{20,}$|[ >\d]++│|  [iℹ] |\.\.\.|Did you mean:")
_GOES_ON = re.compile(r"(?:\[[A-Z]{4,7}\] )?\s|(?:help|note|hint)\b")
_NOTE = re.compile(r"(?i)(?:note|help|hint|see also)\b")

_SEVERITY = re.compile(
    r"(?i:(?P<error>(?:fatal )?error\b|✖|[EF](?:\d{4})?: )|warn(?:ing)?\b|info\b|style\b|⚠|[CRW]: |\w++ \(\w++\):)"
)
# Where tools put a rule's name, in the order in which they are tried.
_RULES = (
    re.compile(r"^(?:[a-z ]{4,12}[ \[]|>> \w++: \[)?([A-Z]{1,5}\d{2,5}\b|[A-Z]{3}(?= \|))"),
    re.compile(r"\[([\w=+./@-]{2,80}+)(?:,[\w=+.-]++)?\]$"),
    re.compile(r"^(?:\w++: ?|\w++(?=\[))\[(?!Correctable)([\w./-]{2,80}+)\]"),
    re.compile(r"^(\w++/[\w/]++) .*━$"),
    re.compile(r"^\w: (?:\[\w++\] )?(\w++/\w++):"),
    re.compile(r"(?:  | \()([a-z@][\w/@-]{2,80}+)\)?$"),
)
_VARYING = re.compile(r"`[^`]*+`|'[^']*+'|\"[^\"]*+\"|‘[^’]*+’|(?<!\w)\w*?[\d_]\w*+|(?<=: )\S++$")


class _Finding(msgspec.Struct):
    # `rows` hold the message and location, `header` the file's header, and `details` the quoted code and notes.
    rows: list[int]
    path: str
    message: str
    is_error: bool
    header: tuple[int, ...] = ()
    details: list[int] = []
    # False if the line has only a path and a line number, as a search hit does too.
    is_sure: bool = True


def has_findings(sample: str) -> bool:
    return _has_position(sample) and _signs(sampled(sample)) >= FEWEST


def read(text: str, focus: Focus) -> Reading | None:
    """None for `FEWEST` findings or fewer, or if most lines are other output. That is left to the log reader."""
    if not may_hold(text, _signs):
        return None
    report = Report(text, focus)
    found = _findings(report.messages)
    report.covered.update(row for each in found for row in (*each.header, *each.rows, *each.details))
    report.covered.update(row for row, line in enumerate(report.messages) if _SECTION.match(line))
    # Some tools print each finding again in their summary.
    distinct: dict[tuple[str, ...], _Finding] = {}
    for each in found:
        distinct.setdefault(tuple(report.messages[row] for row in (*each.header, *each.rows)), each)
    if len(distinct) <= FEWEST or not report.is_mostly_known():
        return None
    _add_totals(report, list(distinct.values()), "finding" if len(distinct) == len(found) else "distinct finding")
    _add_findings(report, list(distinct.values()))
    return report.finish()


def _signs(lines: list[str]) -> int:
    return sum(each.is_sure for each in _heads(lines)) if _has_position("\n".join(lines)) else 0


def _has_position(text: str) -> bool:
    return bool(_HAS_POSITION.search(text)) or " line " in text or "| P:" in text


def _heads(lines: Sequence[str]) -> Iterator[_Finding]:
    """Each finding's message and location."""
    header: tuple[int, ...] = ()
    path = ""
    for row, line in enumerate(lines):
        if header and (match := (_UNDER_A_FILE if len(header) == 1 else _UNDER_CODE).match(line)):
            rows = [row, *_wrapped(lines, row, match.start("message"))] if len(header) == 1 else [row]
            yield _Finding(rows, path, match["message"], _is_error(match["message"]), header)
        elif line.startswith("In ") and (match := _CODE_HEADER.fullmatch(line)) and row + 1 < len(lines):
            header, path = (row, row + 1), match["path"]
        elif row + 1 < len(lines) and _UNDER_A_FILE.match(lines[row + 1]) and (match := _FILE_HEADER.fullmatch(line)):
            header, path = (row,), match["path"]
        elif row and lines[row - 1] and (match := _ARROW.match(line)):
            above = range(row - 1, max(-1, row - _REACH), -1) if match["label"] else ()
            top = next((n for n in above if indent(lines[n]) < indent(line)), row - 1)
            if not _NOTE.match(message := lines[top].strip()):
                rows = sorted({top, top + 1, row})
                yield _Finding(rows, match["path"], message, _is_error(message), details=[*range(top + 2, row)])
        elif finding := _on_one_line(line, row):
            if line.endswith("━") and row + 2 < len(lines):
                # The location is a heading, and the message stands under it.
                finding.rows.append(row + 2)
                finding.is_error = lines[row + 2].lstrip().startswith(("×", "✖"))
            yield finding
        elif len(header) == 1 and line[:1].strip():
            header = ()


def _wrapped(lines: Sequence[str], row: int, column: int) -> Iterator[int]:
    """The rows on which a message goes on, indented as far as the column at which it starts."""
    below = range(row + 1, min(len(lines), row + _REACH))
    return takewhile(lambda n: bool(lines[n]) and indent(lines[n]) >= column, below)


def _on_one_line(line: str, row: int) -> _Finding | None:
    if _HAS_POSITION.search(line) and (match := _ON_THE_LINE.match(line)):
        if _NOTE.match(message := match["message"]):
            return None
        level = match["level"] or match["letter"]
        is_sure = bool(level or match["column"] or _SEVERITY.match(message) or _RULES[0].match(message))
        is_error = level in ("ERROR", "e") if level else _is_error(message)
        return _Finding([row], match["path"], message, is_error, is_sure=is_sure)
    return None


def _is_error(message: str) -> bool:
    return bool((severity := _SEVERITY.match(message)) and severity["error"]) or " (error): " in message


def _findings(lines: Sequence[str]) -> list[_Finding]:
    """The findings, each with the lines that lead up to it and those that go on under it."""
    found = list(_heads(lines))
    taken = {row for each in found for row in (*each.header, *each.rows)}
    for each in found:
        row = each.rows[0]
        while row and row - 1 not in taken and _LEAD_IN.match(lines[row - 1]):
            row -= 1
        each.details = [*range(row, each.rows[0]), *each.details]
        taken.update(each.details)
    for each in found:
        row = each.rows[-1] + 1
        while row < len(lines) and row not in taken and _goes_on(lines, row):
            each.details.append(row)
            row += 1
    return found


def _goes_on(lines: Sequence[str], row: int) -> bool:
    line, following = lines[row], lines[row + 1] if row + 1 < len(lines) else ""
    if not line or _QUOTED_CODE.match(line) or is_pointer(following) or lines[row - 1] == "Did you mean:":
        return True
    if lines[row - 1] and (_GOES_ON.match(line) or is_pointer(line) or _LEAD_IN.match(line)):
        return True
    return bool((located := _ON_THE_LINE.match(line)) and _NOTE.match(located["message"]))


def _rule(message: str) -> str:
    """The rule that a message names, or an empty string."""
    return next((match[1] for pattern in _RULES if (match := pattern.search(message))), "")


def _add_totals(report: Report, findings: Sequence[_Finding], noun: str) -> None:
    budget = report.focus.budget
    rules, files = Counter(_rule(each.message) for each in findings), Counter(each.path for each in findings)
    unnamed = rules.pop("", 0)
    by_rule = f"; by rule: {tally(rules, budget)}" if rules else ""
    if rules and unnamed:
        by_rule += f", no rule named ({unnamed})"
    totals = report.remark(f"{counted(len(findings), noun)} in {counted(len(files), 'file')}{by_rule}", TOTALS)
    if len(files) > 1:
        report.remark(f"by file: {tally(files, budget)}", _ERROR, totals)


def _add_findings(report: Report, findings: Sequence[_Finding]) -> None:
    kinds: defaultdict[tuple[str, bool], list[_Finding]] = defaultdict(list)
    for each in findings:
        kinds[_rule(each.message) or _VARYING.sub("", each.message), each.is_error].append(each)
    for (_, is_error), alike in kinds.items():
        first = (_ERROR if is_error else _WARNING) * (1 + 1 / len(alike) ** 0.5)
        said: set[str] = set()
        for place, each in enumerate(alike):
            # Distinct messages are counted apart from repeats, so that many repeats do not lower a new one's priority.
            rank = place if each.message in said else len(said)
            share = decayed(_ANOTHER * (_SAME_MESSAGE if each.message in said else 1), rank) if rank else 1.0
            said.add(each.message)
            record = report.record_rows(each.rows, first * share, report.header(each.header))
            if rank < report.focus.budget // 50:
                details = [report.span(row) for row in report.visible(each.details)]
                add_details(report, details, first * share * _DETAILS, record)
            if not rank and len(alike) > 1 and not _rule(each.message):
                end = report.span(max(report.visible(each.rows + each.details)))[1]
                report.remark(f"{len(alike) - 1} more like the last finding", TOTALS, record, at=end)
