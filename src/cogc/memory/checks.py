"""What a caller may hand to memory. No message here quotes the text, which may be a secret."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from cogc.core.errors import InputError
from cogc.core.secrets import has_secret
from cogc.memory.entries import LONGEST_TEXT


def check_strings(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str):
            raise InputError(f"{name} is of type {type(value).__name__}; give a string")


def path_of(value: str | os.PathLike[str], name: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} is of type {type(value).__name__}; give a path")
    return Path(value)


def id_set(ids: Iterable[str], name: str) -> frozenset[str]:
    listed = list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str) else None
    if listed is None or not all(isinstance(each, str) for each in listed):
        raise InputError(f"{name} is not a list of ids; give one")
    return frozenset(listed)


def storable(text: str, name: str = "the text") -> str:
    if not 0 < len(text := text.strip()) <= LONGEST_TEXT:
        raise InputError(f"{name} has {len(text):,} characters; an entry takes 1 to {LONGEST_TEXT:,}")
    if has_secret(text):
        raise InputError(f"{name} holds what looks like a secret, so it was not stored; say where the secret is kept")
    return text


def storable_list(texts: Sequence[str], name: str) -> tuple[str, ...]:
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise InputError(f"{name} is not a list of strings; give one")
    return tuple(storable(text, f"one of the {name}") for text in texts if text.strip())
