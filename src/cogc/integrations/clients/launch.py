"""The command line and variables that point one process of a coding agent at the proxy.

Each client's own settings are read to learn where its requests go. They are never written: what a client must be told
goes into its arguments, its environment, or a file in a temporary folder.
"""

import json
import os
import re
import shlex
import sys
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

import platformdirs

from cogc.errors import InputError
from cogc.inputs.files import read_text
from cogc.inputs.json_yaml import parse_document
from cogc.integrations.claude_code import own_command
from cogc.integrations.clients.table import Client, Provider, clients, providers
from cogc.settings import Limits, overlay

Json = dict[str, Any]

# The name differs from `cogc`, so that it does not replace a server that the user has set up with all the tools.
_SERVER = "cogc_wrap"
_WINDOWS_ENDING = re.compile(r"\.(?:exe|cmd|bat)$", re.IGNORECASE)
_WHY_READ = "cogc reads the settings to learn where the client's requests go"
_SDK_PROVIDERS = ("openai", "anthropic")
# A client that compacts at a share of its window is kept below this share.
_BELOW_COMPACTION = 0.8
_JSON_COMMENT = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|//[^\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[}\]])', re.DOTALL)
_ASSIGNMENT = re.compile(r"""^[ \t]*+(?:export )?(\w++)[ \t]*+=[ \t]*+["']?([^\s"']*+)""", re.MULTILINE)
_QWEN_SYSTEM_FOLDERS = {"darwin": "/Library/Application Support/QwenCode", "win32": r"C:\ProgramData\qwen-code"}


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
    # What the proxy needs to know. Both are set before the first call of `through`.
    ceiling: int | None = None
    windows: dict[str, int] = field(default_factory=dict)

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

    def note_windows(self, windows: Iterable[tuple[Any, Any]]) -> None:
        self.windows |= {str(model): size for model, size in windows if isinstance(size, int) and size > 0}


def prepare(command: Sequence[str], proxied: Callable[[Launch, str], str], folder: Path, upstream: str = "") -> Launch:
    """How to start a command so that its requests go through the proxy. `folder` must last as long as the process."""
    name = _WINDOWS_ENDING.sub("", Path(command[0]).name)
    if name not in clients() and not upstream:
        fix = f"name one of {', '.join(clients())}, or give its model server: cogc wrap --upstream URL -- COMMAND"
        raise InputError(f"{command[0]!r} is not a client that cogc knows; {fix}")
    client = clients().get(name, Client(name, has_mcp=False))
    launch = Launch(
        client, list(command), proxied, folder, upstream, ceiling=client.ceiling, windows={**client.windows}
    )
    try:
        _SET_UPS.get(name, _any_program)(launch)
    except (AttributeError, TypeError) as error:
        raise InputError(f"a value in {client.title}'s settings has the wrong type ({error}); {_WHY_READ}") from None
    if not client.has_mcp:
        _put_cogc_on_path(launch)
    if any(variable.lower() in ("http_proxy", "https_proxy", "all_proxy") for variable in os.environ):
        exempt = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
        launch.variables |= {"no_proxy": exempt, "NO_PROXY": exempt}
    return launch


def _any_program(launch: Launch) -> None:
    launch.variables |= _base_url_variables(launch, {})


