"""English clauses that are not imperatives: obligations, preferences, decisions and facts."""

from cogc.core.statements.lexicon import (
    ADVERB,
    ADVERBS,
    ATTITUDE,
    AUXILIARY,
    BASE_FORM,
    DETERMINER,
    FILLER,
    GERUND,
    LIKING_VERB,
    MOMENTARY_VERB,
    PASSING_STATE,
    PAST,
    PLURAL,
    POINTER,
    PROJECT_PART,
    PRONOUN,
    RELATIVE,
    REPLY,
    TROUBLE,
    WORD,
    some_words,
)
from cogc.core.statements.reading import NOTHING, Reading
from cogc.core.statements.scope import FORGETS
from cogc.core.statements.spelling import Phrase, any_of

_NOT = "(?:(?:do|does) not |not )?"
_NOUN = f"(?!{PRONOUN}|{AUXILIARY}|{PAST}|{TROUBLE}|{PASSING_STATE}|{FILLER}|{DETERMINER}|{ADVERB}|not ){WORD}"
# An object that will still mean something tomorrow: not "it", "your idea" or "the second".
_OBJECT = f"(?!{POINTER}(?!when |if )|your |you |what you |how |the (?:idea|way you|first|second|last) |,){WORD}"
_END = "(?:please )?(?:,|$)"

# Rules put as descriptions. A subject that names a whole class makes "should" a rule, and not a guess.
_CLASS = (
    f"(?:(?:all|every|each|any|no|new) {some_words(1, 6)}|(?:everything|nothing|nobody|everyone) {some_words(0, 4)}"
    f"|(?!{PRONOUN}|the ){some_words(0, 3)}{PLURAL}{some_words(0, 4)})"
)
# "Must" also draws a conclusion: "the cache must be a problem", "he must have been".
_MUST = f"(?:must|shall|(?:is|are) (?:required )?to be|may only) (?!have been |be (?:a |an |the |something |{GERUND}))"
_SHOULD = f"(?:should|needs? to|ha(?:s|ve) to|ought to) (?!have {PAST}|work |{WORD}now |be {PASSING_STATE})"
_OBLIGATION = Phrase(
    f"(?!(?:i|it|this|that|there|something|you) ){some_words(1, 12)}{_MUST}",
    f"{_CLASS}(?:{_SHOULD}|(?:go|goes|belong) (?:in|into|under|through|to) |(?:needs?|requires?|gets?) (?:an?|two) )",
    f"(?!i ){some_words(1, 8)}(?:should|must) (?:always|never|only) ",
    f"(?:your|the) {some_words(0, 1)}{REPLY}{_SHOULD}",
    f"(?:that|this|it) is (?:a|an|our|the) {some_words(0, 1)}(?:requirement|rule|policy) (?:,|$)",
    f"we (?:have|need) to (?:support|target|stay on|comply with) {_OBJECT}",
    f"we (?:always|never) {BASE_FORM}|(?:nobody|no one) {PLURAL}{some_words(0, 3)}(?:without|unless|to|on) ",
    f"(?:{_NOUN}){{1,4}}(?:is|are) (?:always|never) {PAST}",
    f"{some_words(0, 3)}(?:rule|convention|policy|guideline)s? (?:here )?(?::|is|are) ",
    f"{some_words(0, 4)}(?:rule|convention|practice|standard)s? (?:that )?we {some_words(1, 4)}is ",
    f"(?!{PRONOUN}){some_words(1, 6)}(?:is|are) {ADVERBS}"
    + any_of("off.limits, forbidden, banned, prohibited, not (?:allowed|permitted), read.only, frozen, mandatory"),
)
_STYLE = any_of("spelling, style, case, mood, tense, format, units, english, quotes, indent(?:s|ation)?, answers")
_NO_IDIOM = any_of("""worries, luck, way, need, rush, changes?, difference, effect, dice, thank, longer, wait, more,
    one, such, go, output, results?, response""")
# Rules with no verb: "no emojis", "pnpm only", "tabs not spaces", "British spelling please".
_VERBLESS = Phrase(
    f"no (?!{_NO_IDIOM})(?:{_NOUN}){{1,4}}(?:(?:in|on|to|for|without|unless) {some_words(1, 5)})?{_END}",
    f"(?:{_NOUN}){{1,4}}(?:only|always|everywhere) (?:{_END}|for |in )",
    f"(?:{_NOUN}){{1,2}}{_STYLE}please $|(?:{_NOUN}){{0,2}}{PLURAL}in (?:{_NOUN}){{1,2}}{_STYLE}{_END}",
    f"(?:(?:{_NOUN}){{1,2}}{_STYLE}|[a-z_]+.?case )(?:for|in) (?:all )?{some_words(0, 2)}{PLURAL}{_END}",
    f"[0-9]+.?spaces? (?:indent|{_END})|(?:max|at most|no more than) \\d+ {some_words(1, 3)}(?:per |{_END})",
    f"(?:{_NOUN}){{0,1}}{PLURAL}{some_words(1, 8)}always $|only (?:{_NOUN}){{1,3}}(?:can|may) ",
    f"one (?:{_NOUN}){{1,2}}per (?:{_NOUN}){{1,2}}{_END}",
    f"(?:{_NOUN}){{1,3}}(?:, )?(?:not|over|never) (?!{GERUND}|yet )(?:{_NOUN}){{1,3}}{_END}",
)

