"""A request's preamble as the client gave it, and as it is sent.

Clients spread it over the `system` and `tools` fields, the opening's system messages, the items of OpenAI's Responses
API that add tools, and blocks that they attach to the user's first message.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, Literal, NamedTuple

import msgspec

from cogc.conversation.history import wire
from cogc.conversation.history.declared import definition_in, leaves
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Edit, Json, Message, Result, Text
from cogc.conversation.history.meter import Meter, Tools
from cogc.conversation.preamble.levels import nested_names, tool_names

# Used as the message index of the `system` field, which is sent beside the messages.
BESIDE = -1
# "typed" may be the user's own words, and is never shortened. "attached" is what a client adds beside them.
Kind = Literal["system", "attached", "instructions", "typed"]


class Shortened(msgspec.Struct, frozen=True):
    """What is sent in place of one preamble. It is journalled as text, so a later release sends the same bytes."""

    # The `digest` of the preamble that it stands for.
    source: str
    # The hash of the task that its tools were chosen for.
    task: str
    # The budget that its tools were chosen for.
    budget: int
    # The length of the history when it was first sent.
    since: int
    # By its place in `Preamble.tools`, each changed tool's definition in JSON, or "" if it is not declared.
    tools: dict[int, str] = {}
    # The texts that were shortened or had `note` added, by their index in `Preamble.texts`.
    texts: dict[int, str] = {}
    # The handle of the full tool definitions.
    handle: str = ""
    # The tools below the brief level. If the model calls or expands one, the tools are chosen again.
    waiting: tuple[str, ...] = ()
    # The tokens that it takes off the request.
    saved: int = 0
    # What the model is told about the shortened and the undeclared tools.
    note: str = ""
    # The names of the undeclared tools.
    absent: tuple[str, ...] = ()
    # The `tools_digest` and the `text_tokens` of the preamble that the tools were chosen for.
    tools_source: str = ""
    text_tokens: int = 0
    # The part of the budget that was set aside for `Preamble.protected_tokens`.
    reserved: int = 0

    @property
    def available(self) -> int:
        """The part of the budget that its size was chosen for."""
        return self.budget - self.reserved

    def only_follows(self, before: "Shortened | None") -> bool:
        """Whether it differs from the one before only because the client has changed its own text."""
        if before is None or self.source == before.source:
            return False
        return (self.tools, self.note, self.available) == (before.tools, before.note, before.available)


class Passage(NamedTuple):
    """One text of the opening."""

    message: int
    place: int
    text: str
    kind: Kind


@dataclass(frozen=True)
class Preamble:
    """A request's system text and tools as the client gave them. Each property is computed on first use."""

    history: History
    meter: Meter
    system: Any
    given_tools: Sequence[Any] | None
    tool_choice: Any = None

    @cached_property
    def tools(self) -> list[Any]:
        """Every definition as it came, in the `tools` field and then in the opening's items."""
        return list(leaves([*self._field.plain, *self._tool_items.values()]))

    @cached_property
    def _field(self) -> Tools:
        return self.meter.tools(self.given_tools or ())

    @cached_property
    def _tool_items(self) -> dict[int, Json]:
        opening = enumerate(self.history.raw[: self.history.opening])
        items = {n: raw for n, raw in opening if isinstance(raw, dict) and raw.get("type") == "additional_tools"}
        return {index: item for index, item in items.items() if isinstance(item.get("tools"), list)}

    @cached_property
    def forced(self) -> set[str]:
        """The tools that `tool_choice` names."""
        return set(_names(wire.plain(self.tool_choice)))

    @cached_property
    def _beside(self) -> Message:
        return Message("system", wire.read_content(wire.plain(self.system)))

    @cached_property
    def texts(self) -> list[Passage]:
        opening = [(BESIDE, self._beside), *enumerate(self.history.messages[: self.history.opening])]
        # If no text is known to be the user's, any but the system text may be the task, so it counts as typed.
        has_task = any(message.own_words for _, message in opening)
        return [
            Passage(index, place, part.text, _kind(message, place) if has_task or message.role == "system" else "typed")
            for index, message in opening
            for place, part in enumerate(message.parts)
            if isinstance(part, Text)
        ]

    @cached_property
    def digest(self) -> str:
        return digest_of([self._field.digest, self._tool_items, self.texts, sorted(self.forced)])

    @cached_property
    def tools_digest(self) -> str:
        """The hash of everything in the preamble that decides the tools' levels, except the size of its texts."""
        return digest_of([self._field.digest, self._tool_items, sorted(self.forced), sorted(self.mentioned)])

    @cached_property
    def mentioned(self) -> set[str]:
        """The tools that the system text names."""
        system = "\n".join(each.text for each in self.texts if each.kind == "system")
        sections = (each for tool in self.tools for each in nested_names(definition_in(tool) or {}))
        return tool_names(system).intersection([*_names(self.tools), *sections])

    @cached_property
    def text_tokens(self) -> int:
        return sum(self.meter.text(each.text) for each in self.texts if each.kind != "typed")

    @cached_property
    def protected_tokens(self) -> int:
        """The tokens that no plan can shorten: words, pictures and calls in the task and in the newest turns."""
        history, meter = self.history, self.meter
        newest = {history.newest_user, *history.round_of(len(history) - 1)} if history.messages else set()
        later = [history.messages[index] for index in newest if index is not None and index >= history.opening]
        task = [message for message in history.messages[: history.opening] if message.role == "user"]
        typed = [each.text for each in self.texts if each.kind == "typed"] + [each.own_words for each in later]
        parts = [part for message in task + later for part in message.parts if not isinstance(part, Text | Result)]
        return sum(map(meter.text, typed)) + sum(map(meter.part, parts))

    @cached_property
    def tool_tokens(self) -> int:
        items = (self.history.messages[index] for index in self._tool_items)
        return self.meter.preamble(None, self.given_tools, self.history.messages) + sum(map(self.meter.message, items))

    @property
    def tokens(self) -> int:
        return self.text_tokens + self.tool_tokens

    def saved_by(self, shortened: Shortened) -> int:
        """The tokens that `shortened` takes off the request."""
        meter, tools, opening = self.meter, self.sent_tools(shortened), self.sent_opening(shortened)
        items = (wire.read_message(opening[index], index) for index in self._tool_items)
        tool_tokens = meter.preamble(None, tools, self.history.messages) + sum(map(meter.message, items))
        in_texts = sum(meter.text(self.texts[n].text) - meter.text(text) for n, text in shortened.texts.items())
        return self.tool_tokens - tool_tokens + in_texts

    def sent_system(self, shortened: Shortened) -> Any:
        if not (edit := self._edit(BESIDE, shortened)).texts:
            return self.system
        return wire.edited({"content": self.system}, self._beside, edit, "anthropic")["content"]

    def sent_tools(self, shortened: Shortened) -> Sequence[Any] | None:
        if not self.given_tools or not shortened.tools:
            return self.given_tools
        return _replaced(self._field.plain, shortened.tools, count())

    def sent_opening(self, shortened: Shortened) -> dict[int, Json]:
        """The messages that change, by their index."""
        history, places = self.history, count(len(list(leaves(self._field.plain))))
        items = self._tool_items.items()
        sent = {n: item | {"tools": _replaced(item["tools"], shortened.tools, places)} for n, item in items}
        for n in {self.texts[number].message for number in shortened.texts} - {BESIDE}:
            sent[n] = wire.edited(history.raw[n], history.messages[n], self._edit(n, shortened), history.format)
        return sent

    def _edit(self, index: int, shortened: Shortened) -> Edit:
        return Edit(
            {self.texts[n].place: text for n, text in shortened.texts.items() if self.texts[n].message == index}
        )


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:16]


def _kind(message: Message, place: int) -> Kind:
    authors = {span.author for span in message.spans if span.place == place}
    if message.role == "system":
        return "system"
    if not authors or authors - {"unknown", "client", "instructions"}:
        return "typed"
    return "instructions" if "instructions" in authors else "attached"


def _replaced(tools: list[Any], changes: dict[int, str], places: Iterator[int]) -> list[Any]:
    """The list with the changed definitions, and without a namespace that they leave empty."""
    sent = []
    for tool in tools:
        if isinstance(tool, dict) and isinstance(tool.get("tools"), list):
            if (members := _replaced(tool["tools"], changes, places)) or not tool["tools"]:
                sent.append(tool | {"tools": members})
        elif (changed := changes.get(next(places))) is None:
            # The caller may change what it is given, and this is the meter's copy.
            sent.append(wire.plain(tool))
        elif changed:
            sent.append(json.loads(changed))
    return sent


def _names(choice: Any) -> Iterator[str]:
    if isinstance(choice, dict):
        if isinstance(choice.get("name"), str):
            yield choice["name"]
        choice = list(choice.values())
    if isinstance(choice, list):
        for each in choice:
            yield from _names(each)
