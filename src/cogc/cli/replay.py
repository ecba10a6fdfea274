"""`cogc replay`: what saved conversations cost, and what they would have cost with cogc."""

import sys
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import msgspec

from cogc.billing.replay import Replay, ReplayOptions, replay, requests_of, total
from cogc.billing.transcripts import SavedTranscript, Transcript, transcripts_in
from cogc.cli.common import emit, emit_json, output_option, profile_option, warn
from cogc.errors import InputError
from cogc.integrations.clients.table import clients, transcript_files
from cogc.pages.replay import notes, replay_page, summary_rows, verdict

_PRICE = click.FloatRange(min=0, max=1000)
_WIDTH = 100


@click.command("replay")
@click.argument("file", nargs=-1)
@click.option(
    "--last", type=click.IntRange(min=1), default=10, show_default=True, metavar="N", help="How many recent runs."
)
@click.option("--budget", type=click.IntRange(min=1), help="Tokens for each request. Default: the model's window.")
@profile_option
@click.option("--economy/--no-economy", default=True, help="Whether cogc also rewrites below the budget, as in wrap.")
@click.option("--cache-read", type=_PRICE, help="Times the input price. Default: the model's, or 0.1.")
@click.option("--cache-write", type=_PRICE, help="Likewise, or 1.25.")
@click.option("--format", "form", type=click.Choice(["text", "json", "html"]), help="json and html show every request.")
@output_option
def replay_command(file: tuple[str, ...], last: int, form: str | None, output: Path | None, **given: Any) -> None:
    """Price your agent's runs as they were billed, and as they would have been with cogc.

    With no FILE, it reads your recent transcripts of Claude Code, Codex, opencode, pi and Qwen Code. FILE is one of
    those, a trajectory of mini-swe-agent, or what `cogc compact` takes. Nothing is changed, stored or sent.
    """
    found = list(_named(file, last) if file else _recent(last))
    if not found:
        raise InputError(_nothing_found(file))
    if len(found) == 1 and found[0][1].compactions:
        warn("the client compacted this run by itself, so both bills go on from its summary")
    runs = _replay_all(found, ReplayOptions(**given))
    if form == "json" and len(file) == len(runs) == 1:
        emit_json(msgspec.to_builtins(runs[0]), output)
    elif form == "json":
        sums = total([step for run in runs for step in run.steps])
        emit_json(msgspec.to_builtins({"total": sums, "runs": runs}), output)
    else:
        emit(replay_page(runs) if form == "html" else _report(runs), output)


def _named(files: Sequence[str], last: int) -> Iterator[tuple[str, Transcript]]:
    for file in files:
        saved = sorted(transcripts_in(file), key=lambda each: each.changed)[-last:]
        yield from ((each.place, transcript) for each in saved if requests_of(transcript := each.read()))


def _recent(last: int) -> list[tuple[str, Transcript]]:
    """The newest runs in which a model answered. One that cannot be read must not hide the others."""
    saved: list[SavedTranscript] = []
    found: list[tuple[str, Transcript]] = []
    for file in transcript_files():
        try:
            saved += transcripts_in(file)
        except InputError as error:
            warn(f"skipped: {error}")
    saved.sort(key=lambda each: each.changed)
    while saved and len(found) < last:
        newest = saved.pop()
        try:
            if (transcript := newest.read()).requests:
                found.append((newest.place, transcript))
        except InputError as error:
            warn(f"skipped: {error}")
    return found[::-1]


def _nothing_found(files: Sequence[str]) -> str:
    if files:
        return f"{', '.join(files)} holds no request to replay; give a conversation with at least one user message"
    folders = ", ".join(str(client.data_folder) for client in clients().values() if client.transcripts)
    return f"found no transcript in {folders}; run a coding agent first, or name a file: cogc replay FILE"


def _replay_all(found: Sequence[tuple[str, Transcript]], options: ReplayOptions) -> list[Replay]:
    """On a terminal, progress is a bar. Elsewhere it is a line for each run, if there are several."""
    runs, lengths = [], [len(requests_of(transcript)) for _, transcript in found]
    with click.progressbar(
        length=sum(lengths), label="Replaying requests", show_pos=True, file=sys.stderr, hidden=not sys.stderr.isatty()
    ) as bar:
        for number, (place, transcript) in enumerate(found, 1):
            if bar.hidden and len(found) > 1:
                warn(f"replaying {number} of {len(found)}: {place}")
            runs.append(replay(transcript, place, options, lambda: bar.update(1)))
    return runs


def _report(runs: Sequence[Replay]) -> str:
    rows = summary_rows(runs)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]) for name, *figures in rows]
    if len(runs) == 1:
        lines += ["", _sizes(runs[0])]
    paragraphs = [f"{verdict(runs)}.", *notes(runs), "To use cogc on your next run: cogc wrap CLIENT"]
    return "\n\n".join(["\n".join(lines), *(textwrap.fill(each, _WIDTH) for each in paragraphs)])


def _sizes(run: Replay) -> str:
    before, after = [step.tokens_before for step in run.steps], [step.tokens_after for step in run.steps]
    over = sum(size > run.budget for size in before), sum(not step.fits for step in run.steps)
    rows = [
        ("largest request", max(before), max(after)),
        ("tokens sent", sum(before), sum(after)),
        *[(f"requests over {run.budget:,}", *over)] * any(over),
    ]
    header = f"{'':24}{'without cogc':>14}{'with cogc':>14}"
    return "\n".join([header, *(f"{name:24}{without:14,}{with_cogc:14,}" for name, without, with_cogc in rows)])
