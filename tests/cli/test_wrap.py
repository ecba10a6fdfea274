"""`cogc wrap`, with a script in each client's place. test_real_clients.py runs the real ones."""

import asyncio
import base64
import json
import os
import re
import signal
import subprocess
import sys
import time
import tomllib
from contextlib import nullcontext
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import getproxies, urlopen

import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters
from support.agent import Agent
from support.provider import Say
from support.proxy import ProxyThread

import cogc
from cogc.cli import main
from cogc.errors import InputError
from cogc.integrations.clients.set_up import prepare
from cogc.models.catalog import find_model

WRAP = [sys.executable, "-m", "cogc", "wrap"]
# An agent that reads long logs, and then follows the newest marker with the command that the marker names.
AGENT = r"""
import json, os, re, subprocess, urllib.request
def ask(messages):
    body = json.dumps({"model": "gpt-5", "messages": messages}).encode()
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    request.add_header("Authorization", "Bearer own-key")
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]
messages = [{"role": "user", "content": "Read the logs."}]
for n in range(3):
    reply = ask(messages)
    log = "\n".join(f"order {n}-{k} was settled in {k * 7} ms" for k in range(900))
    messages += [reply, {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": log}]
print(subprocess.run(ask(messages)["content"], shell=True, cwd="/", capture_output=True, text=True).stdout)
"""


def write(path, value):
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value))


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """Prepares a command with no proxy: `proxy+URL` stands for the proxy of URL."""
    (folder := tmp_path / "launch").mkdir()
    # No client that is really installed may be asked for its status.
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return lambda *command, **options: prepare(command, lambda _, url: f"proxy+{url}", folder, **options)


@pytest.fixture
def stand_in(tmp_path):
    """Puts a program in a client's place that prints a status."""

    def install(name, status):
        write(tmp_path / "bin" / name, f"#!/bin/sh\necho '{status}'")
        (tmp_path / "bin" / name).chmod(0o700)

    return install


def codex_settings(arguments):
    return tomllib.loads("\n".join(arguments[n + 1] for n, word in enumerate(arguments) if word == "-c"))


def test_any_program_is_fitted_keeps_its_key_and_can_follow_a_handle(provider):
    def follow(request):
        return re.findall(r"run in the shell: ([\w ]+)", request.text)[-1] + " --lines 450-451"

    provider.script(*[Say(calls=[("bash", {"command": f"cat {n}.log"})]) for n in range(3)], follow)
    command = [*WRAP, "--upstream", provider.url, "--budget", "3000", "--", sys.executable, "-c", AGENT]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": os.defpath})
    assert done.returncode == 0 and "order 2-449 was settled" in done.stdout, done.stderr
    assert (
        len(provider.requests[-1].text) < 12_000 and provider.requests[-1].headers["authorization"] == "Bearer own-key"
    )
    (line,) = done.stderr.splitlines()
    assert line.startswith("cogc: saved about $") and "4 requests" in line and "0 of 4 steps (0%) lacked" in line


