"""Markers that name a shell command, for a client that has no expand tool."""

import re
from dataclasses import dataclass
from typing import Any

from cogc.text.tokens import Tokenizer

# A source's line that looks like a marker is quoted, so only cogc's own markers match.
_MARKER = re.compile(r"^\[(?:/?cogc|…)[^\n]*+", re.MULTILINE)
_EXPAND = re.compile(r"(?<!cogc )\bexpand (?=[0-9a-f]{8})")


@dataclass(frozen=True)
class ShellTokenizer:
    """A tokenizer that counts a text as it will be once its markers name the command, which keeps budgets exact."""

    command: str
    tokenizer: Tokenizer

    @property
    def name(self) -> str:
        return f"{self.tokenizer.name}, with {self.command}"

    def count(self, text: str) -> int:
        return self.tokenizer.count(with_command(text, self.command))


def with_command(value: Any, command: str) -> Any:
    """A text, or a message, in which each marker says how to expand its handle in a shell."""
    if isinstance(value, dict):
        return {key: with_command(each, command) for key, each in value.items()}
    if isinstance(value, list):
        return [with_command(each, command) for each in value]
    if not isinstance(value, str) or "expand " not in value:
        return value
    return _MARKER.sub(lambda marker: _EXPAND.sub(f"run in the shell: {command} ", marker[0], count=1), value)
