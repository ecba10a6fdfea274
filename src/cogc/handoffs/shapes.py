"""An item as the value that its field's shape calls for. Every string is the report's own words."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from cogc.handoffs import cues
from cogc.handoffs.items import LONGEST_GROUP, ReportItem, attributes, unnumbered
from cogc.handoffs.outline import Node
from cogc.text.paths import line_numbers, paths, references
from cogc.text.words import words

# The names that reports give to a table's column, or to a labelled line under an item.
_COLUMNS = {
    "id": ("id", "#", "no", "no.", "step"),
    "action": ("action", "task", "work item", "what", "change", "description", "item", "requirement"),
    "file": ("file", "path", "files", "file path", "location", "where", "test file"),
    "example": ("example", "example file", "reference"),
    "lines": ("lines", "line", "target lines", "line range"),
    "constraint": ("constraint", "rule", "must not", "do not", "don't", "description"),
    "reason": ("reason", "why", "rationale", "because"),
    "operation": ("action", "operation", "type", "change type", "status"),
    "net": ("net lines", "net", "lines changed", "+/-", "delta", "loc"),
    "status": ("status", "result", "state", "met", "done", "verified"),
    "tests": ("tests", "count", "total", "cases", "test count"),
    "passing": ("passing", "passed", "pass", "✅", "✓"),
    "failing": ("failing", "failed", "fail", "❌", "✗"),
}
_PLAIN_LABELS = ("details", "changes", "reason", "why")
_ID = re.compile(
    r"\[?((?:Task|Step|Phase|Milestone) \d[\w.]*?|"
    r"[A-Z]\d{3}|[A-Z]{1,6}-?\d{1,4}[a-z]?(?=[\]:.)]| [A-Z\[—–-])|\d++(?:\.\d++)++|\d++(?=[.)]))"
    r"\]?(?:[:.)]|\s[—–-])?\s++(?=\S)"
)
_REASON = re.compile(r",? because |\s[—–]\s|\s--?\s|[ (]++(?:[Rr]eason|[Ww]hy): ")
_NET = re.compile(r"(?<![\w+])\+(\d{1,9})(?:\s?[/,]?\s?[-−](\d{1,9}))?|(?<![\w-])[-−](\d{1,9})(?= lines|\)|$)")
_COUNTS = {
    "tests": re.compile(r"(?<!\d)(\d{1,9}) (?:new |unit |integration )?(?:tests?|cases?|specs?)\b|\d/(\d{1,9}) pass"),
    "passing": re.compile(r"(?<![\d/])(\d{1,9})(?:/\d++)? (?:tests? )?pass"),
    "failing": re.compile(r"(?<!\d)(\d{1,9}) (?:tests? )?fail"),
}
_STATUS = (
    ("fail", re.compile(r"[❌✗✘]|\b(?:FAIL(?:ED)?|NOT MET)\b|^(?i:no|fail(?:ed)?|not met)$")),
    ("partial", re.compile(r"⚠|\bPARTIAL\b")),
    ("pass", re.compile(r"[✅✓✔]|\b(?:PASS(?:ED)?|DONE|MET)\b|^(?i:yes|pass(?:ed)?|done|met|ok)$")),
)
_MARKED_ACTION = re.compile(
    r"[(\[](?i:(new|created?|modif(?:y|ied)|deleted?|renamed?)(?: file)?)[)\]]|\b(NEW|MODIFIED)\b"
)
_BOXES = {None: "", False: "[ ] ", True: "[x] "}
_ANOTHER_FILE = re.compile(r"`?(?:,| /| and| &| \+) `?[\w./-]++")
_SEPARATORS = " :—–-,;"
_WHOLE_NUMBER = re.compile(r"\d{1,9}")


class _Facts:
    """An item's attributes. What a shape does not take of a row is left for its details."""

    def __init__(self, item: ReportItem) -> None:
        self.item = item
        self.rest = dict(attributes(item.node)) if item.node.kind != "code" else {}
        self.is_row = item.node.kind == "row" and item.text == item.node.text

    def take(self, what: str) -> str:
        return next((self.rest.pop(name) for name in _COLUMNS[what] if name in self.rest), "")

    def own_words(self, what: str) -> str:
        """The text, or for a row the column of that name, else the first one left."""
        if not self.is_row:
            return self.item.text
        return self.take(what) or (self.rest.pop(next(iter(self.rest))) if self.rest else "")

    def remainder(self) -> str:
        if not self.is_row:
            return ""
        return "; ".join(text if len(self.rest) == 1 else f"{name}: {text}" for name, text in self.rest.items())

    def about_file(self) -> tuple[str, str]:
        """The path that the item is about, and what it says besides."""
        if self.is_row:
            self.rest.pop("#", None)
            name = next((name for name, cell in self.rest.items() if paths(cell)), None)
            text = self.rest.pop(name) if name else self.item.text
        elif paths(self.item.text):
            text = unnumbered(self.item.text)
        else:
            return next(iter(paths(self.take("file"))), ""), unnumbered(self.item.text)
        path, lines = next(references(text), ("", ""))
        before, _, after = text.partition(path) if path else ("", "", text)
        another = _ANOTHER_FILE.match(after)
        is_subject = len(before.split()) <= 2 and (not before.strip("` ") or before.rstrip("` ").endswith(":"))
        if not is_subject or (another and paths(another[0])):
            return path, text
        return path, after.removeprefix(f":{lines}").removeprefix("`").lstrip(_SEPARATORS)


