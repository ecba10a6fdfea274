"""One turn: look up what was sent, plan what is new, and commit the plan before anything is forwarded."""

import contextlib
import dataclasses
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from cogc.compiler.handles import Original, name_only
from cogc.compiler.plugins import Engine
from cogc.conversation import remembering
from cogc.conversation.history import History
from cogc.conversation.journal import Journal, Plan
from cogc.conversation.meter import Meter
from cogc.conversation.outgoing import Outgoing
from cogc.conversation.planner import Planner, Policy
from cogc.conversation.pricing import DEFAULT_PRICES, Prices, cache_cost
from cogc.conversation.recall import Finder
from cogc.conversation.tracker import Tracker
from cogc.conversation.wire import Format
from cogc.errors import CogcError, StoreError
from cogc.models.chat import Usage

# A conversation counts as live, and keeps its originals from eviction, for this long after its last turn.
_LIVE_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Fitted:
    """What to send, and its receipt. Token counts include the system text and tools."""

    messages: list[Any] = field(repr=False)
    fits: bool
    # Names the history, so it is the same on a retry or on another replica.
    id: str
    format: Format
    budget: int
    tokens_before: int
    tokens_after: int
    # How much of each the last request also began with, and so a prompt cache would hold.
    cached_before: int
    cached_after: int
    # Whether this request rewrites earlier turns.
    checkpoint: bool
    # Whether cogc itself failed, so that the new turns go out as they came.
    failed: bool
    warnings: tuple[str, ...]
    # What the extraction model used for this request.
    model_usage: Usage
    expand: Callable[..., str] = field(repr=False, compare=False)

    def costs(self, prices: Prices = DEFAULT_PRICES) -> tuple[float, float]:
        """This request's input without cogc and with it, in ordinary tokens. The model's tokens count one each."""
        extraction = self.model_usage.input_tokens + self.model_usage.output_tokens
        without = cache_cost(self.tokens_before, self.cached_before, prices)
        return without, cache_cost(self.tokens_after, self.cached_after, prices) + extraction


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    usage: Usage = field(default_factory=Usage)
    warnings: tuple[str, ...] = ()
    failed: bool = False


