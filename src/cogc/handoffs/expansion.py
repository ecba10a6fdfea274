"""A stage's report and its handles. A question gets the one section that answers it, and every request is counted."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from cogc.compiler.expand import expand_original, parse_lines
from cogc.compiler.handles import REPORT_ORIGIN, Handle, Keep, Original
from cogc.compiler.plugins import Engine, Ranker
from cogc.compiler.sources import Source
from cogc.errors import InputError, UnknownHandleError
from cogc.handoffs.figures import EXPANSION, WHOLE_REPORT
from cogc.handoffs.outline import ReportBlock, ends_lines_in_returns, outline
from cogc.store.store import Store
from cogc.text.secrets import redact

_LONGEST_NAME = 80
# A section named for the question beats one that only mentions it.
_TITLE_WEIGHT = 0.7


@dataclass(frozen=True)
class StageReport:
    """A report's exact text, the name of its handle, and its outline."""

    original: Original
    name: str
    tree: ReportBlock

    @classmethod
    def kept(cls, text: str, tree: ReportBlock, keep: Keep) -> "StageReport":
        # The id gives it a handle apart from the same text as tool output, which expands differently.
        original = Original((Source("report", text),), REPORT_ORIGIN)
        return cls(original, keep(original), tree)

    def handle(self, node: ReportBlock) -> str:
        """A block's lines, or its characters where a handle would see one long line."""
        if not (starts := self._line_starts):
            return f"{self.name}:{node.first}-{node.last}"
        return f"{self.name}@{starts[node.first - 1]}-{starts[min(node.last, len(starts) - 1)]}"

    def lines_of(self, start: int, end: int) -> tuple[int, int] | None:
        """The lines behind a handle that `handle` gave in characters."""
        starts = self._line_starts
        return (bisect_right(starts, start), bisect_right(starts, end - 1)) if starts else None

    @cached_property
    def _line_starts(self) -> list[int]:
        text = self.original.sources[0].text
        return [0, *(end.end() for end in re.finditer("\r", text)), len(text)] if ends_lines_in_returns(text) else []


@dataclass(frozen=True)
class Expander:
    """Some reports, and the stage that they were handed to if that is known."""

    reports: Sequence[StageReport]
    engine: Engine
    store: Store | None
    to: str | None = None

    @classmethod
    def of(cls, original: Original, name: str, engine: Engine, store: Store) -> "Expander":
        """For a report that came back from the store."""
        return cls([StageReport(original, name, outline(original.sources[0].text))], engine, store)

    def expand(self, handle: str = "", *, lines: str | None = None, query: str = "", budget: int | None = None) -> str:
        if not handle and not query:
            raise InputError("give a handle from the payload, or a query that says what is missing")
        wanted = Handle.parse(handle) if handle else None
        if wanted and query and (lines or wanted.lines or wanted.characters):
            raise InputError("give a query or a range, not both")
        if query:
            if not (handle := self.find(query, wanted.name if wanted else "")):
                return "[cogc: no section of the report matches]"
            wanted = Handle.parse(handle)
        report = self._named(wanted.name if wanted else "")[0]
        text = expand_original(report.original, handle, self.engine, lines=lines, budget=budget)
        if self.store:
            span = parse_lines(lines) if lines else wanted and wanted.lines
            if wanted and wanted.characters and not span:
                span = report.lines_of(*wanted.characters)
            section = _section_at(report.tree, *span) if span else report.tree
            name = WHOLE_REPORT if section is report.tree else redact(section.text)[:_LONGEST_NAME] or "(no heading)"
            tokens = self.engine.tokenizer.count(text)
            self.store.record(EXPANSION, handle=report.name, to=self.to, section=name, tokens=tokens)
        return text

    def find(self, query: str, name: str = "") -> str:
        """The handle of the section that answers a query, or "" if none does."""
        reports = self._named(name)
        found = _best_section([report.tree for report in reports], query, self.engine.ranker)
        return reports[found[0]].handle(found[1]) if found else ""

    def _named(self, name: str) -> list[StageReport]:
        reports = [report for report in self.reports if report.original.digest.startswith(name)]
        if not reports:
            raise UnknownHandleError(f"handle {name} is not one of this result's; check its spelling")
        return reports


def _best_section(trees: Sequence[ReportBlock], question: str, ranker: Ranker) -> tuple[int, ReportBlock] | None:
    """The section that best answers a question, and which of the reports it is in."""
    found = [(number, section) for number, tree in enumerate(trees) for section in _sections(tree)]
    bodies = ranker.rank(question, [_own_text(section) for _, section in found])
    titles = ranker.rank(question, [section.text for _, section in found])
    scores = [body + _TITLE_WEIGHT * title for body, title in zip(bodies, titles, strict=True)]
    return found[scores.index(max(scores))] if any(scores) else None


def _section_at(tree: ReportBlock, first: int, last: int) -> ReportBlock:
    """The smallest section that holds these lines."""
    return [tree, *(each for each in _sections(tree) if each.first <= first and min(last, tree.last) <= each.last)][-1]


def _sections(tree: ReportBlock) -> Iterator[ReportBlock]:
    """Every section, and what stands before the first one. Without headings, every block."""
    opening = [node for node in tree.children if node.kind != "heading"]
    if len(opening) == len(tree.children):
        yield from (ReportBlock("heading", "", node.first, node.last, children=[node]) for node in opening)
        return
    if opening:
        yield ReportBlock("heading", "", 1, opening[-1].last, children=opening)
    yield from (node for node in tree.walk() if node.kind == "heading" and node is not tree)


def _own_text(section: ReportBlock) -> str:
    own = (node for child in section.children if child.kind != "heading" for node in child.walk())
    return "\n".join([section.text, *(node.text for node in own)])
