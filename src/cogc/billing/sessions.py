"""What each coding agent records of a session, read into messages and the requests that it sent.

Codex and mini-swe-agent keep messages in a wire format. The other clients' are turned into Anthropic's.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from cogc.conversation.history.messages import Json
from cogc.conversation.history.wire import Format
from cogc.errors import InputError
from cogc.models.usage import Billed, read_usage

_NOT_BILLED = Billed()
# The parent of a record that names none, or one that is not in the file. Such a record follows the one before it.
_UNKNOWN = object()
# How the messages begin that Codex itself puts under the user's role. They open no turn.
_CODEX_CONTEXT = ("<", "# AGENTS.md")


@dataclass
class SentRequest:
    """One request to the model. It held `context[:end]`, and its reply follows there."""

    # Requests share this list until the client compacts or rewinds.
    context: list[Json] = field(repr=False)
    end: int
    # Seconds since 1970, if the record has them.
    time: float | None = None
    model: str = ""
    billed: Billed = _NOT_BILLED
    # Whether the record says that it was copied from another session, which paid for it.
    is_inherited: bool = False
    # With the usage, what tells the request from any other. A fork's copy has the same. None if nothing tells.
    identity: Hashable = None


class _Prefix(NamedTuple):
    """A list of messages as it once stood. Since then it can only have grown, and its last message with it."""

    messages: list[Json]
    length: int
    last: Json

    @classmethod
    def of(cls, messages: list[Json]) -> "_Prefix":
        return cls(messages, len(messages), dict(messages[-1]) if messages else {})

    def restored(self) -> list[Json]:
        return [*self.messages[: self.length - 1], dict(self.last)] if self.length else []


@dataclass
class Session:
    """A session as its records are read, in the order in which they were written.

    After a rewind the messages are those of the new branch. The requests of the abandoned one stay, as they were paid.
    """

    client: str
    format: Format | None = "anthropic"
    folder: str = ""
    system: str | None = None
    # The whole run, and what the client has been sending since it last compacted.
    messages: list[Json] = field(default_factory=list)
    context: list[Json] = field(default_factory=list)
    requests: list[SentRequest] = field(default_factory=list)
    compactions: int = 0
    subagents: list["Session"] = field(default_factory=list)
    # The node of the session's tree that is being read, and how things stood at the end of each earlier one.
    node: Hashable = None
    _ends: dict[Hashable, tuple[_Prefix, _Prefix]] = field(default_factory=dict)

    def branch(self, node: Hashable, parent: Hashable) -> None:
        """Start a node under a parent. The root's parent is None."""
        self._ends[self.node] = _Prefix.of(self.messages), _Prefix.of(self.context)
        if parent != self.node and parent in self._ends:
            self.messages, self.context = (prefix.restored() for prefix in self._ends[parent])
        self.node = node

    def add(self, message: Json) -> None:
        self.messages.append(message)
        self.context.append(dict(message))

    def request(self, time: Any, model: Any, billed: Billed = _NOT_BILLED) -> None:
        """Note that the context as it stands was sent."""
        at = _seconds(time)
        identity = (self.client, self.folder, at) if at else None
        self.requests.append(
            SentRequest(self.context, len(self.context), at, str(model or ""), billed, False, identity)
        )

    def say(self, role: str, blocks: list[Json]) -> None:
        for messages in (self.messages, self.context):
            _join(messages, role, blocks)

    def reply(self, blocks: list[Json], time: Any, model: Any, billed: Billed) -> None:
        self.request(time, model, billed)
        self.say("assistant", blocks)

    def compact(self, context: list[Json]) -> None:
        """The client replaced its history with this."""
        self.context = context
        self.compactions += 1

    def billed_requests(self) -> tuple[SentRequest, ...]:
        """The requests that were answered. In a record with usage figures, one that has none failed."""
        billed = [request for request in self.requests if request.end and request.billed.input]
        answered = (each for each in self.requests if any(map(is_reply, each.context[each.end : each.end + 1])))
        return tuple(billed or (request for request in answered if request.end))


Reader = Callable[[Any], Session]


def read_session(document: Any, reader: Reader) -> Session:
    try:
        return reader(document)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"a record is damaged, or in a form that cogc does not know ({cause})") from None


def reader_of(document: Any) -> Reader | None:
    """The reader for a client's document or list of records, or None if no client writes the like."""
    if isinstance(document, dict) and isinstance(messages := document.get("messages"), list):
        if "trajectory_format" in document:
            return _mini
        is_export = "info" in document and all(isinstance(each, dict) and "parts" in each for each in messages)
        return _opencode if is_export else None
    if not isinstance(document, list) or not document or not all(isinstance(record, dict) for record in document):
        return None
    if document[0].get("type") == "session":
        return _pi
    if any(isinstance(record.get("payload"), dict) for record in document):
        return _codex
    spoken = [record["message"] for record in document if isinstance(record.get("message"), dict)]
    if any("parts" in message for message in spoken):
        return _qwen
    return _claude_code if spoken or any(record.keys() & {"uuid", "leafUuid"} for record in document) else None


