"""Returns the text behind a handle: whole, a page at a time, or only the parts that match a query."""

import bisect
import re
from dataclasses import replace

from cogc.compiler.handles import Handle, Original
from cogc.compiler.layout import SearchLayout
from cogc.compiler.pack import pack
from cogc.compiler.plugins import LEXICAL, Engine
from cogc.compiler.shrink import shrink_text
from cogc.compiler.sources import Source, classify
from cogc.errors import BudgetError, InputError, UnknownHandleError
from cogc.readers.code.recognise import is_program
from cogc.readers.lines import REACH, Lines, matching_lines
from cogc.readers.units import Focus, between_characters
from cogc.readers.weights import needles
from cogc.text.tokens import Tokenizer, fits

_LINES = re.compile(r"\s*(\d+)\s*(?:[-–:]\s*(\d+)\s*)?")
_SEARCH_BUDGET = 2000
# The size of a page in tokens, for a caller who gave no budget.
PAGE = 4000
_PREVIEW = 60
_MORE = "[cogc: more with expand"
_NO_MATCH = "[cogc: nothing in {} matches]"


def expand_original(
    original: Original,
    handle: str,
    engine: Engine,
    *,
    lines: str | None = None,
    query: str = "",
    budget: int | None = None,
) -> str:
    """The text behind a handle. A query searches it; a budget alone pages it, or lists its sources if several."""
    wanted = Handle.parse(handle)
    if not original.digest.startswith(wanted.name):
        raise UnknownHandleError(f"handle {wanted.name} is not one of this result's; check its spelling")
    wanted, source = _find_source(original, wanted, handle)
    if lines is not None:
        wanted = replace(wanted, lines=parse_lines(lines), characters=None)
    if source is None:
        return _expand_many(original.sources, wanted, engine, query, budget)
    name = wanted.name if wanted.source is None else f"{wanted.name}/{source.id}"
    start, end = _span(source.text, wanted)
    if query:
        if (start, end) != (0, len(source.text)):
            raise InputError("give a query or a range, not both")
        engine, budget = replace(engine, keep=lambda _: name), budget or _SEARCH_BUDGET
        shown = shrink_text(source.text, budget, engine, query=query, path=source.id, is_read=False).text
        # The excerpt is searched too, since it may decode characters that the source writes as escapes.
        return shown if _could_match(query, (shown, source.text), engine) else _NO_MATCH.format(name)
    return source.text[start:end] if budget is None else _page(source.text, start, end, name, budget, engine.tokenizer)


def is_partial(page: str) -> bool:
    """Whether more follows this page."""
    return page.rpartition("\n")[2].startswith(_MORE)


def is_repository(original: Original) -> bool:
    return len(original.sources) > 1 and any(is_program(source.id) for source in original.sources)


def _find_source(original: Original, wanted: Handle, handle: str) -> tuple[Handle, Source | None]:
    if wanted.source is None:
        return wanted, original.sources[0] if len(original.sources) == 1 else None
    by_id = {source.id: source for source in original.sources}
    # An id may itself end in what looks like a range, as "D1:3" does.
    if (whole_id := handle.partition("/")[2]) in by_id:
        return Handle(wanted.name, whole_id), by_id[whole_id]
    if wanted.source not in by_id:
        import difflib

        some = ", ".join(difflib.get_close_matches(wanted.source, by_id, 5) or list(by_id)[:5])
        raise UnknownHandleError(f"handle {wanted.name} has no source {wanted.source!r}; its ids include: {some}")
    return wanted, by_id[wanted.source]


def parse_lines(lines: str) -> tuple[int, int]:
    if not (match := _LINES.fullmatch(str(lines))):
        raise InputError(f"lines {lines!r} is not a range; write it as 10-40")
    return int(match[1]), int(match[2] or match[1])


def _span(text: str, wanted: Handle) -> tuple[int, int]:
    if wanted.characters:
        start, end = wanted.characters
        if not start <= min(end, len(text)):
            raise InputError(f"characters {start}-{end} are not within 0-{len(text)}")
        return start, min(end, len(text))
    if not wanted.lines:
        return 0, len(text)
    first, last = wanted.lines
    lines = Lines(text)
    if not 1 <= first <= min(last, len(lines)):
        raise InputError(f"lines {first}-{last} are not within 1-{len(lines)}")
    return lines.starts[first - 1], min(lines.starts[min(last, len(lines))], len(text))


def _page(text: str, start: int, end: int, name: str, budget: int, tokenizer: Tokenizer) -> str:
    """The longest prefix of the span that fits, cut at a line end if possible, and a handle for the rest."""
    if fits(text[start:end], budget, tokenizer):
        return text[start:end]
    first, last = text.count("\n", 0, start) + 1, text.count("\n", 0, end - 1) + 1
    ends_at_line = end == len(text) or text[end - 1] == "\n"

    def page(length: int) -> str:
        stop = text.rfind("\n", start, start + length) + 1
        if stop and ends_at_line:
            rest = first + text.count("\n", start, stop)
            return f"{text[start:stop]}{_MORE} {name}:{rest}-{last}]"
        stop = between_characters(text, start, start + length)
        return f"{text[start:stop]}\n{_MORE} {name}@{stop}-{end}]"

    lengths = range(1, min(end - start, budget * REACH))
    if not (longest := bisect.bisect(lengths, budget, key=lambda length: tokenizer.count(page(length)))):
        raise BudgetError(f"a budget of {budget} tokens cannot hold a page of {name}; give at least 50")
    return page(longest)


def _could_match(query: str, texts: tuple[str, ...], engine: Engine) -> bool:
    """False only if no word of the query occurs, and the ranker is lexical and so cannot match by meaning."""
    wanted = needles(query)
    return not wanted or engine.ranker is not LEXICAL or any(matching_lines(Lines(text), wanted, 1) for text in texts)


def _expand_many(sources: tuple[Source, ...], wanted: Handle, engine: Engine, query: str, budget: int | None) -> str:
    if query:
        return _search_many(sources, wanted.name, query, budget or _SEARCH_BUDGET, engine)
    if not (wanted.lines or wanted.characters):
        everything = "\n".join(f"[{source.id}]\n{source.text}" for source in sources)
        if budget is None or fits(everything, budget, engine.tokenizer):
            return everything
    # Several sources are listed one a line. A range then selects from that list, not from their text.
    listing = "".join(f"{wanted.name}/{each.id} {' '.join(each.text[:_PREVIEW].split())}…\n" for each in sources)
    start, end = _span(listing, wanted)
    return listing[start:end] if budget is None else _page(listing, start, end, wanted.name, budget, engine.tokenizer)


def _search_many(sources: tuple[Source, ...], name: str, query: str, budget: int, engine: Engine) -> str:
    """The code and text that a compile would choose for the query, without a package's frame."""
    # Loaded late, since most handles are of one text.
    from cogc.compiler.scoring import score_matches

    # A store keeps only ids and texts, and the id of a file is its path.
    documents = classify(Source(each.id, each.text, metadata={"path": each.id}) for each in sources)
    scores = score_matches(documents, Focus(query, budget, json_depth=engine.json_depth), engine)
    layout = SearchLayout(name, [each.id for each in sources], scores)
    packed = pack(scores.in_order(), layout, budget, engine.tokenizer, shares=scores.shares)
    if scores.sections and not packed.kept:
        raise BudgetError(f"a budget of {budget} tokens cannot hold a match in {name}; give a larger one")
    return packed.text if packed.kept else _NO_MATCH.format(name)
