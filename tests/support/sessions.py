"""One run, as each coding agent records it. A step is (seconds, command, output, input tokens, of which cached)."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

TASK, MODEL, OUTPUT_TOKENS, START = "Find the wrong bound.", "claude-opus-5", 40, 1_780_000_000
SUMMARY = "So far, nothing was wrong."


def _stamp(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat()


def claude(steps, compact_at=None):
    def record(kind, content, seconds=0, message=(), **flags):
        said = {"role": kind, "content": content, **dict(message)}
        return {"type": kind, "cwd": "/code/shop", "timestamp": _stamp(seconds), "message": said, **flags}

    records = [record("user", TASK)]
    for n, (seconds, command, output, tokens, cached) in enumerate(steps):
        records += [record("user", SUMMARY, isCompactSummary=True)] * (n == compact_at)
        usage = {"input_tokens": 0, "cache_read_input_tokens": cached, "cache_creation_input_tokens": tokens - cached}
        call = {"type": "tool_use", "id": f"c{n}", "name": "Bash", "input": {"command": command}}
        for block, written in (({"type": "text", "text": "Next."}, 1), (call, OUTPUT_TOKENS)):
            reply = {"id": f"m{n}", "model": MODEL, "usage": usage | {"output_tokens": written}}
            records.append(record("assistant", [block], seconds, reply))
        records.append(record("user", [{"type": "tool_result", "tool_use_id": f"c{n}", "content": output}], seconds))
    return [each | {"uuid": f"u{n}"} for n, each in enumerate(records)]


def codex(steps, compact_at=None):
    def user(text):
        return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}

    rows = [(0, "session_meta", {"cwd": "/code/shop"}), (0, "turn_context", {"model": MODEL})]
    rows.append((0, "response_item", user(TASK)))
    for n, (seconds, command, output, tokens, cached) in enumerate(steps):
        rows += [(seconds, "compacted", {"replacement_history": [user(SUMMARY)]})] * (n == compact_at)
        call = {"type": "function_call", "call_id": f"c{n}", "name": "shell", "arguments": json.dumps({"cmd": command})}
        result = {"type": "function_call_output", "call_id": f"c{n}", "output": output}
        usage = {"input_tokens": tokens, "cached_input_tokens": cached, "output_tokens": OUTPUT_TOKENS}
        usage["cache_write_input_tokens"] = tokens - cached
        count = {"type": "token_count", "info": {"total_token_usage": {"total_tokens": n}, "last_token_usage": usage}}
        rows += [(seconds, "response_item", call), (seconds, "response_item", result)]
        rows += [(seconds, "event_msg", count)] * 2
    return [{"timestamp": _stamp(seconds), "type": kind, "payload": payload} for seconds, kind, payload in rows]


def pi(steps, compact_at=None):
    entries = [{"type": "message", "message": {"role": "user", "content": TASK}}]
    for n, (seconds, command, output, tokens, cached) in enumerate(steps):
        entries += [{"type": "compaction", "summary": SUMMARY, "firstKeptEntryId": "none"}] * (n == compact_at)
        usage = {"input": 0, "cacheRead": cached, "cacheWrite": tokens - cached, "output": OUTPUT_TOKENS}
        call = {"type": "toolCall", "id": f"c{n}", "name": "bash", "arguments": {"command": command}}
        reply = {"role": "assistant", "content": [call], "model": MODEL, "usage": usage}
        result = {"role": "toolResult", "toolCallId": f"c{n}", "content": [{"type": "text", "text": output}]}
        entries += [{"type": "message", "timestamp": _stamp(seconds), "message": each} for each in (reply, result)]
    entries = [each | {"id": f"e{n}", "parentId": f"e{n - 1}" if n else None} for n, each in enumerate(entries)]
    abandoned = {"type": "message", "id": "x", "parentId": "e0", "message": {"role": "user", "content": "Abandoned."}}
    return [{"type": "session", "id": "s", "cwd": "/code/shop"}, entries[0], abandoned, *entries[1:]]


def qwen(steps, compact_at=None):
    records = [{"type": "user", "cwd": "/code/shop", "message": {"role": "user", "parts": [{"text": TASK}]}}]
    for n, (seconds, command, output, tokens, cached) in enumerate(steps):
        kept = {"compressedHistory": [{"role": "user", "parts": [{"text": SUMMARY}]}]}
        records += [{"type": "system", "subtype": "chat_compression", "systemPayload": kept}] * (n == compact_at)
        usage = {"promptTokenCount": tokens, "cachedContentTokenCount": cached, "candidatesTokenCount": OUTPUT_TOKENS}
        call = {"functionCall": {"id": f"c{n}", "name": "run_shell_command", "args": {"command": command}}}
        result = {"functionResponse": {"id": f"c{n}", "response": {"output": output}}}
        reply = {"type": "assistant", "timestamp": _stamp(seconds), "model": MODEL, "usageMetadata": usage}
        records += [reply | {"message": {"parts": [call]}}, {"type": "tool_result", "message": {"parts": [result]}}]
    return records


def opencode(steps, compact_at=None):
    messages = [{"info": {"role": "user"}, "parts": [{"type": "text", "text": TASK}]}]
    for n, (seconds, command, output, tokens, cached) in enumerate(steps):
        summary = {"info": {"role": "assistant", "summary": True}, "parts": [{"type": "text", "text": SUMMARY}]}
        messages += [summary] * (n == compact_at)
        used = {"input": 0, "output": OUTPUT_TOKENS, "cache": {"read": cached, "write": tokens - cached}}
        info = {"role": "assistant", "modelID": MODEL, "tokens": used, "time": {"created": 1000 * (START + seconds)}}
        state = {"status": "completed", "input": {"command": command}, "output": output}
        messages.append({"info": info, "parts": [{"type": "tool", "tool": "bash", "callID": f"c{n}", "state": state}]})
    return {"info": {"directory": "/code/shop"}, "messages": messages}


def mini(steps):
    messages = [{"role": "user", "content": TASK}]
    for n, (seconds, command, output, tokens, cached) in enumerate(steps):
        usage = {"prompt_tokens": tokens, "completion_tokens": OUTPUT_TOKENS}
        usage["prompt_tokens_details"] = {"cached_tokens": cached}
        extra = {"timestamp": START + seconds, "response": {"model": MODEL, "usage": usage}}
        call = {"id": f"c{n}", "function": {"name": "bash", "arguments": json.dumps({"command": command})}}
        messages.append({"role": "assistant", "content": "", "tool_calls": [call], "extra": extra})
        messages.append({"role": "tool", "tool_call_id": f"c{n}", "content": output})
    return {"trajectory_format": "mini-swe-agent-1.1", "messages": [*messages, {"role": "exit", "content": ""}]}


def save(path, session):
    """Write records as JSON Lines, a document as JSON, or opencode's document into its database."""
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix != ".db":
        path.write_text("\n".join(map(json.dumps, session)) if isinstance(session, list) else json.dumps(session))
        return str(path)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
            "CREATE TABLE session (id, parent_id, directory, time_updated);"
            "CREATE TABLE message (id, session_id, time_created, data);"
            "CREATE TABLE part (id, message_id, session_id, data);"
            "INSERT INTO session VALUES ('s', NULL, '/code/shop', 1);"
        )
        for n, message in enumerate(session["messages"]):
            database.execute("INSERT INTO message VALUES (?, 's', ?, ?)", [n, n, json.dumps(message["info"])])
            for part in message["parts"]:
                database.execute("INSERT INTO part VALUES (?, ?, 's', ?)", [n, n, json.dumps(part)])
    return str(path)
