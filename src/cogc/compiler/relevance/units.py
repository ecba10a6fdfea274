"""From passages to units: which documents are read, and what each of their units is worth."""

import math
import re
from bisect import bisect
from collections import Counter
from collections.abc import Hashable, Sequence

from cogc.compiler.pack import cut_oversized
from cogc.compiler.plugins import LEXICAL, Engine
from cogc.compiler.relevance.query import Matches, Signals, combine, weighed
from cogc.compiler.relevance.survey import Survey
from cogc.compiler.sections import DocumentSection, Place
from cogc.compiler.shrink import unit_worths
from cogc.compiler.sources import Criticality
from cogc.readers.detect import read
from cogc.readers.units import Focus, Reading
from cogc.readers.weights import holding, needles

WEIGHTS = {
    "match": 1.5,
    "coverage": 1.0,
    "opens": 0.5,  # a passage's first sentence says what it is about
    "beside a match": 0.25,
    "answer": 1.5,  # it has a date for "when", a number for "how many"
    "bridge": 1.5,  # it names what another likely passage is about
    "length": 0.25,  # or the shortest sentences would always be the best buy
    "rule": 0.5,  # outside a user's own words a rule is not protected, but it is worth knowing
}
# A turn is one utterance, so the differences between its sentences count for less.
_WITHIN_A_TURN = 0.25
# A passage's chance is shared among its sentences. One with a sentence that stands out among all gets a little more.
_STANDS_OUT = 0.3
# Sentences further than this from any sign of relevance would be padding, unless the task names their passage.
_REACH, _NAMED = 2, 0.5
# So would lines and records below this share of their document's best.
_FAINT = 0.06
_DIGITS = re.compile(r"\d+")
_SHORT_DOCUMENT = 12
# "Order 1217" names a record if so few have that number. It is then worth more than the best passage.
_SHORTEST_ID, _MOST_NAMED, _NAMED_RECORD = 3, 3, 2.0
# Passages are read until they could fill the budget three times, at four characters a token, and a few more.
_READ_A_TOKEN, _READ_ANYWAY = 12, 8000
# A label and two gap markers.
_AROUND_A_UNIT = 24
_FULL_LENGTH = 300
# Only a nudge rests on this, so the words that bind are enough, with no parse of the sentence.
_BINDS = re.compile(r"(?:[Mm]ust|Never|Always|Do not|Don't|shall) |必须|禁止|不得")


def score_units(survey: Survey, focus: Focus, engine: Engine, *, everything: bool) -> list[DocumentSection]:
    by_document: dict[str, list[int]] = {}
    for number in range(len(survey.passages)) if everything else _likeliest(survey, focus.budget):
        by_document.setdefault(survey.passages[number].document.source.id, []).append(number)
    scored: list[DocumentSection] = []
    members: dict[int, list[Place]] = {}
    for numbers in by_document.values():
        document = survey.passages[numbers[0]].document
        reading = read(document.text, focus, path=str(document.source.metadata.get("path", document.source.id)))
        cut_oversized(reading, max(focus.budget - _AROUND_A_UNIT, 8), engine.tokenizer)
        scored.append(each := DocumentSection(document, reading, [0.0] * len(reading.units)))
        if reading.flowing:
            members |= _members(each, numbers, survey)
        else:
            chance = max(survey.chances[number] for number in numbers)
            each.worths = _score_records(chance, reading, focus.query if survey.matched else "", focus.budget, engine)
    _score_sentences(members, survey, engine)
    return scored


def _likeliest(survey: Survey, budget: int) -> list[int]:
    found, room = [], _READ_A_TOKEN * budget + _READ_ANYWAY
    for number in sorted(range(len(survey.passages)), key=lambda number: -survey.chances[number]):
        if room <= 0 or not survey.chances[number]:
            break
        found.append(number)
        # One huge log must not use up the room with its own passages.
        passage = survey.passages[number]
        room -= (passage.end - passage.start) // (1 + len(passage.document.text) // (_READ_A_TOKEN * budget * 4))
    return sorted(found)


def _score_records(chance: float, reading: Reading, query: str, budget: int, engine: Engine) -> list[float]:
    """A reader's own worths, on the scale of a passage of a few sentences."""
    worths = unit_worths(reading, query, budget, engine)
    best = max(worths, default=0.0)
    if query and len(worths) > _SHORT_DOCUMENT:
        shapes: Counter[Hashable] = Counter()
        for index in sorted((n for n, worth in enumerate(worths) if worth), key=lambda n: -worths[n]):
            unit = reading.units[index]
            shapes[shape := _DIGITS.sub("", reading.show(unit)) if unit.key is None else unit.key] += 1
            # Lines that differ only in their numbers must not crowd out the other documents.
            is_padding = worths[index] < _FAINT * best or (unit.key is not None and shapes[shape] > 1)
            worths[index] *= (not is_padding) / shapes[shape] ** 3
    named = _named_records(reading, query)
    return [named.get(n, chance * worth / (2 * max(1.0, best))) for n, worth in enumerate(worths)]


