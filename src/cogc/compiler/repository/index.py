"""What is known of a repository beside its text: an index of each file's content, and the recent commits.

Every entry of the index is a function of one file's text, so a compile gives the same bytes with it and without it.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

import msgspec

from cogc.readers.code.blocks import Block, CodeReading
from cogc.readers.code.definitions import Definition, definitions, guessed_names
from cogc.readers.code.recognise import language
from cogc.text.strings import to_bytes
from cogc.text.words import STOP_WORDS, stems, words
from cogc.version import VERSION

# Raise the number whenever an entry of the index would come out differently, so that stored ones are passed over.
_EDITION = f"{VERSION}-9"
_IN_IDENTIFIER = bytes(b if b >= 128 or chr(b).isalnum() or b == ord("_") else 32 for b in range(256))
_PART = re.compile(r"[A-Z]++(?![a-z])\d*+|[A-Z]?[a-z]++\d*+|[A-Z]+(?=[A-Z][a-z])")
# A longer word is data, such as a hash or an encoded picture.
_LONGEST_IDENTIFIER = 64
# Among this many identifiers so many repeat that it is quicker to count them before they are split.
_MANY_IDENTIFIERS = 1000
# A term in a name that a file defines counts this many more times.
_NAME_WEIGHT = 3
_COMPOUND = re.compile(r"_|[a-z\d][A-Z]|[A-Z]{2}[a-z]")

_Value = TypeVar("_Value")
# The hash of a file's text, and which kind of entry this is.
Key = tuple[str, str]
# How often a block has each term, and the share of its lines that are code.
BlockEntry = tuple[dict[str, int], float]
# Goes through the items of a slow step, and may show its progress.
Track = Callable[[Sequence[Any], str], Iterable[Any]]


def untracked(items: Sequence[_Value], step: str, /) -> Iterable[_Value]:
    return items


def identifiers(text: str) -> set[str]:
    return set(text.encode("utf-8", "replace").translate(_IN_IDENTIFIER).decode().split())


def is_compound(name: str) -> bool:
    """Whether a name is made of several words, so that it is not also a word of prose."""
    return _COMPOUND.search(name) is not None


class Commit(msgspec.Struct, frozen=True):
    """A commit's subject line, and the ids of the sources that it changed."""

    subject: str
    changed: tuple[str, ...]


class Vocabulary(msgspec.Struct, frozen=True, array_like=True):
    """How often a file has each term, and the names that it seems to define."""

    counts: dict[str, int]
    names: frozenset[str]


class _Terms(dict[bytes, tuple[str, ...]]):
    """The terms of each identifier, made when it is first seen: the stems of its parts, and all of them joined."""

    def __missing__(self, identifier: bytes) -> tuple[str, ...]:
        if not identifier.isascii():
            parts = words(identifier.decode("utf-8", "replace"))
        elif len(identifier) > _LONGEST_IDENTIFIER:
            parts = []
        elif identifier.isdigit():
            parts = [identifier.decode()] if 2 < len(identifier) < 7 else []
        else:
            parts = [part.lower() for part in _PART.findall(identifier.decode())]
        found = stems([part for part in parts if len(part) > 1 and part not in STOP_WORDS])
        if len(parts) > 1 and identifier.isascii():
            found.append("".join(stems(parts)))
        self[identifier] = terms = tuple(found)
        return terms


class Repository:
    """The index and the history, as values. The index fills as it is asked, and `added` holds what is new in it."""

    def __init__(
        self, commits: Sequence[Commit] = (), named: frozenset[str] = frozenset(), track: Track = untracked
    ) -> None:
        self.track = track
        self.stored: Mapping[Key, bytes] = {}
        self.added: dict[Key, bytes] = {}
        # Newest first.
        self.commits = commits
        # The ids of the files that were named one by one, and not found in a folder.
        self.named = named
        self._digests: dict[str, str] = {}
        self._terms = _Terms()

    def digest(self, text: str) -> str:
        if text not in self._digests:
            self._digests[text] = hashlib.sha256(to_bytes(text)).hexdigest()[:32]
        return self._digests[text]

    def terms(self, text: str) -> Counter[str]:
        """The search terms of a text. `getUserName` has those of "get user name", and one more for the whole."""
        identifiers = text.encode("utf-8", "replace").translate(_IN_IDENTIFIER).split()
        if len(identifiers) < _MANY_IDENTIFIERS:
            return Counter(chain.from_iterable(map(self._terms.__getitem__, identifiers)))
        counts: dict[str, int] = {}
        for identifier, count in Counter(identifiers).items():
            for term in self._terms[identifier]:
                counts[term] = counts.get(term, 0) + count
        return Counter(counts)

    def vocabulary(self, text: str, path: str, most: int | None) -> Vocabulary:
        """A file's names, and the terms of all of it or of its `most` first characters."""
        grammar = language("", path)

        def make() -> Vocabulary:
            counts, names = self.terms(text[:most]), guessed_names(text, path)
            counts.update({term: _NAME_WEIGHT * count for term, count in self.terms(" ".join(names)).items()})
            return Vocabulary(counts, frozenset(names))

        return self._entry(text, f"vocabulary {grammar} {most}", Vocabulary, make)

    def definitions(self, text: str, path: str) -> list[Definition]:
        grammar = language("", path)

        def make() -> list[Definition]:
            return definitions(text.removesuffix("\n").split("\n"), grammar)

        return self._entry(text, f"definitions {grammar}", list[Definition], make)

    def blocks(self, reading: CodeReading, path: str) -> list[BlockEntry]:
        def entry(block: Block) -> BlockEntry:
            rows = slice(block.first, block.stop)
            filled = sum(bool(line.strip()) for line in reading.lines[rows])
            return self.terms(reading.text_of(block)), sum(reading.is_code[rows]) / max(1, filled)

        kind = f"blocks {language('', path)} {reading.sizes}"
        return self._entry(reading.text, kind, list[BlockEntry], lambda: list(map(entry, reading.blocks)))

    def _entry(self, text: str, kind: str, shape: Any, make: Callable[[], _Value]) -> _Value:
        key = self.digest(text), f"{_EDITION} {kind}"
        if (known := self.stored.get(key) or self.added.get(key)) is not None:
            value: _Value = msgspec.msgpack.decode(known, type=shape)
            return value
        self.added[key] = msgspec.msgpack.encode(value := make())
        return value
