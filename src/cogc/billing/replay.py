"""What a saved run cost, and what it would have cost with cogc: the proxy's shadow mode, fed from a transcript."""

import statistics
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import msgspec

from cogc.billing.bill import MOST_RATE, LedgerRow, Pricer, Totals, total
from cogc.billing.lacking import Texts, lacked
from cogc.billing.sessions import SentRequest, Transcript, is_reply
from cogc.compiler.repository.index import Track
from cogc.conversation.conversation import Conversation
from cogc.conversation.history.history import History, Unchanging
from cogc.engine import resolve_profile, resolve_tokenizer
from cogc.models.cache import HOUR, Prices
from cogc.models.catalog import UNKNOWN_MODEL, find_model
from cogc.models.usage import Billed
from cogc.settings import load_settings
from cogc.store.schema import in_memory
from cogc.store.store import Store

# The lifetime that is assumed for a prompt cache when the real one is not known.
_USUAL_CACHE_SECONDS = 300
_FILLER = " the"


@dataclass(frozen=True)
class ReplayStep:
    """One request. `turn` is the length of its history, and `pause` the seconds since the one before it."""

    turn: int
    totals: Totals
    fits: bool
    pause: float
    # Whether the cache had expired in the pause.
    cold: bool
    lacked: tuple[str, ...]
    subagent: bool

    def to_dict(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("turn", "fits", "pause", "cold", "lacked", "subagent")}
        return own | figures_of(self.totals) | {"checkpoint": bool(self.totals.checkpoints)}


@dataclass(frozen=True)
class Replay:
    """One replayed run. In `steps`, its subagents' requests come after its own."""

    file: str
    client: str
    folder: str
    model: str
    started: float | None
    budget: int
    prices: Prices
    steps: tuple[ReplayStep, ...]
    totals: Totals

    @property
    def recorded(self) -> bool:
        """Whether the figures without cogc are the provider's, and not cogc's own count."""
        return not self.totals.estimated

    @property
    def shortened(self) -> bool:
        """Whether the client or a proxy had already shortened many of its requests."""
        return self.totals.already_shortened > self.totals.requests / 4

    def to_dict(self) -> dict[str, Any]:
        names = ("file", "client", "folder", "model", "started", "recorded", "shortened", "budget")
        parts = {"prices": msgspec.to_builtins(self.prices), "steps": [step.to_dict() for step in self.steps]}
        return figures_of(self.totals) | {name: getattr(self, name) for name in names} | parts


def figures_of(totals: Totals) -> dict[str, Any]:
    """The figures of some steps, under the names that a replay's JSON gives them."""
    figures = {"requests": totals.requests, "checkpoints": totals.checkpoints, "lacking": totals.lacking}
    for unit in ("tokens", "cost", "bill", "dollars"):
        for name, side in (("before", "without"), ("after", "with")):
            amount = getattr(totals, f"{unit}_{side}")
            figures[f"{unit}_{name}"] = amount and round(amount, 6)
    return figures


