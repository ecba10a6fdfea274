"""Corrections by a person: finding the entry that they mean, and forgetting.

Forgotten content leaves the log, the index, the queue, the proposals and the vectors. Tombstones stay.
"""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from cogc.errors import InputError
from cogc.language.statements.forgetting import Unwanted
from cogc.memory import commits, review
from cogc.memory.entries import Entry
from cogc.memory.log import Log
from cogc.store.caches import drop_vectors
from cogc.store.store import Store

Among = Literal["entry", "live entry", "side of a conflict", "proposal"]

_ID = re.compile(r"[0-9a-f]{4,64}")
_LISTINGS: dict[Among, Callable[[Log, str], list[Entry]]] = {
    "entry": lambda log, prefix: log.starting(prefix) + [item.entry for item in commits.queued(log)],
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


def erase_words(store: Store, log: Log, fingerprint: str, only_id: str | None = None) -> list[str]:
    """Erase the entries that say one thing, and return their ids. The caller scrubs the store."""
    committed = [entry for entry in log.saying(fingerprint) if entry.text and only_id in (None, entry.id)]
    for entry in committed:
        log.unindex(entry.id)
    return _erase(store, log, committed, fingerprint)


def held(log: Log) -> list[Entry]:
    """All of a log's entries: committed, queued and waiting for review."""
    return [*log.all(), *(item.entry for item in commits.queued(log)), *review.stored(log)]


def erase_unwanted(store: Store, log: Log, unwanted: Unwanted) -> list[str]:
    """Erase all that a request to forget covers, history included."""
    fingerprints = dict.fromkeys(entry.fingerprint for entry in held(log) if entry.text and unwanted.covers(entry.text))
    return [name for fingerprint in fingerprints for name in erase_words(store, log, fingerprint)]


def erase_log(store: Store, log: Log) -> list[str]:
    log.unindex_all()
    return _erase(store, log, [entry for entry in log.all() if entry.text], None)


def _erase(store: Store, log: Log, committed: Sequence[Entry], fingerprint: str | None) -> list[str]:
    queued = [item.entry for item in commits.queued(log) if fingerprint in (None, item.entry.fingerprint)]
    proposed = [entry for entry in review.stored(log) if fingerprint in (None, entry.fingerprint)]
    for entry in queued:
        log.dequeue(entry.id)
    for entry in proposed:
        review.reject(log, entry)
    for entry in (*committed, *queued):
        log.save(entry.tombstone())
    drop_vectors(store, (entry.text for entry in committed))
    commits.close_lone_conflicts(log)
    return [entry.id for entry in (*committed, *queued, *proposed)]
