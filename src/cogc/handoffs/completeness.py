"""The four checks of a payload. They read the finished payload, and share no logic with what chose its content."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from cogc.handoffs.cues import percent
from cogc.handoffs.items import WHOLE, ReportItem, unnumbered
from cogc.handoffs.outline import Node
from cogc.handoffs.stages import Field
from cogc.text.paths import paths as paths_in
from cogc.text.words import words

_DANGLING = re.compile(
    r"^(?:It|They|This|That|These|Those) (?:is|are|was|were|will|should|must|needs?|has|have|does|can)\b"
    r"|^(?!After )\w++ (?:it|them|this|that)(?:[.,]|$| (?:to|in|from|so|too|there)\b)"
    r"|\b(?:[Ss]ee|[Aa]s|[Tt]he|described|shown|noted|mentioned) (?:above|below)\b(?! \d)"
)
_ASSIGNMENT = re.compile(
    r"(?<![\w./-])([A-Za-z]\w*+)`?(?: ?= ?|: | (?:is|to) )`?(\d++(?:\.\d++)?[a-z%]{0,3}|true|false)(?![\w-]|\.\d)"
)
_CODE_NAME = re.compile(r"[a-z][A-Z]|\w_\w")
# A shape gives a column or a mark a key of its own, so these words may be gone from a complete item.
_ABSORBED = frozenset(
    words("new create created add added modify modified update updated edit edited change changed delete deleted")
    + words("remove removed rename renamed because reason why details changes x done met pass passed failed yes ok")
)
_DENIALS = ("no", "not met")
_QUOTED = 70


class Checks(msgspec.Struct, frozen=True):
    """What each check found. Missing content or an overrun fails a payload; the other two are flags for its reader."""

    passed: bool
    fits: bool
    missing: tuple[str, ...]
    not_actionable: tuple[str, ...]
    ambiguous: tuple[str, ...]


def check(
    payload: Mapping[str, Any],
    reports: Sequence[Node],
    items: Sequence[ReportItem],
    paths: Iterable[str],
    fields: Mapping[str, Field],
    *,
    fits: bool,
) -> Checks:
    """Whether a payload holds every required item and path, can be acted on, and says one thing."""
    missing = (*_missing(payload, _never_dropped(reports, items, fields)), *_missing_paths(payload, paths))
    ambiguous = (*_dangling(payload), *_two_values(payload, items, fields))
    return Checks(fits and not missing, fits, missing, tuple(_not_actionable(payload, fields)), ambiguous)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield key
            yield from _strings(each)
    elif isinstance(value, list):
        for each in value:
            yield from _strings(each)
    else:
        yield str(value)


def _never_dropped(
    reports: Sequence[Node], items: Sequence[ReportItem], fields: Mapping[str, Field]
) -> Iterator[tuple[str, Node, list[str]]]:
    """Each required block, with its field and its texts. Open tasks are found afresh, which also tests the routing."""
    for item in items:
        shape = fields[item.field].shape
        if item.required and shape != "percent" and item.node.done is not False:
            details = [node.text for node, _ in item.details if node.kind != "code" and shape in WHOLE]
            yield (
                item.field,
                item.node,
                [*(_own_texts(item.node) if item.text == item.node.text else [item.text]), *details],
            )
    for node in (node for report in reports for node in report.walk() if node.done is False):
        yield "open task", node, _own_texts(node)


def _own_texts(node: Node) -> list[str]:
    """A row's cells, less a bare "No" or "Not met", which becomes its status."""
    return [cell for cell in node.cells.values() if cell.lower() not in _DENIALS] if node.kind == "row" else [node.text]


def _records(value: Any) -> Iterator[str]:
    """The text of each element of each field."""
    if isinstance(value, Mapping):
        for each in value.values():
            yield from _records(each)
    else:
        yield from (" ".join(_strings(each)) for each in (value if isinstance(value, list) else [value]))


def _missing(payload: Mapping[str, Any], wanted: Iterable[tuple[str, Node, list[str]]]) -> Iterator[str]:
    """What no single element says. Words that are scattered over the payload do not make an item."""
    holders: defaultdict[str, set[int]] = defaultdict(set)
    for number, record in enumerate(_records(payload)):
        for word in words(record):
            holders[word].add(number)
    for name, node, texts in wanted:
        needed = [holders[word] for word in set(words(unnumbered(" ".join(texts)))) if not _is_reworked(word, node)]
        if needed and not set.intersection(*sorted(needed, key=len)):
            yield f"{name}, line {node.first}: {_short(' '.join(texts))}"


def _is_reworked(word: str, node: Node) -> bool:
    """Whether a shape may have turned a word into a key or a number, as "+12/-3" becomes 9 and "L41" becomes 41."""
    return word in _ABSORBED or (word.lstrip("l").isdigit() and (word[0] == "l" or bool(paths_in(node.text))))


def _missing_paths(payload: Mapping[str, Any], paths: Iterable[str]) -> Iterator[str]:
    said = "\n".join(_strings(payload))
    # `a.py` is not there because `data.py` is.
    found = set(paths_in(said))
    yield from (f"path {path}" for path in paths if path not in found and f"\n{path}" not in said)


def _not_actionable(payload: Mapping[str, Any], fields: Mapping[str, Field]) -> Iterator[str]:
    for name in (name for name, field in fields.items() if field.shape == "tasks"):
        tasks = payload.get(name, ())
        placed = {task["id"] for task in tasks if "file" in task}
        for task in tasks:
            if len(words(task.get("action", ""))) < 2:
                yield f"{name} {task['id']} names no action"
            # A command is its own target, and a step may rely on its task's file.
            elif not placed & {task["id"], task["id"].rpartition("/")[0]} and "`" not in " ".join(task.values()):
                yield f"{name} {task['id']} names no file: {_short(task['action'])}"


def _dangling(payload: Mapping[str, Any]) -> Iterator[str]:
    for name, value in payload.items():
        # A reason or a detail follows the words that it refers to.
        for each in value if isinstance(value, list) else [value]:
            own = [each.get("action") or each.get("constraint") or ""] if isinstance(each, dict) else []
            for text in own if own and own[0] else _strings(each):
                if found := _DANGLING.search(text):
                    yield f"{name}: {found[0].strip()!r} refers to something not in the item: {_short(text)}"


def _two_values(payload: Mapping[str, Any], items: Sequence[ReportItem], fields: Mapping[str, Field]) -> Iterator[str]:
    values: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for text in _strings(payload):
        for name, value in _ASSIGNMENT.findall(text):
            if _CODE_NAME.search(name):
                values[name][value] = None
    for item in items:
        if fields[item.field].shape == "percent":
            values[item.field][str(percent(item.text))] = None
    for name, found in values.items():
        if len(found) > 1:
            yield f"{name} has more than one value: {', '.join(found)}"


def _short(text: str) -> str:
    return text if len(text) <= _QUOTED else f"{text[:_QUOTED]}…"
