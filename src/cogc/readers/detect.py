"""Which reader a text gets."""

import functools
from collections.abc import Mapping

from cogc.core.errors import InputError
from cogc.readers.base import Focus, Reader, Reading
from cogc.readers.code import CodeReader
from cogc.readers.diff import DiffReader
from cogc.readers.hits import HitsReader
from cogc.readers.html import HtmlReader
from cogc.readers.json import JsonReader
from cogc.readers.lines import LinesReader
from cogc.readers.listing import ListingReader
from cogc.readers.logs import LogReader
from cogc.readers.markdown import MarkdownReader
from cogc.readers.prose import ProseReader
from cogc.readers.table import TableReader

# Detection sees this much, so its cost does not grow with the input.
_SAMPLE = 4096
_BUILT_IN: tuple[Reader, ...] = (
    JsonReader(),
    DiffReader(),
    HtmlReader(),
    TableReader(),
    HitsReader(),
    ListingReader(),
    CodeReader(),
    MarkdownReader(),
    ProseReader(),
    LogReader(),
    LinesReader(),
)


@functools.cache
def readers() -> Mapping[str, Reader]:
    """Every reader by name. An installed one replaces a built-in one of the same name."""
    from importlib.metadata import entry_points

    installed = [point.load() for point in sorted(entry_points(group="cogc.readers"), key=lambda point: point.name)]
    plugged = [reader() if isinstance(reader, type) else reader for reader in installed]
    return {reader.name: reader for reader in (*_BUILT_IN, *plugged)}


def read(text: str, focus: Focus, *, path: str = "", reader: str | None = None) -> Reading:
    """The text as the named reader sees it, or else the most confident reader that accepts it."""
    known, focus = readers(), Focus(focus.query, focus.budget, path)
    if reader is not None:
        if reader not in known:
            raise InputError(f"unknown content type {reader!r}; use one of: {', '.join(sorted(known))}")
        choices = [known[reader]]
    else:
        sample = text[:_SAMPLE]
        confidence = {name: each.detect(sample, path) for name, each in known.items()}
        choices = [known[name] for name in sorted(known, key=lambda name: -confidence[name]) if confidence[name] > 0]
    for choice in choices:
        if (reading := choice.read(text, focus)) is not None:
            return reading
    return LinesReader().read(text, focus)
