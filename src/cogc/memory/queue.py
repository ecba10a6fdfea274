"""The durable queue in front of a log. A capture is safe once it is here, whatever becomes of its commit."""

import logging

import msgspec
from msgspec.structs import replace

from cogc.memory import merge
from cogc.memory.entries import Entry, Tier, decode, encode
from cogc.memory.log import HERE, Log, open_log
from cogc.store.store import Store

# In seconds. The wait doubles with each failure.
_FIRST_WAIT, _LONGEST_WAIT = 2, 3600
_LONGEST_STAY = 24 * 3600

_logger = logging.getLogger("cogc")


class Queued(msgspec.Struct, frozen=True):
    entry: Entry
    queued_at: float
    unsure: bool = False
    attempts: int = 0
    retry_at: float = 0.0


def enqueue(log: Log, draft: Entry, now: float, *, unsure: bool = False) -> Entry:
    """Queue an entry, with the head that its writer saw as its base."""
    entry = draft.named_after(log.head())
    last = log.db.rows(f"SELECT MAX(place) FROM memory_queue WHERE {HERE}", *log.here)[0][0] or 0
    row = (*log.here, entry.id, last + 1, encode(Queued(entry, now, unsure)))
    log.db.run("INSERT INTO memory_queue VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", *row)
    return entry


def waiting(log: Log) -> list[Queued]:
    rows = log.db.rows(f"SELECT body FROM memory_queue WHERE {HERE} ORDER BY place", *log.here)
    return [decode(body, Queued) for (body,) in rows]


def outcome(log: Log, queued: Entry) -> Entry | None:
    """What a queued entry has become. None if it was a repeat, or was dropped."""
    entry = log.get(queued.id) or next((item.entry for item in waiting(log) if item.entry.id == queued.id), None)
    return entry if entry and entry.text else None


def dequeue(log: Log, entry: Entry) -> bool:
    """Take an entry off the queue. False if another process was first."""
    return log.db.run(f"DELETE FROM memory_queue WHERE {HERE} AND id = ?", *log.here, entry.id) > 0


def drain(store: Store, tier: Tier, now: float, most_entries: int) -> None:
    """Commit all that is due, each in a transaction of its own. What fails waits, within the queue's limits."""
    with open_log(store, tier) as log:
        items = waiting(log)
    left = [item for item in items if item.retry_at > now or not _try_commit(store, tier, item, now)]
    surplus = len(left) - most_entries
    for place, item in enumerate(left):
        if place < surplus or now - item.queued_at > _LONGEST_STAY:
            with open_log(store, tier, write=True) as log:
                if dequeue(log, item.entry):
                    log.save(item.entry.after(log.head()).tombstone("expired"))
                    _logger.warning("memory entry %s could not be committed in time, and is dropped", item.entry.id)


def _try_commit(store: Store, tier: Tier, item: Queued, now: float) -> bool:
    try:
        with open_log(store, tier, write=True) as log:
            if dequeue(log, item.entry) and log.get(item.entry.id) is None:
                merge.commit(log, item.entry, overtaken=item.attempts > 0, unsure=item.unsure)
    except Exception as error:  # noqa: BLE001 - one bad entry must not stop every later capture and recall
        wait = min(_LONGEST_WAIT, _FIRST_WAIT << item.attempts)
        _logger.warning("memory entry %s stays queued, to be retried in %d s: %s", item.entry.id, wait, error)
        body = encode(replace(item, attempts=item.attempts + 1, retry_at=now + wait))
        with open_log(store, tier, write=True) as log:
            log.db.run(f"UPDATE memory_queue SET body = ? WHERE {HERE} AND id = ?", body, *log.here, item.entry.id)
        return False
    return True
