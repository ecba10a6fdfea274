"""Diffs, patches and `git log`: every file and the newest commits named, then whole hunks by relevance and role."""

import re
from itertools import pairwise

import msgspec

from cogc.readers.code.roles import role_of
from cogc.readers.groups import Groups, Headers
from cogc.readers.lines import ORDINARY
from cogc.readers.units import SAMPLE, Focus, Reading
from cogc.readers.weights import TOUCHED, by_length, decayed, touched
from cogc.text.strings import counted
from cogc.text.terminal import without_codes

# The weight of a file's name. It outranks all else if every name fits, and otherwise leaves budget for query matches.
_NAME, _NAME_AMONG_TOO_MANY = 1.2, 0.15
_TOKENS_A_GAP, _TOKENS_A_COMMIT = 8, 45
# The priority of a diff's newest commit, and of any text that opens the output.
_COMMIT = 0.3
# The factor on a commit's priority for the body of its message.
_BODY = 0.1
# A commit's subject is within this many lines of its hash.
_LONGEST_HEAD = 12
# A hunk's weight is a fixed part plus a part per character, so short hunks score more per token and go first.
_HUNK, _HUNK_CHARACTER = 0.1, 0.0004
# The factor on a hunk's weight, by the role of its file.
_ROLES = {"test": 0.3, "docs": 0.3, "example": 0.3, "config": 0.5, "vendored": 0.02, "generated": 0.02}
# A hunk is kept whole up to this many characters for each token of the budget.
_WHOLE = 2
# If less than this share of a text is diff, the text is a log or a document that quotes one.
_LEAST_SHARE = 0.5

_START = re.compile(r"diff -|commit [0-9a-f]{7}|From [0-9a-f]{40} |--- \S|@@ -\d")
_HUNK_HEAD = re.compile(r"@@@? -\d{1,9}(?:,(\d{1,9}))? (-[\d,]++ )?\+\d{1,9}(?:,(\d{1,9}))? @@")
_HEADERS = ("index ", "--- ", "+++ ", "old ", "new ", "deleted ", "similarity ", "rename ", "copy ", "Binary ", "===")
# In a commit's header, only branch names or format-patch's fixed date follow the hash, unlike in a message citing it.
_COMMIT_HEAD = re.compile(r'(?:commit|From) [0-9a-f]{7,64}(?:$|\t| \((?!")| Mon )')
_ONE_LINE = re.compile(r"[0-9a-f]{7,40} \S")
_FIELDS = ("Merge: ", "Author: ", "AuthorDate: ", "Commit: ", "CommitDate: ", "Date: ", "From: ")
# What `--graph` draws before each line.
_GRAPH = "*|\\/ _"


class _File(msgspec.Struct):
    """The rows of one file's header and hunks. `name` is the row that names it in the fewest words."""

    first: int
    stop: int
    name: int
    path: str
    hunks: list[tuple[int, int]] = []


class Hunk(msgspec.Struct):
    """One change to a file. `new` has its lines as they are afterwards, from the file's row `first` on."""

    path: str
    first: int
    new: list[str] = []
    removed: list[str] = []
    # The places in `new` of the added lines, and of the lines before the removed ones.
    changed: list[int] = []


def hunks_of(text: str) -> list[Hunk]:
    """The hunks of a text that is mostly a diff. There are none in any other text."""
    sample = text[:SAMPLE]
    if not ("@@ -" in sample or opens_as_diff(sample)):
        return []
    hunks, rows = [], Groups(text, Focus("", 0))
    for file in _diff_files(rows):
        for first, stop in file.hunks:
            start = rows.lines[first].partition(" +")[2].split(" ")[0].partition(",")[0]
            hunks.append(hunk := Hunk(file.path, int(start) - 1))
            for line in rows.lines[first + 1 : stop]:
                if line.startswith("-"):
                    hunk.removed.append(line[1:])
                elif not line.startswith("\\"):
                    hunk.new.append(line[1:])
                if line.startswith(("+", "-")):
                    hunk.changed.append(max(0, len(hunk.new) - 1))
    return hunks


