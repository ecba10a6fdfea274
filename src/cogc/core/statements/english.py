"""Reads an English sentence: first how it is meant, then clause by clause."""

import re

from cogc.core.statements.declarations import describes, is_verbless_rule, read_declaration
from cogc.core.statements.lexicon import CODE_WORK, CONSULTING_VERB, PROJECT_PART, REPORTING, some_words
from cogc.core.statements.orders import POLITE, bare_order, read_order, request
from cogc.core.statements.reading import NOTHING, Reading
from cogc.core.statements.scope import (
    FILLERS,
    PASSING,
    PERMITS,
    POINTS_AT_HAND,
    PROJECT_WIDE,
    STANDING,
    STEERS,
    TENTATIVE,
    UNREAL,
    is_question,
)
from cogc.core.statements.spelling import Phrase, plain

_CLAUSE_BREAK = re.compile(
    r"[,:] |(?<= )(?:and|but|so|because|as|since) (?=(?:i|we|never|always|do not|please|prefer|avoid) )"
    r"|(?<= )so (?!that |far |much |many )"
)
# The opening clauses decide what a sentence is; reading no further keeps the cost of one flat.
_MOST_CLAUSES = 6
# In "they may do this, and then use that", the second verb is no imperative.
_SHARES_A_SUBJECT = Phrase("(?:and|or|then) (?!i |we |please )")
_REPORTS = Phrase(f"(?!i |never |always |do not |if |when |whenever ){some_words(0, 5)}{REPORTING}")
# An aside is no part of the request that it comes with.
_ASIDE = Phrase("(?:oh (?:, )?|and )?(?:btw|by the way|fyi|heads up|note|just so you know) ")
_MATERIAL = Phrase("following |below |: .")
_ALWAYS = Phrase("always |never |stop [a-z]+ing ")
_FOR_THE_RECORD = Phrase(
    "(?:please )?(?:remember|keep in mind|for (?:future reference|the record)) (?!to |when |how |what |this $)"
)
# Questions that only ask whether the writer was understood.
_CHECKS_IN = Phrase(
    "(?:(?:is|does) (?:that|this) )?(?:understood|got it|clear|makes? sense|sounds? good|any questions) $|$"
)
_ABOUT_WORK = Phrase(CODE_WORK, PROJECT_PART)
# A habit takes few words to state; a long sentence in the simple present is an essay's.
_LONGEST_HABIT = 25
# A sentence that only completes the statement before it, which would mislead without it.
_CONTINUATION = Phrase(
    "(?:instead|otherwise|except|unless|even (?:if|when)|not even|same (?:for|goes)|anything|no exceptions|the only) ",
    "(?:this|that) (?:also |rule )?(?:includes|applies|means|goes for|holds) |.* (?:instead|first) $",
    f"(?:just |please )?(?:{CONSULTING_VERB})(?!(?:the|a|an|about|how|why|know) )",
)


def is_about_work(sentence: str) -> bool:
    return _ABOUT_WORK.within(plain(sentence))


def steers_the_task(sentence: str) -> bool:
    """Whether a sentence means nothing without the work in progress, and names no wider scope."""
    text = FILLERS.after(plain(sentence))
    return STEERS.opens(text) and not (STANDING.within(text) or PROJECT_WIDE.within(text) or _ALWAYS.within(text))


def continues(sentence: str) -> bool:
    return not sentence.endswith("?") and _CONTINUATION.opens(plain(sentence))


def read(sentence: str) -> Reading:
    spelled = plain(sentence)
    text = FILLERS.after(spelled)
    if UNREAL.opens(text):
        return Reading(asks="fiction")
    if TENTATIVE.opens(text):
        return NOTHING
    standing = STANDING.within(text)
    # "Could you always ...?" is a question only in form.
    if is_question(sentence, text) and not (POLITE.within(text) and (standing or _ALWAYS.opens(bare_order(text)))):
        return NOTHING if _CHECKS_IN.opens(text) else Reading(asks=request(bare_order(text)).asks or "answer")
    found = _strongest(_clause_readings(text, standing))
    if not standing and found.asks == "text" and _MATERIAL.within(text):
        return Reading(asks="fiction")
    if not standing and PASSING.within(text) and not _ALWAYS.within(text):
        return Reading(asks=found.asks)
    if standing and not found.kind and PERMITS.within(text):
        return Reading("decision", firm=True)
    return _by_emphasis(found, spelled, text)


def _by_emphasis(found: Reading, spelled: str, text: str) -> Reading:
    """What the writer points out lasts more surely, and what they bury in a long sentence less."""
    is_aside = _ASIDE.opens(spelled)
    if (_FOR_THE_RECORD.opens(spelled) and text.count(" ") > 2) or (is_aside and describes(text)):
        return Reading(found.kind or "fact", firm=True)
    if found.kind and (is_aside or PROJECT_WIDE.within(text)):
        return found._replace(firm=True)
    return NOTHING if found == Reading("fact") and text.count(" ") > _LONGEST_HABIT else found


def _strongest(readings: list[Reading]) -> Reading:
    stated = max(readings, key=lambda reading: (reading.firm, reading.kind is not None), default=NOTHING)
    return stated._replace(asks=next((reading.asks for reading in readings if reading.asks), None))


def _clause_readings(text: str, standing: bool) -> list[Reading]:
    readings: list[Reading] = []
    starts = [0, *(pause.end() for pause in _CLAUSE_BREAK.finditer(text))][:_MOST_CLAUSES]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        own = text[start:end]
        if _REPORTS.opens(own):
            break
        reading = _read_clause(text[start:], text[:start], standing)
        follows_a_description = bool(readings) and all(each == NOTHING for each in readings)
        if not reading.firm and follows_a_description and _SHARES_A_SUBJECT.opens(own):
            reading = NOTHING
        readings.append(reading)
        # What follows "translate this:" is someone else's.
        if own.endswith(": ") and any(each.asks for each in readings):
            break
    return readings


def _read_clause(rest: str, before: str, standing: bool) -> Reading:
    """The reading of the clause with which `rest` begins."""
    clause = FILLERS.after(STANDING.after(FILLERS.after(rest)))
    reading = read_order(clause, before, standing=standing) or read_declaration(clause, standing=standing)
    if reading == NOTHING and (standing or before[-2:] in ("", ": ")) and is_verbless_rule(clause):
        reading = Reading("rule", firm=standing)
    return (
        Reading(asks=reading.asks) if reading.kind and not reading.firm and POINTS_AT_HAND.within(clause) else reading
    )
