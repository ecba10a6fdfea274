"""The HTTP server: check who is calling, route, and drain on the way out."""

import asyncio
import logging
import signal
from collections import defaultdict
from collections.abc import AsyncIterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from datetime import timedelta
from functools import partial
from urllib.parse import urlsplit

from aiohttp import web

from cogc.billing.bill import Totals
from cogc.errors import CogcError
from cogc.proxy.access import Guard, RefusedError, error_response, safe_line, split_token
from cogc.proxy.body import Intake, inflate, write_json
from cogc.proxy.budgets import Budgets
from cogc.proxy.config import Config
from cogc.proxy.conversations import Conversations
from cogc.proxy.exchange import Exchange, Parts, lane_of
from cogc.proxy.ledger import Ledger
from cogc.proxy.metrics import Metrics
from cogc.proxy.page import proxy_page
from cogc.proxy.routes import route_of
from cogc.proxy.services import SERVICES
from cogc.proxy.stores import ImpatientStore, ShadowStore
from cogc.proxy.upstream import LONGEST_HEADER, Upstream, relay, request_headers
from cogc.store.store import Store
from cogc.store.upkeep import tenants

# The fitting threads for each size class of requests. They compete with the event loop for the GIL, so they are few,
# unless they mostly wait for a model.
_FITTERS, _FITTERS_WITH_MODEL = 2, 16
# The threads for the page and the `/cogc/` services.
_COMPILERS = 2
_BACKLOG = 1024
_HUNG_UP = 499
# Shadow mode forgets a conversation that has been idle for this long.
_SHADOW_IDLE = timedelta(hours=6)
PAGE_PATH = "/cogc/"
_PAGE_HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY", "Cross-Origin-Resource-Policy": "same-origin"}

_log = logging.getLogger("cogc")
# aiohttp's log is silenced, since it quotes the line of a malformed request, which may hold a key.
_silent = logging.Logger("cogc.http", logging.CRITICAL)


