"""How likely each passage is to hold something that the task needs."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate, compress, pairwise
from operator import add

from cogc.compiler.plugins import LEXICAL, Ranker
from cogc.compiler.relevance.chains import Chains
from cogc.compiler.relevance.passages import split
from cogc.compiler.relevance.query import Matches, Query, names
from cogc.compiler.relevance.weights import PASSAGE, TIES, TURN, Signals, chances
from cogc.compiler.sources import Criticality, Document, Source
from cogc.readers.chat import USER_ROLES, Turn, moment
from cogc.text.bm25 import rarity, scaled

_CLASS = {Criticality.C2: 1.0, Criticality.C4: -1.0}
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me)\b|我")
_WANTS_LATEST = re.compile(r"\b(?:latest|newest|current(?:ly)?|now|recent(?:ly)?|still|today)\b|最新|目前|现在", re.I)
# How many times more recency counts when the task asks for what is current.
_LATEST = 4
# Names are followed again from the passages that the first round raised, which finds a chain's third link.
_ROUNDS = 2
# How strongly the best of the passages that have a term is favoured over the others.
_BEST_HOLDER = 5
_MOST_NAMES = 20
# How much of a match is left one turn further along.
_FADE = 0.75
# A pause of more than this many minutes starts a new thread.
_PAUSE = 60
# A turn's voice shows in its opening, and its question at its end.
_OPENING, _ENDING = 400, 150


class Survey:
    """The passages of some documents, their signals for a task, and the chances that those add up to.

    A chance is from 0, for a passage with no tie to the task, to 1 for the likeliest. If nothing matches, all passages
    stand a chance.
    """

    def __init__(self, documents: Sequence[Document], task: str, ranker: Ranker) -> None:
        self.passages = passages = split(documents)
        texts = [passage.searched for passage in passages]
        self.query = Query(task, texts)
        self.matches = Matches(texts, self.query)
        self.chains = Chains(passages, self.matches)
        self._scores = self.matches.bm25()
        self.signals: Signals = {"match": self._scores, **self._leanings(documents)}
        if ranker is not LEXICAL and texts:
            self.signals["meaning"] = self._scores = list(ranker.rank(task, texts))
        if any(passage.turn for passage in passages):
            self.signals |= self._turn_signals()
        if has_documents := not all(passage.turn for passage in passages):
            self.signals |= self._document_signals()
        # The weights in `TURN` use no signal of a chain, so the turns' chances stay the same in every round.
        turns = self._chances(of_turns=True)
        # `direct` is the chances before any name was followed.
        self.direct = self.chances = scaled(list(map(add, turns, self._chances(of_turns=False))))
        for _ in range(_ROUNDS if has_documents else 0):
            self.signals |= self.chains.signals(self.chances)
            self.chances = scaled(list(map(add, turns, self._chances(of_turns=False))))
        self.matched = any(self._scores)
        if self.matched:
            ties = [[value >= TIES[name] for value in values] for name, values in self.signals.items() if name in TIES]
            self.chances = [chance if any(own) else 0.0 for chance, *own in zip(self.chances, *ties, strict=True)]

    def _chances(self, *, of_turns: bool) -> list[float]:
        """The chance that each passage is needed, for one group: chat turns, or all others. Those outside it get 0.

        The chances are rescaled, so that the highest equals the group's best match with the query.
        """
        wanted = [(passage.turn is not None) == of_turns for passage in self.passages]
        if not any(wanted):
            return [0.0] * len(wanted)
        own = chances(self.signals, TURN if of_turns else PASSAGE)
        scale = max(TIES["match"], *compress(self._scores, wanted)) / max(compress(own, wanted))
        return [chance * scale if is_wanted else 0.0 for chance, is_wanted in zip(own, wanted, strict=True)]

    def _leanings(self, documents: Sequence[Document]) -> Signals:
        """A passage's class, and its recency: by a time in the metadata if there is one, else by the sources' order."""
        ranks = {each.id: rank for rank, each in enumerate(sorted(documents, key=lambda each: _time(each.source)))}
        weight = _LATEST if _WANTS_LATEST.search(self.query.text) else 1
        return {
            "recent": [weight * ranks[each.document.id] / len(ranks) for each in self.passages],
            "class": [_CLASS.get(each.document.level, 0.0) for each in self.passages],
        }

    def _document_signals(self) -> Signals:
        query, titles = self.query, self.chains.titles
        named: dict[str, float] = {}
        for title in dict.fromkeys(titles):
            own = query.language.terms(title)
            shared = [self.matches.rarities.get(term, 0) for term in own if term in query.terms]
            # The share is cubed, since half a name is mostly someone else's.
            named[title] = (len(shared) / max(1, len(own))) ** 3 * math.sqrt(sum(shared))
        found = [title for title in named if title and f" {title} " in query.spaced]
        # A task about "The Night Ferry" does not quote the title "Night".
        quoted = {title for title in found if sum(f" {title} " in f" {other} " for other in found) == 1}
        holds_name = [0.0] * len(titles)
        for name in names(query.text)[:_MOST_NAMES]:
            for number in (holders := self.matches.index.holders(query.phrase(name))):
                holds_name[number] = max(holds_name[number], (1 if " " in name else 0.5) / len(holders))
        # Each term is divided among the passages that have it. So each part of a task has a passage that stands for it.
        shares, weights = [0.0] * len(titles), [math.exp(_BEST_HOLDER * score) for score in self._scores]
        for holders in self.matches.holders:
            total = len(self.matches.holders) * sum(weights[number] for number in holders)
            for number in holders:
                shares[number] += weights[number] / total
        return {
            "best for a term": shares,
            "has the task's name": holds_name,
            "untitled match": [0.0 if title else score for score, title in zip(self._scores, titles, strict=True)],
            "title is named": scaled([named[title] for title in titles]),
            "title is quoted": [title in quoted for title in titles],
        }

    def _turn_signals(self) -> Signals:
        """The signals of a chat: who speaks, and what the turns around a turn say."""
        query, turns = self.query, [passage.turn for passage in self.passages]
        joined = [False, *(_in_one_thread(*pair) for pair in pairwise(turns))]
        strong = [score**2 for score in self._scores]
        down, up = _faded(strong, joined), _faded(strong[::-1], [False, *joined[:0:-1]])[::-1]
        bodies = [passage.body if passage.turn else "" for passage in self.passages]
        asking = [score if "?" in body[-_ENDING:] else 0.0 for score, body in zip(self._scores, bodies, strict=True)]
        depths = accumulate(joined[1:], lambda depth, join: depth + 1 if join else 0, initial=0)
        # The task names a speaker by any part of their name. Failing that, "I" means the user.
        speakers = [turn.speaker if turn else "" for turn in turns]
        meant = {each for each in set(speakers) if not query.terms.keys().isdisjoint(query.language.terms(each))}
        if not meant and _FIRST_PERSON.search(query.text):
            meant = {each for each in set(speakers) if each.lower() in USER_ROLES}
        spelling = [0.0] * len(turns)
        spoken = {n: self.matches.index.spaced(n) for n, turn in enumerate(turns) if turn}
        for piece in query.pieces():
            holders = [number for number, text in spoken.items() if piece in text]
            weight = rarity(len(holders), len(spoken))
            for number in holders:
                spelling[number] += weight
        return {
            "spelling": scaled(spelling),
            "thread": scaled([*(before + after for before, after in zip(down, up, strict=True)), 1.0])[:-1],
            "opens a thread": [1 / (1 + depth / 3) for depth in depths],
            "answers a match": [asking[n - 1] if join else 0.0 for n, join in enumerate(joined)],
            "speaker is meant": [speaker in meant for speaker in speakers],
            "tells": [_own_voice(body[:_OPENING]) if body else 0.0 for body in bodies],
        }


def _time(source: Source) -> tuple[float, str]:
    """A key that sorts seconds since 1970 as numbers, and a time that opens with its year as text."""
    if (stamp := source.time).replace(".", "", 1).isdecimal():
        return float(stamp), ""
    return 0, stamp if stamp[:4].isdecimal() else ""


def _own_voice(text: str) -> float:
    """Near 1 for a speaker who tells of themselves, and near 0 for one who talks to or about others."""
    text = f" {text}"
    own = sum([text.count(word) for word in (" I ", " I'", " I’", " my ", " My ", " me ", "我")])
    return own / (own + 2 * text.count(" you") + 1)


def _in_one_thread(before: Turn | None, after: Turn | None) -> bool:
    if not before or not after:
        return False
    (day, minute), (next_day, next_minute) = moment(before.time), moment(after.time)
    return day == next_day and abs(next_minute - minute) <= _PAUSE


def _faded(scores: Sequence[float], joined: Sequence[bool]) -> list[float]:
    """For each turn, the sum of the earlier scores in its thread, less the further back they are."""
    sums, carried = [], 0.0
    for score, join in zip(scores, joined, strict=True):
        sums.append(carried if join else 0.0)
        carried = (sums[-1] + score) * _FADE
    return sums
