"""A task in the store: what was fixed when it started, and its history, which only grows."""

import time
from dataclasses import dataclass, field

import msgspec

from cogc.compiler.handles import Original
from cogc.conversation.history.messages import Json
from cogc.conversation.plan.journal import decode, encode
from cogc.errors import UnknownHandleError
from cogc.store.database import LIVE_SECONDS
from cogc.store.handles import is_held
from cogc.store.store import Store
from cogc.store.worker import extend_task, load_task
from cogc.worker.persona import Persona

_ENDED_EARLY = "[cogc: this turn ended without an answer]"
_INTERRUPTED = "Error: the run was interrupted, so this call may or may not have taken effect."


@dataclass(frozen=True)
class TaskStore(Store):
    """The store as one task sees it. Handles are not secret, so `get` returns only what this task holds."""

    task: str = ""

    @classmethod
    def of(cls, store: Store, task: str) -> "TaskStore":
        return cls(store.database, store.tenant, store.cap_bytes, task)

    def put(self, original: Original) -> str:
        with self.transaction(write=True):
            self.keep_alive(name := super().put(original))
        return name

    def get(self, name: str) -> Original:
        if not is_held(self, name, self.task):
            raise UnknownHandleError(f"no handle {name} in this task; check its spelling")
        return super().get(name)

    def keep_alive(self, *names: str) -> None:
        """Protect these originals from eviction, and renew the hold on all that the task already has."""
        self.hold(names, holder=self.task, until=time.time() + LIVE_SECONDS)


class Start(msgspec.Struct, frozen=True):
    persona: Persona
    goal: str
    folder: str


@dataclass
class Task:
    """A task and its messages. These are in OpenAI Chat form, with extra fields that `turn.py` does not send."""

    store: TaskStore
    start: Start
    messages: list[Json] = field(default_factory=list)
    saved_rows: int = 0

    @classmethod
    def load(cls, store: TaskStore) -> "Task | None":
        rows = [decode(body, dict) for body in load_task(store, store.task)]
        return cls(store, msgspec.convert(rows[0], Start), rows[1:], len(rows)) if rows else None

    def add(self, message: Json) -> None:
        """Append a message, and store it with all before it that are not yet stored."""
        self.messages.append(message)
        rows = [self.start, *self.messages]
        new = [encode(row) for row in rows[self.saved_rows :]]
        with self.store.transaction(write=True):
            extend_task(self.store, self.store.task, self.saved_rows, new)
            self.store.keep_alive()
        self.saved_rows = len(rows)

    def close_turn(self) -> None:
        """Add the results and reply that an interrupted turn lacks. No call is rerun, as it may have taken effect."""
        if not self.messages or self.is_answered:
            return
        last = max(n for n, message in enumerate(self.messages) if message["role"] == "assistant")
        for call in self.messages[last]["tool_calls"][len(self.messages) - last - 1 :]:
            self.messages.append(
                {"role": "tool", "tool_call_id": call["id"], "content": _INTERRUPTED, "is_error": True}
            )
        self.messages.append({"role": "assistant", "content": _ENDED_EARLY})

    @property
    def is_answered(self) -> bool:
        return self.messages[-1]["role"] == "assistant" and "tool_calls" not in self.messages[-1]
