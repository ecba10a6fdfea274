"""The store, as one tenant sees it."""

import random
import time
import zlib
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from os import PathLike
from typing import Any

from cogc.compiler.handles import NAME_LENGTH, Handle, Original
from cogc.errors import InputError, PurgedHandleError, StoreError, UnknownHandleError
from cogc.store import purge, upkeep
from cogc.store.database import DEFAULT_CAP_BYTES, Database, rows_among
from cogc.store.schema import connect
from cogc.store.tables import SLICE, pack_sources, unpack_sources
from cogc.text.secrets import redact
from cogc.text.strings import dump_json, load_json

DEFAULT_TENANT = "default"
# Measuring a store reads all its rows, so it is done only about this many times for each `cap_bytes` written.
_CHECKS_PER_CAP = 100
_JOURNAL_ROW_BYTES = 500
_LONGEST_ORIGIN = 300
# A tenant keeps this many events of each kind, about 25 MB. Older ones are trimmed about once in _EVENTS_PER_CHECK.
KEPT_EVENTS, _EVENTS_PER_CHECK = 100_000, 1000


@dataclass(frozen=True)
class Store:
    """Where originals, conversations, memory and figures are kept, as one tenant sees it. Threads may share one.

    Attributes:
        database: The SQLite or PostgreSQL database. Use `Store.open` to get one.
        tenant: Whose rows this object reads and writes.
        cap_bytes: The size above which the least recently used content is evicted.

    Example:
        >>> store = cogc.Store.open("store").scoped("acme")
        >>> store.info().originals
        0
    """

    database: Database
    tenant: str = DEFAULT_TENANT
    cap_bytes: int = DEFAULT_CAP_BYTES

    @classmethod
    def open(cls, location: str | PathLike[str], *, cap_bytes: int = DEFAULT_CAP_BYTES) -> "Store":
        """Open a store, creating or migrating it as needed.

        Args:
            location: A folder, or a `postgresql://` URL.
            cap_bytes: The size cap, for all tenants together.

        Raises:
            StoreError: It cannot be opened, is damaged, or was written by a newer cogc.
            MissingExtraError: It is a PostgreSQL URL, and the extra `postgres` is not installed.
        """
        return cls(connect(location), cap_bytes=cap_bytes)

    def scoped(self, tenant: str) -> "Store":
        """The same store, as another tenant sees it.

        Args:
            tenant: Any name. Tenants never see each other's rows.
        """
        return replace(self, tenant=tenant)

    def transaction(self, *, write: bool = False) -> AbstractContextManager[Database]:
        """A transaction on the database, for cogc's own modules. It is all or nothing.

        Args:
            write: Whether it will write. Writers take turns.
        """
        return self.database.transaction(write=write)

    def close(self) -> None:
        """Close the connection, which all of this store's tenants share."""
        self.database.close()

    def put(self, original: Original) -> str:
        """Keep an original, and return its name: the shortest prefix of its hash that names nothing else.

        Args:
            original: The sources, exactly as they came in.
        """
        # Compressing a large original is slow, so first check whether it is already stored.
        if sum(len(source.text) for source in original.sources) > SLICE:
            name = self._name_for(original.digest)
            with self.transaction(write=True) as db:
                if self._touch(db, name):
                    return name
        content = pack_sources(original.sources)
        with self.transaction(write=True) as db:
            if self._touch(db, name := self._name_for(original.digest)):
                return name
            db.run(
                "INSERT INTO originals VALUES (?, ?, ?, ?, '', ?, ?) ON CONFLICT (tenant, name) "
                "DO UPDATE SET fate = '', used_at = excluded.used_at, content = excluded.content",
                *(self.tenant, name, original.digest, _safe_to_keep(original.origin), time.time(), content),
            )
            # Check the cap at random, more often for larger content. The hash is the random number, so that short-lived
            # processes need no shared counter.
            if int(original.digest[-8:], 16) / 16**8 < len(content) * _CHECKS_PER_CAP / self.cap_bytes:
                upkeep.evict(self.database, self.cap_bytes, sparing=(self.tenant, name))
        return name

    def get(self, name: str) -> Original:
        """The original of that name. `cogc.expand` is the usual way to read one, and has the same errors.

        Args:
            name: A handle without its source or range.
        """
        origin, fate, content = self._find(name)
        if content is None:
            again = f"; it came from {origin}, so repeat that" if origin else ""
            raise PurgedHandleError(f"the content of handle {name} was {fate}, and retrying will not help{again}")
        # A full disk must not keep anything from being read.
        with suppress(StoreError), self.transaction(write=True) as db:
            self._touch(db, name)
        try:
            return Original(unpack_sources(content), origin)
        except zlib.error as error:
            raise StoreError(f"the store at {self.database.location} is corrupt at handle {name}; purge it") from error

    def hold(self, names: Iterable[str], *, holder: str, until: float) -> None:
        """Keep originals from eviction for a time, together with all that their holder already has.

        Args:
            names: The originals' names.
            holder: Who needs them, such as a conversation.
            until: The end of the hold, in the seconds of `time.time()`.
        """
        with self.transaction(write=True) as db:
            times = until, time.time()
            # One request may hold many originals in turn, so what was renewed within the second is not written again.
            renew = "UPDATE holds SET until = ?, used_at = ? WHERE tenant = ? AND holder = ? AND ABS(until - ?) > 1"
            db.run(renew, *times, self.tenant, holder, until)
            db.insert("holds", *((self.tenant, holder, name, *times) for name in names))

    def info(self) -> upkeep.StoreInfo:
        """The store's location and size, and how many rows of each kind the tenant has."""
        return upkeep.describe(self.database, self.tenant, self.cap_bytes)

    def purge(
        self, handle: str | None = None, *, older_than: timedelta | None = None, memory: bool = False
    ) -> dict[str, int]:
        """Erase originals for good, with all that was derived from them. With no argument, erase all but memory.

        Args:
            handle: Erase only this original, and the copies of its text that conversations made.
            older_than: Erase only what has not been used for this long.
            memory: Erase the memory too, so that nothing of the tenant is left.

        Returns:
            How many rows are gone, by table.

        Raises:
            InputError: More than one argument is given, or the handle is unknown.
            StoreError: The store is read-only.
        """
        if [handle is not None, older_than is not None, memory].count(True) > 1:
            raise InputError("purge takes one of a handle, an age and memory, not several")
        with self.database.erasing():
            if handle is not None:
                # A mistyped handle must not pass for a purged one.
                self._find(name := Handle.parse(handle).name)
                gone = purge.purge_one(self.database, self.tenant, name)
            elif older_than is not None:
                gone = purge.purge_unused(self.database, self.tenant, time.time() - older_than.total_seconds())
            else:
                gone = purge.purge_all(self.database, self.tenant, memory=memory)
            self.database.scrub()
        return dict(+gone)

    def record(self, kind: str, **fields: Any) -> None:
        """Add to the figures behind `cogc stats`.

        Args:
            kind: What happened, such as a request or a handoff.
            fields: Counts and names, and never content.
        """
        with self.transaction(write=True) as db:
            db.insert("events", (self.tenant, kind, time.time(), dump_json(fields)))
            if random.random() < 1 / _EVENTS_PER_CHECK:
                upkeep.trim_events(db, self.tenant, kind, KEPT_EVENTS)
            # A proxy that stores no original still adds to its journal with every request, so check the cap here too.
            if random.random() < _JOURNAL_ROW_BYTES * _CHECKS_PER_CAP / self.cap_bytes:
                upkeep.evict(self.database, self.cap_bytes)

    def events(self, kind: str) -> list[dict[str, Any]]:
        """The newest recorded figures, oldest first.

        Args:
            kind: The kind that they were recorded under.
        """
        query = "SELECT fields FROM events WHERE tenant = ? AND kind = ? ORDER BY at DESC LIMIT ?"
        return [load_json(fields) for (fields,) in reversed(select(self, query, kind, KEPT_EVENTS))]

    def _name_for(self, digest: str) -> str:
        for length in range(NAME_LENGTH, len(digest)):
            taken = select_value(self, "SELECT digest FROM originals WHERE tenant = ? AND name = ?", digest[:length])
            if taken in (None, digest):
                return digest[:length]
        return digest

    def _touch(self, db: Database, name: str) -> bool:
        """Note that an original is in use. False if its content is not stored."""
        update = "UPDATE originals SET used_at = ? WHERE tenant = ? AND name = ? AND fate = ''"
        return db.run(update, time.time(), self.tenant, name) > 0

    def _find(self, name: str) -> tuple[Any, ...]:
        if rows := select(self, "SELECT origin, fate, content FROM originals WHERE tenant = ? AND name = ?", name):
            return rows[0]
        raise UnknownHandleError(f"no handle {name} in the store; check its spelling")


def select(store: Store, query: str, *parameters: Any, among: Sequence[str] | None = None) -> list[tuple[Any, ...]]:
    """Run a query whose first parameter is the tenant. If it ends in `IN`, `among` gives the values for that list."""
    with store.transaction() as db:
        if among is None:
            return db.rows(query, store.tenant, *parameters)
        return list(rows_among(db, query, store.tenant, *parameters, keys=among))


def insert(store: Store, table: str, *rows: Sequence[Any]) -> None:
    """Add rows, putting the tenant in front of each. A row whose key already exists is skipped."""
    with store.transaction(write=True) as db:
        db.insert(table, *((store.tenant, *row) for row in rows))


def select_value(store: Store, query: str, *parameters: Any) -> Any | None:
    """The first value that `select` gives, or None if there are no rows."""
    return rows[0][0] if (rows := select(store, query, *parameters)) else None


def _safe_to_keep(origin: str) -> str:
    """An origin is kept after a purge, so it is redacted and cut short. A text column takes no NUL or surrogate."""
    return redact(origin)[:_LONGEST_ORIGIN].replace("\0", " ").encode("utf-8", "replace").decode()
