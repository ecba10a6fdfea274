"""Commits: the durable queue in front of a log, and what a new entry does to those already in it.

A repeat adds nothing. An update supersedes the old entry, if its writer could see that entry. In any other certain or
possible contradiction, both entries stay and share a conflict ref. An entry's state only moves one way, from pending
towards a tombstone, so merges give the same result in any order.
"""

import logging
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from cogc.language.statements.parse import parse
from cogc.language.statements.relations import Relation, relation, topic
from cogc.memory.entries import ID_LENGTH, Entry, digest, encode
from cogc.memory.log import LONGEST_TERM, Log, Queued, search_terms
from cogc.text.bm25 import rarity

# A new entry is compared with this many of the entries that share the most, and the rarest, terms with it.
_COMPARED = 24
_MOST_TERMS = 64
# In seconds. The wait before a commit is retried doubles with each failure.
_FIRST_WAIT, _LONGEST_WAIT = 2, 3600
# In seconds. An entry that is still queued after this long expires.
_LONGEST_STAY = 24 * 3600

_logger = logging.getLogger("cogc")


def commit(log: Log, entry: Entry, *, overtaken: bool = False, unsure: bool = False) -> Entry:
    """Add an entry at the head of the log, or return the live entry that it repeats.

    It can supersede only entries that its writer saw: those of lower `depth`, and the writer's own from the same
    conversation. `overtaken` means that it waited for a retry, so the writer's own may be newer and do not count. An
    `unsure` entry may have been meant only for the moment, so it can contradict an entry but never supersede it.
    """

    def was_seen(earlier: Entry) -> bool:
        if unsure:
            return False
        same_writer = (earlier.conversation, earlier.author) == (entry.conversation, entry.author)
        return earlier.depth < entry.depth or (same_writer and not overtaken)

    verdicts = compare(log, entry)
    if repeated := [earlier for earlier, verdict in verdicts if verdict == "same"]:
        # "Actually, use tabs" repeats one side of a conflict, and thereby settles it.
        for earlier, verdict in verdicts:
            if verdict == "update" and was_seen(earlier):
                supersede(log, earlier, repeated[0])
                close_lone_conflicts(log)
        return log.get(repeated[0].id) or repeated[0]
    return add(log, replace(entry, state="live").after(log.head()), verdicts, was_seen)


def compare(log: Log, entry: Entry) -> list[tuple[Entry, Relation]]:
    """The live entries that a new one repeats, updates or contradicts."""
    if twins := [other for other in log.saying(entry.fingerprint) if other.state == "live"]:
        return [(twin, "same") for twin in twins]
    if entry.procedure:
        title = entry.procedure.title.casefold()
        return [
            (old, "update") for old in log.procedures() if old.procedure and old.procedure.title.casefold() == title
        ]
    holders, size = log.holders([term[:LONGEST_TERM] for term in topic(entry.text)[:_MOST_TERMS]]), log.size()
    weights = {term: rarity(count, size) for term, count in holders.items()}
    near = [old for old in log.matching(weights, holders, _COMPARED) if old.state == "live" and not old.procedure]
    verdicts = [(old, relation(old.text, entry.text)) for old in near]
    if related := [pair for pair in verdicts if pair[1] not in ("unrelated", "unclear")]:
        return related
    # Of the unclear matches, keep only the one that shares the rarest terms with the new entry.
    unclear = [old for old, verdict in reversed(verdicts) if verdict == "unclear"]
    unclear.sort(key=lambda old: -sum(weights.get(term, 0) for term in set(search_terms(old.text))))
    said = parse(entry.text)
    if entry.kind == "decision" and said.body.endswith("instead ") and said.terms == said.names:
        # "We decided on Nextcloud instead" names no subject, and most likely means the latest decision.
        unclear += [old for old in log.newest(_COMPARED) if old.kind == "decision"]
    return [(old, "unclear") for old in unclear[:1]]


def add(log: Log, entry: Entry, verdicts: Sequence[tuple[Entry, Relation]], was_seen: Callable[[Entry], bool]) -> Entry:
    """Save a live entry, superseding what it plainly updates and joining a conflict with the rest."""
    updated = [old for old, verdict in verdicts if verdict == "update" and was_seen(old)]
    opposed = [old for old, _ in verdicts if old not in updated]
    # Updating one side of a conflict does not settle it, so the new entry conflicts with the other sides.
    opposed += [side for old in updated if old.conflict for side in log.sides(old.conflict) if side not in updated]
    entry = log.save(replace(entry, pinned=entry.pinned or any(old.pinned for old in updated)))
    for old in updated:
        supersede(log, old, entry)
    if opposed:
        _open_conflict(log, [entry, *opposed])
    return log.get(entry.id) or entry


