"""Sentence boundaries in prose, for scripts with full stops and for Thai and Lao, which have none."""

import re
from collections.abc import Iterator

from cogc.text.strings import word_set

Span = tuple[int, int]

_ABBREVIATIONS = word_set(
    """mr mrs ms dr prof sr jr st mt ft vs cf al fig figs eq vol pp ch sec approx ca dept inc ltd co corp bros gen gov
    sen rep rev lt col sgt capt hon jan feb mar apr jun jul aug sep sept oct nov dec ave blvd"""
)
# Full stops and question marks that mean nothing else: Chinese, Indic, Arabic, Armenian, Ethiopic, Burmese and Khmer.
_STOPS = "。！？।॥؟۔։።။។"
_BREAK = re.compile(
    rf"""[.!?{_STOPS}\n](?:(?<=\n)|(?<=[.!?])["'”’)\]*_]*+(?=\s)|(?<=[{_STOPS}])[{_STOPS}”’」』）)]*+)\s*+"""
)
# Thai and Lao put a space between sentences, but also between clauses and around names. So a single space ends a
# sentence only once it is long, and a double space once it is as long as a clause.
_THAI = re.compile("[\u0e01-\u0eff]")
_THAI_SPACE = re.compile(r"(?<=[\u0e01-\u0eff]) ++(?=[\u0e01-\u0e2e\u0e40-\u0e44\u0e81-\u0ec4])|(?<=\S)  ++(?=\S)")
_THAI_SENTENCE, _THAI_CLAUSE = 350, 30
_VISIBLE = re.compile(r"\S")
_LAST_WORD = re.compile(r"[\w.]*\Z")
_ORDINAL = re.compile(r"\b(?:Am|[Ii]m|(?<!I )am|vom|zum|de[mnrs]|das) \d\d?\Z")
_BLOCK_START = re.compile(r"[-*+•>#|\[]|\d+[.)]\s|```|\w+:\s")
# Hard-wrapped prose has lines of about this length; a shorter or longer line ends where its writer meant it to.
_WRAPPED = range(45, 131)


def sentences(text: str, start: int = 0, end: int | None = None) -> list[Span]:
    """The span of each sentence between two offsets. Only white space lies between them."""
    end = len(text) if end is None else end
    start = visible.start() if (visible := _VISIBLE.search(text, start, end)) else end
    spans = []
    for stop in _BREAK.finditer(text, start, end):
        if stop.end() == end or not _goes_on(text, start, stop):
            spans.append((start, start + len(text[start : stop.end()].rstrip())))
            start = stop.end()
    if start < end:
        spans.append((start, start + len(text[start:end].rstrip())))
    if text.isascii() or not _THAI.search(text, spans[0][0] if spans else end, end):
        return spans
    return [part for span in spans for part in _thai_sentences(text, *span)]


def _thai_sentences(text: str, start: int, end: int) -> Iterator[Span]:
    for space in _THAI_SPACE.finditer(text, start, end) if _THAI.search(text, start, end) else ():
        least = _THAI_SENTENCE if len(space[0]) == 1 else _THAI_CLAUSE
        if min(space.start() - start, 3 * (end - space.end())) >= least:
            yield start, space.start()
            start = space.end()
    yield start, end


def _goes_on(text: str, start: int, stop: re.Match[str]) -> bool:
    """Whether the sentence that began at `start` continues past this full stop or line end."""
    mark, at = stop[0], stop.start()
    if mark[0] == "\n":
        return mark.count("\n") == 1 and _is_wrap(text, at, stop.end())
    if "\n" in mark or mark[0] not in ".!?":
        return False
    if mark[0] != ".":
        return text[stop.end()].islower() and not mark[1].isspace()
    match = _LAST_WORD.search(text, max(start, at - 12), at)
    word = match[0] if match else ""
    if word.isdigit():
        # The number of a list item, or an ordinal.
        return at - len(word) == start or _ORDINAL.search(text, max(start, at - 8), at) is not None
    if len(word) == 1:
        # An initial, or an abbreviation of one letter such as "v." or the Russian "г.".
        return word.isupper() or word in "vcгвт"
    if not word.strip("IVX") and word and text[stop.end()].islower():
        return True
    is_dotted = word[-2:-1] == "." and word[-1].isalpha()
    if word.lower() in ("no", "etc", ""):
        return text[stop.end()].isdigit() or (word != "no" and text[stop.end()].islower())
    return is_dotted or word.lower() in _ABBREVIATIONS


def _is_wrap(text: str, line_end: int, next_start: int) -> bool:
    reach = _WRAPPED.stop
    line_start = text.rfind("\n", max(0, line_end - reach), line_end) + 1
    next_end = text.find("\n", next_start, next_start + reach)
    if line_end - line_start not in _WRAPPED or (next_end < 0 and len(text) - next_start >= reach):
        return False
    return not text[line_start:line_end].rstrip().endswith((":", ";", "|")) and not _BLOCK_START.match(text, next_start)
