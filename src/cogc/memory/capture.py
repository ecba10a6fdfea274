"""From a user's message to the sentences worth keeping, always in the user's own words."""

import logging
import re
from collections.abc import Sequence
from itertools import islice
from typing import get_args

import msgspec

from cogc.errors import ModelError
from cogc.language.grammar import StatementKind
from cogc.language.statements import Statement, lasting_statements, own_sentences
from cogc.memory.entries import LONGEST_TEXT
from cogc.models.chat import Model
from cogc.text.secrets import has_secret
from cogc.text.strings import single_spaced

_EVERY_PROJECT = re.compile(
    r"\b(?:in|for|across|on) (?:all|every|any) (?:of )?(?:my |our )?(?:projects?|repos?|repositories)\b|所有项目",
    re.IGNORECASE,
)
_CHANGE = re.compile(r"(?<=.)\b(?:now|any ?more|no longer|after all)\b|现在|不再", re.IGNORECASE)
# Each costs a look-up, and a message with more than this is a pasted document.
_MOST_REVERSALS = 10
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


class _Quote(msgspec.Struct):
    text: str
    kind: StatementKind = "fact"


class _Quotes(msgspec.Struct):
    entries: list[_Quote]


def capture(message: str, model: Model | None = None) -> list[Statement]:
    """The lasting sentences that hold no secret: the detector's, and any more that a model points out."""
    found = [each for each in lasting_statements(message) if not each.for_task and not has_secret(each.text)]
    if model is not None:
        taken = {each.start for each in found}
        try:
            found += [each for each in _pointed_out(message, model) if each.start not in taken]
        except (ModelError, msgspec.ValidationError) as error:
            # The error's own text may quote the message.
            _logger.warning("memory read a message without its model %s: %s", model.name, type(error).__name__)
    return sorted(found, key=lambda each: each.start)


def possible_reversals(message: str, lasting: Sequence[Statement]) -> list[str]:
    """Sentences that state nothing lasting but announce a change, such as "you can push to main now"."""
    taken = {each.start for each in lasting}
    others = (message[start:end] for start, end, _ in own_sentences(message) if start not in taken)
    changes = (text for text in others if len(text) <= LONGEST_TEXT and _CHANGE.search(text) and not has_secret(text))
    return list(islice(changes, _MOST_REVERSALS))


def holds_everywhere(sentence: str) -> bool:
    """Whether a statement says itself that it is not about one project."""
    return _EVERY_PROJECT.search(sentence) is not None


def _pointed_out(message: str, model: Model) -> list[Statement]:
    """A quote only points: what is kept is the whole sentence that holds it, so a model cannot add or drop a word."""
    shown, room = [], _LONGEST_SHOWN
    for start, end, _ in own_sentences(message):
        text = message[start:end]
        if len(text) <= min(room, LONGEST_TEXT) and not text.endswith(("?", "？")) and not has_secret(text):
            shown.append((single_spaced(text), start, end))
            room -= len(text)
    if not shown:
        return []
    chat = [
        {"role": "system", "content": _INSTRUCTIONS},
        {"role": "user", "content": "\n".join(line for line, _, _ in shown)},
    ]
    quotes = msgspec.convert(model.chat(chat, schema=_SCHEMA, max_tokens=_REPLY_TOKENS).json(), _Quotes).entries
    kinds = {" ".join(quote.text.casefold().split()).rstrip("."): quote.kind for quote in quotes}
    found = []
    for line, start, end in shown:
        if held := [
            kind for quote, kind in kinds.items() if len(quote) >= _SHORTEST_QUOTE and quote in line.casefold()
        ]:
            found.append(Statement(message[start:end], start, end, held[0]))
    return found
