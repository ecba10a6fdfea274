"""Requests not to save what was just said, and to forget what was said before.

Failing to save a sentence costs little, and wrongly erasing an entry costs much, so erasing needs clearer wording.
"""

import re
from typing import NamedTuple

from cogc.language.statements import chinese, english
from cogc.language.statements.grammar import LONGEST, Phrase, any_of, plain_spelling
from cogc.language.statements.lexicon import FILLERS, PASSING, WORK_VERB, some_words
from cogc.language.statements.parse import Terms, parse, terms_of
from cogc.text.strings import word_set

# A request not to save may use only these words. Any other word makes it about the work: "don't save that to disk".
_PLAIN = word_set(
    """i you your my me us let do not never no need want like would rather prefer can could should be is was meant to if
    that this it any of what just only said told say wrote mention mentioned ever did last previous message info
    information detail part one a the in into from for on out off between and keep make note notes record hold log put
    add write commit include save saved store stored remember remembered memorize memorise retain recorded memory
    memories long-term later next time chat conversation anywhere though please thanks thank forget delete remove erase
    wipe pretend scratch oops private confidential personal sensitive yourself so but also actually sorry by way btw"""
)
_DENIES = Phrase(
    "(?<!^i )(?:do not|never) |(?:should|you|(?:is|was)(?= not (?:meant|to be))) not |not (?:want|like) |no need ",
    "you did not |^not for ",
)
_SAVES = word_set("save saved store stored remember remembered memorize memorise retain record recorded note memory")
# A coding agent is often told not to log or keep something, so those verbs count only with a word such as "private".
_KEEPS, _PRIVATE = word_set("keep log"), word_set("private confidential personal sensitive")
_POINTS = word_set("that this it what last memory")
_ERASE = any_of("forget, delete, remove, erase, wipe")
_TAKES_BACK = Phrase(
    f"(?<!not )(?<!never )(?<!^i ){_ERASE}{some_words(0, 8)}"
    + any_of("memor(?:y|ies), said, told you, wrote, mentioned, (?:last|previous) message"),
    "(?:^|(?<=you ))(?:please )?forget (?:that|this) (?:please )?$|pretend i (?:never|did not) ",
    "off the record |between (?:us|you and me) |keep (?:that|this|it) (?:to yourself|out of (?:your )?memory) ",
)
_CLAUSE_END = re.compile(r"[,:] |(?<= )(?:but|so|and(?! me )) ")
_CHINESE_DO_NOT_SAVE = re.compile(r"(?:不要|别|不用)(?:记[住录下]?|保存)(?:这[个些条]|这件事|它)?(?:[。，！]|$)")

# Requests to forget. "Don't remember what we chose" is not among them, since it usually means "I don't remember".
_FORGET = re.compile(
    r"(?:(?:can|could|would) you (?:please )?|you (?:can|should) |i (?:want|need|would like) you to "
    rf"|{WORK_VERB}{some_words(1, 12)}(?:, )?(?:and|then) (?:please )?)?"
    rf"(?P<verb>{_ERASE}|(?:stop remembering|i do not want you to remember|(?:do not|never) memori[sz]e) )"
    r"(?P<subject>[^,]++)(?P<rest>.*)"
)
# These show that a request is about what memory holds, and not about the work.
_OF_MEMORY = Phrase("(?:i (?:said|told you|mentioned)|you (?:know|remember)|memor(?:y|ies) (?:about|on|of)) |memory $")
_CHINESE_FORGET = re.compile(r"忘[掉记了](我[^，。！]{1,40})")
_AND = re.compile(r"(?<= )and (?=my |where |that i |what i |who i )")
# These words ask for a personal detail, whatever the entry's wording: "my address" finds "I moved to Graz".
_DETAILS = {
    **dict.fromkeys(terms_of("live home address city town location 哪"), "home"),
    **dict.fromkeys(terms_of("work employer job workplace company"), "employer"),
    "name": "name",
}
# A request may use these words for an entry ("the pnpm decision"), but the entry need not contain them.
_ASKING = frozenset(
    terms_of("fact mentioned know preference decision details information memory everything anything whole")
)
_WRITER = word_set("i my me")
# Two stems count as one word only if they start with at least this many letters in common.
_ROOT = 5


