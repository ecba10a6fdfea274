"""Which field each block of a report feeds, and which of its sentences are never dropped.

The first of `_CUES` that applies to a block decides where it goes. What stands under a block starts from there.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from textwrap import shorten
from typing import Literal, NamedTuple

import msgspec

from cogc.handoffs import wording
from cogc.handoffs.items import BY_FILE, RECORDS, SINGLE, ReportItem, Sentence
from cogc.handoffs.report import ReportBlock
from cogc.handoffs.stages import NOTES, Field, Headings, Rules, Transition
from cogc.language.failures import is_test_summary, names_failed_test
from cogc.language.statements import binding
from cogc.text.paths import listed_files, paths
from cogc.text.strings import single_spaced
from cogc.text.words import words

# In these shapes, a subheading is an item.
_HEADED = ("tasks", "risks", "issues", "patterns")
_SHELLS, _DIAGRAMS = ("sh", "bash", "zsh", "shell", "console", "powershell"), ("mermaid", "plantuml", "dot")
# In characters. A longer sentence is a description and no rule, and a longer script is cut down to its checks.
_SHORT = 300
# In characters. Longer code is shown as a handle.
_LONGEST_CODE = 2400
_LONGEST_CONTEXT = 60


class _Target(NamedTuple):
    """What an alias stands for."""

    field: str
    keep: bool = False
    left_behind: bool = False


@dataclass(frozen=True)
class _Schema:
    """A transition's fields, and what the report as a whole says about how to read it."""

    fields: Mapping[str, Field]
    # The field that has each kind of `finds`.
    finders: Mapping[str, str]
    headings: Headings[_Target]
    # The field for tasks if the transition hands them over.
    tasks: str = ""
    is_plan: bool = False
    has_task_section: bool = False

    def target(self, node: ReportBlock) -> _Target | None:
        """The field that a block names. An alias must cover half of a heading, most of a lead-in, or a whole label."""
        if node.kind == "heading":
            return None if node.text.lstrip("0123456789. ").startswith("No ") else self.headings.match(node.text)
        if node.introduces and node.kind == "paragraph":
            return self.headings.match(node.text, least=0.6)
        return self.headings.match(node.labelled[0], least=1)


@dataclass(frozen=True)
class _Place:
    """Where a block goes if no cue moves it."""

    schema: _Schema
    field: str = NOTES
    keep: bool = False
    left_behind: bool = False
    # The name that the section is shown under, and the line that qualifies an item in it.
    section: str = ""
    context: str = ""
    # The item that blocks here are details of, its sentence that they stand under, and the task that holds them.
    item: ReportItem | None = None
    under: Sentence | None = None
    task: ReportItem | None = None
    # Whether most of the list here gives no order.
    is_description: bool = False

    @property
    def shape(self) -> str:
        return self.schema.fields[self.field].shape

    @property
    def is_loose(self) -> bool:
        return self.field == NOTES and not self.item

    @property
    def keeps_all(self) -> bool:
        """Whether nothing here is dropped. In other kept fields, the details of an item compete for the budget."""
        return self.keep and self.shape in ("list", "sections", "rules") and self.schema.fields[self.field].keep

    def to(self, field: str, *, keep: bool = False) -> "_Place":
        return _Place(self.schema, field, keep, False, self.section, task=self.task)

    def to_finder(self, find: str, *, keep: bool = False) -> "_Place":
        return self.to(self.schema.finders.get(find, NOTES), keep=keep)


class _Route(NamedTuple):
    """A block becomes an item, a detail of the item above it, or only the name of the group of blocks under it."""

    role: Literal["item", "detail", "group"]
    place: _Place


def _by_checkbox(node: ReportBlock, place: _Place) -> _Route | None:
    """An open checkbox is never dropped. A finished task is not handed on as one to do."""
    finished = place.to_finder("done_tasks")
    if node.done is False:
        stays = place.shape in ("tasks", "checklist", "rules", "list") and place.field != finished.field
        return _Route("item", place.to(place.field, keep=True) if stays else place.to_finder("open_tasks", keep=True))
    is_task = place.shape == "tasks" and (node.done or not place.item)
    return _Route("item", finished) if is_task and node.kind != "heading" and _is_finished(node) else None


