"""One request: replay what was sent, shorten what is new, and fold if it still does not fit."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from cogc.compiler.engine import Engine
from cogc.conversation import calls
from cogc.conversation.fold import LEAST_CHECKPOINT, Folder
from cogc.conversation.journal import Plan
from cogc.conversation.request import Request, is_signed
from cogc.conversation.shorten import Shortener
from cogc.conversation.state import State
from cogc.conversation.tracker import Tracker

# A new tool result's share of the room, within these sizes: less than the first cannot say much, and an agent seldom
# reads more than the second.
_RESULT_SHARE, _SMALL_RESULT, _LARGE_RESULT = 0.25, 600, 6000
# When the opening alone is over budget, the turns still get this share of it, so that each one does not force a fold.
_ROOM_WHEN_HOPELESS = 0.25


@dataclass
class Planner:
    """Makes the plan of one request."""

    request: Request
    engine: Engine
    tracker: Tracker
    budget: int
    keep_recent: int
    max_result: int | None
    # The provider holds the earlier turns, so there is nothing here to fold.
    server_held: bool
    # The state, if a checkpoint needed it.
    state: State | None = field(default=None, init=False)

    def plan(self, last: Plan) -> Plan:
        history = self.request.history
        plan = replace(last, length=len(history), budget=self.budget, edits=dict(last.edits), warnings=())
        plan = replace(plan, previous=last.length if last.length < len(history) else last.previous)
        new = range(last.length, len(history))
        room = self.budget - self.request.size(Plan(), history.opening)
        limit = self.budget if room > 0 else self.budget - room + int(_ROOM_WHEN_HOPELESS * self.budget)
        self._shorten_results(plan, new, room + limit - self.budget)
        if not self.server_held and self.request.size(plan) > limit:
            self.state = self.tracker.current(history, last)
            return Folder(self.request, self.engine, self.keep_recent).fold(plan, self.state, limit)
        if self._breaks_signatures(plan, new):
            self.state = self.tracker.current(history, last)
            return replace(plan, since=len(history), unsigned=len(history))
        return plan

    def _shorten_results(self, plan: Plan, new: range, room: int) -> None:
        shortener = Shortener(self.request.history, self.engine, self.request.meter)
        share = self.max_result or min(_LARGE_RESULT, max(_SMALL_RESULT, int(_RESULT_SHARE * room)))
        for target in shortener.targets(new, plan.edits):
            call = target.part.call
            if target.tokens <= share or calls.is_expansion(call):
                continue
            # An edit must match its file exactly, so a read stays whole if there is any way to fit it.
            if not (calls.file_read(call) and target.tokens <= (1 - LEAST_CHECKPOINT) * room):
                shortener.shorten(target, share, plan.edits)

    def _breaks_signatures(self, plan: Plan, new: range) -> bool:
        """Whether a new edit comes before thinking that was signed without it, as when cogc joins a run midway."""
        first = min((index for index in plan.edits if index in new), default=new.stop)
        return any(is_signed(part) for message in self.request.history.messages[first:] for part in message.parts)
