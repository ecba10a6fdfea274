"""How one process of a coding agent is started, and the means of reading its settings.

A client's own settings are read to learn where its requests go and what its limits are. They are never written: what a
client must be told goes into its arguments, its environment, or a file in a temporary folder.
"""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any, NoReturn

from cogc.conversation.conversation import DESCRIPTION, LARGEST_PAGE
from cogc.errors import InputError
from cogc.inputs.files import read_text
from cogc.inputs.json_yaml import parse_document
from cogc.integrations.clients.table import Client
from cogc.settings import Limits, overlay
from cogc.version import VERSION

Json = dict[str, Any]

# The name differs from `cogc`, so that it does not replace a server that the user has set up with all the tools.
SERVER = "cogc_wrap"
WHY_READ = "cogc reads the settings to learn where the client's requests go"
_SERVER_MODULE = "cogc.integrations.clients.expand_server"
_STATUS_SECONDS = 20
_JSON_COMMENT = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|//[^\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[}\]])', re.DOTALL)


@dataclass
class Launch:
    """How one process is started. A client's set-up function fills it in."""

    client: Client
    arguments: list[str]
    # Takes the address of a model server and returns that of a proxy for it.
    proxied: Callable[["Launch", str], str]
    folder: Path
    # The server that the user named, in place of the one in the client's settings.
    upstream: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    # Whether to refuse an account that a proxy would weaken. Only then may the client's status command be run.
    guards_account: bool = False
    # The next two must be set before `through` starts a proxy. The client's windows, by a glob of the model's name.
    windows: dict[str, int] = field(default_factory=dict)
    # For a model and its window, the size at which the client compacts by itself.
    compacts_at: Callable[[str, int | None], int | None] = lambda model, window: None

    def models(self, own_rows: Json) -> Json:
        """The `models` table of cogc's settings, over the windows that the client assumes."""
        return overlay({model: {"window": size} for model, size in self.windows.items()}, own_rows)

    def status(self, *arguments: str) -> str:
        """What the client itself prints for a status command, or nothing if it cannot be asked."""
        command = [shutil.which(self.arguments[0]) or self.arguments[0], *arguments]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_STATUS_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            return ""
        return (done.stdout or done.stderr).decode("utf-8", "replace")

    def refuse_account(self, why: str, instead: str) -> NoReturn:
        raise InputError(f"{why}. {instead}. To wrap it all the same, add --allow-managed-account")

    def through(self, url: str) -> str:
        """The address that stands in for a server's. One that the proxy cannot take stays as it is."""
        is_plain = url.startswith(("http://", "https://")) and not any(sign in url for sign in "@?#${ ")
        return self.proxied(self, url) if is_plain else url

    def add_options(self, *options: str) -> None:
        """Add options after the user's, so that they win, and before any `--`."""
        end = self.arguments.index("--") if "--" in self.arguments else len(self.arguments)
        self.arguments[end:end] = options

    def write(self, name: str, value: Json) -> str:
        (self.folder / name).write_text(json.dumps(value), "utf-8")
        return str(self.folder / name)

    def mcp_server(self) -> Json:
        """How to start the server of `expand`. Like the proxy, it takes its store from this folder's settings."""
        setup = {"folder": str(Path.cwd()), "description": DESCRIPTION, "page": LARGEST_PAGE, "version": VERSION}
        return {"command": sys.executable, "args": ["-P", "-m", _SERVER_MODULE, self.write("expand.json", setup)]}

    def note_windows(self, windows: Iterable[tuple[Any, Any]]) -> None:
        self.windows |= {str(model): size for model, size in windows if isinstance(size, int) and size > 0}


def versioned(url: str) -> str:
    """The address as OpenAI's SDK wants it, which is with its version."""
    return url.rstrip("/") + ("" if re.search(r"[^/]/(?:v\d|backend-api/)", url) else "/v1")


def unversioned(url: str) -> str:
    return url.rstrip("/").removesuffix("/v1")


def option_values(arguments: list[str], *names: str, remove: bool = False) -> list[str]:
    """The value of each `NAME VALUE` and `NAME=VALUE` before any `--`."""
    values, place = [], 1
    while place < len(arguments) and arguments[place] != "--":
        name, joined, value = arguments[place].partition("=")
        width = 1 if joined or name not in names else 2
        if name in names:
            values += [value] if joined else arguments[place + 1 : place + 2]
        if name in names and remove:
            del arguments[place : place + width]
        else:
            place += width
    return values


def read_settings(path: Path) -> Json:
    """A settings file in TOML, YAML or JSON with comments. One that is missing is empty."""
    return parse_settings(read_text(path, Limits()), str(path)) if path.is_file() else {}


def parse_settings(text: str, place: str) -> Json:
    try:
        if place.endswith(".toml"):
            return tomllib.loads(text)
        if place.endswith(".yml"):
            is_empty = all(line.strip()[:1] in ("", "#") for line in text.splitlines())
            value = {} if is_empty else parse_document(text, place, Limits())
        else:
            value = json.loads(_TRAILING_COMMA.sub(r"\1", _JSON_COMMENT.sub(r"\1", text)).strip() or "{}")
    except ValueError as error:
        raise InputError(f"{place}: {error}; {WHY_READ}") from None
    if not isinstance(value, dict):
        raise InputError(f"{place} holds no settings; {WHY_READ}")
    return value


def table_at(table: Any, *keys: str) -> Json:
    """The table under these keys, or an empty one."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def merged(layers: Iterable[Json]) -> Json:
    return reduce(overlay, layers, {})
