"""One request to a model: fit it, send it, refit it once if that can fix a refusal, relay the reply, and record it."""

import asyncio
import dataclasses
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TypeVar

import aiohttp
from aiohttp import web
from msgspec.structs import replace

from cogc.billing.bill import LedgerRow
from cogc.models.catalog import UNKNOWN_MODEL, find_model
from cogc.models.transport import is_about_bytes, is_overflow, wants_thinking
from cogc.models.usage import Billed, UsageReader
from cogc.proxy.access import RefusedError, safe_line
from cogc.proxy.body import inflate
from cogc.proxy.budgets import Allowance, Budgets, Sender, allowance_after
from cogc.proxy.config import Config
from cogc.proxy.conversations import Caller, Conversations, Fit
from cogc.proxy.ledger import Ledger, run_of
from cogc.proxy.metrics import Metrics
from cogc.proxy.projects import project_of
from cogc.proxy.routes import ModelCall, Route
from cogc.proxy.upstream import Headers, Upstream, end_to_end, relay, whole_reply
from cogc.store.store import Store
from cogc.text.secrets import redact
from cogc.text.strings import encodable

T = TypeVar("T")

# A reply of up to this many bytes is buffered, so that cogc can add warning headers based on its usage figures.
_LONGEST_WHOLE_REPLY = 1 << 20
_LONGEST_NAME = 200
_STREAMS = ("text/event-stream", "application/x-ndjson")
# Where Claude Code, Codex and opencode name their session.
_SESSION_HEADERS = ("X-Claude-Code-Session-Id", "X-Claude-Code-Agent-Id", "Session-Id", "Session_id", "X-Session-Id")

_log = logging.getLogger("cogc")


@dataclass(frozen=True)
class Parts:
    """What all requests share."""

    config: Config
    store: Store
    upstream: Upstream
    budgets: Budgets
    conversations: Conversations
    metrics: Metrics
    ledger: Ledger
    fitters: Executor
    # One semaphore per size class, so that a request waits only behind others of about its own size. It is held from
    # parsing to the end of fitting, so a waiting request is still raw bytes, which take far less memory.
    lanes: defaultdict[int, asyncio.Semaphore]


