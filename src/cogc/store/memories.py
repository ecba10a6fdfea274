"""Memory's tables: each tier's entries, search index, queue, proposals and marks.

A tier is the memory of one user, project or worker. A mark is a hash that records something already seen, such as a
message. An entry's body is only bytes to this module.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from cogc.store.store import Store, select

Row = TypeVar("Row")

# A look-up reads at most about this many postings, however large the log is.
_MOST_POSTINGS = 20_000
_HERE = "tenant = ? AND tier = ?"
_WITHIN = "id > ? AND id < ?"
_SAVE = """INSERT INTO memory_entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (tenant, tier, number) DO UPDATE
SET depth = excluded.depth, standing = excluded.standing, conflict = excluded.conflict, body = excluded.body"""


def tiers_of(store: Store, scope: str) -> list[str]:
    rows = select(store, "SELECT tier FROM memory_tiers WHERE tenant = ? AND scope = ? ORDER BY tier", scope)
    return [tier for (tier,) in rows]


class TierRows(Generic[Row]):
    """One tier's rows. A write must be inside the caller's write transaction. `decode` reads an entry's body."""

    def __init__(self, store: Store, scope: str, tier: str, decode: Callable[[bytes], Row]) -> None:
        self.store, self._db, self._decode = store, store.database, decode
        self._scope, self._tier, self._here = scope, tier, (store.tenant, tier)

    def put(
        self, entry_id: str, body: bytes, *, depth: int, fingerprint: str, standing: int, conflict: str, terms: set[str]
    ) -> None:
        """Add or replace an entry, indexed under `terms`. `standing` is its rank: over 0 if live, under 0 if erased."""
        (number,) = self._column("number", "memory_entries", "AND id = ?", entry_id) or [self.size() + 1]
        self._db.run(_SAVE, *self._here, number, entry_id, depth, fingerprint, standing, conflict, body)
        self._insert("memory_postings", *((term, number) for term in sorted(terms)))

    def unindex_erased(self) -> None:
        erased = f"SELECT number FROM memory_entries WHERE {_HERE} AND standing < 0"
        self._delete("memory_postings", f"AND number IN ({erased})", *self._here)

    def size(self) -> int:
        """How many entries there are, history and tombstones included."""
        return self._column("MAX(number)", "memory_entries", "")[0] or 0

    def live_count(self) -> int:
        return int(self._column("COUNT(*)", "memory_entries", "AND standing > 0")[0])

    def head(self) -> Row | None:
        return next(iter(self._entries("ORDER BY depth DESC, id DESC LIMIT 1")), None)

    def get(self, entry_id: str) -> Row | None:
        return next(iter(self._entries("AND id = ?", entry_id)), None)

    def all(self) -> list[Row]:
        return self._in_order("")

    def starting(self, prefix: str) -> list[Row]:
        """The entries whose id starts with some hexadecimal digits."""
        return self._entries("AND id LIKE ?", prefix + "%")

    def saying(self, fingerprint: str) -> list[Row]:
        return self._in_order("AND fingerprint = ?", fingerprint)

    def sides(self, conflict: str) -> list[Row]:
        return self._in_order("AND conflict = ?", conflict)

    def in_conflict(self) -> list[Row]:
        return self._in_order("AND conflict > ''")

    def standing_at(self, one: int, other: int) -> list[Row]:
        return self._in_order("AND standing IN (?, ?)", one, other)

    def foremost(self, limit: int) -> list[Row]:
        """Live entries, the highest `standing` first, and the newest first among equals."""
        return self._entries("AND standing > 0 ORDER BY standing DESC, number DESC LIMIT ?", limit)

    def newest(self, limit: int) -> list[Row]:
        """Live entries, the newest first."""
        return self._entries("AND standing > 0 ORDER BY number DESC LIMIT ?", limit)

    def holders(self, terms: Sequence[str], commonest: int | None = None) -> dict[str, int]:
        """How many entries have each term, counted up to a limit.

        Terms in more than `commonest` entries are left out.
        """
        sql = f"SELECT COUNT(*) FROM (SELECT 1 FROM memory_postings WHERE {_HERE} AND term = ? LIMIT ?) AS some_rows"
        limit = _MOST_POSTINGS if commonest is None else commonest + 1
        with self.store.transaction() as db:
            counts = {term: db.rows(sql, *self._here, term, limit)[0][0] for term in terms}
        return {term: count for term, count in counts.items() if 0 < count <= (commonest or limit)}

    def matching(self, weights: Mapping[str, float], holders: Mapping[str, int], limit: int) -> list[Row]:
        """The entries whose terms have the highest total weight, superseded ones included.

        Of a common term only the newest postings are read.
        """
        parts, parameters, unread = [], [], _MOST_POSTINGS
        for term in sorted(holders, key=lambda term: (holders[term], term)):
            read = min(holders[term], max(unread, limit))
            unread -= read
            parts.append(
                f"SELECT number, {round(1000 * weights[term])} AS weight FROM (SELECT number FROM memory_postings "
                f"WHERE {_HERE} AND term = ? ORDER BY number DESC LIMIT {read}) AS part"
            )
            parameters += [*self._here, term]
        if not parts:
            return []
        postings = " UNION ALL ".join(parts)
        best = f"SELECT number FROM ({postings}) AS hits GROUP BY number ORDER BY SUM(weight) DESC, number DESC LIMIT ?"
        return self._entries(f"AND number IN ({best}) ORDER BY number", *parameters, limit)

    def queue(self) -> list[bytes]:
        return self._column("body", "memory_queue", "ORDER BY place")

    def enqueue(self, entry_id: str, body: bytes) -> None:
        place = (self._column("MAX(place)", "memory_queue", "")[0] or 0) + 1
        self._insert("memory_queue", (entry_id, place, body))

    def requeue(self, entry_id: str, body: bytes) -> None:
        self._db.run(f"UPDATE memory_queue SET body = ? WHERE {_HERE} AND id = ?", body, *self._here, entry_id)

    def dequeue(self, entry_id: str) -> bool:
        """Take an entry off the queue. False if another process was first."""
        return self._delete("memory_queue", "AND id = ?", entry_id) > 0

    def proposals(self) -> list[Row]:
        return [self._decode(body) for body in self._column("body", "memory_proposals", "")]

    def add_proposal(self, entry_id: str, body: bytes) -> None:
        self._insert("memory_proposals", (entry_id, body))

    def remove_proposal(self, entry_id: str) -> bool:
        return self._delete("memory_proposals", "AND id = ?", entry_id) > 0

    def has_seen(self, mark: str) -> bool:
        return bool(self._column("1", "memory_seen", "AND id = ?", mark))

    def see(self, *marks: str) -> None:
        self._insert("memory_seen", *zip(marks))

    def marks_under(self, prefix: str) -> list[str]:
        """The marks that start with `prefix`, with that prefix removed. Marks are hexadecimal."""
        marks = self._column("id", "memory_seen", f"AND {_WITHIN}", prefix, prefix + "z")
        return [mark.removeprefix(prefix) for mark in marks]

    def replace_marks_under(self, prefix: str, marks: Iterable[str]) -> None:
        self._delete("memory_seen", f"AND {_WITHIN}", prefix, prefix + "z")
        self.see(*(prefix + mark for mark in marks))

    def _in_order(self, clause: str, *parameters: Any) -> list[Row]:
        """The matching entries by depth, then id. Python sorts them, so that only `clause` decides the SQL index."""
        sql = f"SELECT depth, id, body FROM memory_entries WHERE {_HERE} {clause}"
        return [self._decode(body) for _, _, body in sorted(select(self.store, sql, self._tier, *parameters))]

    def _entries(self, clause: str, *parameters: Any) -> list[Row]:
        return [self._decode(body) for body in self._column("body", "memory_entries", clause, *parameters)]

    def _column(self, column: str, table: str, clause: str, *parameters: Any) -> list[Any]:
        rows = select(self.store, f"SELECT {column} FROM {table} WHERE {_HERE} {clause}", self._tier, *parameters)
        return [value for (value,) in rows]

    def _insert(self, table: str, *rows: Sequence[Any]) -> None:
        """Add rows, and list the tier under its scope, so that erasing the scope finds them."""
        self._db.insert("memory_tiers", (self.store.tenant, self._scope, self._tier))
        self._db.insert(table, *((*self._here, *row) for row in rows))

    def _delete(self, table: str, clause: str, *parameters: Any) -> int:
        return self._db.run(f"DELETE FROM {table} WHERE {_HERE} {clause}", *self._here, *parameters)
