"""`cogc schema`."""

from pathlib import Path

import click

from cogc.api.schemas import TYPES, schema
from cogc.cli.options import output_option
from cogc.cli.output import emit, emit_json


@click.command("schema", epilog=f"NAME is one of: {', '.join(TYPES)}.")
@click.argument("name", type=click.Choice(list(TYPES), case_sensitive=False), required=False, metavar="[NAME]")
@output_option
def command(name: str | None, output: Path | None) -> None:
    """Print a format's JSON Schema, or list the formats."""
    if name is None:
        emit("\n".join(TYPES), output)
    else:
        emit_json(schema(name), output)
