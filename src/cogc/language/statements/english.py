"""The English grammar: whether a sentence gives an order or states a rule, preference, decision or fact."""

import re

from cogc.language.statements.grammar import NOTHING, Force, Form, Phrase, any_of, plain_spelling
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
    FOR_GOOD,
    FOR_THIS_TALK,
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
    PREPOSITION,
    PROJECT_PART,
    PRONOUN,
    RELATIVE,
    REPLY,
    REPORTING,
    RISKY_VERB,
    STANDING,
    TENTATIVE,
    TEXT_VERB,
    TROUBLE,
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
_POLITE = Phrase("(?:can|could|would|will) you ")
# Phrases that introduce an imperative, such as "could you" or "make sure to". The instruction itself follows.
_FRAME = Phrase(
    "(?:can|could|would|will|should|may) you ",
    f"{some_words(0, 8)}(?:i|we) {ADVERBS}{_WANT}(?:for )?{_ADDRESSEE}(?:to (?:do is )?|(?=not to ))",
    f"you {ADVERBS}(?:should|must|(?:will )?need to|have to|will|shall|are (?:required |expected )?to) ",
    "(?:make sure|be sure|ensure) (?:that )?(?:to |you )|(?:remember|try|do not forget) (?:to |(?=not to ))",
    f"it is {ADVERBS}(?:important|essential|crucial|mandatory|vital) (?:to|that you|that we) ",
    f"(?!{PRONOUN}){some_words(1, 12)}is (?:to|that you|that we) (?=always |never |{MANNER_VERB}|{PLACING_VERB})",
)
# A word that is in no list of verbs is still taken for one if an object follows it: "frobnicate the index".
_IMPERATIVE = Phrase(
    _VERB, f"(?!{AUXILIARY}|{PREPOSITION}){BASE_FORM}(?:{DETERMINER}|me |it |them |everything |anything )"
)

