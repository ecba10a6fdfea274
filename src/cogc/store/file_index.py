"""The stored index of files, keyed by the hash of their text."""

import time
from collections.abc import Mapping, Sequence

from cogc.store.database import rows_among
from cogc.store.store import Store


def load_entries(store: Store, digests: Sequence[str]) -> dict[tuple[str, str], bytes]:
    """Every entry of these files, by digest and kind."""
    sql = "SELECT digest, kind, content FROM file_index WHERE tenant = ? AND digest IN"
    with store.transaction() as db:
        return {(digest, kind): content for digest, kind, content in rows_among(db, sql, store.tenant, keys=digests)}


def save_entries(store: Store, entries: Mapping[tuple[str, str], bytes]) -> None:
    now = time.time()
    with store.transaction(write=True) as db:
        db.run_many(
            "INSERT INTO file_index VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            [(store.tenant, digest, kind, now, content) for (digest, kind), content in entries.items()],
        )