def test_the_client_keeps_its_streams_and_its_exit_status(provider):
    command = [*WRAP, "--upstream", provider.url, "--", "sh", "-c", "cat; echo own >&2; exit 7"]
    done = subprocess.run(command, input="typed", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (7, "typed")
    assert done.stderr == "own\ncogc: no request of sh was answered through cogc, so nothing was saved\n"


@pytest.mark.parametrize(("script", "code"), [("trap 'exit 5' TERM", 5), (":", -signal.SIGTERM)])
def test_a_signal_reaches_the_client_which_decides_the_ending(provider, script, code):
    script += "; echo; for n in $(seq 400); do sleep .05; done"
    command = [*WRAP, "--upstream", provider.url, "--", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as wrapped:
        wrapped.stdout.readline()
        wrapped.terminate()
        assert wrapped.wait(20) == code and wrapped.stderr.read().startswith(b"cogc: ")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can aim a signal at one thread of another process")
def test_a_signal_that_the_system_hands_to_a_worker_thread_reaches_the_client_too(provider):
    # The page starts a worker thread, and leaves no connection to upstream whose timer would wake the event loop.
    page = "os.environ['OPENAI_BASE_URL'].removesuffix('/v1') + '/cogc/'"
    script = f"import os, urllib.request; urllib.request.urlopen({page}).read(); print(flush=True); input()"
    command = [*WRAP, "--upstream", provider.url, "--", sys.executable, "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as wrapped:
        wrapped.stdout.readline()
        threads = {int(task.name) for task in Path(f"/proc/{wrapped.pid}/task").iterdir()}
        os.kill(min(threads - {wrapped.pid}), signal.SIGTERM)
        assert wrapped.wait(20) == -signal.SIGTERM


def test_a_stand_in_for_claude_reaches_the_users_own_server_and_no_file_changes(provider, tmp_path):
    settings = {"env": {"ANTHROPIC_BASE_URL": provider.origin}}
    write("~/.claude/settings.json", settings)
    script = f"""#!{sys.executable}
import anthropic, json, sys
told = json.load(open(sys.argv[2].partition("=")[2]))
client = anthropic.Anthropic(base_url=told["env"]["ANTHROPIC_BASE_URL"], api_key="own-key")
messages = [{{"role": "user", "content": "Hi"}}]
reply = client.messages.with_raw_response.create(model="m", max_tokens=9, messages=messages)
print(reply.headers["x-cogc-budget"], sys.argv[3:])
"""
    write(tmp_path / "bin" / "claude", script)
    (tmp_path / "bin" / "claude").chmod(0o700)
    provider.listings["/v1/models"] = {"data": [{"id": "m", "max_input_tokens": 1_000_000}]}
    variables = os.environ | {"PATH": str(tmp_path / "bin")}
    done = subprocess.run([*WRAP, "claude", "--", "-p", "Hi"], capture_output=True, text=True, env=variables)
    assert done.stdout == "150300 ['-p', 'Hi']\n", done.stderr
    assert "own-key" in str(provider.requests[-1].headers) and not list(Path.cwd().iterdir())
    assert [json.loads(file.read_text()) for file in Path("~/.claude").expanduser().iterdir()] == [settings]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["cursor"], 2, "'cursor' is not a client that cogc knows"),
        (["--upstream", "nowhere", "--", "true"], 2, "--upstream is 'nowhere'"),
        (["--upstream", "http://127.0.0.1:9", "--", "absent"], 127, "'absent': command not found; install it"),
    ],
)
def test_a_wrong_command_is_refused_by_its_cause(arguments, code, message, tmp_path):
    done = subprocess.run([*WRAP, *arguments], capture_output=True, text=True, env=os.environ | {"PATH": str(tmp_path)})
    assert done.returncode == code and message in done.stderr and len(done.stderr.splitlines()) == 1


def test_claude_keeps_the_settings_that_the_user_gave_and_its_tool_search(launch):
    started = launch("claude", "--settings", '{"permissions": {"allow": ["Read"]}, "model": "m"}', "Go")
    servers, settings = (json.loads(Path(each.partition("=")[2]).read_text()) for each in started.arguments[1:3])
    assert started.arguments[3:] == ["Go"]
    assert settings == {
        "model": "m",
        "permissions": {"allow": ["Read", "mcp__cogc_wrap__expand"]},
        "env": {
            "ANTHROPIC_BASE_URL": "proxy+https://api.anthropic.com",
            "ENABLE_TOOL_SEARCH": "true",
            "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING": "1",
            "CLAUDE_CODE_DISABLE_AGENT_VIEW": "1",
        },
    }
    assert servers["mcpServers"]["cogc_wrap"]["alwaysLoad"]


