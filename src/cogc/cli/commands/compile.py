"""`cogc compile`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import msgspec

from cogc.api.compiling import compile_request
from cogc.api.remembering import Memory
from cogc.cli.options import open_store, output_option, store_option
from cogc.cli.output import as_json, emit, warn
from cogc.cli.request import RequestArguments, check_outcome, request_options
from cogc.compiler.package import Package
from cogc.pages.sources import package_page

FORMATS: dict[str, Callable[[Package], str]] = {
    "text": lambda package: package.text,
    "json": lambda package: as_json(package.to_dict()),
    "packet": lambda package: as_json(package.to_packet()),
    "html": package_page,
}


@click.command("compile")
@request_options
@click.option("--format", "form", type=click.Choice(list(FORMATS)), help="By default the output's suffix, else text.")
@click.option("--receipt", is_flag=True, help="Also print the receipt, to stderr.")
@click.option("--no-memory", is_flag=True, help="Do not offer the procedures approved for this project.")
@output_option
@store_option
def command(
    budget: int | None,
    profile: str | None,
    form: str | None,
    receipt: bool,
    no_memory: bool,
    output: Path | None,
    store: str | None,
    **arguments: Any,
) -> None:
    """Fit files, folders or a request to a token budget.

    Exits with 3 if protected text alone is over the budget, or if the gate fails. The package is written even then.

    \b
    cogc compile docs/ build.log --task "why does the release fail?" --budget 2000
    cogc compile --input request.json --profile qwen-4b --receipt
    """
    output = None if str(output) == "-" else output
    request = RequestArguments(**arguments).read(apart=str(output) if output else None)
    if not (no_memory or request.get("procedures")):
        request["procedures"] = _approved_procedures(store)
    package = compile_request(request, budget=budget, profile=profile, store=open_store(store))
    render = FORMATS.get(form or (output.suffix[1:].lower() if output else ""), FORMATS["text"])
    emit(render(package), output)
    for warning in package.warnings:
        warn(warning)
    if receipt:
        click.echo(as_json(msgspec.to_builtins(package.receipt)), err=True)
    check_outcome(package.fidelity, package.receipt.compiled_token_estimate, package.receipt.token_budget)


def _approved_procedures(store: str | None) -> list[dict[str, Any]]:
    memory = Memory.for_project(store=store, model="")
    click.get_current_context().call_on_close(memory.store.close)
    return memory.procedures() if memory.settings.recall else []
