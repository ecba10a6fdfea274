"""Derives procedures and notes from a finished task or another agent's run. A person must approve each."""

import posixpath
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import msgspec

from cogc.api import verify
from cogc.compiler import request
from cogc.compiler.request import matching_procedure
from cogc.conversation.history.history import History
from cogc.conversation.history.steps import label, turn_text
from cogc.conversation.history.tools import Use, toolbox
from cogc.errors import InputError, ModelError
from cogc.memory import entries
from cogc.memory.entries import Level
from cogc.memory.memory import Memory
from cogc.models.chat import Model
from cogc.settings import load_settings
from cogc.text.sentences import sentences
from cogc.text.strings import one_line, single_spaced
from cogc.text.words import terms
from cogc.worker.tasks import Task

# Limits on a procedure's steps and its title's characters. A longer one is hard to review and may not fit an entry.
_MOST_STEPS, _LONGEST_TITLE = 20, 120
# A title needs this many distinct terms. Procedures are found by title, so one such as "Let me check" is useless.
_FEWEST_TERMS = 3
_NOTE_TOKENS = 200
_NOTE_PROMPT = (
    "Below is a task that succeeded. Write the one fact from it that would most help with a later task, as one "
    "sentence that stands on its own. Copy names and values exactly. Reply with that sentence alone."
)


# The number of the message that a step comes from, and its text.
_Line = tuple[int, str]


@dataclass(frozen=True)
class Lesson:
    text: str
    # Each is `THREAD#N`: the Nth message of the thread.
    sources: tuple[str, ...]
    steps: tuple[str, ...] = ()
    level: Level = "workflow"


class _Step(NamedTuple):
    # The number of the message that holds the call's result, from 1.
    number: int
    use: Use
    label: str
    worked: bool

    @property
    def subject(self) -> str:
        """The tool, and for a shell the program."""
        return " ".join([self.use.tool, *self.label.split()[1:2]]) if self.use.command else self.use.tool


def steps_that_worked(task: Task, thread_id: str) -> Lesson:
    """The calls that did not fail, in order. No model is asked, so nothing can be invented."""
    history = _read(task.messages)
    lines = _lines(_steps(history))
    if not 0 < len(lines) <= _MOST_STEPS:
        raise InputError(
            f"the thread {thread_id} has {len(lines)} steps that worked, and a procedure has 1 to {_MOST_STEPS}; "
            "propose a note instead"
        )
    return _lesson(task.start.goal or history.messages[0].own_words, lines, thread_id, "workflow")


def procedures_in(messages: Sequence[Any], name: str, *, title: str = "", folder: str = "", most: int) -> list[Lesson]:
    """What a successful run can teach a weaker model, in the run's own words.

    The workflow is the whole run, under its first request or `title`. A subtask is one stage of it: the calls that
    followed a remark of the agent, under that remark. A function shows how one tool is called. There are at most
    `most` subtasks, and as many functions.
    """
    history = _read(messages)
    steps = _steps(history, folder)
    if not any(step.worked for step in steps):
        raise InputError(f"{name} has no tool call that worked, so there is no procedure to learn from it")
    stages = _stages(history, steps)
    outline = _lines(steps)
    if len(outline) > _MOST_STEPS or len(stages) > _MOST_STEPS // 2:
        # A long run is summarised by its stages. If those are too many as well, the ones with most calls are kept.
        largest = sorted(stages, key=lambda stage: -len(stage[1]))[:_MOST_STEPS]
        outline = sorted((lines[-1][0], f"{remark} ({lines[-1][1]})") for remark, lines in largest) or outline
    requests = [message.own_words for message in history.messages if message.own_words]
    title = title or next(filter(_is_specific, requests), requests[0] if requests else name)
    workflows = [_lesson(title, outline, name, "workflow")] if len(outline) <= _MOST_STEPS else []
    subtasks = [_lesson(remark, lines, name, "subtask") for remark, lines in stages if 1 < len(lines) <= _MOST_STEPS]
    whole = [workflow.steps for workflow in workflows]
    subtasks = [each for each in subtasks if each.steps not in whole and _is_specific(each.text)]
    return [
        *workflows,
        *sorted(subtasks, key=lambda each: -len(each.steps))[:most],
        *_call_examples(steps, name)[:most],
    ]


def _title(text: str) -> str:
    return one_line(single_spaced(text), _LONGEST_TITLE)


def _is_specific(title: str) -> bool:
    return len(set(terms(title))) >= _FEWEST_TERMS


def _is_repeatable(use: Use) -> bool:
    """Whether another task could repeat a call. Expanding a handle, a to-do list and waiting for a command cannot."""
    is_wait = use.action == "run" and not (use.command or use.read or use.written)
    return use.action not in ("expand", "todo") and not is_wait


