"""Numbered migrations: `NNNN_name.sql` for every engine, or `NNNN_name.DIALECT.sql` for one. Append only."""

import re
from pathlib import Path

from cogc.core.errors import StoreError
from cogc.store.database import Database

_FOLDER = Path(__file__).with_name("migrations")
_FILE = re.compile(r"(\d{4})_\w+(?:\.(sqlite|postgres))?\.sql")
_COMMENT = re.compile(r"^ *--.*\n", re.MULTILINE)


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
