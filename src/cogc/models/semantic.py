"""Ranking by meaning: sentence embeddings from an ONNX model on the processor, blended with the lexical rank."""

import functools
import hashlib
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import splintr

from cogc.compiler.plugins import LEXICAL
from cogc.errors import InputError, ModelError, StoreError, require_extra
from cogc.store.caches import load_vectors, save_vectors, text_digest
from cogc.store.store import Store
from cogc.text.bm25 import scaled
from cogc.text.strings import to_bytes

# The first of these files that exists is used. Quantized, the default model is a quarter of the size and ranks as well.
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_VOCABULARY = "tokenizer.json"
# Text is cut to this length, the most that sentence models are trained on. Tokens rarely average eight characters.
_MOST_TOKENS = 256
_MOST_CHARACTERS = 8 * _MOST_TOKENS
# A text with more than this share of unknown tokens gets no vector, since all such texts would get much the same one.
_UNKNOWN_SHARE = 0.25
# The weight of the lexical score in the blend. It tells apart names, numbers and paths, which embeddings blur.
_LEXICAL_SHARE = 0.25
# Sentences on different subjects mostly have a cosine under this, so it is subtracted from each.
_UNRELATED = 0.15
# Embedding takes milliseconds for each text, so only this many are embedded: those with the best lexical scores.
_MOST_EMBEDDED = 4000
_MOST_IN_PROCESS = 20_000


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
        cosines = embedder.cosines(wanted, [vectors[n] for n in readable])
        meaning = dict(zip(readable, scaled([max(0.0, cosine - _UNRELATED) for cosine in cosines]), strict=True))
        return scaled(
            [_LEXICAL_SHARE * words + (1 - _LEXICAL_SHARE) * meaning.get(n, words) for n, words in enumerate(lexical)]
        )

    def _vectors(self, embedder: "Embedder", texts: Sequence[str]) -> list[bytes]:
        if len(embedder.cache) > _MOST_IN_PROCESS:
            embedder.cache = {}
        known, digests = embedder.cache, [text_digest(text) for text in texts]
        if self.store and (missing := [name for name in digests if name not in known]):
            known |= load_vectors(self.store, embedder.key, missing)
        new = {name: text for name, text in zip(digests, texts, strict=True) if name not in known}
        known |= (made := {name: embedder.embed(text) for name, text in new.items()})
        if made and self.store:
            try:
                save_vectors(self.store, embedder.key, made)
            except StoreError as error:
                logging.getLogger("cogc").warning("vectors were not cached: %s", error)
        return [known[name] for name in digests]


class Embedder:
    """`key` is a hash of the model's files, so that vectors of different models never mix."""

    def __init__(self, weights: Path, vocabulary: Path) -> None:
        self._numpy = require_extra("semantic", "numpy")
        runtime = _runtime()
        options = runtime.SessionOptions()
        # One short text at a time gains little from threads, and they would spin beside the user's own model.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self.key = hashlib.sha256(weights.read_bytes() + vocabulary.read_bytes()).hexdigest()[:16]
            self._tokenizer = splintr.from_json_bytes(vocabulary.read_bytes())
            self._session = runtime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        except Exception as error:  # the runtime's errors share no other base
            raise ModelError(f"cannot load the embedding model {weights} with {vocabulary}: {error}") from error
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._unknown = {self._tokenizer.special_token_id(name) for name in ("[UNK]", "<unk>")}
        # Vectors by their text's digest.
        self.cache: dict[str, bytes] = {}

    def embed(self, text: str) -> bytes:
        """A unit vector of little-endian 32-bit floats, or nothing for a text that the model cannot read.

        Texts are not batched: a quantized model's output depends on the whole batch, and a vector is cached by its
        text alone.
        """
        numpy = self._numpy
        ids = self._tokenizer.encode(to_bytes(text[:_MOST_CHARACTERS]).decode("utf-8", "replace"))
        if not text.strip() or not ids or sum(map(self._unknown.__contains__, ids)) > _UNKNOWN_SHARE * len(ids):
            return b""
        row = numpy.array([ids[:-1][: _MOST_TOKENS - 1] + ids[-1:]], dtype="int64")
        feeds = {"input_ids": row, "attention_mask": numpy.ones_like(row)}
        try:
            output = self._session.run(None, {name: feeds.get(name, row * 0) for name in self._inputs})[0][0]
        except Exception as error:  # the runtime's errors share no other base
            raise ModelError(f"the embedding model failed; name a sentence-embedding model: {error}") from error
        vector = output.mean(axis=0) if output.ndim == 2 else output
        return bytes((vector / (numpy.linalg.norm(vector) or 1)).astype("<f4").tobytes())

    def cosines(self, query: bytes, vectors: list[bytes]) -> list[float]:
        wanted = self._numpy.frombuffer(query, "<f4")
        return list((self._numpy.frombuffer(b"".join(vectors), "<f4").reshape(-1, len(wanted)) @ wanted).tolist())


@functools.cache
def load_embedder(model: str) -> Embedder:
    """The model in a folder, or the one of that name on the Hugging Face hub, which is downloaded once."""
    folder = Path(model).expanduser()
    if not (folder.is_dir() or folder.is_absolute() or model.startswith(".") or model.count("/") != 1):
        return Embedder(_from_hub(model, _WEIGHTS), _from_hub(model, (_VOCABULARY,)))
    weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
    if weights is None or not (folder / _VOCABULARY).is_file():
        raise InputError(
            f"embedding_model is {model!r}; name a folder with model.onnx and {_VOCABULARY}, or OWNER/NAME"
        )
    return Embedder(weights, folder / _VOCABULARY)


def _from_hub(model: str, names: tuple[str, ...]) -> Path:
    _runtime()  # a missing extra should show before a download, not after it
    hub = require_extra("semantic", "huggingface_hub")
    try:
        for name in names:
            if isinstance(cached := hub.try_to_load_from_cache(model, name), str):
                return Path(cached)
        for name in names:
            try:
                return Path(hub.hf_hub_download(model, name))
            except hub.errors.EntryNotFoundError as error:
                # This subclass means that the hub cannot be reached, not that the file is missing.
                if isinstance(error, hub.errors.LocalEntryNotFoundError):
                    raise
    except Exception as error:  # the hub's client raises its own errors and its HTTP library's
        raise ModelError(f"cannot download {model}; set embedding_model to a folder that holds it: {error}") from error
    raise ModelError(f"{model} has no {names[-1]}; set embedding_model to a model with an ONNX export")


def _runtime() -> Any:
    # Some builds report usage to their maker unless told not to.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    runtime = require_extra("semantic", "onnxruntime")
    runtime.disable_telemetry_events()
    return runtime
