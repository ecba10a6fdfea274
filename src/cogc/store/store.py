"""The store, as one tenant sees it."""

import time
import zlib
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from cogc.core.errors import PurgedHandleError, UnknownHandleError
from cogc.core.handles import NAME_LENGTH, Original
from cogc.core.sources import Source
from cogc.core.text import pack, unpack
from cogc.store.database import Database, Transaction
from cogc.store.migrate import migrate
from cogc.store.sqlite import SqliteDatabase

FILE_NAME = "store.db"
DEFAULT_TENANT = "default"


@dataclass(frozen=True)
class Store:
    """Originals and figures. Other tables have a module each, which takes a store. Safe to share between threads."""

    database: Database
    tenant: str = DEFAULT_TENANT

    @classmethod
    def open(cls, location: str | PathLike[str]) -> "Store":
        """The store in a folder, created or migrated as needed."""
        database = SqliteDatabase(Path(location).expanduser() / FILE_NAME)
        migrate(database)
        return cls(database)

    def scoped(self, tenant: str) -> "Store":
        return replace(self, tenant=tenant)

    def transaction(self, *, write: bool = False) -> AbstractContextManager[Transaction]:
        return self.database.transaction(write=write)

    def close(self) -> None:
        self.database.close()

    def put(self, original: Original) -> str:
        """Keep an original, and return its name: the shortest prefix of its hash that names nothing else."""
        content = zlib.compress(pack([[source.id, source.text] for source in original.sources]), 1)
        with self.transaction(write=True) as db:
            for length in range(NAME_LENGTH, len(original.digest) + 1):
                name = original.digest[:length]
                held = db.rows("SELECT digest FROM originals WHERE tenant = ? AND name = ?", self.tenant, name)
                if held in ([], [(original.digest,)]):
                    break
            db.run(
                "INSERT INTO originals VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (tenant, name) "
                "DO UPDATE SET content = excluded.content, size = excluded.size, used_at = excluded.used_at",
                *(self.tenant, name, original.digest, original.origin, content, len(content), time.time()),
            )
        return name

    def get(self, name: str) -> Original:
        with self.transaction() as db:
            rows = db.rows("SELECT origin, content FROM originals WHERE tenant = ? AND name = ?", self.tenant, name)
        if not rows:
            raise UnknownHandleError(f"no handle {name} in the store; check its spelling")
        origin, content = rows[0]
        if content is None:
            again = f"; it came from {origin}, so repeat that" if origin else ""
            raise PurgedHandleError(f"the content of handle {name} was purged, and retrying will not help{again}")
        return Original(tuple(Source(*source) for source in unpack(zlib.decompress(content))), origin)

    def hold(self, names: Iterable[str], *, holder: str, until: float) -> None:
        """Keep these originals, and all that the holder already has, from eviction until a time (as `time.time()`)."""
        with self.transaction(write=True) as db:
            db.run("UPDATE holds SET until = ? WHERE tenant = ? AND holder = ?", until, self.tenant, holder)
            db.run_many(
                "INSERT INTO holds VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                [(self.tenant, holder, name, until) for name in names],
            )

    def record(self, kind: str, **fields: Any) -> None:
        """Add to the figures behind `cogc stats`. Fields hold counts and names, never content."""
        with self.transaction(write=True) as db:
            db.run("INSERT INTO events VALUES (?, ?, ?, ?)", self.tenant, kind, time.time(), pack(fields))

    def events(self, kind: str) -> list[dict[str, Any]]:
        with self.transaction() as db:
            rows = db.rows("SELECT fields FROM events WHERE tenant = ? AND kind = ? ORDER BY at", self.tenant, kind)
        return [unpack(fields) for (fields,) in rows]
