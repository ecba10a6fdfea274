"""The one bill: what each request cost, beside what it would have cost the other way.

The request that was sent is priced from the provider's usage figures. It is the one with cogc, except in shadow mode
and in a replay. The other is estimated as those figures plus the difference that cogc counted, under the same prompt
cache, so a request that cogc does not touch costs the same both ways. Costs are in units of one ordinary input token.
"""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from cogc.models.cache import HOUR, LONG_WRITES, Prices, cache_prices
from cogc.models.catalog import ModelFacts, Rows, find_model
from cogc.models.usage import Billed

# The price of an output token in input tokens, for a model that has no list price.
OUTPUT_PRICE = 5.0
# A step that needs something cogc left out is charged one more request, with an expand call and a result of this size.
_CALL_TOKENS, _RESULT_TOKENS = 50, 1000
# The plausible range for the provider's token count divided by cogc's. Outside it, the provider must have counted
# something else, such as a history that it stores itself.
_LEAST_RATE, MOST_RATE = 0.3, 3.0
# A provider that reads less than `_READ_SHARE` of a request is truncating it, unless the request fits any window.
_READ_SHARE, _SMALLEST_WINDOW = 0.7, 2048
# Providers cache nothing shorter, so a miss on less says nothing about the cache.
_SHORTEST_CACHED = 1024
# A request is taken to repeat an earlier one if its uncached tokens are under this share of those that cogc expected.
_REPEAT_SHARE = 0.1
_MOST_REMEMBERED = 10_000
# A local server costs time, not money, so a cached token is free and any other counts as one.
_LOCAL_MODEL = ModelFacts(cache_read=0, cache_write=1)


class LedgerRow(msgspec.Struct, frozen=True, omit_defaults=True):
    """One request that was answered or refused as too long, as it is stored."""

    model: str = ""
    # These four are cogc's counts, as in `Fitted`. They are zero if it could not count.
    tokens_before: int = 0
    tokens_after: int = 0
    cached_before: int = 0
    cached_after: int = 0
    extraction_tokens: int = 0
    billed: Billed = Billed()
    shadow: bool = False
    checkpoint: bool = False
    # Whether the newest turn's only tool calls are to `expand`, so that this request would not exist without cogc.
    retrieval: bool = False
    retried: bool = False
    failed: bool = False
    # Whether the client sent this request to compact its own history, by asking the model for a summary.
    summary: bool = False
    # Whether the history was longer than the client could have sent by itself.
    beyond_window: bool = False
    # Whether the request holds pictures, files or encrypted reasoning, whose tokens cogc estimates on the high side.
    has_estimates: bool = False
    # The start of the hash of the request's messages (`Fitted.id`). It finds the request's plan in the journal.
    id: str = ""
    # The id of the request's conversation. Rows that share one are priced as a sequence.
    conversation: str = ""
    # The time of the request, in seconds since 1970.
    at: int = 0
    # In upstream's tokens.
    budget: int = 0
    expanded: tuple[str, ...] = ()
    # The handles of what this request was the first to leave out.
    cleared: tuple[str, ...] = ()
    # A short hash of the client's session id. A subagent's requests have their parent's.
    run: str = ""
    subagent: bool = False
    # The lifetime that the request asked for its cache entries, if it named one.
    cache_seconds: float | None = None
    # Whether the reply used something that cogc would have left out. None unless that was checked, as a replay does.
    lacked: bool | None = None
    # The context window that upstream reported for the model, in tokens, or 0 if it reported none.
    window: int = 0
    # Whether upstream is a local server that runs the model itself.
    local: bool = False
    # The system text and tool definitions by cogc's count, before and after it shortened them.
    preamble_before: int = 0
    preamble_after: int = 0
    # Whether the request was still over its budget after cogc had fitted it.
    over_budget: bool = False
    # Whether the request was refused as too long.
    refused: bool = False

    @property
    def sent(self) -> int:
        return self.tokens_before if self.shadow else self.tokens_after

    @property
    def is_truncated(self) -> bool:
        """Whether upstream read far less than it was sent, going by a count that is exact enough to tell."""
        is_exact = not self.has_estimates and self.sent > _SMALLEST_WINDOW
        return is_exact and 0 < self.billed.input < _READ_SHARE * self.sent


