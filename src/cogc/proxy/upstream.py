"""The one server that requests go to, and the relay of its replies."""

import asyncio
import json
import logging
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import aiohttp
from aiohttp import web
from yarl import URL

from cogc.models.transport import is_loopback
from cogc.proxy.access import RefusedError, error_response
from cogc.proxy.config import Config

Headers = list[tuple[str, str]]

_HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "trailer"}
    | {"transfer-encoding", "upgrade"}
)
# These describe the request as it reached the proxy, and the proxy has dealt with them.
_ANSWERED_HERE = ("host", "content-length", "expect", "origin")
_OF_THE_BODY = ("content-length", "content-type", "content-encoding")
_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "anthropic-version")
# A model's reply has no time limit: a slow model may say nothing for minutes, and the client decides how long to wait.
_CONNECT_SECONDS, _LISTING_SECONDS = 30, 3
# llama.cpp and vLLM close an idle connection after five seconds, losing a request sent just then, so cogc closes first.
_IDLE_SECONDS_LOCAL, _IDLE_SECONDS = 4, 30
# The most bytes in a header. Tokens from identity providers can exceed aiohttp's default of 8 kB.
LONGEST_HEADER = 64 << 10

_log = logging.getLogger("cogc")


class Upstream:
    def __init__(self, config: Config) -> None:
        self._base = URL(config.base_url)
        self._largest_message = config.settings.limits.request_bytes
        host = self._base.host or ""
        is_direct = is_loopback(host) or urllib.request.proxy_bypass(host)
        self._via = None if is_direct else urllib.request.getproxies().get(self._base.scheme)
        idle = _IDLE_SECONDS_LOCAL if config.is_local else _IDLE_SECONDS
        redirects = aiohttp.TraceConfig()
        redirects.on_request_redirect.append(_refuse_redirect)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=idle),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            # A cookie meant for one client must not go out with another's request.
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            auto_decompress=False,
            trace_configs=[redirects],
            max_field_size=LONGEST_HEADER,
        )

    async def close(self) -> None:
        await self._session.close()

    async def send(self, request: web.Request, headers: Headers, body: bytes) -> aiohttp.ClientResponse:
        """Returns once the reply's headers are in. A redirect is the client's to follow."""
        with self.reporting():
            return await self._session.request(
                request.method,
                self._url(request),
                headers=headers,
                data=body or None,
                allow_redirects=False,
                proxy=self._via,
            )

    async def ask(self, path: str, headers: Headers, about: Any = None, *, seconds: float = _LISTING_SECONDS) -> Any:
        """Fetch JSON from a path on upstream, using the API key in `headers`. It returns None on any failure.

        If `about` is given, it is sent as the JSON body of a POST.
        """
        keys = [(name, value) for name, value in headers if name.lower() in _KEY_HEADERS]
        method, url = "GET" if about is None else "POST", f"{self._base}{path}"
        try:
            async with (
                asyncio.timeout(seconds),
                self._session.request(
                    method, url, headers=keys, json=about, allow_redirects=False, proxy=self._via
                ) as reply,
            ):
                return json.loads(await reply.read()) if reply.status == 200 else None
        except (aiohttp.ClientError, TimeoutError, ValueError, RecursionError):
            return None

    async def tunnel(self, request: web.Request, headers: Headers) -> web.StreamResponse:
        """Relay a WebSocket as it is. The provider holds such a conversation's history, so it cannot be fitted."""
        offered = [name.strip() for name in request.headers.get("Sec-WebSocket-Protocol", "").split(",") if name]
        headers = [(name, value) for name, value in headers if not name.lower().startswith("sec-websocket-")]
        with self.reporting():
            try:
                far = await self._session.ws_connect(
                    self._url(request), headers=headers, protocols=offered, max_msg_size=0, proxy=self._via
                )
            except aiohttp.WSServerHandshakeError as error:
                # aiohttp keeps the refusal's headers, but not its body.
                refusal = error_response(RefusedError(max(400, error.status), "upstream refused the WebSocket"))
                refusal.headers.extend(end_to_end((error.headers or {}).items(), less=_OF_THE_BODY))
                return refusal
        async with far:
            near = web.WebSocketResponse(protocols=[far.protocol or ""], max_msg_size=self._largest_message)
            await near.prepare(request)
            await asyncio.gather(_pump(near, far), _pump(far, near))
        return near

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's own text is left out, since it may hold the URL, and some APIs take their key in the query.
            reason = getattr(error, "strerror", None) or type(error).__name__
            raise RefusedError(502, f"upstream {self._base} gave no reply ({reason}); check that it is up") from None

    def _url(self, request: web.Request) -> URL:
        """Only the path and query come from the request, and they cannot climb out of upstream's own path."""
        target = request.rel_url.raw_path_qs
        if not target.startswith("/") or ".." in request.path.replace("\\", "/").split("/"):
            raise RefusedError(400, "the request's path leads outside upstream's; remove any '..'")
        return URL(f"{self._base}{target}", encoded=True)


def end_to_end(headers: Iterable[tuple[str, str]], *, less: Iterable[str] = ()) -> Headers:
    headers = list(headers)
    listed = (
        each.strip().lower() for name, value in headers if name.lower() == "connection" for each in value.split(",")
    )
    dropped = _HOP_BY_HOP.union(listed, less)
    return [(name, value) for name, value in headers if name.lower() not in dropped]


def request_headers(request: web.Request, is_private: Callable[[str, str], bool]) -> Headers:
    return [each for each in end_to_end(request.headers.items(), less=_ANSWERED_HERE) if not is_private(*each)]


def whole_reply(reply: aiohttp.ClientResponse, body: bytes, added: Headers) -> web.Response:
    headers = end_to_end(reply.headers.items()) + added
    return web.Response(status=reply.status, reason=reply.reason, headers=headers, body=body)


async def relay(
    request: web.Request, reply: aiohttp.ClientResponse, added: Headers, watch: Callable[[bytes], None] | None = None
) -> web.StreamResponse:
    """Hand on each piece as it comes. If the client hangs up this is cancelled, which closes upstream's connection."""
    async with reply:
        headers = end_to_end(reply.headers.items()) + added
        response = web.StreamResponse(status=reply.status, reason=reply.reason, headers=headers)
        try:
            await response.prepare(request)
            async for piece in reply.content.iter_any():
                await response.write(piece)
                if watch:
                    watch(piece)
        except (aiohttp.ClientError, ConnectionError):
            # Ending the reply in the usual way would pass half an answer off as a whole one, so drop the connection.
            if request.transport and not request.transport.is_closing():
                _log.warning("upstream broke off its reply, so the client's connection was closed too")
                request.transport.close()
    return response


async def _refuse_redirect(*_: object) -> None:
    """aiohttp has no option against following a WebSocket's redirect, which would carry the key to another host."""
    raise RefusedError(502, "upstream redirects the WebSocket; give its new address as --upstream")


async def _pump(source: Any, sink: Any) -> None:
    code, reason = aiohttp.WSCloseCode.GOING_AWAY, ""
    try:
        while (message := await source.receive()).type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
            await (sink.send_str if message.type is aiohttp.WSMsgType.TEXT else sink.send_bytes)(message.data)
        if message.type is aiohttp.WSMsgType.CLOSE:
            code, reason = message.data or aiohttp.WSCloseCode.OK, message.extra or ""
    except ConnectionError:
        # The pump in the other direction sees the same failure, and closes the other side.
        return
    await sink.close(code=code, message=reason.encode())
