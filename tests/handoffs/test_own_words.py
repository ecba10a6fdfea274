"""A payload says what its report says, in the report's words, and claims nothing more."""

import pytest
from support.reports import padding

import cogc


def handed(report, **options):
    result = cogc.handoff(report, to="implementation", **options)
    lost = [each for each in result.receipt.checks.missing if not each.startswith("any of")]
    assert not lost and not result.receipt.checks.invented
    return result


@pytest.mark.parametrize(
    "words",
    [
        "Turn the <p> into a <details> with a <summary>",
        "<div> must become <li>",
        "Allow 2<sup>8</sup> rows of H<sub>2</sub>O",
        "Pass **options on, and allow 2**8 rows in src/**/*.py",
        "_a_ and _b_",
        "Accept -v and --dry-run",
    ],
)
def test_marks_that_are_content_stay(words):
    assert handed(f"## Tasks\n\n- {words}\n").payload["must_do"][0]["action"] == words


@pytest.mark.parametrize(
    ("task", "file"),
    [
        ("Add a latch to shed/door.py", "shed/door.py"),
        ("Add a latch in shed/door.py, like the one in barn/gate.py", "shed/door.py"),
        ("Add a latch like the one in barn/gate.py", None),
        ("Add a latch without touching barn/gate.py", None),
        ("Run `python shed/door.py --fast`", None),
        ("Add a latch to shed/door.py and to barn/gate.py", None),
        ("Add a latch\n  - The sample in `samples/` still loads", None),
        ("Add a latch\n  - It goes inside `shed/door.py`\n  - Update `shed/log.json`", None),
        ("Add a latch\n  - File: shed/door.py", "shed/door.py"),
    ],
)
def test_a_task_has_a_file_only_when_the_report_says_so(task, file):
    assert handed(f"## Tasks\n\n- {task}\n").payload["must_do"][0].get("file") == file


@pytest.mark.parametrize(
    "place",
    [
        "## Validation\n\n1. `{}` passes.",
        "## Appendix\n\n```sh\n{}\n```",
        "## Tasks\n\n- [x] Oil the hinge, then run `{}`.",
        "## Task 1: Door\n\nThe door is oak. It sticks. Run `{}` last.",
    ],
)
@pytest.mark.parametrize("command", ["cargo test -p shed", "$ npm run typecheck", "./scripts/check-doors.sh"])
def test_a_validating_command_is_never_dropped(place, command):
    assert command.lstrip("$ ") in handed(place.format(command) + "\n" + padding(5), budget=1).text


def test_the_sentence_that_says_what_to_change_is_never_dropped():
    report = "## Task 1: Door\n\nThe door is oak.\n\nReplace the hinge with a brass one.\n\nOak is heavy.\n"
    details = handed(report, budget=1).payload["must_do"][0]["details"]
    assert details == "[…] Replace the hinge with a brass one. […]"


def test_only_files_that_are_said_to_change_are_files_to_modify():
    report = "## Survey\n\nIt is old. The only change needed is in `shed/door.py`.\n\n"
    report += "## Affected files\n\n- `shed/map.md`: no changes\n\n"
    report += "## Project structure\n\n```\nbarn/gate.py  # a gate\n```\n"
    assert [each["path"] for each in handed(report).payload["files_to_modify"]] == ["shed/door.py"]


def test_a_remark_in_a_tree_arrives_whole():
    tree = "## Project structure\n\n```\nshed/\n├── door.py  # add a latch that\n"
    tree += "│            #   locks\n└── cli.py  # --open\n```\n"
    assert [each["details"] for each in handed(tree).payload["files_to_modify"]] == ["add a latch that locks", "--open"]


def test_the_numbered_sections_of_a_specification_are_its_tasks():
    sections = "\n\n## 1. Door\n\nOak.\n\n## 2. Roof\n\nSlate.\n"
    assert [each["action"] for each in handed(f"# Shed spec{sections}").payload["must_do"]] == ["Door", "Roof"]
    assert "must_do" not in handed(f"# Shed survey{sections}").payload


def test_a_file_that_a_patterns_details_only_mention_is_not_its_example():
    (pattern,) = handed("## Patterns\n\n### Reload\n\nA user edits `shed/map.json`.\n").payload["patterns_to_follow"]
    assert "example_file" not in pattern


