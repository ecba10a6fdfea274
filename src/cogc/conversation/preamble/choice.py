"""Choosing each tool's level within a budget, by its relevance to the task and by whether it has been used."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import NamedTuple

from cogc.compiler.plugins import Ranker
from cogc.compiler.select import Candidate, Quota, select
from cogc.conversation.preamble.levels import Level, Tool


class Weights(NamedTuple):
    """A tool's score is the chance that the task needs it, from 0 to 1."""

    # Any tool may be needed, since a task seldom has all the words of its tools.
    any_tool: float = 0.04
    # A server lists related tools together, so each passes this share of its match on to the next.
    neighbour: float = 0.6
    # The system text speaks of it, as a client's does of the tools that it cannot work without.
    mentioned: float = 0.5
    # What each further level adds to being declared, as a share of the squared score.
    brief: float = 0.3
    whole: float = 0.1


_WEIGHTS = Weights()
# So many of the best matches are declared even if the index of names must be cut for them.
_BEST_MATCHES = 3
# Only so many of the best tools are offered at more than bare, which keeps the work small for hundreds of tools.
_MOST_DETAILED = 60


class Choice:
    """Each level of each tool is a candidate for the selector, which costs what it adds to the level below."""

    def __init__(
        self, tools: Sequence[Tool], first: Sequence[str], scores: Sequence[float], count: Callable[[str], int]
    ) -> None:
        """The tools that are named `first` get the brief level, in their order, before anything else gets a token."""
        ranked = sorted(range(len(tools)), key=lambda number: -scores[number])
        leading = [number for name in first for number, tool in enumerate(tools) if tool.name == name]
        detailed = {*ranked[:_MOST_DETAILED], *leading}
        self._tools, self._candidates, self._steps = tools, list[Candidate](), list[tuple[int, Level]]()
        for number, (tool, score) in enumerate(zip(tools, scores, strict=True)):
            gains = (score, score, _WEIGHTS.brief * score**2, _WEIGHTS.whole * score**2)
            paid = 0
            for level in Level if number in detailed or tool.least > Level.BARE else (Level.NAMED, Level.BARE):
                size = count(tool.at(level) if level else f" {tool.name},")
                needs = (len(self._candidates) - 1,) if level else ()
                self._candidates.append(Candidate(max(0, size - paid), gains[level], needs))
                self._steps.append((number, level))
                paid = max(paid, size)
        place = {step: index for index, step in enumerate(self._steps)}
        # A request that declares no tool at all may be refused.
        self._required = [place[n, tool.least] for n, tool in enumerate(tools) if tool.least] or [
            place[[*leading, *ranked][0], Level.BARE]
        ]
        self._essential = [
            *(place[number, Level.BRIEF] for number in leading),
            *(place[number, Level.BARE] for number in ranked[:_BEST_MATCHES]),
            *(place[number, Level.NAMED] for number in ranked),
        ]

    @property
    def essential_tokens(self) -> int:
        """What the first tools, the best matches and every name take."""
        wanted = (*self._required, *self._essential)
        return self._cost({index - below for index in wanted for below in range(self._steps[index][1] + 1)})

    def levels(self, budget: int) -> list[Level | None]:
        """Each tool's level. It is None if not even its name fits."""
        quotas = [Quota(self._essential, reserved=1, limit=1)]
        levels: list[Level | None] = [None] * len(self._tools)
        for index in select(self._candidates, budget, self._cost, required=self._required, quotas=quotas):
            number, levels[number] = self._steps[index]
        return levels

    def _cost(self, chosen: Iterable[int]) -> int:
        return sum(self._candidates[index].cost for index in chosen)


def relevance(
    tools: Sequence[Tool], task: str, ranker: Ranker, *, likely: Container[str], mentioned: Container[str]
) -> list[float]:
    """Each tool's score: 1 if it is `likely`, and otherwise from its match for the task and those beside it."""
    matches = list(ranker.rank(task, [tool.text for tool in tools]))
    spread = list(matches)
    for order in (range(len(tools)), reversed(range(len(tools)))):
        carried = 0.0
        for number in order:
            carried = max(matches[number], _WEIGHTS.neighbour * carried)
            spread[number] = max(spread[number], carried)
    for number, tool in enumerate(tools):
        if tool.name in likely:
            spread[number] = 1
        elif tool.name in mentioned:
            spread[number] = min(1, spread[number] + _WEIGHTS.mentioned)
    return [max(_WEIGHTS.any_tool, score) for score in spread]
