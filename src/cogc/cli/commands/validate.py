"""`cogc validate`."""

from pathlib import Path
from typing import Any

import click
import msgspec

from cogc.api.files import read_text
from cogc.api.settings import load_settings
from cogc.api.validating import validate
from cogc.cli.options import output_option
from cogc.cli.output import emit_json
from cogc.cli.request import RequestArguments, check_outcome, request_options


@click.command("validate")
@request_options
@click.option("--against", metavar="FILE", help="Judge this text, which something else wrote; - for stdin.")
@output_option
def command(
    budget: int | None, profile: str | None, against: str | None, output: Path | None, **arguments: Any
) -> None:
    """Print what the gate finds, as JSON.

    It judges the compiled request, or with --against any other text: each protected item and exact value that the
    text lost, and each value that it invented. Exits with 3 if the gate fails, or if a compile cannot fit.
    """
    request = RequestArguments(**arguments).read(apart=against)
    text = None if against is None else read_text(against, load_settings().limits)
    found = validate(request, text, budget=budget, profile=profile)
    emit_json(msgspec.to_builtins(found), output)
    check_outcome(found, found.compiled_token_estimate, found.token_budget if against is None else None)
