"""What is slow to compute from a text, keyed by that text's hash: sentence embeddings, and the index of a file."""

import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence

from cogc.store.database import rows_among
from cogc.store.store import Store
from cogc.text.strings import to_bytes


def text_digest(text: str) -> str:
    return hashlib.sha256(to_bytes(text)).hexdigest()[:32]


def load_vectors(store: Store, model: str, digests: Sequence[str]) -> dict[str, bytes]:
    sql = "SELECT digest, vector FROM vectors WHERE tenant = ? AND model = ? AND digest IN"
    with store.transaction() as db:
        return dict(rows_among(db, sql, store.tenant, model, keys=digests))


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
