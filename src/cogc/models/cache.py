"""What a request costs under a prompt cache, in units of one ordinary input token."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from cogc.models.catalog import ModelFacts

HOUR = 3600
_LIFETIME = re.compile(r"(\d{1,6})([smh])")
_SECONDS = {"s": 1, "m": 60, "h": HOUR}
# The write price for a longer-lived cache entry, by its lifetime: Anthropic's one hour, and OpenAI's twelve.
LONG_WRITES: dict[float | None, float] = {HOUR: 2.0, 12 * HOUR: 2.5}
# For Anthropic's cache marker, on any model: the default lifetime, and how many blocks back it looks for an entry.
_MARKER_TTL, _MARKER_LOOK_BACK = "5m", 20
# Clients put their markers on the newest messages, so only this many are searched.
_SEARCHED_MESSAGES = 8


class Prices(msgspec.Struct, frozen=True):
    """Multiples of the ordinary input price. The defaults are Anthropic's for a five-minute cache."""

    read: float = 0.1
    write: float = 1.25


DEFAULT_PRICES = Prices()


class PromptCache(msgspec.Struct, frozen=True):
    """The provider's prompt cache, as one request uses it."""

    prices: Prices = DEFAULT_PRICES
    # How long an unused entry lasts, or None if that is not known.
    seconds: float | None = None
    # Whether the messages are cached up to Anthropic's `cache_control` markers.
    is_marked: bool = False
    # How far back the provider looks for an earlier entry, or None if it finds any shared prefix. If `is_marked`, it
    # counts blocks back from each marker. Otherwise it counts user and tool messages back from the request's end. A
    # change before that point is paid for from the first message on.
    look_back: int | None = None


def cache_cost(tokens: int, cached: int, prices: Prices = DEFAULT_PRICES) -> float:
    """The cost of `tokens` of input, of which the first `cached` are read from the cache and the rest written to it."""
    return prices.read * cached + prices.write * (tokens - cached)


def cache_prices(model: ModelFacts, seconds: float | None) -> Prices:
    """The model's own prices for entries of a lifetime, and the usual ones where those are not known."""
    read = DEFAULT_PRICES.read if model.cache_read is None else model.cache_read
    write = DEFAULT_PRICES.write if model.cache_write is None else model.cache_write
    return Prices(read, write if seconds == model.cache_seconds else LONG_WRITES.get(seconds, write))


def request_marker(body: Mapping[str, Any]) -> dict[str, Any] | None:
    """The cache options at the top level of a request, from Anthropic's field or from either of OpenAI's two."""
    for name in ("cache_control", "prompt_cache_options"):
        if isinstance(marker := body.get(name), dict):
            return marker
    return {"ttl": retention} if (retention := body.get("prompt_cache_retention")) else None


def find_cache(model: ModelFacts, messages: Sequence[Any], preamble: Any, cache_control: Any = None) -> PromptCache:
    """The model's cache, as the request's markers change it. The last marker with a lifetime sets `seconds`.

    `preamble` is the request's tools and system text, and `cache_control` is its `request_marker`.
    """
    newest = [*messages[-_SEARCHED_MESSAGES:], {"cache_control": cache_control}]
    on_messages = list(cache_markers(newest, with_openais=True))
    seconds = model.cache_seconds
    for marker in on_messages or cache_markers(preamble, with_openais=True):
        if named := marker.get("ttl", _MARKER_TTL if _is_anthropics(marker) else None):
            ttl = _LIFETIME.fullmatch(str(named))
            seconds = int(ttl[1]) * _SECONDS[ttl[2]] if ttl else None
    if any(map(_is_anthropics, on_messages)):
        return PromptCache(cache_prices(model, seconds), seconds, is_marked=True, look_back=_MARKER_LOOK_BACK)
    return PromptCache(cache_prices(model, seconds), seconds, look_back=model.cache_look_back)


def _is_anthropics(marker: dict[str, Any]) -> bool:
    return marker.get("type") == "ephemeral"


def cache_markers(value: Any, *, with_openais: bool = False) -> Iterator[dict[str, Any]]:
    """Anthropic's cache markers on some messages, system blocks or tools, in order. OpenAI's too, if asked for."""
    if isinstance(value, list | tuple):
        for each in value:
            yield from cache_markers(each, with_openais=with_openais)
    elif isinstance(value, dict):
        yield from cache_markers(value.get("content") or value.get("output"), with_openais=with_openais)
        marker = value.get("cache_control") or (with_openais and value.get("prompt_cache_breakpoint"))
        if isinstance(marker, dict):
            yield marker
