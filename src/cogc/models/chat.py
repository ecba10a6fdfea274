"""What cogc needs of a chat model. Messages and tools are in OpenAI Chat form, whoever the provider is."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import msgspec

from cogc.errors import ModelError

Json = Mapping[str, Any]

_FENCE = re.compile(r"```(?:json)?")


class Usage(msgspec.Struct, frozen=True):
    """Tokens as the provider counted them. `input_tokens` includes those read from or written to its cache."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
        )


class ToolCall(msgspec.Struct, frozen=True):
    """`arguments` is JSON text as the model wrote it, which may be malformed."""

    id: str
    name: str
    arguments: str


class Reply(msgspec.Struct, frozen=True):
    """A model's answer.

    Attributes:
        text: What it said.
        tool_calls: Its calls, each with an `id`, a `name` and its `arguments` as JSON text.
        finish_reason: `stop`, `length`, `tool_calls`, `content_filter`, or the provider's own word.
        usage: The provider's `input_tokens`, `output_tokens` and `cached_tokens`.
    """

    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str = "stop"
    usage: Usage = Usage()

    @property
    def message(self) -> dict[str, Any]:
        """The reply as the next message of the history."""
        if not self.tool_calls:
            return {"role": "assistant", "content": self.text}
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in self.tool_calls
        ]
        return {"role": "assistant", "content": self.text or None, "tool_calls": calls}

    def json(self) -> Any:
        """The text as JSON, with or without a code fence around it."""
        fenced = _FENCE.split(self.text)
        for candidate in (self.text, *fenced[1:2]):
            try:
                return json.loads(candidate)
            except (ValueError, RecursionError):
                continue
        why = "was cut off; allow it more tokens" if self.finish_reason == "length" else "is not JSON"
        raise ModelError(f"the model's reply {why}: {self.text[:200]!r}")


class Model(Protocol):
    """Anything that has a `name` and answers a chat. `ChatModel` is one."""

    @property
    def name(self) -> str:
        """The model's name, as reports show it."""

    def chat(
        self,
        messages: Sequence[Json],
        *,
        tools: Sequence[Json] = (),
        schema: Json | None = None,
        max_tokens: int | None = None,
    ) -> Reply:
        """Answer a chat.

        Args:
            messages: The history, in OpenAI Chat form.
            tools: The tools that the model may call, in the same form.
            schema: A JSON Schema that the reply's text must follow.
            max_tokens: The longest reply.

        Raises:
            OverflowedError: The chat is longer than the model's window.
            ModelError: The model cannot be reached, or its reply cannot be used.
        """
