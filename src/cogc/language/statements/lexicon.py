"""Classes of English words, and the phrases that say how a sentence is meant, as patterns over plain spelling."""

from cogc.language.statements.grammar import Phrase, any_of
from cogc.text.words import terms

WORD = r"[^ ,:]++ "

# Words that open a clause and add nothing to it.
FILLER = any_of("""please, kindly, dude, wait(?! for| until), alright, sure, right, moreover, furthermore, also, and,
    but, so, oh, ok, okay, well, now, then, just, btw, fyi, by the way, hey, hi, hello, yes, yeah, yep, actually,
    anyway, additionally, finally, lastly, first(?:ly)?, second(?:ly)?, next(?! time), plus, again, however, seriously,
    honestly, personally, basically, ugh, nah, nope, hmm, thanks, great, good, cool, sorry, for the record,
    for context, heads up, note(?: that)?, remember(?: that)?(?! to), keep in mind(?: that)?, nb, ps, important,
    reminder, just so you know, one more thing, like i said, as i said, instead(?! of), simply, because""")
ADVERB = any_of("""(?!apply|rely|reply|fly|supply|comply|family|italy)[a-z]{2,20}ly, also, just, still, always, never,
    often, sometimes, already, seldom, now, much, very, quite, rather, kind of, kinda, all, both, ever, even,
    no longer, almost""")
ADVERBS = f"(?:{ADVERB}){{0,3}}+"
DETERMINER = any_of("the, a, an, my, our, your, this, that, these, those, all, every, each, any, some, no")
# Words that point at something in the present exchange, and mean nothing outside it.
POINTER = any_of("it, this, that, these, those, them, they, here, there, above, below, the following")
PRONOUN = any_of("i, we, you, he, she, it, they, this, that, these, those, there, what, which, who, something")
PREPOSITION = any_of("for, in, on, at, to, of, with, from, by, as, if, when, before, after, during, unless, while")
AUXILIARY = any_of("am, is, are, was, were, do, does, did, has, have, had, can, could, will, would, should, may, might")
QUESTION_WORD = any_of("what, which, who, whom, whose, where, why, how, when")
PAST = any_of("""(?!need|feed|embed|proceed|exceed|speed|seed)[a-z]{2,20}ed, been, seen, worn, eaten, chosen, driven,
    grown, shown, put, wore, drove, ate, became, done, gone, got, gotten, had, heard, made, ran, saw, said, told,
    thought, knew, known, went, was, were, did, found, wrote, written, took, taken, gave, given, came, left, lost,
    broke, broken, built, sent, meant, felt, kept, forgot, bought, met, spent, began""")
GERUND = r"(?!bring |ping |sing |string )[a-z]{2,20}ing "
PLURAL = r"(?!this |its |is |was |has |does |as |yes |us )[^ ,:]{1,40}[^su' ]s "
BASE_FORM = f"(?!(?!put ){PAST}|{GERUND}|{PLURAL}|{DETERMINER}|{PRONOUN}|mind ){WORD}"

# Imperatives by what they ask for: a text in reply, a change to something, or a way of behaving.
TEXT_VERB = any_of("""write, rewrite, compose, draft, create, generate, produce, give, tell, explain, describe, list,
    summari[sz]e, translate, provide, suggest, recommend, compare, name (?:a|an|some|the|\\d+|two|three|five), outline,
    come up with, make (?:me|a|an|up), craft, plan, design, develop, discuss, analy[sz]e, evaluate, rank, rate, expand,
    elaborate, rephrase, paraphrase, edit, proofread, critique, brainstorm, invent, solve, calculate, classify,
    extract, identify, define, continue, complete, help, teach, show, share, construct""")
WORK_VERB = any_of("""do(?! not), fix, add, remove, delete, drop, run, rerun, implement, refactor, update, upgrade,
    bump, change, rename, move, install, deploy, build, check, look, find, open, read, debug, test, commit, push,
    merge, rebase, revert, migrate, convert, replace, set, make, clean, restart, review, investigate, try, go, finish,
    send, port, squash, tag, lint, log, validate, verify, document, import, pin, sign, escape, sort, split, handle,
    raise, throw""")
MANNER_VERB = any_of("""use, prefer, favou?r, avoid, keep, stick (?:to|with), follow, address me, call me, refer to,
    treat, assume, default to, indent, limit, stay, omit, cite, refrain from, target, preserve, maintain, adhere to""")
