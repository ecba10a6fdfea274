"""Reads an English sentence by its mood, subject, tense and scope."""

import re

from cogc.core.statements.lexicon import (
    ADVERB,
    ANSWER_VERB,
    ATTITUDE,
    AUXILIARY,
    DETERMINER,
    FILLER,
    GERUND,
    LIKING_VERB,
    MANNER_VERB,
    MOMENTARY_VERB,
    PASSING_STATE,
    PAST,
    PLURAL,
    POINTER,
    PROJECT_PART,
    PRONOUN,
    QUESTION_WORD,
    RELATIVE,
    REPLY,
    TROUBLE,
    WORD,
    WORK_VERB,
)
from cogc.core.statements.reading import NOTHING, Reading
from cogc.core.statements.spelling import Phrase, any_of, plain

_VERB = f"(?:{MANNER_VERB}|{WORK_VERB}|{ANSWER_VERB})"
_ADVERBS = f"(?:{ADVERB}){{0,3}}+"
_NOT = "(?:(?:do|does) not |not )?"


def _words(least: int, most: int) -> str:
    return f"(?:{WORD}){{{least},{most}}}?"


# Scope: how long the sentence is meant to hold.
STANDING = Phrase(
    any_of("""from (?:now|here|today|this point) on(?:wards?)?, (?:going|moving) forward, in (?:the )?future, henceforth,
        at all times, by default, as a rule, in general, (?:every|each|any|next) time, whenever, no matter what,
        under no circumstances, ever again, everywhere"""),  # noqa: E501
    f"(?:for|throughout|during|in) {_words(0, 4)}(?:this|our|the) {_words(0, 1)}(?:conversation|chat|session|discussion) ",  # noqa: E501
    f"(?:in|for|across) (?:this|our) {PROJECT_PART}",
    f"(?:all|every|each|any) (?:of )?(?:your|future) {_words(0, 1)}{REPLY}|(?:every|each) {REPLY}",
    "your (?:responses|replies|answers) ",
    f"(?:before|after|on|with) (?:every|each|any) {WORD}",
)
_PASSING = Phrase(
    any_of("""for now, right now, this time, this once, just once, today(?! on), tonight, tomorrow, yesterday, yet, asap,
        at the moment, for the moment, this morning, this afternoon, real quick, for a (?:sec|second|minute|moment),
        (?:for|on) this one, just now""")  # noqa: E501
)
_UNREAL = Phrase(
    any_of("""suppose, supposing, imagine, pretend, hypothetically, what if, let us say, say(?= (?:i|we|you|that)), maybe,
        assuming, perhaps, in theory, i wish, for example, for instance, e.g"""),  # noqa: E501
    f"if (?:i|we|you) (?:{PAST})",
)
_HEARSAY = Phrase(any_of("says, said(?! (?:to|no|never|do))(?<!i said ), claims, according to, reads, told me"))

# Mood.
_FILLERS = Phrase(f"(?:{FILLER}|[,:] ){{1,6}}")
_POLITE = "(?:can|could|would|will) you "
_QUESTION = Phrase(
    f"{QUESTION_WORD}(?:{AUXILIARY}|about |to |many |much |come )|(?:what|why|how) ",
    f"(?!do not |have |do (?:it|this|that) ){AUXILIARY}(?:not )?(?:{PRONOUN}|{DETERMINER})|have you ",
)
# What softens or strengthens an imperative; the order itself follows.
_ORDER_FRAME = Phrase(
    _POLITE,
    f"(?:i|we) {_ADVERBS}(?:want|need|would like|would love|would prefer|expect|ask|require|encourage) (?:for )?you to ",  # noqa: E501
    f"you {_ADVERBS}(?:should|must|need to|have to|are to|will need to|will|shall|are (?:required|expected) to) ",
    "(?:make|be) sure (?:that )?(?:to |you )|(?:remember|try|do not forget) to |ensure (?:that )?you ",
    f"it is {_ADVERBS}(?:important|essential|crucial|mandatory|vital) (?:to|that you|that we) ",
    f"(?!i |we )(?:{WORD}){{1,14}}?(?:is|are) (?:to|that you|that we) (?=always |never |{MANNER_VERB})",
)
_CIRCUMSTANCE = Phrase(any_of("when, whenever, before, after, if, unless, while, for, in, on"))
_RECURRING = Phrase(
    f"(?:when|before|after|while) (?:you are |you )?(?:{GERUND}|{_VERB})(?!{POINTER})",
    "(?:for|in|on|to) (?:all|every|each|any|new) |when (?:in doubt|unsure|possible) ",
)
_ASKS_ANSWER = Phrase(
    ANSWER_VERB,
    f"i {_ADVERBS}(?:need|want|would like|am looking for) (?:a|an|some|help|to (?:write|know|create|make)) ",
)
_ASKS_WORK = Phrase(WORK_VERB)