def supersede(log: Log, old: Entry, new: Entry) -> None:
    log.save(replace(old, state="superseded", superseded_by=new.id, conflict=""))


def _open_conflict(log: Log, sides: Sequence[Entry]) -> None:
    joined = [*sides, *(other for side in sides if side.conflict for other in log.sides(side.conflict))]
    # The ref is a hash of the oldest side's id, so it stays the same as sides join, and on every machine.
    ref = digest("conflict", min(side.order for side in joined)[1])[:ID_LENGTH]
    for side in joined:
        log.save(replace(side, conflict=ref))


def close_lone_conflicts(log: Log) -> None:
    """A conflict ends when only one of its sides is left."""
    for entry in log.in_conflict():
        if len(log.sides(entry.conflict)) == 1:
            log.save(replace(entry, conflict=""))


def resolve(log: Log, sides: Sequence[Entry], kept: Sequence[Entry]) -> list[Entry]:
    """Settle a conflict. Each kept side is committed anew, so that the choice reaches other machines as an update."""
    heirs = {}
    for side in kept:
        heir = replace(side, id=digest(side.id, *(other.id for other in sides))[:ID_LENGTH], conflict="")
        heirs[side.id] = log.save(heir.after(log.head()))
    for side in sides:
        supersede(log, side, heirs.get(side.id, heirs[kept[0].id]))
    return list(heirs.values())


def pin(log: Log, entry: Entry, pinned: bool) -> Entry:
    if entry.pinned == pinned:
        return entry
    return log.save(replace(entry, pinned=pinned, pin_changes=entry.pin_changes + 1))


def insist(log: Log, draft: Entry) -> Entry:
    """Commit a text on request, even a forgotten one. Its tombstones stay, to erase old copies on other machines."""
    log.vouch(draft)
    entry = commit(log, draft.named_after(log.head()))
    for old in log.tombstones_barring(draft):
        log.save(replace(old, superseded_by=entry.id))
    return entry


def enqueue(log: Log, draft: Entry, now: float, *, unsure: bool = False) -> Entry:
    """Queue an entry as a child of the current head. Once it is queued, a failed commit does not lose it."""
    entry = draft.named_after(log.head())
    log.enqueue(entry.id, encode(Queued(entry, now, unsure)))
    return entry


def outcome(log: Log, draft: Entry) -> Entry | None:
    """What a queued entry has become. None if it was a repeat, or was dropped."""
    entry = log.get(draft.id) or next((item.entry for item in log.queued() if item.entry.id == draft.id), None)
    return entry if entry and entry.text else None


def drain(log: Log, now: float, most_entries: int) -> None:
    """Commit each due entry in its own transaction. A failed one is retried, unless it is old or the queue is full."""
    left = [item for item in log.queued() if item.retry_at > now or not _try_commit(log, item, now)]
    surplus = len(left) - most_entries
    for place, item in enumerate(left):
        if place < surplus or now - item.queued_at > _LONGEST_STAY:
            with log.store.transaction(write=True):
                if log.dequeue(item.entry.id):
                    log.save(item.entry.after(log.head()).tombstone("expired"))
                    _logger.warning("memory entry %s could not be committed in time, and is dropped", item.entry.id)


def _try_commit(log: Log, item: Queued, now: float) -> bool:
    try:
        with log.store.transaction(write=True):
            if log.dequeue(item.entry.id) and log.get(item.entry.id) is None:
                commit(log, item.entry, overtaken=item.attempts > 0, unsure=item.unsure)
    except Exception as error:  # noqa: BLE001 - one bad entry must not stop every later capture and recall
        wait = min(_LONGEST_WAIT, _FIRST_WAIT << item.attempts)
        _logger.warning("memory entry %s stays queued, to be retried in %d s: %s", item.entry.id, wait, error)
        with log.store.transaction(write=True):
            log.requeue(item.entry.id, encode(replace(item, attempts=item.attempts + 1, retry_at=now + wait)))
        return False
    return True
