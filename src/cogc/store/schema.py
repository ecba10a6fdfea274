"""From a folder or URL to a database whose tables are up to date.

Migrations are numbered and append only: `NNNN_name.sql` for every engine, or `NNNN_name.DIALECT.sql` for one.
"""

import re
from contextlib import closing, suppress
from os import PathLike
from pathlib import Path

from cogc.errors import InputError, StoreError, require_extra
from cogc.store.database import Database
from cogc.store.sqlite import MemoryDatabase, SqliteDatabase

_FOLDER = Path(__file__).with_name("migrations")
_FILE = re.compile(r"(\d{4})_\w+(?:\.(sqlite|postgres))?\.sql")
_COMMENT = re.compile(r"^ *--.*\n", re.MULTILINE)
FILE_NAME = "store.db"
_SCHEME = re.compile(r"([A-Za-z][\w+.-]*)://")


def migrate(database: Database) -> None:
    """Bring a store up to date, all at once or not at all."""
    if not pending(database):
        return
    database.prepare()
    with database.transaction(write=True) as db:
        db.run("CREATE TABLE IF NOT EXISTS migrations (number INTEGER PRIMARY KEY)")
        for number, path in pending(database).items():
            # A statement ends with a semicolon at the end of a line.
            for statement in filter(str.strip, _COMMENT.sub("", path.read_text("utf-8")).split(";\n")):
                db.run(statement)
            db.run("INSERT INTO migrations VALUES (?)", number)


def pending(database: Database) -> dict[int, Path]:
    """The migrations that a store lacks, in order. One that a later release or another program wrote is refused."""
    known = {
        int(match[1]): path
        for path in sorted(_FOLDER.iterdir())
        if (match := _FILE.fullmatch(path.name)) and match[2] in (None, database.dialect)
    }
    with database.transaction() as db:
        if not (tables := database.tables()):
            return known
        if list(tables.get("migrations", ())) != ["number"]:
            raise StoreError(f"{database.location} holds another program's tables; choose another place for the store")
        applied = {number for (number,) in db.rows("SELECT number FROM migrations")}
    if newer := applied - known.keys():
        raise StoreError(f"the store at {database.location} has format {max(newer)}, from a newer cogc; upgrade cogc")
    return {number: path for number, path in known.items() if number not in applied}


def connect(location: str | PathLike[str]) -> Database:
    scheme = _SCHEME.match(str(location))
    database = _postgres(scheme[1], str(location)) if scheme else _sqlite(Path(location).expanduser())
    try:
        migrate(database)
    except StoreError:
        # An older store that cannot be written is still read, and purged, as it is.
        if not (database.obstacle() and _is_older(database)):
            database.close()
            raise
    return database


def in_memory() -> Database:
    database = MemoryDatabase()
    migrate(database)
    return database


def _is_older(database: Database) -> bool:
    with suppress(StoreError):
        return bool(database.tables() and pending(database))
    return False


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