def asks_not_to_save(sentence: str) -> bool:
    """Whether a sentence asks that what was just said be kept out of memory."""
    text = plain_spelling(sentence[-LONGEST:])
    for clause in map(FILLERS.after, _CLAUSE_END.split(text)):
        own = set(clause.split())
        saves = own & _SAVES or (own & _KEEPS and _PRIVATE.intersection(text.split()))
        asks = _TAKES_BACK.within(clause) or (saves and own & _POINTS and _DENIES.within(clause))
        if asks and _is_plain(clause):
            return True
    return _CHINESE_DO_NOT_SAVE.search(sentence) is not None


def only_asks(sentence: str) -> bool:
    """Whether a request not to save says nothing else, and so refers to the previous message."""
    if chinese.is_chinese(sentence):
        return _CHINESE_DO_NOT_SAVE.match(sentence.lstrip("请")) is not None
    return _is_plain(FILLERS.after(plain_spelling(sentence))) and not sentence.endswith(":")


def _is_plain(text: str) -> bool:
    return all(word in _PLAIN or word in ",:" for word in text.split())


class Unwanted(NamedTuple):
    """What a user asks to have forgotten: a personal detail such as "home", or else whatever has all these terms."""

    detail: str
    terms: Terms
    person: str
    # Whether the request mentions memory. If not, it erases no rule by its terms, since it may only suspend the rule.
    is_explicit: bool

    def covers(self, sentence: str) -> bool:
        said = parse(sentence)
        if self.detail and (said.detail, said.person) == (self.detail, self.person):
            return True
        if self.detail or not self.terms:
            is_named = self.terms <= said.terms and (said.person or "") == self.person
            return is_named and not _WRITER.isdisjoint(said.plain.split())
        held = {*said.terms, *terms_of(said.plain)}
        has_terms = all(any(_are_one_word(term, other) for other in held) for term in self.terms)
        return has_terms and (self.is_explicit or said.form.kind != "rule")


def asks_to_forget(sentence: str) -> list[Unwanted]:
    """What a sentence asks to have erased. "Forget about the tests" only steers the work, so it asks nothing."""
    if own := _CHINESE_FORGET.search(sentence[:LONGEST]):
        return [_unwanted(parse(own[1]).plain, is_explicit=True)]
    found = _FORGET.match(FILLERS.after(parse(sentence).plain))
    if not found or PASSING.within(found[0]):
        return []
    subject = found["subject"]
    is_explicit = _OF_MEMORY.within(subject) or "preference " in subject
    if not is_explicit and found["verb"] in ("delete ", "remove ", "erase ", "wipe "):
        return []
    if not (
        is_explicit
        or _WRITER.intersection(subject.split())
        or subject.endswith(("thing ", "stuff "))
        or "rule " in subject
    ):
        goes_on = found["rest"] and not found["rest"].startswith((", i ", ", it ", ", that ", ", please "))
        if goes_on or (len(terms_of(subject)) < 2 and english.ABOUT_WORK.within(subject)):
            return []
    parts = [_unwanted(part, is_explicit=is_explicit) for part in _AND.split(subject)]
    return [each for each in parts if each.terms or subject.endswith("about me ")]


def _unwanted(subject: str, *, is_explicit: bool) -> Unwanted:
    words = subject.split()
    person = parse(" ".join(words[words.index("my") :])).person or "" if "my" in words else ""
    named = frozenset(terms_of(subject.replace("'s ", " "))) - _ASKING
    details = {_DETAILS.get(term, "") for term in named - set(terms_of(person))}
    is_detail = len(details) == 1 and not _WRITER.isdisjoint(words) and not subject.startswith("what i said")
    return Unwanted(details.pop() if is_detail else "", named, person, is_explicit)


def _are_one_word(stem: str, other: str) -> bool:
    """Whether two stems are forms of one word that the stemmer keeps apart, as "smoke" and "smoker" are."""
    shorter, longer = sorted((stem, other), key=len)
    root = shorter[: max(_ROOT, len(shorter) - 1)]
    return stem == other or (len(root) >= _ROOT and longer.isalpha() and longer.startswith(root))
