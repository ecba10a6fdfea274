"""What a reader is: something that recognises a content type and splits it into units."""

import bisect
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Protocol

import msgspec

from cogc.text.markers import GAP, cut_gap, line_gap, quote
from cogc.text.strings import counted

Span = tuple[int, int]

VISIBLE = re.compile(r"\S")
# Detection sees this many characters, so its cost does not grow with the input.
SAMPLE = 4096
# Long text is offered in pieces of about this many characters. A longer run of white space is marked as a gap.
PIECE = 200
# A tool may put this many characters of its own, such as a status or HTTP headers, before a document.
PREAMBLE_LENGTH = 1500
CHARACTERS_A_TOKEN = 3
_WORD_GOES_ON = re.compile(r"[!-~]{2}")
_GAP_FORMS = ((":", re.compile(r"\[… \d")), ("@", re.compile(r"\[… @")))


class Unit(msgspec.Struct, frozen=True):
    """A span of a source that is kept or left out whole. It stops before its last line's end.

    Attributes:
        start: The offset of its first character.
        end: The offset after its last.
        weight: Its score whatever the query: 0 nothing, 0.05 ordinary, 1 as much as the best match for a query.
        needs: The units that it makes no sense without, by their index in the same reading.
        key: Units with equal keys say the same thing, so only the first one chosen scores in full.
        shown: What to show in place of the span, where terminal codes, markup or layout were dropped.
    """

    start: int
    end: int
    weight: float = 0.0
    needs: tuple[int, ...] = ()
    key: Hashable = None
    shown: str | None = None


class Remark(Unit, frozen=True):
    """A line of cogc's own, such as totals, which is chosen like any other unit. `shown` opens with a marker.

    With an empty span it stands after the unit that ends there, or at the top if the span is at 0.
    """


def _place(unit: Unit) -> tuple[int, bool, int]:
    """The sort key for source order. At one offset an empty remark comes first, and then the longest unit."""
    return unit.start, unit.start < unit.end, -unit.end


class Focus(msgspec.Struct, frozen=True):
    """What the caller wants of a source, so that a reader of huge input can offer only units that stand a chance.

    Attributes:
        query: The task or the question, which may be empty.
        budget: The tokens that the result may have.
        path: The source's file name, if it has one.
        json_depth: JSON that is nested deeper is read as plain lines.
    """

    query: str
    budget: int
    path: str = ""
    json_depth: int = 200


class Reading:
    """A source's units, and how to show some of them. Units need not cover the text, or be in its order.

    Args:
        text: The source's text.
        units: Its spans that can be kept or left out.

    Example:
        >>> reading = cogc.Reading("oak\\nash", [cogc.Unit(0, 3), cogc.Unit(4, 7)])
        >>> reading.show(reading.units[1])
        'ash'
    """

    # True for prose. A unit then shares its score with its neighbours, and gaps have no line numbers.
    flowing = False
    # The score that the best match for the query gets, on the same scale as the units' own weights.
    query_weight = 1.0
    # What the closing marker calls the result, such as "outline".
    note = ""
    # About how many tokens a marker at a gap takes.
    gap_cost = 7
    # Whether `render` can show a line that the reader did not make a unit of.
    shows_any_line = True

    def __init__(self, text: str, units: Iterable[Unit]) -> None:
        self.text = text
        self.units = list(units)
        self._known_lines = [(0, 1)]

    def show(self, unit: Unit) -> str:
        """The text that stands for a `unit`."""
        return self.text[unit.start : unit.end] if unit.shown is None else unit.shown

    def whole(self) -> str | None:
        """All the content in fewer tokens (minified, or without terminal codes), if there is such a form."""
        return None

    def render(self, kept: Iterable[int], handle: str, *, terse: bool = False) -> str:
        """The `kept` units, given by index, in source order and with a marker at each gap.

        `handle` names the source, for a subclass that shows it. `terse` markers give no range.
        """
        parts: list[str] = []
        # Source text since the last marker. It is quoted as one piece, since a line may span several units.
        run: list[str] = []
        at = 0
        for unit in self._in_order(kept):
            if isinstance(unit, Remark) and unit.start == unit.end:
                ends_line = at and (at == len(self.text) or self.text.startswith(("\n", "\r\n"), at))
                opens_line = not at or (not run and not ends_line)
                parts += quote("".join(run)), "" if opens_line else "\n", self.show(unit), "" if ends_line else "\n"
                run = []
            elif unit.end > at:
                between = self.between(at, unit.start, terse) if unit.start >= at else ""
                shown = self.show(unit) if unit.start >= at else self.text[at : unit.end]
                if isinstance(unit, Remark):
                    between, shown = between + shown, ""
                if between.strip():
                    parts += quote("".join(run)), between
                    run, between = [], ""
                run += between, shown
                at = unit.end
        return "".join([*parts, quote("".join(run)), self.between(at, len(self.text), terse).removesuffix("\n")])

    def _in_order(self, kept: Iterable[int]) -> list[Unit]:
        return sorted((self.units[index] for index in sorted(kept)), key=_place)

    def between(self, start: int, end: int, terse: bool) -> str:
        """What stands for the text from `start` to `end`: its white space, or a gap that may be `terse`."""
        if VISIBLE.search(self.text, start, end) or (end - start > PIECE and not self.flowing):
            return self.gap(start, end, terse)
        return "" if self.flowing and (not start or end == len(self.text)) else self.text[start:end]

    def gap(self, start: int, end: int, terse: bool) -> str:
        """The markers, `terse` or with a range, for the text from `start` to `end`, and the space around them.

        There are up to three: for the rest of a cut line, for whole lines, and for the start of a cut line.
        """
        text = self.text
        line_end = text.find("\n", start, end)
        if line_end < 0 and (start or end < len(text)):
            rest = first = last = end
        else:
            rest = max(start, line_end - text.endswith("\r", start, line_end)) if start else 0
            first = line_end + 1 if start else 0
            last = end if end == len(text) else text.rfind("\n", start, end) + 1
        is_cut_before, is_cut_after = (
            b - a > PIECE or VISIBLE.search(text, a, b) is not None for a, b in ((start, rest), (last, end))
        )
        if self.flowing and (is_cut_before or is_cut_after):
            # A sentence seldom starts a line, so prose gets one marker for all three parts.
            # A terse marker stands apart from the words beside it, but touches a word that it cuts.
            before, after = (
                " " if terse and at and not _WORD_GOES_ON.match(text, at - 1) else "" for at in (start, end)
            )
            if not is_cut_before:
                before = text[start:first]
            if end == len(text):
                after = ""
            elif line_end >= 0 and not is_cut_after:
                after = "\n" + text[last:end]
            return before + (GAP if terse else cut_gap(start, end)) + after
        markers = (
            cut_gap(start, rest) if is_cut_before else "",
            line_gap(self.line_at(first), self.line_at(last - 1)) if first < last else "",
            cut_gap(last, end) if is_cut_after else "",
        )
        before, lines, after = (GAP if terse and marker else marker for marker in markers)
        return (before or text[start:rest]) + text[rest:first] + (lines and lines + "\n") + (after or text[last:end])

    def close(self, body: str, handle: str) -> str:
        """A rendered `body` that stands alone: it says that it is partial, and that `handle` has the rest."""
        lines = self.line_at(len(self.text) - 1)
        what = f"{self.note or 'excerpt'} of {counted(lines, 'line')}"
        forms = [f"{handle}{mark}A-B" for mark, gap in _GAP_FORMS if gap.search(body)] or [f"{handle}:A-B"]
        return f"{body}\n[cogc: {what}; expand {handle}, or {' or '.join(forms)} for a gap]"

    def line_at(self, offset: int) -> int:
        """The number of the line that holds `offset`. Each count starts from the nearest one already made."""
        place = bisect.bisect(self._known_lines, offset, key=lambda known: known[0])
        known, line = self._known_lines[place - 1]
        if known < offset:
            line += self.text.count("\n", known, offset)
            self._known_lines.insert(place, (offset, line))
        return line

    def pieces(self, unit: Unit, size: int) -> Sequence[Unit]:
        """A long `unit` as smaller ones: its lines, and marked cuts of a line that is still over `size`."""
        spans = cut(self.text, unit.start, unit.end, size)
        # The first and last pieces usually tell the most, so the others weigh less.
        ends = (0, len(spans) - 1)
        return [Unit(a, b, unit.weight * (1 if n in ends else 0.3), unit.needs) for n, (a, b) in enumerate(spans)]


