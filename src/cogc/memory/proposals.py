"""Notes and procedures that a model or a worker wrote. They wait outside the log, where nothing recalls them."""

from msgspec.structs import replace

from cogc.errors import InputError
from cogc.memory import merge
from cogc.memory.entries import ID_LENGTH, Entry, decode, digest, encode
from cogc.memory.log import HERE, Log

# More than a person will ever read: past this, something is proposing in a loop.
_MOST_PROPOSALS = 1000


def propose(log: Log, entry: Entry) -> Entry | None:
    """Put an entry up for review. None if it is already known, or was rejected or forgotten."""
    entry = replace(entry, id=digest("proposal", entry.fingerprint)[:ID_LENGTH])
    is_known = any(other.state == "live" for other in log.saying(entry.fingerprint))
    if is_known or log.has_seen(entry.id) or merge.is_barred(log, entry):
        return None
    if log.db.rows(f"SELECT COUNT(*) FROM memory_proposals WHERE {HERE}", *log.here)[0][0] >= _MOST_PROPOSALS:
        raise InputError(f"{_MOST_PROPOSALS:,} proposals are waiting already; settle some with `cogc memory review`")
    row = (*log.here, entry.id, encode(entry))
    log.db.run("INSERT INTO memory_proposals VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", *row)
    return entry


def waiting(log: Log) -> list[Entry]:
    rows = log.db.rows(f"SELECT body FROM memory_proposals WHERE {HERE}", *log.here)
    return sorted((decode(body, Entry) for (body,) in rows), key=lambda entry: (entry.time, entry.id))


def remove(log: Log, proposal: Entry) -> None:
    log.db.run(f"DELETE FROM memory_proposals WHERE {HERE} AND id = ?", *log.here, proposal.id)


def reject(log: Log, proposal: Entry) -> None:
    """Erase a proposal, keeping only the hash that stops it from being made again."""
    remove(log, proposal)
    log.see(proposal.id)
