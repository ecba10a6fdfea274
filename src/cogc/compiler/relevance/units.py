"""From passages to units: which documents are read, and the score of each of their units."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Hashable, Sequence

import msgspec

from cogc.compiler.pack import cut_oversized
from cogc.compiler.plugins import Engine
from cogc.compiler.relevance.chains import subject
from cogc.compiler.relevance.passages import Passage
from cogc.compiler.relevance.sentences import sentence_signals
from cogc.compiler.relevance.survey import Survey
from cogc.compiler.relevance.weights import SENTENCE, chances
from cogc.compiler.sections import DocumentSection, Place
from cogc.compiler.shrink import unit_scores
from cogc.compiler.sources import Criticality
from cogc.readers.chat import transcript
from cogc.readers.detect import read
from cogc.readers.prose import is_prose, read_turns
from cogc.readers.units import SAMPLE, Focus, Reading
from cogc.readers.weights import holding, needles
from cogc.text.languages import UNBROKEN

# A task needs all of its evidence, so one likely unit goes before several doubtful ones: score is chance to this power.
# It is lower for a chat, where the best match is often a long answer and the fact is in a short turn near it.
_CONFIDENCE, _CONFIDENCE_IN_A_TURN = 2.5, 1.5
# By the profile's `surroundings`: the share of a passage's chance that is spread evenly over its text, and how many
# sentences from a sign of relevance are still offered. Those further off would be padding.
_SURROUNDINGS = {"low": (0.0, 0), "medium": (0.1, 2), "high": (0.9, 8)}
_SIGNS = ("has a term", "meaning", "names a seed's name", "names a title")
# A turn is one utterance, so most of its chance is always spread.
_SPREAD_IN_A_TURN = 0.8
# Where a script marks no end of a sentence, a unit may be half of one.
_SPREAD_IN_THAI = 0.5
# Every sentence of a passage is offered if the task names its title this fully.
_NAMED = 0.5
# In a smaller budget than this, a title is not shown above a sentence that repeats it.
_SMALL_BUDGET = 600
# Lines and records below this share of their document's best would be padding.
_FAINT = 0.06
_DIGITS = re.compile(r"\d+")
_SHORT_DOCUMENT = 12
# "Order 1217" names a record if so few have that number. It then scores more than the best passage.
_SHORTEST_ID, _MOST_NAMED, _NAMED_RECORD = 3, 3, 2.0
# Passages are read until they could fill the budget twice, at four characters a token, and a few more.
_READ_A_TOKEN, _READ_ANYWAY = 7, 8000
# A label and two gap markers.
_AROUND_A_UNIT = 24
_FULL_LENGTH = 300


def score_units(survey: Survey, focus: Focus, engine: Engine, *, everything: bool) -> list[DocumentSection]:
    """The documents of the likeliest passages, or of all, with a score for each unit."""
    by_document: dict[str, list[int]] = {}
    for number in range(len(survey.passages)) if everything else _likeliest(survey, focus.budget):
        by_document.setdefault(survey.passages[number].document.source.id, []).append(number)
    scored: list[DocumentSection] = []
    members: dict[int, list[Place]] = {}
    free = max(focus.budget - _AROUND_A_UNIT, 8)
    for numbers in by_document.values():
        passages = [survey.passages[number] for number in numbers]
        reading = _read(passages, focus)
        cut_oversized(reading, free, engine.tokenizer)
        scored.append(each := DocumentSection(passages[0].document, reading, [0.0] * len(reading.units)))
        if reading.flowing:
            members |= _members(each, numbers, survey)
        else:
            chance = max(survey.chances[number] for number in numbers) ** _CONFIDENCE
            each.scores = _score_records(chance, reading, focus.query if survey.matched else "", focus.budget, engine)
    _score_sentences(members, survey, engine)
    return scored


def _read(passages: Sequence[Passage], focus: Focus) -> Reading:
    """The reading of the document that these passages are in."""
    document = passages[0].document
    turn = next((each.turn for each in passages if each.turn), None)
    # A message without a head in its text may be a pasted log or file, which has a reader of its own.
    if turn and (turn.end or len(document.text) <= _FULL_LENGTH or is_prose(document.text)):
        return read_turns(document.text, transcript(document.text) or [turn])
    path = str(document.source.metadata.get("path", document.source.id))
    reading = read(document.text, focus, path=path, reader="prose" if _is_note(document.text, path) else None)
    if focus.budget < _SMALL_BUDGET and reading.flowing and passages[0].title:
        _spare_title(reading, passages[0].title)
    return reading


def _is_note(text: str, path: str) -> bool:
    """Whether a text is plainly a few paragraphs and no file. To ask every reader about hundreds of these is slow."""
    is_plain = "." not in path and len(text) <= SAMPLE and "# " not in text and "```" not in text
    has_paragraphs = "\n\n" in text or "\n" not in text
    return is_plain and has_paragraphs and text[0].isupper() and text.endswith((".", "?", "!")) and is_prose(text)


def _spare_title(reading: Reading, title: str) -> None:
    """Let a sentence that says the title's words stand without the title."""
    for index, unit in enumerate(reading.units):
        if unit.needs == (0,) and reading.show(reading.units[0]) == title and subject(title) in reading.show(unit):
            reading.units[index] = msgspec.structs.replace(unit, needs=())


