"""Classes of English words, each as a pattern over plain text (see `spelling.py`)."""

from cogc.core.statements.spelling import any_of

WORD = r"[^ ,:]++ "

# Words that open a clause and add nothing to it.
FILLER = any_of("""please, kindly, also, and, but, so, oh, ok, okay, well, now, then, just, btw, fyi, by the way, hey,
    hi, hello, yes, yeah, yep, actually, anyway, additionally, finally, lastly, first(?:ly)?, second(?:ly)?, next, plus,
    again, however, seriously, honestly, personally, basically, ugh, nah, nope, hmm, thanks, great, good, cool, sorry,
    for the record, for context, heads up, note(?: that)?, remember(?: that)?(?! to), keep in mind(?: that)?, nb, ps,
    important, reminder, just so you know, one more thing, like i said, as i said, instead(?! of), simply, because""")
ADVERB = any_of("""(?!apply|rely|reply|fly|supply|comply|family)[a-z]{2,20}ly, also, just, still, always, never, often,
    sometimes, seldom, now, much, very, quite, rather, kind of, kinda, all, both, ever, even, no longer, almost""")
DETERMINER = any_of("the, a, an, my, our, your, this, that, these, those, all, every, each, any, some, no")
# Words that point at something in the present exchange, and mean nothing outside it.
POINTER = any_of("it, this, that, these, those, them, they, here, there, above, below, the following")
PRONOUN = any_of("i, we, you, he, she, it, they, this, that, these, those, there, what, which, who, something")
AUXILIARY = any_of("am, is, are, was, were, do, does, did, has, have, had, can, could, will, would, should, may, might")
QUESTION_WORD = any_of("what, which, who, whom, whose, where, why, how, when")
PAST = any_of("""(?!need|feed|embed|proceed|exceed|speed|seed)[a-z]{2,20}ed, been, seen, done, gone, got, gotten, had,
    heard, made, ran, saw, said, told, thought, knew, known, went, was, were, did, found, wrote, written, took, taken,
    gave, given, came, left, lost, broke, broken, built, sent, meant, felt, kept, forgot, bought, met, spent, began""")
GERUND = r"(?!bring |ping |sing |string )[a-z]{2,20}ing "
PLURAL = r"(?!this |its |is |was |has |does |as |yes |us )[^ ,:]{1,40}[^su' ]s "

# Imperatives by what they ask for: a text in reply, a change to something, or a way of behaving.
ANSWER_VERB = any_of("""write, rewrite, compose, draft, create, generate, produce, give, tell, explain, describe, list,
    summari[sz]e, translate, provide, suggest, recommend, compare, name (?:a|an|some|the|\\d+|two|three|five), outline,
    come up with, make (?:me|a|an|up), craft, plan, design, develop, discuss, analy[sz]e, evaluate, rank, rate, expand,
    elaborate, rephrase, paraphrase, edit, proofread, critique, brainstorm, invent, solve, calculate, classify, extract,
    identify, define, continue, complete, answer (?:the|this|these), help, teach, show, share, imagine, pretend, act""")
WORK_VERB = any_of("""fix, add, remove, delete, drop, run, rerun, implement, refactor, update, upgrade, bump, change,
    rename, move, install, deploy, build, check, look, find, open, read, debug, test, commit, push, merge, rebase,
    revert, migrate, convert, replace, set, make, clean, restart, review, investigate, try, go, finish, send, port,
    squash, tag, lint, log, validate, verify, document, import, pin, sign, escape, sort, split, handle, raise, throw""")
MANNER_VERB = any_of("""use, prefer, favou?r, avoid, keep, stick (?:to|with), follow, respond, reply, answer, speak,
    talk, address me, call me, refer to, treat, assume, default to, indent, format, prefix, suffix, wrap, name, spell,
    capitali[sz]e, annotate, include, start, begin, end, put, place, store, limit, be, stay, ask, return, output, omit,
    skip, cite, refrain from, ignore, exclude, target, preserve, maintain, ensure, confirm, adhere to""")
# Verbs of the moment: with them, the simple present and "don't" speak of now, and not of a habit.
MOMENTARY_VERB = any_of("""think, know, see, understand, get, guess, mean, wonder, suppose, suspect, assume, hope, agree,
    disagree, notice, reali[sz]e, remember, recall, forget, worry, mind, bother, doubt, bet, promise, apologi[sz]e, say,
    appreciate, thank, seem, hear, feel, wish, imagine, figure, reckon, expect, ask, suggest, propose, trust, look""")  # noqa: E501
LIKING_VERB = any_of("""prefer, like, love, hate, dislike, enjoy, avoid, detest, despise, loathe, adore, favou?r, value,
    refuse, can not (?:stand|bear|tolerate|eat|have|drink|handle|afford), care (?:about|for), prioriti[sz]e, insist,
    appreciate(?! (?:it|you|your|the|that|any)), steer clear, stay away, believe in, swear by, object, oppose""")
ATTITUDE = any_of("""fan, aversion, dislike, preference, distaste, passion, fear, phobia, interest, allerg(?:y|ies|ic),
    intoleran(?:t|ce), averse, opposed, against, interested, into, keen, fond, passionate, afraid, scared, terrified,
    (?:un)?comfortable, sensitive, sensitivity, committed, partial, enthusiast, uninterested, disinterested, prone""")
# States that are over by the next conversation.
PASSING_STATE = any_of("""sure, unsure, sorry, glad, happy, confused, stuck, lost, curious, done, back, ready, here,
    fine, good, ok, okay, tired, bored, hungry, busy, late, able, unable, about, excited, thrilled, aware, close, off,
    worried, concerned, blocked, away, out, afk, set, grateful, confident, certain, wrong, right, in need, supposed""")
TROUBLE = any_of("""errors?, bugs?, issues?, problems?, questions?, trouble, exception, crash(?:es|ed)?, fail(?:s|ed)?,
    broken, down, red, green, wrong, slow, flaky, empty, missing, hangs, throws, idea, clue, doubt, typo, stuck""")
# Parts of a project that outlive any one task.
PROJECT_PART = any_of("""project, repo(?:sitory)?, monorepo, codebase, app(?:lication)?, service, backend, frontend, api,
    database, db, prod(?:uction)?, staging, ci, stack, team, company, cluster, infra, pipeline, site, server, cli, docs,
    branch, library, package, config(?:uration)?, tests, migrations, deploys, releases, auth, logs, secrets, schema""")  # noqa: E501
RELATIVE = any_of("""wife, husband, partner, sister, brother, mother, father, mom, mum, dad, son, daughter, kids?, child,
    children, parents, family, dog, cat, boss, manager, colleague, team, friend, girlfriend, boyfriend, roommate""")  # noqa: E501
REPLY = any_of("responses?, repl(?:y|ies), answers?, messages?, output")
