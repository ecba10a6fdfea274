from cogc.compiler.select import Candidate, select


def test_a_repeat_and_a_covered_value_add_little():
    candidates = [Candidate(1, 1.0, key="a"), Candidate(1, 0.9, key="a"), Candidate(1, 0.2), Candidate(1, 0.0)]
    assert select(candidates, 2, len) == [0, 2]
    covering = [Candidate(1, covers=(("x", 1.0),)), Candidate(1, covers=(("x", 0.9),))]
    assert select(covering, 2, len) == [0]


def test_a_candidate_comes_with_what_it_needs_or_not_at_all():
    candidates = [Candidate(1), Candidate(1, 9.0, needs=(0,)), Candidate(1, 1.0)]
    assert select(candidates, 2, len) == [0, 1]
    assert select(candidates, 1, len) == [2]


def test_one_bad_estimate_costs_only_its_own_candidate():
    real_costs = [500, 1, 1, 1, 1]
    candidates = [Candidate(1, 5.0 - number) for number in range(5)]
    assert select(candidates, 10, lambda chosen: sum(real_costs[index] for index in chosen)) == [1, 2, 3, 4]


def test_the_parts_of_an_offer_that_did_not_fit_may_be_taken_alone():
    real_costs = [9, 2, 0, 9]
    candidates = [Candidate(5, 9.0), Candidate(1, 1.0), Candidate(-2, 1e-9, needs=(0, 1)), Candidate(9, 0.1)]
    assert select(candidates, 10, lambda chosen: sum(real_costs[index] for index in chosen)) == [0]
