"""The seam between the store and a database engine.

SQL is written once, with `?` for a parameter and `BLOB` for bytes; an engine translates where it must.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol

# How long a writer waits for its turn.
BUSY_SECONDS = 60
DEFAULT_CAP_BYTES = 2 << 30
# How long after its last use a conversation counts as live, and a handle as still being in a model's context.
LIVE_SECONDS, RECENT_SECONDS = 30 * 24 * 3600, 24 * 3600
# Keys in one statement, well within each engine's limit on parameters.
_KEYS_A_STATEMENT = 500


class Transaction(Protocol):
    def rows(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        """Run a statement and return its rows."""

    def run(self, sql: str, *parameters: Any) -> int:
        """Run a statement and return how many rows it changed."""

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...


def rows_among(db: Transaction, sql: str, *parameters: Any, keys: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """The rows of a query that ends in `IN`, for any number of keys."""
    for start in range(0, len(keys), _KEYS_A_STATEMENT):
        some = keys[start : start + _KEYS_A_STATEMENT]
        yield from db.rows(f"{sql} ({', '.join('?' * len(some))})", *parameters, *some)


class Database(Protocol):
    @property
    def dialect(self) -> Literal["sqlite", "postgres"]: ...

    @property
    def location(self) -> str:
        """Where the data is, with no password in it."""

    def transaction(self, *, write: bool = False) -> AbstractContextManager[Transaction]:
        """All or nothing. Writers take turns, so what one reads holds until it commits. Raises StoreError.

        A transaction opened inside another on the same thread joins it.
        """

    def wait_at_most(self, seconds: float) -> None:
        """From now on, wait at most this long for a lock or a server."""

    def prepare(self) -> None:
        """Set up what must be in place before the first table is made."""

    def tables(self) -> dict[str, dict[str, str]]:
        """Each table's columns, with their types."""

    def obstacle(self) -> str:
        """Why nothing can be written just now, with the fix. Empty if no reason is known."""

    def erasing(self) -> AbstractContextManager[None]:
        """Within this, rows can be deleted and scrubbed even on a full disk."""

    def scrub(self) -> None:
        """Clear deleted rows out of free pages, indexes and, where the engine allows it, logs."""

    def close(self) -> None: ...
