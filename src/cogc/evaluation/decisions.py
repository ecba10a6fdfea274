"""Whether a model takes the same next step from a fitted history as from the raw one. No call is executed."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any

import msgspec

from cogc.billing.sessions import Transcript
from cogc.compiler.profiles import Profile
from cogc.conversation.history.declared import definition_in, leaves
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Call, Message
from cogc.conversation.history.tools import Toolbox, arguments, toolbox
from cogc.errors import InputError
from cogc.evaluation.arms import fit_each_request
from cogc.evaluation.recording import NotRecordedError, RecordedCall
from cogc.evaluation.report import paired_interval
from cogc.evaluation.tasks import as_chat
from cogc.models.chat import Json
from cogc.settings import load_settings

# Calls the model with messages, tools and a sample number. A new number gets a fresh answer to the same request.
Ask = Callable[[Sequence[Json], Sequence[Json], int], RecordedCall]
_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


class Decision(msgspec.Struct, frozen=True):
    """The model's next step after `turn` messages: from the raw history, from that again, and from the fitted one.

    Each step is a tool's name and its target (a command, files or arguments). It is empty if the model called no tool.
    """

    turn: int
    raw: tuple[str, ...]
    raw_again: tuple[str, ...]
    fitted: tuple[str, ...]


class Agreement(msgspec.Struct, frozen=True):
    """Counts of the steps that matched the first raw answer: in the tool alone, and in both tool and target."""

    same_tool: int
    same_call: int


class Decisions(msgspec.Struct, frozen=True):
    """The comparison's result. `interval` is the 95% interval of cogc's same-call rate minus the noise floor's."""

    budget: int
    # How many steps were left out because the server refused a request as too long.
    overflowed: int
    # How many steps were left out because neither raw answer was a tool call.
    without_call: int
    fitted: Agreement
    noise_floor: Agreement
    interval: tuple[float, float]
    steps: tuple[Decision, ...]


