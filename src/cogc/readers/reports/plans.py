"""Previews of changes, such as Terraform's, Pulumi's and the CDK's. What would be destroyed comes first."""

import re
from collections import Counter

from cogc.readers.notable import FEWEST
from cogc.readers.reports.report import Report, may_hold, sampled
from cogc.readers.units import Focus, Reading
from cogc.readers.weights import TOTALS, decayed
from cogc.text.strings import counted

# The priorities of a destructive change and of any other. Only the others decay with their place in the list.
_DESTRUCTIVE, _OTHER = 5.0, 0.6
# The factors for a changed attribute, for one in a destructive change or in the first change with its sign, and for an
# unchanged attribute.
_CHANGED, _DETAILED, _UNCHANGED = 0.12, 1.2, 0.02

_SIGN = r"(?P<sign>-/\+|\+/-|\+-|<=|\+\+|--|[-+~])"
# A resource's line in each tool. Terraform names it in comments above that line.
_RESOURCES = (
    re.compile(rf" {{0,4}}{_SIGN} (?:resource|data) \""),
    re.compile(rf" {{0,8}}{_SIGN} *+(?:[│├└─ ]++)?[\w-]++:[\w/.-]++:\w++"),
    re.compile(rf"\[{_SIGN}\] \w++::"),
)
_COMMENT = "  # "
_MARGIN = re.compile(r"[\s│├└─]*+(?:\[?(?:-/\+|\+/-|[-+~])\]? )?")
_FORCES = re.compile(r"forces replacement|(?:requires|may cause) replacement| replace$")
_REFRESH = re.compile(r"\S++(?<=:) (?:Refreshing state|Reading\.\.\.|Read complete)")


class PlanReader:
    name = "plan"

    def detect(self, sample: str, path: str) -> float:
        return 0.845 if _signs(sampled(sample)) >= FEWEST and not sample.startswith("diff ") else 0.0

    def read(self, text: str, focus: Focus) -> Reading | None:
        if not may_hold(text, _signs):
            return None
        report = Report(text, focus)
        lines = report.messages
        report.routine.update(row for row, line in enumerate(lines) if _REFRESH.match(line))
        seen: Counter[str] = Counter()
        destructive = 0
        for row, sign in [(row, sign) for row, line in enumerate(lines) if (sign := _sign(line))]:
            destroys = "-" in sign or lines[row].endswith(" replace")
            priority = _DESTRUCTIVE if destroys else decayed(_OTHER, seen[sign])
            _add_change(report, row, priority, destroys or not seen[sign])
            seen[sign] += 1
            if destroys:
                destructive += 1
        if not seen:
            return None
        report.remark(f"{counted(seen.total(), 'change')}, of which {destructive} would destroy or replace", TOTALS)
        return report.finish("excerpt")


def _sign(line: str) -> str:
    """The sign of a resource's line, or an empty string for any other line."""
    return next((match["sign"] for pattern in _RESOURCES if (match := pattern.match(line))), "")


def _signs(lines: list[str]) -> int:
    return sum(bool(_sign(line) or _REFRESH.match(line)) for line in lines)


def _add_change(report: Report, row: int, priority: float, is_detailed: bool) -> None:
    """Offer a change's name and action, and under them each attribute inside its blocks."""
    lines, top, stop = report.messages, row, row + 1
    while top and lines[top - 1].startswith(_COMMENT):
        top -= 1
    while stop < len(lines) and not (_sign(lines[stop]) or lines[stop].startswith(_COMMENT)):
        if lines[stop][:1].strip():
            break
        stop += 1
    report.covered.update(range(top, stop))
    record = report.add_rows(range(top, row) or [row], priority)
    above = [(-1, report.add_rows([row], 0.0, (record,)) if top < row else record)]
    for line, inner in ((lines[inner], inner) for inner in report.visible(range(row + 1, stop))):
        depth = margin.end() if (margin := _MARGIN.match(line)) else 0
        while above[-1][0] >= depth:
            above.pop()
        share = (_DETAILED if is_detailed else _CHANGED) if line[:depth].strip() else _UNCHANGED
        own = priority if _FORCES.search(line) else min(priority, _OTHER) * share
        above.append((depth, report.add_rows([inner], own, (above[-1][1],))))
