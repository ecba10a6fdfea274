"""Fits a file that an agent read into a budget: a run of consecutive lines at the best match, and an outline.

Whoever reads a file means to work on it, and scattered lines cannot be edited. A log, a table or JSON is only looked
up, so those get their reader's usual excerpt, unless the caller asks for plain lines.
"""

import bisect
from collections.abc import Sequence

from msgspec.structs import replace

from cogc.compiler.pack import Layout, Packed, Section, pack
from cogc.readers.code.blocks import CodeReading
from cogc.readers.code.recognise import OFFSET_NOTE, is_numbered, is_source_file, without_numbers
from cogc.readers.detect import read
from cogc.readers.lines import REACH, Lines
from cogc.readers.units import SAMPLE, Focus, Reading, Unit
from cogc.text.tokens import Tokenizer

# The outline and the other matches get this fraction of the budget, and at least so many tokens.
_OUTLINE, _SMALLEST_OUTLINE = 0.25, 600
# This fraction of the run comes before the best match.
_BEFORE = 0.25


def read_file(text: str, focus: Focus, path: str) -> tuple[Reading, bool]:
    """A file's reading, and whether it should be shown as a run. A viewer's line numbers are hidden from the reader."""
    if is_source_file(path) or not is_numbered(text[:SAMPLE].split("\n")):
        reading = read(text, focus, path=path)
        return reading, reading.flowing or isinstance(reading, CodeReading)
    lines, aligned = without_numbers(text.split("\n"))
    bare = read("\n".join(lines), focus, path=path)
    if not (bare.flowing or isinstance(bare, CodeReading)):
        return read(text, focus), True
    inner, outer = Lines(bare.text), Lines(text)

    def whole_lines(unit: Unit) -> Unit:
        first, last = inner.at(unit.start), inner.at(max(unit.start, unit.end - 1))
        return replace(unit, start=outer.starts[first], end=outer.span(last)[1], shown=None)

    reading = Reading(text, map(whole_lines, bare.units))
    reading.note = "excerpt" if aligned else f"excerpt{OFFSET_NOTE}"
    return reading, True


def pack_run(section: Section, layout: Layout, handle: str, budget: int, tokenizer: Tokenizer) -> Packed | None:
    """An outline, and the longest run of whole lines that fits beside it. None if a run would leave much unused.

    The run surrounds the unit whose score the query raised most, or else starts at line 1. Bisection finds its length.
    """
    reading, lines = section.reading, Lines(section.reading.text)
    if (outline_budget := max(int(_OUTLINE * budget), _SMALLEST_OUTLINE)) * (1 + _OUTLINE) > budget:
        return None
    gains = [score - unit.weight for unit, score in zip(reading.units, section.scores, strict=True)]
    anchor = lines.at(reading.units[gains.index(max(gains))].start) if any(gains) else 0
    # A run starts where a unit does, so not in the middle of a function.
    openings = sorted({0, *(lines.at(unit.start) for unit in reading.units)})
    kept = [*pack([section], layout, outline_budget, tokenizer).kept.get(section, ()), len(reading.units)]
    note = OFFSET_NOTE if reading.note.endswith(OFFSET_NOTE) else ""

    def of_length(count: int) -> Packed:
        due = max(0, min(anchor - int(_BEFORE * count), len(lines) - count))
        first = min(_nearest(openings, due), anchor) if 0 < due < len(lines) - count else due
        stop = min(first + count, len(lines))
        reading.units[kept[-1] :] = [Unit(lines.starts[first], lines.span(stop - 1)[1])]
        closing = f"lines {first + 1}-{stop} of {len(lines)} in full, and a partial outline of the rest{note}"
        # An agent that cannot expand a handle still has its own tool for reading.
        closing += "; the file can be read in ranges"
        onward = f"{handle}:{stop + 1}-{len(lines)} for the next part, or " if stop < len(lines) else ""
        text = f"{reading.render(kept, handle)}\n[cogc: {closing}; expand {onward}{handle}:A-B for a gap]"
        return Packed(text, {section: kept}, tokenizer.count(text) if len(text) <= REACH * budget else len(text))

    count = bisect.bisect(range(1, min(len(lines), budget) + 1), budget, key=lambda count: of_length(count).tokens)
    run = of_length(max(count, 1))
    if (1 - _OUTLINE) * budget <= run.tokens <= budget:
        return run
    # A very long line made the run too short or too long, so its unit is removed again.
    reading.units.pop()
    return None


def _nearest(rows: Sequence[int], row: int) -> int:
    after = bisect.bisect(rows, row)
    return min(rows[max(0, after - 1) : after + 1], key=lambda each: abs(each - row))