def test_a_plan_that_is_carried_out_says_so_and_asks_for_nothing():
    found = handed("## Tasks\n\n- [x] Dig\n- [x] Sow\n\n## Next steps\n\n1. No follow-up tasks required\n").payload
    assert found["progress"] == "all 2 checkboxes are already ticked" and "must_do" not in found
    assert handed("- [x] Dig\n- [ ] Sow\n").payload["progress"] == "1 of 2 checkboxes are already ticked"
    assert "progress" not in handed("- [ ] Sow\n").payload


def test_files_that_are_listed_for_reference_are_not_to_modify():
    report = "## File locations\n\nNew files:\n- `a/door.py` - oak\n\nLater ones (for reference only):\n- `a/roof.py`\n"
    assert [each["path"] for each in handed(report).payload["files_to_modify"]] == ["a/door.py"]


def test_the_changes_that_a_tree_marks_are_never_dropped():
    tree = "## Project structure\n\n```\nshed/\n├── door.py  # NEW - oak\n└── roof.py  # existing - tar it\n```\n"
    files = handed(tree, budget=1).payload["files_to_modify"]
    assert [each["details"] for each in files] == ["NEW - oak", "existing - tar it"]


def test_a_check_that_passed_is_no_task():
    table = "## Phase 1: Door\n\n### Review\n\n| Rule | Status |\n|-|-|\n| Oak only | PASS |\n"
    assert [each["action"] for each in handed(table).payload["must_do"]] == ["Door"]


def test_a_prohibition_keeps_the_label_that_makes_it_one_and_no_advice():
    found = handed("**Anti-pattern**: Nails in oak\n\nScrews are best; a hinge must not squeak.\n").payload
    assert [each["constraint"] for each in found["must_not"]] == ["Anti-pattern: Nails in oak"]
    assert found["guard_rails"] == ["Screws are best; a hinge must not squeak."]


def test_a_script_of_checks_keeps_the_lines_that_are_not_known_as_checks():
    script = "## Appendix\n\n```sh\nnpm run lint\nbash tools/check.sh\nnpm run schema\n```\n"
    assert handed(script, budget=1).payload["validation"] == [
        "Appendix: `npm run lint\nbash tools/check.sh\nnpm run schema`"
    ]


def test_late_tasks_get_details_as_early_ones_do():
    steps = "".join(f"  - Plank {{0}} gets coat {n} of the grey paint that is kept in the loft\n" for n in range(4))
    tasks = handed("".join(f"- [ ] Paint wall {n}\n" + steps.format(n) for n in range(20)), budget=900).payload[
        "must_do"
    ]
    assert all(each["details"].startswith("Plank") and each["details"].endswith("[…]") for each in tasks)


def test_a_test_report_gives_its_commit_and_what_it_did_not_try():
    report = "# QA\n\nCommit tested: `4be1f09`\n\n## 2. Frost\n\n**Not exercised.** It was June.\n"
    found = cogc.handoff(report, to="verification").payload
    assert (found["diff_ref"], found["coverage"]) == (
        "4be1f09",
        {"scenarios_not_covered": ["Frost: Not exercised. It was June."]},
    )


@pytest.mark.parametrize(
    "report",
    [
        "Do the following plan:\n\n# Plan: shed\n\n## 1. `a/door.py`, new hinge\n\nBrass.\n",
        "Build the following:\n\n# Shed\n\n## Changes\n\n### 1. `a/door.py`, new hinge\n\nBrass.\n",
        "# Shed\n\n## It squeaks\n\n**Fix**: `a/door.py`, new hinge\n",
    ],
)
def test_a_plan_without_a_section_for_tasks_still_has_them(report):
    (task,) = handed(report, budget=1).payload["must_do"]
    assert task["action"].endswith("`a/door.py`, new hinge")


def test_a_script_under_verification_is_kept_whatever_it_runs():
    found = handed("## Verification\n\n```bash\nshedctl doors --all\n```\n", budget=1).payload
    assert found["validation"] == ["`shedctl doors --all`"]


def test_every_row_of_a_table_of_files_passes():
    table = "## Files to modify\n\n| File | Change |\n|-|-|\n| `a/door.py` | New — oak |\n| `bin/publish` | Sign it |\n"
    result = handed(table, budget=1)
    assert result.payload["files_to_modify"][0]["action"] == "create" and "`bin/publish`: Sign it" in str(
        result.payload
    )


def test_numbered_changes_are_tasks_beside_one_that_asks_for_nothing():
    changes = "# Shed\n\n## Changes\n\n### 1. Door\n\nOak.\n\n### 2. No roof changes needed\n\nIt is dry.\n"
    assert [each["action"] for each in handed(changes).payload["must_do"]] == ["Door", "No roof changes needed"]


