"""`cogc shrink`, `cogc run` and `cogc expand`: tool output into a budget, and back."""

import os
import signal
import stat
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from cogc.api import DEFAULT_BUDGET, expand_stored
from cogc.cli.child import STDERR, STDOUT, ChildResult, StartError, run_child
from cogc.cli.common import (
    budget_option,
    emit,
    emit_bytes,
    encoding_option,
    open_store,
    option_group,
    output_option,
    profile_option,
    store_option,
    tenant_option,
    warn,
)
from cogc.compiler.expand import PAGE, is_partial, is_repository
from cogc.compiler.handles import Handle
from cogc.compiler.plugins import Engine
from cogc.compiler.shrink import Excerpt, shrink_text
from cogc.engine import wire
from cogc.errors import BudgetError
from cogc.inputs.files import content_of, decode, is_binary, read_bytes
from cogc.inputs.office_documents import ZIP, is_document
from cogc.readers.detect import check_reader
from cogc.settings import load_settings
from cogc.text.markers import quote
from cogc.text.strings import to_bytes
from cogc.text.terminal import displayed
from cogc.text.tokens import fits

fitting_options = option_group(
    click.option(
        "--budget",
        type=click.IntRange(min=1),
        default=DEFAULT_BUDGET,
        metavar="TOKENS",
        help=f"The most tokens to print; {DEFAULT_BUDGET} by default.",
    ),
    click.option("--query", default="", help="What you are looking for; lines that match it are preferred."),
    click.option("--as", "reader", metavar="TYPE", help="The content type, such as log or json; detected by default."),
    profile_option,
    store_option,
    tenant_option,
)
# A shell adds this to a signal's number to make an exit code.
_SIGNALLED = 128
# The smallest budget that holds a status and a handle.
_LEAST_BUDGET = 40
# `cogc run` tries to show the last `_STDERR_LINES` of stderr, in at most `_STDERR_SHARE` of the budget.
_STDERR_LINES, _STDERR_BYTES, _STDERR_SHARE = 3, 4096, 1 / 3


def as_text(data: bytes) -> str:
    """Decode output. Binary data is decoded losslessly, so that expanding its handle gives back the same bytes."""
    return data.decode("utf-8", "surrogateescape") if is_binary(data) else decode(data)


@dataclass(frozen=True)
class Fitting:
    """The options of `shrink` and `run`, which say how to fit an output."""

    budget: int
    query: str
    reader: str | None
    profile: str | None
    store: str | None
    tenant: str

    def __post_init__(self) -> None:
        # Wrong options are found now, before any input is consumed or any command runs.
        check_reader(self.reader)
        self.engine.tokenizer.count("")

    @cached_property
    def engine(self) -> Engine:
        return wire(load_settings(), profile=self.profile)

    def fits(self, text: str) -> bool:
        return fits(text, self.budget, self.engine.tokenizer)

    def shrink(self, text: str, *, path: str = "", origin: str = "", ending: str = "") -> str | None:
        """The text and then `ending`, within the budget. None, with a warning, if the text must go out whole."""
        try:
            budget = self.budget - self.engine.tokenizer.count(ending)
            while True:
                result = self.excerpt(text, budget, path, origin)
                printed = with_ending(result.text if result.handle else quote(text), ending)
                # The last line end, and quoting, may each cost a token more.
                if (excess := self.engine.tokenizer.count(printed) - self.budget) <= 0:
                    warn(*result.warnings)
                    return printed
                budget -= excess
        except Exception as error:  # a pipe cannot be read twice, so no fault may lose its content
            # `cogc shrink` can be tried with a larger budget, but `cogc run` (with an `ending`) has run its command.
            if isinstance(error, BudgetError) and not ending:
                raise
            warn(f"the output goes out whole and over its budget: {error or type(error).__name__}")
            return None

    def excerpt(self, text: str, budget: int, path: str, origin: str) -> Excerpt:
        engine = replace(self.engine, keep=open_store(self.store, self.tenant).put)
        return shrink_text(text, budget, engine, query=self.query, reader=self.reader, path=path, origin=origin)


