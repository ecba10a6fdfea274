"""What goes through the proxy untouched: bytes, streams, errors, headers and hang-ups."""

import asyncio
import gzip
import http.client
import json
import threading
from queue import Queue

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LoopbackServer
from support.agent import Agent, log
from support.provider import Provider, Raw
from support.proxy import PATHS, body_of

from cogc.proxy import body
from cogc.proxy.conversations import Conversations

CHAT, SSE = PATHS["chat"], {"Content-Type": "text/event-stream"}
HELLO = {"model": "mock", "messages": [{"role": "user", "content": "Hello."}], "stream": True}


@pytest.mark.parametrize(
    ("path", "data"),
    [
        (CHAT, b'{ "messages" : [{"role":"user","content":"caf\\u00e9 \\/"}],\n"model":"m", "top_p":1.10 }'),
        (PATHS["responses"], b'{"input": "Hello.",  "model": "m"}'),
        (PATHS["anthropic"], b'{"messages": [{"role": "user", "content": "cut \\ud83d"}, 7, {"role": "new"}]}'),
        (CHAT, b'{"messages": [{"role": "user", "content": "x"}], "tools": 7}'),
        (CHAT, b'{"messages": "none"}'),
        (CHAT, b'{"messages": [{"role": "us'),
        (CHAT, b"\xff\xfe\x00"),
        (CHAT, b"[]"),
        (CHAT, b""),
    ],
)
def test_a_request_that_needs_no_change_or_cannot_be_read_goes_on_as_the_same_bytes(path, data, serve, provider):
    provider.script(Raw(200, b"{}"))
    assert serve().call(path, data).status == 200
    assert provider.requests[0].data == data


def test_a_changed_request_keeps_its_numbers_and_key_order(serve, provider):
    numbers = '{"z":9007199254740993,"y":1.10,"x":1e-7,"w":-0,"v":1E400,"u":"00420","t":null,"s":"\\ud83d","r":%s}'
    numbers %= "7" * 120
    use = f'{{"role":"assistant","content":[{{"type":"tool_use","id":"a","name":"jobs","input":{numbers}}}]}}'
    result = f'{{"extra":{numbers},"type":"tool_result","tool_use_id":"a","content":"TEXT"}}'
    messages = f'[{{"role":"user","content":"Go 缓存."}},{use},{{"role":"user","content":[{result}]}}]'
    before, after = f'{{"top_p":0.50,"messages":{messages},"model":"m","new":{numbers}}}'.encode().split(b'"TEXT"')

    serve(budget=3000).call(PATHS["anthropic"], before + json.dumps(log(1, 900)).encode() + after)

    sent = provider.requests[0].data
    assert sent.startswith(before) and sent.endswith(after) and len(sent) < len(log(1, 900)) / 5


@pytest.mark.parametrize(("encoding", "codec"), [("gzip", gzip), ("zstd", body.zstd)])
def test_a_compressed_request_is_fitted_or_else_left_compressed(encoding, codec, serve, provider):
    proxy, agent = serve(budget=3000), Agent().user("Go.")
    small = codec.compress(json.dumps(body_of(agent)).encode())
    large = codec.compress(json.dumps(body_of(agent.work(1, 900))).encode())
    for data in (small, large):
        proxy.call(CHAT, data, {"Content-Encoding": encoding})
    kept, fitted = provider.requests
    assert (kept.data, kept.headers["content-encoding"]) == (small, encoding)
    assert "content-encoding" not in fitted.headers and "[cogc" in fitted.text


@pytest.mark.parametrize("path", [CHAT, "/v1/completions"])
def test_a_stream_arrives_byte_for_byte_before_upstream_goes_on(path, serve, provider):
    pieces = [b": ping\r\n\r\n", b'event: novel\ndata: {not json "usage"\n\n', b'data: "\xe7\xbc', b'\x93"\n\n']
    received = threading.Semaphore(0)

    def stream():
        for piece in pieces:
            yield piece
            assert received.acquire(timeout=10)

    provider.script(Raw(200, stream(), SSE))
    response = serve().open(path, HELLO).getresponse()
    for piece in pieces:
        assert response.read(len(piece)) == piece
        received.release()
    assert response.read() == b""


