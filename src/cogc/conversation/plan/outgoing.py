"""A history under a plan: the messages to send, their size, and the receipt that `Conversation.fit` returns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from cogc.conversation.history import wire
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import (
    UNEDITED,
    Call,
    Json,
    Message,
    Part,
    Readable,
    Reasoning,
    Result,
    Text,
    split_checkpoint,
)
from cogc.conversation.history.meter import Meter
from cogc.conversation.history.tools import Use
from cogc.conversation.history.wire import Format
from cogc.conversation.plan.journal import Plan
from cogc.models.cache import DEFAULT_PRICES, Prices, cache_cost
from cogc.models.chat import Usage

# Between the task and the checkpoint, which are both user turns. Strict templates demand that roles alternate, and
# merging the two would change the task's message, which the provider has cached.
BRIDGE = "[cogc: checkpoint follows]"
_NO_USE = Use()


@dataclass(frozen=True)
class Fitted:
    """What to send, and its receipt. Token counts include the system text and tools.

    Attributes:
        messages: The messages to send.
        fits: Whether they are within the budget.
        id: The history's name, which is the same on a retry or on another replica.
        format: "chat", "responses" or "anthropic".
        budget: The budget of this request.
        tokens_before: The size of the request as it was given.
        tokens_after: Its size now.
        cached_before: How much of the given request the last one also began with, as a prompt cache would hold.
        cached_after: The same for the fitted request.
        checkpoint: Whether this request rewrites earlier turns.
        failed: Whether cogc itself failed, so that the new turns go out as they came.
        warnings: What the caller should know, such as why the request does not fit.
        model_usage: What the extraction model used for this request.
        expand: The conversation's `expand`.
    """

    messages: list[Any] = field(repr=False)
    fits: bool
    id: str
    format: Format
    budget: int
    tokens_before: int
    tokens_after: int
    cached_before: int
    cached_after: int
    checkpoint: bool
    failed: bool
    warnings: tuple[str, ...]
    model_usage: Usage
    expand: Callable[..., str] = field(repr=False, compare=False)

    def costs(self, prices: Prices = DEFAULT_PRICES) -> tuple[float, float]:
        """This request's input without cogc and with it, in ordinary tokens at the cache's `prices`.

        The extraction model's tokens count one each.
        """
        extraction = self.model_usage.input_tokens + self.model_usage.output_tokens
        without = cache_cost(self.tokens_before, self.cached_before, prices)
        return without, cache_cost(self.tokens_after, self.cached_after, prices) + extraction


@dataclass(eq=False, slots=True)
class Slot:
    """A text in the history that could be shortened, and its size under a plan."""

    index: int
    place: int
    part: Readable
    tokens: int
    # What the call does that it is, or that it answers.
    use: Use

    @property
    def call(self) -> Call | None:
        return _call_of(self.part)

    @property
    def failed(self) -> bool:
        return isinstance(self.part, Result) and self.part.failed

    def is_edited(self, plan: Plan) -> bool:
        return self.place in plan.edits.get(self.index, UNEDITED).texts

    def replaced(self, plan: Plan, text: str) -> Plan:
        """The plan with this text in the slot's place."""
        edit = plan.edits.get(self.index, UNEDITED)
        if text == edit.texts.get(self.place, self.part.text):
            return plan
        return replace(plan, edits=plan.edits | {self.index: replace(edit, texts=edit.texts | {self.place: text})})


