"""What the store holds, and the two ways in which it lets go: purging on request, and evicting at the size cap.

Tables are found by their `tenant` column, so a purge also clears one that this file has never heard of.
"""

import logging
import time
from collections import Counter
from typing import NamedTuple

import msgspec

from cogc.store.database import Database, Transaction

# The tables that count towards the cap. Rows that share the key stay or go together.
_EVICTION_KEYS = {
    "originals": "name",
    "journal": "opening",
    "threads": "id",
    "vectors": "digest",
    "file_index": "digest",
    "worker_tasks": "task",
}
# A conversation with a request this recently is live, even if it holds no original.
_LIVE_SECONDS = 30 * 24 * 3600
_CONVERSATION_TABLES = ("journal", "threads", "worker_tasks")
# Evicting to below the cap keeps the next write from having to evict again.
_LOW_WATER = 0.9
_CLOCK_COLUMNS = ("used_at", "at")
# These hold counts and names, and nothing of any original.
_FIGURES = ("events", "tool_rooms")
_MEMORY_PREFIX = "memory"

_log = logging.getLogger("cogc")


class StoreInfo(msgspec.Struct, frozen=True):
    """One tenant's part of a store. Bytes are as stored, after compression; the cap is for all tenants together."""

    location: str
    tenant: str
    originals: int
    held: int
    purged: int
    evicted: int
    bytes: int
    cap_bytes: int
    rows: dict[str, int]


class _Item(NamedTuple):
    """What stays or goes as one. The least recently used sorts first."""

    used_at: float
    table: str
    tenant: str
    key: str
    size: int


def describe(database: Database, tenant: str, cap: int) -> StoreInfo:
    with database.transaction() as db:
        tables = _tenant_tables(database)
        fates = Counter(dict(db.rows("SELECT fate, COUNT(*) FROM originals WHERE tenant = ? GROUP BY fate", tenant)))
        held = db.rows("SELECT DISTINCT name FROM holds WHERE tenant = ? AND until > ?", tenant, time.time())
        rows = {table: db.rows(f"SELECT COUNT(*) FROM {table} WHERE tenant = ?", tenant)[0][0] for table in tables}
        size = _size(db, tables, "tenant = ?", tenant)
    return StoreInfo(
        database.location, tenant, fates[""], len(held), fates["purged"], fates["evicted"], size, cap, rows
    )


def tenants(database: Database) -> list[str]:
    with database.transaction() as db:
        query = " UNION ".join(f"SELECT tenant FROM {table}" for table in _tenant_tables(database))
        return sorted(tenant for (tenant,) in db.rows(query))


def purge_one(database: Database, tenant: str, name: str) -> Counter[str]:
    """An original, the conversations that hold it, and the tables whose rows do not say where they came from."""
    holders = "SELECT holder FROM holds WHERE tenant = ? AND name = ?"
    # In this order, since each looks at what the one before has left.
    linked = {
        "journal": (f"opening IN ({holders})", tenant, name),
        "threads": ("prefix NOT IN (SELECT prefix FROM journal WHERE tenant = ?)", tenant),
        "worker_tasks": ("task NOT IN (SELECT id FROM threads WHERE tenant = ?)", tenant),
        "holds": ("name = ?", name),
    }
    unlinked = {table: ("TRUE",) for table in _derived_tables(database) if table not in (*linked, *_FIGURES)}
    with database.transaction(write=True) as db:
        gone = Counter(originals=_empty(db, "purged", "tenant = ? AND name = ?", tenant, name))
        for table, (where, *parameters) in (linked | unlinked).items():
            gone[table] = db.run(f"DELETE FROM {table} WHERE tenant = ? AND {where}", tenant, *parameters)
    return gone


def purge_unused(database: Database, tenant: str, since: float) -> Counter[str]:
    """What has not been used since a time. An original is in use while a conversation that holds it is."""
    in_use = "SELECT name FROM holds WHERE tenant = ? AND used_at >= ?"
    unused = f"tenant = ? AND used_at < ? AND name NOT IN ({in_use})"
    with database.transaction(write=True) as db:
        gone = Counter(originals=_empty(db, "purged", unused, tenant, since, tenant, since))
        for table, columns in _derived_tables(database).items():
            delete, clock = f"DELETE FROM {table} WHERE tenant = ?", _clock(columns)
            if key := _EVICTION_KEYS.get(table):
                used = f"SELECT {key} FROM {table} WHERE tenant = ? AND {clock} >= ?"
                gone[table] = db.run(f"{delete} AND {key} NOT IN ({used})", tenant, tenant, since)
            elif clock:
                gone[table] = db.run(f"{delete} AND {clock} < ?", tenant, since)
            elif gone["originals"]:
                gone[table] = db.run(delete, tenant)
    return gone


