"""What each request cost, beside what it would have cost the other way. Counts and names only.

One side is upstream's own figures: the request with cogc, or in shadow mode the one without. The other side was never
sent, so it is those figures plus the difference that cogc counted.
"""

import functools
import logging
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

import msgspec

from cogc.conversation.state.tracker import load_thread
from cogc.errors import StoreError
from cogc.models.cache import Prices
from cogc.models.catalog import ModelFacts, find_model
from cogc.models.usage import Billed
from cogc.settings import ProxySettings, Settings
from cogc.store.store import Store
from cogc.text.secrets import redact

REQUEST = "proxy_request"
_HOUR, _HOUR_WRITE_PRICE = 3600, 2.0
# Upstream's count over cogc's. Outside this range it counted something else, such as a history that it holds.
_LEAST_RATIO, _MOST_RATIO = 0.7, 2.0
# Providers cache nothing shorter, so a miss on less says nothing about the cache.
_SHORTEST_CACHED = 1024
_SMALLEST_WINDOW = 2048
# Upstream has seen a request before if it missed less than this share of what cogc took to be new in it.
_REPEAT_SHARE = 0.1
_LONGEST_TITLE, _MOST_REMEMBERED = 100, 10_000
# `cogc stats` and the page list this many conversations.
LATEST_CONVERSATIONS = 20

_log = logging.getLogger("cogc")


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
    # Whether the client asked for its own summary of the history.
    summary: bool = False
    # Whether the history was longer than the client could have sent by itself.
    beyond_window: bool = False
    # Whether the count includes pictures, files or sealed reasoning, for which it leans high.
    has_estimates: bool = False
    # The receipt's id, the conversation's name, and the time in seconds since 1970.
    id: str = ""
    conversation: str = ""
    at: int = 0
    budget: int = 0
    expanded: tuple[str, ...] = ()

    @property
    def sent(self) -> int:
        return self.tokens_before if self.shadow else self.tokens_after

    @property
    def is_truncated(self) -> bool:
        """Whether upstream read far less than it was sent, going by a count that is exact enough to tell."""
        return (
            not self.has_estimates and self.sent > _SMALLEST_WINDOW and 0 < self.billed.input < _LEAST_RATIO * self.sent
        )


class Totals(msgspec.Struct, frozen=True):
    """The figures of one request or of many, which add up. A cost is of the input, in ordinary input tokens."""

    requests: int = 0
    # The requests for which upstream gave no figures.
    estimated: int = 0
    checkpoints: int = 0
    expansions: int = 0
    retries: int = 0
    failures: int = 0
    truncated: int = 0
    # The requests that could not have been sent without cogc. Both sides get the same cost for them.
    beyond_window: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    tokens_without: int = 0
    tokens_with: int = 0
    cost_without: float = 0
    cost_with: float = 0
    requests_at_a_loss: int = 0
    lost_on_those: float = 0
    # The whole bill with the output, at list prices. None if a model has no known price.
    dollars_without: float | None = 0
    dollars_with: float | None = 0

    def __add__(self, other: "Totals") -> "Totals":
        return _summed([self, other])

    @property
    def costs(self) -> tuple[float, float]:
        """Without cogc and with it: in money if every price is known, else in ordinary input tokens."""
        if self.dollars_without is None or self.dollars_with is None:
            return self.cost_without, self.cost_with
        return self.dollars_without, self.dollars_with

    def to_dict(self) -> dict[str, Any]:
        fields = msgspec.structs.asdict(self).items()
        return {name: value and round(value, 6 if name.startswith("dollars") else None) for name, value in fields}


class PricedRow(NamedTuple):
    row: LedgerRow
    totals: Totals


