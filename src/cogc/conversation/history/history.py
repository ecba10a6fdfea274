"""The caller's history, read once: its messages, the hash of each prefix, and where it may be cut."""

import hashlib
import operator
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import compress, count, pairwise
from typing import Any, Generic, TypeVar

from cogc.conversation.history.activity import Activity
from cogc.conversation.history.authors import interpret
from cogc.conversation.history.messages import (
    Call,
    Json,
    Media,
    Message,
    Opaque,
    Part,
    Readable,
    Reasoning,
    Result,
    Span,
    Text,
)
from cogc.conversation.history.tools import Toolbox, Use, toolbox
from cogc.conversation.history.wire import Format, detect_format, plain, read_message
from cogc.errors import InputError
from cogc.models.cache import cache_markers
from cogc.text.strings import to_bytes

# Clients send the task as up to this many user messages: project notes, the environment, then the request.
_TASK_MESSAGES = 4
# `History.topic` takes `_TOPIC_CHARACTERS` from each of the `_TOPIC_MESSAGES` newest texts in `_TOPIC_REACH` messages.
_TOPIC_MESSAGES, _TOPIC_CHARACTERS, _TOPIC_REACH = 4, 800, 30
_DIGEST_BYTES = 16
_INDEX = operator.attrgetter("index")

T = TypeVar("T")


class Callers(Generic[T]):
    """Matches results to calls by id. Real runs reuse ids, and some servers give parallel calls one id, or none."""

    def __init__(self) -> None:
        self._waiting: dict[str, deque[tuple[T, int]]] = {}

    def add(self, call_id: str, call: T, index: int) -> None:
        waiting = self._waiting.get(call_id)
        if waiting and waiting[-1][1] == index:
            waiting.append((call, index))
        else:
            self._waiting[call_id] = deque([(call, index)])

    def answered(self, call_id: str) -> tuple[T | None, int]:
        """The call that the next result with this id answers, and the index of its message."""
        if (waiting := self._waiting.get(call_id)) is None:
            return None, -1
        return waiting.popleft() if len(waiting) > 1 else waiting[0]


class Unchanging(list[Any]):
    """A list of messages, such as a transcript's, whose caller never mutates them or the fitted messages.

    They can be compared by identity, and each is edited only once, which keeps a long replay fast.
    """


