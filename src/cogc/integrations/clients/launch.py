"""What is known of each coding agent and hosted provider, from clients.toml, and how one process of an agent starts.

What a client must be told goes into its arguments, its environment, or a file in a temporary folder.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from cogc.conversation.conversation import DESCRIPTION, LARGEST_PAGE
from cogc.errors import InputError
from cogc.integrations.clients.settings_files import Json
from cogc.settings import overlay
from cogc.version import VERSION

# The name differs from `cogc`, so that it does not replace a server that the user has set up with all the tools.
SERVER = "cogc_wrap"
_SERVER_MODULE = "cogc.integrations.clients.expand_server"
_STATUS_SECONDS = 20
NETWORK_PROXIES = ("http_proxy", "https_proxy", "all_proxy")


class Client(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A coding agent. In `home` and `data`, the first folder that does not start with an unset `$VARIABLE` is used."""

    title: str
    # The folder of its settings, and that of its data if it is another.
    home: tuple[str, ...] = ()
    data: tuple[str, ...] = ()
    # A glob under the data folder.
    transcripts: str = ""
    # The context windows that the client assumes, keyed by a glob of the model's name.
    windows: dict[str, int] = {}
    # Whether the client decides to compact from the usage figures in replies. If so, smaller requests put that off.
    compacts_by_usage: bool = True
    # The limit on reply tokens that the client sets for a large model. A replay needs it, and transcripts omit it.
    reply_limit: int | None = None
    # Stand-ins for the client's tool definitions, which transcripts omit. They say only what affects cogc's shortening.
    tools: tuple[dict[str, str], ...] = ()
    # The options that make the client hand its session to another process and exit. `cogc wrap` refuses them.
    detaches: tuple[str, ...] = ()

    @property
    def home_folder(self) -> Path:
        return _first_folder(self.home)

    @property
    def data_folder(self) -> Path:
        return _first_folder(self.data or self.home)


class Provider(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    url: str
    # The environment variable that holds the provider's API key.
    key: str = ""
    # The variables from which the SDKs and LiteLLM read the provider's base URL. The first that is set wins.
    variables: tuple[str, ...] = ()


_FACTS = tomllib.loads(resources.files(__package__).joinpath("clients.toml").read_text("utf-8"))
# The clients, by the name of their command.
CLIENTS = msgspec.convert(_FACTS["clients"], dict[str, Client])
PROVIDERS = msgspec.convert(_FACTS["providers"], dict[str, Provider])


def client_titled(title: str) -> tuple[str, Client]:
    """The command name and `Client` with this title. An unknown title gives "" and a `Client` with the defaults."""
    return next((each for each in CLIENTS.items() if each[1].title == title), ("", Client(title)))


def _first_folder(choices: Sequence[str]) -> Path:
    roots = (choice.partition("/") for choice in choices)
    found = ((os.environ.get(root[1:]) if root.startswith("$") else root, rest) for root, _, rest in roots)
    return next(Path(root, rest).expanduser() for root, rest in found if root)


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
    # Whether to refuse a managed account, whose organisation's policy or regional routing a proxy would bypass.
    guards_account: bool = False
    # The client's windows, by a glob of the model's name. Set this and `compacts_at` before calling `through`.
    windows: dict[str, int] = field(default_factory=dict)
    # For a model and its window, the size at which the client compacts by itself.
    compacts_at: Callable[[str, int | None], int | None] = lambda model, window: None

    def models(self, own_rows: Json) -> Json:
        """The client's windows as rows of a `models` table, overridden by `own_rows` from cogc's settings."""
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
        """Start or reuse a proxy for `url`, and return its address. A URL that cannot be proxied stays as it is."""
        is_plain = url.startswith(("http://", "https://")) and not any(sign in url for sign in "@?#${ ")
        return self.proxied(self, url) if is_plain else url

    def options(self, *names: str, remove: bool = False) -> list[str]:
        """The value of each `NAME VALUE` and `NAME=VALUE` that the user gave before any `--`."""
        values, kept, words = [], [], iter(self.arguments)
        for word in words:
            name, joined, value = word.partition("=")
            if name in names:
                values.append(value if joined else next(words, ""))
            else:
                kept += [word, *words] if word == "--" else [word]
        if remove:
            self.arguments = kept
        return values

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
        """Add models' windows. A name such as `glm[1m]` has its bracket escaped, since the keys are globs."""
        globs = ((str(model).replace("[", "[[]"), size) for model, size in windows)
        self.windows |= {model: size for model, size in globs if isinstance(size, int) and size > 0}


def loopback_exemption(variables: Mapping[str, str]) -> dict[str, str]:
    """If `variables` name a network proxy, the `no_proxy` variables with which a client reaches cogc directly."""
    if not any(name.lower() in NETWORK_PROXIES for name in variables):
        return {}
    exempt = variables.get("no_proxy") or variables.get("NO_PROXY")
    # `*` stands for every host only when it is the whole value.
    exempt = exempt if exempt == "*" else ",".join(filter(None, [exempt, "127.0.0.1"]))
    return {"no_proxy": exempt, "NO_PROXY": exempt}


def versioned(url: str) -> str:
    """The base URL as OpenAI's SDK expects it: with `/v1` added, unless it has a version or is ChatGPT's backend."""
    return url.rstrip("/") + ("" if re.search(r"[^/]/(?:v\d|backend-api/)", url) else "/v1")


def unversioned(url: str) -> str:
    return url.rstrip("/").removesuffix("/v1")
