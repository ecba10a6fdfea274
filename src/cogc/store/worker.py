"""A worker's rows: the messages of its tasks, and the cached results of its read-only tools."""

import time
from collections.abc import Sequence

from cogc.errors import CogcError
from cogc.store.store import Store, select, select_value


def load_task(store: Store, task: str) -> list[bytes]:
    query = "SELECT body FROM worker_tasks WHERE tenant = ? AND task = ? ORDER BY number"
    return [body for (body,) in select(store, query, task)]


def extend_task(store: Store, task: str, known: int, bodies: Sequence[bytes]) -> None:
    """Add rows to a task, which must have exactly the `known` number so far."""
    with store.transaction(write=True) as db:
        if db.rows("SELECT COUNT(*) FROM worker_tasks WHERE tenant = ? AND task = ?", store.tenant, task) != [(known,)]:
            raise CogcError("another process has added to this thread, or purged it; run one turn of it at a time")
        rows = [(store.tenant, task, number, body, time.time()) for number, body in enumerate(bodies, known)]
        db.run_many("INSERT INTO worker_tasks VALUES (?, ?, ?, ?, ?)", rows)


def cached_calls(store: Store, exact: str, *, first: str, since: float, limit: int) -> list[tuple[str, bytes]]:
    """The id and the arguments of each call that was cached since a time: that with the id `first`, then the newest."""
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
        db.run("INSERT INTO worker_cache VALUES (?, ?, ?, ?, ?, ?, ?)", *key, call, result, now, now + seconds)