@dataclass
class Replayer:
    """Replays runs in turn. A forked session repeats its parent's requests, which only the parent pays for."""

    # The budget for a transcript and its model.
    budget_for: Callable[[Transcript, str], int]
    # Takes a client's title and returns its tool definitions. It is used when a transcript records none.
    tools_of: Callable[[str], Sequence[Any]]
    track: Track
    profile: str | None
    economy: bool
    # Cache prices that override the model's own, as multiples of the input price.
    cache_read: float | None
    cache_write: float | None
    _paid: set[Hashable] = field(default_factory=set)

    def replay(self, run: Transcript, file: str) -> Replay:
        """Fit and price each request of a run, using an in-memory store. The run must have at least one request."""
        models, threads = load_settings().models, list(run.threads())
        pricer = Pricer(models, self.cache_read, self.cache_write)
        with closing(Store(in_memory())) as store:
            steps = tuple(step for n, thread in enumerate(threads) for step in self._steps(thread, n, pricer, store))
        requests = [request for thread in threads for request in thread.sent_requests()]
        self._paid.update((each.identity, each.billed) for each in requests if each.identity and not each.is_inherited)
        model, totals = _main_model(threads[0].sent_requests()), total(step.totals for step in steps)
        budget, prices = self.budget_for(threads[0], model), pricer.prices(find_model(model, models))
        return Replay(file, run.client, run.folder, model, requests[0].time, budget, prices, steps, totals)

    def _steps(self, thread: Transcript, number: int, pricer: Pricer, store: Store) -> Iterator[ReplayStep]:
        """The steps of the run itself if `number` is 0, or else of a subagent."""
        settings, requests = load_settings(), thread.sent_requests()
        facts, budget = find_model(model := _main_model(requests), settings.models), self.budget_for(thread, model)
        profile = resolve_profile(self.profile, settings)
        tokenizer = resolve_tokenizer(None, profile, UNKNOWN_MODEL if self.profile else facts)
        conversation = Conversation(
            budget=budget,
            profile=profile,
            tokenizer=tokenizer,
            store=store,
            extraction="heuristic",
            economy=self.economy,
            target=facts,
        )
        options: dict[str, Any] = {"tools": thread.tools or self.tools_of(thread.client), "format": thread.format}
        system, lifetime = thread.system, facts.cache_seconds or _USUAL_CACHE_SECONDS
        if thread.format != "responses" and any(request.billed.written for request in requests):
            # Cache writes were billed, so the client sent Anthropic a cache marker. One-hour writes show its `ttl`.
            lifetime = HOUR if any(each.billed.written_for_an_hour for each in requests) else _USUAL_CACHE_SECONDS
            options["cache_control"] = {"type": "ephemeral", "ttl": "1h" if lifetime == HOUR else "5m"}
        if (first := requests[0]).billed.input:
            # Few clients record their system text and tools, so filler of the size that was billed stands in.
            counted = conversation.fit(first.context[: first.end], **options, commit=False).tokens_before
            system = _FILLER * max(1, (first.billed.input - counted) * 1000 // tokenizer.count(_FILLER * 1000))

        history, rate, now, context = Texts(), 1.0, first.time or 0, None
        shown = Texts(like=history)
        for request in self.track(requests, "Replaying requests"):
            messages, pause = Unchanging(request.context[: request.end]), max(0, (request.time or now) - now)
            now += pause
            # If the provider counts more tokens than cogc does, lower the budget by that ratio, as the proxy would.
            fitted = conversation.fit(messages, **options, system=system, budget=max(1, int(budget / rate)), now=now)
            rate = min(max(rate, request.billed.input / fitted.tokens_before), MOST_RATE)
            history.follow(messages, is_rewritten=request.context is not context)
            shown.follow(fitted.messages, is_rewritten=request.context is not context or fitted.checkpoint)
            context, reply = request.context, _reply_to(request)
            missing = lacked([call for message in reply.messages for call in message.calls], history, shown)
            said = (text for message in reply.messages for text in (message.prose, *(c.text for c in message.calls)))
            row = LedgerRow(
                request.model,
                fitted.tokens_before,
                fitted.tokens_after,
                fitted.cached_before,
                fitted.cached_after,
                billed=request.billed if request.billed.input else Billed(output=sum(map(tokenizer.count, said))),
                shadow=True,
                checkpoint=fitted.checkpoint,
                conversation=str(number),
                at=int(now),
                cache_seconds=lifetime,
                lacked=bool(missing),
            )
            totals = pricer.price(row)
            if not request.is_inherited and (request.identity, request.billed) not in self._paid:
                is_cold = pause > lifetime and request.billed.read < totals.tokens_without / 2
                yield ReplayStep(request.end, totals, fitted.fits, round(pause, 1), is_cold, missing, bool(number))


def _main_model(requests: Sequence[SentRequest]) -> str:
    return statistics.mode(request.model for request in requests)


def _reply_to(request: SentRequest) -> History:
    later, reply = (request.context[place] for place in range(request.end, len(request.context))), History()
    reply.follow(list(takewhile(is_reply, later)), lenient=True)
    return reply