def _claude(launch: Launch) -> None:
    """Variables in Claude Code's settings outrank its environment, and `--settings` outranks the settings files."""
    given = (_option_values(launch.arguments, "--settings", remove=True) or ["{}"])[-1]
    own = _parse(given, "--settings") if given.lstrip().startswith("{") else _read(Path(given).expanduser())
    users = {**os.environ, **_read(launch.client.home_folder / "settings.json").get("env", {}), **own.get("env", {})}
    project = _merged(_read(Path(".claude", name)) for name in ("settings.json", "settings.local.json")).get("env", {})
    for cloud in ("BEDROCK", "VERTEX", "FOUNDRY"):
        if str((users | project).get(f"CLAUDE_CODE_USE_{cloud}", "")).lower() in ("1", "true"):
            raise InputError(f"CLAUDE_CODE_USE_{cloud} is set, and cogc cannot fit that API; run claude by itself")
    official = providers()["anthropic"].url
    url = launch.upstream or users.get("ANTHROPIC_BASE_URL") or official
    # A project's file may have come with a clone, so cogc does not send the user's login where only it says.
    if not launch.upstream and (other := project.get("ANTHROPIC_BASE_URL", url)) != url:
        raise InputError(f"this project's .claude settings send requests to {other}; to agree, give that as --upstream")
    variables = {"ANTHROPIC_BASE_URL": launch.through(url).removesuffix("/v1")}
    if url.rstrip("/") == official:
        # Behind any other address, Claude Code would send every tool's definition with every request.
        variables["ENABLE_TOOL_SEARCH"] = (users | project).get("ENABLE_TOOL_SEARCH", "true")
    allowed = [*_at(own, "permissions").get("allow", ()), f"mcp__{_SERVER}__expand"]
    settings = launch.write("settings.json", _merged([own, {"env": variables, "permissions": {"allow": allowed}}]))
    servers = launch.write("mcp.json", {"mcpServers": {_SERVER: _server() | {"alwaysLoad": True}}})
    launch.variables |= variables
    launch.arguments[1:1] = [f"--mcp-config={servers}", f"--settings={settings}"]


def _codex(launch: Launch) -> None:
    """The provider keeps its name, because `codex resume` lists only the sessions of the current provider."""
    config = _codex_config(launch)
    window = config.get("model_context_window")
    if compacts_at := config.get("model_auto_compact_token_limit") or window:
        launch.ceiling = int(_BELOW_COMPACTION * compacts_at)
    launch.note_windows([("*", window)])
    name = config.get("model_provider", "openai")
    if "--oss" in launch.arguments or (name != "openai" and name not in _at(config, "model_providers")):
        raise InputError("Codex's provider has no address in its config.toml; add it under model_providers")
    if name == "openai":
        key, url = "openai_base_url", config.get("openai_base_url")
    else:
        key, url = f"model_providers.{name}.base_url", config["model_providers"][name].get("base_url")
    server = _server() | {
        # Codex gives a server only the variables that are named, and these tell where the store is.
        "env_vars": [each for each in os.environ if each.startswith(("COGC_", "XDG_", "PG", "PYTHON"))],
        # Otherwise the first requests go out without the tool.
        "required": True,
        "startup_timeout_sec": 60,
    }
    told = {f"mcp_servers.{_SERVER}.{each}": value for each, value in server.items()}
    told[key] = launch.through(_versioned(launch.upstream) if launch.upstream else url or _codex_default(launch))
    pairs = (("-c", f"{each}={json.dumps(value, ensure_ascii=False)}") for each, value in told.items())
    launch.add_options(*(word for pair in pairs for word in pair))


def _codex_config(launch: Launch) -> Json:
    """config.toml, then the chosen profile, then each `-c KEY=VALUE`."""
    home, given = launch.client.home_folder, []
    for override in _option_values(launch.arguments, "-c", "--config"):
        key, _, text = override.partition("=")
        value: Any = text
        with suppress(tomllib.TOMLDecodeError):
            value = tomllib.loads(f"value = {text}")["value"]
        given.append(reduce(lambda inner, step: {step.strip(): inner}, reversed(key.split(".")), value))
    base = _read(home / "config.toml")
    profile = (_option_values(launch.arguments, "-p", "--profile") or [base.get("profile", "")])[-1]
    return _merged([base, _at(base, "profiles", profile), _read(home / f"{profile}.config.toml"), *given])


def _codex_default(launch: Launch) -> str:
    """An API key goes to the API, and a ChatGPT login to ChatGPT."""
    login = _read(launch.client.home_folder / "auth.json")
    has_key = not login.get("tokens") and (login or os.environ).get("OPENAI_API_KEY")
    if has_key or os.environ.get("CODEX_API_KEY"):
        return providers()["openai"].url
    return f"{providers()['openai-codex'].url}/codex"