def with_ending(text: str, ending: str) -> str:
    return text + ending if text.endswith("\n") or not text else f"{text}\n{ending}"


@click.command("shrink")
@click.argument("file", default="-")
@fitting_options
@encoding_option
@click.option("--format", "form", type=click.Choice(["text", "html"]), help="html shows what was kept and dropped.")
@output_option
def shrink_command(file: str, encoding: str | None, form: str | None, output: Path | None, **options: Any) -> None:
    """Fit one tool output into a budget.

    Reads FILE, or standard input. What fits passes byte for byte. Otherwise every gap is marked, and `cogc expand`
    gives it back. A PDF, Word, Excel or PowerPoint file is read as its text.

    \b
    pytest 2>&1 | cogc shrink --budget 800
    cogc shrink server.log --query "order 4417"
    """
    fitting = Fitting(**options)
    if file == "-" and sys.stdin.isatty():
        raise click.UsageError("give a FILE, or pipe a tool's output in")
    limits = load_settings().limits
    data = read_bytes(file, limits)
    is_packed = is_document(data, file) or data.startswith(ZIP)
    is_readable = is_packed or encoding or not is_binary(data)
    notes: list[str] = []
    text = content_of(data, file, limits, encoding, notes.append) if is_readable else as_text(data)
    data = to_bytes(text) if is_packed else data
    path, origin = ("", "") if file == "-" else (file, f"cogc shrink {file}")
    if form != "html" and fitting.fits(text):
        return emit_bytes(data, output)
    warn(*notes)
    if form == "html":
        from cogc.pages.excerpts import excerpt_page

        excerpt = fitting.excerpt(text, fitting.budget, path, origin)
        return emit(excerpt_page(excerpt, path or "standard input", fitting.budget, fitting.engine.tokenizer), output)
    if (shown := fitting.shrink(text, path=path, origin=origin)) is None:
        emit_bytes(data, output)
        sys.exit(BudgetError.exit_code)
    return emit(shown, output)


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("arguments", nargs=-1, required=True, metavar="-- COMMAND...", type=click.UNPROCESSED)
@fitting_options
def run_command(arguments: tuple[str, ...], **options: Any) -> None:
    """Run a command, and fit its output and exit status into a budget.

    No shell stands in between. cogc exits as the command did, and passes signals on to it.

    \b
    cogc run --budget 800 -- make test
    """
    fitting = Fitting(**options)
    if fitting.budget < _LEAST_BUDGET:
        raise BudgetError(f"--budget {fitting.budget} cannot hold a status and a handle; give at least {_LEAST_BUDGET}")
    try:
        outcome = run_child(arguments, load_settings().limits.input_bytes)
    except StartError as error:
        emit(f"[cogc: exit {error.exit_code}; never ran: {error.cause}]")
        raise
    code, status = _status(outcome)
    # Arguments may hold secrets, so the store is told only the program's name.
    _report(outcome, f"[cogc: {status}]\n", fitting, origin=f"cogc run -- {arguments[0]} ...")
    sys.exit(code)


def _status(outcome: ChildResult) -> tuple[int, str]:
    """The code to exit with, and the words for how the run ended."""
    code, notes = outcome.code, []
    if code < 0:
        code, notes = _SIGNALLED - code, [f"killed by {_name(-code)}, did not finish"]
    elif outcome.interrupted:
        # A command that tidies up and exits 0 has still not done its work.
        code, notes = code or _SIGNALLED + outcome.interrupted, [f"interrupted by {_name(outcome.interrupted)}"]
    if outcome.output.dropped:
        notes.append(f"{outcome.output.dropped} bytes in the middle were lost to limits.input_bytes")
    if outcome.is_open:
        notes.append("a process that it started is still running")
    return code, "; ".join([f"exit {code}", *notes])


def _name(number: int) -> str:
    return next((each.name for each in signal.Signals if each == number), f"signal {number}")