_ABSOLUTE = Phrase(
    f"(?:always|never|do not ever) (?:, )?(?:ever (?:, )?)?{ADVERBS}{BASE_FORM}", f"{_VERB}{some_words(1, 8)}, always $"
)
_DO_NOT = f"(?:do not|not to) {ADVERBS}"
_PROHIBITION = Phrase(
    f"{_DO_NOT}(?!{MOMENTARY_VERB}|have |need |want |like |care ){BASE_FORM}",
    f"{_DO_NOT}(?:ask|suggest|propose|assume|guess|say|apologi[sz]e|trust) ",
    f"no more (?:{GERUND}|{PLURAL})|only {_VERB}",
    f"we (?:can not|must not|are not allowed to) (?:use |{RISKY_VERB})",
    "you (?:may not|can not|are not allowed to|are only allowed to|may only|can only) (?!even |be )",
)
# Orders to leave something alone or to give up a habit still hold after the request that they come with.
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
    f"(?:start|begin) (?:using |{GERUND}(?:all |every |your ))",
)
# Recurring occasions: "before committing", "when you finish a task", but not "after the deploy".
_OCCASION = Phrase(
    f"(?:when|before|after|while) (?:{GERUND}|you {WORD}|i (?:ask|say|give|send|paste|mention) )(?!{POINTER}|done )",
    f"(?:for|in|on|to) (?:all |every |each |any )|(?:in|to) your (?:code |{some_words(0, 2)}{PLURAL})",
    "(?:when|if|where|wherever) (?:in doubt|unsure|possible) |even if you ",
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
_POINTS_AT_ONE = Phrase(f"{WORD}(?:me )?(?:{_ONE_THING}|\\d)")


_NOT = "(?:(?:do|does) not |not )?"
_NOUN = f"(?!{PRONOUN}|{AUXILIARY}|{PAST}|{TROUBLE}|{PASSING_STATE}|{FILLER}|{DETERMINER}|{ADVERB}|not ){WORD}"
# An object that will still mean something tomorrow: not "it", "your idea" or "the second".
_OBJECT = f"(?!{POINTER}(?!when |if )|your |you |what you |how |the (?:idea|way you|first|second|last) |,){WORD}"
_END = "(?:please )?(?:,|$)"

# Rules phrased as descriptions. If the subject is a whole class ("all tests"), "should" states a rule and not a guess.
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
    f"(?!i ){some_words(1, 8)}should (?:always|never|only) ",
    f"(?:your|the) {some_words(0, 1)}{REPLY}{_SHOULD}|i want (?:all|every) ",
    f"nobody {PLURAL}|only {some_words(1, 3)}(?:can|may) |that is a {some_words(0, 1)}requirement ",
    f"(?:{_NOUN}){{1,4}}(?:is|are) (?:always|never) {PAST}|we (?:have|need) to (?:support|target) {_OBJECT}",
    f"{some_words(0, 3)}(?:rule|convention|policy|guideline)s? (?:here )?(?::|is|are) ",
    f"{some_words(0, 4)}(?:rule|convention|practice|standard)s? (?:that )?we {some_words(1, 4)}is ",
    f"(?!{PRONOUN}){some_words(1, 6)}(?:is|are) {ADVERBS}"
    + any_of("off.limits, forbidden, banned, prohibited, not (?:allowed|permitted), read.only, frozen, mandatory"),
)
# A norm that admits no exception: "we never log emails", "we should use strong types wherever we can".
_NORM = f"{some_words(0, 8)}" + any_of("should, must, make sure, (?:better|best) (?:not )?to")
_ABSOLUTE_NORM = Phrase(
    f"we (?:always|never) (?!{MOMENTARY_VERB}|have |need |want ){BASE_FORM}",
    f"(?:we |{_CLASS})(?:should|must) (?:always|never) ",
    f"{_NORM}{some_words(1, 12)}(?:everywhere |wherever |ever (?:,|$))",
    f"{some_words(0, 8)}(?:better|best) not to {WORD}any ",
)
_STYLE = any_of("spelling, style, case, mood, tense, format, units, english, quotes, indent(?:s|ation)?, answers")
_NO_IDIOM = any_of("""worries, luck, way, need, rush, changes?, difference, effect, dice, thank, longer, wait, more,
    one, such, go, output, results?, response""")
# Rules with no verb: "no emojis", "pnpm only", "tabs not spaces", "British spelling please".
_VERBLESS = Phrase(
    f"no (?!{_NO_IDIOM})(?:{_NOUN}){{1,4}}(?:(?:in|on|to|for|without|unless) {some_words(1, 5)})?{_END}",
    f"(?:{_NOUN}){{1,4}}(?:only|always|everywhere) (?:{_END}|for |in )|{PLURAL}{some_words(1, 8)}always $",
    f"(?:{_NOUN}){{1,2}}{_STYLE}please $|(?:{_NOUN}){{0,2}}{PLURAL}in (?:{_NOUN}){{1,2}}{_STYLE}{_END}",
    f"(?:(?:{_NOUN}){{1,2}}{_STYLE}|[a-z_]+.?case )(?:for|in) (?:all )?{some_words(0, 2)}{PLURAL}{_END}",
    f"[0-9]+.?spaces? (?:indent|{_END})|(?:max|at most|no more than) \\d+ {some_words(1, 3)}(?:per |{_END})",
    f"(?:{_NOUN}){{1,3}}(?:, )?(?:not|over|never) (?!{GERUND}|yet )(?:{_NOUN}){{1,3}}{_END}",
)

