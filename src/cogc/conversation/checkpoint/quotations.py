"""Earlier turns as quotations that can be shown a line at a time, and the worth of the exact values in them.

A worth is roughly the chance of being needed. A value that the agent has just typed is worth 1.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from cogc.compiler.pack import Kept, Section
from cogc.compiler.plugins import Ranker
from cogc.conversation.history.messages import Span
from cogc.conversation.history.steps import Step, as_text, label
from cogc.readers.lines import line_spans
from cogc.readers.markdown import pieces
from cogc.readers.units import Reading, Unit, cut
from cogc.text.json_spans import is_json, minify, records
from cogc.text.markers import GAP, LINE_ENDS, QUOTE, quote
from cogc.text.sentences import sentences
from cogc.text.strings import one_line
from cogc.text.values import exact_values, is_number

# A note is cogc's own line about the turns, such as a file's entry in the ledger. An edit is a file of the working set.
Voice = Literal["user", "assistant", "unknown", "instructions", "call", "result", "file", "edit", "note"]

# In characters. A record of the first size holds an id with the fields that name it, and little else.
_LONGEST_RECORD, _LONGEST_LINE, _LONGEST_SUBJECT = 300, 400, 80
# Of a longer text only the two ends are read. The rest stays behind its handle.
_LONGEST_TEXT = 60_000
# A line this short seldom says what its values are for.
_TOO_SHORT = 110
_WORD = re.compile(r"[^\W\d]")
_FIELD_NAME = re.compile(r'"[A-Za-z_]{1,60}":')
_LOOKS_LIKE_A_LABEL = re.compile(rf"(?<![^{LINE_ENDS}])(?=[^\w\n(]{{0,8}}\(\d+\) )")

# A value that was typed is likelier to be typed again than one that was only shown.
_USE = {"call": 1.0, "user": 1.0, "assistant": 0.7, "unknown": 0.7, "result": 1.0, "file": 0.2}
# A quotation's values of one sort are alternatives, and the line that matches best takes the largest share of their
# worth. A quotation may hold this many before they have to share at all, and sharing costs less than in proportion.
_FEW = {"call": 8, "user": 8, "assistant": 4, "unknown": 4, "result": 1, "file": 1}
_CROWDING = 0.7
# A value's claim to its share: this much, plus its line's match to this power, so that only a close match stands out.
_UNMATCHED, _SHARP = 0.05, 3
# A mention counts for half once this many messages have followed it, and never for less than the floor.
_HALF_LIFE, _FLOOR = 12, 0.15
# An id or path cannot be guessed or worked out again. A name in code often can, and a quantity is seldom copied.
_ID, _PATH, _NAME, _QUANTITY = 3.0, 1.5, 0.8, 0.05
_OPAQUE = re.compile(r"\d{6,}|(?=.*[A-Za-z])(?=.*\d)[\w-]{5,}|\d{4}-\d\d-\d\d")
_TIME = re.compile(r"\d:\d\d")
# A line that matches what is being talked about multiplies its values' worth by up to this much more.
_MATCH_GAIN = 3


class Quotation(Reading):
    """One text of one message. Its units are sentences, lines or JSON records, unless others are given."""

    gap_cost = 2

    def __init__(self, index: int, voice: Voice, title: str, text: str, units: Iterable[Unit] | None = None) -> None:
        self.index, self.voice = index, voice
        self.title = f"({index + 1}) {title}:" if title else ""
        self.flowing = voice in ("user", "assistant", "unknown")
        self.prose = pieces(text, _LONGEST_TEXT) if self.flowing else []
        if units is None:
            units = (Unit(each.start, each.end) for each in self.prose) if self.flowing else _output_units(text)
        super().__init__(text, units)
        # The spans of its message that it quotes.
        self.spans: Sequence[Span] = ()

    @functools.cached_property
    def lines(self) -> list[str]:
        return [self.show(unit) for unit in self.units]

    @functools.cached_property
    def values(self) -> list[list[str]]:
        """The exact values of each unit. A record's field names are not among them."""
        pairs = zip(self.units, self.lines, strict=True)
        return [exact_values(line if unit.shown is None else _FIELD_NAME.sub(" ", line)) for unit, line in pairs]

    def is_whole(self, kept: Sequence[int]) -> bool:
        return len(kept) == len(self.units) and (len(self.text) <= _LONGEST_TEXT or not self.flowing)

    def need(self, number: int, other: int) -> None:
        """Show a unit only together with another."""
        unit = self.units[number]
        self.units[number] = Unit(unit.start, unit.end, needs=(*unit.needs, other), key=unit.key, shown=unit.shown)

    def section(self, heading: str = "") -> Section:
        return Section(self, [0.0] * len(self.units), self.title, heading)

    def quotation(self, kept: Sequence[int]) -> str:
        """The kept units under the title, with a marker wherever some are left out."""
        units, text = [self.units[number] for number in kept], self.text
        if self.voice == "edit":
            return self._runs(units)
        if self.voice == "instructions":
            return f"{self.title} {quoted(text) if self.is_whole(kept) else f'{self.lines[0]} {GAP}'}"
        if self.voice == "note":
            return "".join(map(self.show, units))
        shown, run = "", self.show(units[0])
        for last, unit in pairwise(units):
            between = text[last.end : unit.start]
            if between.strip() in ("", ","):
                run += (between.strip() or between) + self.show(unit)
            else:
                shown, run = shown + quoted(run) + self._gap(between), self.show(unit)
        start, end = units[0].start, units[-1].end
        # Lines of output are plainly excerpts, so only a cut within a line is marked at their ends.
        before = text[:start] if self.flowing else text[text.rfind("\n", 0, start) + 1 : start]
        after = text[end:] if self.flowing else text[end : end + 80].partition("\n")[0]
        is_record = units[0].shown is not None
        opens, closes = (bool(side.strip()) and not is_record for side in (before, after))
        body = f"{GAP} " * opens + shown + quoted(run) + f" {GAP}" * closes
        return f"{self.title}{' ' if self.flowing else chr(10)}{body}"

    def _gap(self, left_out: str) -> str:
        """Whole lines of prose leave their marker on a line of its own, so that two runs cannot be read as one."""
        if self.flowing and "\n" not in left_out:
            return f" {GAP} "
        before, _, indent = left_out.rpartition("\n")
        has_lines = self.flowing and before.partition("\n")[2].strip()
        return ("\n" if has_lines else " ") + f"{GAP}\n" + indent * indent.isspace()

    def _runs(self, units: Sequence[Unit]) -> str:
        """A file's text. Each gap has a line of its own, so that two runs cannot be read as one."""
        parts, at = [self.title], 0
        for unit in units:
            between = self.text[at : unit.start]
            if between.strip():
                parts.append(f"\n[… {between.count(chr(10)) - 1} lines]\n" if at else f"\n{GAP}\n")
            parts += "" if between.strip() else between if at else "\n", quoted(self.show(unit))
            at = unit.end
        return "".join(parts) + f"\n{GAP}" * bool(self.text[at:].strip())


