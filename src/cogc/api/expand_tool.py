"""The `expand` tool, as the frameworks, the worker and the MCP server offer it to a model."""

from collections.abc import Callable

from cogc.api.conversing import Conversation
from cogc.core.errors import CogcError

DESCRIPTION = (
    "Return the exact text behind a handle in a [cogc: ...] marker, a page at a time. "
    "Narrow it with lines, such as 10-40, or search it with query."
)
# Well under the size at which clients cut a tool's result.
LARGEST_PAGE = 4000
# A page is not shortened again, so it must leave room for the turns around it.
_PAGE_SHARE, _SMALLEST_PAGE = 0.2, 100


def expand_tool(conversation: Conversation) -> Callable[..., str]:
    """A plain function whose name, docstring and signature define the tool. A conversation knows it by its name."""
    page = min(LARGEST_PAGE, max(_SMALLEST_PAGE, int(_PAGE_SHARE * conversation.budget)))

    def expand(handle: str, lines: str = "", query: str = "") -> str:
        try:
            return conversation.expand(handle, lines=lines or None, query=query, budget=page)
        except CogcError as error:
            # The model can mend a mistyped handle, whereas an exception would end most frameworks' run.
            return f"Error: {error}"

    expand.__doc__ = DESCRIPTION
    return expand
