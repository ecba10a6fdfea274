"""The checks of a finished payload. They read the reports again, so that a fault in routing cannot hide itself."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from cogc.compiler.gate import invented_values
from cogc.handoffs import wording
from cogc.handoffs.items import SINGLE
from cogc.handoffs.payload import strings
from cogc.handoffs.stages import Field, Headings, finders
from cogc.language.statements import binding
from cogc.language.statements.relations import relation
from cogc.readers.markdown import ITEM_MARK, Block, outline
from cogc.text.paths import listed_files, paths
from cogc.text.sentences import sentences
from cogc.text.strings import single_spaced
from cogc.text.terminal import without_codes
from cogc.text.words import words

_MARKUP = re.compile(r"<!--[^<>]*+>|(?<![/*])\*\*(?![/*]|(?<=\w\*\*)\w)")
_LINK_TARGET = re.compile(r"\]\([^()\s]*+\)")
# HTML tags and command-line flags. They are compared literally, since splitting into words drops their punctuation.
_EXACT = re.compile(r"</?[a-z]\w*+>(?= *+\w)|(?<![\w-])--[a-z][\w-]*+")
_CODE_HANDLE = re.compile(r"\[code: [\w:@-]++\]")
# A name from code that is set to a number or a truth value, as in "`max_retries` is 5".
_ASSIGNMENT = re.compile(r"\b(?=\w*?(?:[a-z][A-Z]|\w_\w))(\w++)`?(?: ?[=:] ?| is )`?(\d++(?:\.\d++)?|true|false)\b")
_LISTS = ("tasks", "rules", "list", "sections")
# The values of these keys are made by cogc and not quoted from a report, so the check for invented values skips them.
_OWN_KEYS = ("from", "to", "id", "lines", "target_lines", "more", "progress", "expandable")
# The search for rules that disagree compares every pair, so it takes only the first this many.
_MOST_RULES = 60
# In characters. `_conflicts` skips a longer rule, which usually says several things, and `_absent` skips longer code.
_LONGEST_RULE = 160
_LONGEST_QUOTE = 70


class Checks(msgspec.Struct, frozen=True):
    """What each check found. `not_actionable` and `ambiguous` are flags for the reader; the others fail a payload."""

    passed: bool
    fits: bool
    missing: tuple[str, ...]
    not_actionable: tuple[str, ...]
    ambiguous: tuple[str, ...]
    invented: tuple[str, ...] = ()


def check(
    payload: Mapping[str, Any],
    reports: Sequence[str],
    fields: Mapping[str, Field],
    *,
    fits: bool,
    needs: Sequence[str] = (),
) -> Checks:
    """Whether a payload holds what is never dropped and what it refers to, invents nothing, and can be acted on."""
    reports = [without_codes(report) for report in reports]
    # `left_out` lists the headings of dropped sections, which must not count as present.
    shown = {name: value for name, value in payload.items() if name != "left_out"}
    held = _Held(shown)
    missing = [found for report in reports for found in _missing(held, report, fields)]
    if lacks_needs(payload, needs):
        missing.append(f"any of {', '.join(needs)}: none was recognised, and part of the report was left out")
    invented = _invented(shown, reports)
    flags = tuple(_not_actionable(shown, fields)), (*_dangling(shown), *_two_values(shown), *_conflicts(shown, fields))
    return Checks(fits and not missing and not invented, fits, tuple(dict.fromkeys(missing)), *flags, invented)


def lacks_needs(payload: Mapping[str, Any], needs: Sequence[str]) -> bool:
    """Whether a payload has none of these fields and leaves out a section, which may be the one that is needed."""
    is_cut = "sections" in payload.get("left_out", ())
    return bool(needs) and is_cut and not any(name.partition(".")[0] in payload for name in needs)


def _invented(payload: Mapping[str, Any], reports: Sequence[str]) -> tuple[str, ...]:
    """The payload's values that are in no report. A path is accepted inside a longer word, or from a folder tree."""
    sources = [*reports, *(single_spaced(_MARKUP.sub("", report)) for report in reports)]
    found = invented_values(_CODE_HANDLE.sub("", "\n".join(_quoted(payload))), sources)
    listed = {path for report in reports if found for _, path, _ in listed_files(report)}
    return tuple(each for each in found if not (paths(each) and any(each in text for text in (*listed, *reports))))


