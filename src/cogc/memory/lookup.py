"""From the first digits of an id, as a person types them, to the one entry that they mean."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from cogc.errors import InputError
from cogc.memory import proposals, queue
from cogc.memory.entries import Entry
from cogc.memory.log import Log

Among = Literal["entry", "live entry", "side of a conflict", "proposal"]

_ID = re.compile(r"[0-9a-f]{4,64}")
_LISTINGS: dict[Among, Callable[[Log, str], list[Entry]]] = {
    "entry": lambda log, prefix: log.starting(prefix) + [item.entry for item in queue.waiting(log)],
    "live entry": lambda log, prefix: [entry for entry in log.starting(prefix) if entry.state == "live"],
    "side of a conflict": lambda log, _: log.in_conflict(),
    "proposal": lambda log, _: proposals.waiting(log),
}


def find(logs: Sequence[Log], typed: str, among: Among) -> tuple[Log, Entry]:
    if not _ID.fullmatch(prefix := str(typed).strip().lower()):
        raise InputError(f"{typed!r} is not an id; give at least 4 digits of one that `cogc memory search` lists")
    listed = [(log, entry) for log in logs for entry in _LISTINGS[among](log, prefix)]
    found = [(log, entry) for log, entry in listed if entry.text and entry.id.startswith(prefix)]
    if not found and (sides := [entry.id for _, entry in listed if entry.conflict.startswith(prefix)]):
        raise InputError(f"{prefix} is a conflict; give the id of one of its sides: {', '.join(sides)}")
    if not found:
        listing = {"side of a conflict": "dream", "proposal": "review"}.get(among, "search")
        raise InputError(f"no {among} in this memory has the id {prefix}; `cogc memory {listing}` lists those that do")
    if len({entry.id for _, entry in found}) > 1:
        raise InputError(f"{len(found)} ids start with {prefix}; give more digits")
    return found[0]