def _likeliest(survey: Survey, budget: int) -> list[int]:
    found, characters = [], _READ_A_TOKEN * budget + _READ_ANYWAY
    for number in sorted(range(len(survey.passages)), key=lambda number: -survey.chances[number]):
        if characters <= 0 or not survey.chances[number]:
            break
        found.append(number)
        # One huge log must not use up the allowance with its own passages.
        passage = survey.passages[number]
        characters -= (passage.end - passage.start) // (1 + len(passage.document.text) // (_READ_A_TOKEN * budget * 4))
    return sorted(found)


def _score_records(chance: float, reading: Reading, query: str, budget: int, engine: Engine) -> list[float]:
    """A reader's own scores, on the scale of a passage of a few sentences."""
    scores = unit_scores(reading, query, budget, engine)
    best = max(scores, default=0.0)
    if query and len(scores) > _SHORT_DOCUMENT:
        shapes: Counter[Hashable] = Counter()
        for index in sorted((n for n, score in enumerate(scores) if score), key=lambda n: -scores[n]):
            unit = reading.units[index]
            shapes[shape := _DIGITS.sub("", reading.show(unit)) if unit.key is None else unit.key] += 1
            # Lines that differ only in their numbers must not crowd out the other documents.
            is_padding = scores[index] < _FAINT * best or (unit.key is not None and shapes[shape] > 1)
            scores[index] = 0.0 if is_padding else scores[index] / shapes[shape] ** 3
    named = _named_records(reading, query)
    return [named.get(n, chance * score / (2 * max(1.0, best))) for n, score in enumerate(scores)]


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
        is_head = unit.start == passage.start and (index in needed or scored.show(index) == passage.title)
        if passage.start <= unit.start < passage.end and not is_head:
            members.setdefault(number, []).append((scored, index))
    return members


def _score_sentences(members: dict[int, list[Place]], survey: Survey, engine: Engine) -> None:
    places = [place for own in members.values() for place in own]
    texts = [scored.show(index) for scored, index in places]
    signals = sentence_signals(texts, [number for number, own in members.items() for _ in own], survey, engine.ranker)
    likely = chances(signals, SENTENCE)
    # The best sentence is as likely as the best of these passages.
    scale = max((survey.chances[number] for number in members), default=0) / max(likely, default=1)
    signs = list(map(any, zip(*(signals[name] for name in _SIGNS if name in signals), strict=True)))
    (spread, reach), start = _SURROUNDINGS[engine.profile.surroundings], 0
    for number, own in members.items():
        end, chance = start + len(own), survey.chances[number]
        if survey.passages[number].turn:
            # Evenly and not by length, so that a long aside never goes before the sentence that matches.
            shares = _spread(likely[start:end], [1] * len(own), max(spread, _SPREAD_IN_A_TURN))
            scores = [chance**_CONFIDENCE_IN_A_TURN * share / sum(likely[start:end]) for share in shares]
        else:
            share = max(spread, _SPREAD_IN_THAI) if survey.query.language is UNBROKEN else spread
            lengths = list(map(len, texts[start:end]))
            scores = [(scale * each) ** _CONFIDENCE for each in _spread(likely[start:end], lengths, share)]
        whole = _all_count(number, survey)
        for n, (scored, index) in enumerate(own, start):
            if chance and (whole or n == start or any(signs[max(start, n - reach) : min(end, n + reach + 1)])):
                scored.scores[index] = scores[n - start]
        start = end


def _spread(likely: Sequence[float], sizes: Sequence[int], share: float) -> list[float]:
    """The chances of a passage's sentences, after a share of their sum has been divided again by their sizes."""
    rate = share * sum(likely) / max(1, sum(sizes))
    return [(1 - share) * chance + rate * size for chance, size in zip(likely, sizes, strict=True)]


def _all_count(number: int, survey: Survey) -> bool:
    """Whether every sentence of a passage is offered, with or without a sign of relevance."""
    passage = survey.passages[number]
    if passage.turn or passage.document.level is Criticality.C2 or not survey.matched:
        return True
    return max(survey.signals["title is named"][number], survey.signals["title is mentioned"][number]) >= _NAMED
