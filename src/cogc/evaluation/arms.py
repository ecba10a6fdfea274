"""The arms: the ways to put one task's context before a model."""

import tempfile
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

from cogc.api import compile
from cogc.compiler.profiles import Profile
from cogc.conversation.conversation import Conversation
from cogc.errors import BudgetError, OverflowedError
from cogc.evaluation.llmlingua import compressed
from cogc.evaluation.recording import RecordedCall
from cogc.evaluation.tasks import EvalTask, text_of
from cogc.models.chat import Json
from cogc.store.store import Store
from cogc.text.tokens import Tokenizer

_MESSAGE_TOKENS = 4
_LONGEST_TOKEN = 128
# The summariser is told the task, as cogc is. A chat is summarised before its last turn is known, as clients do it.
_SUMMARISE = "{text}\n\nSummarise the text above in at most {words} words. Keep names, numbers and dates.{purpose}"
_PURPOSE = " Keep what is needed for this task, but do not carry it out: {task}"
_WORDS_A_TOKEN = 0.6
_SHORTEST_SUMMARY = 16
# In a chat the newest turns take half of the budget, and a tenth is left for the last.
_SUMMARY_SHARE = 0.4
_SUMMARY_TURN = "Summary of the conversation so far:\n{summary}"


@dataclass(frozen=True)
class ArmPrompt:
    """`fault` says how cogc's own gate or budget was not met."""

    messages: list[Json]
    fault: str = ""


@dataclass(frozen=True)
class Setting:
    """What an arm works with. The budget covers the context and the task; in a chat, every message."""

    budget: int
    profile: Profile
    tokenizer: Tokenizer
    ask: Callable[[Sequence[Json], int], RecordedCall]


def tokens_of(messages: Sequence[Json], tokenizer: Tokenizer) -> int:
    return sum(tokenizer.count(text_of(message)) + _MESSAGE_TOKENS for message in messages)


def whole(task: EvalTask) -> list[Json]:
    return task.chat if task.messages else _asking(task, _joined(task))


def raw(task: EvalTask, setting: Setting) -> ArmPrompt:
    """Everything, whatever the budget."""
    return ArmPrompt(whole(task))


def truncation(task: EvalTask, setting: Setting) -> ArmPrompt:
    """The end of the sources, or the system text and the newest turns."""
    if task.messages:
        system, _, recent = _split(task.chat, setting.budget, setting.tokenizer)
        return ArmPrompt([*system, *recent])
    room = max(0, _room(task, setting))
    text = _joined(task)[-_LONGEST_TOKEN * (room + 1) :]
    start = bisect_left(range(len(text)), True, key=lambda at: setting.tokenizer.count(text[at:]) <= room)
    return ArmPrompt(_asking(task, text[start:]))


def summary(task: EvalTask, setting: Setting) -> ArmPrompt:
    """The model's own summary. In a chat, the newest turns keep half of the budget."""
    if tokens_of(whole(task), setting.tokenizer) <= setting.budget:
        return ArmPrompt(whole(task))
    if task.sources:
        purpose = _PURPOSE.format(task=task.task)
        return ArmPrompt(_asking(task, _summarised(_joined(task), _room(task, setting), purpose, setting)))
    return _with_older_turns_as(lambda text, room: _summarised(text, room, "", setting), task, setting)


