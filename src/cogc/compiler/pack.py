"""Fits sections into a token budget. Every front end calls `pack` with its own sections and layout.

`pack` shortlists the units that stand a chance, estimates their cost, selects among them and counts the real text.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol

from cogc.compiler.select import Candidate, Quota, select
from cogc.readers.units import Reading
from cogc.text.languages import is_unbroken
from cogc.text.tokens import Tokenizer, fits

# Counting tokens is the slow part, so only enough units are counted to fill the budget this many times, plus a margin.
_SHORTLIST_DEPTH, _SHORTLIST_MARGIN = 5, 500
# A token's length in characters: the usual average, and the highest average that a unit is assumed to have.
CHARACTERS_A_TOKEN, _LONGEST_TOKEN = 4, 8
# Added to a unit's length when units are ranked by score per character, since each also costs a marker or a line end.
_UNIT_OVERHEAD = 20
_LONGEST_PIECE = 400
# Part of a sentence can say the opposite of the whole, so prose is cut only when it is far longer than a sentence.
_LONGEST_SENTENCE = 800
# Two units are neighbours if at most this much white space, and nothing else, lies between them.
_LONGEST_SPACE = 80
# A labelled section of up to this many shortlisted sentences is also offered to the selector as one group.
_LONGEST_WHOLE = 8


@dataclass(eq=False)
class Section:
    """A reading, and each unit's score. A unit that scores 0 is shown only if it is needed, required or reserved."""

    reading: Reading
    scores: list[float]
    # The label, such as a source's id or a turn's speaker, is shown once if any unit is kept.
    label: str = ""
    # Sections with the same heading share it, so its tokens are counted once.
    heading: str = ""
    # The units that are shown whatever the budget.
    required: Collection[int] = ()
    # For a unit, the things that it shows, such as exact values. Each adds its score only the first time.
    covers: Mapping[int, tuple[tuple[Hashable, float], ...]] = field(default_factory=dict)

    def show(self, index: int) -> str:
        return self.reading.show(self.reading.units[index])

    def with_needs(self, indices: Iterable[int]) -> list[int]:
        """These units and all that they need, in source order."""
        units, found = self.reading.units, set(indices)
        waiting = list(found)
        while waiting:
            missing = set(units[waiting.pop()].needs) - found
            found |= missing
            waiting += missing
        return sorted(found, key=lambda index: (units[index].start, index))


# One unit, as its section and its index there.
Item = tuple[Section, int]
# The indices of some units of each section. Sections keep the order in which they were given.
Kept = Mapping[Section, Sequence[int]]


@dataclass(frozen=True)
class Share:
    """A part of the budget for some units. Shares are served in the order in which `pack` gets them.

    Attributes:
        units: Each unit's section and index, the best first.
        reserved: The fraction of the remaining budget that is set aside for these units. They fill it in order,
            whatever their scores, and one that does not fit is skipped. Unused tokens pass to the later shares, and
            units that were not taken still compete by their scores.
        limit: The largest fraction of the budget, less the frame and the required units, that they may take in all.
    """

    units: Sequence[Item]
    reserved: float = 0.0
    limit: float = 1.0


class Layout(Protocol):
    """How the kept units become text: a package, an excerpt, a checkpoint, a recall or a handoff."""

    @property
    def gap_cost(self) -> int:
        """About how many tokens a gap marker takes. A unit pays this unless it adjoins a kept one."""

    def render(self, kept: Kept) -> str: ...


@dataclass(frozen=True)
class Packed:
    """The text, and the units in it. `tokens` is over the budget only if the frame and the required units are."""

    text: str
    kept: Kept
    tokens: int


def pack(
    sections: Sequence[Section],
    layout: Layout,
    budget: int,
    tokenizer: Tokenizer,
    *,
    offered: Kept | None = None,
    shares: Sequence[Share] = (),
) -> Packed:
    """The best units whose rendering is within the budget: the required ones, each share's, and then by score.

    `offered` replaces the default shortlist of the units that compete by score.
    """
    offered = shortlist(sections, budget) if offered is None else offered
    listed = {section: [*offered.get(section, ()), *section.required] for section in sections}
    for share in shares:
        for section, index in _within_reach(share.units, int(share.reserved * budget)):
            listed[section].append(index)
    menu = _Menu(tokenizer, layout.gap_cost)
    for section, indices in listed.items():
        menu.add(section, section.with_needs(indices))
    quotas = [Quota(menu.numbers(share.units), share.reserved, share.limit) for share in shares]

    results: dict[tuple[int, ...], Packed] = {}

    def result(chosen: Iterable[int]) -> Packed:
        if (key := tuple(chosen)) not in results:
            text = layout.render(kept := menu.kept(key))
            results[key] = Packed(text, kept, tokenizer.count(text))
        return results[key]

    # With nothing left out a layout needs no marker, so the whole can fit where no part of it would.
    tries_whole = menu.could_all_fit(budget) and all(share.limit >= 1 for share in shares)
    if tries_whole and (whole := result(range(len(menu.candidates)))).tokens <= budget:
        return whole

    def measure(chosen: list[int]) -> int:
        return result(chosen).tokens

    return result(select(menu.candidates, budget, measure, required=menu.required, quotas=quotas, gap_cost=menu.gap))


