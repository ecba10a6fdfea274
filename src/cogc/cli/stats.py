"""`cogc stats`."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from cogc.billing.bill import Totals
from cogc.cli.common import (
    columns,
    emit,
    emit_json,
    json_option,
    open_store,
    output_option,
    store_option,
    tenant_option,
)
from cogc.handoffs.figures import pipeline_figures
from cogc.pages.bills import UNITS
from cogc.proxy.ledger import proxy_figures
from cogc.proxy.page import proxy_page
from cogc.settings import load_settings
from cogc.store.conversations import reset_tool_rooms, tool_rooms
from cogc.store.store import KEPT_EVENTS

_METRICS = {
    "tokens_per_run": ("tokens a run", "{:,.0f}"),
    "reduction": ("reduction", "{:.0%}"),
    "handoffs_expanded": ("handoffs that needed expanding", "{:.0%}"),
    "stages_redone": ("stages redone", "{:.0%}"),
    "time_saved": ("time saved on an uncompressed run", "{:.0%}"),
}
_MODES = {"live": "Requests through the proxy", "shadow": "Requests measured in shadow mode, and sent unchanged"}
_VERDICTS = {True: "met", False: "missed", None: "not recorded"}
_GOAL_WIDTH = 50
_NOTHING = "Nothing is recorded yet. Figures come from `cogc wrap`, `cogc serve` and handoffs."
# Each is shown if its figure is not zero.
_COST_NOTES = {
    "requests_at_a_loss": "Requests that cost more with cogc: {requests_at_a_loss:,}, by {lost_on_those:,} in all.",
    "output_tokens": "By upstream's count: {cache_read_tokens:,} tokens read from its cache, "
    "{cache_write_tokens:,} written to it, {output_tokens:,} of output.",
    "estimated": "Requests with no figures from upstream, counted by cogc: {estimated:,}.",
    "beyond_window": "Requests too long to send without cogc, with no saving or loss claimed: {beyond_window:,}.",
    "checkpoints": "Checkpoints: {checkpoints:,}.",
    "expansions": "Handles that the model expanded: {expansions:,}.",
    "retries": "Requests that were refused, and sent again: {retries:,}.",
    "truncated": "Requests that upstream seems to have truncated: {truncated:,}.",
    "failures": "Requests on which cogc failed: {failures:,}.",
}


def _pipeline_lines(figures: dict[str, Any]) -> Iterator[str]:
    yield f"Handoffs: {figures['handoffs']:,}. Pipeline runs: {figures['runs']:,}."
    rows = []
    for name, metric in figures["metrics"].items():
        (label, form), side = _METRICS[name], "under" if "under" in metric else "over"
        value = "-" if metric["value"] is None else form.format(metric["value"])
        rows.append([label, value, f"target {side} {form.format(metric[side])}", _VERDICTS[metric["met"]]])
    yield columns(rows, left=(0, 2, 3), indent="  ")
    if figures["sections_expanded"]:
        yield "Sections expanded most:"
        yield from (f"  {each['times']:>4}  {each['section']}" for each in figures["sections_expanded"])


def _proxy_lines(figures: dict[str, Any]) -> Iterator[str]:
    for mode, title in _MODES.items():
        if figures[mode]["requests"]:
            yield f"{title}: {figures[mode]['requests']:,}."
            yield from _cost_lines(figures[mode])
    if sum(figures[mode]["requests"] + figures[mode]["refused"] for mode in _MODES) == KEPT_EVENTS:
        yield f"These are the newest {KEPT_EVENTS:,} requests; older ones are not kept."
    yield f"Costs that are not in dollars are in units. {UNITS}"


def _cost_lines(figures: dict[str, Any]) -> Iterator[str]:
    totals, rows = Totals(**figures), [["", "without cogc", "with cogc", ""]]
    for label, plain, ours, form in (
        ("input tokens", totals.tokens_without, totals.tokens_with, "{:,}"),
        ("input cost", totals.cost_without, totals.cost_with, "{:,}"),
        ("whole bill", *totals.bills, "${:,.2f}" if totals.is_priced else "{:,}"),
    ):
        share = f" ({abs(plain - ours) / plain:.0%})" if plain else ""
        change = f"{'a loss' if ours > plain else 'a saving'} of {form.format(abs(plain - ours))}{share}"
        rows.append([label, form.format(plain), form.format(ours), "no change" if ours == plain else change])
    yield columns(rows, left=(0, 3), indent="  ")
    yield f"  {totals.lacking_text or 'Whether a step would have lacked something is not known; see `cogc replay`'}."
    if totals.is_local:
        yield f"  On a local server the cost is time: {totals.reading_text}."
    elif totals.local:
        yield "  No money is shown, since some requests went to a local server."
    elif not totals.is_priced:
        yield "  No money is shown, since a model has no known price; add it under [models] in cogc.toml."
    yield from (f"  {line.format_map(figures)}" for name, line in _COST_NOTES.items() if figures[name])


def _conversation_lines(conversations: list[dict[str, Any]]) -> Iterator[str]:
    yield "Latest conversations (`cogc state ID` shows one):"
    rows = [["id", "requests", "checkpoints", "the bill", "goal"]]
    for each in conversations:
        sums, goal = msgspec.convert(each, Totals), textwrap.shorten(each["goal"], _GOAL_WIDTH, placeholder="…")
        rows.append([each["id"], f"{sums.requests:,}", f"{sums.checkpoints:,}", f"{sums.change:+.0%}", goal])
    yield columns(rows, left=(0, 4), indent="  ")


def _tool_lines(tools: list[dict[str, Any]]) -> Iterator[str]:
    yield "Room for each tool's results, learned from what the model expands (`--reset-rooms` forgets it):"
    rows = ([each["tool"], f"{each['results']:,}", f"{each['expanded']:,}", f"{each['room']:.0%}"] for each in tools)
    yield columns([["tool", "long results", "expanded", "room"], *rows], indent="  ")


def _report(proxy: dict[str, Any], pipeline: dict[str, Any], tools: list[dict[str, Any]]) -> str:
    sections = [
        _proxy_lines(proxy) if proxy["live"]["requests"] or proxy["shadow"]["requests"] else None,
        _conversation_lines(proxy["conversations"]) if proxy["conversations"] else None,
        _tool_lines(tools) if tools else None,
        _pipeline_lines(pipeline) if pipeline["handoffs"] or pipeline["runs"] else None,
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) or _NOTHING


@click.command("stats")
@click.option("--reset-rooms", is_flag=True, help="First forget the room that was learned for each tool.")
@json_option
@output_option
@store_option
@tenant_option
def stats_command(reset_rooms: bool, as_json: bool, output: Path | None, store: str | None, tenant: str) -> None:
    """Show what the proxy saved, what was learned of each tool, and the pipeline's figures.

    An output file that ends in .html gets the proxy's page, with the latest run in detail.
    """
    opened = open_store(store, tenant)
    if reset_rooms:
        click.echo(f"Tools whose room was reset: {reset_tool_rooms(opened):,}.", err=True)
    if output and output.suffix == ".html":
        emit(proxy_page(opened, load_settings()), output)
        return
    figures = {
        "proxy": proxy_figures(opened, load_settings()),
        "pipeline": pipeline_figures(opened),
        "tools": msgspec.to_builtins(tool_rooms(opened)),
    }
    if as_json or (output and output.suffix == ".json"):
        emit_json(figures, output)
    else:
        emit(_report(**figures), output)
