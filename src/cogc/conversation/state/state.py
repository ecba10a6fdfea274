"""A conversation's state, and the "forget gate", which drops its least important items to keep it within bounds."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from cogc.compiler.plugins import Ranker

# A "mention" is a sentence in which the user gives an exact value, but which is not known to be a lasting fact.
Kind = Literal[
    "rule", "preference", "file", "value", "call", "request", "question", "todo", "decision", "fact", "mention"
]

COLLECTIONS = ("constraints", "overflow", "context", "actions", "entities")

# An item's importance is its relevance to the task, from 0 to 1, plus its recency, which halves over this many turns.
_HALF_LIFE = 20
# What is still open, or costly to find out again, outlasts what is merely recent. An item gains 1 for each of these
# sets that has its status or its kind, and 1 more if it `lasts`.
_FAVOURED = (
    {"rule", "file", "decision", "fact", "current", "unanswered", "open", "failed"},
    {"current", "unanswered", "open", "edited", "withdrawn"},
    {"current", "unanswered"},
)
# A task's first lines say what it is about, and ranking against all of a long one is slow.
_LONGEST_QUERY = 600


class Item(msgspec.Struct, frozen=True, omit_defaults=True):
    """Something said or done, word for word, with the turn that it comes from (counted from 1).

    Attributes:
        kind: What it is, such as `rule`, `request`, `file` or `call`.
        text: The words, the path or the call.
        turn: The place of its message in the history.
        status: What is known of it, such as `live`, `withdrawn`, `current`, `answered`, `edited` or `failed`.
        detail: A value's line, a call's outcome, the start of the reply to a request or question, the words that took
            it back, or who stated a fact or decision if the user did not.
        until: The turn that withdrew or corrected it, or 0.
    """

    kind: Kind
    text: str
    turn: int
    status: str = ""
    detail: str = ""
    until: int = 0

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
    """What a thread has established, within fixed bounds. Each collection is in the order of its turns.

    Attributes:
        turns: How many turns have been read.
        goal: What the thread set out to do.
        task: What is being worked on now.
        constraints: The user's rules and preferences.
        entities: Files and values.
        actions: Tool calls.
        context: Requests, questions, decisions and facts.
        overflow: Live rules past the bound on `constraints`. They still hold, so they are never forgotten.
        narrative: A model's account of the work so far, if a model was given.
        warnings: What went wrong in the latest update, and whether rules are past their bound.
        spoken: The turn in which the user last spoke.
    """

    turns: int = 0
    goal: str = ""
    task: str = ""
    constraints: tuple[Item, ...] = ()
    entities: tuple[Item, ...] = ()
    actions: tuple[Item, ...] = ()
    context: tuple[Item, ...] = ()
    overflow: tuple[Item, ...] = ()
    narrative: str = ""
    warnings: tuple[str, ...] = ()
    spoken: int = 0

    @property
    def rules(self) -> tuple[Item, ...]:
        """Every rule and preference that still stands, within the bound or past it."""
        live = (item for item in (*self.constraints, *self.overflow) if item.status == "live")
        return tuple(sorted(live, key=lambda item: item.turn))

    @property
    def files(self) -> tuple[Item, ...]:
        """The entities that are files."""
        return tuple(item for item in self.entities if item.kind == "file")

    def to_dict(self) -> dict[str, Any]:
        """The state as JSON data."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields


def bounded(state: State, bounds: Bounds, ranker: Ranker) -> State:
    """The state without its least important items. A live rule is never forgotten: it moves to the overflow."""

    def split(items: Sequence[Item], bound: int) -> tuple[tuple[Item, ...], tuple[Item, ...]]:
        items = sorted(items, key=lambda item: item.turn)
        if len(items) <= bound:
            return tuple(items), ()
        scores = importance(items, state, ranker)
        kept = set(sorted(range(len(items)), key=lambda n: (-scores[n], -n))[:bound])
        return tuple(items[n] for n in sorted(kept)), tuple(item for n, item in enumerate(items) if n not in kept)

    # Live rules come first. A withdrawn one past the bound moves to `context`, or it would seem to stand again.
    rules = (*state.constraints, *state.overflow)
    live, overflow = split([rule for rule in rules if rule.status == "live"], bounds.constraints)
    withdrawn, past = split([rule for rule in rules if rule.status != "live"], bounds.constraints - len(live))
    warning = f"{len(overflow)} live rules are past max_constraints={bounds.constraints}, in the state's overflow"
    return replace(
        state,
        warnings=(warning,) if overflow else (),
        constraints=tuple(sorted((*live, *withdrawn), key=lambda item: item.turn)),
        overflow=overflow,
        entities=split(state.entities, bounds.entities)[0],
        actions=split(state.actions, bounds.actions)[0],
        context=split((*state.context, *past), bounds.context)[0],
    )


def importance(items: Sequence[Item], state: State, ranker: Ranker) -> list[float]:
    relevance = ranker.rank(state.task[:_LONGEST_QUERY], [f"{item.text} {item.detail}" for item in items])
    scores = []
    for item, match in zip(items, relevance, strict=True):
        bonus = len([names for names in _FAVOURED if item.status in names or item.kind in names])
        scores.append(match + 0.5 ** ((state.turns - item.turn) / _HALF_LIFE) + (bonus + 1 if item.lasts else bonus))
    return scores


def without(state: State, is_unwanted: Callable[[str], bool], since: int | None = None) -> State:
    """The state without any text that is unwanted, and without the items of the turns from `since` on."""

    def kept(items: Sequence[Item]) -> tuple[Item, ...]:
        earlier = (item for item in items if since is None or item.turn < since)
        return tuple(
            replace(item, detail="") if is_unwanted(item.detail) else item
            for item in earlier
            if not is_unwanted(item.text) and not (item.kind == "value" and is_unwanted(item.detail))
        )

    texts = {name: "" for name in ("goal", "task", "narrative") if is_unwanted(getattr(state, name))}
    return replace(state, **texts, **{name: kept(getattr(state, name)) for name in COLLECTIONS})
