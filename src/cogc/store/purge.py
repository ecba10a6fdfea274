"""Erasing on request: one handle, what is old, or all that a tenant has. Each returns the rows gone, by table."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from cogc.store.database import Database, Transaction, rows_among
from cogc.store.tables import GROUP_KEYS, Tables, clock_column, empty_originals, tenant_tables, unpack_sources
from cogc.text.strings import load_json

# The purge of a handle leaves the figures alone, and picks its rows from the tables of conversations. Every other table
# is a cache whose rows do not say which text they came from, and is cleared.
_NOT_CACHES = ("events", "tool_rooms", "holds", "journal", "threads", "worker_tasks")
# A shorter text stands in many places by chance.
_SHORTEST_COPY, _SHORTEST_QUOTE = 40, 8


def purge_one(database: Database, tenant: str, name: str) -> Counter[str]:
    """An original, and each copy of its text that a conversation made.

    Those conversations lose their journals, which their next requests write again. A worker's task that saw the text is
    erased. A thread's state goes only if it quotes the text and can be drawn from a history again.
    """
    gone: Counter[str] = Counter()

    def delete(table: str, where: str, *parameters: object) -> None:
        gone[table] += db.run(f"DELETE FROM {table} WHERE tenant = ? AND {where}", tenant, *parameters)

    with database.transaction(write=True) as db:
        texts = _texts_of(db, tenant, name)
        names = [name, *_copies(db, tenant, name, texts)]
        holders = set(rows_among(db, "SELECT holder FROM holds WHERE tenant = ? AND name IN", tenant, keys=names))
        for each in names:
            gone["originals"] += empty_originals(db, "purged", "tenant = ? AND name = ?", tenant, each)
            delete("holds", "name = ?", each)
        for (holder,) in holders:
            delete("journal", "opening = ?", holder)
            delete("worker_tasks", "task = ?", holder)
            delete("threads", "id = ?", holder)
        for thread in _threads_quoting(db, tenant, "\n".join(texts)):
            delete("threads", "id = ?", thread)
        for table in _derived_tables(database):
            if table not in _NOT_CACHES:
                delete(table, "TRUE")
    return gone


def purge_unused(database: Database, tenant: str, since: float) -> Counter[str]:
    """What has not been used since a time. An original is in use while a conversation that holds it is."""
    in_use = "SELECT name FROM holds WHERE tenant = ? AND used_at >= ?"
    unused = f"tenant = ? AND used_at < ? AND name NOT IN ({in_use})"
    with database.transaction(write=True) as db:
        gone = Counter(originals=empty_originals(db, "purged", unused, tenant, since, tenant, since))
        for table, columns in _derived_tables(database).items():
            delete, clock = f"DELETE FROM {table} WHERE tenant = ?", clock_column(columns)
            if key := GROUP_KEYS.get(table):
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
        gone = Counter(originals=empty_originals(db, "purged", "tenant = ?", tenant))
        for table in tenant_tables(database) if memory else _derived_tables(database):
            gone.setdefault(table, db.run(f"DELETE FROM {table} WHERE tenant = ?", tenant))
    return gone


def _derived_tables(database: Database) -> Tables:
    tables = tenant_tables(database).items()
    return {table: columns for table, columns in tables if table != "originals" and not table.startswith("memory")}


def _texts_of(db: Transaction, tenant: str, name: str) -> list[str]:
    """The texts of an original. None are left of one that is gone or damaged, which must not stop its purge."""
    for (content,) in db.rows(
        "SELECT content FROM originals WHERE tenant = ? AND name = ? AND fate = ''", tenant, name
    ):
        with suppress(zlib.error):
            return [source.text.strip() for source in unpack_sources(content)]
    return []


def _copies(db: Transaction, tenant: str, name: str, texts: Sequence[str]) -> Iterator[str]:
    """The held originals that repeat an original's text, such as the folded turns behind a checkpoint.

    One of the same conversation is a copy if it shares a whole turn or result with it. One of another conversation must
    have all the text, or its handle, which an excerpt of it carries.
    """
    held = "SELECT DISTINCT name FROM holds WHERE tenant = ? AND name <> ?"
    same_holder = f"{held} AND holder IN (SELECT holder FROM holds WHERE tenant = ? AND name = ?)"
    related = set(db.rows(same_holder, tenant, name, tenant, name))
    ours, our_whole = [text for text in texts if len(text) >= _SHORTEST_COPY], "\n".join(texts)
    for (other,) in db.rows(held, tenant, name):
        theirs = [text for text in _texts_of(db, tenant, other) if len(text) >= _SHORTEST_COPY]
        their_whole = "\n".join(theirs)
        if (other,) in related:
            is_copy = any(text in their_whole for text in ours) or any(text in our_whole for text in theirs)
        else:
            is_copy = bool(ours) and all(text in their_whole for text in ours)
        if is_copy or name in their_whole:
            yield other


def _threads_quoting(db: Transaction, tenant: str, text: str) -> Iterator[str]:
    """The threads that quote a text and have no journal. One with no `prefix` has no history, and is left alone."""
    lines = {line for line in map(str.strip, text.splitlines()) if _is_distinctive(line)}
    query = """SELECT id, state FROM threads WHERE tenant = ? AND prefix <> ''
        AND prefix NOT IN (SELECT prefix FROM journal WHERE tenant = ?)"""
    for thread, state in db.rows(query, tenant, tenant):
        said = [each.rstrip("…") for each in _strings(load_json(zlib.decompress(state))) if _is_distinctive(each)]
        whole = "\n".join(said)
        if any(each in text for each in said) or any(line in whole for line in lines):
            yield thread


def _is_distinctive(text: str) -> bool:
    return len(text) >= _SHORTEST_QUOTE and not text.isalpha()


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