# These set a rule when their object is a class of things, and ask for one change when it is one thing.
PLACING_VERB = any_of("""put, place, store, name, prefix, suffix, start, begin, end, format, wrap, spell,
    capitali[sz]e, annotate, include, exclude, return, output, skip, ignore, express, present, sign, pin, label, mark,
    round""")
CONSULTING_VERB = any_of(
    "ask, check with, confirm, wait (?:for|until), get (?:my|approval|permission), (?:tell|show|warn) me, let me"
)
RISKY_VERB = any_of("""touch, edit, modify, change, delete, remove, drop, overwrite, push, force.push, commit, merge,
    rebase, deploy, install, upgrade, run, execute, send, share, publish, book, buy, contact""")
# With these verbs, the simple present and "don't" describe the present moment and not a habit: "I think", "don't mind".
MOMENTARY_VERB = any_of("""think, know, see, understand, get, guess, mean, wonder, suppose, suspect, assume, hope,
    agree, disagree, notice, reali[sz]e, remember, recall, forget, worry, hesitate, mind, bother, doubt, bet, promise,
    apologi[sz]e, say, appreciate, thank, seem, hear, feel, wish, imagine, figure, reckon, expect, ask, suggest,
    propose, trust, look""")
LIKING_VERB = any_of("""prefer, like, love, hate, dislike, enjoy, avoid, detest, despise, loathe, adore, favou?r,
    value, refuse, can not (?:stand|bear|tolerate|eat|have|drink|handle|afford), care (?:about|for), prioriti[sz]e,
    insist, steer clear, stay away, believe in, swear by, object, oppose""")
ATTITUDE = any_of("""fan, aversion, dislike, preference, distaste, passion, fear, phobia, interest, allerg(?:y|ies|ic),
    intoleran(?:t|ce), averse, opposed, against, into, keen, fond, passionate, afraid, scared, terrified,
    (?:un)?comfortable, sensitive, sensitivity, committed, partial, enthusiast, uninterested, disinterested, prone""")
# States that are over by the next conversation.
PASSING_STATE = any_of("""sure, unsure, sorry, glad, happy, confused, stuck, lost, curious, done, back, ready, here,
    fine, good, ok, okay, tired, bored, hungry, busy, late, able, unable, about, excited, thrilled, aware, close, off,
    worried, concerned, blocked, away, out, afk, set, grateful, confident, certain, wrong, right, in need, supposed,
    interested""")
TROUBLE = any_of("""errors?, bugs?, issues?, problems?, questions?, trouble, exception, crash(?:es|ed|ing)?,
    fail(?:s|ed|ing|ures?)?, broken, down, red, green, wrong, slow, flaky, empty, missing, hangs, throws, idea, clue,
    doubt, typo, stuck""")
# Parts of a project that outlive any one task.
PROJECT_PART = any_of("""project, repo(?:sitory)?, monorepo, codebase, app(?:lication)?, service, backend, frontend,
    api, database, db, prod(?:uction)?, staging, ci, stack, team, company, cluster, infra, pipeline, site, server, cli,
    docs, branch, library, package, config(?:uration)?, tests, migrations, deploys, releases, auth, logs, secrets,
    schema, worker""")
RELATIVE = any_of("""wife, husband, partner, sister, brother, mother, father, mom, mum, dad, son, daughter, kids?,
    child, children, parents, family, dog, cat, boss, manager, colleague, team, friend, girlfriend, boyfriend,
    roommate""")
# Words about code. They show that an instruction is about the work, and not about the wording of one reply.
CODE_WORK = any_of("""code, coding, functions?, methods?, class(?:es)?, variables?, arguments?, attributes?, modules?,
    imports?, types?, dependenc(?:y|ies), files?, folders?, commits?, prs?, p?npm, yarn, pip, uv, git, docker, sql,
    tabs, python, typescript, javascript, mocks?, docstrings?, comments, scripts?, [^ ]{0,40}/""")
# Nearly any sentence to a coding agent has one of these, so sharing one does not show that two are about one thing.
COMMON_TERMS = frozenset(
    terms("""code file test run commit push branch pr main build fix add edit update check work project repo user
    function name line set start write read show see look get put create remove delete time first one try thing""")
)
REPORTING = any_of("says, (?<!i )(?<!we )said, claims, according to, (?<=it )reads, told me, (?<!i )(?<!you )wrote")
WORDING = any_of("words?, letters?, characters?, sentences?, paragraphs?, wording")
REPLY = any_of("responses?, repl(?:y|ies), answers?, messages?, output")


def some_words(least: int, most: int) -> str:
    """A bounded run of words within one clause."""
    return f"(?:{WORD}){{{least},{most}}}?"


