"""Directory listings from ls, ls -l, ls -R, find and tree: the top levels first, each entry under its folder."""

import re
from collections import Counter

from cogc.readers.groups import Groups
from cogc.readers.units import Focus, Reading
from cogc.readers.weights import machine_made

# An entry at the top level. Each level down is worth less, as is each further entry of a folder.
_ENTRY, _DEEPER, _ENTRIES_TO_HALVE = 0.3, 0.35, 30
_MACHINE_MADE, _LINE = 0.05, 20
# What the tool itself says, such as "Permission denied". A folder's total of blocks only saves a gap.
_REMARK, _TOTAL = 0.5, 0.02
_LEAST_SHARE, _FEWEST, _DEEPEST = 0.85, 5, 12

_LONG = r"[-dlcbps][-r][-w][-xsS][-r][-w][-xsS][-r][-w][-xtT][.+@]? "
_BRANCH = r"(?:[│| \xa0][ \xa0]{3})*+[├└|`][─-]{2}[ \xa0]"
_LONG_ENTRY = re.compile(_LONG + r" *+(?:\S++ ++){7}|" + _LONG)
_TREE_ENTRY = re.compile(_BRANCH)
# A name without spaces, or a path that may have some. Text in a script without spaces has its own punctuation.
_NAME = re.compile(r"(?:[^\s:,;=<>{}\"。，]{1,300}+|(?:\.{0,2}|[\w.-]++)/[^\t:,;=]{1,300}+)\r?$")
_FOLDER_HEADING = re.compile(r"(?:[^\s:]++|[./][^:]++):\r?$")
_LIKELY = re.compile(rf"\n(?:{_LONG}|{_BRANCH}|\.?/|[^\s]++\r?\n[^\s]++\r?\n)")


class ListingReader:
    name = "listing"

    def detect(self, sample: str, path: str) -> float:
        if not _LIKELY.search(sample, 0, 600):
            return 0.0
        lines = [line for line in sample.split("\n", 60)[:60] if line.strip() and not line.startswith("total ")]
        entries = [line for line in lines if _entry_start(line) is not None or _FOLDER_HEADING.match(line)]
        if len(entries) < max(_FEWEST, _LEAST_SHARE * len(lines) - 3):
            return 0.0
        # Names are all different, unlike the dots and bare numbers that fill some logs.
        return 0.78 if len({line for line in entries if line.lower() != line.upper()}) > len(entries) / 2 else 0.0

    def read(self, text: str, focus: Focus) -> Reading:
        rows = Groups(text)
        # Each entry's row, path and the row of the line that names its folder, where its own line does not.
        entries: list[tuple[int, str, int | None]] = []
        above: list[tuple[int, str]] = []
        heading: tuple[int | None, str] = (None, "")
        for row, line in enumerate(rows.lines):
            if branch := _TREE_ENTRY.match(line):
                del above[min(branch.end() // 4 - 1, _DEEPEST) :]
                parent, folder = above[-1] if above else (None, "")
                above.append((row, f"{folder}/{line[branch.end() :].rstrip()}"))
                entries.append((row, above[-1][1], parent))
            elif _FOLDER_HEADING.match(line) and not line.isupper():
                heading = (row, line.rstrip()[:-1])
                entries.append((row, f"{heading[1]}/", None))
            elif (start := _entry_start(line)) is not None:
                entries.append((row, f"{heading[1]}/{line[start:].rstrip().rstrip('/')}", heading[0]))
            elif line.startswith("total "):
                rows.add(row, row + 1, _TOTAL)
            elif line.strip():
                rows.add(row, row + 1, _REMARK, key=line.rpartition(":")[2])
        _add_entries(rows, entries)
        return rows.reading("part of a listing", focus)


def _entry_start(line: str) -> int | None:
    """Where the name starts in a line that lists one."""
    if _NAME.match(line):
        return 0
    return prefix.end() if (prefix := _LONG_ENTRY.match(line) or _TREE_ENTRY.match(line)) else None


def _add_entries(rows: Groups, entries: list[tuple[int, str, int | None]]) -> None:
    top = min((path.count("/") for _, path, _ in entries), default=0)
    seen: Counter[str] = Counter()
    shares: dict[str, float] = {}
    units: dict[int, int] = {}
    for row, path, parent in entries:
        folder = path.rpartition("/")[0]
        if folder not in shares:
            depth = min(_DEEPEST, path.count("/") - top)
            shares[folder] = _DEEPER**depth * (_MACHINE_MADE if machine_made(f"{folder}/") else 1)
        weight = _ENTRY * shares[folder] / (1 + seen[folder] / _ENTRIES_TO_HALVE)
        seen[folder] += 1
        # A long line costs more, but must not lose to the short headings of folders that then stand empty.
        weight *= 1 + len(rows.lines[row]) / _LINE
        units[row] = rows.add(row, row + 1, weight, () if parent is None else (units[parent],))
