"""Long-term memory as a conversation uses it: capture from the user's turns, and recall into the newest one."""

from collections.abc import Iterable
from typing import Protocol

from cogc.conversation.history import History
from cogc.conversation.messages import Edit
from cogc.memory.recall import SMALLEST_BUDGET, Recall


class Remembers(Protocol):
    """The two calls of `cogc.Memory` that are needed here."""

    def observe(self, text: str, *, conversation: str = "", trace: str = "") -> object: ...

    def recall(self, query: str = "", *, budget: int | None = None, exclude: Iterable[str] = ()) -> Recall: ...


def capture(memory: Remembers, history: History, new: range, thread: str | None) -> None:
    conversation = thread or history.digests[history.opening].hex()[:16]
    for index in new:
        if words := history.messages[index].own_words:
            memory.observe(words, conversation=conversation, trace=history.digests[index + 1].hex()[:16])


def recalled(memory: Remembers, question: str, budget: int, edits: Iterable[Edit], in_view: str) -> Edit | None:
    """What to add to the user's turn: the entries that the model was not already given, or told by the user here."""
    if budget < SMALLEST_BUDGET:
        return None
    shown = [entry for edit in edits for entry in edit.recalled]
    found = memory.recall(question, budget=budget, exclude=shown)
    if said := [entry.id for entry in found.entries if entry.text in in_view]:
        found = memory.recall(question, budget=budget, exclude=shown + said)
    return Edit(added=found.text, recalled=tuple(entry.id for entry in found.entries)) if found.text else None
