"""The one internal form of a message, whatever its wire format."""

import re
from typing import Any, ClassVar, Literal, Self

import msgspec

from cogc.conversation.history.tools import Toolbox, Use

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "tool"]
# The keys that lead from a wire message to one of its texts. A text with none cannot be shortened.
KeyPath = tuple[str | int, ...]

CHECKPOINT_OPENS, CHECKPOINT_CLOSES = "[cogc checkpoint", "[/cogc checkpoint"
_LEADING_CHECKPOINT = re.compile(r"\A\[cogc checkpoint.*?\n\[/cogc checkpoint[^\n]*\n*", re.DOTALL)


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
    # What the call does. `Message.interpret` sets it.
    use: Use = msgspec.field(default_factory=Use)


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
# The parts whose text a model reads as it stands, and which cogc may shorten.
Readable = Text | Call | Result


class Message(msgspec.Struct):
    """One wire message or item. One that holds a tool result has the role `tool`, whatever else it holds."""

    role: Role
    parts: list[Part]
    # What the user typed: the only text of a message that may become a rule, an approval or a memory.
    own_words: str = ""

    def interpret(self, tools: Toolbox) -> Self:
        """Work out, once, which words are the user's own and what each call does."""
        if self.role in ("user", "tool"):
            self.own_words = "\n".join([tools.typed(p.text) for p in self.parts if isinstance(p, Text)]).strip()
        for call in self.calls:
            call.use = tools.use(call)
        return self

    @property
    def prose(self) -> str:
        return "\n".join([part.text for part in self.parts if isinstance(part, Text)])

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    @property
    def results(self) -> list[Result]:
        return [part for part in self.parts if isinstance(part, Result)]


def after_checkpoint(text: str) -> str:
    """A user's text without the checkpoint that leads it, if fitted messages were fed back as history."""
    return _LEADING_CHECKPOINT.sub("", text)


class Edit(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a message differs from the caller's when it is sent. Cache markers are not part of it, so they may move."""

    # Shortened texts, by the index of their part.
    texts: dict[int, str] = {}
    added: str = ""
    # The ids of the memory entries in the added text.
    recalled: tuple[str, ...] = ()


UNEDITED = Edit()
