"""What a conversation remembers of itself, in bounded size, and the forget gate that bounds it."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from cogc.compiler.plugins import Ranker

# A mention is a sentence of the user's that holds an exact value, and may or may not last.
Kind = Literal[
    "rule", "preference", "file", "value", "call", "request", "question", "todo", "decision", "fact", "mention"
]

# The gate weighs relevance to the task, from 0 to 1, against recency, which halves over this many turns.
_HALF_LIFE = 20
# What is still open, or costly to find out again, outlasts what is merely recent.
_BONUS_BY_STATUS = {"current": 3, "unanswered": 3, "open": 1.5, "edited": 1.5, "failed": 0.5, "withdrawn": 1}
_BONUS_BY_KIND = {"rule": 1, "file": 1, "decision": 1, "fact": 1}
_BONUS_IF_LASTING = 1
# A task's first lines say what it is about, and ranking against all of a long one is slow.
_LONGEST_QUERY = 600


class Item(msgspec.Struct, frozen=True, omit_defaults=True):
    """Something said or done, word for word, with the turn that it comes from (counted from 1)."""

    kind: Kind
    text: str
    turn: int
    status: str = ""
    # What completes it: a value's line, a call's outcome, a question's answer, the words that withdrew a rule or
    # reported a request finished, or who stated a fact or decision if the user did not.
    detail: str = ""

    @property
    def lasts(self) -> bool:
        """Whether it is a fact or decision of the user's own that still holds. No tool can find those out again."""
        return self.kind in ("fact", "decision") and not self.status and not self.detail


class Bounds(msgspec.Struct, frozen=True):
    constraints: int = 10
    entities: int = 50
    actions: int = 30
    context: int = 20


class State(msgspec.Struct, frozen=True):
    """Each collection is in the order of its turns."""

    turns: int = 0
    goal: str = ""
    task: str = ""
    constraints: tuple[Item, ...] = ()
    entities: tuple[Item, ...] = ()
    actions: tuple[Item, ...] = ()
    context: tuple[Item, ...] = ()
    # Live rules past the bound on `constraints`. They still hold, so they are never forgotten.
    overflow: tuple[Item, ...] = ()
    # A model's account of the work so far, if a model was given.
    narrative: str = ""
    # What went wrong in the latest update, and whether rules are past their bound.
    warnings: tuple[str, ...] = ()

    @property
    def rules(self) -> tuple[Item, ...]:
        """Every rule and preference that still stands, within the bound or past it."""
        live = (item for item in (*self.constraints, *self.overflow) if item.status == "live")
        return tuple(sorted(live, key=lambda item: item.turn))

    @property
    def files(self) -> tuple[Item, ...]:
        return tuple(item for item in self.entities if item.kind == "file")

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields


def forget(state: State, bounds: Bounds, ranker: Ranker) -> State:
    """The state within its bounds."""

    def split(items: Sequence[Item], bound: int) -> tuple[tuple[Item, ...], tuple[Item, ...]]:
        items = sorted(items, key=lambda item: item.turn)
        if len(items) <= bound:
            return tuple(items), ()
        scores = importance(items, state, ranker)
        kept = set(sorted(range(len(items)), key=lambda n: (-scores[n], -n))[:bound])
        return tuple(items[n] for n in sorted(kept)), tuple(item for n, item in enumerate(items) if n not in kept)

    # Live rules come first. A withdrawn one that finds no place goes on as context, or it would seem to stand again.
    rules = (*state.constraints, *state.overflow)
    live, overflow = split([rule for rule in rules if rule.status == "live"], bounds.constraints)
    withdrawn, past = split([rule for rule in rules if rule.status != "live"], bounds.constraints - len(live))
    return msgspec.structs.replace(
        state,
        constraints=tuple(sorted((*live, *withdrawn), key=lambda item: item.turn)),
        overflow=overflow,
        entities=split(state.entities, bounds.entities)[0],
        actions=split(state.actions, bounds.actions)[0],
        context=split((*state.context, *past), bounds.context)[0],
    )


def importance(items: Sequence[Item], state: State, ranker: Ranker) -> list[float]:
    relevance = ranker.rank(state.task[:_LONGEST_QUERY], [f"{item.text} {item.detail}" for item in items])
    return [
        match
        + 0.5 ** ((state.turns - item.turn) / _HALF_LIFE)
        + _BONUS_IF_LASTING * item.lasts
        + _BONUS_BY_STATUS.get(item.status, 0)
        + _BONUS_BY_KIND.get(item.kind, 0)
        for item, match in zip(items, relevance, strict=True)
    ]
