"""What messages cost in tokens."""

import hashlib
import json
import operator
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from cogc.conversation.history.media import without_base64
from cogc.conversation.history.messages import UNEDITED, Call, Edit, Media, Message, Opaque, Part, Reasoning
from cogc.conversation.history.wire import plain, read_content
from cogc.errors import InputError
from cogc.text.strings import to_bytes
from cogc.text.tokens import Tokenizer

# A chat template wraps each message, and each call or block within it, in a few tokens of its own.
MESSAGE_TOKENS, _PART_TOKENS, _CALL_TOKENS = 4, 1, 3
_MOST_REMEMBERED = 200_000
_TOOL_REFERENCE = re.compile(r'"tool_name": "([^"]{1,200})", "type": "tool_reference"')
# A server sees the same texts on every request. Counts are remembered by the text's hash, so no text is held.
_counts: defaultdict[tuple[type, str], dict[tuple[int, int], int]] = defaultdict(dict)


class Tools(NamedTuple):
    """A request's tool definitions: a copy made of dicts and lists, the tokens of each, and the hash of them all."""

    plain: list[Any]
    sizes: list[int]
    digest: str


class Meter:
    """Counts the parts of a request as the model is charged for them."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._known = _counts[type(tokenizer), tokenizer.name]
        self._tools = Tools([], [], "")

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
        if isinstance(part, Opaque):
            return _PART_TOKENS + self._opaque(part.text)
        frame = self.text(part.name) + _CALL_TOKENS if isinstance(part, Call) else _PART_TOKENS
        return frame + self.text(part.text if text is None else text)

    def message(self, message: Message, edit: Edit = UNEDITED) -> int:
        added = self.text(edit.added) + 2 * _PART_TOKENS if edit.added else 0
        if edit.removed:
            return added
        tokens = MESSAGE_TOKENS + added
        for index, part in enumerate(message.parts):
            tokens += self.part(part, edit.texts.get(index))
        return tokens

    def preamble(self, system: Any, tools: Any, messages: Sequence[Message] = ()) -> int:
        """The system text and tool definitions that a request carries beside its messages.

        A deferred tool is outside the context until a search finds it, so it counts once a message refers to it.
        """
        if tools is not None and not isinstance(tools, list | tuple):
            raise InputError(f"tools is {tools!r:.60}; give the list of tool definitions")
        try:
            tokens = self.message(Message("system", read_content(plain(system)))) if system else 0
        except InputError:
            raise InputError(f"system is {system!r:.60}; give text or a list of text blocks") from None
        deferred = {
            place for place, tool in enumerate(tools or ()) if isinstance(tool, dict) and tool.get("defer_loading")
        }
        found = _tools_found(messages) if deferred else set()
        known = self.tools(tools or ())
        for place, size in enumerate(known.sizes):
            if place not in deferred or str(known.plain[place].get("name")) in found:
                tokens += size
        return tokens

    def tools(self, given: Sequence[Any]) -> Tools:
        """The tools with their sizes and hash. The last answer is reused, since clients resend the same tools."""
        if self._tools.plain != list(given):
            texts = [_as_json(tool, place) for place, tool in enumerate(given)]
            digest = hashlib.sha256(to_bytes("\n".join(texts))).hexdigest() if texts else ""
            self._tools = Tools(plain(given), list(map(self.text, texts)), digest)
        return self._tools

    def _opaque(self, block: str) -> int:
        # The negative length keeps this count apart from that of the same string as text.
        key = -len(block), hash(block)
        if (count := self._known.get(key)) is None:
            rest, hidden = without_base64(block)
            count = self._known[key] = self.text(rest) + hidden
        return count


class Sizes:
    """The tokens of a history's messages, kept from request to request so that each is counted once."""

    def __init__(self, meter: Meter) -> None:
        self.meter = meter
        # `whole[n]` is the tokens of the first n unedited messages, and `signed[n]` of the signed thinking in them.
        self.whole, self.signed = [0], [0]
        self._messages: Sequence[Message] = ()
        self._edited: dict[int, tuple[Edit, int]] = {}
        self._savings: tuple[Mapping[int, Edit], int, list[int], list[int]] | None = None
        self._too_small: dict[int, Edit | None] = {}

    def follow(self, messages: Sequence[Message], known: int) -> None:
        """Count the messages after the first `known`, which have not changed."""
        if known < len(self.whole) - 1:
            self._edited, self._savings, self._too_small = {}, None, {}
        del self.whole[known + 1 :], self.signed[known + 1 :]
        self._messages = messages
        for message in messages[len(self.whole) - 1 :]:
            thinking = [part for part in message.parts if isinstance(part, Reasoning) and part.signed]
            self.whole.append(self.whole[-1] + self.meter.message(message))
            self.signed.append(self.signed[-1] + sum(map(self.meter.part, thinking)))

    def saved(self, index: int, edit: Edit, is_unsigned: bool) -> int:
        """The tokens that an edit takes off a message, which may already be without its signed thinking."""
        known, tokens = self._edited.get(index, (None, 0))
        if known is not edit:
            tokens = self.whole[index + 1] - self.whole[index] - self.meter.message(self._messages[index], edit)
            self._edited[index] = edit, tokens
        return tokens - (self.signed[index + 1] - self.signed[index]) if edit.removed and is_unsigned else tokens

    def savings(self, edits: Mapping[int, Edit], unsigned: int) -> tuple[list[int], list[int]]:
        """The sorted indices of the edited messages, and prefix sums of the tokens saved. The last answer is cached."""
        if not self._savings or self._savings[0] is not edits or self._savings[1] != unsigned:
            edited = sorted(edits)
            saved = [0, *accumulate([self.saved(n, edits[n], n < unsigned) for n in edited])]
            self._savings = edits, unsigned, edited, saved
        return self._savings[2:]

    def nothing_to_clear(self, edits: Mapping[int, Edit]) -> dict[int, Edit | None]:
        """The messages that `economy` has removed or found too small to clear, each with the edit that it had then.

        The caller adds to this dict. It is emptied as soon as one of the messages has a different edit.
        """
        if any(map(operator.is_not, map(edits.get, self._too_small), self._too_small.values())):
            self._too_small = {}
        return self._too_small


def _as_json(tool: Any, place: int) -> str:
    try:
        return json.dumps(tool, ensure_ascii=False, default=plain)
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"tools[{place}] is {tool!r:.60}; give the definition as it is sent, in JSON") from None


def _tools_found(messages: Sequence[Message]) -> set[str]:
    blocks = (part for message in messages for part in message.parts if isinstance(part, Opaque))
    return {name for block in blocks if block.name.startswith("tool_") for name in _TOOL_REFERENCE.findall(block.text)}
