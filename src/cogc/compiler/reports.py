"""A stored stage report: makes handles for its lines, and finds the section that answers a question."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from cogc.compiler.expand import parse_lines
from cogc.compiler.handles import Handle, Original
from cogc.compiler.plugins import Ranker
from cogc.errors import InputError, UnknownHandleError
from cogc.readers.markdown import BOLD_LEVEL, outline
from cogc.text.secrets import redact

# The event that records an expansion, and the most characters of a heading that it holds.
EXPANSION, _LONGEST_TITLE = "handoff_expansion", 80
# A section that is named for the question beats one that only mentions it.
_TITLE_WEIGHT = 0.7


class ReportSection(NamedTuple):
    """A heading with its subsections. Lines count from 1, and `text` stops at the next heading of any level."""

    title: str
    first: int
    last: int
    text: str


@dataclass(frozen=True)
class StageReport:
    """A report's exact text, and the name of its handle."""

    original: Original
    name: str

    @property
    def text(self) -> str:
        return self.original.sources[0].text

    def handle(self, first: int, last: int) -> str:
        """The handle of some lines. If lines end in CR alone, which handles do not count, it is a character range."""
        if not self._ends_in_returns:
            return f"{self.name}:{first}-{last}"
        return f"{self.name}@{self._starts[first - 1]}-{min(self._starts[last], len(self.text))}"

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    @cached_property
    def sections(self) -> list[ReportSection]:
        """Every section, and what stands before the first. In a report with no headings, every block."""
        text = self.text.replace("\ufeff", " ")
        blocks = outline(text)
        headings = [block for block in blocks if 0 < block.level < BOLD_LEVEL] or [
            each for each in blocks if each.level
        ]
        # Other blocks have level 0. A lone level-1 title is ignored, since its section would be the whole report.
        levels = {block.start: block.level for block in headings or [each for each in blocks if each.parent is None]}
        if len(levels) > 1 and list(levels.values()).count(1) == 1:
            levels = {start: level for start, level in levels.items() if level != 1}
        found: list[ReportSection] = []
        # Going backwards: for each level, where the next heading of that level or a higher one starts.
        ends = [len(text)] * (BOLD_LEVEL + 1)
        for start, stop in reversed(list(pairwise([*sorted({0, *levels}), len(text)]))):
            level = levels.get(start, 0)
            body = text[start : ends[level] if level else stop].rstrip()
            title = body.splitlines()[0].strip("#*: ") if level else ""
            found.append(ReportSection(title, self.line_at(start), self.line_at(start + len(body)), text[start:stop]))
            ends[level:] = [start] * (len(ends) - level)
        return found[::-1]

    def section_at(self, first: int, last: int) -> ReportSection | None:
        """The smallest section that holds these lines."""
        last = min(last, self.sections[-1].last)
        return next((each for each in reversed(self.sections) if each.first <= first and last <= each.last), None)

    @cached_property
    def _ends_in_returns(self) -> bool:
        return ends_lines_in_returns(self.text)

    @cached_property
    def _starts(self) -> list[int]:
        lines = self.text.split("\r" if self._ends_in_returns else "\n")
        return list(accumulate((len(line) + 1 for line in lines), initial=0))


def locate(
    reports: Sequence[StageReport], handle: str, ranker: Ranker, *, lines: str | None, query: str
) -> tuple[StageReport | None, str, str]:
    """The report, the handle and the section's title that a handle or a query stands for. No report if none matches."""
    if not handle and not query:
        raise InputError("give a handle from the payload, or a query that says what is missing")
    wanted = Handle.parse(handle) if handle else Handle("")
    if not (reports := [report for report in reports if report.original.digest.startswith(wanted.name)]):
        raise UnknownHandleError(f"handle {wanted.name} is not one of this result's; check its spelling")
    if query:
        if lines or wanted.lines or wanted.characters:
            raise InputError("give a query or a range, not both")
        found = best_section(reports, query, ranker)
        return locate(reports, found, ranker, lines=None, query="") if found else (None, "", "")
    report, span = reports[0], parse_lines(lines) if lines else wanted.lines
    if wanted.characters and not span:
        span = report.line_at(wanted.characters[0]), report.line_at(wanted.characters[1] - 1)
    if section := report.section_at(*span) if span else None:
        return report, handle, redact(section.title)[:_LONGEST_TITLE] or "(no heading)"
    return report, handle, "(whole report)"


def best_section(reports: Sequence[StageReport], question: str, ranker: Ranker) -> str:
    """The handle of the section that best answers a question, or "" if none does."""
    found = [(report, section) for report in reports for section in report.sections]
    bodies = ranker.rank(question, [section.text for _, section in found])
    titles = ranker.rank(question, [section.title for _, section in found])
    scores = [body + _TITLE_WEIGHT * title for body, title in zip(bodies, titles, strict=True)]
    report, section = found[scores.index(max(scores))]
    return report.handle(section.first, section.last) if any(scores) else ""


def ends_lines_in_returns(text: str) -> bool:
    """Whether carriage returns alone end the lines. Elsewhere, one alone is only a space."""
    return "\r" in text and "\n" not in text.strip()
