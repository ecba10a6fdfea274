"""`cogc schema` and `cogc profiles`. The JSON Schemas are generated from the types."""

import pkgutil
from pathlib import Path
from typing import Any

import click
import msgspec

from cogc.cli.common import columns, emit, emit_json, json_option, output_option
from cogc.engine import known_profiles, resolve_profile
from cogc.settings import load_settings

# Each format's type. They load on first use.
TYPES = {
    "request": "cogc.compiler.request:Request",
    "package": "cogc.compiler.package_data:PackageData",
    "packet": "cogc.compiler.packet:Packet",
    "receipt": "cogc.compiler.package_data:Receipt",
    "fidelity": "cogc.compiler.gate:Fidelity",
    "validation": "cogc.api:Validation",
    "profile": "cogc.compiler.profiles:Profile",
    "handoff-receipt": "cogc.handoffs.handoff:HandoffReceipt",
    "batch-result": "cogc.batch:BatchResult",
}
_DIALECT = "https://json-schema.org/draft/2020-12/schema"
# What a request may also write in place of each type.
_ALSO: dict[str, list[dict[str, Any]]] = {
    "string": [{"type": "number"}],
    "integer": [{"type": "string", "pattern": r"^[1-9][0-9]*(\.[0-9]+)?([eE]\+?[0-9]+)?$"}],
    "boolean": [{"enum": [0, 1, "0", "1"]}, {"type": "string", "pattern": "^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee])$"}],
}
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


def schema(name: str) -> dict[str, Any]:
    generated = msgspec.json.schema(pkgutil.resolve_name(TYPES[name]))
    definitions = generated["$defs"]
    for definition in definitions.values():
        if "description" in definition:
            # The rest of a docstring is about the Python class.
            definition["description"] = definition["description"].partition("\n\n")[0]
    if name == "request":
        _loosen_request(definitions)
    root = definitions.pop(generated["$ref"].rpartition("/")[2]) if "$ref" in generated else generated
    return {"$schema": _DIALECT, **root, **({"$defs": definitions} if definitions else {})}


def _loosen_request(definitions: dict[str, Any]) -> None:
    """The types describe a request once it is read. People may write it in more ways than that."""
    definitions["Source"]["required"].remove("id")
    for definition in definitions.values():
        for field, strict in definition["properties"].items():
            null = [] if field in definition["required"] else [{"type": "null"}]
            default = {"default": strict.pop("default")} if "default" in strict else {}
            variants = [each for each in _variants(strict) if each not in null]
            definition["properties"][field] = {"anyOf": [*variants, *null], **default}
    # A bare string is a source's text, or a target's name.
    for name in ("Source", "Target"):
        definitions[name]["type"] = ["object", "string"]
    definitions["Request"]["properties"]["sources"]["anyOf"].append({"type": "string"})


def _variants(strict: dict[str, Any]) -> list[dict[str, Any]]:
    if "anyOf" in strict:
        variants = [each for option in strict["anyOf"] for each in _variants(option)]
        return [each for n, each in enumerate(variants) if each not in variants[:n]]
    if "enum" in strict:
        words = ("".join(f"[{letter.upper()}{letter}]" for letter in word) for word in strict["enum"])
        return [strict, {"type": "string", "pattern": rf"^\s*({'|'.join(words)})\s*$"}]
    if strict.get("items") == {"type": "string"}:
        return [strict | {"items": {"type": ["string", "number"]}}, {"type": "string"}]
    return [strict, *_ALSO.get(strict.get("type", ""), [])]


@click.command("schema", epilog=f"NAME is one of: {', '.join(TYPES)}.")
@click.argument("name", type=click.Choice(list(TYPES), case_sensitive=False), required=False, metavar="[NAME]")
@output_option
def schema_command(name: str | None, output: Path | None) -> None:
    """Print a format's JSON Schema, or list the formats."""
    if name is None:
        emit("\n".join(TYPES), output)
    else:
        emit_json(schema(name), output)


@click.command("profiles")
@json_option
def profiles_command(as_json: bool) -> None:
    """List the target profiles, built in and from cogc.toml."""
    settings = load_settings()
    profiles = list(known_profiles(settings).values())
    if as_json:
        emit_json(msgspec.to_builtins(profiles))
        return
    rows = [list(_COLUMNS), *([str(getattr(each, field)) for field in _COLUMNS.values()] for each in profiles)]
    table = columns(rows, left=range(len(_COLUMNS)))
    emit(f"{table}\n\nThe default is {resolve_profile(None, settings).name}.")
