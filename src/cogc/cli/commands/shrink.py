"""`cogc shrink`."""

import sys
from pathlib import Path
from typing import Any

import click

from cogc.api.files import read_bytes
from cogc.api.settings import load_settings
from cogc.cli.fitting import Fitting, as_text, fitting_options
from cogc.cli.options import output_option
from cogc.cli.output import emit, emit_bytes
from cogc.core.errors import BudgetError


@click.command("shrink")
@click.argument("file", default="-")
@fitting_options
@click.option("--format", "form", type=click.Choice(["text", "html"]), help="html shows what was kept and dropped.")
@output_option
def command(file: str, form: str | None, output: Path | None, **options: Any) -> None:
    """Fit one tool output into a budget.

    Reads FILE, or standard input. What fits passes byte for byte. Otherwise every gap is marked, and `cogc expand`
    gives it back.

    \b
    pytest 2>&1 | cogc shrink --budget 800
    cogc shrink server.log --query "order 4417"
    """
    fitting = Fitting(**options)
    if file == "-" and sys.stdin.isatty():
        raise click.UsageError("give a FILE, or pipe a tool's output in")
    data = read_bytes(file, load_settings().limits)
    text = as_text(data)
    path, origin = ("", "") if file == "-" else (file, f"cogc shrink {file}")
    if form == "html":
        from cogc.pages.sources import excerpt_page

        excerpt = fitting.excerpt(text, fitting.budget, path, origin)
        return emit(excerpt_page(excerpt, path or "standard input", fitting.budget, fitting.engine.tokenizer), output)
    if fitting.fits(text):
        return emit_bytes(data, output)
    if (shown := fitting.shrink(text, path=path, origin=origin)) is None:
        emit_bytes(data, output)
        sys.exit(BudgetError.exit_code)
    return emit(shown, output)