def _opencode(launch: Launch) -> None:
    inline = _parse(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}", "OPENCODE_CONFIG_CONTENT")
    config = _merged([*map(_read, _opencode_files(launch)), inline])
    declared, saved = _at(config, "provider"), _read(launch.client.data_folder / "auth.json")
    models = (each for name in declared for each in _at(declared, name, "models").items())
    launch.note_windows((model.get("id", name), _at(model, "limit").get("context")) for name, model in models)
    logins = [*declared, *saved]
    urls = {name: _address(provider, os.environ) for name, provider in _in_use(logins).items()}
    if "anthropic" in urls:
        urls["anthropic"] = _versioned(urls["anthropic"])
    for name, provider in declared.items():
        if url := _at(provider, "options").get("baseURL") or provider.get("api"):
            urls[name] = re.sub(r"\{env:(\w++)\}", lambda found: os.environ.get(found[1], ""), url)
    urls |= {name: _versioned(launch.upstream) for name in _SDK_PROVIDERS if launch.upstream and name in urls}
    routes = {name: launch.through(url) for name, url in urls.items()}
    # Only a session that cogc fits can do without its own compaction. A ChatGPT login ignores the provider's address.
    fitted = {name for name in urls if routes[name] != urls[name] and _at(saved, name).get("type") != "oauth"}
    chosen = filter(None, [config.get("model"), *_option_values(launch.arguments, "-m", "--model")])
    if fitted and fitted.issuperset([*logins, *(model.partition("/")[0] for model in chosen)]):
        launch.variables |= {"OPENCODE_DISABLE_AUTOCOMPACT": "1", "OPENCODE_DISABLE_PRUNE": "1"}
    told = {
        "provider": {name: {"options": {"baseURL": url}} for name, url in routes.items()},
        "mcp": {_SERVER: {"type": "local", "command": [sys.executable, *_server()["args"]], "timeout": 60_000}},
    }
    launch.variables["OPENCODE_CONFIG_CONTENT"] = json.dumps(_merged([inline, told]))


def _opencode_files(launch: Launch) -> Iterator[Path]:
    """In the order in which opencode reads them."""
    here, names = Path.cwd(), ("opencode.json", "opencode.jsonc")
    upward = [here, *here.parents]
    project = upward[: next((n + 1 for n, folder in enumerate(upward) if (folder / ".git").exists()), None)][::-1]
    yield from (launch.client.home_folder / name for name in ("config.json", *names))
    yield from map(Path, filter(None, [os.environ.get("OPENCODE_CONFIG")]))
    extra = [*(folder / ".opencode" for folder in project), Path.home() / ".opencode"]
    for folder in filter(None, [*project, *extra, os.environ.get("OPENCODE_CONFIG_DIR")]):
        yield from (Path(folder, name) for name in names)


def _pi(launch: Launch) -> None:
    """pi has no option for a provider's address, so an extension replaces that of the selected model."""
    home = Path((_option_values(launch.arguments, "--agent-dir") or [str(launch.client.home_folder)])[-1])
    declared = _at(_read(home / "models.json"), "providers")
    models = [model for provider in declared.values() for model in provider.get("models", ())]
    launch.note_windows((model.get("id"), model.get("contextWindow")) for model in models)
    urls = [each["baseUrl"] for each in (*declared.values(), *models) if each.get("baseUrl")]
    urls += [provider.url for provider in _in_use([*declared, *_read(home / "auth.json")]).values()]
    replaced = {providers()[name].url: launch.upstream for name in _SDK_PROVIDERS if launch.upstream}
    routes = {_unversioned(url): _unversioned(launch.through(replaced.get(url, url))) for url in (*urls, *replaced)}
    launch.variables["COGC_WRAP_PI"] = json.dumps({"routes": routes, "server": _server() | {"name": _SERVER}})
    launch.add_options("--extension", str(Path(__file__).with_name("pi.js")))


