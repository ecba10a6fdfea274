"""`cogc.shrink`: one tool output into a budget."""

import os
from dataclasses import dataclass, field, replace

from cogc.api.settings import Limits, load_settings
from cogc.api.wiring import StoreLike, check_budget, resolve_store, wire
from cogc.compiler import shrink as stage
from cogc.compiler.engine import Engine
from cogc.compiler.expand import expand
from cogc.core.errors import InputError, StoreError
from cogc.core.handles import Original
from cogc.core.profiles import Profile
from cogc.core.text import to_bytes
from cogc.readers.detect import readers

DEFAULT_BUDGET = 1000


@dataclass(frozen=True)
class Shrunk:
    """What is shown of a tool output. `handle` is None when the text is unchanged."""

    text: str
    handle: str | None
    # False only when the store failed, so that the text had to go out whole. `warnings` then says why.
    fits: bool
    warnings: tuple[str, ...]
    _original: Original = field(repr=False, compare=False)
    _engine: Engine = field(repr=False, compare=False)

    def expand(
        self, handle: str | None = None, *, lines: str | None = None, query: str = "", budget: int | None = None
    ) -> str:
        """The exact text behind a handle, by default all of it. It takes what `cogc.expand` takes, with no store."""
        budget = None if budget is None else check_budget(budget)
        handle = handle or self.handle or self._original.digest
        return expand(self._original, handle, self._engine, lines=lines, query=query, budget=budget)


def shrink(
    text: str,
    *,
    budget: int = DEFAULT_BUDGET,
    query: str = "",
    reader: str | None = None,
    path: str | os.PathLike[str] = "",
    origin: str = "",
    profile: str | Profile | None = None,
    store: StoreLike | None = None,
) -> Shrunk:
    """The text itself if it fits, else its most telling parts with every gap marked.

    `reader` names the content type, and `path` (never opened) helps to detect it. `origin` names the call that made
    the text, for the error that its handle gives once purged.
    """
    settings = load_settings()
    path = os.fspath(path) if isinstance(path, os.PathLike) else path
    _check_strings(text=text, query=query, path=path, origin=origin)
    _check_size(text, settings.limits)
    check_reader(reader)
    engine = wire(settings, profile=profile)
    if store is not None:
        # Opened late: text that fits needs no store, and so cannot be failed by one.
        engine = replace(engine, keep=lambda original: resolve_store(store, settings).put(original))
    try:
        excerpt = stage.shrink(text, check_budget(budget), engine, query=query, reader=reader, path=path, origin=origin)
    except StoreError as error:
        warning = f"the text goes out whole and over its budget, since it could not be stored: {error}"
        return Shrunk(text, None, False, (warning,), Original.of(text), engine)
    return Shrunk(excerpt.text, excerpt.handle, True, (), excerpt.original, engine)


def check_reader(reader: str | None) -> None:
    """A wrong name is an error even for text that fits, so that it does not wait for the first large input."""
    if reader is not None and not (isinstance(reader, str) and reader in readers()):
        raise InputError(f"unknown content type {reader!r}; use one of: {', '.join(sorted(readers()))}")


def _check_strings(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str):
            fix = "decode it first" if isinstance(value, bytes | bytearray) else "give a string"
            raise InputError(f"{name} is of type {type(value).__name__}; {fix}")


def _check_size(text: str, limits: Limits) -> None:
    most = limits.input_bytes
    if len(text) > most or (4 * len(text) > most and not text.isascii() and len(to_bytes(text)) > most):
        raise InputError(f"text is over {most:,} bytes; split it, or raise limits.input_bytes")
