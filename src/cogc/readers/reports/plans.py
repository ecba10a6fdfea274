"""Previews of changes, such as Terraform's, Pulumi's and the CDK's. What would be destroyed comes first."""

import re
from collections import Counter

from cogc.readers.groups import parents
from cogc.readers.notable import FEWEST
from cogc.readers.reports.report import Report, may_hold, sampled
from cogc.readers.units import Focus, Reading
from cogc.readers.weights import TOTALS, decayed
from cogc.text.strings import counted

# The priorities of a destructive change and of any other. Only the others decay with their place in the list.
_DESTRUCTIVE, _OTHER = 5.0, 0.6
# The factors for an attribute of a resource.
_CHANGED, _UNCHANGED = 0.12, 0.02
# This replaces _CHANGED in a destructive change, and in the first change with each sign.
_DETAILED = 1.2

_SIGN = r"(?P<sign>-/\+|\+/-|\+-|<=|\+\+|--|[-+~])"
# Pulumi names an operation after a resource's type. Without one, any list item such as "- arn:aws:iam" would match.
_OPERATION = "(?:creat|updat|delet|replac|discard|refresh)"
# The line that starts a resource's change in Terraform, Pulumi and the CDK. Terraform names it in comments above.
_RESOURCES = (
    re.compile(rf" {{0,4}}{_SIGN} (?:resource|data) \""),
    re.compile(rf" {{0,8}}{_SIGN} *+(?:[│├└─ ]++)?[A-Za-z][\w-]*+:\w[\w/.-]*+:\w++:? (?:.* )?[(*]*+{_OPERATION}"),
    re.compile(rf"\[{_SIGN}\] \w++::"),
)
_COMMENT = "  # "
# Terraform's comments on what already happened outside it, which the plan would not do.
_DRIFT = (" has been deleted", " has changed")
_MARGIN = re.compile(r"[\s│├└─]*+(?:\[?(?:-/\+|\+/-|[-+~])\]? )?")
_FORCES = re.compile(r"forces replacement|(?:requires|may cause) replacement| replace$")
_REFRESH = re.compile(r"\S++(?<=:) (?:Refreshing state|Reading\.\.\.|Read complete)")


def is_plan(sample: str) -> bool:
    return _signs(sampled(sample)) >= FEWEST and not sample.startswith("diff ")


def read(text: str, focus: Focus) -> Reading | None:
    if not may_hold(text, _signs):
        return None
    report = Report(text, focus)
    lines = report.messages
    report.routine.update(row for row, line in enumerate(lines) if _REFRESH.match(line))
    if not (signs := {row: sign for row, line in enumerate(lines) if (sign := _sign(line))}):
        return None
    # Terraform's "<=" only reads data. Pulumi's "++" and "--" are the two steps of a replacement, "+-".
    uncounted = ("<=", "++", "--") if "+-" in signs.values() else ("<=",)
    drift = {row + 1 for row, line in enumerate(lines) if line.endswith(_DRIFT)}
    changes = [row for row, sign in signs.items() if sign not in uncounted and row not in drift]
    possible = {row for row in changes if lines[row].endswith(" may be replaced")}
    destructive = possible | {row for row in changes if _destroys(lines[row], signs[row])}
    seen: Counter[str] = Counter()
    for row, sign in signs.items():
        priority = _DESTRUCTIVE if row in destructive else decayed(_OTHER, seen[sign])
        _add_change(report, row, priority, row in destructive or not seen[sign])
        seen[sign] += 1
    verb = "would" if not possible else "may" if possible == destructive else "would or may"
    totals = f"{counted(len(changes), 'change')}, of which {len(destructive)} {verb} destroy or replace"
    if drifted := drift.intersection(signs):
        totals += f"; {len(drifted)} more already happened outside Terraform"
    report.remark(totals, TOTALS)
    return report.finish()


def _destroys(line: str, sign: str) -> bool:
    """Whether a change destroys its resource. One that the CDK orphans only leaves the stack."""
    return ("-" in sign and not line.endswith(" orphan")) or line.endswith(" replace")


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
    while stop < len(lines) and not (lines[stop][:1].strip() or _sign(lines[stop]) or lines[stop].startswith(_COMMENT)):
        stop += 1
    report.covered.update(range(top, stop))
    # Pulumi's detailed view gives only the type on the sign's line, and the name in a URN below.
    urn = [inner for inner in range(row + 1, stop) if lines[inner].lstrip().startswith("[urn=")][:1]
    record = report.record_rows(range(top, row) or [row, *urn], priority)
    units = {-1: report.record_rows([row], 0.0, (record,)) if top < row else record}
    rows = report.visible(inner for inner in range(row + 1, stop) if inner not in urn)
    margins = [margin[0] if (margin := _MARGIN.match(lines[inner])) else "" for inner in rows]
    for place, parent in enumerate(parents(map(len, margins))):
        share = (_DETAILED if is_detailed else _CHANGED) if margins[place].strip() else _UNCHANGED
        own = priority if _FORCES.search(lines[rows[place]]) else min(priority, _OTHER) * share
        units[place] = report.record_rows([rows[place]], own, (units[parent],))
