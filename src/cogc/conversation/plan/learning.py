"""Learning in use: a tool whose results the model keeps expanding gets more tokens for its later ones.

Each tenant has one factor for each tool, on the size to which a new result is shrunk. An expansion raises it, and every
long result lowers it a little, so it settles where about one long result in five is expanded. It is read only when a
result is first sent, so it never changes a request that is in the journal.
"""

from collections import Counter
from dataclasses import dataclass, field

from cogc.compiler.handles import names_in
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import CLEARED, Result
from cogc.conversation.plan.journal import Plan
from cogc.store.conversations import ToolRoom, save_tool_room, tool_room
from cogc.store.store import Store

_AFTER_EXPANSION, _AFTER_RESULT, _LARGEST_FACTOR = 1.4, 0.93, 4.0


@dataclass
class Learner:
    """Supplies each tool's size factor during one request, then updates the factors from that request."""

    store: Store
    _long_results: Counter[str] = field(default_factory=Counter)

    def factor_for(self, tool: str) -> float:
        """The factor for a new result that is over the usual size."""
        self._long_results[_name(tool)] += 1
        return tool_room(self.store, _name(tool)).room

    def learn(self, history: History, last: Plan) -> None:
        expanded = _newly_expanded(history, last)
        for tool in sorted(self._long_results + expanded):
            with self.store.transaction(write=True):
                known, results = tool_room(self.store, tool), self._long_results[tool]
                # The cap of 1000 only keeps the power from overflowing.
                factor = known.room * _AFTER_RESULT**results * _AFTER_EXPANSION ** min(expanded[tool], 1000)
                factor = min(max(factor, 1.0), _LARGEST_FACTOR)
                save_tool_room(
                    self.store, ToolRoom(tool, factor, known.results + results, known.expanded + expanded[tool])
                )


def _newly_expanded(history: History, last: Plan) -> Counter[str]:
    """Count by tool the shrunk results that the new turns expand for the first time. Further pages do not count."""
    found: Counter[str] = Counter()
    if not (names := _expanded(history, range(last.length, len(history)))):
        return found
    names -= _expanded(history, range(last.fold.cut if last.fold else 0, last.length))
    for index, edit in last.edits.items():
        for place, sent in edit.texts.items():
            result = history.messages[index].parts[place]
            # More tokens on arrival would not have saved a result that was cleared later, so it does not count.
            if isinstance(result, Result) and not sent.startswith(CLEARED) and names.intersection(names_in(sent)):
                found[_name(result.use.tool)] += 1
    return found


def _expanded(history: History, indices: range) -> set[str]:
    calls = (call for index in indices for call in history.messages[index].calls)
    return {name for call in calls if call.use.is_expansion for name in names_in(call.text)}


def _name(tool: str) -> str:
    """A tool's name, short and in characters that every database takes."""
    return "".join(filter(str.isprintable, tool[:128]))
