"""`cogc serve`."""

import logging
from typing import Any

import click

from cogc.api.settings import load_settings
from cogc.cli.options import open_store, profile_option, store_option, tenant_option
from cogc.core.errors import require_extra
from cogc.proxy.config import DEFAULT_PORT, Config


@click.command("serve")
@click.option("--upstream", required=True, metavar="URL", help="The model server, such as http://127.0.0.1:8080.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs COGC_PROXY_TOKENS.")
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, metavar="PORT")
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    metavar="TOKENS",
    help="The most input tokens in a request. By default, upstream's window less room for the reply.",
)
@profile_option
@click.option("--shadow", is_flag=True, help="Measure what fitting would do, and change nothing.")
@click.option("--memory", is_flag=True, help="Keep and recall lasting statements, for requests that name a user.")
@click.option("--scope", default="", metavar="NAME", help="Whose memory a request uses if it names nobody.")
@click.option("--allow-host", "allowed_hosts", multiple=True, metavar="NAME", help="A name that clients reach it by.")
@click.option("--allow-origin", "allowed_origins", multiple=True, metavar="URL", help="A web page that may call it.")
@click.option("--quiet", is_flag=True, help="Log only warnings.")
@store_option
@tenant_option
def command(store: str | None, quiet: bool, **options: Any) -> None:
    """Run a proxy that fits every OpenAI or Anthropic request to a budget."""
    config = Config(settings=load_settings(), **options)
    require_extra("proxy", "aiohttp")
    from cogc.proxy.server import serve

    logging.basicConfig(format="cogc: %(message)s")
    logging.getLogger("cogc").setLevel(logging.WARNING if quiet else logging.INFO)
    serve(config, open_store(store))