def opens_as_diff(sample: str) -> bool:
    return _START.match(without_codes(sample)) is not None


def is_diff(sample: str) -> bool:
    before, hunk, _ = without_codes(sample).partition("\n@@ -")
    return opens_as_diff(sample) or (bool(hunk) and "```" not in before)


def is_history(sample: str) -> bool:
    lines = without_codes(sample).split("\n")[:_LONGEST_HEAD] if "commit " in sample else []
    return any(line.lstrip(_GRAPH).startswith(_FIELDS) for top in _tops(lines) for line in lines[top:])


def read(text: str, focus: Focus) -> Reading | None:
    rows = Groups(text, focus)
    return _reading(rows, files, _commits(rows.lines)) if (files := _diff_files(rows)) else None


def read_history(text: str, focus: Focus) -> Reading | None:
    rows = Groups(text, focus)
    return _reading(rows, _diff_files(rows), commits) if (commits := _commits(rows.lines)) else None


def _reading(rows: Groups, files: list[_File], commits: dict[int, int]) -> Reading:
    _add_units(rows, files, commits)
    if not files:
        rows.boost_matches()
        return rows.reading(f"{counted(len(commits), 'commit')}; excerpt")
    reading = rows.reading(f"excerpt of {counted(len({file.path for file in files}), 'file')} in a diff")
    reading.query_weight = 1.0
    return reading


def _tops(lines: list[str]) -> list[int]:
    """The rows that start a commit's header. Headers quoted in a message, as in a squash, are indented and skipped."""
    margins = {}
    for row, line in enumerate(lines):
        if _COMMIT_HEAD.match((bare := line.lstrip(_GRAPH)).rstrip()):
            margins[row] = line.removesuffix(bare)
    least = min(map(len, margins.values()), default=0)
    return [row for row, margin in margins.items() if len(margin) == least or ("*" in margin and margin[0] != " ")]


def _commits(lines: list[str]) -> dict[int, int]:
    """For the row of each commit's hash, the row after its subject, which is labelled or follows a blank line."""
    if not (tops := _tops(lines)):
        return {row: row + 1 for row, line in enumerate(lines) if _ONE_LINE.match(line)}
    found = {}
    for top, end in pairwise([*tops, len(lines)]):
        head = [line.lstrip(_GRAPH).strip() for line in lines[top : min(end, top + _LONGEST_HEAD)]]
        subjects = (n for n in range(1, len(head)) if head[n].startswith("Subject: ") or (head[n] and not head[n - 1]))
        found[top] = top + next(subjects, len(head) - 1) + 1
    return found


def _diff_files(rows: Groups) -> list[_File]:
    """The files that a text changes, unless it only quotes a diff."""
    files = _files(rows.lines)
    changed = sum(rows.size(file.first, file.hunks[-1][1] if file.hunks else file.stop) for file in files)
    return files if changed >= _LEAST_SHARE * len(rows.text) or _START.match(rows.lines[0]) else []


def _files(lines: list[str]) -> list[_File]:
    files: list[_File] = []
    row = 0
    while row < len(lines):
        line = lines[row]
        if head := _HUNK_HEAD.match(line):
            files = files or [_File(row, row, row, "")]
            files[-1].hunks.append((row, row := _hunk_end(lines, row, head)))
        elif line.startswith(("diff -", "Index: ", "Only in ", "Binary files ")) or _opens_plain_header(lines, row):
            files.append(_header(lines, row))
            row = files[-1].stop
        else:
            row += 1
    return files


def _opens_plain_header(lines: list[str], row: int) -> bool:
    return lines[row].startswith("--- ") and row + 1 < len(lines) and lines[row + 1].startswith("+++ ")


def _header(lines: list[str], first: int) -> _File:
    name, stop = first, first + 1
    while stop < len(lines) and lines[stop].startswith(_HEADERS) and not lines[stop - 1].startswith("+++ "):
        if lines[stop].startswith(("--- ", "+++ ", "rename to ")) and "/dev/null" not in lines[stop]:
            name = stop
        stop += 1
    named = lines[name].partition("\t")[0].rstrip('\r" ')
    return _File(first, stop, name, named[4:] if named.startswith(("--- ", "+++ ")) else named.rpartition(" ")[2])


