"""An item of a report, and the value that its field's shape makes of it. A key is filled only if the report says so."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from cogc.handoffs import wording
from cogc.handoffs.report import ReportBlock
from cogc.text.paths import line_numbers, paths, references
from cogc.text.words import words

Record = dict[str, Any]

# The key of a record that the item's details are added to, where that is not "details".
DETAILS_KEY = {"rules": "reason", "changes": "changes", "patterns": "pattern"}

# In these shapes each item is about one file, and in these a field holds one value.
BY_FILE, SINGLE = ("files", "changes", "test_files"), ("command", "percent")

_NET = re.compile(r"(?<![\w+])\+(\d{1,9})(?:\s?[/,]?\s?[-−](\d{1,9}))?|(?<![\w-])[-−](\d{1,9})(?= lines|\)|$)")
# What may stand before the path that a line is about, and between that path and the remark on it.
_BEFORE_PATH = re.compile(r"(?:[\d.]++ )?(?:\w++(?: \w++)?: )?`?")
_AFTER_PATH = re.compile(r"(?::[\d,-]++)?`?(?:$|:? (?:[—–-] )?(?!and |[/&+] ))")


@dataclass(eq=False)
class Sentence:
    """A sentence, a table row or some code. Code that has no text is shown as a handle."""

    text: str
    node: ReportBlock
    # The sentences that it cannot be read without.
    needs: list["Sentence"] = field(default_factory=list)
    required: bool = False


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
    # If so, only its required sentences are shown, and those that another refers to.
    left_behind: bool = False

    @property
    def text(self) -> str:
        return self.sentences[0].text

    @property
    def required(self) -> bool:
        return any(each.required for each in self.sentences)


class _Cells:
    """An item's columns or labelled lines. What a shape does not take of a row is left for its details."""

    def __init__(self, item: ReportItem) -> None:
        self.item, self.text = item, item.text
        self.is_row = item.node.kind == "row" and item.text == item.node.text
        self.left = {name: cell for name, cell in item.node.attributes.items() if cell != "[ ]"}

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
            return next(iter(paths(self.take("file"))), ""), text.lstrip("0123456789.").lstrip()
        path = next(iter(paths(text)), "")
        before, _, after = text.partition(path) if path else (text, "", "")
        joint = _AFTER_PATH.match(after)
        return path, after[joint.end() :] if joint and _BEFORE_PATH.fullmatch(before) else text

    def rest(self, *said: str) -> str:
        cells = self.left.items() if self.is_row else ()
        row = "; ".join(cell if len(cells) == 1 and not any(said) else f"{name}: {cell}" for name, cell in cells)
        return "; ".join(filter(None, (*said, row)))


def _task(cells: _Cells) -> Record:
    item, location, lines = cells.item, cells.take("file"), cells.take("lines")
    name, action = cells.numbered("action")
    # The task's file is the one in its label or column, in its own words, or in the order that opens its details.
    stated = paths(location)[:1] if cells.is_row or len(paths(location)) == 1 else []
    opening = next((each.text for each in item.sentences[1:2] if wording.is_order(each.text)), "")
    named = [(location, "".join(stated)), *((text, wording.target_file(text)) for text in (action, opening))]
    source, path = next((each for each in named if each[1]), ("", ""))
    attached = next((at for found, at in references(source) if found == path), "")
    lines = line_numbers(lines) or lines or attached or line_numbers(source if len(paths(source)) == 1 else "")
    group = f"({item.context.rstrip(':')})" if item.context and item.context not in item.section else ""
    others = location if cells.is_row and len(paths(location)) != 1 else ""
    record = {"id": name, "action": action, "file": path, "lines": lines, "details": cells.rest(group, others)}
    return record | {"progress": progress(item.node) if item.node.kind == "heading" else ""}


def progress(*nodes: ReportBlock) -> str:
    """How many checkboxes under these are ticked. Without it, work that has been done reads like work to do."""
    boxes = [each.done for node in nodes for each in node.walk() if each.done is not None]
    if not any(boxes):
        return ""
    return f"{'all' if all(boxes) else f'{sum(boxes)} of'} {len(boxes)} checkboxes are already ticked"


def _rule(cells: _Cells) -> Record:
    reason = cells.take("reason") if cells.is_row else ""
    name, constraint = cells.numbered("constraint")
    if not reason and (split := wording.REASON.search(constraint)) and "(" not in constraint[: split.start()]:
        constraint, reason = constraint[: split.start()], constraint[split.end() :]
    return {"id": name, "constraint": in_context(cells.item, constraint), "reason": cells.rest(reason)}


def _file(cells: _Cells) -> Record:
    (path, said), lines = cells.file(), cells.take("lines")
    # A column's "Modify" says no more than the action does, nor does the rest of "Modify a.py" or "a.py (new)".
    verbs = {name: cell.partition(" — ")[0] for name, cell in cells.left.items()}
    stated = next((name for name, verb in verbs.items() if " " not in verb and wording.operation(verb)), "")
    verb, _, remark = cells.left.pop(stated, "").partition(" — ")
    action = wording.operation(verb) or _operation(cells.item, said or cells.rest())
    is_bare = len(words(said.replace(path, ""))) == 1 and wording.operation(said)
    lines = line_numbers(lines) or lines or line_numbers(cells.text)
    details = cells.rest("" if is_bare else said, remark if cells.is_row else "")
    return {"path": path, "action": action, "target_lines": lines, "details": details}


def _operation(item: ReportItem, said: str) -> str:
    """What is done to a file: by the item's own words, a label on its remark, or the line that it stands under."""
    label = said.partition(" — ")[0].partition(":")[0]
    named = {wording.operation(word) for word in item.context.split()} - {""}
    if own := wording.operation(item.text) or ("" if " " in label else wording.operation(label)):
        return own
    # "Remove a check" beside a path is a change to the file, whatever its verb.
    return named.pop() if len(named) == 1 else "modify" if wording.operation(said) else ""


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
    said = cells.take("example") or cells.take("file") or (cells.text if line_numbers(cells.text) else "")
    path, lines = next(references(said), ("", "")) if len(paths(said)) == 1 else ("", "")
    return {"pattern": in_context(cells.item, cells.text), "example_file": f"{path}:{lines}" if lines else path}


def _checked(cells: _Cells) -> Record:
    cell, done = cells.take("status"), cells.item.node.done
    status = wording.status(cell or cells.text) or cell
    return {
        "item": "; ".join(cells.left.values()) if cells.is_row else cells.text.strip("✅✓✔❌✗✘ "),
        "status": (status or "unstated") if done is None else "pass" if done else "open",
        # A mark alone says no more than the status does.
        "details": cell if len(cell.split()) > 2 else "",
    }


def _number(text: str) -> int | str:
    return int(text) if text.isdecimal() and len(text) < 10 else text


def in_context(item: ReportItem, text: str) -> str:
    context = item.context.rstrip(":： ")
    return f"{context}: {text}" if context and context not in text else text


RECORDS: Mapping[str, Callable[[_Cells], Record]] = {
    "tasks": _task,
    "rules": _rule,
    "files": _file,
    "changes": _change,
    "test_files": _test_file,
    "patterns": _pattern,
    "checklist": _checked,
}


def shaped(item: ReportItem, shape: str) -> Any:
    """A record, a number or a command for an item's own words, without its details. None for a shape of strings."""
    if shape in RECORDS:
        return RECORDS[shape](_Cells(item))
    if shape == "percent":
        return wording.percent(item.text)
    if shape == "command":
        return span[1] if item.node.kind != "code" and (span := wording.CODE_SPAN.search(item.text)) else item.text
    return None
