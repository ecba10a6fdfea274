"""A task file: JSON Lines, each a context, something to do with it, and how to tell that it was done."""

import io
import json
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from cogc.compiler.profiles import Budget
from cogc.compiler.request import parse_request
from cogc.compiler.sources import Source
from cogc.conversation.history.messages import Media, Opaque
from cogc.conversation.history.tools import arguments
from cogc.conversation.history.wire import read_message
from cogc.errors import InputError
from cogc.evaluation.acceptance import Check, holds
from cogc.inputs.files import place_of, read_text
from cogc.inputs.json_yaml import parse_document
from cogc.models.chat import Json
from cogc.settings import Limits

# In OpenAI Chat form, a call's arguments stand under one of these keys.
_CHAT_CALL_KEYS = frozenset({"function", "custom", "function_call"})


class EvalTask(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One task. It has `task` and `sources`, or else `messages` and optionally a last `task`."""

    id: str = ""
    task: str = ""
    system: str = ""
    sources: tuple[Source, ...] = ()
    # In OpenAI Chat form, once the file has been read.
    messages: tuple[dict[str, Any], ...] = ()
    check: Check | None = None
    # Strings that must reach the model, beside the sources that are protected by their class.
    critical: tuple[str, ...] = ()
    budget: Budget | None = None
    max_tokens: Budget | None = None
    metadata: dict[str, Any] = {}

    @property
    def chat(self) -> list[Json]:
        """The whole history of a task that has messages."""
        return [*self.opening, *self.messages, *([{"role": "user", "content": self.task}] if self.task else [])]

    @property
    def opening(self) -> list[Json]:
        return [{"role": "system", "content": self.system}] if self.system else []

    @property
    def context(self) -> tuple[Source, ...]:
        """The task's sources. For a chat, each message becomes one source."""
        return self.sources or tuple(Source(f"messages[{n}]", text_of(each)) for n, each in enumerate(self.messages))


def text_of(message: Json) -> str:
    """What a model reads in a message: its text, and its calls' names and arguments."""
    read = read_message(message, 0)
    texts = [read.prose, *(each.text for each in read.results), *(f"{each.name}({each.text})" for each in read.calls)]
    return "\n".join(filter(None, texts))


def as_chat(messages: Sequence[Any]) -> list[Json]:
    """Messages of any format in OpenAI Chat form, with only their text, calls and results.

    Many chat templates take one system message, and only at the start. Later system text goes out as the user's.
    """
    chat: list[dict[str, Any]] = []
    for message in (read_message(each, number) for number, each in enumerate(messages)):
        chat += [{"role": "tool", "tool_call_id": each.call_id, "content": each.text} for each in message.results]
        is_late = message.role == "system" and chat and chat[-1]["role"] != "system"
        role = "user" if message.role == "tool" or is_late else message.role
        if not (message.prose or message.calls):
            continue
        if not chat or chat[-1]["role"] != role:
            chat.append({"role": role, "content": ""})
        chat[-1]["content"] = "\n".join(filter(None, [chat[-1]["content"], message.prose]))
        for call in message.calls:
            function = {"name": call.name, "arguments": json.dumps(arguments(call.text), ensure_ascii=False)}
            chat[-1].setdefault("tool_calls", []).append({"id": call.call_id, "type": "function", "function": function})
    return list(chat)


def read_tasks(path: str, limits: Limits, warn: Callable[[str], None], *, need_checks: bool = True) -> list[EvalTask]:
    """The tasks of a file. All are checked before the first is run."""
    tasks: dict[str, EvalTask] = {}
    for number, line in enumerate(io.StringIO(read_text(path, limits), newline=None), 1):
        if not line.strip():
            continue
        place = f"{place_of(path)}, line {number}"
        if not line.lstrip().startswith("{"):
            raise InputError(f"{place} begins {line.strip()[:20]!r}; write each task as a JSON object on one line")
        given = parse_document(line.rstrip("\n"), place, limits, EvalTask)
        fields = {"id": f"line-{number}"} | {name: value for name, value in given.items() if value is not None}
        try:
            request, notes = parse_request({"sources": fields.pop("sources", None)}, limits.sources)
            task = msgspec.convert(fields, EvalTask, strict=False)
            messages, left_out = _sendable(task.messages)
            task = msgspec.structs.replace(task, sources=request.sources, messages=messages)
            _check(task, need_checks)
        except (msgspec.ValidationError, ValueError) as error:
            raise InputError(f"{place}: {error}{_known_fields(str(error))}") from error
        if tasks.setdefault(task.id, task) is not task:
            raise InputError(f"{place}: the id {task.id!r} is used twice; give each task its own")
        for note in (*notes, *left_out):
            warn(f"{place}: {note}")
    if not tasks:
        raise InputError(f"{place_of(path)} holds no task; write one JSON object a line")
    return list(tasks.values())


def _known_fields(problem: str) -> str:
    if "unknown field" not in problem:
        return ""
    return f"; use: {', '.join((Check if '$.check' in problem else EvalTask).__struct_fields__)}"


def _check(task: EvalTask, need_check: bool) -> None:
    if bool(task.sources) == bool(task.messages):
        raise InputError("give either sources or messages")
    if task.sources and not task.task.strip():
        raise InputError("give a task: what the model is to do with the sources")
    if need_check and task.check is None:
        raise InputError('give a check, such as {"contains": "the answer"}; only `cogc eval --offline` needs none')
    if task.messages and task.chat[-1]["role"] not in ("user", "tool"):
        raise InputError("the messages leave nothing to answer; end them with a user turn, or give a task")
    everything = "\n".join([task.system, task.task, *(source.text for source in task.context)])
    if absent := [each for each in task.critical if not holds(everything, each)]:
        raise InputError(f"the critical string {absent[0]!r:.80} is not in the context; give whole words of it")


def _sendable(messages: Sequence[Json]) -> tuple[tuple[Json, ...], list[str]]:
    """The messages in OpenAI Chat form, and a warning for each kind of block that their translation left out.

    They stay as they are if their roles and calls have that form, since servers accept fields and blocks of their own.
    """
    read = [read_message(each, number) for number, each in enumerate(messages)]
    if nameless := [number for number, each in enumerate(read) if not all(call.name for call in each.calls)]:
        raise InputError(f"messages[{nameless[0]}] has a call that names no tool; give it a name")
    calls = (call for message in read for call in message.calls)
    if all(each.get("role") for each in messages) and all(_CHAT_CALL_KEYS.intersection(call.path) for call in calls):
        return tuple(messages), []
    lost = {part.name for message in read for part in message.parts if isinstance(part, Media | Opaque)}
    warnings = [
        f"{name} blocks are left out; to send them, write the task in OpenAI Chat form" for name in sorted(lost)
    ]
    return tuple(as_chat(messages)), warnings
