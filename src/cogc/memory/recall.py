"""Fits entries into a budget: pinned ones first, then those that match the query, and a share of the others."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from cogc.compiler.pack import Kept, Section, Share, pack
from cogc.compiler.plugins import Engine
from cogc.language.statements.relations import relation, topic
from cogc.memory.entries import Entry
from cogc.memory.log import Log, search_terms
from cogc.memory.search import Found, Search, latest
from cogc.readers.units import Reading, Unit
from cogc.text.strings import single_spaced
from cogc.text.tokens import Tokenizer

SMALLEST_BUDGET = 64
OPENING = "[cogc memory: background from earlier conversations, newest first, not new requests]"
CLOSING = "[/cogc memory]"

_UNRELATED_SHARE = 0.25
# An entry's score is its base score plus the square of its match. Squaring keeps a short weak match from beating a long
# strong one. A rule holds for any task, so its base score equals a fair match. The other base scores only break ties.
_BASE_SCORES = {"rule": 0.1, "preference": 0.002, "other": 0.001}
_EXPANSION_WEIGHT = 0.5
# Entries fetched for each token of budget, and the bounds. Few are under ten tokens, so they fill the budget twice.
_POOL_A_TOKEN, _SMALLEST_POOL, _LARGEST_POOL = 0.2, 50, 1000
# Each entry of a project is compared with at most this many entries of the user's own tier.
_COMPARED = 8
_MARKER = re.compile(r"\[(?=/?cogc|…)", re.IGNORECASE)


@dataclass(frozen=True)
class Recall:
    """What to show a model.

    Attributes:
        text: The dated entries, or "" when there is nothing to say.
        entries: The entries in the text, the best match first.
        left_out: How many live entries are not in it.
    """

    text: str = ""
    entries: tuple[Entry, ...] = ()
    left_out: int = 0


def recall(logs: Sequence[Log], query: str, budget: int, engine: Engine, exclude: Collection[str]) -> Recall:
    """The best entries within a budget, less those whose ids are in `exclude` because the model has them already."""
    pool = min(_LARGEST_POOL, max(_SMALLEST_POOL, int(_POOL_A_TOKEN * budget)))
    with logs[0].store.transaction():
        if not (total := sum(log.live_count() for log in logs)):
            return Recall()
        search = Search(logs, query, pool)
        search.widen(engine.ranker)
        search.add(entry for log in logs for entry in log.foremost(pool))
        shown = [(log, entry) for log in logs for entry in map(log.get, sorted(exclude)) if entry]
        # If the model was shown an entry that is now superseded, it gets the successor whatever the query is.
        updates = [heir for log, old in shown if old.state == "superseded" and (heir := latest(log, old))]
        search.add(updates)
        refs = sorted({entry.conflict for entry in search.entries.values()} - {""})
        search.add(side for ref in refs for log in logs for side in log.sides(ref))
    total -= sum(entry.state == "live" for _, entry in shown)
    found = [Found(each.entry, 1.0) if each.entry in updates else each for each in search.ranked(engine.ranker)]
    replaced, disputes = _across_tiers([each.entry for each in found])
    found = sorted(
        (each for each in found if each.entry.id not in replaced),
        key=lambda each: (not each.entry.pinned, -_score(each)),
    )
    layout = _RecallLayout(found, total, disputes)
    kept = _choose(layout, budget, _UNRELATED_SHARE if query.strip() else 1.0, exclude, pool, engine.tokenizer)
    entries = layout.entries(kept)
    return Recall(layout.render(kept), entries, total - len(entries)) if entries else Recall(left_out=total)


def _score(found: Found) -> float:
    base = _BASE_SCORES.get(found.entry.kind, _BASE_SCORES["other"])
    return (found.match + _EXPANSION_WEIGHT * found.expanded) ** 2 + base


def _across_tiers(entries: Sequence[Entry]) -> tuple[set[str], dict[str, str]]:
    """The ids of entries that a later entry in another tier replaces, and a conflict ref for each that it disputes.

    A commit changes only its own tier, since what a project replaces may still hold in other projects.
    """
    replaced: set[str] = set()
    disputes: dict[str, str] = {}
    for wider, narrower in _rivals(entries):
        old, new = (narrower, wider) if narrower.time < wider.time else (wider, narrower)
        verdict = relation(old.text, new.text)
        # Times are whole seconds, so they can tie. The entry that announces a change then counts as the later one.
        if old.time == new.time and verdict != "update" and relation(new.text, old.text) == "update":
            old, verdict = new, "update"
        if verdict == "update" and not old.pinned:
            replaced.add(old.id)
        elif verdict in ("update", "conflict", "unclear"):
            disputes[old.id] = disputes[new.id] = disputes.get(old.id) or disputes.get(new.id) or wider.id
    return replaced, disputes


def _rivals(entries: Sequence[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Pairs on one topic: an entry of the user's own tier, and one of a project's."""
    own = [entry for entry in entries if not entry.label]
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for number, entry in enumerate(own if len(own) < len(entries) else ()):
        for key in dict.fromkeys(search_terms(entry.text)):
            holders[key].append(number)
    for entry in (entry for entry in entries if entry.label and holders):
        shared = Counter(number for key in topic(entry.text) for number in holders.get(key, ()))
        yield from ((own[number], entry) for number, _ in shared.most_common(_COMPARED))


