import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.provider import OVERFLOW, Raw, Say

from cogc.cli import main
from cogc.settings import approve

FILLER = [
    f"Shed {name} stores rope, paint and spare oars for the rowing club through the winter." for name in range(30)
]


def task(number=0, **fields):
    sources = [f"The ferry to Ulvik leaves from pier {700 + number}.", *FILLER]
    asked = {"id": f"t{number}", "task": "Which pier does the ferry to Ulvik leave from?", "sources": sources}
    return asked | {"check": {"contains": 700 + number}, "budget": 120} | fields


def reader(request):
    """Answers from what it is shown, and writes summaries that lose the answer."""
    found = re.search(r"pier (\d+)", request.text)
    return "Sheds and boats." if "Summarise" in request.text or not found else found[1]


@pytest.fixture
def run(provider):
    provider.default = reader

    def invoke(tasks, *options):
        text = tasks if isinstance(tasks, str) else "\n".join(map(json.dumps, tasks))
        Path("tasks.jsonl").write_text(text)
        return CliRunner().invoke(main, ["eval", "tasks.jsonl", "--model", "m", "--base-url", provider.url, *options])

    return invoke


@pytest.fixture
def report(run):
    def parsed(tasks, *options):
        result = run(tasks, "--format", "json", *options)
        assert result.exit_code == 0, result.output
        found = json.loads(result.stdout)
        return found | {"arms": {arm["arm"]: arm for arm in found["arms"]}}

    return parsed


def test_four_arms_at_one_budget(report):
    found = report([task(n, critical=["Ulvik leaves"]) for n in range(3)])
    arms = found["arms"]
    assert {name: arm["passed"] for name, arm in arms.items()} == {"raw": 3, "summary": 0, "cogc": 3, "truncation": 0}
    assert [arm["critical_retention"] for arm in arms.values()] == [1, 0, 1, 0]
    assert all(arms[name]["prompt_tokens"] <= 124 for name in ("summary", "cogc", "truncation"))
    assert arms["summary"]["input_tokens"] > arms["raw"]["input_tokens"]
    assert found["verdict"]["advice"] == "undecided"


@pytest.mark.parametrize(
    ("tasks", "fields", "model", "verdict"),
    [
        (40, {}, reader, "points under raw"),
        (10, {}, reader, "add tasks"),
        (10, {"sources": ["The ferry leaves from pier 700."]}, reader, "no measurable benefit: use raw"),
        (10, {}, lambda request: reader(request) if len(request.text) > 1500 else "?", "fewer tasks"),
        (10, {}, lambda request: OVERFLOW if len(request.text) > 1500 else reader(request), "more tasks"),
        (40, {"check": {"exact": "no such pier"}}, reader, "neither raw nor cogc passed"),
    ],
)
def test_verdicts(run, provider, tasks, fields, model, verdict):
    provider.default = model
    result = run([task(id=f"t{n}", **fields) for n in range(tasks)], "--arms", "raw,cogc")
    assert verdict in result.stdout.splitlines()[-1]


def test_raw_is_not_advised_when_it_never_fits(run, provider):
    provider.default = lambda request: OVERFLOW if len(request.text) > 1500 else "700"
    result = run([task(n) for n in range(10)], "--arms", "raw,cogc")
    assert "undecided: in every task a prompt overflowed" in result.stdout


def test_a_loss_names_the_dropped_span(run):
    hidden = {"id": "log", "text": "All is calm. Use pier 700 today.", "kind": "noise"}
    result = run([task(sources=[hidden, *FILLER])], "--arms", "raw,cogc")
    assert "dropped log 13-32: 'Use pier 700 today.'" in result.stdout


def test_resume_asks_only_for_what_changed(report, provider):
    first = report([task()])
    with Path("tasks.calls.jsonl").open("a") as calls:
        calls.write('{"key": "cut o')
    provider.requests.clear()
    assert report([task(check={"exact": "701"})])["arms"]["raw"]["passed"] == 0
    assert report([task()])["arms"]["raw"]["seconds"] == pytest.approx(first["arms"]["raw"]["seconds"], abs=1e-3)
    assert report([task(), task(1)], "--recorded")["arms"]["raw"]["tasks"] == 1
    assert not provider.requests
    # Only cogc reads a source's kind.
    relabelled = [*task()["sources"][:-1], {"text": FILLER[-1], "kind": "constraint"}]
    for _ in range(2):
        report([task(sources=relabelled)])
    assert len(provider.requests) == 1