def _by_step(node: ReportBlock, place: _Place) -> _Route | None:
    """Outside a plan or a known section, a "Step 3" with no order may describe finished work. Keep it as a note."""
    numbered = wording.NUMBERING.match(node.text) if node.kind == "heading" else None
    if not (numbered and numbered[1].lower().startswith("step") and place.section and place.is_loose):
        return None
    is_task = place.schema.is_plan or wording.is_order(node.text[numbered.end() :])
    return None if is_task or place.left_behind else _Route("item", place.to(NOTES, keep=True))


def _by_name(node: ReportBlock, place: _Place) -> _Route | None:
    """A heading, a lead-in or a label that is an alias of a field."""
    target = place.schema.target(node)
    if target is None or node.done or _stays(node, place, target):
        return None
    named = replace(place.to(target.field, keep=target.keep), left_behind=target.left_behind)
    if node.kind == "heading" or not place.section:
        named = replace(named, section=node.text if node.children else "")
    has_value = all(node.labelled) and not (node.kind == "heading" and named.shape == "sections")
    if has_value or (named.shape in _HEADED and not node.text[0].isdigit() and _names_a_task(node)):
        return _Route("item", named)
    return _Route("group", replace(named, context=node.text if named.shape in (*BY_FILE, "risks") else ""))


def _stays(node: ReportBlock, place: _Place, target: _Target) -> bool:
    """Whether a block belongs where it stands, although its heading or label is an alias."""
    shape, value = place.schema.fields[target.field].shape, node.labelled[1]
    if place.left_behind and not target.keep:
        return True
    if node.kind == "heading":
        if _is_part_of_item(node, place) and (place.shape == "issues" or shape in ("text", "tasks")):
            return True
        # "Phase 2" under "Future work" is not work that was done.
        if place.shape == "issues" and shape == "sections" and not target.keep:
            return True
        if place.keep and place.shape == "tasks":
            return target.field != place.field and _names_a_task(node)
        return place.keeps_all and (not target.keep or target.field == place.field)
    # A label such as "Decision:" reads best where it is, so it moves only to be kept or to fill a single value.
    is_single = shape in ("text", *SINGLE) and not place.schema.fields[target.field].finds
    can_move = target.keep and (not value or (place.is_loose and shape not in BY_FILE))
    if (place.section or node.kind == "meta") and not (is_single or can_move or target.left_behind):
        return True
    # A label under an item describes that item, and "API: add a route" in a list of tasks is a task.
    if place.item:
        return not target.keep or shape in (*BY_FILE, "tasks", "issues") or target.field == place.field
    # "Tasks: 3/3" counts them, and "Task: backups" at the head of a report gives its subject.
    is_count = shape not in ("percent", "text") and value and not any(map(str.isalpha, value))
    is_subject = shape == "tasks" and value and (node.kind == "meta" or node.labelled[0].lower() == "task")
    return bool(is_count or is_subject or (place.keep and node.kind in ("item", "row")))


def _is_part_of_item(heading: ReportBlock, place: _Place) -> bool:
    """Whether a heading only divides the text of a task or a bug, as "Root cause" does, and starts no new one."""
    starts_items = any(
        each.kind == "heading" and (wording.NUMBERING.match(each.text) or wording.is_order(each.text))
        for each in heading.walk()
    )
    return place.item is not None and place.shape in ("issues", "tasks") and not starts_items


def _by_front_matter(node: ReportBlock, place: _Place) -> _Route | None:
    return _Route("item", replace(place, left_behind=True)) if node.kind == "meta" else None


def _by_file(node: ReportBlock, place: _Place) -> _Route | None:
    """A row or an item that counts a test file's tests, or says that a file changes."""
    if node.kind not in ("item", "row") or place.item or place.keep or place.left_behind or not paths(node.text):
        return None
    path = paths(node.text)[0]
    counts = is_test_summary(node.text) or any(cell.isdigit() for cell in node.cells.values())
    if counts and wording.TEST_FILE.search(path) and node.text.lstrip("`").startswith(path):
        find = "test_files"
    else:
        is_task = place.shape == "tasks" or (node.kind == "item" and wording.is_order(node.text))
        find = "changed_files" if _changed_file(node.text, node, place) and not is_task else ""
    return _Route("item", place.to_finder(find, keep=True)) if find in place.schema.finders else None


