"""`cogc stats`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click

from cogc.cli.common import emit, emit_json, json_option, open_store, output_option, store_option, tenant_option
from cogc.conversation.pricing import Prices
from cogc.handoffs.figures import pipeline_figures
from cogc.proxy.ledger import proxy_figures
from cogc.settings import load_settings
from cogc.store.store import KEPT_EVENTS, Store

_METRICS = {
    "tokens_per_run": ("tokens a run", "{:,.0f}"),
    "reduction": ("reduction", "{:.0%}"),
    "handoffs_expanded": ("handoffs that needed expanding", "{:.0%}"),
    "stages_redone": ("stages redone", "{:.0%}"),
    "time_saved": ("time saved on an uncompressed run", "{:.0%}"),
}
_VERDICTS = {True: "met", False: "missed", None: "not recorded"}
# Each is shown if its figure is not zero.
_COST_NOTES = {
    "requests_at_a_loss": "Requests that cost more with cogc: {requests_at_a_loss:,}, by {lost_on_those:,} in all.",
    "output_tokens": "By upstream's count: {cache_read_tokens:,} tokens read from its cache, "
    "{cache_write_tokens:,} written to it, {output_tokens:,} of output.",
    "estimated": "Requests with no figures from upstream, counted by cogc: {estimated:,}.",
    "checkpoints": "Checkpoints: {checkpoints:,}.",
    "retries": "Requests refused as too long, and sent again: {retries:,}.",
    "truncated": "Requests that upstream seems to have truncated: {truncated:,}.",
    "failures": "Requests on which cogc failed: {failures:,}.",
}


class StatsTable(NamedTuple):
    """A part of the output: its figures as they go into JSON, and those figures as lines of text."""

    figures: Callable[[Store], dict[str, Any]]
    lines: Callable[[dict[str, Any]], Iterator[str]]


def _pipeline_lines(figures: dict[str, Any]) -> Iterator[str]:
    yield f"Handoffs: {figures['handoffs']:,}. Pipeline runs: {figures['runs']:,}."
    for name, metric in figures["metrics"].items():
        label, form = _METRICS[name]
        side = "under" if "under" in metric else "over"
        value = "-" if metric["value"] is None else form.format(metric["value"])
        yield f"  {label:<34}{value:>8}  target {side + ' ' + form.format(metric[side]):<14}{_VERDICTS[metric['met']]}"
    if figures["sections_expanded"]:
        yield "Sections expanded most:"
        yield from (f"  {each['times']:>4}  {each['section']}" for each in figures["sections_expanded"])


def _proxy_figures(store: Store) -> dict[str, Any]:
    own = load_settings().proxy
    return proxy_figures(store, Prices(own.cache_read_price, own.cache_write_price))


def _proxy_lines(figures: dict[str, Any]) -> Iterator[str]:
    live, shadow = figures["live"], figures["shadow"]
    yield f"Requests through the proxy: {live['requests']:,}."
    if live["requests"]:
        yield from _cost_lines(live)
    if shadow["requests"]:
        yield f"Requests measured in shadow mode, and sent unchanged: {shadow['requests']:,}."
        yield from _cost_lines(shadow)
    if live["requests"] + shadow["requests"] == KEPT_EVENTS:
        yield f"These are the newest {KEPT_EVENTS:,} requests; older ones are not kept."
    if live["requests"] or shadow["requests"]:
        yield "Cost is in ordinary input tokens: a cache read counts {read:g}, a write {write:g}.".format_map(
            figures["prices"]
        )


def _cost_lines(totals: dict[str, int]) -> Iterator[str]:
    yield f"  {'':<14}{'without cogc':>14}{'with cogc':>14}"
    for label, name in (("input tokens", "tokens"), ("input cost", "cost")):
        plain, ours = totals[f"{name}_without"], totals[f"{name}_with"]
        share = f" ({abs(plain - ours) / plain:.0%})" if plain else ""
        change = f"{'a loss' if ours > plain else 'a saving'} of {abs(plain - ours):,}{share}"
        yield f"  {label:<14}{plain:>14,}{ours:>14,}  {'no change' if ours == plain else change}"
    yield from (f"  {line.format_map(totals)}" for name, line in _COST_NOTES.items() if totals[name])


# By their key in the JSON, in the order printed.
SECTIONS = {
    "proxy": StatsTable(_proxy_figures, _proxy_lines),
    "pipeline": StatsTable(pipeline_figures, _pipeline_lines),
}


@click.command("stats")
@json_option
@output_option
@store_option
@tenant_option
def stats_command(as_json: bool, output: Path | None, store: str | None, tenant: str) -> None:
    """Show the proxy's tokens and cost, and the pipeline's figures against their targets."""
    opened = open_store(store, tenant)
    figures = {name: section.figures(opened) for name, section in SECTIONS.items()}
    if as_json or (output and output.suffix == ".json"):
        emit_json(figures, output)
    else:
        emit("\n\n".join("\n".join(SECTIONS[name].lines(each)) for name, each in figures.items()), output)
