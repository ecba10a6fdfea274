"""How an English sentence is meant: for how long, and whether as a question, a supposition or a permission."""

from cogc.core.statements.lexicon import (
    AUXILIARY,
    DETERMINER,
    FILLER,
    PAST,
    PROJECT_PART,
    PRONOUN,
    QUESTION_WORD,
    REPLY,
    REPORTING,
    WORD,
    some_words,
)
from cogc.core.statements.spelling import Phrase, any_of

FILLERS = Phrase(f"(?:{FILLER}|no , |[,:] ){{1,6}}")
_TALK = any_of("conversations?, chat, session, discussion, thread")

STANDING = Phrase(
    any_of("""from (?:now|here|today|this point) (?:on(?:wards?)?(?: out)?|forward), (?:going|moving) forward,
        henceforth, in (?:the )?future, at all times, by default, as a rule, (?:every|each|any|next) time, whenever,
        anytime, no matter what, under (?:no|any) circumstances, ever again, until (?:further notice|i say),
        (?:as )?a habit, without exception, no exceptions"""),
    f"(?:for|throughout|during|in) {some_words(0, 4)}(?:this|our|the) {some_words(0, 1)}{_TALK}",
    f"(?:all|every|each|any) (?:of )?(?:your|future) {some_words(0, 1)}{REPLY}",
    f"(?:every|each) {REPLY}|your (?:responses|replies|answers) ",
    f"(?:before|after) (?:every|each|any) {WORD}",
)
# This widens a rule, but makes none of a request: "add CI in this repo".
PROJECT_WIDE = Phrase(f"(?:in|for|across) (?:this|our) {PROJECT_PART}")
PASSING = Phrase(
    any_of("""for now, right now, this time, this once, just once, (?<!from )today, tonight, tomorrow, yesterday, yet,
        asap, at the moment, for the moment, this (?:morning|afternoon), real quick, for a (?:sec|second|minute|moment),
        (?:for|on) this one, just now, in (?:\\d+|an?) (?:mins?|minutes?|hours?)""")
)
UNREAL = Phrase(
    any_of("""suppose, supposing, imagine, pretend, picture, hypothetically, what if, (?:let us )?say (?:i|we|you|that),
        assuming, in theory, act (?:as|like), role.?play,
        (?:assume|take on|play|embrace|embody) the (?:role|persona)"""),
    f"if (?:i|we|you) {PAST}",
)
# Words that tie a sentence to what is on the screen.
POINTS_AT_HAND = Phrase(
    f"(?:this|these|those) (?!{PROJECT_PART}|{_TALK}|{AUXILIARY}|way )|(?:line|step|option) \\d",
    "(?:above|below) (?:,|$)|the (?:stack )?trace |but (?:i|it) (?:get|got|see|is|was|does|returns) ",
)
_CODE_PART = any_of("""helper, function, method, variable, loop, list, dict, set, map, tuple, array, regex, class, file,
    line, name, signature, one, version, approach, code, button, value""")
# Corrections and remarks that need the work in progress to be understood.
STEERS = Phrase(
    f"(?:let us )?(?:use|keep|leave) (?:an?|the) {some_words(0, 1)}{_CODE_PART}(?!for |when |per |under )",
    f"(?:let us )?(?:use|keep) (?:an? {some_words(1, 3)}(?:instead|here|there) $|the (?:old|new|previous|original) )",
    f"{some_words(0, 6)}(?:(?:option|plan|approach) (?:[a-d]|\\d) |(?:anything|everything|nothing) else (?:,|$))",
    f"{some_words(1, 6)}(?:i will do it|before i (?:leave|go)|(?:to|for|with|of) (?:that|it|this) $)",
    f"no {some_words(1, 2)}needed $|the {_CODE_PART}(?:is|are) |i have {some_words(1, 3)}open $",
    f"(?:i am|we are) (?:on|in) {some_words(1, 3)}(?:branch|folder|directory) ",
    f"do not {WORD}(?:(?:this|that|these|those) (?!{PROJECT_PART})|the (?:test |{_CODE_PART})$)",
    f"(?:keep|i only want) the {WORD}$|leave the rest |{some_words(1, 6)}as (?:before|earlier|last time) $",
    f"(?:i|we) have an? {some_words(1, 2)}at \\d",
)
TENTATIVE = Phrase(any_of("maybe, perhaps, i wish, for example, for instance, e.g, i wonder, not sure"))
HEARSAY = Phrase(REPORTING)
PERMITS = Phrase(
    "you (?:can|may|are (?:now )?(?:free|allowed)) (?!not |only |never )|feel free |go ahead and ",
    "(?:is|are) (?:now )?(?:fine|ok|okay|allowed|permitted|fair game) ",
    "(?:do not|no longer) (?:need|have) to |no need to |no longer (?:required|needed|off.limits|banned) ",
)
_RULE_NOUN = any_of("rules?, restriction, constraint, instruction, ban, requirement, what i (?:said|told you)")
FORGETS = Phrase(
    f"(?:you can )?(?:forget|ignore|disregard|drop|scrap|lift|cancel|never mind) {some_words(0, 6)}{_RULE_NOUN}",
    "(?:forget|never mind) (?:about|that i) ",
    f"{some_words(0, 6)}{_RULE_NOUN}{some_words(0, 6)}(?:no longer applies|does not apply|is lifted) ",
)
_INVERTED = Phrase(
    f"{QUESTION_WORD}(?:{AUXILIARY}|about |to |many |much |come )|(?:what|why|how) (?!i |we )",
    f"(?!do not |have |do (?:it|this|that|the|all) ){AUXILIARY}(?:not )?(?:{PRONOUN}|{DETERMINER})|have you ",
)


def is_question(sentence: str, text: str) -> bool:
    """By its mark or, since people leave that out, by its word order. `text` is the sentence in plain spelling."""
    has_mark = sentence.rstrip("\"')*_ ").endswith(("?", "？"))
    return has_mark or (_INVERTED.opens(FILLERS.after(text)) and ": " not in text)