def _steps(history: History, folder: str = "") -> list[_Step]:
    """Each call that a later task could repeat, with paths relative to `folder`, or else to their common one."""
    steps = [each for each in history.activity.steps if _is_repeatable(each.use)]
    paths = [path for each in steps for path in each.use.written or each.use.read if path.startswith("/")]
    root = (folder or posixpath.commonpath(list(map(posixpath.dirname, paths)) or [""])).rstrip("/")
    return [
        _Step(each.index + 1, each.use, label(each.use, root and f"{root}/"), not each.failed and each.refusal is None)
        for each in steps
    ]


def _lines(steps: Sequence[_Step]) -> list[_Line]:
    """The distinct calls that worked. If there are too many, consecutive calls of one tool are merged into one line."""
    firsts = {step.label: step for step in reversed(steps) if step.worked}
    distinct = [step for step in steps if firsts.get(step.label) is step]
    if len(distinct) <= _MOST_STEPS:
        return [(step.number, step.label) for step in distinct]
    runs = (list(run) for _, run in groupby(distinct, key=lambda step: step.use.tool))
    return [
        (step.number, f"{step.label} (and {len(more)} more such calls)" if more else step.label) for step, *more in runs
    ]


def _stages(history: History, steps: Sequence[_Step]) -> list[tuple[str, list[_Line]]]:
    """Each stage: the last sentence of an agent's remark, and the calls after it. Read-only stages are skipped."""
    remarks = [n for n, each in enumerate(history.messages, 1) if each.role == "assistant" and each.prose.strip()]
    stages = []
    for place, group in groupby(steps, key=lambda step: bisect_left(remarks, step.number)):
        own = list(group)
        if not place or not any(step.worked and step.use.action not in ("read", "search") for step in own):
            continue
        remark = history.messages[remarks[place - 1] - 1].prose
        # If the user spoke between the remark and the calls, the remark did not announce them.
        if not any(each.own_words for each in history.messages[remarks[place - 1] : own[0].number - 1]):
            stages.append((_title(remark[slice(*sentences(remark)[-1])].rstrip(":")), _lines(own)))
    return stages


def _call_examples(steps: Sequence[_Step], name: str) -> list[Lesson]:
    """Examples of calls: each that corrected a failed one, then the first successful call of each unknown tool."""
    found: dict[str, list[_Line]] = {}
    for failed, step in pairwise(steps):
        is_retry = failed.subject == step.subject and failed.label != step.label and step.use.action in ("run", "other")
        if is_retry and step.worked and not failed.worked:
            found[step.subject] = [(step.number, step.label), (failed.number, f"This form failed: {failed.label}")]
    for step in steps:
        if step.worked and step.use.action == "other" and step.label != step.use.tool:
            found.setdefault(step.subject, [(step.number, step.label)])
    return [_lesson(f"How to call {subject}", lines, name, "function") for subject, lines in found.items()]


def _lesson(title: str, lines: Sequence[_Line], name: str, level: Level) -> Lesson:
    sources = tuple(dict.fromkeys(f"{name}#{number}" for number, _ in lines))
    return Lesson(_title(title), sources, tuple(text for _, text in lines), level)


def note_by_model(task: Task, thread_id: str, model: Model, account: str) -> Lesson:
    """A sentence that the model draws from an account of the task. Each exact value in it must be in the history."""
    question = [{"role": "system", "content": _NOTE_PROMPT}, {"role": "user", "content": account}]
    reply = model.chat(question, max_tokens=_NOTE_TOKENS)
    if not (note := single_spaced(reply.text)) or reply.finish_reason == "length":
        raise ModelError(f"the model wrote no whole note ({note[:80]!r}), so nothing was proposed; try again")
    seen = [turn_text(message) for message in _read(task.messages).messages if message.role != "assistant"]
    if invented := verify(seen, note).invented_values:
        raise ModelError(f"the model's note has {invented[0]!r}, which the task never saw, so nothing was proposed")
    return Lesson(note, (f"{thread_id}#1-{len(task.messages)}",))


def offered_procedure(memory: Memory, task: Task, text: str) -> str:
    """The text of the approved procedure that matches a request. It is "" if none does, or the task already has it."""
    approved = msgspec.convert(memory.procedures() if memory.settings.recall else [], list[request.Procedure])
    if (found := matching_procedure(approved, f"{text}\n{task.start.goal}", task.start.goal)) is None:
        return ""
    offer = entries.LearnedProcedure(found.title, found.steps, found.triggers).text
    return "" if any(offer in each["content"] for each in task.messages if each["role"] == "user") else offer


def _read(messages: Sequence[Any]) -> History:
    history = History(tools=toolbox(load_settings()))
    history.follow(messages)
    return history
