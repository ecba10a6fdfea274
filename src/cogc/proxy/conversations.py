"""From a request's body to the body to forward. All of this blocks, and so runs on worker threads."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from cogc.conversation.conversation import Conversation
from cogc.conversation.fit import Fitted
from cogc.engine import resolve_store
from cogc.memory.memory import Memory
from cogc.proxy.config import Config
from cogc.proxy.outages import ImpatientStore
from cogc.proxy.routes import ModelCall
from cogc.store.store import Store

# Conversations stay read between turns, which saves time and nothing else. This bounds their requests' bytes in all,
# and each counts as at least the second figure.
_KEPT_BYTES, _LEAST_BYTES = 16 << 20, 32 << 10


class Caller(NamedTuple):
    tenant: str
    # The names of the memory's scope and project, and of the thread. Each may be empty.
    scope: str
    project: str
    thread: str


@dataclass(frozen=True)
class Fit:
    """The figures of one fitted request, and until it is sent, its body."""

    id: str
    budget: int
    tokens_before: int
    tokens_after: int
    cached_before: int
    cached_after: int
    extraction_tokens: int
    fits: bool
    failed: bool
    checkpoint: bool
    retrieval: bool
    warnings: tuple[str, ...]
    # None if the request needs no change.
    body: bytes | None = field(default=None, repr=False)


@dataclass
class _Kept:
    conversation: Conversation
    size: int = 0
    # The length of the last history that was fitted, and its receipt.
    last: tuple[int, Fit] | None = None


class Conversations:
    """The conversations that were seen lately."""

    def __init__(self, config: Config, store: Store) -> None:
        self._config, self._store = config, store
        apart = config.settings.memory.dir if config.memory else ""
        self._memory_store = ImpatientStore.of(resolve_store(apart, config.settings)) if apart else store
        self._kept: OrderedDict[tuple[Caller, int], _Kept] = OrderedDict()
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        """Load the tokenizer, and meet any wrong setting, before the first request does."""
        conversation = self._open(Caller(self._config.tenant, self._config.scope, "", ""))
        conversation.fit([{"role": "user", "content": "Hello."}], commit=False)

    def fit(self, call: ModelCall, size: int, caller: Caller, budget: int) -> Fit:
        kept = self._find(caller, call.opening, size)
        try:
            fitted = kept.conversation.fit(
                call.messages,
                system=call.system,
                tools=call.tools,
                format=call.route.format,
                budget=budget,
                server_held=call.is_server_held,
                fail_open=True,
                commit=not call.route.only_counts,
            )
        except Exception as error:
            if fit := self._as_last_sent(kept, call, error):
                return fit
            raise
        fit = _summary(fitted, call.is_retrieval)
        if not call.route.only_counts:
            kept.last = len(call.messages), fit
        return replace(fit, body=self._body(call, fitted.messages))

    def _as_last_sent(self, kept: _Kept, call: ModelCall, error: Exception) -> Fit | None:
        """For new turns that cannot even be counted, where `fail_open` has nothing to work with."""
        if kept.last is None:
            return None
        length, last = kept.last
        earlier = kept.conversation.fit(
            call.messages[:length], format=call.route.format, budget=last.budget, fail_open=True, commit=False
        )
        if earlier.id != last.id:
            return None
        warning = f"new turns go out unshortened and uncounted, since cogc failed: {type(error).__name__}: {error}"
        body = self._body(call, earlier.messages + call.messages[length:])
        return replace(
            last, fits=False, failed=True, checkpoint=False, extraction_tokens=0, warnings=(warning,), body=body
        )

    def _body(self, call: ModelCall, messages: list[Any]) -> bytes | None:
        return None if self._config.shadow or messages == call.messages else call.written_with(messages)

    def _find(self, caller: Caller, opening: int, size: int) -> _Kept:
        with self._lock:
            kept = self._kept.pop((caller, opening), None) or _Kept(self._open(caller))
            self._kept[caller, opening], kept.size = kept, max(size, _LEAST_BYTES)
            while len(self._kept) > 1 and sum(each.size for each in self._kept.values()) > _KEPT_BYTES:
                self._kept.popitem(last=False)
            return kept

    def _open(self, caller: Caller) -> Conversation:
        config, memory = self._config, None
        if caller.scope:
            store = self._memory_store.scoped(caller.tenant)
            memory = Memory(caller.scope, label=caller.project or None, author="", store=store, profile=config.profile)
        return Conversation(
            caller.thread or None,
            profile=config.profile,
            store=self._store.scoped(caller.tenant),
            memory=memory,
            # A measurement must not run up a bill.
            extraction="heuristic" if config.shadow else None,
        )


def _summary(fitted: Fitted, retrieval: bool) -> Fit:
    return Fit(
        id=fitted.id,
        budget=fitted.budget,
        tokens_before=fitted.tokens_before,
        tokens_after=fitted.tokens_after,
        cached_before=fitted.cached_before,
        cached_after=fitted.cached_after,
        extraction_tokens=fitted.model_usage.input_tokens + fitted.model_usage.output_tokens,
        fits=fitted.fits,
        failed=fitted.failed,
        checkpoint=fitted.checkpoint,
        retrieval=retrieval,
        warnings=fitted.warnings,
    )
