"""Which field each block of a report goes to.

A block goes where its parent goes, unless a cue moves it: its checkbox, its name, a file, an order (an instruction such
as "Add an index"), or other wording. The shape of its field then decides whether it is an item, a detail of one, or the
title of a group. A lead-in is a line that introduces the blocks under it, such as "Files to change:".
"""

from dataclasses import dataclass, replace
from textwrap import shorten

from cogc.handoffs import wording
from cogc.handoffs.items import BY_FILE, RECORDS, SINGLE, ReportItem, changed_file
from cogc.handoffs.report import ReportBlock
from cogc.handoffs.stages import NOTES, Headings, Rules, Transition, finders, found_field
from cogc.language.failures import is_test_summary
from cogc.language.statements import binding
from cogc.readers.markdown import Kind
from cogc.text.paths import listed_files, paths
from cogc.text.words import words

# In these shapes, a subheading is an item.
_HEADED = ("tasks", "risks", "issues", "patterns")
_ONE_VALUE = ("text", *SINGLE)
_DIAGRAMS = ("mermaid", "plantuml", "dot")
_LONGEST_CONTEXT = 60


@dataclass(frozen=True)
class _Place:
    """Where a block goes. Most attributes become those of its `ReportItem`."""

    field: str = NOTES
    keep: bool = False
    left_behind: bool = False
    section: str = ""
    context: str = ""
    task: ReportItem | None = None
    # If set, the blocks become details of this item instead of items of their own.
    item: ReportItem | None = None
    # The heading or lead-in that selected the field. It names the blocks under it and is not an item itself.
    title: ReportBlock | None = None

    @property
    def is_loose(self) -> bool:
        """Whether blocks here are unassigned: they go to `notes` and are not details of an item."""
        return self.field == NOTES and not self.item

    def to(self, field: str, *, keep: bool = False) -> "_Place":
        return _Place(field, keep, section=self.section, task=self.task)


def route(report: ReportBlock, rules: Rules, transition: Transition) -> list[ReportItem]:
    """The items of a report, in order. Those that the transition omits are included, with `left_behind` set."""
    router = _Router(report, rules, transition)
    router.visit_children(report, _Place())
    return router.items


