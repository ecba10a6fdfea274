"""SQLite in WAL mode: safe with several processes, and with one killed at any moment."""

import os
import shutil
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Self

from cogc.errors import StoreError
from cogc.store.database import BUSY_SECONDS, Database

# A file up to this size is checked for damage whenever it is opened, which takes a few milliseconds.
_CHECKED_BYTES = 4 << 20
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_ON_DAMAGE = "; restore it from a backup, or move it away to start a new one"
_READ_ONLY = "it is read-only; make it writable, or name another folder with COGC_HOME"
_FULL = "the disk is full; free some space, for one with `cogc store purge --older-than 30d`"
_LEAST_FREE_BYTES = 1 << 20
# A purge in WAL mode needs free disk space of up to this many times the store's size.
_SPACE_TO_ERASE = 2


class SqliteDatabase(Database):
    """A store in one SQLite file. Opening an existing file writes nothing to it."""

    dialect = "sqlite"
    _columns_query = """SELECT t.name, c.name, c.type
        FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"""
    # An exclusive connection locks all others out, so it is closed after each use.
    _is_open = _is_exclusive = False

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.location = str(path)
        self._path, self._read_only = path, read_only
        self._lock = threading.RLock()
        with self._reporting():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                # SQLite gives its WAL files this file's permissions, so they are private too.
                path.touch(0o600)
        with self._connected():
            if path.stat().st_size <= _CHECKED_BYTES and self.rows("PRAGMA quick_check(1)") != [("ok",)]:
                raise StoreError(f"the store at {self.location} is corrupt{_ON_DAMAGE}")

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """The connection, for this thread alone. Any failure within is raised as a `StoreError`."""
        with self._lock, self._reporting():
            if self._is_open:
                yield
                return
            self._open()
            self._is_open = True
            try:
                yield
            finally:
                if self._is_exclusive:
                    self._connection.close()
                    self._is_open = self._is_exclusive = False

    def _open(self) -> None:
        try:
            self._connect("mode=ro" if self._read_only else "mode=rw")
        except sqlite3.OperationalError:
            # Processes share the write-ahead log through an index file, which a full or read-only disk cannot take.
            if not (obstacle := self.obstacle()):
                raise
            if obstacle == _FULL and not self._read_only:
                self._connect("mode=rw", "locking_mode = EXCLUSIVE")
                self._is_exclusive = True
            elif Path(f"{self._path}-wal").exists():
                self._connect("mode=ro&vfs=unix-none", "locking_mode = EXCLUSIVE")
            else:
                self._connect("immutable=1")
        if not self._is_exclusive:
            weakref.finalize(self, self._connection.close).atexit = False

    def _connect(self, options: str, *pragmas: str) -> None:
        uri = f"{self._path.absolute().as_uri()}?{options}"
        self._connection = sqlite3.connect(uri, self._wait, isolation_level=None, check_same_thread=False, uri=True)
        try:
            for pragma in (*pragmas, "synchronous = NORMAL", "secure_delete = ON"):
                self.run(f"PRAGMA {pragma}")
        except sqlite3.Error:
            self._connection.close()
            raise

    def obstacle(self) -> str:
        folder = next(folder for folder in self._path.absolute().parents if folder.exists())
        if not all(os.access(path, os.W_OK) for path in (folder, self._path) if path.exists()):
            return _READ_ONLY
        return _FULL if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES else ""

    @contextmanager
    def erasing(self) -> Iterator[None]:
        with self._connected():
            if shutil.disk_usage(self._path.parent).free > _SPACE_TO_ERASE * self._path.stat().st_size:
                yield
                return
            # There is no room to write erased pages and VACUUM's copy to the write-ahead log, so turn that log off.
            self.run("PRAGMA temp_store = MEMORY")
            with suppress(sqlite3.OperationalError):
                # This fails while another process has the store open. The log may then still be large enough.
                self.rows("PRAGMA journal_mode = MEMORY")
            try:
                yield
            finally:
                with suppress(sqlite3.OperationalError):
                    self.rows("PRAGMA journal_mode = WAL")

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Self]:
        with self._connected():
            if self._connection.in_transaction:
                yield self
                return
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            with self._connection:
                yield self

    def _execute(self, sql: str, parameters: Sequence[Any]) -> sqlite3.Cursor:
        return self._connection.execute(sql, parameters)

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.executemany(sql, rows)

    def wait_at_most(self, seconds: float) -> None:
        self._wait = seconds
        with self._connected():
            self.run(f"PRAGMA busy_timeout = {round(1000 * seconds)}")

    def prepare(self) -> None:
        deadline = time.monotonic() + BUSY_SECONDS
        with self._connected():
            while True:
                try:
                    self.rows("PRAGMA journal_mode = WAL")
                    return
                except sqlite3.OperationalError as error:
                    # SQLite does not wait for this lock as it does for others, so retry.
                    if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                        raise
                time.sleep(0.01)

    def scrub(self) -> None:
        with self._connected():
            self.run("VACUUM")
            if self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
                raise StoreError(f"a reader keeps deleted rows in {self.location}-wal; stop it, and purge again")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeEncodeError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
                raise StoreError(f"the store at {self.location} is corrupt ({error}){_ON_DAMAGE}") from error
            if obstacle := self.obstacle():
                raise StoreError(f"the store at {self.location} cannot be written ({error}): {obstacle}") from error
            raise StoreError(f"the store at {self.location} cannot be used: {error}") from error


class MemoryDatabase(SqliteDatabase):
    """SQLite with no file, for content that must never reach a disk."""

    def __init__(self) -> None:
        self.location, self._is_open = "memory", True
        self._lock = threading.RLock()
        self._connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self.run("PRAGMA temp_store = MEMORY")

    def obstacle(self) -> str:
        return ""

    def erasing(self) -> Any:
        return nullcontext()