def _by_order(node: ReportBlock, place: _Place) -> _Route | None:
    """The numbered sections of a plan are tasks. So are a report's orders, if it has no section for tasks."""
    schema, is_heading = place.schema, node.kind == "heading"
    if not schema.tasks or not place.is_loose or place.left_behind or node.kind == "code":
        return None
    tasks = place.to(schema.tasks, keep=True)
    if is_heading and wording.NUMBERING.match(node.text):
        is_change = wording.CHANGE_TITLES.intersection(words(place.section)[-1:])
        if is_change or _names_a_task(node) or (schema.is_plan and (paths(node.text) or not schema.has_task_section)):
            return _Route("item", tasks)
    if schema.has_task_section or (node.text.endswith(":") and not node.children):
        return None
    # A heading of two words, as "Wire format", is more likely a subject than an order.
    if wording.is_order(node.sentences[0]) and len(node.text.split()) > 2:
        # Among findings, "Split logic in two files" may be one too. It is kept, but not called a task.
        return _Route("item", place.to(NOTES, keep=True) if place.is_description and node.kind == "item" else tasks)
    # In a list of orders, an item whose verb is not known is an order too.
    orders = sum(each.kind == "item" and wording.is_order(each.text) for each in node.children)
    is_list = orders >= max(2, len(node.children) / 2)
    return _Route("group", replace(tasks, context=_short_title(node.text))) if is_list else None


def _by_subheading(node: ReportBlock, place: _Place) -> _Route | None:
    """A heading that is no alias. It is an item where items have headings, and otherwise starts a section."""
    if node.kind != "heading" or _is_part_of_item(node, place):
        return None
    place = replace(place, item=None, under=None)
    if place.shape in _HEADED and _names_a_list(node, place):
        return _Route("group", replace(place, context=node.text))
    if place.shape in _HEADED or (place.shape in BY_FILE and _names_a_file(node)) or not node.children:
        return _Route("item", place)
    if place.shape in ("text", *SINGLE):
        place = place.to(NOTES)
    # "Required change" or "Option B" says little without the heading above it.
    above = _short_title(place.context or place.section) if place.field == NOTES else ""
    return _Route("group", replace(place, section=f"{above}: {node.text}" if above else node.text, context=node.text))


def _by_parent(node: ReportBlock, place: _Place) -> _Route | None:
    return _Route("detail", place) if place.item else None


def _by_lead_in(node: ReportBlock, place: _Place) -> _Route | None:
    """Where each line of a list is a record, the line that introduces the list is only their context."""
    has_list = node.introduces or (node.kind == "paragraph" and node.children)
    if not has_list or paths(node.text) or binding(node.text) or wording.is_untouched(node.text):
        return None
    is_list = _names_a_list(node, place) if place.shape in _HEADED else place.shape in (*RECORDS, "command")
    return _Route("group", replace(place, context=node.text)) if is_list else None


def _by_wording(node: ReportBlock, place: _Place) -> _Route | None:
    """A block that no field has taken goes to the first whose `finds` it meets, with the title that it stood under."""
    if place.field != NOTES or node.done:
        return None
    # Of code, only a command or a count of tests is looked for.
    lines = [f"`{line}`" for line in _shell_lines(node) if wording.command_purpose(line) or is_test_summary(line)]
    for number, text in enumerate(lines if node.kind == "code" else node.sentences):
        found = replace(place.to(_found_field(text, place) or NOTES), context=_short_title(place.section))
        # A record is about its first sentence.
        if found.field != NOTES and not (number and found.shape in RECORDS):
            return _Route("item", replace(found, left_behind=place.left_behind))
    return None


def _by_place(node: ReportBlock, place: _Place) -> _Route:
    return _Route("item", place)


_CUES: Sequence[Callable[[ReportBlock, _Place], _Route | None]] = (
    _by_checkbox,
    _by_step,
    _by_name,
    _by_front_matter,
    _by_file,
    _by_order,
    _by_subheading,
    _by_parent,
    _by_lead_in,
    _by_wording,
    _by_place,
)

