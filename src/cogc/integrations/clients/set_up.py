"""The command line and variables that point each coding agent at the proxy."""

import json
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir, suppress
from itertools import islice, takewhile
from pathlib import Path

import platformdirs

from cogc.errors import InputError
from cogc.inputs.git import repository_root
from cogc.integrations.claude_code import own_command
from cogc.integrations.clients import claude, codex
from cogc.integrations.clients.launch import (
    CLIENTS,
    PROVIDERS,
    SERVER,
    Client,
    Launch,
    Provider,
    client_titled,
    loopback_exemption,
    unversioned,
    versioned,
)
from cogc.integrations.clients.settings_files import (
    WHY_READ,
    Json,
    merged,
    parse_settings,
    read_dotenv,
    read_settings,
    table_at,
)
from cogc.models.catalog import find_model
from cogc.models.windows import below_compaction, room_in

_SDK_PROVIDERS = ("openai", "anthropic")
# The packages by which a provider in opencode speaks an API that cogc fits. Any other API is only relayed.
_FITTED_PACKAGES = ("@ai-sdk/openai", "@ai-sdk/openai-compatible", "@ai-sdk/anthropic")
# The share of its window that Qwen Code can fill before it compacts.
_QWEN_USABLE_SHARE = 0.8
_QWEN_SYSTEM_FOLDERS = {"darwin": "/Library/Application Support/QwenCode", "win32": r"C:\ProgramData\qwen-code"}


def prepare(
    command: Sequence[str],
    proxied: Callable[[Launch, str], str],
    folder: Path,
    upstream: str = "",
    *,
    guards_account: bool = True,
) -> Launch:
    """How to start a command so that its requests go through the proxy. `folder` must last as long as the process."""
    program = Path(command[0])
    name = program.stem if program.suffix.lower() in (".exe", ".cmd", ".bat") else program.name
    if name not in CLIENTS and not upstream:
        fix = f"name one of {', '.join(CLIENTS)}, or give its model server: cogc wrap --upstream URL -- COMMAND"
        raise InputError(f"{command[0]!r} is not a client that cogc knows; {fix}")
    client = CLIENTS.get(name, Client(name))
    for word in takewhile("--".__ne__, command):
        if word.partition("=")[0] in client.detaches:
            fix = f"run {name} without it, or keep a proxy running with `cogc serve` and point {name} at that"
            raise InputError(f"with {word} the session would outlive cogc wrap, and lose its model; {fix}")
    launch = Launch(client, list(command), proxied, folder, upstream, {}, guards_account, {**client.windows})
    try:
        _SET_UPS.get(name, _any_program)(launch)
    except (AttributeError, TypeError) as error:
        raise InputError(f"a value in {client.title}'s settings has the wrong type ({error}); {WHY_READ}") from None
    _put_cogc_on_path(launch)
    launch.variables |= loopback_exemption(os.environ)
    return launch


def budget_under_wrap(title: str, project: str, model: str, own_rows: Json, fallback_window: int) -> int:
    """The budget that `cogc wrap` would give a model in a client's project, from a server that reports no window."""
    name, client = client_titled(title)
    with tempfile.TemporaryDirectory() as folder, chdir(project if os.path.isdir(project) else "."):
        launch = Launch(client, [], lambda _, url: url, Path(folder))
        # If wrap would refuse the client's settings, no limits are taken from them.
        with suppress(InputError):
            launch = prepare([name], launch.proxied, launch.folder, "http://unused", guards_account=False)
    window = find_model(model, launch.models(own_rows)).window
    room = room_in(window or fallback_window, client.reply_limit)
    return below_compaction(room, launch.compacts_at(model, window))


def _any_program(launch: Launch) -> None:
    launch.variables |= _base_url_variables(launch, {})


