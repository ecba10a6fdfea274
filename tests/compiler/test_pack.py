import random

from cogc.compiler.pack import Section, Share, pack
from cogc.readers.units import Reading, Unit


class Words:
    name = "words"

    def count(self, text):
        return len(text.split())


class Lines:
    gap_cost = 0

    def render(self, kept):
        return "\n".join(section.show(index) for section, indices in kept.items() for index in indices)


def part(name, score, sizes):
    units = [Unit(0, 0, shown=" ".join([f"{name}{n}"] * size)) for n, size in enumerate(sizes)]
    return Section(Reading("", units), [score] * len(units))


def all_of(section):
    return [(section, index) for index in range(len(section.scores))]


def packed(sections, budget, *shares):
    return pack(sections, Lines(), budget, Words(), shares=shares)


def test_each_share_takes_its_fraction_of_what_is_left_and_the_rest_goes_by_score():
    first, second, rest = part("a", 0, [10] * 20), part("b", 0, [10] * 20), part("c", 9, [10] * 20)
    kept = packed([rest, second, first], 200, Share(all_of(first), 0.52), Share(all_of(second)[::-1], 0.52)).kept
    assert (kept[first], kept[second]) == (list(range(10)), list(range(15, 20)))
    assert len(kept[rest]) == 4


def test_a_unit_too_large_for_its_share_is_passed_over_and_unused_tokens_go_on():
    first, second = part("a", 0, [80, 5]), part("b", 0, [10] * 20)
    kept = packed([first, second], 100, Share(all_of(first), 0.5), Share(all_of(second), 1)).kept
    assert (kept[first], len(kept[second])) == ([1], 9)


def test_units_beyond_their_share_still_compete():
    first, rest = part("a", 5, [10] * 20), part("c", 1, [10] * 20)
    assert list(packed([first, rest], 100, Share(all_of(first), 0.2)).kept) == [first]


def test_a_limit_holds_although_the_budget_is_not_full():
    loud, quiet = part("a", 9, [9] * 6), part("b", 1, [9])
    kept = packed([loud, quiet], 100, Share(all_of(loud), limit=0.25)).kept
    assert (len(kept[loud]), kept[quiet]) == (2, [0])


def test_any_shares_fit_the_budget():
    for seed in range(200):
        rng = random.Random(seed)
        sections = [part(name, rng.random(), [rng.randint(1, 40) for _ in range(8)]) for name in "abc"]
        shares = [Share(all_of(each), rng.choice([0, 0.3, 1]), rng.choice([0.5, 1])) for each in sections]
        budget = rng.randint(1, 400)
        assert packed(sections, budget, *shares).tokens <= budget