class RewrittenReading(Reading):
    """Text taken out of markup, a block to a line. Units are in reading order, with only markup between them."""

    gap_cost = 9
    shows_any_line = False

    def _in_order(self, kept: Iterable[int]) -> list[Unit]:
        """The kept units with their indices in place of their offsets, so that `render` keeps the reading order."""
        return [msgspec.structs.replace(self.units[index], start=index, end=index + 1) for index in sorted(kept)]

    def between(self, start: int, end: int, terse: bool) -> str:
        line_end = "\n" if start else ""
        if not (missing := self.units[start:end]):
            return line_end
        span = min(unit.start for unit in missing), max(unit.end for unit in missing)
        return line_end + (GAP if terse else cut_gap(*span)) + "\n"

    def pieces(self, unit: Unit, size: int) -> Sequence[Unit]:
        """There are no pieces: long text was already split, and a cut of the span would show markup."""
        return ()

    def close(self, body: str, handle: str) -> str:
        return f"{body}\n[cogc: {self.note}; expand {handle}, or {handle}@A-B for a gap]"


class Reader(Protocol):
    """What splits one type of content into units. Register one under the entry point group `cogc.readers`."""

    @property
    def name(self) -> str:
        """The name of the content type."""

    def detect(self, sample: str, path: str) -> float:
        """Confidence from 0 to 1, given a `sample` from the start of a text and its `path`, which may be empty."""

    def read(self, text: str, focus: Focus) -> Reading | None:
        """The `text` as units for a `focus`, or None if it proves not to be of this type."""


# Characters that belong to the one before: combining marks, joiners, variation selectors, skin tones and flags.
_JOINED = re.compile(r"[\u0300-\u036f\u200d\u20e3\ufe0e\ufe0f\udc00-\udfff\U0001f3fb-\U0001f3ff\U0001f1e6-\U0001f1ff]")


def between_characters(text: str, start: int, stop: int) -> int:
    """The last offset up to `stop` that neither splits an emoji nor separates a letter from its accent."""
    while stop > start + 1 and (_JOINED.match(text, stop) or text[stop - 1] == "\u200d"):
        stop -= 1
    return stop


def cut(text: str, start: int, end: int, size: int) -> list[Span]:
    """Spans of at most `size` characters, ending at a line's end, else between words, and never inside an emoji."""
    spans = []
    while start < end:
        stop = text.find("\n", start, min(end, start + size + 1))
        if stop >= 0:
            spans.append((start, stop - text.endswith("\r", start, stop)))
            start = stop + 1
            continue
        stop = min(end, start + size)
        if stop < end:
            stop = max(text.rfind(mark, start + size // 2, stop) for mark in " ,，、") + 1 or stop
            stop = between_characters(text, start, stop)
        spans.append((start, stop))
        start = stop
    return [(a, b) for a, b in spans if VISIBLE.search(text, a, b)]
