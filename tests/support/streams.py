"""A whole reply as the server-sent events of its wire format."""

import json


def events(format, reply):
    for event in {"chat": _chat, "responses": _responses, "anthropic": _anthropic}[format](reply):
        name = f"event: {event['type']}\n" if "type" in event else ""
        yield f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()
    if format == "chat":
        yield b"data: [DONE]\n\n"


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _chat(reply):
    (choice,) = reply["choices"]
    deltas = [{"role": "assistant"}, *({"content": half} for half in _halves(choice["message"]["content"]))]
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        first, rest = _halves(call["function"]["arguments"])
        deltas.append({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": first}}]})
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": rest}}]})
    chunk = reply | {"object": "chat.completion.chunk", "usage": None}
    yield from (chunk | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas)
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield chunk | {"choices": [], "usage": reply["usage"]}


def _responses(reply):
    yield {"type": "response.created", "response": reply | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(reply["output"]):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": reply}


def _anthropic(reply):
    opening = {"content": [], "stop_reason": None, "usage": reply["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": reply | opening}
    yield {"type": "ping"}
    for index, block in enumerate(reply["content"]):
        if block["type"] == "tool_use":
            empty = {"input": {}}
            deltas = [
                {"type": "input_json_delta", "partial_json": half} for half in _halves(json.dumps(block["input"]))
            ]
        elif block["type"] == "thinking":
            empty, deltas = {"signature": ""}, [{"type": "signature_delta", "signature": block["signature"]}]
        else:
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": half} for half in _halves(block["text"])]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    usage = {"output_tokens": reply["usage"]["output_tokens"]}
    yield {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": usage}
    yield {"type": "message_stop"}
