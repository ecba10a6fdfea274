import pytest
from support.reports import DISCOVERY

import cogc
from cogc.handoffs.checks import check
from cogc.handoffs.stages import load_rules

RULES = load_rules({})
FIELDS = RULES.fields_of(RULES.transition("discovery", "implementation"))


def checks(report):
    return cogc.handoff(report, to="implementation").receipt.checks


@pytest.mark.parametrize("lost", ["must_do", "must_not", "null_handling", "guard_rails", "other_paths"])
def test_completeness_fails_when_a_field_is_lost(lost):
    payload = cogc.handoff(DISCOVERY, to="implementation").payload
    assert check(payload, [DISCOVERY], FIELDS, fits=True).passed
    del payload[lost]
    found = check(payload, [DISCOVERY], FIELDS, fits=True)
    assert not found.passed and found.missing


@pytest.mark.parametrize(
    ("report", "said", "missing"),
    [
        ("- [ ] Make the <div> a button", "Make the div a button", "open task, line 1: Make the <div> a button"),
        ("## Tasks\n- Add --saved", "Add saved", "must_do, line 2: Add --saved"),
        ("Then run `npm run lint`.", "Then run npm", "command, line 1: npm run lint"),
        ("```sh\n$ go test ./...\n```", "go", "command, line 2: go test ./..."),
        ("It is old. Do not oil it.", "Oil it.", "prohibition, line 1: Do not oil it."),
    ],
)
def test_completeness_reads_the_report_for_itself(report, said, missing):
    assert check({"notes": [said]}, [report], FIELDS, fits=True).missing == (missing,)
    assert checks(report).passed


def test_the_gate_fails_a_value_that_the_report_lacks():
    found = check({"notes": ["Use 103 workers."]}, ["Use 10<sup>3</sup> workers."], FIELDS, fits=True)
    assert not found.passed and found.invented == ("103",)


def test_rules_that_disagree_are_flagged():
    (flag,) = checks("## Constraints\n\n- Use npm.\n- Use pnpm.\n").ambiguous
    assert flag == "two rules disagree: Use npm. / Use pnpm."


def test_items_with_no_file_or_action_are_flagged():
    found = checks("## Tasks\n\n- Improve things\n- Cleanup\n- Oil the hinge in shed/door.py\n- Run `make lint`\n")
    assert found.passed
    assert found.not_actionable == ("must_do D1 names no file: Improve things", "must_do D2 names no action")


def test_dangling_words_and_two_values_are_flagged():
    report = "## Tasks\n\n- Fix it\n- Set max_retries = 3, see above\n\n## Constraints\n\n- `max_retries` is 5\n"
    flags = checks(report).ambiguous
    assert len(flags) == 3 and "'Fix it'" in flags[0] and "'see above'" in flags[1]
    assert flags[2] == "max_retries has more than one value: 3, 5"


def test_words_and_paths_that_are_only_scattered_about_are_missing():
    scattered = {"notes": ["Wind the yarn", "Set the clock in data.py"]}
    found = check(scattered, ["- [ ] Wind the clock\n\nSee a.py."], FIELDS, fits=True)
    assert found.missing == ("open task, line 1: Wind the clock", "path a.py")
