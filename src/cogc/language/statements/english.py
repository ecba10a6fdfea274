"""The English grammar: whether a sentence gives an order or states a rule, preference, decision or fact."""

import re

from cogc.language.statements.grammar import NOTHING, Force, Parse, Phrase, any_of, plain_spelling
from cogc.language.statements.lexicon import (
    ADVERB,
    ADVERBS,
    ATTITUDE,
    AUXILIARY,
    BASE_FORM,
    CODE_WORK,
    CONSULTING_VERB,
    DETERMINER,
    FILLER,
    FILLERS,
    FORGETS,
    GERUND,
    LIKING_VERB,
    MANNER_VERB,
    MOMENTARY_VERB,
    PASSING,
    PASSING_STATE,
    PAST,
    PERMITS,
    PLACING_VERB,
    PLURAL,
    POINTER,
    POINTS_AT_HAND,
    PREPOSITION,
    PROJECT_PART,
    PROJECT_WIDE,
    PRONOUN,
    RELATIVE,
    REPLY,
    REPORTING,
    RISKY_VERB,
    STANDING,
    STEERS,
    TENTATIVE,
    TEXT_VERB,
    TROUBLE,
    UNIVERSAL,
    UNREAL,
    WORD,
    WORDING,
    WORK_VERB,
    is_question,
    some_words,
)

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
_BINDS = Phrase(any_of("must, shall, never, do not, always, make sure, avoid, leave"))
_MUST_NOT = Phrase("(?:must (?:not|never)|shall not|should never) ")
_MUST_DO = Phrase("(?:must|shall) (?!have been )")
_DENIES, _STANDS = Phrase("do not |never "), Phrase("always |make sure |avoid |leave ")
_SETS_THE_CASE = Phrase(PREPOSITION, "under |until |otherwise ")
_LONGEST_LABEL = 50


def bare_order(clause: str) -> str:
    """The imperative of a clause, without "please", "I want you to" and the like."""
    for _ in range(2):
        clause = FILLERS.after(_FRAME.after(clause))
    return clause


def request(order: str) -> Parse:
    if _BUILDS.opens(order):
        return Parse(asks="work")
    return Parse(asks="text" if _ASKS_TEXT.opens(order) else "work" if _ASKS_WORK.opens(order) else None)


def read_order(clause: str, before: str, *, standing: bool) -> Parse | None:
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
        return Parse("rule", firm=standing or not _ABOUT_WORDING.within(order))
    if _PROHIBITION.opens(order) or _MANNER.opens(order):
        return Parse("rule", firm=standing)
    asked = request(order)
    if not (is_framed or _IMPERATIVE.opens(order)):
        return asked if asked.asks else None
    if standing:
        return Parse("rule", firm=True)
    if _OCCASION.within(before) or _CONDITION.opens(before) or _BINDING.opens(clause):
        return Parse("rule")
    if _OCCASION.within(order) and not (asked.asks == "text" and _POINTS_AT_ONE.opens(order)):
        return Parse("rule")
    return asked if asked.asks or is_framed else None


def read_declaration(clause: str, *, standing: bool) -> Parse:
    if _PREFERENCE.opens(clause):
        return Parse("preference", firm=True)
    if _DECISION.opens(clause) or FORGETS.opens(clause):
        return Parse("decision", firm=True)
    if _OBLIGATION.opens(clause):
        return Parse("rule", firm=standing)
    # "The API is down" has the form of a fact, and is news.
    if _TROUBLE.within(clause.partition(", ")[0]):
        return NOTHING
    if _STANDING_FACT.opens(clause):
        return Parse("fact", firm=True)
    return Parse("fact") if _HABIT.opens(clause) else NOTHING


def describes(clause: str) -> bool:
    """Whether a clause says in the simple present how something is. That lasts when the writer points it out."""
    return _DESCRIPTION.opens(clause) and not _TROUBLE.within(clause)


def is_verbless_rule(clause: str) -> bool:
    return _VERBLESS.opens(clause)


def is_about_work(sentence: str) -> bool:
    return _ABOUT_WORK.within(plain_spelling(sentence))