# Rules.
_BASE_FORM = f"(?!{PAST}|{GERUND}|{PLURAL}|{DETERMINER}|{PRONOUN}|mind ){WORD}"
_ABSOLUTE = Phrase(f"(?:always|never|do not ever) (?:, )?(?:ever (?:, )?)?{_BASE_FORM}")
_PROHIBITION = Phrase(
    f"(?:do not|not) {_ADVERBS}(?!{MOMENTARY_VERB}|have |need |want |like |care |sure |quite |now )(?<!^not ){_BASE_FORM}",  # noqa: E501
    f"(?:stop|quit|no more) {GERUND}|no more {PLURAL}",
    f"leave {_words(1, 6)}(?:alone|untouched|as is|unchanged) |hands off |(?:stay|keep) (?:out of|away from) ",
    f"only {_VERB}",
    f"{_words(1, 6)}(?:is|are) {_ADVERBS}"
    + any_of("""off.limits, forbidden, banned, prohibited, not (?:allowed|permitted), read.only, frozen, mandatory,
        required, a must, non-negotiable"""),
    "you (?:may not|can not|are not allowed to|are only allowed to|may only|can only) (?!even |be )",
)
_MANNER = Phrase(f"{MANNER_VERB}(?!going |trying |up |over |again |back |by |{AUXILIARY}){WORD}")
_NOUN = f"(?!{PRONOUN}|{AUXILIARY}|{PAST}|{TROUBLE}|{PASSING_STATE}|{FILLER}){WORD}"
_VERBLESS = Phrase(
    f"no (?!{any_of('worries, luck, way, need, rush, change, dice, thank, longer, wait, not, more, one, such, go')})"
    f"(?:{_NOUN}){{1,7}}(?:please )?(?:,|$)",
    f"(?:{_NOUN}){{1,4}}(?:only|always|everywhere) (?:please )?(?:,|$|for |in )",
    f"(?:{_NOUN}){{1,3}}(?:, )?(?:not|over|never) (?!{GERUND}|yet |{DETERMINER})(?:{_NOUN}){{1,3}}(?:please )?(?:,|$)",
)
_MUST = "(?:must|shall|(?:is|are) (?:required )?to be|may not|may only) (?!have been |be (?:a|an|the|something) )"
_SHOULD = f"(?:should|needs? to|ha(?:s|ve) to|ought to) (?!have {PAST}|work |be (?:fine|ok|enough|good|able) )"
_GENERIC_SUBJECT = (
    f"(?:(?:all|every|each|any|no|new) {_words(1, 6)}|(?:everything|nothing|nobody|everyone) {_words(0, 4)}"
)
_GENERIC_SUBJECT += f"|(?!{PRONOUN}|the ){_words(0, 3)}{PLURAL}{_words(0, 4)})"
_OBLIGATION = Phrase(
    f"(?!i |it |this |that |there |something ){_words(1, 12)}{_MUST}",
    f"{_GENERIC_SUBJECT}(?:{_SHOULD}|(?:go|belong) (?:in|into|under|through|to) |(?:needs?|requires?|gets?) (?:a|an|two) )",  # noqa: E501
    f"(?!i ){_words(1, 8)}(?:should|must) (?:always|never|only) ",
    f"(?:your|the) {_words(0, 1)}{REPLY}{_SHOULD}",
    f"we (?:always|never) {_BASE_FORM}",
    f"(?:{WORD}){{0,3}}?(?:rule|convention|policy|guideline)s? (?:here )?(?::|is|are) ",
)
_POINTS = Phrase(f"(?:do not |only )?{WORD}{POINTER}")

