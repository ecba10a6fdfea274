"""`cogc batch`."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

import click

from cogc.batch import Done, Job, RequestLine, cluster_workers, local_workers, resume, run
from cogc.cli.common import budget_option, open_store, output_option, profile_option, store_option, tenant_option, warn
from cogc.engine import resolve_profile, store_location
from cogc.errors import CogcError, InputError
from cogc.inputs.files import read_lines
from cogc.settings import Limits, load_settings
from cogc.store.store import Store

_OUTCOMES = {0: "compiled", 1: "failed", 2: "refused as bad input", 3: "over budget or stopped by the gate"}


@click.command("batch")
@click.argument("requests")
@output_option
@budget_option
@profile_option
@click.option("-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Processes to use; by default one a core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address instead.")
@store_option
@tenant_option
def batch_command(
    requests: str,
    output: Path | None,
    budget: int | None,
    profile: str | None,
    jobs: int | None,
    scheduler: str | None,
    store: str | None,
    tenant: str,
) -> None:
    """Compile a file of requests, one JSON object a line, on all cores.

    Writes one JSON result a line, in input order; a bad line gets an error and the rest go on. With --output, running
    the same command again resumes. The exit code is the lowest that any request failed with.
    """
    settings = load_settings()
    output = None if str(output) == "-" else output
    if output and os.path.realpath(output) == os.path.realpath(requests):
        raise InputError(f"{output} is also the input; name another file")
    opened: Store | None = open_store(store, tenant)
    if opened and opened.database.dialect == "sqlite" and scheduler:
        opened = None
        warn("each machine keeps handles in its own store; give --store postgresql://… to share them")
    target = resolve_profile(profile, settings) if profile else None
    job = Job(budget, target, settings, store_location(store, settings), tenant)
    # A pipe can be read only once, so its length stays unknown.
    total = sum(1 for _ in _lines(requests, settings.limits)) if os.path.isfile(requests) else None
    lines = _lines(requests, settings.limits)
    try:
        earlier, unread = resume(job, lines, output, opened) if output and output.is_file() else ([], [])
        if earlier:
            warn(f"keeping the {len(earlier):,} results already in {output}")
        with cluster_workers(scheduler) if scheduler else local_workers(jobs) as (executor, ahead):
            statuses = _write(run(job, chain(unread, lines), executor, ahead), output, earlier, total)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CogcError(f"cannot write {output or 'to stdout'}: {error.strerror or error}") from error
    warn(
        ", ".join(f"{statuses[code]:,} {outcome}" for code, outcome in _OUTCOMES.items() if statuses[code] or not code)
    )
    click.get_current_context().exit(min(statuses.keys() - {0}, default=0))


def _lines(path: str, limits: Limits) -> Iterator[RequestLine]:
    for number, text in enumerate(read_lines(path, limits), 1):
        if text is None or text.strip():
            yield RequestLine(number, text and text.strip())


def _write(results: Iterable[Done], output: Path | None, earlier: list[int], total: int | None) -> Counter[int]:
    """Write each result as it comes, show the progress, and count the statuses together with the earlier ones."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    statuses, console = Counter(earlier), Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    progress = Progress(*columns, console=console, redirect_stdout=False, disable=not console.is_terminal)
    with progress, output.open("ab") if output else nullcontext(sys.stdout.buffer) as file:
        bar = progress.add_task("compiling", total=total, completed=len(earlier))
        for done in results:
            file.write(done.data)
            file.flush()
            statuses[done.status] += 1
            if done.error:
                console.out(f"cogc: {done.error}", highlight=False)
            progress.advance(bar)
    return statuses
