"""The interface between the store and a database engine.

SQL is written once, with `?` for a parameter and `BLOB` for bytes; an engine translates where it must.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, Self

# How long a writer waits for its turn.
BUSY_SECONDS = 60
DEFAULT_CAP_BYTES = 2 << 30
# How long after its last use a conversation counts as live.
LIVE_SECONDS = 30 * 24 * 3600
# How long after its last use a handle is taken to be still in a model's context.
RECENT_SECONDS = 24 * 3600
# Keys in one statement, well within each engine's limit on parameters.
_KEYS_A_STATEMENT = 500


class Database(ABC):
    """An engine. Its statements may be run only inside a `transaction`, on that transaction's thread."""

    dialect: Literal["sqlite", "postgres"]
    # Where the data is, with no password in it.
    location: str
    # A query for each column's table, name and type.
    _columns_query: str
    _wait: float = BUSY_SECONDS

    @abstractmethod
    def transaction(self, *, write: bool = False) -> AbstractContextManager[Self]:
        """All or nothing. Writers take turns, so what one reads holds until it commits. Raises StoreError.

        A transaction opened inside another on the same thread joins it.
        """

    @abstractmethod
    def _execute(self, sql: str, parameters: Sequence[Any]) -> Any:
        """Run a statement, and return its DB-API cursor."""

    @abstractmethod
    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def wait_at_most(self, seconds: float) -> None:
        """From now on, wait at most this long for a lock or a server."""

    @abstractmethod
    def prepare(self) -> None:
        """Set up what must be in place before the first table is made."""

    @abstractmethod
    def scrub(self) -> None:
        """Clear deleted rows out of free pages, indexes and, where the engine allows it, logs."""

    @abstractmethod
    def close(self) -> None: ...

    def rows(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        cursor = self._execute(sql, parameters)
        return cursor.fetchall() if cursor.description else []

    def run(self, sql: str, *parameters: Any) -> int:
        """Run a statement, and return how many rows it changed."""
        return int(self._execute(sql, parameters).rowcount)

    def insert(self, table: str, *rows: Sequence[Any]) -> None:
        """Add whole rows, except for those whose key is taken."""
        if rows:
            self.run_many(f"INSERT INTO {table} VALUES ({_places(rows[0])}) ON CONFLICT DO NOTHING", rows)

    def tables(self) -> dict[str, dict[str, str]]:
        """Each table's columns, with their types."""
        found: dict[str, dict[str, str]] = {}
        with self.transaction():
            for table, column, kind in self.rows(self._columns_query):
                found.setdefault(table, {})[column] = kind
        return found

    def obstacle(self) -> str:
        """Why nothing can be written just now, with the fix. Empty if no reason is known."""
        return ""

    def erasing(self) -> AbstractContextManager[None]:
        """Within this, rows can be deleted and scrubbed even on a full disk."""
        return nullcontext()


def rows_among(db: Database, sql: str, *parameters: Any, keys: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """The rows of a query that ends in `IN`, for any number of keys."""
    for start in range(0, len(keys), _KEYS_A_STATEMENT):
        some = keys[start : start + _KEYS_A_STATEMENT]
        yield from db.rows(f"{sql} ({_places(some)})", *parameters, *some)


def _places(values: Sequence[Any]) -> str:
    return ", ".join("?" * len(values))
