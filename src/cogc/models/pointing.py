"""Let a model choose sentences. Its quotes are matched back to the caller's sentences, so it cannot change a word."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cogc.compiler.gate import invented_values
from cogc.errors import ModelError
from cogc.models.chat import Model, Usage
from cogc.text.sentences import sentences
from cogc.text.words import terms

_REPLY_TOKENS = 1000
_MOST_QUOTES = 6
# A quote matches a sentence that has at least this share of the quote's terms, and all of its exact values.
_LEAST_OVERLAP = 0.8


class Pointed(NamedTuple):
    """`chosen` has the indices of the sentences picked from each list, and `written` the unchecked free texts."""

    chosen: dict[str, list[int]]
    written: dict[str, str]
    usage: Usage


def point(
    model: Model, instructions: str, shown: str, choices: Mapping[str, Sequence[str]], *, written: Sequence[str] = ()
) -> Pointed:
    """Ask a model for a list of quotes under each name in `choices`, and a free text under each name in `written`.

    A quote counts only if it matches one of the sentences that `choices` allows for its list, in any language.
    Raises ModelError if the model fails, or if its reply has none of the names.
    """
    quotes = {"type": "array", "items": {"type": "string"}, "maxItems": _MOST_QUOTES}
    fields = {**dict.fromkeys(choices, quotes), **{name: {"type": "string"} for name in written}}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    chat = [{"role": "system", "content": instructions}, {"role": "user", "content": shown}]
    reply = model.chat(chat, schema=schema, max_tokens=_REPLY_TOKENS)
    answer = reply.json()
    if not isinstance(answer, dict) or answer.keys().isdisjoint(fields):
        raise ModelError(f"the reply is not the notes that were asked for: {reply.text[:200]!r}")
    chosen = {name: _matches(answer.get(name), allowed) for name, allowed in choices.items()}
    return Pointed(chosen, {name: answer[name] for name in written if isinstance(answer.get(name), str)}, reply.usage)


def _matches(quotes: Any, allowed: Sequence[str]) -> list[int]:
    """For each quoted sentence, the index of the allowed one that has most of its terms. The shortest wins a tie."""
    if not isinstance(quotes, list):
        return []
    held = [set(terms(sentence)) for sentence in allowed]
    found = []
    for quote in (text[start:end] for text in quotes if isinstance(text, str) for start, end in sentences(text)):
        wanted = set(terms(quote))
        near = [n for n, own in enumerate(held) if wanted and len(wanted & own) >= _LEAST_OVERLAP * len(wanted)]
        if near := [n for n in near if not invented_values(quote, [allowed[n]])]:
            found.append(min((len(wanted - held[n]), len(held[n]), n) for n in near)[-1])
    return list(dict.fromkeys(found))
