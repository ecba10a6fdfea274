"""Search hits from grep and ripgrep. A line is never rewritten, so its path, number and text stay together."""

import functools
import re
from collections import Counter, defaultdict

from cogc.readers.code.definitions import AFTER_KEYWORD
from cogc.readers.code.recognise import is_numbered
from cogc.readers.code.roles import machine_share
from cogc.readers.groups import Groups
from cogc.readers.notable import FEWEST, SAMPLED, USUAL, Weight, odd_lines
from cogc.readers.units import PIECE, Focus, Reading, Unit, cut
from cogc.readers.weights import COMPLAINT
from cogc.text.strings import counted

# The weights of a file's first hit, of a hit that repeats an earlier one's text, and of a line of context. Later hits
# in a file weigh less, so that every file is shown.
_FIRST_HIT, _REPEAT, _CONTEXT = 0.4, 0.2, 0.04
# A search for a name is most often a search for where it is defined.
_DEFINITION = 2.0

_PATH = r"(?:[A-Za-z]:)?(?:[^\s:]{1,300}+|[^\s:][^:\t]{0,300}\.[A-Za-z]\w{0,7})"
_HIT = re.compile(rf"({_PATH}):(\d++:)?")
_IS_PATH = re.compile(r"[^\s=(\[\"']*(?:[/\\]|\.[A-Za-z]\w{0,7}$|file$)|[\w. -]++[/\\]")
# A line's number with no path before it. A time is not one, and nor is the start of a hit in "001-init.sql".
_UNDER_HEADING = re.compile(r"\d{1,9}([:-])(?!\d\d[:-]\d\d|(?<=-)[\w.-]{1,300}\.[A-Za-z]\w{0,7}:\d++:)")
_CONTEXT_LINE = re.compile(r"[^\s:]{1,300}?-\d++-(?!\d\d[ T])")
# Compilers and test runners also print a path and a line, and their output is a log.
_DIAGNOSTIC = re.compile(r":\d++: (?:fatal |[a-zA-Z]*?)(?:[Ee]rror|[Ww]arning|note|[A-Z]{1,3}\d{3}|in )|\.py::")


def are_hits(sample: str) -> bool:
    lines = sample.split("\n", SAMPLED)[:SAMPLED]
    kinds = Counter(kind for kind, _, _ in _classify(lines))
    known = kinds["hit"] + kinds["context"] + kinds["heading"]
    if (
        known < max(FEWEST, USUAL * (known + kinds["remark"] - 2))
        or 4 * len(_DIAGNOSTIC.findall(sample)) > kinds["hit"]
    ):
        return False
    # Consecutive line numbers under at most one heading are a numbered view of a file, not search hits.
    return kinds["hit"] > 0 and (kinds["context"] > 0 or kinds["heading"] > 1 or not is_numbered(lines))


def read(text: str, focus: Focus) -> Reading | None:
    rows = Groups(text, focus)
    kinds = _classify(rows.lines)
    hits: Counter[str] = Counter()
    said: defaultdict[str, set[str]] = defaultdict(set)
    units: dict[int, int] = {}
    heading: tuple[int, ...] = ()
    share_of = functools.cache(machine_share)
    for row, (line, (kind, path, at)) in enumerate(zip(rows.lines, kinds, strict=True)):
        if kind == "heading":
            heading = (rows.add(row, row + 1, 0.0),)
        elif kind == "hit":
            hits[path] += 1
            # Distinct texts are counted apart from repeats, so that many repeats do not lower a new text's weight.
            is_new = line[at:] not in said[path]
            said[path].add(line[at:])
            weight = _FIRST_HIT / len(said[path]) ** 0.7 if is_new else _REPEAT / hits[path] ** 0.7
            weight *= share_of(path)
            weight *= _DEFINITION if AFTER_KEYWORD.match(f"\n{line[at : at + PIECE]}") else 1
            units[row] = rows.add(row, row + 1, weight, () if path and line.startswith(path) else heading)
            if len(line) > at + max(PIECE, focus.budget):
                _split_last(rows.units, text, at)
        elif kind == "remark":
            rows.add(row, row + 1, COMPLAINT, key=line.rpartition(":")[2])
    if not hits:
        return None
    _add_context(rows, kinds, units)
    # One line for each file may be a checker's output, such as `md5sum -c`. Its rare results are what matters.
    if len(hits) == hits.total():
        texts = [line[at : at + PIECE] for line, (_, _, at) in zip(rows.lines, kinds, strict=True)]
        for row, weight in odd_lines(texts, list(units)).items():
            if weight > Weight.hint:
                rows.boost(units[row], weight)
    rows.boost_matches()
    # `grep -c` prints a line for every file, even one with no match, so such lines are not called hits.
    if len(hits) == hits.total() > 1:
        return rows.reading(f"{len(hits)} files with one line each; excerpt")
    files = f" in {len(hits)} files" if len(hits) > 1 else ""
    return rows.reading(f"{counted(hits.total(), 'hit')}{files}; excerpt")