class Pricer:
    """Prices rows in the order of their requests, each by its model's entry in the table."""

    def __init__(self, settings: Settings) -> None:
        self._own = settings.proxy
        self._model = functools.lru_cache(_MOST_REMEMBERED)(lambda name: find_model(name, settings.models))
        # The models for which upstream has shown a prompt cache.
        self._caching: set[str] = set()
        # For each conversation, when what its last request put in the cache expires.
        self._warm_until: dict[str, float] = {}

    def price(self, row: LedgerRow) -> Totals:
        billed, model = row.billed, self._model(row.model)
        if (billed.read or billed.written) and len(self._caching) < _MOST_REMEMBERED:
            self._caching.add(row.model)
        plain, ours = _without_and_with(row, self._prices(model), is_cached=self._is_other_cached(row, model))
        # The client would have had to compact, at a cost that nobody knows, so neither a saving nor a loss is claimed.
        is_unknown = row.beyond_window and not row.shadow and not row.retrieval
        priced = ours if is_unknown else plain
        loss = ours.cost - priced.cost if round(ours.cost - priced.cost) > 0 else 0
        return Totals(
            requests=1,
            estimated=int(not billed.input),
            checkpoints=int(row.checkpoint),
            expansions=len(row.expanded),
            retries=int(row.retried),
            failures=int(row.failed),
            truncated=int(row.is_truncated),
            beyond_window=int(is_unknown),
            cache_read_tokens=billed.read,
            cache_write_tokens=billed.written,
            output_tokens=billed.output,
            tokens_without=plain.tokens,
            tokens_with=ours.tokens,
            cost_without=priced.cost,
            cost_with=ours.cost,
            requests_at_a_loss=int(loss > 0),
            lost_on_those=loss,
            dollars_without=model.dollars(priced.cost, billed.output * bool(plain.tokens), prompt_tokens=priced.tokens),
            dollars_with=model.dollars(ours.cost, billed.output, prompt_tokens=ours.tokens),
        )

    def _is_other_cached(self, row: LedgerRow, model: ModelFacts) -> bool:
        """Whether the cache would have held the start of the request that was not sent."""
        if len(self._warm_until) >= _MOST_REMEMBERED:
            self._warm_until.clear()
        until, lifetime = self._warm_until.get(row.conversation), model.cache_seconds
        if row.conversation and lifetime is not None:
            self._warm_until[row.conversation] = row.at + (_HOUR if row.billed.written_for_an_hour else lifetime)
        has_cache = row.model in self._caching or not row.billed.input
        # A checkpoint misses the cache in any case, so only the clock can say whether the old history would have.
        if row.checkpoint and not row.shadow and until is not None:
            return has_cache and row.at <= until
        expected = row.cached_before if row.shadow else row.cached_after
        return not row.billed.input or (has_cache and (expected < _SHORTEST_CACHED or row.billed.read > expected / 2))

    def _prices(self, model: ModelFacts) -> Prices:
        """A price that the user has set outranks the model's, and the default stands in for one that is not known."""
        read, write, default = self._own.cache_read_price, self._own.cache_write_price, ProxySettings()
        if read == default.cache_read_price and model.cache_read is not None:
            read = model.cache_read
        if write == default.cache_write_price and model.cache_write is not None:
            write = model.cache_write
        return Prices(read, write)


class Ledger:
    """Takes a running proxy's rows. They are written behind the reply, and in order."""

    def __init__(self, settings: Settings, recorder: Executor) -> None:
        self._pricer, self._recorder = Pricer(settings), recorder
        self.totals = Totals()

    def add(self, store: Store, row: LedgerRow) -> None:
        self.totals += self._pricer.price(row)
        self._recorder.submit(record, store, row)


def record(store: Store, row: LedgerRow) -> None:
    try:
        store.record(REQUEST, **msgspec.to_builtins(row))
    except StoreError as error:
        _log.warning(f"a request's figures were not recorded: {redact(str(error))}")


def read_rows(store: Store, settings: Settings) -> list[PricedRow]:
    """A tenant's requests, oldest first."""
    pricer = Pricer(settings)
    return [PricedRow(row, pricer.price(row)) for row in msgspec.convert(store.events(REQUEST), list[LedgerRow])]


def total(rows: Iterable[PricedRow]) -> Totals:
    return _summed(each.totals for each in rows)


def _summed(totals: Iterable[Totals]) -> Totals:
    columns = zip(*map(msgspec.structs.astuple, totals), strict=True)
    sums: list[Any] = [None if None in column else sum(column) for column in columns]
    return Totals(*sums)


