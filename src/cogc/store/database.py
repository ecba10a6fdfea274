"""The seam between the store and a database engine.

SQL is written once, with `?` for a parameter and `BLOB` for bytes; an engine translates where it must.
"""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol


class Transaction(Protocol):
    def rows(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        """Run a statement and return its rows."""

    def run(self, sql: str, *parameters: Any) -> int:
        """Run a statement and return how many rows it changed."""

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...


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

    def scrub(self) -> None:
        """Leave no trace of deleted rows in free pages or logs."""

    def close(self) -> None: ...
