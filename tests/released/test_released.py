"""The installed cogc runs programs written for the last release, and opens what any release stored.

    python -B -m pytest -p no:cacheprovider test_released.py

It needs cogc with its proxy, mcp and framework extras. When it fails, mend cogc: a release's folder is never edited.
A name may go only if CHANGELOG.md gives it in backticks, with its upgrade step.
"""

import asyncio
import gzip
import json
import re
import runpy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

import cogc

HERE = Path(__file__).resolve().parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/store.db.gz"))
(SURFACE,) = (json.loads(path.read_bytes()) for path in HERE.glob("*/surface.json"))
(EXAMPLES,) = (json.loads(path.read_bytes()) for path in HERE.glob("*/examples.json"))
CHANGELOG = HERE.parents[1] / "CHANGELOG.md"
RETIRED = set(re.findall(r"`([^`\n]+)`", CHANGELOG.read_text("utf-8") if CHANGELOG.exists() else ""))
freeze = SimpleNamespace(**runpy.run_path(str(HERE / "freeze.py")))


@pytest.fixture(autouse=True)
def sandbox():
    with freeze.sandbox():
        yield


@pytest.fixture(params=RELEASES)
def release(request):
    return HERE / request.param


@pytest.fixture
def expected(release):
    """What must come back from a copy of the release's store, which is now the default one."""
    Path("home/store.db").write_bytes(gzip.decompress((release / "store.db.gz").read_bytes()))
    return json.loads(gzip.decompress((release / "expected.json.gz").read_bytes()))


@pytest.fixture(params=["default", "acme"])
def tenant(request, expected):
    store = cogc.Store.open("home").scoped(request.param)
    yield SimpleNamespace(store=store, **expected["tenants"][request.param])
    store.close()


@cache
def current(section):
    return freeze.SECTIONS[section]()


