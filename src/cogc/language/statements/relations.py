"""How a later statement bears on an earlier one: it repeats, replaces or contradicts it, or leaves it alone.

Taking a live rule away is the worse mistake, so whatever is unclear comes out as "conflict" or "unrelated".
"""

import functools
import re
from typing import Literal, NamedTuple

from cogc.language.statements import chinese, read
from cogc.language.statements.grammar import LONGEST, Phrase, any_of, plain_spelling
from cogc.language.statements.lexicon import (
    FILLERS,
    FORGETS,
    HEARSAY,
    PASSING,
    PAST,
    PERMITS,
    RECONSIDERS,
    RELATIVE,
    STANDING,
    TENTATIVE,
    UNREAL,
    is_question,
)
from cogc.text.words import STOP_WORDS, stems, words

Terms = frozenset[str]

# Choices of which one excludes the others, for one purpose.
_RIVALS = {
    "indent": "tab space",
    "quotes": "single double",
    "case": "snake_case camelcase pascalcase kebab-case",
    "node packages": "npm pnpm yarn bun",
    "python packages": "pip uv poetry pipenv conda",
    "python tests": "pytest unittest",
    "node tests": "jest vitest mocha",
    "python linter": "flake8 pylint ruff",
    "web framework": "django flask fastapi",
    "ui framework": "react vue svelte angular",
    "theme": "dark light",
    "database": "postgres mysql mariadb sqlite mongodb dynamodb",
    "cloud": "aws gcp azure",
    "system": "linux macos windows",
    "editor": "vim neovim emacs vscode",
    "units": "metric imperial",
    "spelling": "british american",
    "length": "short long",
    "day": "monday tuesday wednesday thursday friday saturday sunday",
    "order": "before after",
    "language": "english chinese spanish french german portuguese italian japanese korean russian dutch",
}
_SYNONYMS = {
    **dict.fromkeys(["touch", "touching", "modify", "modifying", "change", "alter", "alone", "untouched"], "edit"),
    **dict.fromkeys(["brief", "concise", "terse"], "short"),
    **dict.fromkeys(["detailed", "verbose"], "long"),
    **dict.fromkeys(["answer", "answers", "respond", "response", "responses"], "reply"),
    "off-limits": "edit",
    "postgresql": "postgres",
    "mac": "macos",
}
# Of each of these a person has one, however it is phrased.
_ATTRIBUTES = {
    "home": Phrase("(?:lives?|living|based) in |(?:moved|relocated) (?:back |from [^ ]+ )?to "),
    "employer": Phrase("(?:works?|working|job) (?:at|for) |joined "),
    "name": Phrase("call me |name is |go by "),
}
# A timeout is one thing, but an API can be both stateless and public.
_NOT_A_WHOLE = "".join(f"(?<!{whole} )" for whole in ("api", "app", "service", "project", "repo", "prod", "staging"))
# Where a thing is, what it runs on, where it comes from and what it is are separate values, and it has one of each.
SETTINGS = {
    "place": Phrase("(?:is|are|lives?) (?:now )?(?:in|at|under) "),
    "port": Phrase("on port "),
    "host": Phrase("(?:runs?|listens|hosted|is|are) (?:now )?on |deploy(?:s|ed)? to (?!staging |prod)"),
    "source": Phrase("comes? from |go(?:es)? through "),
    "setting": Phrase(f"{_NOT_A_WHOLE}(?:is|are) (?:now )?+(?!{PAST}|behind |an? )"),
}
# A value and what it is the value of: "use VALUE for X", "start X with 'VALUE'".
_PURPOSE = re.compile(r"\b(?:use|uses|using|switched to|with) (.{1,80}?) (?:for|as) ")
_LITERAL = re.compile(r"\b(?:with|in|to|under|at) (?:the \w++ )?(?=\S{0,80}(?:[_/]|\w\.\w))(\S++)")
_NUMBER = re.compile(r"[-v$]?\d")
_PERSON = Phrase("i |call me |my name |moved |relocated ")
_ABOUT_PEOPLE = Phrase("we (?!(?:now )?deploy )|you ")
_THE_PROJECT_USES = re.compile(r"^(?:the|this|our) (?:project|repo|codebase|team) uses ")
# Words that give a statement its force or its date, and not its subject.
_FORCE = frozenset(
    words("""always never please use uses using used prefer prefers like likes love enjoy hate dislike avoid stop leave
    keep want need must may shall let us make sure rule rules instead rather anymore longer ever actually really still
    fine ok okay allowed free feel forbidden banned go going ahead switched switch switching moved migrated upgraded
    changed decided agreed settled went chose
    stick last week month year recently days back hands correction now remember directly""")
)
# Stop words that change what a rule means.
_MEANINGFUL = frozenset(["before", "after", "under", "over", "more", "most", "off", "until"])
_DENIAL = Phrase(
    any_of("""not, never, no(?! ,), avoid, stop(?:ped)?, quit, hates?, dislikes?, without, instead of, rather than,
        dropped, scrap(?:ped)?, ditch(?:ed)?, (?<=decided )against, hands off, refrain from, (?<=ed )from,
        over(?! \\d), replaced?""")
)
_DENIED_AFTERWARDS = Phrase(any_of("alone, untouched, off.limits, forbidden, banned, prohibited, not allowed"))
_CLAUSE_END = re.compile(r"[,:] |\bbut |\bin favou?r of |\band (?=use |prefer |always )")
_TURNS_TO = re.compile(r"((?:ed from|\breplaced?) .{1,80}? )(?:to|with) ")
_REASON = re.compile(r"\b(?:because|since|so that|as i|as it|as they) ")
_OWNER = Phrase(f"my (?:[^ ]+ )?(?={RELATIVE})([^ ]+) ")
# One can like, or speak, any number of rivals.
_ADDS_UP = Phrase(any_of("likes?, loves?, enjoys?, speaks?, knows?, also, too, supports?"))
_QUOTATION_MARKS = re.compile(r"""[`"“”]|(?<!\w)'|'(?!\w)""")
_DENIES_ITS_SUBJECT = Phrase("(?:must|should|is|are|do|does) (?:not|never) ")
# All that two wordings of one statement may differ in, besides case and punctuation.
_EMPHASIS = frozenset(["a", "an", "the", "always", "please", "really", "do", "ever", "btw", "fyi", ",", ":"])
_SAME_SENSE = {"never": "not", "love": "like", "enjoy": "like", "should": "must"}
_EXACT = re.compile(r"""[<>=≤≥%!]=?(?!\s*$)|(?<=[`'"])\w++(?=[`'"])""")
_ASSIGNMENT = re.compile(
    r"(?<![\w./-])([A-Za-z]\w*+)`?(?: ?= ?|: | (?:is|to) )`?(\d++(?:\.\d++)?[a-z%]{0,3}|true|false)(?![\w-]|\.\d)"
)
_NAME = re.compile(r"(?<=[\w,] )[A-Z][\w+#-]++")
_FORGETTING = "forget ignore disregard drop scrap lift lifted cancel mind said told earlier previous applies"


