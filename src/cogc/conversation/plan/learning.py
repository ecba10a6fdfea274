"""Learning in use: a tool whose results the model keeps expanding gets more room for its later ones.

Each tenant has one factor for each tool, on the size to which a new result is shrunk. An expansion raises it, and every
long result lowers it a little, so it settles where about one long result in five is expanded. It is read only when a
result is first sent, so it never changes a request that is in the journal.
"""

import time
from collections import Counter
from dataclasses import dataclass, field

import msgspec

from cogc.compiler.handles import names_in
from cogc.conversation.plan.journal import Plan
from cogc.conversation.plan.outgoing import Outgoing, Slot
from cogc.conversation.plan.shorten import is_cleared
from cogc.store.store import Store

_AFTER_EXPANSION, _AFTER_RESULT = 1.4, 0.93
_MOST_ROOM = 4.0
_LONGEST_NAME = 128
_SELECT = "SELECT tool, room, results, expanded FROM tool_rooms WHERE tenant = ?"


class ToolRoom(msgspec.Struct, frozen=True):
    """What was learned of one tool: its factor, its results that were over the usual size, and the expanded ones."""

    tool: str
    room: float = 1.0
    results: int = 0
    expanded: int = 0

    def after(self, results: int, expanded: int) -> "ToolRoom":
        # The caps only keep the powers finite.
        room = self.room * _AFTER_RESULT ** min(results, 1000) * _AFTER_EXPANSION ** min(expanded, 1000)
        return ToolRoom(self.tool, min(max(room, 1.0), _MOST_ROOM), self.results + results, self.expanded + expanded)


@dataclass
class Learner:
    """Gives the factors for one request, and then records what the request showed."""

    store: Store
    _long_results: Counter[str] = field(default_factory=Counter)

    def room_for(self, result: Slot) -> float:
        """The factor for a new result that is over the usual size."""
        self._long_results[tool := _name(result)] += 1
        return self._stored(tool).room

    def learn(self, request: Outgoing, last: Plan) -> None:
        expanded = _newly_expanded(request, last)
        if not (tools := sorted(self._long_results + expanded)):
            return
        with self.store.transaction(write=True) as db:
            for tool in tools:
                learned = self._stored(tool).after(self._long_results[tool], expanded[tool])
                db.run("DELETE FROM tool_rooms WHERE tenant = ? AND tool = ?", self.store.tenant, tool)
                row = self.store.tenant, *msgspec.structs.astuple(learned), time.time()
                db.run("INSERT INTO tool_rooms VALUES (?, ?, ?, ?, ?, ?)", *row)

    def _stored(self, tool: str) -> ToolRoom:
        with self.store.transaction() as db:
            rows = db.rows(f"{_SELECT} AND tool = ?", self.store.tenant, tool)
        return ToolRoom(*rows[0]) if rows else ToolRoom(tool)


def tool_rooms(store: Store) -> list[ToolRoom]:
    """What a tenant has learned, most room first."""
    # An older store that cannot be written has not been migrated.
    if "tool_rooms" not in store.database.tables():
        return []
    with store.transaction() as db:
        return [ToolRoom(*row) for row in db.rows(f"{_SELECT} ORDER BY room DESC, tool", store.tenant)]


def reset_tool_rooms(store: Store) -> int:
    """Forget what a tenant has learned, and return for how many tools."""
    with store.transaction(write=True) as db:
        return db.run("DELETE FROM tool_rooms WHERE tenant = ?", store.tenant)


def _newly_expanded(request: Outgoing, last: Plan) -> Counter[str]:
    """By tool, the shrunk results that the new turns expand for the first time. Reading on by pages counts once."""
    if not (names := _expanded(request, range(last.length, len(request.history)))):
        return Counter()
    names -= _expanded(request, range(request.first_turn(last), last.length))
    found: Counter[str] = Counter()
    for result in request.results(list(last.edits), last):
        sent = last.edits[result.index].texts.get(result.place, "")
        # More room on arrival would not have saved a result that was cleared later.
        if not is_cleared(sent) and names.intersection(names_in(sent)):
            found[_name(result)] += 1
    return found


def _expanded(request: Outgoing, indices: range) -> set[str]:
    calls = (call for index in indices for call in request.history.messages[index].calls)
    return {name for call in calls if call.use.is_expansion for name in names_in(call.text)}


def _name(result: Slot) -> str:
    """A tool's name, in characters that every database takes."""
    return "".join(filter(str.isprintable, result.use.tool[:_LONGEST_NAME]))
