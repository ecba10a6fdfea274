"""`cogc.expand`: what was left out, from the store."""

from cogc.api.settings import load_settings
from cogc.api.wiring import StoreLike, check_budget, resolve_store, wire
from cogc.compiler import expand as stage
from cogc.core.handles import Handle


def expand(
    handle: str, *, lines: str | None = None, query: str = "", budget: int | None = None, store: StoreLike | None = None
) -> str:
    """The exact text behind a handle. `lines="10-40"` narrows it, `query` searches it, and `budget` pages it."""
    settings = load_settings()
    original = resolve_store(store, settings).get(Handle.parse(handle).name)
    budget = None if budget is None else check_budget(budget)
    return stage.expand(original, handle, wire(settings), lines=lines, query=query, budget=budget)
