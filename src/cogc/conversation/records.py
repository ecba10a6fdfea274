"""JSON on one line, as the records that can be quoted on their own: a value keeps its key and its neighbours."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_TOKEN = re.compile(rf"{_STRING}|[\[\]{{}},]")
_LAYOUT = re.compile(rf"({_STRING})|(?<=[,:]) ")
_DEEPEST = 8


def is_json(text: str, start: int) -> bool:
    return text.startswith(('{"', '[{"', '["'), start)


def minified(text: str) -> str:
    return _LAYOUT.sub(r"\1", text)


def records(text: str, start: int, end: int, longest: int, depth: int = 0) -> Iterator[Span]:
    """Each object or list that is short enough, whole; of a longer one its members, with plain fields in short runs."""
    if end - start <= longest or depth == _DEEPEST:
        yield start, end
        return
    run: Span | None = None
    for first, last, is_nested in _members(text, start, end):
        if run and (is_nested or last - run[0] > longest // 2):
            yield run
            run = None
        if not is_nested:
            run = (run[0] if run else first, last)
        else:
            yield from records(text, first, last, longest, depth + 1)
    if run:
        yield run


def _members(text: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    """The span cut after each comma of its outermost object or list, and whether each piece holds another."""
    level, is_nested = 0, False
    for token in _TOKEN.finditer(text, start, end):
        if token[0] in "[{":
            level += 1
            is_nested = is_nested or level > 1
        elif token[0] in "]}":
            level -= 1
        elif token[0] == "," and level <= 1 and token.end() < end:
            yield start, token.end(), is_nested
            start, is_nested = token.end() + text.startswith(" ", token.end()), False
    if start < end:
        yield start, end, is_nested
