"""What each request cost, beside what it would have cost the other way. Counts and names only.

One side is upstream's own figures: the request with cogc, or in shadow mode the one without. The other side was never
sent, so it is those figures plus the difference that cogc counted.
"""

from typing import Any, NamedTuple

import msgspec

from cogc.conversation.pricing import Prices
from cogc.models.usage import Billed
from cogc.store.store import Store

REQUEST = "proxy_request"
_HOUR_WRITE_PRICE = 2.0
# Upstream's count over cogc's. Outside this range it counted something else, such as a history that it holds.
_LEAST_RATIO, _MOST_RATIO = 0.7, 2.0
# Providers cache nothing shorter, so a miss on less says nothing about the cache.
_SHORTEST_CACHED = 1024
# Upstream has seen a request before if it missed less than this share of what cogc took to be new in it.
_REPEAT_SHARE = 0.1


class LedgerRow(msgspec.Struct, frozen=True, omit_defaults=True):
    """One answered request. The counts are cogc's, as in `Fitted`, and all zero if it could not count."""

    model: str = ""
    tokens_before: int = 0
    tokens_after: int = 0
    cached_before: int = 0
    cached_after: int = 0
    extraction_tokens: int = 0
    billed: Billed = Billed()
    shadow: bool = False
    checkpoint: bool = False
    retrieval: bool = False
    retried: bool = False
    failed: bool = False

    @property
    def sent(self) -> int:
        return self.tokens_before if self.shadow else self.tokens_after

    @property
    def is_truncated(self) -> bool:
        """Whether upstream read far less than it was sent. On a short request, templates alone differ that much."""
        return self.sent > _SHORTEST_CACHED and 0 < self.billed.input < _LEAST_RATIO * self.sent


class _Size(NamedTuple):
    tokens: int
    cached: int


class _Side(NamedTuple):
    tokens: int
    cost: float


def record(store: Store, entry: LedgerRow) -> None:
    store.record(REQUEST, **msgspec.to_builtins(entry))


def proxy_figures(store: Store, prices: Prices) -> dict[str, Any]:
    """Totals for the requests that were fitted, and apart from them for those that were only measured."""
    entries = msgspec.convert(store.events(REQUEST), list[LedgerRow])
    return {
        "prices": msgspec.structs.asdict(prices),
        "live": _totals([entry for entry in entries if not entry.shadow], prices),
        "shadow": _totals([entry for entry in entries if entry.shadow], prices),
    }


def _totals(entries: list[LedgerRow], prices: Prices) -> dict[str, int]:
    caching = {entry.model for entry in entries if entry.billed.read or entry.billed.written}
    pairs = [_without_and_with(entry, prices, has_cache=entry.model in caching) for entry in entries]
    losses = [ours.cost - plain.cost for plain, ours in pairs if round(ours.cost - plain.cost) > 0]
    totals = {
        "requests": len(entries),
        "estimated": sum(not entry.billed.input for entry in entries),
        "checkpoints": sum(entry.checkpoint for entry in entries),
        "retries": sum(entry.retried for entry in entries),
        "failures": sum(entry.failed for entry in entries),
        "truncated": sum(entry.is_truncated for entry in entries),
        "cache_read_tokens": sum(entry.billed.read for entry in entries),
        "cache_write_tokens": sum(entry.billed.written for entry in entries),
        "output_tokens": sum(entry.billed.output for entry in entries),
        "tokens_without": sum(plain.tokens for plain, _ in pairs),
        "tokens_with": sum(ours.tokens for _, ours in pairs),
        "cost_without": sum(plain.cost for plain, _ in pairs),
        "cost_with": sum(ours.cost for _, ours in pairs),
        "requests_at_a_loss": len(losses),
        "lost_on_those": sum(losses),
    }
    return {name: round(total) for name, total in totals.items()}


def _without_and_with(entry: LedgerRow, prices: Prices, *, has_cache: bool) -> tuple[_Side, _Side]:
    before, after = _Size(entry.tokens_before, entry.cached_before), _Size(entry.tokens_after, entry.cached_after)
    sent, other = (before, after) if entry.shadow else (after, before)
    # With no figures from upstream, cogc's own stand in, priced as if the cache worked.
    billed = entry.billed if entry.billed.input else Billed(sent.tokens, sent.cached, sent.tokens - sent.cached)
    rest = _uncached_price(billed, prices)
    real, unsent = (
        _Side(size.tokens, prices.read * size.cached + rest * max(0, size.tokens - size.cached))
        for size in (
            _Size(billed.input, billed.read),
            _unsent(billed, sent, other, has_cache or not entry.billed.input),
        )
    )
    plain, ours = (real, unsent) if entry.shadow else (unsent, real)
    ours = _Side(ours.tokens + entry.extraction_tokens, ours.cost + entry.extraction_tokens)
    return (_Side(0, 0) if entry.retrieval and not entry.shadow else plain), ours


def _unsent(billed: Billed, sent: _Size, other: _Size, has_cache: bool) -> _Size:
    """What upstream would have counted of the other request, had its cache treated that one alike."""
    ratio = billed.input / max(1, sent.tokens)
    ratio = ratio if _LEAST_RATIO <= ratio <= _MOST_RATIO else 1
    tokens = max(0, round(billed.input + ratio * (other.tokens - sent.tokens)))
    missed = billed.input - billed.read
    if missed < _REPEAT_SHARE * (sent.tokens - sent.cached):
        # The request was a repeat, so the cache held even its newest turn.
        cached = tokens - missed
    elif has_cache and (sent.cached < _SHORTEST_CACHED or billed.read > sent.cached / 2):
        cached = round(billed.read + ratio * (other.cached - sent.cached))
    else:
        cached = billed.read
    return _Size(tokens, min(tokens, max(0, cached)))


def _uncached_price(billed: Billed, prices: Prices) -> float:
    """What a token that was not read from the cache cost on average."""
    for_minutes = billed.written - billed.written_for_an_hour
    surcharge = (prices.write - 1) * for_minutes + (_HOUR_WRITE_PRICE - 1) * billed.written_for_an_hour
    return 1 + surcharge / max(1, billed.written, billed.input - billed.read)
