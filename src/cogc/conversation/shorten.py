"""Shortening the texts within messages: a new result that is too large, or the newest turns when nothing else helps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from cogc.compiler.plugins import Engine
from cogc.compiler.shrink import shrink_text
from cogc.conversation import calls
from cogc.conversation.history import History
from cogc.conversation.messages import UNEDITED, Call, Edit, Result, Text
from cogc.conversation.meter import Meter

Edits = dict[int, Edit]

# Room for a handle and a line or two.
LEAST_TOKENS = 24
_LONGEST_QUERY = 400


@dataclass(frozen=True)
class LongText:
    """A text that could be shortened, and its size as it stands."""

    index: int
    place: int
    part: Text | Result
    tokens: int

    @property
    def call(self) -> Call | None:
        return self.part.call if isinstance(self.part, Result) else None

    @property
    def call_at(self) -> int:
        return self.part.call_at if isinstance(self.part, Result) else -1


@dataclass(frozen=True)
class Shortener:
    history: History
    engine: Engine
    meter: Meter

    def targets(self, indices: Iterable[int], edits: Edits, *, prose: bool = False) -> Iterator[LongText]:
        """The tool results of these messages, or the assistant's prose."""
        for index in indices:
            message, edit = self.history.messages[index], edits.get(index, UNEDITED)
            for place, part in enumerate(message.parts):
                is_wanted = isinstance(part, Text) and message.role == "assistant" if prose else part.kind == "result"
                if is_wanted and isinstance(part, Text | Result) and part.path:
                    yield LongText(index, place, part, self.meter.text(edit.texts.get(place, part.text)))

    def shorten(self, target: LongText, tokens: int, edits: Edits) -> int:
        """Bring one text within a size, always from its original. Returns the tokens saved."""
        call = target.call
        origin = f"the call {calls.one_line(call.name)} in turn {target.call_at + 1}" if call else ""
        query, path = self._query(target), calls.file_read(call)
        text = shrink_text(target.part.text, tokens, self.engine, query=query, path=path, origin=origin).text
        edit = edits.get(target.index, UNEDITED)
        edits[target.index] = replace(edit, texts=edit.texts | {target.place: text})
        return target.tokens - self.meter.text(text)

    def squeeze(self, targets: Iterable[LongText], excess: int, edits: Edits) -> int:
        """Save `excess` tokens by cutting the largest texts to one size. Returns what is still to save."""
        largest = sorted(targets, key=lambda target: -target.tokens)
        if excess <= 0 or not largest:
            return excess
        total, level = 0, LEAST_TOKENS
        for count, target in enumerate(largest, 1):
            total += target.tokens
            level = max(LEAST_TOKENS, (total - excess) // count)
            if count == len(largest) or level >= largest[count].tokens:
                break
        return excess - sum([self.shorten(target, level, edits) for target in largest if target.tokens > level])

    def _query(self, target: LongText) -> str:
        """Why the agent made the call: what it said as it did, and what it was asked."""
        reason = self.history.messages[target.call_at].prose if target.call else ""
        return f"{reason[-_LONGEST_QUERY:]}\n{self.history.task[:_LONGEST_QUERY]}"
