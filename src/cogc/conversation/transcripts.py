"""Saved conversations: a request, a list of messages, or the transcript file of Claude Code or Codex."""

import json
from dataclasses import dataclass
from typing import Any

from cogc.conversation.messages import Json
from cogc.conversation.wire import Format
from cogc.errors import InputError


@dataclass(frozen=True)
class Transcript:
    messages: list[Json]
    system: Any = None
    tools: Any = None
    # None where only the messages can tell.
    format: Format | None = None
    # The request that held the messages, if one did, and their key in it.
    body: Json | None = None
    key: str = "messages"
    # How often the client compacted by itself. The messages are the whole run all the same.
    compactions: int = 0

    def holding(self, messages: list[Json]) -> Any:
        """The same document with other messages in it."""
        return messages if self.body is None else self.body | {self.key: messages}


def from_document(document: Any, place: str) -> Transcript:
    if isinstance(document, dict) and isinstance(document.get("messages"), list):
        format: Format | None = "anthropic" if "system" in document else None
        return Transcript(document["messages"], document.get("system"), document.get("tools"), format, document)
    if isinstance(document, dict) and isinstance(given := document.get("input"), list | str):
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return Transcript(items, document.get("instructions"), document.get("tools"), "responses", document, "input")
    records = [document] if isinstance(document, dict) and document.keys() & {"role", "type"} else document
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{place} is not a conversation; give a list of messages, or a request with messages or input")
    if any(isinstance(record.get("payload"), dict) for record in records):
        return _from_codex(records)
    if any(isinstance(record.get("message"), dict) or "uuid" in record or "leafUuid" in record for record in records):
        return _from_claude_code(records)
    return Transcript(records)


def json_lines(text: str, place: str) -> list[Any] | None:
    """The records of JSON Lines text, or None if it is not that. A last line that is still being written is skipped."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    records = []
    for number, line in lines if len(lines) > 1 and lines[0][1].lstrip().startswith("{") else ():
        try:
            records.append(json.loads(line))
        except (ValueError, RecursionError) as error:
            if not records:
                return None
            if number != lines[-1][0] or text.endswith("\n"):
                raise InputError(f"{place}, line {number}: not JSON ({error}); mend or remove the line") from None
    return records or None


def _from_codex(records: list[Json]) -> Transcript:
    payloads = [
        (record.get("type"), record["payload"]) for record in records if isinstance(record.get("payload"), dict)
    ]
    given = next((payload.get("base_instructions") for kind, payload in payloads if kind == "session_meta"), None)
    system = given.get("text") if isinstance(given, dict) else given
    items = [
        payload for kind, payload in payloads if kind == "response_item" and payload.get("type") != "ghost_snapshot"
    ]
    body = {"instructions": system} if system else {}
    return Transcript(items, system, None, "responses", body, "input", sum(kind == "compacted" for kind, _ in payloads))


def _from_claude_code(records: list[Json]) -> Transcript:
    """Each block is a record of its own there, so records with one role in a row become one message."""
    spoken = [r for r in records if r.get("type") in ("user", "assistant") and isinstance(r.get("message"), dict)]
    # A subagent's own file holds nothing but side-chain records.
    spoken = [record for record in spoken if not record.get("isSidechain")] or spoken
    messages: list[Json] = []
    for record in {str(record.get("uuid", place)): record for place, record in enumerate(spoken)}.values():
        if not (blocks := _blocks(record)):
            continue
        if not messages or messages[-1]["role"] != record["type"]:
            messages.append({"role": record["type"], "content": []})
        messages[-1]["content"] += blocks
        messages[-1]["content"].sort(key=lambda block: block.get("type") != "tool_result")
    compactions = sum(bool(record.get("isCompactSummary")) for record in spoken)
    return Transcript(messages, format="anthropic", body={}, compactions=compactions)


def _blocks(record: Json) -> list[Json]:
    content = record["message"].get("content") or []
    given = content if isinstance(content, list) else [{"type": "text", "text": str(content)}]
    blocks = [block for block in given if isinstance(block, dict)]
    if not (record.get("isMeta") or record.get("isCompactSummary")):
        return blocks
    # The client wrote these, and its summary may quote tool output, so they must not read as the user's words.
    texts = [str(block["text"]).replace("</system-reminder>", "") for block in blocks if "text" in block]
    return [{"type": "text", "text": f"<system-reminder>{text}</system-reminder>"} for text in texts]