# What a field may find in a sentence wherever that stands. The first that applies decides.
_FINDS: Mapping[str, Callable[[str], object]] = {
    "open_tasks": wording.TODO.search,
    "null_rules": wording.is_null_rule,
    "prohibitions": lambda text: binding(text) == "forbids",
    "untested": wording.UNTESTED.search,
    "unfinished": wording.UNFINISHED.search,
    "rules": lambda text: binding(text) == "requires" and not text.endswith(":"),
    "test_results": is_test_summary,
    "checks": lambda text: any(map(wording.command_purpose, wording.CODE_SPAN.findall(text))),
}


def _found_field(sentence: str, place: _Place) -> str:
    finders = {} if sentence.endswith("?") else place.schema.finders
    return next((finders[find] for find, applies in _FINDS.items() if find in finders and applies(sentence)), "")


def _changed_file(sentence: str, node: ReportBlock, place: _Place) -> str:
    """The file that a sentence says to change, or that a row does in a column of changes or by an action."""
    for name, cell in node.cells.items():
        is_change = any(wording.operation(word) == "modify" or word in wording.FIX_LABELS for word in name.split())
        is_action = name in wording.COLUMNS["operation"] and (wording.operation(cell) or wording.is_order(cell))
        is_empty = cell[0].isdigit() or wording.NOTHING.fullmatch(cell) or wording.is_untouched(cell)
        if (is_change or is_action) and not is_empty:
            # A path in a description of the change need not be the file that changes.
            others = " ".join(each for each in node.cells.values() if each is not cell)
            return next(iter(paths(others)), "") or wording.changed_file(cell)
    # "Updated a.py" tells what happened, and asks for nothing.
    if place.to_finder("changed_files").shape == "files" and sentence.partition(" ")[0].endswith("ed"):
        return ""
    return wording.changed_file(sentence)


def _is_finished(node: ReportBlock) -> bool:
    """Whether a task is ticked, struck through or marked done, or heads checkboxes or rows that all are."""
    boxes = [each for each in node.walk() if each.done is not None]
    if (
        node.kind == "heading"
        and node.done is None
        and (parts := boxes or [each for each in node.children if each.cells])
    ):
        return all(map(_is_finished, parts))
    is_struck = node.text.startswith("~~") and node.text.partition(" (")[0].endswith("~~")
    return bool(node.done or is_struck or wording.FINISHED.fullmatch(node.cells.get("status", "")))


def _names_a_task(heading: ReportBlock) -> bool:
    numbered = wording.NUMBERING.match(heading.text)
    return wording.is_order(heading.text) or bool(numbered and not numbered[1][0].isdigit())


def _names_a_file(node: ReportBlock) -> bool:
    return bool(paths(node.text) or paths(node.attributes.get("file", "")))


def _names_a_list(node: ReportBlock, place: _Place) -> bool:
    """Whether a heading or a lead-in is no item itself, but only names the list under it, as "Backend" or "High" do."""
    if node.kind == "item" or not node.children or wording.is_order(node.text) or place.shape == "patterns":
        return False
    is_list = node.children[0].kind in ("item", "row") and not node.children[0].labelled[0]
    is_name = len(node.text.split()) <= 3 and not any(map(str.isdigit, node.text)) and not paths(node.text)
    if node.kind == "paragraph" and not node.bold:
        return node.children[0].kind in ("item", "row")
    return is_name and (is_list or bool(wording.rating(node.text)))


def _short_title(title: str) -> str:
    """Enough of a heading to tell where a sentence came from."""
    title = title.partition(" ")[2] if title[:1].isdigit() else title
    return shorten(title.rstrip(":："), _LONGEST_CONTEXT, placeholder=" …").lstrip("…")


def _checked_place(node: ReportBlock, place: _Place) -> _Place:
    """Move a block to another field if it does not suit this one, as a file list's line with no path does not."""
    shape, text = place.shape, node.text
    if node.done is False or place.left_behind:
        return place
    if shape == "tasks" and _is_finished(node):
        return place.to_finder("done_tasks")
    if shape == "risks":
        ratings = (*(node.attributes.get(name, "") for name in wording.COLUMNS["rating"]), text, place.context)
        return replace(place, left_behind=next(filter(None, map(wording.rating, ratings)), "") == "minor")
    if shape in BY_FILE:
        # Under a heading such as "Project structure", a file that is only mentioned is not one to change.
        is_listed = place.keep or text.lstrip("`").startswith(tuple(paths(text)))
        belongs = _names_a_file(node) and is_listed and not wording.is_untouched(text)
    elif shape in SINGLE:
        belongs = wording.percent(text) is not None if shape == "percent" else node.kind == "code" or "`" in text
    else:
        belongs = shape not in _HEADED or not wording.NOTHING.fullmatch(text)
    if belongs and not (node.kind == "code" and shape in RECORDS):
        return place
    return place.to(NOTES, keep=place.keep and (node.kind != "code" or len(text) <= _SHORT))


