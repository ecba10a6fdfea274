"""Whether a recorded reply used something that stood in the history and that cogc would have left out."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from cogc.conversation.history.messages import Call
from cogc.conversation.history.tools import Use, arguments
from cogc.text.values import exact_values, is_number

_SHORTEST_LINE, _SHORTEST_VALUE = 12, 6
# A name's surroundings are `_NEAR` characters on each side of its last `_OCCURRENCES` occurrences.
_NEAR, _OCCURRENCES = 60, 20
# The fields of a message that no model reads as text.
_UNREAD_KEYS = frozenset({"signature", "encrypted_content", "data", "thinking", "image_url", "id"})
_WORD = re.compile(r"\w+")


class Texts:
    """A word index of the current request's texts, updated request by request, so that searches stay fast."""

    def __init__(self, like: "Texts | None" = None) -> None:
        """`like` is another `Texts` with mostly the same texts. The two then share one index."""
        # Every text that was ever in a request, under each of its words, oldest first.
        self._by_word: defaultdict[str, list[str]] = like._by_word if like else defaultdict(list)
        self._indexed: set[str] = like._indexed if like else set()
        self._in_view: set[str] = set()
        self._length = 0

    def follow(self, messages: Sequence[Any], *, is_rewritten: bool) -> None:
        """Move on to the next request. Unless `is_rewritten`, it extends the last, so only new messages are read."""
        if is_rewritten:
            self._in_view, self._length = set(), 0
        for key, text in _strings(list(messages[self._length :])):
            if key in _UNREAD_KEYS:
                continue
            self._in_view.add(text)
            if text not in self._indexed:
                self._indexed.add(text)
                for word in set(_WORD.findall(text)):
                    self._by_word[word].append(text)
        self._length = len(messages)

    def __contains__(self, phrase: str) -> bool:
        return any(self.holding(phrase))

    def surroundings(self, name: str, reach: int) -> Iterator[set[str]]:
        """The words around each occurrence of a name, the latest first."""
        for text in self.holding(name):
            end = len(text)
            while (end := text.rfind(name, 0, end)) >= 0:
                yield set(_WORD.findall(text, max(0, end - reach), end + len(name) + reach)[1:-1])

    def holding(self, phrase: str) -> Iterator[str]:
        """The current request's texts with a phrase, latest first. Only those with its rarest word are searched."""
        candidates = min((self._by_word.get(word, []) for word in _WORD.findall(phrase)), key=len, default=[])
        return (text for text in reversed(candidates) if text in self._in_view and phrase in text)


def lacked(calls: Sequence[Call], history: Texts, shown: Texts) -> tuple[str, ...]:
    """The names and the lines to edit that some calls took from the history, and that cogc did not show."""
    given = [pair for call in calls for pair in _strings(arguments(call.text))]
    lines = dict.fromkeys(line.strip() for key, text in given for line in _replaced(key, text).splitlines())
    values = dict.fromkeys(value for _, text in given for value in exact_values(text))
    names = (value for value in values if len(value) >= _SHORTEST_VALUE and not is_number(value))
    return (
        *(line for line in lines if len(line) >= _SHORTEST_LINE and line not in shown and line in history),
        *(name for name in names if not _is_in_view(name, history, shown)),
    )


def _replaced(key: str, text: str) -> str:
    """The existing file text that an argument quotes, as an edit's old text or in a patch. The tool may be unknown."""
    use = Use(arguments={key: text}, command=text)
    return use.argument("old") or "\n".join(change.old or "" for change in use.changes())


def _is_in_view(name: str, history: Texts, shown: Texts) -> bool:
    """Whether cogc's request still shows a name in a usable way. A name that the history never held also passes.

    A path only has to appear. Any other name needs at least half of the words that stood around it in the history.
    """
    if name not in history or ("/" in name and name in shown):
        return True
    if next(history.holding(name)) == next(shown.holding(name), None):
        return True
    past = list(islice(history.surroundings(name, _NEAR), _OCCURRENCES))
    present = islice(shown.surroundings(name, 3 * _NEAR), _OCCURRENCES)
    return any(2 * len(was & now) >= len(was) for now in present for was in past)


def _strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a message or in a call's arguments, with its key."""
    if isinstance(value, dict):
        for name, each in value.items():
            is_encoded = name == "arguments" and isinstance(each, str)
            yield from _strings(arguments(each) if is_encoded else each, name)
    elif isinstance(value, list):
        for each in value:
            yield from _strings(each, key)
    elif isinstance(value, str):
        yield key, value
