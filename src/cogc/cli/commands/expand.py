"""`cogc expand`."""

from pathlib import Path

import click

from cogc.api.expanding import expand
from cogc.cli.options import budget_option, open_store, output_option, store_option, tenant_option
from cogc.cli.output import emit


@click.command("expand")
@click.argument("handle")
@click.option("--lines", metavar="A-B", help="Only these lines, counted from 1.")
@click.option("--query", default="", help="Only the parts that best match this.")
@budget_option
@output_option
@store_option
@tenant_option
def command(
    handle: str, lines: str | None, query: str, budget: int | None, output: Path | None, store: str | None, tenant: str
) -> None:
    """Print the exact text behind a handle.

    With --budget, a long text comes in pages, and several sources as a list.

    \b
    cogc expand 3fa9c1d2 --query "checksum mismatch"
    cogc expand 3fa9c1d2/build.log --lines 10-40
    """
    emit(expand(handle, lines=lines, query=query, budget=budget, store=open_store(store, tenant)), output, exact=True)
