"""Which field each part of a report feeds: by its own words, else its label, else the nearest known heading."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from dataclasses import field as attribute

from cogc.handoffs import cues
from cogc.handoffs.outline import Node, whole_sentences
from cogc.handoffs.references import paths, tree_files
from cogc.handoffs.stages import Field, Headings

NOTES = "notes"
_LEFT, _RELATED = "-", "~"
# Shapes whose items may each have a heading of their own, and those whose items are each about one file.
_HEADED = ("tasks", "risks", "issues")
_BY_FILE = ("files", "changes", "test_files")
# Shapes in which a lead-in line is not an item, but each line under it is.
_FLAT = (*_BY_FILE, "tasks", "checklist", "rules", "risks", "command")
# A label that describes the item above it, and so does not open another field.
_ATTRIBUTES = Headings(
    (name, "attribute")
    for name in ("=file", "=lines", "=reason", "=why", "=risk", "=change", "=result", "=status", "=steps", "=goal")
)
_NUMBERED = re.compile(r"\d[^:：—–]{0,8}(?:[:：—–]|\s-|\.)\s*+\S")
# Code is quoted only where it is the content itself, and then up to this many characters.
_LONGEST_CODE = {"sections": 2400, "text": 300}
_LONGEST_CONTEXT = 48
_DIAGRAMS = ("mermaid", "plantuml", "dot")


@dataclass(eq=False)
class Item:
    """One element of a field: its own words, and the blocks under it as details."""

    field: str
    node: Node
    text: str
    # The heading that it stands under, and the lead-in line or lesser heading that qualifies it.
    section: str = ""
    context: str = ""
    required: bool = False
    # The task that it is a step of.
    parent: "Item | None" = None
    # Each detail, with the index of the one that it is nested in.
    details: list[tuple[Node, int | None]] = attribute(default_factory=list)


@dataclass(frozen=True)
class _Place:
    """Where the walk is."""

    field: str = NOTES
    keep: bool = False
    section: str = ""
    context: str = ""
    # The item that blocks here are details of, and the detail that they are nested in.
    item: Item | None = None
    under: int | None = None
    task: Item | None = None


def route(report: Node, fields: Mapping[str, Field], leave: Sequence[str]) -> list[Item]:
    """The items of a report, in its order. What is left behind yields only what is never dropped."""
    router = _Router(fields, leave)
    router.visit_children(report, _Place())
    return router.items


class _Router:
    def __init__(self, fields: Mapping[str, Field], leave: Sequence[str]) -> None:
        self.fields = {**fields, _LEFT: Field()}
        self.items: list[Item] = []
        self.finders = {cue: name for name, each in reversed(list(fields.items())) for cue in map(str, each.finds)}
        self.headings = Headings(
            [
                *((alias, name) for name, each in fields.items() for alias in each.headings),
                *((alias, _RELATED + name) for name, each in fields.items() for alias in each.related),
                *((alias, _LEFT) for alias in leave),
            ]
        )

    def visit_children(self, node: Node, place: _Place) -> None:
        for child in node.children:
            self.visit(child, place)

    def visit(self, node: Node, place: _Place) -> None:
        for cue, command in cues.commands(node):
            if cue in self.finders:
                self.items.append(Item(self.finders[cue], node, command))
        if node.kind == "code":
            self.code(node, place)
        elif found := self.found_place(node, place):
            self.add(node, node.text, found)
        elif named := self.named_place(node, place):
            self.open_field(node, named)
        elif node.kind == "heading":
            self.subheading(node, place)
        elif node.kind == "meta":
            return
        elif place.item:
            self.detail(node, place.item, place)
        elif node.leads and not paths(node.text) and self.is_flat(node, place):
            self.lift(node, node.text, replace(place, field=_LEFT, keep=False))
            self.visit_children(node, replace(place, context=node.text))
        else:
            self.add(node, node.text, place)

    def shape(self, place: _Place) -> str:
        return self.fields[place.field].shape

    def is_flat(self, lead: Node, place: _Place) -> bool:
        if lead.kind == "item":
            return self.shape(place) in _BY_FILE
        return self.shape(place) in _FLAT and not (lead.bold and self.shape(place) in _HEADED)

    def found_place(self, node: Node, place: _Place) -> _Place | None:
        """Where an item belongs by its own words, as a checkbox does."""
        cue = cues.item_cue(node)
        fresh = replace(place, item=None, under=None)
        if node.done is not None:
            is_stray = self.shape(place) == "tasks" or place.field in (NOTES, _LEFT)
            holds_open = self.shape(place) in ("checklist", "rules", "list") and place.field != self.finders.get(
                "done_tasks"
            )
            if not is_stray and (node.done or holds_open):
                return replace(fresh, keep=place.keep or not node.done)
            name = self.finders.get(cue or "", NOTES)
            return replace(fresh, field=_LEFT if node.done and place.field == _LEFT else name, keep=not node.done)
        if cue in self.finders and (place.field == NOTES or cue == "test_files") and not place.item:
            return replace(fresh, field=self.finders[cue], keep=False, context="")
        return None

    def named_place(self, node: Node, place: _Place) -> _Place | None:
        """The field that a heading, a lead-in line or a label names."""
        label = node.labelled[0]
        if node.kind == "heading":
            meaning = self.headings.match(node.text)
        elif place.item and place.field != NOTES and _ATTRIBUTES.match(label):
            return None
        elif node.leads and node.kind == "paragraph":
            meaning = self.headings.match(node.text, least=0.6)
        else:
            meaning = self.headings.match(label, least=1) if label else None
        if meaning is None or (node.kind == "meta" and self.fields[meaning.lstrip(_RELATED)].shape == "tasks"):
            return None
        name = meaning.lstrip(_RELATED)
        if name == place.field and (node.kind != "heading" or self.shape(place) == "sections"):
            return None
        # The parts of a contract or a rule stay with it, whatever they are called.
        if place.keep and self.shape(place) in ("sections", "list") and node.kind in ("item", "row"):
            return None
        section = node.text if node.kind == "heading" else place.section
        return _Place(name, self.fields[name].keep and meaning == name, section, task=place.task)

    def open_field(self, node: Node, place: _Place) -> None:
        label, value = node.labelled
        if (
            node.kind == "heading"
            and self.shape(place) in _HEADED
            and _NUMBERED.search(node.text.lstrip("0123456789."))
        ):
            self.add(node, node.text, place)
        elif label and value and (node.kind != "heading" or self.shape(place) != "sections"):
            is_task = self.shape(place) == "tasks"
            self.add(node, value, replace(place, keep=place.keep and not is_task), nests=node.kind != "heading")
        elif self.shape(place) == "percent":
            self.add(node, node.text, place, nests=False)
        else:
            self.visit_children(node, replace(place, context=node.text if self.shape(place) in _FLAT else ""))

    def subheading(self, node: Node, place: _Place) -> None:
        place = replace(place, item=None, under=None)
        is_group = self.shape(place) == "risks" and len(node.text.split()) <= 3 and cues.is_minor(node.text, {})
        if is_group:
            self.visit_children(node, replace(place, field=_LEFT))
        elif self.shape(place) in _HEADED or (self.shape(place) in _BY_FILE and paths(node.text)):
            self.add(node, node.text, place)
        elif self.shape(place) in ("text", "command", "percent"):
            self.visit_children(node, _Place(section=node.text))
        else:
            self.visit_children(node, replace(place, section=node.text, context=node.text))

    def add(self, node: Node, text: str, place: _Place, *, nests: bool = True) -> None:
        """Make a block an item, and what is under it the item's details."""
        inner = place
        place = self.settle(node, text, place)
        text = self.lift(node, text, place)
        # Prose among tasks or findings explains them; it is not one of them.
        is_aside = node.kind == "paragraph" and self.shape(place) in _HEADED and node.done is None and not node.bold
        item = Item(place.field, node, text, place.section, place.context, place.keep and not is_aside, place.task)
        if text and place.field != _LEFT:
            self.items.append(item)
        if nests and text:
            task = item if self.shape(place) == "tasks" else place.task
            inner = replace(place, item=item, under=None, task=task, context="")
        self.visit_children(node, replace(inner, section=node.text) if node.kind == "heading" else inner)

    def settle(self, node: Node, text: str, place: _Place) -> _Place:
        """The place itself, unless the block proves not to be what the field holds."""
        shape = self.shape(place)
        notes = replace(place, field=NOTES, keep=False)
        if node.done is False:
            return place
        if shape == "tasks" and node.kind == "heading" and _all_done(node):
            return replace(notes, field=self.finders.get("done_tasks", NOTES))
        if shape == "risks" and (cues.is_minor(text, attributes(node)) or cues.is_minor(place.context, {})):
            return replace(notes, field=_LEFT)
        if shape == "tasks" and node.kind == "paragraph" and not (node.bold or node.labelled[1] == text != node.text):
            return place if place.section and not place.keep else notes
        if (shape in _BY_FILE and not paths(text)) or (shape == "percent" and cues.percent(text) is None):
            return notes
        return place

    def detail(self, node: Node, item: Item, place: _Place) -> None:
        if cues.item_cue(node) == "changed_files" and (name := self.finders.get("changed_files")):
            self.items.append(Item(name, node, node.text, place.section))
        if text := self.lift(node, node.text, place):
            item.details.append((node if text == node.text else replace(node, text=text), place.under))
            place = replace(place, under=len(item.details) - 1)
        self.visit_children(node, place)

    def lift(self, node: Node, text: str, place: _Place) -> str:
        """Move each sentence that is a rule or a result to its own field, and return the others."""
        is_own_words = place.item is None
        is_safe = place.keep and (is_own_words or self.shape(place) not in (*_HEADED, *_BY_FILE))
        if is_safe or node.done is not None or node.kind == "heading":
            return text
        parts = [text] if node.kind == "row" else whole_sentences(text)
        rest = []
        for part in parts:
            name = self.finders.get(cues.sentence_cue(part) or "")
            keep = name is not None and self.fields[name].keep
            if name and (keep or place.field == NOTES) and not (node.leads and part is parts[-1]):
                lead = place.item.text if place.item and place.item.node.leads else ""
                self.items.append(Item(name, node, part, place.section, lead or _short(place.section), keep))
            else:
                rest.append(part)
        return text if len(rest) == len(parts) else " ".join(rest)

    def code(self, node: Node, place: _Place) -> None:
        shape, text = self.shape(place), " ".join(node.text.split())
        is_content = (place.keep or shape == "text") and len(text) <= _LONGEST_CODE.get(shape, 0)
        if shape in _BY_FILE and not place.item:
            for number, path, remark in tree_files(node.text):
                line = node.first + 1 + number
                self.add(Node("item", f"{path} {remark}".strip(), line, line), f"{path} {remark}".strip(), place)
        elif shape == "command":
            self.items += [Item(place.field, node, line) for line in node.text.strip().split("\n")[:1]]
        elif is_content and text and node.cells["language"] not in _DIAGRAMS:
            self.visit(Node("item", f"`{text}`", node.first, node.last), place)
        elif place.item:
            place.item.details.append((node, place.under))
        elif shape == "sections" and place.field != NOTES:
            self.items.append(Item(place.field, node, "", place.section, required=place.keep))


def attributes(node: Node) -> dict[str, str]:
    """What a row's cells, or the labelled lines under an item, say about it."""
    labelled = (child.labelled for child in node.children if child.kind != "heading")
    return node.cells or {label.lower(): value for label, value in labelled if label and value}


def _short(title: str) -> str:
    """Enough of a heading to tell where a sentence came from."""
    title = title if len(title) <= _LONGEST_CONTEXT else re.split(r": | [—–(]", title)[0]
    return title if len(title) <= _LONGEST_CONTEXT else ""


def _all_done(node: Node) -> bool:
    boxes = [each.done for each in node.walk() if each.done is not None]
    return bool(boxes) and all(boxes)
