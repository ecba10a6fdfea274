"""The cache of sentence embeddings, keyed by the hash of their text."""

import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence

from cogc.store.store import Store
from cogc.text.strings import to_bytes

# Digests in one statement, well within each engine's limit on parameters.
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


def drop_vectors(store: Store, texts: Iterable[str]) -> None:
    with store.transaction(write=True) as db:
        rows = [(store.tenant, text_digest(text)) for text in texts]
        db.run_many("DELETE FROM vectors WHERE tenant = ? AND digest = ?", rows)