def _split_last(units: list[Unit], text: str, prefix: int) -> None:
    """Offer a very long hit in pieces, each of which needs the first, where the path and the line number are."""
    whole = units.pop()
    (_, end), *others = cut(text, whole.start + prefix, whole.end, PIECE // 2) or [(0, whole.end)]
    first = len(units)
    units.append(Unit(whole.start, end, whole.weight, whole.needs))
    units += (Unit(start, end, whole.weight * _CONTEXT, (first,)) for start, end in others)


def _classify(lines: list[str]) -> list[tuple[str, str, int]]:
    """For each line: what it is, the path that it belongs to, and where its text starts."""
    kinds = []
    heading = path = ""
    has_numbers = False
    marks = [*map(_UNDER_HEADING.match, lines), None]
    for row, line in enumerate(lines):
        is_above_number = marks[row + 1] is not None
        # A name such as "adr-001-cache.md" looks like a line of context, but a heading comes after a blank line.
        if is_above_number and not (row and lines[row - 1].strip()) and _is_bare_path(line):
            heading = line.strip()
            kinds.append(("heading", heading, 0))
        elif mark := marks[row]:
            kinds.append(("hit" if mark[1] == ":" else "context", heading, mark.end()))
        elif path and _is_context_of(path, line, has_numbers):
            kinds.append(("context", path, 0))
        elif line.strip() in ("", "--"):
            kinds.append(("break", "", 0))
        elif (hit := _HIT.match(line)) and (hit[1] == path or _is_hit(hit)):
            path, has_numbers = hit[1], bool(hit[2])
            kinds.append(("hit", path, hit.end()))
        elif _CONTEXT_LINE.match(line):
            kinds.append(("context", "", 0))
        elif is_above_number and not line.rstrip().endswith(">"):
            heading = line.strip()
            kinds.append(("heading", heading, 0))
        else:
            kinds.append(("remark", "", 0))
    return kinds


def _is_context_of(path: str, line: str, has_numbers: bool) -> bool:
    """If hits have line numbers then context must too, so that a hit in Dockerfile-dev is no context of Dockerfile."""
    return line.startswith(f"{path}-") and (not has_numbers or line[len(path) + 1 :].partition("-")[0].isdigit())


def _is_bare_path(line: str) -> bool:
    return ":" not in line and " " not in line and _IS_PATH.match(line.rstrip()) is not None


def _is_hit(hit: re.Match[str]) -> bool:
    if hit.string.startswith("//", hit.end()) and not hit[2]:
        return False
    if not hit[2] and (" " in hit[1] or _CONTEXT_LINE.match(hit[1]) or not hit.string[hit.end() :].strip()):
        return False
    return _IS_PATH.match(hit[1]) is not None or (bool(hit[2]) and hit[1].replace("-", "").isalpha())


def _add_context(rows: Groups, kinds: list[tuple[str, str, int]], hits: dict[int, int]) -> None:
    """Add grep's context lines. Each part needs the hit above it, or else below, and weighs less further from it."""
    first = 0
    for row, (kind, _, _) in enumerate([*kinds, ("break", "", 0)]):
        if kind != "context":
            hit = hits.get(first - 1, hits.get(row))
            parts = rows.parts(first, row, min(2 * PIECE, rows.focus.budget)) if first < row else []
            weight = _CONTEXT * (1 if hit is None else rows.units[hit].weight / _FIRST_HIT)
            for place, (top, stop) in enumerate(reversed(parts) if row in hits and first - 1 not in hits else parts):
                rows.add(top, stop, weight * (stop - top) / (1 + place), () if hit is None else (hit,))
            first = row + 1
