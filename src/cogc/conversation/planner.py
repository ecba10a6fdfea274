"""The plan of one request: what was sent before, what is new shortened, and a fold if that does not fit."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from cogc.compiler.plugins import Engine
from cogc.conversation import calls, remembering
from cogc.conversation.fold import LEAST_CHECKPOINT, Folder
from cogc.conversation.journal import Plan
from cogc.conversation.messages import UNEDITED
from cogc.conversation.outgoing import Outgoing, is_signed
from cogc.conversation.recall import Finder, attachment
from cogc.conversation.shorten import LongText, Shortener
from cogc.conversation.state import State
from cogc.conversation.tracker import Tracker
from cogc.errors import CogcError
from cogc.models.chat import Usage

# A new tool result's share of the room, within these sizes: less than the first cannot say much, and an agent seldom
# reads more than the second.
_RESULT_SHARE, _SMALL_RESULT, _LARGE_RESULT = 0.12, 250, 6000
# The shares of the room that a user turn may gain from memory and from folded turns, and the most of the latter.
_MEMORY_SHARE, _RECALL_SHARE, _LARGEST_RECALL = 0.15, 0.2, 400
# When the opening alone is over budget, the turns still get this share of it, so that each one does not force a fold.
_ROOM_WHEN_HOPELESS = 0.25
_JOINING_TOKENS = 4


@dataclass(frozen=True)
class Policy:
    budget: int
    keep_recent: int
    max_result: int | None
    max_memory: int = 0
    # The provider holds the earlier turns, so there is nothing here to fold.
    server_held: bool = False


@dataclass
class Planner:
    request: Outgoing
    policy: Policy
    engine: Engine
    tracker: Tracker
    finder: Finder
    memory: remembering.Remembers | None
    # Set if the plan is a checkpoint.
    state: State | None = field(default=None, init=False)
    usage: Usage = field(default_factory=Usage, init=False)

    def plan(self, last: Plan) -> Plan:
        history, budget = self.request.history, self.policy.budget
        new = range(last.length, len(history))
        plan = replace(last, length=len(history), budget=budget, edits=dict(last.edits), warnings=())
        plan = replace(plan, previous=last.length if new else last.previous)
        opening = self.request.size(replace(plan, fold=None), history.opening)
        room = budget - opening if budget > opening else int(_ROOM_WHEN_HOPELESS * budget)
        limit = opening + room

        self._shorten_results(plan, new, room)
        asks = bool(new) and history.messages[-1].role == "user"
        recalled = self._recall(plan, _RECALL_SHARE * room) if asks else ""
        remembered = self._with_memory(plan, room) if asks else plan
        if self.policy.server_held or self.request.size(grown := self._adding(remembered, recalled)) <= limit:
            plan = remembered if self.policy.server_held else grown
            return self._checkpoint(plan, last)[0] if self._breaks_signatures(plan, new) else plan

        plan, state = self._checkpoint(plan, last)
        plan = Folder(self.request, self.engine, self.policy.keep_recent).fold(plan, state, limit)
        if asks:
            plan = self._with_memory(plan, room, limit - self.request.size(plan))
            plan = self._adding(plan, self._recall(plan, min(_RECALL_SHARE * room, limit - self.request.size(plan))))
        return plan

    def _shorten_results(self, plan: Plan, new: range, room: int) -> None:
        shortener = Shortener(self.request.history, self.engine, self.request.meter)
        share = self.policy.max_result or min(_LARGE_RESULT, max(_SMALL_RESULT, int(_RESULT_SHARE * room)))
        size = 0
        for index in reversed(new):
            for target in shortener.targets([index], plan.edits):
                if target.tokens > share and not _stays_whole(target, room):
                    shortener.shorten(target, share, plan.edits)
            size += self.request.size_of([index], plan)
            # Anything older is about to be folded, so the work would be wasted.
            if size > self.policy.budget and not self.policy.server_held:
                break

    def _checkpoint(self, plan: Plan, last: Plan) -> tuple[Plan, State]:
        state, self.usage = self.tracker.at_checkpoint(self.request.history, last)
        self.state = state
        return replace(plan, since=plan.length, unsigned=plan.length, warnings=plan.warnings + state.warnings), state

    def _breaks_signatures(self, plan: Plan, new: range) -> bool:
        """Whether a new edit comes before thinking that was signed without it, as when cogc joins a run midway."""
        first = min((index for index in plan.edits if index in new), default=new.stop)
        return any(is_signed(part) for message in self.request.history.messages[first:] for part in message.parts)

    def _with_memory(self, plan: Plan, room: int, free: int | None = None) -> Plan:
        if self.memory is None:
            return plan
        budget = min(
            self.policy.max_memory, int(_MEMORY_SHARE * room), (room if free is None else free) - _JOINING_TOKENS
        )
        question = self.request.history.messages[-1].own_words
        try:
            edit = remembering.recalled(self.memory, question, budget, plan.edits.values(), self.request.text(plan))
        except CogcError as error:
            return replace(plan, warnings=(*plan.warnings, f"nothing was recalled from memory: {error}"))
        return replace(plan, edits=plan.edits | {plan.length - 1: edit}) if edit else plan

    def _recall(self, plan: Plan, tokens: float) -> str:
        history = self.request.history
        is_any_hidden = plan.fold is not None or any(edit.texts for edit in plan.edits.values())
        if not is_any_hidden or not history.messages[-1].own_words:
            return ""
        found = self.finder.asked_about(range(history.opening, plan.length - 1), self.request.text(plan))
        return attachment(found, min(int(tokens), _LARGEST_RECALL) - _JOINING_TOKENS, self.engine)

    def _adding(self, plan: Plan, text: str) -> Plan:
        """The plan with text added to the newest message."""
        if not text:
            return plan
        edit = plan.edits.get(plan.length - 1, UNEDITED)
        return replace(
            plan, edits=plan.edits | {plan.length - 1: replace(edit, added=f"{edit.added}\n{text}".lstrip())}
        )


def _stays_whole(result: LongText, room: int) -> bool:
    """An edit must match its file exactly, so a read stays whole if there is any way to fit it."""
    call = result.call
    return calls.is_expansion(call) or (bool(calls.file_read(call)) and result.tokens <= (1 - LEAST_CHECKPOINT) * room)
