"""A worker's rows: the messages of its tasks, and the cached results of its read-only tools."""

import time
from collections.abc import Sequence

from cogc.errors import CogcError
from cogc.store.store import Store, insert, select, select_value


def load_task(store: Store, task: str) -> list[bytes]:
    query = "SELECT body FROM worker_tasks WHERE tenant = ? AND task = ? ORDER BY number"
    return [body for (body,) in select(store, query, task)]


def extend_task(store: Store, task: str, known: int, bodies: Sequence[bytes]) -> None:
    """Append rows to a task. Raises `CogcError` unless it has exactly `known` rows so far."""
    with store.transaction(write=True):
        if select_value(store, "SELECT COUNT(*) FROM worker_tasks WHERE tenant = ? AND task = ?", task) != known:
            raise CogcError("another process has added to this thread, or purged it; run one turn of it at a time")
        insert(store, "worker_tasks", *((task, number, body, time.time()) for number, body in enumerate(bodies, known)))


def cached_calls(store: Store, exact: str, *, first: str, since: float, limit: int) -> list[tuple[str, bytes]]:
    """The id and arguments of each call cached after `since`. The id `first` comes first, and then the newest.

    `exact` is a hash of everything that two calls must share in order to match.
    """
    query = "SELECT id, call FROM worker_cache WHERE tenant = ? AND exact = ? AND at > ? ORDER BY id = ? DESC, at DESC"
    return select(store, f"{query} LIMIT ?", exact, since, first, limit)


def cached_result(store: Store, exact: str, call_id: str) -> bytes | None:
    query = "SELECT result FROM worker_cache WHERE tenant = ? AND exact = ? AND id = ?"
    return select_value(store, query, exact, call_id)


def cache_result(store: Store, exact: str, call_id: str, call: bytes, result: bytes, seconds: float) -> None:
    """Keep a result for some seconds in place of that call's last one, and drop those that have expired."""
    key, now = (store.tenant, exact, call_id), time.time()
    with store.transaction(write=True) as db:
        db.run("DELETE FROM worker_cache WHERE tenant = ? AND (exact = ? AND id = ? OR until < ?)", *key, now)
        db.insert("worker_cache", (*key, call, result, now, now + seconds))
