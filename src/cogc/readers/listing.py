"""Directory listings from ls, ls -l, ls -R, find and tree: the top levels first, each entry under its folder."""

import re
from collections import Counter, defaultdict

from cogc.language.failures import HEAD
from cogc.readers.groups import Groups, nameable, tally
from cogc.readers.notable import Weight, lacking
from cogc.readers.units import Focus, Reading
from cogc.readers.weights import COMPLAINT, MACHINE_MADE, TOTALS, by_length, decayed, machine_made

# The priority of a top-level entry, and the factor for each level below it.
_ENTRY, _DEEPER = 1.0, 0.35
# A folder that holds this share of all entries gets its own line of totals, up to this many such lines.
_LARGE, _MOST_TALLIES = 0.25, 4
_LEAST_SHARE, _FEWEST, _DEEPEST = 0.85, 5, 12

# It stands for a slash within a name, while paths are split.
_SLASH = "\0"
_LONG = r"[-dlcbps][-r][-w][-xsS][-r][-w][-xsS][-r][-w][-xtT][.+@]? ++\d++ "
_BRANCH = r"(?:[│| \xa0][ \xa0])*?(?:[├└|`+][─-][─┬-]|\\---)[ \xa0]"
_LONG_ENTRY = re.compile(_LONG + r" *+(?:\S++ ++){6}|" + _LONG)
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
        # The open branches of a tree, each with its indentation, its row and its path.
        above: list[tuple[int, int, str]] = []
        heading: tuple[int | None, str] = (None, "")
        for row, line in enumerate(rows.lines):
            if branch := _TREE_ENTRY.match(line):
                above = [each for each in above if each[0] < branch.end()]
                _, parent, folder = above[-1] if above else (0, None, "")
                # A package's name may hold a slash, which starts no folder.
                name = line[branch.end() :].rstrip().rstrip("/").replace("/", _SLASH)
                above.append((branch.end(), row, f"{folder[-HEAD:]}/{name}"))
                entries.append((row, above[-1][2], parent))
            elif _FOLDER_HEADING.match(line) and not line.isupper():
                heading = (row, line.rstrip()[:-1])
                entries.append((row, f"{heading[1]}/", None))
            elif (start := _entry_start(line)) is not None:
                entries.append((row, f"{heading[1]}/{line[start:].rstrip().rstrip('/')}", heading[0]))
            elif line.startswith("total "):
                # The "total" line of `ls -l` says little, but showing it is cheaper than marking its gap.
                rows.add(row, row + 1, Weight.ordinary)
            elif line.strip():
                rows.add(row, row + 1, COMPLAINT, key=line.rpartition(":")[2])
        _add_entries(rows, entries)
        listed = [path for row, path, _ in entries if not _FOLDER_HEADING.match(rows.lines[row])]
        _add_totals(rows, listed, focus)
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
            shares[folder] = _DEEPER**depth * (MACHINE_MADE if machine_made(f"{folder}/") else 1)
        weight = by_length(decayed(_ENTRY * shares[folder], seen[folder]), len(rows.lines[row]))
        seen[folder] += 1
        if path.endswith("/"):
            weight = 0.0  # A folder's heading comes with the entries under it.
        units[row] = rows.add(row, row + 1, weight, () if parent is None else (units[parent],))
    # A tool may write a state beside each name, such as "OK". Prefer the few entries that lack the usual one.
    for place, _ in lacking([path.rpartition("/")[2] for _, path, _ in entries]):
        rows.boost(units[entries[place][0]], _ENTRY)


def _add_totals(rows: Groups, paths: list[str], focus: Focus) -> None:
    """Say how many entries each folder holds, so that a large one shows even if none of its entries does."""
    waiting = [("", [[part for part in path.split("/") if part not in ("", ".")] for path in paths])]
    said: list[int] = []
    for name, inside in waiting:
        folders: defaultdict[str, list[list[str]]] = defaultdict(list)
        for parts in inside:
            if len(parts) > 1:
                folders[parts[0]].append(parts[1:])
        counts = Counter({folder: len(held) for folder, held in folders.items()})
        is_passage = len(folders) == 1 and counts.total() >= len(inside) - 1
        if folders and not is_passage and len(said) < _MOST_TALLIES:
            under = f" under {nameable(name.replace(_SLASH, '/')) or 'one folder'}" if name else ""
            marker = f"{len(inside)} entries{under}; by folder: "
            shown = Counter({folder.replace(_SLASH, "/"): count for folder, count in counts.items()})
            marker += tally(shown, focus.budget // (1 + len(said)))
            priority = (_ENTRY if focus.query else TOTALS) / 4 ** len(said)
            said.append(rows.remark(marker, priority, said[-1] if said else None))
        large = (each for each, count in counts.most_common() if count >= _LARGE * len(paths))
        if len(waiting) < _DEEPEST * _MOST_TALLIES:
            waiting += ((each, folders[each]) for each in large if is_passage or not machine_made(f"{each}/"))
