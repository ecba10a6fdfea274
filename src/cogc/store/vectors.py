"""The cache of sentence embeddings, keyed by the hash of their text."""

import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence

from cogc.core.text import to_bytes
from cogc.store.store import Store

# About 100 MB of 384-wide vectors for one tenant. The oldest go first.
_MOST_VECTORS = 50_000
_A_STATEMENT = 500


def text_digest(text: str) -> str:
    return hashlib.sha256(to_bytes(text)).hexdigest()[:32]


def load_vectors(store: Store, model: str, digests: Sequence[str]) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    with store.transaction() as db:
        for start in range(0, len(digests), _A_STATEMENT):
            some = digests[start : start + _A_STATEMENT]
            marks = ", ".join("?" * len(some))
            sql = f"SELECT digest, vector FROM vectors WHERE tenant = ? AND model = ? AND digest IN ({marks})"
            found.update(db.rows(sql, store.tenant, model, *some))
    return found


def save_vectors(store: Store, model: str, vectors: Mapping[str, bytes]) -> None:
    now = time.time()
    with store.transaction(write=True) as db:
        db.run_many(
            "INSERT INTO vectors VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            [(store.tenant, digest, model, vector, now) for digest, vector in vectors.items()],
        )
        db.run(
            "DELETE FROM vectors WHERE tenant = ? AND used_at <= "
            "(SELECT used_at FROM vectors WHERE tenant = ? ORDER BY used_at DESC LIMIT 1 OFFSET ?)",
            *(store.tenant, store.tenant, _MOST_VECTORS),
        )


def drop_vectors(store: Store, texts: Iterable[str]) -> None:
    with store.transaction(write=True) as db:
        rows = [(store.tenant, text_digest(text)) for text in texts]
        db.run_many("DELETE FROM vectors WHERE tenant = ? AND digest = ?", rows)
