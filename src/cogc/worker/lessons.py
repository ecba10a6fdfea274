"""What a finished task can teach a later one: the steps that worked, or a note. A person approves either."""

from dataclasses import dataclass
from itertools import groupby

import msgspec

from cogc.api import verify
from cogc.compiler import request
from cogc.compiler.request import matching_procedure
from cogc.conversation.history import History
from cogc.conversation.turns import label, turn_text
from cogc.errors import InputError, ModelError
from cogc.memory import entries
from cogc.memory.memory import Memory
from cogc.models.chat import Model
from cogc.text.strings import single_spaced
from cogc.worker.prompt import clipped
from cogc.worker.tasks import Task

# Nobody reviews or follows a longer procedure, and an entry would not hold it.
_MOST_STEPS, _LONGEST_TITLE = 20, 120
_NOTE_TOKENS = 200
_NOTE_PROMPT = (
    "Below is a task that succeeded. Write the one fact from it that would most help with a later task, as one "
    "sentence that stands on its own. Copy names and values exactly. Reply with that sentence alone."
)


@dataclass(frozen=True)
class Lesson:
    text: str
    # Each is `THREAD#N`: the Nth message of the thread.
    sources: tuple[str, ...]
    steps: tuple[str, ...] = ()


def steps_that_worked(task: Task, thread_id: str) -> Lesson:
    """The calls that did not fail, in order. No model is asked, so nothing can be invented."""
    history = _read(task)
    # A handle means nothing to another task.
    worked = [
        (number, part.call)
        for number, message in enumerate(history.messages, 1)
        for part in message.results
        if part.call and not part.failed and not part.call.use.is_expansion
    ]
    firsts = {label(call.use): (number, call.name) for number, call in reversed(worked)}
    steps = sorted((number, name, label) for label, (number, name) in firsts.items())
    if len(steps) > _MOST_STEPS:
        runs = [list(run) for _, run in groupby(steps, key=lambda step: step[1])]
        steps = [
            (n, name, label + f" (and {len(more)} more such calls)" * bool(more)) for (n, name, label), *more in runs
        ]
    if not 0 < len(steps) <= _MOST_STEPS:
        raise InputError(
            f"the thread {thread_id} has {len(steps)} steps that worked, and a procedure has 1 to {_MOST_STEPS}; "
            "propose a note instead"
        )
    title = clipped(task.start.goal or history.messages[0].own_words, _LONGEST_TITLE)
    return Lesson(title, tuple(f"{thread_id}#{n}" for n, _, _ in steps), tuple(label for _, _, label in steps))


def note_by_model(task: Task, thread_id: str, model: Model, account: str) -> Lesson:
    """A sentence that the model draws from an account of the task. Each exact value in it must be in the history."""
    question = [{"role": "system", "content": _NOTE_PROMPT}, {"role": "user", "content": account}]
    reply = model.chat(question, max_tokens=_NOTE_TOKENS)
    if not (note := single_spaced(reply.text)) or reply.finish_reason == "length":
        raise ModelError(f"the model wrote no whole note ({note[:80]!r}), so nothing was proposed; try again")
    seen = [turn_text(message) for message in _read(task).messages if message.role != "assistant"]
    if invented := verify(seen, note).invented_values:
        raise ModelError(f"the model's note has {invented[0]!r}, which the task never saw, so nothing was proposed")
    return Lesson(note, (f"{thread_id}#1-{len(task.messages)}",))


def offered_procedure(memory: Memory, task: Task, text: str) -> str:
    """The approved procedure that fits a request, unless the task has had it. It reads as its entry does."""
    approved = msgspec.convert(memory.procedures() if memory.settings.recall else [], list[request.Procedure])
    if (found := matching_procedure(approved, f"{text}\n{task.start.goal}", task.start.goal)) is None:
        return ""
    offer = entries.LearnedProcedure(found.title, found.steps, found.triggers).text
    return "" if any(offer in each["content"] for each in task.messages if each["role"] == "user") else offer


def _read(task: Task) -> History:
    history = History()
    history.follow(task.messages)
    return history
