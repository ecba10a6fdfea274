"""Reading a client's own settings, to learn where its requests go and what its limits are. They are never written."""

import json
import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from cogc.errors import InputError
from cogc.inputs.files import read_text
from cogc.inputs.json_yaml import parse_document
from cogc.settings import Limits, overlay

Json = dict[str, Any]

WHY_READ = "cogc reads the settings to learn where the client's requests go"
_JSON_COMMENT = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|//[^\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[}\]])', re.DOTALL)
_ASSIGNMENT = re.compile(r"""^[ \t]*+(?:export )?(\w++)[ \t]*+=[ \t]*+["']?([^\s"']*+)""", re.MULTILINE)


def read_settings(path: Path, *, is_yaml: bool = False) -> Json:
    """A settings file in TOML, YAML or JSON with comments. One that is missing is empty."""
    return parse_settings(read_text(path, Limits()), str(path), is_yaml=is_yaml) if path.is_file() else {}


def parse_settings(text: str, place: str, *, is_yaml: bool = False) -> Json:
    try:
        if place.endswith(".toml"):
            return tomllib.loads(text)
        if is_yaml:
            is_empty = all(line.strip()[:1] in ("", "#") for line in text.splitlines())
            value = {} if is_empty else parse_document(text, place, Limits())
        else:
            value = json.loads(_TRAILING_COMMA.sub(r"\1", _JSON_COMMENT.sub(r"\1", text)).strip() or "{}")
    except ValueError as error:
        raise InputError(f"{place}: {error}; {WHY_READ}") from None
    if not isinstance(value, dict):
        raise InputError(f"{place} holds no settings; {WHY_READ}")
    return value


def read_dotenv(paths: Sequence[Path]) -> dict[str, str]:
    """The variables in `.env` files. A later file wins."""
    return dict(pair for path in paths if path.is_file() for pair in _ASSIGNMENT.findall(read_text(path, Limits())))


def table_at(table: Any, *keys: str) -> Json:
    """The table under these keys, or an empty one."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def merged(layers: Iterable[Json]) -> Json:
    return reduce(overlay, layers, {})