# A preference needs a general object. "I like the second design" only judges the work at hand.
_GENERAL = f"(?!the {some_words(1, 3)}(?:,|$|better |more |but |and )|{WORD}\\d ){_OBJECT}"
_PREFERENCE = Phrase(
    f"(?:i|we) {ADVERBS}{_NOT}{ADVERBS}(?:tend to |try to )?{LIKING_VERB}{_GENERAL}",
    f"i (?:am|have|get|feel) {some_words(0, 4)}{ATTITUDE}|i am (?:not|only) {ADVERBS}interested ",
    f"my (?:favou?rite|preferred|go-to) |(?:not a|big|huge) fan of {_OBJECT}",
)
_WISH = Phrase(
    f"i would {ADVERBS}(?:prefer|(?<=rather )|(?<=never ))|i (?:find|consider) (?!{POINTER}(?!{WORD}(?:to|when) ))",
    f"i {ADVERBS}(?:will (?:not|never|only)|do not (?:want|trust)|(?:only|never|always) (?:want|trust)) {_OBJECT}",
)
_DECIDED = Phrase(
    f"(?:we|the team|team) (?:have |has )?{ADVERBS}(?:decided|agreed) {WORD}",
    f"(?:(?:i|we) (?:have )?{ADVERBS})?"
    + any_of("decided (?:on|against|to (?:use|go|keep|drop)), settled on, chose, standardi[sz]ed, went with"),
)
_CHANGED = (
    "(?:switch|migrat|upgrad|adopt|dropp|pick|replac|stopp|deprecat|mov(?=\\w+ (?:to|from|off|away) ))(?:ed|ing) "
)
_CHOICE = Phrase(
    f"(?:(?:i|we) (?:am|are|will) |let us ){ADVERBS}(?:go|going|stick|sticking) with {_OBJECT}",
    f"(?:we (?:will|are going to) |let us )(?:use|adopt|keep|standardi[sz]e|switch to|stay on) (?!{GERUND}){_OBJECT}",
    f"we (?:have |are )?{ADVERBS}{_CHANGED}{_OBJECT}",
    # A permission ("you may ...") counts as a decision, so that it is kept as long as the rule that it lifts.
    f"you (?:may|are (?:now )?allowed to) (?!not |want |have |be |need ){WORD}{_OBJECT}",
)

_SET_UP = any_of("""uses?, runs? (?:on|in|at|from|under|every|with|via), lives? (?:in|at|under|on), targets, requires,
    has (?:two|three|four|\\d+), listens on, depends on, deploys (?:to|from|via), talks to, supports, follows,
    (?:is|are) (?:written|built|hosted|stored|deployed|kept|managed|generated|located|based|pinned|handled),
    (?:is|are) (?:in|under|on|at|called|named|behind), (?:happens?|go(?:es)? out|ships?) (?:on|every)""")
