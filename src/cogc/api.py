"""The public calls: `compile`, `compile_request`, `verify`, `shrink` and `expand`."""

import os
from collections.abc import Iterable, Mapping, Sequence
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
from cogc.compiler.profiles import Profile
from cogc.compiler.reports import EXPANSION, StageReport, locate
from cogc.compiler.repository.index import Repository
from cogc.compiler.request import SourceLike, Target, parse_request
from cogc.compiler.shrink import shrink_text
from cogc.engine import StoreLike, check_budget, known_profiles, resolve_profile, resolve_store, resolve_tokenizer, wire
from cogc.errors import InputError, StoreError
from cogc.readers.detect import check_reader
from cogc.settings import Settings, load_settings
from cogc.store.store import Store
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
    """Fit sources to a token budget, for a task.

    Args:
        sources: Strings, `Source` objects, or dicts with a `Source`'s fields. One with no id gets `s1`, `s2` and so on.
        goal: What the work is for.
        task: What the model must do now. Sources are ranked by it.
        budget: The most tokens for the whole text. By default the profile's.
        success_conditions: When the work is done.
        stop_conditions: When the model must stop and ask.
        next_action: The first step to take.
        procedures: Known ways of working, as dicts with `id` and `steps`. The one that matches the task is shown.
        policy: The name of a policy from `register_policy`, in place of the built-in scoring.
        profile: The target model's profile, or its name. By default the one that the settings name.
        tokenizer: A vocabulary's name, the path of a `tokenizer.json`, or an object with `name` and `count(text)`.
        ranker: `lexical`, `semantic`, or an object with `name` and `rank(query, texts)`.
        store: A `Store`, or its folder or URL. With one, `cogc.expand` can follow the handles from any process.

    Returns:
        The package. Its `fits` is false if the protected text alone is over the budget, or the store or gate failed.

    Raises:
        InputError: An argument is malformed, or past a limit.

    Example:
        >>> rule = {"kind": "constraint", "text": "Never restart the database."}
        >>> package = cogc.compile([rule, "Backups run at 02:00."], task="When do backups run?", budget=200)
        >>> package.fits, package.fidelity.passed, "02:00" in package.text
        (True, True, True)
    """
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
    """Compile a whole request, as a request file or a packet holds it.

    Args:
        request: A mapping with `task`, `sources` and the other fields that `cogc schema request` lists.
        budget: The most tokens. It outranks the request's `token_budget`, as `profile` outranks its `target`.
        profile: The target model's profile, or its name. By default the one that the settings name.
        tokenizer: A vocabulary's name, the path of a `tokenizer.json`, or an object with `name` and `count(text)`.
        ranker: `lexical`, `semantic`, or an object with `name` and `rank(query, texts)`.
        store: A `Store`, or its folder or URL. With one, `cogc.expand` can follow the handles from any process.

    Returns:
        The package, as from `compile`.

    Raises:
        InputError: The request is malformed, or past a limit.

    Example:
        >>> cogc.compile_request({"task": "Which port?", "sources": ["The port is 8443."]}).facts[0].text
        'The port is 8443.'
    """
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
    package = compile_package(parsed, target, budget, engine, warnings, repository)
    if not isinstance(tokenizer, str | None):
        # The receipt is counted now, since the caller may close its own tokenizer once the call returns.
        _ = package.receipt
    return package


def verify(sources: Iterable[SourceLike] | Mapping[str, Any], text: str) -> gate.Fidelity:
    """Check anyone's text against its sources, with the gate that every compile passes through.

    Args:
        sources: As for `compile`. Given a whole request instead, the gate also looks for its goal, task and conditions.
        text: The summary or excerpt to check.

    Returns:
        What the text lost of the protected sources, and the exact values that it invented.

    Raises:
        InputError: A source is malformed, or the text is not a string.

    Example:
        >>> cogc.verify(["Retry 3 times."], "Retry 30 times.").invented_values
        ('30',)
    """
    if not isinstance(text, str):
        raise InputError(f"the text to verify must be a string, not {type(text).__name__}")
    request = sources if isinstance(sources, Mapping) and "text" not in sources else {"sources": sources}
    parsed, warnings = parse_request(request, load_settings().limits.sources)
    return gate.check(parsed, text, warnings=warnings)


