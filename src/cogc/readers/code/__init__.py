"""Source code: signatures as an outline, and whole bodies for what the query touches. Each line shown is exact."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec

from cogc.readers.code import recognise
from cogc.readers.code.definitions import Definition, definitions, parents_of
from cogc.readers.groups import Groups
from cogc.readers.units import Focus, Reading
from cogc.readers.weights import TOUCHED, touched

# What a signature is worth at the top level. Each level down, and a private name, makes it worth less.
_SIGNATURE, _DEEPER, _PRIVATE = 0.2, 0.7, 0.7
_USUAL_ROWS, _USUAL_SIGNATURE = 8, 40
# Bodies fill what room the outline leaves, by the character. Comments above the first definition are mostly licence.
_BODY, _COMMENTS = 0.0002, 0.3
# What a tool says around a file, such as its name or that it was cut short.
_FRAME, _LONGEST_FRAME = 0.4, 5
# A definition that the query names beats one that only uses its words, and its members come next.
_NAMED, _MEMBER, _USED = 1.0, 0.5, 0.7
# The characters for each token of the budget up to which a body is kept whole, if touched and if not.
_WHOLE_IF_TOUCHED, _WHOLE = 3, 2
_SAMPLE_LINES = 200
_LABEL = "[cogc: outline]\n"
_IDENTIFIER = re.compile(r"\w+")
_PLAIN_WORD = re.compile(r"[a-z]+")


class _Run(msgspec.Struct):
    """Rows that belong to one definition, by its place in the list, and to none within it. -1 is the file itself."""

    first: int
    stop: int
    owner: int


class _Outline(Reading):
    """Says that it is an outline even in a package, where no closing marker does."""

    note = "outline"

    def render(self, kept: Iterable[int], handle: str, *, terse: bool = False) -> str:
        kept = list(kept)
        return _LABEL * (len(kept) < len(self.units)) + super().render(kept, handle, terse=terse)

    def close(self, body: str, handle: str) -> str:
        return super().close(body.removeprefix(_LABEL), handle)


class CodeReader:
    name = "code"

    def detect(self, sample: str, path: str) -> float:
        if recognise.is_source_file(path):
            return 0.85
        return 0.75 if "\n" in sample and recognise.looks_like_code(sample) else 0.0

    def read(self, text: str, focus: Focus) -> Reading:
        rows = Groups(text)
        code, aligned = recognise.without_numbers(rows.lines)
        path = focus.path if recognise.is_source_file(focus.path) else recognise.named_file(text[:400])
        found = definitions(code, recognise.language("\n".join(code[:_SAMPLE_LINES]), path))
        _add_units(rows, code, found, focus)
        reading = (_Outline if found else Reading)(text, rows.units)
        if aligned is False:
            reading.note = f"{reading.note or 'excerpt'} (gaps count this output's lines, not the file's)"
        return reading


def _add_units(rows: Groups, code: list[str], found: list[Definition], focus: Focus) -> None:
    parents = parents_of(found)
    runs = list(_runs(found, parents, len(code)))
    touches = _touches(found, parents, runs, code, focus.query)
    needs: dict[int, tuple[int, ...]] = {-1: ()}
    weights = {-1: _SIGNATURE / _DEEPER}
    for place, each in enumerate(found):
        weights[place] = weights[parents[place]] * _DEEPER * (_PRIVATE if _is_private(each.name) else 1)
        size = rows.size(each.first, each.body)
        # An outline that cannot be complete should list the large definitions, not those with short signatures.
        weight = weights[place] * math.log(2 + each.stop - each.body, _USUAL_ROWS) * (size / _USUAL_SIGNATURE) ** 0.5
        weight += TOUCHED * touches[place] * size
        needs[place] = (rows.add(each.first, each.body, weight, needs[parents[place]]),)
    for run in runs:
        touch = touches.get(run.owner, 0.0)
        first, stop = _add_frame(rows, code, run)
        largest = focus.budget * (_WHOLE_IF_TOUCHED if touch > 0.2 else _WHOLE)
        for place, (top, end) in enumerate(rows.parts(first, stop, largest)):
            rate = _BODY * (_COMMENTS if code[top].lstrip().startswith(("#", "/")) else 1) + TOUCHED * touch
            # Parts of one body are taken from its top.
            rows.add(top, end, rate * rows.size(top, end) / (1 + place / 20), needs[run.owner])


def _add_frame(rows: Groups, code: list[str], run: _Run) -> tuple[int, int]:
    """Make units of a viewer's own lines at either end of a run, and return what is left of it."""
    first, stop = run.first, run.stop

    def is_frame(row: int) -> bool:
        return not code[row] and recognise.is_viewers_line(rows.lines[row])

    while first < min(stop, _LONGEST_FRAME) and is_frame(first):
        rows.add(first, first + 1, _FRAME)
        first += 1
    while stop > max(first, len(code) - _LONGEST_FRAME) and is_frame(stop - 1):
        rows.add(stop - 1, stop, _FRAME)
        stop -= 1
    return first, stop


def _is_private(name: str) -> bool:
    return name.startswith(("_", "#")) and name != "__init__"


def _runs(found: list[Definition], parents: list[int], count: int) -> Iterator[_Run]:
    """Every row that is not in a signature."""
    reached = {-1: 0}
    for place, each in enumerate(found):
        yield _Run(reached[parents[place]], each.first, parents[place])
        reached[parents[place]], reached[place] = each.stop, each.body
    for owner, row in reached.items():
        yield _Run(row, found[owner].stop if owner >= 0 else count, owner)


def _touches(
    found: list[Definition], parents: list[int], runs: list[_Run], code: list[str], query: str
) -> dict[int, float]:
    """How much the query touches each definition, from 0 to 1."""
    if not query:
        return dict.fromkeys(range(len(found)), 0.0)
    own = [code[each.first : each.body] for each in found]
    for run in runs:
        if run.owner >= 0:
            own[run.owner] += code[run.first : run.stop]
    uses = touched(query, ["\n".join(lines) for lines in own])
    identifiers = set(_IDENTIFIER.findall(query))
    namesakes = Counter(each.name for each in found)
    named = {-1: 0.0}
    for place, each in enumerate(found):
        named[place] = _MEMBER * named[parents[place]]
        if each.name in identifiers:
            # "get" in a long query is more likely a word than a name, and of ten `save` methods one is meant.
            sure = min(1.0, 4 / len(identifiers)) if _PLAIN_WORD.fullmatch(each.name) else 1.0
            named[place] += _NAMED * sure / namesakes[each.name]
    used = _USED * (1 - _MEMBER * min(1.0, max(named.values())))
    return {place: min(1.0, max(named[place], used * use)) for place, use in enumerate(uses)}
