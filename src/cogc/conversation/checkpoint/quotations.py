"""Earlier turns as quotations that can be shown a unit at a time, and the layout that checkpoints and briefs share."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from cogc.compiler.pack import Kept, Section, Share
from cogc.readers.lines import line_spans
from cogc.readers.markdown import pieces
from cogc.readers.units import Reading, Unit, cut
from cogc.text.json_spans import is_json, minify, records
from cogc.text.markers import GAP, LINE_ENDS, QUOTE, quote
from cogc.text.sentences import sentences
from cogc.text.values import exact_values

# A note is cogc's own line about the turns. A block is text that is shown from its start, such as an edit.
Voice = Literal["user", "assistant", "other", "call", "result", "file", "block", "note"]

# The most characters in one unit of output. `_LONGEST_RECORD` is about enough for an id and the fields that name it.
_LONGEST_RECORD, _LONGEST_LINE = 300, 400
# Of a text with more characters than this, only the two ends are read. The rest stays behind its handle.
_LONGEST_TEXT = 60_000
_FIELD_NAME = re.compile(r'"[A-Za-z_]{1,60}":')
_LOOKS_LIKE_A_LABEL = re.compile(rf"(?<![^{LINE_ENDS}])(?=[^\w\n(]{{0,8}}\(\d+\) )")
_OPAQUE = re.compile(r"\d{6,}|(?=.*[A-Za-z])(?=.*\d)[\w-]{5,}|\d{4}-\d\d-\d\d")


def is_id(value: str) -> bool:
    return _OPAQUE.fullmatch(value) is not None


class Quotation(Reading):
    """One text of one message. Its units are sentences, lines or JSON records, unless others are given."""

    gap_cost = 2

    def __init__(self, index: int, voice: Voice, title: str, text: str, units: Iterable[Unit] | None = None) -> None:
        self.index, self.voice = index, voice
        self.title = f"({index + 1}) {title}:" if title else ""
        self.flowing = voice in ("user", "assistant", "other")
        self.prose = pieces(text, _LONGEST_TEXT) if self.flowing else []
        if units is None:
            units = (Unit(each.start, each.end) for each in self.prose) if self.flowing else _output_units(text)
        super().__init__(text, units)
        # Its order among the quotations of its message.
        self.place = 0

    @functools.cached_property
    def lines(self) -> list[str]:
        return [self.show(unit) for unit in self.units]

    @functools.cached_property
    def values(self) -> list[list[str]]:
        """The exact values of each unit. A record's field names are not among them."""
        pairs = zip(self.units, self.lines, strict=True)
        return [exact_values(line if unit.shown is None else _FIELD_NAME.sub(" ", line)) for unit, line in pairs]

    @functools.cached_property
    def ids(self) -> list[list[str]]:
        return [list(filter(is_id, dict.fromkeys(values))) for values in self.values]

    def is_whole(self, kept: Sequence[int]) -> bool:
        return len(kept) == len(self.units) and len(self.text) <= _LONGEST_TEXT

    def need(self, number: int, other: int) -> None:
        """Show a unit only together with another."""
        unit = self.units[number]
        self.units[number] = Unit(unit.start, unit.end, needs=(*unit.needs, other), key=unit.key, shown=unit.shown)

    def section(self, heading: str = "") -> Section:
        return Section(self, [0.0] * len(self.units), self.title, heading)

    def under_title(self, kept: Sequence[int]) -> str:
        """The kept units under the title, with a marker wherever some are left out."""
        units, text = [self.units[number] for number in kept], self.text
        if self.voice == "note":
            return "".join(map(self.show, units))
        body, run = "", self.show(units[0])
        for last, unit in pairwise(units):
            between = text[last.end : unit.start]
            if between.strip() in ("", ","):
                run += (between.strip() or between) + self.show(unit)
            else:
                body, run = body + quoted(run) + self._gap(between), self.show(unit)
        body += quoted(run)
        before, after = text[: units[0].start], text[units[-1].end :]
        if not (self.flowing or self.voice == "block"):
            # A reader knows that output is excerpted, so its start and end get a marker only if a line is cut.
            is_record = units[0].shown is not None
            before, after = ("", "") if is_record else (before.rpartition("\n")[2], after.partition("\n")[0])
        space = "\n" if self.voice == "block" else " "
        body = space.join(filter(None, [before.strip() and GAP, body, after.strip() and GAP]))
        return f"{self.title} {body}" if self.flowing else f"{self.title}\n{body}"

    def _gap(self, left_out: str) -> str:
        """The marker for a gap. If whole lines are left out it has its own line, so two runs cannot read as one."""
        if self.flowing and "\n" not in left_out:
            return f" {GAP} "
        before, _, indent = left_out.rpartition("\n")
        has_lines = (self.flowing or self.voice == "block") and before.partition("\n")[2].strip()
        return ("\n" if has_lines else " ") + f"{GAP}\n" + (indent if indent.isspace() else "")