def compare_decisions(
    transcript: Transcript,
    ask: Ask,
    *,
    budget: int | None,
    profile: Profile,
    limit: int,
    progress: Callable[[str], None],
) -> Decisions:
    """Ask for the next step at up to `limit` places, spread evenly over those after the first checkpoint."""
    history = History(tools=toolbox(load_settings()))
    history.follow(transcript.messages)
    tools = _tools(transcript, history.messages)
    budget = budget or profile.context_budget
    places = list(_after_a_checkpoint(transcript, history.messages, budget, profile))
    if not places:
        raise InputError(f"at a budget of {budget:,} tokens no call comes after a checkpoint; give a smaller --budget")
    chosen = [places[n * len(places) // limit] for n in range(limit)] if len(places) > limit else places
    system = [{"role": "system", "content": transcript.system}] if transcript.system else []
    steps, overflowed = [], 0
    for number, (turn, sent) in enumerate(chosen, 1):
        raw, fitted = as_chat([*system, *transcript.messages[:turn]]), as_chat([*system, *sent])
        try:
            calls = [ask(raw, tools, 0)]
            calls += [] if calls[0].overflowed else [ask(raw, tools, 1), ask(fitted, tools, 0)]
        except NotRecordedError:
            continue
        if any(call.overflowed for call in calls):
            overflowed += 1
        else:
            steps.append(Decision(turn, *(_step(call, history.tools) for call in calls)))
        progress(f"[{number}/{len(chosen)}] after message {turn}")
    if not (steps or overflowed):
        raise InputError("no step is recorded for this model and budget; run without --recorded")
    return _summed_up(steps, budget, overflowed)


def decisions_text(found: Decisions) -> str:
    lines = []
    if count := len(found.steps):
        lines += [f"{count} steps after a checkpoint, at a budget of {found.budget:,} tokens", ""]
        lines.append(f"{'against raw':<26}{'same tool':>12}{'same call':>12}")
        for name, each in (("cogc", found.fitted), ("raw again (noise floor)", found.noise_floor)):
            lines.append(f"{name:<26}{each.same_tool / count:>12.0%}{each.same_call / count:>12.0%}")
        low, high = (round(100 * end) for end in found.interval)
        lines += ["", f"On same calls, cogc less the noise floor is between {low:+} and {high:+} points (95%)."]
    if found.overflowed:
        lines.append(f"{found.overflowed} steps are left out, since the history was too long for the model.")
    if found.without_call:
        lines.append(f"{found.without_call} steps are left out, since the model made no call from the raw history.")
    for step in (each for each in found.steps if each.raw == each.raw_again != each.fitted):
        raw, fitted = (" ".join(call)[:100] or "no call" for call in (step.raw, step.fitted))
        lines += ["", f"after message {step.turn}", f"  raw:  {raw}", f"  cogc: {fitted}"]
    return "\n".join(lines)


def _summed_up(asked: Sequence[Decision], budget: int, overflowed: int) -> Decisions:
    # Prose answers cannot be compared, and would count as agreeing. So a step needs a call in at least one raw answer.
    steps = [step for step in asked if step.raw or step.raw_again]

    def agreement(pairs: Sequence[tuple[tuple[str, ...], tuple[str, ...]]]) -> Agreement:
        return Agreement(sum(one[:1] == other[:1] for one, other in pairs), sum(one == other for one, other in pairs))

    return Decisions(
        budget=budget,
        overflowed=overflowed,
        without_call=len(asked) - len(steps),
        fitted=agreement([(step.raw, step.fitted) for step in steps]),
        noise_floor=agreement([(step.raw, step.raw_again) for step in steps]),
        interval=paired_interval((step.fitted == step.raw, step.raw_again == step.raw) for step in steps),
        steps=tuple(steps),
    )


def _after_a_checkpoint(
    transcript: Transcript, messages: Sequence[Message], budget: int, profile: Profile
) -> Iterator[tuple[int, list[Any]]]:
    """Yield the raw message count and fitted messages of each request that got a call, from the first checkpoint on."""
    is_folded = False
    for end, fitted in fit_each_request(transcript, budget, profile):
        is_folded |= fitted.checkpoint
        if is_folded and any(each.calls for each in takewhile(lambda each: each.role == "assistant", messages[end:])):
            yield end, fitted.messages


def _step(reply: RecordedCall, known: Toolbox) -> tuple[str, ...]:
    """The first call's tool and target: its command or files, so that a description is ignored, else all arguments."""
    if not reply.tool_calls:
        return ()
    call = reply.tool_calls[0]
    use = known.use(Call(call.arguments, call.name))
    target = use.command or " ".join((*use.read, *use.written))
    return call.name, target or json.dumps(arguments(call.arguments), sort_keys=True, ensure_ascii=False)


def _tools(transcript: Transcript, messages: Sequence[Message]) -> list[Json]:
    """The tools in OpenAI Chat form. Most transcripts declare none, so missing schemas are inferred from the calls."""
    functions: dict[str, Json] = {}
    for tool in filter(None, map(definition_in, leaves(transcript.tools))):
        if schema := tool.get("parameters") or tool.get("input_schema"):
            name = tool.get("name") or tool["type"]
            functions[name] = {"description": tool.get("description", ""), "parameters": schema}
    seen: dict[str, dict[str, Json]] = {}
    for call in (call for message in messages for call in message.calls if call.name not in functions):
        fields = {key: _schema_of(value) for key, value in arguments(call.text).items()}
        seen[call.name] = fields | seen.get(call.name, {})
    functions |= {name: {"parameters": {"type": "object", "properties": fields}} for name, fields in seen.items()}
    return [{"type": "function", "function": {"name": name, **rest}} for name, rest in functions.items()]


def _schema_of(value: Any) -> Json:
    schema = {"type": _JSON_TYPES.get(type(value), "string")}
    return {**schema, "items": _schema_of(value[0] if value else "")} if isinstance(value, list) else schema
