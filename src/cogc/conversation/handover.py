"""A conversation as a compile request, from which another agent's packet is made."""

import re
from collections.abc import Iterator, Sequence

from cogc.compiler.packet import EVIDENCE
from cogc.compiler.request import Request
from cogc.compiler.sources import Source
from cogc.conversation import summary
from cogc.conversation.archives import turn_text
from cogc.conversation.messages import Message
from cogc.conversation.state import State

# This many of the latest turns compete for room. Earlier ones speak through the state, and stay expandable.
_RECENT = 6
_TURN = re.compile(r"\((\d+)\) ")
# Half of one of these would ask for work that was called off, or pass a question for an approval.
_KEPT_WHOLE = (summary.CHANGED, summary.OUTSTANDING)


def handover_request(state: State, messages: Sequence[Message]) -> Request:
    """Only the state's live rules are constraints. No source has a kind whose sentences could become rules."""
    sources = (*_rules(state), *_notes(state), *_turns(messages))
    return Request(goal=state.goal if state.goal != state.task else "", task=state.task, sources=sources)


def _rules(state: State) -> Iterator[Source]:
    for number, rule in enumerate(state.rules, 1):
        yield Source(f"rule-{number}", rule.text, "constraint", metadata={EVIDENCE: [f"turn-{rule.turn}"]})


def _notes(state: State) -> Iterator[Source]:
    entries = list(summary.entries(state, range(state.turns)))
    said = "\n".join([state.task, *(entry.quotes for entry in entries)])
    entries += [value for value in summary.value_entries(state) if value.quotes not in said]
    for number, entry in enumerate(entries, 1):
        turn = _TURN.match(entry.text)
        text = entry.text[turn.end() :] if turn else entry.text
        if text.startswith("current: ") and entry.quotes in state.task:
            continue
        if entry.heading == summary.NARRATIVE:
            text = f"{entry.heading}: {text}"
        is_whole = entry.heading in _KEPT_WHOLE or text.startswith(("cancelled: ", "edited "))
        evidence = {EVIDENCE: [f"turn-{turn[1]}"]} if turn else {}
        yield Source(f"note-{number}", text, "current_state" if is_whole else "observation", metadata=evidence)


def _turns(messages: Sequence[Message]) -> Iterator[Source]:
    for number, message in enumerate(messages, 1):
        # A user's turn may hold a rule that was taken back, so it is never shown as it stands.
        competes = number > len(messages) - _RECENT and message.role in ("assistant", "tool")
        yield Source(f"turn-{number}", turn_text(message), "history", "C3" if competes else "C5")
