"""From a request's body to the body to forward. All of this blocks, and so runs on worker threads."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import NamedTuple

from cogc.api.conversing import Conversation
from cogc.api.remembering import Memory
from cogc.api.wiring import resolve_store
from cogc.conversation.fit import Fitted
from cogc.proxy.calls import Call
from cogc.proxy.config import Config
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
    """The figures of one fitted request. It holds no messages, since it lives as long as the reply's stream."""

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
    body: bytes | None = field(repr=False)


class Conversations:
    """The conversations that were seen lately."""

    def __init__(self, config: Config, store: Store) -> None:
        self._config, self._store = config, store
        apart = config.settings.memory.dir if config.memory else ""
        self._memory_store = resolve_store(apart or store, config.settings)
        self._kept: OrderedDict[tuple[Caller, int], tuple[Conversation, int]] = OrderedDict()
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        """Load the tokenizer, and meet any wrong setting, before the first request does."""
        conversation = self._open(Caller(self._config.tenant, self._config.scope, "", ""))
        conversation.fit([{"role": "user", "content": "Hello."}], commit=False)

    def fit(self, call: Call, size: int, caller: Caller, budget: int) -> Fit:
        fitted = self._find(caller, call.opening, size).fit(
            call.messages,
            system=call.system,
            tools=call.tools,
            format=call.route.format,
            budget=budget,
            server_held=call.is_server_held,
            fail_open=True,
            commit=not call.route.only_counts,
        )
        is_changed = not self._config.shadow and fitted.messages != call.messages
        return _summary(fitted, call.is_retrieval, call.written_with(fitted.messages) if is_changed else None)

    def _find(self, caller: Caller, opening: int, size: int) -> Conversation:
        with self._lock:
            kept = self._kept.pop((caller, opening), None)
            conversation = kept[0] if kept else self._open(caller)
            self._kept[caller, opening] = conversation, max(size, _LEAST_BYTES)
            while len(self._kept) > 1 and sum(size for _, size in self._kept.values()) > _KEPT_BYTES:
                self._kept.popitem(last=False)
            return conversation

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


def _summary(fitted: Fitted, retrieval: bool, body: bytes | None) -> Fit:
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
        body=body,
    )