def _profile_of(target: Target, settings: Settings) -> Profile:
    """The named profile, with the target's fields applied. An unknown name is an error unless other fields are set."""
    fields = {name: value for name, value in msgspec.structs.asdict(target).items() if value is not None}
    is_named = len(fields) == 1 or target.name in known_profiles(settings)
    return msgspec.structs.replace(resolve_profile(target.name if is_named else None, settings), **fields)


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
    """What `shrink` returns.

    Attributes:
        text: What the model should read.
        handle: The name of the whole text. None if the text is unchanged.
        fits: False only if the store failed, so that the text had to go out whole.
        warnings: Why it does not fit, or why it was read as plain lines.
    """

    text: str
    handle: str | None
    fits: bool
    warnings: tuple[str, ...]
    _original: Original = field(repr=False, compare=False)
    _engine: Engine = field(repr=False, compare=False)

    def expand(
        self, handle: str | None = None, *, lines: str | None = None, query: str = "", budget: int | None = None
    ) -> str:
        """The exact text behind a handle, with no need of a store. The errors are those of `cogc.expand`.

        Args:
            handle: A handle from this result's text. By default the whole text.
            lines: A range such as `10-40`, counted from 1.
            query: Words to search for. Only the parts that match best are returned.
            budget: The most tokens to return. A longer text comes in pages, each with the handle of the next.
        """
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
    """Fit one tool output to a token budget. A text that fits is returned unchanged.

    Args:
        text: The output: a log, test results, JSON, a diff, a table, code, HTML or prose.
        budget: The most tokens for the result, with its markers.
        query: What you are looking for. Parts that match it are preferred.
        reader: The content type, such as `log` or `json`. By default it is detected.
        path: The text's file name, which helps detection. The file is never opened.
        origin: The call that made the text. The error for a purged handle names it.
        profile: The profile whose tokenizer counts, or its name.
        store: A `Store`, or its folder or URL. With one, `cogc.expand` can follow the handle from any process.

    Returns:
        The most telling parts, with every gap marked.

    Raises:
        InputError: An argument is malformed, or the text is past `limits.input_bytes`.
        BudgetError: The budget cannot hold even a handle.

    Example:
        >>> log = "INFO ok\\n" * 500 + "ERROR disk full\\n"
        >>> shrunk = cogc.shrink(log, budget=100)
        >>> "ERROR disk full" in shrunk.text, shrunk.expand() == log
        (True, True)
    """
    settings = load_settings()
    path = os.fspath(path) if isinstance(path, os.PathLike) else path
    for name, value in {"text": text, "query": query, "path": path, "origin": origin}.items():
        if not isinstance(value, str):
            fix = "decode it first" if isinstance(value, bytes | bytearray) else "give a string"
            raise InputError(f"{name} is of type {type(value).__name__}; {fix}")
    most = settings.limits.input_bytes
    # No character takes more than four bytes.
    if len(text) > most or (4 * len(text) > most and not text.isascii() and len(to_bytes(text)) > most):
        raise InputError(f"text is over {most:,} bytes; split it, or raise limits.input_bytes")
    # Even if the text fits, so that the mistake shows before the first large input.
    check_reader(reader)
    engine = wire(settings, profile=profile, store=store)
    try:
        excerpt = shrink_text(text, check_budget(budget), engine, query=query, reader=reader, path=path, origin=origin)
    except StoreError as error:
        warning = f"the text goes out whole and over its budget, since it could not be stored: {error}"
        return Shrunk(text, None, False, (warning,), Original.of(text), engine)
    return Shrunk(excerpt.text, excerpt.handle, True, excerpt.warnings, excerpt.original, engine)


def expand(
    handle: str, *, lines: str | None = None, query: str = "", budget: int | None = None, store: StoreLike | None = None
) -> str:
    """Get back what was left out, from the store.

    Args:
        handle: A handle from a marker, such as `3fa9c1d2` or `3fa9c1d2/notes.md:10-40`.
        lines: A range such as `10-40`, counted from 1.
        query: Words to search for. Only the parts that match best are returned.
        budget: The most tokens to return. A longer text comes in pages, each with the handle of the next.
        store: A `Store`, or its folder or URL. By default the one that the settings name.

    Returns:
        The exact text. In a stage report, a query gives the one section that answers it.

    Raises:
        UnknownHandleError: The handle names nothing in this store.
        PurgedHandleError: Its content was purged or evicted.
        BudgetError: The budget cannot hold a page.
        StoreError: The store cannot be read.

    Example:
        >>> log = "".join(f"step {n} ok\\n" for n in range(1, 500))
        >>> handle = cogc.shrink(log, budget=100, store="store").handle
        >>> cogc.expand(handle, lines="7", store="store")
        'step 7 ok\\n'
    """
    store = resolve_store(store, load_settings())
    return expand_stored(store.get(Handle.parse(handle).name), handle, store, lines=lines, query=query, budget=budget)


def expand_stored(
    original: Original, handle: str, store: Store, *, lines: str | None, query: str, budget: int | None
) -> str:
    """`expand`, for an original that was already read from the store."""
    engine = wire(load_settings())
    budget = None if budget is None else check_budget(budget)
    if original.origin == REPORT_ORIGIN:
        report = StageReport(original, Handle.parse(handle).name)
        return expand_reports([report], handle, engine, store, to=None, lines=lines, query=query, budget=budget)
    return expand_original(original, handle, engine, lines=lines, query=query, budget=budget)


def expand_reports(
    reports: Sequence[StageReport],
    handle: str,
    engine: Engine,
    store: Store | None,
    *,
    to: str | None,
    lines: str | None,
    query: str,
    budget: int | None,
) -> str:
    """`expand` for stage reports. With a store, it records which section the stage `to` asked for."""
    report, handle, section = locate(reports, handle, engine.ranker, lines=lines, query=query)
    if report is None:
        return "[cogc: no section of the report matches]"
    text = expand_original(report.original, handle, engine, lines=lines, budget=budget)
    if store:
        store.record(EXPANSION, handle=report.name, to=to, section=section, tokens=engine.tokenizer.count(text))
    return text
