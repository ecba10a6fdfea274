"""A history under a plan: the messages to send, and their size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from cogc.conversation import wire
from cogc.conversation.history import History
from cogc.conversation.journal import Plan
from cogc.conversation.messages import UNEDITED, Json, Message, Part, Readable, Reasoning, Text, after_checkpoint
from cogc.conversation.meter import Meter

# Between the task and the checkpoint, which are both user turns. Strict templates demand that roles alternate, and
# merging the two would change the task's message, which the provider has cached.
BRIDGE = "[cogc: checkpoint follows]"


@dataclass(frozen=True)
class Outgoing:
    history: History
    meter: Meter
    # The tokens of the system text and tools that go beside the messages.
    preamble: int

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
            message = self.history.messages[index]
            tokens += self.meter.message(message, plan.edits.get(index, UNEDITED))
            if index < plan.unsigned:
                tokens -= sum([self.meter.part(part) for part in message.parts if is_signed(part)])
        return tokens

    def frame_size(self, carried: int | None, plan: Plan) -> int:
        """What a checkpoint's two messages cost apart from its text."""
        own = [Text("\n\n"), *self._carried_parts(carried, plan)]
        return self.meter.message(Message("assistant", [Text(BRIDGE)])) + self.meter.message(Message("user", own))

    def _carried_parts(self, carried: int | None, plan: Plan) -> list[Part]:
        if carried is None:
            return []
        parts = [part for part in self.history.messages[carried].parts if part.kind != "result"]
        own = [Text(after_checkpoint(part.text)) if part.kind == "text" else part for part in parts]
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

    def messages(self, given: Sequence[Any], plan: Plan, format: wire.Format) -> list[Any]:
        """What to send. A message that is unchanged is the caller's own object."""
        if (fold := plan.fold) is None:
            return list(self._each(given, range(len(given)), plan, format))
        carried = None if fold.carried is None else next(self._each(given, [fold.carried], plan, format))
        head = list(self._each(given, [*range(fold.opening), *fold.pinned], plan, format))
        has_task = any(message.role == "user" for message in self.history.messages[: fold.opening])
        bridge = [{"role": "assistant", "content": BRIDGE}] * has_task
        tail = self._each(given, range(fold.cut, len(given)), plan, format)
        return [*head, *bridge, wire.led_by(fold.text, carried, format), *tail]

    def _each(self, given: Sequence[Any], indices: Sequence[int], plan: Plan, format: wire.Format) -> Iterator[Json]:
        for index in indices:
            raw, message = given[index], self.history.messages[index]
            if index in plan.edits:
                raw = wire.edited(raw, message, plan.edits[index], format)
            if index < plan.unsigned and any(map(is_signed, message.parts)):
                raw = wire.without_thinking(raw)
            if raw is not None:
                yield raw


def is_signed(part: Part) -> bool:
    """Whether a part is thinking whose signature covers everything before it."""
    return isinstance(part, Reasoning) and part.signed
