"""What waits for a person: proposals by a model, candidates from the user's own words, and doubtful entries.

Proposals and candidates wait outside the log, where nothing recalls or exports them.
"""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from cogc.errors import InputError
from cogc.language.statements import lasting_statements
from cogc.language.statements.relations import relation
from cogc.memory.entries import ID_LENGTH, Entry, digest, encode, timestamp
from cogc.memory.log import Log

CANDIDATE_DAYS = 30
# Beyond this many candidates, the oldest expire.
_MOST_CANDIDATES = 100
# Nobody reviews this many. If there are more, a model is probably proposing in a loop.
_MOST_PROPOSALS = 1000


def propose(log: Log, entry: Entry) -> Entry | None:
    """Put an entry up for review. None if it is already known, or was rejected or forgotten."""
    entry = replace(entry, id=digest("proposal", entry.fingerprint)[:ID_LENGTH])
    if log.says(entry) or log.has_seen(entry.id) or log.tombstones_barring(entry):
        return None
    stored = log.proposals()
    if entry.proposed_by and len(stored) >= _MOST_PROPOSALS:
        raise InputError(f"{_MOST_PROPOSALS:,} proposals are waiting already; settle some with `cogc memory review`")
    # An expired candidate leaves no tombstone, so its words may be said again.
    for expired in set(stored).difference(_unexpired(stored)):
        log.remove_proposal(expired.id)
    log.add_proposal(entry.id, encode(entry))
    return entry


def waiting(log: Log) -> list[Entry]:
    """Every proposal, and the candidates that have not expired, the oldest first."""
    return _unexpired(log.proposals())


def _unexpired(stored: Sequence[Entry]) -> list[Entry]:
    entries = sorted(stored, key=lambda entry: (entry.time, entry.id))
    oldest = timestamp(time.time() - CANDIDATE_DAYS * 86400)
    newest = {entry.id for entry in [each for each in entries if not each.proposed_by][-_MOST_CANDIDATES:]}
    return [entry for entry in entries if entry.proposed_by or (entry.id in newest and entry.time >= oldest)]


def drop_overtaken(log: Log, draft: Entry) -> None:
    """Remove the candidates that a draft says again, or has made out of date."""
    for entry in waiting(log):
        if not entry.proposed_by and relation(entry.text, draft.text) in ("same", "update"):
            log.remove_proposal(entry.id)


def is_doubtful(log: Log, entry: Entry) -> bool:
    """Whether an earlier release captured an entry that capture would now pass over, and nobody has vouched for it."""
    # By default `remember` derives the trace from the entry's text, and capture does not, so this tells them apart.
    was_asked_for = entry.pinned or entry.proposed_by or entry.trace == digest(entry.conversation, entry.text)[:16]
    if entry.state != "live" or was_asked_for or log.is_vouched(entry):
        return False
    return not any(each.marked for each in lasting_statements(entry.text))