class Proxy:
    def __init__(self, parts: Parts, compilers: Executor, guard: Guard) -> None:
        self._parts, self._compilers, self._guard = parts, compilers, guard
        self._intake = Intake(parts.config.settings.limits)
        self._in_flight, self._is_draining = 0, False
        parts.metrics.in_flight.set_function(lambda: self._in_flight)
        # The base URL for the owner's clients. It holds a token where the system cannot tell who is calling.
        self.url = ""

    @property
    def page_url(self) -> str:
        return self.url + PAGE_PATH

    def totals(self) -> Totals:
        """What the requests that this proxy has answered cost, with cogc and without."""
        return self._parts.ledger.totals

    @property
    def window_text(self) -> str:
        return self._parts.ledger.window_text

    async def handle(self, request: web.Request) -> web.StreamResponse:
        status = _HUNG_UP
        token, request = split_token(request)
        self._in_flight += 1
        try:
            response = await self._answer(request, token)
            status = response.status
            if self._is_draining:
                response.force_close()
            return response
        finally:
            self._in_flight -= 1
            self._intake.release(request)
            self._parts.metrics.requests.labels(_route_label(request), status).inc()

    async def before_reply(self, request: web.Request, response: web.StreamResponse) -> None:
        self._intake.release(request)
        if self._guard.allows_origin(request):
            response.headers["Access-Control-Allow-Origin"] = request.headers["Origin"]
            response.headers["Access-Control-Expose-Headers"] = "*"
            response.headers.add("Vary", "Origin")

    async def drain(self) -> None:
        """Refuse new requests, and give those under way time to end."""
        self._is_draining = True
        with suppress(TimeoutError):
            async with asyncio.timeout(self._parts.config.settings.proxy.drain_seconds):
                while self._in_flight:
                    await asyncio.sleep(0.02)
        if self._in_flight:
            _log.warning(f"requests cut off after proxy.drain_seconds: {self._in_flight}")

    async def _answer(self, request: web.Request, token: str) -> web.StreamResponse:
        try:
            return await self._route(request, token)
        except CogcError as error:
            if isinstance(error, RefusedError):
                _log.warning(safe_line(f"{error.status}: {error}"))
            return error_response(error)
        except Exception as error:  # noqa: BLE001 - the client gets an answer, and the log no traceback with content
            self._parts.metrics.failures.inc()
            _log.error(fault := safe_line(f"internal fault: {type(error).__name__}: {error}"))
            return error_response(CogcError(fault))

    async def _route(self, request: web.Request, token: str) -> web.StreamResponse:
        parts = self._parts
        self._guard.check_source(request)
        if self._is_draining:
            raise RefusedError(503, "the proxy is stopping; send the request again")
        if request.path == "/healthz":
            return web.json_response({"status": "ok"})
        if request.path == "/favicon.ico":
            # A browser that shows the page asks for this, and upstream should not hear of it.
            return web.Response(status=204)
        if request.method == "OPTIONS" and "Origin" in request.headers:
            return _preflight(request)
        if request.method == "GET" and request.path in (PAGE_PATH, PAGE_PATH.rstrip("/")):
            return await self._page(request, token)
        tenant = self._guard.tenant(request, token)
        if request.path == "/metrics":
            return web.Response(body=parts.metrics.text(), headers={"Content-Type": "text/plain; version=0.0.4"})
        if request.path.startswith("/cogc/"):
            return await self._serve(request, tenant)
        headers = request_headers(request, self._guard.is_private)
        if request.headers.get("Upgrade", "").lower() == "websocket":
            if not parts.config.websockets:
                return error_response(RefusedError(426, "a WebSocket cannot be fitted; send the request over HTTP"))
            return await parts.upstream.tunnel(request, headers)
        if route := route_of(request.method, request.path):
            return await Exchange(parts, request, route, tenant, headers, await self._intake.read(request)).run()
        return await relay(request, await parts.upstream.send(request, headers, await self._intake.read(request)), [])

    async def _page(self, request: web.Request, token: str) -> web.Response:
        """The page of the caller's tenant. No other page may read it, even one that may call the proxy."""
        if "Origin" in request.headers:
            raise RefusedError(403, "scripts may not read this page; open it in a browser")
        try:
            store = self._parts.store.scoped(self._guard.tenant(request, token))
        except RefusedError as error:
            refusal = error_response(error)
            refusal.headers["WWW-Authenticate"] = 'Basic realm="cogc: give your token as the password"'
            return refusal
        work = partial(proxy_page, store, self._parts.config.settings, request.query)
        text = await asyncio.get_running_loop().run_in_executor(self._compilers, work)
        return web.Response(text=text, content_type="text/html", headers=_PAGE_HEADERS)

    async def _serve(self, request: web.Request, tenant: str) -> web.Response:
        if (service := SERVICES.get(request.path)) is None or request.method != "POST":
            raise RefusedError(405 if service else 404, f"send a POST to one of {', '.join(SERVICES)}")
        config, store, data = self._parts.config, self._parts.store.scoped(tenant), await self._intake.read(request)

        def answer() -> bytes:
            plain = inflate(data, request.headers.get("Content-Encoding", ""), config.settings.limits)
            return write_json(service(plain, config, store))

        body = await asyncio.get_running_loop().run_in_executor(self._compilers, answer)
        return web.Response(body=body, content_type="application/json")


def serve(config: Config, store: Store) -> None:
    """Run until SIGTERM or Ctrl-C, then drain. A second signal ends the process at once."""
    asyncio.run(_until_signalled(config, store))


