"""Sentences that say the same thing, and sentences that disagree."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import NamedTuple

from cogc.compiler.pack import Kept
from cogc.compiler.sections import DocumentSection, Place
from cogc.compiler.sources import Criticality, may_be_reply
from cogc.language.statements.parse import Sentence
from cogc.language.statements.relations import relation
from cogc.readers.code.blocks import CodeReading
from cogc.readers.prose import ChatReading
from cogc.text.words import terms

# A sentence repeats a longer one if it only omits words, up to this share of them.
_MOST_ADDED = 0.2
_MOST_ADDED_TO_REDUNDANT = 0.6
# Each sentence is compared with at most this many others, which keeps the work linear.
_COMPARED = 20
# More values than this for one thing are a series of records, not a disagreement.
_MOST_SIDES = 4
_LONGEST_CLAIM = 400
# In logs and data a differing value is no disagreement, so text that is not prose is compared only up to this many
# units. Code never is.
_LONGEST_NOTE = 12


class _Claim(NamedTuple):
    place: Place
    said: Sentence
    # The title and the headings that it stands under. "He won." means one thing under each.
    context: tuple[str, ...]


def settle(offered: Kept, protected: Sequence[DocumentSection]) -> list[list[Place]]:
    """Merge each near duplicate into its best wording, and return the groups of units that conflict."""
    places = [(each, index) for each in protected for index in range(len(each.scores))]
    for each, indices in offered.items():
        if isinstance(each, DocumentSection) and _is_text(each):
            places += [(each, index) for index in indices]
    claims = [_claim(place) for place in places if len(place[0].show(place[1])) <= _LONGEST_CLAIM]
    conflicts = _conflicts(_merge([claim for claim in claims if claim.said.stems]))
    order = {place: number for number, place in enumerate(places)}
    return [sorted(sides, key=order.__getitem__) for sides in conflicts]


def _is_text(section: DocumentSection) -> bool:
    reading = section.reading
    return reading.flowing or (len(section.scores) <= _LONGEST_NOTE and not isinstance(reading, CodeReading))


def _claim(place: Place) -> _Claim:
    section, index = place
    context = tuple(section.show(need) for need in section.reading.units[index].needs)
    if speaker := section.document.source.speaker:
        context += (speaker, section.document.source.time)
    return _Claim(place, Sentence(section.show(index)), context)


def _merge(claims: Sequence[_Claim]) -> list[_Claim]:
    """The claims that stay. Of near duplicates the strongest class wins, then the fullest wording; the rest score 0."""
    kept = []
    blocks: dict[Hashable, list[_Claim]] = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: (claim.place[0].document.level, -len(claim.said.stems))):
        scored, index = claim.place
        if not _stands_alone(scored, index):
            kept.append(claim)
            continue
        # Added words seldom change both ends of a sentence. Exact values keep one template's sentences apart.
        stems = claim.said.stems
        keys = [(claim.said.exact_values, ends) for ends in dict.fromkeys((stems[:2], stems[-2:]))]
        fuller = next((other for key in keys for other in blocks[key][-_COMPARED:] if _repeats(claim, other)), None)
        if fuller is None or scored.document.level.protected:
            kept.append(claim)
            for key in keys:
                blocks[key].append(claim)
            continue
        into, at = fuller.place
        into.also_in[at] = (*into.also_in.get(at, ()), *scored.document.ids)
        into.scores[at], scored.scores[index] = max(into.scores[at], scored.scores[index]), 0.0
    return kept


def _stands_alone(section: DocumentSection, index: int) -> bool:
    """Whether a unit means the same wherever it stands. A short reply does not, nor does one field of a record."""
    if isinstance(section.reading, ChatReading):
        return not may_be_reply(section.show(index))
    return section.reading.flowing or len(section.scores) == 1


def _repeats(claim: _Claim, fuller: _Claim) -> bool:
    """Whether `claim` is `fuller` with a few words left out. No word may differ, as that could reverse the sense."""
    said, other = claim.said, fuller.said
    redundant = claim.place[0].document.level is Criticality.C4
    if len(said.stems) < (1 - (_MOST_ADDED_TO_REDUNDANT if redundant else _MOST_ADDED)) * len(other.stems):
        return False
    remaining = iter(other.stems)
    if claim.context not in ((), fuller.context) or not all(stem in remaining for stem in said.stems):
        return False
    return (said.negations, said.shades) == (other.negations, other.shades)


def _conflicts(claims: Sequence[_Claim]) -> list[list[Place]]:
    about: dict[Hashable, dict[Hashable, _Claim]] = defaultdict(dict)
    for claim in claims:
        for each in claim.said.assertions():
            about[each.is_named or claim.context, each.thing].setdefault(each.value, claim)
    groups: list[list[Place]] = []
    taken: set[Place] = set()
    for sides in about.values():
        places = [claim.place for claim in sides.values()]
        are_apart = 1 < len({section for section, _ in places}) == len(places) <= _MOST_SIDES
        if (
            are_apart
            and taken.isdisjoint(places)
            and all(_are_of_one_thing(*pair) for pair in combinations(sides.values(), 2))
        ):
            groups.append(places)
            taken.update(places)
    return groups


def _are_of_one_thing(one: _Claim, other: _Claim) -> bool:
    """Whether two claims contradict each other, and neither their folders nor their headings tell them apart.

    A limit "in staging" and another "in production" can both hold, and so can a port under "Redis" and one under
    "PostgreSQL". Headings that share the claims' topic, such as "Retry policy" and "Retry notes", count as the same.
    """
    headings = [set(terms(" ".join(claim.context))) for claim in (one, other)]
    is_their_topic = bool(headings[0].intersection(headings[1], one.said.stems, other.said.stems))
    return (
        _are_nested(_whereabouts(one), _whereabouts(other))
        and not _are_of_two_records(one, other)
        and (is_their_topic or _are_nested(*headings))
        and relation(one.said.text, other.said.text) in ("conflict", "update")
    )


def _are_of_two_records(one: _Claim, other: _Claim) -> bool:
    """Whether both are a later field of records that open with different values, as two invoices' totals are."""
    names, openings = set[tuple[str, str]](), set[str]()
    for section, index in (one.place, other.place):
        before = section.reading.text[: section.reading.units[index].end].strip()
        first, last = before.partition("\n")[0], before.rpartition("\n")[2]
        if first == last or ": " not in first or ": " not in last:
            return False
        # A record has each field once, while a chat's first speaker speaks again.
        opener = first.partition(": ")[0]
        if f"\n{opener}: " in section.reading.text.lstrip():
            return False
        names.add((opener, last.partition(": ")[0]))
        openings.add(first.strip())
    return len(names) == 1 and len(openings) == 2


def _are_nested(one: set[str], other: set[str]) -> bool:
    return one <= other or other <= one


def _whereabouts(claim: _Claim) -> set[str]:
    """The folders of a claim's file. A file of settings or data is about itself, so its own name counts too."""
    section = claim.place[0]
    parts = str(section.document.source.metadata.get("path", "")).split("/")
    return set(parts[:-1] if section.reading.flowing else parts) - {""}
