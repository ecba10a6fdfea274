"""Numbered migrations: `NNNN_name.sql` for every engine, or `NNNN_name.DIALECT.sql` for one. Append only."""

import re
from pathlib import Path

from cogc.core.errors import StoreError
from cogc.store.database import Database, Transaction

_FOLDER = Path(__file__).with_name("migrations")
_FILE = re.compile(r"(\d{4})_\w+(?:\.(sqlite|postgres))?\.sql")
_HAS_LEDGER = {
    "sqlite": "SELECT 1 FROM sqlite_master WHERE name = 'migrations'",
    "postgres": "SELECT 1 WHERE to_regclass('migrations') IS NOT NULL",
}


def migrate(database: Database) -> None:
    """Bring a store up to date. One that a later release wrote is refused untouched."""
    known = {
        int(match[1]): path
        for path in sorted(_FOLDER.iterdir())
        if (match := _FILE.fullmatch(path.name)) and match[2] in (None, database.dialect)
    }
    with database.transaction() as reader:
        applied = _applied(reader, database)
    if newer := applied - known.keys():
        raise StoreError(f"the store at {database.location} has format {max(newer)}, from a later cogc; upgrade cogc")
    if applied == known.keys():
        return
    with database.transaction(write=True) as writer:
        writer.run("CREATE TABLE IF NOT EXISTS migrations (number INTEGER PRIMARY KEY)")
        for number in sorted(known.keys() - _applied(writer, database)):
            # A statement ends with a semicolon at the end of a line.
            for statement in filter(str.strip, known[number].read_text("utf-8").split(";\n")):
                writer.run(statement)
            writer.run("INSERT INTO migrations VALUES (?)", number)


def _applied(transaction: Transaction, database: Database) -> set[int]:
    if not transaction.rows(_HAS_LEDGER[database.dialect]):
        return set()
    return {number for (number,) in transaction.rows("SELECT number FROM migrations")}
