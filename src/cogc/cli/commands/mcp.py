"""`cogc mcp`."""

import os
from pathlib import Path

import click

from cogc.core.errors import InputError, require_extra


@click.command("mcp")
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(folder: Path | None) -> None:
    """Serve cogc's tools to an MCP client, over stdio.

    The tools read files only within FOLDER, by default the current one, and use that project's memory and settings.
    """
    require_extra("mcp", "mcp.server.mcpserver")
    from cogc.integrations.mcp_server import build_server

    # Some clients start their servers in / or in the home folder, which nobody means to open to a model.
    if folder is None and Path.home().resolve().is_relative_to(Path.cwd()):
        raise InputError(f"{Path.cwd()} holds all your files; name the project's folder, as in `cogc mcp FOLDER`")
    os.chdir(folder or ".")
    build_server().run("stdio")
