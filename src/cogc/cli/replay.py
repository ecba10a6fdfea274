"""`cogc replay`: what saved conversations cost, and what they would have cost with cogc."""

import gc
import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from cogc.billing.bill import total
from cogc.billing.replay import Replay, Replayer, figures_of
from cogc.billing.sessions import Transcript
from cogc.billing.transcripts import read_run, runs_in
from cogc.cli.common import columns, emit, emit_json, output_option, profile_option, progress, warn
from cogc.engine import resolve_profile
from cogc.errors import InputError
from cogc.inputs.files import place_of
from cogc.integrations.clients.launch import CLIENTS, client_titled
from cogc.integrations.clients.set_up import budget_under_wrap
from cogc.models.windows import ASSUMED_WINDOW
from cogc.pages.replay import notes, replay_page, summary_rows, verdict
from cogc.settings import load_settings

_PRICE = click.FloatRange(min=0, max=1000)
_WIDTH, _ALLOCATIONS_BETWEEN_COLLECTIONS = 100, 100_000


@click.command("replay")
@click.argument("file", nargs=-1)
@click.option(
    "--last", type=click.IntRange(min=1), default=10, show_default=True, metavar="N", help="How many recent runs."
)
@click.option("--budget", type=click.IntRange(min=1), help="Tokens for each request. Default: as in wrap.")
@profile_option
@click.option("--economy/--no-economy", default=True, help="Whether cogc also rewrites below the budget, as in wrap.")
@click.option("--cache-read", type=_PRICE, help="Times the input price. Default: the model's, or 0.1.")
@click.option("--cache-write", type=_PRICE, help="Likewise, or 1.25.")
@click.option("--format", "form", type=click.Choice(["text", "json", "html"]), help="json and html show every request.")
@output_option
def replay_command(
    file: tuple[str, ...], last: int, budget: int | None, form: str | None, output: Path | None, **options: Any
) -> None:
    """Price your agent's runs as they were billed, and as they would have been with cogc.

    With no FILE, it reads your recent transcripts of Claude Code, Codex, opencode, pi and Qwen Code. FILE is one of
    those, a trajectory of mini-swe-agent, or what `cogc compact` takes. Nothing is changed, stored or sent.
    """
    # A transcript is millions of long-lived objects, which the garbage collector would scan again and again.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    found = _find_runs(file, last)
    budget_for = partial(_budget_for, budget, options["profile"])
    replayer = Replayer(budget_for, lambda title: client_titled(title)[1].tools, progress, **options)
    runs = []
    for number, (place, transcript) in enumerate(found.items(), 1):
        if len(found) > 1:
            warn(f"replaying {number} of {len(found)}: {place}")
        elif transcript.compactions:
            warn("the client compacted this run by itself, so both bills go on from its summary")
        runs.append(replayer.replay(transcript, place_of(place)))
    # A fork may have no request of its own yet, and is then left out.
    runs = [run for run in runs if run.steps] or runs
    if form == "json" and len(file) == len(runs) == 1:
        emit_json(runs[0].to_dict(), output)
    elif form == "json":
        sums = figures_of(total(run.totals for run in runs))
        emit_json({"total": sums, "runs": [run.to_dict() for run in runs]}, output)
    else:
        emit(replay_page(runs) if form == "html" else _report(runs), output)


def _budget_for(given: int | None, profile: str | None, run: Transcript, model: str) -> int:
    settings = load_settings()
    if given or profile or settings.profile:
        return given or resolve_profile(profile, settings).context_budget
    # The server took the largest request, so its window is at least that.
    window = max(ASSUMED_WINDOW, *(request.billed.input for request in run.sent_requests()))
    return budget_under_wrap(run.client, run.folder, model, settings.models, window)


def _find_runs(files: Sequence[str], last: int) -> dict[str, Transcript]:
    """The runs in these files, or else the user's newest. One that cannot be read must not hide the others."""
    found: dict[str, Transcript] = {}
    errors: list[InputError] = []
    folders = [(client.data_folder, client.transcripts) for client in CLIENTS.values() if client.transcripts]
    users = (str(path) for folder, glob in folders for path in folder.glob(glob) if path.is_file())
    for group in [[file] for file in files] or [list(users)]:
        found |= _newest(group, last, errors, is_named=bool(files))
    if not found and len(files) == len(errors) == 1:
        raise errors[0]
    warn(*(f"skipped: {error}" for error in errors))
    if found:
        return found
    if files:
        raise InputError(f"{', '.join(files)} holds no request to replay; give a conversation with a user message")
    searched = ", ".join(str(folder) for folder, _ in folders)
    raise InputError(f"found no transcript in {searched}; run a coding agent first, or name a file: cogc replay FILE")


def _newest(files: Sequence[str], last: int, errors: list[InputError], *, is_named: bool) -> dict[str, Transcript]:
    """The newest runs, oldest first. Unless its file was named, a run counts only if a model answered in it."""
    changed: dict[str, float] = {}
    found: dict[str, Transcript] = {}
    for file in files:
        try:
            changed |= runs_in(file)
        except InputError as error:
            errors.append(error)
    places = sorted(changed, key=changed.__getitem__)
    while places and len(found) < last:
        try:
            run = read_run(place := places.pop())
            if any(run.threads()) if is_named else run.recorded_requests():
                found = {place: run} | found
        except InputError as error:
            errors.append(error)
    return found


def _report(runs: Sequence[Replay]) -> str:
    tables = [summary_rows(runs), *([_sizes(runs[0])] if len(runs) == 1 else [])]
    paragraphs = [f"{verdict(runs)}.", *notes(runs), "To use cogc on your next run: cogc wrap CLIENT"]
    return "\n\n".join([*map(columns, tables), *(textwrap.fill(each, _WIDTH) for each in paragraphs)])


def _sizes(run: Replay) -> list[list[str]]:
    before, after = [s.totals.tokens_without for s in run.steps], [s.totals.tokens_with for s in run.steps]
    rows = [
        ["", "without cogc", "with cogc"],
        ["largest request", f"{max(before, default=0):,}", f"{max(after, default=0):,}"],
        ["tokens sent", f"{sum(before):,}", f"{sum(after):,}"],
    ]
    over = sum(size > run.budget for size in before), sum(not step.fits for step in run.steps)
    return [*rows, [f"requests over {run.budget:,}", *map(str, over)]] if any(over) else rows
