"""Record the installed cogc's public surface, and a store that it wrote, for test_released.py.

    python -B freeze.py RELEASE CHECKOUT

Run it once for each release, with that release and all its extras installed. Then delete the older release's
surface.json and examples.json, and edit nothing else in a release's folder.
"""

import asyncio
import gzip
import http.client
import http.server
import importlib
import inspect
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import chdir, closing, contextmanager, suppress
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import click
from click.testing import CliRunner

import cogc

COGC = [sys.executable, "-m", "cogc"]
INTEGRATIONS = ("langchain", "openai_agents", "pydantic_ai")
BUDGET = 1500
RULES = ["Never edit anything under vendor/.", "Always run the linter before a commit."]
SYSTEM = "You maintain a lending library's code."
SOURCES = [
    {"id": "rule", "kind": "constraint", "text": "Never restart the database."},
    {"id": "backups", "text": "Backups run at 02:00.\r\n备份在两点运行。\tCafé 🙂\n"},
    {"id": "shelves", "text": " ".join(f"Shelf {n} holds spare parts." for n in range(200))},
]
REQUEST = {"task": "When do backups run?", "sources": SOURCES, "token_budget": 200}
REPORT = """## Methodology
I read every route.

## Must do
- [ ] Reject a third renewal in `loans/service.py:57`

## Alternatives considered
A nightly job could renew everything.
"""


def build_log(branch: str = "main") -> str:
    """Return the log of a branch's last build."""
    lines = [f"{branch}: step {n} took {n * 7 % 13} ms\n" for n in range(150)]
    return "".join(lines) + f"ERROR {branch}: checksum mismatch in pkg-4417\n"


class Stub:
    """A model that makes the given calls, one a reply, and then answers."""

    name = "stub"

    def __init__(self, *calls):
        self.calls, self.seen = list(calls), []

    def chat(self, messages, *, tools=(), schema=None, max_tokens=None):
        self.seen.append(list(messages))
        if not self.calls:
            return cogc.Reply("The checksum of pkg-4417 is wrong.")
        name, arguments = self.calls.pop(0)
        call = SimpleNamespace(id=f"call_{name}", name=name, arguments=json.dumps(arguments))
        return cogc.Reply("", (call,), "tool_calls")


def worker(model, budget=BUDGET, **options):
    return cogc.Worker(model, tools=[build_log], name="builder", budget=budget, extraction="heuristic", **options)


def turn(format, n):
    """A call, its large result, a reply and the user's next message."""
    id, arguments, result = f"call_{n}", {"branch": f"fix-{n}"}, build_log(f"fix-{n}")
    function = {"name": "build_log", "arguments": json.dumps(arguments)}
    use = {"type": "tool_use", "id": id, "name": "build_log", "input": arguments}
    step = {
        "chat": [
            {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": id, "content": result},
        ],
        "responses": [
            {"type": "reasoning", "id": f"rs_{n}", "summary": [], "encrypted_content": "b3BhcXVl"},
            {"type": "function_call", "call_id": id, **function},
            {"type": "function_call_output", "call_id": id, "output": result},
        ],
        "anthropic": [
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "Look.", "signature": f"s{n}"}, use]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": result}]},
        ],
    }[format]
    reply = {"role": "assistant", "content": f"Branch fix-{n} fails on a checksum, so I rebuilt its package."}
    return [*step, reply, {"role": "user", "content": f"Now check branch fix-{n + 1}, the café's."}]


def opening(name):
    texts = [f"Repair the builds of {name}.", "Where do we start?", " ".join([*RULES, "Check branch fix-0."])]
    return [{"role": role, "content": text} for role, text in zip(("user", "assistant", "user"), texts, strict=True)]