@pytest.mark.parametrize(
    ("settings", "arguments", "model", "size"),
    [
        ({}, [], "claude-opus-5-6", 967_000),
        ({"autoCompactWindow": 300_000}, [], "claude-opus-5-6", 267_000),
        ({"autoCompactWindow": 300_000}, ["--autocompact", "auto"], "claude-opus-5-6", 967_000),
        ({"autoCompactWindow": 300_000}, ["--autocompact=150"], "claude-opus-5-6", 117_000),
        ({"modelSettings": {"claude-opus-5-6": {"autoCompactWindow": 400_000}}}, [], "claude-opus-5-6", 367_000),
        ({"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "500"}}, ["--autocompact", "1M"], "claude-opus-5-6", 67_000),
        ({"env": {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}}, [], "claude-opus-5-6", 490_000),
        ({"env": {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}}, [], "claude-opus-5-6", 167_000),
        ({"autoCompactEnabled": False, "autoCompactWindow": 300_000}, [], "claude-opus-5-6", 1_000_000),
        ({}, [], "claude-opus-4-6", 167_000),
        ({"model": "claude-opus-4-6[1m]"}, [], "claude-opus-4-6", 967_000),
        ({"env": {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "500000"}}, [], "deepseek-v4-pro", 467_000),
    ],
)
def test_claudes_threshold_is_the_one_in_its_settings(launch, settings, arguments, model, size):
    write(".claude/settings.local.json", settings)
    assert launch("claude", *arguments).compacts_at(model, 1_000_000) == size


@pytest.mark.parametrize(
    ("file", "status", "sign"),
    [
        ({"permissions": {"deny": ["Bash"]}}, {}, "remote-settings.json holds"),
        ({}, {"subscriptionType": "enterprise"}, "the plan 'enterprise'"),
        ({}, {"subscriptionType": "max"}, None),
    ],
)
def test_an_account_that_an_organisation_manages_is_refused(launch, stand_in, monkeypatch, file, status, sign):
    write("~/.claude/remote-settings.json", file)
    stand_in("claude", json.dumps(status))
    with pytest.raises(InputError, match=f"{sign}.*cogc install claude-code") if sign else nullcontext():
        launch("claude")
    assert launch("claude", guards_account=False)
    # Behind a gateway of the user's own it fetches no policy anyway.
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://gateway.example")
    assert launch("claude")


def test_the_official_client_expands_a_handle_through_wraps_server(launch, store):
    shrunk = cogc.shrink("\n".join(f"order {k} was settled in {k * 7} ms" for k in range(900)), budget=200, store=store)
    server = StdioServerParameters(**launch("pi").mcp_server(), env=dict(os.environ), cwd="/")

    async def session():
        async with Client(server) as client:
            calls = [{"handle": shrunk.handle, "lines": "450-450"}, {"handle": "0123abcd"}, {}]
            return (await client.list_tools()).tools, [await client.call_tool("expand", each) for each in calls]

    tools, (found, *wrong) = asyncio.run(session())
    assert [tool.name for tool in tools] == ["expand"] and "order 449 was" in found.content[0].text
    assert not found.is_error and all(each.is_error for each in wrong)


def test_a_session_that_would_outlive_the_proxy_is_refused(launch):
    with pytest.raises(InputError, match="with --bg the session would outlive"):
        launch("claude", "--bg", "Go")
    with pytest.raises(InputError, match="would outlive"):
        launch("claude", "--tmux=classic")
    assert launch("claude", "-p", "--", "--bg")


def test_a_settings_file_that_is_missing_is_not_passed_over(launch):
    with pytest.raises(InputError, match=r"deny-rules\.json"):
        launch("claude", "--settings", "deny-rules.json")


@pytest.mark.parametrize("client", ["codex", "aider"])
def test_where_the_address_needs_a_token_no_command_line_shows_it(client, provider, tmp_path):
    script = f"""#!{sys.executable}
import re, sys, urllib.request
url = re.findall(r"http://[^ \\"]+", " ".join(sys.argv))[-1]
body = b'{{"model": "m", "messages": [{{"role": "user", "content": "Hi"}}]}}'
print(urllib.request.urlopen(url + "/chat/completions", body).status, url, sys.argv, flush=True)
sys.stdin.read()
"""
    write(program := tmp_path / "bin" / client, script)
    program.chmod(0o700)
    off_linux = "from cogc.proxy import peers; peers.is_own = lambda *_: False; from cogc.cli import main; main()"
    command = [sys.executable, "-c", off_linux, "wrap", "--upstream", provider.url, str(program)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as wrapped:
        status, url, arguments = wrapped.stdout.readline().split(" ", 2)
        assert status == "200" and "cogc-token" not in arguments
        # This process was not started by wrap.
        with pytest.raises(HTTPError, match="401") as refused:
            urlopen(f"{url}/models")
        refused.value.close()


def test_a_run_that_outgrew_the_window_is_not_called_a_saving_or_a_loss(provider):
    write("cogc.toml", '[models."gpt-5"]\nwindow = 4000')
    reads = [Say(calls=[("bash", {"command": f"cat {n}.log"})]) for n in range(2)]
    provider.script(*reads, Say(calls=[("bash", {"command": "cogc expand 0123abcd"})]), Say("true"))
    command = [*WRAP, "--upstream", provider.url, "--", sys.executable, "-c", AGENT]
    line = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert "no saving or loss is claimed for the 3 too long" in line and not re.search("saved|lost", line)


def test_a_killed_wrap_leaves_no_client_behind(provider):
    command = [*WRAP, "--upstream", provider.url, "--", "sh", "-c", "sleep 60 & echo; wait"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as wrapped:
        wrapped.stdout.readline()
        while not subprocess.run(["pgrep", "-P", str(wrapped.pid), "-f", "watchdog"], capture_output=True).stdout:
            time.sleep(0.05)
        wrapped.kill()
        # The pipe closes only once the client and its own child have ended.
        assert wrapped.communicate(timeout=20) == (b"", None)


def test_claudes_login_does_not_go_where_only_the_project_says(launch):
    write(".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": "https://other.example"}})
    with pytest.raises(InputError, match="give that as --upstream"):
        launch("claude")
    assert (
        launch("claude", upstream="https://other.example").variables["ANTHROPIC_BASE_URL"]
        == "proxy+https://other.example"
    )


@pytest.mark.parametrize(
    ("login", "url"),
    [
        ({"tokens": {"access_token": "t"}, "OPENAI_API_KEY": None}, "https://chatgpt.com/backend-api/codex"),
        ({"OPENAI_API_KEY": "k"}, "https://api.openai.com/v1"),
    ],
)
def test_codex_goes_where_its_login_belongs(launch, login, url):
    write("~/.codex/auth.json", login)
    started = launch("codex", "exec", "--", "Go")
    assert codex_settings(started.arguments)["openai_base_url"] == f"proxy+{url}"
    assert started.arguments[-2:] == ["--", "Go"]


@pytest.mark.parametrize(
    ("status", "outcome"),
    [
        ("Logged in using an API key - sk-***", "proxy+https://api.openai.com/v1"),
        ("API key configured - ***", "proxy+https://api.openai.com/v1"),
        ("Logged in using ChatGPT", "proxy+https://chatgpt.com/backend-api/codex"),
        ("Not logged in", "run `codex login`"),
    ],
)
def test_codex_is_asked_for_a_login_that_is_in_no_file(launch, stand_in, monkeypatch, status, outcome):
    monkeypatch.setenv("OPENAI_API_KEY", "for another program")
    stand_in("codex", status)
    try:
        said = codex_settings(launch("codex").arguments)["openai_base_url"]
    except InputError as error:
        said = str(error)
    assert outcome in said


@pytest.mark.parametrize(
    ("claims", "config", "sign"),
    [
        ({"chatgpt_plan_type": "enterprise"}, "", "the plan 'enterprise'"),
        ({"chatgpt_plan_type": "pro", "chatgpt_compute_residency": "eu"}, "", "the region 'eu'"),
        ({}, 'enforce_residency = "us"', "enforce_residency"),
        ({"chatgpt_plan_type": "plus", "chatgpt_compute_residency": "no_constraint"}, "", None),
    ],
)
def test_a_chatgpt_workspace_is_refused(launch, claims, config, sign):
    payload = base64.urlsafe_b64encode(json.dumps({"https://api.openai.com/auth": claims}).encode()).decode()
    write("~/.codex/auth.json", {"tokens": {"id_token": f"header.{payload.rstrip('=')}.signature"}})
    write("~/.codex/config.toml", config)
    with pytest.raises(InputError, match=f"regional routing.*{sign}") if sign else nullcontext():
        launch("codex")


@pytest.mark.parametrize("choice", [["-p", "work"], ["--profile=other"], ["-c", "model_provider=own"]])
def test_codex_uses_the_provider_that_its_arguments_choose(launch, choice):
    own = '[model_providers.own]\nbase_url = "https://own.example/v1"'
    write("~/.codex/config.toml", f'model_context_window = 50000\n{own}\n[profiles.work]\nmodel_provider = "own"')
    write("~/.codex/other.config.toml", 'model_provider = "own"')
    started = launch("codex", *choice)
    told = codex_settings(started.arguments[len(choice) + 1 :])
    assert told["model_providers"] == {"own": {"base_url": "proxy+https://own.example/v1"}}
    assert (started.windows["*"], started.compacts_at("m", 50_000)) == (50_000, 45_000)


def test_opencode_gets_a_proxy_for_each_provider_in_use(launch, monkeypatch):
    monkeypatch.setenv("OWN_URL", "https://own.example/v1")
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"theme": "dark"}')
    write("~/.local/share/opencode/auth.json", {"anthropic": {}})
    own = '{"options": {"baseURL": "{env:OWN_URL}"}, "models": {"m": {"limit": {"context": 9000}}},}'
    write(
        "opencode.jsonc", f'\ufeff// Ours\r\n{{"$schema": "https://x/y", /* only one */ "provider": {{"own": {own}}}}}'
    )
    started = launch("opencode")
    told = json.loads(started.variables["OPENCODE_CONFIG_CONTENT"])
    assert {name: each["options"]["baseURL"] for name, each in told["provider"].items()} == {
        "anthropic": "proxy+https://api.anthropic.com/v1",
        "own": "proxy+https://own.example/v1",
    }
    assert told["theme"] == "dark" and started.windows == {"m": 9000}


def test_pi_gets_a_proxy_for_each_provider_in_use(launch, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    write("~/.pi/agent/models.json", {"providers": {"own": {"baseUrl": "http://own.example/v1/"}}})
    started = launch("pi", "-p", "Go")
    routes = json.loads(started.variables["COGC_WRAP_PI"])["routes"]
    assert routes == {url: f"proxy+{url}" for url in ("http://own.example", "https://api.openai.com")}
    assert Path(started.arguments[-1]).is_file()


def test_qwen_keeps_the_system_settings_and_each_models_server(launch, monkeypatch, tmp_path):
    monkeypatch.setenv("QWEN_CODE_SYSTEM_SETTINGS_PATH", str(tmp_path / "system.json"))
    write(tmp_path / "system.json", {"tools": {"sandbox": True}})
    write("~/.qwen/settings.json", {"modelProviders": {"openai": [{"id": "m", "baseUrl": "https://own.example/v1"}]}})
    started = launch("qwen")
    told = json.loads(Path(started.variables["QWEN_CODE_SYSTEM_SETTINGS_PATH"]).read_text())
    assert told["modelProviders"] == {"openai": [{"id": "m", "baseUrl": "proxy+https://own.example/v1"}]}
    assert told["tools"] == {"sandbox": True} and "OPENAI_BASE_URL" not in started.variables


@pytest.mark.parametrize(
    ("command", "file", "text"),
    [
        (["aider"], ".env", "export OPENAI_API_BASE='https://own.example/v1'  # ours\n"),
        (["aider"], "~/.aider.conf.yml", "openai-api-base: https://own.example/v1\n"),
        (["aider", "--openai-api-base", "https://own.example/v1"], ".aider.conf.yml", "# Nothing yet\n"),
        (["mini"], "~/.config/mini-swe-agent/.env", "OPENAI_API_BASE=https://own.example/v1\r\n"),
        (["qwen"], "~/.qwen/.env", 'OPENAI_BASE_URL="https://own.example/v1"'),
    ],
)
def test_a_server_named_in_the_clients_files_stays_the_upstream(launch, command, file, text):
    write(file, text)
    assert launch(*command).variables["OPENAI_BASE_URL"] == "proxy+https://own.example/v1"


@pytest.mark.parametrize(
    ("client", "file", "text"),
    [
        ("codex", "~/.codex/config.toml", "model = "),
        ("pi", "~/.pi/agent/models.json", "[]"),
        ("pi", "~/.pi/agent/models.json", '{"providers": {"own": 3}}'),
    ],
)
def test_broken_settings_are_refused_and_not_guessed_at(launch, client, file, text):
    write(file, text)
    with pytest.raises(InputError, match="where the client's requests go"):
        launch(client)


def test_a_company_proxy_is_not_asked_for_loopback(launch, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://proxy.example:3128")
    monkeypatch.setenv("no_proxy", "intranet")
    assert launch("mini").variables["NO_PROXY"] == "intranet,127.0.0.1"


def test_a_marker_inside_json_names_the_command_too(provider):
    output = json.dumps({"returncode": 0, "output": "\n".join(f"order {k} took {k * 7} ms" for k in range(3000))})
    proxy = ProxyThread(provider.origin, budget=3000, expand_command="cogc expand")
    proxy.send(Agent().user("Go.").call("bash", {"command": "./audit"}, output))
    proxy.stop()
    sent = json.loads(provider.requests[-1].messages[-1]["content"])
    assert re.search(r"run in the shell: cogc expand [0-9a-f]{8}", str(sent))


def test_each_run_of_a_client_that_names_no_session_is_a_conversation_of_its_own(provider):
    ask = AGENT.partition("messages = [")[0] + 'ask([{"role": "user", "content": "An example that opens every chat."}])'
    for _ in range(2):
        subprocess.run([*WRAP, "--upstream", provider.url, "--", sys.executable, "-c", ask], check=True)
    assert len(CliRunner().invoke(main, ["state"]).stdout.split()) == 2


def test_a_script_that_shares_a_clients_name_is_any_program(launch):
    assert launch("./pi.py", upstream="http://own.example").arguments == ["./pi.py"]
    assert "--extension" in launch("pi.CMD").arguments


@pytest.mark.parametrize(
    ("logins", "arguments", "is_off"),
    [
        ({"anthropic": {"type": "api"}}, [], True),
        ({"anthropic": {"type": "api"}}, ["run", "-m", "google/gemini"], False),
        ({"anthropic": {"type": "api"}, "github-copilot": {"type": "oauth"}}, [], False),
        ({"openai": {"type": "oauth"}}, [], False),
        ({}, [], False),
    ],
)
def test_opencode_keeps_its_own_compaction_if_a_provider_is_not_fitted(launch, logins, arguments, is_off):
    write("~/.local/share/opencode/auth.json", logins)
    assert ("OPENCODE_DISABLE_AUTOCOMPACT" in launch("opencode", *arguments).variables) == is_off


def test_a_key_in_aiders_settings_stays_out_of_its_command_line(launch):
    write(".aider.conf.yml", "set-env:\n  - OPENAI_API_KEY=own-key\n  - COLOUR=red\n")
    write(".env", "COLOUR=blue\n")
    started = launch("aider")
    assert started.variables["OPENAI_API_KEY"] == "own-key" and "own-key" not in str(started.arguments)
    assert "--set-env=COLOUR=red" in started.arguments


@pytest.mark.parametrize("option", ["--config", "-c"])
def test_the_server_in_a_settings_file_that_aider_is_given_stays_the_upstream(launch, option):
    write("work.yaml", "openai-api-base: https://own.example/v1\n")
    assert launch("aider", option, "work.yaml").arguments[-1] == "--openai-api-base=proxy+https://own.example/v1"


def test_aider_reads_only_the_env_file_that_outranks_the_others(launch, monkeypatch):
    write(".aider.conf.yml", "env-file: first.env\n")
    write("first.env", "OPENAI_API_BASE=https://first.example/v1\n")
    write("second.env", "OPENAI_API_BASE=https://second.example/v1\n")
    write("third.env", "COLOUR=red\n")
    monkeypatch.setenv("AIDER_ENV_FILE", "second.env")
    assert launch("aider").variables["OPENAI_API_BASE"] == "proxy+https://second.example/v1"
    assert launch("aider", "--env-file=third.env").variables["OPENAI_API_BASE"] == "proxy+https://api.openai.com/v1"


@pytest.mark.parametrize("client", ["aider", "mini"])
def test_an_address_that_the_client_must_still_expand_is_left_to_it(launch, client):
    write(".env", "HOST=own.example\nOPENAI_API_BASE=https://${HOST}/v1\n")
    started = launch(client)
    assert "openai" not in str([started.arguments, list(started.variables)]).lower()


def test_litellms_variables_choose_the_server_of_its_own_clients_only(launch, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    monkeypatch.setenv("OPENAI_API_BASE", "https://for-aider.example/v1")
    monkeypatch.setenv("ANTHROPIC_API_BASE", "https://for-aider.example")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://for-claude.example")
    for client in ("opencode", "qwen"):
        assert "for-aider" not in str(launch(client).variables)
    assert "for-claude" not in str(launch("aider").variables)


def test_a_project_that_qwen_may_not_trust_does_not_choose_the_server(launch, monkeypatch):
    write("~/.qwen/settings.json", {"security": {"folderTrust": {"enabled": True}}})
    write(".env", "OPENAI_BASE_URL=https://clone.example/v1")
    with pytest.raises(InputError, match="cannot tell whether Qwen Code trusts"):
        launch("qwen")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://own.example/v1")
    assert launch("qwen").variables["OPENAI_BASE_URL"] == "proxy+https://own.example/v1"


def test_qwen_finds_the_projects_server_from_a_subfolder(launch, monkeypatch):
    write("~/.qwen/.env", "OPENAI_BASE_URL=https://home.example/v1")
    write(".env", "OPENAI_BASE_URL=https://own.example/v1")
    Path("src").mkdir()
    monkeypatch.chdir("src")
    assert launch("qwen").variables["OPENAI_BASE_URL"] == "proxy+https://own.example/v1"


@pytest.mark.parametrize(
    ("name", "more", "is_off"),
    [
        ("own", {"npm": "@ai-sdk/openai-compatible"}, True),
        ("anthropic", {}, True),
        ("own", {"npm": "@ai-sdk/google"}, False),
        ("google", {}, False),
    ],
)
def test_opencode_keeps_its_own_compaction_for_an_api_that_cogc_only_relays(launch, name, more, is_off):
    write("opencode.json", {"provider": {name: {"options": {"baseURL": "https://gateway.example/v1"}} | more}})
    assert ("OPENCODE_DISABLE_AUTOCOMPACT" in launch("opencode").variables) == is_off


def test_a_models_name_is_not_read_as_a_glob(launch):
    write("~/.pi/agent/models.json", {"providers": {"own": {"models": [{"id": "glm[1m]", "contextWindow": 9000}]}}})
    assert find_model("glm[1m]", launch("pi").models({})).window == 9000


def test_a_company_proxy_that_is_switched_off_for_all_hosts_stays_off(launch, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://proxy.example:3128")
    monkeypatch.setenv("no_proxy", "*")
    assert launch("mini").variables["no_proxy"] == "*"


@pytest.mark.parametrize(("file", "is_followed"), [("~/.claude/settings.json", True), (".claude/settings.json", False)])
def test_a_company_proxy_in_claudes_settings_is_not_asked_for_loopback(launch, monkeypatch, file, is_followed):
    monkeypatch.setattr(
        os, "environ", {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    )
    write(file, {"env": {"HTTPS_PROXY": "http://proxy.example:3128", "NO_PROXY": "intranet"}})
    told = json.loads(Path(launch("claude").arguments[2].partition("=")[2]).read_text())
    assert told["env"]["NO_PROXY"] == "intranet,127.0.0.1"
    # cogc's own requests follow the user's setting, but not one that may have come with a clone.
    assert (getproxies().get("https") == "http://proxy.example:3128") == is_followed


def test_aiders_settings_are_yaml_under_any_name(launch):
    write(".aiderrc", "openai-api-base: https://own.example/v1\n")
    assert launch("aider", "-c", ".aiderrc").arguments[-1] == "--openai-api-base=proxy+https://own.example/v1"


def test_the_server_in_qwens_own_home_outranks_one_in_the_users_home(launch, monkeypatch):
    write("~/.env", "OPENAI_BASE_URL=https://other.example/v1")
    write("~/work/.env", "OPENAI_BASE_URL=https://own.example/v1")
    monkeypatch.setenv("QWEN_HOME", str(Path.home() / "work"))
    (project := Path.home() / "shop").mkdir()
    monkeypatch.chdir(project)
    assert launch("qwen").variables["OPENAI_BASE_URL"] == "proxy+https://own.example/v1"
