"""OpenAI's Chat Completions, which most local servers and gateways also speak."""

import json
from collections.abc import Sequence
from typing import Any

from cogc.models.chat import Json, Reply, ToolCall
from cogc.models.usage import read_usage

PATH = "/chat/completions"
MAX_TOKENS = None


def headers(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def request(messages: Sequence[Json], tools: Sequence[Json], schema: Json | None) -> dict[str, Any]:
    body: dict[str, Any] = {"messages": list(messages)}
    if tools:
        body["tools"] = list(tools)
    if schema is not None:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
    return body


def reply(body: Any) -> Reply:
    choice = body["choices"][0]
    message = choice["message"]
    content = message.get("content") or message.get("refusal") or ""
    calls = tuple(_call(number, call) for number, call in enumerate(message.get("tool_calls") or ()))
    finish = choice.get("finish_reason") or "stop"
    return Reply(
        content if isinstance(content, str) else "".join(part.get("text", "") for part in content),
        calls,
        "tool_calls" if calls and finish == "stop" else finish,
        read_usage(body.get("usage")).usage,
    )


def _call(number: int, call: Any) -> ToolCall:
    """Some local servers leave out the id, or send the arguments as an object."""
    arguments = call["function"].get("arguments") or "{}"
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return ToolCall(call.get("id") or f"call_{number}", call["function"]["name"], text)