@contextmanager
def sandbox():
    """An empty working folder and store, with none of the machine's settings."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        kept = {name: value for name, value in os.environ.items() if not name.startswith("COGC_")}
        own = {"COGC_HOME": os.path.join(folder, "home"), "COGC_MEMORY_AUTHOR": "tester"}
        Path("home").mkdir()
        Path("cogc.toml").touch()
        with mock.patch.dict(os.environ, kept | own, clear=True):
            yield


def root_command():
    """The click command that the installed script starts, wherever it lives."""
    with mock.patch.object(click.Command, "main", autospec=True) as main, mock.patch("sys.argv", ["cogc"]):
        entry_points(group="console_scripts")["cogc"].load()()
    return main.call_args.args[0]


def cli(line, check=True):
    result = CliRunner().invoke(root_command(), line, catch_exceptions=False)
    assert not check or result.exit_code == 0, f"cogc {line}: {result.output}"
    return result


@contextmanager
def proxy():
    """`cogc serve` before a mock upstream. Yields a function that calls it, and the bodies that upstream got."""
    received = []

    class Upstream(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(b'{"id": "mock"}')

        def log_message(self, *_):
            pass

    def call(path, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            data = None if body is None else json.dumps(body)
            connection.request("POST" if data else "GET", path, data, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            return SimpleNamespace(status=reply.status, headers=reply.headers, text=reply.read().decode())

    with http.server.HTTPServer(("127.0.0.1", 0), Upstream) as upstream:
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        flags = f"serve --upstream http://127.0.0.1:{upstream.server_port} --port 0 --budget {BUDGET}".split()
        with subprocess.Popen(COGC + flags, stderr=subprocess.PIPE, text=True) as server:
            try:
                named = (int(found) for line in server.stderr for found in re.findall(r"127\.0\.0\.1:(\d+)", line))
                port = next(found for found in named if found != upstream.server_port)
                yield call, received
            finally:
                server.terminate()
                upstream.shutdown()


# The surface. Each section maps names to what a program may rely on.


def signature(value):
    if getattr(value, "_is_protocol", False):
        return {}
    if inspect.isclass(value) and inspect.isfunction(value.__init__):
        # Pydantic's signature of a class is not what its own __init__ takes.
        value = partial(value.__init__, None)
    try:
        listed = inspect.signature(value).parameters.values()
    except ValueError:
        return {}
    parameters = [
        {"name": p.name, "kind": p.kind.name, "required": p.default is p.empty and "VAR" not in p.kind.name}
        for p in listed
        if not p.name.startswith("_")
    ]
    return {"parameters": parameters, "async": inspect.iscoroutinefunction(value)}


def members(label, value):
    """The fields and methods that cogc itself gives a class or an object."""
    classes = (value if inspect.isclass(value) else type(value)).__mro__
    holders = [each for each in classes if each.__module__.startswith("cogc")]
    names = {name for each in (*holders, value) for name in getattr(each, "__dict__", ())} - {"model_config"}
    found = {name: getattr(value, name) for name in sorted(names) if not name.startswith("_")}
    return {f"{label}.{name}": signature(each) if inspect.isroutine(each) else {} for name, each in found.items()}


def exported(module):
    found = {}
    for name in module.__all__:
        label, value = f"{module.__name__}.{name}", getattr(module, name)
        found[label] = signature(value)
        if inspect.isclass(value):
            bases = [other for other in module.__all__ if other != name and getattr(module, other) in value.__mro__]
            found[label]["bases"] = dict.fromkeys(bases, True)
            found |= members(label, value)
    return found


def integrations():
    modules = [importlib.import_module(f"cogc.integrations.{name}") for name in INTEGRATIONS]
    return {name: value for module in modules for name, value in exported(module).items()}


def objects():
    """What the calls return, named by how a program gets it, since the classes' own names are private."""
    package, handoff = cogc.compile_request(REQUEST), cogc.handoff(REPORT, to="implementation")
    conversation, memory, agent = cogc.Conversation("thread"), cogc.Memory("reader"), worker(Stub(("build_log", {})))
    fitted, answer = conversation.fit(opening("loans")), asyncio.run(agent.run("Why did the build fail?"))
    run = cogc.Pipeline({"discovery": lambda _: REPORT}).run("Let members renew loans.")
    entry = memory.remember(RULES[0])
    memory.export_to("export")
    returned = {
        "compile()": package,
        "compile().receipt": package.receipt,
        "compile().fidelity": package.fidelity,
        "compile().expandable[0]": package.expandable[0],
        "shrink()": cogc.shrink(build_log(), budget=200),
        "handoff()": handoff,
        "handoff().receipt": handoff.receipt,
        "handoff().receipt.checks": handoff.receipt.checks,
        "ChatModel()": cogc.ChatModel("stub", base_url="http://127.0.0.1/v1"),
        "Conversation()": conversation,
        "Conversation().fit()": fitted,
        "Conversation().state": conversation.state,
        "Conversation().state.rules[0]": conversation.state.rules[0],
        "Memory()": memory,
        "Memory().remember()": entry,
        "Memory().recall()": memory.recall("vendor"),
        "Memory().status()": memory.status(),
        "Memory().dream()": memory.dream(),
        "Memory().import_from()": memory.import_from("export"),
        "Memory().propose().procedure": memory.propose("Release", steps=["Tag the commit."]).procedure,
        "Pipeline().run()": run,
        "Pipeline().run().stages[name]": run.stages["discovery"],
        "Reading()": cogc.Reading("text", [cogc.Unit(0, 4)]),
        "Store.open()": memory.store,
        "Store.open().info()": memory.store.info(),
        "Worker()": agent,
        "Worker().run()": answer,
        "Worker().run().steps[0]": answer.steps[0],
        "Worker().run().usage": answer.usage,
    }
    return {name: each for label, value in returned.items() for name, each in members(label, value).items()}


