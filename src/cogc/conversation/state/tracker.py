"""A thread's state: kept in step with its history, and stored under the id that its caller gave it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from cogc.compiler.plugins import Ranker
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Message
from cogc.conversation.history.tools import Toolbox
from cogc.conversation.plan.journal import Journal, Plan, decode, encode
from cogc.conversation.state.model_extract import ModelNotes, read_by_model
from cogc.conversation.state.state import Bounds, State, advanced
from cogc.models.chat import Model, Usage
from cogc.store.store import Store

Turns = Sequence[tuple[int, Message]]


@dataclass(frozen=True)
class Tracker:
    store: Store
    thread: str | None
    bounds: Bounds
    ranker: Ranker
    model: Model | None
    tools: Toolbox

    def at_checkpoint(self, history: History, last: Plan) -> tuple[State, Usage]:
        """The state of the whole history, from that of the last checkpoint, so that it depends on the journal alone."""
        state = self.state_at(history, last)
        turns = list(enumerate(history.messages[state.turns :], state.turns + 1))
        found = self._ask_model(turns, state)
        return self._advanced(state, turns, found), found.usage

    def state_at(self, history: History, plan: Plan) -> State:
        """The state that was recorded with a plan's last checkpoint."""
        return Journal(self.store).state_at(history, plan.since)

    def follow(self, history: History, plan: Plan) -> State:
        """Bring the thread's own state up to date. No model is asked, so a turn never waits for one."""
        state, prefix = self.saved()
        if not plan.since < state.turns <= len(history) or history.digests[state.turns].hex() != prefix:
            state = self.state_at(history, plan)
        turns = list(enumerate(history.messages[state.turns :], state.turns + 1))
        state = self._advanced(state, turns, ModelNotes(state.narrative)) if turns else state
        self._save(state, history.digests[-1].hex())
        return state

    def add_turn(self, messages: Sequence[Message], task: str) -> State:
        """One more turn of a thread whose caller keeps no transcript."""
        found = self._ask_model([(0, message) for message in messages], self.saved()[0])
        with self.store.transaction(write=True):
            state = self.saved()[0]
            turn = state.turns + 1
            found.items = [replace(item, turn=turn) for item in found.items]
            state = self._advanced(state, [(turn, message) for message in messages], found, task)
            self._save(state, "")
        return state

    def saved(self) -> tuple[State, str]:
        return (None if self.thread is None else load_thread(self.store, self.thread)) or (State(), "")

    def _save(self, state: State, prefix: str) -> None:
        if self.thread is not None:
            _save_thread(self.store, self.thread, state, prefix)

    def _ask_model(self, turns: Turns, state: State) -> ModelNotes:
        return (
            read_by_model(self.model, turns, state.narrative, self.tools) if self.model else ModelNotes(state.narrative)
        )

    def _advanced(self, state: State, turns: Turns, found: ModelNotes, task: str = "") -> State:
        state = advanced(state, turns, self.bounds, self.ranker, self.tools, found=found.items, task=task)
        warnings = list(dict.fromkeys(found.warnings))
        if state.overflow:
            bound = self.bounds.constraints
            warnings.append(
                f"{len(state.overflow)} live rules are past max_constraints={bound}, in the state's overflow"
            )
        return replace(state, narrative=found.narrative, warnings=tuple(warnings))


def load_thread(store: Store, thread: str) -> tuple[State, str] | None:
    """A thread's state, and the hash of the history that it was drawn from."""
    with store.transaction() as db:
        rows = db.rows("SELECT state, prefix FROM threads WHERE tenant = ? AND id = ?", store.tenant, thread)
    return (decode(rows[0][0], State), rows[0][1]) if rows else None


def _save_thread(store: Store, thread: str, state: State, prefix: str) -> None:
    with store.transaction(write=True) as db:
        db.run(
            "INSERT INTO threads VALUES (?, ?, ?, ?, ?) ON CONFLICT (tenant, id) "
            "DO UPDATE SET prefix = excluded.prefix, state = excluded.state, at = excluded.at",
            *(store.tenant, thread, prefix, encode(state), time.time()),
        )


def thread_ids(store: Store) -> list[str]:
    """The latest first."""
    with store.transaction() as db:
        return [name for (name,) in db.rows("SELECT id FROM threads WHERE tenant = ? ORDER BY at DESC", store.tenant)]
