"""One turn of a task: ask the model, run the tools that it calls, and so on until it answers.

A stored message may have two extra fields, which `Conversation` ignores and so never shortens. `note` is text from a
hook or the cache. `aim` is a reminder of the goal, which is sent only if the previous reminder is far back. What is
added to a message depends only on the messages before it, so requests stay append-only.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from cogc.compiler.plugins import Engine
from cogc.compiler.shrink import shrink_text
from cogc.conversation.conversation import Conversation
from cogc.conversation.fitted import Fitted
from cogc.conversation.history.messages import CHECKPOINT_OPENS, Json
from cogc.conversation.history.meter import Meter
from cogc.errors import CogcError, InputError, OverflowedError
from cogc.memory.recall import CLOSING, OPENING
from cogc.models.chat import Model, Reply, ToolCall, Usage
from cogc.text.markers import quote
from cogc.text.strings import one_line, single_spaced
from cogc.worker.cache import Cache
from cogc.worker.hooks import Event, Hooks, HookVerdict
from cogc.worker.tasks import Task
from cogc.worker.tools import Tool, as_data

Status = Literal["done", "cut_off", "refused", "out_of_steps"]

# If the model refuses a request as too long, it is refitted to this share of its size, at most `_REFITS` times.
_REFIT_SHARE, _REFITS = 0.7, 2
# A hook's context is never shortened later, so it is held to this share of the budget at once.
_HOOK_SHARE, _SMALLEST_HOOK = 0.1, 50
# These tools return text from cogc or the worker's folder, so a `[cogc` marker in it is not escaped.
_UNQUOTED_TOOLS = ("expand", "read_skill")
# The goal is repeated after this many times the reminder's length, so reminders take at most a tenth of a request.
_SPACING = 10
# In characters. A reminder can be cut short, since the task's first message has the whole goal and is never folded.
_LONGEST_REMINDER = 400
_HANDLE_MARKS = (CHECKPOINT_OPENS, "[cogc: ")
_WIRE_FIELDS = ("role", "content", "tool_calls", "tool_call_id")


@dataclass(frozen=True)
class ToolStep:
    """One tool call. `arguments` is JSON as the model wrote it, and `result` is whole."""

    tool: str
    arguments: str
    result: str
    outcome: Literal["ran", "cached", "failed", "refused"]


@dataclass(frozen=True)
class Answer:
    """How a worker's turn ended.

    Attributes:
        text: The model's reply, or the reason why a hook refused the turn.
        status: `done`, or why the turn stopped early.
        thread_id: The task's id. Give it to the next `run` to go on.
        steps: Each tool call, with its `tool`, `arguments`, whole `result` and `outcome`.
        fits: Whether every request was within the budget.
        usage: All the tokens that the model used, extraction included.
        warnings: What went wrong without stopping the turn.
    """

    text: str
    status: Status
    thread_id: str
    steps: tuple[ToolStep, ...]
    fits: bool
    usage: Usage
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        return self.text


@dataclass
class WorkerTurn:
    thread_id: str
    task: Task
    model: Model
    conversation: Conversation
    engine: Engine
    tools: Mapping[str, Tool]
    hooks: Hooks
    cache: Cache
    _steps: list[ToolStep] = field(default_factory=list)
    _warnings: list[str] = field(default_factory=list)
    _usage: Usage = field(default_factory=Usage)
    _fits: bool = True

    async def run(self, text: str, procedure: str, max_steps: int) -> Answer:
        verdict = await self._run_hooks("before_turn", text=text)
        if verdict.refusal:
            return self._answer(verdict.refusal, "refused")
        self._open(text, _block("procedure", procedure), self._hook_block(verdict.context))
        aim = _reminder(self.task.start.goal or text)
        for _ in range(max_steps):
            reply = await asyncio.to_thread(self._ask)
            await asyncio.to_thread(self.task.add, reply.message)
            if not reply.tool_calls:
                return self._answer(reply.text, "cut_off" if reply.finish_reason == "length" else "done")
            for call in reply.tool_calls:
                await asyncio.to_thread(self.task.add, await self._result_message(call) | {"aim": aim})
        self._warnings.append(f"the model gave no answer in {max_steps} steps; tell it to go on, or raise max_steps")
        return self._answer("", "out_of_steps")

    def _open(self, text: str, *blocks: str) -> None:
        """Add the user's message. It is stored with the first reply, so a turn that got none can be run again."""
        task, goal = self.task, self.task.start.goal
        task.close_turn()
        stated = "" if task.messages else _block("goal", goal)
        content = "\n\n".join(filter(None, [text, stated, *blocks]))
        task.messages.append({"role": "user", "content": content, "aim": "" if stated else _reminder(goal)})

    def _ask(self) -> Reply:
        budget, refits = self.conversation.budget, 0
        while True:
            fitted, messages, tokens = self._request(budget)
            self._fits &= tokens <= self.conversation.budget
            self._warnings += fitted.warnings
            self._usage += fitted.model_usage
            # Small models call a lone tool needlessly. So `expand` alone is not offered until there is a handle.
            has_handle = any(mark in (each["content"] or "") for each in messages for mark in _HANDLE_MARKS)
            try:
                reply = self.model.chat(messages, tools=fitted.tools if len(self.tools) > 1 or has_handle else [])
            except OverflowedError:
                if refits == _REFITS:
                    raise
                self._warnings.append("the model refused a request as too long, so it was refitted; lower the budget")
                budget, refits = int(_REFIT_SHARE * tokens), refits + 1
            else:
                self._usage += reply.usage
                return reply

    def _request(self, budget: int) -> tuple[Fitted, list[Json], int]:
        """Returns the fitted history, the messages to send and their tokens. It refits if notes exceed the budget."""
        history = [{"role": "system", "content": self.task.start.persona.text}, *self.task.messages]
        tools, reserved = [tool.definition for tool in self.tools.values()], 0
        while True:
            fitted = self.conversation.fit(history, tools=tools, format="chat", budget=max(1, budget - reserved))
            messages, added = _with_notes(fitted.messages, Meter(self.engine.tokenizer))
            if fitted.tokens_after + added <= budget or added <= reserved:
                return fitted, messages, fitted.tokens_after + added
            reserved = added

    async def _result_message(self, call: ToolCall) -> Json:
        notes: list[str] = []
        step = await self._step(call, notes)
        self._steps.append(step)
        return {
            "role": "tool",
            "tool_call_id": call.id,
            "content": step.result if call.name in _UNQUOTED_TOOLS else quote(step.result),
            "is_error": step.outcome in ("failed", "refused"),
            "note": "\n".join(filter(None, notes)),
        }

    async def _step(self, call: ToolCall, notes: list[str]) -> ToolStep:
        """Check a call, and run it between its hooks. Hooks see the arguments that the function gets."""
        try:
            if call.name not in self.tools:
                raise InputError(f"there is no tool {call.name!r}; use one of: {', '.join(self.tools)}")
            arguments = self.tools[call.name].parse(call.arguments)
        except InputError as error:
            return ToolStep(call.name, call.arguments, f"Error: {error}", "failed")
        details = {"tool": call.name, "arguments": as_data(arguments)}
        before = await self._run_hooks("before_tool", **details)
        if before.refusal:
            return ToolStep(call.name, call.arguments, f"Error: a hook refused this call: {before.refusal}", "refused")
        step = await self._call(call, arguments, notes)
        after = await self._run_hooks("after_tool", **details, result=step.result, outcome=step.outcome)
        notes += [self._hook_block(before.context), self._hook_block(after.context)]
        if after.refusal:
            withheld = f"Error: the call ran, but a hook withheld its result: {after.refusal}"
            return ToolStep(call.name, call.arguments, withheld, "refused")
        return step

    async def _call(self, call: ToolCall, arguments: Json, notes: list[str]) -> ToolStep:
        data = as_data(arguments)
        if hit := await asyncio.to_thread(self.cache.find, call.name, data):
            if hit.arguments != data:
                notes.append(_block("cache", f"This is the result of a similar call: {hit.arguments}"))
            return ToolStep(call.name, call.arguments, hit.result, "cached")
        try:
            result = await self.tools[call.name].call(arguments)
        except Exception as error:  # noqa: BLE001 - a tool may raise anything, and the model is told of it
            kind = "" if isinstance(error, CogcError) else f"{type(error).__name__}: "
            return ToolStep(call.name, call.arguments, f"Error: {kind}{error}", "failed")
        await asyncio.to_thread(self.cache.keep, call.name, data, result)
        return ToolStep(call.name, call.arguments, result, "ran")

    async def _run_hooks(self, event: Event, **details: Any) -> HookVerdict:
        verdict = await self.hooks.run(event, **details)
        self._warnings += verdict.warnings
        return verdict

    def _hook_block(self, context: str) -> str:
        budget = max(_SMALLEST_HOOK, int(_HOOK_SHARE * self.conversation.budget))
        return _block("hook", context and shrink_text(context, budget, self.engine, origin="a hook").text)

    def _answer(self, text: str, status: Status) -> Answer:
        warnings = tuple(dict.fromkeys(self._warnings))
        return Answer(text, status, self.thread_id, tuple(self._steps), self._fits, self._usage, warnings)


