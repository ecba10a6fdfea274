"""The one internal representation of a message, whatever its wire format."""

import re
from collections.abc import Iterable
from typing import Any, ClassVar, Literal

import msgspec

from cogc.conversation.history.tools import Author as Author
from cogc.conversation.history.tools import Use

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "tool"]
# The keys that lead from a wire message to one of its texts. A text with an empty path cannot be shortened.
KeyPath = tuple[str | int, ...]

CHECKPOINT_OPENS, CHECKPOINT_CLOSES = "[cogc checkpoint", "[/cogc checkpoint"
# The prefixes of the markers for a cleared result, a removed call, and what the assistant said with a removed call.
CLEARED, REMOVED, SAID = "[cogc: old output left out", "[cogc: old call left out", "[cogc: you then said]"
_LEADING_CHECKPOINT = re.compile(r"\A\[cogc checkpoint.*?\n\[/cogc checkpoint[^\n]*\n*", re.DOTALL)
_LEFT_OUT = re.compile(r"^\[… did not fit whole: [^\n\d]++((?:\d{1,9}+(?:-\d{1,9}+)?(?:, |(?=\])))++)\]", re.MULTILINE)
_MOST_RANGES = 6
_NO_USE = Use()


class Text(msgspec.Struct):
    """Prose from the system, the user or the assistant."""

    kind: ClassVar[Literal["text"]] = "text"
    text: str
    path: KeyPath = ()


class Call(msgspec.Struct):
    """A tool call. Its text is its arguments, usually as JSON."""

    kind: ClassVar[Literal["call"]] = "call"
    text: str
    name: str = ""
    call_id: str = ""
    path: KeyPath = ()
    # What the call does. `authors.interpret` sets it.
    use: Use = _NO_USE
    # Whether the agent goes on without waiting for the result.
    is_async: bool = False


class Result(msgspec.Struct):
    """The text of a tool's result."""

    kind: ClassVar[Literal["result"]] = "result"
    text: str
    path: KeyPath = ()
    call_id: str = ""
    failed: bool = False
    # The call that it answers, and the index of that call's message.
    call: Call | None = None
    call_at: int = -1
    # Whether the call is still running, so that another result will follow.
    is_running: bool = False
    # `text` without the blocks that a client appended, and the author of that `output`. `authors.interpret` sets both.
    output: str = ""
    author: Author = "tool"

    @property
    def use(self) -> Use:
        return self.call.use if self.call else _NO_USE


class Reasoning(msgspec.Struct):
    """A model's thinking. If that is encrypted, the text is the block's JSON and `tokens` is an estimate."""

    kind: ClassVar[Literal["reasoning"]] = "reasoning"
    text: str
    # A signature covers everything before it, so signed thinking is invalid once an earlier message changes.
    signed: bool = False
    signature: str = ""
    tokens: int | None = None


class Media(msgspec.Struct):
    """An image or a file. The text is the block's JSON, and `tokens` is an estimate of what it costs."""

    kind: ClassVar[Literal["media"]] = "media"
    text: str
    name: Literal["image", "file"]
    tokens: int


class Opaque(msgspec.Struct):
    """A block that cogc passes on unread, such as a server tool's call or result. The text is its JSON."""

    kind: ClassVar[Literal["opaque"]] = "opaque"
    text: str
    name: str = ""
    call_id: str = ""
    # The index of an earlier message that has a block with the same id, which this one must stay with.
    call_at: int = -1


Part = Text | Call | Result | Reasoning | Media | Opaque
# The parts whose text a model reads as it stands.
Readable = Text | Call | Result


class Span(msgspec.Struct, frozen=True):
    """A stretch of a user's or a tool's message that has one author."""

    author: Author
    text: str
    # Where it came from, as a label for a reader. Two copies of the same instructions have the same origin.
    origin: str = ""
    # The index of the part that holds it.
    place: int = 0
    # If the span continues into the message's later parts, the text that ends it, such as a closing tag. An empty
    # string means that the span is a bare label, which covers just the next part.
    until: str | None = None

    @property
    def is_typed(self) -> bool:
        """Whether the user typed it as a message, and did not say it through a tool."""
        return self.author == "user" and not self.origin.startswith(("answering ", "refusing "))


class Message(msgspec.Struct):
    """One wire message or item. One that holds a tool result has the role `tool`, whatever else it holds."""

    role: Role
    parts: list[Part]
    # For the roles `user` and `tool`, the text split by author. `authors.interpret` sets this and `own_words`.
    spans: list[Span] = []
    # What the user typed: the only text of a message that may become a request, a rule or a memory.
    own_words: str = ""

    def is_output(self, place: int) -> bool:
        """Whether a text part holds nothing but output that a client sent as a message."""
        authors = {span.author for span in self.spans if span.place == place}
        return authors - {"client"} == {"tool"}

    @property
    def is_signed(self) -> bool:
        """Whether it has thinking whose signature covers everything before it."""
        return any(isinstance(part, Reasoning) and part.signed for part in self.parts)

    @property
    def prose(self) -> str:
        return "\n".join([part.text for part in self.parts if isinstance(part, Text)])

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    @property
    def results(self) -> list[Result]:
        return [part for part in self.parts if isinstance(part, Result)]


def split_checkpoint(text: str) -> tuple[str, str]:
    """The checkpoint that opens a user's text, if fitted messages were fed back as history, and the rest."""
    found = _LEADING_CHECKPOINT.match(text)
    return (found[0], text[found.end() :]) if found else ("", text)


def left_out_note(what: str, indices: Iterable[int]) -> str:
    """The line which says that these messages have text that should stay, such as the user's words, but did not fit."""
    ranges: list[list[int]] = []
    for turn in sorted({index + 1 for index in indices}):
        if ranges and (turn == ranges[-1][1] + 1 or len(ranges) == _MOST_RANGES):
            ranges[-1][1] = turn
        else:
            ranges.append([turn, turn])
    turns = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)
    return f"[… did not fit whole: {what} in turns {turns}]"


def indices_left_out(text: str, length: int) -> set[int]:
    """The indices of the messages that a text's `left_out_note` lines name, in a history of this length."""
    ranges = (each.split("-") for turns in set(_LEFT_OUT.findall(text)) for each in turns.replace(",", "").split())
    return {index for ends in ranges for index in range(int(ends[0]) - 1, min(int(ends[-1]), length))}


class Edit(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a message differs from the caller's when it is sent. Cache markers are not part of it, so they may move."""

    # Shortened texts, by the index of their part.
    texts: dict[int, str] = {}
    added: str = ""
    # The ids of the memory entries in the added text.
    recalled: tuple[str, ...] = ()
    # Whether the message is left out. If so, `added` is appended to the last result before it.
    removed: bool = False


UNEDITED = Edit()
