"""PostgreSQL, for replicas that share one store. It keeps to a schema of its own, and behaves as SQLite does."""

import functools
import itertools
import math
import re
import socket
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, Literal

import psycopg
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict

from cogc.errors import InputError, StoreError
from cogc.store.database import BUSY_SECONDS, Transaction

_MOST_CONNECTIONS = 8
_CONNECTION_DEFAULTS = {"application_name": "cogc", "client_encoding": "utf8"}
_CONNECT_SECONDS = 10
# A replica that hangs in a transaction loses the write lock after this long.
_LONGEST_PAUSE_SECONDS = 300
_SCHEMA = re.compile(r"(?<=[?&])schema=([a-z_][a-z0-9_]{0,62})(?:&|$)")
_SQL_TOKEN = re.compile(r"--.*|'[^']*'|\?|\bBLOB\b|\bTEXT\b")
# The "C" collation sorts by code point, as SQLite does, whatever the server's locale.
_TYPES = {"BLOB": "BYTEA", "TEXT": 'TEXT COLLATE "C"'}
_Connection = psycopg.Connection[tuple[Any, ...]]


class PostgresDatabase:
    """Connections are pooled in a list, since psycopg's pool hides why a server is down and is slow to reconnect."""

    dialect: Literal["postgres"] = "postgres"

    def __init__(self, url: str) -> None:
        self._schema = match[1] if (match := _SCHEMA.search(url)) else "cogc"
        self._options: dict[str, Any] = _CONNECTION_DEFAULTS | _parse(_SCHEMA.sub("", url).rstrip("?&"))
        self.location = _describe(self._options, self._schema)
        self._wait: float = BUSY_SECONDS
        self._idle: list[_Connection] = []
        self._slots = threading.BoundedSemaphore(_MOST_CONNECTIONS)
        self._thread = threading.local()
        weakref.finalize(self, _close_all, self._idle)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Transaction]:
        turn = f"SELECT pg_advisory_xact_lock(hashtext('cogc'), hashtext('{self._schema}'))" if write else ""
        with self._reporting():
            if outer := getattr(self._thread, "connection", None):
                with outer.transaction():
                    outer.execute(turn)
                    yield _Statements(outer)
                return
            # A writer must see what was committed while it waited for its turn; a reader sees one moment.
            begin = f"""BEGIN ISOLATION LEVEL {"READ COMMITTED" if write else "REPEATABLE READ"};
                SET LOCAL search_path = "{self._schema}"; SET LOCAL lock_timeout = '{self._wait}s';
                SET LOCAL idle_in_transaction_session_timeout = '{_LONGEST_PAUSE_SECONDS}s'; {turn}"""
            with self._connection(begin) as connection:
                yield _Statements(connection)
                connection.commit()

    def wait_at_most(self, seconds: float) -> None:
        self._wait = seconds
        self.close()

    def prepare(self) -> None:
        with self.transaction(write=True) as db:
            if not db.rows("SELECT 1 FROM pg_namespace WHERE nspname = ?", self._schema):
                db.run(f'CREATE SCHEMA "{self._schema}"')

    def tables(self) -> dict[str, dict[str, str]]:
        query = """SELECT relname, attname, replace(upper(format_type(atttypid, NULL)), 'BYTEA', 'BLOB')
            FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
            WHERE relnamespace = to_regnamespace(?) AND relkind = 'r' AND attnum > 0 AND NOT attisdropped"""
        found: dict[str, dict[str, str]] = {}
        with self.transaction() as db:
            for table, column, kind in db.rows(query, self._schema):
                found.setdefault(table, {})[column] = kind
        return found

    def obstacle(self) -> str:
        return ""

    def erasing(self) -> AbstractContextManager[None]:
        return nullcontext()

    def scrub(self) -> None:
        tables = ", ".join(f'"{self._schema}"."{table}"' for table in self.tables())
        with self._reporting(), self._connection("SELECT 1") as connection:
            connection.execute(f"VACUUM FULL {tables}")

    def close(self) -> None:
        _close_all(self._idle)

    @contextmanager
    def _connection(self, opening: str) -> Iterator[_Connection]:
        """A connection that has just run a statement, and so is alive."""
        with self._slots:
            connection = self._thread.connection = self._revive(opening) or self._connect(opening)
            try:
                yield connection
            except BaseException:
                # Closing rolls back, whatever state the connection was left in.
                connection.close()
                raise
            finally:
                self._thread.connection = None
            self._idle.append(connection)

    def _revive(self, opening: str) -> _Connection | None:
        try:
            connection = self._idle.pop()
        except IndexError:
            return None
        try:
            # The statement may wait for a lock, but the server ends that wait in half of this time.
            with _cut_off(connection, after=2 * self._wait):
                connection.execute(opening)
        except (psycopg.Error, OSError):
            # Most likely the server restarted. If it was something else, a new connection will meet it too.
            connection.close()
            return None
        return connection

    def _connect(self, opening: str) -> _Connection:
        options: dict[str, Any] = {"autocommit": True, "prepare_threshold": None, "cursor_factory": psycopg.RawCursor}
        connection = psycopg.connect(**options, **(_time_limits(self._wait) | self._options))
        connection.adapters.register_loader("numeric", _NumberLoader)
        connection.execute(opening)
        return connection

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.Error, UnicodeEncodeError) as error:
            # The exception is not chained: it carries the connection's options, and its detail may quote a row.
            reason = str(error).partition("\n")[0]
            raise StoreError(f"the store at {self.location} cannot be used: {reason}") from None


