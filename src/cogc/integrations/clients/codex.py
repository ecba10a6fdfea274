"""Sets up Codex for `cogc wrap`, reading its server, limits and login from its own settings."""

import base64
import json
import os
import tomllib
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from cogc.errors import InputError
from cogc.integrations.clients.launch import PROVIDERS, SERVER, Launch, versioned
from cogc.integrations.clients.settings_files import (
    Json,
    merged,
    read_settings,
    table_at,
)

# Codex compacts at this share of its window, unless its settings give a lower limit.
_COMPACTION_SHARE = 0.9
_SYSTEM_FILES = ("/etc/codex/managed_config.toml", "/etc/codex/requirements.toml")
_WORKSPACE_SETTINGS = ("enforce_residency", "forced_chatgpt_workspace_id", "chatgpt_base_url")
# Any other plan belongs to a workspace, which may be bound to a region.
_PERSONAL_PLANS = ("free", "go", "plus", "pro", "prolite")
_INSTEAD = "Codex has no hooks from cogc, but its tools need no proxy: codex mcp add cogc -- cogc mcp"


def set_up(launch: Launch) -> None:
    """Point Codex at the proxy. The provider keeps its name, since `codex resume` lists only that one's sessions."""
    config = _config(launch)
    listed = read_settings(launch.client.home_folder / "models_cache.json").get("models", ())
    launch.note_windows((model.get("slug"), model.get("context_window")) for model in listed)
    launch.note_windows([("*", config.get("model_context_window"))])
    limit = config.get("model_auto_compact_token_limit")
    launch.compacts_at = lambda _, window: min(limit or window, int(_COMPACTION_SHARE * window)) if window else limit

    name = config.get("model_provider", "openai")
    if "--oss" in launch.arguments or (name != "openai" and name not in table_at(config, "model_providers")):
        raise InputError("Codex's provider has no address in its config.toml; add it under model_providers")
    if name == "openai":
        key, url = "openai_base_url", config.get("openai_base_url")
    else:
        key, url = f"model_providers.{name}.base_url", config["model_providers"][name].get("base_url")
    if not url and launch.guards_account and not _uses_key_variable(launch):
        _refuse_a_workspace(launch, config)
    server = launch.mcp_server() | {
        # Codex hides most of its environment from a server, so the variables that locate the store are named.
        "env_vars": [each for each in os.environ if each.startswith(("COGC_", "XDG_", "PG", "PYTHON"))],
        # Makes Codex wait for the server, or its first requests would go out without `expand`.
        "required": True,
        "startup_timeout_sec": 60,
    }
    overrides = {f"mcp_servers.{SERVER}.{each}": value for each, value in server.items()}
    overrides[key] = launch.through(versioned(launch.upstream) if launch.upstream else url or _server_of_login(launch))
    for each, value in overrides.items():
        launch.add_options("-c", f"{each}={json.dumps(value, ensure_ascii=False)}")


def _config(launch: Launch) -> Json:
    """Merge config.toml, the chosen profile, each `-c KEY=VALUE` and the administrator's files. Later ones win."""
    home, given = launch.client.home_folder, []
    for override in launch.options("-c", "--config"):
        key, _, text = override.partition("=")
        value: Any = text
        with suppress(tomllib.TOMLDecodeError):
            value = tomllib.loads(f"value = {text}")["value"]
        given.append(reduce(lambda inner, step: {step.strip(): inner}, reversed(key.split(".")), value))
    base = read_settings(home / "config.toml")
    system = (read_settings(Path(file)) for file in _SYSTEM_FILES)
    profile = (launch.options("-p", "--profile") or [base.get("profile", "")])[-1]
    chosen = table_at(base, "profiles", profile), read_settings(home / f"{profile}.config.toml")
    return merged([base, *chosen, *given, *system])


def _uses_key_variable(launch: Launch) -> bool:
    """Only `codex exec` takes a key from the environment in place of the login."""
    return bool(os.environ.get("CODEX_API_KEY")) and not {"exec", "e"}.isdisjoint(launch.arguments)


def _server_of_login(launch: Launch) -> str:
    """OpenAI's API for a key, or ChatGPT's server for a login. Codex is asked, since only it can read its keyring."""
    said = "API key" if _uses_key_variable(launch) else launch.status("login", "status")
    # Versions word their status differently, so the file decides if the status names neither kind.
    if "API key" not in said and "ChatGPT" not in said and "Not logged in" not in said:
        saved = read_settings(launch.client.home_folder / "auth.json")
        said = "ChatGPT" if saved.get("tokens") else "API key" if saved.get("OPENAI_API_KEY") else ""
    if "ChatGPT" in said:
        return f"{PROVIDERS['openai-codex'].url}/codex"
    if "API key" in said:
        return PROVIDERS["openai"].url
    fix = "run `codex login`, or name the server with --upstream"
    raise InputError(f"`codex login status` shows neither an API key nor a ChatGPT login; {fix}")


def _refuse_a_workspace(launch: Launch, config: Json) -> None:
    tokens = table_at(read_settings(launch.client.home_folder / "auth.json"), "tokens")
    claims = merged(_account_claims(tokens.get(name)) for name in ("id_token", "access_token"))
    signs = [f"its settings have {name}" for name in _WORKSPACE_SETTINGS if config.get(name)]
    if (plan := claims.get("chatgpt_plan_type")) and plan not in _PERSONAL_PLANS:
        signs.append(f"its login has the plan {plan!r}")
    for name in ("chatgpt_compute_residency", "chatgpt_data_residency"):
        if claims.get(name) not in (None, "", "no_constraint"):
            signs.append(f"its login is bound to the region {claims[name]!r}")
    if signs:
        why = f"behind a proxy Codex would skip a workspace's regional routing, and {signs[0]}"
        launch.refuse_account(why, _INSTEAD)


def _account_claims(token: Any) -> Json:
    """What a login's JSON Web Token says of its account. Nothing else of the token is used."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(str(token).split(".")[1] + "=="))
        return {**claims, **table_at(claims, "https://api.openai.com/auth")}
    except (ValueError, IndexError, TypeError):
        return {}
