"""Source code, with or without a viewer's line numbers. The reader splits it, and the compiler ranks its blocks."""

from cogc.readers.code import recognise
from cogc.readers.code.blocks import CodeReading
from cogc.readers.code.definitions import definitions
from cogc.readers.units import SAMPLE, Focus, Reading, Unit

# A file viewer may add notes, such as "truncated". They get this weight if within this many lines of either end.
_VIEWER_WEIGHT, _VIEWER_LINES = 0.4, 5


def read(text: str, focus: Focus) -> Reading:
    written = text.removesuffix("\n").split("\n")
    lines, aligned = recognise.without_numbers(written)
    path = focus.path if recognise.is_source_file(focus.path) else recognise.named_file(text)
    found = definitions(lines, recognise.language("\n".join(lines)[: 2 * SAMPLE], path))
    reading = CodeReading(text, found, focus.budget, lines)
    reading.note = "outline" if found else "excerpt"
    if aligned is not None:
        edges = {*range(len(lines))[:_VIEWER_LINES], *range(len(lines))[-_VIEWER_LINES:]}
        said = (row for row in sorted(edges) if recognise.is_viewers_line(written[row]))
        reading.units += [Unit(*reading.rows.span(row), _VIEWER_WEIGHT) for row in said]
        if not aligned:
            reading.note += recognise.OFFSET_NOTE
    return reading
