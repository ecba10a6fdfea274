"""The selector that every front end uses: a greedy search for the best coverage within a budget.

The required candidates come first, then each quota's reserved part in order, and then whatever adds the most score
per token. Costs are estimates that guide the choice; the caller's `measure` counts the real output, and decides.
"""

import bisect
import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial

import msgspec

# A candidate's score is multiplied by this once for each chosen candidate with the same key.
_REPEAT = 0.1
# The most rounds of filling and measuring. Each uses the tokens that the last overestimated; later ones find few.
_ROUNDS = 4
# If the text is over the budget by this share, an estimate was badly wrong, and `drop_culprit` looks for it.
_FAR_OVER = 0.3


class Candidate(msgspec.Struct):
    """Something that could be shown. All references are indices into the list of candidates."""

    cost: int
    score: float = 0.0
    needs: tuple[int, ...] = ()
    # Candidates with equal keys say the same thing.
    key: Hashable = None
    # Things to cover, such as exact values, each with the score that it adds the first time.
    covers: tuple[tuple[Hashable, float], ...] = ()
    # The candidates that it touches in its source. Joining one saves a gap marker.
    beside: tuple[int, ...] = ()


class Quota(msgspec.Struct):
    """Candidates, best first, and the fractions of the budget that `pack.Share` describes."""

    members: Sequence[int]
    reserved: float
    limit: float


def select(
    candidates: Sequence[Candidate],
    budget: int,
    measure: Callable[[list[int]], int],
    *,
    required: Sequence[int] = (),
    quotas: Sequence[Quota] = (),
    gap_cost: int = 0,
) -> list[int]:
    """The indices to show, sorted, such that `measure` of them is within budget.

    The required ones, and what they need, are returned even if they alone are over. Outside a quota's reserved part,
    a candidate that adds no score is never chosen.
    """
    choice = _Choice(candidates, gap_cost)
    for index in required:
        choice.take(choice.unpaid(index), 0)
    free = budget - measure(choice.indices())
    for quota in quotas:
        if quota.limit < 1:
            choice.limit(quota.members, int(quota.limit * free))
    for quota in quotas:
        if quota.reserved:
            ceiling = budget - int((1 - quota.reserved) * (budget - measure(choice.indices())))
            _fill(choice, partial(choice.take_in_order, quota.members), ceiling, measure)
    _fill(choice, choice.take_best, budget, measure)
    return choice.indices()


def _fill(choice: "_Choice", take: Callable[[int], None], budget: int, measure: Callable[[list[int]], int]) -> None:
    """Take by the estimates, measure, undo the latest steps while over the budget, and try again with what is left.

    What was chosen before the call stays.
    """
    fixed = len(choice.steps)
    free = budget - measure(choice.indices())
    for _ in range(_ROUNDS):
        before = len(choice.steps)
        if free > 0:
            take(free)
        if len(choice.steps) == before:
            break
        free = budget - measure(choice.indices())
        if -free > _FAR_OVER * budget:
            choice.drop_culprit(fixed, lambda some: measure(some) > budget)
            free = budget - measure(choice.indices())
        while free < 0 and len(choice.steps) > fixed:
            while free < 0 and len(choice.steps) > fixed:
                free += choice.undo()
            free = budget - measure(choice.indices())
    choice.given_up.clear()


