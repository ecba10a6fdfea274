"""The routes that are fitted, and where each keeps its history, system text and limits."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cogc.conversation.calls import is_expansion
from cogc.conversation.history import History
from cogc.conversation.wire import Format
from cogc.proxy.body import write_json


class Route(NamedTuple):
    format: Format
    # A token count gets the same rewrite as a real request, but commits nothing.
    only_counts: bool = False


# By the end of the path, since gateways put names of their own in front.
_ROUTES = {
    "/chat/completions": Route("chat"),
    "/chat/completions/input_tokens": Route("chat", only_counts=True),
    "/responses": Route("responses"),
    "/responses/input_tokens": Route("responses", only_counts=True),
    "/v1/messages": Route("anthropic"),
    "/v1/messages/count_tokens": Route("anthropic", only_counts=True),
}
_HISTORY_FIELDS = {"chat": "messages", "responses": "input", "anthropic": "messages"}
_SYSTEM_FIELDS = {"responses": "instructions", "anthropic": "system"}
_REPLY_LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
# With one of these, the provider holds the earlier turns or compacts them itself.
_HELD_BY = ("previous_response_id", "conversation", "thread", "compaction")
# Enough of a history's end to hold the newest calls and their results.
_NEWEST_MESSAGES = 12


def route_of(method: str, path: str) -> Route | None:
    return next((route for end, route in _ROUTES.items() if method == "POST" and path.endswith(end)), None)


@dataclass(frozen=True)
class ModelCall:
    """A request to a model."""

    route: Route
    body: dict[str, Any] = field(repr=False)
    messages: list[Any] = field(repr=False)

    @classmethod
    def read(cls, route: Route, body: Any) -> "ModelCall | None":
        """None if there is no history to fit. What to say to such a request is up to upstream."""
        given = body.get(_HISTORY_FIELDS[route.format]) if isinstance(body, dict) else None
        if route.format == "responses" and isinstance(given, str):
            given = [{"role": "user", "content": given}]
        return cls(route, body, given) if given and isinstance(given, list) else None

    def written_with(self, messages: list[Any]) -> bytes:
        return write_json(self.body | {_HISTORY_FIELDS[self.route.format]: messages})

    @property
    def model(self) -> str:
        return str(self.body.get("model") or "")

    @property
    def system(self) -> Any:
        return self.body.get(_SYSTEM_FIELDS[self.route.format]) if self.route.format in _SYSTEM_FIELDS else None

    @property
    def tools(self) -> Any:
        return self.body.get("tools") or self.body.get("functions") or None

    @property
    def reply_limit(self) -> int | None:
        limits = (self.body.get(name) for name in _REPLY_LIMITS)
        return next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)

    @property
    def user(self) -> str:
        """The end user that the request names, if any."""
        metadata = self.body.get("metadata")
        in_metadata = metadata.get("user_id") if isinstance(metadata, dict) else None
        names = (self.body.get("safety_identifier"), self.body.get("user"), in_metadata)
        return next((name for name in names if isinstance(name, str) and name.strip()), "")

    @property
    def is_server_held(self) -> bool:
        return any(self.body.get(name) for name in _HELD_BY) or any(map(_is_held, self.messages))

    @property
    def opening(self) -> int:
        """A hash of the first turn, by which this process finds what it has already read of the conversation."""
        turns = (each for each in self.messages if isinstance(each, dict) and each.get("role") == "user")
        content = next(turns, {}).get("content")
        # Only the texts, since clients move their cache markers.
        blocks = content if isinstance(content, list) else [content]
        return hash(tuple(str(block.get("text") if isinstance(block, dict) else block) for block in blocks))

    @property
    def is_retrieval(self) -> bool:
        """Whether the newest turn only fetches what cogc left out, so that without cogc it would not be sent."""
        newest = History()
        newest.follow(self.messages[-_NEWEST_MESSAGES:], lenient=True)
        turn = newest.messages[max(newest.turn_starts(0), default=0) :]
        calls = [part for message in turn for part in message.parts if part.kind == "call"]
        return bool(calls) and all(map(is_expansion, calls))


def _is_held(message: Any) -> bool:
    """Whether a message stands for turns that only the provider can read, so that a fold would lose them."""
    if not isinstance(message, dict):
        return False
    if message.get("type") == "item_reference":
        return True
    content = message.get("content")
    return isinstance(content, list) and any(isinstance(b, dict) and b.get("type") == "compaction" for b in content)
