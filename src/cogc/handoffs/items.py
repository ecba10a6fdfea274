"""Report items, and the record that each shape of field makes of one. A key is filled only from the report's words."""

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from dataclasses import field as attribute
from typing import Any

from cogc.handoffs import wording
from cogc.handoffs.report import ReportBlock
from cogc.handoffs.stages import Field
from cogc.text.paths import line_numbers, paths, references
from cogc.text.strings import one_line
from cogc.text.words import words

Record = dict[str, Any]

# For each shape, the record key that holds an item's details. Other shapes use "details".
DETAILS_KEY = {"rules": "reason", "changes": "changes", "patterns": "pattern"}

# In a `BY_FILE` shape each item is about one file. A field with a `SINGLE` shape holds only one value.
BY_FILE, SINGLE = ("files", "changes", "test_files"), ("command", "percent")

# A column whose name has one of these operations, such as "What to add", describes a change to its row's file.
_EDITS = ("modify", "add", "remove")
# The most words in a verb and its object, and the most characters of a title that is repeated for each file under it.
_LONGEST_ORDER, _LONGEST_TITLE = 8, 120
_NET = re.compile(r"(?<![\w+])\+(\d{1,9})(?:\s?[/,]?\s?[-−](\d{1,9}))?|(?<![\w-])[-−](\d{1,9})(?= lines|\)|$)")
# In "1. Modify: `a.py` - add a check", these match the text before the path and the separator after it.
_BEFORE_PATH = re.compile(r"(?:[\d.]++ )?(?:\w++(?: \w++)?: )?`?")
_AFTER_PATH = re.compile(r"(?::[\d,-]++)?`?(?:$|:? (?:[—–-] )?(?!and |[/&+] ))")


@dataclass(eq=False)
class Sentence:
    """A sentence, a table row or some code. Code that has no text is shown as a handle."""

    text: str
    node: ReportBlock
    # The sentences that it cannot be read without.
    needs: list["Sentence"] = attribute(default_factory=list)
    required: bool = False


@dataclass(eq=False)
class ReportItem:
    """One element of a field. Its first sentence is its own words, and the others are its details."""

    field: str
    node: ReportBlock
    # The name under which the payload shows its section.
    section: str = ""
    # The subheading, or the line that introduces its list, which is needed to understand it.
    context: str = ""
    # The task that it is a step of.
    parent: "ReportItem | None" = None
    # Whether it is never dropped, for example because it is under a heading of a field with `keep`.
    keep: bool = False
    # Whether the transition omits it. Only its required sentences, and those that others refer to, are then shown.
    left_behind: bool = False
    details: list[ReportBlock] = attribute(default_factory=list)
    sentences: list[Sentence] = attribute(default_factory=list)

    @property
    def text(self) -> str:
        return self.sentences[0].text

    @property
    def outermost(self) -> "ReportItem":
        return self.parent.outermost if self.parent else self

    @property
    def required(self) -> bool:
        return any(each.required for each in self.sentences)


def changed_file(sentence: str, node: ReportBlock, fields: Mapping[str, Field]) -> str:
    """The file that a sentence says to change, or "". A table row says so with a column of changes or of actions."""
    for name, cell in node.cells.items():
        is_change = any(wording.operation(word) in _EDITS or word in wording.FIX_LABELS for word in name.split())
        is_action = name in wording.COLUMNS["operation"] and (wording.operation(cell) or wording.is_order(cell))
        is_empty = cell[0].isdigit() or wording.NOTHING.fullmatch(cell) or wording.is_untouched(cell)
        if (is_change or is_action) and not is_empty:
            # A path in a description of the change need not be the file that changes.
            others = " ".join(each for each in node.cells.values() if each is not cell)
            return next(iter(paths(others)), "") or wording.changed_file(cell)
    # In a plan, "Updated a.py" tells what happened, and asks for nothing.
    if sentence.partition(" ")[0].endswith("ed") and any(each.shape == "files" for each in fields.values()):
        return ""
    return wording.changed_file(sentence)


class _Cells:
    """An item's table cells or labelled lines. Cells of a row that no record key takes become the item's details."""

    def __init__(self, item: ReportItem) -> None:
        self.item, self.text = item, item.text
        self.is_row = item.node.kind == "row" and item.text == item.node.text
        self.left = {name: cell for name, cell in item.node.attributes.items() if cell != "[ ]"}

    def take(self, what: str) -> str:
        return next((self.left.pop(name) for name in wording.COLUMNS[what] if name in self.left), "")

    def numbered(self, what: str) -> tuple[str, str]:
        """The item's id and its text. For a table row, the text is the column of the kind `what`, or else the first."""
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
    # Look for the task's file in its label or column, then in its text, then in an instruction that opens its details.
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
    # Keep bare verbs out of the details, since `action` has them: a cell "Modify", "Modify a.py" or "a.py (new)".
    verbs = {name: cell.partition(" — ")[0] for name, cell in cells.left.items()}
    stated = next((name for name, verb in verbs.items() if " " not in verb and wording.operation(verb)), "")
    verb, _, remark = cells.left.pop(stated, "").partition(" — ")
    action = wording.operation(verb) or _operation(cells.item, said or cells.rest())
    is_bare = len(words(said.replace(path, ""))) == 1 and wording.operation(said)
    lines = line_numbers(lines) or lines or line_numbers(cells.text)
    details = cells.rest("" if is_bare else said, remark if cells.is_row else "")
    # A title that may mean to delete or rename the file is given even beside other details, since `action` lacks it.
    if not (details and _operations_in(cells.item.context, 1).isdisjoint(("delete", "rename"))):
        details = "; ".join(filter(None, [_change_above(cells.item), details]))
    return {"path": path, "action": action, "target_lines": lines, "details": details}


def _operation(item: ReportItem, said: str) -> str:
    """The operation on a file, taken from the item's text, else a label on its remark, else the line above its list."""
    label = said.partition(" — ")[0].partition(":")[0]
    named = set() if _change_above(item) else set(_operations_in(item.context, 1))
    if own := wording.operation(item.text) or ("" if " " in label else wording.operation(label)):
        return own
    # "Remove a check" beside a path is a change to the file, whatever its verb.
    return named.pop() if len(named) == 1 else "modify" if wording.operation(said) else ""


@functools.lru_cache
def _operations_in(title: str, span: int) -> frozenset[str]:
    """The operations that a title names, when it is read `span` words at a time. Each file under it asks again."""
    said = title.split()
    return frozenset(wording.operation(" ".join(said[n : n + span])) for n in range(len(said))) - {""}


def _change_above(item: ReportItem) -> str:
    """The title above a file if its verb has an object other than the file, as in "Delete the old flag". Else ""."""
    has_object = _operations_in(item.context, 1) != _operations_in(item.context, _LONGEST_ORDER)
    return one_line(item.context.rstrip(":： "), _LONGEST_TITLE) if has_object else ""


def _change(cells: _Cells) -> Record:
    (path, said), counted = cells.file(), cells.take("net")
    net = _NET.search(counted or cells.text)
    lines = int(net[1] or 0) - int(net[2] or net[3] or 0) if net else _number(counted)
    changes = cells.rest(said) or _change_above(cells.item) or _operation(cells.item, "")
    return {"path": path, "changes": changes, "net_lines": lines}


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
        # A short status cell, such as a tick, only repeats `status`, so it is left out.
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
