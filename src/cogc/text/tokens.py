"""Token counts by a real tokenizer."""

import functools
import math
import re
from dataclasses import dataclass
from typing import Any, Protocol

import splintr

from cogc.errors import InputError

DEFAULT_TOKENIZER = "o200k"
_VOCABULARIES = {"o200k": "o200k_base", "cl100k": "cl100k_base", "qwen": "qwen3", "llama": "llama3"}
# Long text is counted a slice at a time, so that the list of ids stays small and an overflow is seen early.
_SLICE = 1 << 16
# Slices end at a newline that a letter or digit follows. No token of `_VOCABULARIES` crosses that boundary, so the
# slices' counts add up exactly.
_TOKEN_EDGE = re.compile(r"\n(?=[A-Za-z0-9])")


class Tokenizer(Protocol):
    """Anything that counts tokens. `name` goes into the receipt."""

    @property
    def name(self) -> str: ...

    def count(self, text: str) -> int: ...


@dataclass(frozen=True)
class _Vocabulary:
    name: str
    encoder: Any

    def count(self, text: str) -> int:
        # The encoder holds the GIL, so long text is counted in slices. One long call would stall a server's streams.
        tokens = start = 0
        while self.name in _VOCABULARIES and (edge := _TOKEN_EDGE.search(text, start + _SLICE)):
            tokens, start = tokens + self._count_whole(text[start : edge.end()]), edge.end()
        return tokens + self._count_whole(text[start:])

    def _count_whole(self, text: str) -> int:
        try:
            return len(self.encoder.encode_ordinary(text))
        except UnicodeEncodeError:
            # Providers read a lone surrogate as U+FFFD.
            return self._count_whole(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


@dataclass(frozen=True)
class Scaled:
    """A stand-in for a tokenizer that is not public: another one's count, times a safety factor."""

    inner: Tokenizer
    factor: float

    @property
    def name(self) -> str:
        return f"{self.inner.name} x{self.factor:g}"

    def count(self, text: str) -> int:
        return math.ceil(self.inner.count(text) * self.factor)


@functools.cache
def bundled_tokenizer(name: str = DEFAULT_TOKENIZER) -> Tokenizer:
    """A vocabulary that ships with cogc, by name."""
    try:
        return _Vocabulary(name, splintr.Tokenizer.from_pretrained(_VOCABULARIES.get(name.lower(), name.lower())))
    except ValueError as error:
        known = ", ".join(_VOCABULARIES)
        raise InputError(f"unknown tokenizer {name!r}; use {known}, or the path of a tokenizer.json") from error


def tokenizer_from_json(name: str, data: bytes) -> Tokenizer:
    """The tokenizer that the content of a `tokenizer.json` describes."""
    try:
        return _Vocabulary(name, splintr.from_json_bytes(data))
    except ValueError as error:
        raise InputError(f"{name} is not a usable tokenizer.json: {error}") from error


def fits(text: str, budget: int, tokenizer: Tokenizer) -> bool:
    """Whether text is within budget, without counting all of a text that is far over."""
    seen, step = 0, min(_SLICE, 16 * max(0, budget) + 1000)
    if len(text) > step:
        for cuts, start in enumerate(range(0, len(text), step), 1):
            seen += tokenizer.count(text[start : start + step])
            # A cut through a word adds a few tokens that the whole text does not have.
            if seen > budget + 8 * cuts:
                return False
    return tokenizer.count(text) <= budget
