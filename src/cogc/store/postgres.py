"""PostgreSQL, for replicas that share one store. It keeps to a schema of its own, and behaves as SQLite does."""

import functools
import itertools
import math
import re
import socket
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, Self

import psycopg
from psycopg.conninfo import conninfo_to_dict

from cogc.errors import InputError, StoreError
from cogc.store.database import Database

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


class PostgresDatabase(Database):
    """Connections are pooled in a list, since psycopg's pool hides why a server is down and is slow to reconnect."""

    dialect = "postgres"
    _columns_query = """SELECT relname, attname, replace(upper(format_type(atttypid, NULL)), 'BYTEA', 'BLOB')
        FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
        WHERE relnamespace = to_regnamespace(current_setting('search_path'))
        AND relkind = 'r' AND attnum > 0 AND NOT attisdropped"""

    def __init__(self, url: str) -> None:
        self._schema = match[1] if (match := _SCHEMA.search(url)) else "cogc"
        self._options: dict[str, Any] = _CONNECTION_DEFAULTS | _parse(_SCHEMA.sub("", url).rstrip("?&"))
        self.location = _describe(self._options, self._schema)
        self._idle: list[_Connection] = []
        self._slots = threading.BoundedSemaphore(_MOST_CONNECTIONS)
        self._thread = threading.local()
        weakref.finalize(self, _close_all, self._idle)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Self]:
        turn = f"SELECT pg_advisory_xact_lock(hashtext('cogc'), hashtext('{self._schema}'))" if write else ""
        with self._reporting():
            if outer := getattr(self._thread, "connection", None):
                with outer.transaction() if write else nullcontext():
                    if write:
                        outer.execute(turn)
                    yield self
                return
            # A writer must see what was committed while it waited for its turn; a reader sees one moment.
            begin = f"""BEGIN ISOLATION LEVEL {"READ COMMITTED" if write else "REPEATABLE READ"};
                SET LOCAL search_path = "{self._schema}"; SET LOCAL lock_timeout = '{self._wait}s';
                SET LOCAL idle_in_transaction_session_timeout = '{_LONGEST_PAUSE_SECONDS}s'; {turn}"""
            with self._connection(begin) as connection:
                yield self
                connection.commit()

    def _execute(self, sql: str, parameters: Sequence[Any]) -> Any:
        return self._thread.connection.execute(_translate(sql), parameters)

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._thread.connection.cursor().executemany(_translate(sql), rows)

    def wait_at_most(self, seconds: float) -> None:
        self._wait = seconds
        self.close()

    def prepare(self) -> None:
        with self.transaction(write=True) as db:
            if not db.rows("SELECT 1 FROM pg_namespace WHERE nspname = ?", self._schema):
                db.run(f'CREATE SCHEMA "{self._schema}"')

    def scrub(self) -> None:
        tables = ", ".join(f'"{self._schema}"."{table}"' for table in self.tables())
        with self._reporting(), self._connection("SELECT 1") as connection:
            connection.execute(f"VACUUM FULL {tables}")

    def close(self) -> None:
        _close_all(self._idle)

    @contextmanager
    def _connection(self, opening: str) -> Iterator[_Connection]:
        """A pooled or new connection that has just run the statement `opening`, which proves that it is alive."""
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
            # The statement may wait `_wait` seconds for a lock, so only twice that shows that the server is frozen.
            with _cut_off(connection, after=2 * self._wait):
                connection.execute(opening)
        except (psycopg.Error, OSError):
            # Most likely the server restarted, so connect anew. Any other fault will show on the new connection too.
            connection.close()
            return None
        return connection

    def _connect(self, opening: str) -> _Connection:
        options: dict[str, Any] = {"autocommit": True, "prepare_threshold": None, "cursor_factory": psycopg.RawCursor}
        connection = psycopg.connect(**options, **(_time_limits(self._wait) | self._options))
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
    """Time-outs for a connection. With the system's defaults, one to a vanished host hangs for 15 minutes or more."""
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
