"""`cogc replay`: what a saved conversation would have cost with and without cogc."""

from typing import TYPE_CHECKING

import click
import msgspec

from cogc.cli.output import emit, emit_json
from cogc.conversation.pricing import DEFAULT_PRICES, Prices
from cogc.core.errors import InputError

if TYPE_CHECKING:
    from cogc.api.replaying import Replay

_PRICE = click.FloatRange(min=0, max=1000)
_CAVEAT = (
    "Input only, with a cache that never expires. The replies are the recorded ones: an agent that saw less might\n"
    "have made further calls to expand it, which would cost more."
)


@click.command("replay")
@click.argument("file")
@click.option("--budget", type=click.IntRange(min=1), help="Tokens for each request. Default: the profile's.")
@click.option("--profile", help="The target model's profile.")
@click.option(
    "--cache-read", type=_PRICE, default=DEFAULT_PRICES.read, show_default=True, help="Times the input price."
)
@click.option("--cache-write", type=_PRICE, default=DEFAULT_PRICES.write, show_default=True, help="Likewise.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures of every request.")
def command(
    file: str, budget: int | None, profile: str | None, cache_read: float, cache_write: float, as_json: bool
) -> None:
    """Price a saved conversation with and without cogc, cache reads and writes included. Nothing is stored.

    FILE is what `cogc compact` takes.
    """
    from cogc.api.replaying import read_transcript, replay

    result = replay(read_transcript(file), budget=budget, profile=profile, prices=Prices(cache_read, cache_write))
    if not result.steps:
        raise InputError(f"{file} holds no request to replay; give a conversation with at least one user message")
    if as_json:
        emit_json(msgspec.to_builtins(result))
    else:
        emit(_report(result))


def _report(result: "Replay") -> str:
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
            _CAVEAT,
        ]
    )


def _verdict(result: "Replay") -> str:
    change = result.cost_after / result.cost_before - 1 if result.cost_before else 0
    if not change:
        return "No change in cost"
    return f"A loss: cogc costs {change:.1%} more" if change > 0 else f"A saving: cogc costs {-change:.1%} less"
