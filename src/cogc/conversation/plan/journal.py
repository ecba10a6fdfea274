"""The journal of what was sent, keyed by tenant and by the hash of a history.

A request's row holds only what it added to the plan of the request before it. A rewrite's row holds a whole plan, so
a lookup never reads further back than the last rewrite. The first writer wins.
"""

import contextlib
import time
import zlib
from typing import Any, TypeVar

import msgspec

from cogc.compiler.handles import Original, names_in
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Edit, Readable
from cogc.conversation.preamble.preamble import Shortened
from cogc.conversation.state.state import State
from cogc.errors import CogcError, StoreError
from cogc.store.conversations import JournalRow, add_plan, plans_of, state_of
from cogc.store.database import LIVE_SECONDS, RECENT_SECONDS
from cogc.store.handles import missing_originals
from cogc.store.store import Store
from cogc.store.upkeep import drop_broken_journals
from cogc.text.strings import dump_json, load_json

T = TypeVar("T")

# The last request is nearly always a few messages back, so the first query looks up only `_FIRST_LOOK` prefixes.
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
    # The user message that shares the checkpoint's turn.
    carried: int | None
    # The system messages that are kept from before the cut.
    pinned: tuple[int, ...]
    archives: tuple[Archive, ...]
    # Messages from before the cut that follow the checkpoint, such as a call that is still running.
    held: tuple[int, ...] = ()


