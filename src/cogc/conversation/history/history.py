"""The caller's history, read once: its messages, the hash of each prefix, and where it may be cut."""

import hashlib
from collections.abc import Sequence
from itertools import chain
from typing import Any, TypeVar

from cogc.conversation.history.messages import Call, Json, Media, Message, Opaque, Part, Reasoning, Result, Text
from cogc.conversation.history.tools import Toolbox, toolbox
from cogc.conversation.history.wire import Format, detect_format, plain, read_message
from cogc.errors import InputError
from cogc.text.strings import to_bytes

# Clients send the task as up to this many user messages: project notes, the environment, then the request.
_TASK_MESSAGES = 4
# A result's call is looked for this many messages back.
_CALL_REACH = 400
# The topic is the start of the last few things said, looked for this many messages back.
_TOPIC_MESSAGES, _TOPIC_CHARACTERS, _TOPIC_REACH = 4, 800, 30
_DIGEST_BYTES = 16
# How many folded messages are checked on each turn for a change made in place.
_COMPARED = 1000

_Caller = TypeVar("_Caller", Call, Opaque)


class History:
    """Kept from turn to turn, so that only new or changed messages are read."""

    def __init__(self, seed: str = "", tools: Toolbox | None = None) -> None:
        self.tools = tools or toolbox()
        # Copies, so that a message which the caller changes in place is seen to have changed.
        self.raw: list[Json] = []
        self.messages: list[Message] = []
        # `digests[n]` names the first n messages.
        self.digests = [hashlib.sha256(to_bytes(seed)).digest()[:_DIGEST_BYTES]]
        self.leading_system = 0
        self._has_unread = False
        # How many leading messages are only a role and a text, which shows no format.
        self._leading_plain = 0
        # The caller's own objects, which `raw` was copied from.
        self._given: list[Any] = []
        self._next_compared = 0

    def __len__(self) -> int:
        return len(self.messages)

    def begins_with(self, length: int, digest: bytes) -> bool:
        """Whether the first `length` messages have this hash."""
        return length <= len(self) and self.digests[length] == digest

    def follow(
        self, given: Sequence[Any], *, lenient: bool = False, folded: range = range(0), shown: Sequence[int] = ()
    ) -> int:
        """Become the given history. Returns how many leading messages were already known.

        If `lenient`, a message that cannot be read is passed on as it is, with the turn before it.
        `folded` is the messages that the last request had folded, and `shown` those of them that it sent all the same.
        """
        if not isinstance(given, list | tuple):
            raise InputError(f"messages is {given!r:.60}; give a list of messages")
        known = self._shared_with(given if isinstance(given, list) else list(given), folded, shown)
        if not lenient and self._has_unread:
            known, self._has_unread = 0, False
        del self.raw[known:], self.messages[known:], self.digests[known + 1 :], self._given[known:]
        self.leading_system, self._leading_plain = min(self.leading_system, known), min(self._leading_plain, known)
        for index in range(known, len(given)):
            try:
                self._append(plain(given[index]), lenient)
                self._given.append(given[index])
            except RecursionError:
                raise InputError(f"messages[{index}] is nested too deeply, or holds itself; flatten it") from None
        return known

    def _shared_with(self, given: list[Any], folded: range, shown: Sequence[int]) -> int:
        """How many leading messages are unchanged.

        Comparing all their content would make each turn slower than the last. So if the caller gives the same objects
        again, only some of the folded ones are checked for a change made in place, in rotation.
        """
        known = len(self.raw)
        # Lists compare their items by identity first. Extending this one, and not slicing the other, copies nothing.
        self._given += given[known:]
        is_same = given == self._given
        del self._given[known:]
        due = range(self._next_compared if self._next_compared in folded else folded.start, folded.stop)[:_COMPARED]
        self._next_compared, shared = due.stop, min(known, len(given))
        some = chain(range(folded.start), sorted([*shown, *due]), range(folded.stop, known))
        compared = some if is_same else range(shared)
        return next((n for n in compared if self.raw[n] != given[n] and self.raw[n] != plain(given[n])), shared)

    def _append(self, raw: Json, lenient: bool) -> None:
        try:
            message = read_message(raw, len(self)).interpret(self.tools)
        except InputError:
            if not lenient:
                raise
            message = Message("tool", [Opaque(repr(raw))])
            self._has_unread = True
        self._link(message)
        state = hashlib.sha256(self.digests[-1] + message.role.encode())
        if message.role == "system" and self.leading_system == len(self):
            # Leading system text is never edited, and clients put the time in it: it is not part of the hash.
            self.leading_system += 1
        else:
            for part in message.parts:
                name, call_id = _identity(part)
                state.update(to_bytes(f"\0{part.kind}\0{name}\0{call_id}\0{len(part.text)}\0{part.text}"))
        is_plain = isinstance(raw, dict) and raw.keys() == {"role", "content"} and isinstance(raw["content"], str)
        if is_plain and self._leading_plain == len(self):
            self._leading_plain += 1
        self.raw.append(raw)
        self.messages.append(message)
        self.digests.append(state.digest()[:_DIGEST_BYTES])

    def _link(self, message: Message) -> None:
        """Tie each result to the nearest call with its id. Real runs reuse ids."""
        for part in message.parts:
            if isinstance(part, Result):
                part.call, part.call_at = self._nearest(Call, part.call_id)
            elif isinstance(part, Opaque) and part.call_id:
                part.call_at = self._nearest(Opaque, part.call_id)[1]

    def _nearest(self, kind: type[_Caller], call_id: str) -> tuple[_Caller | None, int]:
        for index in range(len(self) - 1, max(-1, len(self) - _CALL_REACH), -1):
            for part in self.messages[index].parts:
                if isinstance(part, kind) and part.call_id == call_id:
                    return part, index
        return None, -1

    @property
    def format(self) -> Format:
        return "chat" if self._leading_plain == len(self) else detect_format(self.raw)

    @property
    def opening(self) -> int:
        """How many messages are the system text and the task."""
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
    def question(self) -> int | None:
        """The index of the user's message that ends the history. System messages may follow it."""
        last = next((n for n in reversed(range(len(self))) if self.messages[n].role != "system"), None)
        return last if last is not None and self.messages[last].role == "user" else None

    @property
    def task(self) -> str:
        """What the user last asked for."""
        return next((words for message in reversed(self.messages) if (words := message.own_words)), "")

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
        """Where a turn begins, from `first` on. No call is parted from its results or its reasoning."""
        starts: list[int] = []
        for index in range(first, len(self)):
            message = self.messages[index]
            follows_assistant = index > first and self.messages[index - 1].role == "assistant"
            if message.role == "user" or (message.role == "assistant" and not follows_assistant):
                starts.append(index)
            for part in message.parts:
                while isinstance(part, Result | Opaque) and starts and starts[-1] > part.call_at >= 0:
                    starts.pop()
        return starts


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
