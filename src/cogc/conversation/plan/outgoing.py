"""A history under a plan: the messages to send, and their size."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import filterfalse
from typing import Any

from msgspec.structs import replace

from cogc.conversation.history import wire
from cogc.conversation.history.declared import Declared
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import (
    CLEARED,
    UNEDITED,
    Author,
    Edit,
    Json,
    Message,
    Part,
    Readable,
    Result,
    Text,
    split_checkpoint,
)
from cogc.conversation.history.meter import Meter, Sizes
from cogc.conversation.history.tools import Use
from cogc.conversation.history.wire import Format
from cogc.conversation.plan.journal import Fold, Plan
from cogc.conversation.preamble.preamble import Preamble, Shortened

# Between the task and the checkpoint, which are both user turns. Strict templates demand that roles alternate, and
# merging the two would change the task's message, which the provider has cached.
BRIDGE = "[cogc: checkpoint follows]"


@dataclass(eq=False, slots=True)
class Slot:
    """A text in the history that could be shortened, and its size under a plan."""

    index: int
    place: int
    part: Text | Result
    tokens: int
    # The tool use that produced the text.
    use: Use
    authors: frozenset[Author]

    @property
    def is_protected(self) -> bool:
        """Whether it stays whole unless the request could not be sent otherwise."""
        is_output = self.part.author in ("tool", "agent") if isinstance(self.part, Result) else self.use.tool != ""
        return not is_output or self.use.is_expansion or self.use.never_shorten

    @property
    def riders(self) -> str:
        """The blocks at the end of a result, unless they are only a client's boilerplate."""
        if isinstance(self.part, Result) and self.authors - {self.part.author, "client"}:
            return self.part.text[len(self.part.output) :]
        return ""

    @property
    def body(self) -> str:
        return self.part.text.removesuffix(self.riders)

    @property
    def origin(self) -> str:
        """Where a result came from, for the error that a purged handle gives."""
        if not isinstance(self.part, Result) or self.part.call is None:
            return ""
        return f"the call {' '.join(self.part.call.name.split()):.140} in turn {self.part.call_at + 1}"

    def is_edited(self, plan: Plan) -> bool:
        return self.place in plan.edits.get(self.index, UNEDITED).texts

    def replaced(self, plan: Plan, text: str) -> Plan:
        """The plan with this text in the slot's place."""
        edit = plan.edits.get(self.index, UNEDITED)
        if text == edit.texts.get(self.place, self.part.text):
            return plan
        return plan.with_edit(self.index, replace(edit, texts=edit.texts | {self.place: text}))