def _hunk_end(lines: list[str], row: int, head: re.Match[str]) -> int:
    """The row after a hunk, found by its header's line counts, since a removed `-- x` looks like a file header.

    A merge's hunk, or a truncated one, ends at the first line that has no diff prefix.
    """
    old, new = (len(lines), len(lines)) if head[2] else (int(head[1] or 1), int(head[3] or 1))
    for stop in range(row + 1, len(lines)):
        sign = lines[stop][:1]
        if sign != "\\":
            if old <= 0 >= new or sign not in " +-\r":
                return stop
            old, new = old - (sign != "+"), new - (sign != "-")
    return len(lines)


def _add_units(rows: Groups, files: list[_File], commits: dict[int, int]) -> None:
    lines, budget = rows.lines, rows.focus.budget
    texts = ("\n".join((file.path, *lines[first:stop])) for file in files for first, stop in file.hunks)
    touches = iter(touched(rows.focus.query, texts))
    names = sum(len(lines[file.name]) / 3 + _TOKENS_A_GAP for file in files) + len(commits) * _TOKENS_A_COMMIT
    priorities = {row: decayed(_COMMIT if files else 1.0, place) for place, row in enumerate(commits)}

    def add_messages(first: int, stop: int, commit: Headers) -> Headers:
        """Add the commits and other text between two changes. Returns the commit that the next change belongs to."""
        priority = _COMMIT * _BODY
        for top in [*(row for row in range(first, stop) if row in commits), stop]:
            for part in rows.parts(first, top):
                rows.add(*part, by_length(priority if part[0] else _COMMIT, rows.size(*part)), commit)
            if top < stop:
                first, priority = min(commits[top], stop), priorities[top] * _BODY
                # If the text has diffs too, a commit's header is cut down to its hash and subject.
                head = sorted({top, first - 1}) if files else range(top, first)
                commit = (rows.record_rows(head, priorities[top]),)
        return commit

    row, commit = 0, Headers()
    for file in files:
        commit = add_messages(row, file.first, commit)
        share = _ROLES.get(role_of(file.path, "\n".join(lines[file.stop : file.stop + 8])), 1.0)
        header = _add_header(rows, file, _NAME if names <= budget else _NAME_AMONG_TOO_MANY * share**0.5, commit)
        row = file.stop
        for place, (first, stop) in enumerate(file.hunks):
            commit = add_messages(row, first, commit)
            # A file's later hunks count for less, which spreads the budget over the files.
            ordinary = share * (_HUNK / rows.size(first, stop) + _HUNK_CHARACTER) / (1 + place / 4)
            _add_hunk(rows, first, stop, ordinary + TOUCHED * next(touches) * share**0.5, header)
            row = stop
    add_messages(row, len(lines), commit)


def _add_header(rows: Groups, file: _File, weight: float, commit: Headers) -> Headers:
    """The row that names a file, and the rest of its header. Returns what its hunks need."""
    if file.first == file.stop:
        return commit
    name = rows.add(file.name, file.name + 1, weight, commit, key=file.path)
    rest = ((file.first, file.name), (file.name + 1, file.stop))
    others = [rows.add(first, stop, ORDINARY / 5, (name,)) for first, stop in rest if first < stop]
    return (name, *others)


def _add_hunk(rows: Groups, first: int, stop: int, rate: float, header: Headers) -> None:
    if rows.size(first, stop) <= _WHOLE * rows.focus.budget:
        rows.add(first, stop, rate * rows.size(first, stop), header)
        return
    head = (rows.add(first, first + 1, 0.0, header),)
    for place, (top, end) in enumerate(rows.parts(first + 1, stop, rows.focus.budget)):
        rows.add(top, end, rate * rows.size(top, end) / (2 + place / 2), head)