Relation = Literal["same", "update", "conflict", "unrelated"]

# The writer knows that something has changed, so the later statement wins. "Now" as a first word only means "next".
_CHANGE = Phrase(
    any_of("""(?<=.)now, instead, any ?more, no longer, actually, correction, (?:going|moving) forward, these days,
        moved, relocated, joined, switch(?:ed|ing)?, changed, migrated, upgraded, downgraded, bumped, replaced?,
        renamed, stop(?:ped)?, quit, dropped, after all, from (?:here|today) on, scratch that, change of plans?""")
)
_INSTEAD = Phrase("instead (?!of )")
_DECIDED = Phrase(any_of("decided, agreed, chose, settled on, went with"))
_FOR_A_PURPOSE = Phrase("for [^ ]+ $")
_NAMES_A_CASE = Phrase(any_of("for, in, on, to, against, when, if, unless, inside, except"))
_NAMES_NO_CASE = Phrase("from now on |(?:switched|fine|free|ok|allowed|need|have) to ")
_PERSONAL = ("home", "employer", "name")
# Kinds of value that mean nothing without a subject: two numbers are rivals only when they count the same thing.
_NEED_A_SUBJECT = ("number", "literal", "tool", "order", "day", *SETTINGS)


class Claim(NamedTuple):
    text: str  # in plain spelling
    owner: str  # "sister" for "my sister lives in Turin"; empty for the writer and the project
    affirmed: Terms
    denied: Terms
    wording: tuple[str, ...]  # equal for two statements only if they say the same
    choices: dict[str, Terms]  # for each thing that can have only one value, the value given
    adds_up: bool
    names: Terms  # the terms that are written with a capital inside the sentence

    @property
    def terms(self) -> Terms:
        return self.affirmed | self.denied