class _Statements:
    def __init__(self, connection: _Connection) -> None:
        self._connection = connection

    def rows(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        cursor = self._connection.execute(_translate(sql), parameters)
        return cursor.fetchall() if cursor.description else []

    def run(self, sql: str, *parameters: Any) -> int:
        return self._connection.execute(_translate(sql), parameters).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.cursor().executemany(_translate(sql), rows)


class _NumberLoader(Loader):
    """`SUM` and `AVG` give an int or a float, as in SQLite, and not a Decimal."""

    def load(self, data: Any) -> int | float:
        return float(data) if b"." in bytes(data) else int(data)


@functools.lru_cache(512)
def _translate(sql: str) -> str:
    numbers = itertools.count(1)
    types = _TYPES if "TABLE" in sql else {}
    return _SQL_TOKEN.sub(lambda token: f"${next(numbers)}" if token[0] == "?" else types.get(token[0], token[0]), sql)


@contextmanager
def _cut_off(connection: _Connection, *, after: float) -> Iterator[None]:
    """Shut the socket after some seconds.

    A frozen server keeps it open, and libpq would wait for ever for an answer.
    """

    def cut() -> None:
        with suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)

    with socket.socket(fileno=socket.dup(connection.fileno())) as line:
        timer = threading.Timer(after, cut)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def _time_limits(seconds: float) -> dict[str, Any]:
    """Left to the system, a connection to a machine that has vanished hangs for a quarter of an hour or more."""
    whole = math.ceil(seconds)
    probes = {"keepalives_idle": whole, "keepalives_interval": 1, "keepalives_count": whole}
    return probes | {"connect_timeout": min(whole, _CONNECT_SECONDS), "tcp_user_timeout": 1000 * whole}


def _parse(url: str) -> dict[str, Any]:
    try:
        options = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        options = None
    # After an unescaped @ or /, the rest of a password would pass for a host or database, which messages show.
    if options is None or any("@" in str(options.get(key, "")) for key in ("host", "port", "dbname")):
        raise InputError(
            "the store's URL cannot be read; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE?schema=name, "
            "with any @, / or % in the password percent-encoded"
        )
    return options


def _describe(options: dict[str, Any], schema: str) -> str:
    user, host, port, database = (options.get(key, "") for key in ("user", "host", "port", "dbname"))
    return f"postgresql://{user and f'{user}@'}{host}{port and f':{port}'}/{database}?schema={schema}"


def _close_all(connections: list[_Connection]) -> None:
    while connections:
        connections.pop().close()
