"""Pydantic AI: a history processor that keeps an agent within a budget."""

import asyncio
from dataclasses import replace
from itertools import groupby
from typing import Any

from cogc.conversation.conversation import expand_tool
from cogc.conversation.history.messages import Json
from cogc.errors import require_extra
from cogc.integrations.translation import conversations_by_model, fit_translated, model_name

require_extra("pydantic-ai", "pydantic_ai.capabilities")

from pydantic_ai import FunctionToolset, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart, UserPromptPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.tools import ToolDefinition

__all__ = ["CogcHistory"]

# Parts of a request that speak of one turn, and fold with it. Any other that is neither the user's nor a tool's
# changes the instructions, tools or settings from there on, so it stays as system text does.
_PASSING_PARTS = ("retry-prompt", "retry-feedback", "speech")


class CogcHistory(AbstractCapability[Any]):
    """Fits each request to the budget, and adds the `expand` tool. `all_messages()` keeps the whole history.

    Args:
        **options: The arguments of `cogc.Conversation`. `target` is by default the name of each request's model.

    Raises:
        InputError: An option cannot be used.

    Example:
        >>> from pydantic_ai import Agent
        >>> agent = Agent("test", capabilities=[CogcHistory(budget=8000)])
    """

    def __init__(self, **options: Any) -> None:
        self._for_model = conversations_by_model(options)
        self.conversation = self._for_model("")
        self._toolset: FunctionToolset[Any] = FunctionToolset([expand_tool(self.conversation)], id="cogc")

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_toolset(self) -> FunctionToolset[Any]:
        return self._toolset

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        request_context.messages = await asyncio.to_thread(self._fitted, request_context)
        return request_context

    def _fitted(self, request: ModelRequestContext) -> list[ModelMessage]:
        """A response is one message to a conversation, and so is each part of a request."""
        history, given = request.messages, request.model_request_parameters
        pieces = [(n, piece) for n, each in enumerate(history) for piece in (each.parts if _asks(each) else [each])]
        system = "\n\n".join(part.content for part in given.instruction_parts or ())
        tools = [_definition(tool) for tool in (*given.function_tools, *given.output_tools)]
        conversation = self._for_model(model_name(request.model))
        sent: list[tuple[int | None, Any]] = []
        for place, changed in fit_translated(conversation, [_translated(p) for _, p in pieces], system, tools):
            if place is not None:
                number, piece = pieces[place]
                sent.append((number, _restored(piece, changed["content"]) if changed else piece))
            elif changed:
                sent.append((None, _new_message(changed)))
        messages: list[ModelMessage] = []
        for number, group in groupby(sent, key=lambda each: each[0]):
            together = [piece for _, piece in group]
            if number is not None and _asks(history[number]):
                together = [replace(history[number], parts=together)]
            messages += together
        return messages


def _asks(message: ModelMessage) -> bool:
    return isinstance(message, ModelRequest)


def _translated(piece: Any) -> Json:
    """Each block has the `place` of what it stands for, by which `_restored` finds that again."""
    if isinstance(piece, ModelResponse):
        return {"role": "assistant", "content": _placed(map(_response_block, piece.parts))}
    if piece.part_kind == "user-prompt":
        content = piece.content if isinstance(piece.content, str) else _placed(map(_user_block, piece.content))
        return {"role": "user", "content": content}
    if piece.part_kind == "tool-return":
        text = piece.model_response_str(wrap_if_error=False)
        # The framework reads a typed result back, so it must keep its shape.
        blocks = [{"type": "typed" if piece.tool_kind else "text", "text": text}, *map(_user_block, piece.files)]
        failed = piece.outcome != "success"
        return {"role": "tool", "content": blocks, "tool_call_id": piece.tool_call_id, "is_error": failed}
    role = "tool" if piece.part_kind in _PASSING_PARTS else "system"
    call_id, failed = getattr(piece, "tool_call_id", None), piece.part_kind.startswith("retry")
    return {"role": role, "content": [_opaque(piece)], "tool_call_id": call_id, "is_error": failed}


def _response_block(part: Any) -> Json:
    if part.part_kind == "text":
        return {"type": "text", "text": part.content}
    if part.part_kind == "tool-call":
        return {"type": "tool_use", "id": part.tool_call_id, "name": part.tool_name, "input": part.args_as_json_str()}
    if part.part_kind == "thinking" and part.signature and part.provider_name == "anthropic":
        return {"type": "thinking", "thinking": part.content, "signature": part.signature}
    if part.part_kind == "thinking" and part.signature:
        return _opaque(part) | {"encrypted_content": part.signature}
    return _user_block(part.content) if part.part_kind == "file" else _opaque(part)


def _user_block(item: Any) -> Json:
    if isinstance(text := getattr(item, "content", item), str):
        return {"type": "text", "text": text}
    if not hasattr(item, "identifier"):
        return {"type": item.kind}
    is_image = item.kind == "image-url" or getattr(item, "is_image", False)
    # A picture counts by its pixels and a PDF by its pages, so the bytes go along.
    data = {"media_type": item.media_type, "data": item.base64} if item.kind == "binary" else {}
    return {"type": "image" if is_image else "file", "id": item.identifier} | data


def _opaque(part: Any) -> Json:
    said = getattr(part, "content", None) or getattr(part, "args", None) or ""
    return {"type": f"{part.part_kind}-part", "text": str(said)}


def _placed(blocks: Any) -> list[Json]:
    return [block | {"place": place} for place, block in enumerate(blocks)]


def _restored(piece: Any, content: Any) -> Any:
    """A copy of a response or a part, with the texts that the conversation gave it."""
    if isinstance(piece, ModelResponse):
        pairs = [(piece.parts[block["place"]], block) for block in content]
        return replace(piece, parts=[_with_text(part, block) for part, block in pairs])
    if piece.part_kind == "tool-return":
        return replace(piece, content=[content[0]["text"], *piece.files] if piece.files else content[0]["text"])
    if isinstance(content, str):
        return replace(piece, content=content)
    return replace(piece, content=[b["text"] if b["type"] == "text" else piece.content[b["place"]] for b in content])


def _with_text(part: Any, block: Json) -> Any:
    return replace(part, content=block["text"]) if block["type"] == "text" else part


def _new_message(message: Json) -> ModelMessage:
    if message["role"] == "user":
        return ModelRequest([UserPromptPart(message["content"])])
    return ModelResponse([TextPart(message["content"])])


def _definition(tool: ToolDefinition) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters_json_schema}
    return {"type": "function", "function": function | {"strict": bool(tool.strict)}}