def lost(old, new, path=""):
    """Each thing in `old` that `new` lacks or has changed. Additions are fine."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{path}/{key} is gone"
            else:
                yield from (lost_parameters if key == "parameters" else lost)(value, new[key], f"{path}/{key}")
    elif isinstance(old, list) and isinstance(new, list | tuple) and len(old) == len(new):
        yield from lost(dict(enumerate(old)), dict(enumerate(new)), path)
    elif old != new:
        yield f"{path} was {old!r:.100} and is {new!r:.100}"


def lost_parameters(old, new, path):
    was, now = ([p for p in each if p["kind"].startswith("POSITIONAL")] for each in (old, new))
    added = list(new)
    for p in old:
        place = f"{path}/{p['name']}"
        if p["kind"].startswith("VAR"):
            # *args and **options may be spelled out.
            if not any(q["kind"] == p["kind"] for q in new) and len(new) <= len(old):
                yield f"{place} is gone"
            continue
        matches = now[was.index(p) :][:1] if p in was else new
        q = next((q for q in matches if p["kind"] == "POSITIONAL_ONLY" or q["name"] == p["name"]), None)
        if q is None or q["kind"] not in (p["kind"], "POSITIONAL_OR_KEYWORD"):
            yield f"{place} is gone or has moved"
            continue
        added.remove(q)
        if q["required"] and not p["required"]:
            yield f"{place} is now required"
        yield from lost({key: p[key] for key in p.keys() - {"name", "kind", "required"}}, q, place)
    yield from (f"{path}/{q['name']} is new and required" for q in added if q["required"])


def is_retired(problem):
    """Whether the changelog names what is gone, by the last part of its name."""
    gone = re.search(r"([\w-]+) is gone", problem)
    return bool(gone) and any(gone[1] in re.findall(r"[\w-]+", each) for each in RETIRED)


def assert_kept(old, new):
    problems = list(lost(old, new))
    assert not problems, "\n".join(problems)


def assert_valid(fitted, history, rules):
    """Within the budget, with the rules, the task and the newest message, and a result for each call."""
    text = json.dumps(fitted.messages, ensure_ascii=False)
    assert fitted.fits and fitted.tokens_after <= fitted.budget
    assert all(rule.rstrip(".") in text for rule in rules)
    assert history[0]["content"] in text
    assert history[-1]["content"] in json.dumps(fitted.messages[-1], ensure_ascii=False)
    ids = re.findall(r'"(?:id|call_id|tool_call_id|tool_use_id)": "(call_\d+)"', text)
    assert ids[::2] == ids[1::2]


def test_there_is_a_release():
    assert RELEASES


# Programs keep working.


@pytest.mark.parametrize("section", freeze.SECTIONS)
def test_no_name_goes_without_an_upgrade_step(section):
    problems = [each for each in lost(SURFACE[section], current(section)) if not is_retired(each)]
    assert not problems, "\n".join(problems)


def test_every_setting_is_still_taken():
    settings = {name: value for name, value in SURFACE["settings"].items() if name not in RETIRED}
    assert not freeze.accepts("no_such_setting", "1")
    assert [name for name, value in settings.items() if not freeze.accepts(name, value)] == []


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_manuals_examples_still_run(page):
    namespace = {"__name__": "__main__"}
    for example in EXAMPLES[page]:
        exec(compile(example, page, "exec", dont_inherit=True), namespace)


def test_a_program_on_the_library():
    store, log = cogc.Store.open("mine").scoped("acme"), freeze.build_log()
    cogc.register_policy("even", lambda task, facts: [1.0 for _ in facts])
    for policy in (None, "even"):
        package = cogc.compile(freeze.SOURCES, task="When do backups run?", budget=200, policy=policy, store=store)
        assert package.fits and package.fidelity.passed and "Never restart the database." in package.text
    assert cogc.expand(f"{package.handle}/backups", store=store) == freeze.SOURCES[1]["text"]
    assert "Never restart the database." in cogc.compile_request(package.to_packet()).text
    assert not cogc.verify(freeze.SOURCES, "Nothing.").passed

    shrunk = cogc.shrink(log, budget=200, store=store)
    assert shrunk.fits and shrunk.expand() == cogc.expand(shrunk.handle, store=store) == log
    assert store.purge(shrunk.handle)["originals"] == 1
    with pytest.raises(cogc.InputError):
        cogc.expand("00000000", store=store)

    handoff = cogc.handoff(freeze.REPORT, to="implementation")
    assert handoff.payload["must_do"][0]["file"] == "loans/service.py"
    assert cogc.Pipeline({"discovery": lambda _: freeze.REPORT}, store=store).run("Renew.").report == freeze.REPORT

    memory = cogc.Memory.for_project(label="shop", store=store)
    memory.observe("Never push to main.", conversation="first")
    assert "Never push to main." in memory.recall("push", budget=500).text

    history = freeze.opening("loans") + [message for n in range(4) for message in freeze.turn("chat", n)]
    fitted = asyncio.run(cogc.Conversation("thread", store=store).afit(history, budget=900, format="chat"))
    assert_valid(fitted, history, freeze.RULES)

    answer = asyncio.run(freeze.worker(freeze.Stub(("build_log", {})), store=store).run("Why did the build fail?"))
    assert (answer.status, answer.steps[0].outcome, answer.steps[0].result) == ("done", "ran", log)


def test_a_program_on_the_proxy():
    log = freeze.build_log()
    with freeze.proxy() as (call, received):
        assert call("/healthz").status == 200
        package = json.loads(call("/cogc/compile", freeze.REQUEST).text)
        assert package["fits"] and "Never restart the database." in package["text"]
        options = {"query": "checksum", "reader": "log", "path": "build.log", "origin": "make", "profile": "qwen-4b"}
        handle = json.loads(call("/cogc/shrink", {"text": log, "budget": 200, **options}).text)["handle"]
        assert json.loads(call("/cogc/expand", {"handle": handle}).text)["text"] == log
        part = call("/cogc/expand", {"handle": handle, "lines": "2-3", "query": "", "budget": 200})
        assert "".join(log.splitlines(True)[1:3]).strip() in json.loads(part.text)["text"]
        request = {"model": "stub", "messages": freeze.opening("loans")}
        reply = call("/v1/chat/completions", request)
        assert (reply.text, reply.headers["X-Cogc-Fits"]) == ('{"id": "mock"}', "true")
        assert received == [json.dumps(request)]
        metrics = call("/metrics").text
        assert all(f"{label}=" in metrics for label in ("route", "status", "stage"))


# What was stored opens whole.


def test_every_handle_expands(tenant):
    assert_kept(tenant.handles, {handle: cogc.expand(handle, store=tenant.store) for handle in tenant.handles})
    assert tenant.store.info().originals == sum(handle.isalnum() for handle in tenant.handles)
    with pytest.raises(cogc.CogcError, match="purged"):
        cogc.expand(tenant.purged, store=tenant.store)


def test_every_memory_entry_is_there(tenant):
    for record in tenant.memory:
        memory = cogc.Memory(**record["open"], store=tenant.store)
        assert_kept(record["view"], freeze.memory_view(memory))
        for entry in record["view"]["entries"].values():
            assert entry["id"] in [found.id for found in memory.search(entry["text"], history=True, limit=1000)]
            if entry["state"] == "live":
                assert entry["id"] in [found.id for found in memory.recall(entry["text"]).entries]


def test_memory_goes_on(tenant):
    memory = cogc.Memory(**tenant.forgotten["open"], store=tenant.store)
    assert not memory.observe(tenant.forgotten["text"])
    known = memory.search(limit=1000)
    pinned = next(entry for entry in known if entry.pinned)
    assert memory.remember(pinned.text).id == pinned.id
    memory.resolve(next(entry.id for entry in known if entry.conflict))
    assert memory.approve(memory.proposals()[0].id).state == "live"
    assert memory.status().conflicts == memory.status().proposals == 0


def test_the_memory_export_imports(release):
    memory = cogc.Memory("reader", label="shop")
    memory.import_from(release / "memory")
    entries = json.loads((release / "memory/committed.json").read_bytes())["entries"]
    assert_kept({entry["id"]: entry for entry in entries}, freeze.memory_view(memory)["log"])


def test_every_state_is_there(tenant):
    for id, record in tenant.states.items():
        state = cogc.Conversation(id, store=tenant.store).state
        assert_kept(record, {"fields": state.to_dict(), "rules": [rule.text for rule in state.rules]})
    state = cogc.Conversation("fed", store=tenant.store).update_from_turn("Never skip a test.", "I will not.")
    assert [rule.text for rule in state.rules] == [*tenant.states["fed"]["rules"], "Never skip a test."]


def test_every_conversation_replays_and_goes_on(tenant):
    for record in tenant.conversations:
        conversation, history = freeze.conversation_of(record, tenant.store), record["history"]
        options, rules = {name: record[name] for name in ("system", "format")}, tenant.states[record["id"]]["rules"]
        sent = conversation.fit(history, **options).messages
        assert json.dumps(sent) == record["sent"]

        # With room to spare, the next request only appends.
        history = history + freeze.turn(record["format"], 100)
        fitted = conversation.fit(history, budget=10 * record["budget"], **options)
        assert_valid(fitted, history, rules)
        assert not fitted.checkpoint and json.dumps(fitted.messages[: len(sent)]) == record["sent"]

        # A new checkpoint builds on the stored ones.
        for n in range(101, 160):
            history = history + freeze.turn(record["format"], n)
            fitted = conversation.fit(history, **options)
            assert_valid(fitted, history, rules)
            if fitted.checkpoint:
                break
        assert fitted.checkpoint and [rule.text for rule in conversation.state.rules] == rules


def test_the_worker_resumes_its_task(expected):
    record = expected["worker"]
    model = freeze.Stub(("expand", {"handle": record["handle"]}))
    answer = asyncio.run(freeze.worker(model, budget=20_000).run("Show me the log.", **record["task"]))
    assert [text for text in record["texts"] if text not in json.dumps(model.seen[0])] == []
    assert answer.status == "done" and record["result"].strip() in answer.steps[0].result


def test_the_proxy_has_its_figures_and_replays(expected):
    assert_kept(expected["stats"], json.loads(freeze.cli("stats --json").stdout))
    with freeze.proxy() as (call, received):
        call("/v1/chat/completions", expected["proxy"]["request"])
    assert received == [expected["proxy"]["sent"]]
