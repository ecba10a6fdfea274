"""What the store holds, and how it keeps to its size cap."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from cogc.store.database import LIVE_SECONDS, RECENT_SECONDS, Database
from cogc.store.tables import GROUP_KEYS, Tables, clock_column, empty_originals, tenant_tables

# Eviction goes on down to this share of the cap, so that the next write does not have to evict again.
_LOW_WATER = 0.9
# The rows of each table that may be evicted. A worker's tasks, and a thread that was given no history, are the only
# copy of what was said, so they are never evicted.
_EVICTABLE = {
    "originals": "fate = ''",
    "journal": "TRUE",
    "threads": "prefix <> ''",
    "vectors": "TRUE",
    "file_index": "TRUE",
}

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
    """Rows that are evicted together. The least recently used item sorts first."""

    used_at: float
    table: str
    tenant: str
    key: str
    size: int


def describe(db: Database, tenant: str, cap: int) -> StoreInfo:
    with db.transaction():
        tables = tenant_tables(db)
        fates = Counter(dict(db.rows("SELECT fate, COUNT(*) FROM originals WHERE tenant = ? GROUP BY fate", tenant)))
        held = db.rows("SELECT DISTINCT name FROM holds WHERE tenant = ? AND until > ?", tenant, time.time())
        rows = {table: db.rows(f"SELECT COUNT(*) FROM {table} WHERE tenant = ?", tenant)[0][0] for table in tables}
        size = _size(db, tables, "tenant = ?", tenant)
    return StoreInfo(db.location, tenant, fates[""], len(held), fates["purged"], fates["evicted"], size, cap, rows)


def tenants(db: Database) -> list[str]:
    with db.transaction():
        query = " UNION ".join(f"SELECT tenant FROM {table}" for table in tenant_tables(db))
        return sorted(tenant for (tenant,) in db.rows(query))


def evict(db: Database, cap: int, *, sparing: tuple[str, str] | None = None) -> None:
    """Bring the store under its cap, least recently used first. `sparing` is a tenant and the name of an original.

    What a live conversation needs stays. So do recent originals, whose handles may be in a model's context, unless they
    alone pass the cap.
    """
    with db.transaction(write=True):
        tables, now = tenant_tables(db), time.time()
        if (size := _size(db, tables, "TRUE")) <= cap:
            return
        holds = db.rows("SELECT tenant, holder, name FROM holds WHERE until > ?", now)
        held = {(tenant, key) for tenant, *keys in holds for key in keys}
        free = [item for item in _items(db, tables, now) if (item.tenant, item.key) not in held]
        recent = {item for item in free if item.table == "originals" and item.used_at > now - RECENT_SECONDS}
        recent_size = sum(item.size for item in recent)
        gone: Counter[str] = Counter()
        for item in sorted(free):
            if size <= cap * _LOW_WATER:
                break
            if (item.tenant, item.key) == sparing or (item in recent and recent_size <= cap * _LOW_WATER):
                continue
            gone[item.table] += _remove(db, item)
            size -= item.size
            recent_size -= item.size if item in recent else 0
        gone["journal"] += drop_broken_journals(db)
    _log.warning(
        f"the store reached its cap of {cap:,} bytes (limits.store_bytes); evicted: {row_counts(gone)}"
        + ("; the rest is in use" if size > cap else "")
    )


def trim_events(db: Database, tenant: str, kind: str, kept: int) -> None:
    of_kind = "FROM events WHERE tenant = ? AND kind = ?"
    oldest_kept = f"SELECT at {of_kind} ORDER BY at DESC LIMIT 1 OFFSET ?"
    db.run(f"DELETE {of_kind} AND at < ({oldest_kept})", tenant, kind, tenant, kind, kept - 1)


def row_counts(gone: dict[str, int]) -> str:
    return ", ".join(f"{table} {count:,}" for table, count in gone.items() if count) or "nothing"


def _items(db: Database, tables: Tables, now: float) -> Iterator[_Item]:
    """The candidates for eviction, held or not. A live conversation's journal and state are never among them."""
    for table, where in _EVICTABLE.items():
        key, clock, size = GROUP_KEYS[table], clock_column(tables[table]), _bytes(tables[table])
        query = f"SELECT MAX({clock}), tenant, {key}, SUM({size}) FROM {table} WHERE {where} GROUP BY tenant, {key}"
        for used_at, *rest in db.rows(query):
            if table not in ("journal", "threads") or used_at <= now - LIVE_SECONDS:
                yield _Item(used_at, table, *rest)


def _remove(db: Database, item: _Item) -> int:
    where = f"tenant = ? AND {GROUP_KEYS[item.table]} = ?"
    if item.table == "originals":
        return empty_originals(db, "evicted", where, item.tenant, item.key)
    if item.table == "journal":
        db.run("DELETE FROM holds WHERE tenant = ? AND holder = ?", item.tenant, item.key)
    return db.run(f"DELETE FROM {item.table} WHERE {where}", item.tenant, item.key)


def drop_broken_journals(db: Database) -> int:
    """Drop each journal that would send an evicted handle again, and return how many rows that was.

    If its conversation is resumed, it is planned afresh, which stores the originals from the client's history again.
    """
    evicted = "(tenant, name) IN (SELECT tenant, name FROM originals WHERE fate = 'evicted')"
    rows = db.run(f"DELETE FROM journal WHERE (tenant, opening) IN (SELECT tenant, holder FROM holds WHERE {evicted})")
    # A worker's task keeps its holds, since they also list the handles that it is allowed to read.
    db.run(f"DELETE FROM holds WHERE {evicted} AND holder NOT IN (SELECT task FROM worker_tasks)")
    return rows


def _size(db: Database, tables: Tables, where: str, *parameters: object) -> int:
    sums = (
        f"SELECT SUM({_bytes(tables[table])}) FROM {table} WHERE {where}" for table in GROUP_KEYS if table in tables
    )
    return sum(db.rows(query, *parameters)[0][0] or 0 for query in sums)


def _bytes(columns: dict[str, str]) -> str:
    return " + ".join(f"COALESCE(LENGTH({name}), 0)" for name, kind in columns.items() if kind == "BLOB")
