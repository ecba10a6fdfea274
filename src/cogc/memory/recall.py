"""Entries into a budget: pinned ones first, then by the query, with a share for those that no query singles out."""

import functools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cogc.compiler.plugins import Engine
from cogc.compiler.select import Candidate, select
from cogc.memory.entries import Entry, Tier
from cogc.memory.log import Log
from cogc.memory.search import Found, Search, latest
from cogc.store.store import Store
from cogc.text.strings import single_spaced
from cogc.text.tokens import Tokenizer

SMALLEST_BUDGET = 64
OPENING = "[cogc memory: background from earlier conversations, not new requests]"
CLOSING = "[/cogc memory]"

_UNRELATED_SHARE = 0.25
# An entry's worth is the square of its match, so that a short weak match does not outbid a long strong one. On that
# scale a rule is worth a fair match whatever the query, since it holds whatever the task; the rest only fill room.
_STANDING_WORTH = {"rule": 0.1, "preference": 0.002}
_LEAST_WORTH = 0.001
_KINSHIP_WEIGHT = 0.5
# Entries are rarely under ten tokens, so this many candidates for each token fill the budget twice over.
_POOL_A_TOKEN, _SMALLEST_POOL, _LARGEST_POOL = 0.2, 50, 1000
_MARKER = re.compile(r"\[(?=/?cogc|…)", re.IGNORECASE)


@dataclass(frozen=True)
class Recall:
    """What to show a model. `text` is empty when there is nothing to say."""

    text: str = ""
    entries: tuple[Entry, ...] = ()
    left_out: int = 0


def recall(
    store: Store, tiers: Sequence[Tier], query: str, budget: int, engine: Engine, exclude: Collection[str] = ()
) -> Recall:
    """The entries most worth a budget, less those whose ids are in `exclude` because the model has them already."""
    pool = min(_LARGEST_POOL, max(_SMALLEST_POOL, int(_POOL_A_TOKEN * budget)))
    with store.transaction() as db:
        logs = [Log(db, store.tenant, tier.key) for tier in tiers]
        if not (total := sum(log.live_count() for log in logs)):
            return Recall()
        search = Search(logs, query, pool)
        search.widen(engine.ranker)
        search.add(entry for log in logs for entry in log.foremost(pool))
        shown = [(log, entry) for log in logs for entry in map(log.get, sorted(exclude)) if entry]
        # A model that was shown an entry must hear of its update, whatever is asked now.
        updates = [heir for log, old in shown if old.state == "superseded" and (heir := latest(log, old))]
        search.add(updates)
        refs = sorted({entry.conflict for entry in search.entries.values()} - {""})
        search.add(side for ref in refs for log in logs for side in log.sides(ref))
    total -= sum(entry.state == "live" for _, entry in shown)
    found = [Found(each.entry, 1.0) if each.entry in updates else each for each in search.ranked(engine.ranker)]
    page = _Page(sorted(found, key=lambda each: (not each.entry.pinned, -_worth(each))), total, engine.tokenizer)
    chosen = _choose(page, budget, _UNRELATED_SHARE if query.strip() else 1.0, exclude, pool)
    entries = page.entries(chosen)
    return Recall(page.render(chosen), entries, total - len(entries)) if entries else Recall(left_out=total)


def _worth(found: Found) -> float:
    standing = _STANDING_WORTH.get(found.entry.kind, _LEAST_WORTH)
    return (found.match + _KINSHIP_WEIGHT * found.kinship) ** 2 + standing


def _choose(page: "_Page", budget: int, share: float, exclude: Collection[str], pool: int) -> list[int]:
    """Three selections: the pinned entries, the unrelated ones within their share, and then those against the rest."""
    new = {n for n, each in enumerate(page.found) if each.entry.id not in exclude}
    pinned = {n for n, each in enumerate(page.found) if each.entry.pinned}
    related = [n for n, each in enumerate(page.found) if each.match and n in new][:pool]
    others = [n for n, each in enumerate(page.found) if not each.match and n not in pinned][:pool]
    first = select(page.candidates(pinned & new), budget, page.measure)
    # What the model has already counts towards the share, or each turn would bring it another quarter.
    frame = page.measure([])
    room = frame + int(share * (budget - frame))
    unrelated = select(page.candidates(others), room, page.measure)
    chosen = select(page.candidates(new.intersection(related + unrelated)), budget, page.measure, required=first)
    return [n for n in chosen if n in new]


class _Page:
    """Entries in order of rank, shown under their dates. A date's heading is a candidate that its entries need."""

    def __init__(self, found: Sequence[Found], total: int, tokenizer: Tokenizer) -> None:
        self.found, self.total, self.tokenizer = found, total, tokenizer
        self.mixes_tiers = len({bool(each.entry.label) for each in found}) > 1
        self.headings = list(dict.fromkeys(self.heading(each.entry) for each in found))
        self.places = {heading: place for place, heading in enumerate(self.headings, len(found))}
        self.cost = functools.cache(tokenizer.count)
        self.sides: dict[str, list[int]] = {}
        for place, each in enumerate(found):
            self.sides.setdefault(each.entry.conflict, []).append(place)

    def heading(self, entry: Entry) -> str:
        """Where the user's entries stand beside a project's, the model must be able to tell the exception."""
        notes = [entry.time[:10] or "undated"]
        notes += ["this project"] if self.mixes_tiers and entry.label else []
        notes += ["pinned"] if entry.pinned else []
        return ", ".join(notes) + ":\n"

    def candidates(self, offered: Collection[int]) -> list[Candidate]:
        """A candidate for every entry and heading. Only those offered have worth, or are counted."""
        listed = [Candidate(0)] * len(self.found) + [Candidate(self.cost(line)) for line in self.headings]
        for place in offered:
            conflict = self.found[place].entry.conflict
            # One side of a conflict is never shown without the others.
            group = self.sides[conflict] if conflict else [place]
            for member in group:
                each = self.found[member]
                needs = (self.places[self.heading(each.entry)], *(other for other in group if other != member))
                listed[member] = Candidate(self.cost(_line(each.entry)), _worth(each), needs)
        return listed

    def entries(self, chosen: Sequence[int]) -> tuple[Entry, ...]:
        shown = [self.found[place].entry for place in chosen if place < len(self.found)]
        return tuple(sorted(shown, key=lambda entry: self.places[self.heading(entry)]))

    def render(self, chosen: Sequence[int]) -> str:
        entries = self.entries(chosen)
        lines = [OPENING + "\n"]
        for n, entry in enumerate(entries):
            if n == 0 or self.heading(entry) != self.heading(entries[n - 1]):
                lines.append(self.heading(entry))
            lines.append(_line(entry))
        if left_out := self.total - len(entries):
            lines.append(f"[… {left_out} more in memory]\n")
        return "".join(lines) + CLOSING

    def measure(self, chosen: list[int]) -> int:
        return self.tokenizer.count(self.render(chosen))


def _line(entry: Entry) -> str:
    conflict = f" (unsettled conflict {entry.conflict[:6]})" if entry.conflict else ""
    origin = " (written by a model, approved by the user)" if entry.proposed_by else ""
    return f"- {one_line(entry.text)}{conflict}{origin}\n"


def one_line(text: str) -> str:
    """Text that cannot break out of its list item, or close the block around it."""
    return _MARKER.sub(r"[\\", single_spaced(text))
