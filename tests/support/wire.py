"""Strict validators of the three wire formats. Each raises `Rejected` where a provider would answer 400."""

import hashlib
import json

CACHE_MARKERS = ("cache_control", "prompt_cache_breakpoint")
THINKING = ("thinking", "redacted_thinking")


class Rejected(AssertionError):
    pass


def require(condition, why):
    if not condition:
        raise Rejected(why)


def unmarked(value):
    """A request as a provider's cache and signatures see it: no cache markers, and text always as a block."""
    if isinstance(value, list):
        return [unmarked(each) for each in value]
    if not isinstance(value, dict):
        return value
    kept = {key: unmarked(each) for key, each in value.items() if key not in CACHE_MARKERS}
    if isinstance(kept.get("content"), str):
        kept["content"] = [{"type": "text", "text": kept["content"]}]
    return kept


def extends(request, previous):
    """Whether a list of messages begins with the one sent before it."""
    start = request[: len(previous)]
    return start == previous or unmarked(start) == unmarked(previous)


def validate(format, messages, **options):
    {"chat": validate_chat, "responses": validate_responses, "anthropic": validate_anthropic}[format](
        messages, **options
    )


def validate_request(format, body):
    """A whole request's body."""
    require(body.get("model"), "model is missing")
    if format == "chat":
        validate_chat(body.get("messages"), strict_template=True)
    elif format == "anthropic":
        validate_anthropic(body.get("messages"), system=body.get("system"), tools=body.get("tools"))
    elif not isinstance(body.get("input"), str):
        validate_responses(body.get("input"), server_held="previous_response_id" in body)


def validate_chat(messages, *, strict_template=False):
    """With `strict_template`, also what local servers' chat templates demand."""
    require(messages, "messages is empty")
    waiting = []
    for place, message in enumerate(messages):
        role = message.get("role")
        require(role in ("system", "developer", "user", "assistant", "tool"), f"{place}: unknown role {role!r}")
        require(message.get("content") is not None or message.get("tool_calls"), f"{place}: no content")
        for part in _blocks(message):
            require(part["type"] not in ("input_text", "output_text", "tool_result"), f"{place}: a {part['type']} part")
        if role == "tool":
            require(message.get("tool_call_id") in waiting, f"{place}: a result with no call just before it")
            waiting.remove(message["tool_call_id"])
        else:
            require(not waiting, f"{place}: calls {waiting} have no result")
            waiting = [call["id"] for call in message.get("tool_calls") or []]
    require(not waiting, f"calls {waiting} have no result")
    if strict_template:
        roles = [message["role"] for message in messages if message["role"] != "tool" and not message.get("tool_calls")]
        spoken = roles[roles[0] == "system" :]
        require(spoken, "there is no user turn")
        for place, role in enumerate(spoken):
            require(
                role == ("user", "assistant")[place % 2], f"roles do not alternate after one system message: {roles}"
            )


def validate_responses(items, *, server_held=False):
    """With `server_held`, an output may answer a call that is not in the input."""
    require(items, "input is empty")
    waiting = []
    for place, item in enumerate(items):
        kind = item.get("type", "message")
        if kind == "message":
            wanted = ("output_text", "refusal") if item["role"] == "assistant" else ("input_",)
            for part in item["content"] if isinstance(item["content"], list) else ():
                is_text = part["type"].endswith("text")
                require(not is_text or part["type"].startswith(wanted), f"{place}: {part['type']} from {item['role']}")
        elif kind == "reasoning" and "id" in item:
            led_to = items[place + 1] if place + 1 < len(items) else {"role": "user"}
            is_own = led_to.get("role", "assistant") == "assistant" and not led_to.get("type", "").endswith("_output")
            require(is_own, f"{place}: reasoning {item['id']} lacks the item that followed it")
        elif kind.endswith("_call_output"):
            require(server_held or item["call_id"] in waiting, f"{place}: no call has the id {item['call_id']}")
            waiting = [call_id for call_id in waiting if call_id != item["call_id"]]
        elif kind.endswith("_call") and "call_id" in item:
            waiting.append(item["call_id"])
    require(not waiting, f"calls {waiting} have no output")


def validate_anthropic(messages, *, system=None, tools=None, signed=True):
    """With `signed`, each thinking block must carry the `signature` of all that precedes its message."""
    require(messages and messages[0]["role"] == "user", "the first message must be the user's")
    require(json.dumps([system, tools, messages]).count('"cache_control":') <= 4, "more than four cache markers")
    waiting = []
    for place, message in enumerate(messages):
        role, blocks = message["role"], _blocks(message)
        require(role in ("user", "assistant", "system"), f"{place}: unknown role {role!r}")
        require(role != "system" or messages[place - 1]["role"] != "assistant", f"{place}: system text after a reply")
        require(blocks and all(b["type"] != "text" or b["text"].strip() for b in blocks), f"{place}: empty content")
        require(all(b["type"] not in ("input_text", "output_text") for b in blocks), f"{place}: a Responses part")
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(sorted(results) == sorted(waiting), f"{place}: results {results} do not answer calls {waiting}")
        require(all(b["type"] == "tool_result" for b in blocks[: len(results)]), f"{place}: text before a result")
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for block in (block for block in blocks if block["type"] in THINKING):
            require("cache_control" not in block, f"{place}: a cache marker on thinking")
            is_bound = not signed or block.get("signature", block.get("data")) == signature(
                messages[:place], system, tools
            )
            require(is_bound, f"{place}: thinking is bound to another history")
    require(not waiting, f"calls {waiting} have no result")


def signature(messages, system=None, tools=None):
    """What a provider signs the thinking of its reply to this request with."""
    return hashlib.sha256(json.dumps(unmarked([system, tools, messages]), sort_keys=True).encode()).hexdigest()[:24]


def _blocks(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
