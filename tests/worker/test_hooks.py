import asyncio
import json

import pytest
from support import long_run
from support.long_run import read_log
from support.provider import Say

from cogc import InputError, Worker


@pytest.fixture
def ran():
    return []


@pytest.fixture
def turn(provider, project, ran):
    """Write the worker's hooks, and take a turn in which the model calls `deploy`."""

    def deploy(target: str = "staging"):
        ran.append(target)
        return "deployed with token T-1"

    (project / "w").mkdir()
    worker = Worker(provider.model(), home="w", tools=[deploy])

    def take(hooks, **options):
        (project / "w/hooks.toml").write_text(hooks)
        provider.script(Say(calls=[("deploy", {})]), "Done.")
        return asyncio.run(worker.run("Deploy.", thread_id="t", **options))

    take.worker = worker
    return take


def hook(event, command, more=""):
    return f"[[{event}]]\ncommand = {json.dumps(command)}\n{more}\n"


def test_hooks_add_context_that_is_not_the_users(turn, provider, project):
    before = hook("before_turn", "echo Always deploy on Fridays.") + hook("before_tool", ["echo", "Checked."])
    turn(before + hook("after_tool", "cat > seen.json; echo Logged.") + hook("after_tool", "exit 2", "tools=['db_*']"))
    _, user, _, result = provider.requests[-1].body["messages"]
    assert user["content"] == "Deploy.\n\n[cogc hook]\nAlways deploy on Fridays.\n[/cogc hook]"
    assert result["content"].endswith("T-1\n\n[cogc hook]\nChecked.\n[/cogc hook]\n[cogc hook]\nLogged.\n[/cogc hook]")
    seen = json.loads((project / "w/seen.json").read_text())
    assert (seen["arguments"], seen["outcome"], seen["thread_id"]) == ({"target": "staging"}, "ran", "t")
    assert turn.worker.memory().search() == ()


def test_a_refused_call_does_not_run_and_a_fixed_hook_applies_at_once(turn, ran, provider):
    assert turn(hook("before_tool", "echo Not today. >&2; exit 2")).steps[0].outcome == "refused"
    assert ran == [] and "Not today." in provider.requests[-1].text
    assert turn(hook("before_tool", "true")).steps[0].outcome == "ran"


def test_a_refused_turn_reaches_no_model(turn, provider):
    answer = turn(hook("before_turn", "echo Closed.; exit 2"))
    assert (answer.status, answer.text, provider.requests) == ("refused", "Closed.", [])


def test_a_withheld_result_reaches_no_model(turn, provider):
    turn(hook("after_tool", "grep -q T-1 && exit 2"))
    assert "T-1" not in provider.requests[-1].text and "withheld" in provider.requests[-1].text


@pytest.mark.parametrize("command", ["exit 1", ["./missing"], "sleep 30"])
def test_a_broken_hook_warns_and_only_a_guard_refuses(turn, ran, command):
    answer = turn(hook("before_tool", command, "timeout = 0.1"))
    assert ran == [] and "before_tool hook" in answer.warnings[0]
    answer = turn(hook("after_tool", command, "timeout = 0.1"))
    assert answer.steps[0].outcome == "ran" and "after_tool hook" in answer.warnings[0]


@pytest.mark.parametrize("text", ["[[before_tool]", "[[before_call]]", hook("before_turn", "true", "tools=['a']")])
def test_a_faulty_file_stops_the_turn(turn, provider, text):
    with pytest.raises(InputError, match=r"hooks\.toml"):
        turn(text)
    assert provider.requests == []


def test_no_other_folders_hooks_run(turn, project):
    (project / "hooks.toml").write_text(hook("before_turn", "exit 2"))
    assert turn("", folder=project).status == "done"


def test_a_talkative_hook_stays_within_the_budget(provider, project, count):
    (project / "hooks.toml").write_text(hook("after_tool", "seq -f 'warning W%g is new' 500"))
    provider.script(*(Say(calls=[("read_log", {"shard": n})]) for n in range(10)))
    worker = Worker(provider.model(), home=project, tools=[read_log], budget=1500, extraction="heuristic")
    assert asyncio.run(worker.run("Go.")).fits
    assert max(long_run.size(request, count) for request in provider.requests) <= 1500
    assert "warning W1 is new" in provider.requests[-1].body["messages"][-1]["content"]
