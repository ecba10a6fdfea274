"""The stored record of each conversation that has an id. A record is compressed JSON."""

import time
import zlib
from typing import Any

from cogc.store.store import Store
from cogc.text.strings import dump_json, load_json, single_spaced


def load(store: Store, thread: str) -> tuple[bytes, str] | None:
    """A thread's record, and the hash of the history that it was drawn from."""
    with store.transaction() as db:
        rows = db.rows("SELECT state, prefix FROM threads WHERE tenant = ? AND id = ?", store.tenant, thread)
    return (bytes(rows[0][0]), rows[0][1]) if rows else None


def save(store: Store, thread: str, record: bytes, prefix: str, *, replacing: bytes | None = None) -> bool:
    """Store a record, and say whether that was done. With `replacing`, only if that record is still there."""
    update = "UPDATE threads SET prefix = ?, state = ?, at = ? WHERE tenant = ? AND id = ? AND state = ?"
    insert = (
        "INSERT INTO threads (prefix, state, at, tenant, id) VALUES (?, ?, ?, ?, ?) ON CONFLICT (tenant, id) "
        "DO UPDATE SET prefix = excluded.prefix, state = excluded.state, at = excluded.at"
    )
    values = prefix, record, time.time(), store.tenant, thread
    with store.transaction(write=True) as db:
        return (db.run(insert, *values) if replacing is None else db.run(update, *values, replacing)) > 0


def ids(store: Store) -> list[str]:
    """The latest first."""
    with store.transaction() as db:
        return [name for (name,) in db.rows("SELECT id FROM threads WHERE tenant = ? ORDER BY at DESC", store.tenant)]


def erase_words(store: Store, thread: str, words: str) -> None:
    """Take some words out of a thread's record: each item whose text has them goes, and any other text is emptied."""

    def holds(value: Any) -> bool:
        return isinstance(value, str) and single_spaced(words) in single_spaced(value)

    def erased(value: Any) -> Any:
        if isinstance(value, list):
            return [erased(each) for each in value if not (isinstance(each, dict) and holds(each.get("text")))]
        if isinstance(value, dict):
            return {key: erased(each) for key, each in value.items()}
        return "" if holds(value) else value

    with store.transaction(write=True):
        if row := load(store, thread):
            save(store, thread, zlib.compress(dump_json(erased(load_json(zlib.decompress(row[0]))))), row[1])
