"""An item of a report, and the value that its field's shape makes of it. A key is filled only if the report says so."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from cogc.handoffs import wording
from cogc.handoffs.marks import progress
from cogc.handoffs.outline import ReportBlock
from cogc.text.paths import line_numbers, paths, references
from cogc.text.words import words

Record = dict[str, Any]

# The key of a record that the item's details are added to, where that is not "details".
DETAILS_KEY = {"rules": "reason", "changes": "changes", "patterns": "pattern"}

_BOXES = {None: "", False: "[ ] ", True: "[x] "}
_NET = re.compile(r"(?<![\w+])\+(\d{1,9})(?:\s?[/,]?\s?[-−](\d{1,9}))?|(?<![\w-])[-−](\d{1,9})(?= lines|\)|$)")
_WHOLE_NUMBER = re.compile(r"\d{1,9}")
# What may stand before the path that a line is about, and between that path and the remark on it.
_BEFORE_PATH = re.compile(r"(?:[\d.]++ )?(?:\w++(?: \w++)?: )?`?")
_AFTER_PATH = re.compile(r"(?::[\d,-]++)?`?(?:$|:? (?:[—–-] )?(?!and |[/&+] ))")


@dataclass(eq=False)
class Sentence:
    """A sentence, a table row or some code. Code that has no text is shown as a handle."""

    text: str
    node: ReportBlock
    # The sentence of the same item that this one cannot be read without.
    needs: int | None
    required: bool
    # Whether it is the first to get whatever room is left.
    wanted: bool = False


@dataclass(eq=False)
class ReportItem:
    """One element of a field. Its first sentence is its own words, and the others are its details."""

    field: str
    node: ReportBlock
    section: str
    # The lead-in line or lesser heading that qualifies it.
    context: str
    # The task that it is a step of.
    parent: "ReportItem | None"
    sentences: list[Sentence]

    @property
    def text(self) -> str:
        return self.sentences[0].text

    @property
    def is_step(self) -> bool:
        return self.parent is not None and self.parent.node.kind == "heading"

    @property
    def required(self) -> bool:
        return any(each.required for each in self.sentences)


class _Cells:
    """An item's columns or labelled lines. What a shape does not take of a row is left for its details."""

    def __init__(self, item: ReportItem) -> None:
        self.item, self.text = item, item.text
        self.is_row = item.node.kind == "row" and item.text == item.node.text
        cells = {} if item.node.kind == "code" else item.node.attributes
        self.left = {name: cell for name, cell in cells.items() if cell != "[ ]"}

    def take(self, what: str) -> str:
        return next((self.left.pop(name) for name in wording.COLUMNS[what] if name in self.left), "")

    def numbered(self, what: str) -> tuple[str, str]:
        """The item's id and its own words. In a row, those are the column of this name, or else the first."""
        name = self.take("id")
        text = (self.take(what) or self.left.pop(next(iter(self.left), ""), "")) if self.is_row else self.text
        found = None if name else wording.NUMBERING.match(text)
        return (found[1], text[found.end() :]) if found else (name, text)

    def file(self) -> tuple[str, str]:
        """The path that the item is about, and what it says besides."""
        text = self.text
        if self.is_row:
            self.left.pop("#", None)
            text = self.left.pop(next((name for name, cell in self.left.items() if paths(cell)), ""), text)
        elif not paths(text):
            return next(iter(paths(self.take("file"))), ""), re.sub(r"^[\d.]++ ", "", text)
        path = next(iter(paths(text)), "")
        before, _, after = text.partition(path) if path else (text, "", "")
        joint = _AFTER_PATH.match(after)
        return path, after[joint.end() :] if joint and _BEFORE_PATH.fullmatch(before) else text

    def rest(self, *said: str) -> str:
        cells = self.left.items() if self.is_row else ()
        row = "; ".join(cell if len(cells) == 1 and not any(said) else f"{name}: {cell}" for name, cell in cells)
        return "; ".join(filter(None, (*said, row)))


def _task(cells: _Cells) -> Record:
    item, place, lines = cells.item, cells.take("file"), cells.take("lines")
    name, action = cells.numbered("action")
    stated = [(place, path) for path in paths(place)[:1] if cells.is_row or len(paths(place)) == 1]
    source, path = next(
        (each for each in (*stated, (action, wording.target_file(action))) if each[1]), _file_below(item)
    )
    attached = next((at for found, at in references(source) if found == path), "")
    lines = line_numbers(lines) or lines or attached or line_numbers(source if len(paths(source)) == 1 else "")
    is_grouped = item.node.done is None and item.context and item.context not in item.section
    group = f"({item.context.rstrip(':')})" if is_grouped else ""
    others = place if cells.is_row and len(paths(place)) != 1 else ""
    record = {"id": name, "action": action, "file": path, "lines": lines, "details": cells.rest(group, others)}
    return record | {"progress": progress(item.node) if item.node.kind == "heading" else ""}