# Preferences, decisions and facts.
_OBJECT = f"(?!{POINTER}(?!when |if )|your |you |what you |how you |the (?:idea|way you|first|second|last) |,){WORD}"
_PREFERENCE = Phrase(
    f"(?:i|we) {_ADVERBS}{_NOT}{_ADVERBS}(?:tend to |try to )?{LIKING_VERB}{_OBJECT}",
    f"i would {_ADVERBS}(?:prefer|(?<=rather )|never (?={WORD}))",
    f"i (?:am|have|have developed) {_words(0, 4)}{ATTITUDE}(?!in (?:learning|knowing|hearing) )",
    f"i (?:find|consider) (?!{POINTER}(?!{WORD}(?:to|when) ))",
    f"i {_ADVERBS}(?:will (?:not|never|only)|do not want|(?<=only )want|(?<=never )want|(?<=always )want) {_OBJECT}",
    "my (?:favou?rite|preferred|preference|go-to) ",
    f"(?:not a|big|huge) fan of {_OBJECT}",
)
_DECISION = Phrase(
    f"(?:(?:i|we|the team|team) (?:have |has )?{_ADVERBS})?"
    + any_of("decided, agreed (?:to|on|that), settled on, chose, opted, standardi[sz]ed on, went with")
    + WORD,
    f"(?:(?:i|we) (?:am|are|will) |let us )?{_ADVERBS}(?:go|going|stick|sticking) with {_OBJECT}",
    f"(?:we (?:will|are going to) |let us )(?:use|adopt|keep|standardi[sz]e|switch to|stay on) {_OBJECT}",
    f"we (?:have |are )?{_ADVERBS}(?:switch|migrat|mov|upgrad|adopt|dropp|pick|replac|stopp|deprecat)(?:ed|ing) {_OBJECT}",  # noqa: E501
    "(?:the |final |our )?decision (?::|is) ",
)
_SETUP = any_of("""uses?, runs? (?:on|in|at|from|under|every|with|via), lives? (?:in|at|under|on), targets, requires,
    listens on, depends on, deploys (?:to|from|via), talks to, supports, follows, is (?:on|at|called|named|behind),
    (?:is|are) (?:written|built|hosted|stored|deployed|kept|managed|generated|located|based|pinned|handled),
    (?:is|are) (?:in|under), (?:happens?|go(?:es)? out|ships?) (?:on|every)""")
_LIFE_FACT = Phrase(
    f"i {_ADVERBS}{_NOT}(?:live|work|speak|study|teach|own|use|eat|drink|drive|suffer|follow|code|run) {_OBJECT}",
    f"i (?:have )?{_ADVERBS}(?:moved to|relocated|switched (?:to|from)|joined|grew up|was born|graduated|quit|no longer) ",  # noqa: E501
    f"i am {_ADVERBS}(?:not )?(?:an? (?!bit |little |lot )|based |from |\\d+ years |vegan |vegetarian |colou?r.?blind )",  # noqa: E501
    f"my {_words(0, 2)}(?:name|birthday|timezone|time zone|pronouns|username|handle|email|editor|shell|os) (?:is|are) ",
    f"my {_words(0, 1)}{RELATIVE}{_ADVERBS}(?:is (?!{GERUND}|{PASSING_STATE})|has |{PLURAL}|does not |can not )",
    f"(?:we|i) (?:are|am) {_ADVERBS}(?:on|using|running) (?!into |out |late |the |a |my ){_OBJECT}",
    f"we {_ADVERBS}{_NOT}(?:use|run|deploy|support|target|host|follow|ship|release) {_OBJECT}",
    f"(?:our {_words(1, 3)}|(?:(?:the|this|my) )?{_words(0, 2)}{PROJECT_PART}{_words(0, 1)}){_ADVERBS}{_NOT}{_SETUP}",
)
# The simple present of an ordinary verb states a habit; "be" and "have" state a trait.
_HABIT = Phrase(
    f"(?:i|we) {_ADVERBS}{_NOT}{_ADVERBS}"
    f"(?!{MOMENTARY_VERB}|{AUXILIARY}|{LIKING_VERB}|need |want |must |keep {GERUND}|not ){_BASE_FORM}{_OBJECT}",
    f"i (?:do not )?have (?!to |{PAST}|{ADVERB}|{POINTER}|not ){WORD}",
    f"i am {_ADVERBS}(?:not )?{_ADVERBS}(?!{GERUND}|{PASSING_STATE}|a |not |on it |so ){WORD}",
    f"i can (?:only|not) (?!{MOMENTARY_VERB}|find |run |reproduce |believe |wait |tell |log |open |connect ){WORD}",
    f"(?:our {_words(1, 3)}|(?:the |my )?{_words(0, 2)}{PROJECT_PART}(?:name |url |port |host )?)(?:is|are) "
    f"{_ADVERBS}(?!{GERUND}|{PASSING_STATE}|{PAST}|not |too |up ){WORD}",
    f"(?!{PRONOUN}){_words(1, 4)}(?:lives? (?:in|under|at)|runs? on|listens on|owns|is owned by) ",
)
_TROUBLE = Phrase(TROUBLE)
_CLAUSE_BREAK = re.compile(r"[,:] |(?<= )(?:and|but|so|because|as|since) (?=(?:i|we|never|always|do not|please) )")
# The opening clauses decide what a sentence is; reading no further keeps the cost of one flat.
_MOST_CLAUSES = 8


