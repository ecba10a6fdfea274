"""`cogc replay`: what saved conversations cost, and what they would have cost with cogc."""

import gc
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click

from cogc.billing.bill import total
from cogc.billing.replay import Replay, Replayer, requests_of, sums_of, threads_of
from cogc.billing.transcripts import SavedTranscript, Transcript, transcripts_in
from cogc.cli.common import emit, emit_json, output_option, profile_option, warn
from cogc.engine import resolve_profile
from cogc.errors import InputError
from cogc.integrations.clients.set_up import budget_under_wrap
from cogc.integrations.clients.table import client_titled, clients, transcript_files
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
    # A transcript is millions of objects that all stay, and Python would search them for garbage again and again.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    found = _named(file, last) if file else _newest(transcript_files(), last)
    if not found:
        raise InputError(_nothing_found(file))
    if len(found) == 1 and found[0][1].compactions:
        warn("the client compacted this run by itself, so both bills go on from its summary")
    budget_for = partial(_budget_for, budget, options["profile"])
    runs = _replay_all(found, Replayer(budget_for, lambda title: client_titled(title)[1].tools, **options))
    if form == "json" and len(file) == len(runs) == 1:
        emit_json(runs[0].to_dict(), output)
    elif form == "json":
        sums = sums_of(total(run.totals for run in runs))
        emit_json({"total": sums, "runs": [run.to_dict() for run in runs]}, output)
    else:
        emit(replay_page(runs) if form == "html" else _report(runs), output)


def _budget_for(given: int | None, profile: str | None, run: Transcript, model: str) -> int:
    settings = load_settings()
    if given or profile or settings.profile:
        return given or resolve_profile(profile, settings).context_budget
    # The server took the largest request, so its window is at least that.
    window = max(ASSUMED_WINDOW, *(request.billed.input for request in requests_of(run)))
    return budget_under_wrap(run.client, run.folder, model, settings.models, window)


def _named(files: Sequence[str], last: int) -> list[tuple[str, Transcript]]:
    """A file that was named alone and cannot be read is an error. Among others it is skipped."""
    if len(files) == 1 and len(saved := transcripts_in(files[0])) == 1:
        return [(saved[0].place, run)] if any(threads_of(run := saved[0].read())) else []
    return [run for file in files for run in _newest([file], last, is_named=True)]


def _newest(files: Sequence[str | Path], last: int, *, is_named: bool = False) -> list[tuple[str, Transcript]]:
    """The newest runs in which a model answered, oldest first. One that cannot be read must not hide the others."""
    saved: list[SavedTranscript] = []
    found: list[tuple[str, Transcript]] = []
    for file in files:
        with _skipping():
            saved += transcripts_in(file)
    saved.sort(key=lambda each: each.changed)
    while saved and len(found) < last:
        newest = saved.pop()
        with _skipping():
            if (run := newest.read()).requests or (is_named and requests_of(run)):
                found.append((newest.place, run))
    return found[::-1]


@contextmanager
def _skipping() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        warn(f"skipped: {error}")


def _nothing_found(files: Sequence[str]) -> str:
    if files:
        return f"{', '.join(files)} holds no request to replay; give a conversation with at least one user message"
    folders = ", ".join(str(client.data_folder) for client in clients().values() if client.transcripts)
    return f"found no transcript in {folders}; run a coding agent first, or name a file: cogc replay FILE"


def _replay_all(found: Sequence[tuple[str, Transcript]], replayer: Replayer) -> list[Replay]:
    """On a terminal, progress is a bar. Elsewhere it is a line for each run, if there are several."""
    runs, length = [], sum(len(requests_of(thread)) for _, run in found for thread in threads_of(run))
    with click.progressbar(
        length=length, label="Replaying requests", show_pos=True, file=sys.stderr, hidden=not sys.stderr.isatty()
    ) as bar:
        replayer.on_step = lambda: bar.update(1)
        for number, (place, transcript) in enumerate(found, 1):
            if bar.hidden and len(found) > 1:
                warn(f"replaying {number} of {len(found)}: {place}")
            runs.append(replayer.replay(transcript, place))
    # A fork may have no request of its own yet.
    return [run for run in runs if run.steps] or runs


def _report(runs: Sequence[Replay]) -> str:
    rows = summary_rows(runs)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]) for name, *figures in rows]
    if len(runs) == 1:
        lines += ["", _sizes(runs[0])]
    paragraphs = [f"{verdict(runs)}.", *notes(runs), "To use cogc on your next run: cogc wrap CLIENT"]
    return "\n\n".join(["\n".join(lines), *(textwrap.fill(each, _WIDTH) for each in paragraphs)])


def _sizes(run: Replay) -> str:
    before, after = [s.totals.tokens_without for s in run.steps], [s.totals.tokens_with for s in run.steps]
    rows = [
        ("largest request", max(before, default=0), max(after, default=0)),
        ("tokens sent", sum(before), sum(after)),
    ]
    over = sum(size > run.budget for size in before), sum(not step.fits for step in run.steps)
    if any(over):
        rows.append((f"requests over {run.budget:,}", *over))
    header = f"{'':24}{'without cogc':>14}{'with cogc':>14}"
    return "\n".join([header, *(f"{name:24}{without:14,}{with_cogc:14,}" for name, without, with_cogc in rows)])
