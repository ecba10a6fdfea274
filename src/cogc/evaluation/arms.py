"""The arms of an evaluation. Each is one way to turn a task's context into a prompt."""

import functools
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any
from unittest import mock

import splintr

from cogc.api import compile
from cogc.billing.sessions import Transcript
from cogc.compiler.profiles import Profile
from cogc.conversation.conversation import Conversation
from cogc.conversation.fitted import Fitted
from cogc.conversation.history.meter import MESSAGE_TOKENS
from cogc.conversation.history.wire import led_by
from cogc.errors import BudgetError, ModelError, OverflowedError, require_extra
from cogc.evaluation.recording import RecordedCall
from cogc.evaluation.tasks import EvalTask, text_of
from cogc.models.chat import Json
from cogc.store.schema import in_memory
from cogc.store.store import Store
from cogc.text.tokens import Tokenizer

# The summary prompt names the task, since cogc sees it too. A chat is summarised without its last turn, as in clients.
_SUMMARISE = "{text}\n\nSummarise the text above in at most {words} words. Keep names, numbers and dates.{purpose}"
_PURPOSE = " Keep what is needed for this task, but do not carry it out: {task}"
_WORDS_A_TOKEN = 0.6
_SHORTEST_SUMMARY = 16
# A chat's summary gets this share of the budget. Recent turns get half, which leaves a tenth for the last turn.
_SUMMARY_SHARE = 0.4
_SUMMARY_TURN = "Summary of the conversation so far:\n{summary}"
_TRUNCATED = {"role": "user", "content": "[Earlier turns are left out.]"}
_LLMLINGUA = "microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank"
# LLMLingua only aims at a size, so it is asked again with a lower target while its text is over the budget.
_MOST_TRIES = 6


@dataclass(frozen=True)
class ArmPrompt:
    """The prompt that an arm built. `fault` says why, if cogc's output failed its gate or exceeded the budget."""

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
    """Keep the end of the sources that fits the budget. For a chat, keep the system text and the newest turns."""
    if task.messages:
        budget = setup.budget - tokens_of([_TRUNCATED], setup.tokenizer)
        system, older, recent = _split(task.chat, budget, setup.tokenizer)
        # Many chat templates demand that the user speaks first.
        opening = [_TRUNCATED] if older and recent[0]["role"] != "user" else []
        return ArmPrompt([*system, *opening, *recent])
    text, budget = _joined(task), _context_budget(task, setup)
    start = bisect_left(range(len(text)), True, key=lambda at: setup.tokenizer.count(text[at:]) <= budget)
    return ArmPrompt(_asking(task, text[start:]))


def summary(task: EvalTask, setup: ArmSetup) -> ArmPrompt:
    """Replace the sources, or a chat's older turns, with a summary that the model writes."""
    purpose = _PURPOSE.format(task=task.task) if task.sources else ""
    return _shortened(task, setup, lambda text, budget: _summarised(text, budget, purpose, setup))


def llmlingua(task: EvalTask, setup: ArmSetup) -> ArmPrompt:
    """Compress the sources, or a chat's older turns, with LLMLingua-2."""
    texts = [source.text for source in task.sources]
    return _shortened(task, setup, lambda text, budget: _compressed(texts or [text], budget, setup.tokenizer))


