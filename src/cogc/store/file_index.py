"""The stored index of files, keyed by the hash of their text."""

import time
from collections.abc import Mapping, Sequence

from cogc.store.store import Store

# Digests in one statement, well within each engine's limit on parameters.
_A_STATEMENT = 500


def load_entries(store: Store, digests: Sequence[str]) -> dict[tuple[str, str], bytes]:
    """Every entry of these files, by digest and kind."""
    found: dict[tuple[str, str], bytes] = {}
    with store.transaction() as db:
        for start in range(0, len(digests), _A_STATEMENT):
            some = digests[start : start + _A_STATEMENT]
            marks = ", ".join("?" * len(some))
            sql = f"SELECT digest, kind, content FROM file_index WHERE tenant = ? AND digest IN ({marks})"
            found |= {(digest, kind): content for digest, kind, content in db.rows(sql, store.tenant, *some)}
    return found


def save_entries(store: Store, entries: Mapping[tuple[str, str], bytes]) -> None:
    now = time.time()
    with store.transaction(write=True) as db:
        db.run_many(
            "INSERT INTO file_index VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            [(store.tenant, digest, kind, now, content) for (digest, kind), content in entries.items()],
        )