def _task(facts: _Facts) -> dict[str, Any]:
    item = facts.item
    # A column of empty boxes says only that these are tasks.
    if item.node.done is False:
        facts.rest = {name: cell for name, cell in facts.rest.items() if cell != "[ ]"}
    name, place, lines = facts.take("id"), facts.take("file"), facts.take("lines")
    action = facts.own_words("action")
    if not name and (numbered := _ID.match(action)):
        name, action = numbered[1], action[numbered.end() :]
    said = [place, action, *(cues.without_commands(node.text) for node, _ in item.details if node.kind != "code")]
    where = next((text for text in said if paths(text)), "")
    path, attached = next(references(where), (place, ""))
    lines = line_numbers(lines) or lines or attached or line_numbers(where if len(paths(where)) == 1 else action)
    more = place if len(paths(place)) > 1 else ""
    is_grouped = item.node.done is None and item.node.kind == "item" and len(item.context.split()) <= LONGEST_GROUP
    group = f"({item.context.rstrip(':')})" if item.context and is_grouped else ""
    return {
        "id": name,
        "action": action,
        "file": path,
        "lines": lines,
        "details": " ".join(filter(None, (group, more, facts.remainder()))),
    }


def _rule(facts: _Facts) -> dict[str, Any]:
    name, reason = facts.take("id"), facts.take("reason") if facts.is_row else ""
    constraint = facts.own_words("constraint")
    if not name and (numbered := _ID.match(constraint)):
        name, constraint = numbered[1], constraint[numbered.end() :]
    split = _REASON.search(constraint)
    # The half before the dash must be the rule itself, not a label for it.
    is_reason = split and not reason and not cues.sentence_cue(constraint[split.end() :])
    if split and is_reason and constraint.count("(", 0, split.start()) == constraint.count(")", 0, split.start()):
        constraint, reason = constraint[: split.start()], constraint[split.end() :]
    return {"id": name, "constraint": constraint, "reason": f"{reason} {facts.remainder()}".strip()}


def _file(facts: _Facts) -> dict[str, Any]:
    item = facts.item
    path, said = facts.about_file()
    lines = facts.take("lines")
    column = next((name for name in _COLUMNS["operation"] if cues.file_action(facts.rest.get(name, ""))), "")
    stated = facts.rest.pop(column, "")
    if len(stated.split()) > 1:
        said = f"{said} {stated}".strip()
    return {
        "path": path,
        "action": cues.file_action(stated) or _operation(item, said),
        "target_lines": line_numbers(lines) or lines or line_numbers(item.text),
        "details": f"{said} {facts.remainder()}".strip(),
    }


def _operation(item: ReportItem, said: str) -> str:
    """What is done to a file, by the item's own words, else by the heading or line that it stands under."""
    marked = _MARKED_ACTION.search(item.text)
    if own := cues.file_action(marked[1] or marked[2] if marked else item.text):
        return own
    named = {cues.file_action(word) for word in item.context.split()} - {""}
    # "Add a check" beside a path is a change to the file, whatever its verb.
    return named.pop() if len(named) == 1 else "modify" if cues.file_action(said) else ""


