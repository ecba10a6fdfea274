"""How a log's lines are shown: as a terminal left them, each folded one with its count."""

from collections.abc import Container, Iterable, Sequence

from msgspec.structs import replace

from cogc.core.markers import quote
from cogc.readers.base import Focus, Unit
from cogc.readers.lines import LONGEST_BLANK, REACH, LineReading
from cogc.readers.logs.survey import Survey
from cogc.readers.logs.terminal import displayed, redraws, without_codes

_LEGEND = "×N counts the lines like the one above"
# Colour codes can be several times as long as the text that they colour.
_CODES = 8


class LogReading(LineReading):
    def __init__(self, log: Survey, units: Iterable[Unit], focus: Focus, counted: Container[int]) -> None:
        super().__init__(log.lines.text, units, focus)
        # The lines that stand for their template.
        self._log, self._counted = log, counted
        # For the rendering in hand: the offsets at which a count goes, each with that count.
        self._counts: dict[int, int] = {}

    def render(self, kept: Iterable[int], handle: str, *, terse: bool = False) -> str:
        """A count follows the line that stands for a template, or the last shown of a run of lines like it."""
        log, kept = self._log, list(kept)
        spans = {(self.units[index].start, self.units[index].end) for index in kept}
        lines = {line for start, end in spans if log.lines.span(line := log.lines.at(start))[1] == end}
        self._counts = {}
        for line in sorted(line for line in lines if line in self._counted):
            last = line
            while last + 1 in lines and log.templates.of(last + 1) == log.templates.of(line):
                last += 1
            self._counts[log.lines.span(last)[1]] = log.alike(line)
        return super().render(kept, handle, terse=terse)

    def whole(self) -> str | None:
        # An earlier drawing of a line is content, so leaving one out takes a marker and a handle.
        if len(self.text) > _CODES * REACH * self.focus.budget or "\x1b" not in self.text or redraws(self.text):
            return None
        return quote(without_codes(self.text))

    def between(self, start: int, end: int, terse: bool) -> str:
        """Lines that display nothing are blank. After a line that stands for others comes their count."""
        raw = self.text[start:end] if end - start <= LONGEST_BLANK else ""
        is_blank = "\x1b" in raw and raw.startswith(("\n", "\r\n")) and not displayed(raw).strip()
        between = displayed(raw) if is_blank else super().between(start, end, terse)
        if (count := self._counts.get(start)) is None:
            return between
        return between.replace("]", f"] ×{count}", 1) if "]" in between else f"\n[cogc: ×{count}]{between}"

    def close(self, body: str, handle: str) -> str:
        closed = super().close(body, handle)
        return f"{closed[:-1]}; {_LEGEND}]" if "] ×" in body or "[cogc: ×" in body else closed

    def pieces(self, unit: Unit, size: int) -> Sequence[Unit]:
        pieces = super().pieces(unit, size)
        shown = (displayed(self.text[piece.start : piece.end]).replace("\r", "\n") for piece in pieces)
        return [replace(piece, shown=text) for piece, text in zip(pieces, shown, strict=True)]
