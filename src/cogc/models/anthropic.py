"""Anthropic's Messages, translated from and to OpenAI Chat form."""

import json
from collections.abc import Sequence
from typing import Any

from cogc.models.chat import Json, Reply, ToolCall
from cogc.models.usage import read_usage

PATH = "/messages"
# The API demands a limit on the reply. Every model accepts this one.
MAX_TOKENS = 4096

_SYSTEM_ROLES = ("system", "developer")
# A schema is offered as a tool: every model and compatible server takes that, with any schema.
_SCHEMA_TOOL = "give_reply"
_SCHEMA_ADVICE = "Give your final reply. Always reply by calling this tool, and never in plain text."
_FINISH = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "tool_use": "tool_calls",
    "refusal": "content_filter",
}


def headers(key: str) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def request(messages: Sequence[Json], tools: Sequence[Json], schema: Json | None) -> dict[str, Any]:
    body: dict[str, Any] = {"messages": _turns(messages)}
    if system := [block for one in messages if one["role"] in _SYSTEM_ROLES for block in _blocks(one["content"])]:
        body["system"] = system
    offered = [_tool(tool["function"]) for tool in tools]
    if schema is not None:
        # A tool's input must be an object, while the schema may describe any value, so it is wrapped in one.
        shared = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
        wrapped = {"type": "object", "properties": {"reply": schema}, "required": ["reply"]} | shared
        offered.append({"name": _SCHEMA_TOOL, "description": _SCHEMA_ADVICE, "input_schema": wrapped})
        body["tool_choice"] = {"type": "any"}
    if offered:
        body["tools"] = offered
    return body


def reply(body: Any) -> Reply:
    text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
    calls = []
    for use in (block for block in body["content"] if block["type"] == "tool_use"):
        if use["name"] == _SCHEMA_TOOL:
            text = json.dumps(use["input"].get("reply", use["input"]), ensure_ascii=False)
        else:
            calls.append(ToolCall(use["id"], use["name"], json.dumps(use["input"], ensure_ascii=False)))
    reason = body.get("stop_reason") or "end_turn"
    finish = "stop" if reason == "tool_use" and not calls else _FINISH.get(reason, reason)
    return Reply(text, tuple(calls), finish, read_usage(body.get("usage")).usage)


def _tool(function: Json) -> dict[str, Any]:
    schema = function.get("parameters") or {"type": "object", "properties": {}}
    return {"name": function["name"], "description": function.get("description", ""), "input_schema": schema}


def _turns(messages: Sequence[Json]) -> list[dict[str, Any]]:
    """Consecutive messages with the same role are joined, since the results of parallel calls must share a turn."""
    turns: list[dict[str, Any]] = []
    for message in (one for one in messages if one["role"] not in _SYSTEM_ROLES):
        role = "assistant" if message["role"] == "assistant" else "user"
        blocks = _blocks(message.get("content"))
        if message["role"] == "tool":
            blocks = [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": blocks}]
        blocks += [_use(call) for call in message.get("tool_calls") or ()]
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    return turns


def _blocks(content: Any) -> list[Any]:
    """A message's content as blocks. Blank texts are left out, since the API refuses them."""
    parts: list[Any] = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    return [
        _image(part["image_url"]["url"]) if part["type"] == "image_url" else part
        for part in parts
        if part["type"] != "text" or part["text"].strip()
    ]


def _image(url: str) -> dict[str, Any]:
    if not url.startswith("data:"):
        return {"type": "image", "source": {"type": "url", "url": url}}
    kind, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}


def _use(call: Json) -> dict[str, Any]:
    written = call["function"].get("arguments") or "{}"
    try:
        arguments = json.loads(written)
    except ValueError:
        arguments = written
    given = arguments if isinstance(arguments, dict) else {"arguments": arguments}
    return {"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": given}
