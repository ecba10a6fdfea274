"""Forgetting: content leaves the log, the index, the queue, the proposals and the vectors. Tombstones stay."""

from collections.abc import Sequence

from cogc.memory import merge, proposals, queue
from cogc.memory.entries import Entry
from cogc.memory.log import HERE, Log
from cogc.store.store import Store
from cogc.store.vectors import drop_vectors


def erase_words(store: Store, log: Log, fingerprint: str, only_id: str | None = None) -> list[str]:
    """Erase the entries that say one thing, and return their ids. The caller scrubs the store."""
    committed = [entry for entry in log.saying(fingerprint) if entry.text and only_id in (None, entry.id)]
    for entry in committed:
        log.unindex(entry)
    return _erase(store, log, committed, fingerprint)


def erase_log(store: Store, log: Log) -> list[str]:
    log.db.run(f"DELETE FROM memory_postings WHERE {HERE}", *log.here)
    return _erase(store, log, [entry for entry in log.all() if entry.text], None)


def _erase(store: Store, log: Log, committed: Sequence[Entry], fingerprint: str | None) -> list[str]:
    queued = [item.entry for item in queue.waiting(log) if fingerprint in (None, item.entry.fingerprint)]
    proposed = [entry for entry in proposals.waiting(log) if fingerprint in (None, entry.fingerprint)]
    for entry in queued:
        queue.dequeue(log, entry)
    for entry in proposed:
        proposals.reject(log, entry)
    for entry in (*committed, *queued):
        log.save(entry.tombstone())
    drop_vectors(store, (entry.text for entry in committed))
    merge.close_lone_conflicts(log)
    return [entry.id for entry in (*committed, *queued, *proposed)]