# A unit of a section, with its rank. Among the claims of one part of a checkpoint, the highest rank is served first.
Claim = tuple[float, Section, int]


@dataclass
class Entries:
    """One part of a checkpoint: its sections, and their claims on the room."""

    sections: list[Section] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)

    def add(self, section: Section, *ranks: float) -> None:
        self.sections.append(section)
        self.claims += [(rank, section, number) for number, rank in enumerate(ranks)]

    def without(self, voice: Voice) -> "Entries":
        sections = [section for section in self.sections if quotation_of(section).voice != voice]
        return Entries(sections, [claim for claim in self.claims if quotation_of(claim[1]).voice != voice])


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
            parts.append(quotation_of(section).quotation(numbers))
        return "\n".join([*parts, *self.footnotes(kept), self.closes])

    def footnotes(self, kept: Kept) -> list[str]:
        return []


def quotation_of(section: Section) -> Quotation:
    assert isinstance(section.reading, Quotation)
    return section.reading


def note(index: int, text: str, heading: str) -> Section:
    """One line of cogc's own. It has no line break, so nothing in it can pass for a heading."""
    text = " ".join(text.splitlines())
    return Quotation(index, "note", "", text, [Unit(0, len(text))]).section(heading)


def quoted(text: str) -> str:
    """Text that cannot pass for a heading, a marker or the label of a turn."""
    return _LOOKS_LIKE_A_LABEL.sub(QUOTE, quote(text))