def by_conversation(rows: Sequence[PricedRow]) -> dict[str, list[PricedRow]]:
    """Each named conversation's requests. The conversation with the latest request comes first."""
    grouped: dict[str, list[PricedRow]] = {each.row.conversation: [] for each in reversed(rows)}
    for each in rows:
        grouped[each.row.conversation].append(each)
    return {name: requests for name, requests in grouped.items() if name}


def title_of(store: Store, conversation: str) -> str:
    """The start of a conversation's goal, or nothing if its state has been purged."""
    saved = load_thread(store, conversation)
    goal = " ".join("".join(c if c.isprintable() else " " for c in redact(saved[0].goal)).split()) if saved else ""
    return goal if len(goal) <= _LONGEST_TITLE else f"{goal[: _LONGEST_TITLE - 1]}…"


def proxy_figures(store: Store, settings: Settings) -> dict[str, Any]:
    """Totals for the requests that were fitted, for those that were only measured, and for the latest conversations."""
    rows = read_rows(store, settings)
    latest = list(by_conversation(rows).items())[:LATEST_CONVERSATIONS]
    return {
        "prices": {"read": settings.proxy.cache_read_price, "write": settings.proxy.cache_write_price},
        "live": total(each for each in rows if not each.row.shadow).to_dict(),
        "shadow": total(each for each in rows if each.row.shadow).to_dict(),
        "conversations": [
            {"id": name, "goal": title_of(store, name), "model": requests[-1].row.model} | total(requests).to_dict()
            for name, requests in latest
        ],
    }


class _Size(NamedTuple):
    tokens: int
    cached: int


class _Side(NamedTuple):
    tokens: int
    cost: float


def _without_and_with(entry: LedgerRow, prices: Prices, *, is_cached: bool) -> tuple[_Side, _Side]:
    before, after = _Size(entry.tokens_before, entry.cached_before), _Size(entry.tokens_after, entry.cached_after)
    sent, other = (before, after) if entry.shadow else (after, before)
    # With no figures from upstream, cogc's own stand in, priced as if the cache worked.
    billed = entry.billed if entry.billed.input else Billed(sent.tokens, sent.cached, sent.tokens - sent.cached)
    rest = _uncached_price(billed, prices)
    sizes = _Size(billed.input, billed.read), _unsent(billed, sent, other, is_cached)
    real, unsent = (_Side(tokens, prices.read * cached + rest * max(0, tokens - cached)) for tokens, cached in sizes)
    plain, ours = (real, unsent) if entry.shadow else (unsent, real)
    ours = _Side(ours.tokens + entry.extraction_tokens, ours.cost + entry.extraction_tokens)
    return (_Side(0, 0) if entry.retrieval and not entry.shadow else plain), ours


def _unsent(billed: Billed, sent: _Size, other: _Size, is_cached: bool) -> _Size:
    """What upstream would have counted of the other request, had its cache treated that one alike."""
    ratio = billed.input / max(1, sent.tokens)
    ratio = ratio if _LEAST_RATIO <= ratio <= _MOST_RATIO else 1
    tokens = max(0, round(billed.input + ratio * (other.tokens - sent.tokens)))
    missed = billed.input - billed.read
    if missed < _REPEAT_SHARE * (sent.tokens - sent.cached):
        # The request was a repeat, so the cache held even its newest turn.
        cached = tokens - missed
    elif is_cached:
        # Upstream's own figure is the better start, unless a rewrite made it miss what cogc took to be cached.
        start = billed.read if sent.cached < _SHORTEST_CACHED or billed.read > sent.cached / 2 else ratio * sent.cached
        cached = round(start + ratio * (other.cached - sent.cached))
    else:
        cached = billed.read
    return _Size(tokens, min(tokens, max(0, cached)))


def _uncached_price(billed: Billed, prices: Prices) -> float:
    """What a token that was not read from the cache cost on average."""
    for_minutes = billed.written - billed.written_for_an_hour
    surcharge = (prices.write - 1) * for_minutes + (_HOUR_WRITE_PRICE - 1) * billed.written_for_an_hour
    return 1 + surcharge / max(1, billed.written, billed.input - billed.read)