def _quoted(value: Any) -> Iterator[str]:
    """The strings of a payload that should be quoted from a report, as opposed to those that cogc makes."""
    if isinstance(value, Mapping):
        yield from (text for key, each in value.items() if key not in _OWN_KEYS for text in _quoted(each))
    elif isinstance(value, list):
        yield from (text for each in value for text in _quoted(each))
    elif isinstance(value, str):
        yield value.partition(":")[0] if " " not in value and paths(value) else value


def _elements(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (text for each in value.values() for text in _elements(each))
    else:
        yield from (" ".join(strings(each)) for each in (value if isinstance(value, list) else [value]))


class _Held:
    """What a payload holds, indexed for the checks."""

    def __init__(self, payload: Mapping[str, Any]) -> None:
        self.elements = list(_elements(payload))
        self.holders: defaultdict[str, set[int]] = defaultdict(set)
        for number, element in enumerate(self.elements):
            for word in words(element):
                self.holders[word].add(number)
        self.text = single_spaced("\n".join(strings(payload)))
        split = [path.split("/") for path in paths(self.text)]
        self.paths = {"/".join(parts[n:]) for parts in split for n in range(len(parts))}
        self.phrases = {phrase for element in self.elements for phrase in wording.phrases(element)}

    def says(self, text: str) -> bool:
        """Whether a single item of the payload has all of a text's words. Words spread over several do not count."""
        needed = [self.holders[word] for word in set(words(wording.REASON.sub(" ", text)))]
        found = set.intersection(*sorted(needed, key=len)) if needed else set()
        return not needed or any(all(each in self.elements[n] for each in _EXACT.findall(text)) for n in found)

    def has_part_of(self, block: str) -> bool:
        """Whether the payload has a sentence, a cell or the file of a block. A finished task counts as present."""
        text = block[item.end() :] if (item := ITEM_MARK.match(block)) else block
        if any(text.lstrip("`| ").startswith(path) and self.has_path(path) for path in paths(text)[:1]):
            return True
        parts = (text[start:end].split("|") for start, end in sentences(text))
        return text.lower().startswith(("[x]", "~~")) or any(
            words(each) and self.says(each) for cells in parts for each in cells
        )

    def has_path(self, path: str) -> bool:
        return path in self.paths or (path.endswith("/") and path.removeprefix("./") in self.text)


def _missing(held: _Held, report: str, fields: Mapping[str, Field]) -> Iterator[str]:
    """Describe each thing that the payload lacks although it is required, or although the payload refers to it."""
    aliases = Headings((alias, name) for name, field in fields.items() for alias in field.headings)
    finds = finders(fields)
    blocks, line, at = outline(report), 1, 0
    texts = [_LINK_TARGET.sub("]", _MARKUP.sub("", report[block.start : block.end])) for block in blocks]
    titles = [text.strip("# ") if block.level else "" for block, text in zip(blocks, texts, strict=True)]
    referred_to = {number for phrase, number in wording.heading_references(titles).items() if phrase in held.phrases}
    absent = _absent(held, blocks, texts)
    # For each heading, the name of its field if that is a list whose items are never dropped, and else "".
    kept_lists: dict[int | None, str] = {}
    for number, (block, text, title) in enumerate(zip(blocks, texts, titles, strict=True)):
        line, at = line + report.count("\n", at, block.start), block.start
        if title:
            name = aliases.exact(title) or ""
            is_kept = name and fields[name].keep and fields[name].shape not in SINGLE
            kept_lists[number] = name if is_kept and fields[name].shape in _LISTS else ""
            # A heading can itself be an item. A short one ("Option B") does not count: a reference has its words too.
            is_item = (wording.NUMBERING.match(title) or len(words(title)) > 2) and held.says(title)
            if (is_kept or number in referred_to) and number in absent and not is_item:
                yield f"section{'' if is_kept else ' that the payload refers to'}, line {line}: {_short(title)}"
        elif "checks" in finds:
            spans = text.split("\n") if block.kind == "code" else wording.CODE_SPAN.findall(text)
            for command in filter(wording.command_purpose, (single_spaced(each).strip("$\\ ") for each in spans)):
                if command not in held.text:
                    yield f"command, line {line}: {_short(command)}"
        if block.kind != "code":
            yield from (f"path {path}" for path in paths(text) if not held.has_path(path))
        if block.kind in ("item", "paragraph"):
            owed = _owed(text, kept_lists.get(block.parent, ""), "prohibitions" in finds)
            yield from (f"{kind}, line {line}: {_short(each)}" for kind, each in owed if not held.says(each))


def _absent(held: _Held, blocks: Sequence[Block], texts: Sequence[str]) -> set[int | None]:
    """The indices of blocks that have text, in themselves or their children, of which the payload shows nothing."""
    shown: dict[int | None, bool] = {}
    for number, block in reversed(list(enumerate(blocks))):
        # Skip long code, which may be shown as a handle, and lines ending in a colon, which may only introduce a list.
        is_text = len(texts[number]) <= _LONGEST_RULE if block.kind == "code" else not texts[number].endswith(":")
        if is_text and block.kind not in ("heading", "header", "rule") and not shown.get(number):
            shown[number] = held.has_part_of(texts[number])
        if block.kind == "heading" and held.says(texts[number]):
            shown[block.parent] = True
        elif number in shown:
            shown[block.parent] = shown.get(block.parent) or shown[number]
    return {number for number, is_shown in shown.items() if not is_shown}


def _owed(block: str, kept_list: str, has_prohibitions: bool) -> Iterator[tuple[str, str]]:
    """The parts of a paragraph or an item that the payload must have, each with the name of its kind."""
    item = ITEM_MARK.match(block)
    text = single_spaced((block[item.end() :] if item else block).partition("\n<")[0])
    if item and text.startswith("[ ]"):
        yield "open task", text.removeprefix("[ ]").strip()
    elif item and kept_list and not text.startswith(("[", "~~")):
        yield kept_list, text
    elif has_prohibitions and not text.startswith("<"):
        said = (text[start:end] for start, end in sentences(text))
        yield from (("prohibition", each) for each in said if each[:1].isupper() and binding(each) == "forbids")


def _not_actionable(payload: Mapping[str, Any], fields: Mapping[str, Field]) -> Iterator[str]:
    for name in (name for name, field in fields.items() if field.shape == "tasks"):
        tasks = payload.get(name, ())
        placed = {task["id"] for task in tasks if paths(said := " ".join(strings(list(task.values())))) or "`" in said}
        # If a task names a file or code, that counts for its steps too, and a step's counts for its task.
        placed |= {task.rpartition("/")[0] for task in placed if "/" in task}
        for task in (task for task in tasks if not placed & {task["id"], task["id"].rpartition("/")[0]}):
            if len(words(task.get("action", ""))) < 2:
                yield f"{name} {task['id']} names no action"
            else:
                yield f"{name} {task['id']} names no file: {_short(task['action'])}"


def _dangling(payload: Mapping[str, Any]) -> Iterator[str]:
    for name, value in payload.items():
        for each in value if isinstance(value, list) else [value]:
            # Check only the action or constraint, since an "it" in a reason or a detail can refer back to those.
            own = each.get("action") or each.get("constraint") if isinstance(each, dict) else None
            for text in [own] if isinstance(own, str) else strings(each):
                if found := wording.DANGLING.search(text):
                    yield f"{name}: {found[0].strip()!r} refers to something not in the item: {_short(text)}"


def _two_values(payload: Mapping[str, Any]) -> Iterator[str]:
    values: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for name, value in _ASSIGNMENT.findall("\n".join(strings(payload))):
        values[name][value] = None
    return (f"{name} has more than one value: {', '.join(found)}" for name, found in values.items() if len(found) > 1)


def _conflicts(payload: Mapping[str, Any], fields: Mapping[str, Field]) -> Iterator[str]:
    names = [name for name, field in fields.items() if {"rules", "prohibitions"} & set(field.finds)]
    listed = [each for name in names if isinstance(payload.get(name), list) for each in payload[name]]
    rules = [each.get("constraint", "") if isinstance(each, dict) else each for each in listed]
    rules = [rule for rule in rules if len(rule) <= _LONGEST_RULE][:_MOST_RULES]
    for number, later in enumerate(rules):
        for earlier in (each for each in rules[:number] if relation(each, later) == "conflict"):
            yield f"two rules disagree: {_short(earlier)} / {_short(later)}"


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
