"""The state as the sections of a checkpoint."""

from collections.abc import Iterator

import msgspec

from cogc.compiler.plugins import Ranker
from cogc.conversation import calls
from cogc.conversation.messages import RULES_HEADING
from cogc.conversation.state import Item, State, importance

RULES = f"{RULES_HEADING}: the user's words, still in force"
CHANGED = "NO LONGER TRUE"
REQUESTS = "REQUESTS SO FAR"
OUTSTANDING = "OUTSTANDING"
FACTS = "DECISIONS AND FACTS"
FILES = "FILES TOUCHED"
ACTIONS = "CALLS MADE"
VALUES = "VALUES SEEN"
NARRATIVE = "NARRATIVE: written by a model"
HEADINGS = (RULES, CHANGED, REQUESTS, OUTSTANDING, FACTS, FILES, ACTIONS, VALUES, NARRATIVE)

# On the scale of `worth.py`, where a value that the agent has just typed is worth 1. Each is what it costs to lack.
_WORTH = {
    "unanswered": 50,  # acting on an approval that was never given
    "withdrawn": 20,
    "corrected": 20,
    "cancelled": 10,  # doing work that was called off
    "current": 10,
    "narrative": 10,
    "last test": 5,
    "open": 4,
    "edited": 4,
    "decision": 3,
    "fact": 3,
    "mention": 1.2,
    "request": 1,
    "failed": 1.2,  # trying the same thing again
    "read": 0.6,
    "value": 0.4,
    "replied": 0.4,
    "todo": 0.4,
    "call": 0.2,
}
# What is settled fades to half its worth over this many turns, or the second figure if the user stated it to last.
_HALF_LIFE, _LASTING_HALF_LIFE = 40, 1000


class StateLine(msgspec.Struct, frozen=True):
    heading: str
    text: str
    worth: float
    # The words of the history that it quotes, which need not be quoted again.
    quotes: str = ""


def rule_entries(state: State, ranker: Ranker, folded: range, carried: int | None, in_view: str) -> list[StateLine]:
    """The live rules of the folded turns, in their order. Their worth says which to keep if not all fit."""
    rules = [rule for rule in state.rules if rule.turn - 1 in folded]
    # Only the user's own turn can stand in for a rule. The same words from a tool would not bind.
    rules = [rule for rule in rules if rule.turn - 1 != carried or rule.text not in in_view]
    scores = importance(rules, state, ranker)
    return [
        StateLine(RULES, _line(rule, rule.text), score, rule.text) for rule, score in zip(rules, scores, strict=True)
    ]


def entries(state: State, folded: range, carried: int | None = None) -> Iterator[StateLine]:
    """All else that the state knows of the folded turns, and what became of the requests and rules before them."""
    tests = [action for action in state.actions if calls.is_test_result(action.detail)]
    for item in (*state.constraints, *state.context, *state.files, *state.actions):
        is_over = item.status in ("withdrawn", "corrected", "cancelled") or (item.kind, item.status) == (
            "request",
            "done",
        )
        is_opening = item.turn - 1 < folded.start
        if not (item.turn - 1 in folded or (is_opening and is_over)) or item.status == "live":
            continue
        if (item.turn - 1 == carried or _repeats_a_request(item, state)) and not is_over:
            continue
        heading, text = _placed(item)
        worth = _WORTH["last test"] if item in tests[-1:] else _WORTH.get(item.status) or _WORTH[item.kind]
        half_life = _LASTING_HALF_LIFE if item.lasts else _HALF_LIFE
        # The task stays in view, so a reader must be told when it is over.
        worth = _WORTH["unanswered"] if is_opening else worth * half_life / (half_life + state.turns - item.turn)
        yield StateLine(heading, text, worth, item.text)
    if state.narrative:
        yield StateLine(NARRATIVE, " ".join(state.narrative.split()), _WORTH["narrative"])


def value_entries(state: State) -> Iterator[StateLine]:
    """The values with their lines, for a text that has no turns to quote them from."""
    for item in state.entities:
        if item.kind == "value" and not item.status:
            worth = _WORTH["value"] * _HALF_LIFE / (_HALF_LIFE + state.turns - item.turn)
            yield StateLine(VALUES, _line(item, item.detail), worth, item.detail)


def _repeats_a_request(item: Item, state: State) -> bool:
    """Shown again without its status, a request that is done or cancelled would read as work to do."""
    requests = (other for other in state.context if other.kind == "request" and other.turn == item.turn)
    return item.kind == "mention" and any(item.text in request.text for request in requests)


def _placed(item: Item) -> tuple[str, str]:
    if item.status in ("withdrawn", "corrected"):
        return CHANGED, _line(item, f"{item.status}: {item.text} → the user later said: {item.detail}")
    if item.status == "unanswered":
        return OUTSTANDING, _line(item, f"asked, and the user has not answered: {item.text}")
    if item.status == "open":
        return OUTSTANDING, _line(item, f"planned, not done: {item.text}")
    if item.status == "replied":
        return FACTS, _line(item, f"asked: {item.text} → user: {item.detail}")
    if item.kind in ("request", "todo"):
        return REQUESTS, _line(item, f"{item.status}: {item.text}")
    if item.kind == "file":
        return FILES, " ".join(f"{item.status} {item.text}".split())
    if item.kind == "call":
        return ACTIONS, _line(item, f"{item.text} → {item.status}{': ' * bool(item.detail)}{item.detail}")
    return FACTS, _line(item, f"{item.detail or 'user'}: {item.text}")


def _line(item: Item, text: str) -> str:
    """One line, so that nothing in it can start a line of its own."""
    return f"({item.turn}) {' '.join(text.splitlines())}"