def purge_all(database: Database, tenant: str, *, memory: bool) -> Counter[str]:
    """All but memory and the note of what each handle was. With `memory`, every row that the tenant has."""
    with database.transaction(write=True) as db:
        gone = Counter(originals=_empty(db, "purged", "tenant = ?", tenant))
        for table in _tenant_tables(database) if memory else _derived_tables(database):
            gone.setdefault(table, db.run(f"DELETE FROM {table} WHERE tenant = ?", tenant))
    return gone


def evict(database: Database, cap: int, *, sparing: tuple[str, str] | None = None) -> None:
    """Bring the store under its cap, least recently used first. `sparing` is a tenant and the name of an original."""
    with database.transaction(write=True) as db:
        tables, now = _tenant_tables(database), time.time()
        if (size := _size(db, tables, "TRUE")) <= cap:
            return
        holds = db.rows("SELECT tenant, holder, name FROM holds WHERE until > ?", now)
        spared = {sparing, *((tenant, key) for tenant, *keys in holds for key in keys)}
        gone: Counter[str] = Counter()
        for item in sorted(_items(db, tables)):
            if size <= cap * _LOW_WATER:
                break
            is_live = item.table in _CONVERSATION_TABLES and item.used_at > now - _LIVE_SECONDS
            if not is_live and (item.tenant, item.key) not in spared:
                gone[item.table] += _remove(db, item)
                size -= item.size
    _log.warning(
        f"the store reached its cap of {cap:,} bytes (limits.store_bytes); evicted: {row_counts(gone)}"
        + ("; the rest is in use" if size > cap else "")
    )


def trim_events(db: Transaction, tenant: str, kind: str, kept: int) -> None:
    of_kind = "FROM events WHERE tenant = ? AND kind = ?"
    oldest_kept = f"SELECT at {of_kind} ORDER BY at DESC LIMIT 1 OFFSET ?"
    db.run(f"DELETE {of_kind} AND at < ({oldest_kept})", tenant, kind, tenant, kind, kept - 1)


def row_counts(gone: dict[str, int]) -> str:
    return ", ".join(f"{table} {count:,}" for table, count in gone.items() if count) or "nothing"


def _items(db: Transaction, tables: dict[str, dict[str, str]]) -> list[_Item]:
    queries = [
        f"SELECT MAX({_clock(tables[table])}), '{table}', tenant, {key}, SUM({_bytes(tables[table])}) "
        f"FROM {table} GROUP BY tenant, {key} HAVING SUM({_bytes(tables[table])}) > 0"
        for table, key in _EVICTION_KEYS.items()
    ]
    return [_Item(*row) for query in queries for row in db.rows(query)]


def _remove(db: Transaction, item: _Item) -> int:
    where = f"tenant = ? AND {_EVICTION_KEYS[item.table]} = ?"
    if item.table == "originals":
        return _empty(db, "evicted", where, item.tenant, item.key)
    if item.table in ("journal", "worker_tasks"):
        db.run("DELETE FROM holds WHERE tenant = ? AND holder = ?", item.tenant, item.key)
    return db.run(f"DELETE FROM {item.table} WHERE {where}", item.tenant, item.key)


def _empty(db: Transaction, fate: str, where: str, *parameters: object) -> int:
    return db.run(f"UPDATE originals SET content = NULL, fate = ? WHERE fate = '' AND {where}", fate, *parameters)


def _size(db: Transaction, tables: dict[str, dict[str, str]], where: str, *parameters: object) -> int:
    sums = (f"SELECT SUM({_bytes(tables[table])}) FROM {table} WHERE {where}" for table in _EVICTION_KEYS)
    return sum(db.rows(query, *parameters)[0][0] or 0 for query in sums)


def _bytes(columns: dict[str, str]) -> str:
    return " + ".join(f"COALESCE(LENGTH({name}), 0)" for name, kind in columns.items() if kind == "BLOB")


def _clock(columns: dict[str, str]) -> str | None:
    return next((name for name in _CLOCK_COLUMNS if name in columns), None)


def _tenant_tables(database: Database) -> dict[str, dict[str, str]]:
    return {table: columns for table, columns in sorted(database.tables().items()) if "tenant" in columns}


def _derived_tables(database: Database) -> dict[str, dict[str, str]]:
    tables = _tenant_tables(database).items()
    return {
        table: columns for table, columns in tables if table != "originals" and not table.startswith(_MEMORY_PREFIX)
    }
