"""One tier as two readable files, and the merge of such files from another machine."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from cogc.errors import CogcError, InputError
from cogc.memory import commits
from cogc.memory.corrections import erase, held
from cogc.memory.entries import LONGEST_TEXT, Entry, fingerprint
from cogc.memory.log import Log
from cogc.text.secrets import has_secret
from cogc.text.strings import encodable

COMMITTED, QUEUE = "committed.json", "queue.json"
_FORMAT = 1
# No real log is this deep. The limit keeps an imported depth from overflowing the store's 64-bit column.
_DEEPEST = 10**12
# When two copies of an entry differ, the later state here wins. "expired" is first, since the other copy may be live.
_PROGRESS = ("expired", "pending", "live", "superseded", "forgotten")


class _File(msgspec.Struct):
    format: Literal[1]
    entries: list[Entry]


@dataclass(frozen=True)
class Merged:
    """Counts of the entries that an import added and changed, the ids that it erased, and the conflicts left open."""

    added: int
    changed: int
    erased: tuple[str, ...]
    conflicts: int


def _written(entries: Sequence[Entry]) -> str:
    # Only a tombstone's fingerprint is written, since an import works out the others from the text.
    listed = [(replace(entry, fingerprint="") if entry.text else entry).to_dict() for entry in entries]
    text = json.dumps({"format": _FORMAT, "entries": listed}, ensure_ascii=False, indent=2)
    return encodable(text) + "\n"


def export(log: Log, folder: Path) -> None:
    """Write a log's two files. The same entries give the same bytes, and each file is replaced atomically."""
    with log.store.transaction():
        files = {COMMITTED: log.all(), QUEUE: [item.entry for item in log.queued()]}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, entries in files.items():
            partial = folder / f".{name}.{os.getpid()}"
            partial.write_bytes(_written(entries).encode())
            partial.replace(folder / name)
    except OSError as error:
        raise CogcError(f"cannot write to {folder}: {error.strerror}") from error


def parse(text: str, place: str) -> list[Entry]:
    """The entries of one file, checked for their length and by `has_secret`, which is laxer than `holds_secret`."""
    try:
        entries = msgspec.convert(json.loads(text), _File).entries
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        fix = "import each side of the git conflict by itself" if "\n=======" in text else "export it again"
        raise InputError(f"{place} is not a memory export that this cogc can read: {error}; {fix}") from error
    for number, entry in enumerate(entries, 1):
        if fault := _fault(entry):
            raise InputError(f"{place}: entry {number} ({entry.id}) {fault}; delete it from the file, and import again")
    return [
        replace(entry, fingerprint=fingerprint(entry.text))
        if entry.state not in ("forgotten", "expired")
        else replace(entry.tombstone(entry.state), superseded_by=entry.superseded_by)
        for entry in entries
    ]


def _fault(entry: Entry) -> str:
    if not entry.id:
        return "has no id"
    if entry.depth > _DEEPEST:
        return f"has a depth over {_DEEPEST:,}"
    if entry.state in ("forgotten", "expired"):
        return "" if entry.fingerprint else "is a tombstone with no fingerprint"
    if not 0 < len(entry.text.strip()) <= LONGEST_TEXT:
        return f"must have a text of 1 to {LONGEST_TEXT:,} characters"
    if (entry.kind == "procedure") != bool(entry.procedure) or (entry.procedure and entry.procedure.text != entry.text):
        return "has a text or a kind that does not match its procedure"
    return "holds what looks like a secret" if any(map(has_secret, (entry.text, *entry.sources))) else ""


def merge_in(log: Log, theirs: Sequence[Entry], erased: list[Entry]) -> Merged:
    """Merge another machine's entries, and add to `erased` what their tombstones erase.

    Changes to shared entries come first, so that new ones meet an up-to-date log.
    """
    theirs = sorted(theirs, key=lambda entry: entry.order)
    their_ids = {entry.id for entry in theirs}
    changed = sum(_catch_up(log, ours, entry) for entry in theirs if (ours := log.get(entry.id)))
    for entry in theirs:
        if entry.state == "forgotten":
            erased += _bury(log, entry)
    added = 0
    for entry in theirs:
        if (ours := log.get(entry.id)) is None or (ours.state == "expired" and entry.text):
            added += _take(log, entry, their_ids)
    commits.close_lone_conflicts(log)
    conflicts = {entry.conflict for entry in log.in_conflict()}
    return Merged(added, changed, tuple(entry.id for entry in erased), len(conflicts))


def _catch_up(log: Log, ours: Entry, theirs: Entry) -> bool:
    """Merge the imported copy of an entry into the local one, except for erasure. Returns whether `ours` changed."""
    if ours.fingerprint != theirs.fingerprint:
        raise InputError(f"entry {ours.id} has other words in the file; undo the edit, and use `cogc memory remember`")
    joined = ours
    if ours.text and theirs.text:
        state = max(ours.state, theirs.state, key=_PROGRESS.index)
        pin_changes, pinned = max((ours.pin_changes, ours.pinned), (theirs.pin_changes, theirs.pinned))
        depth, parent = max((ours.depth, ours.parent), (theirs.depth, theirs.parent))
        conflict = (ours.conflict or theirs.conflict) if state == "live" else ""
        joined = replace(ours, state=state, conflict=conflict, pinned=pinned, pin_changes=pin_changes)
        joined = replace(joined, depth=depth, parent=parent)
    if joined.state == theirs.state:
        joined = replace(joined, superseded_by=max(ours.superseded_by, theirs.superseded_by))
    return joined != ours and bool(log.save(joined))


def _bury(log: Log, tombstone: Entry) -> Sequence[Entry]:
    """Apply an imported tombstone, and return the entries that it erased."""
    ours = log.get(tombstone.id)
    if ours and ours.state == "forgotten":
        return []
    copies = held(log, tombstone.fingerprint)
    # `superseded_by` on a tombstone means that the text was remembered again later. Then only the old entry is erased.
    erased = erase(log, [each for each in copies if each.id == tombstone.id or not tombstone.superseded_by])
    log.save(tombstone)
    return erased


def _take(log: Log, entry: Entry, their_ids: set[str]) -> bool:
    """Add an entry that is new here. Returns whether any content came with it."""
    if not entry.text or log.tombstones_barring(entry):
        log.save(entry.tombstone() if entry.text else entry)
        return False
    if entry.state == "superseded":
        return bool(log.save(entry))
    # A committed entry was already compared with the entries of its own export, so skip those. A queued one was not.
    verdicts = [pair for pair in commits.compare(log, entry) if entry.state == "pending" or pair[0].id not in their_ids]
    entry = replace(entry, state="live")
    if twins := [old for old, verdict in verdicts if verdict == "same"]:
        first, second = sorted((entry, twins[0]), key=lambda each: each.order)
        commits.supersede(log, second, log.save(replace(first, pinned=first.pinned or second.pinned)))
        return False
    commits.add(log, entry, verdicts, was_seen=lambda old: old.id in their_ids)
    return True