def test_retries_escalation_and_cost(report, provider):
    provider.script(Say("no", usage=(1000, 10)), Say("nor this", usage=(2000, 10)), Say("700", usage=(1000, 5)))
    options = "--arms raw --retries 1 --price 1,100 --escalate-to big --escalate-price 10,1000"
    raw = report([task()], *options.split())["arms"]["raw"]
    assert (raw["passed"], raw["retries"], raw["escalations"], raw["input_tokens"]) == (1, 1, 1, 4000)
    assert raw["cost"] == pytest.approx(0.02)
    assert [request.body["model"] for request in provider.requests] == ["m", "m", "big"]


def test_a_chat_that_overflows(report, provider):
    provider.default = lambda request: OVERFLOW if len(request.text) > 2500 else reader(request)
    turns = [("user", "Always send me to pier 700."), ("assistant", "Noted.")]
    turns += [(role, line) for line in FILLER for role in ("user", "assistant")]
    messages = [{"role": role, "content": text} for role, text in turns]
    found = report([task(sources=None, messages=messages, budget=400)])
    outcomes = {trial["arm"]: trial["outcome"] for trial in found["trials"]}
    assert outcomes == {"raw": "overflowed", "summary": "failed", "cogc": "passed", "truncation": "failed"}
    assert all(trial["prompt_tokens"] <= 400 for trial in found["trials"][1:])


def test_a_provider_error_is_no_failure_and_is_retried(run, report, provider):
    provider.script(Raw(400, {"error": "hiccup"}))
    result = run([task()], "--arms", "raw,cogc")
    assert result.exit_code == 1
    assert "hiccup" in result.stdout
    assert "against" not in result.stdout
    assert report([task()], "--arms", "raw,cogc")["arms"]["raw"]["passed"] == 1
    assert len(provider.requests) == 3


def test_a_refusing_provider_stops_the_run(run, provider):
    provider.default = Raw(401)
    result = run([task(n) for n in range(5)])
    assert (result.exit_code, len(provider.requests)) == (1, 3)


def test_offline_asks_no_model_and_can_fail(run, provider):
    result = run([task(check=None)], "--offline")
    assert result.exit_code == 0
    assert "Only fidelity and size were checked" in result.stdout
    assert run([task(critical=FILLER)], "--offline").exit_code == 3
    assert not provider.requests


def test_offline_says_what_it_could_not_check_and_what_was_dropped(run):
    result = run([task(sources=[{"text": "Use pier 700.", "kind": "noise"}, *FILLER])], "--offline")
    assert "none has a critical field. The expected answer was dropped in 1 of 1." in result.stdout


def test_a_protected_value_inside_a_word_counts_as_kept(report):
    rule = {"kind": "constraint", "text": "Wait 30s, 5x, for v1.2.x: 1,2,300 at 2024-01-02T10:00Z, $5k, 10-20ms, #12a."}
    found = report([task(sources=[rule], budget=500)], "--offline")
    assert [arm["critical_retention"] for arm in found["arms"].values()] == [1, 1, 1]


def test_the_extraction_model_of_the_settings_is_not_asked(run, provider):
    Path("cogc.toml").write_text(f'[model]\nbase_url = "{provider.url}"\n[conversation]\nmodel = "m"\n')
    approve(Path("cogc.toml"))
    messages = [{"role": role, "content": line} for line in FILLER for role in ("user", "assistant")]
    result = run([task(sources=None, messages=messages, budget=400)], "--offline")
    assert (result.exit_code, provider.requests) == (0, [])


