"""The public calls: `compile`, `compile_request`, `verify`, `shrink` and `expand`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from cogc.compiler import gate
from cogc.compiler.expand import expand_original
from cogc.compiler.gate import Fidelity
from cogc.compiler.handles import REPORT_ORIGIN, Handle, Original
from cogc.compiler.package import Package
from cogc.compiler.pipeline import compile_package
from cogc.compiler.plugins import Engine, Ranker
from cogc.compiler.profiles import Profile, find_profile
from cogc.compiler.repository.index import Repository
from cogc.compiler.request import SourceLike, Target, parse_request
from cogc.compiler.shrink import shrink_text
from cogc.engine import StoreLike, check_budget, known_profiles, resolve_profile, resolve_store, resolve_tokenizer, wire
from cogc.errors import InputError, StoreError
from cogc.readers.detect import readers
from cogc.settings import Limits, Settings, load_settings
from cogc.text.strings import to_bytes
from cogc.text.tokens import Tokenizer

DEFAULT_BUDGET = 1000


def compile(
    sources: Iterable[SourceLike],
    *,
    goal: str = "",
    task: str = "",
    budget: int | None = None,
    profile: str | Profile | None = None,
    success_conditions: Iterable[str] = (),
    stop_conditions: Iterable[str] = (),
    next_action: str = "",
    procedures: Iterable[Mapping[str, Any]] = (),
    policy: str | None = None,
    tokenizer: str | Tokenizer | None = None,
    ranker: str | Ranker | None = None,
    store: StoreLike | None = None,
) -> Package:
    """Fit sources (dicts, strings or `Source`) to a budget, for a task. Writes nothing unless given a store."""
    request = {
        "sources": sources,
        "goal": goal,
        "task": task,
        "success_conditions": success_conditions,
        "stop_conditions": stop_conditions,
        "next_action": next_action,
        "procedures": procedures,
        "policy": policy,
    }
    return compile_request(request, budget=budget, profile=profile, tokenizer=tokenizer, ranker=ranker, store=store)


def compile_request(
    request: Mapping[str, Any],
    *,
    budget: int | None = None,
    profile: str | Profile | None = None,
    tokenizer: str | Tokenizer | None = None,
    ranker: str | Ranker | None = None,
    store: StoreLike | None = None,
) -> Package:
    """Compile a whole request. `budget` outranks its `token_budget`, and `profile` its `target`."""
    return compile_in(
        Repository(), request, budget=budget, profile=profile, tokenizer=tokenizer, ranker=ranker, store=store
    )


def compile_in(
    repository: Repository,
    request: Mapping[str, Any],
    *,
    budget: int | None = None,
    profile: str | Profile | None = None,
    tokenizer: str | Tokenizer | None = None,
    ranker: str | Ranker | None = None,
    store: StoreLike | None = None,
) -> Package:
    """`compile_request`, with the index and the history of the repository that the request's files are from."""
    settings = load_settings()
    parsed, warnings = parse_request(request, settings.limits.sources)
    target = resolve_profile(profile, settings) if profile else _profile_of(parsed.target, settings)
    budget = parsed.token_budget or target.context_budget if budget is None else check_budget(budget)
    engine = wire(settings, profile=target, tokenizer=tokenizer, ranker=ranker, store=store)
    return compile_package(parsed, target, budget, engine, warnings, repository)


def verify(sources: Iterable[SourceLike] | Mapping[str, Any], text: str) -> gate.Fidelity:
    """The gate, on anyone's text: what it lost of the sources' protected parts, and the values that it invented.

    Given a whole request in place of the sources, it also looks for the goal, the task and the conditions.
    """
    if not isinstance(text, str):
        raise InputError(f"the text to verify must be a string, not {type(text).__name__}")
    request = sources if isinstance(sources, Mapping) and "text" not in sources else {"sources": sources}
    parsed, warnings = parse_request(request, load_settings().limits.sources)
    return gate.check(parsed, text, warnings=warnings)


def _profile_of(target: Target, settings: Settings) -> Profile:
    """A known name loads that profile first. An unknown one is a typing slip unless the target describes it."""
    fields = {name: value for name, value in msgspec.structs.asdict(target).items() if value is not None}
    known = known_profiles(settings)
    if target.name and (target.name in known or len(fields) == 1):
        return msgspec.structs.replace(find_profile(target.name, known), **fields)
    return msgspec.structs.replace(resolve_profile(None, settings), **fields)


class Validation(Fidelity, frozen=True):
    """What the gate found in a text, and that text's size. Token figures are exact counts."""

    fits: bool
    token_budget: int
    source_token_estimate: int
    compiled_token_estimate: int
    compression_ratio: float


def validate(
    request: Mapping[str, Any], text: str | None, repository: Repository, *, budget: int | None, profile: str | None
) -> Validation:
    """Judge a text by a request; with no text, the request's own package. No handle is shown, so none is stored."""
    package = compile_in(repository, request, budget=budget, profile=profile)
    receipt, fidelity = package.receipt, package.fidelity
    tokens, ratio = receipt.compiled_token_estimate, receipt.compression_ratio
    if text is not None:
        fidelity = verify(request, text)
        tokens = resolve_tokenizer(None, package.target_profile).count(text)
        ratio = round(tokens / max(1, receipt.source_token_estimate), 4)
    return Validation(
        **msgspec.structs.asdict(fidelity),
        fits=tokens <= receipt.token_budget,
        token_budget=receipt.token_budget,
        source_token_estimate=receipt.source_token_estimate,
        compiled_token_estimate=tokens,
        compression_ratio=ratio,
    )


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
        return expand_original(self._original, handle, self._engine, lines=lines, query=query, budget=budget)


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
    engine = wire(settings, profile=profile, store=store)
    try:
        excerpt = shrink_text(text, check_budget(budget), engine, query=query, reader=reader, path=path, origin=origin)
    except StoreError as error:
        warning = f"the text goes out whole and over its budget, since it could not be stored: {error}"
        return Shrunk(text, None, False, (warning,), Original.of(text), engine)
    return Shrunk(excerpt.text, excerpt.handle, True, excerpt.warnings, excerpt.original, engine)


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


def expand(
    handle: str, *, lines: str | None = None, query: str = "", budget: int | None = None, store: StoreLike | None = None
) -> str:
    """The exact text behind a handle. `lines="10-40"` narrows it, `query` searches it, and `budget` pages it.

    In a stage report, `query` returns the one section that answers it.
    """
    settings = load_settings()
    store, name = resolve_store(store, settings), Handle.parse(handle).name
    original = store.get(name)
    budget = None if budget is None else check_budget(budget)
    if original.origin == REPORT_ORIGIN:
        from cogc.handoffs.expansion import Expander

        return Expander.of(original, name, wire(settings), store).expand(
            handle, lines=lines, query=query, budget=budget
        )
    return expand_original(original, handle, wire(settings), lines=lines, query=query, budget=budget)
