"""Choosing each tool's level within a budget, by its relevance to the task and by whether it has been used."""

from collections.abc import Callable, Collection, Container, Iterable, Sequence
from string import punctuation
from typing import NamedTuple

from msgspec.structs import replace

from cogc.compiler.plugins import LEXICAL, Ranker
from cogc.compiler.select import Candidate, Quota, select
from cogc.conversation.preamble.levels import Level, Tool
from cogc.text.words import terms


class Weights(NamedTuple):
    """A tool's score is the chance that the task needs it, from 0 to 1."""

    # The minimum score. Any tool may be needed, since a task seldom uses the words of all the tools that it needs.
    any_tool: float = 0.04
    # A server lists related tools together, so each passes this share of its match on to the next.
    neighbour: float = 0.6
    # The bonus for a tool that the system text names, since clients name the tools that they depend on.
    mentioned: float = 0.5
    # What the brief level adds to the bare one, as a share of the squared score, so that detail goes to likely tools.
    brief: float = 0.3
    # The same for what the whole level adds to the brief one.
    whole: float = 0.1


_WEIGHTS = Weights()
# This many of the best matches are declared even if the index of names must be cut for them.
_BEST_MATCHES = 3
# Beyond the `first` tools, only this many of the best can get a level above bare, which keeps the work small.
_MOST_DETAILED = 60


class Choice:
    """Picks each tool's level. Each level is a candidate for `select`, costing the tokens it adds to the one below."""

    def __init__(
        self, tools: Sequence[Tool], first: Sequence[str], scores: Sequence[float], count: Callable[[str], int]
    ) -> None:
        """The tools listed in `first` get the brief level, in that order, before other tools get any tokens."""
        ranked = sorted(range(len(tools)), key=lambda number: -scores[number])
        leading = [number for name in first for number, tool in enumerate(tools) if tool.name == name]
        detailed = {*ranked[:_MOST_DETAILED], *leading}
        self._tools, self._scores = tools, scores
        self._candidates, self._steps = list[Candidate](), list[tuple[int, Level]]()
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
        # A request that declares no tool at all may be refused, so the best tool is required if no other is.
        self._required = [place[n, tool.least] for n, tool in enumerate(tools) if tool.least] or [
            place[[*leading, *ranked][0], Level.BARE]
        ]
        self._essential = [
            *(place[number, Level.BRIEF] for number in leading),
            *(place[number, Level.BARE] for number in ranked[:_BEST_MATCHES] if scores[number] > _WEIGHTS.any_tool),
            *(place[number, Level.NAMED] for number in ranked),
        ]

    @property
    def essential_tokens(self) -> int:
        """The tokens of the required and `first` tools, the best matches, and every tool's name."""
        wanted = (*self._required, *self._essential)
        return self._cost({index - below for index in wanted for below in range(self._steps[index][1] + 1)})

    def levels(self, budget: int, *, fills: bool) -> list[Level | None]:
        """Each tool's level, or None if not even its name fits. `fills` lets tools with no match use what is left."""
        candidates = [
            each if fills or self._scores[number] > _WEIGHTS.any_tool else replace(each, score=0)
            for each, (number, _) in zip(self._candidates, self._steps, strict=True)
        ]
        quotas = [Quota(self._essential, reserved=1, limit=1)]
        levels: list[Level | None] = [None] * len(self._tools)
        for index in select(candidates, budget, self._cost, required=self._required, quotas=quotas):
            number, levels[number] = self._steps[index]
        return levels

    def _cost(self, chosen: Iterable[int]) -> int:
        return sum(self._candidates[index].cost for index in chosen)


def matches_for(task: str, tools: Sequence[Tool], ranker: Ranker, general: Collection[str]) -> list[float]:
    """How well each tool matches the task.

    The `general` tools, such as the shell and the file tools, serve most tasks. A long description shares a word with
    almost any task, and a false match distracts a small model and spoils the server's cache. So if there are general
    tools, only a tool's summary is matched, and it must match better than every general tool's.

    A task may need both, as in "edit the page, then check it in the browser". So a tool also matches if its name has
    one of the task's plain words that no general tool's definition has.
    """
    if not general:
        return list(ranker.rank(task, [tool.text for tool in tools]))
    matches = ranker.rank(task, [tool.summary for tool in tools])
    bar = max((match for tool, match in zip(tools, matches, strict=True) if tool.name in general), default=0)
    served = {term for tool in tools if tool.name in general for term in terms(tool.text)}
    words = (word.strip(punctuation) for word in task.split())
    others = " ".join(word for word in words if word.isalpha() and served.isdisjoint(terms(word)))
    by_name = LEXICAL.rank(others, [tool.name for tool in tools])
    return [max(named, match) if named or match > bar else 0 for named, match in zip(by_name, matches, strict=True)]


def relevance(
    tools: Sequence[Tool], matches: Sequence[float], *, likely: Container[str], mentioned: Container[str]
) -> list[float]:
    """Each tool's score: 1 if it is `likely`, or else from its match, its neighbours' and being `mentioned`."""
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
