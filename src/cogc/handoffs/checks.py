"""The checks of a finished payload. They read the reports' raw lines, and nothing that the outline or routing made."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from cogc.compiler.gate import invented_values
from cogc.handoffs import wording
from cogc.handoffs.outline import FENCE
from cogc.handoffs.payload import strings
from cogc.handoffs.stages import Field, Headings
from cogc.language.statements import binding
from cogc.language.statements.relations import assigned_values, relation
from cogc.text.paths import listed_files, paths
from cogc.text.sentences import sentences
from cogc.text.strings import single_spaced
from cogc.text.terminal import without_codes
from cogc.text.words import words

_HEADING = re.compile(r"#{1,6} (.*)")
_LIST_ITEM = re.compile(r"([\s>]*+)(?:[-*+]|\d{1,9}[.)]) ++(\[[ xX]\] ++)?(.*)")
_MARKUP = re.compile(r"<!--[^<>]*+>|(?<![/*])\*\*(?![/*]|(?<=\w\*\*)\w)")
_LABEL = re.compile(r"^[^:`]{1,48}: ")
_LINK_TARGET = re.compile(r"\]\([^()\s]*+\)")
# Tags and flags must arrive exactly, although a comparison of words cannot see them.
_EXACT = re.compile(r"</?[a-z]\w*+>(?= *+\w)|(?<![\w-])--[a-z][\w-]*+")
_CODE_HANDLE = re.compile(r"\[code: [\w:@-]++\]")
# cogc writes the values of these keys itself, in its own spelling.
_OWN_KEYS = ("from", "to", "id", "lines", "target_lines", "more", "progress", "none_found", "expandable")
_LINES = re.compile(r":[\d,-]++$")
# Rules are compared in pairs, so only this many are. A long one says several things, and cannot be compared.
_MOST_RULES, _LONGEST_RULE = 60, 160
_QUOTED = 70


class Checks(msgspec.Struct, frozen=True):
    """What each check found. `not_actionable` and `ambiguous` are flags for the reader; the others fail a payload."""

    passed: bool
    fits: bool
    missing: tuple[str, ...]
    not_actionable: tuple[str, ...]
    ambiguous: tuple[str, ...]
    invented: tuple[str, ...] = ()


def check(payload: Mapping[str, Any], reports: Sequence[str], fields: Mapping[str, Field], *, fits: bool) -> Checks:
    """Whether a payload holds what is never dropped, invents nothing, can be acted on, and says one thing."""
    reports = [without_codes(report) for report in reports]
    # A heading that is named as left out is not there.
    payload = {name: value for name, value in payload.items() if name != "left_out"}
    missing = tuple(dict.fromkeys(found for report in reports for found in _missing(payload, report, fields)))
    invented = _invented(payload, reports)
    flags = tuple(_not_actionable(payload, fields)), (*_dangling(payload), *_conflicts(payload, fields))
    return Checks(fits and not missing and not invented, fits, missing, *flags, invented)


def _invented(payload: Mapping[str, Any], reports: Sequence[str]) -> tuple[str, ...]:
    """What the gate finds. A path may also be part of a longer word in a report, or stand in parts in a folder tree."""
    sources = [*reports, *(single_spaced(_MARKUP.sub("", report)) for report in reports)]
    found = invented_values(_CODE_HANDLE.sub("", "\n".join(_quoted(payload))), sources)
    listed = {path for report in reports if found for _, path, _ in listed_files(report)}
    return tuple(each for each in found if not (paths(each) and any(each in text for text in (*listed, *reports))))


def _quoted(value: Any) -> Iterator[str]:
    """The strings of a payload that claim to be the report's words."""
    if isinstance(value, Mapping):
        yield from (text for key, each in value.items() if key not in _OWN_KEYS for text in _quoted(each))
    elif isinstance(value, list):
        yield from (text for each in value for text in _quoted(each))
    elif isinstance(value, str):
        yield _LINES.sub("", value) if " " not in value else value


