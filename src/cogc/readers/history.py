"""`git log`: the newest commits and those that match, each with its hash and subject. With patches it is a diff."""

import re
from itertools import pairwise

from cogc.readers.groups import Groups
from cogc.readers.units import PIECE, Focus, Reading
from cogc.readers.weights import COMPLAINT, decayed
from cogc.text.strings import counted
from cogc.text.terminal import without_codes

# A commit's body and files get this share of its priority. Its subject is at most this many lines below its hash.
_BODY, _LONGEST_HEAD = 0.2, 12

# What `--graph` draws before each line.
_GRAPH = "*|\\/ _"
_COMMIT = re.compile(r"commit [0-9a-f]{7,64}\b")
_FIELDS = ("Merge: ", "Author: ", "AuthorDate: ", "Commit: ", "CommitDate: ", "Date: ")


class HistoryReader:
    name = "history"

    def detect(self, sample: str, path: str) -> float:
        return 0.87 if "commit " in sample and _commits(_lines(sample)[:_LONGEST_HEAD]) else 0.0

    def read(self, text: str, focus: Focus) -> Reading | None:
        groups = Groups(text)
        lines = _lines(text)
        if not (tops := _commits(lines)):
            return None
        for first, stop in groups.parts(0, tops[0], 2 * PIECE):
            groups.record([groups.extent(first, stop)], COMPLAINT, budget=focus.budget)
        for place, (top, end) in enumerate(pairwise([*tops, len(lines)])):
            priority = decayed(1.0, place)
            body = _after_subject(lines, top, end)
            commit = groups.record(groups.spans(range(top, body)), priority, budget=focus.budget)
            for first, stop in groups.parts(body, end, 2 * PIECE):
                groups.record([groups.extent(first, stop)], priority * _BODY, (commit,), budget=4 * PIECE)
        return groups.reading(f"{counted(len(tops), 'commit')}; excerpt", focus)


def _lines(text: str) -> list[str]:
    return [line.lstrip(_GRAPH).strip() for line in without_codes(text).removesuffix("\n").split("\n")]


def _commits(lines: list[str]) -> list[int]:
    return [row for row, under in enumerate(lines[1:]) if under.startswith(_FIELDS) and _COMMIT.match(lines[row])]


def _after_subject(lines: list[str], top: int, end: int) -> int:
    rows = range(top + 1, min(end, top + _LONGEST_HEAD))
    return next((row for row in rows if lines[row] and not lines[row].startswith(_FIELDS)), top) + 1
