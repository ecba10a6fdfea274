"""`cogc serve` and `cogc mcp`: the two servers."""

import logging
import os
import sys
from pathlib import Path
from typing import Any

import click

from cogc.cli.common import open_store, profile_option, store_option, tenant_option
from cogc.errors import InputError, require_extra
from cogc.proxy.config import DEFAULT_PORT, Config
from cogc.settings import load_settings

# How long a worker thread may hold the GIL while the event loop waits. Python's default of 5 ms makes streams stutter.
_SWITCH_SECONDS = 0.001

request_budget_option = click.option(
    "--budget",
    type=click.IntRange(min=1),
    metavar="TOKENS",
    help="The most input tokens in a request. By default, the model's window less room for the reply.",
)


def prepare_for_proxy() -> None:
    require_extra("proxy", "aiohttp")
    require_extra("proxy", "prometheus_client")
    require_extra("proxy", "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    sys.setswitchinterval(_SWITCH_SECONDS)


@click.command("serve")
@click.option("--upstream", required=True, metavar="URL", help="The model server, such as http://127.0.0.1:8080.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs COGC_PROXY_TOKENS.")
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, metavar="PORT")
@request_budget_option
@profile_option
@click.option("--economy", is_flag=True, help="Also rewrite history below the budget, when that lowers the bill.")
@click.option("--shadow", is_flag=True, help="Measure what fitting would do, and change nothing.")
@click.option("--memory", is_flag=True, help="Keep and recall lasting statements, for requests that name a user.")
@click.option("--scope", default="", metavar="NAME", help="Whose memory a request uses if it names nobody.")
@click.option("--allow-host", "allowed_hosts", multiple=True, metavar="NAME", help="A name that clients reach it by.")
@click.option("--allow-origin", "allowed_origins", multiple=True, metavar="URL", help="A web page that may call it.")
@click.option("--quiet", is_flag=True, help="Log only warnings.")
@store_option
@tenant_option
def serve_command(store: str | None, quiet: bool, **options: Any) -> None:
    """Run a proxy that fits every OpenAI or Anthropic request to a budget."""
    config = Config(settings=load_settings(), **options)
    prepare_for_proxy()
    from cogc.proxy.server import serve

    logging.basicConfig(format="cogc: %(message)s")
    logging.getLogger("cogc").setLevel(logging.WARNING if quiet else logging.INFO)
    serve(config, open_store(store))


@click.command("mcp")
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--expand-only", is_flag=True, help="Serve only the expand tool, which reads no files.")
def mcp_command(folder: Path | None, expand_only: bool) -> None:
    """Serve cogc's tools to an MCP client, over stdio.

    The tools read files only within FOLDER, by default the current one, and use that project's memory and settings.
    """
    require_extra("mcp", "mcp.server.mcpserver")
    from cogc.integrations.mcp import build_server

    # Some clients start their servers in / or in the home folder, which nobody means to open to a model.
    if folder is None and not expand_only and Path.home().resolve().is_relative_to(Path.cwd()):
        raise InputError(f"{Path.cwd()} holds all your files; name the project's folder, as in `cogc mcp FOLDER`")
    os.chdir(folder or ".")
    build_server(expand_only=expand_only).run("stdio")
