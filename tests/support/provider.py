"""A scriptable model provider on loopback, which speaks OpenAI Chat and Anthropic Messages and records requests.

    with Provider("first reply", Say(calls=[("expand", {"handle": "ab12"})]), Raw(429)) as provider:
        provider.model().chat([...])
        provider.requests[0].body

A step is a string, a `Say`, a `Raw`, or a function from the `Request` to one of those. When the script has run out,
`default` answers. The `provider` fixture is a running one: `provider.script(...)` adds steps.
"""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cogc.models.client import ChatModel


@dataclass
class Say:
    """A reply in the form that the request's path asks for. `usage` is (input, output), by default a count of words."""

    text: str = ""
    calls: list = field(default_factory=list)
    cut_off: bool = False
    usage: tuple | None = None
    delay: float = 0


@dataclass
class Raw:
    """Any HTTP response. `body` is bytes, or a value to send as JSON. Status 0 drops the connection."""

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


OVERFLOW = Raw(400, {"error": {"code": "context_length_exceeded", "message": "too many tokens"}})


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """All the text that the model was shown."""
        return "\n".join(_texts([self.body.get("system"), self.body.get("messages")]))


class Provider:
    def __init__(self, *steps, default="ok"):
        self.steps = deque(steps)
        self.default = default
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
        self.requests.append(request)
        step = self.steps.popleft() if self.steps else self.default
        step = step(request) if callable(step) else step
        if isinstance(step, Raw):
            return step
        say = Say(step) if isinstance(step, str) else step
        self.closing.wait(say.delay)
        usage = say.usage or (len(request.text.split()), len(say.text.split()))
        form = _anthropic if request.path.partition("?")[0].endswith("/messages") else _openai
        return Raw(200, {"id": "reply", "model": request.body.get("model")} | form(say, len(self.requests), *usage))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.provider.answer(Request(self.path, headers, body))
        if not response.status or self.server.provider.closing.is_set():
            return
        data = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(data)} | response.headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts([value.get("content"), value.get("text")])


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
