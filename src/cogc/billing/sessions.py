"""What each coding agent records of a session, read into messages and the requests that it sent.

Codex and mini-swe-agent keep messages in a wire format. The other clients' are turned into Anthropic's.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from cogc.conversation.history.messages import Json
from cogc.conversation.history.wire import Format
from cogc.models.usage import Billed, read_usage

_NOT_BILLED = Billed()
# Stands for a record's parent when that is not named or not in the file. Such a record follows the one before it.
_UNKNOWN = object()
# Codex writes some user-role messages itself, and they start with one of these. They do not begin a new turn.
_CODEX_CONTEXT = ("<", "# AGENTS.md")


@dataclass
class SentRequest:
    """One request to the model. It held `context[:end]`, and its reply starts at `context[end]`."""

    # Requests share this list until the client compacts or rewinds.
    context: list[Json] = field(repr=False)
    end: int
    model: str
    # Seconds since 1970, if the record has them.
    time: float | None = None
    billed: Billed = _NOT_BILLED
    # Together with `billed`, this identifies the request, so that its copy in a forked session is not billed again.
    # It is None if the record has nothing to identify it by.
    identity: Hashable = None
    # Whether the record says that it was copied from another session, which paid for it.
    is_inherited: bool = False


@dataclass
class Transcript:
    """A saved conversation. Its messages are the whole run, even if the client compacted on the way."""

    messages: list[Json] = field(default_factory=list)
    # The wire format, or None if it must be detected from the messages.
    format: Format | None = None
    # The request that held the messages, or as much of one as the client records. None for a bare list of messages.
    body: Json | None = None
    # The fields below are set only for a coding agent's own session file.
    client: str = ""
    folder: str = ""
    requests: list[SentRequest] = field(default_factory=list)
    compactions: int = 0
    subagents: list["Transcript"] = field(default_factory=list)

    @property
    def system(self) -> Any:
        return (self.body or {}).get("instructions" if self.format == "responses" else "system")

    @property
    def tools(self) -> Any:
        return (self.body or {}).get("tools")

    def holding(self, messages: list[Json]) -> Any:
        """The document that was read, with `messages` in place of its own."""
        key = "input" if self.format == "responses" else "messages"
        return messages if self.body is None else self.body | {key: messages}

    def recorded_requests(self) -> list[SentRequest]:
        """The requests that were answered. If any request has usage figures, those with none must have failed."""
        sent = [each for each in self.requests if each.end]
        answered = (each for each in sent if any(map(is_reply, each.context[each.end : each.end + 1])))
        return [each for each in sent if each.billed.input] or list(answered)

    def sent_requests(self) -> list[SentRequest]:
        """The recorded requests. If there are none, one is assumed before each reply, and one for a last open turn."""
        if recorded := self.recorded_requests():
            return recorded
        replies, model = [*map(is_reply, self.messages), True], str((self.body or {}).get("model", ""))
        ends = (end for end in range(1, len(replies)) if replies[end] and not replies[end - 1])
        return [SentRequest(self.messages, end, model) for end in ends]

    def threads(self) -> Iterator["Transcript"]:
        """The run and all its subagents, leaving out any that sent no request."""
        if self.sent_requests():
            yield self
        for subagent in self.subagents:
            yield from subagent.threads()


class _Session(Transcript):
    """A transcript that is being built from a client's records, in the order in which they were written.

    After a rewind the messages are those of the new branch. The requests of the abandoned one stay, as they were paid.
    """

    def __init__(self, client: str, folder: Any = "", format: Format | None = "anthropic") -> None:
        super().__init__([], format, {}, client, str(folder or ""))
        # What the client has been sending since it last compacted.
        self.context: list[Json] = []
        # Rewinds make the session a tree. `node` is the one being read, and `_ends` saves `messages` and `context` as
        # they were at the end of each earlier node.
        self.node: Hashable = None
        self._ends: dict[Hashable, list[tuple[list[Json], int, list[Json]]]] = {}

    def branch(self, node: Hashable, parent: Hashable) -> None:
        """Start a node under a parent. The root's parent is None."""
        # Only a list's end ever changes, so its length and its last message are enough to restore it.
        self._ends[self.node] = [(each, max(0, len(each) - 1), each[-1:]) for each in (self.messages, self.context)]
        if parent != self.node and parent in self._ends:
            self.messages, self.context = (each[:count] + last for each, count, last in self._ends[parent])
        self.node = node

    def request(self, time: Any, model: Any, billed: Billed = _NOT_BILLED) -> None:
        """Record that the current `context` was sent as a request."""
        at = _seconds(time)
        identity = (self.client, self.folder, at) if at else None
        self.requests.append(SentRequest(self.context, len(self.context), str(model or ""), at, billed, identity))

    def add(self, message: Json) -> None:
        self.messages.append(message)
        self.context.append(message)

    def say(self, role: str, blocks: list[Json], *, continues_reply: bool = False) -> None:
        for messages in (self.messages, self.context):
            _join(messages, role, blocks, continues_reply=continues_reply)

    def compact(self, context: list[Json]) -> None:
        """Record that the client compacted its history, and sends `context` from now on."""
        self.context = context
        self.compactions += 1