def _with_older_turns_as(shorten: Callable[[str, int], str], task: EvalTask, setting: Setting) -> ArmPrompt:
    # Neither the split nor, if it can be helped, the room depends on the last turn: tasks on one chat share a summary.
    *history, last = task.chat
    system, older, recent = _split([*history, {**last, "content": ""}], setting.budget // 2, setting.tokenizer)
    recent[-1] = last
    transcript = "\n".join(f"{message['role']}: {text_of(message)}" for message in older)
    frame = [*system, {"role": "user", "content": _SUMMARY_TURN}, *recent]
    room = min(int(setting.budget * _SUMMARY_SHARE), setting.budget - tokens_of(frame, setting.tokenizer))
    text = _SUMMARY_TURN.format(summary=shorten(transcript, room))
    return ArmPrompt([*system, {"role": "user", "content": text}, *recent])


def cogc(task: EvalTask, setting: Setting) -> ArmPrompt:
    """A compiled package, or the chat as a `Conversation` has it after living through each turn."""
    try:
        return _fitted(task, setting) if task.messages else _compiled(task, setting)
    except BudgetError as error:
        return ArmPrompt(whole(task), str(error))


def llmlingua(task: EvalTask, setting: Setting) -> ArmPrompt:
    """What LLMLingua-2 keeps of the sources. In a chat it takes the summary's place."""
    if tokens_of(whole(task), setting.tokenizer) <= setting.budget:
        return ArmPrompt(whole(task))
    if task.sources:
        texts = [source.text for source in task.sources]
        return ArmPrompt(_asking(task, compressed(texts, _room(task, setting), setting.tokenizer)))
    return _with_older_turns_as(lambda text, room: compressed([text], room, setting.tokenizer), task, setting)


# The last needs an extra, so it runs only when it is named.
ARMS: dict[str, Callable[[EvalTask, Setting], ArmPrompt]] = {
    arm.__name__: arm for arm in (raw, summary, cogc, truncation, llmlingua)
}


def _compiled(task: EvalTask, setting: Setting) -> ArmPrompt:
    package = compile(task.sources, task=task.task, budget=setting.budget, profile=setting.profile)
    fault = "the gate failed" if not package.fidelity.passed else "" if package.fits else "over the budget"
    return ArmPrompt([*task.opening, {"role": "user", "content": package.text}], fault)


def _fitted(task: EvalTask, setting: Setting) -> ArmPrompt:
    chat = task.chat
    with tempfile.TemporaryDirectory() as folder, closing(Store.open(folder)) as store:
        # Never the settings' extraction model: its calls would be neither recorded nor counted, nor offline.
        conversation = Conversation(
            "eval", budget=setting.budget, profile=setting.profile, store=store, extraction="heuristic"
        )
        for end in range(1, len(chat)):
            if chat[end]["role"] == "assistant" and chat[end - 1]["role"] in ("user", "tool"):
                conversation.fit(chat[:end])
        fitted = conversation.fit(chat)
    return ArmPrompt(fitted.messages, "" if fitted.fits else "over the budget")


def _joined(task: EvalTask) -> str:
    return "\n\n".join(f"[{source.id}] {source.text}" for source in task.sources)


def _asking(task: EvalTask, context: str) -> list[Json]:
    return [*task.opening, {"role": "user", "content": f"{context}\n\n{task.task}"}]


def _room(task: EvalTask, setting: Setting) -> int:
    return setting.budget - setting.tokenizer.count(f"\n\n{task.task}")


def _split(chat: list[Json], budget: int, tokenizer: Tokenizer) -> tuple[list[Json], list[Json], list[Json]]:
    """The system messages, the older turns, and the newest turns that fit: at least one, and no orphaned result."""
    system = [message for message in chat if message["role"] in ("system", "developer")]
    turns = [message for message in chat if message not in system]
    room, start = budget - tokens_of(system, tokenizer), len(turns)
    for at in reversed(range(len(turns))):
        room -= tokens_of([turns[at]], tokenizer)
        if room < 0 and start < len(turns):
            break
        if turns[at]["role"] != "tool":
            start = at
    return system, turns[:start], turns[start:]


def _summarised(text: str, room: int, purpose: str, setting: Setting) -> str:
    """A text too long for the model's window is summarised in halves."""
    if room < _SHORTEST_SUMMARY or not text:
        return ""
    request = _SUMMARISE.format(text=text, words=int(room * _WORDS_A_TOKEN), purpose=purpose)
    call = setting.ask([{"role": "user", "content": request}], room)
    if not call.overflowed:
        return call.text.strip()
    if room // 2 < _SHORTEST_SUMMARY:
        raise OverflowedError("the context is too long to summarise at this budget")
    middle = text.rfind("\n", len(text) // 4, len(text) // 2) + 1 or len(text) // 2
    return "\n".join(_summarised(half, room // 2, purpose, setting) for half in (text[:middle], text[middle:]))
