import pytest
from support.reports import DISCOVERY, padding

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
        ("```sh\n$ go test ./...\n```", "go", "command, line 1: go test ./..."),
        ("It is old. Do not oil it.", "Oil it.", "prohibition, line 1: Do not oil it."),
    ],
)
def test_completeness_reads_the_report_for_itself(report, said, missing):
    assert missing in check({"notes": [said]}, [report], FIELDS, fits=True).missing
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


def test_a_payload_fails_without_a_section_that_it_refers_to_or_that_is_kept():
    report = "## Tasks\n\n- Hang it as in Option B\n\n## Option B\n\nUse brass.\n\n## Reproduction\n\nSlam the door.\n"
    assert check(
        {"must_do": [{"id": "D1", "action": "Hang it as in Option B"}]}, [report], FIELDS, fits=True
    ).missing == (
        "section that the payload refers to, line 5: Option B",
        "section, line 9: Reproduction",
    )


@pytest.mark.parametrize(
    ("pointer", "heading"),
    [
        ("see Sizes", "Sizes"),
        ("as §4 says", "4. Sizes"),
        ("by Option B", "Option B: oak"),
        ("see the appendix", "Appendix"),
    ],
)
def test_a_section_that_a_task_refers_to_comes_with_it(pointer, heading):
    report = f"## Tasks\n\n- Cut the door, {pointer}\n{padding(9)}\n## {heading}\n\nIt is tall. Cut to 2032 mm.\n"
    result = cogc.handoff(report, to="implementation", budget=1)
    assert "2032 mm" in result.text and "Shelf" not in result.text and not result.receipt.checks.missing


def test_a_cut_payload_fails_if_nothing_to_act_on_was_recognised():
    (missing,) = checks(padding(90)).missing
    assert missing.startswith("any of must_do") and checks(padding(2)).passed


def test_a_chain_of_references_is_followed_one_step():
    chain = "".join(f"## Plank {n}\n\nIt is {n}0 cm, see Plank {n + 1}.\n\n" for n in range(30))
    notes = cogc.handoff(f"- [ ] Cut it, see Plank 0\n\n{chain}", to="implementation", budget=1).payload["notes"]
    assert list(notes) == ["Plank 0"]
