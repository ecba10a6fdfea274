"""A cache of read-only tools' results. It also answers a call whose arguments say the same in other words."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from cogc.compiler.plugins import LEXICAL, Ranker
from cogc.conversation.plan.journal import decode, encode
from cogc.memory.entries import digest
from cogc.store.store import Store
from cogc.store.worker import cache_result, cached_calls, cached_result
from cogc.text.strings import word_set
from cogc.text.values import exact_values
from cogc.text.words import STOP_WORDS, stems, words

# With a semantic ranker, each phrase as a query must give the other this share of the score that it gives itself.
_SIMILAR = 0.9
_MOST_CANDIDATES = 50
# Two phrases may differ in these words and still match. The list is short, since a wrong hit costs more than a miss.
_FILLERS = frozenset({"a", "an", "the", "s", "is", "are", "do", "does", "what", "please"})
# The words around one of these can be swapped: "the status of the order" means "the order status".
_LINKS = frozenset({"of", "for", "in"})
# These words change the answer, although rankers ignore or confuse them. Two calls must have the same ones.
_DECIDING = (STOP_WORDS - _FILLERS - _LINKS) | word_set(
    """never without except less least down above below today tomorrow yesterday first last next previous zero one two
    three four five six seven eight nine ten eleven twelve hundred thousand million"""
)
# "To Rome" is not "to Paris", however alike a ranker finds them, so each of these counts with the word after it.
_DIRECTING = frozenset({"from", "to", "into", "than", "before", "after", "until", "since", "over", "under", "off"})
# These must be equal in both phrases: quotations, symbols, capitalised words after the first, lone letters ("plan b").
_LITERAL = re.compile(
    r""""[^"\n]*+"|`[^`\n]*+`|[^\w\s?.,'’-]|(?<!\S)[-.]|(?<=\s)[A-Z]\w++|(?<=\s)[A-HJ-Zb-z]\b|(?<=\s)a\W*+$"""
)


class _Wording(NamedTuple):
    """A phrase in a standard order: "status of order" has the words "order status" and the link "of"."""

    words: list[str]
    links: list[str]


@dataclass(frozen=True)
class Hit:
    arguments: dict[str, Any]
    result: str


@dataclass(frozen=True)
class Cache:
    store: Store
    ranker: Ranker
    # A hash of the worker, owner, project and task folder. Results are never shared between scopes.
    scope: str
    # For each cached tool, how many seconds a result stays valid.
    lifetimes: Mapping[str, float]

    def find(self, tool: str, arguments: dict[str, Any]) -> Hit | None:
        """An unexpired result of an earlier call whose phrase arguments mean the same, and whose others are equal."""
        if tool not in self.lifetimes:
            return None
        bucket, since = self._bucket(tool, arguments), time.time() - self.lifetimes[tool]
        for call_id, call in cached_calls(
            self.store, bucket, first=_id(arguments), since=since, limit=_MOST_CANDIDATES
        ):
            earlier = decode(call, dict)
            if all(self._is_similar(value, earlier[name]) for name, value in arguments.items() if _is_phrase(value)):
                result = cached_result(self.store, bucket, call_id)
                return None if result is None else Hit(earlier, decode(result, str))
        return None

    def keep(self, tool: str, arguments: dict[str, Any], result: str) -> None:
        if tool in self.lifetimes:
            bucket = self._bucket(tool, arguments)
            cache_result(self.store, bucket, _id(arguments), encode(arguments), encode(result), self.lifetimes[tool])

    def _bucket(self, tool: str, arguments: dict[str, Any]) -> str:
        """A hash of all that two calls must have in common before their wording is compared."""
        shared = {name: {"phrase": _fixed(value)} if _is_phrase(value) else value for name, value in arguments.items()}
        return digest(self.scope, tool, _id(shared))

    def _is_similar(self, first: str, second: str) -> bool:
        ours, theirs = _wording(first), _wording(second)
        if ours.links and theirs.links and ours.links != theirs.links:
            return False
        if ours.words == theirs.words:
            return True
        # A lexical ranker cannot tell a synonym from a different value. No ranker is trusted to notice word order.
        if self.ranker is LEXICAL or _shared(ours, theirs) != _shared(theirs, ours):
            return False
        scores = (self.ranker.rank(query, [query, other]) for query, other in ((first, second), (second, first)))
        return all(other >= _SIMILAR * own > 0 for own, other in scores)


def _is_phrase(value: Any) -> bool:
    """Whether an argument may be worded another way. One word is a name, and several lines are a document or code."""
    return isinstance(value, str) and " " in value.strip() and "\n" not in value.strip()


def _wording(phrase: str) -> _Wording:
    said = [word for word in words(phrase) if word not in _FILLERS]
    parts: list[list[str]] = [[]]
    links = []
    for place, word in enumerate(said):
        # A link word at either end of the phrase, as in "log in", is an ordinary word.
        if word in _LINKS and 0 < place < len(said) - 1:
            links.append(word)
            parts.append([])
        else:
            # Only plurals are folded: "hired" is not "hiring".
            parts[-1] += stems([word]) if word.endswith("s") else [word]
    return _Wording([word for part in reversed(parts) for word in part], links)


def _shared(ours: _Wording, theirs: _Wording) -> list[str]:
    both = set(theirs.words)
    return [word for word in ours.words if word in both]


def _fixed(phrase: str) -> list[str]:
    """The values and words of a phrase that any matching phrase must also have, in the same order."""
    said = [word for word in words(phrase) if word not in _FILLERS]
    deciding = (
        word
        for before, word in pairwise(["", *said])
        if word in _DECIDING or word in _DIRECTING or before in _DIRECTING
    )
    return [*exact_values(phrase), *_LITERAL.findall(phrase), *deciding]


def _id(arguments: dict[str, Any]) -> str:
    return digest(repr(sorted(arguments.items())))
