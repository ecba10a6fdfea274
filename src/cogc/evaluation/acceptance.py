"""Acceptance checks: whether a model's answer is right."""

import re
import subprocess
import unicodedata
from typing import Any

import msgspec

from cogc.errors import InputError, ModelError
from cogc.models.chat import Reply
from cogc.text.strings import to_bytes

_COMMAND_SECONDS = 300
# What a shell exits with when it cannot find or start a program: the check is broken, not the answer.
_NOT_RUN = (126, 127)
_EMPHASIS = " \"'`*"
_STOPS = ".,;:!?。"
_PLAIN_MARKS = str.maketrans("‘’“”–—", "''\"\"--")
# Digits, and the letters of scripts that put spaces between words. In other scripts a match may start or end anywhere.
_SPACED = "0-9a-zà-ɏͰ-ԯ"
_WORD_EDGE = f"(?:(?<![{_SPACED}])|(?![{_SPACED}]))"


class Check(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Every field that is given must hold. A list of strings holds if any one of them does."""

    exact: str | tuple[str, ...] = ()
    contains: str | tuple[str, ...] = ()
    regex: str = ""
    json: dict[str, Any] = {}
    command: str = ""

    def __post_init__(self) -> None:
        if not any(msgspec.structs.astuple(self)):
            raise ValueError(f"a check needs one of: {', '.join(self.__struct_fields__)}")
        if not all(phrase.strip() for phrase in _listed(self.contains)):
            raise ValueError("every answer contains a blank string; take it out of the check")
        if "\0" in self.command:
            raise ValueError("a command cannot hold a NUL; take it out of the check")
        try:
            re.compile(self.regex)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"{self.regex!r} is no regular expression: {error}") from error

    @property
    def answers(self) -> tuple[str, ...]:
        """The expected answers that the check spells out: `exact`, `contains` and the simple values of `json`."""
        fields = [str(value) for value in self.json.values() if type(value) in (str, int, float)]
        return (*_listed(self.exact), *_listed(self.contains), *fields)

    def accepts(self, answer: str) -> bool:
        return (
            (not self.exact or _bare(answer) in map(_bare, _listed(self.exact)))
            and (not self.contains or any(holds(answer, phrase) for phrase in _listed(self.contains)))
            and (not self.regex or re.search(self.regex, answer) is not None)
            and (not self.json or _has_fields(answer, self.json))
            and (not self.command or _command_passes(self.command, answer))
        )


def holds(text: str, phrase: str) -> bool:
    """Whether the phrase stands in the text as whole words, whatever the case and spacing: 3 is not in 30 or 3.5."""
    if not (phrase := _folded(phrase)):
        return False
    pattern = rf"{_WORD_EDGE}(?!(?<=\d[.,])\d){re.escape(phrase)}{_WORD_EDGE}(?!(?<=\d)(?:\.\d|,\d{{3}}))"
    return re.search(pattern, _folded(text)) is not None


def _listed(strings: str | tuple[str, ...]) -> tuple[str, ...]:
    return (strings,) if isinstance(strings, str) else strings


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN_MARKS).split())


def _bare(text: str) -> str:
    """The normalised text without surrounding quotes, emphasis or final punctuation, unless nothing else is left."""
    return _folded(text).lstrip(_EMPHASIS).rstrip(_EMPHASIS + _STOPS) or _folded(text)


def _has_fields(answer: str, expected: dict[str, Any]) -> bool:
    try:
        return _matches(Reply(answer).json(), expected)
    except ModelError:
        return False


def _matches(found: Any, expected: Any) -> bool:
    """Whether two JSON values are equal. An object that was found may have extra keys, and true does not equal 1."""
    if isinstance(expected, dict):
        return isinstance(found, dict) and all(key in found and _matches(found[key], expected[key]) for key in expected)
    if isinstance(expected, list):
        return isinstance(found, list) and len(found) == len(expected) and all(map(_matches, found, expected))
    return isinstance(found, bool) == isinstance(expected, bool) and bool(found == expected)


def _command_passes(command: str, answer: str) -> bool:
    """The answer goes to standard input, never into the command line."""
    quiet = subprocess.DEVNULL
    try:
        done = subprocess.run(
            command, shell=True, input=to_bytes(answer), stdout=quiet, stderr=quiet, timeout=_COMMAND_SECONDS
        )
    except subprocess.TimeoutExpired:
        return False
    if done.returncode in _NOT_RUN:
        raise InputError(f"the check {command!r} could not be started (exit {done.returncode}); fix the command")
    return done.returncode == 0