def steers_the_task(sentence: str) -> bool:
    """Whether a sentence means nothing without the work in progress, and names no wider scope."""
    text = FILLERS.after(plain_spelling(sentence))
    return STEERS.opens(text) and not (STANDING.within(text) or PROJECT_WIDE.within(text) or _ALWAYS.within(text))


def binding(sentence: str) -> Force | None:
    text = plain_spelling(sentence)
    if sentence.endswith("?") or not _BINDS.within(text):
        return None
    clauses = [FILLERS.after(clause) for clause in re.split("[,:] ", text)]
    forbids = [_MUST_NOT.within(each) or (_DENIES.opens(each) and _is_order(each)) for each in clauses]
    # Further in, a prohibition qualifies a sentence that is about something else.
    before = clauses[: forbids.index(True)] if any(forbids) else None
    if before is not None and sum(map(len, before)) <= _LONGEST_LABEL:
        # "Warn, but do not fail" asks for something too. Only a label or a condition may come first.
        unlabelled = FILLERS.after(text[max(0, text.rfind(": ", 0, text.find(clauses[len(before)]))) :])
        is_first = unlabelled.startswith(clauses[len(before)]) or _SETS_THE_CASE.opens(unlabelled)
        return "forbids" if is_first else "requires"
    is_standing = any(_STANDS.opens(each) and _is_order(each) for each in clauses)
    return "requires" if any(forbids) or is_standing or _MUST_DO.within(text) else None


def _is_order(clause: str) -> bool:
    return _PROHIBITION.opens(clause) or (read_order(clause, "", standing=False) or NOTHING).kind == "rule"


def continues(sentence: str) -> bool:
    return not sentence.endswith("?") and _CONTINUATION.opens(plain_spelling(sentence))


def read(sentence: str) -> Parse:
    spelled = plain_spelling(sentence)
    text = FILLERS.after(spelled)
    if UNREAL.opens(text):
        return Parse(asks="fiction")
    if TENTATIVE.opens(text):
        return NOTHING
    standing = STANDING.within(text)
    # "Could you always ...?" is a question only in form.
    if is_question(sentence, text) and not (POLITE.within(text) and (standing or _ALWAYS.opens(bare_order(text)))):
        return NOTHING if _CHECKS_IN.opens(text) else Parse(asks=request(bare_order(text)).asks or "answer")
    found = _strongest(_clause_readings(text, standing))
    if not standing and found.asks == "text" and _MATERIAL.within(text):
        return Parse(asks="fiction")
    if not standing and PASSING.within(text) and not _ALWAYS.within(text):
        return Parse(asks=found.asks)
    if standing and not found.kind and PERMITS.within(text):
        return Parse("decision", firm=True)
    if not found.kind and UNIVERSAL.within(text):
        return Parse("rule", firm=True)
    return _by_emphasis(found, spelled, text)


def _by_emphasis(found: Parse, spelled: str, text: str) -> Parse:
    """What the writer points out lasts more surely, and what they bury in a long sentence less."""
    is_aside = _ASIDE.opens(spelled)
    if (_FOR_THE_RECORD.opens(spelled) and text.count(" ") > 2) or (is_aside and describes(text)):
        return Parse(found.kind or "fact", firm=True)
    if found.kind and (is_aside or PROJECT_WIDE.within(text)):
        return found._replace(firm=True)
    return NOTHING if found == Parse("fact") and text.count(" ") > _LONGEST_HABIT else found


def _strongest(readings: list[Parse]) -> Parse:
    stated = max(readings, key=lambda reading: (reading.firm, reading.kind is not None), default=NOTHING)
    return stated._replace(asks=next((reading.asks for reading in readings if reading.asks), None))


def _clause_readings(text: str, standing: bool) -> list[Parse]:
    readings: list[Parse] = []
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


def _read_clause(rest: str, before: str, standing: bool) -> Parse:
    """The reading of the clause with which `rest` begins."""
    clause = FILLERS.after(STANDING.after(FILLERS.after(rest)))
    reading = read_order(clause, before, standing=standing) or read_declaration(clause, standing=standing)
    if reading == NOTHING and (standing or before[-2:] in ("", ": ")) and is_verbless_rule(clause):
        reading = Parse("rule", firm=standing)
    return Parse(asks=reading.asks) if reading.kind and not reading.firm and POINTS_AT_HAND.within(clause) else reading
