"""Sentences that say the same thing, and sentences that disagree."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from cogc.compiler.pack import Kept
from cogc.compiler.sections import DocumentSection, Place
from cogc.compiler.sources import Criticality
from cogc.readers.code.blocks import CodeReading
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
# A sentence repeats a longer one when it is that one less at most this share of its words; more if marked redundant.
_MOST_ADDED, _MOST_ADDED_TO_REDUNDANT = 0.2, 0.6
# Each sentence is compared with at most this many others, which keeps the work linear.
_COMPARED = 20
# More values than this for one thing are a series of records, not a disagreement.
_MOST_SIDES = 4
_LONGEST_CLAIM = 400
# In logs, code and data a differing value is no disagreement, so only notes of up to this many lines are compared.
_LONGEST_NOTE = 12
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


class _Claim(NamedTuple):
    place: Place
    text: str
    stems: tuple[str, ...]
    values: tuple[str, ...]
    negations: int
    # Its symbols and hedges, which a repeat must share.
    shades: tuple[str, ...]
    # The title or heading that it stands under. "He won." means one thing under each.
    context: tuple[str, ...]


def settle(offered: Kept, protected: Sequence[DocumentSection]) -> list[list[Place]]:
    """Fold each near duplicate into its best wording, and return the groups of units that conflict."""
    places = [(each, index) for each in protected for index in range(len(each.worths))]
    for each, indices in offered.items():
        if isinstance(each, DocumentSection) and _is_text(each):
            places += [(each, index) for index in indices]
    claims = [_claim(place) for place in places if len(place[0].show(place[1])) <= _LONGEST_CLAIM]
    conflicts = _conflicts(_fold([claim for claim in claims if claim.stems]))
    order = {place: number for number, place in enumerate(places)}
    return [sorted(sides, key=order.__getitem__) for sides in conflicts]


def _is_text(section: DocumentSection) -> bool:
    reading = section.reading
    return reading.flowing or (len(section.worths) <= _LONGEST_NOTE and not isinstance(reading, CodeReading))


def _claim(place: Place) -> _Claim:
    scored, index = place
    text = scored.show(index)
    context = tuple(scored.show(need) for need in scored.reading.units[index].needs)
    own = _stems(text)
    negations = len(_NEGATIONS.intersection(own)) + (0 if text.isascii() else len(_CHINESE_NEGATION.findall(text)))
    shades = (*_SYMBOL.findall(text), *sorted(_HEDGES.intersection(own)))
    return _Claim(place, text, own, tuple(exact_values(text)), negations, shades, context)


def _stems(text: str) -> tuple[str, ...]:
    return tuple(stems([word for word in words(text) if word not in _FILLER]))


def _affirmed(text: str) -> tuple[str, ...]:
    text = _CHINESE_NEGATION.sub("", text).replace("n’t", " ").replace("n't", " ")
    return tuple(stem for stem in _stems(text) if stem not in _NEGATIONS)


def _fold(claims: Sequence[_Claim]) -> list[_Claim]:
    """The claims that no other repeats. The strongest class wins, then the fullest wording."""
    kept = []
    blocks: dict[Hashable, list[_Claim]] = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: (claim.place[0].document.level, -len(claim.stems))):
        scored, index = claim.place
        # Added words seldom change both ends of a sentence.
        keys = [(claim.values, claim.negations, ends) for ends in dict.fromkeys((claim.stems[:2], claim.stems[-2:]))]
        fuller = next((other for key in keys for other in blocks[key][-_COMPARED:] if _repeats(claim, other)), None)
        if fuller is None or scored.document.level.protected:
            kept.append(claim)
            for key in keys:
                blocks[key].append(claim)
            continue
        into, at = fuller.place
        into.also_in[at] = (*into.also_in.get(at, ()), *scored.document.ids)
        into.worths[at], scored.worths[index] = max(into.worths[at], scored.worths[index]), 0.0
    return kept


def _repeats(claim: _Claim, fuller: _Claim) -> bool:
    """Whether a claim is another with some words left out. A word swapped for another may reverse the sense."""
    if claim.context not in ((), fuller.context) or claim.shades != fuller.shades:
        return False
    redundant = claim.place[0].document.level is Criticality.C4
    if len(claim.stems) < (1 - (_MOST_ADDED_TO_REDUNDANT if redundant else _MOST_ADDED)) * len(fuller.stems):
        return False
    remaining = iter(fuller.stems)
    return all(stem in remaining for stem in claim.stems)


def _conflicts(claims: Sequence[_Claim]) -> list[list[Place]]:
    about: dict[Hashable, dict[Hashable, _Claim]] = defaultdict(dict)
    denied = any(claim.negations for claim in claims)
    for claim in claims:
        for thing, value in _assertions(claim, denied):
            about[thing].setdefault(value, claim)
    groups: list[list[Place]] = []
    taken: set[Place] = set()
    for sides in about.values():
        places = [claim.place for claim in sides.values()]
        apart = len({scored for scored, _ in places}) == len(places)
        if 1 < len(places) <= _MOST_SIDES and apart and taken.isdisjoint(places) and _share_scope(sides.values()):
            groups.append(places)
            taken.update(places)
    return groups


def _share_scope(claims: Iterable[_Claim]) -> bool:
    """Whether claims could be about one case. A limit "in staging" and another "in production" can both hold."""
    scopes = [set(_stems(" ".join(_SCOPE.findall(_WORDED.sub("0", claim.text))))) for claim in claims]
    return all(one <= other or other <= one for one, other in combinations(scopes, 2))


def _values(claim: _Claim) -> Iterator[tuple[str, str, str]]:
    """Each value of a claim: as it is written, its sort, and one spelling for all ways to write it."""
    for value in dict.fromkeys(claim.values):
        yield value, "number" if is_number(value) else "name", _SPELLING.sub("", value)
    for match in _WORDED.finditer(claim.text):
        yield match[0], str(match.lastgroup), _COUNTS.get(match[0]) or " ".join(sorted(match[0].split()))


def _assertions(claim: _Claim, denied: bool) -> Iterator[tuple[Hashable, Hashable]]:
    """What a claim gives a value to, and the value: the sentence with one value blanked, or the name before it."""
    if denied and len(claim.stems) > 2:
        plain = _affirmed(claim.text) if claim.negations else claim.stems
        yield (claim.context, claim.values, claim.shades, plain), claim.negations % 2
    for value, sort, said in () if claim.negations else _values(claim):
        before, _, after = claim.text.rpartition(value)
        if not before.strip(" -*") or _IS_SUBJECT.match(after):
            continue
        frame = _stems(f"{before} {after}")
        if len(frame) > 1 and not _IS_EVENT.match(before):
            yield (claim.context, sort, frame), said
        if link := _LINK.search(before, max(0, len(before) - 30)):
            lead = _BEFORE_NAME.match(before, 0, link.start())
            name = _stems(before[lead.end() if lead else 0 : link.start()])
            # A bare "population" under two titles is two things; "retry limit" is most likely one.
            if name and name[0] not in ("it", "he", "she", "they", "i", "we", "you", "this", "there"):
                yield (len(name) > 1 or claim.context, sort, name, "name"), said
