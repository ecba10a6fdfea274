"""`cogc.shrink`: one tool output into a budget."""

from cogc.api.settings import load_settings
from cogc.api.wiring import StoreLike, check_budget, wire
from cogc.compiler import shrink as stage
from cogc.core.profiles import Profile


def shrink(
    text: str,
    *,
    budget: int = 1000,
    query: str = "",
    profile: str | Profile | None = None,
    store: StoreLike | None = None,
) -> stage.Excerpt:
    """The text itself if it fits, else its most telling parts with every gap marked."""
    return stage.shrink(text, check_budget(budget), wire(load_settings(), profile=profile, store=store), query=query)
