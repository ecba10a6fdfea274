"""Parses a sentence once, for all callers: its `Form`, the terms that it affirms and rejects, and its values."""

import functools
import itertools
import re
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import NamedTuple

from cogc.language.statements import chinese, english
from cogc.language.statements.grammar import LONGEST, Form, Phrase, any_of, plain_spelling
from cogc.language.statements.lexicon import (
    COMMON_TERMS,
    DETERMINER,
    FILLERS,
    FOR_NOW,
    HEARSAY,
    PERMITS,
    PREPOSITION,
    RELATIVE,
    RETRACTS,
    STANDING,
    TENTATIVE,
    UNREAL,
    is_question,
)
from cogc.text.strings import word_set
from cogc.text.values import exact_values, is_number
from cogc.text.words import STOP_WORDS, stems, terms, words

Terms = frozenset[str]

# Each line lists alternatives: whoever chooses one of them for a purpose has given up the others.
RIVALS = (
    "tab space",
    "single double",
    "snake_case camelcase pascalcase kebab-case",
    "npm pnpm yarn bun",
    "pip uv poetry pipenv conda",
    "pytest unittest",
    "jest vitest mocha",
    "flake8 pylint ruff",
    "django flask fastapi",
    "react vue svelte angular",
    "dark light",
    "postgres postgresql mysql mariadb sqlite mongodb dynamodb",
    "aws gcp azure",
    "linux macos mac windows",
    "vim neovim emacs vscode",
    "metric imperial",
    "british american",
    "short brief concise terse long detailed verbose",
    "monday tuesday wednesday thursday friday saturday sunday",
    "hourly nightly daily weekly monthly yearly",
    "before after",
    "english chinese spanish french german portuguese italian japanese korean russian dutch",
)
# A person has one home, one employer and one name. These phrases come just before the value.
DETAILS = {
    "home": "live in, lives in, living in, based in, moved to, moving to, moved back to, relocated to",
    "employer": "work at, works at, work for, works for, working at, working for, job at, started at, joined",
    "name": "call me, name is, go by",
}
_DETAILS = {name: Phrase(any_of(phrases)) for name, phrases in DETAILS.items()}
_VERBS_OF_WORK_TOO, _DETERMINER = ("moved", "moving", "started", "joined"), Phrase(DETERMINER)
_PERSON = Phrase(f"i |call me |my name |moved |relocated |got |started |my (?:[^ ]+ )?(?={RELATIVE})([^ ]+) ")
_WHEREABOUTS = re.compile(r"(?:i|we) (?:[^ ,:]+ ){1,2}?(in|at) (.*)")
_LINKING_VERB = Phrase(any_of("called, is(?! called), are(?! called), (?:should|must|will|needs? to|ha(?:s|ve) to) be"))
_SYNONYMS = {
    **dict.fromkeys(["touch", "touching", "modify", "modifying", "change", "alter", "alone", "untouched"], "edit"),
    **dict.fromkeys(["brief", "concise", "terse"], "short"),
    **dict.fromkeys(["detailed", "verbose"], "long"),
    **dict.fromkeys(["answer", "answers", "respond", "response", "responses"], "reply"),
    "off-limits": "edit",
    "postgresql": "postgres",
    "mac": "macos",
    "db": "database",
}
# These words say how strongly or since when a statement holds. They are left out of its terms.
_FORCE = word_set(
    """always never please use uses using used prefer prefers like likes love enjoy hate dislike avoid stop leave keep
    want need must may shall let us make sure rule rules instead rather anymore longer ever actually really still fine
    ok okay allowed free feel forbidden banned go going ahead switched switch switching moved move migrated upgraded
    changed renamed bumped decided agreed settled went chose stick last week month year recently days back hands got
    correction now remember directly forget ignore disregard scrap lift lifted cancel mind said told applies new
    thing stuff raised lowered increased reduced migrating moving took ripped rid gave , :"""
)
# Stop words that change what a rule means, and so are kept among its terms.
_MEANINGFUL = word_set("before after under more most until")
# These reject what follows them, and announce a change too.
_GIVES_UP = any_of("""stop(?:ped)?, quit, left, dropped, scrap(?:ped)?, ditch(?:ed)?, replaced?, ripped out, got rid of,
    gave up, (?<=we are )off, no longer, instead of, rather than""")
