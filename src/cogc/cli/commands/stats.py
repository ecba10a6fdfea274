"""`cogc stats`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click

from cogc.cli.options import json_option, open_store, output_option, store_option, tenant_option
from cogc.cli.output import emit, emit_json
from cogc.handoffs.figures import pipeline_figures
from cogc.store.store import Store

_METRICS = {
    "tokens_per_run": ("tokens a run", "{:,.0f}"),
    "reduction": ("reduction", "{:.0%}"),
    "handoffs_expanded": ("handoffs that needed expanding", "{:.0%}"),
    "stages_redone": ("stages redone", "{:.0%}"),
    "time_saved": ("time saved on an uncompressed run", "{:.0%}"),
}
_VERDICTS = {True: "met", False: "missed", None: "not recorded"}


class Section(NamedTuple):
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


# By their key in the JSON, in the order printed.
SECTIONS = {
    "pipeline": Section(pipeline_figures, _pipeline_lines),
}


@click.command("stats")
@json_option
@output_option
@store_option
@tenant_option
def command(as_json: bool, output: Path | None, store: str | None, tenant: str) -> None:
    """Show what the store has recorded, against the targets."""
    opened = open_store(store, tenant)
    figures = {name: section.figures(opened) for name, section in SECTIONS.items()}
    if as_json or (output and output.suffix == ".json"):
        emit_json(figures, output)
    else:
        emit("\n\n".join("\n".join(SECTIONS[name].lines(each)) for name, each in figures.items()), output)
