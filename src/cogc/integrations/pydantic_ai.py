"""Pydantic AI: a history processor that keeps an agent within a budget."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from cogc.conversation.history.messages import Json
from cogc.errors import require_extra
from cogc.integrations.translation import Fitter, function_definition

require_extra("pydantic-ai", "pydantic_ai.capabilities")

from pydantic_ai import FunctionToolset, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import DataCapabilityPart, ModelMessage, ModelRequest, ModelResponse, TextPart, UserPromptPart
from pydantic_ai.models import ModelRequestContext

__all__ = ["CogcHistory"]

# The kinds of request part that concern only one turn, and are folded with it, as is a capability's data. Any other,
# apart from user prompts and tool results, may change later turns' instructions or tools, so it is never folded.
_PASSING_PARTS = ("retry-prompt", "retry-feedback", "speech")
# The result that Pydantic AI gives to the call of an output tool, which ends a run.
_FINAL_RESULT = "Final result processed."
# `Conversation` takes no text after a banner for the user's. The block is only for it, and is never sent to the model.
_BANNER = {"type": "text", "text": "--- Sent beside a tool's result ---"}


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
        self._fitter = Fitter(options)
        self.conversation = self._fitter.conversation
        self._toolset: FunctionToolset[Any] = FunctionToolset([self._fitter.expand], id="cogc")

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
        """The fitted history. `Conversation` sees each `ModelResponse`, and each part of a request, as one message."""
        history, given = request.messages, request.model_request_parameters
        pieces: list[tuple[Any, Any]] = []
        for each in history:
            pieces += [(each, piece) for piece in (each.parts if isinstance(each, ModelRequest) else [each])]
        system = "\n\n".join(part.content for part in given.instruction_parts or ())
        offered = (*given.function_tools, *given.output_tools)
        tools = [function_definition(t.name, t.description, t.parameters_json_schema, t.strict) for t in offered]
        translated = list(_chat_messages([piece for _, piece in pieces]))
        messages: list[Any] = []
        previous = None
        for place, changed in self._fitter.fit_translated(request.model, translated, system, tools):
            if place is not None:
                message, piece = pieces[place]
                piece = _restored(piece, changed["content"]) if changed else piece
            else:
                message, piece = None, _new_message(changed)
            if not isinstance(message, ModelRequest):
                messages.append(piece)
            elif message is previous:
                messages[-1].parts.append(piece)
            else:
                messages.append(replace(message, parts=[piece]))
            previous = message
        return messages


def _chat_messages(pieces: Sequence[Any]) -> Iterator[Json]:
    """Each piece as a chat message, with `_BANNER` on the prompts that a tool may have written.

    The `content` of a `ToolReturn` becomes an ordinary user prompt after the results. So a prompt there counts as the
    user's only if it comes last and a result shows that the run had ended.
    """
    for _, turn in groupby(pieces, lambda piece: isinstance(piece, ModelResponse)):
        parts = list(turn)
        results = [part for part in parts if getattr(part, "part_kind", "") == "tool-return"]
        has_ended = any(each.outcome == "interrupted" or each.content == _FINAL_RESULT for each in results)
        messages = [_translated(part) for part in parts]
        prompts = [message for message in messages if message["role"] == "user"] if results else []
        for prompt in prompts[:-1] if has_ended else prompts:
            content = prompt["content"]
            prompt["content"] = [_BANNER, *([_user_block(content)] if isinstance(content, str) else content)]
        yield from messages


def _translated(piece: Any) -> Json:
    """A response or a request's part as a chat message. A block's `place` is the index that `_restored` uses."""
    if isinstance(piece, ModelResponse):
        return {"role": "assistant", "content": _placed(map(_response_block, piece.parts))}
    if piece.part_kind == "user-prompt":
        content = piece.content if isinstance(piece.content, str) else _placed(map(_user_block, piece.content))
        return {"role": "user", "content": content}
    if piece.part_kind == "tool-return":
        text = piece.model_response_str(wrap_if_error=False)
        # Pydantic AI parses a typed result again, so it gets a block type that cogc does not shorten.
        blocks = [{"type": "typed" if piece.tool_kind else "text", "text": text}, *map(_user_block, piece.files)]
        failed = piece.outcome != "success"
        return {"role": "tool", "content": blocks, "tool_call_id": piece.tool_call_id, "is_error": failed}
    role = "tool" if piece.part_kind in _PASSING_PARTS or isinstance(piece, DataCapabilityPart) else "system"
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
    blocks = [block for block in content if block != _BANNER]
    return replace(piece, content=[b["text"] if b["type"] == "text" else piece.content[b["place"]] for b in blocks])


def _with_text(part: Any, block: Json) -> Any:
    return replace(part, content=block["text"]) if block["type"] == "text" else part


def _new_message(message: Json) -> ModelMessage:
    if message["role"] == "user":
        return ModelRequest([UserPromptPart(message["content"])])
    return ModelResponse([TextPart(message["content"])])