class Totals(msgspec.Struct, frozen=True):
    """The figures of one request, or the sums for many."""

    requests: int = 0
    # The requests for which upstream gave no figures.
    estimated: int = 0
    checkpoints: int = 0
    expansions: int = 0
    # `lacking` counts the steps that needed something cogc had left out, of the `checked` steps where that is known.
    lacking: int = 0
    checked: int = 0
    retries: int = 0
    failures: int = 0
    truncated: int = 0
    # The requests that could not have been sent without cogc. They count as neither a saving nor a loss.
    beyond_window: int = 0
    # The requests that the client or another proxy had already shortened. Only shadow mode and replays count them.
    already_shortened: int = 0
    # The requests that were sent although they were over their budget.
    over_budget: int = 0
    # The requests that were refused as too long. No other field counts them.
    refused: int = 0
    # The requests to a local server, whose cost is time and not money.
    local: int = 0
    # The input tokens of `local` requests that were not in the server's cache, without cogc and with it.
    read_without: int = 0
    read_with: int = 0
    # Upstream's own figures for what was sent.
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    # All input tokens, cached or not.
    tokens_without: int = 0
    tokens_with: int = 0
    # The cost of the input alone, in ordinary input tokens.
    cost_without: float = 0
    cost_with: float = 0
    # The requests whose input cost more with cogc, and the sum of those extra costs.
    requests_at_a_loss: int = 0
    lost_on_those: float = 0
    # The whole bill, with the output and any extra request: in ordinary input tokens, and at list prices if known.
    bill_without: float = 0
    bill_with: float = 0
    dollars_without: float | None = 0
    dollars_with: float | None = 0

    def __add__(self, other: "Totals") -> "Totals":
        return total([self, other])

    @property
    def is_priced(self) -> bool:
        return self.dollars_without is not None and self.dollars_with is not None

    @property
    def is_local(self) -> bool:
        return self.local == self.requests > 0

    @property
    def bills(self) -> tuple[float, float]:
        """The bills without cogc and with it: in dollars if every price is known, else in ordinary input tokens."""
        if self.dollars_without is None or self.dollars_with is None:
            return self.bill_without, self.bill_with
        return self.dollars_without, self.dollars_with

    @property
    def change(self) -> float:
        """How much cogc changes the bill, as a share of the bill without cogc. A saving is negative."""
        without, with_cogc = self.bills
        return (with_cogc - without) / (without or with_cogc or 1)

    def amount(self, bill: float, places: int = 2) -> str:
        """Format an amount that is in the same unit as `bills`."""
        return f"${bill:,.{places}f}" if self.is_priced else f"{bill:,.0f} units"

    def amounts(self, places: int = 2) -> list[str]:
        """The cost without cogc and with it, as text. On a local server that is the tokens read anew."""
        if self.is_local:
            return [f"{tokens:,} tokens read" for tokens in (self.read_without, self.read_with)]
        return [self.amount(bill, places) for bill in self.bills]

    @property
    def lacking_text(self) -> str:
        """How many steps lacked something, as every report says it. Empty if that is not known."""
        if not self.checked:
            return ""
        return f"{self.lacking:,} of {self.checked:,} steps ({self.lacking / self.checked:.0%}) lacked something"

    @property
    def reading_text(self) -> str:
        """How many uncached tokens a local server read with cogc and without. Reports show this in place of money."""
        read = f"the server read about {self.read_with:,} of {self.tokens_with:,} input tokens anew"
        if self.beyond_window:
            return f"{read}; without cogc, {self.beyond_window:,} of {self.requests:,} requests were over its window"
        return f"{read}, and would have read {self.read_without:,} without cogc"

    def to_dict(self) -> dict[str, Any]:
        fields = msgspec.structs.asdict(self).items()
        return {name: value and round(value, 6 if name.startswith("dollars") else None) for name, value in fields}


def total(parts: Iterable[Totals]) -> Totals:
    columns = zip(*map(msgspec.structs.astuple, parts), strict=True)
    sums: list[Any] = [None if None in column else sum(column) for column in columns]
    return Totals(*sums)


class _Size(NamedTuple):
    """A request's input tokens, and how many of them the cache holds."""

    tokens: int
    cached: int


class _Side(NamedTuple):
    """One request's input tokens, input cost and output tokens, either with cogc or without it."""

    tokens: int = 0
    cost: float = 0
    output: int = 0