def _within_reach(units: Iterable[Item], tokens: int) -> Iterator[tuple[Section, int]]:
    """The first units that could fill so many tokens. The rest are never counted."""
    characters = _LONGEST_TOKEN * tokens
    left = characters + _SHORTLIST_MARGIN
    for section, index in units:
        if left <= 0 or not tokens:
            break
        if (size := len(section.show(index))) <= characters:
            # A large unit may not fit in the end, so its size is capped to leave smaller ones on the list.
            left -= min(size, tokens)
            yield section, index


def shortlist(sections: Sequence[Section], budget: int, depth: float = _SHORTLIST_DEPTH) -> Kept:
    """The units with the best score for their length, of any section: enough to fill the budget `depth` times."""
    rated = []
    for number, section in enumerate(sections):
        for index, (unit, score) in enumerate(zip(section.reading.units, section.scores, strict=True)):
            size = unit.end - unit.start if unit.shown is None else len(unit.shown)
            if score > 0 and size <= _LONGEST_TOKEN * budget:
                rated.append((-score / (size + _UNIT_OVERHEAD), number, index, size, unit.key))
    characters, repeats = CHARACTERS_A_TOKEN * (depth * budget + _SHORTLIST_MARGIN), budget // 2
    listed: list[list[int]] = [[] for _ in sections]
    seen = set()
    for _, number, index, size, key in sorted(rated):
        if characters <= 0:
            break
        if key is None or (number, key) not in seen:
            seen.add((number, key))
            characters -= min(size, budget)
        # A unit that repeats another adds little, so it must not push a new one off the list.
        elif (repeats := repeats - 1) < 0:
            continue
        listed[number].append(index)
    return {section: sorted(indices) for section, indices in zip(sections, listed, strict=True) if indices}


def cut_oversized(reading: Reading, budget: int, tokenizer: Tokenizer) -> None:
    """Split each unit that could never fit into pieces. They are appended to the units, so indices stay valid."""
    for unit in [each for each in reading.units if each.end - each.start > budget // 3]:
        # Thai marks no end of a sentence, so there a unit may hold several.
        is_sentence = (
            reading.flowing and unit.end - unit.start <= _LONGEST_SENTENCE and not is_unbroken(reading.show(unit))
        )
        if not is_sentence and not fits(reading.show(unit), budget, tokenizer):
            reading.units += reading.pieces(
                unit, max(8, min(_LONGEST_PIECE, budget if reading.flowing else budget // 2))
            )


class _Menu:
    """The selector's candidates, and the unit that each stands for. Labels and headings are candidates too."""

    def __init__(self, tokenizer: Tokenizer, gap: int) -> None:
        self.count, self.gap = tokenizer.count, gap
        self.candidates: list[Candidate] = []
        self.required: list[int] = []
        self._units: dict[int, Item] = {}
        self._headings: dict[str, int] = {}

    def add(self, section: Section, listed: Sequence[int]) -> None:
        """Offer these units, which are in source order and include all that they need."""
        if not listed:
            return
        reading, titles = section.reading, self._titles(section)
        number = {index: len(self.candidates) + place for place, index in enumerate(listed)}
        for index in listed:
            unit = reading.units[index]
            needs = (*(number[need] for need in unit.needs), *titles)
            cost = self.count(reading.show(unit)) + (not reading.flowing)
            self._units[self._new(Candidate(cost, section.scores[index], needs, unit.key))] = section, index
            self.candidates[-1].covers = section.covers.get(index, ())
        self.required += [number[index] for index in section.required]
        self._join_neighbours(reading, number)
        if section.label and reading.flowing and 2 < len(listed) <= _LONGEST_WHOLE:
            # This empty candidate needs all the sentences, so it takes them as a group that shares the label's cost.
            self._new(Candidate(-self.gap, 1e-9, tuple(number.values())))

    def kept(self, chosen: Iterable[int]) -> Kept:
        kept: dict[Section, list[int]] = {}
        for section, index in (self._units[number] for number in chosen if number in self._units):
            kept.setdefault(section, []).append(index)
        return kept

    def numbers(self, units: Iterable[Item]) -> list[int]:
        """The candidates for those of these units that were offered, in the same order."""
        number = {unit: candidate for candidate, unit in self._units.items()}
        return [number[unit] for unit in units if unit in number]

    def could_all_fit(self, budget: int) -> bool:
        return sum(each.cost for each in self.candidates) <= budget

    def _new(self, candidate: Candidate) -> int:
        self.candidates.append(candidate)
        return len(self.candidates) - 1

    def _titles(self, section: Section) -> tuple[int, ...]:
        """The candidates for a section's heading and label, which each of its units needs."""
        if section.heading and section.heading not in self._headings:
            self._headings[section.heading] = self._new(Candidate(self.count(section.heading)))
        heading = (self._headings[section.heading],) if section.heading else ()
        return (*heading, self._new(Candidate(self.count(section.label)))) if section.label else heading

    def _join_neighbours(self, reading: Reading, number: Mapping[int, int]) -> None:
        for left, right in pairwise(number):
            end, start = reading.units[left].end, reading.units[right].start
            if 0 <= start - end <= _LONGEST_SPACE and not reading.text[end:start].strip():
                self.candidates[number[left]].beside += (number[right],)
                self.candidates[number[right]].beside += (number[left],)
        for candidate in () if reading.flowing else (self.candidates[n] for n in number.values()):
            if not candidate.beside:
                # A line that stands alone gets a marker with a range, which may be longer than the layout's.
                candidate.cost += reading.gap_cost - self.gap