def _file_below(task: ReportItem) -> tuple[str, str]:
    """The sentence under a task that names its file, and that file. It must be the first and only one to change."""
    texts = [node.text for node in task.node.walk() if node.kind != "code"]
    changed = {path: text for text in reversed(texts) if (path := wording.changed_file(text))}
    order = next((each.text for each in task.sentences[1:] if wording.is_order(each.text)), "")
    path = wording.target_file(order) or next(iter(changed), "")
    is_first = paths("\n".join(texts))[:1] == [path] and set(changed) <= {path}
    has_parts = any(child.kind == "heading" for child in task.node.children)
    return (changed.get(path, order), path) if is_first and not has_parts else ("", "")


def _rule(cells: _Cells) -> Record:
    reason = cells.take("reason") if cells.is_row else ""
    name, constraint = cells.numbered("constraint")
    if not reason and (split := wording.REASON.search(constraint)) and "(" not in constraint[: split.start()]:
        constraint, reason = constraint[: split.start()], constraint[split.end() :]
    return {"id": name, "constraint": _in_context(cells.item, constraint), "reason": cells.rest(reason)}


def _file(cells: _Cells) -> Record:
    (path, said), lines = cells.file(), cells.take("lines")
    names = (name for name in wording.COLUMNS["operation"] if wording.operation(cells.left.get(name, "")))
    stated = cells.left.pop(next(names, ""), "")
    action = wording.operation(stated) or _operation(cells.item, said or cells.rest())
    # Nothing is left to say of "Modify a.py" or "a.py (new)".
    is_bare = len(words(said.replace(path, ""))) == 1 and wording.operation(said)
    said = "" if is_bare else said
    return {
        "path": path,
        "action": action,
        "target_lines": line_numbers(lines) or lines or line_numbers(cells.text),
        "details": cells.rest(said, stated if " " in stated else ""),
    }


def _operation(item: ReportItem, said: str) -> str:
    """What is done to a file, by the item's own words, or else by the heading or line that it stands under."""
    if own := wording.operation(item.text):
        return own
    if re.match(r"\w++(?: file)? ?[—–:(-]", said) and (own := wording.operation(said)):
        return own
    named = {wording.operation(word) for word in item.context.split()} - {""}
    # "Remove a check" beside a path is a change to the file, whatever its verb.
    return named.pop() if len(named) == 1 else "modify" if wording.operation(said) or wording.changed_file(said) else ""


def _change(cells: _Cells) -> Record:
    (path, said), counted = cells.file(), cells.take("net")
    net = _NET.search(counted or cells.text)
    lines = int(net[1] or 0) - int(net[2] or net[3] or 0) if net else _number(counted)
    return {"path": path, "changes": cells.rest(said) or _operation(cells.item, ""), "net_lines": lines}


def _test_file(cells: _Cells) -> Record:
    path, said = cells.file()
    record: Record = {"file": path}
    for name, pattern in wording.TEST_COUNTS.items():
        found = pattern.search(cells.text)
        record[name] = _number(cells.take(name) or (found[found.lastindex or 1] if found else ""))
    if record["failing"] == "" and record["tests"] == record["passing"] != "":
        record["failing"] = 0
    return record | {"details": cells.rest(said)}


def _pattern(cells: _Cells) -> Record:
    is_shown = wording.EXAMPLE.search(cells.text) or line_numbers(cells.text)
    said = cells.take("example") or cells.take("file") or (cells.text if is_shown else "")
    path, lines = next(references(said), ("", "")) if len(paths(said)) == 1 else ("", "")
    return {"pattern": _in_context(cells.item, cells.text), "example_file": f"{path}:{lines}" if lines else path}


def _checked(cells: _Cells) -> Record:
    cell, done = cells.take("status"), cells.item.node.done
    status = next((name for name, mark in wording.STATUSES.items() if mark.search(cell or cells.text)), cell)
    return {
        "item": "; ".join(cells.left.values()) if cells.is_row else cells.text.strip("✅✓✔❌✗✘ "),
        "status": (status or "unstated") if done is None else "pass" if done else "open",
        # A mark alone says no more than the status does.
        "details": cell if len(cell.split()) > 2 else "",
    }


def _number(text: str) -> int | str:
    return int(text) if _WHOLE_NUMBER.fullmatch(text) else text


def _in_context(item: ReportItem, text: str) -> str:
    context = item.context.rstrip(":： ")
    return f"{context}: {text}" if context and context not in text else text


_RECORDS: Mapping[str, Callable[[_Cells], Record]] = {
    "tasks": _task,
    "rules": _rule,
    "files": _file,
    "changes": _change,
    "test_files": _test_file,
    "patterns": _pattern,
    "checklist": _checked,
}


def shaped(item: ReportItem, shape: str) -> Any:
    """A record, a number or a string for an item's own words, without its details."""
    text = item.text
    if shape in _RECORDS:
        return _RECORDS[shape](_Cells(item))
    if shape == "percent":
        return wording.percent(text)
    if shape == "command":
        return span[1] if item.node.kind != "code" and (span := wording.CODE_SPAN.search(text)) else text
    if shape == "text":
        return span[1] if (span := wording.CODE_SPAN.fullmatch(text)) else text
    return _BOXES[item.node.done] + (_in_context(item, text) if shape == "list" else text)
