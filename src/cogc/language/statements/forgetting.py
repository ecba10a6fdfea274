"""Requests not to save what was just said, and to forget what was said before.

Wrongly passing over a sentence costs little, and wrongly erasing one costs much, so erasing needs the clearer words.
"""

import re
from typing import NamedTuple

from cogc.language.statements import chinese
from cogc.language.statements.grammar import LONGEST, Phrase, any_of, plain_spelling
from cogc.language.statements.lexicon import FILLERS, WORK_VERB, some_words
from cogc.language.statements.relations import claim
from cogc.text.strings import word_set

# A request not to save is a clause that has only these words. Any other names what to save it in, or something else.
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
_SAVES = Phrase(
    any_of("saved?, stored?, remember(?:ed)?, memori[sz]e, retain, record(?:ed)?, hold on, notes?, memor(?:y|ies)")
)
_POINTS = Phrase("that |this |it |what i |my last |your memory ")
_ERASE = any_of("forget, delete, remove, erase, wipe")
_TAKES_BACK = Phrase(
    f"(?<!not )(?<!never )(?<!^i ){_ERASE}{some_words(0, 8)}"
    + any_of("memor(?:y|ies), said, told you, wrote, mentioned, (?:last|previous) message"),
    "(?:^|(?<=you ))(?:please )?forget (?:that|this) (?:please )?$|pretend i (?:never|did not) ",
    "off the record |between (?:us|you and me) |keep (?:that|this|it) (?:to yourself|out of (?:your )?memory) ",
)
# A coding agent is often told not to log or keep something, so that counts only beside a word on privacy.
_KEEPS, _PRIVATE = Phrase("keep |log "), Phrase(any_of("private, confidential, personal, sensitive"))
_CLAUSE_END = re.compile(r"[,:] |(?<= )(?:but|so|and(?! me )) ")
_CHINESE_DO_NOT_SAVE = re.compile(r"(?:不要|别|不用)(?:记[住录下]?|保存)(?:这[个些条]|这件事|它)?(?:[。，！]|$)")

_KNOWN = (
    "(?:(?:what|everything|all|anything) (?:that )?(?:i (?:said|told you)|you (?:know|have|remember)) "
    "|(?:the|your|any) memor(?:y|ies) )(?:about|on|of) "
)
_OWN = "(?:(?:(?:the fact )?that|where|what|when|who|how|which [^ ]+) )?(?:i|we|my) [^,]++"
# "Don't remember what we chose" is more often a confession than a request.
_STOP = (
    "(?:stop remembering|i do not want you to remember|(?:do not|never) memori[sz]e"
    "|do not remember(?= where i (?:live|work) )) "
)
_FORGET = re.compile(
    r"(?:(?:can|could|would) you (?:please )?|you (?:can|should) |i (?:want|need|would like) you to "
    rf"|{WORK_VERB}{some_words(1, 12)}(?:, )?(?:and|then) (?:please )?)?(?:"
    rf"(?:{_ERASE}{_KNOWN}|forget (?:anything|everything) about )(?P<topic>[^,]++)"
    rf"|{_ERASE}(?P<listed>.{{1,200}}?)from (?:your )?memory "
    rf"|forget the (?P<named>{some_words(1, 4)}(?:preference|decision) [^,]*+)"
    rf"|(?:forget (?:about )?|{_STOP})(?P<own>{_OWN})"
    r"|forget about (?!the |that |this |it )(?P<personal>[^ ,]++ (?:[^ ,]++ )?)(?:,|$))"
)
_CHINESE_FORGET = re.compile(r"忘[掉记了](我[^，。！]{1,40})")
_AND = re.compile(r"(?<= )and (?=my |where |that i |what i |who i )")
# These name a detail of which a person has one, however its entry is worded.
_DETAILS = {
    "home": Phrase(
        "(?:where|wh[a-z]+ (?:city|town|country)) (?:i|my [^ ]+) (?:lives?|am based) ",
        "my (?:home|(?:home )?address|city|location) $|i live in 哪",
    ),
    "employer": Phrase("where i work |(?:who|wh[a-z]+ company) i work (?:for|at) |my (?:employer|job|workplace) $"),
    "name": Phrase("my name $"),
}
# Words that name an entry, or the telling of it, and are not in the entry itself.
_ASKING = frozenset(claim("forget fact said told mentioned know preference decision name details information").terms)
_WRITER = Phrase("(?:i|my|me) ")
_WRITER_OR_TEAM = Phrase("(?:i|my|me|we|our) ")
# A stem this long is the same word with one more letter: the stemmer leaves "allerg" and "allergi".
_SAME_ROOT = 6


def asks_not_to_save(sentence: str) -> bool:
    """Whether a sentence asks that what was just said be kept out of memory."""
    text = plain_spelling(sentence[-LONGEST:])
    for clause in map(FILLERS.after, _CLAUSE_END.split(text)):
        saves = _SAVES.within(clause) or (_KEEPS.within(clause) and _PRIVATE.within(text))
        asks = _TAKES_BACK.within(clause) or (saves and _DENIES.within(clause) and _POINTS.within(clause))
        if asks and _is_plain(clause):
            return True
    return _CHINESE_DO_NOT_SAVE.search(sentence) is not None


def only_asks(sentence: str) -> bool:
    """Whether a request not to save holds nothing else, and so means the message before."""
    if chinese.is_chinese(sentence):
        return _CHINESE_DO_NOT_SAVE.match(sentence.lstrip("请")) is not None
    return _is_plain(FILLERS.after(plain_spelling(sentence))) and not sentence.endswith(":")


def _is_plain(text: str) -> bool:
    return all(word in _PLAIN or word in ",:" for word in text.split())


class Unwanted(NamedTuple):
    """What a user asks to have forgotten: a personal detail such as "home", or else whatever has all these terms."""

    detail: str
    terms: frozenset[str]
    owner: str
    # Whom an entry must be about, if the request says so.
    about: Phrase | None

    def covers(self, sentence: str) -> bool:
        said = claim(sentence)
        if self.detail:
            return self.detail in said.choices and said.owner == self.owner
        has_terms = all(any(_is_one_word(term, other) for other in said.terms) for term in self.terms)
        return has_terms and (self.about is None or self.about.within(said.text))


def asks_to_forget(sentence: str) -> list[Unwanted]:
    """What a sentence asks to have erased. "Forget about the tests" only steers the work, so it asks nothing."""
    text = FILLERS.after(plain_spelling(re.sub(r"[`\"“”]|['’]s\b(?= name)", "", sentence[:LONGEST])))
    if own := _CHINESE_FORGET.search(sentence):
        subject, form = plain_spelling(chinese.glossed(own[1])), "own"
    elif (found := _FORGET.match(text)) and (form := found.lastgroup or ""):
        subject = found[form].removesuffix("please ")
    else:
        return []
    if subject == "me ":
        return [Unwanted("", frozenset(), "", _WRITER)]
    about = {"own": _WRITER_OR_TEAM, "personal": _WRITER}.get(form)
    return [each for part in _AND.split(subject) if (each := _unwanted(part, about)).detail or each.terms]


def _unwanted(subject: str, about: Phrase | None) -> Unwanted:
    detail = next((name for name, phrase in _DETAILS.items() if phrase.opens(subject)), "")
    named = claim(subject.removeprefix("where "))
    return Unwanted(detail, named.terms - _ASKING, named.owner, about)


def _is_one_word(stem: str, other: str) -> bool:
    shorter, longer = sorted((stem, other), key=len)
    return stem == other or (len(shorter) >= _SAME_ROOT and shorter.isalpha() and longer[:-1] == shorter)