@dataclass(repr=False)
class Exchange:
    parts: Parts
    request: web.Request
    route: Route
    tenant: str
    headers: Headers
    data: bytes
    fit: Fit | None = None
    warnings: list[str] = field(default_factory=list)
    at: int = field(default_factory=lambda: int(time.time()))
    is_retried: bool = False
    has_failed: bool = False
    # These are set once the request has been read.
    sender: Sender = field(default_factory=lambda: Sender("", ""))
    conversation: str = ""
    reply_limit: int | None = None
    is_server_held: bool = False
    is_summary: bool = False

    async def run(self) -> web.StreamResponse:
        self.fit = await self._fit()
        if self.fit and (cause := self._beyond_window(self.fit)):
            self.warnings.append(cause)
            self._settle(400, UsageReader(is_stream=False), is_refused=True)
            return web.json_response(self.route.overflow(cause), status=400, headers=self._receipt())
        reply = await self._send()
        if reply.status >= 400:
            reply = await self._retry(reply)
        # A stream can last minutes, and the request is not needed again.
        self.data, self.fit = b"", self.fit and dataclasses.replace(self.fit, body=None)
        usage = UsageReader(is_stream=reply.content_type in _STREAMS)
        if _is_read_whole(reply):
            usage.feed(body := await self._read(reply))
            self._settle(reply.status, usage, is_refused=is_overflow(reply.status, body.decode("utf-8", "replace")))
            return whole_reply(reply, body, self._receipt())
        try:
            return await relay(self.request, reply, self._receipt(), usage.feed)
        finally:
            self._settle(reply.status, usage)

    def _beyond_window(self, fit: Fit) -> str:
        """Why a request cannot be sent to a local server, or an empty string if it can.

        Only a certain overflow is refused here. Otherwise upstream decides, since it counts better than cogc does.
        """
        window, row, size = fit.allowance.window, fit.row, fit.sizes[1]
        is_certain = window.cuts_silently or (window.runs_model and not row.has_estimates and not row.failed)
        if self.parts.config.shadow or self.route.only_counts or not is_certain or size <= (window.tokens or size):
            return ""
        preamble = int(row.preamble_after * fit.allowance.rate)
        return (
            f"prompt is too long: {size} tokens > {window.tokens} maximum context length. cogc could not shorten it "
            f"further: the system text and tools take {preamble:,} tokens, and the user's words and the newest turn "
            f"{size - preamble:,}. Shorten those, or give the server a larger window"
        )

    async def _retry(self, refusal: aiohttp.ClientResponse) -> aiohttp.ClientResponse:
        """The reply to a mended request, or the refusal itself if fitting cannot mend its cause."""
        said, first = (await self._read(refusal)).decode("utf-8", "replace"), self.fit
        if not first or self.parts.config.shadow or self.route.only_counts:
            return refusal
        if is_overflow(refusal.status, said):
            return await self._retry_smaller(refusal, said, first)
        if first.body and self.route.format == "anthropic" and wants_thinking(refusal.status, said):
            second = await self._fit(first.allowance._replace(needs_thinking=True))
            if second and second.body != first.body:
                reply = await self._send_again(second, "upstream needs the model's thinking back, so cogc kept it")
                if reply.ok:
                    self.parts.budgets.keep_thinking(self.sender)
                return reply
        return refusal

    async def _retry_smaller(self, refusal: aiohttp.ClientResponse, said: str, first: Fit) -> aiohttp.ClientResponse:
        refused = first.row.tokens_after
        self.parts.budgets.windows.doubt(self.sender.model)
        second = await self._fit(allowance_after(said, refused, self.reply_limit, first.allowance))
        if not second or (second.row.tokens_after >= refused and second.reply_limit == first.reply_limit):
            self.warnings += second.warnings if second else ()
            return refusal
        remedy = f"limited the reply to {second.reply_limit:,}" if second.reply_limit else "sent fewer"
        reply = await self._send_again(second, f"upstream refused {refused:,} tokens as too long, so cogc {remedy}")
        if reply.ok:
            # A refusal over bytes, such as for screenshots, says nothing about other conversations' token limit.
            bound = self.sender if is_about_bytes(refusal.status, said) else self.sender.in_any_conversation
            self.parts.budgets.lower(bound, second.allowance)
        return reply

    async def _send_again(self, fit: Fit, warning: str) -> aiohttp.ClientResponse:
        self.fit, self.is_retried = fit, True
        self.parts.metrics.retries.inc()
        self.warnings.append(warning)
        return await self._send()

    async def _fit(self, allowance: Allowance | None = None) -> Fit | None:
        """Fit the request, or return None if it must be forwarded unchanged. A retry passes its own allowance."""
        started, fit, failed = time.perf_counter(), None, False
        try:
            is_packed = "Content-Encoding" in self.request.headers
            size = await self._on_worker(lambda: len(self._inflated())) if is_packed else len(self.data)
            async with self.parts.lanes[lane_of(size)]:
                fit = await self._parse_and_fit(allowance)
        except RefusedError:
            raise
        except Exception as error:  # noqa: BLE001 - no fault in cogc may cost the client its request
            failed = True
            self.warnings.append(f"the request went on as it is, since cogc failed: {type(error).__name__}: {error}")
        if failed or (fit and fit.row.failed):
            self.has_failed = True
            self.parts.metrics.failures.inc()
        self.parts.metrics.fit_seconds.observe(time.perf_counter() - started)
        return fit

    async def _parse_and_fit(self, allowance: Allowance | None) -> Fit | None:
        parts, limits = self.parts, self.parts.config.settings.limits
        if (call := await self._on_worker(lambda: ModelCall.read(self.route, self._inflated(), limits))) is None:
            self.warnings.append("the request went on as it is, since cogc found no history in it that it can read")
            return None
        caller = self._caller(call)
        self.sender, self.conversation = Sender(self.tenant, caller.model, caller.opening), caller.thread
        self.reply_limit, self.is_server_held = call.reply_limit, call.is_server_held
        self.is_summary = is_summary = not self.route.only_counts and call.asks_for_summary(parts.conversations.toolbox)
        if allowance is None:
            allowance = await parts.budgets.choose(self.sender, call, self.headers, is_summary=is_summary)
        # Only older models take a manual thinking budget, and they refuse a tool turn that has lost its thinking. So a
        # model that the catalog lacks keeps its thinking if the request sets such a budget.
        is_older = call.thinks_manually and find_model(caller.model, parts.config.settings.models) == UNKNOWN_MODEL
        caller = caller._replace(
            needs_thinking=allowance.needs_thinking or is_older,
            is_subagent=run_of(self.request.headers, parts.config.session)[1],
            is_local=allowance.window.runs_model,
        )
        fit = parts.conversations.fit_summary if is_summary else parts.conversations.fit
        return await self._on_worker(lambda: fit(call, caller, allowance))

    async def _on_worker(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self.parts.fitters, work)

    def _inflated(self) -> bytes:
        return inflate(self.data, self.request.headers.get("Content-Encoding", ""), self.parts.config.settings.limits)

    def _caller(self, call: ModelCall) -> Caller:
        config = self.parts.config
        scope, project, thread = (self._name(f"X-Cogc-{what}") for what in ("Scope", "Project", "Conversation"))
        opening = call.name(config.session + "\0".join(self.request.headers.get(name, "") for name in _SESSION_HEADERS))
        # When the provider holds the history, `opening` differs in each request, so it cannot name the thread.
        thread = thread or ("" if call.is_server_held else opening)
        scope = (scope or call.end_user or config.scope) if config.memory else ""
        if not scope:
            project = ""
        elif not project:
            project = project_of(call, thread or opening, self.parts.conversations.toolbox, is_local=not config.tenants)
        return Caller(self.tenant, call.model[:_LONGEST_NAME], scope, project, thread, opening)

    def _name(self, header: str) -> str:
        name = self.request.headers.get(header, "")
        if len(name) > _LONGEST_NAME or not name.isprintable():
            raise RefusedError(400, f"{header} is {name!a:.60}; give up to {_LONGEST_NAME} printable characters")
        return name

    async def _send(self) -> aiohttp.ClientResponse:
        changed = self.fit.body if self.fit else None
        stale = ("content-encoding", "content-md5", "content-digest") if changed else ()
        # cogc reads the reply for its usage figures and refusals, so it asks for no compression.
        headers = [*end_to_end(self.headers, less=("accept-encoding", *stale)), ("Accept-Encoding", "identity")]
        return await self.parts.upstream.send(self.request, headers, changed or self.data)

    async def _read(self, reply: aiohttp.ClientResponse) -> bytes:
        with self.parts.upstream.reporting():
            return await reply.read()

    def _receipt(self) -> Headers:
        fields: dict[str, object] = {"Mode": "shadow"} if self.parts.config.shadow else {}
        if fit := self.fit:
            fields |= {
                "Id": fit.row.id,
                "Budget": fit.allowance.budget,
                "Tokens-Before": fit.sizes[0],
                "Tokens-After": fit.sizes[1],
                "Fits": str(fit.fits).lower(),
                "Checkpoint": str(fit.row.checkpoint).lower(),
            }
        receipt = [(f"X-Cogc-{name}", str(value)) for name, value in fields.items()]
        return receipt + [("X-Cogc-Warning", warning) for warning in self._all_warnings()]

    def _all_warnings(self) -> list[str]:
        return [safe_line(each) for each in dict.fromkeys((*(self.fit.warnings if self.fit else ()), *self.warnings))]

    def _settle(self, status: int, usage: UsageReader, *, is_refused: bool = False) -> None:
        """Record the request, learn from its reply, and log it. Only a successful reply is priced."""
        billed = usage.finish()
        if is_refused and not self.route.only_counts:
            self.parts.ledger.add(self.parts.store.scoped(self.tenant), replace(self._row(billed), refused=True))
        elif 200 <= status < 300 and is_overflow(400, usage.error):
            self._lower_next_budget(usage.error)
        elif 200 <= status < 300 and not self.route.only_counts:
            row = self._row(billed)
            if row.is_truncated:
                self.warnings.append(
                    f"upstream counted {billed.input:,} tokens of about {row.sent:,} sent, so it is probably "
                    "truncating; raise its window, or lower --budget"
                )
            _count(self.parts.metrics, row)
            self.parts.ledger.add(self.parts.store.scoped(self.tenant), row)
            self._learn(row, usage)
        if fit := self.fit:
            change = "{:,} -> {:,} tokens of {:,}".format(*fit.sizes, fit.allowance.budget)
            mark = ", checkpoint" if fit.row.checkpoint else ""
            _log.info(f"{fit.row.id} {self.route.format} {status}: {change}{mark}")
        for warning in self._all_warnings():
            _log.warning(warning)

    def _row(self, billed: Billed) -> LedgerRow:
        run, is_subagent = run_of(self.request.headers, self.parts.config.session)
        return replace(
            self.fit.row if self.fit else LedgerRow(),
            model=encodable(redact(self.sender.model)),
            billed=billed,
            shadow=self.parts.config.shadow,
            retried=self.is_retried,
            failed=self.has_failed,
            summary=self.is_summary,
            conversation=self.conversation,
            run=run,
            subagent=is_subagent,
            at=self.at,
        )

    def _learn(self, row: LedgerRow, usage: UsageReader) -> None:
        if not self.fit or row.failed or self.is_server_held:
            return
        budgets = self.parts.budgets
        if row.is_truncated:
            budgets.windows.doubt(self.sender.model)
        if not usage.ran_tools:
            budgets.learn_rate(self.sender, row.sent, row.billed.input)
        if row.shadow or not self.parts.config.learns_threshold:
            return
        if budget := budgets.learn_threshold(self.sender, row.sent, is_summary=row.summary):
            self.warnings.append(f"the client keeps compacting before cogc does, so the budget is now {budget:,}")

    def _lower_next_budget(self, refusal: str) -> None:
        """Lower the budget after an overflow error inside a 2xx reply. It is too late to retry this request."""
        if self.fit and not self.parts.config.shadow and not self.route.only_counts:
            lower = allowance_after(refusal, self.fit.row.tokens_after, self.reply_limit, self.fit.allowance)
            self.parts.budgets.windows.doubt(self.sender.model)
            # No retry has shown that this budget is right, so it binds no other conversation.
            self.parts.budgets.lower(self.sender, lower)
            self.warnings.append(f"upstream's reply says the request is too long; the budget is now {lower.budget:,}")


def lane_of(size: int) -> int:
    """The class of a body's size in bytes: 0 below 8 kB, and one more for each factor of four."""
    return (size >> 12).bit_length() // 2


def _is_read_whole(reply: aiohttp.ClientResponse) -> bool:
    is_short = reply.content_length is not None and reply.content_length <= _LONGEST_WHOLE_REPLY
    return reply.status >= 400 or (is_short and reply.content_type == "application/json")


def _count(metrics: Metrics, row: LedgerRow) -> None:
    billed = row.billed
    metrics.tokens.labels("before").inc(row.tokens_before)
    metrics.tokens.labels("after").inc(row.tokens_after)
    kinds = {"input": billed.input, "cache_read": billed.read, "cache_write": billed.written, "output": billed.output}
    for kind, tokens in kinds.items():
        metrics.upstream_tokens.labels(kind).inc(max(0, tokens))
    if row.checkpoint:
        metrics.checkpoints.inc()
    if row.is_truncated:
        metrics.truncations.inc()
    if row.over_budget:
        metrics.over_budget.inc()