def _report(outcome: ChildResult, status: str, fitting: Fitting, origin: str) -> None:
    text, errors = as_text(outcome.output.merged()), outcome.output.of(STDERR)
    is_clean = not (outcome.code or outcome.interrupted or outcome.output.dropped)
    if is_clean and fitting.fits(with_ending(text, status)):
        emit_bytes(outcome.output.of(STDOUT))
        if errors and not errors.endswith(b"\n"):
            errors += b"\n"
        click.echo(errors + status.encode(), err=True, nl=False)
    else:
        whole = with_ending(quote(text), status)
        emit(whole if fitting.fits(whole) else _shrunk(text, errors, status, fitting, origin) or whole)


def _shrunk(text: str, errors: bytes, status: str, fitting: Fitting, origin: str) -> str | None:
    """The shrunk output. Shrinking cannot tell stderr from stdout, so stderr's last lines are added if left out."""
    shown = fitting.shrink(text, origin=origin, ending=status)
    lines = displayed(as_text(errors[-_STDERR_BYTES:])).splitlines()
    if len(errors) > _STDERR_BYTES:
        del lines[:1]  # It may have been cut.
    last = [line for line in lines if line.strip()][-_STDERR_LINES:]
    while shown and not all(line.strip() in shown for line in last):
        ending = "\n".join(["[cogc: stderr ended with]", *map(quote, last), status])
        cost = fitting.engine.tokenizer.count(ending)
        if cost <= min(_STDERR_SHARE * fitting.budget, fitting.budget - _LEAST_BUDGET):
            return fitting.shrink(text, origin=origin, ending=ending)
        del last[0]
    return shown


@click.command("expand")
@click.argument("handle")
@click.option("--lines", metavar="A-B", help="Only these lines, counted from 1.")
@click.option("--query", default="", help="Only the parts that best match this.")
@budget_option
@click.option("--all", "everything", is_flag=True, help="All of it, however long it is and wherever it goes.")
@output_option
@store_option
@tenant_option
def expand_command(
    handle: str,
    lines: str | None,
    query: str,
    budget: int | None,
    everything: bool,
    output: Path | None,
    store: str | None,
    tenant: str,
) -> None:
    """Print the exact text behind a handle.

    At a terminal, in an agent's shell or with --budget, a long text comes in pages, each with the handle of the next,
    and several sources come as a list. So does a whole repository in a pipe. A file gets all of it.

    \b
    cogc expand 3fa9c1d2 --query "checksum mismatch"
    cogc expand 3fa9c1d2/build.log --lines 10-40
    cogc expand 3fa9c1d2 --all | grep WARN
    """
    if everything and (budget or query):
        raise click.UsageError("--all prints everything, so it takes neither --budget nor --query")
    opened, wanted = open_store(store, tenant), Handle.parse(handle)
    original = opened.get(wanted.name)
    is_unbounded = not (budget or query or everything) and str(output or "-") == "-"
    is_paged = is_unbounded and _stdout_needs_pages(is_whole_repository=not wanted.source and is_repository(original))
    text = expand_stored(original, handle, opened, lines=lines, query=query, budget=PAGE if is_paged else budget)
    emit(text, output, exact=True)
    if is_paged and is_partial(text):
        # A filter such as grep would hide the page's own marker, so say it on stderr too.
        click.echo(err=True)
        warn("a long text comes in pages; --query searches it, and --output FILE saves all of it")


def _stdout_needs_pages(*, is_whole_repository: bool) -> bool:
    """Whether a person or a model reads the output, as opposed to a program or a file that expects all of it."""
    try:
        out, errors = os.fstat(sys.stdout.fileno()), os.fstat(sys.stderr.fileno())
    except OSError:
        return is_whole_repository
    # An agent's shell collects stdout and stderr in one place, which may be a file, so that gets pages too.
    if sys.stdout.isatty() or os.path.samestat(out, errors):
        return True
    return not stat.S_ISREG(out.st_mode) and (is_whole_repository or "COGC_WRAPPED" in os.environ)
