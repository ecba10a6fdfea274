"""One turn of a task: ask the model, run the tools that it calls, and so on until it answers."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from cogc.compiler.plugins import Engine
from cogc.compiler.shrink import shrink_text
from cogc.conversation.conversation import Conversation
from cogc.conversation.history.messages import Json
from cogc.conversation.history.meter import Meter
from cogc.errors import CogcError, InputError, OverflowedError
from cogc.models.chat import Model, Reply, ToolCall, Usage
from cogc.text.markers import quote
from cogc.worker.cache import Cache
from cogc.worker.hooks import Event, Hooks, HookVerdict
from cogc.worker.prompt import block, build_prompt, reminder
from cogc.worker.tasks import Task
from cogc.worker.tools import Tool, as_data

Status = Literal["done", "cut_off", "refused", "out_of_steps"]

# A request that the model refuses as too long is refitted to this share of its size, this many times.
_REFIT_SHARE, _REFITS = 0.7, 2
# A hook's context is never shortened later, so it is held to this share of the budget at once.
_HOOK_SHARE, _SMALLEST_HOOK = 0.1, 50
# These tools return text from cogc or the worker's folder, so a `[cogc` marker in it is not escaped.
_UNQUOTED_TOOLS = ("expand", "read_skill")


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
        self._open(text, block("procedure", procedure), self._hook_block(verdict.context))
        aim = reminder(self.task.start.goal or text)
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
        stated = "" if task.messages else block("goal", goal)
        content = "\n\n".join(filter(None, [text, stated, *blocks]))
        task.messages.append({"role": "user", "content": content, "aim": "" if stated else reminder(goal)})

    def _ask(self) -> Reply:
        history = [{"role": "system", "content": self.task.start.persona.text}, *self.task.messages]
        tools = [tool.definition for tool in self.tools.values()]
        budget, refits = self.conversation.budget, 0
        while True:
            prompt = build_prompt(self.conversation, Meter(self.engine.tokenizer), history, tools, budget)
            self._fits &= prompt.tokens <= self.conversation.budget
            self._warnings += prompt.fitted.warnings
            self._usage += prompt.fitted.model_usage
            # Small models call a lone tool for no reason, so `expand` waits until there is something to expand.
            offered = prompt.fitted.tools if len(tools) > 1 or prompt.has_handle else []
            try:
                reply = self.model.chat(prompt.messages, tools=offered)
            except OverflowedError:
                if refits == _REFITS:
                    raise
                self._warnings.append("the model refused a request as too long, so it was refitted; lower the budget")
                budget, refits = int(_REFIT_SHARE * prompt.tokens), refits + 1
            else:
                self._usage += reply.usage
                return reply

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
                notes.append(block("cache", f"This is the result of a similar call: {hit.arguments}"))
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
        return block("hook", context and shrink_text(context, budget, self.engine, origin="a hook").text)

    def _answer(self, text: str, status: Status) -> Answer:
        warnings = tuple(dict.fromkeys(self._warnings))
        return Answer(text, status, self.thread_id, tuple(self._steps), self._fits, self._usage, warnings)
