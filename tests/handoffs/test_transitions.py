"""Every field of the four payloads."""

import json

import pytest
from support.reports import DISCOVERY, IMPLEMENTATION, TEST

import cogc

FILES_CHANGED = [
    {"path": "library/loans/service.py", "changes": "Added renewal", "net_lines": 30},
    {"path": "library/web/routes.py", "changes": "registered the route (+6 lines)", "net_lines": 6},
]


def fields(result):
    assert result.receipt.checks.passed
    frame = ("title", "progress", "notes", "left_out", "expandable")
    return {name: value for name, value in result.payload.items() if name not in frame}


def test_discovery_to_implementation():
    result = cogc.handoff(DISCOVERY, to="implementation")
    assert fields(result) == {
        "from": "discovery",
        "to": "implementation",
        "summary": "Members cannot renew a loan online. The desk already can, through the same service.",
        "must_do": [
            {"id": "D1", "action": "Ask the desk team whether the old form is still used"},
            {
                "id": "MD-1",
                "action": "Add a renew method to the loan service",
                "file": "library/loans/service.py",
                "lines": "41-100",
                "details": "Move the due date on by 21 days. `def renew(self, loan_id):\n"
                "    return self.repository.extend(loan_id, days=21)`",
            },
            {
                "id": "MD-2",
                "action": "Route the request",
                "file": "library/web/routes.py",
                "lines": "289",
                "details": "Register the handler in `library/web/routes.py` at ~L289.",
            },
            {
                "id": "MD-3",
                "action": "Show the button",
                "file": "web/src/LoanRow.tsx",
                "lines": "57",
                "details": "Put it beside the due date in `web/src/LoanRow.tsx:57`.",
            },
        ],
        "must_not": [
            {"id": "MN-1", "constraint": "Do not change the fines table", "reason": "Billing reads it every night"},
            {"id": "N2", "constraint": "Never renew a reserved book", "reason": "another member is waiting for it."},
        ],
        "files_to_modify": [
            {"path": "library/loans/service.py", "action": "modify", "target_lines": "41-100"},
            {"path": "library/loans/errors.py", "action": "create"},
        ],
        "api_contract": {
            "POST /loans/{id}/renew": [
                '`{ "due_on": "2031-03-04", "renewals_left": 1 }`',
                "`due_on` — Type: date; Required: yes",
                "`summary` — Type: string; Required: no",
            ]
        },
        "patterns_to_follow": [
            {
                "pattern": "Raise domain errors as `library/holds/service.py:18` does",
                "example_file": "library/holds/service.py:18",
            }
        ],
        "null_handling": [
            "`renewals_left` is omitted for staff loans",
            "Alternatives Considered: […] If `due_on` is null, treat the loan as returned.",
        ],
        "guard_rails": ["At most 2 renewals a loan"],
        "risks": ["Two renewals at once — Severity: High; Mitigation: Lock the row"],
        "other_paths": ["legacy/desk/renew_form.py"],
    }
    assert result.payload["notes"]["13. Office Trivia"] == ["The first catalogue was kept on cards."]
    for left in ("followed each call", "31 hits", "nightly job", "graph TD", "Does the desk", "crowds", "Slow query"):
        assert left not in str(result.payload)


def test_implementation_to_test():
    result = cogc.handoff(IMPLEMENTATION, to="test")
    assert fields(result) == {
        "from": "implementation",
        "to": "test",
        "files_changed": FILES_CHANGED,
        "methods_added": ["`LoanService.renew(loan_id: int) -> Loan`"],
        "behavior_added": ["A renewal moves the due date on by 21 days"],
        "edge_cases": ["A third renewal is refused with 409"],
        "test_patterns": {
            "framework": "pytest 8",
            "existing_test_file": "tests/loans/test_service.py",
            "mock_setup": "`FakeClock` fixes today's date",
        },
        "acceptance_criteria": ["[x] The new date is shown at once", "[ ] A reserved book cannot be renewed"],
        "test_command": "uv run pytest tests/loans -q",
        "known_issues": ["The date is formatted in English only"],
        "validation": ["`uv run mypy library\nuv run pytest tests/loans -q`", "Diff: `main...renew-loans`"],
        "not_done": ["Risks: High: the row lock is untested under load"],
    }
    for left in ("desk form", "command object", "opening hours"):
        assert left not in str(result.payload)


