"""One tier's commit log and its index, inside one transaction."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cogc.memory.entries import Entry, Tier, decode, digest, encode
from cogc.store.database import Transaction
from cogc.store.memories import TierRows, add_tier, tiers_of
from cogc.store.store import Store
from cogc.text.words import terms

# With no query, live entries are listed by these priorities. They are stored, so they must never change.
_PINNED = 5
_STANDINGS = {"rule": 4, "preference": 3, "decision": 2, "fact": 2, "note": 2, "procedure": 1}
LONGEST_TERM = 64
# Chinese and Japanese are indexed by pairs of characters; from here up, a single one can be a word too.
_FIRST_IDEOGRAPH = "\u3400"


def search_terms(text: str) -> list[str]:
    found = [term[:LONGEST_TERM] for term in terms(text)]
    return found + [one for term in found if len(term) == 2 for one in term if one >= _FIRST_IDEOGRAPH]


class Log(TierRows[Entry]):
    def __init__(self, db: Transaction, tenant: str, key: str) -> None:
        super().__init__(db, tenant, key, lambda body: decode(body, Entry))

    def save(self, entry: Entry) -> Entry:
        """Add an entry, or replace the one with its id."""
        standing = _PINNED if entry.pinned else _STANDINGS[entry.kind]
        self.put(
            entry.id,
            encode(entry),
            depth=entry.depth,
            fingerprint=entry.fingerprint,
            standing=standing if entry.state == "live" else 0,
            conflict=entry.conflict,
            terms=set(search_terms(entry.text)),
        )
        return entry

    def procedures(self) -> list[Entry]:
        return [entry for entry in self.standing_at(_STANDINGS["procedure"], _PINNED) if entry.procedure]

    def vouch(self, entry: Entry) -> None:
        """Note that these words belong in memory, so that review does not question them."""
        self.see(digest("belongs", entry.fingerprint))

    def is_vouched(self, entry: Entry) -> bool:
        return self.has_seen(digest("belongs", entry.fingerprint))

    def latest_words(self, conversation: str) -> list[str]:
        """The fingerprints of what was kept of a conversation's latest message."""
        return self.marks_under(digest("latest", conversation))

    def set_latest_words(self, conversation: str, fingerprints: Iterable[str]) -> None:
        self.replace_marks_under(digest("latest", conversation), fingerprints)


@contextmanager
def open_log(store: Store, tier: Tier, *, write: bool = False) -> Iterator[Log]:
    with store.transaction(write=write) as db:
        if write:
            add_tier(db, store.tenant, digest(tier.scope), tier.key)
        yield Log(db, store.tenant, tier.key)


def logs_of_scope(db: Transaction, tenant: str, scope: str) -> list[Log]:
    return [Log(db, tenant, key) for key in tiers_of(db, tenant, digest(scope))]
