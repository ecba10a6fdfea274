"""The journal of what was sent, keyed by tenant and by the hash of a history.

A request's row holds only what it added to the plan of the request before it. A checkpoint's row holds a whole plan,
so a lookup never reads further back than the last checkpoint. The first writer wins.
"""

import contextlib
import time
import zlib
from collections.abc import Collection
from typing import Any, TypeVar

import msgspec

from cogc.conversation.history import History
from cogc.conversation.messages import Edit
from cogc.conversation.state import State
from cogc.errors import StoreError
from cogc.store.store import Store
from cogc.text.strings import dump_json, load_json

T = TypeVar("T")

# The last request is nearly always within a few messages, so the first look is short.
_FIRST_LOOK, _LOOK = 8, 500


class Archive(msgspec.Struct, frozen=True, array_like=True):
    """The stored original of the messages from `start` up to `end`."""

    start: int
    end: int
    characters: int
    handle: str


class Fold(msgspec.Struct, frozen=True):
    """A checkpoint, which stands for the messages between the opening and `cut`."""

    opening: int
    cut: int
    text: str
    # The user message that shares the checkpoint's turn, and the system messages that are kept from before the cut.
    carried: int | None
    pinned: tuple[int, ...]
    archives: tuple[Archive, ...]
    # The messages that the checkpoint quotes, which the next one reads again however old they are.
    quoted: tuple[int, ...]


class Plan(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to turn the first `length` messages of a history into a request."""

    length: int = 0
    # What the budget left for the turns, after the leading system text and the tools.
    budget: int = 0
    edits: dict[int, Edit] = {}
    fold: Fold | None = None
    # Messages before this index go without their signed thinking, which an edit before them made invalid.
    unsigned: int = 0
    # The length of the history at the last checkpoint, and at the request before this one.
    since: int = 0
    previous: int = 0
    # What the user was told when the plan was made, which a retry is told again.
    warnings: tuple[str, ...] = ()

    @property
    def is_checkpoint(self) -> bool:
        return self.since == self.length > 0


def encode(value: Any) -> bytes:
    """Compressed JSON. msgspec is several times faster, but cannot hold a lone surrogate."""
    try:
        return zlib.compress(msgspec.json.encode(value), 1)
    except UnicodeEncodeError:
        return zlib.compress(dump_json(msgspec.to_builtins(value, str_keys=True)), 1)


def decode(data: bytes, kind: type[T]) -> T:
    try:
        text = zlib.decompress(data)
        with contextlib.suppress(UnicodeDecodeError, msgspec.DecodeError):
            return msgspec.json.decode(text, type=kind)
        return msgspec.convert(load_json(text), kind, str_keys=True)
    except (zlib.error, ValueError, msgspec.ValidationError) as error:
        raise StoreError(
            f"a conversation's record in the store is corrupt, or from a newer cogc ({error}); "
            "upgrade cogc, or purge the store"
        ) from error


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store

    def latest(self, history: History) -> Plan:
        """The plan of the longest prefix of the history that was ever sent, or an empty one."""
        end, look = len(history), _FIRST_LOOK
        while end > 0:
            if rows := self._rows(history, range(max(1, end - look + 1), end + 1)):
                return self._assemble(history, decode(rows[max(rows)], Plan))
            end, look = end - look, _LOOK
        return Plan()

    def _assemble(self, history: History, last: Plan) -> Plan:
        rows = self._rows(history, range(max(1, last.since), last.length))
        edits, link = dict(last.edits), last
        while link.previous and not link.is_checkpoint:
            if link.previous not in rows:
                return Plan()
            link = decode(rows[link.previous], Plan)
            edits = link.edits | edits
        return msgspec.structs.replace(last, edits=edits, fold=link.fold, unsigned=link.unsigned)

    def _rows(self, history: History, lengths: range) -> dict[int, bytes]:
        found: dict[int, bytes] = {}
        with self._store.transaction() as db:
            for start in range(0, len(lengths), _LOOK):
                keys = [history.digests[length].hex() for length in lengths[start : start + _LOOK]]
                marks = ", ".join("?" * len(keys))
                sql = f"SELECT length, plan FROM journal WHERE tenant = ? AND prefix IN ({marks})"
                found.update(db.rows(sql, self._store.tenant, *keys))
        return found

    def commit(self, history: History, plan: Plan, state: State | None, *, refit: bool = False) -> bool:
        """Record a plan, unless another writer already has. Only a refit to a smaller budget replaces one."""
        row = plan
        if not plan.is_checkpoint:
            new = {index: edit for index, edit in plan.edits.items() if index >= plan.previous}
            row = msgspec.structs.replace(plan, edits=new, fold=None, unsigned=0)
        replacing = (
            "UPDATE SET budget = excluded.budget, plan = excluded.plan, state = excluded.state, at = excluded.at "
            "WHERE excluded.budget < journal.budget"
        )
        with self._store.transaction(write=True) as db:
            return (
                db.run(
                    "INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (tenant, prefix) "
                    f"DO {replacing if refit else 'NOTHING'}",
                    *(self._store.tenant, history.digests[plan.length].hex(), history.digests[history.opening].hex()),
                    *(plan.length, plan.budget, encode(row), state and encode(state), time.time()),
                )
                > 0
            )

    def state_at(self, history: History, length: int) -> State:
        """The state that was recorded with a checkpoint, or an empty one."""
        if not length:
            return State()
        with self._store.transaction() as db:
            sql = "SELECT state FROM journal WHERE tenant = ? AND prefix = ?"
            rows = db.rows(sql, self._store.tenant, history.digests[length].hex())
        return decode(rows[0][0], State) if rows and rows[0][0] else State()


def drop_journals_showing(store: Store, entry_ids: Collection[str]) -> None:
    """A conversation that was shown one of these entries is planned anew at its next turn, at one cache miss."""
    if not (gone := set(entry_ids)):
        return
    with store.transaction(write=True) as db:
        for (opening,) in db.rows("SELECT DISTINCT opening FROM journal WHERE tenant = ?", store.tenant):
            rows = db.rows("SELECT plan FROM journal WHERE tenant = ? AND opening = ?", store.tenant, opening)
            edits = (edit for (plan,) in rows for edit in decode(plan, Plan).edits.values())
            if any(gone.intersection(edit.recalled) for edit in edits):
                db.run("DELETE FROM journal WHERE tenant = ? AND opening = ?", store.tenant, opening)
