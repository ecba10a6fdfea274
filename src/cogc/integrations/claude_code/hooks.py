"""One hook call: the event's JSON in, the reply's JSON out.

A reply only ever adds context, replaces a tool's output or warns the user. It holds no decision, so a hook can neither
approve nor block. Each event imports only what it uses, since a hook's start is paid on every prompt and tool call.
"""

import gc
import json
import os
import sys
from contextlib import suppress
from typing import Any

from cogc.errors import CogcError, InputError

Json = dict[str, Any]


def run() -> None:
    """Answer the event on standard input, in a process that ends right after."""
    # Garbage collection, during imports and again at exit, would take a good part of this short process's time.
    gc.disable()
    if reply := answer(sys.stdin.buffer.read()):
        print(json.dumps(reply))
    gc.freeze()


def answer(payload: bytes) -> Json:
    """The reply to an event, empty if there is nothing to say. It never raises."""
    try:
        event = _parse(payload)
        # The event's `cwd` changes when the agent runs `cd`, but memory and settings belong to the project's folder.
        os.chdir(os.environ.get("CLAUDE_PROJECT_DIR") or event.get("cwd") or ".")
        return _dispatch(event)
    except Exception as error:  # noqa: BLE001 - whatever fails here, the agent must go on as if there were no hook
        return _warning(str(error) if isinstance(error, CogcError | OSError) else f"{type(error).__name__}: {error}")


def _parse(payload: bytes) -> Json:
    with suppress(ValueError):
        if isinstance(event := json.loads(payload), dict) and "hook_event_name" in event:
            return event
    raise InputError("standard input has no hook_event_name; it must hold one hook event, as JSON")


def _dispatch(event: Json) -> Json:
    match event:
        case {"hook_event_name": "PostToolUse", "tool_name": str(tool), "tool_response": response}:
            from cogc.integrations.claude_code.outputs import shrunk_response

            shown = shrunk_response(tool, event.get("tool_input") or {}, response)
            return _reply(event, "updatedToolOutput", shown) if shown != response else {}
        case {"hook_event_name": "UserPromptSubmit", "prompt": str(prompt)} if not event.get("agent_id"):
            from cogc.integrations.claude_code.context import read_prompt

            return _reply(event, "additionalContext", read_prompt(prompt, str(event.get("session_id", ""))))
        case {"hook_event_name": "SessionStart"}:
            return _session_start(event)
    return {}


def _session_start(event: Json) -> Json:
    from cogc.integrations.claude_code.context import opening_context, state_brief

    brief, warning = "", {}
    if event.get("source") == "compact":
        try:
            brief = state_brief(str(event.get("transcript_path", "")))
        except CogcError as error:
            warning = _warning(f"no checkpoint was added: {error}")
    return _reply(event, "additionalContext", opening_context(brief)) | warning


def _reply(event: Json, field: str, value: Any) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], field: value}} if value else {}


def _warning(message: str) -> Json:
    """The user sees this, and the model does not."""
    return {"systemMessage": f"cogc hook: {message}"}
