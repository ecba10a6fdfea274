import pytest

from cogc.errors import InputError
from cogc.evaluation.acceptance import Check
from cogc.evaluation.report import paired_interval


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        (Check(exact=("Oslo", "Christiania")), " **oslo**.\n", "Not Oslo"),
        (Check(exact="5"), "5.", ".5"),
        (Check(contains="3"), "It took 3, I think.", "30, 3.5, 1.3 or 3,000"),
        (Check(contains="O'Hare  airport"), "at O’Hare\nAirport", "O'Hare airports"),
        (Check(contains="北京"), "在北京举行", "在南京举行"),
        (Check(regex=r"^v\d+$"), "v12", "V12"),
        (Check(json={"a": {"ok": True}}), '```json\n{"a": {"ok": true, "n": 2}}\n```', '{"a": {"ok": 1}}'),
        (Check(json={"port": None}), '{"port": null}', "{}"),
        (Check(json={"port": 1}), '{"port": 1.0}', "port 1"),
        (Check(command="grep -q tide"), "high tide", "low water"),
        (Check(contains="tide", regex="high"), "high tide", "low tide"),
    ],
)
def test_checks_accept_and_refuse(check, right, wrong):
    assert check.accepts(right)
    assert not check.accepts(wrong)


def test_a_command_that_cannot_start_is_not_a_wrong_answer():
    with pytest.raises(InputError, match="could not be started"):
        Check(command="./missing-checker").accepts("anything")


def test_interval_is_near_the_plain_one_for_many_pairs_and_never_empty():
    pairs = [(True, False)] * 150 + [(False, True)] * 86 + [(True, True)] * 1364
    assert paired_interval(pairs) == pytest.approx((0.021, 0.059), abs=0.001)
    assert paired_interval([(True, True)] * 18) == pytest.approx((-0.098, 0.098))