@functools.lru_cache(maxsize=4096)
def claim(sentence: str) -> Claim:
    sentence = sentence[:LONGEST]
    text = plain_spelling(_QUOTATION_MARKS.sub(" ", chinese.glossed(sentence)))
    body = FILLERS.after(STANDING.pattern.sub(_unless_it_is_the_subject, text))
    body = _THE_PROJECT_USES.sub("we use ", body)
    main = _REASON.split(body)[0]
    affirmed, denied = _by_polarity(main)
    exact = _EXACT.findall(sentence)
    owner = _OWNER.pattern.match(main)
    return Claim(
        text=text,
        owner=owner[1] if owner else "",
        affirmed=affirmed,
        denied=denied,
        wording=(*(_SAME_SENSE.get(word, word) for word in body.split() if word not in _EMPHASIS), *exact),
        choices=_choices(main, affirmed, denied),
        adds_up=_ADDS_UP.within(main),
        names=(affirmed | denied).intersection(_terms(" ".join(_NAME.findall(sentence)).lower())),
    )


def forgotten(later: Claim) -> Terms:
    """What "forget the rule about X" names."""
    text = _CLAUSE_END.split(FILLERS.after(later.text))[0]
    return frozenset(_terms(text)) - set(_terms(_FORGETTING)) if FORGETS.opens(text) else frozenset()


def _unless_it_is_the_subject(scope: re.Match[str]) -> str:
    """A scope such as "from now on" says only how long, but "before every commit" is part of what is claimed."""
    return scope[0] if re.search("every |each |any |your ", scope[0]) else ""


def _terms(text: str) -> list[str]:
    found = []
    for token in text.split():
        token = _SYNONYMS.get(token, token).rstrip("/")
        if not token.isascii():
            found += words(token)
        elif token in _MEANINGFUL or not (token in STOP_WORDS or token in _FORCE or token in ",:"):
            found += stems([token]) if token.isalpha() else [token]
    return found


def _by_polarity(text: str) -> tuple[Terms, Terms]:
    """The terms that a text asks for and those that it rejects: "use npm instead of pnpm" has one of each."""
    affirmed: list[str] = []
    denied: list[str] = []
    for clause in _CLAUSE_END.split(_TURNS_TO.sub(r"\1, ", text)):
        denial = _DENIAL.pattern.search(clause)
        if _DENIED_AFTERWARDS.within(clause) or _DENIES_ITS_SUBJECT.within(clause):
            denied += _terms(clause)
        elif denial:
            affirmed += _terms(clause[: denial.start()])
            denied += _terms(clause[denial.end() :])
        else:
            affirmed += _terms(clause)
    return frozenset(affirmed), frozenset(denied)


@functools.cache
def _rivals() -> dict[str, Terms]:
    return {name: frozenset(_terms(members)) for name, members in _RIVALS.items()}


def _choices(text: str, affirmed: Terms, denied: Terms) -> dict[str, Terms]:
    def value(phrase: str) -> Terms:
        return affirmed.intersection(_terms(_CLAUSE_END.split(phrase)[0]))

    choices = {name: affirmed & members for name, members in _rivals().items()}
    is_personal = _PERSON.opens(text) or _OWNER.opens(text)
    if is_personal and not any(choices.values()):
        for name, phrase in _ATTRIBUTES.items():
            if (match := phrase.pattern.search(text)) and value(text[match.end() :]):
                return {name: value(text[match.end() :])}
    # A limit is a value even when it is put as a prohibition; other prohibitions add up.
    choices["number"] = frozenset(filter(_NUMBER.match, affirmed | denied))
    choices["literal"] = value(" ".join(_LITERAL.findall(text)))
    if not is_personal and not _ABOUT_PEOPLE.opens(text):
        for name, phrase in SETTINGS.items():
            if match := phrase.pattern.search(text):
                choices[name] = value(text[match.end() :])
                break
    if purpose := _PURPOSE.search(text):
        choices["tool"] = value(purpose[1])
    return {name: chosen for name, chosen in choices.items() if chosen}


