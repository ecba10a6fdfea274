"""One tier's commit log and its index."""

from collections.abc import Iterable

import msgspec

from cogc.memory.entries import Entry, decode, digest, encode
from cogc.store.memories import TierRows
from cogc.store.store import Store
from cogc.text.words import terms

# An entry's `standing`: with no query, the highest is listed first. The numbers are stored, so they must never change.
_PINNED, _HISTORY, _ERASED = 5, 0, -1
_STANDINGS = {"rule": 4, "preference": 3, "decision": 2, "fact": 2, "note": 2, "procedure": 1}
LONGEST_TERM = 64
# Chinese and Japanese are indexed by pairs of characters. From this code point up, each character is indexed alone too.
_FIRST_IDEOGRAPH = "\u3400"


def search_terms(text: str) -> list[str]:
    found = [term[:LONGEST_TERM] for term in terms(text)]
    return found + [one for term in found if len(term) == 2 for one in term if one >= _FIRST_IDEOGRAPH]


class Queued(msgspec.Struct, frozen=True):
    entry: Entry
    queued_at: float
    unsure: bool = False
    attempts: int = 0
    retry_at: float = 0.0


class Log(TierRows[Entry]):
    def __init__(self, store: Store, scope: str, key: str, label: str = "") -> None:
        super().__init__(store, digest(scope), key, lambda body: decode(body, Entry))
        self.label = label

    def queued(self) -> list[Queued]:
        return [decode(body, Queued) for body in self.queue()]

    def says(self, entry: Entry) -> bool:
        """Whether a live entry has these words."""
        return any(other.state == "live" for other in self.saying(entry.fingerprint))

    def tombstones_barring(self, entry: Entry) -> list[Entry]:
        """The tombstones that block this entry's text, because it was forgotten and not remembered again since."""
        return [old for old in self.saying(entry.fingerprint) if old.state == "forgotten" and not old.superseded_by]

    def save(self, entry: Entry) -> Entry:
        """Add an entry, or replace the one with its id."""
        standing = _PINNED if entry.pinned else _STANDINGS[entry.kind]
        if entry.state != "live":
            standing = _HISTORY if entry.text else _ERASED
        self.put(
            entry.id,
            encode(entry),
            depth=entry.depth,
            fingerprint=entry.fingerprint,
            standing=standing,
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