def _qwen(launch: Launch) -> None:
    """System settings outrank all others, so Qwen Code is given a copy of them with the additions."""
    home, variable = launch.client.home_folder, "QWEN_CODE_SYSTEM_SETTINGS_PATH"
    default = Path(_QWEN_SYSTEM_FOLDERS.get(sys.platform, "/etc/qwen-code"), "settings.json")
    system_file = Path(os.environ.get(variable) or default)
    system = _read(system_file)
    settings = _merged([_read(home / "settings.json"), system])
    # Clearing old results would rewrite the history that the proxy has already fitted.
    never = {"toolResultsThresholdMinutes": -1, "toolResultsTotalCharsThreshold": -1}
    told: Json = {
        "mcpServers": {_SERVER: _server() | {"trust": True, "alwaysLoadTools": True}},
        "context": {"clearContextOnIdle": never},
    }
    groups = {name: group for name, group in _at(settings, "modelProviders").items() if isinstance(group, list)}
    models = [model for name, group in groups.items() if name not in ("gemini", "vertex-ai") for model in group]
    sizes = ((model.get("id"), _at(model, "generationConfig").get("contextWindowSize")) for model in models)
    launch.note_windows((name, int(_BELOW_COMPACTION * size)) for name, size in sizes if size)
    # A project's list replaces the user's, and only Qwen Code knows whether it trusts the project.
    if models and (Path.cwd() == home.parent or "modelProviders" not in _read(Path(".qwen", "settings.json"))):
        for model in (model for model in models if model.get("baseUrl")):
            model["baseUrl"] = launch.through(model["baseUrl"])
        told["modelProviders"] = settings["modelProviders"]
    files = [Path.home() / ".env", home / ".env", Path(".env"), Path(".qwen", ".env")]
    known = {**_at(settings, "env"), **_dotenv(files), **os.environ}
    for url in _option_values(launch.arguments, "--openai-base-url", remove=True):
        known["OPENAI_BASE_URL"] = url
    launch.variables |= _base_url_variables(launch, known, defaults=False)
    launch.variables[variable] = launch.write("settings.json", _merged([system, told]))
    defaults = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
    launch.variables[defaults] = os.environ.get(defaults) or str(system_file.with_name("system-defaults.json"))


def _aider(launch: Launch) -> None:
    """aider lets `.env` files override its environment, so the addresses are also given as options."""
    here = Path.cwd()
    folders = [Path.home(), next((each for each in (here, *here.parents) if (each / ".git").exists()), here), here]
    config = _merged(_read(folder / ".aider.conf.yml") for folder in folders)
    named = [*filter(None, [config.get("env-file")]), *_option_values(launch.arguments, "--env-file")]
    from_files = _dotenv([*(folder / ".env" for folder in folders), *map(Path, named)])
    listed = _option_values(launch.arguments, "--set-env") or config.get("set-env", [])
    pairs = (each.partition("=") for each in ([listed] if isinstance(listed, str) else listed))
    assigned = {name.strip(): value.strip() for name, _, value in pairs}
    known = {**os.environ, **from_files, **assigned}
    bases = [config.get("openai-api-base"), known.get("AIDER_OPENAI_API_BASE")]
    for url in filter(None, [*bases, *_option_values(launch.arguments, "--openai-api-base")]):
        known["OPENAI_BASE_URL"] = url
    variables = _base_url_variables(launch, known)
    # Any --set-env replaces the list in the settings. That may hold keys, which others could read in a command line, so
    # it goes into the environment, and only what a file would override there is given as an option.
    launch.variables |= assigned | variables
    options = {name: value for name, value in assigned.items() if name in from_files} | variables
    launch.add_options(*(f"--set-env={name}={value}" for name, value in options.items()))
    launch.add_options(f"--openai-api-base={variables['OPENAI_API_BASE']}")


def _mini(launch: Launch) -> None:
    home = os.environ.get("MSWEA_GLOBAL_CONFIG_DIR") or platformdirs.user_config_dir("mini-swe-agent")
    launch.variables |= _base_url_variables(launch, {**_dotenv([Path(".env"), Path(home, ".env")]), **os.environ})