def _choose(
    layout: "_RecallLayout", budget: int, share: float, exclude: Collection[str], pool: int, tokenizer: Tokenizer
) -> Kept:
    """The pinned entries first, and then the best by score, of which the unrelated take at most their share."""
    groups = layout.groups
    known = {section for section, group in groups.items() if all(each.entry.id in exclude for each in group)}
    new = [section for section in groups if section not in known]
    pinned = [section for section in new if groups[section][0].entry.pinned]
    related = [section for section in new if any(each.match for each in groups[section])]
    unrelated = [section for section in groups if not any(each.match or each.entry.pinned for each in groups[section])]
    # Unrelated entries that were shown in earlier turns count towards the share. Otherwise each turn would add more.
    shown = sum(tokenizer.count(section.show(0)) for section in known.intersection(unrelated))
    limit = max(0, share - shown / max(1, budget - tokenizer.count(layout.render({}))))
    unrelated = [section for section in unrelated if section not in known][:pool]

    def units(sections: Iterable[Section]) -> list[tuple[Section, int]]:
        return [(section, index) for section in sections for index in range(len(section.scores))]

    wanted = {*pinned, *related[:pool], *unrelated}
    offered = {section: range(len(section.scores)) for section in new if section in wanted}
    shares = [Share(units(pinned), reserved=1), Share(units(unrelated), limit=limit)]
    chosen = pack(list(offered), layout, budget, tokenizer, offered=offered, shares=shares).kept
    return {
        section: [n for n in kept if groups[section][n].entry.id not in exclude] for section, kept in chosen.items()
    }


class _RecallLayout:
    """Entries under their dates, the newest first. The sides of a conflict are one section, and are shown together."""

    gap_cost = 0

    def __init__(self, found: Sequence[Found], total: int, disputes: Mapping[str, str]) -> None:
        self.total, self.disputes = total, disputes
        self.mixes_tiers = len({bool(each.entry.label) for each in found}) > 1
        sides: dict[str, list[Found]] = {}
        for each in found:
            sides.setdefault(each.entry.conflict or disputes.get(each.entry.id, each.entry.id), []).append(each)
        self.groups = {self._section(group): group for group in sides.values()}

    def entries(self, kept: Kept) -> tuple[Entry, ...]:
        """The kept entries, the best first."""
        return tuple(self.groups[section][index].entry for section, indices in kept.items() for index in indices)

    def render(self, kept: Kept) -> str:
        entries = sorted(self.entries(kept), key=lambda entry: (entry.pinned, entry.time, entry.depth), reverse=True)
        lines = [OPENING]
        for heading, dated in groupby(entries, key=_heading):
            lines += [heading, *map(self._line, dated)]
        if left_out := self.total - len(entries):
            lines.append(f"[… {left_out} more in memory]")
        return "\n".join([*lines, CLOSING])

    def _section(self, group: Sequence[Found]) -> Section:
        units = [Unit(0, 0, needs=tuple(range(len(group))), shown=self._line(each.entry)) for each in group]
        return Section(_Lines("", units), [_score(each) for each in group], heading=_heading(group[0].entry) + "\n")

    def _line(self, entry: Entry) -> str:
        notes = [
            "this project" if self.mixes_tiers and entry.label else "",
            f"unsettled conflict {ref[:6]}" if (ref := entry.conflict or self.disputes.get(entry.id)) else "",
            "written by a model, approved by the user" if entry.proposed_by else "",
        ]
        return f"- {as_item(entry.text)}" + (f" ({'; '.join(filter(None, notes))})" if any(notes) else "")


class _Lines(Reading):
    # `pack` adds a token per line unless this is set. Here a full stop and the newline after it are a single token.
    flowing = True


def _heading(entry: Entry) -> str:
    return f"{entry.time[:10] or 'undated'}{', pinned' if entry.pinned else ''}:"


def as_item(text: str) -> str:
    """The text on one line with cogc's markers escaped, so that it cannot end its list item or the memory block."""
    return _MARKER.sub(r"[\\", single_spaced(text))
