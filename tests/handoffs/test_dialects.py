"""Reports that are not quite Markdown, that use no known heading, or that say things in code blocks."""

import pytest
from support.reports import DISCOVERY

import cogc


def payload(report, to="implementation", **options):
    result = cogc.handoff(report, to=to, budget=options.pop("budget", 1), **options)
    assert not result.receipt.checks.missing
    return result.payload


def actions(report):
    return [task["action"] for task in payload(report)["must_do"]]


@pytest.mark.parametrize(
    "report",
    [
        "GUARD RAILS\n  One hinge a door\n",
        "**Guard rails**\n\nLimit: One hinge a door\n",
        "<h2>Guard rails</h2>\n<ul>\n<li>One hinge a door</li>\n</ul>\n",
        "<h2>Guard rails</h2>\n<table>\n<tr><td>Limit</td><td>One hinge a door</td></tr>\n</table>\n",
        "## IV. Rules\n\n- One hinge a door\n",
        "---\nguard_rails:\n  - One hinge a door\n---\nDone.",
    ],
)
def test_what_stands_in_for_a_heading(report):
    (rule,) = payload(report)["guard_rails"]
    assert rule.removeprefix("Limit: ") == "One hinge a door"


def test_code_is_not_rewritten():
    assert "<li>GATE</li>\\nOPEN" in str(payload("API CONTRACT\n\n```\n<li>GATE</li>\nOPEN\n```\n")["api_contract"])


def test_a_label_in_toml():
    assert payload('+++\nconfidence = "92%"\n+++\n', "verification")["confidence"] == 92


def test_carriage_returns_alone_end_lines(store):
    report = DISCOVERY.replace("\n", "\r")
    result = cogc.handoff(report, to="implementation", store=store)
    assert actions(report) == actions(DISCOVERY)
    assert result.expand(query="which searches were run?").startswith("### Searches Run\r")
    assert store.events("handoff_expansion")[-1]["section"] == "Searches Run"
    assert result.expand(result.receipt.handles[0]) == report


def test_a_report_that_was_first_shrunk_still_expands_by_section(store):
    cogc.shrink(DISCOVERY, budget=100, store=store)
    (handle,) = cogc.handoff(DISCOVERY, to="implementation", store=store).receipt.handles
    assert cogc.expand(handle, query="which searches were run?", store=store).startswith("### Searches Run")


def test_running_prose_yields_its_tasks():
    asked = ["The latch in shed/door.py needs to be moved.", "After that, add a bolt.", "Please update shed/map.md."]
    assert actions(f"The door of the shed sticks. {asked[0]} {asked[1]} Rain fell all through May. {asked[2]}") == asked


def test_a_list_of_orders_is_tasks_under_any_heading_and_beside_a_stray_one():
    report = "## Wire gauge\n\nThin.\n\n## Saturday\n\n- Wrap the pipe\n- Lag the tank\n- Swap the tap\n\n"
    found = actions(report + "## Methodology\n\nI looked all over the yard. TODO: return the ladder.\n")
    assert found == ["Wrap the pipe", "Lag the tank", "Swap the tap", "TODO: return the ladder."]


def test_a_status_column_tells_open_work_from_finished():
    table = "| Task | Status |\n|-|-|\n| Oil the hinge | Not started |\n| Sand the door | Done |\n"
    assert actions(f"## Appendix\n\n{table}") == actions(f"## Tasks\n\n{table}") == ["Oil the hinge"]


@pytest.mark.parametrize(
    "line", [" shed/door.py | 4 ++--", "M  shed/door.py", "+++ b/shed/door.py", "# shed/door.py", "shed/door.py:3: x"]
)
def test_a_file_that_opens_a_line_of_code_is_kept(line):
    assert payload(f"## Methodology\n\n```\n{line}\nreply.json = 1\n```\n")["other_paths"] == ["shed/door.py"]


def test_a_diffstat_gives_the_changed_files_and_the_stage():
    report = "## Diffstat\n\n```\n shed/door.py | 4 ++--\n```\n\n## Things to test\n\n- The latch\n"
    assert payload(report, "verification")["files_changed"] == [{"path": "shed/door.py", "changes": "4 ++--"}]


def test_a_test_runs_output_and_table_give_its_result():
    table = "| Suite | Total | ✅ | ❌ |\n|-|-|-|-|\n| tests/test_door.py | 3 | 2 | 1 |\n"
    output = "```\n..F\nFAILED test_latch - stuck\n=== 1 failed, 2 passed ===\n```\n"
    found = payload(f"## Saturday\n\n{table}\n{output}", "verification", source="test", budget=500)
    assert found["tests_created"] == [{"file": "tests/test_door.py", "tests": 3, "passing": 2, "failing": 1}]
    assert found["test_run_result"].endswith("FAILED test_latch - stuck\n=== 1 failed, 2 passed ===")


def test_yes_and_no_are_statuses_and_a_command_keeps_its_folder():
    table = "## Traceability\n\n| Need | Met? |\n|-|-|\n| Door shuts | Yes |\n| Door locks | No |\n\n"
    found = payload(table + "## Build\n\n```sh\n# first\ncd shed\nnpm run build\n```\n", "verification", budget=500)
    assert [each["status"] for each in found["contract_checklist"]] == ["pass", "fail"]
    assert found["compile_command"] == "cd shed\nnpm run build"


def test_short_code_is_quoted_and_long_code_becomes_a_handle():
    result = cogc.handoff("## Methods added\n\n```python\ndef latch(): ...\n```\n", to="test")
    assert result.payload["methods_added"] == ["`def latch(): ...`"]
    result = cogc.handoff("## Methods added\n\n```python\n" + "def latch(): ...\n" * 200 + "```\n", to="test")
    assert "def latch" in result.expand(result.payload["methods_added"][0].removeprefix("[code: ")[:-1])


@pytest.mark.parametrize("title", ["### {}", "**{}**"])
def test_tasks_in_groups_are_never_dropped(title):
    groups = {"Outside": "- Oil the hinge\n- A new bolt\n- ~~Paint it~~", "Nice to have": "- Gild the knob"}
    report = "## Tasks\n\n" + "".join(f"{title.format(name)}\n\n{tasks}\n\n" for name, tasks in groups.items())
    assert actions(report) == ["Oil the hinge", "A new bolt", "Gild the knob"]
    assert payload(report, budget=500)["must_do"][2] == {
        "id": "D3",
        "action": "Gild the knob",
        "details": "(Nice to have)",
    }


def test_orders_under_a_phase_are_never_dropped():
    (task,) = payload("## Phase 1: Door\n\n- Replace the hinge\n- The wood is oak\n- Add a bolt\n")["must_do"]
    assert task["details"] == "Replace the hinge […] Add a bolt"
