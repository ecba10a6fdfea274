"""How a marker tells this agent to get back what was left out. It offers only a way that the agent has."""

import re
from dataclasses import dataclass

from cogc.conversation.history.declared import Declared
from cogc.text.tokens import Tokenizer

# A marker opens a line, or in JSON a key or a value. A source's line that looks like one is quoted, and does not match.
_MARKER = re.compile(r'(?:^|(?<=[{,]")|(?<=": "))\[(?:/?cogc|…)[^\n]*+', re.MULTILINE)
_EXPAND = re.compile(r"(?<!cogc )\bexpand (?=[0-9a-f]{8})")


@dataclass(frozen=True)
class Offer:
    """Rewords how markers offer a handle. As a tokenizer it counts the reworded text, which keeps budgets exact."""

    # The words before a handle in a marker, such as "expand" or "kept as".
    words: str
    tokenizer: Tokenizer

    @property
    def name(self) -> str:
        return f"{self.tokenizer.name}, with {self.words}"

    @property
    def rewords(self) -> bool:
        return self.words != "expand"

    def count(self, text: str) -> int:
        return self.tokenizer.count(self.worded(text))

    def worded(self, text: str) -> str:
        """A text that cogc wrote, with `words` in place of "expand" in each of its markers."""
        if not self.rewords or "expand " not in text:
            return text
        return _MARKER.sub(lambda marker: _EXPAND.sub(lambda _: f"{self.words} ", marker[0], count=1), text)


def offer_for(declared: Declared, command: str, tokenizer: Tokenizer) -> Offer:
    """The `expand` tool if the agent has it, else the shell `command` if there is one, else only the handle's name.

    An agent that declares no tools acts through its replies, so its caller is expected to act on a marker.
    """
    if not (declared.count or command) or declared.can_expand:
        return Offer("expand", tokenizer)
    if command and (declared.can_run or not declared.count):
        return Offer(f"run in the shell: {command}", tokenizer)
    return Offer("kept as", tokenizer)
