"""From names and settings to the profile, tokenizer, ranker and store that a call runs on."""

import functools
import os
from pathlib import Path

import msgspec

from cogc.compiler.handles import name_only
from cogc.compiler.plugins import LEXICAL, Engine, Ranker
from cogc.compiler.profiles import BUILT_IN, DEFAULT_PROFILE, Profile
from cogc.errors import InputError
from cogc.models.catalog import UNKNOWN_MODEL, ModelFacts
from cogc.models.chat import Model
from cogc.settings import Settings, home
from cogc.store.store import Store
from cogc.text.tokens import DEFAULT_TOKENIZER, Scaled, Tokenizer, bundled_tokenizer, tokenizer_from_json

# A store, or the folder or URL of one.
StoreLike = Store | str | os.PathLike[str]


def known_profiles(settings: Settings) -> dict[str, Profile]:
    """The built-in profiles and the user's own, which may also change fields of a built-in one."""
    profiles = dict(BUILT_IN)
    for name, fields in settings.profiles.items():
        base = msgspec.structs.asdict(BUILT_IN.get(name, DEFAULT_PROFILE))
        if unknown := fields.keys() - base.keys():
            raise InputError(f"cogc.toml: profiles.{name} has no field {min(unknown)!r}; use: {', '.join(base)}")
        try:
            profiles[name] = msgspec.convert(base | fields | {"name": name}, Profile, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"cogc.toml: profiles.{name}: {error}") from error
    return profiles


def resolve_profile(profile: str | Profile | None, settings: Settings) -> Profile:
    if isinstance(profile, Profile):
        return profile
    name, known = profile or settings.profile or DEFAULT_PROFILE.name, known_profiles(settings)
    if name not in known:
        raise InputError(f"unknown profile {name!r}; use one of {', '.join(known)}, or define it in cogc.toml")
    return known[name]


def resolve_tokenizer(
    tokenizer: str | Tokenizer | None, profile: Profile, model: ModelFacts = UNKNOWN_MODEL
) -> Tokenizer:
    """The caller's tokenizer, else the profile's if it sets one, else the target model's, else the default."""
    if tokenizer is not None:
        return _named_tokenizer(tokenizer) if isinstance(tokenizer, str) else tokenizer
    name, rate = profile.tokenizer, profile.safety_factor
    if (name, rate) == (DEFAULT_TOKENIZER, 1):
        name, rate = model.tokenizer or name, model.rate or rate
    return _named_tokenizer(name) if rate == 1 else Scaled(_named_tokenizer(name), rate)


def _named_tokenizer(name: str) -> Tokenizer:
    # The name is lower-cased for the cache, since each spelling would load another copy of tens of megabytes.
    return _loaded_tokenizer(name if name.lower().endswith(".json") else name.lower())


@functools.cache
def _loaded_tokenizer(name: str) -> Tokenizer:
    if not name.lower().endswith(".json"):
        return bundled_tokenizer(name)
    try:
        return tokenizer_from_json(name, Path(name).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"tokenizer {name}: {error.strerror}") from error


def resolve_ranker(ranker: str | Ranker | None, settings: Settings, store: Store | None = None) -> Ranker:
    """The caller's ranker, else the settings'. The semantic one caches its vectors in the store, if given one."""
    ranker = ranker or settings.ranker
    if not isinstance(ranker, str):
        return ranker
    if ranker == LEXICAL.name:
        return LEXICAL
    if ranker == "semantic":
        from cogc.models.semantic import SemanticRanker

        return SemanticRanker(settings.embedding_model, store)
    raise InputError(f"unknown ranker {ranker!r}; use lexical or semantic")


def resolve_store(store: StoreLike | None, settings: Settings) -> Store:
    """The caller's store, else the one that the settings name, else the one in cogc's home."""
    if isinstance(store, Store):
        return store
    return Store.open(store_location(store, settings), cap_bytes=settings.limits.store_bytes)


def store_location(place: str | os.PathLike[str] | None, settings: Settings) -> str:
    """A URL, or a folder that is the same from any working directory."""
    location = os.fspath(place or settings.store or home())
    return location if "://" in location else str(Path(location).expanduser().absolute())


def resolve_model(model: str | Model | None, settings: Settings, **overrides: object) -> Model:
    """The caller's model, else the one of that name, or of the settings' name, at the settings' endpoint.

    `overrides` are fields of `[model]` from a command line; None and "" stand for not given.
    """
    if model is not None and not isinstance(model, str):
        return model
    from cogc.models.client import ChatModel

    given = {field: value for field, value in {"name": model, **overrides}.items() if value not in (None, "")}
    if settings.model.base_url and given.get("base_url") not in (None, settings.model.base_url):
        # Another host was given, so the key and API that the settings name for their own host are not used.
        given = {"api_key_env": "", "api": None} | given
    chosen = msgspec.structs.replace(settings.model, **given)
    for field, flag in (("name", "--model"), ("base_url", "--base-url")):
        if not getattr(chosen, field):
            variable = f"COGC_MODEL_{field.upper()}"
            raise InputError(f"no model {field} is set; give {flag}, {variable}, or {field} under [model] in cogc.toml")
    return ChatModel(**msgspec.structs.asdict(chosen))


def wire(
    settings: Settings,
    *,
    profile: str | Profile | None = None,
    tokenizer: str | Tokenizer | None = None,
    ranker: str | Ranker | None = None,
    store: StoreLike | None = None,
) -> Engine:
    """The engine for one call. With no store it writes nothing, and it opens a given store only on first use."""
    opened = functools.cache(lambda: resolve_store(store, settings))
    profile = resolve_profile(profile, settings)
    ranker = ranker or profile.ranker or settings.ranker
    caches_vectors = store is not None and ranker == "semantic"
    return Engine(
        resolve_tokenizer(tokenizer, profile),
        resolve_ranker(ranker, settings, opened() if caches_vectors else None),
        name_only if store is None else lambda original: opened().put(original),
        settings.limits.json_depth,
    )


def check_budget(budget: object, name: str = "budget") -> int:
    """A budget as a positive whole number; "1200" is one."""
    try:
        value = msgspec.convert(budget, int, strict=False)
    except msgspec.ValidationError:
        value = 0
    if value <= 0:
        raise InputError(f"{name} is {budget!r}; give a positive whole number of tokens")
    return value