def _block(kind: str, text: str) -> str:
    """Wrap text in cogc's markers, so that it is not taken for the user's words and never becomes a rule."""
    return f"[cogc {kind}]\n{quote(text)}\n[/cogc {kind}]" if text else ""


def _reminder(goal: str) -> str:
    return _block("goal", one_line(single_spaced(goal), _LONGEST_REMINDER))


def _with_notes(fitted: Sequence[Json], meter: Meter) -> tuple[list[Json], int]:
    """The messages to send, with notes and due reminders appended, and the number of tokens that this added."""
    messages, added, distance = [], 0, 0
    for message in fitted:
        content, aim = message["content"] or "", message.get("aim", "")
        distance += meter.text(content) + sum(meter.text(str(call)) for call in message.get("tool_calls", ()))
        is_due = bool(aim) and distance >= _SPACING * meter.text(aim)
        if is_due or (message["role"] == "user" and not aim):
            # A user's message with no aim is the goal itself, or a checkpoint, which lists the requests.
            distance = 0
        sent = {name: message[name] for name in _WIRE_FIELDS if name in message}
        if message["role"] != "assistant":
            body = _memory_first(content) if message["role"] == "user" else content
            sent["content"] = "\n\n".join(filter(None, [body, message.get("note"), aim if is_due else ""]))
            added += meter.text(sent["content"]) - meter.text(content)
        messages.append(sent)
    return messages, added


def _memory_first(content: str) -> str:
    """A small model answers what it read last, so recalled entries go before the user's words."""
    words, opened, rest = content.rpartition(f"\n\n{OPENING}")
    entries, closed, after = rest.partition(CLOSING)
    return f"{OPENING}{entries}{CLOSING}\n\n{words}{after}" if opened and closed else content
