"""The one internal form of a message, whatever its wire format."""

import re
from typing import Any, Literal

import msgspec

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "tool"]
PartKind = Literal["text", "call", "result", "reasoning", "media", "opaque"]
READABLE = ("text", "call", "result")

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


class Part(msgspec.Struct):
    """Something in a message that a model reads."""

    kind: PartKind
    # For a call, its arguments. For media and unknown blocks, their JSON.
    text: str
    # The keys that lead from the wire message to the text, if it may be shortened.
    path: tuple[str | int, ...] = ()
    name: str = ""
    call_id: str = ""
    failed: bool = False
    # What it costs, where its text does not tell.
    tokens: int | None = None
    # For a result: the call that it answers, and the index of that call's message.
    call: "Part | None" = None
    call_at: int = -1


class Message(msgspec.Struct):
    """One wire message or item. One that holds a tool result has the role `tool`, whatever else it holds."""

    role: Role
    parts: list[Part]

    @property
    def prose(self) -> str:
        return "\n".join([part.text for part in self.parts if part.kind == "text"])

    def of_kind(self, kind: PartKind) -> list[Part]:
        return [part for part in self.parts if part.kind == kind]

    @property
    def own_words(self) -> str:
        """What the user wrote: the only text of a message that may become a rule, an approval or a memory."""
        if self.role not in ("user", "tool"):
            return ""
        texts = [part.text for part in self.of_kind("text") if not part.text.startswith(_CLIENT_SUMMARIES)]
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
