"""Corrections by a person: finding the entry that they mean, and forgetting.

Forgotten content leaves the log, the index, the queue, the proposals and the vectors. Tombstones stay.
"""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from cogc.errors import InputError
from cogc.memory import commits, review
from cogc.memory.entries import Entry
from cogc.memory.log import Log
from cogc.store.caches import drop_vectors

Among = Literal["entry", "live entry", "side of a conflict", "proposal"]

_ID = re.compile(r"[0-9a-f]{4,64}")
_LISTINGS: dict[Among, Callable[[Log, str], list[Entry]]] = {
    "entry": lambda log, prefix: log.starting(prefix) + [item.entry for item in log.queued()],
    "live entry": lambda log, prefix: [entry for entry in log.starting(prefix) if entry.state == "live"],
    "side of a conflict": lambda log, _: log.in_conflict(),
    "proposal": lambda log, prefix: (
        review.waiting(log) + [each for each in log.starting(prefix) if review.is_doubtful(log, each)]
    ),
}


def find(logs: Sequence[Log], typed: str, among: Among) -> tuple[Log, Entry]:
    if not _ID.fullmatch(prefix := str(typed).strip().lower()):
        raise InputError(f"{typed!r} is not an id; give at least 4 digits of one that `cogc memory list` shows")
    listed = [(log, entry) for log in logs for entry in _LISTINGS[among](log, prefix)]
    found = [(log, entry) for log, entry in listed if entry.text and entry.id.startswith(prefix)]
    if not found and (sides := [entry.id for _, entry in listed if entry.conflict.startswith(prefix)]):
        raise InputError(f"{prefix} is a conflict; give the id of one of its sides: {', '.join(sides)}")
    if not found:
        listing = {"side of a conflict": "dream", "proposal": "review"}.get(among, "list")
        raise InputError(f"no {among} in this memory has the id {prefix}; `cogc memory {listing}` shows the ids")
    if len({entry.id for _, entry in found}) > 1:
        raise InputError(f"{len(found)} ids start with {prefix}; give more digits")
    return found[0]


def held(log: Log, fingerprint: str | None = None) -> list[Entry]:
    """The committed, queued and proposed entries that still have text. With `fingerprint`, only those that match it."""
    committed = log.all() if fingerprint is None else log.saying(fingerprint)
    entries = [*committed, *(item.entry for item in log.queued()), *log.proposals()]
    return [entry for entry in entries if entry.text and fingerprint in (None, entry.fingerprint)]


def erase(log: Log, entries: Sequence[Entry]) -> Sequence[Entry]:
    """Erase some of the entries that a log holds, and return them. The caller scrubs the store."""
    for entry in entries:
        if log.remove_proposal(entry.id):
            # A proposal's id is a hash of its text, so marking it as seen stops that text from being proposed again.
            log.see(entry.id)
        else:
            log.dequeue(entry.id)
            log.save(entry.tombstone())
    if entries:
        log.unindex_erased()
        drop_vectors(log.store, (entry.text for entry in entries))
        commits.close_lone_conflicts(log)
    return entries