FILLERS = Phrase(f"(?:{FILLER}|no , |[,:] ){{1,6}}")
_TALK = any_of("conversations?, chat, session, discussion, thread")
FOR_THIS_TALK = f"(?:for|throughout|during|in) {some_words(0, 4)}(?:this|our|the) {some_words(0, 1)}{_TALK}"

_FROM_NOW_ON = any_of("""from (?:now|here|today|this point) (?:on(?:wards?)?(?: out)?|forward), henceforth, as a rule,
    (?:going|moving) forward, at all times, no matter what, under (?:no|any) circumstances, ever again,
    until further notice, (?:as )?a habit, without exception, no exceptions""")
# These say that a sentence holds from now on. Those with `^` count only at its start.
FOR_GOOD = Phrase(
    _FROM_NOW_ON,
    f"(?:whenever|anytime|(?:every|each|any) time) (?:you |i |{GERUND})|^(?:in (?:the )?future|next time|by default) ",
    f"(?:all|every|each|any) (?:of )?(?:your|future) {some_words(0, 2)}(?:{PLURAL}|code )",
    f"(?:every|each) {REPLY}|before (?:every|each) {WORD}",
    f"^when (?:you are )?{GERUND}(?:your )?{PLURAL},|conventions? ",
)
# These phrases turn a request into a rule, though perhaps only for the current work: "turn it off by default".
STANDING = Phrase(
    _FROM_NOW_ON,
    any_of("in (?:the )?future, by default, (?:every|each|any|next) time, whenever, anytime, until i say"),
    FOR_THIS_TALK,
    f"(?:all|every|each|any) (?:of )?(?:your|future) {some_words(0, 1)}{REPLY}",
    f"(?:every|each) {REPLY}|your (?:responses|replies|answers) ",
    f"(?:before|after) (?:every|each|any) {WORD}",
)
_FOR_NOW = any_of("""for now, right now, this time, this once, just once, yet, asap, at the moment, for the moment,
    real quick, for a (?:sec|second|minute|moment), (?:for|on) this one, in (?:\\d+|an?) (?:mins?|minutes?|hours?)""")
FOR_NOW = Phrase(_FOR_NOW)
PASSING = Phrase(
    _FOR_NOW, any_of("(?<!from )today, tonight, tomorrow, yesterday, this (?:morning|afternoon), just now")
)
TENTATIVE = Phrase(any_of("maybe, perhaps, i wish, for example, for instance, e.g, i wonder, not sure"))
UNREAL = Phrase(
    any_of("""suppose, supposing, imagine, pretend, picture, hypothetically, what if, (?:let us )?say (?:i|we|you|that),
        assuming, in theory, act (?:as|like), role.?play,
        (?:assume|take on|play|embrace|embody) the (?:role|persona)"""),
    f"if (?:i|we|you) {PAST}",
)
HEARSAY = Phrase(REPORTING)
PERMITS = Phrase(
    "you (?:can|may|are (?:now )?(?:free|allowed)) (?!not |only |never )|feel free |go ahead and ",
    "(?:is|are) (?:now )?(?:fine|ok|okay|allowed|permitted|fair game) ",
    "(?:do not|no longer) (?:need|have) to |no need to |no longer (?:required|needed|off.limits|banned) ",
)
_RULE_NOUN = any_of("rules?, restriction, constraint, instruction, ban, requirement, what i (?:said|told you)")
RETRACTS = Phrase(
    f"(?:you can )?(?:forget|ignore|disregard|drop|scrap|lift|cancel|never mind) {some_words(0, 6)}{_RULE_NOUN}",
    "(?:forget|never mind) (?:about|that i|the) ",
    f"{some_words(0, 6)}{_RULE_NOUN}{some_words(0, 6)}(?:no longer applies|does not apply|is lifted) ",
)
_INVERTED = Phrase(
    f"{QUESTION_WORD}(?:{AUXILIARY}|about |to |many |much |come )|(?:what|why|how) (?!i |we )",
    f"(?!do not |have |do (?:it|this|that|the|all) ){AUXILIARY}(?:not )?(?:{PRONOUN}|{DETERMINER})|have you ",
)


def is_question(sentence: str, text: str) -> bool:
    """Whether a sentence is a question, by its question mark or its word order. `text` is its plain spelling."""
    has_mark = sentence.rstrip("\"')*_ ").endswith(("?", "？"))
    return has_mark or (_INVERTED.opens(FILLERS.after(text)) and ": " not in text)
