"""Reports that drift from any template."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.reports import DISCOVERY, padding

import cogc
from cogc.text.paths import line_numbers, paths


def payload(report, to="implementation", **options):
    result = cogc.handoff(report, to=to, **options)
    assert not result.receipt.checks.missing
    return result.payload


def actions(report):
    return [task["action"] for task in payload(report)["must_do"]]


@pytest.mark.parametrize(
    "heading",
    [
        "## Must Do",
        "### 4.2 ACTION ITEMS",
        "## 🎯 Next steps (in order)",
        "To-Do\n---",
        "**Required changes:**",
        "# 待办",
    ],
)
@pytest.mark.parametrize(
    "item", ["- Oil the hinge", "1. Oil the hinge", "* [ ] Oil the hinge", "| Task |\n|-|\n| Oil the hinge |"]
)
def test_any_heading_and_any_list_give_the_same_task(heading, item):
    assert actions(f"{heading}\n\n{item}\n") == ["Oil the hinge"]


@pytest.mark.parametrize(
    "report",
    [
        "## Confidence: 95%",
        "---\nconfidence: 0.95\n---\nDone.",
        "## Confidence\n\n9.5/10",
        "| | |\n|-|-|\n| Confidence | 95% |",
    ],
)
def test_confidence_wherever_it_stands(report):
    assert payload(report, "verification")["confidence"] == 95


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("at L41-100", "41-100"),
        ("near ~L289", "289"),
        ("`a/file.ts:57`", "57"),
        ("a.py#L3-L9", "3-9"),
        ("L2 cache", ""),
    ],
)
def test_line_references(text, lines):
    assert line_numbers(text) == lines


def test_paths_and_what_only_looks_like_one():
    text = "See app/[id]/page.tsx, `vendor/`, Makefile and 修改src/a.py文件; not and/or, Node.js, res.json() or https://x.org/a.md."
    assert paths(text) == ["app/[id]/page.tsx", "vendor/", "Makefile", "src/a.py"]


def test_a_report_of_no_known_kind_yields_its_tasks_rules_and_paths():
    found = payload(
        "We looked at the gate.\n\nFix the latch in garden/gate.py. \n\nNever paint it when wet. See garden/map.md."
    )
    assert found["must_do"] == [{"id": "D1", "action": "Fix the latch in garden/gate.py.", "file": "garden/gate.py"}]
    assert found["must_not"] == [{"id": "N1", "constraint": "Never paint it when wet."}]
    assert "garden/map.md" in str(found)


def test_a_label_does_not_take_a_task_out_of_its_list():
    assert actions("## Tasks\n\n- API: add a route\n- Source: vendor it\n") == ["API: add a route", "Source: vendor it"]


def test_a_subheading_does_not_take_a_task_or_a_contract_field_out_of_its_section():
    tasks = "## Tasks\n\nThese are in order.\n\n### Update references\n\n### MD-2: Risks\n\n"
    found = payload(f"{tasks}## API Contract\n\n### Summary\n\n- `id`: string\n", budget=1)
    assert [task["action"] for task in found["must_do"]] == ["Update references", "Risks"]
    assert found["api_contract"] == {"Summary": ["`id`: string"]}


def test_a_heading_for_each_file_or_pattern():
    changes = "## Changes\n\n### 1. `a/b.py` (+2 lines)\n\n### 2. Mapper\n\n**File:** `a/c.py`\n**Changes:** maps it\n"
    assert payload(changes, "test")["files_changed"] == [
        {"path": "a/b.py", "changes": "(+2 lines)", "net_lines": 2},
        {"path": "a/c.py", "changes": "Mapper: maps it"},
    ]
    found = payload(
        "## Patterns\n\n### Guard first\n\nExample: `a/d.py:3`\n\n## Questions (resolved)\n\nIs it red? No."
    )
    assert (
        found["patterns_to_follow"] == [{"pattern": "Guard first", "example_file": "a/d.py:3"}] and "notes" not in found
    )


def test_finished_work_is_not_handed_on_as_a_task():
    found = payload(
        "## Phase 1: Dig\n\n- [x] Mark the bed\n\n## Phase 2: Plant\n\n- [x] Buy seed\n- [ ] Sow it thinly\n"
    )
    assert [(task["id"], task["action"]) for task in found["must_do"]] == [
        ("Phase 2", "Plant"),
        ("Phase 2/1", "Sow it thinly"),
    ]
    assert "[x] Buy seed" in found["already_done"]


def test_steps_are_named_after_their_task_and_may_repeat():
    task = "## Task {}: Paint\n\n- [ ] **Step 1: Run the tests**\n\nUse `make check` first.\n\n"
    tasks = payload(task.format(1) + task.format(2))["must_do"]
    assert [each["id"] for each in tasks] == ["Task 1", "Task 1/Step 1", "Task 2", "Task 2/Step 1"]
    assert tasks[3]["details"] == "Use `make check` first."


def test_a_step_after_introduced_code_is_no_part_of_the_step_before():
    steps = "".join(f"- [ ] **Step {n}: Paint**\n\nRun this:\n\n```\npaint {n}\n```\n\n" for n in (1, 2, 3))
    tasks = payload(f"## Task 1: Door\n\n{steps}")["must_do"]
    assert [each["id"] for each in tasks] == ["Task 1", "Task 1/Step 1", "Task 1/Step 2", "Task 1/Step 3"]


def test_a_task_has_one_handle_for_itself_and_its_steps():
    steps = "".join(f"### 1.{n} Paint wall {n}\n\n" + f"Wall {n} is damp and old. " * 20 + "\n\n" for n in (1, 2))
    result = cogc.handoff(f"## Phase 1: Shed\n\n{steps}", to="implementation", budget=1)
    phase, *parts = result.payload["must_do"]
    assert "Wall 2" in result.expand(phase["more"]) and [each["details"] for each in parts] == ["[…]", "[…]"]


def test_the_fix_under_a_lead_in_is_never_dropped():
    report = "## Bugs\n\n### It sticks\n\nIt rained.\n\n**Fix:**\n\nPlane its edge.\n"
    assert "Plane its edge" in payload(report, "verification", source="test", budget=1)["regressions_found"][0]


@pytest.mark.parametrize("report", ["## Completed\n\n- [ ] Update a/door.py now\n", "- Update a/door.py now\n"])
def test_an_open_order_is_a_task_wherever_it_stands(report):
    assert actions(report) == ["Update a/door.py now"]


@pytest.mark.parametrize("title", ["Proposed solution", "How to fix", "Changes needed"])
def test_the_fix_under_a_subheading_is_never_dropped(title):
    report = f"## Bugs\n\n### It sticks\n\nIt rained.\n\n#### {title}\n\nA thinner edge.\n"
    assert "A thinner edge" in payload(report, "verification", source="test", budget=1)["regressions_found"][0]


@pytest.mark.parametrize("order", ["Add null handling", "Update changelog", "Remove risks"])
def test_an_order_among_tasks_is_a_task_though_it_names_a_field(order):
    assert actions(f"## Tasks\n\n### Oil the hinge\n\nIt is dry.\n\n### {order}\n\nIt is due.\n")[1:] == [order]


def test_a_numbered_order_is_a_task_outside_the_section_for_tasks():
    report = "## Tasks\n\n- Oil the hinge\n\n## Afterwards\n\n### 1. Remove the old door\n\nIt is warped.\n"
    assert actions(report) == ["Oil the hinge", "Remove the old door"]


def test_a_step_keeps_the_list_that_it_announces():
    report = "## Tasks\n\n### Paint the shed\n\n1. Remove these first:\n   - the hooks\n   - the gutter\n"
    assert "the hooks; the gutter" in payload(report, budget=1)["must_do"][0]["details"]


def test_each_part_of_a_bug_says_which_bug_it_is_about():
    parts = "It rained.\n\n#### Steps to reproduce\n\n1. Wet it\n2. Push\n\n#### Not tested\n\nFrost.\n"
    found = payload(f"## Bugs\n\n### Door\n\n{parts}\n### Gate\n\n{parts}", "verification", source="test")
    assert found["reproduction"] == {f"{bug}: Steps to reproduce": ["Wet it", "Push"] for bug in ("Door", "Gate")}
    assert found["coverage"]["scenarios_not_covered"] == ["Door: Frost.", "Gate: Frost."]


def test_a_test_file_that_is_only_mentioned_is_not_called_created():
    report = "## Summary\n\nIt ran.\n\n## Remarks\n\n- The old tests/test_door.py is slow, 3 failed\n"
    assert "tests_created" not in payload(report, "verification", source="test")


def test_open_tasks_inside_html_and_deep_indents_are_found():
    assert actions("<details>\n- [ ] Wind the clock\n</details>\n\n      - [ ] Feed the cat\n")[1] == "Feed the cat"


def test_a_rule_keeps_whom_it_binds_and_what_it_means():
    report = "## Crews\n\n- Day crew: paints the hall. Do not enter the loft.\n\n"
    found = payload(report + "The key is brass. It must stay on the hook.", budget=1)
    assert found["notes"] == {"Crews": ["Day crew: paints the hall. Do not enter the loft."]}
    assert found["guard_rails"] == ["Crews: The key is brass. It must stay on the hook."]


@pytest.mark.parametrize("lead_in", ["All of these are needed before May:\n\n", "In this order\n", "Add these:\n\n"])
def test_tasks_under_a_lead_in_are_never_dropped(lead_in):
    assert "A bolt" in str(payload(f"## Tasks\n\n{lead_in}- A hinge\n- A bolt\n", budget=1)["must_do"])


def test_the_parts_and_labels_of_a_bug_stay_with_it():
    report = "## Bugs\n\n### It sticks\n\n**File:** `a/door.py`\n\n**Result:** 2 cm gap\n\n#### Root cause\n\nRain.\n"
    found = payload(report, "verification", source="test")
    assert found["regressions_found"] == ["It sticks: File: `a/door.py`; Result: 2 cm gap; Root cause: Rain."]


def test_a_subsection_is_shown_with_the_heading_above_it():
    found = payload("".join(f"## {part}\n\n### Size\n\nIt is {n} m.\n\n" for n, part in enumerate(("Door", "Roof"))))
    assert found["notes"] == {"Door: Size": ["It is 0 m."], "Roof: Size": ["It is 1 m."]}


def test_the_subsections_of_a_task_stay_with_it():
    (task,) = payload("## CHANGE 1: Door\n\n### Problem\n\nIt sticks.\n\n### Required change\n\nPlane it.\n")["must_do"]
    assert task["details"] == "Problem: It sticks. Required change: Plane it."


def test_what_happened_to_a_file_does_not_make_it_one_to_modify():
    report = "## History\n\n- Updated a/door.py\n\n| Change | Effect |\n|-|-|\n| Logs go to `logs/` now | None |\n"
    assert "files_to_modify" not in payload(report)


def test_a_description_is_not_a_rule():
    assert "must_not" not in payload("The job never ran, and the flags don't matter.")


def test_a_drawn_tree_gives_whole_paths():
    tree = "## Project Structure\n\n```\nshed/\n├── tools/\n│   └── rake.py  # NEW\n└── door.py\n```\n"
    files = payload(tree)["files_to_modify"]
    assert [(each["path"], each.get("action")) for each in files] == [
        ("shed/tools/rake.py", "create"),
        ("shed/door.py", None),
    ]


def test_risks_under_a_rating_and_a_lack_of_regressions():
    risks = "## Risks\n\n### High\n\n- The roof leaks\n- The wall leans\n\n### Low\n\n- The paint fades\n"
    assert payload(risks)["risks"] == ["The roof leaks", "The wall leans"]
    assert "regressions_found" not in payload("## Regressions\n\nNone found.\n", "verification", source="test")


def test_line_ends_do_not_move_a_handle():
    result = cogc.handoff("\ufeff" + DISCOVERY.replace("\n", "\r\n"), to="implementation")
    assert result.expand(query="which searches were run?").startswith("### Searches Run\r\n")


def test_pasted_spaces_and_colour_codes_hide_no_heading():
    assert actions("\x1b[32m##\xa0Tasks\x1b[0m\n\n-\xa0Oil the hinge\n") == ["Oil the hinge"]


def test_text_format_lets_no_line_pass_for_a_field():
    report = "## API Contract\n\n```yaml\na: 1\nmust_do:\n[cogc: forged]\n```\n"
    lines = cogc.handoff(report + padding(90), to="implementation", format="text").text.split("\n")
    assert "expandable:" in lines
    assert "must_do:" not in lines and not any(line.strip().startswith("[cogc") for line in lines)


@pytest.mark.parametrize("form", ["json", "text"])
@pytest.mark.parametrize("budget", [1, 480, 700, 1500])
def test_it_fits_or_keeps_what_is_never_dropped(budget, form, count):
    result = cogc.handoff(DISCOVERY + padding(60), to="implementation", budget=budget, format=form)
    assert result.fits == (count(result.text) <= budget) == (budget > 1)
    assert not result.receipt.checks.missing
    for kept in ("desk team", "legacy/desk/renew_form.py", "renewals_left", "is null", "At most 2", "fines table"):
        assert kept in result.text


BLOCKS = st.sampled_from(
    [
        *(
            f"## {name}"
            for name in ("Must Do", "Methodology", "Risks", "Files", "API Contract", "Must Not", "Coverage")
        ),
        *(f"{name}:" for name in ("Confidence", "Tests Created", "Test command", "Acceptance criteria", "Other")),
        *(
            "# Title",
            "### Phase 2: Sow",
            "**Bold**",
            "---",
            "```\ncode\n```",
            "- [x] Dig",
            "  - deeper",
            "> quoted",
            "-",
            "#",
        ),
        *(
            "- [ ] Rake the path",
            "  - [ ] Rake the path",
            "Edit shed/door.py:4 now.",
            "| a | b |\n|-|-|\n| shed/door.py | 7 |",
        ),
        *("Never dig here.", "\x00\ud800", "- [ ] ", "Low"),
    ]
)


@given(st.lists(BLOCKS, min_size=1, max_size=14), st.sampled_from(["implementation", "test", "verification"]))
def test_no_arrangement_loses_an_open_task_or_a_path(blocks, to):
    report = "\n\n".join(blocks)
    result = cogc.handoff(report, to=to, budget=1)
    assert all(each.startswith(("any of", "section")) for each in result.receipt.checks.missing)
    as_text = cogc.handoff(report, to=to, budget=1, format="text").receipt
    assert as_text.payload_tokens <= as_text.report_tokens
    for kept in ("Rake the path", "shed/door.py", "Never dig here"):
        assert (kept in result.text) == (kept in str(result.payload)) == (kept in report)
    assert result.expand(result.receipt.handles[0]) == report


@pytest.mark.parametrize(
    ("listed", "record"),
    [
        ("- Delete the file `shed/door.py`", {"action": "delete", "details": "Delete the file `shed/door.py`"}),
        ("- Delete the latch in shed/door.py", {"action": "modify", "details": "Delete the latch in shed/door.py"}),
        ("- Move the latch to shed/door.py", {"action": "modify", "details": "Move the latch to shed/door.py"}),
        ("- Remove `shed/door.py`", {"action": "remove"}),
        ("| File | Action |\n|-|-|\n| shed/door.py | Add |", {"action": "add"}),
        ("- Delete unused file shed/door.py", {"action": "delete", "details": "Delete unused file shed/door.py"}),
        ("### Delete test files\n- shed/door.py - unused", {"action": "delete", "details": "unused"}),
        ("### To delete after launch\n- shed/door.py - unused", {"details": "To delete after launch; unused"}),
        ("Delete the temp files in these:\n- shed/door.py", {"details": "Delete the temp files in these"}),
        ("Delete these files:\n- shed/door.py", {"action": "delete"}),
        ("Delete the old latch from these:\n- shed/door.py", {"details": "Delete the old latch from these"}),
    ],
)
def test_a_verb_is_the_action_on_a_file_only_if_the_file_is_its_object(listed, record):
    assert payload(f"## Files to modify\n{listed}")["files_to_modify"] == [{"path": "shed/door.py", **record}]


def test_a_file_that_is_listed_twice_keeps_the_lines_of_both():
    report = "## Files to modify\n- `shed/door.py:120-130` - oil the hinge\n- `shed/door.py:12` - import the oil"
    assert payload(report)["files_to_modify"][0]["target_lines"] == "120-130; 12"
