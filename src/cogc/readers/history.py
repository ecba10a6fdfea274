"""`git log`: the newest commits and those that match, each with its hash. With patches it is a diff."""

import re
from itertools import pairwise

from cogc.readers.groups import Groups, counted
from cogc.readers.units import Focus, Reading
from cogc.text.terminal import without_codes

# The newest commit's priority, and the place at which it has halved. A commit's body and files get a share of it.
_NEWEST, _HALVED_AT, _BODY = 1.0, 10, 0.2
_PARAGRAPH, _LONGEST_HEAD = 400, 12
_FEWEST, _LEAST_SHARE = 3, 0.8

_GRAPH = r"[*|\\/ _]*+"
_COMMIT = re.compile(rf"{_GRAPH}commit [0-9a-f]{{7,64}}\b")
_FIELD = re.compile(rf"{_GRAPH}(?:Merge|Author|AuthorDate|Commit|CommitDate|Date): ")
# A hash has a letter and a digit, unlike a count or a word. A checksum is longer, or is followed by two spaces.
_ONE_LINE = re.compile(rf"{_GRAPH}(?=[a-f]*+\d)(?=\d*+[a-f])(?:[0-9a-f]{{7,12}}+|[0-9a-f]{{40}}) [^\s(]*+[ ()]")
_EMPTY = re.compile(rf"{_GRAPH}\s*+")


class HistoryReader:
    name = "history"

    def detect(self, sample: str, path: str) -> float:
        lines = without_codes(sample[:1500]).split("\n")[:20]
        if any(_COMMIT.match(line) and _FIELD.match(under) for line, under in pairwise(lines)):
            return 0.87
        hashes = [line.split()[0] for line in lines if _ONE_LINE.match(line) and "  " not in line.strip("*|\\/ ")]
        is_distinct = len(set(hashes)) == len(hashes) or "*" in hashes
        return 0.83 if is_distinct and len(hashes) >= max(_FEWEST, _LEAST_SHARE * len(lines) - 3) else 0.0

    def read(self, text: str, focus: Focus) -> Reading | None:
        groups = Groups(text)
        lines = without_codes(text).removesuffix("\n").split("\n")
        tops = [row for row in range(len(lines) - 1) if _COMMIT.match(lines[row]) and _FIELD.match(lines[row + 1])]
        is_long = bool(tops)
        tops = tops or [row for row, line in enumerate(lines) if re.match(rf"{_GRAPH}[0-9a-f]{{7,40}} ", line)]
        if not tops:
            return None
        for first, stop in groups.parts(0, tops[0], _PARAGRAPH):
            groups.record([groups.extent(first, stop)], _NEWEST, budget=focus.budget)
        for place, (top, end) in enumerate(pairwise([*tops, len(lines)])):
            priority = _NEWEST / (1 + place / _HALVED_AT)
            body = _after_subject(lines, top, end) if is_long else top + 1
            commit = groups.record(groups.spans(range(top, body)), priority, budget=focus.budget)
            for first, stop in groups.parts(body, end, _PARAGRAPH):
                groups.record([groups.extent(first, stop)], priority * _BODY, (commit,), budget=2 * _PARAGRAPH)
        return groups.reading(f"{counted(len(tops), 'commit')}; excerpt", focus)


def _after_subject(lines: list[str], top: int, end: int) -> int:
    rows = range(top + 1, min(end, top + _LONGEST_HEAD))
    return next((row for row in rows if not (_FIELD.match(lines[row]) or _EMPTY.fullmatch(lines[row]))), top) + 1
