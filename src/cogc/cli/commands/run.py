"""`cogc run`."""

import signal
import sys
from typing import Any, NoReturn

import click

from cogc.api.settings import load_settings
from cogc.cli.child import STDERR, STDOUT, Outcome, run_child
from cogc.cli.fitting import Fitting, as_text, fitting_options, with_ending
from cogc.cli.output import emit, emit_bytes, warn
from cogc.core.errors import BudgetError
from cogc.core.markers import quote
from cogc.readers.logs.terminal import displayed

# As a shell has them: a command that is not there, one that cannot be executed, and the base for a signal's number.
_NOT_FOUND, _NOT_EXECUTABLE, _SIGNALLED = 127, 126, 128
# Enough for a status and a handle.
_LEAST_BUDGET = 40
# The end of stderr that is always shown: so many lines, from so many bytes, in at most this share of the budget.
_STDERR_LINES, _STDERR_BYTES, _STDERR_SHARE = 3, 4096, 1 / 3


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("arguments", nargs=-1, required=True, metavar="-- COMMAND...", type=click.UNPROCESSED)
@fitting_options
def command(arguments: tuple[str, ...], **options: Any) -> None:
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
    except OSError as error:
        _never_ran(arguments[0], error)
    code, status = _status(outcome)
    # Arguments may hold secrets, so the store is told only the program's name.
    _report(outcome, f"[cogc: {status}]\n", fitting, origin=f"cogc run -- {arguments[0]} ...")
    sys.exit(code)


def _never_ran(program: str, error: OSError) -> NoReturn:
    is_missing = isinstance(error, FileNotFoundError) or not program
    code, cause = (_NOT_FOUND, "command not found") if is_missing else (_NOT_EXECUTABLE, error.strerror)
    emit(f"[cogc: exit {code}; never ran: {cause}]")
    hint = "; there is no shell, so give each argument apart, or use sh -c" if " " in program else ""
    warn(f"cannot run {program!r}: {cause}{hint}")
    sys.exit(code)


def _status(outcome: Outcome) -> tuple[int, str]:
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


def _report(outcome: Outcome, status: str, fitting: Fitting, origin: str) -> None:
    text, errors = as_text(outcome.output.merged()), outcome.output.of(STDERR)
    is_clean = not (outcome.code or outcome.interrupted or outcome.output.dropped)
    if not fitting.fits(with_ending(text, status)):
        emit(_shrunk(text, errors, status, fitting, origin) or with_ending(quote(text), status))
    elif is_clean:
        emit_bytes(outcome.output.of(STDOUT))
        click.echo(errors + b"\n" * (errors[-1:] not in b"\n") + status.encode(), err=True, nl=False)
    else:
        whole = with_ending(quote(text), status)
        emit(whole if fitting.fits(whole) else _shrunk(text, errors, status, fitting, origin) or whole)


def _shrunk(text: str, errors: bytes, status: str, fitting: Fitting, origin: str) -> str | None:
    """No reader knows which lines came on stderr, so its last ones are added if the reader left them out."""
    try:
        shown = fitting.shrink(text, origin=origin, ending=status)
    except BudgetError as error:
        warn(f"the output goes out whole and over its budget: {error}")
        return None
    lines = displayed(as_text(errors[-_STDERR_BYTES:])).splitlines()[len(errors) > _STDERR_BYTES :]
    last = [line for line in lines if line.strip()][-_STDERR_LINES:]
    while shown and not all(line.strip() in shown for line in last):
        ending = "\n".join(["[cogc: stderr ended with]", *map(quote, last), status])
        cost = fitting.engine.tokenizer.count(ending)
        if cost <= min(_STDERR_SHARE * fitting.budget, fitting.budget - _LEAST_BUDGET):
            return fitting.shrink(text, origin=origin, ending=ending)
        del last[0]
    return shown