def _change(facts: _Facts) -> dict[str, Any]:
    path, said = facts.about_file()
    counted = facts.take("net")
    net = _NET.search(counted or facts.item.text)
    lines = (
        int(net[1] or 0) - int(net[2] or net[3] or 0)
        if net
        else int(counted)
        if _WHOLE_NUMBER.fullmatch(counted)
        else ""
    )
    return {
        "path": path,
        "changes": f"{said} {facts.remainder()}".strip() or _operation(facts.item, ""),
        "net_lines": lines,
    }


def _test_file(facts: _Facts) -> dict[str, Any]:
    path, said = facts.about_file()
    counts: dict[str, Any] = {}
    for name, pattern in _COUNTS.items():
        cell, found = facts.take(name), pattern.search(facts.item.text)
        count = cell or (found[found.lastindex or 1] if found else "")
        counts[name] = int(count) if _WHOLE_NUMBER.fullmatch(count) else count
    if "all pass" in facts.item.text.lower() and counts["passing"] == "":
        counts["passing"] = counts["tests"]
    if counts["failing"] == "" and counts["tests"] == counts["passing"] != "":
        counts["failing"] = 0
    return {"file": path, **counts, "details": f"{said} {facts.remainder()}".strip()}


def _pattern(facts: _Facts) -> dict[str, Any]:
    item = facts.item
    said = " ".join([item.text, *(node.text for node, _ in item.details if node.kind != "code")])
    path, lines = next(references(said), ("", ""))
    return {"pattern": _in_context(item), "example_file": f"{path}:{lines}" if lines else path}


def _checked(facts: _Facts) -> dict[str, Any]:
    item = facts.item
    cell = facts.take("status")
    status = next((name for name, mark in _STATUS if mark.search(cell or item.text)), cell)
    if item.node.done is not None:
        status = "pass" if item.node.done else "open"
    text = "; ".join(facts.rest.values()) if facts.is_row else item.text.strip("✅✓✔❌✗✘ ")
    # A mark alone says no more than the status; a cell with words in it does.
    return {"item": text, "status": status or "unstated", "details": cell if len(cell.split()) > 2 else ""}


def _in_context(item: ReportItem) -> str:
    context = item.context.rstrip(":： ")
    return f"{context}: {item.text}" if context and context not in item.text else item.text


_RECORDS: Mapping[str, Callable[[_Facts], dict[str, Any]]] = {
    "tasks": _task,
    "rules": _rule,
    "files": _file,
    "changes": _change,
    "test_files": _test_file,
    "patterns": _pattern,
    "checklist": _checked,
}
# The key of a record that the item's details are added to.
DETAILS_KEY = {"rules": "reason", "changes": "changes", "patterns": "pattern"}


def shaped(item: ReportItem, text: str, shape: str) -> Any:
    """A record, a number or a string for an item that opens with this text, without its details."""
    item = replace(item, text=text)
    if shape in _RECORDS:
        return _RECORDS[shape](_Facts(item))
    if shape == "percent":
        return cues.percent(item.text)
    if shape == "command":
        return item.text.split("`")[1] if item.text.count("`") >= 2 else item.text.removeprefix("$ ")
    if shape == "text":
        return text.strip("`") if text.count("`") == 2 and text[0] == text[-1] == "`" else text
    return _BOXES[item.node.done] + (_in_context(item) if shape == "list" else text)


def detail_text(detail: Node) -> str:
    """A detail without a label that only repeats the key which it goes under."""
    label, said = detail.labelled
    return said if said and label.lower() in _PLAIN_LABELS and detail.kind != "row" else detail.text


def is_taken(detail: Node, value: Any) -> bool:
    """Whether a labelled line, such as "File: a.py:12", says only what the record already holds."""
    label, said = detail.labelled
    if not label or not isinstance(value, dict):
        return False
    held = set(words(" ".join(map(str, value.values()))))
    held |= {f"l{word}" for word in held if word.isdigit()}
    return any(label.lower() in names for names in _COLUMNS.values()) and bool(said) and set(words(said)) <= held