def test_implementation_to_verification():
    result = cogc.handoff(IMPLEMENTATION, to="verification")
    assert fields(result) == {
        "from": "implementation",
        "to": "verification",
        "requirement_summary": "Members renew a loan from their account page.",
        "contract_checklist": [
            {"item": "The new date is shown at once", "status": "pass"},
            {"item": "A reserved book cannot be renewed", "status": "open"},
            {"item": "Response has `due_on`", "status": "pass"},
            {"item": "Response has `renewals_left`", "status": "fail"},
        ],
        "must_not_checklist": [{"item": "The fines table is untouched", "status": "pass"}],
        "files_changed": FILES_CHANGED,
        "compile_command": "uv run mypy library",
        "test_command": "uv run pytest tests/loans -q",
        "diff_ref": "main...renew-loans",
        "known_issues": ["The date is formatted in English only"],
        "risks": ["High: the row lock is untested under load"],
        "confidence": 85,
        "validation": ["`uv run mypy library\nuv run pytest tests/loans -q`"],
    }
    assert "may wrap" not in str(result.payload)


def test_test_to_verification():
    result = cogc.handoff(TEST, to="verification")
    assert fields(result) == {
        "from": "test",
        "to": "verification",
        "tests_created": [
            {"file": "tests/loans/test_renew.py", "tests": 9, "passing": 8, "failing": 1},
            {
                "file": "web/src/LoanRow.test.tsx",
                "tests": 3,
                "passing": 3,
                "failing": 0,
                "details": "3 tests, all passing",
            },
        ],
        "coverage": {
            "scenarios_covered": ["First renewal", "Third renewal refused"],
            "scenarios_not_covered": ["Two renewals at once"],
            "reason": "SQLite cannot lock a single row.",
        },
        "test_run_result": "11 passed, 1 failed in 2.4 s",
        "regressions_found": ["Returning a renewed book charges a fine, in `library/fines/rules.py:77`"],
    }
    assert "frozen" not in str(result.payload) and "assert" not in str(result.payload)


def test_two_stages_hand_to_one_and_what_both_say_passes_once():
    known = "\n## Known Issues\n\n- The date is formatted in English only.\n"
    result = cogc.handoff([IMPLEMENTATION, TEST + known], to="verification")
    assert result.payload["from"] == "implementation+test"
    assert result.payload["confidence"] == 85 and len(result.payload["tests_created"]) == 2
    assert str(result.payload).count("English only") == 1
    assert [result.expand(handle) for handle in result.receipt.handles] == [IMPLEMENTATION, TEST + known]


def story(heading):
    told = (f"I traced part {n} of the shed and compared what I found there with the drawings." for n in range(80))
    return f"## {heading}\n\n" + "\n\n".join(told) + "\n\n"


@pytest.mark.parametrize(
    "report",
    ["- [ ] Sow", "Done.", "## Method\nI looked.\n## Tasks\n- Oil a/door.py\n", DISCOVERY, IMPLEMENTATION, TEST],
)
def test_text_is_never_larger_than_its_report_and_json_is_always_json(report, count):
    result = cogc.handoff(report, to="verification", format="text")
    assert count(result.text) == result.receipt.payload_tokens <= count(report)
    result = cogc.handoff(report, to="verification")
    assert json.loads(result.text) == result.payload