@dataclass
class Rendered:
    """A cache of the messages as they were last sent. The next request reuses them if the history has only grown."""

    plan: Plan = field(default_factory=Plan)
    format: Format | None = None
    # The messages by index. None stands for one that was not sent.
    messages: dict[int, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outgoing:
    """One request: the history, and what goes beside it."""

    history: History
    sizes: Sizes
    # The tokens of the system text and tools that go beside the messages.
    preamble: int
    declared: Declared
    format: Format
    rendered: Rendered
    # The cache markers on the system text and tools, and on the request as a whole.
    preamble_markers: Sequence[Json] = ()
    request_marker: Mapping[str, Any] | None = None
    # The preamble as it came, if it may be shortened.
    given: Preamble | None = None

    def shortened(self, plan: Plan) -> Shortened | None:
        """The plan's shortened preamble, if it was made from this request's. The history's hash cannot tell that."""
        if plan.preamble is None or self.given is None or plan.preamble.source != self.given.digest:
            return None
        return plan.preamble

    @property
    def other_markers(self) -> list[Mapping[str, Any]]:
        """The cache markers outside the messages."""
        return [*self.preamble_markers, *([self.request_marker] if self.request_marker else [])]

    @cached_property
    def spare_marker(self) -> Json | None:
        """A copy of the client's cache marker for cogc to add, if its markers agree and the limit allows one more."""
        on_messages = [marker for markers in self.history.markers.values() for marker in markers]
        like = [*on_messages, *self.other_markers[len(self.preamble_markers) :]]
        has_spare = len(on_messages) + len(self.other_markers) < wire.MOST_CACHE_MARKERS
        if self.format == "anthropic" and has_spare and like and all(marker == like[0] for marker in like):
            return dict(like[0])
        return None

    @property
    def meter(self) -> Meter:
        return self.sizes.meter

    def first_turn(self, plan: Plan) -> int:
        """The index of the first message that is in view after the opening and any checkpoint."""
        return plan.fold.cut if plan.fold else self.history.opening

    def first_signed(self, start: int) -> int:
        """The index of the first message from `start` on that has signed thinking, or else the history's length."""
        return bisect_left(self.sizes.signed, self.sizes.signed[min(start, len(self.history))] + 1) - 1

    def first_change(self, before: Plan, plan: Plan) -> int:
        """The index of the first message that the two plans send differently, or else the history's length.

        A change that the client made to its own system text does not count, since that is no rewrite of cogc's.
        """
        if plan.preamble != before.preamble and not (plan.preamble and plan.preamble.only_follows(before.preamble)):
            return 0
        if plan.fold != before.fold:
            return self.history.opening
        if plan.edits is before.edits:
            return plan.length
        changed = [n for n in plan.edits.keys() | before.edits.keys() if plan.edits.get(n) is not before.edits.get(n)]
        first = min(changed, default=plan.length)
        return self.holder(plan, first) if plan.is_removed(first) or before.is_removed(first) else first

    def holder(self, plan: Plan, index: int) -> int:
        """The last message before `index` that is not removed. It carries the notes for the removed ones after it."""
        return next((n for n in reversed(range(index)) if not plan.is_removed(n)), 0)

    def left_for_turns(self, budget: int) -> int:
        """The budget less the system text and tools, which are not part of a history's hash."""
        return budget - self.preamble - self.sizes.whole[self.history.leading_system]

    def is_answered_by(self, plan: Plan, budget: int) -> bool:
        """Whether a journalled plan is for this very history, and no smaller budget rules it out."""
        is_same = plan.length == len(self.history)
        return is_same and (self.left_for_turns(budget) >= plan.budget or self.size(plan) <= budget)

    def slot(self, index: int, place: int, plan: Plan) -> Slot:
        message = self.history.messages[index]
        part = message.parts[place]
        assert isinstance(part, Text | Result)
        tokens = self.meter.text(plan.edits.get(index, UNEDITED).texts.get(place, part.text))
        use = part.use if isinstance(part, Result) else self.history.use_behind(index, place)
        return Slot(index, place, part, tokens, use, frozenset(s.author for s in message.spans if s.place == place))

    def outputs(self, indices: Iterable[int], plan: Plan) -> Iterator[Slot]:
        """The results in these messages, and the texts under the user's role in which the user typed nothing."""
        for index in indices:
            message = self.history.messages[index]
            typed = {span.place for span in message.spans if span.is_typed}
            for place in dict.fromkeys(span.place for span in message.spans):
                part = message.parts[place]
                if isinstance(part, Readable) and part.path and place not in typed and not plan.is_removed(index):
                    yield self.slot(index, place, plan)

    def prose(self, indices: Iterable[int], plan: Plan) -> Iterator[Slot]:
        """What the assistant said in these messages."""
        for index in indices:
            message = self.history.messages[index]
            if message.role == "assistant" and not plan.is_removed(index):
                yield from (self.slot(index, n, plan) for n, part in enumerate(message.parts) if part.kind == "text")

    def output_tokens(self, index: int, place: int, plan: Plan) -> int:
        """The tokens that clearing a text would free."""
        part, text = self.history.messages[index].parts[place], plan.edits.get(index, UNEDITED).texts.get(place)
        if not isinstance(part, Text | Result) or not part.path or (text or "").startswith(CLEARED):
            return 0
        return self.meter.text(part.text if text is None else text)

    def call_tokens(self, index: int) -> int:
        return sum([self.meter.text(call.text) for call in self.history.messages[index].calls])

    def shows(self, slot: Slot, plan: Plan) -> bool:
        """Whether a slot is in the request, and at least half of it is left."""
        is_sent = slot.index >= self.first_turn(plan) and not plan.is_removed(slot.index)
        return is_sent and 2 * slot.tokens >= self.meter.text(slot.part.text)

    def cached(self, plan: Plan) -> int:
        """How many tokens of the request the provider can read from its cache of the one before."""
        if plan.has_new_preamble or not plan.previous:
            return 0
        return self.size(plan, min(plan.previous, plan.unchanged) if plan.is_rewrite else plan.previous)

    def size(self, plan: Plan, end: int | None = None) -> int:
        """The tokens of the request, or of its part before the message `end`."""
        return self.prefix_sizes(plan)(len(self.history) if end is None else end)

    def prefix_sizes(self, plan: Plan) -> Callable[[int], int]:
        """A function that takes a message's index and returns the tokens of the request before that message."""
        fold, (edited, saved) = plan.fold, self.sizes.savings(plan.edits, plan.unsigned)
        beside = self.preamble - (shortened.saved if (shortened := self.shortened(plan)) else 0)

        def unfolded(end: int) -> int:
            thinking = self.sizes.signed[min(end, plan.unsigned)]
            return beside + self.sizes.whole[end] - thinking - saved[bisect_left(edited, end)]

        if fold is None:
            return unfolded
        hidden = unfolded(fold.cut) - unfolded(fold.opening) - self._fold_size(fold, plan)
        return lambda end: unfolded(end) - hidden if end >= fold.cut else unfolded(min(end, fold.opening))

    def size_of(self, indices: Iterable[int], plan: Plan) -> int:
        whole, signed, tokens = self.sizes.whole, self.sizes.signed, 0
        for n in indices:
            tokens += whole[n + 1] - whole[n] - (signed[n + 1] - signed[n] if n < plan.unsigned else 0)
            tokens -= self.sizes.saved(n, plan.edits[n], n < plan.unsigned) if n in plan.edits else 0
        return tokens

    def _fold_size(self, fold: Fold, plan: Plan) -> int:
        own = Message("user", [Text("\n\n"), *self._carried_parts(fold, plan)])
        frame = self.meter.message(Message("assistant", [Text(BRIDGE)])) + self.meter.message(own)
        return frame + self.meter.text(fold.text) + self.size_of([*fold.pinned, *fold.held], plan)

    def _carried_parts(self, fold: Fold, plan: Plan) -> list[Part]:
        if fold.carried is None:
            return []
        edit, own = plan.edits.get(fold.carried, UNEDITED), list[Part]()
        for place, part in enumerate(self.history.messages[fold.carried].parts):
            if part.kind == "text":
                own.append(Text(split_checkpoint(edit.texts.get(place, part.text))[1]))
            elif part.kind != "result":
                own.append(part)
        return [*own, Text(edit.added)]

    def text(self, plan: Plan) -> str:
        """All that the model can read in the request's messages."""
        texts, indices = list[str](), list(range(len(self.history)))
        if fold := plan.fold:
            texts = [fold.text, *(part.text for part in self._carried_parts(fold, plan) if part.kind == "text")]
            indices[fold.opening : fold.cut] = (*fold.pinned, *fold.held)
        for index in indices:
            parts, edit = self.history.messages[index].parts, plan.edits.get(index, UNEDITED)
            if not edit.removed:
                texts += [edit.texts.get(n, part.text) for n, part in enumerate(parts) if isinstance(part, Readable)]
            texts.append(edit.added)
        return "\n".join(texts)

    def messages(self, given: Sequence[Any], plan: Plan) -> list[Any]:
        """What to send. A message that is unchanged is the caller's own object."""
        self._forget_outdated(plan)
        each = partial(self._each, given, plan)
        if (fold := plan.fold) is None:
            return each(range(len(given)))
        carried = None if fold.carried is None else each([fold.carried])[0]
        if carried is not None and self._needs_blocks:
            carried = wire.in_blocks(wire.plain(carried))
        head = each([*range(fold.opening), *fold.pinned])
        if any(message.role == "user" for message in self.history.messages[: fold.opening]):
            head.append(wire.assistant_message(BRIDGE, self.format if plan.is_bridge_typed else "chat"))
        tail = each([*fold.held, *range(fold.cut, len(given))])
        return [*head, wire.led_by(fold.text, carried, self.format), *tail]

    @property
    def _needs_blocks(self) -> bool:
        """Whether cogc's text must join a message as a separate block, in order to be the same in every request.

        A client with cache markers may send a text as a block while it has the marker, and as a string after that.
        """
        return bool(self.history.markers)

    def _forget_outdated(self, plan: Plan) -> None:
        """Empty `rendered`, unless this plan only adds messages to the one that filled it."""
        rendered, last = self.rendered, self.rendered.plan
        is_alike = (rendered.format, last.unsigned, last.preamble) == (self.format, plan.unsigned, plan.preamble)
        if rendered.messages and (plan.is_rewrite or not is_alike or self.first_change(last, plan) < last.length):
            rendered.messages = {}
        rendered.plan, rendered.format = plan, self.format

    def _each(self, given: Sequence[Any], plan: Plan, indices: Sequence[int]) -> list[Any]:
        """These messages as they are sent. The notes of removed messages go to the end of their `holder`."""
        edited = self.rendered.messages
        notes, messages, signed, shortened = list[str](), self.history.messages, self.sizes.signed, self.shortened(plan)
        opening = self.given.sent_opening(shortened) if self.given and shortened else {}
        for index in reversed([*filterfalse(edited.__contains__, indices)]):
            edit = plan.edits.get(index)
            if edit is not None and edit.removed:
                notes.append(edit.added)
                edited[index] = None
                continue
            if notes:
                edit, notes = _with_notes(messages[index], edit or UNEDITED, reversed(notes)), []
            is_unsigned = index < plan.unsigned and signed[index] < signed[index + 1]
            raw = opening.get(index, self.history.raw[index] if edit is not None or is_unsigned else given[index])
            if edit is not None:
                raw = wire.edited(raw, messages[index], edit, self.format, as_blocks=self._needs_blocks)
            edited[index] = wire.without_thinking(raw) if is_unsigned else raw
        sent = [raw for raw in map(edited.get, indices) if raw is not None]
        before_anchor = sum(edited[index] is not None for index in indices[: bisect_left(indices, plan.anchor)])
        if self.spare_marker and before_anchor and plan.anchor <= indices[-1] + 1:
            sent[before_anchor - 1] = wire.marked(sent[before_anchor - 1], self.spare_marker)
        return sent


def _with_notes(holder: Message, edit: Edit, notes: Iterable[str]) -> Edit:
    place = len(holder.parts) - 1
    text = "\n".join([edit.texts.get(place, holder.parts[place].text), *filter(None, notes)])
    return replace(edit, texts=edit.texts | {place: text})
