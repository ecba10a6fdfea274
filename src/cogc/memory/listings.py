"""What memory says about itself, as data and as text. Nothing here writes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

import msgspec

from cogc.memory import review
from cogc.memory.entries import Entry, Kind, Tier
from cogc.memory.log import Log
from cogc.memory.recall import as_item

_LISTED_OF_A_KIND = 20
_JOINERS = "\u200c\u200d"


class Status(msgspec.Struct, frozen=True):
    """Counts over the tiers that one memory reads.

    `proposals` counts all that waits for review, and `candidates` those of them that are the user's own words. The two
    times are in seconds, and None while nothing is pending.
    """

    store: str
    scope: str
    label: str
    live: int
    pinned: int
    superseded: int
    conflicts: int
    proposals: int
    candidates: int
    pending: int
    oldest_pending_age: float | None
    next_retry_in: float | None
    forgotten: int
    expired: int

    def to_dict(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)

    @property
    def text(self) -> str:
        pending = f"{self.pending}"
        if self.pending:
            pending += f" (oldest {self.oldest_pending_age:.0f} s, next retry in {self.next_retry_in:.0f} s)"
        waiting = f"{self.proposals}"
        if self.proposals:
            waiting += f" for `cogc memory review` (candidates: {self.candidates})"
        rows = {
            "scope": self.scope,
            "project": self.label or "none",
            "entries": f"{self.live} live ({self.pinned} pinned), {self.superseded} superseded",
            "conflicts": self.conflicts,
            "waiting": waiting,
            "pending": pending,
            "tombstones": f"{self.forgotten} forgotten, {self.expired} expired",
        }
        return "\n".join(f"{name:<11} {value}" for name, value in rows.items())


class Dream(msgspec.Struct, frozen=True):
    """Undisputed live entries, the pinned first and then each tier's newest, and each conflict's sides by ref."""

    entries: tuple[Entry, ...]
    conflicts: dict[str, tuple[Entry, ...]]

    def to_dict(self) -> dict[str, Any]:
        conflicts = {ref: [side.to_dict() for side in sides] for ref, sides in self.conflicts.items()}
        return {"entries": [entry.to_dict() for entry in self.entries], "conflicts": conflicts}

    @property
    def text(self) -> str:
        lines = []
        for kind in get_args(Kind):
            if listed := [entry for entry in self.entries if entry.kind == kind]:
                lines += [f"{kind.capitalize()}s ({len(listed)})", *_indented(listed[:_LISTED_OF_A_KIND])]
                if len(listed) > _LISTED_OF_A_KIND:
                    lines.append(f"  and {len(listed) - _LISTED_OF_A_KIND} more")
        for ref, sides in self.conflicts.items():
            lines += [f"Conflict {ref}: keep a side with `cogc memory resolve ID`", *_indented(sides)]
        return "\n".join(lines) or "Nothing is known yet."


def describe(entry: Entry) -> str:
    """An entry on one line, with its id and where it came from."""
    notes = [
        f"{entry.procedure.level} procedure" if entry.procedure else entry.kind,
        entry.time[:10],
        entry.author,
        "pinned" if entry.pinned else "",
        "superseded" if entry.state == "superseded" else "",
        f"conflict {entry.conflict}" if entry.conflict else "",
        "candidate" if entry.state == "pending" and not entry.proposed_by else "",
        f"proposed by {entry.proposed_by}" if entry.proposed_by else "",
        f"from {' '.join(entry.sources)}" if entry.sources else "",
    ]
    line = as_item(f"{entry.text} ({', '.join(filter(None, notes))})")
    # A terminal code could hide part of a proposal from the person who reviews it.
    return f"{entry.id}  " + "".join(one if one.isprintable() or one in _JOINERS else ascii(one)[1:-1] for one in line)


def _indented(entries: Sequence[Entry]) -> list[str]:
    return [f"  {describe(entry)}" for entry in entries]


def status(logs: Sequence[Log], location: str, tier: Tier, now: float) -> Status:
    entries = [entry for log in logs for entry in log.all()]
    states = Counter(entry.state for entry in entries)
    pending = [item for log in logs for item in log.queued()]
    waiting = [entry for log in logs for entry in review.waiting(log)]
    return Status(
        store=location,
        scope=tier.scope,
        label=tier.label,
        live=states["live"],
        pinned=sum(entry.pinned and entry.state == "live" for entry in entries),
        superseded=states["superseded"],
        conflicts=len({entry.conflict for entry in entries} - {""}),
        proposals=len(waiting),
        candidates=sum(not entry.proposed_by for entry in waiting),
        pending=len(pending),
        oldest_pending_age=max((now - item.queued_at for item in pending), default=None),
        next_retry_in=min((max(0.0, item.retry_at - now) for item in pending), default=None),
        forgotten=states["forgotten"],
        expired=states["expired"],
    )


def dream(logs: Sequence[Log]) -> Dream:
    live = [entry for log in logs for entry in reversed(log.all()) if entry.state == "live"]
    refs = sorted({entry.conflict for entry in live} - {""})
    settled = sorted((entry for entry in live if not entry.conflict), key=lambda entry: not entry.pinned)
    return Dream(tuple(settled), {ref: tuple(side for log in logs for side in log.sides(ref)) for ref in refs})
