import itertools
import json
from pathlib import Path

import pytest
from support.commands import run
from support.provider import OVERFLOW, Say


def transcript(steps=14):
    messages = [{"role": "user", "content": "Find the slow shard."}]
    for n in range(steps):
        call = {"type": "tool_use", "id": f"c{n}", "name": "Bash", "input": {"command": f"probe {n}"}}
        output = "".join(f"shard {n} row {row} took {row * 7 % 13} ms\n" for row in range(25))
        messages += [
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, call]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": f"c{n}", "content": output}]},
        ]
    return {"system": "You find faults.", "messages": messages}


@pytest.fixture
def decide(provider):
    provider.strict = True
    Path("run.json").write_text(json.dumps(transcript()))
    options = ["--model", "m", "--base-url", provider.url, "--limit", 4]
    return lambda *more, budget=1500: run("eval", "--decisions", "run.json", *options, "--budget", budget, *more)


def calling(command, **more):
    return Say(calls=[("Bash", {"command": command, **more})])


def test_a_call_that_differs_only_after_a_checkpoint_is_counted_and_shown(decide, provider):
    provider.default = lambda request: calling("start over" if "[cogc checkpoint" in request.text else "touch made")
    found = json.loads(decide("--format", "json").stdout)
    assert found["fitted"] == {"same_tool": 4, "same_call": 0}
    assert found["noise_floor"] == {"same_tool": 4, "same_call": 4}
    assert "raw:  Bash touch made\n  cogc: Bash start over" in decide().stdout
    assert len(provider.requests) == 12 and not Path("made").exists()
    assert provider.requests[0].body["tools"][0]["function"]["parameters"]["properties"] == {
        "command": {"type": "string"}
    }


def test_the_noise_floor_is_a_second_sample_and_a_remark_is_no_difference(decide, provider):
    numbers = itertools.count()
    provider.default = lambda _: calling("ls" if (n := next(numbers)) % 3 != 1 else "pwd", description=f"Try {n}")
    found = json.loads(decide("--format", "json").stdout)
    assert (found["fitted"]["same_call"], found["noise_floor"]["same_call"]) == (4, 0)


@pytest.mark.parametrize(("answer", "reason"), [("Done.", "made no call"), (OVERFLOW, "too long")])
def test_steps_that_cannot_be_compared_are_not_agreement(decide, provider, answer, reason):
    provider.default = answer
    shown = decide().stdout
    assert reason in shown and "%" not in shown


def test_recorded_reports_on_the_steps_that_were_asked(decide, provider):
    provider.default = calling("probe 1")
    assert "no step is recorded" in decide("--recorded").stderr
    decide("--limit", 1)
    assert len(json.loads(decide("--recorded", "--format", "json").stdout)["steps"]) == 1
    assert len(provider.requests) == 3


def test_a_run_with_no_checkpoint_says_so(decide):
    assert "smaller --budget" in decide(budget=100_000).stderr


def test_system_text_in_several_places_goes_out_as_one_opening_message(decide, provider):
    items = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": "Find the slow shard."}]
    for n in range(14):
        items += [
            {"type": "function_call", "call_id": f"c{n}", "name": "Bash", "arguments": f'{{"command": "probe {n}"}}'},
            {"type": "function_call_output", "call_id": f"c{n}", "output": f"shard {n} is quick\n" * 50},
        ]
    items.insert(2, {"role": "developer", "content": "The sandbox is open."})
    Path("run.json").write_text(json.dumps({"instructions": "You find faults.", "input": items}))
    provider.default = calling("ls")
    assert "4 steps after a checkpoint" in decide().stdout
    assert [each["content"] for each in provider.requests[0].messages[:2]] == [
        "You find faults.\nBe brief.",
        "Find the slow shard.\nThe sandbox is open.",
    ]


def test_declared_tools_may_be_grouped_or_have_only_a_type(decide, provider):
    schema = {"type": "object", "properties": {"query": {"type": "string"}}}
    grouped = {"type": "namespace", "name": "docs", "tools": [{"name": "find", "parameters": schema}]}
    tools = [grouped, {"type": "tool_search", "parameters": schema}, {"type": "web_search"}]
    Path("run.json").write_text(json.dumps(transcript() | {"tools": tools}))
    assert decide().exit_code == 0
    assert [tool["function"]["name"] for tool in provider.requests[0].body["tools"]] == ["find", "tool_search", "Bash"]