class _Router:
    def __init__(self, report: ReportBlock, rules: Rules, transition: Transition) -> None:
        self.items: list[ReportItem] = []
        self.fields = fields = rules.fields_of(transition)
        self.finders = finders(fields)
        aliases = [(alias, _Place(name, each.keep)) for name, each in fields.items() for alias in each.headings]
        aliases += [(alias, _Place(name)) for name, each in fields.items() for alias in each.related]
        aliases += [(alias, _Place(left_behind=True)) for alias in (*rules.leave, *transition.leave)]
        self.aliases = Headings(aliases)
        self.tasks = self.finders.get("open_tasks", NOTES)
        self.hands_on_tasks = self.tasks in transition.fields
        self.is_plan = not wording.PLAN_TITLES.isdisjoint(words(report.text))
        titles = (self.target(node) for node in report.walk() if node.children and node is not report)
        self.has_task_section = any(each and each.field == self.tasks for each in titles)

    def shape(self, place: _Place) -> str:
        return self.fields[place.field].shape

    def target(self, node: ReportBlock) -> _Place | None:
        """The place that a block names. An alias must cover half of a heading, most of a lead-in, or a whole label."""
        if node.kind == "heading":
            return None if node.text.lstrip("0123456789. ").startswith("No ") else self.aliases.match(node.text)
        if node.introduces and node.kind == "paragraph":
            return self.aliases.match(node.text, least=0.6)
        return self.aliases.match(node.labelled[0], least=1)

    def place_of(self, node: ReportBlock, outer: _Place) -> _Place:
        """The place that the first cue to apply gives a block."""
        for cue in (self.by_checkbox, self.by_name, self.by_file, self.by_order, self.by_wording):
            if place := cue(node, outer):
                return place
        return outer

    def by_checkbox(self, node: ReportBlock, place: _Place) -> _Place | None:
        """An unticked checkbox is never dropped. A ticked one among tasks moves to the field for finished tasks."""
        shape, finished = self.shape(place), self.finders.get("done_tasks", NOTES)
        if node.done is False:
            stays = shape in ("tasks", "checklist", "rules", "list") and place.field != finished
            return place.to(place.field if stays else self.tasks, keep=True)
        return place.to(finished) if node.done and shape == "tasks" else None

    def by_name(self, node: ReportBlock, place: _Place) -> _Place | None:
        """Route a heading, lead-in or label that is a field's alias to that field. Other front matter is omitted."""
        target, is_heading = None if node.done else self.target(node), node.kind == "heading"
        moves = self.heading_moves if is_heading else self.label_moves
        if not (target and (target.keep or not place.left_behind) and moves(node, place, target)):
            return replace(place, left_behind=True) if node.kind == "meta" else None
        if is_heading and place.is_loose and place.section and not self.is_plan and _is_past_step(node.text):
            return place.to(NOTES, keep=True)
        shape = self.shape(target)
        has_value = all(node.labelled) and not (is_heading and shape == "sections")
        is_item = has_value or (shape in _HEADED and not node.text[0].isdigit() and wording.names_a_task(node.text))
        section = node.text if is_heading or not (place.section or is_item) else place.section
        context = node.text if shape in (*BY_FILE, "risks") and not is_item else ""
        if is_heading and self.shape(place) == "issues" and self.continues_item(node, place):
            # A part of a bug, such as its reproduction, must still say which bug it is about.
            bug = _short_title(place.section)
            section, context = f"{bug}: {section}", context or bug
        return replace(target, section=section, context=context, task=place.task, title=None if is_item else node)

    def heading_moves(self, node: ReportBlock, place: _Place, target: _Place) -> bool:
        """Whether a heading moves to the field that it names. It stays if it is part of a task, bug or contract."""
        shape = self.shape(place)
        if self.continues_item(node, place) and self.shape(target) in ("text", "tasks"):
            return False
        if shape == "tasks" and place.keep and wording.names_a_task(node.text):
            return target.field == place.field
        if shape == "issues" or (place.keep and self.fields[place.field].keeps_details):
            return target.keep and (target.field != place.field or shape == "issues")
        return True

    def continues_item(self, heading: ReportBlock, place: _Place) -> bool:
        """Whether a heading only divides the text of a task or a bug, as "Root cause" does, and starts no new one."""
        if place.item is None or self.shape(place) not in ("issues", "tasks"):
            return False
        titles = (each.text for each in heading.walk() if each.kind == "heading")
        return not any(wording.NUMBERING.match(text) or wording.is_order(text) for text in titles)

    def label_moves(self, node: ReportBlock, place: _Place, target: _Place) -> bool:
        """Whether a labelled line moves to the field that it names. Most, like "Decision:", read best in place."""
        field, (label, value) = self.fields[target.field], node.labelled
        # A label under an item describes that item.
        if place.item and (not target.keep or target.field == place.field or field.shape in (*BY_FILE, *_HEADED)):
            return False
        # Neither "Tasks: 3/3", which is a count, nor "Task: backups", which is the report's subject, is a task.
        if value and field.shape not in _ONE_VALUE and not any(map(str.isalpha, value)):
            return False
        if value and field.shape == "tasks" and (node.kind == "meta" or label.lower() == "task"):
            return False
        # "API: add a route" in a list of tasks is a task.
        if place.keep and not place.item and node.kind in ("item", "row"):
            return False
        opens_report = not place.section and node.kind != "meta"
        is_single = field.shape in _ONE_VALUE and not field.finds
        is_kept = target.keep and (not value or (place.is_loose and field.shape not in BY_FILE))
        return opens_report or is_single or is_kept or target.left_behind

    def by_file(self, node: ReportBlock, place: _Place) -> _Place | None:
        """Route a row or item to a list of files if it counts a test file's tests or says that a file changes."""
        if node.kind not in ("item", "row") or place.item or place.keep or place.left_behind:
            return None
        if not (path := next(iter(paths(node.text)), "")):
            return None
        has_count = is_test_summary(node.text) or any(cell.isdigit() for cell in node.cells.values())
        if has_count and wording.TEST_FILE.search(path) and node.text.lstrip("`").startswith(path):
            field = self.finders.get("test_files")
        else:
            is_task = node.kind == "item" and wording.is_order(node.text)
            changes = changed_file(node.text, node, self.fields) and not is_task
            field = self.finders.get("changed_files") if changes else None
        return place.to(field, keep=True) if field else None

    def by_order(self, node: ReportBlock, place: _Place) -> _Place | None:
        """The numbered sections of a plan are tasks. So are a report's orders, if it has no section for tasks."""
        if not (self.hands_on_tasks and place.is_loose) or place.left_behind or node.kind == "code":
            return None
        tasks = place.to(self.tasks, keep=True)
        if node.kind == "heading" and wording.NUMBERING.match(node.text):
            is_change = not wording.CHANGE_TITLES.isdisjoint(words(place.section)[-1:])
            is_planned = self.is_plan and (paths(node.text) or not self.has_task_section)
            if is_change or is_planned or wording.names_a_task(node.text):
                return tasks
        if self.has_task_section or (node.text.endswith(":") and not node.children):
            return None
        # An order needs three words, since two, as in the heading "Wire format", more likely name a subject.
        if wording.is_order(node.sentences[0]) and len(node.text.split()) > 2:
            # In a list of findings, "Split logic in two files" may be a finding too. So it is kept, but in `notes`.
            is_finding = node.kind == "item" and node.parent and not node.parent.orders
            return place.to(NOTES, keep=True) if is_finding else tasks
        # In a list of orders, an item whose verb is not known is an order too.
        return replace(tasks, title=node, context=_short_title(node.text)) if node.orders > 1 else None

    def by_wording(self, node: ReportBlock, place: _Place) -> _Place | None:
        """Route an unassigned block to the first field whose `finds` matches it, with its section title as context."""
        if not place.is_loose or node.done or node.kind == "heading":
            return None
        # In code, only a command or a count of tests is looked for.
        lines = [f"`{line}`" for line in node.commands if wording.command_purpose(line) or is_test_summary(line)]
        for number, text in enumerate(lines if node.kind == "code" else node.sentences):
            found = found_field(text, self.finders)
            # A field of records takes the block only if its first sentence matches, since the record is built from it.
            if found and not (number and self.fields[found].shape in RECORDS):
                return replace(place.to(found), context=_short_title(place.section), left_behind=place.left_behind)
        return None

    def visit_children(self, parent: ReportBlock, place: _Place) -> None:
        has_list = any(node.kind not in ("paragraph", "code") for node in parent.children)
        for node in parent.children:
            has_label = node.labelled[0] and node.labelled[0] in node.sentences[0]
            is_prose = node.kind == "paragraph" and node.done is None and not (node.children or has_label)
            if is_prose and place.is_loose:
                for part in self.parts(node, place):
                    self.visit(part, place)
            elif is_prose and has_list and self.shape(place) == "tasks" and not place.item:
                # Prose beside a list of tasks explains them, unless it gives an order of its own.
                self.visit(node, place if wording.is_order(node.text) else place.to(NOTES))
            elif node.language not in _DIAGRAMS:
                self.visit(node, place)

    def parts(self, paragraph: ReportBlock, place: _Place) -> list[ReportBlock]:
        """Split a paragraph around each task or prohibition. A sentence like "It ..." stays with the one before."""
        parts: list[list[str]] = []
        was_record = True
        for text in paragraph.sentences:
            is_record = self.shape(self.place_of(replace(paragraph, text=text), place)) in RECORDS
            if not parts or ((is_record or was_record) and not wording.REFERS_BACK.match(text)):
                parts.append([])
            parts[-1].append(text)
            was_record = is_record
        return [replace(paragraph, text=" ".join(part)) for part in parts]

    def visit(self, node: ReportBlock, outer: _Place) -> None:
        """Make a block a detail, a title or an item, and go on with the blocks under it."""
        place = self.place_of(node, outer)
        is_title = self.is_title(node, place) if place is outer else place.title is node
        if node.kind == "heading" and not self.continues_item(node, place):
            place = replace(place, item=None)
        if place.item:
            place.item.details.append(node)
        elif is_title:
            if node.kind != "heading" and (len(node.sentences) > 1 or found_field(node.text, self.finders)):
                # This lead-in has content of its own, so it is also kept as a note.
                self.add_item(replace(node, children=[]), place.to(NOTES))
            place = place if place.title is node else self.under_title(node, place)
        elif self.shape(place) in BY_FILE and (files := _listed_changes(node, place)):
            for file, has_remark in files:
                self.add_item(file, replace(place, keep=place.keep or has_remark))
        elif self.shape(place) == "text" and place.field != outer.field and self.target(node):
            # Drop the label, since the field's name says the same.
            kind: Kind = "heading" if node.kind == "heading" else "item"
            place = self.add_item(replace(node, text=node.labelled[1], kind=kind), place)
        else:
            place = self.add_item(node, place)
        self.visit_children(node, place)

    def is_title(self, node: ReportBlock, place: _Place) -> bool:
        """Whether a subheading or a lead-in is no item itself, but only names the blocks under it."""
        shape = self.shape(place)
        if not node.children:
            return False
        if shape in _HEADED:
            return shape != "patterns" and _names_a_list(node)
        if node.kind == "heading":
            return not (shape in BY_FILE and node.names_a_file)
        is_lead_in = node.introduces or node.kind == "paragraph"
        is_record = paths(node.text) or binding(node.text) or wording.is_untouched(node.text)
        return is_lead_in and shape in (*RECORDS, "command") and not is_record

    def under_title(self, title: ReportBlock, place: _Place) -> _Place:
        """The place for the blocks under a title that did not select a field. The title becomes their context."""
        if title.kind != "heading" or self.shape(place) in _HEADED:
            return replace(place, context=title.text)
        if self.shape(place) in _ONE_VALUE:
            place = place.to(NOTES)
        # "Required change" or "Option B" says little without the heading above it.
        above = _short_title(place.context or place.section) if place.field == NOTES else ""
        return replace(place, section=f"{above}: {title.text}" if above else title.text, context=title.text)

    def add_item(self, node: ReportBlock, outer: _Place) -> _Place:
        """Make a block an item, and return the place of the blocks under it."""
        place = outer if node.done is False or outer.left_behind else self.checked(node, outer)
        shape = self.shape(place)
        item = ReportItem(place.field, node, place.section, place.context, place.task, place.keep, place.left_behind)
        self.items.append(item)
        if node.kind == "heading":
            place = replace(place, section=node.text)
            if shape in _ONE_VALUE:
                return place.to(NOTES)
        return replace(place, item=item, task=item if shape == "tasks" else place.task, context="")

    def checked(self, node: ReportBlock, place: _Place) -> _Place:
        """Move an item that does not suit its field, such as a finished task or a file list's line with no path."""
        shape, text = self.shape(place), node.text
        if shape == "tasks" and node.is_finished:
            return place.to(self.finders.get("done_tasks", NOTES))
        if shape == "risks":
            ratings = (*(node.attributes.get(name, "") for name in wording.COLUMNS["rating"]), text, place.context)
            return replace(place, left_behind=next(filter(None, map(wording.rating, ratings)), "") == "minor")
        if node.kind == "code" and shape in RECORDS:
            suits = False
        elif shape in BY_FILE:
            # Under a heading such as "Project structure", a file that is only mentioned is not one to change.
            is_listed = place.keep or text.lstrip("`").startswith(tuple(paths(text)))
            suits = node.names_a_file and is_listed and not wording.is_untouched(text)
        elif shape in SINGLE:
            suits = wording.percent(text) is not None if shape == "percent" else node.kind == "code" or "`" in text
        else:
            suits = shape not in _HEADED or not wording.NOTHING.fullmatch(text)
        return place if suits else place.to(NOTES, keep=place.keep)


