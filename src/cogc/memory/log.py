"""One tier's commit log and its index, inside one transaction."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from cogc.language.statements.relations import topic
from cogc.memory.entries import Entry, Tier, decode, digest, encode
from cogc.store.database import Transaction
from cogc.store.store import Store
from cogc.text.words import terms

# Which live entries matter most when no query singles any out. All others stand at 0.
_PINNED = 5
_STANDINGS = {"rule": 4, "preference": 3, "decision": 2, "fact": 2, "note": 2, "procedure": 1}
# A look-up reads at most about this many postings, however large the log is.
_MOST_POSTINGS = 20_000
LONGEST_TERM = 64
# Chinese and Japanese are indexed by pairs of characters; from here up, a single one can be a word too.
_FIRST_IDEOGRAPH = "\u3400"
HERE = "tenant = ? AND tier = ?"
_WITHIN = "id > ? AND id < ?"
_SAVE = """INSERT INTO memory_entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (tenant, tier, number) DO UPDATE
SET depth = excluded.depth, standing = excluded.standing, conflict = excluded.conflict, body = excluded.body"""


def search_terms(text: str) -> list[str]:
    found = [term[:LONGEST_TERM] for term in terms(text)]
    return found + [one for term in found if len(term) == 2 for one in term if one >= _FIRST_IDEOGRAPH]


def topic_keys(text: str) -> list[str]:
    """Marked, so that no query can match one."""
    return ["#" + digest(key)[:12] for key in topic(text)]


class Log:
    def __init__(self, db: Transaction, tenant: str, key: str) -> None:
        self.db = db
        self.here = (tenant, key)

    def save(self, entry: Entry) -> Entry:
        """Add an entry, or replace the one with its id."""
        standing = 0 if entry.state != "live" else _PINNED if entry.pinned else _STANDINGS[entry.kind]
        columns = (entry.depth, entry.fingerprint, standing, entry.conflict, encode(entry))
        held = self.db.rows(f"SELECT number, body FROM memory_entries WHERE {HERE} AND id = ?", *self.here, entry.id)
        number = held[0][0] if held else self.size() + 1
        self.db.run(_SAVE, *self.here, number, entry.id, *columns)
        if entry.text and not (held and decode(held[0][1], Entry).text):
            keys = sorted({*search_terms(entry.text), *topic_keys(entry.text)})
            self.db.run_many("INSERT INTO memory_postings VALUES (?, ?, ?, ?)", [(*self.here, k, number) for k in keys])
        return entry

    def unindex(self, entry: Entry) -> None:
        number = f"(SELECT number FROM memory_entries WHERE {HERE} AND id = ?)"
        self.db.run(f"DELETE FROM memory_postings WHERE {HERE} AND number = {number}", *self.here * 2, entry.id)

    def size(self) -> int:
        """How many entries there are, history and tombstones included."""
        return self.db.rows(f"SELECT MAX(number) FROM memory_entries WHERE {HERE}", *self.here)[0][0] or 0

    def live_count(self) -> int:
        return int(self.db.rows(f"SELECT COUNT(*) FROM memory_entries WHERE {HERE} AND standing > 0", *self.here)[0][0])

    def head(self) -> Entry | None:
        return next(iter(self._entries("ORDER BY depth DESC, id DESC LIMIT 1")), None)

    def get(self, entry_id: str) -> Entry | None:
        return next(iter(self._entries("AND id = ?", entry_id)), None)

    def all(self) -> list[Entry]:
        return _in_order(self._entries(""))

    def starting(self, prefix: str) -> list[Entry]:
        """The entries whose id starts with some hexadecimal digits."""
        return self._entries("AND id LIKE ?", prefix + "%")

    def saying(self, fingerprint: str) -> list[Entry]:
        return _in_order(self._entries("AND fingerprint = ?", fingerprint))

    def sides(self, conflict: str) -> list[Entry]:
        return _in_order(self._entries("AND conflict = ?", conflict))

    def in_conflict(self) -> list[Entry]:
        return _in_order(self._entries("AND conflict > ''"))

    def procedures(self) -> list[Entry]:
        found = self._entries("AND standing IN (?, ?)", _STANDINGS["procedure"], _PINNED)
        return _in_order([entry for entry in found if entry.procedure])

    def foremost(self, limit: int) -> list[Entry]:
        """Live entries: the pinned, then rules, preferences and the rest, each newest first."""
        return self._entries("AND standing > 0 ORDER BY standing DESC, number DESC LIMIT ?", limit)

    def newest(self, limit: int) -> list[Entry]:
        """Live entries, the newest first."""
        return self._entries("AND standing > 0 ORDER BY number DESC LIMIT ?", limit)

    def holders(self, keys: Sequence[str], commonest: int | None = None) -> dict[str, int]:
        """How many entries hold each key, as far as a look-up would read. Keys commoner than a limit are left out."""
        sql = f"SELECT COUNT(*) FROM (SELECT 1 FROM memory_postings WHERE {HERE} AND term = ? LIMIT ?) AS some_rows"
        reach = _MOST_POSTINGS if commonest is None else commonest
        counts = {key: self.db.rows(sql, *self.here, key, reach + (commonest is not None))[0][0] for key in keys}
        return {key: count for key, count in counts.items() if 0 < count <= reach}

    def matching(self, weights: Mapping[str, float], holders: Mapping[str, int], limit: int) -> list[Entry]:
        """The entries whose keys weigh most, history included. Rare keys are read whole, common ones from the end."""
        parts, parameters, room = [], [], _MOST_POSTINGS
        for key in sorted(holders, key=lambda key: (holders[key], key)):
            reach = min(holders[key], max(room, limit))
            room -= reach
            parts.append(
                f"SELECT number, {round(1000 * weights[key])} AS weight FROM (SELECT number FROM memory_postings "
                f"WHERE {HERE} AND term = ? ORDER BY number DESC LIMIT {reach}) AS part"
            )
            parameters += [*self.here, key]
        if not parts:
            return []
        postings = " UNION ALL ".join(parts)
        best = f"SELECT number FROM ({postings}) AS hits GROUP BY number ORDER BY SUM(weight) DESC, number DESC LIMIT ?"
        return self._entries(f"AND number IN ({best}) ORDER BY number", *parameters, limit)

    def has_seen(self, mark: str) -> bool:
        return bool(self.db.rows(f"SELECT 1 FROM memory_seen WHERE {HERE} AND id = ?", *self.here, mark))

    def see(self, mark: str) -> bool:
        """Note a hash for good. Returns whether it is new."""
        return self.db.run("INSERT INTO memory_seen VALUES (?, ?, ?) ON CONFLICT DO NOTHING", *self.here, mark) > 0

    def vouch(self, entry: Entry) -> None:
        """Note that these words belong in memory, so that review does not question them."""
        self.see(digest("vouched", entry.fingerprint))

    def is_vouched(self, entry: Entry) -> bool:
        return self.has_seen(digest("vouched", entry.fingerprint))

    def latest_words(self, conversation: str) -> list[str]:
        """The fingerprints of what was kept of a conversation's latest message."""
        rows = self.db.rows(f"SELECT id FROM memory_seen WHERE {HERE} AND {_WITHIN}", *self.here, *_range(conversation))
        return [mark.removeprefix(_range(conversation)[0]) for (mark,) in rows]

    def set_latest_words(self, conversation: str, fingerprints: Iterable[str]) -> None:
        self.db.run(f"DELETE FROM memory_seen WHERE {HERE} AND {_WITHIN}", *self.here, *_range(conversation))
        for fingerprint in fingerprints:
            self.see(_range(conversation)[0] + fingerprint)

    def _entries(self, clause: str, *parameters: Any) -> list[Entry]:
        rows = self.db.rows(f"SELECT body FROM memory_entries WHERE {HERE} {clause}", *self.here, *parameters)
        return [decode(body, Entry) for (body,) in rows]


@contextmanager
def open_log(store: Store, tier: Tier, *, write: bool = False) -> Iterator[Log]:
    with store.transaction(write=write) as db:
        if write:
            row = (store.tenant, digest(tier.scope), tier.key)
            db.run("INSERT INTO memory_tiers VALUES (?, ?, ?) ON CONFLICT DO NOTHING", *row)
        yield Log(db, store.tenant, tier.key)


def logs_of_scope(db: Transaction, tenant: str, scope: str) -> list[Log]:
    rows = db.rows("SELECT tier FROM memory_tiers WHERE tenant = ? AND scope = ? ORDER BY tier", tenant, digest(scope))
    return [Log(db, tenant, key) for (key,) in rows]


def _range(conversation: str) -> tuple[str, str]:
    """The bounds of the hexadecimal marks that start with a conversation's own prefix."""
    prefix = digest("latest", conversation)
    return prefix, prefix + "z"


def _in_order(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.order)
