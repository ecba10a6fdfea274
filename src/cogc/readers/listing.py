"""Directory listings from ls, ls -l, ls -R, find and tree: the top levels first, each entry under its folder."""

import functools
import re
from collections import Counter

from cogc.readers.code.roles import machine_share
from cogc.readers.groups import Groups, Headers, nameable, tally
from cogc.readers.notable import Weight, lacking
from cogc.readers.units import Focus, Reading
from cogc.readers.weights import COMPLAINT, TOTALS, by_length, decayed

# The priority of a top-level entry, and the factor for each level below it.
_ENTRY, _DEEPER = 1.0, 0.35
# A folder that holds this share of all entries gets its own line of totals, up to this many such lines.
_LARGE, _MOST_TALLIES = 0.25, 4
# Entries are counted for folders down to this depth, since an absolute path may pass many before it branches.
_DEEPEST_TALLY = 48
_LEAST_SHARE, _FEWEST, _DEEPEST = 0.85, 5, 12

_Path = tuple[str, ...]

_LONG_ENTRY = re.compile(r"[-dlcbps][-r][-w][-xsS][-r][-w][-xsS][-r][-w][-xtT][.+@]? ++\d++ (?: *+(?:\S++ ++){6})?")
_TREE_ENTRY = re.compile(r"(?:[│| \xa0][ \xa0])*?(?:[├└|`+][─-][─┬-]|\\---)[ \xa0]")
# A name without spaces, or a path that may have some. Text in a script without spaces has its own punctuation.
_NAME = re.compile(r"(?:[^\s:,;=<>{}\"。，]{1,300}+|(?:\.{0,2}|[\w.-]++)/[^\t:,;=]{1,300}+)\r?$")
# A path such as "data/day=1/a.csv" is no sign of a listing, but in one it is an entry. A complaint has ": " after it.
_ANY_PATH = re.compile(r"[\w.-]*+/(?!.*: )")
_FOLDER_HEADING = re.compile(r"(?:[^\s:]++|[./][^:]++):\r?$")


def is_listing(sample: str) -> bool:
    lines = [line for line in sample.split("\n", 60)[:60] if line.strip() and not line.startswith("total ")]
    entries = [line for line in lines if _entry_start(line) is not None or _FOLDER_HEADING.match(line)]
    # Names are all different, unlike the dots and bare numbers that fill some logs.
    names = {line for line in entries if line.lower() != line.upper()}
    return len(entries) >= max(_FEWEST, _LEAST_SHARE * len(lines) - 3) and len(names) > len(entries) / 2


def read(text: str, focus: Focus) -> Reading:
    rows = Groups(text, focus)
    # For each entry's row: its path, and the row that names its folder if its own line does not.
    entries: dict[int, tuple[_Path, int]] = {}
    # The open folders, each with its indentation, its row and its path. The first is the top, or a heading of `ls -R`.
    above: list[tuple[int, int, _Path]] = [(0, -1, ())]
    headers: dict[int, Headers] = {-1: ()}
    for row, line in enumerate(rows.lines):
        if branch := _TREE_ENTRY.match(line):
            above = [each for each in above if each[0] < branch.end()]
            _, parent, folder = above[-1]
            # A package's name may hold a slash, which starts no folder.
            entries[row] = (*folder[:_DEEPEST], line[branch.end() :].rstrip().rstrip("/")), parent
            above.append((branch.end(), row, entries[row][0]))
        elif _FOLDER_HEADING.match(line) and not line.isupper():
            above, headers[row] = [(0, row, _path(line.rstrip()[:-1]))], (rows.add(row, row + 1, 0.0),)
        elif (start := _entry_start(line)) is not None or _ANY_PATH.match(line):
            _, parent, folder = above[0]
            # What follows an arrow is a link's target, whose folders are no part of this listing.
            entries[row] = (*folder, *_path(line[start:].partition(" -> ")[0])), parent
        elif line.strip():
            # The "total" line of `ls -l` says little, but showing it is cheaper than marking its gap.
            rows.add(
                row, row + 1, Weight.ordinary if line.startswith("total ") else COMPLAINT, key=line.rpartition(":")[2]
            )
    paths = [path for path, _ in entries.values()]
    # A tool may write a state beside each name, such as "OK". Prefer the few entries that lack the usual one.
    odd = dict(lacking(["".join(path[-1:]) for path in paths]))
    top, share_of, seen = min(map(len, paths), default=0), functools.cache(_share), Counter[_Path]()
    for place, (row, (path, parent)) in enumerate(entries.items()):
        priority = decayed(_ENTRY * _DEEPER ** min(len(path) - top, _DEEPEST) * share_of(path[:-1]), seen[path[:-1]])
        weight = by_length(priority, len(rows.lines[row])) + (_ENTRY if place in odd else 0.0)
        headers[row] = (rows.add(row, row + 1, weight, headers[parent]),)
        seen[path[:-1]] += 1
    _add_totals(rows, paths)
    rows.boost_matches()
    return rows.reading("part of a listing")


def _entry_start(line: str) -> int | None:
    """Where the name starts in a line that lists one."""
    if _NAME.match(line):
        return 0
    return prefix.end() if (prefix := _LONG_ENTRY.match(line) or _TREE_ENTRY.match(line)) else None


def _path(written: str) -> _Path:
    return tuple(part for part in written.rstrip().split("/") if part not in ("", "."))


def _share(folder: _Path) -> float:
    return machine_share("/".join((*folder, "")))


def _add_totals(rows: Groups, paths: list[_Path]) -> None:
    """Say how many entries each folder holds, so that a large one shows even if none of its entries does."""
    sizes = Counter(path[:depth] for path in paths for depth in range(min(len(path), _DEEPEST_TALLY)))
    said: list[int] = []
    for folder in sorted((each for each, size in sizes.most_common() if size >= _LARGE * len(paths)), key=len):
        counts = Counter({each[-1]: size for each, size in sizes.items() if each and each[:-1] == folder})
        # Give no totals for a folder that only holds one other, or for a vendored one that is not the whole listing.
        is_passage = len(counts) == 1 and counts.total() >= sizes[folder] - 1
        is_aside = _share(folder) < 1 and sizes[folder] < len(paths) - 1
        if counts and not (is_passage or is_aside) and len(said) < _MOST_TALLIES:
            under = f" under {nameable(folder[-1]) or 'one folder'}" if folder else ""
            marker = f"{sizes[folder]} entries{under}; by folder: {tally(counts, rows.focus.budget // (1 + len(said)))}"
            priority = (_ENTRY if rows.focus.query else TOTALS) / 4 ** len(said)
            said.append(rows.remark(marker, priority, said[-1] if said else None))