def read(sentence: str) -> Reading:
    text = _FILLERS.after(plain(sentence))
    if _UNREAL.opens(text):
        return Reading(asks="answer" if _ASKS_ANSWER.opens(text) else None)
    standing = STANDING.within(text)
    if sentence.rstrip("\"')*_ ").endswith("?") or _QUESTION.opens(text):
        is_polite_rule = standing and re.search(_POLITE, text) and not _QUESTION.opens(re.sub(_POLITE, "", text))
        if not is_polite_rule:
            return Reading(asks="work" if _ASKS_WORK.opens(_order(text)) else "answer")
    found = _strongest(_clause_readings(text, standing))
    return Reading(asks=found.asks) if not standing and _PASSING.within(text) else found


def _strongest(readings: list[Reading]) -> Reading:
    stated = max(readings, key=lambda reading: (reading.firm, reading.kind is not None), default=NOTHING)
    return stated._replace(asks=next((reading.asks for reading in readings if reading.asks), None))


def _clause_readings(text: str, standing: bool) -> list[Reading]:
    """A reading from each clause's start to the end of the sentence."""
    readings = []
    starts = [0, *(pause.end() for pause in _CLAUSE_BREAK.finditer(text))][:_MOST_CLAUSES]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        clause = _FILLERS.after(STANDING.after(_FILLERS.after(text[start:])))
        before = text[:start]
        readings.append(_order_reading(clause, before, standing) or _statement_reading(clause, not before))
        if _HEARSAY.within(text[start:end]) and not readings[-1].kind:
            break
    return readings


def _order(clause: str) -> str:
    """The bare imperative of a clause."""
    for _ in range(2):
        clause = _FILLERS.after(_ORDER_FRAME.after(clause))
    return clause


def _order_reading(clause: str, before: str, standing: bool) -> Reading | None:
    order = _order(clause)
    if _ABSOLUTE.opens(order):
        return Reading("rule", firm=True)
    framed = order != clause
    if _PROHIBITION.opens(order) or (framed and order.startswith("not ")) or _MANNER.opens(order):
        is_momentary = _POINTS.opens(order) and len(order.split()) < 5
        return NOTHING if is_momentary and not standing else Reading("rule", firm=standing)
    asks = _ASKS_ANSWER.opens(order), _ASKS_WORK.opens(order)
    if not (framed or any(asks)) or order.startswith("i "):
        return Reading(asks="answer") if asks[0] else None
    if standing:
        return Reading("rule", firm=True)
    if _RECURRING.opens(before) or (_RECURRING.within(order) and not asks[0]):
        return Reading("rule")
    if not asks[0] and clause.startswith(("you must ", "you shall ")):
        return Reading("rule")
    return Reading(asks="answer" if asks[0] else "work")


def _statement_reading(clause: str, is_first: bool) -> Reading:
    if _PREFERENCE.opens(clause):
        return Reading("preference", firm=True)
    if _DECISION.opens(clause):
        return Reading("decision", firm=True)
    if _OBLIGATION.opens(clause) or (is_first and _VERBLESS.opens(clause)):
        return Reading("rule", firm=STANDING.within(clause))
    if _TROUBLE.within(clause.partition(", ")[0]):
        return NOTHING
    if _LIFE_FACT.opens(clause):
        return Reading("fact", firm=True)
    return Reading("fact") if _HABIT.opens(clause) else NOTHING
