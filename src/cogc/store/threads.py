"""The stored record of each conversation that has an id."""

import time

from cogc.store.store import Store


def load(store: Store, thread: str) -> tuple[bytes, str] | None:
    """A thread's record, and the hash of the history that it was drawn from."""
    with store.transaction() as db:
        rows = db.rows("SELECT state, prefix FROM threads WHERE tenant = ? AND id = ?", store.tenant, thread)
    return (rows[0][0], rows[0][1]) if rows else None


def save(store: Store, thread: str, record: bytes, prefix: str) -> None:
    with store.transaction(write=True) as db:
        db.run(
            "INSERT INTO threads (tenant, id, prefix, state, at) VALUES (?, ?, ?, ?, ?) ON CONFLICT (tenant, id) "
            "DO UPDATE SET prefix = excluded.prefix, state = excluded.state, at = excluded.at",
            *(store.tenant, thread, prefix, record, time.time()),
        )


def ids(store: Store) -> list[str]:
    """The latest first."""
    with store.transaction() as db:
        return [name for (name,) in db.rows("SELECT id FROM threads WHERE tenant = ? ORDER BY at DESC", store.tenant)]