@dataclass
class _Thread:
    """What `Pricer` remembers of one conversation. Each pair is a token count by cogc, then by the provider."""

    # The first request since the history last got shorter, and the latest request.
    first: tuple[int, int] = (0, 0)
    last: tuple[int, int] = (0, 0)
    # The total growth between requests. It gives a truer `rate` than sizes do, which include the provider's own text.
    growth: tuple[int, int] = (0, 0)
    warm_until: float | None = None
    # The tokens of what was expanded, which a history without cogc would not hold.
    fetched: int = 0
    # The extra cost of the last rewrite of the history, less what that rewrite has saved since.
    unrepaid: float = 0

    def follow(self, sent: _Size, billed: int) -> None:
        counted, charged = sent.tokens - self.last[0], billed - self.last[1]
        if not self.last[0] or counted < 0:
            self.first = sent.tokens, billed
        elif sent.cached and 0 < charged <= MOST_RATE * counted:
            self.growth = self.growth[0] + counted, self.growth[1] + charged
        self.last = sent.tokens, billed

    @property
    def rate(self) -> float:
        """The provider's tokens for each one that cogc counts."""
        counted, billed = self.growth if self.growth[0] >= _SHORTEST_CACHED else self.last
        return billed / counted if _LEAST_RATE * counted < billed < MOST_RATE * counted else 1

    @property
    def unbilled(self) -> float:
        """The tokens of the last request that cogc counted but were not billed: a client or provider dropped them."""
        return max(0, self.first[1] + self.rate * (self.last[0] - self.first[0]) - self.last[1])


