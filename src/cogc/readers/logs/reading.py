"""How a log's lines are shown: as a terminal left them, each folded one with its count."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from cogc.core.markers import GAP, quote
from cogc.readers.base import Focus, Unit
from cogc.readers.lines import REACH, LineReading
from cogc.readers.logs.terminal import displayed, redraws, without_codes

_LEGEND = "×N counts the lines like the one above"
# Colour codes can be several times as long as the text that they colour.
_CODES = 8
# More than this between two lines gets a gap, whatever it is.
_LONGEST_BLANK = 400


class LogReading(LineReading):
    def __init__(self, text: str, units: Iterable[Unit], focus: Focus, counts: Mapping[int, int]) -> None:
        super().__init__(text, units, focus)
        # For the units that stand for a template, by their end: how many lines have it.
        self.counts = counts
        self._blanks: dict[tuple[int, int], str | None] = {}

    def whole(self) -> str | None:
        # An earlier drawing of a line is content, so leaving one out takes a marker and a handle.
        if len(self.text) > _CODES * REACH * self.focus.budget or "\x1b" not in self.text or redraws(self.text):
            return None
        return quote(without_codes(self.text))

    def render(self, kept: Iterable[int], handle: str, *, terse: bool = False) -> str:
        parts: list[str] = []
        at = 0
        for unit in sorted((self.units[index] for index in kept), key=lambda unit: unit.start):
            parts += self._between(at, unit.start, terse), quote(self.show(unit))
            at = unit.end
        parts.append(self._between(at, len(self.text), terse))
        return "".join(parts)

    def _between(self, start: int, end: int, terse: bool) -> str:
        """What stands between two shown units: a line end or a gap, with the count of the unit before."""
        count = f" ×{self.counts[start]}" if start in self.counts else ""
        if (blank := self._blank(start, end)) is None:
            return self.gap(start, end, terse).replace("]", "]" + count, 1)
        if count:
            blank = f"\n[…{count}]{blank}"
        return blank if start and end < len(self.text) else blank.rstrip()

    def _blank(self, start: int, end: int) -> str | None:
        """The white space between two offsets, or None if there is more."""
        if (start, end) not in self._blanks:
            between = displayed(self.text[start:end]) if end - start < _LONGEST_BLANK else GAP
            self._blanks[start, end] = None if between.strip() else "\n" * min(2, between.count("\n")) or between
        return self._blanks[start, end]

    def close(self, body: str, handle: str) -> str:
        closed = super().close(body, handle)
        return f"{closed[:-1]}; {_LEGEND}]" if "] ×" in body or "[… ×" in body else closed

    def pieces(self, unit: Unit, size: int) -> Sequence[Unit]:
        pieces = super().pieces(unit, size)
        shown = (displayed(self.text[piece.start : piece.end]).replace("\r", "\n") for piece in pieces)
        return [replace(piece, shown=text) for piece, text in zip(pieces, shown, strict=True)]
