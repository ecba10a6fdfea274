"""What waits for a person: proposals by a model, candidates from the user's own words, and doubtful entries.

Proposals and candidates wait outside the log, where nothing recalls or exports them.
"""

import time

from msgspec.structs import replace

from cogc.errors import InputError
from cogc.language.statements.relations import claim
from cogc.memory import commits
from cogc.memory.capture import would_keep
from cogc.memory.entries import ID_LENGTH, Entry, decode, digest, encode, timestamp
from cogc.memory.log import HERE, Log

CANDIDATE_DAYS = 30
# Past this many, the oldest candidate gives way.
_MOST_CANDIDATES = 100
# More than a person will ever read: past this, something is proposing in a loop.
_MOST_PROPOSALS = 1000


def propose(log: Log, entry: Entry) -> Entry | None:
    """Put an entry up for review. None if it is already known, or was rejected or forgotten."""
    entry = replace(entry, id=_id(entry))
    is_known = any(other.state == "live" for other in log.saying(entry.fingerprint))
    if is_known or log.has_seen(entry.id) or commits.is_barred(log, entry):
        return None
    if entry.proposed_by and len(stored(log)) >= _MOST_PROPOSALS:
        raise InputError(f"{_MOST_PROPOSALS:,} proposals are waiting already; settle some with `cogc memory review`")
    row = (*log.here, entry.id, encode(entry))
    log.db.run("INSERT INTO memory_proposals VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", *row)
    return entry


def stored(log: Log) -> list[Entry]:
    """Every proposal and candidate, the oldest first, with those that have expired but are not yet deleted."""
    rows = log.db.rows(f"SELECT body FROM memory_proposals WHERE {HERE}", *log.here)
    return sorted((decode(body, Entry) for (body,) in rows), key=lambda entry: (entry.time, entry.id))


def waiting(log: Log) -> list[Entry]:
    entries = stored(log)
    expired = _expired(entries)
    return [entry for entry in entries if entry not in expired]


def expire(log: Log) -> None:
    """Delete the candidates that have waited too long. No tombstone stays, so the words may be said again."""
    for entry in _expired(stored(log)):
        remove(log, entry)


def _expired(entries: list[Entry]) -> set[Entry]:
    oldest = timestamp(time.time() - CANDIDATE_DAYS * 86400)
    candidates = [entry for entry in entries if not entry.proposed_by]
    return {*candidates[:-_MOST_CANDIDATES], *(entry for entry in candidates if entry.time < oldest)}


def repeated(log: Log, draft: Entry) -> list[Entry]:
    """The candidates that a draft says again, in the same words or with the same terms."""
    said = claim(draft.text)
    return [
        entry
        for entry in waiting(log)
        if not entry.proposed_by
        and (entry.fingerprint == draft.fingerprint or (said.terms and claim(entry.text)[1:4] == said[1:4]))
    ]


def is_from_elsewhere(candidate: Entry, draft: Entry) -> bool:
    """Whether two sentences are known to come from two conversations. A forked one resends the same trace."""
    is_known = bool(candidate.conversation and draft.conversation)
    return is_known and candidate.conversation != draft.conversation and candidate.trace != draft.trace


def remove(log: Log, entry: Entry) -> None:
    log.db.run(f"DELETE FROM memory_proposals WHERE {HERE} AND id = ?", *log.here, entry.id)


def reject(log: Log, entry: Entry) -> None:
    """Erase a proposal or a candidate, keeping only the hash that stops it from being made again."""
    remove(log, entry)
    log.see(entry.id)


def is_doubtful(log: Log, entry: Entry) -> bool:
    """Whether an earlier release captured an entry that capture would now pass over, and nobody has vouched for it."""
    # `remember` derives its trace from the text, and capture from the whole message.
    was_asked_for = entry.pinned or entry.proposed_by or entry.trace == digest(entry.conversation, entry.text)[:16]
    if entry.state != "live" or was_asked_for or log.is_vouched(entry):
        return False
    return not would_keep(entry.text)


def _id(entry: Entry) -> str:
    return digest("proposal", entry.fingerprint)[:ID_LENGTH]
