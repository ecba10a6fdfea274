"""One turn as `update_from_turn` is given it, in the internal form."""

import json
from collections.abc import Sequence
from typing import Any

from cogc.conversation.messages import Message, Result, Text
from cogc.conversation.wire import plain, read_call
from cogc.errors import InputError

_RESULT_KEYS = ("result", "output", "error")


def turn_messages(user_message: str | None, assistant_message: str | None, tool_calls: Sequence[Any]) -> list[Message]:
    """The user's message, each call with its result if it has one, then the reply."""
    for name, text in (("user_message", user_message), ("assistant_message", assistant_message)):
        if not isinstance(text, str | None):
            raise InputError(f"{name} is {text!r:.60}; give its text")
    if not isinstance(tool_calls, list | tuple):
        raise InputError(f"tool_calls is {tool_calls!r:.60}; give a list of objects with a name and arguments")
    messages = [Message("user", [Text(user_message or "")])]
    for place, given in enumerate(plain(tool_calls)):
        call = read_call(given.get("function", given) if isinstance(given, dict) else given, place)
        if not call.name:
            raise InputError(f"tool_calls[{place}] has no name; give an object with a name and arguments")
        messages.append(Message("assistant", [call]))
        if (result := next((given[key] for key in _RESULT_KEYS if given.get(key) is not None), None)) is not None:
            text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=str)
            failed = bool(given.get("error") or given.get("is_error"))
            messages.append(Message("tool", [Result(text, failed=failed, call=call)]))
    return [*messages, Message("assistant", [Text(assistant_message or "")])]
