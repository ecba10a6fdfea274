"""The folded lines that a new user turn asks about."""

import math
from collections import Counter, defaultdict

from cogc.compiler.engine import Engine
from cogc.compiler.select import select
from cogc.conversation.history import History
from cogc.conversation.lines import GAP_COST, Line, as_candidates, read_lines, show_lines
from cogc.conversation.messages import READABLE
from cogc.conversation.meter import Meter
from cogc.core.statements import is_rule
from cogc.core.words import terms

_OPENS, _CLOSES = "[cogc recall: lines of earlier turns, for reference only]", "[/cogc recall]"
_MOST_MESSAGES, _LONGEST_QUESTION = 12, 1000
# A term is telling if no more than this share of the folded messages has it, or no more than this many.
_TELLING_SHARE, _TELLING_COUNT = 0.05, 3
# A line is asked about if it has this share of the question's terms, weighted by rarity, and a telling one among them.
_ASKED = 0.3


class Finder:
    """An index of the folded messages, which grows with them."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._indexed, self._digest = 0, history.digests[0]

    def asked_about(self, question: str, folded: range, in_view: str) -> list[Line]:
        self._index(folded)
        wanted = dict.fromkeys(terms(question[:_LONGEST_QUESTION]))
        holders = {term: self._holders.get(term, []) for term in wanted}
        rarity = {term: math.log(1 + len(folded) / max(_TELLING_COUNT, len(held))) for term, held in holders.items()}
        most = max(_TELLING_COUNT, _TELLING_SHARE * len(folded))
        telling = {term for term, held in holders.items() if len(held) <= most}
        hits = Counter(index for term in wanted if term in telling for index in reversed(holders[term]))

        def is_asked(line: Line) -> bool:
            shared = sorted(wanted.keys() & terms(line.text))
            enough = sum(rarity[term] for term in shared) >= _ASKED * sum(rarity.values())
            return enough and not telling.isdisjoint(shared)

        indices = sorted(index for index, _ in hits.most_common(_MOST_MESSAGES))
        lines = [line for index in indices for line in read_lines(self._history.messages[index], index)]
        lines = [line for line in lines if is_asked(line) and line.text not in in_view]
        # A rule may have been withdrawn since. The checkpoint shows those that stand.
        return [line for line in lines if not (line.passage.voice == "user" and is_rule(line.text))]

    def _index(self, folded: range) -> None:
        digests = self._history.digests
        if self._indexed > folded.stop or digests[self._indexed] != self._digest:
            self._holders.clear()
            self._indexed = 0
        for index in range(max(self._indexed, folded.start), folded.stop):
            parts = self._history.messages[index].parts
            for term in set(terms("\n".join(part.text for part in parts if part.kind in READABLE))):
                self._holders[term].append(index)
        self._indexed, self._digest = folded.stop, digests[folded.stop]


def attachment(question: str, lines: list[Line], budget: int, engine: Engine) -> str:
    """The best of the lines within a budget, or an empty string."""
    candidates = as_candidates(lines, Meter(engine.tokenizer), 0)
    matches = engine.ranker.rank(question[:_LONGEST_QUESTION], [line.text for line in lines])
    for candidate, match in zip(candidates, matches, strict=False):
        candidate.worth = match**2

    def render(chosen: list[int]) -> str:
        return f"{_OPENS}\n{show_lines([lines[n] for n in chosen if n < len(lines)])}\n{_CLOSES}"

    chosen = select(candidates, budget, lambda some: engine.tokenizer.count(render(some)), gap_cost=GAP_COST)
    return render(chosen) if chosen else ""