_OURS = f"(?:our {some_words(1, 3)}|(?:the |this |my )?(?:{_NOUN}){{0,2}}?{PROJECT_PART}(?:{_NOUN})??)"
_IDENTITY = any_of("name, birthday, timezone, time zone, pronouns, username, handle, email, editor, shell, os, budget")
_TRAIT = any_of("new to, based, from, \\d+ years, vegan, vegetarian, colou?r.?blind, dyslexic, diabetic")
_WE = "(?:we |(?:the|this|our|my) (?:project|repo(?:sitory)?|codebase|team|company) )"
# Who the writer is, and what the project uses.
_STANDING_FACT = Phrase(
    f"i {ADVERBS}{_NOT}(?:live|work (?:at|for|as|in|from)|speak|study|teach|own|eat|drink|drive|wear|watch) {_OBJECT}",
    f"i (?:do not|never) (?:drink|smoke|drive|cook|swim|fly) |i {ADVERBS}{_NOT}(?:use|follow|adhere to) {_GENERAL}",
    f"i (?:only|never|always|exclusively) (?!{MOMENTARY_VERB}|have |need |want ){BASE_FORM}{_GENERAL}",
    f"i (?:have )?{ADVERBS}(?:relocated|grew up|was born|graduated|got a (?:new )?job) ",
    f"i (?:have )?{ADVERBS}moved to (?!{DETERMINER}|{GERUND}|{CODE_WORK})[^ /]+ ",
    f"i am {ADVERBS}(?:not )?(?:an? (?!bit |little |lot |idiot )|{_TRAIT})|call me {WORD}(?:,|$)",
    f"i have (?:type \\d )?(?!\\d|two |three |{GERUND}){_NOUN}(?:disease |disorder )?(?:,|$|and |so )",
    f"my {some_words(0, 2)}{_IDENTITY}(?:is|are) ",
    f"my {some_words(0, 1)}{RELATIVE}{ADVERBS}(?:is (?!{GERUND}|{PASSING_STATE})|has |{PLURAL}|does not |can not )",
    f"^{_WE}{ADVERBS}{_NOT}uses? (?:{_GENERAL}|{WORD}\\d)",
)
_SET_UP_FACT = Phrase(
    f"i (?:have )?{ADVERBS}(?:switched (?:to|from)|joined|quit|been (?:using|living|learning|studying)) {_OBJECT}",
    f"(?:we|i) (?:are|am) {ADVERBS}(?:on|using|running) (?!(?:into|out|late|the|my|step|line|page|track) ){_OBJECT}",
    f"we {ADVERBS}{_NOT}(?:use|run|deploy|support|target|host|follow|ship|release|are an?) {_OBJECT}",
    f"{_OURS}{ADVERBS}{_NOT}{_SET_UP}",
)
_NO_TRAIT = f"{GERUND}|{PASSING_STATE}|{PAST}|not |too |up |so |on it |a bit "
# The simple present of an ordinary verb states a habit; "be" and "have" state a trait.
_HABIT = Phrase(
    f"(?:i|we) {ADVERBS}{_NOT}{ADVERBS}"
    f"(?!{MOMENTARY_VERB}|{AUXILIARY}|{LIKING_VERB}|need |want |must |keep {GERUND}|not ){BASE_FORM}{_OBJECT}",
    f"(?:i|we) (?:do not |only )?have (?!to |{PAST}|{ADVERB}|{POINTER}|not ){WORD}",
    f"i can (?:only|not) (?!{MOMENTARY_VERB}|(?:find|run|reproduce|believe|wait|tell|log|open|connect) ){WORD}",
    f"(?:i am |(?:{_OURS}|all {some_words(1, 2)})(?:is|are) ){ADVERBS}(?:not )?(?!{_NO_TRAIT}){WORD}",
)
REPORTS_TROUBLE = Phrase(TROUBLE)
# After "is", these words describe a state or place ("still running") and not what the thing is.
STATE = Phrase(f"{ADVERBS}(?:{_NO_TRAIT}|{PREPOSITION})")
# Each pattern of a declarative clause, with its classification. The first that matches decides.
_DECLARATIONS = (
    (_PREFERENCE, Form("preference", firm=True, marked=True)),
    (_DECIDED, Form("decision", firm=True, marked=True)),
    (_WISH, Form("preference", firm=True)),
    (_CHOICE, Form("decision", firm=True)),
    (_ABSOLUTE_NORM, Form("rule", firm=True, marked=True)),
    (_OBLIGATION, Form("rule")),
    (_STANDING_FACT, Form("fact", firm=True, marked=True)),
    (_SET_UP_FACT, Form("fact", firm=True)),
    (_HABIT, Form("fact")),
)


_CLAUSE_BREAK = re.compile(
    r"[,:] |(?<= )(?:and|but|so|because|as|since) (?=(?:i|we|never|always|do not|please|prefer|avoid) )"
    r"|(?<= )so (?!that |far |much |many )"
)
# Only the first clauses of a sentence are read, so that a long sentence takes no more time than a short one.
_MOST_CLAUSES = 6
# In "they may do this, and then use that", "use" has the subject "they" and is no imperative.
_SHARES_A_SUBJECT = Phrase("(?:and|or|then) (?!i |we |please )")
_REPORTS = Phrase(f"(?!i |never |always |do not |if |when |whenever ){some_words(0, 5)}{REPORTING}")
_TEXT = any_of("""text, essay, letter, e-?mail, paragraphs?, passage, sentences?, draft, bio, story, post, article,
    review, poem, speech, resume, cv, diary, homework, transcript""")
