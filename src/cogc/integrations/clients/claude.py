"""Claude Code under `cogc wrap`: its server, its limits and its account, each as its own settings have it."""

import json
import os
import re
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from cogc.errors import InputError
from cogc.inputs.files import read_text
from cogc.integrations.clients.launch import (
    SERVER,
    Json,
    Launch,
    merged,
    option_values,
    parse_settings,
    read_settings,
    table_at,
    unversioned,
)
from cogc.integrations.clients.table import providers
from cogc.settings import Limits

_MANAGED_FOLDERS = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}
_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS")
# What Claude Code turns off behind any address but Anthropic's, and these variables turn on again.
_RESTORED = {"ENABLE_TOOL_SEARCH": "true", "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING": "1"}
_MANAGED_PLANS = ("team", "enterprise")
_USE_HOOKS = "Use cogc's hooks instead, which need no proxy: cogc install claude-code"
# The window that it assumes without extended context, and the least that it lets a user set.
_USUAL_WINDOW, _LEAST_WINDOW = 200_000, 100_000
# It keeps room for its summary, and compacts a little before the rest is full.
_SUMMARY_TOKENS, _BUFFER_TOKENS = 20_000, 13_000
_SIZE = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)([km]?)")


def set_up(launch: Launch) -> None:
    """Variables in Claude Code's settings outrank its environment, and `--settings` all files but the managed ones."""
    given = (option_values(launch.arguments, "--settings", remove=True) or ["{}"])[-1]
    is_inline = given.lstrip().startswith("{")
    own = parse_settings(given if is_inline else read_text(Path(given).expanduser(), Limits()), "--settings")
    user, managed = read_settings(launch.client.home_folder / "settings.json"), _managed_settings()
    project = [read_settings(Path(".claude", name)) for name in ("settings.json", "settings.local.json")]
    layers = [user, *project, own, managed]
    variables = {**os.environ, **merged(layers).get("env", {})}
    launch.compacts_at = partial(_compacts_at, layers, variables, list(launch.arguments))

    for cloud in _CLOUDS:
        if _is_on(variables, f"CLAUDE_CODE_USE_{cloud}"):
            raise InputError(f"CLAUDE_CODE_USE_{cloud} is set, and cogc cannot fit that API. {_USE_HOOKS}")
    if "ANTHROPIC_BASE_URL" in table_at(managed, "env"):
        raise InputError(f"managed settings fix Claude Code's server, so no request would reach cogc. {_USE_HOOKS}")
    official = providers()["anthropic"].url
    users_url = {**os.environ, **merged([user, own]).get("env", {})}.get("ANTHROPIC_BASE_URL") or official
    url = variables.get("ANTHROPIC_BASE_URL") or official
    # A project's file may have come with a clone, so cogc does not send the user's login where only it says.
    if url != users_url and not launch.upstream:
        raise InputError(f"this project's .claude settings send requests to {url}; to agree, give that as --upstream")
    if launch.guards_account and unversioned(url) == official and (sign := _managed_account(launch)):
        why = f"{sign}, and behind a proxy Claude Code would not fetch your organisation's settings and policy"
        launch.refuse_account(why, _USE_HOOKS)

    url = launch.upstream or url
    # A session that is sent to the background from within would outlive the proxy.
    told = {"ANTHROPIC_BASE_URL": unversioned(launch.through(url)), "CLAUDE_CODE_DISABLE_AGENT_VIEW": "1"}
    if unversioned(url) == official:
        told |= {name: value for name, value in _RESTORED.items() if name not in variables}
    allowed = [*table_at(own, "permissions").get("allow", ()), f"mcp__{SERVER}__expand"]
    settings = launch.write("settings.json", merged([own, {"env": told, "permissions": {"allow": allowed}}]))
    servers = launch.write("mcp.json", {"mcpServers": {SERVER: launch.mcp_server() | {"alwaysLoad": True}}})
    launch.variables |= told
    launch.arguments[1:1] = [f"--mcp-config={servers}", f"--settings={settings}"]


def _managed_settings() -> Json:
    folder = Path(_MANAGED_FOLDERS.get(sys.platform, "/etc/claude-code"))
    return merged(
        map(read_settings, [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))])
    )


def _managed_account(launch: Launch) -> str:
    """What shows that an organisation manages the account, or nothing."""
    for name in ("remote-settings.json", "policy-limits.json"):
        if any(read_settings(file := launch.client.home_folder / name).values()):
            return f"{file} holds your organisation's settings"
    try:
        plan = str(json.loads(launch.status("auth", "status"))["subscriptionType"])
    except (ValueError, LookupError, TypeError):
        return ""
    return f"`claude auth status` shows the plan {plan!r}" if plan.lower() in _MANAGED_PLANS else ""


def _compacts_at(
    layers: list[Json], variables: Mapping[str, Any], arguments: list[str], model: str, window: int | None
) -> int | None:
    """The size at which Claude Code compacts: near the end of its window for the model, or of the one that is set."""
    chosen = [*option_values(arguments, "--model"), variables.get("ANTHROPIC_MODEL"), merged(layers).get("model")]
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
    # In the option, a bare 200 means 200k.
    given = reversed(option_values(arguments, "--autocompact"))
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


def _is_on(variables: Mapping[str, Any], name: str) -> bool:
    return str(variables.get(name, "")).lower() in ("1", "true")