def reader_of(document: Any) -> Callable[[Any], Transcript] | None:
    """The function that reads a document or a list of records, or None if it is no conversation."""
    match document:
        case {"messages": list(), "trajectory_format": _}:
            return _mini
        case {"messages": list(messages), "info": _} if all("parts" in each for each in _blocks(messages)):
            return _opencode
        case {"messages": list()} | {"input": list() | str()} | {"role": _} | {"type": _}:
            return _request
        case [{"type": "session"}, *_]:
            return _pi
    if not isinstance(document, list) or not all(isinstance(record, dict) for record in document):
        return None
    if any(isinstance(record.get("payload"), dict) for record in document):
        return _codex
    spoken = [record["message"] for record in document if isinstance(record.get("message"), dict)]
    if any("parts" in message for message in spoken):
        return _qwen
    return _claude_code if spoken or any(record.keys() & {"uuid", "leafUuid"} for record in document) else Transcript


def _request(body: Json) -> Transcript:
    """A request in one of the wire formats, or a single message."""
    if isinstance(body.get("messages"), list):
        return Transcript(body["messages"], "anthropic" if "system" in body else None, body)
    if isinstance(given := body.get("input"), list | str):
        return Transcript([{"role": "user", "content": given}] if isinstance(given, str) else given, "responses", body)
    return Transcript([body])


def _claude_code(records: list[Json]) -> Transcript:
    """Older versions keep a subagent's records among the session's. A subagent's own file holds nothing else."""
    unique = {record.get("uuid") or place: record for place, record in enumerate(records)}.values()
    linked = [record for record in unique if "uuid" in record or record.get("type") in ("user", "assistant")]
    main, side = ([each for each in linked if bool(each.get("isSidechain")) == is_side] for is_side in (False, True))
    session = _claude_thread(main or side)
    session.subagents = [_claude_thread(side)] if main and side else []
    return session


def _claude_thread(records: list[Json]) -> Transcript:
    """The records form a tree, in which a rewind starts a new branch.

    Each block of a reply is a record of its own, with the reply's id and usage, and the results of parallel calls hang
    on different ones. So a node is a whole reply or a prompt, with all the results and notices that follow it.
    """
    session, reply_id, kept = _Session("Claude Code", _first(records, "cwd")), None, list[Json]()
    # For each record, its node and the range of messages that holds it, which is empty if it adds nothing.
    nodes: dict[Any, Hashable] = {None: None}
    spans: dict[Any, range] = {}
    for place, record in enumerate(records):
        blocks, parent = _claude_blocks(record), record.get("parentUuid", _UNKNOWN)
        if record.get("subtype") == "compact_boundary":
            session.branch(place, nodes.get(record.get("logicalParentUuid") or _UNKNOWN, _UNKNOWN))
            # Claude Code goes on sending the newest turns after its summary.
            segment = (record.get("compactMetadata") or {}).get("preservedSegment") or {}
            head, tail = spans.get(segment.get("headUuid")), spans.get(segment.get("tailUuid"))
            kept = [] if head is None or tail is None else session.messages[head.start : tail.stop]
        elif record.get("type") == "assistant":
            message = record["message"]
            billed, this_id = read_usage(message.get("usage")), message.get("id") or ""
            if continues := this_id == reply_id:
                session.requests[-1].billed = max(billed, session.requests[-1].billed, key=lambda each: each.output)
            else:
                session.branch(place, nodes.get(parent or _UNKNOWN, _UNKNOWN))
                session.request(record.get("timestamp"), message.get("model"), billed)
                session.requests[-1].is_inherited, reply_id = "forkedFrom" in record, this_id
            session.say("assistant", blocks, continues_reply=continues)
        elif record.get("isCompactSummary"):
            session.compact([])
            session.say("user", blocks)
            session.context += kept
            reply_id = None
        elif blocks:
            if not record.get("isMeta") and not any(map(_is_result, blocks)):
                session.branch(place, nodes.get(parent, _UNKNOWN))
            session.say("user", blocks)
            # A reply with no id ("") ends at any user record, so the next reply with no id is not taken to continue it.
            reply_id = reply_id or None
        name, end = record.get("uuid") or place, len(session.messages)
        nodes[name], spans[name] = session.node, range(end - 1 if blocks else end, end)
    return session


