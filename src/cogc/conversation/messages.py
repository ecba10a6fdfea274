"""The one internal form of a message, whatever its wire format."""

import re
from typing import Any, ClassVar, Literal

import msgspec

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "tool"]
# The keys that lead from a wire message to one of its texts. A text with none cannot be shortened.
KeyPath = tuple[str | int, ...]

CHECKPOINT_OPENS, CHECKPOINT_CLOSES = "[cogc checkpoint", "[/cogc checkpoint"
RULES_HEADING = "STANDING RULES"
# Clients put file contents and command output into user messages inside these tags. The user did not write them.
_CLIENT_TAGS = (
    "system-reminder|local-command-[a-z]+|command-(?:name|message)|bash-(?:input|stdout|stderr)|ide_[a-z_]+|"
    "task-notification|environment_context|user_shell_command|turn_aborted|tool_response|tool_result|function_results"
)
_NOT_THE_USERS = re.compile(
    rf"<({_CLIENT_TAGS})>.*?(?:</\1>|\Z)|^\[cogc (\w+).*?(?:^\[/cogc \2[^\n]*|\Z)|^\[Request interrupted[^\n]*"
    r"|</?command-args>|^# AGENTS\.md instructions for .*?(?:</INSTRUCTIONS>|\Z)",
    re.DOTALL | re.MULTILINE,
)
# A client that compacts by itself sends its summary as the user, and a summary may quote tool output.
_CLIENT_SUMMARIES = (
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
)
_CARRIED_RULES = re.compile(rf"^{RULES_HEADING}[^\n]*\n((?:\(\d+\) [^\n]*\n)+)", re.MULTILINE)
_LEADING_CHECKPOINT = re.compile(r"\A\[cogc checkpoint.*?\n\[/cogc checkpoint[^\n]*\n*", re.DOTALL)
_TURN_LABEL = re.compile(r"^\(\d+\) ", re.MULTILINE)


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

    @property
    def prose(self) -> str:
        return "\n".join([part.text for part in self.parts if isinstance(part, Text)])

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    @property
    def results(self) -> list[Result]:
        return [part for part in self.parts if isinstance(part, Result)]

    @property
    def own_words(self) -> str:
        """What the user wrote: the only text of a message that may become a rule, an approval or a memory."""
        if self.role not in ("user", "tool"):
            return ""
        texts = [p.text for p in self.parts if isinstance(p, Text) and not p.text.startswith(_CLIENT_SUMMARIES)]
        return _NOT_THE_USERS.sub(_rules_carried, "\n".join(texts)).strip()


def after_checkpoint(text: str) -> str:
    """A user's text without the checkpoint that leads it, if fitted messages were fed back as history."""
    return _LEADING_CHECKPOINT.sub("", text)


def _rules_carried(block: re.Match[str]) -> str:
    """A caller may feed fitted messages back as history. Of a checkpoint, only its rules were the user's words."""
    rules = _CARRIED_RULES.search(block[0]) if block[0].startswith(CHECKPOINT_OPENS) else None
    return _TURN_LABEL.sub("", rules[1]) if rules else ""


class Edit(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a message differs from the caller's when it is sent. Cache markers are not part of it, so they may move."""

    # Shortened texts, by the index of their part.
    texts: dict[int, str] = {}
    added: str = ""
    # The ids of the memory entries in the added text.
    recalled: tuple[str, ...] = ()


UNEDITED = Edit()
