"""Each thread's latest state, under the id that its caller gave it."""

import time

from cogc.conversation.journal import decode, encode
from cogc.conversation.state import State
from cogc.store.store import Store


def load_thread(store: Store, thread: str) -> tuple[State, str] | None:
    """A thread's state, and the hash of the history that it was drawn from."""
    with store.transaction() as db:
        rows = db.rows("SELECT state, prefix FROM threads WHERE tenant = ? AND id = ?", store.tenant, thread)
    return (decode(rows[0][0], State), rows[0][1]) if rows else None


def save_thread(store: Store, thread: str, state: State, prefix: str) -> None:
    with store.transaction(write=True) as db:
        db.run(
            "INSERT INTO threads VALUES (?, ?, ?, ?, ?) ON CONFLICT (tenant, id) "
            "DO UPDATE SET prefix = excluded.prefix, state = excluded.state, at = excluded.at",
            *(store.tenant, thread, prefix, encode(state), time.time()),
        )


def thread_ids(store: Store) -> list[str]:
    """The latest first."""
    with store.transaction() as db:
        return [name for (name,) in db.rows("SELECT id FROM threads WHERE tenant = ? ORDER BY at DESC", store.tenant)]