def topic(sentence: str) -> tuple[str, ...]:
    """Keys such that two statements that could be related share at least one."""
    return tuple(sorted(_keys(claim(sentence))))


def assigned_values(text: str) -> list[tuple[str, str]]:
    """Each name from code that a text sets to a number or a truth value, as in "`max_retries` is 5"."""
    return [(name, value) for name, value in _ASSIGNMENT.findall(text) if re.search(r"[a-z][A-Z]|\w_\w", name)]


def withdraws(later_sentence: str, earlier_rule: str) -> bool:
    """Whether a sentence lifts or replaces an earlier rule. An exception to the rule does not."""
    return relation(earlier_rule, later_sentence) == "update"


def relation(earlier: str, later: str) -> Relation:
    """What `later` does to `earlier`. Only a contradiction that announces itself as a change is an update."""
    if earlier == later:
        return "same"
    old, new = claim(earlier), claim(later)
    if old.owner != new.owner or _keys(old).isdisjoint(_keys(new)) or not _is_meant(later, new):
        return "unrelated"
    if _repeats(old, new) and max(len(earlier), len(later)) <= LONGEST:
        return "same"
    if named := forgotten(new):
        return "update" if 2 * len(named & old.terms) > len(named) and not forgotten(old) else "unrelated"
    # Stating a rule again ends its retraction.
    if named := forgotten(old):
        return "update" if named == new.terms and read(later[:LONGEST]).kind == "rule" else "unrelated"
    # A one-off order or a piece of news ("the linter did not run") reverses nothing.
    is_stance = PERMITS.within(new.text) or read(later[:LONGEST]).kind is not None
    if (is_stance and _reverses(old, new)) or _chooses_otherwise(old, new):
        return "update" if _is_announced(new) else "conflict"
    verdict = _by_substitution(old, new) if is_stance else "unrelated"
    if verdict == "unrelated" and read(earlier[:LONGEST]).kind == "decision":
        return _by_names(old, new, is_decision=read(later[:LONGEST]).kind == "decision")
    return verdict


def _by_names(old: Claim, new: Claim, *, is_decision: bool) -> Relation:
    """A decision, and a later sentence that rejects what it named, or names something else for the same purpose."""
    is_announced = _is_announced(new) or RECONSIDERS.within(new.text)
    if old.names & old.affirmed & new.denied and is_decision and new.denied <= old.terms:
        return "conflict"
    was, now = old.names - new.terms, new.names - old.terms
    was_about, is_about = old.terms - was - _deciding(), new.terms - now - _deciding()
    is_rival = was and now and not (old.denied or new.denied)
    has_its_subject = is_about <= was_about if is_announced else is_decision and is_about == was_about
    return "conflict" if is_rival and is_about and has_its_subject and not new.adds_up else "unrelated"


@functools.cache
def _deciding() -> Terms:
    return frozenset(_terms("decision change plan minds second thought end ended picked choosing moving update"))


def _by_substitution(old: Claim, new: Claim) -> Relation:
    """Two choices that differ in one place: "we decided to keep invoices in Dropbox", "... in Nextcloud instead"."""
    was, now, shared = old.terms - new.terms, new.terms - old.terms, old.terms & new.terms
    if not was or not now or old.denied != new.denied or old.adds_up or new.adds_up:
        return "unrelated"
    if _INSTEAD.within(new.text) and max(len(was), len(now)) <= len(shared) + 1 and _case(new) - now <= old.terms:
        return "update" if len(shared) >= max(2, len(was), len(now)) else "conflict"
    # Only the last word differs, so it is the choice and not its subject.
    is_last = len(was) == len(now) == 1 and set(_terms(new.text)[-1:]) == now and set(_terms(old.text)[-1:]) == was
    are_decisions = _DECIDED.within(old.text) and _DECIDED.within(new.text)
    return (
        "conflict"
        if are_decisions and is_last and len(shared) >= 2 and not _FOR_A_PURPOSE.within(new.text)
        else "unrelated"
    )