# These phrases show that a request is about a text pasted into the message: "proofread this essay".
_MATERIAL = Phrase(
    f"(?:this|these|following|my|his|her|their) {some_words(0, 2)}{_TEXT}|{_TEXT}(?:below|above) ",
    "proofread |grammar |(?:translate|rephrase|reword|paraphrase) (?:this|it|that|to|into|the following|please|:|$)",
)
_INTRODUCES = Phrase("following |below |: .")
_REMEMBER = Phrase(
    f"(?:(?:can|could) you |please |and |also |oh |, )*(?:remember|for future reference|do not forget(?= that)) "
    f"(?!to |when |how |what ){some_words(0, 1)}(?:[:,] )?{WORD}{WORD}"
)
# A request to remember that follows its statement, in the same sentence or the next: "..., remember that".
REMEMBER_THIS = Phrase(
    "(?:^|, |and )(?:please )?(?:remember|note|memori[sz]e) th(?:is|at) (?:also |(?:in|for) [^,:]*+)?(?=[,:]|$)"
)
# These words start a reason. An "it" in the reason refers to the statement, so it needs no other context.
_EXPLAINS = re.compile(r"(?<= )(?:because|since|so|as|due to|to (?:ensure|make|help|keep|avoid)|even if|which) ")
# Words that mean nothing without the conversation. "It" and "they" count only in the first five words, since later
# they may stand for a noun of the same sentence.
_POINTS = Phrase(
    "^(?:[^ ]+ ){0,4}(?:it|them|they|its|their) (?!when |if |is (?:a |an )?\\w+ (?:not )?(?:to|that) |\\w+ to )",
    f"(?:this|these|those) (?!{PROJECT_PART}|way |days |of |with |that |who )",
    f"that (?:,|$|one |way |again |any ?more |{PREPOSITION})|(?:the|that) (?:{WORD})?ones? ",
    "(?:above|below|there|anything|everything|nothing) (?:else )?(?:,|$)|what you ",
    f"(?:option|plan|approach|step|item|point|phase|line|with|on|chose|prefer|like) (?:[b-d]|\\d) (?!{PLURAL})",
    f"(?:option|plan|approach|with|on|chose|prefer|like) a (?:,|$|and |over )|(?:the|your|my) {some_words(0, 2)}idea ",
    f"(?:the|your|my) {some_words(0, 2)}(?:plan|suggestion|approach|option|former|latter) |currently ",
    # The hash of a commit.
    "(?=[a-f]*\\d)(?=\\d*[a-f])[0-9a-f]{7,40} ",
    FOR_THIS_TALK,
)
_AT_HAND = Phrase(
    f"(?:this|these|those) (?!{PROJECT_PART}|{AUXILIARY}|way )|(?:line|step|option) \\d|(?:above|below) (?:,|$)",
    f"^(?:do not|only|stop|leave) (?:{WORD})?(?:it|that|them) (?:alone |again )?(?:,|$)",
)
ABOUT_WORK = Phrase(CODE_WORK, PROJECT_PART)
# A sentence that completes the statement before it ("Except in tests."). That statement would mislead alone.
CONTINUATION = Phrase(
    "(?:instead|otherwise|except|unless|even (?:if|when)|not even|same (?:for|goes)|anything|no exceptions|the only) ",
    "(?:this|that) (?:also |rule )?(?:includes|applies|means|goes for|holds) |.* (?:instead|first) $",
)
_BINDS = Phrase(any_of("must, shall, never, do not, always, make sure, avoid, leave"))
_MUST_NOT = Phrase("(?:must (?:not|never)|shall not|should never) ")
_MUST_DO = Phrase("(?:must|shall) (?!have been )")
_DENIES, _STANDS = Phrase("do not |never "), Phrase("always |make sure |avoid |leave ")
_SETS_THE_CASE = Phrase(PREPOSITION, "under |until |otherwise ")
_LONGEST_LABEL = 50


