"""From a request's body to the body to forward. All of this blocks, and so runs on worker threads."""

import sys
import threading
from collections import OrderedDict
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from cogc.billing.bill import LedgerRow
from cogc.conversation.conversation import Conversation
from cogc.conversation.fitted import Fitted
from cogc.conversation.history.messages import CHECKPOINT_OPENS
from cogc.conversation.history.tools import toolbox
from cogc.conversation.history.wire import without_thinking
from cogc.engine import resolve_store
from cogc.errors import InputError, StoreError
from cogc.models.cache import find_cache, request_marker
from cogc.models.catalog import UNKNOWN_MODEL, ModelFacts, find_model
from cogc.proxy.access import RefusedError
from cogc.proxy.budgets import Allowance
from cogc.proxy.config import Config
from cogc.proxy.projects import open_memory
from cogc.proxy.routes import ModelCall
from cogc.proxy.stores import ImpatientStore, ShadowStore
from cogc.store.store import Store

# Parsed conversations are cached between turns, up to `_KEPT_BYTES` of requests in all. Each counts as at least
# `_LEAST_BYTES`.
_KEPT_BYTES, _LEAST_BYTES = 16 << 20, 32 << 10


class Caller(NamedTuple):
    tenant: str
    model: str = ""
    # The memory's scope and project, which are empty if the request uses no memory.
    scope: str = ""
    project: str = ""
    # The conversation's id. It is empty if the provider holds the history and the client names no conversation.
    thread: str = ""
    # A hash of the session and the user's first turn. It tells apart histories that a client gives the same `thread`.
    opening: str = ""
    needs_thinking: bool = False
    is_subagent: bool = False
    # Whether upstream is the user's own server, which runs the model itself.
    is_local: bool = False


@dataclass(frozen=True)
class Fit:
    """One fitted request: its figures, and until it is sent, its body."""

    row: LedgerRow
    allowance: Allowance
    fits: bool
    warnings: tuple[str, ...]
    # The limit on the reply, if the client's own had to be lowered.
    reply_limit: int | None = None
    # None if the request needs no change.
    body: bytes | None = field(default=None, repr=False)

    @property
    def sizes(self) -> tuple[int, int]:
        """The request before and after fitting, in upstream's tokens."""
        return int(self.row.tokens_before * self.allowance.rate), int(self.row.tokens_after * self.allowance.rate)


@dataclass
class _Kept:
    conversation: Conversation
    size: int = 0
    # The length of the last history that was fitted, and the result.
    last: tuple[int, Fit] | None = None


