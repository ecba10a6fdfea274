"""Queries about handles that do not load their content."""

import time
from collections.abc import Collection

from cogc.store.store import Store, select, select_value


def missing_originals(store: Store, names: Collection[str]) -> set[str]:
    """Those of the names that cannot be expanded."""
    query = "SELECT name FROM originals WHERE tenant = ? AND fate = '' AND name IN"
    return set(names).difference(name for (name,) in select(store, query, among=list(names)))


def is_held(store: Store, name: str, holder: str) -> bool:
    return bool(select(store, "SELECT name FROM holds WHERE tenant = ? AND holder = ? AND name = ?", holder, name))


def origin_of(store: Store, name: str) -> str | None:
    """The call that produced an original, if that was recorded. None if the name is unknown."""
    return select_value(store, "SELECT origin FROM originals WHERE tenant = ? AND name = ?", name)


def note_name(store: Store, name: str) -> None:
    """Record a name with no content, so that it does not count as missing. It is for plans that are never sent."""
    sql = (
        "INSERT INTO originals VALUES (?, ?, ?, '', '', ?, ?) ON CONFLICT (tenant, name) "
        "DO UPDATE SET fate = '', used_at = excluded.used_at, content = excluded.content"
    )
    with store.transaction(write=True) as db:
        db.run(sql, store.tenant, name, name, time.time(), b"")
