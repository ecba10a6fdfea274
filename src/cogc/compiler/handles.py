"""Handles, and the originals that they name.

A handle is `NAME[/SOURCE][:FIRST-LAST | @START-END]`: a prefix of the content's hash, then optionally one source of
several, then lines (from 1, both ends included) or characters (from 0, the end excluded).
"""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from cogc.compiler.sources import Source
from cogc.errors import UnknownHandleError
from cogc.text.strings import to_bytes

NAME_LENGTH = 8
# The `Original.origin` of a stage report. `expand` answers a query on one with a section, and records each use.
REPORT_ORIGIN = "cogc handoff"
_NAME = re.compile(r"\b[0-9a-f]{8,64}\b")
_HANDLE = re.compile(r"([0-9a-fA-F]{8,64})(?:/(.+?))?(?::(\d+)(?:-(\d+))?|@(\d+)-(\d+))?", re.DOTALL)


@dataclass(frozen=True)
class Original:
    """Sources exactly as they came in. `origin` names the call that made them, for the error after a purge."""

    sources: tuple[Source, ...]
    origin: str = ""

    @classmethod
    def of(cls, text: str, origin: str = "") -> "Original":
        return cls((Source("", text),), origin)

    @cached_property
    def digest(self) -> str:
        state = hashlib.sha256()
        for source in self.sources:
            for part in (to_bytes(source.id), to_bytes(source.text)):
                state.update(len(part).to_bytes(8))
                state.update(part)
        return state.hexdigest()


# Keeps an original and returns its name. `Store.put` is one; `name_only` is the one that writes nothing.
Keep = Callable[[Original], str]


def name_only(original: Original) -> str:
    return original.digest[:NAME_LENGTH]


def names_in(text: str) -> list[str]:
    """The words of a text that could be the name in a handle."""
    return _NAME.findall(text)


@dataclass(frozen=True)
class Handle:
    name: str
    source: str | None = None
    lines: tuple[int, int] | None = None
    characters: tuple[int, int] | None = None

    @classmethod
    def parse(cls, text: str) -> "Handle":
        match = _HANDLE.fullmatch(text.strip().strip("`\"'"))
        if not match:
            raise UnknownHandleError(f"{text!r} is not a handle; one looks like 3fa9c1d2, or 3fa9c1d2:10-40 for lines")
        name, source, first, last, start, end = match.groups()
        lines = (int(first), int(last or first)) if first else None
        return cls(name.lower(), source, lines, (int(start), int(end)) if start else None)