@pytest.mark.parametrize("status", [400, 401, 429, 529])
def test_upstreams_error_reaches_the_client_whole(status, serve, provider):
    provider.script(Raw(status, b'{"error":  "slow down"}', {"Retry-After": "7", "Request-Id": "r1"}))
    response = serve().call(CHAT, HELLO)
    assert (response.status, response.data) == (status, b'{"error":  "slow down"}')
    assert (response.headers["Retry-After"], response.headers["Request-Id"], len(provider.requests)) == ("7", "r1", 1)


def test_other_routes_pass_through_with_their_method_query_headers_and_encoding(serve, provider):
    packed = gzip.compress(b"reply")
    provider.default = Raw(201, packed, {"Content-Encoding": "gzip", "Set-Cookie": "session=1"})
    proxy, long = serve(f"{provider.origin}/team/v1/", budget=500), body_of(Agent().user("Go.").work(1, 900))
    headers = {
        "anthropic-beta": "a,b",
        "Accept-Encoding": "gzip",
        "Connection": "x-hop",
        "X-Hop": "1",
        "X-Cogc-Scope": "s",
    }

    response = proxy.call("/v1/files/a%2Fb?x=1%202&x=3", b"\x00\x01", headers, "PUT")
    for path in ("/v1/completions", "/v1/threads/t1/messages"):
        proxy.call(path, long)

    put, *others = provider.requests
    assert (response.status, response.data, response.headers["Set-Cookie"]) == (201, packed, "session=1")
    assert (put.method, put.path, put.data) == ("PUT", "/team/v1/files/a%2Fb?x=1%202&x=3", b"\x00\x01")
    expected = {"anthropic-beta": "a,b", "accept-encoding": "gzip", "content-length": "2"}
    assert put.headers == expected | {"host": provider.origin.removeprefix("http://")}
    assert [(each.body, "cookie" in each.headers) for each in others] == [(long, False)] * 2


@pytest.mark.parametrize("is_streaming", [False, True])
def test_a_client_that_hangs_up_cancels_upstream(is_streaming, serve, provider):
    seen = Queue()

    def stream(request):
        yield b"data: 1\n\n"
        seen.put(request.is_hung_up())

    def answer(request):
        seen.put("asked")
        return Raw(200, stream(request), SSE) if is_streaming else seen.put(request.is_hung_up()) or Raw(0)

    provider.script(answer)
    connection = serve().open(CHAT, HELLO)
    assert seen.get(timeout=20) == "asked"
    if is_streaming:
        connection.getresponse().read(9)
    connection.close()
    assert seen.get(timeout=20) is True


def test_a_stream_that_upstream_breaks_off_does_not_look_complete(serve, provider):
    provider.script(Raw(200, iter([b"data: 1\n\n", None]), SSE))
    with pytest.raises(http.client.IncompleteRead) as error:
        serve().call(CHAT, HELLO)
    assert error.value.partial == b"data: 1\n\n"


def test_an_upstream_that_gives_no_reply_is_a_502_that_names_it(serve, provider):
    provider.script(Raw(0))
    response = serve().call(f"{CHAT}?key=hidden", HELLO)
    assert response.status == 502 and provider.origin.encode() in response.data and b"hidden" not in response.data