def commands(command=None, path="cogc"):
    command, parameters = command or root_command(), []
    for p in command.params:
        shape = {"required": p.required, "choices": dict.fromkeys(map(str, getattr(p.type, "choices", ())), True)}
        shape |= {"many": True} if p.multiple or p.nargs < 0 else {}
        if isinstance(p, click.Argument):
            parameters.append({"name": f"argument {p.name}", "kind": "POSITIONAL_ONLY", **shape})
        else:
            shape |= {"kind": "KEYWORD_ONLY", "takes_value": not p.is_flag}
            parameters += [{"name": flag, **shape} for flag in p.opts + p.secondary_opts]
    found, context = {path: {"parameters": parameters}}, click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        found |= commands(command.get_command(context, name), f"{path} {name}")
    return found


def mcp():
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "check", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    with subprocess.Popen([*COGC, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            reply = json.loads(server.stdout.readline()) if "id" in message else None
    found = {}
    for tool in reply["result"]["tools"]:
        names, required = tool["inputSchema"].get("properties", ()), tool["inputSchema"].get("required", ())
        found[tool["name"]] = {
            "parameters": [{"name": name, "kind": "KEYWORD_ONLY", "required": name in required} for name in names]
        }
    return found


def keys(data):
    """The top-level keys of an object, or those of a list's first."""
    return (
        {"[0]": keys(data[0])} if isinstance(data, list) else dict.fromkeys(data if isinstance(data, dict) else (), 1)
    )


def outputs():
    task = {"task": "When do backups run?", "sources": SOURCES, "check": {"contains": "02:00"}}
    chat = {"model": "stub", "messages": opening("loans") + turn("chat", 0)}
    for name, data in {"request.json": REQUEST, "batch.jsonl": REQUEST, "tasks.jsonl": task, "chat.json": chat}.items():
        Path(name).write_text(json.dumps(data) + "\n")
    Path("report.md").write_text(REPORT)
    memory = cogc.Memory.for_project()
    memory.propose("Release", steps=["Tag the commit."], triggers=["ship"], by="stub")
    memory.export_to("export")
    lines = [
        *(f"compile --input request.json --format {format}" for format in ("json", "packet")),
        *(f"compact chat.json --id thread --format {format}" for format in ("json", "packet")),
        "validate --input request.json",
        "batch batch.jsonl --jobs 1",
        "handoff report.md --to implementation",
        "replay chat.json --format json",
        "eval tasks.jsonl --offline --format json",
        "memory remember Indent with tabs. --json",
        *(f"memory {name} --json" for name in ("search", "review", "status", "dream", "import export")),
        *(f"{name} --json" for name in ("profiles", "state", "state thread", "stats", "store info")),
    ]
    found = {f"cogc {line}": json.loads(cli(line).stdout) for line in lines}
    for line in ("compile --input request.json --receipt", "handoff report.md --to implementation --receipt"):
        found[f"cogc {line}"] = json.loads(cli(line).stderr)
    for name in cli("schema").stdout.split():
        found[f"cogc schema {name}"] = json.loads(cli(f"schema {name}").stdout)["properties"]
    found["compile().to_dict()"] = cogc.compile_request(REQUEST).to_dict()
    found["handoff().to_dict()"] = cogc.handoff(REPORT, to="implementation").to_dict()
    return {label: keys(data) for label, data in found.items()}


def routes():
    with proxy() as (call, _):
        shrunk = call("/cogc/shrink", {"text": build_log(), "budget": 200})
        replies = {
            "/cogc/compile": call("/cogc/compile", REQUEST),
            "/cogc/shrink": shrunk,
            "/cogc/expand": call("/cogc/expand", {"handle": json.loads(shrunk.text)["handle"]}),
            "/cogc/expand, unknown handle": call("/cogc/expand", {"handle": "00000000"}),
            "/cogc/shrink, bad input": call("/cogc/shrink", {"budget": 200}),
        }
        found = {path: {"status": each.status, "keys": keys(json.loads(each.text))} for path, each in replies.items()}
        fitted = "chat/completions chat/completions/input_tokens messages messages/count_tokens"
        for path in f"{fitted} responses responses/input_tokens".split():
            field = "input" if "responses" in path else "messages"
            reply = call(f"/v1/{path}", {"model": "stub", field: opening("loans")})
            own = {name.lower(): 1 for name in reply.headers if name.lower().startswith("x-cogc")}
            found[f"/v1/{path}"] = {"status": reply.status, "headers": own}
        found["/healthz"] = {"status": call("/healthz").status}
        found["/metrics"] = dict(re.findall(r"^# TYPE (\S+) (\S+)", call("/metrics").text, re.MULTILINE))
    return found


def accepts(setting, value):
    Path("cogc.toml").write_text(f"{setting} = {value}\n")
    return cli("profiles", check=False).exit_code == 0


def settings(checkout):
    """Each documented setting, with a TOML value that it takes."""
    table = (checkout / "docs/settings.md").read_text("utf-8").partition("| Setting |")[2].partition("\n\n")[0]
    values = ['"heuristic"', '"openai"', "1000", "true", "1", '["acme:0123456789abcdef"]', "{}"]
    own = {"profile": '"qwen-4b"', "ranker": '"lexical"', "model.base_url": '"http://127.0.0.1/v1"'}
    names = re.findall(r"^\| `([\w.]+)`", table, re.MULTILINE)
    return {name: next(v for v in ([own[name]] if name in own else values) if accepts(name, v)) for name in names}


SECTIONS = {
    "names": lambda: exported(cogc),
    "objects": objects,
    "integrations": integrations,
    "commands": commands,
    "mcp": mcp,
    "outputs": outputs,
    "routes": routes,
}


# The store.


def memory_view(memory):
    """All that the public calls show of a memory. The export holds its own tier's tombstones too."""
    memory.export_to("view")
    lists = {
        "entries": [entry.to_dict() for entry in memory.search(history=True, limit=1000)],
        "proposals": [entry.to_dict() for entry in memory.proposals()],
        "procedures": memory.procedures(),
        "log": json.loads(Path("view/committed.json").read_bytes())["entries"],
    }
    view = {name: {each["id"]: each for each in listed} for name, listed in lists.items()}
    status = memory.status()
    counts = ("live", "pinned", "superseded", "conflicts", "proposals", "pending", "forgotten", "expired")
    return view | {"status": {name: getattr(status, name) for name in counts}}


def conversation_of(record, store):
    memory = record["memory"] and cogc.Memory(**record["memory"], store=store)
    return cogc.Conversation(record["id"], budget=record["budget"], store=store, memory=memory)


def past_two_checkpoints(name, format, send):
    """Grow a history until two requests follow its second checkpoint. `send` says whether it made one."""
    history, marks = opening(name), []
    while not (sum(marks) >= 2 and not any(marks[-2:])):
        assert len(marks) < 60
        history += turn(format, len(marks))
        marks.append(send(history))
    return history


def fill_tenant(store, shown):
    """Use one tenant as an application would. `shown` gathers all text in which a handle may stand."""
    name = store.tenant
    package = cogc.compile([*SOURCES, f"This is {name}."], task=REQUEST["task"], budget=200, store=store)
    log = cogc.shrink(build_log(name), budget=200, origin="make build", store=store).handle
    handoff = cogc.handoff(f"# Renewals for {name}\n\n{REPORT}", to="implementation", store=store)
    cogc.expand(handoff.receipt.handles[0], query="why not a nightly job?", store=store)
    purged = cogc.shrink(build_log(f"old-{name}"), budget=200, store=store).handle
    store.purge(purged)
    shown += [f"{package.handle}/{each['id']}" for each in SOURCES]
    shown += [f"{log}:10-40", f"{log}@200-900", *handoff.receipt.handles]

    tiers = [{"scope": "reader"}, {"scope": "reader", "label": "shop"}]
    tiers.append(tiers[1] | {"worker": "builder"})
    user, project, builder = (cogc.Memory(**each, store=store) for each in tiers)
    for text in ("I live in Porto.", "I moved to Graz.", "以后请用中文回答。"):
        user.observe(text, conversation="first")
    for text in ("We use MySQL.", "Indent with tabs.", "Indent with spaces.", "We switched from MySQL to Postgres."):
        project.remember(text)
    project.remember(f"Never push to the main branch of {name}.", pin=True)
    forgotten = "Always deploy on Fridays."
    project.forget(project.observe(forgotten)[0].id)
    release = project.propose("Release", steps=["Run the tests.", "Tag the commit."], triggers=["ship"], by="stub")
    project.approve(release.id)
    project.propose("The staging port is 9090.", by="stub", sources=["build-17#2"])
    builder.remember("The package mirror is slow after midnight.")

    conversations = []
    for format in ("chat", "responses", "anthropic") if name == "default" else ("chat",):
        record = {"id": format, "format": format, "budget": BUDGET, "memory": None if name == "default" else tiers[1]}
        conversation = conversation_of(record, store)

        def send(history, conversation=conversation, record=record):
            fitted = conversation.fit(history, system=SYSTEM, format=record["format"])
            assert fitted.fits
            record["sent"] = json.dumps(fitted.messages)
            shown.append(record["sent"])
            return fitted.checkpoint

        history = past_two_checkpoints(f"{name}/{format}", format, send)
        conversations.append(record | {"system": SYSTEM, "history": history})

    thread = cogc.Conversation("fed", store=store, max_constraints=1)
    for rule in RULES:
        call = {"name": "read_file", "arguments": {"path": "src/app.py"}, "result": "PORT = 8443"}
        thread.update_from_turn(rule, "I will.", [call], current_task="Fix the app")
    states = {id: cogc.Conversation(id, store=store).state for id in ["fed", *(each["id"] for each in conversations)]}
    assert all([rule.text for rule in state.rules] == RULES for state in states.values())
    return {
        "purged": purged,
        "forgotten": {"open": tiers[1], "text": forgotten},
        "memory": [{"open": each, "view": memory_view(cogc.Memory(**each, store=store))} for each in tiers],
        "conversations": conversations,
        "states": {id: {"fields": state.to_dict(), "rules": RULES} for id, state in states.items()},
    }


def fill(store):
    shown = []
    expected = {"tenants": {name: fill_tenant(store.scoped(name), shown) for name in ("default", "acme")}}

    model, task = Stub(("build_log", {"branch": "nightly"})), {"thread_id": "build-17", "owner": "member-7"}
    identity, question, goal = "You look after the builds.", "Why did the build fail?", "Get the nightly build to pass."
    answer = asyncio.run(worker(model, identity=identity).run(question, goal=goal, **task))
    shown.append(json.dumps(model.seen))
    expected["worker"] = {
        "task": task,
        "texts": [identity, question, goal, answer.text],
        "handle": re.search(r"\b[0-9a-f]{8}\b", shown[-1])[0],
        "result": answer.steps[0].result,
    }

    stages = {"discovery": lambda _: REPORT, "implementation": lambda _: "Done."}
    run = cogc.Pipeline(stages).run("Let members renew loans.")
    shown += run.stages["implementation"].handoffs[0].receipt.handles
    Path("build.log").write_text(build_log("release"))
    shown += [cli("shrink build.log --budget 200").stdout, cli("compile build.log --task checksum --budget 200").stdout]

    with proxy() as (call, received):

        def send(history):
            reply = call("/v1/chat/completions", {"model": "stub", "messages": history})
            return reply.headers["X-Cogc-Checkpoint"] == "true"

        request = {"model": "stub", "messages": past_two_checkpoints("the proxy", "chat", send)}
    expected["proxy"] = {"request": request, "sent": received[-1]}
    shown += received

    # A result that is folded as soon as it is shrunk has a handle that no request shows.
    with closing(sqlite3.connect("home/store.db")) as database:
        shown += [name for (name,) in database.execute("SELECT name FROM originals")]
    found = re.findall(r"\b([0-9a-f]{8})\b(/[a-z\d][\w.]*|[:@]\d+-\d+)?", " ".join(shown))
    candidates = sorted({name + part for name, rest in found for part in ("", rest, "/4", "/5")})
    for name, tenant in expected["tenants"].items():
        tenant["handles"] = {}
        for handle in candidates:
            with suppress(cogc.CogcError):
                tenant["handles"][handle] = cogc.expand(handle, store=store.scoped(name))
        whole = sum(handle.isalnum() for handle in tenant["handles"])
        assert whole == store.scoped(name).info().originals, "an original has no handle in expected.json"

    stats = json.loads(cli("stats --json").stdout)
    live = {name: stats["proxy"]["live"][name] for name in ("requests", "checkpoints", "tokens_with", "tokens_without")}
    pipeline = {name: stats["pipeline"][name] for name in ("handoffs", "runs", "sections_expanded")}
    expected["stats"] = {"proxy": {"live": live}, "pipeline": pipeline}
    return expected


def write_examples(folder, checkout):
    """The Python examples of the manual, one program a page."""
    pages = [checkout / "README.md", *sorted((checkout / "docs").glob("*.md"))]
    block = re.compile(r"^(<!-- not run -->\n)?```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
    found = {
        page.name: [code for skipped, code in block.findall(page.read_text("utf-8")) if not skipped] for page in pages
    }
    (folder / "examples.json").write_text(
        json.dumps({name: each for name, each in found.items() if each}, indent=1) + "\n"
    )


def main(release, checkout):
    folder, checkout = Path(__file__).resolve().parent / release, Path(checkout).resolve()
    if folder.exists():
        sys.exit(f"{release} is frozen already")
    surface = {}
    for name, section in (SECTIONS | {"settings": lambda: settings(checkout)}).items():
        with sandbox():
            surface[name] = section()
    with sandbox():
        expected = fill(cogc.Store.open("home"))
        with closing(sqlite3.connect("home/store.db")) as database:
            database.execute("VACUUM")
            assert database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
        folder.mkdir()
        (folder / "store.db.gz").write_bytes(gzip.compress(Path("home/store.db").read_bytes(), mtime=0))
        cogc.Memory("reader", label="shop").export_to(folder / "memory")
    (folder / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))
    write_examples(folder, checkout)
    rows = {name: [f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in each.items()] for name, each in surface.items()}
    blocks = [f' "{name}": {{\n' + ",\n".join(lines) + "\n }" for name, lines in rows.items()]
    (folder / "surface.json").write_text("{\n" + ",\n".join(blocks) + "\n}\n")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
