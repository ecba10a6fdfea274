"""What a sentence of a document asserts, so that it can be compared with those of other documents.

`relations.py` does the same for one speaker's successive statements, where the later one may replace the earlier.
"""

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from cogc.text.strings import word_set
from cogc.text.values import exact_values, is_number
from cogc.text.words import stems, words

# Words whose presence changes nothing. Prepositions are not among them: "before" is not "after".
_FILLER = word_set("a an the that just also very really currently please is are be do does")
# As stems; "t" is what is left of "n't".
_NEGATIONS = word_set("no not t never none nor neither without cannot unless except nobodi noth")
# Stems that narrow or doubt a claim, so that the sentence without them says something else.
_HEDGES = word_set(
    """rare seldom hard bare scarc almost near onli sometim former previous alleg suppos mayb perhap may might if
    until less fals wrong unlik fail stop refus"""
)
# Words pass over these, yet "depth > 5" is not "depth < 5", nor "C++" "C#", nor a ticked box an empty one.
_SYMBOL = re.compile(r"""\[[ xX]\]|!=|[^\w\s.,;:!'"`*/()\[\]…‘’“”–—。，、！；：（）「」-]""")
_CHINESE_NEGATION = re.compile("[不没未无非别勿禁]")
# "the retry limit is set to", read backwards from a value: the link, then the name of the thing.
_LINKING_WORDS = "is|are|was|were|to|at|of|be|now|still|set|equals|remains|must|should|will"
_LINK = re.compile(rf"(?:\s*+[:=]|\s++(?:{_LINKING_WORDS})\b|[是为]){{1,5}}+[\s`'\"*]*+\Z")
_BEFORE_NAME = re.compile(
    r"(?is).*(?:[,;:(，]|\b(?:the|an?|our|its|their|that|says?|sets?|but|and|with|has)\b(?<! of the)(?<! for the))"
)
# What differs between "1,200 seconds" and "1200s", which are one value.
_SPELLING = re.compile(r"[ ,]|\.0++(?![\d.])|(?<=[\d ]s)ec(?:ond)?s?\Z|(?<=min)(?:ute)?s?\Z")
_IS_SUBJECT = re.compile(r"[`'\"*]*+(?::|\s++(?:is|are|was|were|has|have|had|will|\w+ed)\b)")
# "Fixed a crash in a.py" and "Fixed a crash in b.py" are two events, and both happened.
_IS_EVENT = re.compile(r"[-*\s]*+[A-Z][a-z]+ed\b")
# What a claim is limited to: "in staging", "for paid users".
_SCOPE = re.compile(r"(?i)\b(?:for|in|on|under|per|when|during) (?:the |an? )?+([a-z]++(?: [a-z]++)?)")
# Values that are written as words, by sort. They can disagree as exact values do.
_COUNTS = {"two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7", "eight": "8", "nine": "9"}
_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_WORDED = re.compile(
    rf"""\b(?:(?P<number>{"|".join(_COUNTS)})(?![-\w])
    | (?P<date>{_MONTH}\ \d\d?|\d\d?\ {_MONTH}|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day)
    | (?P<switch>enabled|disabled) | (?P<truth>true|false))\b""",
    re.VERBOSE,
)
_PRONOUNS = word_set("it he she they i we you this there")


class Wording(NamedTuple):
    text: str
    stems: tuple[str, ...]
    values: tuple[str, ...]
    negations: int
    # Its symbols and hedges, which a repeat must share.
    shades: tuple[str, ...]


class Assertion(NamedTuple):
    """Two sentences disagree if they give different values to one thing."""

    thing: Hashable
    value: Hashable
    # Whether the thing has a name of several words, such as "retry limit". A bare "population" needs its heading.
    is_named: bool = False


def wording_of(text: str) -> Wording:
    own = _stems(text)
    negations = len(_NEGATIONS.intersection(own)) + (0 if text.isascii() else len(_CHINESE_NEGATION.findall(text)))
    shades = (*_SYMBOL.findall(text), *sorted(_HEDGES.intersection(own)))
    return Wording(text, own, tuple(exact_values(text)), negations, shades)


def assertion_of_truth(said: Wording) -> Iterator[Assertion]:
    """The sentence without its negations, and whether it is denied."""
    if len(said.stems) > 2:
        plain = _affirmed(said.text) if said.negations else said.stems
        yield Assertion((said.values, said.shades, plain), said.negations % 2)


def assertions_of_values(said: Wording) -> Iterator[Assertion]:
    """What the sentence gives each value to: the sentence with that value blanked, and the name before the value."""
    for value, sort, spelling in () if said.negations else _values(said):
        before, _, after = said.text.rpartition(value)
        if not before.strip(" -*") or _IS_SUBJECT.match(after):
            continue
        frame = _stems(f"{before} {after}")
        if len(frame) > 1 and not _IS_EVENT.match(before):
            yield Assertion((sort, frame), spelling)
        if link := _LINK.search(before, max(0, len(before) - 30)):
            lead = _BEFORE_NAME.match(before, 0, link.start())
            name = _stems(before[lead.end() if lead else 0 : link.start()])
            if name and name[0] not in _PRONOUNS:
                yield Assertion((sort, name, "name"), spelling, len(name) > 1)


def scope_of(said: Wording) -> set[str]:
    """The stems of the cases that a sentence is limited to, such as "staging"."""
    return set(_stems(" ".join(_SCOPE.findall(_WORDED.sub("0", said.text)))))


def _stems(text: str) -> tuple[str, ...]:
    return tuple(stems([word for word in words(text) if word not in _FILLER]))


def _affirmed(text: str) -> tuple[str, ...]:
    text = _CHINESE_NEGATION.sub("", text).replace("n’t", " ").replace("n't", " ")
    return tuple(stem for stem in _stems(text) if stem not in _NEGATIONS)


def _values(said: Wording) -> Iterator[tuple[str, str, str]]:
    """Each value of a sentence: as it is written, its sort, and one spelling for all ways to write it."""
    for value in dict.fromkeys(said.values):
        yield value, "number" if is_number(value) else "name", _SPELLING.sub("", value)
    for match in _WORDED.finditer(said.text):
        yield match[0], str(match.lastgroup), _COUNTS.get(match[0]) or " ".join(sorted(match[0].split()))