class Conversations:
    def __init__(self, config: Config, store: Store) -> None:
        self._config, self._store = config, store
        apart = config.settings.memory.dir if config.memory else ""
        self._memory_store = ImpatientStore.of(resolve_store(apart, config.settings)) if apart else store
        self._kept: OrderedDict[Caller, _Kept] = OrderedDict()
        self._lock = threading.Lock()
        self.toolbox = toolbox(config.settings)

    def warm_up(self) -> None:
        """Load the tokenizer, and meet any wrong setting, before the first request does."""
        conversation = self._open(Caller(self._config.tenant, scope=self._config.scope))
        conversation.fit([{"role": "user", "content": "Hello."}], commit=False)

    def fit(self, call: ModelCall, caller: Caller, allowance: Allowance) -> Fit:
        kept = self._find(caller, call.size)
        try:
            fitted = _fitted(kept.conversation, call, allowance, commit=not call.route.only_counts)
        except Exception as error:
            if fit := self._as_last_sent(kept, call, error):
                return fit
            raise
        if fitted.failed and not call.route.only_counts:
            self._refuse_if_replicas_may_differ(kept, call, caller, allowance, fitted)
        fit = self._figures(fitted, call, allowance)
        if not call.route.only_counts:
            kept.last = len(call.messages), fit
        return self._with_body(fit, call, call.changes(fitted))

    def fit_summary(self, call: ModelCall, caller: Caller, allowance: Allowance) -> Fit:
        """Fit a client's request for its own summary, which must be of the turns and not of a checkpoint."""
        usual, own = self._find(caller, call.size).conversation, set(map(id, call.messages))
        preview = _fitted(usual, call, allowance, commit=False, is_summary=True)
        if any(CHECKPOINT_OPENS in str(message) for message in preview.messages if id(message) not in own):
            # The history starts afresh, in a journal of its own, and only what the window cannot hold is folded.
            nameless = caller._replace(scope="", thread="")
            whole = self._open(nameless, journal="summary", max_result=sys.maxsize, keep_recent=len(call.messages))
            fitted = _fitted(whole, self._unsigned(call, caller), allowance, is_summary=True)
            fitted = replace(fitted, tokens_before=preview.tokens_before, cached_before=preview.cached_before)
        else:
            fitted = _fitted(usual, call, allowance, is_summary=True)
        return self._with_body(self._figures(fitted, call, allowance), call, call.changes(fitted))

    def _refuse_if_replicas_may_differ(
        self, kept: _Kept, call: ModelCall, caller: Caller, allowance: Allowance, fitted: Fitted
    ) -> None:
        """Answer 503 while a shared store is down, unless the request fits and rewrites nothing that a replica sent.

        No rewrite is possible if this process sent the previous request, or if no replica would have changed anything.
        """
        if self._store.database.dialect != "postgres":
            return
        try:
            with self._store.transaction(write=True):
                return
        except StoreError as error:
            outage = error
        follows_own = kept.last and fitted.cached_before and _replies_in(call.messages[kept.last[0] :]) <= 1
        if fitted.tokens_after <= fitted.budget and (follows_own or self._needs_no_change(call, caller, allowance)):
            return
        # Drop the cached conversation, since it has wrongly noted these turns as sent.
        with self._lock:
            self._kept.pop(caller, None)
        raise RefusedError(503, f"the request cannot be fitted until the store is back; send it again then: {outage}")

    def _needs_no_change(self, call: ModelCall, caller: Caller, allowance: Allowance) -> bool:
        if caller.scope:
            # Another replica may have added memories to an earlier turn.
            return not _replies_in(call.messages)
        with closing(ShadowStore.empty()) as store:
            afresh = self._open(caller, store=store)
            return not call.changes(_fitted(afresh, call, allowance, commit=False))

    def _unsigned(self, call: ModelCall, caller: Caller) -> ModelCall:
        """The request without Claude's thinking, which was signed over the folded history."""
        if call.route.format != "anthropic" or self._model(caller).needs_thinking:
            return call
        kept = (without_thinking(each) if isinstance(each.get("content"), list) else each for each in call.messages)
        return replace(call, messages=[each for each in kept if each])

    def _as_last_sent(self, kept: _Kept, call: ModelCall, error: Exception) -> Fit | None:
        """Send earlier turns as last time and new ones unchanged. This covers errors that `fail_open` cannot handle."""
        if kept.last is None:
            return None
        length, last = kept.last
        before = replace(call, messages=call.messages[:length])
        try:
            earlier = _fitted(kept.conversation, before, last.allowance, commit=False)
        except InputError:
            # The system text or the tools are what cannot be read.
            earlier = _fitted(kept.conversation, replace(before, body={}), last.allowance, commit=False)
            earlier = replace(earlier, system=call.system, tools=call.tools)
        if earlier.id != last.row.id:
            return None
        warning = f"new turns go out unshortened and uncounted, since cogc failed: {type(error).__name__}: {error}"
        row = msgspec.structs.replace(
            last.row, failed=True, checkpoint=False, extraction_tokens=0, expanded=(), cleared=()
        )
        fit = replace(last, row=row, fits=False, warnings=(warning,))
        return self._with_body(fit, call, call.changes(earlier, call.messages[length:]))

    def _figures(self, fitted: Fitted, call: ModelCall, allowance: Allowance) -> Fit:
        expanded, retrieval = call.expansions(self.toolbox)
        cache = find_cache(UNKNOWN_MODEL, call.messages, [call.tools, call.system], request_marker(call.body))
        row = LedgerRow(
            tokens_before=fitted.tokens_before,
            tokens_after=fitted.tokens_after,
            cached_before=fitted.cached_before,
            cached_after=fitted.cached_after,
            extraction_tokens=fitted.model_usage.input_tokens + fitted.model_usage.output_tokens,
            checkpoint=fitted.checkpoint,
            retrieval=retrieval,
            failed=fitted.failed,
            beyond_window=fitted.tokens_before * allowance.rate > allowance.most_without_cogc,
            has_estimates=call.has_estimates,
            id=fitted.id,
            budget=allowance.budget,
            expanded=expanded,
            cleared=fitted.cleared,
            cache_seconds=cache.seconds,
            window=allowance.window.tokens or 0,
            local=allowance.window.runs_model,
            preamble_before=fitted.preamble_before,
            preamble_after=fitted.preamble_after,
            over_budget=fitted.tokens_after > fitted.budget,
        )
        reply_limit = allowance.reply_limit(fitted.tokens_after, call.reply_limit)
        return Fit(row, allowance, fitted.fits, fitted.warnings, reply_limit)

    def _with_body(self, fit: Fit, call: ModelCall, changes: dict[str, Any]) -> Fit:
        is_same = self._config.shadow or not (changes or fit.reply_limit)
        return fit if is_same else replace(fit, body=call.written_with(changes, fit.reply_limit))

    def _find(self, caller: Caller, size: int) -> _Kept:
        # Opening may load a tokenizer, which other requests should not wait for.
        found = self._kept.get(caller) or _Kept(self._open(caller))
        with self._lock:
            kept = self._kept[caller] = self._kept.pop(caller, found)
            kept.size = max(size, _LEAST_BYTES)
            while len(self._kept) > 1 and sum(each.size for each in self._kept.values()) > _KEPT_BYTES:
                self._kept.popitem(last=False)
            return kept

    def _model(self, caller: Caller) -> ModelFacts:
        model = find_model(caller.model, self._config.settings.models)
        if caller.is_local and not model.open_weights and model == find_model(caller.model):
            # A local server accepts any model name, so the catalog's facts about a hosted model do not apply.
            model = UNKNOWN_MODEL
        return msgspec.structs.replace(model, needs_thinking=True) if caller.needs_thinking else model

    def _open(self, caller: Caller, store: Store | None = None, **options: Any) -> Conversation:
        config, memory, model = self._config, None, self._model(caller)
        if caller.needs_thinking:
            # The usual journal holds the plan that upstream refused, and would send it again, so use another.
            options.setdefault("journal", "with thinking")
        if caller.scope:
            entries = self._memory_store.scoped(caller.tenant)
            memory = open_memory(caller.scope, caller.project, store=entries, profile=config.profile)
        return Conversation(
            caller.thread or None,
            profile=config.profile,
            target=model,
            # On a local server cache reads are free and rewrites are slow, so rewrite only to fit the window.
            economy=False if caller.is_local else config.economy or None,
            fit_preamble=True,
            store=(store or self._store).scoped(caller.tenant),
            memory=memory,
            expand_command=config.expand_command,
            delegated=caller.is_subagent,
            # Shadow mode only measures, so it must not pay for model calls.
            extraction="heuristic" if config.shadow else None,
            **options,
        )


def _replies_in(messages: list[Any]) -> int:
    """How many model replies these messages hold. In OpenAI's Responses API, one reply may be several items."""

    def is_models(message: Any) -> bool:
        item = message if isinstance(message, dict) else {}
        return item["role"] == "assistant" if "role" in item else not str(item.get("type")).endswith("_output")

    return sum(is_reply for is_reply, _ in groupby(messages, is_models))


def _fitted(
    conversation: Conversation, call: ModelCall, allowance: Allowance, *, commit: bool = True, is_summary: bool = False
) -> Fitted:
    return conversation.fit(
        call.messages,
        system=call.system,
        tools=call.tools,
        format=call.route.format,
        budget=allowance.counted_budget,
        server_held=call.is_server_held,
        fail_open=True,
        commit=commit,
        economy=False if is_summary else None,
        cache_control=request_marker(call.body),
        tool_choice=call.tool_choice,
    )