def step_quotations(step: Step, root: str = "") -> Iterator[Quotation]:
    """A step's arguments and its output. Of an edit, only the new text is offered: the old is gone from the file."""
    use = step.use
    if use.action == "write" and not use.command and use.written:
        if not step.failed:
            new = "\n".join(change.new for change in use.changes())
            yield Quotation(step.called, "call", one_line(f"written to {use.written[0]}", 2 * _LONGEST_SUBJECT), new)
        return
    given = use.command or "\n".join(f"{key}: {as_text(value)}" for key, value in use.options.items())
    if use.command or use.action not in ("read", "search"):
        yield Quotation(step.called, "call", one_line(f"call of {use.tool}"), given)
    subject = one_line(label(use, root).replace(": ", " ", 1), _LONGEST_SUBJECT)
    yield Quotation(step.index, "file" if use.file_shown else "result", f"output of {subject or 'a tool'}", step.output)


def add_lead_ins(quotation: Quotation) -> None:
    """A short line with values needs the line before it, if that has none: it usually says what they are."""
    for number, (before, values) in enumerate(pairwise(quotation.values), 1):
        if (
            values
            and not before
            and len(quotation.lines[number]) <= _TOO_SHORT
            and _WORD.search(quotation.lines[number - 1])
        ):
            quotation.need(number, number - 1)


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


def matches(query: str, quotations: Sequence[Quotation], ranker: Ranker) -> dict[Quotation, list[float]]:
    """Each unit's match, from 0 to 1. Prose echoes prose, so it is ranked apart, or it would hide the best record."""
    found: dict[Quotation, list[float]] = {}
    for is_prose in (True, False):
        group = [quotation for quotation in quotations if quotation.flowing == is_prose]
        scores = iter(ranker.rank(query, [line for quotation in group for line in quotation.lines]))
        found |= {quotation: [next(scores) for _ in quotation.units] for quotation in group}
    return found


def value_worths(matched: Mapping[Quotation, Sequence[float]], now: int) -> dict[str, float]:
    """Each exact value's worth, from who mentioned it, how often, how lately and in what line."""
    worths: defaultdict[str, float] = defaultdict(float)
    for quotation, scores in matched.items():
        best: dict[str, float] = {}
        for values, match in zip(quotation.values, scores, strict=True):
            for value in values:
                best[value] = max(best.get(value, 0), match)
        rivals: defaultdict[str, float] = defaultdict(float)
        for value, match in best.items():
            rivals[_sort(value)] += _UNMATCHED + match**_SHARP
        weight = _USE[quotation.voice] * recency(quotation.index, now)
        for value, match in best.items():
            share = _FEW[quotation.voice] * (_UNMATCHED + match**_SHARP) / rivals[_sort(value)]
            worths[value] += weight * min(1, share) ** _CROWDING * (1 + _MATCH_GAIN * match)
    return {value: worth * _distinctness(value) for value, worth in worths.items()}


def recency(index: int, now: int) -> float:
    return _FLOOR + (1 - _FLOOR) * _HALF_LIFE / (_HALF_LIFE + now - index)


def is_id(value: str) -> bool:
    return _OPAQUE.fullmatch(value) is not None


@functools.lru_cache(maxsize=4096)
def _sort(value: str) -> str:
    """Values of one sort are alternatives: order numbers, say, or paths."""
    if is_id(value):
        return value.rpartition("_")[0] or str(len(value))
    return "/" if "/" in value else "" if is_number(value) else "_"


def _distinctness(value: str) -> float:
    if is_id(value):
        return _ID
    return _QUANTITY if is_number(value) or _TIME.search(value) else _PATH if "/" in value else _NAME
