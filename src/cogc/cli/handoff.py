"""`cogc handoff`."""

from pathlib import Path

import click

from cogc.cli.common import as_json, budget_option, emit, open_store, output_option, profile_option, store_option, warn
from cogc.errors import BudgetError, InputError
from cogc.handoffs.handoff import HandoffReceipt, handoff
from cogc.handoffs.payload import Format
from cogc.inputs.files import place_of, read_content
from cogc.settings import Limits, load_settings

_MOST_FLAGS = 3


@click.command("handoff")
@click.argument("reports", nargs=-1, required=True, metavar="REPORT...")
@click.option("--to", required=True, metavar="STAGE", help="implementation, test, verification, or one in cogc.toml.")
@click.option("--from", "source", metavar="STAGE", help="The stage that wrote the reports. Inferred if not given.")
@budget_option
@click.option("--format", "form", type=click.Choice(["json", "text"]), default="json", show_default=True)
@profile_option
@click.option("--receipt", is_flag=True, help="Also print the receipt, with every check, to stderr.")
@click.option("--strict", is_flag=True, help="Also exit 3 when an item is ambiguous or cannot be acted on.")
@output_option
@store_option
def handoff_command(
    reports: tuple[str, ...],
    to: str,
    source: str | None,
    budget: int | None,
    form: Format,
    profile: str | None,
    receipt: bool,
    strict: bool,
    output: Path | None,
    store: str | None,
) -> None:
    """Turn a stage's Markdown reports into the next stage's payload.

    The full reports are kept for `cogc expand`. Exits 3 if the payload is incomplete or over its budget.
    """
    if output and str(output) != "-" and output.resolve() in (Path(path).resolve() for path in reports):
        raise InputError(f"{output} is also an input; name another file")
    limits = load_settings().limits
    texts = [_read_report(path, limits) for path in reports]
    result = handoff(texts, to=to, source=source, budget=budget, format=form, profile=profile, store=open_store(store))
    emit(result.text, output)
    if receipt:
        click.echo(as_json(result.to_dict()["receipt"]), err=True)
    else:
        _summarise(result.receipt)
    checks = result.receipt.checks
    if not checks.passed or (strict and (checks.not_actionable or checks.ambiguous)):
        raise click.exceptions.Exit(BudgetError.exit_code)


def _read_report(path: str, limits: Limits) -> str:
    if not (text := read_content(path, limits)).strip():
        raise InputError(f"{place_of(path)} is empty; check that its stage wrote a report")
    return text


def _summarise(receipt: HandoffReceipt) -> None:
    checks = receipt.checks
    warn(f"{receipt.source} to {receipt.to}: {receipt.payload_tokens:,} tokens of {receipt.report_tokens:,}")
    if not checks.fits:
        warn(f"what is required is over the budget of {receipt.budget:,}; give --budget {receipt.payload_tokens}")
    found = {"missing": checks.missing, "not in the report": checks.invented}
    found |= {"not actionable": checks.not_actionable, "ambiguous": checks.ambiguous}
    for name, flags in found.items():
        for flag in flags[:_MOST_FLAGS]:
            warn(f"{name}: {flag}")
        if len(flags) > _MOST_FLAGS:
            warn(f"{name}: {len(flags) - _MOST_FLAGS} more; --receipt lists them")