def _is_past_step(heading: str) -> bool:
    """Whether a heading is like "Step 3" but gives no instruction, and so may describe what its writer already did."""
    numbered = wording.NUMBERING.match(heading)
    return bool(numbered and numbered[1].lower().startswith("step") and not wording.is_order(heading[numbered.end() :]))


def _names_a_list(node: ReportBlock) -> bool:
    """Whether a heading or a lead-in among tasks or risks only names a list of them, as "Backend" or "High" do."""
    text, first = node.text, node.children[0]
    if node.kind == "item" or wording.is_order(text) or paths(text):
        return False
    has_list = first.kind in ("item", "row")
    if node.kind == "paragraph" and not node.bold:
        return has_list
    is_name = len(text.split()) <= 3 and not any(map(str.isdigit, text))
    return is_name and ((has_list and not first.labelled[0]) or bool(wording.rating(text)))


def _listed_changes(code: ReportBlock, place: _Place) -> list[tuple[ReportBlock, bool]]:
    """The files of a folder tree or a diffstat, each with whether it has a remark. Empty if it only shows a layout."""
    files = listed_files(code.text) if code.kind == "code" else []
    if not (place.keep or any(wording.operation(remark) for *_, remark in files)):
        return []
    lines = [(code.first + 1 + number, f"{path} {remark}".strip(), remark) for number, path, remark in files]
    return [(ReportBlock("item", text, line, line), bool(remark)) for line, text, remark in lines]


def _short_title(title: str) -> str:
    """Enough of a heading to tell where a sentence came from."""
    title = title.partition(" ")[2] if title[:1].isdigit() else title
    return shorten(title.rstrip(":："), _LONGEST_CONTEXT, placeholder=" …").lstrip("…")
