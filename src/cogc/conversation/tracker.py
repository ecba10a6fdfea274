"""Keeping a thread's state in step with its history."""

from collections.abc import Iterable
from dataclasses import dataclass

from cogc.compiler.rank import Ranker
from cogc.conversation.extract import Notes
from cogc.conversation.history import History
from cogc.conversation.journal import Journal, Plan
from cogc.conversation.messages import Message
from cogc.conversation.state import Bounds, State, forget
from cogc.conversation.threads import load_thread
from cogc.store.store import Store

# A long history passes the forget gate this many messages at a time, so the notes never grow far past their bounds.
_STRIDE = 100


@dataclass(frozen=True)
class Tracker:
    store: Store
    thread: str | None
    bounds: Bounds
    ranker: Ranker

    def current(self, history: History, plan: Plan) -> State:
        """The state of the whole history, from the latest stored state that belongs to a prefix of it."""
        state = self._saved(history)
        if state is None or state.turns < plan.since:
            state = Journal(self.store).state_at(history, plan.since) if plan.since else State()
        for start in range(state.turns, len(history), _STRIDE):
            state = self.advanced(state, enumerate(history.messages[start : start + _STRIDE], start + 1))
        return state

    def advanced(self, state: State, turns: Iterable[tuple[int, Message]]) -> State:
        notes = Notes(state)
        for turn, message in turns:
            notes.read(message, turn)
        return forget(notes.state(), self.bounds, self.ranker)

    def _saved(self, history: History) -> State | None:
        if self.thread is None or (saved := load_thread(self.store, self.thread)) is None:
            return None
        state, prefix = saved
        return state if state.turns <= len(history) and history.digests[state.turns].hex() == prefix else None