class _Walk:
    """Turns a report's blocks into items, as the cues direct."""

    def __init__(self) -> None:
        self.items: list[ReportItem] = []
        # The validating commands that have been met, and the `finds` of a single command that have been filled.
        self.met: set[str] = set()

    def visit(self, node: ReportBlock, outer: _Place) -> None:
        role, place = next(route for cue in _CUES if (route := cue(node, outer)))
        if place.shape == "text" and place.field != outer.field and place.schema.target(node) and all(node.labelled):
            # The field's name stands for the label.
            node = replace(node, text=node.labelled[1], kind="heading" if node.kind == "heading" else "item")
        self.copy_commands(node, place)
        if node.kind == "code" and self.lists_files(node, place):
            return
        if role == "detail" and place.item:
            found = self.sentences(node, place)
            # What opens a part such as "Required change" or "Fix" is the point of its task or bug.
            above = place.under.node if place.under and place.keep else node
            opens_a_part = above.kind == "heading" and above is not place.item.node and node in above.children[:1]
            if found and opens_a_part and (target := place.schema.target(above)):
                found[0].required |= target.keep and len(found[0].text) <= 2 * _SHORT
            place.item.sentences += found
            place = replace(place, under=_anchor(node, found) or place.under)
        elif role == "item":
            place = self.add_item(node, place)
        elif node.kind != "heading" and (len(node.sentences) > 1 or _found_field(node.text, place)):
            # This lead-in says more than where its list goes.
            self.add_item(replace(node, children=[]), place.to(NOTES))
        self.visit_children(node, place)

    def visit_children(self, node: ReportBlock, place: _Place) -> None:
        has_list = any(child.kind not in ("paragraph", "code") for child in node.children)
        orders = [wording.is_order(child.text) for child in node.children if child.kind == "item"]
        place = replace(place, is_description=2 * sum(orders) < len(orders))
        for child in node.children:
            has_label = child.labelled[0] and child.labelled[0] in child.sentences[0]
            is_prose = child.kind == "paragraph" and child.done is None and not (child.children or has_label)
            if is_prose and place.is_loose:
                for part in _parts(child, place):
                    self.visit(part, place)
            elif is_prose and has_list and place.shape == "tasks" and not place.item:
                # Prose beside a list of tasks explains them, unless it gives an order of its own.
                self.visit(child, place if wording.is_order(child.text) else place.to(NOTES))
            else:
                self.visit(child, place)

    def add_item(self, node: ReportBlock, outer: _Place) -> _Place:
        """Make a block an item, and return the place of the blocks under it."""
        place = _checked_place(node, outer)
        item = ReportItem(place.field, node, place.section, place.context, place.task, [], place.left_behind)
        self.items.append(item)
        item.sentences = self.sentences(node, place)
        if node.kind == "heading":
            place = replace(place, section=node.text)
            if place.shape in ("text", *SINGLE):
                return place.to(NOTES)
        task = item if place.shape == "tasks" else place.task
        return replace(place, item=item, under=_anchor(node, item.sentences), task=task, context="")

    def add_copy(self, text: str, node: ReportBlock, place: _Place) -> None:
        self.items.append(ReportItem(place.field, node, place.section, "", None, [Sentence(text, node, required=True)]))

    def sentences(self, node: ReportBlock, place: _Place) -> list[Sentence]:
        """A block's sentences. Each needs its parent, and either the block's first or the one that its "it" means."""
        needs = [place.under] if place.under else []
        if node.kind == "code":
            return self.code(node, place, needs)
        if place.keeps_all or (place.keep and not place.item and node.kind != "paragraph") or _completes(node, place):
            self.copy_changed_file(node.text, node, place)
            return [Sentence(node.text, node, needs, required=True)]
        found: list[Sentence] = []
        for text in node.sentences:
            new_commands = [span for span in wording.CODE_SPAN.findall(text) if self.is_new_command(span)]
            required = self.copy_changed_file(text, node, place) or bool(new_commands) or _binds(text, node, place)
            if wording.REFERS_BACK.match(text):
                before = found[-1:]
            else:
                before = [] if required and node.kind == "paragraph" and not node.labelled[0] else found[:1]
            found.append(Sentence(text, node, [*needs, *before], required or (not found and _instructs(node, place))))
        return found

    def code(self, node: ReportBlock, place: _Place, needs: list[Sentence]) -> list[Sentence]:
        """Code is quoted whole, or is a handle. Of a long block, only new checks or a test run's results are quoted."""
        lines, is_short = _shell_lines(node), len(node.text) <= _SHORT
        checks = [line for line in lines if self.is_new_command(line)]
        if place.shape == "command" and not place.item:
            return [Sentence("\n".join(lines), node, needs, required=True)]
        if "test_results" in place.schema.finders and not is_short and any(map(is_test_summary, lines)):
            checks += [line for line in lines if is_test_summary(line) or names_failed_test(line)]
        if checks and not is_short and not place.keeps_all:
            text = "\n".join(line for line in lines if line in checks or line.startswith("cd "))
        elif node.language == "json":
            text = single_spaced(node.text)
        else:
            text = "\n".join(line.rstrip() for line in node.text.split("\n") if line.strip())
        is_check = place.field == place.schema.finders.get("checks") and node.language in _SHELLS
        required = bool(checks) or place.keeps_all or (is_short and (is_check or (place.keep and not place.item)))
        quoted = f"`{text}`" if checks or len(text) <= _LONGEST_CODE else ""
        is_repeat = (
            bool(lines) and not (checks or place.item or place.keep) and all(map(wording.command_purpose, lines))
        )
        return [] if node.language in _DIAGRAMS or is_repeat else [Sentence(quoted, node, needs, required)]

    def lists_files(self, code: ReportBlock, place: _Place) -> bool:
        """Add the files of a folder tree or a diffstat, unless it only shows how the project is laid out."""
        files = [] if place.item or place.shape not in BY_FILE else listed_files(code.text)
        if not (files and (place.keep or any(wording.operation(remark) for *_, remark in files))):
            return False
        for number, path, remark in files:
            line = code.first + 1 + number
            node = ReportBlock("item", f"{path} {remark}".strip(), line, line)
            self.add_item(node, replace(place, keep=place.keep or bool(remark)))
        return True

    def is_new_command(self, line: str) -> bool:
        """Whether a line is a validating command that has not been met before. It then counts as met."""
        is_new = line not in self.met and bool(wording.command_purpose(line))
        self.met.add(line)
        return is_new

    def copy_commands(self, node: ReportBlock, place: _Place) -> None:
        """Give the first test command and the first build command to the fields that hold one."""
        lines = _shell_lines(node) if node.kind == "code" else wording.CODE_SPAN.findall(node.text)
        # A command may only work from the folder that its block moves to.
        change_folder = [line for line in lines[:1] if line.startswith("cd ") and "&" not in line]
        for line in lines:
            find = f"{wording.command_purpose(line)}_commands"
            if find in place.schema.finders and find not in self.met:
                self.met.update((find, line))
                self.add_copy("\n".join([*change_folder, line]), node, place.to_finder(find))

    def copy_changed_file(self, sentence: str, node: ReportBlock, place: _Place) -> bool:
        """List a file that a sentence or a row says to change, and return whether there is one."""
        if place.left_behind or place.shape in BY_FILE or "changed_files" not in place.schema.finders:
            return False
        if path := _changed_file(sentence, node, place):
            text = path if node.cells else "".join(sentence.partition(path)[:2]).replace("`", "")
            self.add_copy(text, node, place.to_finder("changed_files"))
        return bool(path)


