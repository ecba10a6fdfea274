"""`cogc replay`: what a saved conversation would have cost with and without cogc."""

from pathlib import Path

import click
import msgspec

from cogc.cli.common import emit, emit_json, output_option, profile_option, warn
from cogc.conversation.pricing import DEFAULT_PRICES, Prices
from cogc.conversation.replay import CAVEAT, Replay, read_transcript, replay
from cogc.errors import InputError
from cogc.pages.replay import replay_page

_PRICE = click.FloatRange(min=0, max=1000)


@click.command("replay")
@click.argument("file")
@click.option("--budget", type=click.IntRange(min=1), help="Tokens for each request. Default: the profile's.")
@profile_option
@click.option(
    "--cache-read", type=_PRICE, default=DEFAULT_PRICES.read, show_default=True, help="Times the input price."
)
@click.option("--cache-write", type=_PRICE, default=DEFAULT_PRICES.write, show_default=True, help="Likewise.")
@click.option("--format", "form", type=click.Choice(["text", "json", "html"]), help="json and html show every request.")
@output_option
def replay_command(
    file: str,
    budget: int | None,
    profile: str | None,
    cache_read: float,
    cache_write: float,
    form: str | None,
    output: Path | None,
) -> None:
    """Price a saved conversation with and without cogc, cache reads and writes included. Nothing is stored.

    FILE is what `cogc compact` takes.
    """
    transcript = read_transcript(file)
    result = replay(transcript, budget=budget, profile=profile, prices=Prices(cache_read, cache_write))
    if not result.steps:
        raise InputError(f"{file} holds no request to replay; give a conversation with at least one user message")
    if transcript.compactions:
        warn('the client compacted this run by itself, so it really cost less than the figure "without cogc"')
    if form == "json":
        emit_json(msgspec.to_builtins(result), output)
    else:
        emit(replay_page(result, file) if form == "html" else _report(result), output)


def _report(result: Replay) -> str:
    steps, prices = result.steps, result.prices
    before, after = [step.tokens_before for step in steps], [step.tokens_after for step in steps]
    rows = [
        ("largest request", max(before), max(after)),
        ("requests over budget", sum(size > result.budget for size in before), sum(not step.fits for step in steps)),
        ("tokens sent", sum(before), sum(after)),
        ("cost, in input tokens", result.cost_before, result.cost_after),
    ]
    checkpoints = sum(step.checkpoint for step in steps)
    return "\n".join(
        [
            f"requests: {len(steps):,}, budget: {result.budget:,}, checkpoints: {checkpoints:,}",
            f"\n{'':22}{'without cogc':>14}{'with cogc':>14}",
            *(f"{name:22}{without:14,.0f}{with_cogc:14,.0f}" for name, without, with_cogc in rows),
            f"\n{_verdict(result)}, with cache reads at {prices.read:g} and writes at {prices.write:g}.",
            CAVEAT,
        ]
    )


def _verdict(result: Replay) -> str:
    change = result.cost_change
    if not change:
        return "No change in cost"
    return f"A loss: cogc costs {change:.1%} more" if change > 0 else f"A saving: cogc costs {-change:.1%} less"
