"""The arms: the ways to put one task's context before a model."""

import tempfile
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

from cogc.api import compile
from cogc.compiler.profiles import Profile
from cogc.conversation.conversation import Conversation
from cogc.conversation.history.meter import MESSAGE_TOKENS
from cogc.errors import BudgetError, OverflowedError
from cogc.evaluation.llmlingua import compressed
from cogc.evaluation.recording import RecordedCall
from cogc.evaluation.tasks import EvalTask, text_of
from cogc.models.chat import Json
from cogc.store.store import Store
from cogc.text.tokens import Tokenizer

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
class ArmSetup:
    """What an arm works with. The budget covers the context and the task; in a chat, every message."""

    budget: int
    profile: Profile
    tokenizer: Tokenizer
    ask: Callable[[Sequence[Json], int], RecordedCall]


def tokens_of(messages: Sequence[Json], tokenizer: Tokenizer) -> int:
    return sum(tokenizer.count(text_of(message)) + MESSAGE_TOKENS for message in messages)


def whole(task: EvalTask) -> list[Json]:
    return task.chat if task.messages else _asking(task, _joined(task))


def raw(task: EvalTask, setup: ArmSetup) -> ArmPrompt:
    """Everything, whatever the budget."""
    return ArmPrompt(whole(task))


def truncation(task: EvalTask, setup: ArmSetup) -> ArmPrompt:
    """The end of the sources, or the system text and the newest turns."""
    if task.messages:
        system, _, recent = _split(task.chat, setup.budget, setup.tokenizer)
        return ArmPrompt([*system, *recent])
    budget = max(0, _context_budget(task, setup))
    text = _joined(task)[-_LONGEST_TOKEN * (budget + 1) :]
    start = bisect_left(range(len(text)), True, key=lambda at: setup.tokenizer.count(text[at:]) <= budget)
    return ArmPrompt(_asking(task, text[start:]))


def summary(task: EvalTask, setup: ArmSetup) -> ArmPrompt:
    """The model's own summary. In a chat, the newest turns keep half of the budget."""
    if tokens_of(whole(task), setup.tokenizer) <= setup.budget:
        return ArmPrompt(whole(task))
    if task.sources:
        purpose = _PURPOSE.format(task=task.task)
        return ArmPrompt(_asking(task, _summarised(_joined(task), _context_budget(task, setup), purpose, setup)))
    return _with_older_turns_as(lambda text, budget: _summarised(text, budget, "", setup), task, setup)


def _with_older_turns_as(shorten: Callable[[str, int], str], task: EvalTask, setup: ArmSetup) -> ArmPrompt:
    """A chat with its older turns shortened. The split ignores the last turn, so tasks on one chat share a summary."""
    *history, last = task.chat
    system, older, recent = _split([*history, {**last, "content": ""}], setup.budget // 2, setup.tokenizer)
    recent[-1] = last
    transcript = "\n".join(f"{message['role']}: {text_of(message)}" for message in older)
    frame = [*system, {"role": "user", "content": _SUMMARY_TURN}, *recent]
    budget = min(int(setup.budget * _SUMMARY_SHARE), setup.budget - tokens_of(frame, setup.tokenizer))
    text = _SUMMARY_TURN.format(summary=shorten(transcript, budget))
    return ArmPrompt([*system, {"role": "user", "content": text}, *recent])


def cogc(task: EvalTask, setup: ArmSetup) -> ArmPrompt:
    """A compiled package, or the chat as a `Conversation` has it after living through each turn."""
    try:
        return _fitted(task, setup) if task.messages else _compiled(task, setup)
    except BudgetError as error:
        return ArmPrompt(whole(task), str(error))


def llmlingua(task: EvalTask, setup: ArmSetup) -> ArmPrompt:
    """What LLMLingua-2 keeps of the sources. In a chat it takes the summary's place."""
    if tokens_of(whole(task), setup.tokenizer) <= setup.budget:
        return ArmPrompt(whole(task))
    if task.sources:
        texts = [source.text for source in task.sources]
        return ArmPrompt(_asking(task, compressed(texts, _context_budget(task, setup), setup.tokenizer)))
    return _with_older_turns_as(lambda text, budget: compressed([text], budget, setup.tokenizer), task, setup)


# The last needs an extra, so it runs only when it is named.
ARMS: dict[str, Callable[[EvalTask, ArmSetup], ArmPrompt]] = {
    arm.__name__: arm for arm in (raw, summary, cogc, truncation, llmlingua)
}


def _compiled(task: EvalTask, setup: ArmSetup) -> ArmPrompt:
    package = compile(task.sources, task=task.task, budget=setup.budget, profile=setup.profile)
    fault = "the gate failed" if not package.fidelity.passed else "" if package.fits else "over the budget"
    return ArmPrompt([*task.opening, {"role": "user", "content": package.text}], fault)


@contextmanager
def temporary_conversation(budget: int, profile: Profile) -> Iterator[Conversation]:
    """One that leaves nothing behind. It asks no model, since those calls would be neither recorded nor counted."""
    with tempfile.TemporaryDirectory() as folder, closing(Store.open(folder)) as store:
        yield Conversation("eval", budget=budget, profile=profile, store=store, extraction="heuristic")


def _fitted(task: EvalTask, setup: ArmSetup) -> ArmPrompt:
    chat = task.chat
    with temporary_conversation(setup.budget, setup.profile) as conversation:
        for end in range(1, len(chat)):
            if chat[end]["role"] == "assistant" and chat[end - 1]["role"] in ("user", "tool"):
                conversation.fit(chat[:end])
        fitted = conversation.fit(chat)
    return ArmPrompt(fitted.messages, "" if fitted.fits else "over the budget")


def _joined(task: EvalTask) -> str:
    return "\n\n".join(f"[{source.id}] {source.text}" for source in task.sources)


def _asking(task: EvalTask, context: str) -> list[Json]:
    return [*task.opening, {"role": "user", "content": f"{context}\n\n{task.task}"}]


def _context_budget(task: EvalTask, setup: ArmSetup) -> int:
    return setup.budget - setup.tokenizer.count(f"\n\n{task.task}")


def _split(chat: list[Json], budget: int, tokenizer: Tokenizer) -> tuple[list[Json], list[Json], list[Json]]:
    """The system messages, the older turns, and the newest turns that fit: at least one, and no orphaned result."""
    system = [message for message in chat if message["role"] in ("system", "developer")]
    turns = [message for message in chat if message not in system]
    remaining, start = budget - tokens_of(system, tokenizer), len(turns)
    for at in reversed(range(len(turns))):
        remaining -= tokens_of([turns[at]], tokenizer)
        if remaining < 0 and start < len(turns):
            break
        if turns[at]["role"] != "tool":
            start = at
    return system, turns[:start], turns[start:]


def _summarised(text: str, budget: int, purpose: str, setup: ArmSetup) -> str:
    """A text too long for the model's window is summarised in halves."""
    if budget < _SHORTEST_SUMMARY or not text:
        return ""
    request = _SUMMARISE.format(text=text, words=int(budget * _WORDS_A_TOKEN), purpose=purpose)
    call = setup.ask([{"role": "user", "content": request}], budget)
    if not call.overflowed:
        return call.text.strip()
    if budget // 2 < _SHORTEST_SUMMARY:
        raise OverflowedError("the context is too long to summarise at this budget")
    middle = text.rfind("\n", len(text) // 4, len(text) // 2) + 1 or len(text) // 2
    return "\n".join(_summarised(half, budget // 2, purpose, setup) for half in (text[:middle], text[middle:]))
