"""A payload says what its report says, in the report's words, and claims nothing more."""

import pytest
from support.reports import padding

import cogc


def handed(report, **options):
    result = cogc.handoff(report, to="implementation", **options)
    assert not result.receipt.checks.missing and not result.receipt.checks.invented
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
@pytest.mark.parametrize("command", ["cargo test -p shed", "npm run typecheck", "./scripts/check-doors.sh"])
def test_a_validating_command_is_never_dropped(place, command):
    assert command in handed(place.format(command) + "\n" + padding(5), budget=1).text


def test_the_sentence_that_says_what_to_change_is_never_dropped():
    report = "## Task 1: Door\n\nThe door is oak.\n\nReplace the hinge with a brass one.\n\nOak is heavy.\n"
    details = handed(report, budget=1).payload["must_do"][0]["details"]
    assert details == "[…] Replace the hinge with a brass one."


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
