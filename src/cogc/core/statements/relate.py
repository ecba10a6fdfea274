"""How a later statement bears on an earlier one: it repeats, replaces or contradicts it, or leaves it alone."""

import re
from typing import Literal

from cogc.core.statements.spelling import Phrase, any_of, plain
from cogc.core.words import STOP_WORDS, stems, words

Relation = Literal["same", "update", "conflict", "unrelated"]

_NEGATIVE = Phrase(any_of("not, never, no, avoid, stop, hate, dislike, without, alone, off.limits, forbidden, banned"))
_CHANGE = Phrase(any_of("now, instead, anymore, no longer, actually, moved, switched, changed, going forward"))
_LIFTS = Phrase(
    any_of("you may, you can, feel free, forget, ignore, disregard, no longer, anymore, fine, ok to, allowed")
)
_FRAME = frozenset(
    words("always never please use prefer like leave alone edit touch may rule forget instead now live moved")
)


def _terms(sentence: str) -> frozenset[str]:
    return frozenset(
        stems(
            [
                w
                for w in words(plain(sentence.replace("`", "").replace('"', "")))
                if w not in STOP_WORDS and w not in _FRAME
            ]
        )
    )


def _home(sentence: str) -> bool:
    return re.search(r"^i (?:\w+ )?(?:live in|moved to) ", plain(sentence)) is not None


def topic(sentence: str) -> tuple[str, ...]:
    """Keys such that two statements that could be related share at least one."""
    return tuple(sorted(_terms(sentence) | ({"=home"} if _home(sentence) else set())))


def withdraws(later_sentence: str, earlier_rule: str) -> bool:
    """Whether a sentence lifts or replaces an earlier rule."""
    text = plain(later_sentence)
    return (_LIFTS.within(text) or "instead of" in text) and bool(_terms(later_sentence) & _terms(earlier_rule))


def relation(earlier: str, later: str) -> Relation:
    """What `later` does to `earlier`."""
    flipped = _NEGATIVE.within(plain(earlier)) != _NEGATIVE.within(plain(later))
    if _terms(earlier) == _terms(later) and not flipped:
        return "same"
    if withdraws(later, earlier):
        return "update"
    if _terms(earlier) == _terms(later) or (_home(earlier) and _home(later)):
        return "update" if _CHANGE.within(plain(later)) else "conflict"
    return "unrelated"
