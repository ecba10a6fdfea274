"""The rows of conversations: the journal of what was sent, and what was learned of each tool."""

import time
import zlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from cogc.store.store import Store, select, select_value


class JournalRow(NamedTuple):
    # The hash of the request's history.
    prefix: str
    # The hash of the history's first messages. All the rows of one conversation share it.
    opening: str
    length: int
    budget: int
    plan: bytes
    state: bytes | None


def add_plan(store: Store, row: JournalRow, *, refit: bool, force: bool = False) -> bool:
    """Record a plan, and return whether it was written.

    An existing plan is replaced only by a `refit`, and then only if its budget was larger or `force` is set.
    """
    replacing = "UPDATE SET budget = excluded.budget, plan = excluded.plan, state = excluded.state, at = excluded.at"
    if not force:
        replacing += " WHERE excluded.budget < journal.budget"
    sql = "INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (tenant, prefix) DO "
    with store.transaction(write=True) as db:
        return db.run(sql + (replacing if refit else "NOTHING"), store.tenant, *row, time.time()) > 0


def plans_of(store: Store, prefixes: Sequence[str]) -> dict[int, bytes]:
    """The recorded plans of these histories, by their length."""
    sql = "SELECT length, plan FROM journal WHERE tenant = ? AND prefix IN"
    return dict(select(store, sql, among=prefixes))


def state_of(store: Store, prefix: str) -> bytes | None:
    return select_value(store, "SELECT state FROM journal WHERE tenant = ? AND prefix = ?", prefix)


def drop_journals_showing(store: Store, entry_ids: Collection[str]) -> None:
    """Delete the journal of each conversation that was shown one of these memory entries.

    A plan is compressed JSON that lists their ids. Such a conversation is planned anew, at one cache miss.
    """
    if not entry_ids:
        return
    quoted = [f'"{name}"'.encode() for name in entry_ids]
    with store.transaction(write=True) as db:
        for (opening,) in db.rows("SELECT DISTINCT opening FROM journal WHERE tenant = ?", store.tenant):
            rows = db.rows("SELECT plan FROM journal WHERE tenant = ? AND opening = ?", store.tenant, opening)
            if any(_may_hold(plan, quoted) for (plan,) in rows):
                db.run("DELETE FROM journal WHERE tenant = ? AND opening = ?", store.tenant, opening)


def _may_hold(plan: bytes, strings: Sequence[bytes]) -> bool:
    try:
        text = zlib.decompress(plan)
    except zlib.error:
        return True
    return any(each in text for each in strings)


def plan_of_receipt(store: Store, receipt: str) -> bytes | None:
    """The recorded plan of a request. `receipt` is the request's `Fitted.id`, the start of its history's hash."""
    sql = "SELECT plan FROM journal WHERE tenant = ? AND prefix BETWEEN ? AND ?"
    return select_value(store, sql, receipt, receipt.ljust(64, "f")) if receipt else None


class ToolRoom(Struct, frozen=True):
    """What was learned of one tool.

    `room` multiplies the token quota of its results. `results` counts those that were over the usual quota, and
    `expanded` those that the model then expanded.
    """

    tool: str
    room: float = 1.0
    results: int = 0
    expanded: int = 0


_ROOMS = "SELECT tool, room, results, expanded FROM tool_rooms WHERE tenant = ?"


def tool_room(store: Store, tool: str) -> ToolRoom:
    rows = select(store, f"{_ROOMS} AND tool = ?", tool)
    return ToolRoom(*rows[0]) if rows else ToolRoom(tool)


def save_tool_room(store: Store, room: ToolRoom) -> None:
    with store.transaction(write=True) as db:
        db.run("DELETE FROM tool_rooms WHERE tenant = ? AND tool = ?", store.tenant, room.tool)
        db.insert("tool_rooms", (store.tenant, *astuple(room), time.time()))


def tool_rooms(store: Store) -> list[ToolRoom]:
    """What a tenant has learned of each tool, the largest factor first."""
    # An older store that cannot be written has not been migrated.
    if "tool_rooms" not in store.database.tables():
        return []
    return [ToolRoom(*row) for row in select(store, f"{_ROOMS} ORDER BY room DESC, tool")]


def reset_tool_rooms(store: Store) -> int:
    """Forget what a tenant has learned, and return for how many tools."""
    with store.transaction(write=True) as db:
        return db.run("DELETE FROM tool_rooms WHERE tenant = ?", store.tenant)
