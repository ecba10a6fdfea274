"""From a folder or URL to a database whose tables are up to date.

Migrations are numbered and append only: `NNNN_name.sql`, the same for every engine.
"""

from contextlib import closing, suppress
from os import PathLike
from pathlib import Path

from cogc.errors import InputError, StoreError, require_extra
from cogc.store.database import Database
from cogc.store.sqlite import MemoryDatabase, SqliteDatabase

_FOLDER = Path(__file__).with_name("migrations")
FILE_NAME = "store.db"


def migrate(database: Database) -> None:
    """Bring a store up to date, all at once or not at all."""
    if not pending(database):
        return
    database.prepare()
    with database.transaction(write=True) as db:
        db.run("CREATE TABLE IF NOT EXISTS migrations (number INTEGER PRIMARY KEY)")
        for number, path in pending(database).items():
            lines = (line for line in path.read_text("utf-8").splitlines(True) if not line.lstrip().startswith("--"))
            # A statement ends with a semicolon at the end of a line.
            for statement in filter(str.strip, "".join(lines).split(";\n")):
                db.run(statement)
            db.insert("migrations", [number])


def pending(database: Database) -> dict[int, Path]:
    """The migrations that a store lacks, in order. Raises if a newer cogc or another program wrote the store."""
    known = {int(path.name.partition("_")[0]): path for path in sorted(_FOLDER.glob("[0-9]*.sql"))}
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
    scheme, is_url, _ = str(location).partition("://")
    database = _postgres(scheme, str(location)) if is_url else _sqlite(Path(location).expanduser())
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
    # Closing a writable connection merges a leftover write-ahead log into the file. So check the format read-only
    # first, to leave a store that is refused unchanged.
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
