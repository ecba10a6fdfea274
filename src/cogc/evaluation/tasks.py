"""A task file: JSON Lines, each a context, something to do with it, and how to tell that it was done."""

import io
from pathlib import Path
from typing import Any

import msgspec

from cogc.compiler.profiles import Budget
from cogc.compiler.request import parse_request
from cogc.compiler.sources import Source
from cogc.conversation.history.history import History
from cogc.errors import InputError
from cogc.evaluation.acceptance import Check, holds
from cogc.inputs.files import place_of, read_text
from cogc.inputs.json_yaml import parse_document
from cogc.models.chat import Json
from cogc.settings import Limits

_ROLES = ("system", "developer", "user", "assistant", "tool")


class EvalTask(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`task` with `sources`, or `messages` in OpenAI Chat form, to which `task` adds a last user turn."""

    id: str = ""
    task: str = ""
    system: str = ""
    sources: tuple[Source, ...] = ()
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
        """The sources, or each message as one."""
        return self.sources or tuple(Source(f"messages[{n}]", text_of(each)) for n, each in enumerate(self.messages))


def text_of(message: Json) -> str:
    """What a model reads in a message: its text, and its calls' names and arguments."""
    content = message.get("content") or ""
    texts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
    calls = [f"{call['function']['name']}({call['function']['arguments']})" for call in message.get("tool_calls") or ()]
    return "\n".join(filter(None, [*texts, *calls]))


def read_tasks(path: str | Path, limits: Limits, *, need_checks: bool = True) -> tuple[list[EvalTask], list[str]]:
    """The tasks and any warnings. All are checked before the first is run."""
    tasks: dict[str, EvalTask] = {}
    warnings: list[str] = []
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
            task = msgspec.structs.replace(msgspec.convert(fields, EvalTask, strict=False), sources=request.sources)
            _check(task, need_checks)
        except (msgspec.ValidationError, ValueError) as error:
            raise InputError(f"{place}: {error}{_known_fields(str(error))}") from error
        if tasks.setdefault(task.id, task) is not task:
            raise InputError(f"{place}: the id {task.id!r} is used twice; give each task its own")
        warnings += [f"{place}: {note}" for note in notes]
    if not tasks:
        raise InputError(f"{place_of(path)} holds no task; write one JSON object a line")
    return list(tasks.values()), warnings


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
    if task.messages:
        _check_messages(task)
    everything = "\n".join([task.system, task.task, *(source.text for source in task.context)])
    if absent := [each for each in task.critical if not holds(everything, each)]:
        raise InputError(f"the critical string {absent[0]!r:.80} is not in the context; give whole words of it")


def _check_messages(task: EvalTask) -> None:
    for number, message in enumerate(task.messages):
        try:
            text_of(message)
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"messages[{number}] is not in OpenAI Chat form ({error!r})") from error
        if message.get("role") not in _ROLES:
            raise InputError(f"messages[{number}] has the role {message.get('role')!r}; use {', '.join(_ROLES)}")
    History().follow(task.messages)
    if task.chat[-1]["role"] not in ("user", "tool"):
        raise InputError("the messages leave nothing to answer; end them with a user turn, or give a task")
