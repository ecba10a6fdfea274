"""What the wording of a turn says about a request: made, called off, finished or still waiting.

Calling unfinished work done, and calling off work that is wanted, are the worse mistakes. Doubt leaves a request open.
"""

import re

from cogc.language.statements import read
from cogc.text.words import terms

# These call off whatever they name.
_DISMISSES = (
    r"never ?mind|forget(?: about)?|scrap|scratch|abandon|hold off(?: on)?|don't bother(?: with)?"
    r"|no need (?:to|for)|no longer (?:need|want)|don't (?:need|want)"
)
# These are also work that can be asked for ("drop the table"), so they call off only an action that they name.
_HALTS = r"cancel|drop|skip|stop|don't|do not"
_CALLS_OFF = re.compile(rf"\b(?:(?P<dismisses>{_DISMISSES})|{_HALTS})\b", re.IGNORECASE)
_CALLS_OFF_THE_LAST = re.compile(
    r"\bnever ?mind\s*$|\b(?:never ?mind|cancel|scrap|scratch|forget|drop|skip) (?:that|it)\s*$|算了|不用了",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(r"[,;:!—,。;!]|\.(?= |$)| - | (?:and|then) ")
_NAMES_NOTHING = frozenset(
    terms("please actually sorry ok okay now anymore let want need like help step task work request part thing")
)
_SMALL_TALK = frozenset(
    terms("ok okay thanks thank great good nice cool yes yeah sure please continue go ahead hi hello understood noted")
)
_YES_OR_NO = re.compile(r"(?:yes|yeah|yep|no|nope|sure|go ahead)\b", re.IGNORECASE)
_STILL_WRONG = re.compile(
    r"\b(?:did|does)(?:n't| not) (?:work|help|fix)\b|\bstill (?:fail|crash|broken|wrong|not |the same)", re.IGNORECASE
)

_PROMISES = re.compile(
    r"\b(?:i'll|i will|let me(?! know)|going to|starting|working on|on it"
    r"|unable|cannot|can't|couldn't|could not|not yet)\b",
    re.IGNORECASE,
)
_SETBACK = re.compile(
    r"\b(?:(?<!0 )fail(?:ed|s|ing)|timed out|denied|i (?:didn't|did not|don't have|do not have|haven't|have not))\b",
    re.IGNORECASE,
)
_FINISHED = re.compile(
    r"\b(?:done|sent|fixed|completed?|finished|successfully|has been|have been|i(?:'ve| have) \w+ed)\b"
    r"|^here(?:'s| is| are)\b|完成",
    re.IGNORECASE,
)
_AWAITS = re.compile(
    r"[?？][*_]*$|\bplease (?:confirm|approve)\b"
    r"|\b(?:need|waiting for|awaiting) your (?:approval|confirmation|permission|go-ahead|decision)\b",
    re.IGNORECASE,
)
_SIGNS_OFF = re.compile(r"\banything else\b|\bhow (?:can|may) i (?:help|assist)\b", re.IGNORECASE)


def says_something(sentence: str) -> bool:
    return bool(set(terms(sentence)) - _SMALL_TALK)


def is_order(sentence: str) -> bool:
    return read(sentence).asks in ("work", "text")


def moves_on(said: list[str]) -> bool:
    """Whether a reply to the assistant's question asks for other work, and is no mere answer."""
    return not _YES_OR_NO.match(said[0]) and any(map(is_order, said))


def is_complaint(sentence: str) -> bool:
    return _STILL_WRONG.search(_straight(sentence)) is not None


def calls_off_the_last(sentence: str) -> bool:
    return any(map(_CALLS_OFF_THE_LAST.search, _clauses(sentence)))


def approves(sentence: str, question: str) -> bool:
    """Whether a sentence takes up the question's own verb: "drop it", in answer to "Drop the table?"."""
    verb = _CALLS_OFF.search(_straight(sentence))
    return verb is not None and not verb["dismisses"] and not set(terms(verb[0])[:1]).isdisjoint(terms(question))


def calls_off(sentence: str, request: str, *, is_last: bool) -> bool:
    # "Cancel it" after "I want to cancel my order" presses the request.
    if _CALLS_OFF.search(_straight(request)) or sentence.endswith(("?", "？")):
        return False
    return (is_last and calls_off_the_last(sentence)) or any(_names(each, request) for each in _clauses(sentence))


def _names(clause: str, request: str) -> bool:
    """Whether a clause calls off this very request: "skip the rename", but not "skip the flaky test"."""
    if not (verb := _CALLS_OFF.search(clause)):
        return False
    named = set(terms(clause[verb.end() :])) - _NAMES_NOTHING
    asked = [term for term in terms(request) if term not in _NAMES_NOTHING]
    # "Cancel my order" after "Where is my order?" is a new request: a question has no action to call off.
    names_the_action = bool(asked) and asked[0] in named and is_order(request)
    return len(named.intersection(asked)) > len(named.difference(asked)) and bool(names_the_action or verb["dismisses"])


def asked_instead(sentence: str) -> list[str]:
    """The new order in a sentence that calls one off: "forget the rename, fix the date test"."""
    clauses = _clauses(sentence)
    off = [n for n, clause in enumerate(clauses) if _CALLS_OFF.search(clause) or _CALLS_OFF_THE_LAST.search(clause)]
    rest = clauses[off[-1] + 1 :] if off else []
    return [sentence[_straight(sentence).rfind(clause) :] for clause in rest if is_order(clause)][:1]


def awaits_answer(sentence: str) -> bool:
    return _AWAITS.search(sentence) is not None and not _SIGNS_OFF.search(sentence)


def finish(request: str, reply: list[str], *, asks: bool) -> str | None:
    """None if a reply leaves the request open. Otherwise its sentence that reports the finish, which may be empty."""
    ends = reply[:2] + reply[2:][-1:]
    if any(_PROMISES.search(_straight(sentence)) for sentence in ends):
        return None
    for sentence in ends:
        if _FINISHED.search(_straight(sentence)) and not awaits_answer(sentence):
            return sentence
        if _SETBACK.search(_straight(sentence)) and read(request).asks != "answer":
            return None
    only_agrees = not any(map(says_something, reply)) and is_order(request)
    return None if asks or only_agrees else ""


def _clauses(sentence: str) -> list[str]:
    return [clause for part in _CLAUSE_BREAK.split(_straight(sentence)) if (clause := part.strip())]


def _straight(text: str) -> str:
    return text.replace("’", "'")