def _opencode(launch: Launch) -> None:
    inline = parse_settings(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}", "OPENCODE_CONFIG_CONTENT")
    config = merged([*map(read_settings, _opencode_files(launch)), inline])
    declared, saved = table_at(config, "provider"), read_settings(launch.client.data_folder / "auth.json")
    models = (each for name in declared for each in table_at(declared, name, "models").items())
    launch.note_windows((model.get("id", name), table_at(model, "limit").get("context")) for name, model in models)
    logins = [*declared, *saved]
    urls = {name: _address(provider, _without_litellms(os.environ)) for name, provider in _in_use(logins).items()}
    if "anthropic" in urls:
        urls["anthropic"] = versioned(urls["anthropic"])
    for name, provider in declared.items():
        if url := table_at(provider, "options").get("baseURL") or provider.get("api"):
            urls[name] = re.sub(r"\{env:(\w++)\}", lambda found: os.environ.get(found[1], ""), url)
    urls |= {name: versioned(launch.upstream) for name in _SDK_PROVIDERS if launch.upstream and name in urls}
    routes = {name: launch.through(url) for name, url in urls.items()}
    # opencode's own compaction is turned off only if the proxy fits every provider in use. A provider with an OAuth
    # login may bypass the proxy, since a ChatGPT login ignores the provider's address.
    fitted = {name for name in urls if routes[name] != urls[name] and table_at(saved, name).get("type") != "oauth"}
    fitted = {name for name in fitted if name in PROVIDERS or table_at(declared, name).get("npm") in _FITTED_PACKAGES}
    chosen = filter(None, [config.get("model"), *launch.options("-m", "--model")])
    if fitted and fitted.issuperset([*logins, *(model.partition("/")[0] for model in chosen)]):
        launch.variables |= {"OPENCODE_DISABLE_AUTOCOMPACT": "1", "OPENCODE_DISABLE_PRUNE": "1"}
    overrides = {
        "provider": {name: {"options": {"baseURL": url}} for name, url in routes.items()},
        "mcp": {
            SERVER: {"type": "local", "command": [sys.executable, *launch.mcp_server()["args"]], "timeout": 60_000}
        },
    }
    launch.variables["OPENCODE_CONFIG_CONTENT"] = json.dumps(merged([inline, overrides]))


def _opencode_files(launch: Launch) -> Iterator[Path]:
    """opencode's settings files, in the order in which it reads them."""
    here, names = Path.cwd(), ("opencode.json", "opencode.jsonc")
    top = repository_root(here) or here.anchor
    project = [folder for folder in (*reversed(here.parents), here) if folder.is_relative_to(top)]
    yield from (launch.client.home_folder / name for name in ("config.json", *names))
    yield from map(Path, filter(None, [os.environ.get("OPENCODE_CONFIG")]))
    extra = [*(folder / ".opencode" for folder in project), Path.home() / ".opencode"]
    for folder in filter(None, [*project, *extra, os.environ.get("OPENCODE_CONFIG_DIR")]):
        yield from (Path(folder, name) for name in names)


def _pi(launch: Launch) -> None:
    """pi has no option for a provider's address, so an extension replaces that of the selected model."""
    home = Path((launch.options("--agent-dir") or [str(launch.client.home_folder)])[-1])
    declared = table_at(read_settings(home / "models.json"), "providers")
    models = [model for provider in declared.values() for model in provider.get("models", ())]
    launch.note_windows((model.get("id"), model.get("contextWindow")) for model in models)
    urls = [each["baseUrl"] for each in (*declared.values(), *models) if each.get("baseUrl")]
    urls += [provider.url for provider in _in_use([*declared, *read_settings(home / "auth.json")]).values()]
    replaced = {PROVIDERS[name].url: launch.upstream for name in _SDK_PROVIDERS if launch.upstream}
    routes = {unversioned(url): unversioned(launch.through(replaced.get(url, url))) for url in (*urls, *replaced)}
    routes = {url: route for url, route in routes.items() if route != url}
    launch.variables["COGC_WRAP_PI"] = json.dumps({"routes": routes, "server": launch.mcp_server() | {"name": SERVER}})
    launch.add_options("--extension", str(Path(__file__).with_name("pi.js")))


