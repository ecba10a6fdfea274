"""What a request costs under a prompt cache, in units of one ordinary input token."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from cogc.models.catalog import ModelFacts

HOUR = 3600
_LIFETIME = re.compile(r"(\d{1,6})([smh])")
_SECONDS = {"s": 1, "m": 60, "h": HOUR}
# The price of writing an entry that lasts longer than usual, by its lifetime: Anthropic's, and OpenAI's.
LONG_WRITES: dict[float | None, float] = {HOUR: 2.0, 12 * HOUR: 2.5}
# What Anthropic's marker means for any model: its lifetime unless it names one, and how many blocks it looks back.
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


def cache_prices(model: ModelFacts) -> Prices:
    """The model's own prices, and the usual ones where those are not known."""
    read = DEFAULT_PRICES.read if model.cache_read is None else model.cache_read
    return Prices(read, DEFAULT_PRICES.write if model.cache_write is None else model.cache_write)


def request_marker(body: Mapping[str, Any]) -> dict[str, Any] | None:
    """What a request as a whole asks of the cache, in Anthropic's field or in either of OpenAI's."""
    for name in ("cache_control", "prompt_cache_options"):
        if isinstance(marker := body.get(name), dict):
            return marker
    return {"ttl": retention} if (retention := body.get("prompt_cache_retention")) else None


def find_cache(model: ModelFacts, messages: Sequence[Any], preamble: Any, cache_control: Any = None) -> PromptCache:
    """The model's cache, as the request's markers change it. The last marker that names a lifetime decides that.

    `preamble` is the request's tools and system text, and `cache_control` is its `request_marker`.
    """
    on_messages = list(_markers([*messages[-_SEARCHED_MESSAGES:], {"cache_control": cache_control}]))
    seconds, prices = model.cache_seconds, cache_prices(model)
    for marker in on_messages or _markers(preamble):
        if named := marker.get("ttl", _MARKER_TTL if _is_anthropics(marker) else None):
            ttl = _LIFETIME.fullmatch(str(named))
            seconds = int(ttl[1]) * _SECONDS[ttl[2]] if ttl else None
    if seconds != model.cache_seconds:
        prices = Prices(prices.read, LONG_WRITES.get(seconds, prices.write))
    if any(map(_is_anthropics, on_messages)):
        return PromptCache(prices, seconds, is_marked=True, look_back=_MARKER_LOOK_BACK)
    return PromptCache(prices, seconds, look_back=model.cache_look_back)


def _is_anthropics(marker: dict[str, Any]) -> bool:
    return marker.get("type") == "ephemeral"


def _markers(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list | tuple):
        for each in value:
            yield from _markers(each)
    elif isinstance(value, dict):
        yield from _markers(value.get("content") or value.get("output"))
        if isinstance(marker := value.get("cache_control") or value.get("prompt_cache_breakpoint"), dict):
            yield marker
