"""Expanding a stage report: a question gets the one section that answers it, and every request is counted."""

from collections.abc import Sequence
from dataclasses import dataclass

from cogc.compiler.expand import expand_original, parse_lines
from cogc.compiler.handles import Handle, Original
from cogc.compiler.plugins import Engine
from cogc.errors import InputError, UnknownHandleError
from cogc.handoffs.figures import EXPANSION, WHOLE_REPORT
from cogc.handoffs.gaps import best_section, section_at
from cogc.handoffs.outline import outline
from cogc.handoffs.report import StageReport
from cogc.store.store import Store
from cogc.text.secrets import redact

_LONGEST_NAME = 80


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
            section = section_at(report.tree, *span) if span else report.tree
            name = WHOLE_REPORT if section is report.tree else redact(section.text)[:_LONGEST_NAME] or "(no heading)"
            tokens = self.engine.tokenizer.count(text)
            self.store.record(EXPANSION, handle=report.name, to=self.to, section=name, tokens=tokens)
        return text

    def find(self, query: str, name: str = "") -> str:
        """The handle of the section that answers a query, or "" if none does."""
        reports = self._named(name)
        found = best_section([report.tree for report in reports], query, self.engine.ranker)
        return reports[found[0]].handle(found[1]) if found else ""

    def _named(self, name: str) -> list[StageReport]:
        reports = [report for report in self.reports if report.original.digest.startswith(name)]
        if not reports:
            raise UnknownHandleError(f"handle {name} is not one of this result's; check its spelling")
        return reports