class Pricer:
    """Prices rows in the order of their requests. `read` and `write` replace every model's cache prices."""

    def __init__(self, models: Rows, read: float | None = None, write: float | None = None) -> None:
        self._read, self._write = read, write
        # Prices change by the day, and some by the hour.
        self._model = functools.lru_cache(_MOST_REMEMBERED)(
            lambda name, hour: find_model(name, models, at=hour * HOUR or None)
        )
        # The models whose usage figures have shown a cache read or write.
        self._caching: set[str] = set()
        self._threads: dict[tuple[str, str, bool], _Thread] = {}

    def prices(self, model: ModelFacts, seconds: float | None = None) -> Prices:
        """The cache's prices for entries that last `seconds`. `_uncached_price` adds the surcharge for one hour."""
        own = cache_prices(model, None if seconds == HOUR else seconds)
        return Prices(own.read if self._read is None else self._read, own.write if self._write is None else self._write)

    def price(self, row: LedgerRow) -> Totals:
        if row.refused:
            return Totals(refused=1)
        model, thread = _LOCAL_MODEL if row.local else self._model(row.model, row.at // HOUR), self._thread(row)
        plain, ours = self._sides(row, model, thread)
        if is_unknown := row.beyond_window and not row.shadow:
            # Without cogc the client would have had to compact, at an unknown cost, so no saving or loss is claimed.
            # cogc's last rewrite replaced that compaction, so the rest of its cost is charged to both bills.
            without = ours._replace(cost=ours.cost + thread.unrepaid)
        else:
            without = plain
        extra = ours.cost - without.cost
        thread.unrepaid = max(0, extra if row.checkpoint else min(thread.unrepaid, thread.unrepaid + extra))
        with_cogc = [ours]
        if row.lacked:
            prices = self.prices(model, row.cache_seconds)
            cost = prices.read * ours.tokens + _uncached_price(row.billed, prices) * _RESULT_TOKENS
            with_cogc.append(_Side(ours.tokens + _RESULT_TOKENS, cost, _CALL_TOKENS))
        loss = extra if round(extra) > 0 else 0
        read_without, read_with = _read_anew(row, has_figures=row.model in self._caching) if row.local else (0, 0)
        return Totals(
            requests=1,
            estimated=int(not row.billed.input),
            checkpoints=int(row.checkpoint),
            expansions=len(row.expanded),
            lacking=int(bool(row.lacked if row.shadow else row.expanded)),
            checked=int(not row.shadow or row.lacked is not None),
            retries=int(row.retried),
            failures=int(row.failed),
            truncated=int(row.is_truncated),
            beyond_window=int(is_unknown),
            already_shortened=int(row.shadow and thread.unbilled > (1 - _READ_SHARE) * plain.tokens),
            over_budget=int(row.over_budget),
            local=int(row.local),
            read_without=read_without,
            read_with=read_with,
            cache_read_tokens=row.billed.read,
            cache_write_tokens=row.billed.written,
            output_tokens=row.billed.output,
            tokens_without=plain.tokens,
            tokens_with=ours.tokens,
            cost_without=without.cost,
            cost_with=ours.cost,
            requests_at_a_loss=int(loss > 0),
            lost_on_those=loss,
            bill_without=_units([without], model),
            bill_with=_units(with_cogc, model),
            dollars_without=_dollars([without], model),
            dollars_with=_dollars(with_cogc, model),
        )

    def _thread(self, row: LedgerRow) -> _Thread:
        if len(self._threads) + len(self._caching) >= _MOST_REMEMBERED:
            self._threads, self._caching = {}, set()
        if row.billed.read or row.billed.written:
            self._caching.add(row.model)
        key = row.conversation, row.model, row.shadow
        return self._threads.setdefault(key, _Thread()) if row.conversation else _Thread()

    def _sides(self, row: LedgerRow, model: ModelFacts, thread: _Thread) -> tuple[_Side, _Side]:
        """The request without cogc and with it."""
        is_warm = thread.warm_until is None or row.at <= thread.warm_until
        if lifetime := HOUR if row.billed.written_for_an_hour else row.cache_seconds or model.cache_seconds:
            thread.warm_until = row.at + lifetime
        before = _Size(row.tokens_before - thread.fetched, max(0, row.cached_before - thread.fetched))
        after = _Size(row.tokens_after, row.cached_after)
        sent, other = (before, after) if row.shadow else (after, before)
        if row.retrieval and not row.shadow and row.cached_before:
            thread.fetched += before.tokens - before.cached

        billed = row.billed
        if billed.input:
            thread.follow(sent, billed.input)
            unsent = _unsent(row, sent, other, thread, is_warm=is_warm and row.model in self._caching)
        else:
            # With no figures from upstream, cogc's own stand in, and the cache is taken to work until it expires.
            least = (model.cache_minimum or 0) if is_warm else math.inf
            read, cached = (size.cached if size.cached >= least else 0 for size in (sent, other))
            unsent = _Size(other.tokens, cached)
            billed = Billed(sent.tokens, read, sent.tokens - read, output=billed.output)
        prices = self.prices(model, row.cache_seconds)
        rest = _uncached_price(billed, prices)
        real, estimate = (
            _Side(tokens, prices.read * cached + rest * max(0, tokens - cached), billed.output)
            for tokens, cached in (_Size(billed.input, billed.read), unsent)
        )
        plain, ours = (real, estimate) if row.shadow else (estimate, real)
        ours = _Side(ours.tokens + row.extraction_tokens, ours.cost + row.extraction_tokens, ours.output)
        return (_Side() if row.retrieval and not row.shadow else plain), ours


def _unsent(row: LedgerRow, sent: _Size, other: _Size, thread: _Thread, *, is_warm: bool) -> _Size:
    """Estimate the input tokens and cache reads that the provider would have reported for `other`, the unsent one."""
    billed, rate = row.billed, thread.rate
    if other == sent:
        return _Size(billed.input, billed.read)
    difference = rate * (other.tokens - sent.tokens)
    if row.shadow and difference < 0:
        # Tokens that the provider never billed cannot be saved, so they come off the saving.
        difference = min(0, difference + thread.unbilled)
    tokens = max(0, round(billed.input + difference))
    missed, new = billed.input - billed.read, rate * (sent.tokens - sent.cached)
    other_new = rate * (other.tokens - other.cached)
    if missed < _REPEAT_SHARE * new:
        # The request was a repeat, so the cache held even its newest turn.
        cached = tokens - missed
    elif row.checkpoint and not row.shadow:
        # A rewrite always misses the cache, so only the time elapsed can tell whether the old history was still cached.
        cached = round(tokens - other_new) if is_warm else billed.read
    elif billed.read and missed - new < max(_SHORTEST_CACHED, (billed.input - new) / 2):
        # The cache held what cogc expected, so it would have held the other request's shared start too.
        cached = round(tokens - missed + new - other_new)
    else:
        cached = min(billed.read, tokens - round(other_new)) if other.cached else billed.read
    return _Size(tokens, min(tokens, max(0, cached)))


def _read_anew(row: LedgerRow, *, has_figures: bool) -> list[int]:
    """The uncached tokens that a local server reads without cogc and with it, corrected by its own figures, if any."""
    counts = [row.tokens_before - row.cached_before, row.tokens_after - row.cached_after]
    if not (has_figures and row.billed.input):
        return counts
    read, expected = row.billed.input - row.billed.read, counts[0 if row.shadow else 1]
    # A cache that held more than expected, as from an earlier session, would have held more of the other request too.
    return [round(count * read / expected) if read < expected else count + read - expected for count in counts]


def _uncached_price(billed: Billed, prices: Prices) -> float:
    """What a token that was not read from the cache cost on average."""
    if billed.input == billed.read:
        return prices.write
    for_minutes = billed.written - billed.written_for_an_hour
    surcharge = (prices.write - 1) * for_minutes + (LONG_WRITES[HOUR] - 1) * billed.written_for_an_hour
    return 1 + surcharge / max(billed.written, billed.input - billed.read, 1)


def _units(sides: list[_Side], model: ModelFacts) -> float:
    output_price = model.output / model.input if model.input and model.output else OUTPUT_PRICE
    return sum(side.cost + output_price * side.output for side in sides)


def _dollars(sides: list[_Side], model: ModelFacts) -> float | None:
    amounts = [model.dollars(side.cost, side.output, prompt_tokens=side.tokens) for side in sides]
    return None if None in amounts else sum(filter(None, amounts))