def test_a_redirect_is_relayed_and_not_followed(serve, provider):
    with Provider() as elsewhere:
        proxy, provider.default = serve(), Raw(307, headers={"Location": elsewhere.origin + CHAT})
        assert proxy.call(CHAT, HELLO).status == 307
        assert proxy.call(PATHS["responses"], None, {"Upgrade": "websocket"}).status == 502
        assert not elsewhere.requests


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_small_request_is_served_while_long_ones_are_being_fitted(is_packed, serve, monkeypatch):
    entered, may_end, fit = threading.Event(), threading.Event(), Conversations.fit

    def slow(self, call, *rest):
        if call.model == "slow":
            entered.set()
            may_end.wait(60)
        return fit(self, call, *rest)

    monkeypatch.setattr(Conversations, "fit", slow)
    proxy = serve()
    long = body_of(Agent().user("word " * 20_000), model="slow")
    request = (gzip.compress(json.dumps(long).encode()), {"Content-Encoding": "gzip"}) if is_packed else (long,)
    waiting = [proxy.open(CHAT, *request) for _ in range(6)]
    assert entered.wait(20) and proxy.call(CHAT, HELLO).status == proxy.call("/healthz").status == 200
    may_end.set()
    assert all(each.getresponse().headers["X-Cogc-Fits"] == "true" for each in waiting)


def test_a_websocket_can_be_refused_so_that_the_client_uses_http(serve, provider):
    assert serve(websockets=False).call(PATHS["responses"], None, {"Upgrade": "websocket"}).status == 426
    assert not provider.requests


def test_a_websocket_is_relayed_both_ways(serve):
    async def echo(request):
        socket = web.WebSocketResponse(protocols=["v2"])
        await socket.prepare(request)
        await socket.send_str(f"{request.headers['Authorization']} {await socket.receive_str()}")
        await socket.send_bytes(await socket.receive_bytes())
        await socket.close(code=4001, message=b"done")
        return socket

    async def talk():
        app = web.Application()
        app.router.add_get("/v1/responses", echo)
        async with LoopbackServer(app) as server, aiohttp.ClientSession(headers={"Authorization": "k"}) as session:
            url = serve(str(server.make_url(""))).url
            with pytest.raises(aiohttp.WSServerHandshakeError, match="404"):
                await session.ws_connect(f"{url}/v1/none")
            socket = await session.ws_connect(f"{url}/v1/responses", protocols=["v1", "v2"])
            await socket.send_str("create")
            await socket.send_bytes(b"\x00")
            return socket.protocol, *[(await socket.receive(10)).data for _ in range(3)]

    assert asyncio.run(talk()) == ("v2", "k create", b"\x00", 4001)


def test_a_refused_websocket_keeps_upstreams_status_and_headers(serve, provider):
    provider.script(Raw(429, b"slow down", {"Retry-After": "7"}))
    response = serve().call(PATHS["responses"], None, {"Upgrade": "websocket"})
    assert (response.status, response.headers["Retry-After"]) == (429, "7") and json.loads(response.data)["error"]


def test_bodies_count_against_a_total_until_their_reply_begins(serve, provider, monkeypatch):
    monkeypatch.setenv("COGC_LIMITS_REQUEST_BYTES", "100")
    monkeypatch.setattr(body, "_LARGEST_AT_ONCE", 1)
    asked, may_begin = threading.Event(), threading.Event()

    def stream():
        yield b"data: 1\n\n"
        provider.closing.wait(20)

    provider.script(lambda _: asked.set() or (may_begin.wait(20) and Raw(200, stream(), SSE)))
    proxy = serve()
    waiting = proxy.open(CHAT, HELLO)
    assert asked.wait(20) and proxy.call(CHAT, HELLO).status == 503
    may_begin.set()
    with waiting.getresponse() as begun:
        assert (begun.status, proxy.call(CHAT, HELLO).status) == (200, 200)
    waiting.close()


def test_a_zstd_body_is_limited_by_what_it_unpacks_to(serve, provider, monkeypatch):
    monkeypatch.setenv("COGC_LIMITS_REQUEST_BYTES", "10000")
    proxy, packed = serve(), body.zstd.compress(b" " * 1_000_000)
    assert proxy.call(CHAT, packed, {"Content-Encoding": "zstd"}).status == 413
    assert "as it is" in proxy.call(CHAT, packed[:8], {"Content-Encoding": "zstd"}).headers["X-Cogc-Warning"]