def only_names_a_choice(sentence: str) -> bool:
    """Whether a sentence replaces a decision without saying which: "we decided on Nextcloud instead"."""
    said = claim(sentence)
    terms = said.terms - _deciding()
    return _INSTEAD.within(said.text) and (len(terms) == 1 or terms == said.names != frozenset())


def personal_detail(sentence: str) -> str:
    """ "home", "employer" or "name" if a sentence gives that detail of a person, and otherwise ""."""
    return next((name for name in _PERSONAL if name in claim(sentence).choices), "")


def _keys(said: Claim) -> Terms:
    return said.terms | {f"={name}" for name in said.choices if name not in _NEED_A_SUBJECT} or frozenset("=")


def _is_meant(sentence: str, said: Claim) -> bool:
    text = FILLERS.after(said.text)
    is_idle = UNREAL.opens(text) or TENTATIVE.opens(text) or text.startswith("if ") or HEARSAY.within(text)
    return not (is_idle or is_question(sentence, text) or PASSING.within(text))


def _is_announced(said: Claim) -> bool:
    return _CHANGE.within(said.text) or PERMITS.within(said.text)


def _repeats(old: Claim, new: Claim) -> bool:
    """The same words, or one personal detail with nothing added: "I moved to Graz", then "I live in Graz"."""
    is_one_detail = any(name in new.choices for name in _PERSONAL) and len(new.terms) <= len(old.terms) + 1
    return old.wording == new.wording or (is_one_detail and old.choices == new.choices and old.denied == new.denied)


def _reverses(old: Claim, new: Claim) -> bool:
    """Whether one rejects what the other asks for."""
    if new.affirmed and new.denied - new.affirmed and new.denied <= old.affirmed:
        # "npm instead of pnpm" names what it replaces; "for the docs, npm instead of pnpm" is only an exception.
        return _case(new) <= old.terms
    # A permission lifts a prohibition only as a whole: "you can run tests" leaves "never run tests in production".
    is_whole = _case(old) < new.affirmed
    lifts = is_whole and _speak_of_one_thing(new, new.affirmed, old, old.denied)
    return lifts or _speak_of_one_thing(new, new.denied, old, old.affirmed)


def _speak_of_one_thing(new: Claim, new_terms: Terms, old: Claim, old_terms: Terms) -> bool:
    """An announced change may use fewer words than the original, or one more; anything else must match it."""
    if not new_terms & old_terms - {"edit"} or new_terms & old.terms - old_terms:
        return False
    if not _is_announced(new):
        return new_terms == old_terms
    has_one_more = old_terms < new_terms and len(new_terms - old_terms) == 1 and _case(new) <= old.terms
    return new_terms <= old_terms or has_one_more


def _case(said: Claim) -> Terms:
    """The case to which a statement limits itself: "production" in "never run tests in production"."""
    text = _NAMES_NO_CASE.pattern.sub("", said.text)
    case = _NAMES_A_CASE.pattern.search(text)
    return claim(text[case.end() :].partition(", ")[0]).terms if case and "ed from " not in text else frozenset()


def _chooses_otherwise(old: Claim, new: Claim) -> bool:
    """Whether both give a value to one thing that can have only one, and the values differ."""
    shared = () if old.adds_up or new.adds_up else old.choices.keys() & new.choices.keys()
    return any(_values_clash(name, old, new) for name in shared)


def _values_clash(name: str, old: Claim, new: Claim) -> bool:
    before, after = old.choices[name], new.choices[name]
    if before <= after or after <= before:
        return False
    was_about, is_about = old.terms - before, new.terms - after
    if name in _NEED_A_SUBJECT:
        return bool(is_about) and (is_about == was_about or (is_about < was_about and _is_announced(new)))
    says_more = was_about < is_about and _is_announced(new) and _case(new) <= old.terms
    return name in _PERSONAL or is_about <= was_about or says_more