def _named_records(reading: Reading, query: str) -> dict[int, float]:
    """The few units that hold an id from the task. One word in a large document does little for its chance."""
    ids = [needle for needle in needles(query) if len(needle) >= _SHORTEST_ID and _DIGITS.search(needle)]
    texts = [reading.show(unit)[:_FULL_LENGTH].lower() for unit in reading.units] if ids else []
    few = [found for each in ids if len(found := holding(each, texts)) <= _MOST_NAMED < len(texts)]
    return {index: _NAMED_RECORD / len(found) for found in few for index in found}


def _members(scored: DocumentSection, numbers: Sequence[int], survey: Survey) -> dict[int, list[Place]]:
    """The units of each of these passages, less its title or heading, which comes with what stands under it."""
    starts = [survey.passages[number].start for number in numbers]
    members: dict[int, list[Place]] = {}
    units = scored.reading.units
    needed = {need for unit in units for need in unit.needs}
    for index, unit in enumerate(units):
        number = numbers[max(0, bisect(starts, unit.start) - 1)]
        passage = survey.passages[number]
        if passage.start <= unit.start < passage.end and not (index in needed and unit.start == passage.start):
            members.setdefault(number, []).append((scored, index))
    return members


def _score_sentences(members: dict[int, list[Place]], survey: Survey, engine: Engine) -> None:
    texts = [scored.show(index) for places in members.values() for scored, index in places]
    owners = [number for number, places in members.items() for _ in places]
    signals = _signals(texts, owners, survey, engine)
    appeals = combine(signals, WEIGHTS)
    signs = weighed({name: signals[name] for name in ("match", "bridge", "answer") if name in signals}, WEIGHTS)
    start = 0
    for number, places in members.items():
        is_turn, end = survey.threads.turns[number], start + len(places)
        own = [appeal ** (_WITHIN_A_TURN if is_turn else 1) for appeal in appeals[start:end]]
        scale = survey.chances[number] * max(own) ** _STANDS_OUT / sum(own)
        preferred = survey.passages[number].document.level is Criticality.C2
        all_count = is_turn or preferred or not survey.matched or survey.named[number] >= _NAMED
        for n, (scored, index) in enumerate(places):
            if all_count or not n or any(signs[start + max(0, n - _REACH) : min(end, start + n + _REACH + 1)]):
                scored.worths[index] = scale * own[n]
        start = end


def _signals(texts: Sequence[str], owners: Sequence[int], survey: Survey, engine: Engine) -> Signals:
    query = survey.query
    matches = Matches(texts, query)
    scores = matches.scores if engine.ranker is LEXICAL else engine.ranker.rank(query.text, texts)
    around = [(-1, 0.0), *zip(owners, scores, strict=True), (-1, 0.0)]
    beside = [(around[n], around[n + 2]) for n in range(len(texts))]
    signals: Signals = {
        "match": scores,
        "coverage": matches.coverage(),
        "opens": [owner != around[n][0] and not survey.threads.joined[owner] for n, owner in enumerate(owners)],
        "beside a match": [max(score * (of == owner) for of, score in beside[n]) for n, owner in enumerate(owners)],
        "bridge": _bridges(matches, owners, survey),
        "length": [math.log(min(len(text) + 1, _FULL_LENGTH) / _FULL_LENGTH) for text in texts],
        "rule": [_BINDS.search(text) is not None for text in texts],
    }
    if query.answer:
        signals["answer"] = [query.answer.search(text) is not None for text in texts]
    return signals


def _bridges(matches: Matches, owners: Sequence[int], survey: Survey) -> list[float]:
    """For each unit, how strongly a name in it leads to a likely passage other than its own."""
    bridges = [0.0] * len(owners)
    for name, (holders, rarity) in survey.hops.names.items():
        if len(holders) > 1:
            pulls = [(math.sqrt(survey.chances[n]) * (1 if survey.titles[n] == name else rarity), n) for n in holders]
            (strongest, passage), (second, _) = sorted(pulls, reverse=True)[:2]
            for unit in matches.index.holders(name):
                bridges[unit] = max(bridges[unit], second if passage == owners[unit] else strongest)
    return bridges
