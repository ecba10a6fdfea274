"""What a request costs under a prompt cache, in units of one ordinary input token."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from cogc.models.catalog import ModelFacts

_LIFETIME = re.compile(r"(\d{1,6})([smh])")
_SECONDS = {"s": 1, "m": 60, "h": 3600}
# Anthropic's marker means five minutes unless it says otherwise, and an entry that lasts an hour costs more to write.
_DEFAULT_TTL, _HOUR, _HOUR_WRITE = "5m", 3600, 2.0
# Clients put their markers on the newest messages, so only this many are searched.
_MARKER_REACH = 8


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
    # The messages are cached up to a marker. The provider looks only a few blocks back from it, so a change to an
    # earlier message is paid for from the first message on.
    is_marked: bool = False


def cache_cost(tokens: int, cached: int, prices: Prices = DEFAULT_PRICES) -> float:
    """The cost of `tokens` of input, of which the first `cached` are read from the cache and the rest written to it."""
    return prices.read * cached + prices.write * (tokens - cached)


def find_cache(model: ModelFacts, messages: Sequence[Any], preamble: Any, cache_control: Any = None) -> PromptCache:
    """The model's cache, as the request's last marker changes it.

    `preamble` is the request's tools and system text, and `cache_control` a marker on the request as a whole.
    """
    read = DEFAULT_PRICES.read if model.cache_read is None else model.cache_read
    write = DEFAULT_PRICES.write if model.cache_write is None else model.cache_write
    on_messages = list(_markers([*messages[-_MARKER_REACH:], {"cache_control": cache_control}]))
    if not (markers := on_messages or list(_markers(preamble))):
        return PromptCache(Prices(read, write), model.cache_seconds)
    ttl = _LIFETIME.fullmatch(str(markers[-1].get("ttl") or _DEFAULT_TTL))
    seconds = int(ttl[1]) * _SECONDS[ttl[2]] if ttl else None
    return PromptCache(Prices(read, _HOUR_WRITE if seconds == _HOUR else write), seconds, bool(on_messages))


def _markers(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list | tuple):
        for each in value:
            yield from _markers(each)
    elif isinstance(value, dict):
        yield from _markers(value.get("content"))
        if isinstance(marker := value.get("cache_control"), dict):
            yield marker
