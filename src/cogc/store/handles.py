"""Questions about handles that need none of their content."""

import time
from collections.abc import Collection

from cogc.store.database import rows_among
from cogc.store.store import Store, select, select_value


def missing_originals(store: Store, names: Collection[str]) -> set[str]:
    """Those of the names that cannot be expanded."""
    query = "SELECT name FROM originals WHERE tenant = ? AND fate = '' AND name IN"
    with store.transaction() as db:
        return set(names).difference(name for (name,) in rows_among(db, query, store.tenant, keys=list(names)))


def is_held(store: Store, name: str, holder: str) -> bool:
    return bool(select(store, "SELECT name FROM holds WHERE tenant = ? AND holder = ? AND name = ?", holder, name))


def origin_of(store: Store, name: str) -> str | None:
    """The call that produced an original, if that was recorded. None if the name is unknown."""
    return select_value(store, "SELECT origin FROM originals WHERE tenant = ? AND name = ?", name)


def note_name(store: Store, name: str) -> None:
    """Record a name with no content, so that it does not count as missing. It is for plans that are never sent."""
    insert = "INSERT INTO originals VALUES (?, ?, ?, '', '', ?, ?) ON CONFLICT DO NOTHING"
    with store.transaction(write=True) as db:
        db.run(insert, store.tenant, name, name, time.time(), b"")