class Fitter:
    """The parts of one conversation. All that it holds from turn to turn is a cache: the store has the truth."""

    def __init__(self, engine: Engine, tracker: Tracker, memory: remembering.Remembers | None, seed: str) -> None:
        self.history = History(seed)
        self._engine, self._tracker, self._memory = engine, tracker, memory
        self._journal = Journal(tracker.store)
        self._meter = Meter(engine.tokenizer)
        self._finder = Finder(self.history, engine.ranker)
        # The tokens of each prefix of the history, and the last plan with the hash of its history.
        self._sizes = [0]
        self._last = Plan(), self.history.digests[0]
        # The length and hash of the last history that ended in raw turns, which the journal may have missed.
        self._sent_raw = 0, self.history.digests[0]

    def read(self, messages: Sequence[Any], system: Any, tools: Any, *, lenient: bool = False) -> Outgoing:
        del self._sizes[self.history.follow(messages, lenient=lenient) + 1 :]
        for message in self.history.messages[len(self._sizes) - 1 :]:
            self._sizes.append(self._sizes[-1] + self._meter.message(message))
        return Outgoing(self.history, self._meter, self._meter.preamble(system, tools))

    def preview(self, request: Outgoing, policy: Policy) -> Outcome:
        """The plan that would be made with no model, storing nothing."""
        last = self._latest(commit=False)
        if self._answers(last, request, policy):
            return Outcome(last)
        engine = dataclasses.replace(self._engine, keep=name_only)
        tracker = dataclasses.replace(self._tracker, model=None)
        return Outcome(Planner(request, policy, engine, tracker, self._finder, self._memory).plan(last))

    def commit(self, request: Outgoing, policy: Policy) -> Outcome:
        history, store = self.history, self._tracker.store
        last = self._latest(commit=True)
        outcome = Outcome(last)
        if not self._answers(last, request, policy):
            engine = dataclasses.replace(self._engine, keep=self._keep)
            planner = Planner(request, policy, engine, self._tracker, self._finder, self._memory)
            plan = replace(planner.plan(last), budget=self._budget_for_turns(request, policy))
            with store.transaction(write=True):
                self._hold()
                is_first = self._journal.commit(history, plan, planner.state, refit=last.length == len(history))
            plan = plan if is_first else self._journal.latest(history)
            outcome = Outcome(plan, planner.usage, self._capture(range(last.length, len(history))))
        self._last = outcome.plan, history.digests[-1]
        if self._tracker.thread is not None:
            self._tracker.follow(history, outcome.plan)
        return outcome

    def fall_back(self, error: Exception, *, commit: bool) -> Outcome:
        """Earlier turns as last sent and new ones raw. That too is journalled, so the next turn does not change it."""
        history, (plan, digest) = self.history, self._last
        plan = plan if history.digests[plan.length : plan.length + 1] == [digest] else Plan()
        with contextlib.suppress(CogcError):
            plan = max(self._latest(commit=commit), plan, key=lambda each: each.length)
        if plan.length < len(history):
            plan = replace(plan, length=len(history), previous=plan.length, warnings=())
            with contextlib.suppress(StoreError):
                if commit and not self._journal.commit(history, plan, None):
                    plan = self._journal.latest(history)
        self._last = plan, history.digests[-1]
        if commit:
            self._sent_raw = len(history), history.digests[-1]
        warning = f"new turns go out unshortened, since cogc failed: {type(error).__name__}: {error}"
        return Outcome(plan, warnings=(warning,), failed=True)

    def result(
        self, request: Outgoing, outcome: Outcome, given: Sequence[Any], format: Format, budget: int, expand: Any
    ) -> Fitted:
        plan = outcome.plan
        size = request.size(plan)
        overflow = () if size <= budget or outcome.failed else (_overflow(request, plan, size, budget),)
        shared = min(plan.previous, self.history.opening) if plan.is_checkpoint else plan.previous
        return Fitted(
            messages=request.messages(given, plan, format),
            fits=size <= budget and not outcome.failed,
            id=self.history.digests[-1].hex()[:16],
            format=format,
            budget=budget,
            tokens_before=request.preamble + self._sizes[-1],
            tokens_after=size,
            cached_before=request.preamble + self._sizes[plan.previous] if plan.previous else 0,
            cached_after=request.size(replace(plan, fold=None) if plan.is_checkpoint else plan, shared)
            if shared
            else 0,
            checkpoint=plan.is_checkpoint,
            failed=outcome.failed,
            warnings=plan.warnings + outcome.warnings + overflow,
            model_usage=outcome.usage,
            expand=expand,
        )

    def _latest(self, *, commit: bool) -> Plan:
        """What was last sent. Turns that went out raw while the store was down enter the journal now, and stay raw."""
        plan, (length, digest) = self._journal.latest(self.history), self._sent_raw
        if plan.length >= length or self.history.digests[length : length + 1] != [digest]:
            return plan
        plan = replace(plan, length=length, previous=plan.length, warnings=())
        is_first = not commit or self._journal.commit(self.history, plan, None)
        return plan if is_first else self._journal.latest(self.history)

    def _answers(self, plan: Plan, request: Outgoing, policy: Policy) -> bool:
        """Whether a journalled plan is for this very history, and no smaller budget rules it out."""
        return plan.length == len(self.history) and (
            self._budget_for_turns(request, policy) >= plan.budget or request.size(plan) <= policy.budget
        )

    def _budget_for_turns(self, request: Outgoing, policy: Policy) -> int:
        """The hash leaves out system text and tools, so one history may come again with more of them."""
        return policy.budget - request.preamble - self._sizes[self.history.leading_system]

    def _keep(self, original: Original) -> str:
        """Held as it is stored: in a full store, the next original of this very request would evict it."""
        with self._tracker.store.transaction(write=True):
            name = self._tracker.store.put(original)
            self._hold(name)
        return name

    def _hold(self, *names: str) -> None:
        """Keep these originals, and those that the conversation already has, while it is live."""
        holder = self.history.digests[self.history.opening].hex()
        self._tracker.store.hold(names, holder=holder, until=time.time() + _LIVE_SECONDS)

    def _capture(self, new: range) -> tuple[str, ...]:
        try:
            if self._memory is not None:
                remembering.capture(self._memory, self.history, new, self._tracker.thread)
        except CogcError as error:
            return (f"nothing was captured to memory: {error}",)
        return ()


def _overflow(request: Outgoing, plan: Plan, size: int, budget: int) -> str:
    opening = request.size(replace(plan, fold=None), request.history.opening)
    return (
        f"the request takes {size:,} tokens of a budget of {budget:,} and cannot shrink further: the system text, "
        f"tools and task take {opening:,}, and the newest user message, the newest calls and the checkpoint's frame "
        "are protected; raise the budget, or shorten those"
    )
