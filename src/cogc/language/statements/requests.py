"""Guesses from a turn's wording, such as whether it awaits an answer, reports a finding or announces a step.

These are hints. They order what a checkpoint keeps and sort a state's items, and never mark a request as done.
"""

import re

from cogc.language.statements import read
from cogc.text.words import terms

_DECIDES = re.compile(
    r"\b(?:(?:i|we)(?: have|'ve)? (?:decided|chose|settled on)|(?:i|we)(?:'ll| will) (?:go with|use)|decision:"
    r"|root cause|the (?:\w+ )?(?:bug|problem|issue|fix|cause|reason|solution) (?:is|was))",
    re.IGNORECASE,
)
_GIVES_REASON = re.compile(
    r"\b(?:because|since|instead|rather than|due to|caused by|to avoid|so that|which means|revert\w*|unrelated)\b",
    re.IGNORECASE,
)
_ANNOUNCES = re.compile(
    r"(?:\w{1,12}[,!:]?\s){0,2}(?:let me|let['’]s|i['’]ll|i will|i need to|i['’]m going to)\b"
    r"|(?:now|next|first)\b|让我",
    re.IGNORECASE,
)
_AWAITS = re.compile(
    r"[?？][*_]*$|\bplease (?:confirm|approve)\b"
    r"|\b(?:need|waiting for|awaiting) your (?:approval|confirmation|permission|go-ahead|decision)\b",
    re.IGNORECASE,
)
_SIGNS_OFF = re.compile(r"\banything else\b|\bhow (?:can|may) i (?:help|assist)\b", re.IGNORECASE)
_LIMITS = re.compile(
    r"\b(?:only|exclusively|never|always|strictly|avoid\w*|prefer\w*|allerg\w+|intoleran\w+|vegan|vegetarian|diet"
    r"|conventions?|(?:do not|don['’]t|cannot|can['’]t) (?!have|know|remember|see|find)|we \w+ (?:all|every) )\b",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(r"\b(?:this|these|those) (\w+)", re.IGNORECASE)
_ASKS_BACK = re.compile(r"[?？]|\b(?:remind|recall|remember|earlier|before|again|tell me|show me)\b", re.IGNORECASE)
_YES_OR_NO = re.compile(r"(?:yes|yeah|yep|no|nope|sure|go ahead)\b", re.IGNORECASE)
_SMALL_TALK = frozenset(
    terms("ok okay thanks thank great good nice cool yes yeah sure please continue go ahead hi hello understood noted")
)


def is_small_talk(sentence: str) -> bool:
    return _SMALL_TALK.issuperset(terms(sentence))


def moves_on(said: list[str]) -> bool:
    """Whether a reply to the assistant's question asks for other work, and is more than an answer."""
    return not _YES_OR_NO.match(said[0]) and any(read(sentence).asks in ("work", "text") for sentence in said)


def decides(text: str) -> bool:
    """Whether an assistant's text names a choice or a cause."""
    return _DECIDES.search(text) is not None


def explains(sentence: str) -> bool:
    """Whether an assistant's sentence names a choice or a cause, gives a reason, or turns an alternative down."""
    return decides(sentence) or _GIVES_REASON.search(sentence) is not None


def announces(sentence: str) -> bool:
    """Whether an assistant's sentence only says which step comes next."""
    return _ANNOUNCES.match(sentence) is not None


def awaits_answer(sentence: str) -> bool:
    return _AWAITS.search(sentence) is not None and not signs_off(sentence)


def signs_off(sentence: str) -> bool:
    return _SIGNS_OFF.search(sentence) is not None


def limits_work(fact: str) -> bool:
    """Whether a fact binds later work as a preference does: "I only eat kosher", "we prefix all names"."""
    return _LIMITS.search(fact) is not None


def pointed_at(sentence: str) -> set[str]:
    """The terms that a sentence refers back to, as "decorator" in "always use this decorator"."""
    return set(terms(" ".join(_POINTS_BACK.findall(sentence))))


def asks_back(message: str) -> bool:
    """Whether a user's message asks a question, or asks for something that was said before."""
    return _ASKS_BACK.search(message) is not None