@dataclass(frozen=True)
class Outgoing:
    history: History
    meter: Meter
    # The tokens of the system text and tools that go beside the messages.
    preamble: int
    # `sizes[n]` is the tokens of the first n messages as they came.
    sizes: Sequence[int]

    def first_turn(self, plan: Plan) -> int:
        """The index of the first message that is in view after the opening and any checkpoint."""
        return plan.fold.cut if plan.fold else self.history.opening

    def first_signed(self, start: int) -> int:
        """The index of the first message from `start` on that has signed thinking, or else the history's length."""
        messages = self.history.messages
        return next((n for n in range(start, len(messages)) if any(map(_is_signed, messages[n].parts))), len(messages))

    def left_for_turns(self, budget: int) -> int:
        """The budget less the system text and tools, which are not part of a history's hash."""
        return budget - self.preamble - self.sizes[self.history.leading_system]

    def is_answered_by(self, plan: Plan, budget: int) -> bool:
        """Whether a journalled plan is for this very history, and no smaller budget rules it out."""
        is_same = plan.length == len(self.history)
        return is_same and (self.left_for_turns(budget) >= plan.budget or self.size(plan) <= budget)

    def slots(self, indices: Iterable[int], plan: Plan) -> Iterator[Slot]:
        """The texts, calls and results of these messages that can be edited."""
        for index in indices:
            texts = plan.edits.get(index, UNEDITED).texts
            for place, part in enumerate(self.history.messages[index].parts):
                if isinstance(part, Readable) and part.path:
                    call = _call_of(part)
                    tokens = self.meter.text(texts.get(place, part.text))
                    yield Slot(index, place, part, tokens, call.use if call else _NO_USE)

    def results(self, indices: Iterable[int], plan: Plan) -> Iterator[Slot]:
        return (each for each in self.slots(indices, plan) if isinstance(each.part, Result))

    def prose(self, indices: Iterable[int], plan: Plan) -> Iterator[Slot]:
        """What the assistant said in these messages."""
        own = (index for index in indices if self.history.messages[index].role == "assistant")
        return (each for each in self.slots(own, plan) if isinstance(each.part, Text))

    def shows(self, slot: Slot, plan: Plan) -> bool:
        """Whether a slot is in the request, and at least half of it is left."""
        return slot.index >= self.first_turn(plan) and 2 * slot.tokens >= self.meter.text(slot.part.text)

    def cached(self, plan: Plan) -> int:
        """How many tokens of the request the one before it also began with."""
        if not plan.is_checkpoint:
            return self.size(plan, plan.previous) if plan.previous else 0
        shared = min(plan.previous, plan.unchanged or self.history.opening)
        is_before_fold = plan.fold is not None and shared < plan.fold.cut
        return self.size(replace(plan, fold=None) if is_before_fold else plan, shared) if shared else 0

    def size(self, plan: Plan, end: int | None = None) -> int:
        """The tokens of the request, or of its part before the message `end`."""
        end = len(self.history) if end is None else end
        if (fold := plan.fold) is None:
            return self.preamble + self.size_of(range(end), plan)
        kept = self.size_of([*range(fold.opening), *fold.pinned, *range(fold.cut, end)], plan)
        return self.preamble + kept + self.frame_size(fold.carried, plan) + self.meter.text(fold.text)

    def size_of(self, indices: Sequence[int], plan: Plan) -> int:
        tokens = 0
        for index in indices:
            message, edit = self.history.messages[index], plan.edits.get(index)
            tokens += self.meter.message(message, edit) if edit else self.sizes[index + 1] - self.sizes[index]
            if index < plan.unsigned:
                tokens -= sum([self.meter.part(part) for part in message.parts if _is_signed(part)])
        return tokens

    def frame_size(self, carried: int | None, plan: Plan) -> int:
        """What a checkpoint's two messages cost apart from its text."""
        own = [Text("\n\n"), *self._carried_parts(carried, plan)]
        return self.meter.message(Message("assistant", [Text(BRIDGE)])) + self.meter.message(Message("user", own))

    def _carried_parts(self, carried: int | None, plan: Plan) -> list[Part]:
        if carried is None:
            return []
        parts = [part for part in self.history.messages[carried].parts if part.kind != "result"]
        own = [Text(split_checkpoint(part.text)[1]) if part.kind == "text" else part for part in parts]
        return [*own, Text(plan.edits.get(carried, UNEDITED).added)]

    def text(self, plan: Plan) -> str:
        """All that the model can read in the request's messages."""
        if (fold := plan.fold) is None:
            return self.text_of(range(len(self.history)), plan)
        kept = [*range(fold.opening), *fold.pinned, *range(fold.cut, len(self.history))]
        return f"{fold.text}\n{self.text_of(kept, plan, fold.carried)}"

    def text_of(self, indices: Sequence[int], plan: Plan, carried: int | None = None) -> str:
        texts = [part.text for part in self._carried_parts(carried, plan) if part.kind == "text"]
        for index in indices:
            parts, edit = self.history.messages[index].parts, plan.edits.get(index, UNEDITED)
            texts += [edit.texts.get(n, part.text) for n, part in enumerate(parts) if isinstance(part, Readable)]
            texts.append(edit.added)
        return "\n".join(texts)

    def messages(self, given: Sequence[Any], plan: Plan, format: Format) -> list[Any]:
        """What to send. A message that is unchanged is the caller's own object."""
        if (fold := plan.fold) is None:
            return list(self._each(given, range(len(given)), plan, format))
        carried = None if fold.carried is None else next(self._each(given, [fold.carried], plan, format))
        head = list(self._each(given, [*range(fold.opening), *fold.pinned], plan, format))
        has_task = any(message.role == "user" for message in self.history.messages[: fold.opening])
        bridge = [wire.assistant_message(BRIDGE, format if plan.is_bridge_typed else "chat")] * has_task
        tail = self._each(given, range(fold.cut, len(given)), plan, format)
        return [*head, *bridge, wire.led_by(fold.text, carried, format), *tail]

    def _each(self, given: Sequence[Any], indices: Sequence[int], plan: Plan, format: Format) -> Iterator[Json]:
        for index in indices:
            raw, message = given[index], self.history.messages[index]
            if index in plan.edits:
                raw = wire.edited(raw, message, plan.edits[index], format)
            if index < plan.unsigned and any(map(_is_signed, message.parts)):
                raw = wire.without_thinking(raw)
            if raw is not None:
                yield raw


def _call_of(part: Readable) -> Call | None:
    return part.call if isinstance(part, Result) else part if isinstance(part, Call) else None


def _is_signed(part: Part) -> bool:
    """Whether a part is thinking whose signature covers everything before it."""
    return isinstance(part, Reasoning) and part.signed
