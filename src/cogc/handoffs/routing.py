"""Which field each part of a report feeds: by its own words, else its label, else the nearest known heading."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cogc.handoffs import cues
from cogc.handoffs.items import (
    BY_FILE,
    FLAT,
    HEADED,
    LONGEST_GROUP,
    NOTES,
    WHOLE,
    ReportItem,
    about_a_file,
    attributes,
    compact_code,
    short_title,
    standing_alone,
)
from cogc.handoffs.outline import Node, whole_sentences
from cogc.handoffs.stages import Field, Headings, Rules, Transition
from cogc.text.paths import listed_files, paths

_LEFT, _RELATED = "-", "~"
# A label that describes the item above it, and so does not open another field.
_ATTRIBUTES = Headings(
    (name, "attribute")
    for name in ("=file", "=lines", "=reason", "=why", "=risk", "=change", "=result", "=status", "=steps", "=goal")
)
_NUMBERED = re.compile(r"\d[^:：—–]{0,8}(?:[:：—–]|\s-|\.)\s*+\S")
_TICKET = re.compile(r"[A-Z]{1,6}-?\d++\b")
# Code is quoted only where it is the content itself, and then up to this many characters.
_LONGEST_CODE = {"sections": 2400, "text": 300}
_DIAGRAMS = ("mermaid", "plantuml", "dot")


@dataclass(frozen=True)
class _Place:
    """Where the walk is."""

    field: str = NOTES
    keep: bool = False
    section: str = ""
    context: str = ""
    # The item that blocks here are details of, and the detail that they are nested in.
    item: ReportItem | None = None
    under: int | None = None
    task: ReportItem | None = None


def route(report: Node, rules: Rules, transition: Transition) -> list[ReportItem]:
    """The items of a report, in its order. What is left behind yields only what is never dropped."""
    router = _Router(rules.fields_of(transition), (*rules.leave, *transition.leave))
    items = router.run(report)
    tasks = router.finders.get("open_tasks")
    # A report that should hand over tasks and has no section for them may ask for changes anywhere.
    if tasks in transition.fields and not router.has_task_section:
        return router.run(report, orders=tasks)
    return items


class _Router:
    def __init__(self, fields: Mapping[str, Field], leave: Sequence[str]) -> None:
        self.fields = {**fields, _LEFT: Field()}
        self.finders = {cue: name for name, each in reversed(list(fields.items())) for cue in map(str, each.finds)}
        self.headings = Headings(
            [
                *((alias, name) for name, each in fields.items() for alias in each.headings),
                *((alias, _RELATED + name) for name, each in fields.items() for alias in each.related),
                *((alias, _LEFT) for alias in leave),
            ]
        )

    def run(self, report: Node, *, orders: str | None = None) -> list[ReportItem]:
        """`orders` is the field for unrecognised blocks that ask for a change."""
        self.items: list[ReportItem] = []
        self.orders = orders
        self.has_task_section = False
        self.visit_children(report, _Place())
        return self.items

    def visit_children(self, node: Node, place: _Place) -> None:
        lists_tasks = (
            self.shape(place) == "tasks" and not place.item and any(each.kind != "paragraph" for each in node.children)
        )
        # In a list of orders, an item whose verb is not known is an order too.
        if self.orders and place.field == NOTES and not place.item and _lists_orders(node):
            place, lists_tasks = replace(place, field=self.orders, keep=True, context=""), True
        for child in node.children:
            # Prose beside a list of tasks explains them; it is not one of them.
            self.visit(child, replace(place, field=NOTES, keep=False) if lists_tasks and _is_aside(child) else place)

    def visit(self, node: Node, place: _Place) -> None:
        for cue, command in cues.commands(node):
            if cue in self.finders:
                self.items.append(ReportItem(self.finders[cue], node, command))
        if node.kind == "code":
            self.code(node, place)
        elif found := self.found_place(node, place):
            self.add(node, node.text, found)
        elif named := self.named_place(node, place):
            self.open_field(node, named)
        elif self.shape(place) == "tasks" and _groups_tasks(node) and not (place.item and node.kind != "heading"):
            keep = place.keep and not cues.is_optional(node.text)
            self.visit_children(node, replace(place, keep=keep, context=node.text, item=None, under=None))
        elif node.kind == "heading":
            self.subheading(node, place)
        elif node.kind == "meta":
            self.visit_children(node, replace(place, field=_LEFT))
        elif place.item:
            self.detail(node, place.item, place)
        elif node.leads and not paths(node.text) and self.is_flat(node, place):
            self.lift(replace(node, children=[]), node.text, replace(place, field=_LEFT, keep=False))
            self.visit_children(node, replace(place, context=node.text))
        else:
            self.add(node, node.text, place)

    def shape(self, place: _Place) -> str:
        return self.fields[place.field].shape

    def is_flat(self, lead: Node, place: _Place) -> bool:
        if lead.kind == "item":
            return self.shape(place) in BY_FILE
        return self.shape(place) in FLAT and not (lead.bold and self.shape(place) in HEADED)

    def found_place(self, node: Node, place: _Place) -> _Place | None:
        """Where an item belongs by its own words, as a checkbox does."""
        if node.done is not None:
            return self.box_place(node.done, replace(place, item=None, under=None))
        cue = cues.item_cue(node)
        if cue in self.finders and (place.field == NOTES or cue == "test_files") and not place.item:
            return replace(place, field=self.finders[cue], keep=cue == "test_files", context="")
        if self.is_step(node, place):
            return place
        if self.orders and place.field == NOTES and not place.item and _asks_for_change(node):
            return replace(place, field=self.orders, keep=True, context="")
        return None

    def is_step(self, node: Node, place: _Place) -> bool:
        """Whether a list item under a task's heading is an order of its own, and so more than a detail."""
        task = place.item
        is_under = task is not None and task.required and task.node.kind == "heading" and node in task.node.children
        return is_under and self.shape(place) == "tasks" and node.kind == "item" and cues.is_order(node.text)

    def box_place(self, done: bool, place: _Place) -> _Place:
        """A checkbox stays in a field that can show its state. An open one is never dropped."""
        shape, finished = self.shape(place), self.finders.get("done_tasks", NOTES)
        if done:
            return replace(place, field=finished, keep=False, context="") if shape == "tasks" else place
        stays = shape in ("tasks", "checklist", "rules", "list") and place.field not in (finished, _LEFT)
        return replace(place, field=place.field if stays else self.finders.get("open_tasks", NOTES), keep=True)

    def named_place(self, node: Node, place: _Place) -> _Place | None:
        """The field that a heading, a lead-in line or a label names."""
        if (meaning := self.meaning(node)) is None:
            return None
        name = meaning.lstrip(_RELATED)
        keep = self.fields[name].keep and meaning == name
        if node.kind == "heading":
            return None if self.is_part(node, place, name, keep) else _Place(name, keep, node.text, task=place.task)
        if name == place.field and place.keep >= keep:
            return replace(place, context="") if node.leads and self.shape(place) == "list" and not place.item else None
        is_listed = node.kind != "paragraph"
        if place.item and _ATTRIBUTES.match(node.labelled[0]) and place.field != NOTES:
            return None
        # "API: add a route" in a list of tasks is a task, and "summary: string" in a contract is one of its fields.
        if is_listed and place.keep and (not place.item or self.shape(place) not in HEADED):
            return None
        # Nor does "Limit: 5 a minute" leave the guard rails for a field that could drop it.
        if place.keep and not keep and node.labelled[1] and self.shape(place) in WHOLE:
            return None
        # A label under an item describes that item, unless it names what is never dropped or always left.
        if is_listed and (place.item or place.field == _LEFT) and not keep and name != _LEFT:
            return None
        if node.kind == "meta" and self.fields[name].shape == "tasks" and not node.children:
            return None
        return _Place(name, keep, place.section, task=place.task)

    def is_part(self, heading: Node, place: _Place, name: str, keep: bool) -> bool:
        """Whether a subheading belongs to the field around it, though it sounds like the field `name`."""
        if self.shape(place) == "tasks":
            is_task = cues.is_order(heading.text) or _TICKET.match(heading.text) is not None
            return place.keep and is_task and name != place.field
        if self.shape(place) in WHOLE and place.keep and not keep:
            return True
        return name == place.field and self.shape(place) == "sections" and place.keep >= keep

    def meaning(self, node: Node) -> str | None:
        """A heading may say more than an alias does, a lead-in line a little more, and a label nothing more."""
        if node.kind == "heading":
            return self.headings.match(node.text)
        if node.leads and node.kind == "paragraph":
            return self.headings.match(node.text, least=0.6)
        return self.headings.match(node.labelled[0], least=1)

    def open_field(self, node: Node, place: _Place) -> None:
        label, value = node.labelled
        is_heading, shape = node.kind == "heading", self.shape(place)
        self.has_task_section |= shape == "tasks" and place.keep and bool(node.children)
        if is_heading and shape in HEADED and _NUMBERED.search(node.text.lstrip("0123456789.")):
            self.add(node, node.text, place)
        elif label and value and not (is_heading and shape == "sections"):
            self.add(node, value, place, nests=not is_heading)
        elif shape == "percent" and cues.percent(node.text) is not None:
            self.add(node, node.text, place, nests=False)
        else:
            self.visit_children(node, replace(place, context=node.text if shape in (*BY_FILE, "risks") else ""))

    def subheading(self, node: Node, place: _Place) -> None:
        place = replace(place, item=None, under=None)
        if self.shape(place) == "risks" and cues.is_rating(node.text):
            self.visit_children(node, replace(place, context=node.text))
        elif self.shape(place) in HEADED or (self.shape(place) in BY_FILE and about_a_file(node, node.text)):
            self.add(node, node.text, place)
        elif self.shape(place) in ("text", "command", "percent"):
            self.visit_children(node, _Place(section=node.text))
        else:
            self.visit_children(node, replace(place, section=node.text, context=node.text))

    def add(self, node: Node, text: str, place: _Place, *, nests: bool = True) -> None:
        """Make a block an item, and what is under it the item's details."""
        inner = place
        place = self.settle(node, text, replace(place, item=None, under=None))
        text = self.lift(node, text, place)
        item = ReportItem(place.field, node, text, place.section, place.context, place.keep, place.task)
        if text and place.field != _LEFT:
            self.items.append(item)
        if nests and text:
            task = item if self.shape(place) == "tasks" else place.task
            inner = replace(place, item=item, task=task, context="")
        self.visit_children(node, replace(inner, section=node.text) if node.kind == "heading" else inner)

    def settle(self, node: Node, text: str, place: _Place) -> _Place:
        """The place itself, unless the block proves not to be what the field holds."""
        shape = self.shape(place)
        notes = replace(place, field=NOTES, keep=False)
        if node.done is False:
            return place
        if shape in HEADED and cues.is_nothing(text):
            return replace(notes, field=_LEFT)
        if shape == "list" and not place.keep and cues.is_settled(text):
            return replace(notes, field=_LEFT)
        if shape == "risks" and (cues.is_minor(text, attributes(node)) or cues.is_minor(place.context, {})):
            return replace(notes, field=_LEFT)
        if shape == "tasks" and cues.is_finished(node):
            return replace(notes, field=self.finders.get("done_tasks", NOTES))
        if (shape in BY_FILE and not about_a_file(node, text)) or (shape == "percent" and cues.percent(text) is None):
            return notes
        # A rule that is already in a field of items is kept there.
        is_placed = shape != "text" and place.field not in (NOTES, _LEFT)
        return replace(place, keep=True) if is_placed and any(map(self.kept_as, whole_sentences(text))) else place

    def kept_as(self, sentence: str) -> str | None:
        """The field that would never drop this sentence."""
        name = self.finders.get(cues.sentence_cue(sentence) or "")
        return name if name and self.fields[name].keep else None

    def detail(self, node: Node, item: ReportItem, place: _Place) -> None:
        if cues.item_cue(node) == "changed_files" and (name := self.finders.get("changed_files")):
            self.items.append(ReportItem(name, node, node.text, place.section))
        if text := self.lift(node, node.text, place):
            item.details.append((node if text == node.text else replace(node, text=text), place.under))
            place = replace(place, under=len(item.details) - 1)
        self.visit_children(node, place)

    def lift(self, node: Node, text: str, place: _Place) -> str:
        """Move each sentence that is a rule or a result to its own field, and return the others."""
        is_safe = place.keep and (place.item is None or self.shape(place) in WHOLE)
        if is_safe or node.done is not None or node.kind == "heading":
            return text
        parts = [text] if node.kind == "row" else whole_sentences(text)
        lead = place.item.text if place.item and place.item.node.leads else place.context
        rest = []
        for number, part in enumerate(parts):
            is_asked = place.field == NOTES and not place.item and cues.is_order(part)
            name = self.finders.get(cues.sentence_cue(part) or "") or (self.orders if is_asked else None)
            keep = name is not None and self.fields[name].keep
            if not name or not (keep or place.field == NOTES):
                rest.append(part)
                continue
            said = standing_alone(parts, number, node.labelled[0] if text == node.text else "")
            item = ReportItem(name, node, said, place.section, short_title(lead) or short_title(place.section), keep)
            self.items.append(item)
            # A rule that leads into a list is not whole without it. Checkboxes pass on their own.
            if node.leads and number == len(parts) - 1 and all(each.done is None for each in node.walk()):
                item.details = [(each, None) for each in node.walk() if each is not node]
        return text if len(rest) == len(parts) else " ".join(rest)

    def code(self, node: Node, place: _Place) -> None:
        shape, text = self.shape(place), compact_code(node)
        is_content = shape == "text" or self.fields[place.field].keep
        if node.cells["language"] in _DIAGRAMS or not text:
            return
        if cues.is_diffstat(node.text) and place.field == NOTES and (name := self.finders.get("changed_files")):
            place, shape = _Place(name, self.fields[name].keep, place.section), self.fields[name].shape
        if shape in BY_FILE and not place.item:
            for number, path, remark in listed_files(node.text):
                line, said = node.first + 1 + number, f"{path} {remark}".strip()
                self.add(Node("item", said, line, line), said, place)
        elif shape == "command":
            lines = (line for line in node.text.strip().split("\n") if not line.startswith(("#", "cd ")))
            self.items.append(ReportItem(place.field, node, next(lines, text)))
        elif (name := self.finders.get("test_results")) and (results := cues.run_lines(node.text)):
            self.items += [ReportItem(name, node, line) for line in results]
        elif is_content and len(text) <= _LONGEST_CODE.get(shape, 0):
            quoted = Node("quoted_code", f"`{text}`", node.first, node.last)
            if place.item:
                place.item.details.append((quoted, place.under))
            else:
                self.items.append(ReportItem(place.field, quoted, quoted.text, place.section, required=place.keep))
        elif place.item:
            place.item.details.append((node, place.under))
        elif shape in ("sections", "list") and place.field not in (NOTES, _LEFT):
            self.items.append(ReportItem(place.field, node, "", place.section, required=place.keep))


def _is_aside(node: Node) -> bool:
    is_plain = node.kind == "paragraph" and node.done is None and not (node.bold or node.children or node.labelled[0])
    return is_plain and not cues.is_order(node.text) and not paths(node.text)


def _asks_for_change(node: Node) -> bool:
    """Whether a whole block is a task. A heading of two words, as "Wire format", is more likely a subject."""
    is_subject = node.kind == "heading" and len(node.text.split()) <= 2 and not paths(node.text)
    return cues.is_order(whole_sentences(node.text)[0]) and not is_subject


def _groups_tasks(node: Node) -> bool:
    """Whether a heading or a bold line, as "Backend", is no task itself but only names the list under it."""
    is_name = len(node.text.split()) <= LONGEST_GROUP and not any(map(str.isdigit, node.text))
    is_list = bool(node.children) and node.children[0].kind in ("item", "row") and not node.children[0].labelled[0]
    is_title = node.kind == "heading" or (node.bold and node.kind == "paragraph")
    return is_title and is_name and is_list and not cues.is_order(node.text) and not paths(node.text)


def _lists_orders(node: Node) -> bool:
    orders = [cues.is_order(each.text) for each in node.children if each.kind == "item"]
    return sum(orders) >= max(2, len(orders) / 2)