def _parts(paragraph: ReportBlock, place: _Place) -> list[ReportBlock]:
    """A paragraph, split around each sentence that is a task or a prohibition. An "it" stays with its subject."""
    texts: list[str] = []
    was_record = True
    for text in paragraph.sentences:
        is_order = place.schema.tasks and not place.schema.has_task_section and wording.is_order(text)
        is_record = bool(is_order) or place.to(_found_field(text, place) or NOTES).shape in RECORDS
        if not texts or ((is_record or was_record) and not wording.REFERS_BACK.match(text)):
            texts.append(text)
        else:
            texts[-1] += f" {text}"
        was_record = is_record
    return [replace(paragraph, text=text) for text in texts]


def _binds(sentence: str, node: ReportBlock, place: _Place) -> bool:
    """Whether a sentence is never dropped for what it says: a rule or an open point."""
    field = "" if node.kind == "heading" else _found_field(sentence, place)
    # What is finished binds nobody, and a long sentence under a task describes that task.
    describes = place.item and (place.item.node.done or (place.shape == "tasks" and len(sentence) > _SHORT // 2))
    return bool(field) and place.schema.fields[field].keep and (not describes or binding(sentence) == "forbids")


def _completes(node: ReportBlock, place: _Place) -> bool:
    """Whether an item is in the list that a rule or a kept item announces with a colon."""
    above = place.under
    if not (above and above.required and above.text.endswith(":") and node.kind == "item"):
        return False
    return (
        place.keep and place.item is not None and (above.node.kind == "item" or above.node is place.item.node)
    ) or bool(binding(above.text))


def _instructs(node: ReportBlock, place: _Place) -> bool:
    """Whether a block's first sentence is never dropped: it opens a kept item, is a fix, or orders a step of a task."""
    if not place.keep or not place.item:
        return place.keep
    if wording.is_fix(node.labelled[0]):
        return True
    is_order = len(node.sentences[0]) <= _SHORT and wording.is_order(node.sentences[0])
    if not (is_order and place.shape == "tasks" and place.item.node.kind == "heading"):
        return False
    is_step = node.kind == "item" and place.under is not None and place.under.node.kind == "heading"
    return is_step or not any(each.required and wording.is_order(each.text) for each in place.item.sentences[1:])


def _anchor(node: ReportBlock, sentences: Sequence[Sentence]) -> Sentence | None:
    """The sentence that a block's children stand under."""
    return sentences[-1 if node.introduces else 0] if sentences else None


def _shell_lines(code: ReportBlock) -> list[str]:
    """The lines of a code block as commands: without prompts and comments, and with continued lines joined."""
    lines = (single_spaced(line).removeprefix("$ ") for line in code.text.replace("\\\n", " ").split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def route(report: ReportBlock, rules: Rules, transition: Transition) -> list[ReportItem]:
    """The items of a report, in its order. Those that the transition leaves behind are among them, and say so."""
    fields = rules.fields_of(transition)
    finders = {str(find): name for name, each in reversed(fields.items()) for find in each.finds}
    aliases = [(alias, _Target(name, each.keep)) for name, each in fields.items() for alias in each.headings]
    aliases += [(alias, _Target(name)) for name, each in fields.items() for alias in each.related]
    aliases += [(alias, _Target(NOTES, left_behind=True)) for alias in (*rules.leave, *transition.leave)]
    schema = _Schema(fields, finders, Headings(aliases))
    if (tasks := finders.get("open_tasks", "")) in transition.fields:
        targets = (schema.target(node) for node in report.walk() if node.children and node is not report)
        has_section = any(target and target.field == tasks for target in targets)
        is_plan = not wording.PLAN_TITLES.isdisjoint(words(report.text))
        schema = replace(schema, tasks=tasks, is_plan=is_plan, has_task_section=has_section)
    walk = _Walk()
    walk.visit_children(report, _Place(schema))
    items = [item for item in walk.items if item.sentences]
    # Tasks make little sense without the sentence that says what they are for.
    for item in [each for each in items if each.field.endswith("summary")][:1]:
        item.sentences[0].required |= len(item.text) <= _SHORT
    return items


def for_progress(report: ReportBlock, rules: Rules, transition: Transition) -> Transition:
    """The transition for this report. The files of a plan that has been carried out are changed, not to change."""
    if "files_to_modify" not in transition.fields or {each.done for each in report.walk()} - {None} != {True}:
        return transition
    items = route(report, rules, transition)
    has_done = any("done_tasks" in rules.fields[item.field].finds for item in items)
    if not has_done or any(rules.fields[item.field].shape == "tasks" and item.node.kind == "heading" for item in items):
        return transition
    fields = tuple("files_changed" if name == "files_to_modify" else name for name in transition.fields)
    return msgspec.structs.replace(transition, fields=fields)
