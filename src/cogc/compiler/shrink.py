"""Fits one text into a budget: the compile of a single source, with no frame around it."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cogc.compiler.gate import invented_values
from cogc.compiler.handles import Original
from cogc.compiler.pack import Kept, Section, cut_oversized, pack
from cogc.compiler.plugins import Engine
from cogc.compiler.reads import pack_run, read_file
from cogc.compiler.repository.blocks import code_scores
from cogc.errors import BudgetError
from cogc.readers.code.blocks import CodeReading
from cogc.readers.detect import read
from cogc.readers.lines import REACH
from cogc.readers.units import Focus, Reading
from cogc.text.tokens import fits

# The share of a sentence's relevance that the one beside it gets.
_NEIGHBOUR = 0.3
_FEWEST_RANKED = 2000


@dataclass(frozen=True)
class Excerpt:
    """What is shown of a text. `handle` is None when the text is unchanged."""

    text: str
    handle: str | None
    original: Original = field(repr=False)
    # The spans of the original that are shown.
    spans: tuple[tuple[int, int], ...] = field(repr=False)
    warnings: tuple[str, ...] = ()


class ExcerptLayout:
    """One reading's own rendering, and a closing marker with the handle."""

    def __init__(self, reading: Reading, handle: str) -> None:
        self.reading, self.handle, self.gap_cost = reading, handle, reading.gap_cost

    def render(self, kept: Kept) -> str:
        body = self.reading.render(next(iter(kept.values()), ()), self.handle)
        return self.reading.close(body, self.handle)


def shrink_text(
    text: str,
    budget: int,
    engine: Engine,
    *,
    query: str = "",
    reader: str | None = None,
    path: str = "",
    origin: str = "",
    is_read: bool = True,
) -> Excerpt:
    """The text itself if it fits, else its most telling units with every gap marked.

    A text with a `path` is taken for a file that was read, and mostly shown as one run, unless `is_read` is false.
    """
    original = Original.of(text, origin)
    if fits(text, budget, engine.tokenizer):
        return Excerpt(text, None, original, ((0, len(text)),))
    focus = Focus(query, budget, json_depth=engine.json_depth)
    is_file = bool(path) and is_read
    if is_file and not reader:
        reading, as_run = read_file(text, focus, path)
    else:
        reading, as_run = read(text, focus, path=path, reader=reader), is_file and reader == "lines"
    handle = engine.keep(original)
    excerpt = _excerpt(reading, original, handle, focus, engine, as_run=as_run)
    line_ends = ("", "\r", "\n")
    lines = [text[a:b] for a, b in excerpt.spans if text[a - 1 : a] in line_ends and text[b : b + 1] in line_ends]
    # A handle may include a source's id, which is passed as a source so that it does not count as invented.
    if invented := invented_values(excerpt.text, [text, handle.partition("/")[2]], lines):
        # The reader made up a value. The plain-lines reader copies text unchanged, so it is the fallback.
        warning = f"the gate failed, since the text has no {invented[0]!r:.60}; it was read as plain lines instead"
        plain = _excerpt(read(text, focus, reader="lines"), original, handle, focus, engine, as_run=as_run)
        return replace(plain, warnings=(warning,))
    return excerpt


def _excerpt(
    reading: Reading, original: Original, handle: str, focus: Focus, engine: Engine, *, as_run: bool
) -> Excerpt:
    query, budget = focus.query, focus.budget
    if (whole := reading.whole()) is not None and fits(whole, budget, engine.tokenizer):
        return Excerpt(whole, handle, original, ((0, len(reading.text)),))
    layout = ExcerptLayout(reading, handle)
    if (free := budget - engine.tokenizer.count(layout.render({}))) < 0:
        return Excerpt(_bare_marker(handle, budget, engine), handle, original, ())
    cut_oversized(reading, free - 2 * reading.gap_cost, engine.tokenizer)
    section = Section(reading, unit_scores(reading, query, budget, engine))
    run = pack_run(section, layout, handle, budget, engine.tokenizer) if as_run else None
    packed = run or pack([section], layout, budget, engine.tokenizer)
    shown = (reading.units[index] for index in packed.kept.get(section, ()))
    return Excerpt(packed.text, handle, original, tuple((unit.start, unit.end) for unit in shown))


def unit_scores(reading: Reading, query: str, budget: int, engine: Engine) -> list[float]:
    """Each unit's own weight, plus its match for the query."""
    units = reading.units
    if not query or not reading.query_weight:
        return [unit.weight for unit in units]
    if isinstance(reading, CodeReading):
        return code_scores(reading, query, engine.ranker)
    ranked: Sequence[int] = range(len(units))
    if reading.query_weight < 1:
        # The reader has matched the query itself, so the ranker only breaks ties among the units that could be shown.
        ranked = sorted(heapq.nlargest(max(_FEWEST_RANKED, budget), ranked, key=lambda index: units[index].weight))
    # A unit far over the budget is ranked through its pieces, and would only cost memory here.
    texts = [reading.show(units[index])[: REACH * budget] for index in ranked]
    matches = [0.0] * len(units)
    for index, score in zip(ranked, engine.ranker.rank(query, texts), strict=True):
        matches[index] = score**2
    if reading.flowing:
        around = [0.0, *matches, 0.0]
        matches = [match + _NEIGHBOUR * max(around[n], around[n + 2]) for n, match in enumerate(matches)]
    return [unit.weight + reading.query_weight * match for unit, match in zip(reading.units, matches, strict=True)]


def _bare_marker(handle: str, budget: int, engine: Engine) -> str:
    marker = f"[… {handle}]"
    if (least := engine.tokenizer.count(marker)) > budget:
        raise BudgetError(f"a budget of {budget} tokens cannot hold even a handle; give at least {least}")
    return marker
