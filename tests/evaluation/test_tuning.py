import json
import re
import tomllib
from pathlib import Path

import pytest
from support.commands import run
from support.provider import Raw

import cogc


def task(number):
    """The answer is in a long sentence, which a budget of 60 tokens cannot hold and one of 120 can."""
    answer = f"The ferry to Ulvik, {'which is slow and old and ' * 9}late, leaves from pier {700 + number}."
    sheds = [f"Shed {name} stores rope and paint for the rowing club." for name in range(30)]
    return {
        "id": f"t{number}",
        "task": "Ulvik ferry pier?",
        "sources": [answer, *sheds],
        "check": {"contains": 700 + number},
    }


def reader(request):
    return found[1] if (found := re.search(r"pier (\d+)", request.text)) else "I cannot tell."


@pytest.fixture
def tune(provider):
    provider.default = reader

    def invoke(*options, count=20, tasks=()):
        Path("tasks.jsonl").write_text("\n".join(map(json.dumps, tasks or map(task, range(count)))))
        return run("tune", "tasks.jsonl", "--model", "small.1", "--base-url", provider.url, *options)

    return invoke


def test_a_better_policy_becomes_a_profile_that_works(tune):
    Path("cogc.toml").write_text("# Mine\nranker = 'lexical'")
    result = tune("--budget", 60)
    assert "context_budget 60 to 120" in result.stdout and "--profile small.1" in result.stdout, result.output
    assert "calls]" in result.stderr
    assert Path("cogc.toml").read_text().startswith("# Mine\nranker = 'lexical'\n")
    assert "pier 799" in cogc.compile(task(99)["sources"], task="Ulvik ferry pier?", profile="small.1").text
    assert "already a profile" in tune().stderr


def test_a_smaller_budget_that_passes_as_many_is_better(tune):
    tune("--budget", 300, "--name", "lean")
    assert tomllib.loads(Path("cogc.toml").read_text())["profiles"]["lean"] == {"context_budget": 150}


def test_eval_takes_the_budget_of_a_tuned_profile_but_not_of_a_built_in_one(tune):
    def budgets(*options):
        result = run("eval", "tasks.jsonl", "--offline", "--format", "json", "--limit", 1, *options)
        return {trial["budget"] for trial in json.loads(result.stdout)["trials"]}

    tune("--budget", 300, "--name", "lean")
    assert budgets("--profile", "lean") == {150}
    assert budgets("--profile", "lean", "--budget", 200) == {200}
    assert budgets("--profile", "frontier-specialist") == budgets() != {150}


def test_no_policy_is_the_best_when_no_answer_passes(tune, provider):
    provider.default = lambda request: "I cannot tell."
    said = tune("--budget", 120).stdout
    assert "The best: the starting profile" in said and "No answer passed its check" in said


def test_nothing_is_written_when_no_policy_is_better(tune):
    assert "No profile was written" in tune("--budget", 120).stdout
    assert not Path("cogc.toml").exists()


def test_a_gain_that_the_held_back_tasks_do_not_show_is_not_written(tune, provider):
    """The model knows only the first ten tasks that it is shown, which are those of the search."""
    known = set()

    def overfitted(request):
        if (answer := reader(request)).isdigit() and len(known) < 10:
            known.add(answer)
        return answer if answer in known else "I cannot tell."

    provider.default = overfitted
    found = json.loads(tune("--budget", 60, "--format", "json").stdout)
    assert (found["changes"], found["best_passed"], found["profile"]) == ({"context_budget": 120}, 0, None)
    assert not Path("cogc.toml").exists()


def test_it_resumes_after_an_error_and_repeats_no_call(tune, provider):
    provider.script(*[reader] * 7, Raw(400, "down"))
    assert re.search(r"task t\d+: .* resumes", tune("--budget", 120).stderr)
    found = json.loads(tune("--budget", 120, "--format", "json").stdout)
    assert found["calls"] == found["new_calls"] + 7 == len(provider.requests) - 1


def test_a_budget_that_cannot_be_met_is_no_better(tune):
    """At 60 tokens the rule alone is over the budget, and the package goes out all the same."""
    rule = {"kind": "constraint", "text": f"Always sail from pier 7, {'whatever the wind and the tide, ' * 8}at noon."}
    tasks = [{"task": f"Pier for trip {n}?", "sources": [rule], "check": {"contains": "7"}} for n in range(20)]
    assert "No profile was written" in tune("--budget", 120, tasks=tasks).stdout


def test_too_few_tasks_cost_no_call(tune, provider):
    assert "at least 20" in tune(count=5).stderr
    assert not provider.requests
