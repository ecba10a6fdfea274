"""The store, as one tenant sees it."""

import random
import time
import zlib
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from os import PathLike
from typing import Any

from cogc.compiler.handles import NAME_LENGTH, Handle, Original
from cogc.compiler.sources import Source
from cogc.errors import InputError, PurgedHandleError, StoreError, UnknownHandleError
from cogc.store import upkeep
from cogc.store.database import DEFAULT_CAP_BYTES, Database, Transaction
from cogc.store.schema import connect
from cogc.text.secrets import redact
from cogc.text.strings import dump_json, load_json

DEFAULT_TENANT = "default"
_SLICE = 1 << 20
# Measuring a store reads all its rows, so it is done about this many times while a cap's worth is written.
_CHECKS_PER_CAP = 100
_JOURNAL_ROW_BYTES = 500
_LONGEST_ORIGIN = 300
# The figures that a tenant keeps of each kind: about 25 MB. The older are dropped about once in the second number.
KEPT_EVENTS, _EVENTS_PER_CHECK = 100_000, 1000


@dataclass(frozen=True)
class Store:
    """Originals and figures. Other tables have a module each, which takes a store. Safe to share between threads."""

    database: Database
    tenant: str = DEFAULT_TENANT
    cap_bytes: int = DEFAULT_CAP_BYTES

    @classmethod
    def open(cls, location: str | PathLike[str], *, cap_bytes: int = DEFAULT_CAP_BYTES) -> "Store":
        """The store in a folder or at a `postgresql://` URL, created or migrated as needed."""
        return cls(connect(location), cap_bytes=cap_bytes)

    def scoped(self, tenant: str) -> "Store":
        return replace(self, tenant=tenant)

    def transaction(self, *, write: bool = False) -> AbstractContextManager[Transaction]:
        return self.database.transaction(write=write)

    def close(self) -> None:
        self.database.close()

    def put(self, original: Original) -> str:
        """Keep an original, and return its name: the shortest prefix of its hash that names nothing else."""
        # Compressing a repository takes longer than all the rest of a second compile.
        if sum(len(source.text) for source in original.sources) > _SLICE:
            with self.transaction(write=True) as db:
                if self._touch(name := self._name_for(original.digest, db), db):
                    return name
        content = _compressed(original)
        with self.transaction(write=True) as db:
            name = self._name_for(original.digest, db)
            if self._touch(name, db):
                return name
            db.run(
                "INSERT INTO originals VALUES (?, ?, ?, ?, '', ?, ?) ON CONFLICT (tenant, name) "
                "DO UPDATE SET fate = '', used_at = excluded.used_at, content = excluded.content",
                *(self.tenant, name, original.digest, _safe_to_keep(original.origin), time.time(), content),
            )
            # The hash stands in for a dice roll, so that short-lived processes need share no counter.
            if int(original.digest[-8:], 16) / 16**8 < len(content) * _CHECKS_PER_CAP / self.cap_bytes:
                upkeep.evict(self.database, self.cap_bytes, sparing=(self.tenant, name))
        return name

    def get(self, name: str) -> Original:
        origin, fate, content = self._find(name)
        if content is None:
            again = f"; it came from {origin}, so repeat that" if origin else ""
            raise PurgedHandleError(f"the content of handle {name} was {fate}, and retrying will not help{again}")
        # A full disk must not keep anything from being read.
        with suppress(StoreError), self.transaction(write=True) as db:
            self._touch(name, db)
        try:
            return Original(tuple(Source(*source) for source in load_json(zlib.decompress(content))), origin)
        except zlib.error as error:
            raise StoreError(f"the store at {self.database.location} is corrupt at handle {name}; purge it") from error

    def hold(self, names: Iterable[str], *, holder: str, until: float) -> None:
        """Keep these originals, and all that the holder already has, from eviction until a time (as `time.time()`)."""
        with self.transaction(write=True) as db:
            times = until, time.time()
            db.run(
                "UPDATE holds SET until = ?, used_at = ? WHERE tenant = ? AND holder = ?", *times, self.tenant, holder
            )
            db.run_many(
                "INSERT INTO holds VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                [(self.tenant, holder, name, *times) for name in names],
            )

    def info(self) -> upkeep.StoreInfo:
        return upkeep.describe(self.database, self.tenant, self.cap_bytes)

    def purge(
        self, handle: str | None = None, *, older_than: timedelta | None = None, memory: bool = False
    ) -> dict[str, int]:
        """Erase one original, those unused for a time, or all; and whatever was derived. Counts rows by table.

        Memory is the user's lasting data, and goes only with `memory=True`, which leaves nothing of the tenant.
        """
        if (handle is not None) + (older_than is not None) + memory > 1:
            raise InputError("purge takes one of a handle, an age and memory, not several")
        with self.database.erasing():
            if handle is not None:
                # A mistyped handle must not pass for a purged one.
                self._find(name := Handle.parse(handle).name)
                gone = upkeep.purge_one(self.database, self.tenant, name)
            elif older_than is not None:
                gone = upkeep.purge_unused(self.database, self.tenant, time.time() - older_than.total_seconds())
            else:
                gone = upkeep.purge_all(self.database, self.tenant, memory=memory)
            self.database.scrub()
        return dict(+gone)

    def record(self, kind: str, **fields: Any) -> None:
        """Add to the figures behind `cogc stats`. Fields hold counts and names, never content."""
        with self.transaction(write=True) as db:
            db.run("INSERT INTO events VALUES (?, ?, ?, ?)", self.tenant, kind, time.time(), dump_json(fields))
            if random.random() < 1 / _EVENTS_PER_CHECK:
                upkeep.trim_events(db, self.tenant, kind, KEPT_EVENTS)
            # A proxy that stores no original still adds to its journal with every request.
            if random.random() < _JOURNAL_ROW_BYTES * _CHECKS_PER_CAP / self.cap_bytes:
                upkeep.evict(self.database, self.cap_bytes)

    def events(self, kind: str) -> list[dict[str, Any]]:
        """The newest figures of a kind, oldest first."""
        query = "SELECT fields FROM events WHERE tenant = ? AND kind = ? ORDER BY at DESC LIMIT ?"
        with self.transaction() as db:
            rows = db.rows(query, self.tenant, kind, KEPT_EVENTS)
        return [load_json(fields) for (fields,) in reversed(rows)]

    def _name_for(self, digest: str, db: Transaction) -> str:
        for length in range(NAME_LENGTH, len(digest)):
            taken = db.rows("SELECT digest FROM originals WHERE tenant = ? AND name = ?", self.tenant, digest[:length])
            if taken in ([], [(digest,)]):
                return digest[:length]
        return digest

    def _touch(self, name: str, db: Transaction) -> bool:
        update = "UPDATE originals SET used_at = ? WHERE tenant = ? AND name = ? AND fate = ''"
        return db.run(update, time.time(), self.tenant, name) > 0

    def _find(self, name: str) -> tuple[Any, ...]:
        query = "SELECT origin, fate, content FROM originals WHERE tenant = ? AND name = ?"
        with self.transaction() as db:
            if rows := db.rows(query, self.tenant, name):
                return rows[0]
        raise UnknownHandleError(f"no handle {name} in the store; check its spelling")


def _compressed(original: Original) -> bytes:
    """The sources as JSON pairs of id and text. A slice at a time, since a whole copy may take a gigabyte."""
    packer = zlib.compressobj(1)
    parts = [packer.compress(b"[")]
    for place, source in enumerate(original.sources):
        parts.append(packer.compress(b"," * bool(place) + b"[" + dump_json(source.id) + b',"'))
        parts += (
            packer.compress(dump_json(source.text[at : at + _SLICE])[1:-1]) for at in range(0, len(source.text), _SLICE)
        )
        parts.append(packer.compress(b'"]'))
    return b"".join([*parts, packer.compress(b"]"), packer.flush()])


def _safe_to_keep(origin: str) -> str:
    """An origin outlives a purge, so it holds no secret and little else. Text columns take no NUL or surrogate."""
    return redact(origin)[:_LONGEST_ORIGIN].replace("\0", " ").encode("utf-8", "replace").decode()
