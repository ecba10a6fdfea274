"""Source code, with or without a viewer's line numbers. The reader splits it, and the compiler ranks its blocks."""

from cogc.readers.code import recognise
from cogc.readers.code.blocks import CodeReading
from cogc.readers.code.definitions import definitions
from cogc.readers.units import SAMPLE, Focus, Reading, Unit

# The weight of what a viewer says around a file, such as that it was cut short, and how many such lines are kept.
_VIEWER_WEIGHT, _VIEWER_LINES = 0.4, 5


class CodeReader:
    name = "code"

    def detect(self, sample: str, path: str) -> float:
        if recognise.is_program(path):
            # Above the readers that go by what a program may well contain, such as a table or a fragment of HTML.
            return 0.91
        if recognise.is_source_file(path):
            return 0.85
        return 0.75 if "\n" in sample and recognise.looks_like_code(sample) else 0.0

    def read(self, text: str, focus: Focus) -> Reading:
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