@asynccontextmanager
async def running(config: Config, store: Store) -> AsyncIterator[Proxy]:
    """A proxy that is listening, and drains when the block ends."""
    store = ImpatientStore.of(store)
    async with AsyncExitStack() as stack:
        plans: Store = store
        if config.shadow:
            plans = stack.enter_context(closing(ShadowStore.empty()))
            stack.callback(asyncio.create_task(_forget_idle(plans)).cancel)
        conversations = Conversations(config, plans)
        if config.warms_up:
            conversations.warm_up()
        uses_model = config.settings.conversation.model or config.settings.memory.model
        at_once = _FITTERS_WITH_MODEL if uses_model else _FITTERS
        threads = at_once * (lane_of(config.settings.limits.request_bytes) + 1)
        fitters, compilers, recorder = (stack.enter_context(ThreadPoolExecutor(n)) for n in (threads, _COMPILERS, 1))
        upstream = Upstream(config)
        stack.push_async_callback(upstream.close)
        budgets, ledger = Budgets(config, upstream), Ledger(config.settings, recorder)
        lanes = defaultdict[int, asyncio.Semaphore](lambda: asyncio.Semaphore(at_once))
        parts = Parts(config, store, upstream, budgets, conversations, Metrics(), ledger, fitters, lanes)
        guard = Guard(config)
        proxy = Proxy(parts, compilers, guard)

        runner = _runner(proxy)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        site = await _listen(runner, config)
        host, port = runner.addresses[0][:2]
        proxy.url = f"http://{f'[{host}]' if ':' in host else host}:{port}{guard.owners_path}"
        yield proxy
        await site.stop()
        await proxy.drain()


async def _until_signalled(config: Config, store: Store) -> None:
    stop, loop, numbers = asyncio.Event(), asyncio.get_running_loop(), (signal.SIGINT, signal.SIGTERM)

    def on_signal(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(stop.set)

    for number in numbers:
        signal.signal(number, on_signal)
    async with running(config, store) as proxy:
        work = f"{'measuring' if config.shadow else 'fitting'} for {config.base_url}"
        # An address with a token in it cannot be guessed, so even a quiet proxy prints it.
        level = logging.WARNING if urlsplit(proxy.url).path else logging.INFO
        _log.log(level, f"listening on {proxy.url}, {work}; its page is {proxy.page_url}")
        await stop.wait()
        _log.info("stopping once the requests under way have ended")


def _runner(proxy: Proxy) -> web.AppRunner:
    app = web.Application()
    app.router.add_route("*", r"/{path:[\s\S]*}", proxy.handle)
    app.on_response_prepare.append(proxy.before_reply)
    return web.AppRunner(
        app,
        # A client that hangs up cancels its handler, and with it the request to upstream.
        handler_cancellation=True,
        # This can be short, since `Proxy.drain` has already waited for the requests.
        shutdown_timeout=0.1,
        auto_decompress=False,
        max_field_size=LONGEST_HEADER,
        access_log=None,
        logger=_silent,
    )


async def _listen(runner: web.AppRunner, config: Config) -> web.TCPSite:
    site = web.TCPSite(runner, config.host, config.port, backlog=_BACKLOG)
    try:
        await site.start()
    except OSError as error:
        raise CogcError(f"cannot listen on {config.host}:{config.port}: {error.strerror}; change --port") from None
    return site


async def _forget_idle(plans: Store) -> None:
    while True:
        await asyncio.sleep(_SHADOW_IDLE.total_seconds())
        for tenant in tenants(plans.database):
            await asyncio.to_thread(plans.scoped(tenant).purge, older_than=_SHADOW_IDLE)


def _preflight(request: web.Request) -> web.Response:
    """A browser asks this without a token, and only an allowed origin gets this far."""
    asked = {name: request.headers.get(f"Access-Control-Request-{name}", "") for name in ("Method", "Headers")}
    allowed = {"Access-Control-Allow-Methods": asked["Method"], "Access-Control-Allow-Headers": asked["Headers"]}
    return web.Response(status=204, headers=allowed)


def _route_label(request: web.Request) -> str:
    if route := route_of(request.method, request.path):
        return "count" if route.only_counts else route.format
    return request.path if request.path in (*SERVICES, "/healthz", "/metrics", PAGE_PATH) else "other"
