"""An item of a payload, and what it takes to make one read well away from its place in the report."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field as attribute

from cogc.handoffs.outline import Node
from cogc.text.paths import paths
from cogc.text.strings import single_spaced

NOTES = "notes"
# Shapes whose items may each have a heading of their own, and those whose items are each about one file.
HEADED = ("tasks", "risks", "issues", "patterns")
BY_FILE = ("files", "changes", "test_files")
# Shapes in which what stands under an item is part of it. Under a task, it only explains the task.
WHOLE = ("list", "sections", "rules")
# Shapes in which a lead-in line is not an item, but each line under it is.
FLAT = (*BY_FILE, "tasks", "checklist", "rules", "risks", "command")

# A title of up to this many words may name a group of tasks, as "Nice to have" does.
LONGEST_GROUP = 3

_LONGEST_CONTEXT = 48
_REFERS_BACK = re.compile(r"(?:Its?|They|Their|This|That|These|Those)\b")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|--)")
_NUMBERING = re.compile(r"^[\d.]++ ")


@dataclass(eq=False)
class ReportItem:
    """One element of a field: its own words, and the blocks under it as details."""

    field: str
    node: Node
    text: str
    # The heading that it stands under, and the lead-in line or lesser heading that qualifies it.
    section: str = ""
    context: str = ""
    required: bool = False
    # The task that it is a step of.
    parent: "ReportItem | None" = None
    # Each detail, with the index of the one that it is nested in.
    details: list[tuple[Node, int | None]] = attribute(default_factory=list)


def compact_code(code: Node) -> str:
    """Code on one line, unless its line ends carry meaning."""
    if code.cells["language"] in ("json", "") and not _COMMENT.search(code.text):
        return single_spaced(code.text)
    return "\n".join(line.rstrip() for line in textwrap.dedent(code.text).split("\n") if line.strip())


def standing_alone(parts: Sequence[str], number: int, label: str) -> str:
    """A sentence of a block, with the sentence that its "it" refers to, and the label that says whom it binds."""
    first = number - 1 if number and _REFERS_BACK.match(parts[number]) else number
    said = " ".join(parts[first : number + 1])
    return f"{label}: {said}" if first and label and label in parts[0] else said


def attributes(node: Node) -> dict[str, str]:
    """What a row's cells, or the labelled lines under an item, say about it."""
    labelled = (child.labelled for child in node.children if child.kind != "heading")
    return node.cells or {label.lower(): value for label, value in labelled if label and value}


def about_a_file(node: Node, text: str) -> bool:
    """Whether a block names a file, itself or in a labelled line under it."""
    return bool(paths(text) or paths(attributes(node).get("file", "")))


def unnumbered(text: str) -> str:
    return _NUMBERING.sub("", text)


def short_title(title: str) -> str:
    """Enough of a heading to tell where a sentence came from."""
    title = unnumbered(title)
    title = title if len(title) <= _LONGEST_CONTEXT else re.split(r": | [—–(]", title)[0]
    return title if len(title) <= _LONGEST_CONTEXT else ""
