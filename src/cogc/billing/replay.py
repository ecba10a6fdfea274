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
from cogc.billing.sessions import SentRequest, is_reply
from cogc.billing.transcripts import Transcript
from cogc.conversation.conversation import Conversation
from cogc.conversation.history.history import History, Unchanging
from cogc.engine import model_tokenizer, wire
from cogc.models.cache import Prices, find_cache
from cogc.models.catalog import find_model
from cogc.models.usage import Billed
from cogc.settings import load_settings
from cogc.store.schema import in_memory
from cogc.store.store import Store

# The lifetime of a cache of which nothing is known.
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
        tokens = {"tokens_before": self.totals.tokens_without, "tokens_after": self.totals.tokens_with}
        own = {name: getattr(self, name) for name in ("turn", "fits", "pause", "cold", "lacked", "subagent")}
        return own | tokens | _bills(self.totals) | {"checkpoint": bool(self.totals.checkpoints)}


@dataclass(frozen=True)
class Replay:
    """One run. Its subagents' steps follow its own."""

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
        return sums_of(self.totals) | {name: getattr(self, name) for name in names} | parts


def sums_of(totals: Totals) -> dict[str, Any]:
    """The figures of some steps, under the names that a replay's JSON gives them."""
    return _bills(totals) | {"requests": totals.requests, "checkpoints": totals.checkpoints, "lacking": totals.lacking}


def _bills(totals: Totals) -> dict[str, Any]:
    return {
        f"{unit}_{name}": amount if (amount := getattr(totals, f"{unit}_{side}")) is None else round(amount, 6)
        for unit in ("cost", "bill", "dollars")
        for name, side in (("before", "without"), ("after", "with"))
    }


def threads_of(run: Transcript) -> Iterator[Transcript]:
    """A run and all its subagents, as far as they have a request."""
    if requests_of(run):
        yield run
    for subagent in run.subagents:
        yield from threads_of(subagent)


def requests_of(transcript: Transcript) -> Sequence[SentRequest]:
    """The recorded requests. With no record, one was sent wherever the assistant speaks next, or is due to."""
    if transcript.requests:
        return transcript.requests
    replies = [*map(is_reply, transcript.messages), True]
    ends = [end for end in range(1, len(replies)) if replies[end] and not replies[end - 1]]
    return [SentRequest(transcript.messages, end, model=str((transcript.body or {}).get("model", ""))) for end in ends]


@dataclass
class Replayer:
    """Replays one run after another. A request that a fork copied from an earlier one is billed only there."""

    # The budget for a transcript and its model.
    budget_for: Callable[[Transcript, str], int]
    # The tools that a client declares, by its title, for a transcript that records none.
    tools_of: Callable[[str], Sequence[Any]]
    profile: str | None = None
    economy: bool = True
    # Multiples of the input price, in place of the model's.
    cache_read: float | None = None
    cache_write: float | None = None
    on_step: Callable[[], object] = lambda: None
    _paid: set[Hashable] = field(default_factory=set)

    def replay(self, run: Transcript, file: str) -> Replay:
        """Fit and price each request of a run, which must have one, with a store that is only in memory."""
        settings, steps = load_settings(), list[ReplayStep]()
        pricer, threads = Pricer(settings.models, self.cache_read, self.cache_write), list(threads_of(run))
        with closing(Store(in_memory())) as store:
            for number, thread in enumerate(threads):
                steps += self._steps(thread, number, pricer, store)
        requests = [request for thread in threads for request in thread.requests]
        self._paid.update((each.identity, each.billed) for each in requests if each.identity and not each.is_inherited)
        model = _main_model(threads[0])
        budget, prices = self.budget_for(threads[0], model), pricer.prices(find_model(model, settings.models))
        started, totals = requests[0].time if requests else None, total(step.totals for step in steps)
        return Replay(file, run.client, run.folder, model, started, budget, prices, tuple(steps), totals)

    def _steps(self, thread: Transcript, number: int, pricer: Pricer, store: Store) -> Iterator[ReplayStep]:
        """The steps of the run itself if `number` is 0, or else of a subagent."""
        settings, requests, model = load_settings(), requests_of(thread), _main_model(thread)
        facts, marker = find_model(model, settings.models), _marker(thread)
        tokenizer = None if self.profile else model_tokenizer(facts)
        tokenizer = tokenizer or wire(settings, profile=self.profile, store=store).tokenizer
        conversation = Conversation(
            budget=self.budget_for(thread, model),
            profile=self.profile,
            tokenizer=tokenizer,
            store=store,
            extraction="heuristic",
            economy=self.economy,
            target=facts,
        )
        lifetime = find_cache(facts, (), (), marker).seconds or _USUAL_CACHE_SECONDS
        tools = thread.tools or self.tools_of(thread.client) or None
        options: dict[str, Any] = {"tools": tools, "format": thread.format}
        system = thread.system
        if (first := requests[0]).billed.input:
            # Few clients record their system text and tools, so filler of the size that was billed stands in.
            counted = conversation.fit(first.context[: first.end], **options, commit=False).tokens_before
            words = (first.billed.input - counted) * 1000 // tokenizer.count(_FILLER * 1000)
            system = _FILLER * max(1, words)

        history, rate, now = Texts(), 1.0, first.time or 0
        shown = Texts(like=history)
        for last, request in zip([None, *requests], requests, strict=False):
            messages, pause = Unchanging(request.context[: request.end]), max(0, (request.time or now) - now)
            now += pause
            # Like the proxy, lower the budget by what the provider has counted over cogc.
            budget = max(1, int(conversation.budget / rate))
            fitted = conversation.fit(messages, **options, system=system, budget=budget, now=now, cache_control=marker)
            rate = min(max(rate, request.billed.input / fitted.tokens_before), MOST_RATE)
            is_new_context = not last or last.context is not request.context
            history.follow(messages, is_rewritten=is_new_context)
            shown.follow(fitted.messages, is_rewritten=is_new_context or fitted.checkpoint)
            reply = _reply_to(request)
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
            self.on_step()
            if not request.is_inherited and (request.identity, request.billed) not in self._paid:
                is_cold = pause > lifetime and request.billed.read < totals.tokens_without / 2
                yield ReplayStep(request.end, totals, fitted.fits, round(pause, 1), is_cold, missing, bool(number))


def _main_model(transcript: Transcript) -> str:
    return statistics.mode(request.model for request in requests_of(transcript))


def _marker(transcript: Transcript) -> dict[str, str] | None:
    """The cache marker that the client must have sent to Anthropic, going by what it was billed."""
    if transcript.format == "responses" or not any(request.billed.written for request in transcript.requests):
        return None
    lasts_an_hour = any(request.billed.written_for_an_hour for request in transcript.requests)
    return {"type": "ephemeral", "ttl": "1h" if lasts_an_hour else "5m"}


def _reply_to(request: SentRequest) -> History:
    later, reply = (request.context[place] for place in range(request.end, len(request.context))), History()
    reply.follow(list(takewhile(is_reply, later)), lenient=True)
    return reply