class Plan(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to turn the first `length` messages of a history into a request."""

    length: int = 0
    # What the budget left for the turns, after the leading system text and the tools.
    budget: int = 0
    edits: dict[int, Edit] = {}
    fold: Fold | None = None
    # Messages before this index go without their signed thinking, which an edit before them made invalid.
    unsigned: int = 0
    # The length of the history at the last rewrite (`since`), and at the request before this one (`previous`).
    since: int = 0
    previous: int = 0
    # What the user was told when the plan was made, which a retry is told again.
    warnings: tuple[str, ...] = ()
    # When the request was made, in seconds. The next one uses it to tell whether the cache has expired.
    at: float | None = None
    # How many leading messages were still in the provider's cache after the last rewrite.
    unchanged: int = 0
    # The message before this index gets a cache marker, as the next rewrite will probably start at it. 0 for none.
    anchor: int = 0
    # Whether `BRIDGE` is sent with "type": "message" in the Responses format. It is False in older journals.
    is_bridge_typed: bool = False
    # What is sent in place of the system text and the tools. It changes only at a rewrite, or if the client's does.
    preamble: Shortened | None = None

    @property
    def is_rewrite(self) -> bool:
        return self.since == self.length > 0

    @property
    def has_new_preamble(self) -> bool:
        return self.preamble is not None and self.preamble.since == self.length

    def is_removed(self, index: int) -> bool:
        return index in self.edits and self.edits[index].removed

    def with_edit(self, index: int, edit: Edit) -> "Plan":
        return msgspec.structs.replace(self, edits=self.edits | {index: edit})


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
    """Reads and records plans. The store is authoritative; the copy in memory saves reads and covers an outage."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # The last plan that was sent, with the hash of its history.
        self._last = Plan(), b""
        # The length and hash of the last history whose new turns were sent unedited. The store may have missed it.
        self._sent_raw = 0, b""
        self._resumed_at = 0.0

    def latest(self, history: History, *, commit: bool = True) -> Plan:
        """The plan of the longest prefix of the history that was ever sent, or an empty one.

        Turns that went out raw while the store was down enter the journal now, so that they stay raw.
        """
        plan, (length, digest) = self._stored(history), self._sent_raw
        if commit and plan.length and time.time() - max(plan.at or 0, self._resumed_at) > RECENT_SECONDS:
            plan = self._resumed(history)
        if plan.length >= length or not history.begins_with(length, digest):
            return self._remember(history, plan)
        plan = _extended(plan, length)
        return self.commit(history, plan) if commit else plan

    def commit(self, history: History, plan: Plan, state: State | None = None, *, refit: bool = False) -> Plan:
        """Record a plan and return it, or return the one that another writer recorded first.

        Only a refit replaces a recorded plan: one to a smaller budget, or one for another preamble.
        """
        prefix, opening = (history.digests[length].hex() for length in (plan.length, history.opening))
        row = JournalRow(
            prefix, opening, plan.length, plan.budget, encode(_row(plan)), encode(state) if state else None
        )
        shown = _names_shown(history, range(plan.previous, plan.length))
        with self._store.transaction(write=True):
            self._hold(history, *shown.difference(missing_originals(self._store, shown)))
            is_first = add_plan(self._store, row, refit=refit, force=refit and plan.preamble != self._last[0].preamble)
        return self._remember(history, plan if is_first else self._stored(history))

    def fall_back(self, history: History, *, commit: bool) -> Plan:
        """A plan that sends earlier turns as before and new ones unedited. It is journalled, so later turns keep it."""
        plan = self._remembered(history)
        with contextlib.suppress(CogcError):
            plan = max(self.latest(history, commit=commit), plan, key=lambda each: each.length)
        if plan.length < len(history):
            plan = _extended(plan, len(history))
            with contextlib.suppress(StoreError):
                plan = self.commit(history, plan) if commit else plan
        if commit:
            self._sent_raw = len(history), history.digests[-1]
        return self._remember(history, plan)

    def keep(self, history: History, original: Original) -> str:
        """Store an original and hold it at once. Otherwise a full store would evict it to fit the next one."""
        with self._store.transaction(write=True):
            name = self._store.put(original)
            self._hold(history, name)
        return name

    def _resumed(self, history: History) -> Plan:
        """Hold an idle conversation's originals again. If one was evicted meanwhile, the plan is an empty one."""
        with self._store.transaction(write=True) as db:
            drop_broken_journals(db)
            self._hold(history)
        self._resumed_at = time.time()
        return self._stored(history)

    def _hold(self, history: History, *names: str) -> None:
        """Protect these originals, and the conversation's earlier ones, from eviction for `LIVE_SECONDS`."""
        self._store.hold(names, holder=history.digests[history.opening].hex(), until=time.time() + LIVE_SECONDS)

    def _remember(self, history: History, plan: Plan) -> Plan:
        self._last = plan, history.digests[plan.length]
        return plan

    def _remembered(self, history: History) -> Plan:
        plan, digest = self._last
        return plan if history.begins_with(plan.length, digest) else Plan()

    def _stored(self, history: History) -> Plan:
        end, look = len(history), _FIRST_LOOK
        while end > 0:
            if rows := self._rows(history, range(max(1, end - look + 1), end + 1)):
                row, known = decode(rows[max(rows)], Plan), self._remembered(history)
                return known if row == _row(known) else self._assemble(history, row)
            end, look = end - look, _LOOK
        return Plan()

    def _assemble(self, history: History, last: Plan) -> Plan:
        rows = self._rows(history, range(max(1, last.since), last.length))
        edits, preamble, link = dict(last.edits), last.preamble, last
        while link.previous and not link.is_rewrite:
            if link.previous not in rows:
                return Plan()
            link = decode(rows[link.previous], Plan)
            edits, preamble = link.edits | edits, preamble or link.preamble
        return msgspec.structs.replace(last, edits=edits, fold=link.fold, unsigned=link.unsigned, preamble=preamble)

    def _rows(self, history: History, lengths: range) -> dict[int, bytes]:
        return plans_of(self._store, [history.digests[length].hex() for length in lengths])

    def state_at(self, history: History, length: int) -> State:
        """The state that was recorded with a checkpoint, or an empty one."""
        stored = state_of(self._store, history.digests[length].hex()) if length else None
        return decode(stored, State) if stored else State()


def _names_shown(history: History, indices: range) -> set[str]:
    """The possible handles already in these messages, such as those from a hook, the MCP server or `cogc run`."""
    texts = (part.text for index in indices for part in history.messages[index].parts if isinstance(part, Readable))
    return {name for text in texts for rest in text.split("expand ")[1:] for name in names_in(rest.partition("]")[0])}


def _row(plan: Plan) -> Plan:
    """What is stored of a plan: all of a rewrite, and otherwise only what it added."""
    if plan.is_rewrite:
        return plan
    new = {index: plan.edits[index] for index in range(plan.previous, plan.length) if index in plan.edits}
    preamble = plan.preamble if plan.has_new_preamble or not plan.previous else None
    return msgspec.structs.replace(plan, edits=new, fold=None, unsigned=0, preamble=preamble)


def _extended(plan: Plan, length: int) -> Plan:
    """The plan extended to `length` with unedited messages. Its time is cleared, since that is not known for them."""
    return msgspec.structs.replace(plan, length=length, previous=plan.length, warnings=(), at=None)
