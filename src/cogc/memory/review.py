"""What waits for a person: proposals by a model, candidates from the user's own words, and doubtful entries.

Proposals and candidates wait outside the log, where nothing recalls or exports them.
"""

import time

from msgspec.structs import replace

from cogc.errors import InputError
from cogc.language.statements import lasting_statements
from cogc.language.statements.relations import relation
from cogc.memory import commits
from cogc.memory.entries import ID_LENGTH, Entry, digest, encode, timestamp
from cogc.memory.log import Log

CANDIDATE_DAYS = 30
# Past this many, the oldest candidate gives way.
_MOST_CANDIDATES = 100
# Nobody reviews this many. If there are more, a model is probably proposing in a loop.
_MOST_PROPOSALS = 1000


def propose(log: Log, entry: Entry) -> Entry | None:
    """Put an entry up for review. None if it is already known, or was rejected or forgotten."""
    entry = replace(entry, id=_id(entry))
    is_known = any(other.state == "live" for other in log.saying(entry.fingerprint))
    if is_known or log.has_seen(entry.id) or commits.is_barred(log, entry):
        return None
    if entry.proposed_by and len(stored(log)) >= _MOST_PROPOSALS:
        raise InputError(f"{_MOST_PROPOSALS:,} proposals are waiting already; settle some with `cogc memory review`")
    log.add_proposal(entry.id, encode(entry))
    return entry


def stored(log: Log) -> list[Entry]:
    """Every proposal and candidate, the oldest first, with those that have expired but are not yet deleted."""
    return sorted(log.proposals(), key=lambda entry: (entry.time, entry.id))


def waiting(log: Log) -> list[Entry]:
    entries = stored(log)
    expired = _expired(entries)
    return [entry for entry in entries if entry not in expired]


def expire(log: Log) -> None:
    """Delete the candidates that have waited too long. No tombstone stays, so the words may be said again."""
    for entry in _expired(stored(log)):
        log.remove_proposal(entry.id)


def _expired(entries: list[Entry]) -> set[Entry]:
    oldest = timestamp(time.time() - CANDIDATE_DAYS * 86400)
    candidates = [entry for entry in entries if not entry.proposed_by]
    return {*candidates[:-_MOST_CANDIDATES], *(entry for entry in candidates if entry.time < oldest)}


def repeated(log: Log, draft: Entry) -> list[Entry]:
    """The candidates that a draft says again, or has made out of date."""
    candidates = [entry for entry in waiting(log) if not entry.proposed_by]
    return [entry for entry in candidates if relation(entry.text, draft.text) in ("same", "update")]


def reject(log: Log, entry: Entry) -> None:
    """Erase a proposal or a candidate, keeping only the hash that stops it from being made again."""
    log.remove_proposal(entry.id)
    log.see(entry.id)


def is_doubtful(log: Log, entry: Entry) -> bool:
    """Whether an earlier release captured an entry that capture would now pass over, and nobody has vouched for it."""
    # `remember` derives its trace from the text, and capture from the whole message.
    was_asked_for = entry.pinned or entry.proposed_by or entry.trace == digest(entry.conversation, entry.text)[:16]
    if entry.state != "live" or was_asked_for or log.is_vouched(entry):
        return False
    return not any(each.marked for each in lasting_statements(entry.text))


def _id(entry: Entry) -> str:
    return digest("proposal", entry.fingerprint)[:ID_LENGTH]
