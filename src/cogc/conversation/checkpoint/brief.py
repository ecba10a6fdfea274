"""A state as text: a brief for a prompt, or a compile request from which another agent's packet is made."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cogc.compiler.pack import pack
from cogc.compiler.packet import EVIDENCE
from cogc.compiler.plugins import Engine
from cogc.compiler.request import Request
from cogc.compiler.sources import Source
from cogc.conversation.checkpoint.quotations import Entry, QuotationLayout, in_order, note, share
from cogc.conversation.history.messages import CHECKPOINT_CLOSES, CHECKPOINT_OPENS, Message
from cogc.conversation.history.steps import is_test_verdict, turn_text
from cogc.conversation.state.state import Item, State, importance

_RULES, _CHANGED = "STANDING RULES: the user's words, still in force", "NO LONGER TRUE"
_REQUESTS, _OUTSTANDING, _FACTS = "REQUESTS SO FAR", "OUTSTANDING", "DECISIONS AND FACTS"
_FILES, _CALLS, _VALUES, _NARRATIVE = "FILES TOUCHED", "CALLS MADE", "VALUES SEEN", "NARRATIVE: written by a model"
_HEADINGS = (_RULES, _CHANGED, _REQUESTS, _OUTSTANDING, _FACTS, _FILES, _CALLS, _VALUES, _NARRATIVE)

# A brief includes items in these tiers of status or kind, the latest first. A tier may take most of what is left.
_PRIORITIES = (
    ("unanswered", "withdrawn", "corrected", "current", "narrative"),
    ("open", "edited", "decision", "fact", "test"),
    ("mention", "failed", "request"),
)
_TIER_SHARE = 0.8
# In a packet this many of the latest turns compete for the budget. Earlier ones stay expandable.
_RECENT = 6


class _Line(NamedTuple):
    item: Item
    heading: str
    text: str
    # The status or kind under which `_PRIORITIES` lists it.
    sort: str


def write_brief(state: State, budget: int, engine: Engine) -> str:
    """The state within a budget, rules first. Empty if the state is, or if nothing of it fits."""
    lines = list(_lines(state))
    scores = importance(state.rules, state, engine.ranker)
    rules = [_entry(_Line(rule, _RULES, rule.text, ""), n) for rule, n in zip(state.rules, scores, strict=True)]
    others = [_entry(line, 1 + line.item.turn) for line in lines]
    tiers = [[e for e, line in zip(others, lines, strict=True) if line.sort in sorts] for sorts in _PRIORITIES]
    shares = [share(rules, 1), *(share(tier, _TIER_SHARE) for tier in tiers), share(others, 1)]
    sections = in_order((entry.section for entry in (*rules, *others)), [each.partition(":")[0] for each in _HEADINGS])
    layout = QuotationLayout(f"{CHECKPOINT_OPENS}: a record of what happened]", f"{CHECKPOINT_CLOSES}]")
    packed = pack(sections, layout, budget, engine.tokenizer, shares=shares)
    return packed.text if packed.kept and packed.tokens <= budget else ""


def _entry(line: _Line, rank: float) -> Entry:
    label = {_FILES: "", _NARRATIVE: "> "}.get(line.heading, f"({line.item.turn}) ")
    return note(line.item.turn - 1, label + line.text, line.heading, rank)


def handover_request(state: State, messages: Sequence[Message]) -> Request:
    """A compile request for handing over. Only live rules become constraints, and no other source can yield a rule."""
    sources = [
        Source(f"rule-{number}", rule.text, "constraint", metadata={EVIDENCE: [f"turn-{rule.turn}"]})
        for number, rule in enumerate(state.rules, 1)
    ]
    for number, (item, heading, text, _) in enumerate(_lines(state), 1):
        if item.status == "current" and not item.detail and item.text in state.task:
            continue
        # These must stay whole: half of one could restore a withdrawn rule, or make a question read as an approval.
        kind = "current_state" if heading in (_CHANGED, _OUTSTANDING) or item.status == "edited" else "observation"
        evidence = {EVIDENCE: [f"turn-{item.turn}"]} if heading not in (_FILES, _NARRATIVE) else {}
        text = f"{heading}: {text}" if heading == _NARRATIVE else text
        sources.append(Source(f"note-{number}", text, kind, metadata=evidence))
    for number, message in enumerate(messages, 1):
        # A user's turn may hold a rule that was taken back, so it is never shown as it stands.
        competes = number > len(messages) - _RECENT and message.role in ("assistant", "tool")
        sources.append(Source(f"turn-{number}", turn_text(message), "history", "C3" if competes else "C5"))
    return Request(goal=state.goal if state.goal != state.task else "", task=state.task, sources=tuple(sources))


def _lines(state: State) -> Iterator[_Line]:
    """All that the state knows apart from its live rules, each thing once."""
    tests = [action for action in state.actions if is_test_verdict(action.detail)]
    asked = "\n".join(item.text for item in state.context if item.kind == "request")
    items = [
        item for item in (*state.constraints, *state.context, *state.files, *state.actions) if item.status != "live"
    ]
    items = [item for item in items if item.kind != "mention" or item.status or item.text not in asked]
    said = "\n".join([state.task, *(item.text for item in items)])
    items += [item for item in state.entities if item.kind == "value" and not item.status and item.detail not in said]
    for item in items:
        is_ranked = any(item.status in sorts for sorts in _PRIORITIES)
        yield _Line(item, *_placed(item), "test" if item in tests[-1:] else item.status if is_ranked else item.kind)
    if state.narrative:
        yield _Line(Item("fact", state.narrative, state.turns), _NARRATIVE, state.narrative, "narrative")


def _placed(item: Item) -> tuple[str, str]:
    """An item's heading and its line."""
    if item.status in ("withdrawn", "corrected"):
        return _CHANGED, f"{item.status}: {item.text} → the user later said: {item.detail}"
    if item.status == "unanswered":
        return _OUTSTANDING, f"asked, and the user has not answered: {item.text}"
    if item.status == "replied":
        return _FACTS, f"asked: {item.text} → user: {item.detail}"
    if item.kind == "todo" and item.status == "open":
        return _OUTSTANDING, f"planned, not done: {item.text}"
    if item.kind == "todo":
        return _REQUESTS, f"done: {item.text}"
    if item.kind == "request":
        reply = f" → assistant: {item.detail}" if item.detail else ""
        return _REQUESTS, f"{'latest' if item.status == 'current' else 'earlier'}: {item.text}{reply}"
    if item.kind == "file":
        return _FILES, f"{item.status} {item.text}"
    if item.kind == "call":
        return _CALLS, f"{item.text} → {item.status}: {item.detail}".removesuffix(": ")
    return (_VALUES, item.detail) if item.kind == "value" else (_FACTS, f"{item.detail or 'user'}: {item.text}")