class History:
    """The parsed messages of a conversation. It is kept between turns, so only new or changed messages are read."""

    def __init__(self, seed: str = "", tools: Toolbox | None = None, *, is_delegated: bool = False) -> None:
        self.tools = tools or toolbox()
        # Copies, so that a message which the caller changes in place is seen to have changed.
        self.raw: list[Json] = []
        self.messages: list[Message] = []
        # `digests[n]` is the hash of the first n messages.
        self.digests = [hashlib.sha256(to_bytes(seed)).digest()[:_DIGEST_BYTES]]
        self.leading_system = 0
        # The caller's last list if it was `Unchanging`, and whether it only appended to the list before it.
        self._unchanging: Sequence[Any] = ()
        self.has_only_grown = False
        # Anthropic's cache markers, by the index of their message.
        self.markers: dict[int, list[Json]] = {}
        self.is_delegated, self._has_unread = is_delegated, False
        # How many leading messages have only a role and a string, and so are valid in every wire format.
        self._leading_plain = 0
        self._calls, self._server_calls = Callers[Call](), Callers[Opaque]()
        self._activity = Activity(self.tools)

    def __len__(self) -> int:
        return len(self.messages)

    def begins_with(self, length: int, digest: bytes) -> bool:
        """Whether the first `length` messages have this hash."""
        return length <= len(self) and self.digests[length] == digest

    def follow(self, given: Sequence[Any], *, lenient: bool = False) -> int:
        """Update to match the given messages, and return how many leading ones were already known.

        If `lenient`, a message that cannot be read is passed on as it is, with the turn before it.
        """
        if not isinstance(given, list | tuple):
            raise InputError(f"messages is {given!r:.60}; give a list of messages")
        if self._has_unread and not lenient:
            self._truncate(0)
        before, self._unchanging = self._unchanging, ()
        is_longer = isinstance(given, Unchanging) and 0 < len(before) <= len(given)
        self.has_only_grown = is_longer and all(map(operator.is_, before, given))
        known = index = len(self)
        try:
            for index in self._changed(given):
                if not self._update(index, plain(given[index])):
                    self._truncate(index)
                    break
                known = min(known, index) if index < self.leading_system else known
            if len(given) < len(self):
                self._truncate(len(given))
            known = min(known, len(self))
            for index in range(len(self), len(given)):
                self._append(plain(given[index]), lenient)
        except (InputError, RecursionError) as error:
            # Forget the messages that changed, or the next call would report them as known and their old sizes stand.
            self._truncate(known)
            if isinstance(error, InputError):
                raise
            raise InputError(f"messages[{index}] is nested too deeply, or holds itself; flatten it") from None
        self._unchanging = given if isinstance(given, Unchanging) else ()
        return known

    def _changed(self, given: Sequence[Any]) -> Iterator[int]:
        """The messages that differ from their copies. The copies share their strings, so this reads no text."""
        if self.has_only_grown:
            return iter(())
        differing = compress(count(), map(operator.ne, self.raw, given))
        return (index for index in differing if self.raw[index] != plain(given[index]))

    def _update(self, index: int, raw: Json) -> bool:
        """Take in a change that leaves the hash as it is, such as a moved cache marker. False for any other."""
        try:
            old, new = self.messages[index], read_message(raw, index)
        except InputError:
            return False
        if index < self.leading_system and new.role == "system":
            self.messages[index] = new
        elif old.role == new.role and [*map(_substance, old.parts)] == [*map(_substance, new.parts)]:
            for part, reread in zip(old.parts, new.parts, strict=True):
                if isinstance(part, Readable) and isinstance(reread, Readable):
                    part.path = reread.path
        else:
            return False
        self.raw[index] = raw
        self._note_wire_details(raw, index)
        return True

    def _note_wire_details(self, raw: Json, index: int) -> None:
        """Update `markers` and `_leading_plain` for a message that is new or has changed."""
        self.markers.pop(index, None)
        if markers := list(cache_markers(raw)):
            self.markers[index] = markers
        is_plain = isinstance(raw, dict) and raw.keys() == {"role", "content"} and isinstance(raw["content"], str)
        if is_plain and self._leading_plain == index:
            self._leading_plain += 1
        elif not is_plain:
            self._leading_plain = min(self._leading_plain, index)

    def _truncate(self, length: int) -> None:
        del self.raw[length:], self.messages[length:], self.digests[length + 1 :]
        self.leading_system, self._leading_plain = min(self.leading_system, length), min(self._leading_plain, length)
        self._has_unread = self._has_unread and length > 0
        self.markers = {index: markers for index, markers in self.markers.items() if index < length}
        self._calls, self._server_calls = Callers(), Callers()
        for index, message in enumerate(self.messages):
            self._link(message, index)
        if len(self._activity.rounds) > length:
            self._activity = Activity(self.tools)

    def _append(self, raw: Json, lenient: bool) -> None:
        try:
            message = read_message(raw, len(self))
        except InputError:
            if not lenient:
                raise
            message = Message("tool", [Opaque(repr(raw))])
            self._has_unread = True
        self._link(message, len(self))
        interpret(message, self.tools, is_delegated=self.is_delegated)
        state = hashlib.sha256(self.digests[-1] + message.role.encode())
        if message.role == "system" and self.leading_system == len(self):
            # Leading system text is never edited, and clients put the time in it: it is not part of the hash.
            self.leading_system += 1
        else:
            for part in message.parts:
                name, call_id = _identity(part)
                state.update(to_bytes(f"\0{part.kind}\0{name}\0{call_id}\0{len(part.text)}\0{part.text}"))
        self._note_wire_details(raw, len(self))
        self.raw.append(raw)
        self.messages.append(message)
        self.digests.append(state.digest()[:_DIGEST_BYTES])

    def _link(self, message: Message, index: int) -> None:
        """Link each result, and each block of a server-side tool, to the nearest earlier call with its id."""
        for part in message.parts:
            if isinstance(part, Result):
                part.call, part.call_at = self._calls.answered(part.call_id)
            elif isinstance(part, Call):
                self._calls.add(part.call_id, part, index)
            elif isinstance(part, Opaque) and part.call_id:
                part.call_at = self._server_calls.answered(part.call_id)[1]
                self._server_calls.add(part.call_id, part, index)

    @property
    def activity(self) -> Activity:
        """What the agent did. It is brought up to date when it is asked for."""
        self._activity.follow(self.messages)
        return self._activity

    def instructions(self, indices: Container[int]) -> list[tuple[int, Span]]:
        """The instructions whose latest copy is in these messages, each with its message's index.

        One copy may span several parts of a message. A single line such as "Already loaded." supersedes no longer copy.
        """
        latest: dict[str, list[tuple[int, Span]]] = {}
        for index, message in enumerate(self.messages):
            for span in (span for span in message.spans if span.author == "instructions"):
                is_line = "\n" not in span.text.strip()
                others = [(n, old) for n, old in latest.get(span.origin, ()) if old.text != span.text]
                kept = [(n, old) for n, old in others if n == index or (is_line and "\n" in old.text.strip())]
                latest[span.origin] = [*kept, (index, span)]
        return sorted((each for copy in latest.values() for each in copy if each[0] in indices), key=lambda e: e[0])

    @property
    def format(self) -> Format:
        return "chat" if self._leading_plain == len(self) else detect_format(self.raw)

    @property
    def opening(self) -> int:
        """The number of leading messages that make up the system text and the task."""
        first = next((index for index, message in enumerate(self.messages) if message.role == "user"), None)
        if first is None or any(message.role == "tool" for message in self.messages[:first]):
            return self.leading_system
        end = first + 1
        while end < min(len(self), first + _TASK_MESSAGES) and self.messages[end].role in ("user", "system"):
            end += 1
        return end

    @property
    def opens_with_result(self) -> bool:
        """Whether the first turn answers a call that is not here, so that the provider must hold what came before."""
        return any(message.role == "tool" for message in self.messages[self.leading_system :][:1])

    @property
    def newest_user(self) -> int | None:
        """The index of the latest message under the user's role, or in which the user speaks."""
        for index in range(len(self) - 1, -1, -1):
            message = self.messages[index]
            if message.own_words or message.role == "user":
                return index
        return None

    @property
    def possible_requests(self) -> list[int]:
        """The messages that the user may have typed although they open with a label or a tag.

        Each follows an assistant's reply and is one span of unknown author. An agent that makes no tool calls gets its
        command output as just such a span, so for it the list is empty.
        """
        if not any(message.calls for message in self.messages):
            return []
        return [
            index
            for index, (before, message) in enumerate(pairwise(self.messages), 1)
            if (before.role, message.role) == ("assistant", "user") and [s.author for s in message.spans] == ["unknown"]
        ]

    @property
    def question(self) -> int | None:
        """The index of the user's message that ends the history. System messages may follow it."""
        last = next((n for n in reversed(range(len(self))) if self.messages[n].role != "system"), None)
        return last if last is not None and self.messages[last].role == "user" else None

    @property
    def task(self) -> str:
        """What the user last typed. If no text is known to be the user's, it is the opening's last message."""
        typed = next((words for message in reversed(self.messages) if (words := message.own_words)), "")
        return typed or "\n".join(message.prose for message in self.messages[self.leading_system : self.opening][-1:])

    @property
    def topic(self) -> str:
        """What is being talked about: the user's latest words, and the latest prose of either side."""
        said = (
            message.own_words or message.prose
            for message in self.messages[:-_TOPIC_REACH:-1]
            if message.role != "system"
        )
        latest = [text[:_TOPIC_CHARACTERS] for text in said if text][:_TOPIC_MESSAGES]
        return "\n".join([self.task[:_TOPIC_CHARACTERS], *latest])

    def turn_starts(self, first: int) -> list[int]:
        """The indices from `first` on at which a turn begins. None separates a call from its reasoning or results.

        The exception is a late result, which arrives after a later turn of the assistant.
        """
        starts: list[int] = []
        for index in range(first, len(self)):
            message = self.messages[index]
            follows_assistant = index > first and self.messages[index - 1].role == "assistant"
            if message.role == "user" or (message.role == "assistant" and not follows_assistant):
                starts.append(index)
            for part in message.parts:
                if isinstance(part, Opaque) or (isinstance(part, Result) and not self.is_late(part, index)):
                    while starts and starts[-1] > part.call_at >= 0:
                        starts.pop()
        return starts

    def calls_answered(self, indices: Iterable[int]) -> list[int]:
        """For each result in these messages, the index of its call's message, or -1 if it has none."""
        return [result.call_at for index in indices for result in self.messages[index].results]

    def round_of(self, index: int) -> list[int]:
        """The assistant's messages and the results of the round that a message belongs to."""
        rounds = self.activity.rounds
        same = range(bisect_left(rounds, rounds[index]), bisect_right(rounds, rounds[index]))
        return [n for n in same if self.messages[n].role in ("assistant", "tool")]

    def use_behind(self, index: int, place: int) -> Use:
        """The tool use that produced a text, if that text is output which a client sent as a user message."""
        steps = self.activity.steps
        same = steps[bisect_left(steps, index, key=_INDEX) : bisect_right(steps, index, key=_INDEX)]
        return next((step.use for step in same if step.place == place), Use())

    def is_late(self, result: Result, index: int) -> bool:
        rounds = self.activity.rounds
        return result.call is not None and rounds[result.call_at] < rounds[index]


def _substance(part: Part) -> tuple[object, ...]:
    flags = [getattr(part, name, None) for name in ("failed", "is_running", "is_async")]
    return part.kind, *_identity(part), part.text, *flags


def _identity(part: Part) -> tuple[str, str]:
    """The name and id that enter a part's hash. Stored journals are keyed by that hash, so these must not change."""
    match part:
        case Text():
            return "", ""
        case Call() | Opaque():
            return part.name, part.call_id
        case Result():
            return "", part.call_id
        case Reasoning():
            return "signed" if part.signed else "", part.signature
        case Media():
            return part.name, ""
