"""`cogc.expand`: what was left out, from the store."""

from cogc.api.settings import load_settings
from cogc.api.wiring import StoreLike, check_budget, resolve_store, wire
from cogc.compiler import expand as stage
from cogc.core.handles import REPORT_ORIGIN, Handle


def expand(
    handle: str, *, lines: str | None = None, query: str = "", budget: int | None = None, store: StoreLike | None = None
) -> str:
    """The exact text behind a handle. `lines="10-40"` narrows it, `query` searches it, and `budget` pages it.

    In a stage report, `query` returns the one section that answers it.
    """
    settings = load_settings()
    store, name = resolve_store(store, settings), Handle.parse(handle).name
    original = store.get(name)
    budget = None if budget is None else check_budget(budget)
    if original.origin == REPORT_ORIGIN:
        from cogc.handoffs.expansion import Expander

        return Expander.of(original, name, wire(settings), store).expand(
            handle, lines=lines, query=query, budget=budget
        )
    return stage.expand(original, handle, wire(settings), lines=lines, query=query, budget=budget)
