"""Diffs and patches: every file named, then whole hunks by relevance and by the role of their file."""

import re

import msgspec
from msgspec.structs import replace

from cogc.readers.code.roles import role_of
from cogc.readers.groups import Groups
from cogc.readers.lines import ORDINARY
from cogc.readers.units import SAMPLE, Focus, Reading
from cogc.readers.weights import TOUCHED, touched
from cogc.text.strings import counted
from cogc.text.terminal import without_codes

# Names come before all else if they can all fit. If they cannot, they must leave some for what the query touches.
_NAME, _NAME_AMONG_TOO_MANY = 1.2, 0.15
_TOKENS_A_GAP, _TOKENS_A_COMMIT = 8, 45
# A commit's hash and subject, or what a tool says first.
_MESSAGE, _PARAGRAPH = 0.3, 400
# A hunk scores a little for being one and a little for each character, so that short ones go first.
_HUNK, _HUNK_CHARACTER = 0.1, 0.0004
# What a file's role leaves of the weight of its hunks.
_ROLES = {"test": 0.3, "docs": 0.3, "example": 0.3, "config": 0.5, "vendored": 0.02, "generated": 0.02}
# A hunk is kept whole up to this many characters for each token of the budget.
_WHOLE = 2
# With less diff than this, a text is a log or a document that quotes one.
_LEAST_SHARE = 0.5

_START = re.compile(r"diff -|commit [0-9a-f]{7}|From [0-9a-f]{40} |--- \S|@@ -\d")
_HUNK_HEAD = re.compile(r"@@@? -\d{1,9}(?:,(\d{1,9}))? (-[\d,]++ )?\+\d{1,9}(?:,(\d{1,9}))? @@")
_COMMIT_HEAD = re.compile(r"(?:commit|From) [0-9a-f]{7,64}\b|[0-9a-f]{7,40} \S")
_SUBJECT = ("    ", "Subject: ")
_HEADER_LINES = (
    "index ",
    "--- ",
    "+++ ",
    "old ",
    "new ",
    "deleted ",
    "similarity ",
    "rename ",
    "copy ",
    "Binary ",
    "===",
)


class _File(msgspec.Struct):
    """Groups of one file's changes. `name` is the row that names it in the fewest words."""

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
    if not ("@@ -" in sample or DiffReader().detect(sample, "")) or not (files := _diff_files(rows := _rows(text))):
        return []
    hunks = []
    for file in files:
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


class DiffReader:
    name = "diff"

    def detect(self, sample: str, path: str) -> float:
        sample = without_codes(sample)
        if _START.match(sample) or path.endswith((".diff", ".patch")):
            return 0.92
        if "@@" not in sample or (at := sample.find("\n@@ -")) < 0:
            return 0.0
        return 0.0 if "```" in sample[:at] else 0.88

    def read(self, text: str, focus: Focus) -> Reading | None:
        rows = _rows(text)
        if not (files := _diff_files(rows)):
            return None
        _add_units(rows, files, focus)
        reading = Reading(text, rows.units)
        if "\x1b" in text:
            reading.units = [replace(unit, shown=without_codes(reading.show(unit))) for unit in reading.units]
        reading.note = f"excerpt of {counted(len({file.path for file in files}), 'file')} in a diff"
        return reading


def _rows(text: str) -> Groups:
    """The text's lines without the colours that git gives them when it is told to."""
    rows = Groups(text)
    if "\x1b" in text:
        rows.lines = list(map(without_codes, rows.lines))
    return rows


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
    while stop < len(lines) and lines[stop].startswith(_HEADER_LINES) and not lines[stop - 1].startswith("+++ "):
        if lines[stop].startswith(("--- ", "+++ ", "rename to ")) and "/dev/null" not in lines[stop]:
            name = stop
        stop += 1
    named = lines[name].partition("\t")[0].rstrip('\r" ')
    return _File(first, stop, name, named[4:] if named.startswith(("--- ", "+++ ")) else named.rpartition(" ")[2])