def _bare_order(clause: str) -> str:
    """The imperative of a clause, without "please", "I want you to" and the like."""
    for _ in range(2):
        clause = FILLERS.after(_FRAME.after(clause))
    return clause


def _is_lasting(order: str) -> bool:
    return _ABSOLUTE.opens(order) or _KEEPS_OFF.opens(order)


def _request(order: str) -> Form:
    if _BUILDS.opens(order):
        return Form(asks="work")
    return Form(asks="text" if _ASKS_TEXT.opens(order) else "work" if _ASKS_WORK.opens(order) else None)


def _read_order(clause: str, before: str, *, standing: bool) -> Form | None:
    """Classify an imperative clause, or return None for any other. `before` is the sentence up to the clause."""
    order = _bare_order(clause)
    is_framed = order != clause
    if is_framed and order.startswith("not "):
        order = "do not " + order.removeprefix("not ").removeprefix("to ")
    if _is_lasting(order):
        return Form("rule", firm=standing or not _ABOUT_WORDING.within(order), marked=_ABSOLUTE.opens(order))
    if _PROHIBITION.opens(order) or _MANNER.opens(order):
        return Form("rule", firm=standing)
    asked = _request(order)
    if not (is_framed or _IMPERATIVE.opens(order)):
        return asked if asked.asks else None
    if standing or _OCCASION.within(before) or _CONDITION.opens(before):
        return Form("rule", firm=standing)
    if _OCCASION.within(order) and not (asked.asks == "text" and _POINTS_AT_ONE.opens(order)):
        return Form("rule")
    return asked if asked.asks or is_framed else None


def _read_declaration(clause: str) -> Form:
    form = next((form for phrase, form in _DECLARATIONS if phrase.opens(clause)), NOTHING)
    # "The API is down" is worded like a fact, but it reports a passing problem, so it is not kept.
    return NOTHING if form.kind == "fact" and REPORTS_TROUBLE.within(clause.partition(", ")[0]) else form


def stands_alone(text: str) -> bool:
    """Whether a sentence, in plain spelling, can be understood without the conversation around it."""
    return not _POINTS.within(_EXPLAINS.split(FILLERS.after(text))[0])


def binding(sentence: str) -> Force | None:
    text = plain_spelling(sentence)
    if sentence.endswith("?") or not _BINDS.within(text):
        return None
    clauses = [FILLERS.after(clause) for clause in re.split("[,:] ", text)]
    forbids = [_MUST_NOT.within(each) or (_DENIES.opens(each) and _is_order(each)) for each in clauses]
    # A prohibition counts as "forbids" only near the start. Later on, it qualifies a sentence about something else.
    before = clauses[: forbids.index(True)] if any(forbids) else None
    if before is not None and sum(map(len, before)) <= _LONGEST_LABEL:
        # "Warn, but do not fail" asks for something too. Only a label or a condition may come first.
        unlabelled = FILLERS.after(text[max(0, text.rfind(": ", 0, text.find(clauses[len(before)]))) :])
        is_first = unlabelled.startswith(clauses[len(before)]) or _SETS_THE_CASE.opens(unlabelled)
        return "forbids" if is_first else "requires"
    is_standing = any(_STANDS.opens(each) and _is_order(each) for each in clauses)
    return "requires" if any(forbids) or is_standing or _MUST_DO.within(text) else None


def _is_order(clause: str) -> bool:
    return _PROHIBITION.opens(clause) or (_read_order(clause, "", standing=False) or NOTHING).kind == "rule"


