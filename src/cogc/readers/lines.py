"""Plain lines: the reader that is safe on anything."""

import re
from collections.abc import Iterator

from cogc.readers.base import Focus, Reading, Unit

_LINE = re.compile(r"[^\n]+")
ORDINARY = 0.05
# With nothing else known, output says most at its start and its end.
_EDGE, _EDGE_LINES = 0.3, 10


def line_spans(text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
    """The span of each line that is not blank, without its line end."""
    for match in _LINE.finditer(text, start, len(text) if end is None else end):
        if not match[0].isspace():
            yield match.start(), match.end() - match[0].endswith("\r")


def edge_weight(place: int, count: int) -> float:
    return ORDINARY + _EDGE / (1 + min(place, count - 1 - place) / _EDGE_LINES)


class LinesReader:
    name = "lines"

    def detect(self, sample: str, path: str) -> float:
        return 0.1

    def read(self, text: str, focus: Focus) -> Reading:
        spans = list(line_spans(text))
        return Reading(text, (Unit(a, b, edge_weight(n, len(spans)), key=text[a:b]) for n, (a, b) in enumerate(spans)))
