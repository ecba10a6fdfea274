"""Ranking by meaning: sentence embeddings, blended with the lexical rank."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from cogc.compiler.plugins import LEXICAL
from cogc.errors import StoreError
from cogc.models.embeddings import Embedder, load_embedder
from cogc.store.caches import load_vectors, save_vectors, text_digest
from cogc.store.store import Store
from cogc.text.bm25 import scaled

# Words still decide between names, numbers and paths, which embeddings blur.
_LEXICAL_SHARE = 0.25
# Sentences on different subjects mostly have a cosine under this.
_UNRELATED = 0.15
# A text takes some milliseconds to embed. Of more than this many, those that share most words with the query are.
_MOST_EMBEDDED = 4000
_MOST_IN_PROCESS = 20_000

_logger = logging.getLogger("cogc")
_in_process: dict[tuple[str, str], bytes] = {}


@dataclass(frozen=True)
class SemanticRanker:
    """The model loads on first use. Vectors are cached in the process and, only if there is one, in the store."""

    model: str
    store: Store | None = None

    @property
    def name(self) -> str:
        return f"semantic:{self.model}"

    def rank(self, query: str, texts: Sequence[str]) -> list[float]:
        lexical = LEXICAL.rank(query, texts)
        if not texts or not query.strip():
            return lexical
        embedder = load_embedder(self.model)
        if not (wanted := embedder.embed(query)):
            return lexical
        listed = sorted(range(len(texts)), key=lambda n: -lexical[n])[:_MOST_EMBEDDED]
        vectors = dict(zip(listed, self._vectors(embedder, [texts[n] for n in listed]), strict=True))
        readable = [n for n in listed if vectors[n]]
        cosines = embedder.similarities(wanted, [vectors[n] for n in readable])
        meaning = dict(zip(readable, scaled([max(0.0, cosine - _UNRELATED) for cosine in cosines]), strict=True))
        return scaled(
            [_LEXICAL_SHARE * words + (1 - _LEXICAL_SHARE) * meaning.get(n, words) for n, words in enumerate(lexical)]
        )

    def _vectors(self, embedder: Embedder, texts: Sequence[str]) -> list[bytes]:
        digests = [text_digest(text) for text in texts]
        known = {name: held for name in digests if (held := _in_process.get((embedder.key, name))) is not None}
        if missing := {name: text for name, text in zip(digests, texts, strict=True) if name not in known}:
            found = self._load_or_embed(embedder, missing)
            if len(_in_process) + len(found) > _MOST_IN_PROCESS:
                _in_process.clear()
            _in_process.update({(embedder.key, name): vector for name, vector in found.items()})
            known |= found
        return [known[name] for name in digests]

    def _load_or_embed(self, embedder: Embedder, texts: dict[str, str]) -> dict[str, bytes]:
        stored = load_vectors(self.store, embedder.key, list(texts)) if self.store else {}
        made = {name: embedder.embed(text) for name, text in texts.items() if name not in stored}
        if made and self.store:
            try:
                save_vectors(self.store, embedder.key, made)
            except StoreError as error:
                _logger.warning("vectors were not cached: %s", error)
        return stored | made
