"""Who gets in, what each tenant can reach, what is never kept, and how the proxy stops."""

import gzip
import json
import logging
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.agent import Agent, log
from support.provider import Provider, Raw
from support.proxy import PATHS, ProxyThread, body_of

import cogc
from cogc.cli import main
from cogc.conversation.plan import shorten
from cogc.proxy import peers
from cogc.store import threads

CHAT, HELLO = PATHS["chat"], Agent().user("Hello.")
ANN, BOB = ({"X-Cogc-Token": name * 8} for name in ("ann", "bob"))
KEY = "sk-proj-" + "Zq7Lm2Xv9Rt4Kd8Wb3Nc6Hy1"


@pytest.fixture
def tokens(monkeypatch):
    monkeypatch.setenv("COGC_PROXY_TOKENS", f"ann:{'ann' * 8}, bob:{'bob' * 8}")


@pytest.mark.parametrize(
    ("flags", "tokens", "message"),
    [
        (["--host", "0.0.0.0"], "", "no tokens are set"),
        (["--host", ""], "", "no tokens are set"),
        ([], "hunter2", "entry 1 cannot be used"),
        ([], f"a:{'hunter2' * 3},b:{'hunter2' * 3}", "entry 2 repeats"),
        (["--upstream", "127.0.0.1:8080"], "", "give a URL"),
        (["--upstream", "http://127.0.0.1:port"], "", "give a URL"),
        (["--upstream", "http://me:hunter2@127.0.0.1"], "", "holds a login"),
        (["--profile", "qwen-5b"], "", "unknown profile"),
        (["--shadow", "--memory"], "", "drop one"),
        (["--scope", "me"], "", "add --memory"),
    ],
)
def test_an_unsafe_or_wrong_start_is_refused(flags, tokens, message, provider):
    result = CliRunner().invoke(
        main, ["serve", "--upstream", provider.origin, *flags], env={"COGC_PROXY_TOKENS": tokens}
    )
    assert result.exit_code == 2 and message in result.stderr and "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "COGC.example"}, 200),
        ({"Origin": "https://app.example"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(headers, status, serve, provider):
    response = serve(allowed_hosts=("cogc.example",), allowed_origins=("https://app.example/",)).send(HELLO, headers)
    assert (response.status, len(provider.requests)) == (status, status == 200)
    assert response.headers["Access-Control-Allow-Origin"] == (headers.get("Origin") if status == 200 else None)


def test_an_allowed_page_gets_its_preflight_without_a_token(serve, tokens):
    asked = {"Origin": "https://app.example", "Access-Control-Request-Headers": "x-cogc-token"}
    response = serve(allowed_origins=("https://app.example",)).call(CHAT, None, asked, "OPTIONS")
    assert (response.status, response.headers["Access-Control-Allow-Headers"]) == (204, "x-cogc-token")


def test_a_request_cannot_choose_its_upstream(serve, provider):
    proxy, provider.default = serve(f"{provider.origin}/team"), Raw(200)
    with Provider() as other:
        host = other.origin.removeprefix("http://")
        for target in (f"{other.origin}/v1/files", f"/@{host}/v1/files", "/v1/files"):
            assert proxy.call(target, None, {"Host": host, "X-Forwarded-Host": host}).status == 200
        assert [proxy.call(target).status for target in ("/v1/../../admin", "/%2e%2e/admin")] == [400, 400]
        assert not other.requests and [each.path[:6] for each in provider.requests] == ["/team/"] * 3


def test_with_tokens_only_the_health_check_is_open_and_no_token_goes_upstream(serve, provider, tokens):
    proxy = serve()
    for headers in ({}, {"X-Cogc-Token": "ann" * 7}, {"Authorization": "Bearer é"}):
        paths = (CHAT, "/v1/files", "/metrics", "/cogc/expand")
        assert {proxy.call(path, b"{}", headers).status for path in paths} == {401}
    assert proxy.call("/healthz").status == 200 and not provider.requests

    for headers in (ANN | {"Authorization": KEY}, {"Authorization": f"Bearer {'ann' * 8}"}, {"x-api-key": "bob" * 8}):
        assert proxy.send(HELLO, headers).status == 200
    assert [each.headers.get("authorization") for each in provider.requests] == [KEY, None, None]
    assert not re.search("annann|bobbob", str([each.headers for each in provider.requests]))


ANOTHER_USER = """
import encodings.idna, http.client, os, sys
os.setuid(65534)
for path in sys.argv[2:]:
    client = http.client.HTTPConnection(sys.argv[1], timeout=30)
    client.request("GET", path)
    print(client.getresponse().status)
"""


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs Linux, and to become another user")
def test_another_user_of_the_machine_needs_the_token_which_outlasts_a_restart(provider):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ProxyThread(provider.origin, port=port).stop()
    file = Path(os.environ["COGC_HOME"], "proxy-token")
    paths = ["/cogc/", "/cogc/expand", "/metrics", "/v1/models", "/healthz", f"/cogc-token/{file.read_text()}/cogc/"]
    proxy = ProxyThread(provider.origin, port=port)
    command = [sys.executable, "-c", ANOTHER_USER, f"127.0.0.1:{port}", *paths]
    statuses = subprocess.run(command, capture_output=True, text=True).stdout.split()
    own = proxy.call("/cogc/").status
    proxy.stop()
    assert (statuses, own) == (["401"] * 4 + ["200"] * 2, 200)
    assert not provider.requests and file.stat().st_mode & 0o077 == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who is calling")
@pytest.mark.parametrize(("family", "host"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")])
def test_a_connection_has_an_owner_only_while_it_is_open(family, host):
    try:
        server = socket.create_server((host, 0), family=family)
    except OSError:
        pytest.skip(f"needs {host}")
    with server:
        with socket.create_connection(server.getsockname()[:2]) as client:
            ends = client.getsockname(), client.getpeername()
            assert peers.is_own(*ends)
        assert not peers.is_own(*ends) and not peers.is_own(server.getsockname(), ends[0])


def test_where_the_system_cannot_tell_who_calls_the_address_holds_a_token(serve, provider, monkeypatch):
    monkeypatch.setattr(peers, "is_own", lambda *_: False)
    proxy = serve(budget=3000)
    bare, token = proxy.url.split("/cogc-token/")
    assert proxy.send(HELLO, stream=True).status == proxy.call("/cogc/").status == 200
    assert provider.requests[-1].path == CHAT and proxy.running.page_url == f"{proxy.url}/cogc/"
    proxy.url = bare
    assert [proxy.send(HELLO, each).status for each in ({}, {"X-Cogc-Token": token})] == [401, 200]
    assert proxy.call(f"/cogc-token/{token[::-1]}/cogc/").status == 401


def test_shadow_mode_writes_no_content_even_while_it_runs(serve, tmp_path, monkeypatch, store):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    reply = serve(shadow=True, budget=2000).send(Agent().user("Go.").work(9, 200))
    assert reply.headers["X-Cogc-Checkpoint"] == "true"
    assert [path.parent.name for path in tmp_path.rglob("*.db")] == ["cogc"]
    assert {table for table, rows in store.info().rows.items() if rows} <= {"events"}


@pytest.mark.parametrize(
    "preamble",
    [
        "Primary working directory: {folder}\nToday is {day}.",
        "<env>\n  <cwd>{folder}</cwd><day>{day}</day>\n</env>",
        "You maintain {folder.name}.",
    ],
)
@pytest.mark.parametrize("role", ["system", "user"])
def test_a_rule_stays_in_the_project_that_the_preamble_describes(preamble, role, serve, provider, project):
    proxy = serve(memory=True, scope="me", budget=8000)

    def recalls(name, day, said):
        (folder := project / name).mkdir(exist_ok=True)
        opening = {"role": role, "content": preamble.format(folder=folder, day=day)}
        proxy.call(CHAT, {"model": "mock", "messages": [opening, {"role": "user", "content": said}]})
        return "Never run the migrations." in provider.requests[-1].text

    recalls("shop", "Monday", "Never run the migrations.")
    assert [recalls(name, "Friday", "Run the migrations.") for name in ("shop", "blog")] == [True, False]
    on_the_command_line = cogc.Memory.for_project("shop", scope="me").search("migrations")
    assert bool(on_the_command_line) == ("{folder}" in preamble)


def test_what_is_said_of_a_project_that_nothing_identifies_is_not_remembered(serve, provider):
    proxy = serve(memory=True, scope="me")
    proxy.send(Agent().user("In this repo, never run the migrations."))
    proxy.send(Agent().user("Run the migrations."))
    assert "never run" not in provider.requests[-1].text


@pytest.mark.parametrize(("headers", "is_shared"), [({}, False), ({"X-Cogc-Project": "shop"}, True)])
def test_an_agent_that_names_no_folder_shares_rules_only_within_a_named_project(headers, is_shared, serve, provider):
    proxy = serve(memory=True, scope="me")
    shell = {"name": "bash", "parameters": {"type": "object", "properties": {"command": {"type": "string"}}}}
    for said in ("Never run the migrations.", "Run the migrations."):
        proxy.send(Agent().user(said), headers, tools=[{"type": "function", "function": shell}])
    assert ("Never run" in provider.requests[-1].text) == is_shared


def test_a_tenant_reaches_only_its_own_handles_memory_state_and_figures(serve, provider, tokens, stats, store):
    proxy = serve(budget=3000, memory=True, scope="shared")
    for tenant in (ANN, BOB):
        proxy.send(HELLO, tenant)
    secret = Agent().user("Hello.").reply("Hi.").user("I live in Porto.").work(1, 900)
    proxy.send(secret, ANN | {"X-Cogc-Conversation": "t1"})
    handle = re.search(r"expand (\w{8})", provider.requests[-1].text)[1]

    assert [proxy.call("/cogc/expand", {"handle": handle}, tenant).status for tenant in (ANN, BOB)] == [200, 404]
    for tenant in (ANN, BOB):
        proxy.send(Agent().user("Where do I live?"), tenant)
    assert ["Porto" in request.text for request in provider.requests[-2:]] == [True, False]
    assert [stats("--tenant", name)[0]["requests"] for name in ("ann", "bob", "default")] == [3, 2, 0]
    assert ["t1" in threads.ids(store.scoped(name)) for name in ("ann", "bob")] == [True, False]


@pytest.mark.parametrize(
    ("options", "first", "second", "recalls"),
    [
        ({}, {"user": "ann"}, {"user": "ann"}, False),
        ({"memory": True}, {}, {}, False),
        ({"memory": True}, {"user": "ann"}, {"metadata": {"user_id": "ann"}}, True),
        ({"memory": True}, {"safety_identifier": "ann"}, {"headers": {"X-Cogc-Scope": "ann"}, "user": "x"}, True),
        ({"memory": True, "scope": "me"}, {}, {}, True),
        ({"memory": True, "scope": "me"}, {"user": "ann"}, {"user": "bob"}, False),
    ],
)
def test_memory_needs_the_flag_and_a_known_user(options, first, second, recalls, serve, provider, store):
    proxy = serve(**options)
    proxy.send(Agent().user("I live in Porto."), **first)
    proxy.send(Agent().user("Where do I live?"), **second)
    assert ("Porto" in provider.requests[1].text) == recalls
    is_kept = any(rows for table, rows in store.info().rows.items() if table.startswith("memory"))
    assert is_kept == bool(options and (first or "scope" in options))


def test_a_new_memory_comes_at_the_end_and_changes_nothing_before_it(serve, provider):
    proxy, agent = serve(memory=True, scope="me"), Agent()
    cogc.Memory("me").remember("I deploy with Nomad.")
    proxy.send(agent.user("How do I deploy?"))
    cogc.Memory("me").remember("My database is Redis.")
    proxy.send(agent.reply("So.").user("Which database is mine?"))
    first, second = (request.messages for request in provider.requests)
    assert second[:2] == first and "Nomad" in first[1]["content"] and "Redis" in second[-1]["content"]


def test_keys_are_forwarded_but_never_stored_or_logged(serve, provider, caplog, monkeypatch, store):
    caplog.set_level(logging.DEBUG)
    proxy, header_key = serve(budget=3000, memory=True, scope="me"), "plain-header-value"
    agent = Agent().user(f"Always use the key {KEY}.").call("login", {"key": KEY}, f"token: {KEY}")
    provider.script("ok", Raw(401, {"error": f"bad key {header_key}"}), Raw(0))
    for _ in range(3):
        proxy.call(f"{CHAT}?key={header_key}", body_of(agent), {"Authorization": f"Bearer {header_key}"})
    monkeypatch.setattr(shorten, "shrink_text", lambda *_, **__: int(KEY))
    warning = proxy.send(agent.work(1, 900), model=KEY).headers["X-Cogc-Warning"]
    metrics = proxy.call("/metrics").data.decode()
    proxy.stop()

    assert provider.requests[0].headers["authorization"] == f"Bearer {header_key}"
    assert provider.requests[0].data.count(KEY.encode()) == 3 and "cogc failed" in caplog.text
    files = [path for path in Path(os.environ["COGC_HOME"]).rglob("*") if path.is_file()]
    kept = caplog.text + warning + metrics + "".join(path.read_text("latin-1") for path in files)
    assert header_key not in kept and KEY not in kept and all(path.stat().st_mode & 0o077 == 0 for path in files)


def test_size_and_depth_limits_name_their_setting(serve, provider, monkeypatch):
    monkeypatch.setenv("COGC_LIMITS_REQUEST_BYTES", "20000")
    proxy, large = serve(), b" " * 20_001
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(large), large)
    for data, headers in (
        (large, {}),
        (chunked, {"Transfer-Encoding": "chunked"}),
        (gzip.compress(large), {"Content-Encoding": "gzip"}),
    ):
        response = proxy.call(CHAT, data, headers)
        assert response.status == 413 and b"limits.request_bytes" in response.data
    for depth in (201, 9000):
        response = proxy.call(CHAT, b"[" * depth + b"]" * depth)
        assert response.status == 400 and b"limits.json_depth" in response.data
    assert not provider.requests and proxy.call(CHAT, b"[" * 200 + b"]" * 200).status == 200


def test_the_stores_cap_evicts_old_handles_but_no_live_conversations(serve, provider, monkeypatch, caplog):
    monkeypatch.setenv("COGC_LIMITS_STORE_BYTES", "20000")
    proxy = serve(budget=3000)
    proxy.send(Agent().user("Go.").work(1, 400))
    live = re.search(r"expand (\w{8})", provider.requests[0].text)[1]
    old, *_ = (json.loads(proxy.call("/cogc/shrink", {"text": log(n, 400)}).data)["handle"] for n in range(10, 22))
    assert [proxy.call("/cogc/expand", {"handle": handle}).status for handle in (live, old)] == [200, 410]
    assert "evicted: originals" in caplog.text


def test_sigterm_lets_a_stream_end_and_takes_no_new_request(spawn, provider, stats):
    may_end = threading.Event()

    def stream():
        yield b"data: 1\n\n"
        may_end.wait(30)
        yield b'data: {"usage": {"prompt_tokens": 17}}\n\n'

    provider.script(Raw(200, stream(), {"Content-Type": "text/event-stream"}))
    proxy = spawn("--budget", "1000")
    idle = proxy.open("/healthz")
    idle.getresponse().read()
    response = proxy.open(CHAT, body_of(HELLO)).getresponse()
    assert response.read(9) == b"data: 1\n\n"

    proxy.process.send_signal(signal.SIGTERM)
    assert "stopping" in proxy.process.stderr.readline()
    idle.request("GET", "/healthz")
    assert idle.getresponse().status == 503
    may_end.set()
    assert b"17" in response.read() and proxy.process.wait(30) == 0
    assert stats()[0]["tokens_with"] == 17


def test_a_second_signal_of_either_kind_ends_the_drain(spawn, provider):
    provider.script(lambda request: Raw(200, (b"data: 1\n\n" for n in range(2) if not (n and request.is_hung_up()))))
    proxy = spawn("--budget", "1000")
    with closing(proxy.open(CHAT, body_of(HELLO)).getresponse()):
        proxy.process.send_signal(signal.SIGINT)
        assert "stopping" in proxy.process.stderr.readline()
        proxy.process.send_signal(signal.SIGTERM)
        assert proxy.process.wait(60) == -signal.SIGTERM


def test_a_request_that_outlasts_the_drain_is_cut_off(serve, provider, monkeypatch, caplog):
    monkeypatch.setenv("COGC_PROXY_DRAIN_SECONDS", "0")
    provider.script(lambda request: Raw(200, (b"data: 1\n\n" for n in range(2) if not (n and request.is_hung_up()))))
    proxy = serve()
    response = proxy.open(CHAT, body_of(HELLO)).getresponse()
    proxy.stop()
    assert response.status == 200 and "cut off after proxy.drain_seconds: 1" in caplog.text
