"""From passages to units: which documents are read, and the score of each of their units."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Hashable, Sequence

from cogc.compiler.pack import cut_oversized
from cogc.compiler.plugins import Engine
from cogc.compiler.relevance.passages import Passage
from cogc.compiler.relevance.sentences import CONFIDENCE, score_sentences
from cogc.compiler.relevance.survey import Survey
from cogc.compiler.sections import DocumentSection, Place
from cogc.compiler.shrink import unit_scores
from cogc.compiler.sources import Document
from cogc.readers.chat import transcript
from cogc.readers.detect import read
from cogc.readers.prose import is_prose, read_turns
from cogc.readers.units import SAMPLE, Focus, Reading
from cogc.readers.weights import holding, needles

# Lines and records below this share of their document's best would be padding.
_FAINT = 0.06
_DIGITS = re.compile(r"\d+")
_SHORT_DOCUMENT = 12
# "Order 1217" names a record if the id has at least _SHORTEST_ID characters and at most _MOST_NAMED records have it.
_SHORTEST_ID, _MOST_NAMED = 3, 3
# The score that those records share. The best passage has 1.
_NAMED_RECORD = 2.0
# Passages are read up to this many characters for each token of the budget, plus a fixed number of characters.
_READ_A_TOKEN, _READ_ANYWAY = 7, 8000
# A label and two gap markers.
_AROUND_A_UNIT = 24
_FULL_LENGTH = 300


def score_documents(
    documents: Sequence[Document], focus: Focus, engine: Engine, *, everything: bool = False
) -> list[DocumentSection]:
    """The documents that stand a chance, or all of them if asked, read and scored, in the order to show them in."""
    return score_units(Survey(documents, focus.query, engine.ranker), focus, engine, everything=everything)


def score_units(survey: Survey, focus: Focus, engine: Engine, *, everything: bool = False) -> list[DocumentSection]:
    """`score_documents`, for passages that have already been surveyed."""
    by_document: dict[str, list[int]] = {}
    for number in range(len(survey.passages)) if everything else _likeliest(survey, focus.budget):
        by_document.setdefault(survey.passages[number].document.id, []).append(number)
    sections: dict[str, DocumentSection] = {}
    members: dict[int, list[Place]] = {}
    for name, numbers in by_document.items():
        passages = [survey.passages[number] for number in numbers]
        reading = _read(passages, focus)
        cut_oversized(reading, max(focus.budget - _AROUND_A_UNIT, 8), engine.tokenizer)
        sections[name] = section = DocumentSection(passages[0].document, reading)
        if reading.flowing:
            members |= _members(section, numbers, survey)
        else:
            chance = max(survey.chances[number] for number in numbers) ** CONFIDENCE
            query = focus.query if survey.matched else ""
            section.scores = _score_records(chance, reading, query, focus.budget, engine)
    if members:
        score_sentences(members, survey, engine)
    chained = survey.chains.in_order(survey.direct, survey.chances) if engine.profile.layout == "chain" else []
    order = dict.fromkeys([*(survey.passages[number].document.id for number in chained), *sections])
    return [sections[name] for name in order if name in sections]


def _read(passages: Sequence[Passage], focus: Focus) -> Reading:
    """The reading of the document that these passages are in."""
    document = passages[0].document
    turn = next((each.turn for each in passages if each.turn), None)
    # A message without a head in its text may be a pasted log or file, which has a reader of its own.
    if turn and (turn.end or len(document.text) <= _FULL_LENGTH or is_prose(document.text)):
        return read_turns(document.text, transcript(document.text) or [turn])
    reader = "prose" if _is_note(document.text, document.path) else None
    return read(document.text, focus, path=document.path, reader=reader)


def _is_note(text: str, path: str) -> bool:
    """Whether a text is plainly a few paragraphs and no file. To ask every reader about hundreds of these is slow."""
    is_plain = "." not in path and len(text) <= SAMPLE and "# " not in text and "```" not in text
    has_paragraphs = "\n\n" in text or "\n" not in text
    return is_plain and has_paragraphs and text[0].isupper() and text.endswith((".", "?", "!")) and is_prose(text)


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
