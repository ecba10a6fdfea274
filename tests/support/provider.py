"""A scriptable model provider on loopback, which speaks the three wire formats, streamed or not, and records requests.

    with Provider("first reply", Say(calls=[("expand", {"handle": "ab12"})]), Raw(429)) as provider:
        provider.model().chat([...])
        provider.requests[0].body

A step is a string, a `Say`, a `Raw`, or a function from the `Request` to one of those. When the script has run out,
`default` answers. The `provider` fixture is a running one: `provider.script(...)` adds steps. A `strict` one
refuses what a real provider would, and `listings` holds what it says of itself to a GET, by path.
"""

import json
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.streams import events
from support.wire import Rejected, signature, validate_request

from cogc.models.client import ChatModel


@dataclass
class Say:
    """A reply in the form that the request's path asks for. `usage` is (input, output), by default a count of words.

    It may also be a dict, which goes out as it is. With `thinks`, an Anthropic reply opens with signed thinking.
    """

    text: str = ""
    calls: list = field(default_factory=list)
    cut_off: bool = False
    usage: tuple | dict | None = None
    delay: float = 0
    thinks: bool = False


@dataclass
class Raw:
    """Any HTTP response. Status 0 drops the connection.

    `body` is bytes, a value to send as JSON, or an iterator of chunks, in which None breaks the reply off.
    """

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


_LISTINGS = ("/v1/models", "/props", "/api/ps", "/api/v0/models")
OVERFLOW = Raw(400, {"error": {"code": "context_length_exceeded", "message": "too many tokens"}})


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    method: str = "POST"
    data: bytes = field(default=b"", repr=False)
    connection: object = field(default=None, repr=False)

    @property
    def format(self):
        path = self.path.partition("?")[0]
        return "anthropic" if "/messages" in path else "responses" if "/responses" in path else "chat"

    @property
    def messages(self):
        return self.body.get("input" if self.format == "responses" else "messages")

    def is_hung_up(self):
        """Wait for the client to close its connection."""
        self.connection.settimeout(10)
        try:
            return self.connection.recv(1) == b""
        except OSError as error:
            return isinstance(error, ConnectionError)

    @property
    def text(self):
        """All the text that the model was shown."""
        return "\n".join(_texts([self.body.get("system"), self.messages]))


class Provider:
    def __init__(self, *steps, default="ok", strict=False):
        self.steps = deque(steps)
        self.default = default
        self.strict = strict
        self.listings = {}
        self.requests = []
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *steps):
        self.steps.extend(steps)

    def model(self, name="mock", **options):
        return ChatModel(name, base_url=self.url, **options)

    def answer(self, request):
        if request.method == "GET" and request.path in _LISTINGS:
            return Raw(200, self.listings[request.path]) if request.path in self.listings else Raw(404)
        self.requests.append(request)
        if self.strict:
            try:
                validate_request(request.format, request.body)
            except Rejected as error:
                return Raw(400, {"error": {"type": "invalid_request_error", "message": str(error)}})
        step = self.steps.popleft() if self.steps else self.default
        step = step(request) if callable(step) else step
        if isinstance(step, Raw):
            return step
        say = Say(step) if isinstance(step, str) else step
        self.closing.wait(say.delay)
        reply = self._reply(request, say)
        if request.body.get("stream"):
            return Raw(200, events(request.format, reply), {"Content-Type": "text/event-stream"})
        return Raw(200, reply)

    def _reply(self, request, say):
        usage = say.usage if isinstance(say.usage, tuple) else (len(request.text.split()), len(say.text.split()))
        form = {"chat": _openai, "responses": _responses, "anthropic": _anthropic}[request.format]
        reply = {"id": f"reply_{len(self.requests)}", "model": request.body.get("model")}
        reply |= form(say, len(self.requests), *usage)
        if say.thinks and request.format == "anthropic":
            signed = signature(request.messages, request.body.get("system"), request.body.get("tools"))
            reply["content"].insert(0, {"type": "thinking", "thinking": "", "signature": signed})
        return reply | ({"usage": say.usage} if isinstance(say.usage, dict) else {})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.close_connection = True
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, _json_or_empty(data), self.command, data, self.connection)
        response = self.server.provider.answer(request)
        if response.status and not self.server.provider.closing.is_set():
            with suppress(ConnectionError):
                (self._stream if isinstance(response.body, Iterator) else self._send)(response)

    do_GET = do_PUT = do_DELETE = do_POST

    def _send(self, response):
        data = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self._begin(response, {"Content-Length": len(data)})
        self.wfile.write(data)

    def _stream(self, response):
        self._begin(response, {"Transfer-Encoding": "chunked"})
        for chunk in response.body:
            if chunk is None:
                return
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def _begin(self, response, framing):
        self.send_response(response.status)
        usual = {"Content-Type": "application/json", "Connection": "close"}
        for name, value in (usual | framing | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


def _json_or_empty(data):
    try:
        body = json.loads(data)
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts([value.get("content"), value.get("text"), value.get("output")])


def _openai(say, turn, tokens_in, tokens_out):
    message = {"role": "assistant", "content": say.text}
    if say.calls:
        message["tool_calls"] = [
            {"id": f"call_{turn}_{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
            for n, (name, given) in enumerate(say.calls)
        ]
    finish = "length" if say.cut_off else "tool_calls" if say.calls else "stop"
    return {
        "object": "chat.completion",
        "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": tokens_in + tokens_out},
    }


def _responses(say, turn, tokens_in, tokens_out):
    text = [{"type": "output_text", "text": say.text, "annotations": []}]
    said = {"type": "message", "id": f"msg_{turn}", "role": "assistant", "status": "completed", "content": text}
    thought = {"type": "reasoning", "id": f"rs_{turn}", "summary": [], "encrypted_content": "gAAA"}
    calls = [
        {"type": "function_call", "call_id": f"call_{turn}_{n}", "name": name, "arguments": json.dumps(given)}
        for n, (name, given) in enumerate(say.calls)
    ]
    return {
        "object": "response",
        "created_at": 0,
        "status": "incomplete" if say.cut_off else "completed",
        "output": [thought] * say.thinks + [said] * bool(say.text) + calls,
        "usage": {"input_tokens": tokens_in, "output_tokens": tokens_out, "total_tokens": tokens_in + tokens_out},
    }


def _anthropic(say, turn, tokens_in, tokens_out):
    text = [{"type": "text", "text": say.text}] if say.text else []
    uses = [
        {"type": "tool_use", "id": f"toolu_{turn}_{n}", "name": name, "input": given}
        for n, (name, given) in enumerate(say.calls)
    ]
    return {
        "type": "message",
        "role": "assistant",
        "content": text + uses,
        "stop_reason": "max_tokens" if say.cut_off else "tool_use" if uses else "end_turn",
        "usage": {"input_tokens": tokens_in, "output_tokens": tokens_out},
    }