def _hunk_end(lines: list[str], row: int, head: re.Match[str]) -> int:
    """The row after a hunk. Its counts tell a removed `-- x` from a header; a merge's or a cut one ends by form."""
    old, new = (len(lines), len(lines)) if head[2] else (int(head[1] or 1), int(head[3] or 1))
    for stop in range(row + 1, len(lines)):
        sign = lines[stop][:1]
        if sign != "\\":
            if old <= 0 >= new or sign not in " +-\r":
                return stop
            old, new = old - (sign != "+"), new - (sign != "-")
    return len(lines)


def _add_units(rows: Groups, files: list[_File], focus: Focus) -> None:
    lines = rows.lines
    texts = ["\n".join((file.path, *lines[first:stop])) for file in files for first, stop in file.hunks]
    touches = iter(touched(focus.query, texts))
    commits = sum(line.startswith("commit ") for line in lines)
    names = sum(len(lines[file.name]) / 3 + _TOKENS_A_GAP for file in files) + commits * _TOKENS_A_COMMIT
    names_fit = names <= focus.budget
    row, commit = 0, tuple[int, ...]()
    for file in files:
        commit = _add_between(rows, row, file.first, commit)
        opening = "\n".join(lines[file.stop : file.stop + 8])
        share = _ROLES.get(role_of(file.path, opening), 1.0)
        header = _add_header(rows, file, _NAME if names_fit else _NAME_AMONG_TOO_MANY * share**0.5, commit)
        row = file.stop
        for place, (first, stop) in enumerate(file.hunks):
            commit = _add_between(rows, row, first, commit)
            # A file's later hunks count for less, which spreads the budget over the files.
            ordinary = share * (_HUNK / rows.size(first, stop) + _HUNK_CHARACTER) / (1 + place / 4)
            _add_hunk(rows, first, stop, ordinary + TOUCHED * next(touches) * share**0.5, header, focus.budget)
            row = stop
    _add_between(rows, row, len(lines), commit)


def _add_header(rows: Groups, file: _File, weight: float, commit: tuple[int, ...]) -> tuple[int, ...]:
    """The row that names a file, and the rest of its header. Returns what its hunks need."""
    if file.first == file.stop:
        return commit
    name = rows.add(file.name, file.name + 1, weight, commit, key=file.path)
    rest = ((file.first, file.name), (file.name + 1, file.stop))
    others = [rows.add(first, stop, ORDINARY / 5, (name,)) for first, stop in rest if first < stop]
    return (name, *others)


def _add_hunk(rows: Groups, first: int, stop: int, rate: float, header: tuple[int, ...], budget: int) -> None:
    if rows.size(first, stop) <= _WHOLE * budget:
        rows.add(first, stop, rate * rows.size(first, stop), header)
        return
    head = (rows.add(first, first + 1, 0.0, header),)
    for place, (top, end) in enumerate(rows.parts(first + 1, stop, budget)):
        rows.add(top, end, rate * rows.size(top, end) / (2 + place / 2), head)


def _add_between(rows: Groups, first: int, stop: int, commit: tuple[int, ...]) -> tuple[int, ...]:
    """Commit headers, messages and whatever else stands between changes. Returns what the next change needs."""
    subject_due, rest = False, first
    for row in range(first, stop + 1):
        line = rows.lines[row] if row < stop else ""
        opens = _COMMIT_HEAD.match(line) is not None
        if opens or (subject_due and line.startswith(_SUBJECT)) or not line.strip():
            for top, end in rows.parts(rest, row, _PARAGRAPH):
                rows.add(top, end, ORDINARY if top else _MESSAGE, commit)
            rest = row + 1
            if line.strip():
                commit, subject_due = (rows.add(row, row + 1, _MESSAGE, () if opens else commit),), opens
    return commit
