"""English imperatives: a standing rule, or a request for one thing now."""

from cogc.core.statements.lexicon import (
    ADVERBS,
    AUXILIARY,
    BASE_FORM,
    CONSULTING_VERB,
    DETERMINER,
    GERUND,
    MANNER_VERB,
    MOMENTARY_VERB,
    PASSING_STATE,
    PLACING_VERB,
    PLURAL,
    POINTER,
    PREPOSITION,
    PRONOUN,
    RISKY_VERB,
    TEXT_VERB,
    WORD,
    WORDING,
    WORK_VERB,
    some_words,
)
from cogc.core.statements.reading import NOTHING, Reading
from cogc.core.statements.scope import FILLERS
from cogc.core.statements.spelling import Phrase, any_of

_VERB = f"(?:{MANNER_VERB}|{PLACING_VERB}|{WORK_VERB}|{TEXT_VERB}|{CONSULTING_VERB}|{RISKY_VERB})"
_WANT = any_of("want, need, would (?:like|love|prefer), expect, ask(?:ed)?, require, encourage, told")
_ADDRESSEE = f"(?:you |everyone |all {some_words(1, 2)})"
POLITE = Phrase("(?:can|could|would|will) you ")
_BINDING = Phrase(f"you {ADVERBS}(?:must|shall|are (?:required |expected )?to) (?!be |have )")
# What softens or strengthens an imperative; the order itself follows.
_FRAME = Phrase(
    "(?:can|could|would|will|should|may) you ",
    f"{some_words(0, 8)}(?:i|we) {ADVERBS}{_WANT}(?:for )?{_ADDRESSEE}(?:to (?:do is )?|(?=not to ))",
    f"you {ADVERBS}(?:should|must|(?:will )?need to|have to|will|shall|are (?:required |expected )?to) ",
    "(?:make sure|be sure|ensure) (?:that )?(?:to |you )|(?:remember|try|do not forget) (?:to |(?=not to ))",
    f"it is {ADVERBS}(?:important|essential|crucial|mandatory|vital) (?:to|that you|that we) ",
    f"(?!{PRONOUN}){some_words(1, 12)}is (?:to|that you|that we) (?=always |never |{MANNER_VERB}|{PLACING_VERB})",
)
# A verb that no list holds still shows itself by the object that follows it.
_IMPERATIVE = Phrase(
    _VERB, f"(?!{AUXILIARY}|{PREPOSITION}){BASE_FORM}(?:{DETERMINER}|me |it |them |everything |anything )"
)

