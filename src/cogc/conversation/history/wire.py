"""Reading and writing the message formats of OpenAI's Chat and Responses APIs and Anthropic's Messages API.

The three shapes never clash, so one reader takes them all. Writing changes a copy of the caller's own message, which
is how unknown fields, images and cache markers pass through.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

from cogc.conversation.history.media import media_tokens, sealed_tokens
from cogc.conversation.history.messages import (
    Call,
    Edit,
    Json,
    KeyPath,
    Media,
    Message,
    Opaque,
    Part,
    Readable,
    Reasoning,
    Result,
    Role,
    Text,
    split_checkpoint,
)
from cogc.errors import InputError

Format = Literal["chat", "responses", "anthropic"]
FORMATS: tuple[Format, ...] = get_args(Format)

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_THINKING_BLOCKS = ("thinking", "redacted_thinking")
_IMAGE_BLOCKS = ("image", "image_url", "input_image", "computer_screenshot")
_FILE_BLOCKS = (
    "document",
    "file",
    "input_file",
    "input_audio",
    "audio",
    "audio_url",
    "video",
    "video_url",
    "input_video",
)
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "image", "document", "server_tool_use", *_THINKING_BLOCKS)
_RESPONSES_BLOCKS = ("input_text", "output_text", "input_image", "input_file")
_CACHE_MARKERS = ("cache_control", "prompt_cache_breakpoint")
MOST_CACHE_MARKERS = 4
# Item types of OpenAI's Responses API that change the tools or settings for all later turns. They are treated as
# system messages.
_STANDING_ITEMS = ("additional_tools", "configuration_update")
# The fields that may hold reasoning. Ollama and OpenRouter use `reasoning`, and Ollama's native API `thinking`.
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
# Even dense text has about this many characters per token, so dividing by it gives a high estimate of the tokens.
_DENSE_CHARACTERS = 3


def plain(value: Any) -> Any:
    """A copy made of dicts and lists. An SDK's own objects, which callers append to their history, are converted."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value.model_dump(mode="json", by_alias=True, exclude_none=True) if hasattr(value, "model_dump") else value


def detect_format(messages: Sequence[Json]) -> Format:
    """The format that the messages show. Plain text is valid in all three, and counts as `chat`."""
    for message in messages:
        if not isinstance(message, dict):
            continue
        if "role" not in message or message.get("type") == "message":
            return "responses"
        if "tool_calls" in message or message["role"] == "tool":
            return "chat"
        for block in message["content"] if isinstance(message.get("content"), list) else ():
            kind = block.get("type") if isinstance(block, dict) else None
            if kind in _RESPONSES_BLOCKS:
                return "responses"
            if kind in _ANTHROPIC_BLOCKS:
                return "anthropic"
    return "chat"


def read_message(raw: Any, index: int) -> Message:
    if not isinstance(raw, dict) or not (raw.get("role") or isinstance(raw.get("type"), str) or "id" in raw):
        raise InputError(f"messages[{index}] is {raw!r:.60}; give an object with a role and content")
    try:
        if raw.get("type") in _STANDING_ITEMS:
            return Message("system", [_read_other(raw)])
        return _read_item(raw) if raw.get("role") is None else _read_turn(raw)
    except InputError as error:
        raise InputError(f"messages[{index}].{error}") from None


def _read_turn(raw: Json) -> Message:
    if (role := _ROLES.get(str(raw["role"]))) is None:
        raise InputError(f"role is {raw['role']!r:.60}; use one of: {', '.join(_ROLES)}")
    # Ollama's native API puts pictures in a field beside the text.
    images = raw["images"] if isinstance(raw.get("images"), list) else []
    pictures = [_read_other({"type": "image", "media_type": "image/*", "data": each}) for each in images]
    if role == "tool":
        return Message(role, _read_result(raw, ("content",), raw.get("tool_call_id") or raw.get("name")) + pictures)
    parts = read_content(raw.get("content")) + pictures
    parts += [Reasoning(raw[field]) for field in _REASONING_FIELDS if isinstance(raw.get(field), str)][:1]
    for place, call in enumerate(_objects(raw.get("tool_calls") or [], "tool_calls")):
        inner = [key for key in ("function", "custom") if call.get(key)][:1]
        parts.append(read_call(call[inner[0]] if inner else call, call.get("id"), ("tool_calls", place, *inner)))
    if isinstance(legacy := raw.get("function_call"), dict):
        parts.append(read_call(legacy, legacy.get("name"), ("function_call",)))
    return Message("tool" if role == "user" and any(part.kind == "result" for part in parts) else role, parts)


