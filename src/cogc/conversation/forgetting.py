"""What a forgotten memory entry takes with it: the journals that would replay it to a model."""

from collections.abc import Collection

from cogc.conversation.journal import Plan, decode
from cogc.store.store import Store


def drop_journals_showing(store: Store, entry_ids: Collection[str]) -> None:
    """A conversation that was shown one of these entries is planned anew at its next turn, at one cache miss."""
    if not (gone := set(entry_ids)):
        return
    with store.transaction(write=True) as db:
        for (opening,) in db.rows("SELECT DISTINCT opening FROM journal WHERE tenant = ?", store.tenant):
            rows = db.rows("SELECT plan FROM journal WHERE tenant = ? AND opening = ?", store.tenant, opening)
            edits = (edit for (plan,) in rows for edit in decode(plan, Plan).edits.values())
            if any(gone.intersection(edit.recalled) for edit in edits):
                db.run("DELETE FROM journal WHERE tenant = ? AND opening = ?", store.tenant, opening)