class Entry(NamedTuple):
    """A unit of a section, and its rank. Within one part of a checkpoint or brief, higher ranks are kept first."""

    rank: float
    section: Section
    number: int


def entries(section: Section, ranks: Iterable[float]) -> list[Entry]:
    return [Entry(rank, section, number) for number, rank in enumerate(ranks)]


def note(index: int, text: str, heading: str, rank: float) -> Entry:
    """One line of cogc's own. It has no line break, so nothing in it can pass for a heading."""
    text = " ".join(text.splitlines())
    return Entry(rank, Quotation(index, "note", "", text, [Unit(0, len(text))]).section(heading), 0)


def share(part: Iterable[Entry], reserved: float, least: float = 0) -> Share:
    """The entries ranked above `least`, best first, with the fraction of the remaining budget reserved for them."""
    ranked = sorted((entry for entry in part if entry.rank > least), key=lambda entry: -entry.rank)
    return Share([(entry.section, entry.number) for entry in ranked], reserved)


def in_order(sections: Iterable[Section], headings: Sequence[str]) -> list[Section]:
    """Each section once, by its heading and then by its place in the history."""

    def position(section: Section) -> tuple[int, int, int]:
        quotation = quotation_of(section)
        return headings.index(section.heading.partition(":")[0]), quotation.index, quotation.place

    return sorted(dict.fromkeys(sections), key=position)


class QuotationLayout:
    """Quotations in their order between two markers, each heading once."""

    gap_cost = Quotation.gap_cost

    def __init__(self, opens: str, closes: str) -> None:
        self.opens, self.closes = opens, closes

    def render(self, kept: Kept) -> str:
        parts, heading = [self.opens], ""
        for section, numbers in kept.items():
            if section.heading != heading:
                parts.append(heading := section.heading)
            parts.append(quotation_of(section).under_title(numbers))
        return "\n".join([*parts, *self.footnotes(kept), self.closes])

    def footnotes(self, kept: Kept) -> list[str]:
        return []


def quotation_of(section: Section) -> Quotation:
    assert isinstance(section.reading, Quotation)
    return section.reading


def quoted(text: str) -> str:
    """Text that cannot pass for a heading, a marker or the label of a turn."""
    return _LOOKS_LIKE_A_LABEL.sub(QUOTE, quote(text))


def _output_units(text: str) -> Iterator[Unit]:
    longest = _LONGEST_LINE
    for start, end in _near_ends(line_spans(text), text):
        if not is_json(text, start):
            spans = [(start, end)] if end - start <= longest else sentences(text, start, end)
            parts = (part for a, b in spans for part in ([(a, b)] if b - a <= longest else cut(text, a, b, longest)))
            yield from (Unit(a, b, key=text[a:b]) for a, b in _near_ends(parts, text))
            continue
        for a, b in _near_ends(records(text, start, end, _LONGEST_RECORD), text):
            if b - a <= longest:
                yield Unit(a, b, key=text[a:b], shown=minify(text[a:b]))
            else:
                yield from (Unit(first, last) for first, last in _near_ends(cut(text, a, b, longest), text))


def _near_ends(spans: Iterable[tuple[int, int]], text: str) -> Iterator[tuple[int, int]]:
    return ((start, end) for start, end in spans if min(start, len(text) - end) <= _LONGEST_TEXT // 2)