def read_content(content: Any) -> list[Part]:
    if content is None or isinstance(content, str):
        return [Text(content, ("content",))] if content else []
    parts: list[Part] = []
    for place, block in enumerate(_objects(content, "content")):
        kind = block.get("type")
        if _is_text(block):
            parts.append(Text(block["text"], ("content", place, "text")))
        elif kind == "tool_use":
            parts.append(read_call(block, block.get("id"), ("content", place)))
        elif kind == "tool_result":
            parts += _read_result(block, ("content", place, "content"), block.get("tool_use_id"))
        elif kind in _THINKING_BLOCKS:
            parts.append(_read_reasoning(block, block.get("thinking"), block.get("data")))
        else:
            parts.append(_read_other(block))
    return parts


def _read_item(raw: Json) -> Message:
    """Read an item of OpenAI's Responses API that has no role, such as a call, its output or reasoning."""
    kind = str(raw.get("type") or "item_reference")
    if kind == "reasoning":
        return Message("assistant", [_read_reasoning(raw, None, raw.get("encrypted_content"))])
    if kind.endswith("_call_output"):
        return Message("tool", _read_result(raw, ("output",), raw.get("call_id") or raw.get("id")))
    if kind.endswith("_call") and "call_id" in raw:
        return Message("assistant", [read_call({"name": kind.removesuffix("_call"), **raw}, raw["call_id"])])
    if kind == "compaction":
        # The provider's own summary cannot be read, so it is kept as system text is.
        return Message("system", [_read_reasoning(raw, None, raw.get("encrypted_content"))])
    return Message("tool" if kind.endswith(("_response", "_output")) else "assistant", [_read_other(raw)])


def read_call(call: Any, call_id: Any, path: KeyPath = ()) -> Call:
    if not isinstance(call, dict):
        raise InputError(f"tool_calls holds {call!r:.60}; give an object with a name and arguments")
    keys = [key for key in ("arguments", "args", "input", "action", "operation") if key in call]
    given = call[keys[0]] if keys else ""
    arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False, default=str)
    return Call(
        arguments,
        str(call.get("name", "")),
        str(call_id),
        (*path, keys[0]) if keys else (),
        is_async=call.get("async") is True,
    )


def _read_result(holder: Json, path: KeyPath, call_id: Any) -> list[Part]:
    """A result's text as one part, and a part for whatever else it holds."""
    content, status = holder.get(str(path[-1])), holder.get("status")
    failed = holder.get("is_error") is True or status == "failed"

    def result(text: str, *steps: str | int) -> Part:
        return Result(text, steps, call_id=str(call_id), failed=failed, is_running=status == "running")

    if content is None or isinstance(content, str):
        return [result(content or "", *path)]
    blocks = content if isinstance(content, list) else [content]
    texts = [block["text"] for block in blocks if _is_text(block)]
    parts = [result("\n".join(texts), *(path if texts and blocks is content else ()))]
    for place, block in enumerate(blocks):
        if blocks is content and (inner := _inner_texts(block)):
            parts += [result(text, *path, place, *steps) for steps, text in inner.items() if text]
            parts += [_read_other(block | {"content": None})] if block.get("type") == "search_result" else []
        elif not _is_text(block):
            parts.append(_read_other(block if isinstance(block, dict) else {"value": block}))
    return parts


def _inner_texts(block: Any) -> dict[KeyPath, str]:
    """The texts of a shell's output or of a search result, by the keys that lead to each."""
    if not isinstance(block, dict):
        return {}
    if block.get("type") == "search_result" and isinstance(found := block.get("content"), list):
        return {("content",): "\n".join(each["text"] for each in found)} if found and all(map(_is_text, found)) else {}
    return {(key,): block[key] for key in ("stdout", "stderr") if isinstance(block.get(key), str)}


