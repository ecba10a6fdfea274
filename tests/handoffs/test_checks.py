import pytest
from support.reports import DISCOVERY

import cogc
from cogc.handoffs import handoff


def checks(report):
    return cogc.handoff(report, to="implementation").receipt.checks


@pytest.mark.parametrize("lost", ["must_do", "must_not", "api_contract", "null_handling", "guard_rails"])
def test_completeness_fails_when_a_field_is_lost(lost, monkeypatch):
    shown = handoff.fields_shown
    monkeypatch.setattr(handoff, "fields_shown", lambda *given: {k: v for k, v in shown(*given).items() if k != lost})
    found = checks(DISCOVERY)
    assert not found.passed and found.missing[0].startswith(lost)


def test_completeness_fails_when_routing_loses_an_open_task(monkeypatch):
    monkeypatch.setattr(handoff, "route", lambda *given: [])
    assert checks("- [ ] Wind the clock").missing == ("open task, line 1: Wind the clock",)


def test_items_with_no_file_or_action_are_flagged():
    found = checks("## Tasks\n\n- Improve things\n- Cleanup\n- Oil the hinge in shed/door.py\n- Run `make lint`\n")
    assert found.passed
    assert found.not_actionable == ("must_do D1 names no file: Improve things", "must_do D2 names no action")


def test_dangling_words_and_two_values_are_flagged():
    report = "## Tasks\n\n- Fix it\n- Set max_retries = 3, see above\n\n## Constraints\n\n- `max_retries` is 5\n"
    flags = checks(report).ambiguous
    assert len(flags) == 3 and "'Fix it'" in flags[0] and "'see above'" in flags[1]
    assert flags[2] == "max_retries has more than one value: 3, 5"


def test_words_and_paths_that_are_only_scattered_about_are_missing(monkeypatch):
    scattered = {"notes": ["Wind the yarn", "Set the clock in data.py"]}
    monkeypatch.setattr(handoff._Draft, "payload", lambda *given: scattered | {"from": "discovery"})
    assert checks("- [ ] Wind the clock\n\nSee a.py.").missing == ("open task, line 1: Wind the clock", "path a.py")
