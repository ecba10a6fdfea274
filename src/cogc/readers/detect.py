"""Which reader a text gets."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cogc.errors import CogcError, InputError
from cogc.readers.code import CodeReader
from cogc.readers.diff import DiffReader
from cogc.readers.history import HistoryReader
from cogc.readers.hits import HitsReader
from cogc.readers.html import HtmlReader
from cogc.readers.json import JsonReader
from cogc.readers.lines import LinesReader
from cogc.readers.listing import ListingReader
from cogc.readers.logs.reader import LogReader
from cogc.readers.markdown import MarkdownReader
from cogc.readers.notebook import NotebookReader
from cogc.readers.prose import ProseReader
from cogc.readers.records import RecordsReader
from cogc.readers.reports.diagnostics import DiagnosticsReader
from cogc.readers.reports.plans import PlanReader
from cogc.readers.reports.results import ResultsReader
from cogc.readers.strays import stress_failures
from cogc.readers.table import TableReader
from cogc.readers.trees import TreeReader
from cogc.readers.units import SAMPLE, Focus, Reader, Reading
from cogc.readers.xml import XmlReader

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_PLAIN = LinesReader()
_LOG = LogReader()
_RECORDS = RecordsReader()
# The readers of reports call the log reader for the lines outside their records.
_REPORTS: tuple[Reader, ...] = (ResultsReader(), PlanReader(), DiagnosticsReader())
_BUILT_IN: tuple[Reader, ...] = (
    NotebookReader(),
    JsonReader(lambda text, focus: read(text, focus)),
    DiffReader(),
    HtmlReader(),
    HistoryReader(),
    XmlReader(),
    TreeReader(),
    *_REPORTS,
    TableReader(),
    HitsReader(),
    ListingReader(),
    CodeReader(),
    MarkdownReader(),
    ProseReader(),
    _RECORDS,
    _LOG,
    _PLAIN,
)


@functools.cache
def readers() -> Mapping[str, Reader]:
    """Every reader by name. An installed one replaces a built-in one of the same name."""
    from importlib.metadata import entry_points

    installed = map(_load, sorted(entry_points(group="cogc.readers"), key=lambda point: point.name))
    return {reader.name: reader for reader in (*_BUILT_IN, *installed)}


def _load(point: "EntryPoint") -> Reader:
    place = f"the reader {point.name!r} ({point.value})"
    fix = f"repair or uninstall {point.dist.name if point.dist else 'its package'}"
    try:
        loaded = point.load()
        reader: Reader = loaded() if isinstance(loaded, type) else loaded
    except Exception as error:  # Another package's code can raise anything.
        raise CogcError(f"{place} cannot be loaded: {error}; {fix}") from error
    if missing := [name for name in ("name", "detect", "read") if not hasattr(reader, name)]:
        raise CogcError(f"{place} has no {' or '.join(missing)}; {fix}")
    return reader


def read(text: str, focus: Focus, *, path: str = "", reader: str | None = None) -> Reading:
    """The text as the named reader sees it, or else the most confident reader that accepts it."""
    if text.find("\n", 0, -1) < 0 and text.count("\r") > 2:
        # Every line ends in a lone carriage return. A handle counts them all as one line, so gaps give offsets.
        lines = read(text.replace("\r", "\n"), focus, path=path, reader=reader)
        if lines.shows_any_line and not lines.flowing:
            whole = Reading(text, lines.units)
            whole.note, whole.query_weight = lines.note, lines.query_weight
            return whole
    known, focus = readers(), replace(focus, path=path)
    if reader is not None:
        if reader not in known:
            raise InputError(f"unknown content type {reader!r}; use one of: {', '.join(sorted(known))}")
        choices = [known[reader]]
    else:
        sample = text[:SAMPLE]
        confidence = {name: each.detect(sample, path) for name, each in known.items()}
        choices = [known[name] for name in sorted(known, key=lambda name: -confidence[name]) if confidence[name] > 0]
        # A report may open with a long log, so that the sample shows none of it. The readers of reports are therefore
        # tried on the whole text before the general readers are.
        late = next((n for n, each in enumerate(choices) if each in (_RECORDS, _LOG, _PLAIN)), len(choices))
        choices[late:late] = [known[each.name] for each in _REPORTS if not confidence[each.name]]
    for choice in choices:
        if (reading := choice.read(text, focus)) is not None:
            break
    else:
        choice, reading = _PLAIN, _PLAIN.read(text, focus)
    # Make failure lines outweigh the content. The log and report readers have already done so, and the reading of an
    # installed reader is used unchanged.
    if choice in _BUILT_IN and choice not in (_LOG, *_REPORTS):
        stress_failures(reading)
    return reading
