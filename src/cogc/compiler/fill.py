"""Scored documents into the room that the protected text leaves."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from cogc.compiler import layout
from cogc.compiler.candidates import shortlist, to_candidates
from cogc.compiler.layout import Block
from cogc.compiler.repeats import settle
from cogc.compiler.scored import Place, Scored
from cogc.compiler.select import Candidate, select
from cogc.text.tokens import Tokenizer

# A gap in prose is one token. It is charged more, since runs read better.
_PROSE_GAP = 2
# Only units that could fill the room this many times over are compared and counted.
_SHORTLIST_CHARACTERS = 4 * 2
_CHARACTERS_A_UNIT = 20
# Lines of logs, code and data are records, where a differing value is no disagreement; a short note is not.
_LONGEST_NOTE = 12
# Up to this many sentences of one document are also offered together.
_LONGEST_WHOLE = 8


@dataclass
class Choice:
    """The units to show of each document, and the conflicts to show."""

    kept: dict[Scored, list[int]] = field(default_factory=dict)
    conflicts: list[list[Place]] = field(default_factory=list)

    def shown(self) -> dict[Scored, set[int]]:
        shown = {scored: set(kept) for scored, kept in self.kept.items()}
        for scored, index in (place for conflict in self.conflicts for place in conflict):
            shown.setdefault(scored, set()).update(scored.with_needs(index))
        return shown


class Blocks:
    """Renders a choice. Measuring renders the same excerpts again and again, so each is kept."""

    def __init__(self, handle: str, ids: Collection[str]) -> None:
        self.handle, self.ids = handle, ids
        self._known: dict[tuple[Scored, tuple[int, ...]], str] = {}

    def of(self, choice: Choice) -> list[Block]:
        blocks = [(layout.section_of(each.document), self.excerpt(each, kept)) for each, kept in choice.kept.items()]
        return blocks + [(layout.CONFLICTS, self.conflict(places)) for places in choice.conflicts]

    def conflict(self, places: Sequence[Place]) -> str:
        return "\n".join(self.excerpt(scored, scored.with_needs(index)) for scored, index in places)

    def excerpt(self, scored: Scored, kept: Sequence[int]) -> str:
        if (key := (scored, tuple(kept))) not in self._known:
            reading, document = scored.reading, scored.document
            body = reading.render(kept, f"{self.handle}/{document.source.id}", terse=reading.flowing)
            self._known[key] = layout.excerpt(document, body.rstrip("\r\n"), self.ids)
        return self._known[key]


def fill(
    scored: Sequence[Scored],
    standing: Sequence[Scored],
    budget: int,
    measure: Callable[[Choice], int],
    blocks: Blocks,
    tokenizer: Tokenizer,
) -> Choice:
    """The best choice whose measure is within budget. `standing` is already shown, so repeats of it add nothing."""
    places = _shortlist(scored, budget - measure(Choice()))
    claims = [(each, index) for each, index in places if each.reading.flowing or len(each.worths) <= _LONGEST_NOTE]
    conflicts = settle([*((each, index) for each in standing for index in range(len(each.worths))), *claims])
    candidates = [
        Candidate(tokenizer.count(blocks.conflict(sides)), sum(each.worths[index] for each, index in sides))
        for sides in conflicts
    ]
    disputed = {place for sides in conflicts for place in sides}
    wanted: dict[Scored, set[int]] = {each: set() for each in scored}
    for each, index in places:
        if each.worths[index] > 0 and (each, index) not in disputed:
            wanted[each].update(each.with_needs(index))
    meaning: dict[int, Place] = {}
    for each, indices in wanted.items():
        if indices:
            _offer(each, indices, candidates, meaning, tokenizer)

    def choice_of(chosen: Sequence[int]) -> Choice:
        choice = Choice(conflicts=[conflicts[number] for number in chosen if number < len(conflicts)])
        for each, index in (meaning[number] for number in chosen if number in meaning):
            choice.kept.setdefault(each, []).append(index)
        return choice

    # With nothing left out the closing line goes, so the whole can fit where no part of it would.
    everything = range(len(candidates))
    if sum(each.cost for each in candidates) <= budget and measure(whole := choice_of(everything)) <= budget:
        return whole
    return choice_of(select(candidates, budget, lambda chosen: measure(choice_of(chosen)), gap_cost=_PROSE_GAP))


def _shortlist(scored: Sequence[Scored], room: int) -> list[Place]:
    """The units with the most worth for their length, whichever document they are in."""
    rated = []
    for number, each in enumerate(scored):
        units, worths = each.reading.units, each.worths
        for index in range(len(units)) if each.reading.flowing else shortlist(units, worths, room):
            if worths[index] > 0:
                size = units[index].end - units[index].start
                rated.append((-worths[index] / (size + _CHARACTERS_A_UNIT), number, index))
    places, characters = [], _SHORTLIST_CHARACTERS * room + 2000
    for _, number, index in sorted(rated):
        if characters <= 0:
            break
        places.append((number, index))
        characters -= min(len(scored[number].show(index)), room)
    return [(scored[number], index) for number, index in sorted(places)]


def _offer(
    scored: Scored, indices: set[int], candidates: list[Candidate], meaning: dict[int, Place], tokenizer: Tokenizer
) -> None:
    """Add a candidate for a document's label, and one that needs it for each of these units."""
    reading, label = scored.reading, len(candidates)
    listed = sorted(indices, key=lambda index: (reading.units[index].start, index))
    candidates.append(Candidate(tokenizer.count(layout.label(scored.document))))
    offered = to_candidates(reading, listed, scored.worths, tokenizer, label + 1)
    for index, candidate in zip(listed, offered, strict=True):
        candidate.needs += (label,)
        if not reading.flowing and not candidate.beside:
            candidate.cost += reading.gap_cost - _PROSE_GAP
        meaning[len(candidates)] = (scored, index)
        candidates.append(candidate)
    if reading.flowing and 2 < len(listed) <= _LONGEST_WHOLE:
        # Together they share the cost of the label and title. The offer itself costs and adds next to nothing.
        candidates.append(Candidate(-_PROSE_GAP, 1e-9, tuple(range(label + 1, len(candidates)))))