def _qwen(launch: Launch) -> None:
    """System settings outrank all others, so Qwen Code is given a copy of them with the additions."""
    home, variable = launch.client.home_folder, "QWEN_CODE_SYSTEM_SETTINGS_PATH"
    default = Path(_QWEN_SYSTEM_FOLDERS.get(sys.platform, "/etc/qwen-code"), "settings.json")
    system_file = Path(os.environ.get(variable) or default)
    system = read_settings(system_file)
    settings = merged([read_settings(home / "settings.json"), system])
    # Clearing old results would rewrite the history that the proxy has already fitted.
    never = {"toolResultsThresholdMinutes": -1, "toolResultsTotalCharsThreshold": -1}
    overrides: Json = {
        "mcpServers": {SERVER: launch.mcp_server() | {"trust": True, "alwaysLoadTools": True}},
        "context": {"clearContextOnIdle": never},
    }
    groups = {name: group for name, group in table_at(settings, "modelProviders").items() if isinstance(group, list)}
    models = [model for name, group in groups.items() if name not in ("gemini", "vertex-ai") for model in group]
    sizes = ((model.get("id"), table_at(model, "generationConfig").get("contextWindowSize")) for model in models)
    launch.note_windows((name, int(_QWEN_USABLE_SHARE * size)) for name, size in sizes if size)
    # A project's `modelProviders` replaces the user's only if Qwen Code trusts the project. cogc cannot tell whether it
    # does, so the list is overridden only when the project has none.
    if models and (Path.cwd() == home.parent or "modelProviders" not in read_settings(Path(".qwen", "settings.json"))):
        for model in (model for model in models if model.get("baseUrl")):
            model["baseUrl"] = launch.through(model["baseUrl"])
        overrides["modelProviders"] = settings["modelProviders"]
    known = _qwen_variables(launch, settings)
    launch.variables |= _base_url_variables(launch, known, defaults=False)
    launch.variables[variable] = launch.write("settings.json", merged([system, overrides]))
    defaults = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
    launch.variables[defaults] = os.environ.get(defaults) or str(system_file.with_name("system-defaults.json"))


def _qwen_variables(launch: Launch, settings: Json) -> dict[str, str]:
    """The variables that Qwen Code will have, from its settings, its `.env` files, the environment and its options."""
    # It looks for the nearest `.env` file, from the current folder upwards, and stops at the home folder.
    folders = takewhile(Path.home().resolve().__ne__, (Path.cwd(), *Path.cwd().parents))
    upwards = (folder / name for folder in folders for name in (".qwen/.env", ".env"))
    project = read_dotenv(list(islice(filter(Path.is_file, upwards), 1)))
    personal = read_dotenv([Path.home() / ".env", Path.home() / ".qwen/.env", launch.client.home_folder / ".env"])
    given = dict(os.environ)
    for url in launch.options("--openai-base-url", remove=True):
        given["OPENAI_BASE_URL"] = url
    # With folder trust on, it ignores the file of an untrusted project, whose server must then not get the user's key.
    if table_at(table_at(settings, "security"), "folderTrust").get("enabled") and not launch.upstream:
        addresses = (name for provider in PROVIDERS.values() for name in provider.variables)
        if name := next((name for name in addresses if name in project and name not in given), None):
            raise InputError(
                f"the project's .env sets {name}, and cogc cannot tell whether Qwen Code trusts this folder; "
                f"name the server with --upstream, or set {name}"
            )
    return _without_litellms({**table_at(settings, "env"), **personal, **project, **given})


