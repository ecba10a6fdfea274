"""The tools on the official MCP SDK."""

import functools
from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from cogc.core import VERSION
from cogc.core.errors import CogcError
from cogc.core.text import encodable, single_spaced
from cogc.integrations.mcp_tools import READ_ONLY, WRITING, Tools

_INSTRUCTIONS = (
    "cogc fits large files, logs and reports into a token budget. Paths are relative to the project folder. "
    "A marker such as [… 10-40] or [cogc: … expand HANDLE] shows what was left out, and expand returns it exactly."
)


def build_server() -> MCPServer:
    """A server for the current folder."""
    server, tools = MCPServer("cogc", instructions=_INSTRUCTIONS, version=VERSION, log_level="WARNING"), Tools()
    for name in (*READ_ONLY, *WRITING):
        tool = getattr(tools, name)
        hints = ToolAnnotations(
            read_only_hint=name in READ_ONLY, destructive_hint=False, idempotent_hint=True, open_world_hint=False
        )
        # Structured output would send each text twice.
        description = single_spaced(tool.__doc__)
        server.add_tool(_served(tool), description=description, annotations=hints, structured_output=False)
    return server


def _served(tool: Callable[..., str]) -> Callable[..., str]:
    """The SDK shows a model the message of a `ToolError` only."""

    @functools.wraps(tool)
    def call(**arguments: Any) -> str:
        try:
            return encodable(tool(**arguments))
        except CogcError as error:
            raise ToolError(encodable(str(error))) from error

    return call