def _read_reasoning(block: Json, thought: Any, encrypted: Any) -> Part:
    if isinstance(thought, str):
        # Claude shows a summary or nothing. It restores the whole thought from the signature, and bills that.
        signature = str(block.get("signature", ""))
        hidden = sealed_tokens(signature)
        return Reasoning(thought, True, signature, hidden if hidden > len(thought) // _DENSE_CHARACTERS else None)
    signed = block.get("type") in _THINKING_BLOCKS
    return Reasoning(_canonical(block), signed, tokens=sealed_tokens(encrypted))


def _read_other(block: Json) -> Part:
    kind, text = block.get("type"), _canonical(block)
    if kind in _IMAGE_BLOCKS:
        return Media(text, name="image", tokens=media_tokens(text))
    if kind in _FILE_BLOCKS and '"text/plain"' not in text:
        return Media(text, name="file", tokens=media_tokens(text))
    # A server tool's call and result may stand in different messages, which must then stay together.
    link = block.get("call_id") if kind in ("program", "program_output") else block.get("tool_use_id")
    return Opaque(text, name=str(kind), call_id=str(link or block.get("id") or ""))


def _canonical(block: Json) -> str:
    unmarked = {key: value for key, value in block.items() if key not in _CACHE_MARKERS}
    return json.dumps(unmarked, ensure_ascii=False, sort_keys=True, default=str)


def _is_text(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") in _TEXT_BLOCKS and isinstance(block.get("text"), str)


def _objects(value: Any, field: str) -> list[Json]:
    if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
        wanted = "text or a list of objects" if field == "content" else "a list of objects"
        raise InputError(f"{field} is {value!r:.60}; give {wanted}")
    return value


def edited(raw: Json, message: Message, edit: Edit, format: Format, *, as_blocks: bool = False) -> Json:
    """A copy of a wire message with its shortened texts and any added text last.

    With `as_blocks`, the added text is a block of its own even if the content is a string.
    """
    copy: Json = plain(raw)
    for index, text in edit.texts.items():
        part = message.parts[index]
        assert isinstance(part, Readable)
        *steps, last = part.path
        holder: Any = copy
        for step in steps:
            holder = holder[step]
        # cogc does not edit a call's arguments, but a plan stored by an earlier release may.
        if isinstance(part, Call) and not isinstance(holder[last], str):
            holder[last] = json.loads(text)
        else:
            holder[last] = _with_one_text(holder[last], text) if isinstance(holder[last], list) else text
    if edit.added:
        content = (in_blocks(copy) if as_blocks else copy).get("content") or ""
        is_text = isinstance(content, str)
        copy["content"] = f"{content}\n\n{edit.added}" if is_text else [*content, _text_block(edit.added, format)]
    return copy


def in_blocks(raw: Json) -> Json:
    """The message with its content as a block, if that is a string."""
    content = raw.get("content")
    return raw | {"content": [_text_block(content, "anthropic")]} if content and isinstance(content, str) else raw


def _with_one_text(blocks: list[Any], text: str) -> list[Any]:
    """The blocks with all their text blocks merged into one that holds `text` and keeps any cache marker."""
    first, *others = (block for block in blocks if _is_text(block))
    first.update({key: block[key] for block in others for key in _CACHE_MARKERS if key in block}, text=text)
    return [block for block in blocks if block is first or not _is_text(block)]


def without_thinking(raw: Json) -> Json | None:
    """The message without its signed thinking, or None if it held nothing else."""
    copy: Json = plain(raw)
    copy["content"] = [block for block in copy["content"] if block.get("type") not in _THINKING_BLOCKS]
    return copy if copy["content"] or copy.get("tool_calls") else None


def marked(raw: Any, marker: Json) -> Json:
    """A copy of an Anthropic message with a cache marker on its last block, unless that block cannot take one."""
    copy = in_blocks(plain(raw))
    for block in (copy.get("content") or [])[-1:]:
        if block.get("type") in ("tool_use", "tool_result") or (_is_text(block) and block["text"].strip()):
            block.setdefault("cache_control", dict(marker))
    return copy


def assistant_message(text: str, format: Format) -> Json:
    """An assistant message written by cogc. In the Responses format, llama.cpp refuses one that has no type."""
    return ({"type": "message"} if format == "responses" else {}) | {"role": "assistant", "content": text}


def led_by(text: str, raw: Json | None, format: Format) -> Json:
    """A user message with `text`, then the content of `raw` without its tool results or any older checkpoint."""
    if raw is None:
        return {"role": "user", "content": text}
    copy: Json = plain(raw)
    content = copy.get("content") or ""
    if isinstance(content, str):
        return copy | {"content": f"{text}\n\n{split_checkpoint(content)[1]}"}
    blocks = [b | {"text": split_checkpoint(b["text"])[1]} if _is_text(b) else b for b in content]
    own = [block for block in blocks if block.get("type") != "tool_result" and block.get("text") != ""]
    return copy | {"content": [_text_block(text, format), *own]}


def _text_block(text: str, format: Format) -> Json:
    return {"type": "input_text" if format == "responses" else "text", "text": text}