def _claude_code(records: list[Json]) -> Session:
    """Older versions keep a subagent's records among the session's. A subagent's own file holds nothing else."""
    unique = {record.get("uuid") or place: record for place, record in enumerate(records)}.values()
    linked = [record for record in unique if "uuid" in record or record.get("type") in ("user", "assistant")]
    main, side = ([each for each in linked if bool(each.get("isSidechain")) == is_side] for is_side in (False, True))
    session = _claude_thread(main or side)
    session.subagents = [_claude_thread(side)] if main and side else []
    return session


def _claude_thread(records: list[Json]) -> Session:
    """The records form a tree, in which a rewind starts a new branch.

    Each block of a reply is a record of its own, with the reply's id and usage, and the results of parallel calls hang
    on different ones. So a node is a whole reply or a prompt, with all the results and attachments that follow it.
    """
    session, reply_id, kept = Session("Claude Code", folder=_first(records, "cwd")), None, list[Json]()
    nodes: dict[Any, Hashable] = {None: None}
    for place, record in enumerate(records):
        kind, blocks = record.get("type"), _claude_blocks(record)
        message = record["message"] if kind == "assistant" else {}
        is_new_reply = kind == "assistant" and (message.get("id", "") != reply_id or not session.context[1:])
        is_boundary, is_prompt = record.get("subtype") == "compact_boundary", _is_prompt(record, blocks)
        parent = record.get("parentUuid", _UNKNOWN)
        if is_boundary:
            parent = record.get("logicalParentUuid") or _UNKNOWN
            kept = _preserved(records[:place], record.get("compactMetadata") or {})
        if is_new_reply or is_prompt or is_boundary:
            session.branch(place, nodes.get(parent, _UNKNOWN) if parent or is_prompt else _UNKNOWN)
        nodes[record.get("uuid") or place] = session.node

        if is_new_reply:
            reply_id = message.get("id", "")
            session.reply(blocks, record.get("timestamp"), message.get("model"), read_usage(message.get("usage")))
            session.requests[-1].is_inherited = "forkedFrom" in record
        elif kind == "assistant":
            # The first call's result may be recorded before the reply's second call.
            for messages in (session.messages, session.context):
                reply = next((each for each in reversed(messages) if each["role"] == "assistant"), messages[-1])
                reply["content"] = [*reply["content"], *blocks]
            request = session.requests[-1]
            request.billed = max(read_usage(message.get("usage")), request.billed, key=lambda each: each.output)
        elif record.get("isCompactSummary"):
            session.compact([])
            session.say("user", blocks)
            for each in kept:
                _join(session.context, each["type"], _claude_blocks(each))
        elif blocks:
            session.say("user", blocks)
            # A reply with no id ends at the next result.
            reply_id = reply_id or None
        else:
            # Other attachments were sent, and so were paid for, but nobody said them.
            shown = [block for each in record.get("rendered") or () for block in _blocks(each.get("content"))]
            _join(session.context, "system" if record.get("renderedRole") == "system" else "user", shown)
    return session


def _claude_blocks(record: Json) -> list[Json]:
    """What a record adds to the talk. What the user types while a tool runs is an attachment."""
    attached = record.get("attachment") or {}
    if attached.get("type") == "queued_command":
        sender = (attached.get("origin") or {}).get("kind", "human")
        is_typed = (
            attached.get("commandMode", "prompt") == "prompt" and sender == "human" and not attached.get("isMeta")
        )
        blocks = _blocks(attached.get("prompt"))
    else:
        is_typed = not (record.get("isMeta") or record.get("isCompactSummary"))
        blocks = _blocks(record["message"].get("content")) if record.get("type") in ("user", "assistant") else []
    return blocks if is_typed else [_reminder(block["text"]) for block in blocks if "text" in block]


def _is_prompt(record: Json, blocks: list[Json]) -> bool:
    is_added = record.get("type") == "assistant" or record.get("isMeta") or record.get("isCompactSummary")
    return bool(blocks) and not is_added and not any(map(_is_result, blocks))


def _preserved(earlier: list[Json], compaction: Json) -> list[Json]:
    """The newest turns, which Claude Code goes on sending after its summary."""
    segment, ids = compaction.get("preservedSegment") or {}, [record.get("uuid", "") for record in earlier]
    if segment.get("headUuid") not in ids or segment.get("tailUuid") not in ids:
        return []
    turns = earlier[ids.index(segment["headUuid"]) : ids.index(segment["tailUuid"]) + 1]
    return [record for record in turns if record.get("type") in ("user", "assistant")]


