"""The folded lines that a new user turn asks about."""

import math
import re
from collections import Counter, defaultdict

from cogc.compiler.plugins import Engine, Ranker
from cogc.compiler.select import select
from cogc.conversation.history import History
from cogc.conversation.lines import GAP_COST, Line, as_candidates, read_lines, show_lines
from cogc.conversation.messages import Readable
from cogc.conversation.meter import Meter
from cogc.conversation.worth import is_id, matches, value_worths
from cogc.language.statements import is_rule
from cogc.text.words import terms

_OPENS, _CLOSES = "[cogc recall: lines of earlier turns, for reference only]", "[/cogc recall]"
_MOST_MESSAGES, _LONGEST_QUESTION = 12, 1000
# A term is telling if no more than this share of the folded messages has it, or no more than this many.
_TELLING_SHARE, _TELLING_COUNT = 0.05, 8
# A line is asked about if it has this share of the question's terms, weighted by rarity, and a telling one among them.
_ASKED = 0.3
# "Yes, that one" needs the id of whatever was just described. It is attached if its worth, on the scale of `worth.py`,
# is at least the first figure. The best answer to a question is worth the second.
_LIKELY, _ANSWER = 3.5, 10
_QUESTION = re.compile(r"[?？]|\b(?:remind|recall|remember|earlier|before|again|tell me|show me)\b", re.IGNORECASE)


# A line, its own worth, and the values that it covers.
Found = tuple[Line, float, tuple[tuple[str, float], ...]]


class Finder:
    """An index of the folded messages, which grows with them."""

    def __init__(self, history: History, ranker: Ranker) -> None:
        self._history, self._ranker = history, ranker
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._indexed, self._digest = 0, history.digests[0]

    def asked_about(self, earlier: range, in_view: str) -> list[Found]:
        """Lines out of view that the newest message asks about, or that hold the ids of what it speaks of."""
        self._index(earlier)
        history = self._history
        wanted = dict.fromkeys(terms(history.task[:_LONGEST_QUESTION]))
        holders = {term: self._holders.get(term, []) for term in dict.fromkeys(terms(history.topic))}
        rarity = {term: math.log(1 + len(earlier) / max(_TELLING_COUNT, len(holders.get(term, ())))) for term in wanted}
        most = max(_TELLING_COUNT, _TELLING_SHARE * len(earlier))
        telling = {term for term, held in holders.items() if len(held) <= most}
        hits = Counter(
            index for term in holders if term in telling for index in holders[term][::-1] * (1 + (term in wanted))
        )

        def is_asked(line: Line) -> bool:
            shared = sorted(wanted.keys() & terms(line.text))
            enough = sum(rarity[term] for term in shared) >= _ASKED * sum(rarity.values())
            return enough and not telling.isdisjoint(shared)

        indices = sorted(index for index, _ in hits.most_common(_MOST_MESSAGES))
        lines = [line for index in indices for line in read_lines(history.messages[index], index)]
        # A rule may have been withdrawn since. The checkpoint shows those that stand.
        lines = [line for line in lines if not (line.passage.voice == "user" and is_rule(line.text))]
        matched = matches(history.topic, lines, self._ranker)
        values = value_worths(lines, matched, len(history))
        is_question = _QUESTION.search(history.task) is not None
        found = []
        for line, match in zip(lines, matched, strict=True):
            covers = tuple((v, values[v]) for v in dict.fromkeys(line.values) if is_id(v) and v not in in_view)
            is_new = line.text not in in_view and line.original not in in_view
            worth = _ANSWER * match**2 if is_question and is_new and is_asked(line) else 0.0
            if worth or (match and sum(each for _, each in covers) >= _LIKELY):
                found.append((line, worth, covers))
        return found

    def _index(self, folded: range) -> None:
        digests = self._history.digests
        if self._indexed > folded.stop or digests[self._indexed] != self._digest:
            self._holders.clear()
            self._indexed = 0
        for index in range(max(self._indexed, folded.start), folded.stop):
            parts = self._history.messages[index].parts
            for term in set(terms("\n".join(part.text for part in parts if isinstance(part, Readable)))):
                self._holders[term].append(index)
        self._indexed, self._digest = folded.stop, digests[folded.stop]


def attachment(found: list[Found], budget: int, engine: Engine) -> str:
    """The best of the lines within a budget, or an empty string."""
    lines = [line for line, _, _ in found]
    candidates = as_candidates(lines, Meter(engine.tokenizer), 0)
    for candidate, (_, worth, covers) in zip(candidates, found, strict=False):
        candidate.worth, candidate.covers = worth, covers

    def render(chosen: list[int]) -> str:
        return f"{_OPENS}\n{show_lines([lines[n] for n in chosen if n < len(lines)])}\n{_CLOSES}"

    chosen = select(candidates, budget, lambda some: engine.tokenizer.count(render(some)), gap_cost=GAP_COST)
    return render(chosen) if chosen else ""
