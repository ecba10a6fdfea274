"""The routes that are fitted, and where each keeps its history, system text and limits."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple

from cogc.conversation.fitted import Fitted
from cogc.conversation.history.history import History
from cogc.conversation.history.tools import Toolbox
from cogc.conversation.history.wire import Format
from cogc.proxy.body import read_json, write_json
from cogc.proxy.ollama import with_call_ids, without_given_ids
from cogc.settings import Limits
from cogc.text.strings import to_bytes


class Route(NamedTuple):
    format: Format
    # Whether the route only counts tokens. Such a request is fitted like a real one, but nothing is stored.
    only_counts: bool = False
    # Whether the provider answers with its own summary of the history.
    summarises: bool = False
    is_ollamas: bool = False

    def overflow(self, message: str) -> dict[str, Any]:
        """The provider's error body for a request that is too long. Clients recognise it by its code or wording."""
        if self.is_ollamas:
            return {"error": message}
        if self.format == "anthropic":
            return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
        error = {"type": "invalid_request_error", "param": _HISTORY_FIELDS[self.format]}
        return {"error": error | {"code": "context_length_exceeded", "message": message}}


# Routes are matched by the end of the path, since gateways add prefixes of their own.
_ROUTES = {
    "/chat/completions": Route("chat"),
    "/chat/completions/input_tokens": Route("chat", only_counts=True),
    "/responses": Route("responses"),
    "/responses/compact": Route("responses", summarises=True),
    "/responses/input_tokens": Route("responses", only_counts=True),
    "/v1/messages": Route("anthropic"),
    "/v1/messages/count_tokens": Route("anthropic", only_counts=True),
    "/api/chat": Route("chat", is_ollamas=True),
}
_HISTORY_FIELDS = {"chat": "messages", "responses": "input", "anthropic": "messages"}
_SYSTEM_FIELDS = {"responses": "instructions", "anthropic": "system"}
_REPLY_LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
_SCHEMA_FIELDS = ("response_format", "text", "output_config", "output_format")
# If a body has one of these fields, the provider holds the earlier turns or compacts them itself.
_HELD_BY = ("previous_response_id", "conversation", "thread", "compaction")
# Enough of a history's end to hold the newest calls and their results.
_NEWEST_MESSAGES = 12
# Enough of a history's start to hold the task, which clients send after their notes on the project.
_OPENING_MESSAGES = 8
_NAME_LENGTH = 8
_HANDLE = re.compile(r"\b[0-9a-f]{8,64}\b(?::\d{1,9}(?:-\d{1,9})?)?")
_MOST_HANDLES = 20
_SYSTEM_ROLES = ("system", "developer")
# Matches the JSON keys of content whose tokens cogc can only estimate: encrypted reasoning, pictures and files.
_ESTIMATED = re.compile(
    rb'"(?:encrypted_content|signature|redacted_thinking|image(?:s|_url)?|document|(?:input_)?file)"'
)


def route_of(method: str, path: str) -> Route | None:
    return next((route for end, route in _ROUTES.items() if method == "POST" and path.endswith(end)), None)


