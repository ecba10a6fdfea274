"""What is known about each coding agent and hosted provider. The facts are in clients.toml."""

import functools
import os
import tomllib
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import msgspec


class Client(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A coding agent. Of a list of folders, the first whose variable is set counts."""

    title: str
    # The folder of its settings, and that of its data if it is another.
    home: tuple[str, ...] = ()
    data: tuple[str, ...] = ()
    # A glob under the data folder.
    transcripts: str = ""
    # The windows that it assumes, by a glob of the model's name.
    windows: dict[str, int] = {}
    # Whether it compacts by the usage figures in replies, so that smaller requests keep it from doing so.
    compacts_by_usage: bool = True
    # The limit that its requests put on the reply of a large model, which its transcripts do not record.
    reply_limit: int | None = None
    # What its transcripts do not record of its tools under wrap, as far as it bears on what cogc shortens.
    tools: tuple[dict[str, str], ...] = ()
    # The arguments with which it hands its session to another process, and returns.
    detaches: tuple[str, ...] = ()

    @property
    def home_folder(self) -> Path:
        return _first_folder(self.home)

    @property
    def data_folder(self) -> Path:
        return _first_folder(self.data or self.home)


class Provider(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    url: str
    # The variable that holds its key, and those from which the SDKs and LiteLLM take its address.
    key: str = ""
    variables: tuple[str, ...] = ()


class _Facts(msgspec.Struct, forbid_unknown_fields=True):
    clients: dict[str, Client]
    providers: dict[str, Provider]


@functools.cache
def _facts() -> _Facts:
    text = resources.files(__package__).joinpath("clients.toml").read_text("utf-8")
    return msgspec.convert(tomllib.loads(text), _Facts)


def clients() -> dict[str, Client]:
    """The clients, by the name of their command."""
    return _facts().clients


def client_titled(title: str) -> tuple[str, Client]:
    """The command and the row of the client that wrote a transcript. Both are empty for an unknown one."""
    return next((each for each in clients().items() if each[1].title == title), ("", Client(title)))


def providers() -> dict[str, Provider]:
    return _facts().providers


def transcript_files() -> list[Path]:
    """Every file in which one of this user's clients keeps transcripts."""
    kept = (client for client in clients().values() if client.transcripts)
    return [path for client in kept for path in client.data_folder.glob(client.transcripts) if path.is_file()]


def _first_folder(choices: Sequence[str]) -> Path:
    roots = (choice.partition("/") for choice in choices)
    found = ((os.environ.get(root[1:]) if root.startswith("$") else root, rest) for root, _, rest in roots)
    return next(Path(root, rest).expanduser() for root, rest in found if root)
