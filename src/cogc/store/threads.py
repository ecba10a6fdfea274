"""The stored record of each conversation that has an id. A record is compressed JSON."""

import time
import zlib

from cogc.store.store import Store, select
from cogc.store.tables import without_strings
from cogc.text.strings import dump_json, load_json, single_spaced


def load(store: Store, thread: str) -> tuple[bytes, str] | None:
    """A thread's record, and the hash of the history that it was extracted from."""
    rows = select(store, "SELECT state, prefix FROM threads WHERE tenant = ? AND id = ?", thread)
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
    """The id of every thread, the latest first."""
    return [name for (name,) in select(store, "SELECT id FROM threads WHERE tenant = ? ORDER BY at DESC")]


def erase_words(store: Store, thread: str, words: str) -> None:
    """Remove from a thread's record every item and string that contains the phrase `words`."""
    words = single_spaced(words)
    with store.transaction(write=True):
        if row := load(store, thread):
            record = without_strings(load_json(zlib.decompress(row[0])), lambda text: words in single_spaced(text))
            save(store, thread, zlib.compress(dump_json(record)), row[1])
