"""Which reader a text gets: the most confident one that accepts it."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cogc.errors import CogcError, InputError
from cogc.readers import (
    code,
    diff,
    hits,
    html,
    json,
    lines,
    listing,
    markdown,
    notebook,
    prose,
    records,
    table,
    trees,
    xml,
)
from cogc.readers.code import recognise
from cogc.readers.logs import reader as log
from cogc.readers.reports import diagnostics, plans, results
from cogc.readers.strays import stress_failures
from cogc.readers.units import SAMPLE, Focus, Reader, Reading

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

# Each reader's name, and its function, which gives None if the text proves not to be of its type.
_BUILT_IN: dict[str, Callable[[str, Focus], Reading | None]] = {
    "notebook": notebook.read,
    "json": lambda text, focus: json.read(text, focus, read),
    "diff": diff.read,
    "history": diff.read_history,
    "html": html.read,
    "xml": xml.read,
    "config": trees.read,
    "tests": results.read,
    "plan": plans.read,
    "diagnostics": diagnostics.read,
    "table": table.read,
    "hits": hits.read,
    "listing": listing.read,
    "code": code.read,
    "markdown": markdown.read,
    "prose": prose.read,
    "records": records.read,
    "log": log.read,
    "lines": lines.read,
}
# The confidences of the built-in readers, which only rank them against installed ones.
_CERTAIN, _NAMED, _MARKED, _HEADED, _LAID_OUT, _REGULAR = 0.98, 0.95, 0.9, 0.85, 0.8, 0.75
_LIKELY, _POSSIBLE, _ANY = 0.6, 0.5, 0.1
# Each row is a confidence, a reader, and a sign of its type: file name endings, or a test of the text's opening. The
# rows are tried in this order.
_SIGNS: tuple[tuple[float, str, tuple[str, ...] | Callable[[str], object]], ...] = (
    (_CERTAIN, "notebook", (".ipynb",)),
    (_CERTAIN, "notebook", notebook.is_notebook),
    (_CERTAIN, "json", (".json", ".jsonl", ".ndjson", ".geojson", ".ipynb", ".har")),
    (_CERTAIN, "json", json.OPENS.match),
    (_NAMED, "table", (".csv", ".tsv", ".psv")),
    (_NAMED, "markdown", (".md", ".markdown", ".mdx")),
    (_MARKED, "diff", (".diff", ".patch")),
    (_MARKED, "diff", diff.opens_as_diff),
    (_MARKED, "code", recognise.PROGRAM_ENDINGS),
    (_MARKED, "json", json.follows_preamble),
    (_MARKED, "html", (".html", ".htm", ".xhtml")),
    (_MARKED, "html", html.is_page),
    (_HEADED, "diff", diff.is_diff),
    (_HEADED, "history", diff.is_history),
    (_HEADED, "xml", (".xml", ".xsd", ".xsl", ".wsdl", ".csproj", ".plist", ".rss", ".atom", ".trx")),
    (_HEADED, "xml", xml.OPENS.match),
    (_HEADED, "config", (".yaml", ".yml", ".toml", ".ini", ".cfg", ".lock")),
    (_HEADED, "config", trees.is_config),
    (_HEADED, "prose", prose.is_chat),
    (_LAID_OUT, "tests", results.is_test_run),
    (_LAID_OUT, "plan", plans.is_plan),
    (_LAID_OUT, "diagnostics", diagnostics.has_findings),
    (_LAID_OUT, "table", table.is_table),
    (_LAID_OUT, "hits", hits.are_hits),
    (_REGULAR, "listing", listing.is_listing),
    (_REGULAR, "records", records.are_forms),
    (_REGULAR, "code", recognise.looks_like_code),
    (_REGULAR, "records", records.are_records),
    (_LIKELY, "log", (".log",)),
    (_LIKELY, "log", log.is_log),
    (_LIKELY, "markdown", markdown.has_headings),
    (_POSSIBLE, "records", records.may_be_list),
    (_POSSIBLE, "log", log.is_repetitive),
    (_POSSIBLE, "prose", prose.is_prose),
    (_ANY, "log", log.may_be_log),
    (_ANY, "lines", lambda _: True),
)
_REPORTS = ("tests", "plan", "diagnostics")
# These readers accept almost any text, so the reports' readers are tried before each of them.
_GENERAL = ("records", "log", "lines")


@functools.cache
def installed_readers() -> Mapping[str, Reader]:
    """The readers of other packages, by name. Each replaces a built-in one of the same name."""
    from importlib.metadata import entry_points

    installed = map(_load, sorted(entry_points(group="cogc.readers"), key=lambda point: point.name))
    return {reader.name: reader for reader in installed}


def readers() -> list[str]:
    """The name of every reader."""
    return sorted({*_BUILT_IN, *installed_readers()})


def check_reader(name: str | None) -> None:
    """Raise an `InputError` if a reader is named and there is none of that name."""
    if name is not None and name not in readers():
        raise InputError(f"unknown content type {name!r}; use one of: {', '.join(readers())}")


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


def likely_readers(sample: str, path: str) -> Iterator[str]:
    """The readers that may suit a text, the most confident first. A sign is tested only when its turn comes."""
    installed = installed_readers()
    # A rotated file, such as app.log.1, has a number after its ending.
    stem, _, ending = path.lower().rpartition(".")
    file_name = stem if ending.isdigit() else path.lower()
    rows = [row for row in _SIGNS if row[1] not in installed]
    rows += [(reader.detect(sample, path), name, lambda _: True) for name, reader in installed.items()]
    for confidence, name, sign in sorted(rows, key=lambda row: -row[0]):
        if confidence > 0 and (sign(sample) if callable(sign) else file_name.endswith(sign)):
            if name in _GENERAL:
                # A report may open with a long log, so that the sample shows none of it.
                yield from (report for report in _REPORTS if report not in installed)
            yield name


def read(text: str, focus: Focus, *, path: str = "", reader: str | None = None) -> Reading:
    """The text as the named reader sees it, or else the likeliest reader that accepts it."""
    if text.find("\n", 0, -1) < 0 and text.count("\r") > 2:
        # Every line ends in a lone carriage return. A handle counts them all as one line, so gaps give offsets.
        split = read(text.replace("\r", "\n"), focus, path=path, reader=reader)
        if split.shows_any_line and not split.flowing:
            whole = Reading(text, split.units)
            whole.note, whole.query_weight = split.note, split.query_weight
            return whole
    check_reader(reader)
    focus, tried = replace(focus, path=path), set()
    for name in likely_readers(text[:SAMPLE], path) if reader is None else [reader]:
        if name not in tried and (reading := _read_as(name, text, focus)) is not None:
            return reading
        tried.add(name)
    stress_failures(reading := lines.read(text, focus))
    return reading


def _read_as(name: str, text: str, focus: Focus) -> Reading | None:
    if name in installed_readers():
        return installed_readers()[name].read(text, focus)
    reading = _BUILT_IN[name](text, focus)
    # The readers of logs and reports weigh failures themselves.
    if reading is not None and name not in ("log", *_REPORTS):
        stress_failures(reading)
    return reading
