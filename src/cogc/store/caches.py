"""What is slow to compute from a text, keyed by that text's hash: sentence embeddings, and the index of a file."""

import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence

from cogc.store.store import Store, insert, select
from cogc.text.strings import to_bytes


def text_digest(text: str) -> str:
    return hashlib.sha256(to_bytes(text)).hexdigest()[:32]


def load_vectors(store: Store, model: str, digests: Sequence[str]) -> dict[str, bytes]:
    sql = "SELECT digest, vector FROM vectors WHERE tenant = ? AND model = ? AND digest IN"
    return dict(select(store, sql, model, among=digests))


def save_vectors(store: Store, model: str, vectors: Mapping[str, bytes]) -> None:
    insert(store, "vectors", *((digest, model, vector, time.time()) for digest, vector in vectors.items()))


def drop_vectors(store: Store, texts: Iterable[str]) -> None:
    with store.transaction(write=True) as db:
        rows = [(store.tenant, text_digest(text)) for text in texts]
        db.run_many("DELETE FROM vectors WHERE tenant = ? AND digest = ?", rows)


def load_entries(store: Store, digests: Sequence[str]) -> dict[tuple[str, str], bytes]:
    """Every entry of these files, by digest and kind."""
    sql = "SELECT digest, kind, content FROM file_index WHERE tenant = ? AND digest IN"
    return {(digest, kind): content for digest, kind, content in select(store, sql, among=digests)}


def save_entries(store: Store, entries: Mapping[tuple[str, str], bytes]) -> None:
    insert(store, "file_index", *((digest, kind, time.time(), content) for (digest, kind), content in entries.items()))