@dataclass(frozen=True)
class ModelCall:
    route: Route
    body: dict[str, Any] = field(repr=False)
    messages: list[Any] = field(repr=False)
    # The size of the decompressed body in bytes.
    size: int
    has_estimates: bool

    @classmethod
    def read(cls, route: Route, data: bytes, limits: Limits) -> "ModelCall | None":
        """Parse a body. It returns None if there is no history to fit, and upstream then answers the request."""
        body = read_json(data, limits)
        given = body.get(_HISTORY_FIELDS[route.format]) if isinstance(body, dict) else None
        if route.format == "responses" and isinstance(given, str):
            given = [{"role": "user", "content": given}]
        if not given or not isinstance(given, list):
            return None
        return cls(
            route, body, with_call_ids(given) if route.is_ollamas else given, len(data), bool(_ESTIMATED.search(data))
        )

    def changes(self, fitted: Fitted, later: Sequence[Any] = ()) -> dict[str, Any]:
        """The fields of the body that fitting has changed. `later` messages follow the fitted ones as they are."""
        changes: dict[str, Any] = {}
        if (messages := [*fitted.messages, *later]) != self.messages:
            changes[_HISTORY_FIELDS[self.route.format]] = (
                without_given_ids(messages) if self.route.is_ollamas else messages
            )
        if fitted.system != self.system:
            changes[_SYSTEM_FIELDS[self.route.format]] = fitted.system
        if fitted.tools != self.tools:
            changes[self._tools_field] = fitted.tools[: len(fitted.tools) - len(self._reply_schemas)]
        return changes

    def written_with(self, changes: dict[str, Any], reply_limit: int | None = None) -> bytes:
        """The body with these fields changed, and with a lower limit on the reply if one is given."""
        limits: dict[str, Any] = {name: reply_limit for name in _REPLY_LIMITS if reply_limit and self.body.get(name)}
        match self.body.get("thinking"):
            case {"budget_tokens": int(tokens), **rest} if reply_limit and tokens >= reply_limit:
                limits["thinking"] = rest | {"budget_tokens": reply_limit // 2}
        return write_json(self.body | changes | limits)

    @property
    def model(self) -> str:
        return str(self.body.get("model") or "")

    @property
    def system(self) -> Any:
        return self.body.get(_SYSTEM_FIELDS[self.route.format]) if self.route.format in _SYSTEM_FIELDS else None

    @property
    def tools(self) -> Any:
        """The tool definitions, and then the reply's schema, which providers put into the prompt too."""
        tools = self.body.get(self._tools_field) or []
        return [*tools, *self._reply_schemas] if isinstance(tools, list) else tools

    @property
    def _tools_field(self) -> str:
        return "tools" if self.body.get("tools") else "functions"

    @property
    def _reply_schemas(self) -> list[Any]:
        return [value for name in _SCHEMA_FIELDS if "schema" in str(value := self.body.get(name))]

    @property
    def tool_choice(self) -> Any:
        return self.body.get("tool_choice") or self.body.get("function_call")

    @property
    def window(self) -> int | None:
        """The window that the request sets with `num_ctx`, which only Ollama's native API allows."""
        return self._option("num_ctx")

    def _option(self, name: str) -> int | None:
        options = self.body.get("options") if self.route.is_ollamas else None
        value = options.get(name) if isinstance(options, dict) else None
        return int(value) if isinstance(value, int | float) and 1 <= value < math.inf else None

    @property
    def reply_limit(self) -> int | None:
        limits = (self._option("num_predict"), *map(self.body.get, _REPLY_LIMITS))
        return next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)

    @property
    def thinks_manually(self) -> bool:
        return isinstance(thinking := self.body.get("thinking"), dict) and thinking.get("type") == "enabled"

    @property
    def end_user(self) -> str:
        metadata = self.body.get("metadata")
        in_metadata = metadata.get("user_id") if isinstance(metadata, dict) else None
        names = (self.body.get("safety_identifier"), self.body.get("user"), in_metadata)
        return next((name for name in names if isinstance(name, str) and name.strip()), "")

    @property
    def is_server_held(self) -> bool:
        return any(self.body.get(name) for name in _HELD_BY) or any(map(_is_held, self.messages))

    def name(self, session: str) -> str:
        """A name for the conversation, from the client's session id and the user's first turn."""
        return hashlib.sha256(to_bytes("\0".join([session, *self._opening_texts("user")]))).hexdigest()[:_NAME_LENGTH]

    @property
    def client_texts(self) -> list[str]:
        """The texts that the client sends before the task. The task is the last user text before the first reply."""
        return [*_texts(self.system), *self._opening_texts(*_SYSTEM_ROLES), *self._opening_texts("user")[:-1]]

    def _opening_texts(self, *roles: str) -> list[str]:
        start = (each for each in self.messages[:_OPENING_MESSAGES] if isinstance(each, dict) and "role" in each)
        opening = takewhile(lambda each: each["role"] in (*_SYSTEM_ROLES, "user"), start)
        return [text for each in opening if each["role"] in roles for text in _texts(each.get("content"))]

    def asks_for_summary(self, toolbox: Toolbox) -> bool:
        """Whether the client is compacting its own history with this request."""
        first = self.messages[0] if isinstance(self.messages[0], dict) else {}
        turns = (each for each in reversed(self.messages) if isinstance(each, dict))
        last = next((each for each in turns if each.get("role") not in _SYSTEM_ROLES), {})
        if self.route.summarises or last.get("type") == "compaction_trigger":
            return True
        prompts = [
            self.system,
            first.get("content") if first.get("role") in _SYSTEM_ROLES else None,
            last.get("content") if last.get("role") == "user" else None,
        ]
        return any(toolbox.asks_for_summary(text) for prompt in prompts for text in _texts(prompt))

    def expansions(self, toolbox: Toolbox) -> tuple[tuple[str, ...], bool]:
        """The handles that the newest turn expands, and whether all its calls are such expansions."""
        newest = History()
        newest.follow(self.messages[-_NEWEST_MESSAGES:], lenient=True)
        turn = newest.messages[max(newest.turn_starts(0), default=0) :]
        calls = [call for message in turn for call in message.calls]
        expanding = [call for call in calls if toolbox.use(call).is_expansion]
        handles = dict.fromkeys(handle for call in expanding for handle in _HANDLE.findall(call.text))
        return tuple(handles)[:_MOST_HANDLES], len(calls) == len(expanding) > 0


def _texts(content: Any) -> list[str]:
    """The texts of a message's content, without the cache markers that clients move about."""
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return [text for text in texts if isinstance(text, str)]


def _is_held(message: Any) -> bool:
    """Whether a message stands for turns that only the provider can read, so that a fold would lose them."""
    if not isinstance(message, dict):
        return False
    if message.get("type") == "item_reference":
        return True
    content = message.get("content")
    return isinstance(content, list) and any(isinstance(b, dict) and b.get("type") == "compaction" for b in content)