_SET_UPS = {"claude": _claude, "codex": _codex, "opencode": _opencode, "pi": _pi, "qwen": _qwen}
_SET_UPS |= {"aider": _aider, "mini": _mini}


def _server() -> Json:
    """The MCP server. It takes its store from this folder's settings, as the proxy does, wherever it is started."""
    return {"command": sys.executable, "args": ["-P", "-m", "cogc", "mcp", "--expand-only", str(Path.cwd())]}


def _base_url_variables(launch: Launch, known: Mapping[str, str], *, defaults: bool = True) -> dict[str, str]:
    """The variables that redirect each provider. Without `defaults`, only those whose address the user has set."""
    found: dict[str, str] = {}
    for name, provider in providers().items():
        is_in_use = name in _SDK_PROVIDERS or provider.key in known
        if launch.upstream and name in _SDK_PROVIDERS:
            url = _versioned(launch.upstream) if name == "openai" else _unversioned(launch.upstream)
        elif any(map(known.get, provider.variables)) or (defaults and is_in_use):
            url = _address(provider, known)
        else:
            continue
        found |= {variable: launch.through(url) for variable in provider.variables}
    return found


def _put_cogc_on_path(launch: Launch) -> None:
    """Markers tell the model to run `cogc expand`, which must reach this cogc and this store from any folder."""
    if sys.platform == "win32":
        script, text = launch.folder / "cogc.cmd", f'@cd /d "{Path.cwd()}" && "{sys.executable}" -P -m cogc %*\n'
    else:
        into = f'[ "$1" = expand ] && cd {shlex.quote(str(Path.cwd()))}'
        script, text = launch.folder / "cogc", f'#!/bin/sh\n{into}\nexec {own_command()} "$@"\n'
    script.write_text(text, "utf-8")
    script.chmod(0o700)
    # `cogc expand` then prints a page at a time, even into a pipe.
    launch.variables["COGC_WRAPPED"] = "1"
    launch.variables["PATH"] = os.pathsep.join([str(launch.folder), os.environ.get("PATH", os.defpath)])


def _in_use(logins: Sequence[str]) -> dict[str, Provider]:
    return {name: each for name, each in providers().items() if name in logins or os.environ.get(each.key)}


def _address(provider: Provider, known: Mapping[str, str]) -> str:
    return next(filter(None, map(known.get, provider.variables)), provider.url)


def _versioned(url: str) -> str:
    """The address as OpenAI's SDK wants it, which is with its version."""
    return url.rstrip("/") + ("" if re.search(r"[^/]/(?:v\d|backend-api/)", url) else "/v1")


def _unversioned(url: str) -> str:
    return url.rstrip("/").removesuffix("/v1")


def _option_values(arguments: list[str], *names: str, remove: bool = False) -> list[str]:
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


def _read(path: Path) -> Json:
    """A settings file in TOML, YAML or JSON with comments. One that is missing is empty."""
    return _parse(read_text(path, Limits()), str(path)) if path.is_file() else {}


def _parse(text: str, place: str) -> Json:
    try:
        if place.endswith(".toml"):
            return tomllib.loads(text)
        if place.endswith(".yml"):
            is_empty = all(line.strip()[:1] in ("", "#") for line in text.splitlines())
            value = {} if is_empty else parse_document(text, place, Limits())
        else:
            value = json.loads(_TRAILING_COMMA.sub(r"\1", _JSON_COMMENT.sub(r"\1", text)).strip() or "{}")
    except ValueError as error:
        raise InputError(f"{place}: {error}; {_WHY_READ}") from None
    if not isinstance(value, dict):
        raise InputError(f"{place} holds no settings; {_WHY_READ}")
    return value


def _dotenv(paths: Sequence[Path]) -> dict[str, str]:
    """The variables in `.env` files. A later file wins."""
    return dict(pair for path in paths if path.is_file() for pair in _ASSIGNMENT.findall(read_text(path, Limits())))


def _at(table: Any, *keys: str) -> Json:
    """The table under these keys, or an empty one."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def _merged(layers: Iterable[Json]) -> Json:
    return reduce(overlay, layers, {})
