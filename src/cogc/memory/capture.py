"""What a user's message means for memory: which sentences last, which may, and what it asks to have forgotten."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, get_args

import msgspec

from cogc.errors import ModelError
from cogc.language.statements import Statement, forgetting, lasting, lasting_statements, own_sentences
from cogc.language.statements.grammar import StatementKind
from cogc.memory.entries import LONGEST_TEXT, Kind
from cogc.models.chat import Model
from cogc.text.secrets import has_secret
from cogc.text.strings import single_spaced

# A sure sentence is committed. A possible one waits for a repeat or for review, and a doubted one only for review.
# A passing one counts only if it changes an entry.
Grade = Literal["sure", "possible", "doubted", "passing"]

# Each passing sentence costs a look-up, and a message with more than this is a pasted document.
_MOST_REVERSALS = 10
# In characters. A longer passing sentence shares words with an entry by chance.
_LONGEST_REVERSAL = 100
# In characters. A statement that does not name its reach is sure only if it is this short.
_LONGEST_PLAIN = 160
# A message of more characters than this, with several Markdown headings, is a document.
_SHORTEST_DOCUMENT = 1000
_HEADING = re.compile(r"^#{1,6} \S", re.MULTILINE)
# In sentences.
_SHORT_MESSAGE = 3
_INSTRUCTIONS = """The user's sentences follow, one a line.
Copy out, word for word, those that will still hold in other conversations: a standing rule, a preference, a decision,
or a fact about the user or the project. Requests for the task at hand, questions, suppositions and small talk do not
count, and most messages have nothing that does.
Answer with JSON: {"entries": [{"text": "...", "kind": "rule|preference|decision|fact"}]}"""
# In characters: what the model is shown of a message, and the least that can identify one of its sentences.
_LONGEST_SHOWN, _SHORTEST_QUOTE = 8000, 8
_REPLY_TOKENS = 1000
_QUOTE_SCHEMA = {
    "type": "object",
    "properties": {"text": {"type": "string"}, "kind": {"type": "string", "enum": list(get_args(StatementKind))}},
    "required": ["text", "kind"],
    "additionalProperties": False,
}
_SCHEMA = {
    "type": "object",
    "properties": {"entries": {"type": "array", "items": _QUOTE_SCHEMA}},
    "required": ["entries"],
    "additionalProperties": False,
}

_logger = logging.getLogger("cogc")


@dataclass(frozen=True)
class Captured:
    """A sentence, word for word, and how surely it lasts."""

    text: str
    kind: Kind
    grade: Grade
    start: int


@dataclass(frozen=True)
class Capture:
    sentences: Sequence[Captured] = ()
    unwanted: Sequence[forgetting.Unwanted] = ()
    # The message only says "don't save that", so it means the message before it.
    takes_back: bool = False


class _Quote(msgspec.Struct):
    text: str
    kind: StatementKind = "fact"


class _Quotes(msgspec.Struct):
    entries: list[_Quote]


def would_keep(sentence: str) -> bool:
    """Whether capture would commit a sentence whose message is lost. A long one was seldom all of its message."""
    statements = lasting_statements(sentence)
    return any(_grade(each, is_the_point=len(sentence) <= _LONGEST_REVERSAL) == "sure" for each in statements)


def capture(message: str, model: Model | None = None) -> Capture:
    """Read one message. No sentence that holds a secret is returned, or shown to the model."""
    own = {start: message[start:end] for start, end, _ in own_sentences(message)}
    requests = ((start, what) for start, text in own.items() if (what := forgetting.asks_to_forget(text)))
    unwanted = dict(islice(requests, _MOST_REVERSALS))
    erased = [what for each in unwanted.values() for what in each]
    if private := [start for start, text in own.items() if forgetting.asks_not_to_save(text)]:
        is_bare = private[0] == min(own) and forgetting.only_asks(own[private[0]])
        return Capture((), erased, takes_back=is_bare)
    # A request to forget also covers what the same message said before it, but not what it says next.
    barred = {n for n, text in own.items() for at in unwanted if n == at or (n < at and _covers(unwanted[at], text))}
    own = {start: text for start, text in own.items() if start not in barred and not has_secret(text)}
    found = {each.start: each for each in _graded(message, list(own.values())) if each.start not in barred}
    if model is not None:
        found |= _second_opinion(own, found, model)
    changes = (n for n, text in own.items() if n not in found and lasting.announces_a_change(text))
    found |= {n: Captured(own[n], "note", "passing", n) for n in islice(changes, _MOST_REVERSALS)}
    return Capture([found[n] for n in sorted(found) if _is_storable(found[n])], erased)


def _covers(unwanted: Sequence[forgetting.Unwanted], sentence: str) -> bool:
    return any(each.covers(sentence) for each in unwanted)


def _is_storable(said: Captured) -> bool:
    return len(said.text) <= (_LONGEST_REVERSAL if said.grade == "passing" else LONGEST_TEXT) and not has_secret(
        said.text
    )


def _graded(message: str, sentences: Sequence[str]) -> list[Captured]:
    statements = lasting_statements(message)
    is_most = 2 * sum(len(each.text) for each in statements) >= sum(map(len, sentences))
    is_short = len(sentences) <= _SHORT_MESSAGE and sum(map(len, sentences)) <= _LONGEST_PLAIN
    is_document = len(message) > _SHORTEST_DOCUMENT and len(_HEADING.findall(message)) > 1
    graded: list[Captured] = []
    for each in statements:
        if is_document:
            # A pasted plan is full of rules, and they are for its own task.
            may_last = lasting.stands_alone(each.text) and lasting.names_its_reach(each.text)
            grade: Grade = "possible" if may_last else "passing"
        elif each.basis == "continues":
            # What completes a statement cannot wait by itself.
            grade = "sure" if graded[-1].grade == "sure" else "passing"
        else:
            grade = _grade(each, is_the_point=is_most or is_short)
        graded.append(Captured(each.text, each.kind, grade, each.start))
    return graded


def _grade(statement: Statement, *, is_the_point: bool) -> Grade:
    """`is_the_point` says that the message does little but make its statements."""
    text, is_firm = statement.text, statement.basis == "firm"
    if statement.basis == "declared":
        return "sure"
    if not lasting.stands_alone(text):
        return "passing"
    if lasting.names_its_reach(text):
        return "sure"
    if statement.kind == "rule" and lasting.is_convention(text):
        return "sure"
    if statement.kind in ("preference", "fact") and is_firm and lasting.is_about_the_writer(text):
        return "sure"
    if lasting.is_request(text):
        return "passing"
    if not lasting.is_general(text, statement.kind):
        return "passing" if statement.for_task or not is_firm else "possible" if statement.kind == "rule" else "doubted"
    is_plain = is_the_point and len(text) <= _LONGEST_PLAIN and not statement.for_task
    return "sure" if is_plain and (is_firm or not lasting.is_news(text)) else "possible"


def _second_opinion(own: dict[int, str], found: dict[int, Captured], model: Model) -> dict[int, Captured]:
    """The sentences whose grade a model changes. It may point out one that lasts, and doubt one that seemed to."""
    shown, room = {}, _LONGEST_SHOWN
    for start, text in own.items():
        if len(text) <= min(room, LONGEST_TEXT) and (start in found or not text.endswith(("?", "？"))):
            shown[start] = single_spaced(text)
            room -= len(text)
    try:
        kinds = _quotes(list(shown.values()), model) if shown else {}
    except (ModelError, msgspec.ValidationError) as error:
        # The error's own text may quote the message.
        _logger.warning("memory read a message without its model %s: %s", model.name, type(error).__name__)
        return {}
    changed = {}
    for start, line in shown.items():
        # A quote only points: the whole sentence is kept, so a model cannot add or drop a word.
        kind = next((kind for quote, kind in kinds.items() if quote in line.casefold()), None)
        if kind and lasting.stands_alone(line):
            changed[start] = replace(found.get(start, Captured(own[start], kind, "sure", start)), grade="sure")
        elif not kind and start in found and found[start].grade != "passing":
            changed[start] = replace(found[start], grade="doubted")
    return changed


def _quotes(lines: Sequence[str], model: Model) -> dict[str, StatementKind]:
    chat = [{"role": "system", "content": _INSTRUCTIONS}, {"role": "user", "content": "\n".join(lines)}]
    quotes = msgspec.convert(model.chat(chat, schema=_SCHEMA, max_tokens=_REPLY_TOKENS).json(), _Quotes).entries
    kinds = {single_spaced(quote.text.casefold()).rstrip("."): quote.kind for quote in quotes}
    return {quote: kind for quote, kind in kinds.items() if len(quote) >= _SHORTEST_QUOTE}