def read(sentence: str, spelled: str) -> Form:
    """Classify a sentence by what it states or asks, as its strongest clause does. `spelled` is its plain spelling."""
    if REMEMBER_THIS.within(spelled) and (rest := REMEMBER_THIS.pattern.sub("", spelled, 1)).count(" ") > 2:
        spelled = f"remember {rest.lstrip(',: ')}"
    text = FILLERS.after(spelled)
    if UNREAL.opens(text):
        return Form(asks="fiction")
    if TENTATIVE.opens(text):
        return NOTHING
    standing = STANDING.within(text)
    # "Could you always ...?" is worded as a question, but sets a rule.
    is_polite_rule = _POLITE.opens(text) and (standing or _is_lasting(_bare_order(text)) or _REMEMBER.opens(text))
    if is_question(sentence, text) and not is_polite_rule:
        form = Form(asks=_request(_bare_order(text)).asks or "answer")
    else:
        form = _strongest(_clause_forms(text, standing))
    if not standing and not form.kind and _hands_over(text, form):
        return Form(asks="material")
    if not standing and PASSING.within(text) and not _ABSOLUTE.within(text):
        return Form(asks=form.asks)
    if standing and not form.kind and PERMITS.within(text):
        form = Form("decision", firm=True)
    if _REMEMBER.opens(spelled) and form.asks != "answer":
        form = Form(form.kind or "fact", firm=True, marked=True)
    is_marked = form.marked or (form.kind is not None and FOR_GOOD.within(_EXPLAINS.split(text)[0]))
    return form._replace(marked=is_marked and not text.startswith("if ") and stands_alone(text))


def _hands_over(text: str, form: Form) -> bool:
    is_request = form.asks is not None or _IMPERATIVE.opens(text) or text.startswith(("here is ", "this is "))
    return (is_request and _MATERIAL.within(text)) or (form.asks == "text" and _INTRODUCES.within(text))


def _strongest(forms: list[Form]) -> Form:
    """Choose the most lasting clause. It is unmarked if any clause is a request, which memory must not store."""
    stated = max(forms, key=lambda form: (form.firm, form.marked, form.kind is not None), default=NOTHING)
    asks = next((form.asks for form in forms if form.asks), None)
    return stated._replace(asks=asks, marked=stated.marked and not asks)


def _clause_forms(text: str, standing: bool) -> list[Form]:
    forms: list[Form] = []
    starts = [0, *(pause.end() for pause in _CLAUSE_BREAK.finditer(text))][:_MOST_CLAUSES]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        own = text[start:end]
        if _REPORTS.opens(own):
            break
        form = _read_clause(text[start:], text[:start], standing)
        follows_a_description = bool(forms) and all(each == NOTHING for each in forms)
        if follows_a_description and _SHARES_A_SUBJECT.opens(own) and not form.firm:
            form = NOTHING
        elif follows_a_description and form.kind == "fact":
            # A fact that follows a description usually just explains it, so it is not marked for later conversations.
            form = form._replace(marked=False)
        forms.append(form)
        # The text after "translate this:" is not the writer's own, so it is not read.
        if own.endswith(": ") and any(each.asks for each in forms):
            break
    return forms


def _read_clause(rest: str, before: str, standing: bool) -> Form:
    """Classify the first clause of `rest` by what it states or asks. `before` is the sentence up to that clause."""
    clause = FILLERS.after(STANDING.after(FILLERS.after(rest)))
    declared = _read_declaration(clause)
    form = declared if declared.marked else _read_order(clause, before, standing=standing) or declared
    if form == NOTHING and (standing or before[-2:] in ("", ": ")) and _VERBLESS.opens(clause):
        form = Form("rule")
    if form.kind == "rule" and standing:
        return form._replace(firm=True)
    is_at_hand = _AT_HAND.opens(clause) or (not form.firm and _AT_HAND.within(clause))
    return NOTHING if form.kind and is_at_hand else form