_DENIAL = Phrase(
    _GIVES_UP,
    any_of("""not, never, no(?! ,), avoid, hates?, dislikes?, without, drop, (?<=decided )against, hands off,
        refrain from, (?<=ed )(?:away )?(?:from|off), over(?! \\d| to )"""),
)
# With one of these, a clause rejects all that it names.
_REJECTS = Phrase(
    any_of("alone, untouched, off.limits, forbidden, banned, (?:must|should|is|are|do|does) (?:not|never)")
)
_CLAUSE_END = re.compile(r"[,:] |\bbut |\bin favou?r of |\band (?=use |prefer |always )")
# "Moved from A to B" and "replace A with B" are split into two clauses, so that only A counts as rejected.
_TURNS_TO = re.compile(r"((?:ed from|\breplaced?) .{1,80}? )(to|with) ")
# These phrases announce a change. "Now" does not at the start of a sentence, where it means "next".
_CHANGE = Phrase(
    _GIVES_UP,
    any_of("""(?<=.)now, instead, any ?more, actually, correction, i meant, ^sorry, these days, nowadays, back to,
        after all, (?:mov|switch|chang|migrat)(?:e|ed|ing)?, relocated, joined, (?:up|down)graded, bumped, renamed,
        raised, lowered, increased, reduced, took over, new job, started at, is (?:the|our|my) new,
        make (?:it|that), scratch that, on second thoughts?, from (?:here|today) on, going forward"""),
)
_CHOOSES = Phrase(any_of("switch(?:ed|ing)? to, (?:go|going|went) with, (?:decided|settled) on, chose, using"))
# One can like, speak or be allergic to any number of things.
ADDS_UP = Phrase(any_of("likes?, loves?, enjoys?, speaks?, supports?, allergic"))
# These mark a value as an addition. "Also, ..." only opens a sentence, and the "too" of "too slow" is a degree.
ALSO = Phrase(f"also (?!,)|as well |too (?=[,:]|$|now |{PREPOSITION})")
_QUOTATION_MARKS = re.compile(r"""[`"“”]|(?<!\w)'|'(?!\w)""")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][\w+#-]++")
# The word after one of these fills a slot: "deploy to X", "comes from X", "use X".
_SLOTS = {word: word for word in word_set("to from in at on with use called")} | {"uses": "use"}
# Matches a phrase that limits a statement to certain cases: "in staging", "for paid users".
_SCOPE = re.compile(r"\b(?:for|in|on|under|per|when|during) (?:the |an? )?+([a-z]\w*+(?: [a-z]\w*+)?)")

# Words whose presence changes nothing. Prepositions are not among them: "before" is not "after".
_FILLER = word_set("a an the that just also very really currently please is are be do does")
# Negating words, as stems. "t" is what is left of "n't".
_NEGATIONS = word_set("no not t never none nor neither without cannot unless except nobodi noth")
# Stems that narrow or doubt a claim, so that the sentence without them says something else.
_HEDGES = word_set(
    """rare seldom hard bare scarc almost near onli sometim former previous alleg suppos mayb perhap may might if
    until less fals wrong unlik fail stop refus"""
)
# Splitting a text into words drops these symbols, but they tell "depth > 5" from "depth < 5", and "C++" from "C#".
_SYMBOL = re.compile(r"""\[[ xX]\]|!=|[^\w\s.,;:!'"`*/()\[\]…‘’“”–—。，、！；：（）「」-]""")
_CHINESE_NEGATION = re.compile("[不没未无非别勿禁]")
# In "the retry limit is set to 5", `_LINK` matches "is set to", and `_BEFORE_NAME` all that precedes "retry limit".
_LINKING_WORDS = "is|are|was|were|to|at|of|be|now|still|set|equals|remains|must|should|will"
_LINK = re.compile(rf"(?:\s*+[:=]|\s++(?:{_LINKING_WORDS})\b|[是为]){{1,5}}+[\s`'\"*]*+\Z")
_BEFORE_NAME = re.compile(
    r"(?is).*(?:[,;:(，]|\b(?:the|an?|our|its|their|that|says?|sets?|but|and|with|has)\b(?<! of the)(?<! for the))"
)
# Removing these matches gives "1,200 seconds" and "1200s" the same spelling.
_SPELLING = re.compile(r"[ ,]|\.0++(?![\d.])|(?<=[\d ]s)ec(?:ond)?s?\Z|(?<=min)(?:ute)?s?\Z")
_IS_SUBJECT = re.compile(r"[`'\"*]*+(?::|\s++(?:is|are|was|were|has|have|had|will|\w+ed)\b)")
# "Fixed a crash in a.py" and "Fixed a crash in b.py" are two events, and both happened.
_IS_EVENT = re.compile(r"[-*\s]*+[A-Z][a-z]+ed\b")
# Numbers, dates and on/off values that are written as words. They can contradict each other as exact values do.
_COUNTS = {"two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7", "eight": "8", "nine": "9"}
_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_WORDED = re.compile(
    rf"""\b(?:(?P<number>{"|".join(_COUNTS)})(?![-\w])
    | (?P<date>{_MONTH}\ \d\d?|\d\d?\ {_MONTH}|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day)
    | (?P<switch>enabled|disabled) | (?P<truth>true|false))\b""",
    re.VERBOSE,
)
_PRONOUNS = word_set("it he she they i we you this there")


class Assertion(NamedTuple):
    """Two sentences contradict each other if they give different values to one thing."""

    thing: Hashable
    value: Hashable
    # Whether the thing has a name of several words, such as "retry limit". A bare "population" needs its heading.
    is_named: bool = False


class Sentence:
    """What a sentence says, read without its context. Each property is computed on first use."""

    def __init__(self, text: str) -> None:
        self.text = text[:LONGEST]

    @cached_property
    def spelled(self) -> str:
        """In plain spelling, with quotations masked."""
        return plain_spelling(self.text)

    @cached_property
    def form(self) -> Form:
        return chinese.read(self.text) if chinese.is_chinese(self.text) else english.read(self.text, self.spelled)

    @cached_property
    def is_meant(self) -> bool:
        """Whether it is asserted: it is not a question, supposition or hearsay, and not only for the moment."""
        text = FILLERS.after(self.spelled)
        is_idle = UNREAL.opens(text) or TENTATIVE.opens(text) or text.startswith("if ") or HEARSAY.within(text)
        return not (is_idle or is_question(self.text, text) or FOR_NOW.within(text))

    @property
    def stands_alone(self) -> bool:
        """Whether it can be understood without the conversation around it."""
        return english.stands_alone(self.spelled)

    @cached_property
    def plain(self) -> str:
        """The sentence in plain spelling, but with quoted words kept and common Chinese words put into English."""
        return plain_spelling(_QUOTATION_MARKS.sub(" ", chinese.glossed(self.text)))

    @cached_property
    def body(self) -> str:
        """What it claims, without "from now on" and the like, and without its reason."""
        text = FILLERS.after(STANDING.after(FILLERS.after(self.plain)))
        text = text.replace("the project uses ", "we use ").replace("from now on ", "")
        return _CHOOSES.pattern.sub("use ", text.partition("because ")[0])

    @property
    def announces_a_change(self) -> bool:
        return _CHANGE.within(self.plain) or self.permits or self.retracts

    @property
    def permits(self) -> bool:
        return PERMITS.within(self.plain)

    @property
    def retracts(self) -> bool:
        return RETRACTS.opens(self.body)

    @property
    def person(self) -> str | None:
        """Whom it is about: "" for its writer, "sister" for "my sister lives in Turin", None for no person."""
        match = _PERSON.pattern.match(self.body)
        return match and (match[1] or "")

    @cached_property
    def terms(self) -> Terms:
        return frozenset(terms_of(self.body))

    @cached_property
    def denied(self) -> Terms:
        """The terms that it rejects: "pnpm" in "use npm instead of pnpm"."""
        found: list[str] = []
        for clause in _CLAUSE_END.split(_TURNS_TO.sub(r"\1, \2 ", self.body)):
            if _REJECTS.within(clause):
                found += terms_of(clause)
            elif denial := _DENIAL.pattern.search(clause):
                found += terms_of(clause[denial.end() :])
        return frozenset(found)

    @property
    def affirmed(self) -> Terms:
        return self.terms - self.denied

    @cached_property
    def scope(self) -> Terms:
        """The terms of the cases that it is limited to, such as "staging"."""
        return frozenset(terms(" ".join(_SCOPE.findall(_WORDED.sub("0", self.text).lower().replace("now on", "")))))

    @cached_property
    def values(self) -> dict[str, Terms]:
        """Its values by sort: one of `DETAILS` or `RIVALS`, number, version, name, predicate, or one of `_SLOTS`."""
        found = {sort: self.terms & members for sort, members in _rivals().items()}
        detail, value, is_sure = self._personal_detail
        if is_sure and not any(found.values()):
            return {detail: value}
        rivals = frozenset().union(*found.values())
        found["number"] = frozenset(term for term in self.terms if term.lstrip("-v$")[:1].isdigit())
        for number in found["number"]:
            if "." in number:
                found[f"version {number.partition('.')[0]}"] = frozenset([number])
        # A name has a capital, or is a path or the like.
        names = {*terms_of(" ".join(_NAME.findall(self.text)).lower()), *filter(_is_from_code, self.terms)}
        found["proper name"] = self.terms.intersection(names) - found["number"] - COMMON_TERMS
        if self.announces_a_change:
            found["proper name"] |= rivals
        for before, token in itertools.pairwise(self.body.replace(" the ", " ").split()):
            if before in _SLOTS:
                slot = f"after {_SLOTS[before]}"
                found[slot] = found.get(slot, frozenset()).union(terms_of(token))
        if not english.STATE.opens(predicate := self.predication[1]):
            found["predicate"] = frozenset(terms_of(predicate))
        return {sort: chosen for sort, chosen in found.items() if chosen}

    @cached_property
    def predication(self) -> tuple[list[str], str]:
        """Split its first clause at a verb such as "is", into the subject's terms and the predicate (or "")."""
        subject, *predicate = _LINKING_VERB.pattern.split(_CLAUSE_END.split(self.body)[0], 1)
        return terms_of(subject), "".join(predicate)

    @property
    def names(self) -> Terms:
        return self.values.get("proper name", frozenset())

    @property
    def detail(self) -> str:
        """Which of `DETAILS` it gives, if any."""
        return next((name for name in DETAILS if name in self.values), "")

    @property
    def hinted_detail(self) -> str:
        """Which of `DETAILS` it may change, as "I am in Bristol now" and "I moved to the coast" may."""
        if detail := self._personal_detail[0]:
            return "" if self._personal_detail[2] else detail
        found = _WHEREABOUTS.match(self.body) if self.announces_a_change else None
        place = frozenset(terms_of(_CLAUSE_END.split(found[2])[0])) if found else None
        if not (found and place and place <= self.names):
            return ""
        return "home" if found[1] == "in" else "employer"

    @cached_property
    def _personal_detail(self) -> tuple[str, Terms, bool]:
        """Which of `DETAILS` it gives, the value, and whether that is certain: "I joined the call" names no job."""
        body = _TURNS_TO.sub("ed to ", self.body)
        for detail, phrase in _DETAILS.items() if self.person is not None else ():
            if match := phrase.pattern.search(body):
                place = _CLAUSE_END.split(body[match.end() :])[0]
                value = frozenset(terms_of(place))
                is_named = not value.isdisjoint(terms_of(" ".join(_NAME.findall(self.text)).lower()))
                if is_named or not match[0].startswith(_VERBS_OF_WORK_TOO):
                    return detail, value, True
                is_work = english.ABOUT_WORK.within(place) or place.startswith("use ")
                if not is_work and all(map(str.isalpha, value)):
                    return detail, value, not _DETERMINER.opens(place)
        return "", frozenset(), False

    @cached_property
    def stems(self) -> tuple[str, ...]:
        """The stems of its words in order, without articles and other fillers."""
        return _stems(self.text)

    @cached_property
    def exact_values(self) -> tuple[str, ...]:
        return tuple(exact_values(self.text))

    @cached_property
    def negations(self) -> int:
        in_chinese = 0 if self.text.isascii() else len(_CHINESE_NEGATION.findall(self.text))
        return len(_NEGATIONS.intersection(self.stems)) + in_chinese

    @cached_property
    def shades(self) -> tuple[str, ...]:
        """Its symbols and hedging words. Two sentences count as repeats only if these are equal."""
        return (*_SYMBOL.findall(self.text), *sorted(_HEDGES.intersection(self.stems)))

    def assertions(self) -> Iterator[Assertion]:
        """What it literally asserts, as hashable pairs, so that contradictions among many sentences are found at once.

        "The retry limit is 5" gives three: that this sentence is not negated, that 5 fills the gap in "the retry
        limit is _", and that 5 is the value of "retry limit".
        """
        if len(self.stems) > 2:
            plain = self.stems
            if self.negations:
                text = _CHINESE_NEGATION.sub("", self.text).replace("n’t", " ").replace("n't", " ")
                plain = tuple(stem for stem in _stems(text) if stem not in _NEGATIONS)
            yield Assertion((self.exact_values, self.shades, plain), self.negations % 2)
        if self.negations:
            return
        for value, sort, spelling in self._written_values():
            before, _, after = self.text.rpartition(value)
            if not before.strip(" -*") or _IS_SUBJECT.match(after):
                continue
            frame = _stems(f"{before} {after}")
            if len(frame) > 1 and not _IS_EVENT.match(before):
                yield Assertion((sort, frame), spelling)
            if link := _LINK.search(before, max(0, len(before) - 30)):
                opening = _BEFORE_NAME.match(before, 0, link.start())
                name = _stems(before[opening.end() if opening else 0 : link.start()])
                if name and name[0] not in _PRONOUNS:
                    yield Assertion((sort, name, "name"), spelling, len(name) > 1)

    def _written_values(self) -> Iterator[tuple[str, str, str]]:
        """Yield each value as written, its sort, and a normalised spelling by which to compare it."""
        for value in dict.fromkeys(self.exact_values):
            yield value, "number" if is_number(value) else "name", _SPELLING.sub("", value)
        for match in _WORDED.finditer(self.text):
            yield match[0], str(match.lastgroup), _COUNTS.get(match[0]) or " ".join(sorted(match[0].split()))


@functools.lru_cache(maxsize=4096)
def parse(text: str) -> Sentence:
    return Sentence(text)


def terms_of(plain: str) -> list[str]:
    """The stems of the words that name a subject, in order. Paths and other names from code stay whole."""
    found = []
    for token in plain.split():
        token = _SYNONYMS.get(token, _COUNTS.get(token, token)).rstrip("/").removesuffix("'s")
        if not token.isascii():
            found += words(token)
        elif token and (token in _MEANINGFUL or not (token in STOP_WORDS or token in _FORCE)):
            found += stems([token]) if token.isalpha() else [token]
    return found


def _is_from_code(term: str) -> bool:
    return term.isascii() and not term.replace("-", "").isalpha()


@functools.cache
def _rivals() -> dict[str, Terms]:
    return {members: frozenset(terms_of(members)) for members in RIVALS}


def _stems(text: str) -> tuple[str, ...]:
    return tuple(stems([word for word in words(text) if word not in _FILLER]))