def _shortened(task: EvalTask, setup: ArmSetup, shorten: Callable[[str, int], str]) -> ArmPrompt:
    """A prompt with its sources shortened, or its older turns. The newest turns keep half of the budget."""
    if tokens_of(whole(task), setup.tokenizer) <= setup.budget:
        return ArmPrompt(whole(task))
    if task.sources:
        return ArmPrompt(_asking(task, shorten(_joined(task), _context_budget(task, setup))))
    # The split ignores the last turn, so that tasks on one chat share a summary.
    *history, last = task.chat
    system, older, recent = _split([*history, {**last, "content": ""}], setup.budget // 2, setup.tokenizer)
    recent[-1] = last
    transcript = "\n".join(f"{message['role']}: {text_of(message)}" for message in older)
    frame = [*system, {"role": "user", "content": _SUMMARY_TURN}, *recent]
    budget = min(int(setup.budget * _SUMMARY_SHARE), setup.budget - tokens_of(frame, setup.tokenizer))
    text = _SUMMARY_TURN.format(summary=shorten(transcript, budget))
    # Many chat templates refuse two user messages in a row, so the summary joins one that follows it.
    first = dict(recent.pop(0)) if recent[0]["role"] == "user" else None
    return ArmPrompt([*system, led_by(text, first, "chat"), *recent])


def cogc(task: EvalTask, setup: ArmSetup) -> ArmPrompt:
    """Compile the sources. For a chat, fit each request in turn with a `Conversation`, and use the last result."""
    try:
        return _fitted(task, setup) if task.messages else _compiled(task, setup)
    except BudgetError as error:
        return ArmPrompt(whole(task), str(error))


# `llmlingua` needs an optional dependency, so it runs only when the user names it.
ARMS: dict[str, Callable[[EvalTask, ArmSetup], ArmPrompt]] = {
    arm.__name__: arm for arm in (raw, summary, cogc, truncation, llmlingua)
}


def _compiled(task: EvalTask, setup: ArmSetup) -> ArmPrompt:
    package = compile(task.sources, task=task.task, budget=setup.budget, profile=setup.profile)
    fault = "the gate failed" if not package.fidelity.passed else "" if package.fits else "over the budget"
    return ArmPrompt([*task.opening, {"role": "user", "content": package.text}], fault)


def fit_each_request(transcript: Transcript, budget: int, profile: Profile) -> Iterator[tuple[int, Fitted]]:
    """Take one conversation through a run. Yields each request's number of messages, and its fitted form.

    It stores nothing, and calls no model, since such calls would not be recorded or counted.
    """
    options = {"system": transcript.system, "tools": transcript.tools, "format": transcript.format}
    with closing(Store(in_memory())) as store:
        conversation = Conversation("eval", budget=budget, profile=profile, store=store, extraction="heuristic")
        # The requests that a client recorded are not used, since they show the history after its own compactions.
        for request in Transcript(transcript.messages).sent_requests():
            yield request.end, conversation.fit(transcript.messages[: request.end], **options)


def _fitted(task: EvalTask, setup: ArmSetup) -> ArmPrompt:
    transcript = Transcript(list(map(dict, task.chat)))
    _, fitted = list(fit_each_request(transcript, setup.budget, setup.profile))[-1]
    return ArmPrompt(fitted.messages, "" if fitted.fits else "over the budget")


def _joined(task: EvalTask) -> str:
    return "\n\n".join(f"[{source.id}] {source.text}" for source in task.sources)


def _asking(task: EvalTask, context: str) -> list[Json]:
    return [*task.opening, {"role": "user", "content": f"{context}\n\n{task.task}"}]


def _context_budget(task: EvalTask, setup: ArmSetup) -> int:
    return setup.budget - setup.tokenizer.count(f"\n\n{task.task}")


def _split(chat: list[Json], budget: int, tokenizer: Tokenizer) -> tuple[list[Json], list[Json], list[Json]]:
    """Split a chat into system messages, older turns, and the newest turns that fit the budget.

    The newest turns include at least one, and never start with a tool result that has lost its call.
    """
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


@functools.cache
def load_compressor() -> Any:
    """LLMLingua-2, a rival compressor that drops single words. Its model is downloaded on first use."""
    llmlingua = require_extra("llmlingua", "llmlingua")
    # LLMLingua counts tokens with tiktoken, which would download a vocabulary that cogc already has.
    with mock.patch("tiktoken.encoding_for_model", return_value=splintr.Tokenizer.from_pretrained("cl100k_base")):
        try:
            return llmlingua.PromptCompressor(_LLMLINGUA, "cpu", {"trust_remote_code": False}, use_llmlingua2=True)
        except OSError as error:
            raise ModelError(f"cannot load {_LLMLINGUA}: {error}") from error


def _compressed(texts: Sequence[str], budget: int, tokenizer: Tokenizer) -> str:
    """The texts as one, within `budget` tokens. Empty if the compressor cannot get there."""
    target = budget
    for _ in range(_MOST_TRIES):
        if target < 1:
            break
        result = load_compressor().compress_prompt(list(texts), target_token=target, force_tokens=["\n", ".", "?"])
        text: str = result["compressed_prompt"]
        if (size := tokenizer.count(text)) <= budget:
            return text
        target = min(target - 1, int(0.97 * target * budget / size))
    return ""