def _aider(launch: Launch) -> None:
    """aider lets `.env` files override its environment, so the addresses are also given as options."""
    here = Path.cwd()
    folders = [Path.home(), repository_root(here) or here, here]
    files = [*(folder / ".aider.conf.yml" for folder in folders), *map(Path, launch.options("-c", "--config"))]
    config = merged(read_settings(file.expanduser(), is_yaml=True) for file in files)
    named = [*filter(None, [config.get("env-file"), os.environ.get("AIDER_ENV_FILE"), *launch.options("--env-file")])]
    from_files = read_dotenv([*(folder / ".env" for folder in folders), *map(Path, named[-1:])])
    listed = launch.options("--set-env") or config.get("set-env", [])
    pairs = (each.partition("=") for each in ([listed] if isinstance(listed, str) else listed))
    assigned = {name.strip(): value.strip() for name, _, value in pairs}
    known = {**os.environ, **from_files, **assigned}
    bases = [config.get("openai-api-base"), known.get("AIDER_OPENAI_API_BASE")]
    for url in filter(None, [*bases, *launch.options("--openai-api-base")]):
        known["OPENAI_BASE_URL"] = url
    variables = _base_url_variables(launch, known)
    # Any --set-env replaces the settings' `set-env` list, so that list is passed on. It may hold keys, which others can
    # read in a command line, so it goes in the environment. Only what a `.env` file would override is also an option.
    launch.variables |= assigned | variables
    options = {name: value for name, value in assigned.items() if name in from_files} | variables
    launch.add_options(*(f"--set-env={name}={value}" for name, value in options.items()))
    if url := variables.get("OPENAI_API_BASE"):
        launch.add_options(f"--openai-api-base={url}")


def _mini(launch: Launch) -> None:
    home = os.environ.get("MSWEA_GLOBAL_CONFIG_DIR") or platformdirs.user_config_dir("mini-swe-agent")
    launch.variables |= _base_url_variables(launch, {**read_dotenv([Path(".env"), Path(home, ".env")]), **os.environ})


_SET_UPS = {"claude": claude.set_up, "codex": codex.set_up, "opencode": _opencode, "pi": _pi, "qwen": _qwen}
_SET_UPS |= {"aider": _aider, "mini": _mini}


def _base_url_variables(launch: Launch, known: Mapping[str, str], *, defaults: bool = True) -> dict[str, str]:
    """The variables that redirect each provider. Without `defaults`, only if the user has named its server."""
    found: dict[str, str] = {}
    for name, provider in PROVIDERS.items():
        is_in_use = name in _SDK_PROVIDERS or provider.key in known
        if launch.upstream and name in _SDK_PROVIDERS:
            url = versioned(launch.upstream) if name == "openai" else unversioned(launch.upstream)
        elif any(map(known.get, provider.variables)) or (defaults and is_in_use):
            url = _address(provider, known)
        else:
            continue
        # The client expands `${NAME}` in a `.env` file but not in its environment, so such an address is left to it.
        if "${" not in url:
            found |= {variable: launch.through(url) for variable in provider.variables}
    return found


def _without_litellms(known: Mapping[str, str]) -> dict[str, str]:
    """The variables without `*_API_BASE`. Only LiteLLM reads those, so another client's key must not go to them."""
    return {name: value for name, value in known.items() if not name.endswith("_API_BASE")}


def _put_cogc_on_path(launch: Launch) -> None:
    """A model without the tool is told to run `cogc expand`, which must reach this cogc and store from any folder."""
    if sys.platform == "win32":
        into = f'@if "%~1"=="expand" cd /d "{Path.cwd()}"'
        script, text = launch.folder / "cogc.cmd", f'@setlocal\n{into}\n@"{sys.executable}" -P -m cogc %*\n'
    else:
        into = f'[ "$1" = expand ] && cd {shlex.quote(str(Path.cwd()))}'
        script, text = launch.folder / "cogc", f'#!/bin/sh\n{into}\nexec {own_command()} "$@"\n'
    script.write_text(text, "utf-8")
    script.chmod(0o700)
    # `cogc expand` then prints a page at a time, even into a pipe.
    launch.variables["COGC_WRAPPED"] = "1"
    launch.variables["PATH"] = os.pathsep.join([str(launch.folder), os.environ.get("PATH", os.defpath)])


def _in_use(logins: Sequence[str]) -> dict[str, Provider]:
    """The hosted providers that are among `logins`, or whose key is in the environment."""
    return {name: each for name, each in PROVIDERS.items() if name in logins or os.environ.get(each.key)}


def _address(provider: Provider, known: Mapping[str, str]) -> str:
    return next(filter(None, map(known.get, provider.variables)), provider.url)
