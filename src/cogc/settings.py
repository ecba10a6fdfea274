"""Settings: arguments first, then `COGC_*` variables, then the nearest `cogc.toml`, then the one in cogc's home.

The nearest file may have come with a clone, so some of its settings count only once the user has approved them.
"""

import functools
import os
import tomllib
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from cogc.errors import InputError
from cogc.store.database import DEFAULT_CAP_BYTES

FILE_NAME = "cogc.toml"
Positive = Annotated[int, msgspec.Meta(gt=0)]

# A project's file needs approval for these settings, unless it sets them to false. Each is a glob of `NAME=VALUE`.
_NEED_APPROVAL = (
    # Where data lives, and how long.
    *("store=*", "limits.store_bytes=*", "memory.dir=*", "memory.repos=*", "memory.queue_max_entries=*"),
    # Where requests go, what is downloaded, and who may use the proxy.
    *("model.*", "embedding_model=*", "ranker=semantic", "profiles.*.ranker=semantic", "proxy.tokens=*"),
    *("conversation.model=*", "conversation.extraction=model", "memory.model=*"),
    # What is remembered, and what passes for the user's own words.
    *("memory.capture=*", "memory.recall=*", "memory.author=*"),
    *("tools.*.action=ask", "clients.*.wrappers=*", "clients.*.quotes=*"),
)


class Limits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    input_bytes: Positive = 256 << 20
    request_bytes: Positive = 64 << 20
    json_depth: Positive = 200
    sources: Positive = 1_000_000
    store_bytes: Positive = DEFAULT_CAP_BYTES


class ModelSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The arguments of `ChatModel`. The key itself never stands in a file."""

    name: str = ""
    base_url: str = ""
    api: Literal["openai", "anthropic"] | None = None
    api_key_env: str = ""
    timeout: float = 300
    retries: int = 2
    options: dict[str, Any] = {}


class MemorySettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # The folder of a separate store for memory. If it is empty, memory is kept in the main store.
    dir: str = ""
    repos: tuple[str, ...] = ()
    capture: bool = True
    recall: bool = True
    budget_tokens: Annotated[int, msgspec.Meta(ge=64)] = 8000
    queue_max_entries: Positive = 1000
    author: str = ""
    # The name of a model at `[model]`'s endpoint that extracts memory entries from each message. Empty for none.
    model: str = ""


class ConversationSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # Whether to shorten the history even when it fits the budget, if that makes the bill smaller.
    economy: bool = False
    keep_recent: Annotated[int, msgspec.Meta(ge=0)] = 1
    # The most tokens for a new tool result. None for a share of the budget.
    max_result: Annotated[int, msgspec.Meta(ge=24)] | None = None
    max_constraints: Positive = 10
    max_entities: Positive = 50
    max_actions: Positive = 30
    max_context: Positive = 20
    # The name of a model at `[model]`'s endpoint that helps to extract the conversation's state. Empty for none.
    model: str = ""
    extraction: Literal["heuristic", "model"] | None = None


class ProxySettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # Each is TENANT:TOKEN.
    tokens: tuple[str, ...] = ()
    drain_seconds: Annotated[float, msgspec.Meta(ge=0)] = 25
    # What a cached input token costs to read and to write, as multiples of an ordinary one.
    cache_read_price: Annotated[float, msgspec.Meta(ge=0)] = 0.1
    cache_write_price: Annotated[float, msgspec.Meta(ge=0)] = 1.25


class HookSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    shrink: bool = True
    # A tool output over this many bytes is shrunk to `budget` tokens.
    shrink_over: Positive = 10_000
    budget: Annotated[int, msgspec.Meta(ge=200)] = 1500


Action = Literal[
    "read", "write", "run", "search", "ask", "plan", "todo", "skill", "delegate", "expand", "wrap", "other"
]
Phrases = tuple[Annotated[str, msgspec.Meta(min_length=1)], ...]


class ToolSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What one of an agent's tools does. The built-in entries are in conversation/history/tools.toml."""

    action: Action = "other"
    # The arguments that hold the file's path and the shell command, if they have none of the usual names.
    path: str = ""
    command: str = ""
    # For an editor tool, the value of its `command` argument that only reads the file, such as "view".
    reads_when: str = ""
    # Whether a line number in its arguments is only displayed, and is never used to edit a file.
    only_reports: bool = False
    never_shorten: bool = False


class ClientSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How to recognise the text that an agent client writes itself."""

    # The names of the tags that the client puts around its own text in a user message.
    tags: Phrases = ()
    # The names of the tags that it puts around the user's own words.
    wrappers: Phrases = ()
    # The prefixes of the lines that it writes itself.
    notices: Phrases = ()
    # The prefixes of user messages that really hold a file or a command's output.
    outputs: Phrases = ()
    # The prefixes of user messages that hold the client's summary of earlier turns.
    summaries: Phrases = ()
    # The prefixes of user messages that hold a loaded skill.
    skills: Phrases = ()
    # The prefixes of a tool result which says that the user refused the call.
    refusals: Phrases = ()
    # In such a refusal, the phrases after which the user's own words follow.
    quotes: Phrases = ()
    # The phrases with which a read's result says that the file has not changed since an earlier read.
    unchanged: Phrases = ()
    # The prefixes of a failed call's result, for a client that sets no error flag.
    failures: Phrases = ()
    # The prefixes of a line, in the system text or the last user message, with which the client asks for a summary.
    summary_requests: Phrases = ()


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A field `x` is `COGC_X`; a field `y` of the table `x` is `COGC_X_Y`."""

    # A folder, or a postgresql:// URL. Empty for cogc's home.
    store: str = ""
    profile: str = ""
    ranker: str = "lexical"
    # The semantic ranker's model: its name on the Hugging Face hub, or a folder.
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    limits: Limits = Limits()
    model: ModelSettings = msgspec.field(default_factory=ModelSettings)
    conversation: ConversationSettings = ConversationSettings()
    memory: MemorySettings = MemorySettings()
    proxy: ProxySettings = ProxySettings()
    hooks: HookSettings = HookSettings()
    profiles: dict[str, dict[str, Any]] = {}
    # Rows to add to the table of models, by a name or a glob.
    models: dict[str, dict[str, Any]] = {}
    handoffs: dict[str, Any] = {}
    tools: dict[str, ToolSettings] = {}
    clients: dict[str, ClientSettings] = {}


def home() -> Path:
    """Where cogc keeps the user's own settings and approvals, and by default its store."""
    if folder := os.environ.get("COGC_HOME"):
        return Path(folder).expanduser()
    import platformdirs

    return platformdirs.user_data_path("cogc")


def nearest_file(folder: Path | None = None) -> Path | None:
    """The `cogc.toml` in a folder, by default the current one, or in the closest folder above it."""
    folder = (folder or Path.cwd()).absolute()
    return next((path for parent in (folder, *folder.parents) if (path := parent / FILE_NAME).is_file()), None)


def load_settings(folder: Path | None = None) -> Settings:
    """The settings that hold in a folder, by default the current one."""
    merged: dict[str, Any] = {}
    if (own := home() / FILE_NAME).is_file():
        merged = _read(own)
    if project := nearest_file(folder):
        fields, ignored = _project_fields(project)
        if ignored:
            _warn_once(f"{project}: ignoring {', '.join(ignored)}; if you trust that file, run `cogc trust` there")
        merged = overlay(merged, fields)
    return _converted(overlay(merged, _from_environment(Settings)), "the COGC_* variables")


def unapproved_settings(folder: Path | None = None) -> list[str]:
    """The names of the settings in the nearest file that are being ignored."""
    project = nearest_file(folder)
    return _project_fields(project)[1] if project else []


def approve(file: Path) -> dict[str, Any]:
    """Approve the settings of a project's file that need it, with the values that they have now, and return them."""
    _, guarded = _split(_read(file))
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    _approval_of(file).parent.mkdir(exist_ok=True)
    _approval_of(file).write_text(_digest(guarded), "ascii")
    return guarded


def revoke(file: Path) -> None:
    _approval_of(file).unlink(missing_ok=True)


def _project_fields(file: Path) -> tuple[dict[str, Any], list[str]]:
    """The settings of a project's file that count, and the names of those that wait for approval."""
    free, guarded = _split(fields := _read(file))
    if not guarded:
        return fields, []
    with suppress(OSError):
        is_own = file.parent.resolve() == home().resolve()
        if is_own or _approval_of(file).read_text("ascii", "replace") == _digest(guarded):
            return fields, []
    return free, list(guarded)


def _split(fields: dict[str, Any], prefix: str = "") -> tuple[dict[str, Any], dict[str, Any]]:
    """The tables without the settings that need approval, and those settings by their dotted names."""
    free: dict[str, Any] = {}
    guarded: dict[str, Any] = {}
    for key, value in fields.items():
        if isinstance(value, dict):
            inner, named = _split(value, f"{prefix}{key}.")
            guarded |= named
            if inner or not value:
                free[key] = inner
        elif value is not False and any(fnmatchcase(f"{prefix}{key}={value}", glob) for glob in _NEED_APPROVAL):
            guarded[prefix + key] = value
        else:
            free[key] = value
    return free, guarded


def _approval_of(file: Path) -> Path:
    """Where a file's approval is kept. It is keyed by folder, since a clone's file could link to an approved file."""
    return home() / "approved" / _digest(str(file.parent.resolve()))


def _digest(value: object) -> str:
    # hashlib and logging are imported late, since every hook loads the settings and few need either.
    import hashlib

    return hashlib.sha256(ascii(value).encode()).hexdigest()


@functools.cache
def _warn_once(message: str) -> None:
    import logging

    logging.getLogger("cogc").warning(message)


def _converted(fields: dict[str, Any], place: object) -> Settings:
    try:
        return msgspec.convert(fields, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {error}") from error


def _read(path: Path) -> dict[str, Any]:
    """A file's settings, which are all checked, even those that will be ignored."""
    try:
        fields = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
    _converted(fields, path)
    return fields


def _from_environment(table: type[msgspec.Struct], prefix: str = "COGC_") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, default in msgspec.structs.asdict(table()).items():
        variable = prefix + name.upper()
        if isinstance(default, msgspec.Struct):
            found[name] = _from_environment(type(default), f"{variable}_")
        elif value := os.environ.get(variable):
            found[name] = value.split(",") if isinstance(default, tuple) else value
    return found


def overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """One table of settings on top of another. Tables within them are merged in turn."""
    tables = [key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict)]
    return under | over | {key: overlay(under[key], over[key]) for key in tables}
