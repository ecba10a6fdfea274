"""What messages cost in tokens."""

import json
from collections import defaultdict
from typing import Any

from cogc.conversation.messages import UNEDITED, Call, Edit, Media, Message, Part, Reasoning
from cogc.conversation.wire import plain, read_content
from cogc.errors import InputError
from cogc.text.tokens import Tokenizer

# A chat template wraps each message, and each call or block within it, in a few tokens of its own.
MESSAGE_TOKENS, _PART_TOKENS, _CALL_TOKENS = 4, 1, 3
_MOST_REMEMBERED = 200_000
# A server sees the same texts on every request. Counts are remembered by the text's hash, so no text is held.
_counts: defaultdict[tuple[type, str], dict[tuple[int, int], int]] = defaultdict(dict)


class Meter:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._known = _counts[type(tokenizer), tokenizer.name]

    def text(self, text: str) -> int:
        key = len(text), hash(text)
        if (count := self._known.get(key)) is None:
            if len(self._known) > _MOST_REMEMBERED:
                self._known.clear()
            count = self._known[key] = self._tokenizer.count(text)
        return count

    def part(self, part: Part, text: str | None = None) -> int:
        if isinstance(part, Reasoning | Media) and part.tokens:
            return _PART_TOKENS + part.tokens
        frame = self.text(part.name) + _CALL_TOKENS if isinstance(part, Call) else _PART_TOKENS
        return frame + self.text(part.text if text is None else text)

    def message(self, message: Message, edit: Edit = UNEDITED) -> int:
        tokens = MESSAGE_TOKENS + (self.text(edit.added) + 2 * _PART_TOKENS if edit.added else 0)
        for index, part in enumerate(message.parts):
            tokens += self.part(part, edit.texts.get(index))
        return tokens

    def preamble(self, system: Any, tools: Any) -> int:
        """The system text and tool definitions that a request carries beside its messages."""
        if tools is not None and not isinstance(tools, list | tuple):
            raise InputError(f"tools is {tools!r:.60}; give the list of tool definitions")
        try:
            tokens = self.message(Message("system", read_content(plain(system)))) if system else 0
        except InputError:
            raise InputError(f"system is {system!r:.60}; give text or a list of text blocks") from None
        return tokens + sum(self._tool(tool, place) for place, tool in enumerate(tools or ()))

    def _tool(self, tool: Any, place: int) -> int:
        try:
            return self.text(json.dumps(tool, ensure_ascii=False, default=plain))
        except (ValueError, TypeError, RecursionError):
            raise InputError(f"tools[{place}] is {tool!r:.60}; give the definition as it is sent, in JSON") from None