_PREFERENCE = Phrase(
    f"(?:i|we) {ADVERBS}{_NOT}{ADVERBS}(?:tend to |try to )?{LIKING_VERB}{_OBJECT}",
    f"i would {ADVERBS}(?:prefer|(?<=rather )|(?<=never ))",
    f"i (?:am|have|get|feel) {some_words(0, 4)}{ATTITUDE}",
    f"i am (?:not|only|{ADVERB}{ADVERB}) ?{ADVERBS}interested |i (?:find|consider) (?!{POINTER}(?!{WORD}(?:to|when) ))",
    f"i {ADVERBS}(?:will (?:not|never|only)|do not (?:want(?! to )|trust)) {_OBJECT}",
    f"i do not want to (?:use|see|deal|hear|pay|eat|spend|go) |i (?:only|never|always) (?:want|trust) {_OBJECT}",
    f"(?:i|we) (?:want|expect) (?:all |every |{some_words(0, 1)}{PLURAL}(?:to be|in|as|kept) )(?!(?:of|the) )",
    f"(?:{_NOUN}){{1,3}}(?:is|are) preferred ",
    f"my (?:favou?rite|preferred|preference|go-to) |(?:not a|big|huge) fan of {_OBJECT}",
)
_CHANGED = (
    "(?:switch|migrat|upgrad|adopt|dropp|pick|replac|stopp|deprecat|mov(?=\\w+ (?:to|from|off|away) ))(?:ed|ing) "
)
_DECISION = Phrase(
    f"(?:(?:we|the team|team) (?:have |has )?{ADVERBS})(?:decided|agreed) {WORD}",
    f"(?:(?:i|we) (?:have )?{ADVERBS})?"
    + any_of("decided (?:on|against|to (?:use|go|keep|drop)), settled on, chose, opted, standardi[sz]ed, went with"),
    f"(?:(?:i|we) (?:am|are|will) |let us ){ADVERBS}(?:go|going|stick|sticking) with {_OBJECT}",
    f"(?:going|sticking) with {_OBJECT}|we (?:will not|are not going to) (?:use|support|adopt|maintain) {_OBJECT}",
    f"(?:we (?:will|are going to) |let us )(?:use|adopt|keep|standardi[sz]e|switch to|stay on) (?!{GERUND}){_OBJECT}",
    f"we (?:have |are )?{ADVERBS}{_CHANGED}{_OBJECT}",
    "(?:the |final |our )?decision (?::|is) ",
    # A lifted rule is a decision too: it has to outlast the rule.
    f"you (?:may|are (?:now )?allowed to) (?!not |want |have |be |need ){WORD}{_OBJECT}",
    f"(?:{_NOUN}){{1,4}}(?:is|are) (?:now allowed|allowed (?:now|again)) ",
    f"(?:(?:you|we) do not (?:need|have to)|no need (?:to|for)) {some_words(1, 8)}any ?more ",
)

_SET_UP = any_of("""uses?, runs? (?:on|in|at|from|under|every|with|via), lives? (?:in|at|under|on), targets, requires,
    has (?:two|three|four|\\d+), listens on, depends on, deploys (?:to|from|via), talks to, supports, follows,
    (?:is|are) (?:written|built|hosted|stored|deployed|kept|managed|generated|located|based|pinned|handled),
    (?:is|are) (?:in|under|on|at|called|named|behind), (?:happens?|go(?:es)? out|ships?) (?:on|every)""")
