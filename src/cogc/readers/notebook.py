"""Jupyter notebooks: each cell's source and its text outputs. A picture is named, and never shown."""

import json
import re
from collections.abc import Iterator

from msgspec.structs import replace

from cogc.readers.units import PIECE, Focus, Reading, Remark, RewrittenReading, Unit, cut
from cogc.readers.weights import QUERY_WEIGHT, matches
from cogc.text.json_spans import Branch, TooDeepError, parse
from cogc.text.markers import GAP
from cogc.text.terminal import displayed

# The weight per character of each part of a cell. Pieces in the middle of a long part weigh less.
_RATES = {"code": 0.004, "markdown": 0.002, "raw": 0.002, "error": 0.008, "output": 0.001, "traceback": 0.001}
_PICTURE, _PIECES_TO_HALVE = 0.02, 3
_OPENS = re.compile(r'\ufeff?\s*+\{\s*+"cells"\s*+:|.*?"nbformat"\s*+:', re.DOTALL)
# A picture may also stand in a cell's Markdown, or be printed.
_BASE64 = re.compile(r"[A-Za-z0-9+/]{200,}+={0,2}")
_MEDIA_TYPE = re.compile(r"[a-z]++/[\w.+-]{1,60}")


def is_notebook(sample: str) -> bool:
    return '"cell_type"' in sample and _OPENS.match(sample) is not None


def read(text: str, focus: Focus) -> Reading | None:
    try:
        # A record size of 0 makes the parser open every array, object and string, and so keep all their offsets.
        root = parse(text, 0, focus.json_depth)
    except (TooDeepError, RecursionError):
        return None
    root = root.branches.get(0) if root and root.kind == "lines" else root
    reading = _Notebook(text, [])
    for number, cell in enumerate(_items(_member(root, "cells")), 1):
        reading.add_cell(number, cell)
    units = reading.units
    for place, weight in matches(map(reading.show, units), focus):
        units[place] = replace(units[place], weight=units[place].weight + weight)
    return reading if units else None


def _member(branch: Branch | None, key: str) -> Branch | None:
    return branch.branches.get(branch.keys.index(key)) if branch and key in branch.keys else None


def _items(branch: Branch | None) -> list[Branch]:
    return list(branch.branches.values()) if branch and branch.kind == "[" else []


def _unshown_types(types: list[str]) -> list[str]:
    """An output's media types that are named instead of shown: its pictures, or all of them if none is plain text."""
    return [each for each in types if each.startswith("image/") or "text/plain" not in types]


class _Notebook(RewrittenReading):
    note = "cells of a notebook"
    query_weight = QUERY_WEIGHT

    def add_cell(self, number: int, cell: Branch) -> None:
        """Offer a cell's source and then its outputs, although a notebook stores them the other way round."""
        kind = written if (written := self._string(_member(cell, "cell_type"))) in ("code", "markdown") else "raw"
        source = self._add_part(f"cell {number}, {kind}", _member(cell, "source"), kind, ())
        for output in _items(_member(cell, "outputs")):
            label, data = f"output of cell {number}", _member(output, "data")
            if name := _member(output, "ename"):
                said = f"{self._string(name)}: {self._string(_member(output, 'evalue'))}"
                if len(said) > PIECE:
                    _, end = cut(said.replace("\n", " "), 0, len(said), PIECE)[0]
                    said = said[:end] + GAP
                header = self._label(f"error in cell {number}", output.inside - 1, 0.0, source)
                self.units.append(Unit(output.inside, output.ends[-1], _RATES["error"] * PIECE, header, None, said))
                self._add_part(f"traceback of cell {number}", _member(output, "traceback"), "traceback", source)
            elif data and (unshown := _unshown_types(data.keys)):
                what = unshown[0] if _MEDIA_TYPE.fullmatch(unshown[0]) else "data"
                self._label(f"{label}: {what}, not shown", output.inside - 1, _PICTURE, source)
            else:
                self._add_part(label, _member(output, "text") or _member(data, "text/plain"), "output", source)

    def _label(self, words: str, at: int, weight: float, needs: tuple[int, ...]) -> tuple[int, ...]:
        self.units.append(Remark(at, at + 1, weight, needs, None, f"[cogc: {words}]"))
        return (len(self.units) - 1,)

    def _add_part(self, label: str, part: Branch | None, kind: str, needs: tuple[int, ...]) -> tuple[int, ...]:
        """Offer a string, or a list of them, under a label. Returns the index of its first piece, if any."""
        pieces = list(self._pieces(part, "\n" if kind == "traceback" else "")) if part else []
        if not part or not pieces:
            return ()
        header, first = self._label(label, part.inside - 1, 0.0, needs), len(self.units)
        for place, (start, end, shown) in enumerate(pieces):
            weight = _RATES[kind] * (len(shown) + 40) / (1 + min(place, 2 * (len(pieces) - place)) / _PIECES_TO_HALVE)
            self.units.append(Unit(start, end, weight, header, None, shown))
        return (first,)

    def _pieces(self, part: Branch, joiner: str) -> Iterator[tuple[int, int, str]]:
        """Runs of a part's lines, each with its span."""
        start, run = 0, ""
        lines = [line for string in _items(part) or [part] for line in self._lines(string, joiner)]
        for place, (first, end, line) in enumerate(lines, 1):
            start, run = start if run else first, run + line
            is_full = len(run) > (PIECE if run.endswith("\n") else 3 * PIECE)
            if is_full or place == len(lines):
                if (shown := _BASE64.sub(GAP, displayed(run)).strip("\n")).replace(GAP, "").strip():
                    yield start, end, shown
                run = ""

    def _lines(self, string: Branch, joiner: str) -> Iterator[tuple[int, int, str]]:
        if string.kind == '"':
            for start, end in zip(string.starts, string.ends, strict=True):
                yield start, end, json.loads(f'"{self.text[start:end]}"') + (joiner if end == string.ends[-1] else "")

    def _string(self, string: Branch | None) -> str:
        return "".join(line for _, _, line in self._lines(string, "")) if string else ""
