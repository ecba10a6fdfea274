"""`cogc.compile`, `cogc.compile_request` and `cogc.verify`."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from cogc.api.settings import Settings, load_settings
from cogc.api.wiring import StoreLike, check_budget, known_profiles, resolve_profile, wire
from cogc.compiler import gate
from cogc.compiler.package import Package
from cogc.compiler.pipeline import compile_package
from cogc.compiler.rank import Ranker
from cogc.core.errors import InputError
from cogc.core.profiles import Profile, find_profile
from cogc.core.request import SourceLike, Target, parse_request
from cogc.core.tokens import Tokenizer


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
    settings = load_settings()
    parsed, warnings = parse_request(request, settings.limits.sources)
    target = resolve_profile(profile, settings) if profile else _profile_of(parsed.target, settings)
    budget = parsed.token_budget or target.context_budget if budget is None else check_budget(budget)
    engine = wire(settings, profile=target, tokenizer=tokenizer, ranker=ranker, store=store)
    return compile_package(parsed, target, budget, engine, warnings)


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