_OURS = f"(?:our {some_words(1, 3)}|(?:the |this |my )?(?:{_NOUN}){{0,2}}?{PROJECT_PART}(?:{_NOUN})??)"
_IDENTITY = any_of("name, birthday, timezone, time zone, pronouns, username, handle, email, editor, shell, os, budget")
_TRAIT = any_of("new to, based, from, \\d+ years, vegan, vegetarian, colou?r.?blind, dyslexic, diabetic")
# Facts that matter beyond the request that they come with: who the writer is, and how the project is set up.
_STANDING_FACT = Phrase(
    f"i {ADVERBS}{_NOT}(?:live|work|speak|study|teach|own|use|eat|drink|drive|suffer|follow|code) {_OBJECT}",
    "i (?:do not|never) (?:drink|smoke|drive|cook|swim|fly) ",
    f"(?:i|we) (?:only|never|always|usually|mostly|no longer) (?!{MOMENTARY_VERB}|have |need ){BASE_FORM}{_OBJECT}",
    f"i (?:have )?{ADVERBS}(?:moved to|relocated|switched (?:to|from)|joined|grew up|was born|graduated|quit) ",
    f"i have been (?:using|living|working (?:at|as|in)|learning|studying|playing|practi[cs]ing) {_OBJECT}",
    f"(?:i am|we are) {ADVERBS}(?:not )?(?:an? (?!bit |little |lot |idiot )|{_TRAIT})",
    f"(?:{_NOUN}){{1,3}}is what (?:i|we) use ",
    f"my {some_words(0, 2)}{_IDENTITY}(?:is|are) ",
    f"my {some_words(0, 1)}{RELATIVE}{ADVERBS}(?:is (?!{GERUND}|{PASSING_STATE})|has |{PLURAL}|does not |can not )",
    f"(?:we|i) (?:are|am) {ADVERBS}(?:on|using|running) (?!(?:into|out|late|the|my|step|line|page|track) ){_OBJECT}",
    f"we {ADVERBS}{_NOT}(?:use|run|deploy|support|target|host|follow|ship|release) {_OBJECT}",
    f"{_OURS}{ADVERBS}{_NOT}{_SET_UP}",
)
_LASTING_COMPLEMENT = (
    f"{ADVERBS}(?:not )?(?!{GERUND}|{PASSING_STATE}|{PAST}(?!handed )|not |too |up |so |on it |a bit ){WORD}"
)
# How one part of a system is connected to another. With "the", this is as often the story of a bug.
_WIRED = any_of("""comes? from, go(?:es)? (?:through|via), reads? from, writes? to, publish(?:es)? to,
    (?:is|are|gets?) (?:stored|kept|versioned|reported|sent|logged|served|managed|handled|tracked|configured|defined)
    (?:as|in|under|to|by|via|with|through|from)""")
# The simple present of an ordinary verb states a habit; "be" and "have" state a trait.
_HABIT = Phrase(
    f"(?:i|we) {ADVERBS}{_NOT}{ADVERBS}"
    f"(?!{MOMENTARY_VERB}|{AUXILIARY}|{LIKING_VERB}|need |want |must |keep {GERUND}|not ){BASE_FORM}{_OBJECT}",
    f"(?:i|we) (?:do not |only )?have (?!to |{PAST}|{ADVERB}|{POINTER}|not ){WORD}|i am {_LASTING_COMPLEMENT}",
    f"(?:{_OURS}|(?:{_NOUN}){{1,3}}){_WIRED}{_OBJECT}|(?:main|master) is protected ",
    f"(?:{_NOUN}){{1,3}}is what {_OURS}(?:runs|uses) |we do not do {_NOUN}",
    f"we do (?:{_NOUN}){{2}}|{_OURS}(?:is|are) (?:{PAST}(?:by|with|via) |protected |private |public )",
    f"the (?:{_NOUN}){{1,3}}(?:is|are) (?:in|at|under) [^ /]{{0,40}}/",
    f"i can (?:only|not) (?!{MOMENTARY_VERB}|(?:find|run|reproduce|believe|wait|tell|log|open|connect) ){WORD}",
    f"(?:{_OURS}|all {some_words(1, 2)}|(?:the )?(?:max|maximum|min|minimum|default) {some_words(1, 3)})"
    f"(?:is|are) {_LASTING_COMPLEMENT}",
    f"(?:{_NOUN}){{1,4}}(?:lives? (?:in|under|at)|runs? on|listens on|owns|is owned by|is (?:our|my)) ",
    f"(?:{_NOUN}){{1,4}}is the (?:minimum|default|standard|baseline|source of truth) ",
    f"(?:{_NOUN}){{0,2}}{PLURAL}(?:are|get) {ADVERBS}(?:{PAST}|cut |run )(?:in|from|via|through|with|on|every|as) ",
)
_DESCRIPTION = Phrase(f"(?:{DETERMINER})?(?:{_NOUN}){{1,4}}(?:(?:is|are) {_LASTING_COMPLEMENT}|{_SET_UP})")
_TROUBLE = Phrase(TROUBLE)


def read_declaration(clause: str, *, standing: bool) -> Reading:
    if _PREFERENCE.opens(clause):
        return Reading("preference", firm=True)
    if _DECISION.opens(clause) or FORGETS.opens(clause):
        return Reading("decision", firm=True)
    if _OBLIGATION.opens(clause):
        return Reading("rule", firm=standing)
    # "The API is down" has the form of a fact, and is news.
    if _TROUBLE.within(clause.partition(", ")[0]):
        return NOTHING
    if _STANDING_FACT.opens(clause):
        return Reading("fact", firm=True)
    return Reading("fact") if _HABIT.opens(clause) else NOTHING


def describes(clause: str) -> bool:
    """Whether a clause says in the simple present how something is. That lasts when the writer points it out."""
    return _DESCRIPTION.opens(clause) and not _TROUBLE.within(clause)


def is_verbless_rule(clause: str) -> bool:
    return _VERBLESS.opens(clause)