class _Choice:
    """Lazy greedy search: a stale priority is recomputed only when it reaches the top of the heap."""

    def __init__(self, candidates: Sequence[Candidate], gap_cost: int) -> None:
        self.candidates = candidates
        self.gap_cost = gap_cost
        self.chosen: set[int] = set()
        self.said: Counter[Hashable] = Counter()
        self.covered: Counter[Hashable] = Counter()
        self.steps: list[tuple[list[int], int]] = []
        self.scored = {index for index, each in enumerate(candidates) if each.score > 0 or each.covers}
        # The candidates that proved too large when they were measured.
        self.given_up: set[int] = set()
        self.limits: list[tuple[set[int], int]] = []
        self.needed_by = defaultdict(list)
        for index in self.scored:
            for need in candidates[index].needs:
                self.needed_by[need].append(index)

    def limit(self, members: Sequence[int], tokens: int) -> None:
        self.limits.append((set(members), tokens))

    def is_open(self, index: int) -> bool:
        return index not in self.chosen and index not in self.given_up

    def is_within_limits(self, group: list[int]) -> bool:
        for members, tokens in self.limits:
            if not members.isdisjoint(group):
                shown = members.intersection([*self.chosen, *group])
                if sum(self.candidates[index].cost for index in shown) > tokens:
                    return False
        return True

    def indices(self) -> list[int]:
        return sorted(self.chosen)

    def unpaid(self, index: int) -> list[int]:
        """A candidate and all that it needs, less what is already chosen."""
        group = [] if index in self.chosen else [index]
        for member in group:
            group += [n for n in self.candidates[member].needs if n not in self.chosen and n not in group]
        return group

    def offer(self, index: int) -> tuple[float, int, list[int]]:
        """Gain per token, cost, and the group that would be taken."""
        group = self.unpaid(index)
        gain, cost = 0.0, 0
        for member in group:
            each = self.candidates[member]
            gain += each.score if each.key is None else each.score * _REPEAT ** self.said.get(each.key, 0)
            for thing, score in each.covers:
                if not self.covered.get(thing):
                    gain += score
            cost += each.cost + self.gap_cost
            for other in each.beside:
                if other in self.chosen or (other < member and other in group):
                    cost -= self.gap_cost
        cost = max(cost, 1)
        return gain / cost, cost, group

    def take_in_order(self, indices: Sequence[int], free: int) -> None:
        """Take each of these that fits, whatever its score."""
        for index in filter(self.is_open, indices):
            _, cost, group = self.offer(index)
            if cost <= free and self.is_within_limits(group):
                self.take(group, cost)
                free -= cost

    def take_best(self, free: int) -> None:
        """Take the offers with the most gain per token while they fit."""
        affordable = (index for index in self.scored if self.candidates[index].cost <= free)
        heap = [(-self.offer(index)[0], index) for index in filter(self.is_open, affordable)]
        heapq.heapify(heap)
        while heap and free > 0:
            _, index = heapq.heappop(heap)
            if self.candidates[index].cost > free or not self.is_open(index):
                continue
            rate, cost, group = self.offer(index)
            if rate <= 0 or cost > free:
                continue
            if heap and (-rate, index) > heap[0]:
                heapq.heappush(heap, (-rate, index))
                continue
            if not self.is_within_limits(group):
                continue
            self.take(group, cost)
            free -= cost
            # Only these have become cheaper; every other priority can only have fallen.
            for member in group:
                for other in (*self.needed_by.get(member, ()), *self.candidates[member].beside):
                    if other in self.scored and self.is_open(other):
                        heapq.heappush(heap, (-self.offer(other)[0], other))

    def take(self, group: list[int], cost: int) -> None:
        self.steps.append((group, cost))
        self.chosen.update(group)
        self._count(group, 1)

    def undo(self) -> int:
        """Give up the latest step, and return its estimated cost. What it needed may still be taken alone."""
        group, cost = self.steps.pop()
        self.chosen.difference_update(group)
        self.given_up.add(group[0])
        self._count(group, -1)
        return cost

    def drop_culprit(self, fixed: int, is_over: Callable[[list[int]], bool]) -> None:
        """Give up the first step that goes over the budget. Those after it are undone too, but may be taken again."""

        def ends_over(last: int) -> bool:
            return is_over(sorted(index for group, _ in self.steps[: last + 1] for index in group))

        culprit = bisect.bisect_left(range(len(self.steps) - 1), True, fixed, key=ends_over)
        while len(self.steps) > culprit + 1:
            later = self.steps[-1][0][0]
            self.undo()
            self.given_up.remove(later)
        self.undo()

    def _count(self, group: list[int], change: int) -> None:
        for member in group:
            each = self.candidates[member]
            self.said[each.key] += change
            for thing, _ in each.covers:
                self.covered[thing] += change