def _codex(records: list[Json]) -> Session:
    """A reply's usage follows it in an event of its own, which may be repeated.

    A fork copies its parent's records under new times, so a request is known by its first session and running total.
    """
    session, model, total, in_reply, origin = Session("Codex", "responses"), "", None, False, None
    turns: list[Hashable] = []
    for place, record in enumerate(record for record in records if isinstance(record.get("payload"), dict)):
        kind, payload = record.get("type"), record["payload"]
        used = (payload.get("type") == "token_count" and payload.get("info")) or {}
        if kind == "session_meta":
            given, origin = payload.get("base_instructions"), payload.get("forked_from_id") or payload.get("id")
            session.folder = session.folder or str(payload.get("cwd") or "")
            session.system = session.system or (given.get("text") if isinstance(given, dict) else given)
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
    # Newer versions send the instructions as a message too.
    opening = (item.get("content") for item in session.messages[:3] if item.get("role") == "developer")
    if any(block.get("text") == session.system for content in opening for block in _blocks(content)):
        session.system = None
    return session


def _opens_codex_turn(item: Json) -> bool:
    texts = (str(block.get("text", "")).lstrip() for block in _blocks(item.get("content")))
    return item.get("role") == "user" and not all(text.startswith(_CODEX_CONTEXT) for text in texts)


def _codex_item(item: Json) -> Json:
    return {key: value for key, value in item.items() if not key.startswith("internal_")}


def is_reply(item: Json) -> bool:
    """Whether the model wrote a message, or an item of the Responses API."""
    if "role" in item:
        return bool(item["role"] == "assistant")
    kind = str(item.get("type"))
    return kind == "reasoning" or kind.endswith("_call")


def _pi(records: list[Json]) -> Session:
    """Entries form a tree. A compaction keeps those of its branch from a named one on."""
    session, by_id = Session("pi", folder=_first(records, "cwd")), dict[Any, Json]()
    for entry in records[1:]:
        session.branch(entry.get("id"), entry.get("parentId", _UNKNOWN))
        if entry.get("type") == "compaction":
            branch, earlier, first = [entry], dict(by_id), entry.get("firstKeptEntryId")
            while branch[-1].get("id") != first and (parent := earlier.pop(branch[-1].get("parentId"), None)):
                branch.append(parent)
            context: list[Json] = [{"role": "user", "content": [_reminder(entry.get("summary"))]}]
            if branch[-1].get("id") == first:
                for kept in reversed(branch[1:]):
                    _join(context, *_pi_message(kept))
            session.compact(context)
        elif (said := _pi_message(entry))[0] == "assistant":
            used = entry["message"].get("usage") or {}
            counts = (used.get(key) for key in ("input", "cacheRead", "cacheWrite", "output", "cacheWrite1h"))
            session.reply(said[1], entry.get("timestamp"), entry["message"].get("model"), _billed(*counts))
        else:
            session.say(*said)
        by_id[entry.get("id")] = entry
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


def _qwen(records: list[Json]) -> Session:
    """Its records form a tree, and its messages are in Gemini's format."""
    session = Session("Qwen Code", folder=_first(records, "cwd"))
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
            session.reply(_qwen_blocks(record.get("message")), record.get("timestamp"), record.get("model"), billed)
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


def _opencode(document: Json) -> Session:
    """A tool's result stands beside its call, in the assistant's message."""
    session = Session("opencode", folder=str(document["info"].get("directory") or ""))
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


def _mini(document: Json) -> Session:
    """Each message has the provider's reply and the time under `extra`. A Responses reply is stored whole."""
    session = Session("mini-swe-agent", None)
    for message in (message for message in document["messages"] if message.get("role") != "exit"):
        extra, is_whole = message.get("extra") or {}, message.get("object") == "response"
        if is_whole or message.get("role") == "assistant":
            reply = message if is_whole else extra["response"] if isinstance(extra.get("response"), dict) else {}
            session.request(extra.get("timestamp"), reply.get("model"), read_usage(reply.get("usage")))
        for item in message["output"] if is_whole else [message]:
            session.add({key: value for key, value in item.items() if key != "extra"})
        session.format = "responses" if is_whole else session.format
    return session


def _join(messages: list[Json], role: str, blocks: list[Json]) -> None:
    """Add blocks in Anthropic's format. Results join the message after their call, and words never join results."""
    if not blocks:
        return
    is_result, place = _is_result(blocks[0]), len(messages)
    if is_result:
        place = next((n for n in range(place, 0, -1) if messages[n - 1]["role"] == "assistant"), place)
    for other in messages[place : place + 1] if is_result else messages[-1:]:
        if other["role"] == role and _is_result(other["content"][0]) == is_result:
            other["content"] = [*other["content"], *blocks]
            return
    messages.insert(place, {"role": role, "content": blocks})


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
    """From the uncached input, the cache reads, the cache writes, the output and, if known, the one-hour writes."""
    plain, read, written, output, *hour = (max(0, int(count or 0)) for count in counts)
    return Billed(plain + read + written, read, written, sum(hour), output)


def _seconds(time: Any) -> float | None:
    try:
        return (datetime.fromisoformat(time) if isinstance(time, str) else datetime.fromtimestamp(time)).timestamp()
    except (TypeError, ValueError, OverflowError, OSError):
        return None


def _first(records: Iterable[Json], key: str) -> str:
    return next((str(record[key]) for record in records if record.get(key)), "")
