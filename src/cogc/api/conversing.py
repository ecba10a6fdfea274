"""`cogc.Conversation`: the whole history in, what to send out."""

import dataclasses
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from cogc.api.settings import load_settings
from cogc.api.wiring import StoreLike, check_budget, resolve_profile, resolve_store, wire
from cogc.compiler.expand import expand
from cogc.compiler.rank import Ranker
from cogc.conversation.fit import Planner
from cogc.conversation.history import History
from cogc.conversation.journal import Journal, Plan
from cogc.conversation.meter import Meter
from cogc.conversation.request import Request
from cogc.conversation.state import Bounds, State
from cogc.conversation.threads import load_thread, save_thread
from cogc.conversation.tracker import Tracker
from cogc.conversation.wire import FORMATS, Format, detect_format
from cogc.core.errors import InputError
from cogc.core.handles import Handle, Original, name_only
from cogc.core.profiles import Profile
from cogc.core.tokens import Tokenizer
from cogc.models.chat import Model

# A conversation counts as live, and keeps its originals from eviction, for this long after its last turn.
_LIVE_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Fitted:
    """What to send, and its receipt."""

    messages: list[Any] = field(repr=False)
    fits: bool
    # The same for the same history, on a retry or on another replica.
    id: str
    format: Format
    budget: int
    # With the system text and tools: the whole history, what is sent, and the part that the last request also sent.
    tokens_before: int
    tokens_after: int
    tokens_cached: int
    # The size of the whole history at the last request, which a cache would have held without cogc.
    tokens_cached_before: int
    # Whether this request rewrote earlier turns.
    checkpoint: bool
    warnings: tuple[str, ...]
    expand: Callable[..., str] = field(repr=False, compare=False)


class Conversation:
    """One thread of any length, kept within a budget. Cheap to construct, and safe to share between threads.

    The id names the thread's state. With `None`, no state is kept between checkpoints; what is sent is the same.
    """

    def __init__(
        self,
        id: str | None = None,
        *,
        budget: int | None = None,
        profile: str | Profile | None = None,
        tokenizer: str | Tokenizer | None = None,
        ranker: str | Ranker | None = None,
        store: StoreLike | None = None,
        memory: Any = None,
        model: str | Model | None = None,
        keep_recent: int | None = None,
        max_result: int | None = None,
    ) -> None:
        settings = load_settings()
        self.id = id
        self.budget = check_budget(resolve_profile(profile, settings).context_budget if budget is None else budget)
        self._store = resolve_store(store, settings)
        self._engine = wire(settings, profile=profile, tokenizer=tokenizer, ranker=ranker, store=self._store)
        self._keep_recent = 4 if keep_recent is None else keep_recent
        self._max_result = max_result
        self._journal = Journal(self._store)
        self._tracker = Tracker(self._store, id, Bounds(), self._engine.ranker)
        self._meter = Meter(self._engine.tokenizer)
        self._history = History()
        self._sizes = [0]
        self._last = Plan(), self._history.digests[0]
        self._lock = threading.Lock()

    @property
    def state(self) -> State:
        saved = None if self.id is None else load_thread(self._store, self.id)
        return saved[0] if saved else State()

    def fit(
        self,
        messages: Sequence[Any],
        *,
        system: Any = None,
        tools: Sequence[Any] | None = None,
        format: Format | None = None,
        budget: int | None = None,
        server_held: bool = False,
        fail_open: bool = False,
        commit: bool = True,
    ) -> Fitted:
        """What to send for this history. The caller's messages are never changed.

        `budget` overrides the conversation's, such as to refit after a provider refused the request as too long.
        `server_held` says that the provider holds the earlier turns, so only new results are shortened.
        With `fail_open`, a fault in cogc gives earlier turns as last sent and new ones raw, with `fits=False`.
        Without `commit`, nothing is stored, so the result is good for counting tokens but not for sending.
        """
        if not isinstance(messages, list | tuple):
            raise InputError(f"messages is {messages!r:.60}; give a list of messages")
        if format not in (None, *FORMATS):
            raise InputError(f"format is {format!r}; use one of: {', '.join(FORMATS)}")
        budget = self.budget if budget is None else check_budget(budget)
        with self._lock:
            history = self._history
            del self._sizes[history.follow(messages) + 1 :]
            for message in history.messages[len(self._sizes) - 1 :]:
                self._sizes.append(self._sizes[-1] + self._meter.message(message))
            request = Request(history, self._meter, self._meter.preamble(system, tools))
            failed = False
            try:
                plan = self._plan(request, budget, server_held, commit)
            except Exception as error:
                if not fail_open:
                    raise
                plan, failed = self._unchanged(budget, error), True
            self._last = plan, history.digests[plan.length]
            format = format or detect_format(history.raw)
            size = request.size(plan)
            return Fitted(
                messages=request.messages(messages, plan, format),
                fits=size <= budget and not failed,
                id=history.digests[-1].hex()[:16],
                format=format,
                budget=budget,
                tokens_before=request.preamble + self._sizes[-1],
                tokens_after=size,
                tokens_cached=0,
                tokens_cached_before=0,
                checkpoint=plan.is_checkpoint,
                warnings=plan.warnings,
                expand=self.expand,
            )

    def expand(self, handle: str, *, lines: str | None = None, query: str = "", budget: int | None = None) -> str:
        """The exact text behind a handle. It takes what `cogc.expand` takes."""
        original = self._store.get(Handle.parse(handle).name)
        budget = None if budget is None else check_budget(budget)
        return expand(original, handle, self._engine, lines=lines, query=query, budget=budget)

    def _plan(self, request: Request, budget: int, server_held: bool, commit: bool) -> Plan:
        history = self._history
        plan = self._journal.latest(history)
        is_retry = plan.length == len(history)
        if not is_retry or (budget < plan.budget and request.size(plan) > budget):
            names: list[str] = []

            def keep(original: Original) -> str:
                names.append(self._store.put(original) if commit else name_only(original))
                return names[-1]

            engine = dataclasses.replace(self._engine, keep=keep)
            planner = Planner(request, engine, self._tracker, budget, self._keep_recent, self._max_result, server_held)
            plan = planner.plan(plan)
            if not commit:
                return plan
            self._store.hold(names, holder=history.digests[history.opening].hex(), until=time.time() + _LIVE_SECONDS)
            if not self._journal.commit(history, plan, planner.state, refit=is_retry):
                plan = self._journal.latest(history)
        if self.id is not None and commit:
            save_thread(self._store, self.id, self._tracker.current(history, plan), history.digests[-1].hex())
        return plan

    def _unchanged(self, budget: int, error: Exception) -> Plan:
        history = self._history
        warning = f"new turns go out unshortened, since cogc failed: {type(error).__name__}: {error}"
        last = self._journal.latest(history)
        plan = msgspec.structs.replace(last, length=len(history), previous=last.length, warnings=(warning,))
        self._journal.commit(history, plan, None)
        return plan
