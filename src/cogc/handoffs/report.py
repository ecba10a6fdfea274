"""A stage's report: its exact text, its outline, and the handles of its parts."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from cogc.compiler.handles import REPORT_ORIGIN, Keep, Original
from cogc.compiler.sources import Source
from cogc.handoffs.dialects import ends_lines_in_returns
from cogc.handoffs.outline import Node


@dataclass(frozen=True)
class StageReport:
    original: Original
    name: str
    tree: Node

    @classmethod
    def kept(cls, text: str, tree: Node, keep: Keep) -> "StageReport":
        # The id gives it a handle apart from the same text as tool output, which expands differently.
        original = Original((Source("report", text),), REPORT_ORIGIN)
        return cls(original, keep(original), tree)

    def handle(self, node: Node) -> str:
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
