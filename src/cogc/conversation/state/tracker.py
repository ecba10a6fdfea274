"""A thread's state, stored under the id that its caller gave it, and worked out when it is asked for.

A request only appends its new turns to the thread's record. They are merged into the state when someone asks for it,
when the user speaks, or when many have gathered. So the user's words are stored only as items of the bounded state.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import asdict, replace

from cogc.compiler.plugins import Ranker
from cogc.conversation.history.activity import Activity
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Message
from cogc.conversation.history.tools import Toolbox
from cogc.conversation.plan.journal import Journal, Plan, decode, encode
from cogc.conversation.state.model_extract import ModelNotes, read_by_model
from cogc.conversation.state.state import Bounds, State
from cogc.conversation.state.turns import Turn, advanced, read_turns
from cogc.models.chat import Model, Usage
from cogc.store import threads
from cogc.store.store import Store

_MOST_UNREAD = 50


class _Record(State, frozen=True):
    """A thread as it is stored: a state, the later turns not yet merged into it, and the bounds for merging them."""

    unread: tuple[Turn, ...] = ()
    bounds: Bounds = Bounds()

    @property
    def length(self) -> int:
        return self.unread[-1].number if self.unread else self.turns

    def state(self, ranker: Ranker) -> State:
        read = State(**{name: getattr(self, name) for name in State.__struct_fields__})
        return advanced(read, self.unread, self.bounds, ranker)


class _Row(NamedTuple):
    record: _Record
    data: bytes
    # The hash of the history that the record was drawn from.
    prefix: str


@dataclass(frozen=True)
class Tracker:
    store: Store
    thread: str | None
    bounds: Bounds
    ranker: Ranker
    model: Model | None
    tools: Toolbox
    # The row that was last written, which saves reading it again.
    _written: list[_Row] = field(default_factory=list)

    def at_checkpoint(self, history: History, last: Plan) -> tuple[State, Usage]:
        """The whole history's state, built on the last checkpoint's so that it depends only on the journal."""
        state = self.state_at(history, last)
        turns = read_turns(history.messages, history.activity, state, state.turns)
        notes = self._ask_model(turns, state)
        return self._advanced(state, turns, notes), notes.usage

    def state_at(self, history: History, plan: Plan) -> State:
        """The state that was recorded with a plan's last checkpoint."""
        return Journal(self.store).state_at(history, plan.since)

    def record(self, history: History, plan: Plan) -> _Record:
        """Add a history's new turns to the thread's record. No model is asked, so a turn never waits for one."""
        prefix = history.digests[-1].hex()
        while True:
            old = self._written.pop() if self._written else _load(self.store, self.thread)
            record = self._extended(old or _Row(_Record(), b"", ""), history, plan)
            if self.thread is None:
                return record
            # If another process has changed the row, as by erasing something, this fails and the loop reloads it.
            if threads.save(self.store, self.thread, data := encode(record), prefix, replacing=old and old.data):
                self._written.append(_Row(record, data, prefix))
                return record

    def _extended(self, old: _Row, history: History, plan: Plan) -> _Record:
        record, _, prefix = old
        is_same_history = record.length <= len(history) and history.digests[record.length].hex() == prefix
        # With a model, restart from a newer checkpoint's state, since only that has what the model extracted.
        if not is_same_history or (self.model is not None and plan.since >= record.length):
            record = _Record(**asdict(self.state_at(history, plan)))
        turns = read_turns(history.messages, history.activity, record, record.length)
        record = replace(record, unread=(*record.unread, *turns), bounds=self.bounds)
        if len(record.unread) > _MOST_UNREAD or any(turn.words or turn.answer for turn in turns):
            record = _Record(**asdict(record.state(self.ranker)), bounds=self.bounds)
        return record

    def follow(self, history: History) -> State:
        """Record a history, and return its state."""
        return self.record(history, Plan()).state(self.ranker)

    def add_turn(self, messages: Sequence[Message], task: str) -> State:
        """One more turn of a thread whose caller keeps no transcript."""
        state, activity = self.saved(), Activity(self.tools)
        for item in (item for item in state.context if item.kind == "todo"):
            activity.todos[item.detail or item.text] = item.text, "completed" if item.status == "done" else "pending"
        activity.follow(messages)
        turns = read_turns(messages, activity, state, 0)
        notes = self._ask_model(turns, state)
        with self.store.transaction(write=True):
            state = self.saved()
            state = self._advanced(state, [turn.numbered(state.turns + 1) for turn in turns], notes, task)
            threads.save(self.store, self.thread or "", encode(_Record(**asdict(state), bounds=self.bounds)), "")
        return state

    def saved(self) -> State:
        return load_state(self.store, self.thread, self.ranker) or State()

    def _ask_model(self, turns: Sequence[Turn], state: State) -> ModelNotes:
        return read_by_model(self.model, turns, state.narrative) if self.model else ModelNotes(state.narrative)

    def _advanced(self, state: State, turns: Sequence[Turn], notes: ModelNotes, task: str = "") -> State:
        state = advanced(replace(state, narrative=notes.narrative), turns, self.bounds, self.ranker, task)
        return replace(state, warnings=(*dict.fromkeys(notes.warnings), *state.warnings))


def load_state(store: Store, thread: str | None, ranker: Ranker) -> State | None:
    """A thread's state, up to date with its last request, or None if the store has no such thread."""
    loaded = _load(store, thread)
    return loaded.record.state(ranker) if loaded else None


def goal_of(store: Store, thread: str) -> str:
    loaded = _load(store, thread)
    return loaded.record.goal if loaded else ""


def _load(store: Store, thread: str | None) -> _Row | None:
    row = None if thread is None else threads.load(store, thread)
    return _Row(decode(row[0], _Record), *row) if row else None
