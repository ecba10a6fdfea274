"""Erasing on request: one handle, what is old, or all that a tenant has. Each returns the rows gone, by table."""

import string
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from cogc.store.database import Database, rows_among
from cogc.store.tables import (
    GROUP_KEYS,
    Tables,
    clock_column,
    empty_originals,
    tenant_tables,
    unpack_sources,
    without_strings,
)
from cogc.text.strings import dump_json, load_json

# When a handle is purged, these tables keep their unrelated rows. Every other table is a cache whose rows do not say
# which text they came from, so it is cleared.
_NOT_CACHES = ("events", "tool_rooms", "holds", "journal", "threads", "worker_tasks")
# The fewest characters that count as a copy, and as a quotation. A shorter text often recurs by chance.
_SHORTEST_COPY, _SHORTEST_QUOTE = 40, 8


def purge_one(db: Database, tenant: str, name: str) -> Counter[str]:
    """Erase an original, and each stored copy of its text.

    A conversation that held the text loses its journal, which its next request writes again. A worker's task that saw
    the text is erased. A thread's state that was extracted from a history loses only the items that quote the text.
    """
    gone: Counter[str] = Counter()

    def delete(table: str, where: str, *parameters: object) -> None:
        gone[table] += db.run(f"DELETE FROM {table} WHERE tenant = ? AND {where}", tenant, *parameters)

    # Finding copies reads every original, which is slow, so it is done outside the write transaction.
    with db.transaction():
        texts = _texts_of(db, tenant, name)
        names = [name, *_copies(db, tenant, name, texts)]
    with db.transaction(write=True):
        holders = set(rows_among(db, "SELECT holder FROM holds WHERE tenant = ? AND name IN", tenant, keys=names))
        for each in names:
            gone["originals"] += empty_originals(db, "purged", "tenant = ? AND name = ?", tenant, each)
            delete("holds", "name = ?", each)
        for (holder,) in holders:
            delete("journal", "opening = ?", holder)
            delete("worker_tasks", "task = ?", holder)
            delete("threads", "id = ?", holder)
        _erase_quotes(db, tenant, "\n".join(texts))
        for table in _derived_tables(db):
            if table not in _NOT_CACHES:
                delete(table, "TRUE")
    return gone


def purge_unused(db: Database, tenant: str, since: float) -> Counter[str]:
    """Erase what has not been used since a time. An original is in use while a conversation that holds it is."""
    in_use = "SELECT name FROM holds WHERE tenant = ? AND used_at >= ?"
    unused = f"tenant = ? AND used_at < ? AND name NOT IN ({in_use})"
    with db.transaction(write=True):
        gone = Counter(originals=empty_originals(db, "purged", unused, tenant, since, tenant, since))
        for table, columns in _derived_tables(db).items():
            delete, clock = f"DELETE FROM {table} WHERE tenant = ?", clock_column(columns)
            if key := GROUP_KEYS.get(table):
                used = f"SELECT {key} FROM {table} WHERE tenant = ? AND {clock} >= ?"
                gone[table] = db.run(f"{delete} AND {key} NOT IN ({used})", tenant, tenant, since)
            elif clock:
                gone[table] = db.run(f"{delete} AND {clock} < ?", tenant, since)
            elif gone["originals"]:
                gone[table] = db.run(delete, tenant)
    return gone


def purge_all(db: Database, tenant: str, *, memory: bool) -> Counter[str]:
    """Erase everything except memory and the record of each handle's origin. With `memory`, erase those too."""
    with db.transaction(write=True):
        gone = Counter(originals=empty_originals(db, "purged", "tenant = ?", tenant))
        for table in tenant_tables(db) if memory else _derived_tables(db):
            gone.setdefault(table, db.run(f"DELETE FROM {table} WHERE tenant = ?", tenant))
    return gone


def _derived_tables(db: Database) -> Tables:
    tables = tenant_tables(db).items()
    return {table: columns for table, columns in tables if table != "originals" and not table.startswith("memory")}


def _texts_of(db: Database, tenant: str, name: str) -> list[str]:
    """The texts of an original. The list is empty if it is gone or damaged, since that must not stop its purge."""
    for (content,) in db.rows(
        "SELECT content FROM originals WHERE tenant = ? AND name = ? AND fate = ''", tenant, name
    ):
        with suppress(zlib.error):
            return [source.text.strip() for source in unpack_sources(content)]
    return []


def _copies(db: Database, tenant: str, name: str, texts: Sequence[str]) -> Iterator[str]:
    """The originals that repeat an original's text, such as the folded turns behind a checkpoint.

    An original from the same conversation is a copy if the two share a whole turn or result. Any other must contain all
    of the text. An original that contains the handle is always a copy, since every excerpt carries the handle.
    """
    same_holder = """SELECT name FROM holds WHERE tenant = ?
        AND holder IN (SELECT holder FROM holds WHERE tenant = ? AND name = ?)"""
    related = set(db.rows(same_holder, tenant, tenant, name))
    ours, our_whole = [text for text in texts if len(text) >= _SHORTEST_COPY], "\n".join(texts)
    for (other,) in db.rows("SELECT name FROM originals WHERE tenant = ? AND name <> ? AND fate = ''", tenant, name):
        their_texts = _texts_of(db, tenant, other)
        theirs, their_whole = [text for text in their_texts if len(text) >= _SHORTEST_COPY], "\n".join(their_texts)
        if (other,) in related:
            is_copy = any(text in their_whole for text in ours) or any(text in our_whole for text in theirs)
        else:
            is_copy = bool(ours) and all(text in their_whole for text in ours)
        if is_copy or name in their_whole:
            yield other


def _erase_quotes(db: Database, tenant: str, text: str) -> None:
    """Remove quotations of a text from the threads that have no journal. A thread with no history is left alone.

    A changed thread gets a `prefix` that is no history's hash, so its next request extracts the whole state again.
    """

    def quotes(said: str) -> bool:
        ids = [word.strip(string.punctuation) for word in said.split() if any(map(str.isdigit, word))]
        # The state stores a tool call's outcome as lines of its output joined by " | ".
        lines = [line.strip().rstrip("…") for line in said.replace(" | ", "\n").splitlines()]
        return any(each in text for each in (*lines, *ids) if _is_distinctive(each))

    query = """SELECT id, state FROM threads WHERE tenant = ? AND prefix <> ''
        AND prefix NOT IN (SELECT prefix FROM journal WHERE tenant = ?)"""
    for thread, packed in db.rows(query, tenant, tenant):
        state = load_json(zlib.decompress(packed))
        if (kept := without_strings(state, quotes)) != state:
            update = "UPDATE threads SET state = ?, prefix = 'purged' WHERE tenant = ? AND id = ?"
            db.run(update, zlib.compress(dump_json(kept)), tenant, thread)


def _is_distinctive(text: str) -> bool:
    return len(text) >= _SHORTEST_QUOTE and not text.isalpha()