def test_a_task_with_two_files_has_no_one_file():
    (task,) = handed("## Phase 1: Door\n\n**File**: `a/door.py`\n\n**File**: `a/frame.py`\n").payload["must_do"]
    assert "file" not in task and "a/door.py" in task["details"] and "a/frame.py" in task["details"]


def test_a_decision_that_forbids_stays_a_decision_and_is_never_dropped():
    found = handed("## Decisions\n\nWarn about rot, don't halt.\n\nIf it rains, do not paint.\n", budget=1).payload
    assert found["decisions"] == {"Decisions": ["Warn about rot, don't halt.", "If it rains, do not paint."]}


@pytest.mark.parametrize(("box", "field"), [("x", "files_changed"), (" ", "files_to_modify")])
def test_the_files_of_a_plan_that_was_carried_out_are_changed(box, field):
    payload = handed(
        f"## Tasks\n\n- [x] Hang the door\n- [{box}] Paint it\n\n## Files\n\n- `a/door.py` (new)\n"
    ).payload
    assert [name for name in payload if name.startswith("files")] == [field]


def test_a_task_says_how_much_of_it_is_ticked():
    task = handed("## Phase 1: Door\n\n- [x] It opens\n- [ ] It shuts\n").payload["must_do"][0]
    assert task["progress"] == "1 of 2 checkboxes are already ticked"


def test_a_path_that_was_cut_from_a_task_stays_with_that_task():
    report = "## Task 1: Add a latch\n\nIt is iron.\n\nThe bolt lives in shed/bolt.py:12 and in shed/pin.py.\n"
    result = handed(report, budget=1)
    assert result.payload["must_do"][0]["mentions"] == ["shed/bolt.py:12", "shed/pin.py"]
    assert "other_paths" not in result.payload
    assert "mentions: shed/bolt.py:12, shed/pin.py" in handed(report + padding(5), budget=1, format="text").text


def test_the_sentence_that_names_new_files_is_never_dropped():
    said = "New files `shed/bolt.py`, `shed/pin.py`, one for each part."
    assert said in handed(f"## Task 1: Latch\n\n{said}\n", budget=1).text


def test_a_bug_keeps_its_fix():
    report = "## Bugs found\n\n### The door sticks\n\nIt rained.\n\n**Suggested fix** (narrow): plane its edge.\n"
    result = cogc.handoff(report, source="test", to="verification", budget=1)
    assert "plane its edge" in result.payload["regressions_found"][0]


def test_a_verdict_is_no_pattern_and_a_convention_no_file_to_modify():
    report = "## Conventions\n\nName them so:\n- Files: `a.py`, `b.py`\n\n## Review\n\n- Coding standards: ✓ met\n"
    payload = handed(report).payload
    assert [each["pattern"] for each in payload["patterns_to_follow"]] == ["Name them so: Files: `a.py`, `b.py`"]
    assert "files_to_modify" not in payload


def test_a_cut_list_and_dropped_sections_are_counted():
    risks = "".join(f"- Beam {n} may sag under the wet snow that gathers on the north side.\n" for n in range(40))
    locks = "".join(f"Lock {n} is opened by the key that hangs behind the kitchen door. " for n in range(6))
    report = f"## Risks\n\n{risks}- Low: dust\n\n## Security\n\n### Locks\n\n{locks}\n\n## Methodology\n\nI looked.\n"
    payload = handed(report, budget=300).payload
    assert payload["left_out"] == {"risks": f"{41 - len(payload['risks'])} more"} and "Lock 0" in str(payload["notes"])
    assert handed(report, budget=1).payload["left_out"] == {"risks": "41 more", "sections": ["2 more"]}


def test_a_whole_payload_says_nothing_is_left_out():
    assert "left_out" not in handed("## Tasks\n\n- Oil the hinge\n\n## Security\n\nThe door has a lock.\n").payload


def test_the_research_behind_a_plan_is_no_task():
    payload = handed("# Plan\n\n## Phase 0: Research\n\nOak lasts.\n\n## Phase 1: Roof\n\nAdd tiles.\n").payload
    assert [each["action"] for each in payload["must_do"]] == ["Roof"]


def test_what_was_not_tested_is_found_under_any_heading():
    report = "# QA\n\n## Addendum\n\nThe door shuts. The lock was **not** exercised live.\n"
    coverage = cogc.handoff(report, to="verification", source="test").payload["coverage"]
    assert coverage == {"scenarios_not_covered": ["Addendum: The door shuts. The lock was not exercised live."]}