def test_json_gives_up_lesser_details_to_be_no_larger_than_its_report(count):
    walls = "".join(f"The paint on wall {n} of the shed is dry. " for n in range(20))
    report = f"## Tasks\n- Oil a/door.py\n## Paint\n{walls}"
    result = cogc.handoff(report, to="implementation")
    assert count(result.text) <= count(report) and "wall 0" in result.text and result.receipt.checks.passed


@pytest.mark.parametrize(
    ("to", "report", "field"),
    [
        ("implementation", "## How I looked\n### Step 1: Compare the doors\nBoth shut at 21:00.", "notes"),
        ("implementation", "## Suspects\n1. Rust\n2. A loose pin\n3. Split wood on the frame at 21:00", "notes"),
        ("verification", "## Future work\n### Phase 2\n- A lock that shuts at 21:00", "not_done"),
        ("verification", "## Next steps\n- A lock that shuts at 21:00", "not_done"),
        ("verification", "## Rate limiting\n- One knock a minute after 21:00", "notes"),
        ("verification", "## Files modified\n```\n✅ a/door.py (shuts at 21:00)\n```", "files_changed"),
    ],
)
def test_a_field_claims_no_more_than_the_report_says(to, report, field):
    payload = cogc.handoff(f"# Shed\n{report}", to=to).payload
    assert [name for name, value in payload.items() if "21:00" in str(value)] == [field]


def test_a_long_report_gives_json_and_a_task_that_was_cut_has_a_handle():
    result = cogc.handoff(story("Task 1: Hang the door").replace("\n", "\r"), to="implementation")
    assert json.loads(result.text) == result.payload
    assert "part 79" in result.expand(result.payload["must_do"][0]["more"])


@pytest.mark.parametrize("source", ["implementation", "test"])
@pytest.mark.parametrize(
    "section",
    [
        "## What I changed\n\n- `a/door.py`: it shuts at 21:00",
        "## Not done\n\n- Nothing locks it at 21:00",
        "## Known issues\n\n- Nothing locks it at 21:00",
        "## Odds and ends\n\nThe paint is dry on all four walls. The check at 21:00 still fails.",
        "## Runs\n\n| Case | Outcome |\n|-|-|\n| Noon | ✅ |\n| Dusk | ✅ |\n| 21:00 | ❌ |",
        "## Runs\n\n| Case | Status | Who |\n|-|-|-|\n| Noon | Fixed | Al |\n| 21:00 | Outstanding | Al |",
        "## Was offen bleibt\n\nDas Schloss klemmt um 21:00.",
    ],
)
def test_narrative_does_not_push_out_what_a_verifier_needs(section, source):
    report = f"# Report\n\n{story('How it went')}{story('And then')}{section}\n"
    assert "21:00" in cogc.handoff(report, to="verification", source=source, budget=200).text


def test_every_section_gets_its_opening_and_a_list_comes_before_prose():
    planks = "".join(f"- The plank on side {n} of the shed was compared with the drawings.\n" for n in range(3))
    notes = cogc.handoff(f"{story('Dawn')}## Noon\n\n{planks}\n{story('Dusk')}", to="test", budget=170).payload["notes"]
    assert list(notes) == ["Dawn", "Noon", "Dusk"] and len(notes["Noon"]) == 3 > len(notes["Dawn"])


@pytest.mark.parametrize(
    ("columns", "cells"),
    [("Change needed", "A new hinge"), ("Action", "Modify"), ("Recommendation", "Split it in two")],
)
def test_a_file_that_a_table_says_to_change_is_a_file_to_modify(columns, cells):
    table = f"| Part | Where | {columns} |\n|-|-|-|\n| Door | `a/door.py` | {cells} |\n| Roof | `a/roof.py` | None |\n"
    for heading in ("Survey", "Key findings", "Tasks"):
        files = cogc.handoff(f"## {heading}\n\n{table}", to="implementation", budget=1).payload["files_to_modify"]
        assert [each["path"] for each in files] == ["a/door.py"]