def _elements(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (text for each in value.values() for text in _elements(each))
    else:
        yield from (" ".join(strings(each)) for each in (value if isinstance(value, list) else [value]))


def _missing(payload: Mapping[str, Any], report: str, fields: Mapping[str, Field]) -> Iterator[str]:
    """What is owed and no single element says. Words that are scattered over the payload do not make an item."""
    elements = list(_elements(payload))
    holders: defaultdict[str, set[int]] = defaultdict(set)
    for number, element in enumerate(elements):
        for word in words(element):
            holders[word].add(number)
    everything = single_spaced("\n".join(strings(payload)))
    present = {
        "/".join(parts[n:]) for path in paths(everything) for parts in [path.split("/")] for n in range(len(parts))
    }
    for kind, line, text in _owed(report, fields):
        if kind == "path":
            is_there = text in present or (text.endswith("/") and text.removeprefix("./") in everything)
        elif kind == "command":
            is_there = single_spaced(text) in everything
        else:
            needed = [holders[word] for word in set(words(wording.REASON.sub(" ", _LINK_TARGET.sub("]", text))))]
            found = set.intersection(*sorted(needed, key=len)) if needed else set()
            exact = _EXACT.findall(text)
            is_there = not needed or any(all(each in elements[number] for each in exact) for number in found)
        if not is_there:
            yield f"path {text}" if kind == "path" else f"{kind}, line {line}: {_short(text)}"


def _owed(report: str, fields: Mapping[str, Field]) -> Iterator[tuple[str, int, str]]:
    """Each thing that is never dropped, with its kind and its line."""
    lists = {
        name: each
        for name, each in fields.items()
        if each.keep and each.shape in ("tasks", "rules", "list", "sections")
    }
    titles = Headings((alias, name) for name, each in lists.items() for alias in each.headings)
    finds = {find for each in fields.values() for find in each.finds}
    fence = under = ""
    for number, raw in enumerate(re.split(r"\r\n|\r|\n", report), 1):
        line = _MARKUP.sub("", raw).rstrip()
        if (mark := FENCE.match(line)) and (not fence or mark[1].startswith(fence)):
            fence = "" if fence else mark[1]
            continue
        commands = [line.strip().removeprefix("$ ").rstrip("\\ ")] if fence else wording.CODE_SPAN.findall(line)
        if "checks" in finds and not _HEADING.match(line):
            yield from (("command", number, each) for each in commands if wording.command_purpose(each))
        if fence:
            continue
        yield from (("path", number, path) for path in paths(_LINK_TARGET.sub("]", line)))
        item = _LIST_ITEM.match(line)
        if heading := _HEADING.match(line):
            under = titles.exact(heading[1])
        elif item and (item[2] or "").startswith("[ ]"):
            yield "open task", number, item[3]
        elif (
            item
            and under
            and not (item[1] or item[2] or item[3].startswith("~~") or wording.NOTHING.fullmatch(item[3]))
        ):
            yield under, number, item[3]
        elif "prohibitions" in finds and not line.lstrip().startswith(("|", "<")):
            text = _LABEL.sub("", item[3] if item else line)
            said = (text[start:end] for start, end in sentences(text))
            yield from (
                ("prohibition", number, each) for each in said if each[:1].isupper() and binding(each) == "forbids"
            )
        # A paragraph may open another field, as a bold line does.
        if line and not (heading or item or line[0].isspace()):
            under = ""


def _not_actionable(payload: Mapping[str, Any], fields: Mapping[str, Field]) -> Iterator[str]:
    for name in (name for name, field in fields.items() if field.shape == "tasks"):
        tasks = payload.get(name, ())
        placed = {task["id"] for task in tasks if paths(said := " ".join(strings(list(task.values())))) or "`" in said}
        # A step relies on its task, and a task on its steps.
        placed |= {task.rpartition("/")[0] for task in placed if "/" in task}
        for task in (task for task in tasks if not placed & {task["id"], task["id"].rpartition("/")[0]}):
            if len(words(task.get("action", ""))) < 2:
                yield f"{name} {task['id']} names no action"
            else:
                yield f"{name} {task['id']} names no file: {_short(task['action'])}"


def _dangling(payload: Mapping[str, Any]) -> Iterator[str]:
    for name, value in payload.items():
        for each in value if isinstance(value, list) else [value]:
            # A reason or a detail follows the words that it refers to.
            own = each.get("action") or each.get("constraint") if isinstance(each, dict) else None
            for text in [own] if isinstance(own, str) else strings(each):
                if found := wording.DANGLING.search(text):
                    yield f"{name}: {found[0].strip()!r} refers to something not in the item: {_short(text)}"


def _conflicts(payload: Mapping[str, Any], fields: Mapping[str, Field]) -> Iterator[str]:
    values: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for text in strings(dict(payload)):
        for name, value in assigned_values(text):
            values[name][value] = None
    yield from (
        f"{name} has more than one value: {', '.join(found)}" for name, found in values.items() if len(found) > 1
    )
    names = [name for name, field in fields.items() if {"rules", "prohibitions"} & set(field.finds)]
    listed = [each for name in names if isinstance(payload.get(name), list) for each in payload[name]]
    rules = [each.get("constraint", "") if isinstance(each, dict) else each for each in listed]
    rules = [rule for rule in rules if len(rule) <= _LONGEST_RULE][:_MOST_RULES]
    for number, later in enumerate(rules):
        for earlier in (each for each in rules[:number] if relation(each, later) == "conflict"):
            yield f"two rules disagree: {_short(earlier)} / {_short(later)}"


def _short(text: str) -> str:
    return text if len(text) <= _QUOTED else f"{text[:_QUOTED]}…"
