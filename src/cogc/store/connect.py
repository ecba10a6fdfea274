"""From a folder or URL to a database that is up to date."""

import re
from contextlib import closing
from os import PathLike
from pathlib import Path

from cogc.core.errors import InputError, StoreError, require_extra
from cogc.store.database import Database
from cogc.store.migrate import migrate, pending
from cogc.store.sqlite import SqliteDatabase

FILE_NAME = "store.db"
_SCHEME = re.compile(r"([A-Za-z][\w+.-]*)://")


def connect(location: str | PathLike[str]) -> Database:
    scheme = _SCHEME.match(str(location))
    database = _postgres(scheme[1], str(location)) if scheme else _sqlite(Path(location).expanduser())
    try:
        migrate(database)
    except StoreError:
        database.close()
        raise
    return database


def _sqlite(folder: Path) -> Database:
    if folder.is_file():
        raise StoreError(f"the store at {folder} cannot be used: that is a file; name the folder for {FILE_NAME}")
    # A writer folds a leftover log into the file when it closes, so a store that may be refused is first only read.
    if (folder / f"{FILE_NAME}-wal").exists():
        with closing(SqliteDatabase(folder / FILE_NAME, read_only=True)) as reader:
            pending(reader)
    return SqliteDatabase(folder / FILE_NAME)


def _postgres(scheme: str, url: str) -> Database:
    if scheme not in ("postgresql", "postgres"):
        raise InputError(f"a store cannot be a {scheme}:// URL; give a folder or a postgresql:// URL")
    require_extra("postgres", "psycopg")
    from cogc.store.postgres import PostgresDatabase

    return PostgresDatabase(url)