_ABSOLUTE = Phrase(
    f"(?:always|never|do not ever) (?:, )?(?:ever (?:, )?)?{BASE_FORM}", f"{_VERB}{some_words(1, 8)}, always $"
)
_DO_NOT = f"(?:do not|not to) {ADVERBS}"
_PROHIBITION = Phrase(
    f"{_DO_NOT}(?!{MOMENTARY_VERB}|have |need |want |like |care ){BASE_FORM}",
    f"{_DO_NOT}(?:ask|suggest|propose|assume|guess|say|apologi[sz]e|trust) ",
    f"no more (?:{GERUND}|{PLURAL})|only {_VERB}",
    f"we (?:can not|must not|are not allowed to) (?:use |{RISKY_VERB})",
    "you (?:may not|can not|are not allowed to|are only allowed to|may only|can only) (?!even |be )",
)
# Keeping away from something, and giving up a habit, outlast the request that they come with.
_KEEPS_OFF = Phrase(
    f"(?:stop|quit) {GERUND}",
    f"{_DO_NOT}{RISKY_VERB}",
    f"leave {some_words(1, 6)}(?:alone|untouched|as is|unchanged) |hands off |(?:stay|keep) (?:out of|away from) ",
)
_ONE_THING = f"(?:{POINTER}|(?:the|a|an) )"
# A bare plural is a whole class of things: "put tests in tests/", but not "put the helper in utils.py".
_CLASS_OF_THINGS = f"(?:(?!{DETERMINER}|{PREPOSITION}|me |\\d){WORD}){{0,2}}?{PLURAL}"
_THAT_ONE = "the (?:[^ ]+ one|first|second|other|same) "
_MANNER = Phrase(
    f"{MANNER_VERB}(?!{GERUND}$|at it |up |again |back |by |{AUXILIARY}|{POINTER}|{_THAT_ONE}){WORD}",
    f"keep (?:it|them) (?!{GERUND}|up |that ){WORD}|be (?!more |less |a |{PASSING_STATE}|{GERUND}){WORD}",
    f"(?:respond|reply|answer|speak|talk|write) (?:to me )?(?:only |in |with |using |as |like |{ADVERBS}$)",
    f"{PLACING_VERB}(?:all |every |each |your |{_CLASS_OF_THINGS})",
    f"{CONSULTING_VERB}{some_words(0, 8)}(?:before|first|whenever) ",
    f"{_VERB}(?!{_ONE_THING}){some_words(0, 3)}{PLURAL}{some_words(0, 4)}only $",
    "(?:make sure|ensure) (?:that )?(?:all|every|each|no) ",
    f"(?!{TEXT_VERB}){_VERB}{_CLASS_OF_THINGS}(?:with|via|using|through) (?!{DETERMINER})",
    f"{_VERB}{_CLASS_OF_THINGS}{some_words(0, 5)}(?:, not|instead of|rather than) ",
    f"(?:start|begin) (?:using |{GERUND}(?:all |every |your ))",
)
# Occasions that come again: "before committing", "when you finish a task", but not "after the deploy".
_OCCASION = Phrase(
    f"(?:when|before|after|while) (?:{GERUND}|you {WORD}|i (?:ask|say|give|send|paste|mention) )(?!{POINTER}|done )",
    f"(?:for|in|on|to) (?:all |every |each |any )|(?:in|to) your (?:code |{some_words(0, 2)}{PLURAL})",
    "(?:when|if|where|wherever) (?:in doubt|unsure|possible) |even if you ",
    f"(?:for|in|on|to) (?:new|future) {some_words(0, 1)}(?:{PLURAL}|code )",
)
_CONDITION = Phrase(
    f"(?:if|when|unless|before) (?:you|i|we|a|an|any|anything|something|there|two|asked) (?!{POINTER}|can |could )",
    f"for {_CLASS_OF_THINGS}",
    f"when it comes to {some_words(0, 3)}{PLURAL}",
)
_ASKS_TEXT = Phrase(
    TEXT_VERB,
    f"i {ADVERBS}(?:need|want|would like|am looking for) (?:a|an|some|help|to (?:write|know|create|make)) ",
    f"(?:answer|respond to|reply to|read|consider|given) (?:{POINTER}|the )",
)
_ARTEFACT = any_of("endpoints?, tests?, migration, component, branch, pr, module, dockerfile, handler, route")
_BUILDS = Phrase(f"(?:create|write|generate) {some_words(0, 3)}{_ARTEFACT}")
_ASKS_WORK = Phrase(WORK_VERB, "i need ")
# "Never use the word 'very'" may be about one reply, however strongly it is put.
_ABOUT_WORDING = Phrase(WORDING, "(?:your|the) (?:entire |whole )?(?:response|reply|answer) ")
_ONLY_POINTS = Phrase(
    f"(?:do not|only|stop|leave) (?:{WORD})?(?:it|that|them|this|those|these) (?:alone |again )?(?:,|$)"
)
# In "commit messages should be short", the first word is no verb.
_OPENS_WITH_A_NOUN = Phrase(f"{WORK_VERB}{PLURAL}(?:should|must|are|go|live|follow) ")
_POINTS_AT_ONE = Phrase(f"{WORD}(?:me )?(?:{_ONE_THING}|\\d)")


def bare_order(clause: str) -> str:
    """The imperative of a clause, without "please", "I want you to" and the like."""
    for _ in range(2):
        clause = FILLERS.after(_FRAME.after(clause))
    return clause


def request(order: str) -> Reading:
    if _BUILDS.opens(order):
        return Reading(asks="work")
    return Reading(asks="text" if _ASKS_TEXT.opens(order) else "work" if _ASKS_WORK.opens(order) else None)


def read_order(clause: str, before: str, *, standing: bool) -> Reading | None:
    """None if the clause is no imperative. `before` is the part of the sentence that leads up to it."""
    if _OPENS_WITH_A_NOUN.opens(clause):
        return None
    order = bare_order(clause)
    is_framed = order != clause
    if is_framed and order.startswith("not "):
        order = "do not " + order.removeprefix("not ").removeprefix("to ")
    if _ONLY_POINTS.opens(order) and not standing:
        return NOTHING
    if _ABSOLUTE.opens(order) or _KEEPS_OFF.opens(order):
        return Reading("rule", firm=standing or not _ABOUT_WORDING.within(order))
    if _PROHIBITION.opens(order) or _MANNER.opens(order):
        return Reading("rule", firm=standing)
    asked = request(order)
    if not (is_framed or _IMPERATIVE.opens(order)):
        return asked if asked.asks else None
    if standing:
        return Reading("rule", firm=True)
    if _OCCASION.within(before) or _CONDITION.opens(before) or _BINDING.opens(clause):
        return Reading("rule")
    if _OCCASION.within(order) and not (asked.asks == "text" and _POINTS_AT_ONE.opens(order)):
        return Reading("rule")
    return asked if asked.asks or is_framed else None