@pytest.mark.parametrize(
    "reply",
    [
        {"type": "message", "content": "Pier 7."},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]},
        {"content": [{"type": "image", "url": "pier.png"}]},
        {"content": None, "tool_calls": [{"id": "c", "function": {"name": "look", "arguments": "{}"}}]},
    ],
)
def test_a_chat_may_have_a_servers_own_fields_and_blocks(run, reply):
    messages = [{"role": "user", "content": "Which pier?"}, {"role": "assistant", **reply}]
    assert run([task(sources=None, messages=messages)], "--offline").exit_code == 0


def agent_run(form):
    """Eight calls, of which the first gives the answer, in Anthropic's or the Responses format."""
    messages = [{"role": "user", "content": "Look the ferry up."}]
    for n, output in enumerate(["It leaves from pier 700.", *[" ".join(FILLER[:6])] * 7]):
        if form == "anthropic":
            call = {"type": "tool_use", "id": f"c{n}", "name": "look", "input": {"page": n}}
            result = {"type": "tool_result", "tool_use_id": f"c{n}", "content": output}
            messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
        else:
            call = {"type": "function_call", "call_id": f"c{n}", "name": "look", "arguments": f'{{"page": {n}}}'}
            messages += [call, {"type": "function_call_output", "call_id": f"c{n}", "output": output}]
    return messages


@pytest.mark.parametrize("form", ["anthropic", "responses"])
@pytest.mark.parametrize("path", ["", "/messages"])
def test_a_history_of_any_format_runs_on_either_api(report, provider, form, path):
    provider.strict = True
    asked = task(sources=None, task=None, messages=agent_run(form), budget=600)
    arms = report([asked], "--base-url", provider.url + path)["arms"]
    assert (arms["raw"]["passed"], arms["truncation"]["passed"]) == (1, 0)
    assert all(arms[name]["prompt_tokens"] <= 600 for name in ("summary", "cogc", "truncation"))


def test_what_a_translation_leaves_out_is_named(run):
    messages = agent_run("anthropic")
    messages[2]["content"].append({"type": "image", "source": {"type": "url", "url": "pier.png"}})
    assert "line 1: image blocks are left out" in run([task(sources=None, messages=messages)], "--offline").stderr


def test_every_arm_suits_a_template_that_demands_alternating_roles(report, provider):
    provider.strict = True
    messages = [{"role": role, "content": line} for line in FILLER for role in ("user", "assistant")]
    tasks = [task(budget, sources=None, messages=messages, budget=budget) for budget in range(400, 480, 20)]
    assert all(trial["prompt_tokens"] <= trial["budget"] for trial in report(tasks)["trials"] if trial["arm"] != "raw")


def test_a_file_that_is_not_a_recording_is_left_alone(run):
    assert run([task()], "--calls", "tasks.jsonl").exit_code == 2
    assert json.loads(Path("tasks.jsonl").read_text()) == task()


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (task(1, check={"contain": "x"}), "use: exact, contains"),
        (task(1, check={"regex": "("}), "no regular expression"),
        (task(1, check={"contains": ""}), "a check needs"),
        (task(1, check={"regex": "a{99999999999999999999}"}), "no regular expression"),
        (task(1, critical=["Bergen"]), "'Bergen' is not in the context"),
        (task(1, sources=None, messages=[{"role": "user", "content": {}}]), "messages[0]"),
        (task(1, check=None), "give a check"),
        (task(1, budget=0), "budget"),
        (task(1, sources=None), "either sources or messages"),
        (task(1, sources=None, messages=[{"role": "user", "content": 5}]), "messages[0]"),
        (task(1, sources=None, messages=[{"role": "assistant", "tool_calls": [{"args": {}}]}]), "messages[0] has a"),
        (task(1, sources=None, messages=[{"role": "assistant", "content": [{"type": "tool_use"}]}]), "names no tool"),
        (task(), "used twice"),
        ([1], "JSON object"),
    ],
)
def test_bad_tasks_are_refused_before_any_call(run, provider, second, words):
    result = run([task(), second])
    assert (result.exit_code, provider.requests) == (2, [])
    assert "tasks.jsonl, line 2" in result.stderr
    assert words in result.stderr