def _claude_blocks(record: Json) -> list[Json]:
    """The content blocks that a record adds. Text that the user types while a tool runs comes as an attachment."""
    attached = record.get("attachment") or {}
    if attached.get("type") == "queued_command":
        mode, sender = attached.get("commandMode", "prompt"), (attached.get("origin") or {}).get("kind", "human")
        is_typed = mode == "prompt" and sender == "human" and not attached.get("isMeta")
        blocks = _blocks(attached.get("prompt"))
    else:
        is_typed = not (record.get("isMeta") or record.get("isCompactSummary"))
        blocks = _blocks(record["message"].get("content")) if record.get("type") in ("user", "assistant") else []
    return blocks if is_typed else [_reminder(block["text"]) for block in blocks if "text" in block]


def _codex(records: list[Json]) -> Transcript:
    """A reply's usage follows it in an event of its own, which may be repeated.

    A fork copies its parent's records with new times, so a request's identity is its first session and usage so far.
    """
    session, model, total, in_reply, origin, system = _Session("Codex", "", "responses"), "", None, False, None, None
    turns: list[Hashable] = []
    for place, record in enumerate(record for record in records if isinstance(record.get("payload"), dict)):
        kind, payload = record.get("type"), record["payload"]
        used = (payload.get("type") == "token_count" and payload.get("info")) or {}
        if kind == "session_meta":
            given, origin = payload.get("base_instructions"), payload.get("forked_from_id") or payload.get("id")
            session.folder = session.folder or str(payload.get("cwd") or "")
            system = system or (given.get("text") if isinstance(given, dict) else given)
        elif kind == "turn_context":
            model = payload.get("model")
        elif kind == "compacted":
            summary = {"type": "message", "role": "user", "content": payload.get("message") or "(summary)"}
            session.compact([_codex_item(item) for item in payload.get("replacement_history") or [summary]])
        elif payload.get("type") == "thread_rolled_back" and turns and payload["num_turns"]:
            session.branch(place, turns[-payload["num_turns"] :][0])
            del turns[-payload["num_turns"] :]
        elif kind == "response_item" and payload.get("type") != "ghost_snapshot":
            if is_reply(payload) and not in_reply:
                session.request(record.get("timestamp"), model)
            if _opens_codex_turn(payload):
                turns.append(session.node)
                session.branch(place, session.node)
            in_reply = is_reply(payload)
            session.add(_codex_item(payload))
        elif used.get("total_token_usage", total) != total and session.requests:
            if session.requests[-1].billed.input:
                # A request whose reply is not in the history, such as that for a summary.
                session.request(record.get("timestamp"), model)
            total, in_reply, request = used["total_token_usage"], False, session.requests[-1]
            request.billed, request.is_inherited = read_usage(used.get("last_token_usage")), "inherited" in record
            request.identity = (origin, str(total)) if origin else None
    # Newer versions send the instructions as a message too, and then they must not be counted twice.
    opening = (item.get("content") for item in session.messages[:3] if item.get("role") == "developer")
    if system and not any(block.get("text") == system for content in opening for block in _blocks(content)):
        session.body = {"instructions": system}
    return session


def _opens_codex_turn(item: Json) -> bool:
    texts = (str(block.get("text", "")).lstrip() for block in _blocks(item.get("content")))
    return item.get("role") == "user" and not all(text.startswith(_CODEX_CONTEXT) for text in texts)


def _codex_item(item: Json) -> Json:
    return {key: value for key, value in item.items() if not key.startswith("internal_")}


def is_reply(item: Json) -> bool:
    """Whether the model wrote this item, which is a chat message or an item of OpenAI's Responses API."""
    if "role" in item:
        return bool(item["role"] == "assistant")
    kind = str(item.get("type"))
    return kind == "reasoning" or kind.endswith("_call")


