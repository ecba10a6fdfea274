"""The merge rule: what a new entry does to those already in the log.

A repeat adds nothing. A plain update supersedes what its writer could see. Any other contradiction keeps both sides
under a conflict ref. An entry's state only ever moves towards a tombstone, so merges in any order agree.
"""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from cogc.language.relations import relation
from cogc.memory.entries import ID_LENGTH, Entry, digest
from cogc.memory.log import Log, topic_keys
from cogc.text.bm25 import rarity

# A new entry is compared with this many of the entries that share the most, and the rarest, topic keys with it.
_COMPARED = 24
_MOST_KEYS = 64


def commit(log: Log, entry: Entry, *, overtaken: bool = False, unsure: bool = False) -> Entry:
    """Add an entry at the head, or return the live one that it repeats. Its `depth` says how much its writer saw.

    An entry that has waited for a retry may have been `overtaken` by later words of the same writer. One that is
    `unsure` may have been meant for the moment only, so it can contradict an entry but never supersede it.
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


def compare(log: Log, entry: Entry) -> list[tuple[Entry, str]]:
    """The live entries that a new one repeats, updates or contradicts."""
    if twins := [other for other in log.saying(entry.fingerprint) if other.state == "live"]:
        return [(twin, "same") for twin in twins]
    if entry.procedure:
        title = entry.procedure.title.casefold()
        return [
            (old, "update") for old in log.procedures() if old.procedure and old.procedure.title.casefold() == title
        ]
    holders, size = log.holders(topic_keys(entry.text)[:_MOST_KEYS]), log.size()
    near = log.matching({key: rarity(count, size) for key, count in holders.items()}, holders, _COMPARED)
    verdicts = [(old, relation(old.text, entry.text)) for old in near if old.state == "live" and not old.procedure]
    return [(old, verdict) for old, verdict in verdicts if verdict != "unrelated"]


def add(log: Log, entry: Entry, verdicts: Sequence[tuple[Entry, str]], was_seen: Callable[[Entry], bool]) -> Entry:
    """Save a live entry, superseding what it plainly updates and joining a conflict with the rest."""
    updated = [old for old, verdict in verdicts if verdict == "update" and was_seen(old)]
    opposed = [old for old, _ in verdicts if old not in updated]
    # Whoever updates one side of a conflict has not settled it.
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
    # Named after its oldest side, so that the ref holds as sides join, and two machines arrive at the same one.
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


def is_barred(log: Log, entry: Entry) -> bool:
    """Whether these words were forgotten, and nobody has asked for them back since."""
    return any(old.state == "forgotten" and not old.superseded_by for old in log.saying(entry.fingerprint))


def insist(log: Log, draft: Entry) -> Entry:
    """Commit what a person asked for, even forgotten words. Their tombstones stay, to erase the old entries' copies."""
    entry = commit(log, draft.named_after(log.head()))
    for old in log.saying(draft.fingerprint):
        if old.state == "forgotten" and not old.superseded_by:
            log.save(replace(old, superseded_by=entry.id))
    return entry
