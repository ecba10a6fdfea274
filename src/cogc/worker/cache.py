"""Results of read-only tools, found again by a call that says the same in other words."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cogc.compiler.rank import Ranker
from cogc.core.values import exact_values
from cogc.core.words import terms, words
from cogc.memory.entries import digest
from cogc.store.store import Store
from cogc.worker.tasks import decode, encode

# Each text must score this share of what the other scores against itself. A wrong hit costs more than a miss.
_SIMILAR = 0.9
_MOST_CANDIDATES = 50
# Words that rankers pass over, and on which the answer turns.
_DECIDING = frozenset(
    re.findall(
        r"\w+",
        """not no never without except nor t or all any only more most less least who when where why how was were will
        my our your his her their today tomorrow yesterday first last next previous
        zero one two three four five six seven eight nine ten eleven twelve hundred thousand million""",
    )
)
# "From Oslo to Rome" is not "from Rome to Oslo", so each of these counts together with the term that follows it.
_DIRECTING = frozenset({"from", "to", "into", "than", "before", "after", "until", "since", "over", "under", "off"})
# Quotations, operators, capitalised words after the first, and letters that stand alone ("plan b").
_LITERAL = re.compile(r'"[^"\n]*+"|`[^`\n]*+`|[<>=*/+#|&%^~]++|!=|(?<=\s)-|(?<=\s)[A-Z]\w++|(?<=\s)[A-HJ-Zb-z]\b')


@dataclass(frozen=True)
class Hit:
    arguments: dict[str, Any]
    result: str


@dataclass(frozen=True)
class Cache:
    store: Store
    ranker: Ranker
    # Names the worker, the owner and the task's folder. Results never pass between two of these.
    whose: str
    # Seconds, for each tool that is cached.
    lifetimes: Mapping[str, float]

    def find(self, tool: str, arguments: dict[str, Any]) -> Hit | None:
        if tool not in self.lifetimes:
            return None
        here, now = (self.store.tenant, self._exact(tool, arguments)), time.time()
        fresh = "FROM worker_cache WHERE tenant = ? AND exact = ? AND at > ?"
        with self.store.transaction() as db:
            query = f"SELECT id, call {fresh} ORDER BY id = ? DESC, at DESC LIMIT {_MOST_CANDIDATES}"
            rows = db.rows(query, *here, now - self.lifetimes[tool], _id(arguments))
        for call_id, call in rows:
            earlier = decode(call)
            if all(self._is_similar(value, earlier[name]) for name, value in arguments.items() if _is_phrase(value)):
                with self.store.transaction() as db:
                    found = db.rows(f"SELECT result {fresh} AND id = ?", *here, 0, call_id)
                return Hit(earlier, decode(found[0][0])) if found else None
        return None

    def keep(self, tool: str, arguments: dict[str, Any], result: str) -> None:
        if tool not in self.lifetimes:
            return
        key, now = (self.store.tenant, self._exact(tool, arguments), _id(arguments)), time.time()
        with self.store.transaction(write=True) as db:
            db.run("DELETE FROM worker_cache WHERE tenant = ? AND (exact = ? AND id = ? OR until < ?)", *key, now)
            row = (*key, encode(arguments), encode(result), now, now + self.lifetimes[tool])
            db.run("INSERT INTO worker_cache VALUES (?, ?, ?, ?, ?, ?, ?)", *row)

    def _exact(self, tool: str, arguments: dict[str, Any]) -> str:
        shared = {name: {"phrase": _fixed(value)} if _is_phrase(value) else value for name, value in arguments.items()}
        return digest(self.whose, tool, _id(shared))

    def _is_similar(self, first: str, second: str) -> bool:
        if first == second:
            return True
        for query, other in ((first, second), (second, first)):
            own, theirs = self.ranker.rank(query, [query, other])
            if not theirs >= _SIMILAR * own > 0:
                return False
        return True


def _is_phrase(value: Any) -> bool:
    """Whether an argument may be worded another way. One word is a name, and several lines are a document or code."""
    return isinstance(value, str) and " " in value.strip() and "\n" not in value.strip()


def _fixed(phrase: str) -> list[str]:
    """What another wording of a phrase must have too, in the same order."""
    fixed, direction = [*exact_values(phrase), *_LITERAL.findall(phrase)], ""
    for word in words(phrase):
        if word in _DIRECTING:
            fixed.append(direction := word)
        elif word in _DECIDING:
            fixed.append(word)
        elif direction and (term := terms(word)):
            fixed += term
            direction = ""
    return fixed


def _id(arguments: dict[str, Any]) -> str:
    return digest(repr(sorted(arguments.items())))
