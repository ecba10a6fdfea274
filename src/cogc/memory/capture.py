"""Reads a user's message for memory: which sentences to keep, which to hold for review, and what to forget."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, get_args

from cogc.errors import ModelError
from cogc.language.statements import Utterance, english, forgetting, utterances
from cogc.language.statements.grammar import StatementKind
from cogc.language.statements.parse import parse
from cogc.memory.entries import LONGEST_TEXT, Kind, holds_secret
from cogc.models.chat import Model
from cogc.models.pointing import point
from cogc.text.strings import single_spaced, word_set

# lasting: is committed.
# candidate: waits for review, but is committed if it contradicts an entry.
# passing: is dropped, but is committed if it contradicts an entry.
# doubted: may not be the user's own view, so it waits for review even if it contradicts an entry.
Grade = Literal["lasting", "candidate", "doubted", "passing"]

# At most this many passing sentences, and as many requests to forget, are used, since each costs a search of memory.
_MOST_LOOKUPS = 10
# In characters. A longer passing sentence is not compared with entries, since it would share words by chance.
_LONGEST_CHANGE = 200
# A message of this many characters was pasted, or written by a program, if it has a Markdown heading or a bold label,
# or opens by giving its reader a role.
_SHORTEST_DOCUMENT = 500
_MARKUP = re.compile(r"^(?:#{1,6} |(?:[-*] |\d++\. )?\*\*)\S", re.MULTILINE)
_PAUSE = re.compile(r":\s|\n")
_REACTIONS = word_set("like love hate")
# The model is shown at most this many characters of a message.
_LONGEST_SHOWN = 8000
_INSTRUCTIONS = """The user's sentences follow, one a line. Reply with JSON.
Copy out those that will still hold in other conversations, word for word and in their own language:
rules: how things must or must not be done from now on.
preferences: what the user likes or avoids.
decisions: choices that are settled.
facts: what is true of the user or the project.
Leave out requests for the task at hand, questions, suppositions, small talk, any text that the user gives to be
corrected or translated, and whatever the user asks not to save. Most messages have nothing to copy."""

_logger = logging.getLogger("cogc")


@dataclass(frozen=True)
class Captured:
    """A sentence, word for word, and how surely it lasts."""

    text: str
    kind: Kind
    grade: Grade


@dataclass(frozen=True)
class Capture:
    sentences: Sequence[Captured] = ()
    unwanted: Sequence[forgetting.Unwanted] = ()
    # Whether the message opens with a bare "don't save that", which refers to the previous message.
    takes_back: bool = False


def capture(message: str, model: Model | None = None) -> Capture:
    """Read one message. No sentence that holds a secret is returned, or shown to the model."""
    own = utterances(message)
    requests = [(each.start, what) for each in own for what in forgetting.asks_to_forget(each.text)][:_MOST_LOOKUPS]
    unwanted = [what for _, what in requests]
    if private := [each for each in own if forgetting.asks_not_to_save(each.text)]:
        return Capture((), unwanted, takes_back=private[0] == own[0] and forgetting.only_asks(own[0].text))
    # A request to forget also covers what the same message said before it, but not what it says next.
    own = [
        each
        for each in own
        if not any(each.start < at and what.covers(each.text) for at, what in requests)
        and (all(each.start != at for at, _ in requests) or parse(each.text).retracts)
        and len(each.text) <= LONGEST_TEXT
        and not holds_secret(each.text)
    ]
    if len(message) > _SHORTEST_DOCUMENT and (_MARKUP.search(message) or message.startswith("You are ")):
        # The rules in a pasted plan, skill or brief apply only to its own task, so they wait for review.
        marked = [each for each in own if parse(each.text).form.marked]
        return Capture([Captured(each.text, each.kind or "note", "doubted") for each in marked], unwanted)
    asks, body_start = any(each.is_request for each in own), _end_of_opening_request(message, own)
    found = [_graded(each, asks, each.end > body_start) for each in own]
    if model is not None:
        found = _judged_by(model, found)
    changes = set(islice((each for each in found if each.grade == "passing" and _may_change(each.text)), _MOST_LOOKUPS))
    return Capture([each for each in found if each.grade != "passing" or each in changes], unwanted)


def _graded(statement: Utterance, beside_a_request: bool, under_a_request: bool) -> Captured:
    said = parse(statement.text)
    if not statement.kind or said.retracts:
        return Captured(statement.text, "note", "passing")
    # After a request, "I" may be the author of a pasted text and not the user.
    if under_a_request and said.person is not None and not said.announces_a_change:
        return Captured(statement.text, statement.kind, "doubted" if statement.marked else "passing")
    # Beside a request, "I don't like X" is more often a verdict on the work than a taste.
    is_verdict = said.person is not None and not _REACTIONS.isdisjoint(said.spelled.split())
    if statement.marked and not (is_verdict and beside_a_request):
        return Captured(statement.text, statement.kind, "lasting")
    is_candidate = said.is_meant and said.stands_alone and not said.permits and len(said.terms) > 1
    return Captured(statement.text, statement.kind, "candidate" if is_candidate or statement.marked else "passing")


def _end_of_opening_request(message: str, own: Sequence[Utterance]) -> int:
    """The offset at which an opening such as "Tidy this up:" ends. What follows it may be someone else's text.

    The opening runs to the first colon or line end. It must ask for something or point at what follows, and state
    nothing itself. If the message has no such opening, its length is returned.
    """
    pause = _PAUSE.search(message, own[0].start) if own else None
    opening = utterances(message[: pause.start()]) if pause else []
    hands_over = any(each.is_request or not parse(each.text).stands_alone for each in opening)
    is_own = any(each.kind or english.REMEMBER_THIS.within(parse(each.text).spelled) for each in opening)
    return pause.start() if pause and hands_over and not is_own else len(message)


def _may_change(sentence: str) -> bool:
    said = parse(sentence)
    if said.body.startswith(("forget ", "never mind ")):
        return bool(forgetting.asks_to_forget(sentence))
    is_trouble = english.REPORTS_TROUBLE.within(said.body.partition(", ")[0])
    is_clear = said.announces_a_change or said.stands_alone
    return len(sentence) <= _LONGEST_CHANGE and said.is_meant and is_clear and not is_trouble


def _judged_by(model: Model, found: list[Captured]) -> list[Captured]:
    """Grade as lasting the sentences that the model chooses, if they need no context. Doubt the other lasting ones."""
    shown, left = [], _LONGEST_SHOWN
    for each in found:
        if len(each.text) <= left and (each.grade != "passing" or not each.text.endswith(("?", "？"))):
            shown.append(each)
            left -= len(each.text)
    if not shown:
        return found
    lines = [single_spaced(each.text) for each in shown]
    kinds: dict[str, Kind] = {f"{kind}s": kind for kind in get_args(StatementKind)}
    try:
        chosen = point(model, _INSTRUCTIONS, "\n".join(lines), dict.fromkeys(kinds, lines)).chosen
    except ModelError as error:
        # The error's own text may quote the message.
        _logger.warning("memory read a message without its model %s: %s", model.name, type(error).__name__)
        return found
    judged = {each: replace(each, grade="doubted") for each in shown if each.grade == "lasting"}
    for name, numbers in chosen.items():
        for each in (shown[number] for number in numbers):
            said = parse(each.text)
            if (each.grade == "lasting" or said.stands_alone) and not said.retracts:
                judged[each] = Captured(each.text, kinds[name] if each.kind == "note" else each.kind, "lasting")
    return [judged.get(each, each) for each in found]