def _pi(records: list[Json]) -> Transcript:
    """pi's entries form a tree. A compaction keeps the entries of its branch from `firstKeptEntryId` onwards."""
    session, starts = _Session("pi", _first(records, "cwd")), dict[Any, int]()
    for entry in records[1:]:
        session.branch(entry.get("id"), entry.get("parentId", _UNKNOWN))
        starts[entry.get("id")] = len(session.messages)
        role, blocks = _pi_message(entry)
        if entry.get("type") == "compaction":
            kept = session.messages[starts.get(entry.get("firstKeptEntryId"), len(session.messages)) :]
            session.compact([{"role": "user", "content": [_reminder(entry.get("summary"))]}, *kept])
        elif role == "assistant":
            used = entry["message"].get("usage") or {}
            counts = (used.get(key) for key in ("input", "cacheRead", "cacheWrite", "output", "cacheWrite1h"))
            session.request(entry.get("timestamp"), entry["message"].get("model"), _billed(*counts))
        session.say(role, blocks)
    return session


def _pi_message(entry: Json) -> tuple[str, list[Json]]:
    message = entry.get("message") or entry
    role, blocks = message.get("role"), [_pi_block(block) for block in _blocks(message.get("content"))]
    if role in ("user", "assistant"):
        return role, blocks
    if role == "toolResult":
        return "user", [_result(message.get("toolCallId"), blocks, message.get("isError"))]
    if role == "bashExecution" and not message.get("excludeFromContext"):
        return "user", [_reminder(f"$ {message.get('command')}\n{message.get('output')}")]
    if entry.get("type") == "branch_summary":
        return "user", [_reminder(entry.get("summary"))]
    return "user", [_reminder(block["text"]) for block in blocks if role != "system" and "text" in block]


def _pi_block(block: Json) -> Json:
    if block.get("type") == "toolCall":
        return _call(block.get("id"), block.get("name"), block.get("arguments"))
    if block.get("type") == "image":
        return {"type": "image", "source": {"type": "base64", "media_type": block["mimeType"], "data": block["data"]}}
    return _thought(block.get("thinking")) if block.get("type") == "thinking" else _text(block.get("text"))


def _qwen(records: list[Json]) -> Transcript:
    """Qwen Code's records form a tree, and its messages are in Gemini's format."""
    session = _Session("Qwen Code", _first(records, "cwd"))
    for place, record in enumerate(records):
        session.branch(record.get("uuid", place), record.get("parentUuid", _UNKNOWN))
        if record.get("subtype") == "chat_compression":
            context: list[Json] = []
            for message in record["systemPayload"].get("compressedHistory") or ():
                _join(context, "assistant" if message.get("role") == "model" else "user", _qwen_blocks(message))
            session.compact(context)
        elif record.get("type") == "assistant":
            used = record.get("usageMetadata") or {}
            read, whole = used.get("cachedContentTokenCount") or 0, used.get("promptTokenCount") or 0
            billed = _billed(whole - read, read, 0, used.get("candidatesTokenCount"))
            session.request(record.get("timestamp"), record.get("model"), billed)
            session.say("assistant", _qwen_blocks(record.get("message")))
        elif record.get("type") in ("user", "tool_result"):
            session.say("user", _qwen_blocks(record.get("message")))
    return session


def _qwen_blocks(message: Json | None) -> list[Json]:
    blocks = []
    for part in (message or {}).get("parts") or ():
        if call := part.get("functionCall"):
            blocks.append(_call(call.get("id"), call.get("name"), call.get("args")))
        elif answer := part.get("functionResponse"):
            said = answer.get("response") or {}
            blocks.append(_result(answer.get("id"), str(said.get("output", said.get("error", said))), "error" in said))
        elif part.get("text"):
            blocks.append((_thought if part.get("thought") else _text)(part["text"]))
    return blocks


