"""`cogc profiles`."""

import click
import msgspec

from cogc.api.settings import load_settings
from cogc.api.wiring import known_profiles, resolve_profile
from cogc.cli.options import json_option
from cogc.cli.output import emit, emit_json

_COLUMNS = {
    "PROFILE": "name",
    "BUDGET": "context_budget",
    "TOKENIZER": "tokenizer",
    "SAFETY": "safety_factor",
    "DEPTH": "instruction_depth",
    "REASONING": "open_ended_reasoning",
    "SCHEMA": "schema_adherence",
    "AMBIGUITY": "ambiguity_tolerance",
}


@click.command("profiles")
@json_option
def command(as_json: bool) -> None:
    """List the target profiles, built in and from cogc.toml."""
    settings = load_settings()
    profiles = list(known_profiles(settings).values())
    if as_json:
        emit_json(msgspec.to_builtins(profiles))
        return
    rows = [list(_COLUMNS), *([str(getattr(each, field)) for field in _COLUMNS.values()] for each in profiles)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    emit(f"{table}\n\nThe default is {resolve_profile(None, settings).name}.")
