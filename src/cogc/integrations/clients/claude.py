"""Sets up Claude Code for `cogc wrap`, reading its server, limits and account from its own settings."""

import json
import os
import re
import sys
from functools import partial
from pathlib import Path
from typing import Any

from cogc.errors import InputError
from cogc.inputs.files import read_text
from cogc.integrations.clients.launch import NETWORK_PROXIES, PROVIDERS, SERVER, Launch, loopback_exemption, unversioned
from cogc.integrations.clients.settings_files import (
    Json,
    merged,
    parse_settings,
    read_settings,
    table_at,
)
from cogc.settings import Limits

_MANAGED_FOLDERS = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}
_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS")
# Claude Code turns these features off when its base URL is not Anthropic's. These variables turn them on again.
_RESTORED = {"ENABLE_TOOL_SEARCH": "true", "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING": "1"}
_MANAGED_PLANS = ("team", "enterprise")
_USE_HOOKS = "Use cogc's hooks instead, which need no proxy: cogc install claude-code"
# The window that Claude Code assumes without extended context, and the smallest that it lets a user set.
_USUAL_WINDOW, _LEAST_WINDOW = 200_000, 100_000
# Claude Code compacts when its window has room only for its summary and this buffer.
_SUMMARY_TOKENS, _BUFFER_TOKENS = 20_000, 13_000
_SIZE = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)([km]?)")


def set_up(launch: Launch) -> None:
    """Point Claude Code at the proxy with `--settings`, which outranks the environment and all but managed settings."""
    given = (launch.options("--settings", remove=True) or ["{}"])[-1]
    is_inline = given.lstrip().startswith("{")
    own = parse_settings(given if is_inline else read_text(Path(given).expanduser(), Limits()), "--settings")
    user, managed = read_settings(launch.client.home_folder / "settings.json"), _managed_settings()
    project = [read_settings(Path(".claude", name)) for name in ("settings.json", "settings.local.json")]
    layers = [user, *project, own, managed]
    variables = {**os.environ, **merged(layers).get("env", {})}
    launch.compacts_at = partial(_compacts_at, layers, variables, launch)

    for cloud in _CLOUDS:
        if _is_on(variables, f"CLAUDE_CODE_USE_{cloud}"):
            raise InputError(f"CLAUDE_CODE_USE_{cloud} is set, and cogc cannot fit that API. {_USE_HOOKS}")
    if "ANTHROPIC_BASE_URL" in table_at(managed, "env"):
        raise InputError(f"managed settings fix Claude Code's server, so no request would reach cogc. {_USE_HOOKS}")
    official = PROVIDERS["anthropic"].url
    users = merged([user, own, managed]).get("env", {})
    users_url = {**os.environ, **users}.get("ANTHROPIC_BASE_URL") or official
    url = variables.get("ANTHROPIC_BASE_URL") or official
    # A cloned repository could name any server, so the user's login is not sent to one that only the project names.
    if url != users_url and not launch.upstream:
        raise InputError(f"this project's .claude settings send requests to {url}; to agree, give that as --upstream")
    if launch.guards_account and unversioned(url) == official and (sign := _managed_account(launch)):
        why = f"{sign}, and behind a proxy Claude Code would not fetch your organisation's settings and policy"
        launch.refuse_account(why, _USE_HOOKS)

    # This process now makes the requests to the server, so it takes over a network proxy from the user's settings.
    os.environ.update({name: value for name, value in users.items() if name.lower() in (*NETWORK_PROXIES, "no_proxy")})
    url = launch.upstream or url
    # The agent view is disabled because it can send a session to the background, where it would outlive the proxy.
    overrides = {"ANTHROPIC_BASE_URL": unversioned(launch.through(url)), "CLAUDE_CODE_DISABLE_AGENT_VIEW": "1"}
    overrides |= loopback_exemption(variables)
    if unversioned(url) == official:
        overrides |= {name: value for name, value in _RESTORED.items() if name not in variables}
    allowed = [*table_at(own, "permissions").get("allow", ()), f"mcp__{SERVER}__expand"]
    settings = launch.write("settings.json", merged([own, {"env": overrides, "permissions": {"allow": allowed}}]))
    servers = launch.write("mcp.json", {"mcpServers": {SERVER: launch.mcp_server() | {"alwaysLoad": True}}})
    launch.variables |= overrides
    launch.arguments[1:1] = [f"--mcp-config={servers}", f"--settings={settings}"]


def _managed_settings() -> Json:
    folder = Path(_MANAGED_FOLDERS.get(sys.platform, "/etc/claude-code"))
    files = [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))]
    return merged(map(read_settings, files))


def _managed_account(launch: Launch) -> str:
    """The evidence that an organisation manages the account, for an error message. Empty if there is none."""
    for name in ("remote-settings.json", "policy-limits.json"):
        if any(read_settings(file := launch.client.home_folder / name).values()):
            return f"{file} holds your organisation's settings"
    try:
        plan = str(json.loads(launch.status("auth", "status"))["subscriptionType"])
    except (ValueError, LookupError, TypeError):
        return ""
    return f"`claude auth status` shows the plan {plan!r}" if plan.lower() in _MANAGED_PLANS else ""


def _compacts_at(layers: list[Json], variables: Json, launch: Launch, model: str, window: int | None) -> int | None:
    """The size at which Claude Code compacts: near the end of its window for the model, or of the one that is set."""
    chosen = [*launch.options("--model"), variables.get("ANTHROPIC_MODEL"), merged(layers).get("model")]
    is_extended = "[1m]" in str(next(filter(None, chosen), "")).lower()
    if "claude" not in model.lower() and not is_extended:
        window = _tokens(variables.get("CLAUDE_CODE_MAX_CONTEXT_TOKENS")) or _USUAL_WINDOW
    elif _is_on(variables, "CLAUDE_CODE_DISABLE_1M_CONTEXT") or ("-4-6" in model and not is_extended):
        window = _USUAL_WINDOW
    is_off = _is_on(variables, "DISABLE_AUTO_COMPACT") or _is_on(variables, "DISABLE_COMPACT")
    if is_off or merged(layers).get("autoCompactEnabled") is False:
        return window

    name = "autoCompactWindow"
    saved = (table_at(layer, "modelSettings", model).get(name) or layer.get(name) for layer in reversed(layers))
    # In `--autocompact`, a bare 200 means 200k.
    given = reversed(launch.options("--autocompact"))
    flags = (f"{each}k" if each.isdigit() and int(each) <= 1000 else each for each in given)
    if setting := _tokens(next(filter(None, [variables.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW"), *flags, *saved]), None)):
        window = min(max(setting, _LEAST_WINDOW), window or sys.maxsize)
    if not window:
        return None
    # A local model's window may be smaller than what Claude Code sets aside.
    usable = max(window - _SUMMARY_TOKENS, window // 2)
    percent = _tokens(variables.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")) or 100
    return min(max(usable - _BUFFER_TOKENS, usable // 2), usable * percent // 100)


def _tokens(value: Any) -> int | None:
    """A size such as 200000, 200k or 1M. Anything else, such as `auto`, sets none."""
    size = _SIZE.fullmatch(str(value).strip().lower())
    return int(float(size[1]) * {"": 1, "k": 1000, "m": 1_000_000}[size[2]]) if size else None


def _is_on(variables: Json, name: str) -> bool:
    return str(variables.get(name, "")).lower() in ("1", "true")
