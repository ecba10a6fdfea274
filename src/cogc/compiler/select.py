"""The one selector: coverage under a budget.

A candidate is worth what it adds to those already chosen, per token. Costs are estimates that guide the choice; the
caller's `measure` counts the real output, and has the last word.
"""

import bisect
import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

import msgspec

# What is left of a candidate's worth for each chosen one with the same key.
_REPEAT = 0.1
# Refills after measuring. Each wins back what the estimates overcharged, and later ones find little.
_ROUNDS = 4
# Over the budget by this share, some estimate was badly wrong, and it pays to look for which.
_FAR_OVER = 0.3


class Candidate(msgspec.Struct):
    """Something that could be shown. All references are indices into the list of candidates."""

    cost: int
    worth: float = 0.0
    needs: tuple[int, ...] = ()
    # Candidates with equal keys say the same thing.
    key: Hashable = None
    # Things to cover, such as exact values, each with what it is worth the first time.
    covers: tuple[tuple[Hashable, float], ...] = ()
    # The candidates that it touches in its source. Joining one saves a gap marker.
    beside: tuple[int, ...] = ()


def select(
    candidates: Sequence[Candidate],
    budget: int,
    measure: Callable[[list[int]], int],
    *,
    required: Sequence[int] = (),
    gap_cost: int = 0,
) -> list[int]:
    """The indices to show, sorted, such that `measure` of them is within budget.

    The required ones, and what they need, are returned even if they alone are over. What adds nothing is never chosen.
    """
    choice = _Choice(candidates, gap_cost)
    for index in required:
        choice.take(choice.unpaid(index), 0)
    fixed = len(choice.steps)
    room = budget - measure(choice.indices())
    for _ in range(_ROUNDS):
        if room <= 0 or not choice.fill(room):
            break
        room = budget - measure(choice.indices())
        if -room > _FAR_OVER * budget:
            choice.drop_culprit(fixed, lambda some: measure(some) > budget)
            room = budget - measure(choice.indices())
        while room < 0 and len(choice.steps) > fixed:
            while room < 0 and len(choice.steps) > fixed:
                room += choice.undo()
            room = budget - measure(choice.indices())
    return choice.indices()


class _Choice:
    """Lazy greedy search: a stale priority is recomputed only when it reaches the top of the heap."""

    def __init__(self, candidates: Sequence[Candidate], gap_cost: int) -> None:
        self.candidates = candidates
        self.gap_cost = gap_cost
        self.chosen: set[int] = set()
        self.said: Counter[Hashable] = Counter()
        self.covered: Counter[Hashable] = Counter()
        self.steps: list[tuple[list[int], int]] = []
        self.open = {index for index, each in enumerate(candidates) if each.worth > 0 or each.covers}
        self.needed_by = defaultdict(list)
        for index in self.open:
            for need in candidates[index].needs:
                self.needed_by[need].append(index)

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
            gain += each.worth if each.key is None else each.worth * _REPEAT ** self.said.get(each.key, 0)
            for thing, worth in each.covers:
                if not self.covered.get(thing):
                    gain += worth
            cost += each.cost + self.gap_cost
            for other in each.beside:
                if other in self.chosen or (other < member and other in group):
                    cost -= self.gap_cost
        cost = max(cost, 1)
        return gain / cost, cost, group

    def fill(self, room: int) -> bool:
        """Take the best offers while they fit. Returns whether any was taken."""
        before = len(self.steps)
        heap = [(-self.offer(index)[0], index) for index in self.open if self.candidates[index].cost <= room]
        heapq.heapify(heap)
        while heap and room > 0:
            _, index = heapq.heappop(heap)
            if index not in self.open or self.candidates[index].cost > room:
                continue
            rate, cost, group = self.offer(index)
            if rate <= 0 or cost > room:
                continue
            if heap and (-rate, index) > heap[0]:
                heapq.heappush(heap, (-rate, index))
                continue
            self.take(group, cost)
            room -= cost
            # Only these have become cheaper; every other priority can only have fallen.
            for member in group:
                for other in (*self.needed_by.get(member, ()), *self.candidates[member].beside):
                    if other in self.open:
                        heapq.heappush(heap, (-self.offer(other)[0], other))
        return len(self.steps) > before

    def take(self, group: list[int], cost: int) -> None:
        self.steps.append((group, cost))
        self.chosen.update(group)
        self.open.difference_update(group)
        self._count(group, 1)

    def undo(self) -> int:
        """Give up the latest step for good, and return what it was thought to cost."""
        group, cost = self.steps.pop()
        self.chosen.difference_update(group)
        # Only the offer that did not fit is given up. What came with it may still fit alone.
        self.open.update(index for index in group[1:] if self.candidates[index].worth > 0)
        self._count(group, -1)
        return cost

    def drop_culprit(self, fixed: int, is_over: Callable[[list[int]], bool]) -> None:
        """Give up the first step that goes over the budget. Those after it are undone too, but may be taken again."""

        def ends_over(last: int) -> bool:
            return is_over(sorted(index for group, _ in self.steps[: last + 1] for index in group))

        culprit = bisect.bisect_left(range(len(self.steps) - 1), True, fixed, key=ends_over)
        while len(self.steps) > culprit + 1:
            self.open.update(self.steps[-1][0])
            self.undo()
        self.undo()

    def _count(self, group: list[int], change: int) -> None:
        for member in group:
            each = self.candidates[member]
            self.said[each.key] += change
            for thing, _ in each.covers:
                self.covered[thing] += change
