"""Signals of a chat: who speaks, and what the turns around a turn say."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from cogc.compiler.relevance.passages import Passage
from cogc.compiler.relevance.query import Matches, Query
from cogc.compiler.relevance.questions import is_personal, own_voice
from cogc.compiler.relevance.weights import Signals
from cogc.readers.chat import USER_ROLES, Turn, moment
from cogc.text.bm25 import scaled

# How much of a match is left one turn further along.
_FADE = 0.75
# A pause of more than this many minutes starts a new thread.
_PAUSE = 60
# A turn's voice shows in its opening, and its question at its end.
_OPENING, _ENDING = 400, 150


def turn_signals(passages: Sequence[Passage], scores: Sequence[float], matches: Matches) -> Signals:
    """The signals of the passages that are turns, given how well each passage matches the task."""
    query, turns = matches.query, [passage.turn for passage in passages]
    joined = [False, *(_in_one_thread(*pair) for pair in pairwise(turns))]
    strong = [score**2 for score in scores]
    down, up = _faded(strong, joined), _faded(strong[::-1], [False, *joined[:0:-1]])[::-1]
    bodies = [passage.body if passage.turn else "" for passage in passages]
    asking = [score if "?" in body[-_ENDING:] else 0.0 for score, body in zip(scores, bodies, strict=True)]
    depths = accumulate(joined[1:], lambda depth, join: depth + 1 if join else 0, initial=0)
    speakers = [turn.speaker if turn else "" for turn in turns]
    meant = _meant_speakers(set(speakers), query)
    return {
        "spelling": matches.spelling([n for n, turn in enumerate(turns) if turn]),
        "thread": scaled([*(before + after for before, after in zip(down, up, strict=True)), 1.0])[:-1],
        "opens a thread": [1 / (1 + depth / 3) for depth in depths],
        "answers a match": [asking[n - 1] if join else 0.0 for n, join in enumerate(joined)],
        "speaker is meant": [speaker in meant for speaker in speakers],
        "tells": [own_voice(body[:_OPENING]) for body in bodies],
    }


def _meant_speakers(speakers: set[str], query: Query) -> set[str]:
    """The speakers whom the task names, by any part of their name. Failing that, "I" means the user."""
    named = {each for each in speakers if not query.terms.keys().isdisjoint(query.language.terms(each))}
    return named or ({each for each in speakers if each.lower() in USER_ROLES} if is_personal(query.text) else set())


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