def _opencode(document: Json) -> Transcript:
    """opencode stores a tool's result with its call, in the assistant's message, so the two are split here."""
    session = _Session("opencode", document["info"].get("directory"))
    for message in document["messages"]:
        info, parts = message["info"], message["parts"]
        texts = [part for part in parts if part.get("type") == "text" and part.get("text") and not part.get("ignored")]
        if info.get("role") != "assistant":
            session.say("user", [(_reminder if part.get("synthetic") else _text)(part["text"]) for part in texts])
            continue
        used = info.get("tokens") or {}
        cache, output = used.get("cache") or {}, (used.get("output") or 0) + (used.get("reasoning") or 0)
        billed = _billed(used.get("input"), cache.get("read"), cache.get("write"), output)
        created = (info.get("time") or {}).get("created")
        session.request(created and created / 1000, info.get("modelID"), billed)
        if info.get("summary") is True:
            session.compact([])
            session.say("user", [_reminder(part["text"]) for part in texts])
            continue
        tools = [(part, part["state"]) for part in parts if part.get("type") == "tool"]
        thoughts = [_thought(part["text"]) for part in parts if part.get("type") == "reasoning" and part.get("text")]
        calls = [_call(part.get("callID"), part.get("tool"), state.get("input")) for part, state in tools]
        session.say("assistant", [*thoughts, *(_text(part["text"]) for part in texts), *calls])
        for part, state in tools:
            said = str(state.get("output") or state.get("error") or "")
            session.say("user", [_result(part.get("callID"), said, state.get("status") != "completed")])
    return session


def _mini(document: Json) -> Transcript:
    """mini-swe-agent keeps the time and raw reply under `extra`. A reply of OpenAI's Responses API is kept whole."""
    session = _Session("mini-swe-agent", format=None)
    for message in (message for message in document["messages"] if message.get("role") != "exit"):
        extra, is_whole = message.get("extra") or {}, message.get("object") == "response"
        if is_whole or message.get("role") == "assistant":
            reply = message if is_whole else extra["response"] if isinstance(extra.get("response"), dict) else {}
            session.request(extra.get("timestamp"), reply.get("model"), read_usage(reply.get("usage")))
        for item in message["output"] if is_whole else [message]:
            session.add({key: value for key, value in item.items() if key != "extra"})
        session.format = "responses" if is_whole else session.format
    return session


def _join(messages: list[Json], role: str, blocks: list[Json], *, continues_reply: bool = False) -> None:
    """Add blocks in Anthropic's format, to the last message if that has the same role.

    Tool results go right after the last reply, and never share a message with other blocks. With `continues_reply`, the
    blocks join the last reply, since one call's result may be recorded before that reply's next call.
    """
    if not blocks:
        return
    is_result, end = _is_result(blocks[0]), len(messages)
    after_reply = next((n for n in range(end, 0, -1) if messages[n - 1]["role"] == "assistant"), end)
    place = after_reply if is_result else max(0, (after_reply if continues_reply else end) - 1)
    if place < end and messages[place]["role"] == role and _is_result(messages[place]["content"][0]) == is_result:
        # Replace the message and do not change it, since other lists share it.
        messages[place] = {"role": role, "content": [*messages[place]["content"], *blocks]}
    else:
        messages.insert(after_reply if is_result else end, {"role": role, "content": blocks})


def _is_result(block: Json) -> bool:
    return block.get("type") == "tool_result"


def _blocks(content: Any) -> list[Json]:
    given = content if isinstance(content, list) else [_text(content)] if content else []
    return [block for block in given if isinstance(block, dict)]


def _text(text: Any) -> Json:
    return {"type": "text", "text": str(text or "")}


def _reminder(text: Any) -> Json:
    """Text that the client wrote. It may quote tool output, so it must not read as the user's words."""
    return _text(f"<system-reminder>{str(text).replace('</system-reminder>', '')}</system-reminder>")


def _thought(text: Any) -> Json:
    return {"type": "thinking", "thinking": str(text or "")}


def _call(id: Any, name: Any, arguments: Any) -> Json:
    return {"type": "tool_use", "id": str(id), "name": str(name), "input": arguments or {}}


def _result(id: Any, content: str | list[Json], failed: Any) -> Json:
    return {"type": "tool_result", "tool_use_id": str(id), "content": content} | ({"is_error": True} if failed else {})


def _billed(*counts: Any) -> Billed:
    """`counts` are the uncached input, cache reads, cache writes, output and, if known, one-hour cache writes."""
    plain, read, written, output, *hour = (max(0, int(count or 0)) for count in counts)
    return Billed(plain + read + written, read, written, sum(hour), output)


def _seconds(time: Any) -> float | None:
    try:
        return (datetime.fromisoformat(time) if isinstance(time, str) else datetime.fromtimestamp(time)).timestamp()
    except (TypeError, ValueError, OverflowError, OSError):
        return None


def _first(records: Iterable[Json], key: str) -> str:
    return next((str(record[key]) for record in records if record.get(key)), "")
