"""Which field each block of a report feeds, and which of its sentences are never dropped.

A block goes where its checkbox, its label or the nearest known heading says. What stands under it stays with it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec

from cogc.handoffs import marks, wording
from cogc.handoffs.items import ReportItem, Sentence
from cogc.handoffs.outline import ReportBlock, whole_sentences
from cogc.handoffs.stages import Field, Headings, Rules, Transition
from cogc.language.failures import is_test_summary
from cogc.language.statements import binding
from cogc.text.paths import listed_files, paths

NOTES = "notes"
# In these shapes, an item may have a heading of its own.
HEADED = ("tasks", "risks", "issues", "patterns")
# In these, each item is about one file.
BY_FILE = ("files", "changes", "test_files")
# In these, what stands under a kept item is kept too. Under a task, it competes for room.
WHOLE = ("list", "sections", "rules")
# These hold one value.
SINGLE = ("command", "percent")

_HEADLINES = ("summary", "requirement_summary")
_LEFT, _RELATED = "-", "~"
# In characters. Longer code is shown as a handle.
_LONGEST_CONTRACT, _LONGEST_CODE = 2400, 400
_DIAGRAMS = ("mermaid", "plantuml", "dot")
_DIFFSTAT = re.compile(r" \| ++\d++ [+-]++$", re.MULTILINE)
_LONGEST_CONTEXT = 60
# In characters. A longer sentence under a task describes that task, even if it has a "must" in it.
_LONGEST_RULE = 160
_LONGEST_HEADLINE = 300
# Past this many sentences of a block, each brings only the first.
_LONGEST_CHAIN = 12


@dataclass(frozen=True)
class _Place:
    """Where the walk is."""

    field: str = NOTES
    keep: bool = False
    section: str = ""
    context: str = ""
    # The item that blocks here are details of, and its sentence that they stand under.
    item: ReportItem | None = None
    under: int = 0
    task: ReportItem | None = None


def for_progress(report: ReportBlock, rules: Rules, transition: Transition) -> Transition:
    """The transition for this report. The files of a plan that has been carried out are changed, not to change."""
    if not _Router(rules.fields_of(transition), ()).has_finished(report):
        return transition
    fields = tuple("files_changed" if name == "files_to_modify" else name for name in transition.fields)
    return msgspec.structs.replace(transition, fields=fields)


def route(report: ReportBlock, rules: Rules, transition: Transition) -> list[ReportItem]:
    """The items of a report, in its order. What is left behind yields only what is never dropped.

    A minor risk is an item with no sentences, so that it can be counted.
    """
    router = _Router(rules.fields_of(transition), (*rules.leave, *transition.leave))
    tasks = router.finders.get("open_tasks", "")
    if tasks in transition.fields:
        router.tasks, router.is_plan = tasks, wording.PLAN.search(report.text) is not None
        # A report that has no section for its tasks may ask for changes anywhere.
        has_section = any(each.children and router.meaning(each) == tasks for each in list(report.walk())[1:])
        router.orders = "" if has_section else tasks
        router.is_carried_out = router.has_finished(report)
    router.visit_children(report, _Place())
    # Tasks make little sense without the sentence that says what they are for.
    for item in [each for each in router.items if each.field in _HEADLINES and not each.text.endswith(":")][:1]:
        item.sentences[0].required = len(item.text) <= _LONGEST_HEADLINE
        item.sentences[0].wanted = True
    return router.items


class _Router:
    def __init__(self, fields: Mapping[str, Field], leave: Sequence[str]) -> None:
        self.fields = {**fields, _LEFT: Field()}
        self.finders = {str(cue): name for name, each in reversed(list(fields.items())) for cue in each.finds}
        aliases = [(alias, name) for name, each in fields.items() for alias in each.headings]
        aliases += [(alias, _RELATED + name) for name, each in fields.items() for alias in each.related]
        self.headings = Headings([*aliases, *((alias, _LEFT) for alias in leave)])
        self.items: list[ReportItem] = []
        self.commands: set[str] = set()
        # The field for tasks if the transition hands them over, and the same if loose orders count as tasks too.
        self.tasks = self.orders = ""
        self.is_plan = self.is_carried_out = False

    def has_finished(self, report: ReportBlock) -> bool:
        """Whether a report has sections for tasks, all of them done, and has ticked all its checkboxes."""
        nodes, tasks = list(report.walk())[1:], self.finders.get("open_tasks", "")
        sections = [each for each in nodes if each.kind == "heading" and each.children and self.meaning(each) == tasks]
        listed = [each for section in sections for each in section.children if each.kind in ("item", "heading")]
        is_ticked = {each.done for each in nodes} - {None} == {True}
        return is_ticked and bool(listed) and all(each.done or marks.is_finished(each) for each in listed)

    def shape(self, place: _Place) -> str:
        return self.fields[place.field].shape

    def visit_children(self, node: ReportBlock, place: _Place) -> None:
        orders = [wording.is_order(each.text) for each in node.children if each.kind == "item"]
        # In a list of orders, an item whose verb is not known is an order too.
        lists_orders = sum(orders) >= max(2, len(orders) / 2) or (any(orders) and wording.CHANGES.fullmatch(node.text))
        if self.orders and place.field == NOTES and not place.item and lists_orders:
            place = replace(place, field=self.orders, keep=True, context="")
        lists_tasks = self.shape(place) == "tasks" and any(each.kind != "paragraph" for each in node.children)
        for child in node.children:
            is_aside = lists_tasks and not place.item and marks.is_aside(child)
            self.visit(child, replace(place, field=NOTES, keep=False) if is_aside else place)

    def visit(self, node: ReportBlock, place: _Place) -> None:
        shape = self.shape(place)
        self.take_single_commands(node)
        self.take_limits(node, place)
        if node.kind == "code":
            self.code(node, place)
        elif found := self.found_place(node, place):
            self.add(node, node.text, found)
        elif named := self.named_place(node, place):
            self.open_field(node, named)
        elif shape == "tasks" and marks.groups_tasks(node) and not (place.item and node.kind != "heading"):
            keep = place.keep and not wording.OPTIONAL.search(node.text)
            self.visit_children(node, replace(place, keep=keep, context=node.text, item=None))
        elif node.kind == "heading":
            self.subheading(node, replace(place, item=None))
        elif node.kind == "meta":
            self.visit_children(node, replace(place, field=_LEFT))
        elif place.item:
            self.detail(node, place.item, place)
        elif self.only_leads(node, shape):
            self.sentences(node, node.text, replace(place, field=_LEFT, keep=False), 0, None)
            self.visit_children(node, replace(place, context=node.text))
        else:
            self.add(node, node.text, place)

    def only_leads(self, node: ReportBlock, shape: str) -> bool:
        """Whether a lead-in line is no item itself, because each line under it is one."""
        if not node.leads or paths(node.text) or binding(node.text) or wording.UNTOUCHED.search(node.text):
            return False
        is_flat = shape in ("checklist", "rules", "command") or (shape in ("tasks", "risks") and not node.bold)
        return shape in BY_FILE or (is_flat and node.kind != "item")

    def found_place(self, node: ReportBlock, place: _Place) -> _Place | None:
        """Where a block belongs by its own marks or words."""
        shape, finished = self.shape(place), self.finders.get("done_tasks", NOTES)
        if node.done and place.field == finished and place.item and place.item.node.done:
            # The parts of a finished task are its details, so that each task is named before any is spelled out.
            return None
        if node.done:
            return replace(place, field=finished, keep=False, context="") if shape == "tasks" else place
        if node.done is False:
            stays = shape in ("tasks", "checklist", "rules", "list") and place.field not in (finished, _LEFT)
            return replace(place, field=place.field if stays else self.finders.get("open_tasks", NOTES), keep=True)
        cue = marks.file_cue(node)
        is_loose = place.field == NOTES and not place.item
        if cue in self.finders and (is_loose or (cue == "test_files" and not place.item)):
            return replace(place, field=self.finders[cue], keep=True, context="")
        # An order in the list under a task's heading is a step.
        task = place.item.node if place.item and shape == "tasks" and place.keep else None
        if task and task.kind == "heading" and node.kind == "item" and not place.under and wording.is_order(node.text):
            return place
        if self.tasks and is_loose and self.asks_for_change(node, place):
            return replace(place, field=self.tasks, keep=True, context="")
        return None

    def asks_for_change(self, node: ReportBlock, place: _Place) -> bool:
        is_numbered = node.kind == "heading" and wording.NUMBERING.match(node.text)
        if is_numbered and (wording.CHANGES.fullmatch(place.section) or (self.is_plan and paths(node.text))):
            return self.meaning(node) is None or bool(paths(node.text))
        if not self.orders:
            return False
        if node.kind != "heading":
            return marks.is_fix(node) or marks.gives_order(node, whole_sentences(node.text)[0])
        if is_numbered and self.is_plan:
            return self.meaning(node) is None
        # A heading of two words, as "Wire format", is more likely a subject.
        return wording.is_order(node.text) and (len(node.text.split()) > 2 or bool(paths(node.text)))

    def meaning(self, node: ReportBlock) -> str | None:
        """A heading may say more than an alias does, a lead-in line a little more, and a label nothing more."""
        if node.kind == "heading":
            return None if wording.DENIES.match(node.text) else self.headings.match(node.text)
        if node.leads and node.kind == "paragraph":
            return self.headings.match(node.text, least=0.6)
        return self.headings.match(node.labelled[0], least=1)

    def named_place(self, node: ReportBlock, place: _Place) -> _Place | None:
        """The field that a heading, a lead-in line or a label names, unless the block belongs where it stands."""
        if (meaning := self.meaning(node)) is None:
            return None
        name, shape = meaning.lstrip(_RELATED), self.shape(place)
        keep = self.fields[name].keep and meaning == name
        # "Coding standards: ✓ met" is a verdict, and no pattern to follow.
        if self.fields[name].shape == "patterns" and wording.STATUSES["pass"].match(node.labelled[1]):
            return None
        # A bug keeps its fix, and "Files: lower case" in a convention names no file to change.
        is_convention = shape == "patterns" and self.fields[name].shape in BY_FILE
        if place.item and ((shape == "issues" and marks.is_fix(node)) or (is_convention and node.kind == "item")):
            return None
        # Nothing leaves a field that is kept whole for one that could drop it.
        if place.keep and not keep and shape in WHOLE and (node.kind == "heading" or node.labelled[1]):
            return None
        if node.kind == "heading":
            is_task = shape == "tasks" and place.keep and name != place.field and marks.names_a_task(node.text)
            is_part = shape == "sections" and name == place.field and place.keep >= keep
            return None if is_task or is_part else _Place(name, keep, node.text, task=place.task)
        if name == place.field and place.keep >= keep:
            return replace(place, context="") if node.leads and shape == "list" and not place.item else None
        if place.item and place.field != NOTES and node.labelled[0].lower() in wording.ATTRIBUTES:
            return None
        # In a list, "API: add a route" is a task, and a label under an item describes that item.
        if node.kind in ("item", "row") and (
            (place.keep and (not place.item or shape not in HEADED))
            or ((place.item or place.field == _LEFT) and not keep and name != _LEFT)
        ):
            return None
        # At the head of a report, "Task: backups" gives its subject.
        is_subject = node.kind == "meta" or (not place.section and node.labelled[0].lower() == "task")
        if is_subject and self.fields[name].shape == "tasks" and not node.children:
            return None
        return _Place(name, keep, place.section, task=place.task)

    def open_field(self, node: ReportBlock, place: _Place) -> None:
        (label, value), shape = node.labelled, self.shape(place)
        if node.kind == "heading" and shape in HEADED and not node.text[0].isdigit() and marks.names_a_task(node.text):
            self.add(node, node.text, place)
        elif label and value and not (node.kind == "heading" and shape == "sections"):
            # Without "Anti-pattern:" before it, a prohibition reads as advice.
            text = node.text if shape == "rules" and not binding(value) else value
            context = _short_title(place.section) if node.run_in else ""
            self.add(node, text, replace(place, context=context), nests=node.kind != "heading")
        elif shape == "percent" and wording.percent(node.text) is not None:
            self.add(node, node.text, place, nests=False)
        else:
            self.sentences(node, node.text, replace(place, field=_LEFT, keep=False), 0, None)
            self.visit_children(node, replace(place, context=node.text if shape in (*BY_FILE, "risks") else ""))

    def subheading(self, node: ReportBlock, place: _Place) -> None:
        shape = self.shape(place)
        if shape == "risks" and len(node.text.split()) <= 2 and wording.rating(node.text):
            self.visit_children(node, replace(place, context=node.text))
        elif shape in HEADED or (shape in BY_FILE and marks.names_a_file(node, node.text)):
            self.add(node, node.text, place)
        elif shape in ("text", *SINGLE):
            self.visit_children(node, _Place(section=node.text))
        else:
            self.visit_children(node, replace(place, section=node.text, context=node.text))

    def add(self, node: ReportBlock, text: str, outer: _Place, *, nests: bool = True) -> None:
        """Make a block an item, and what is under it the item's details."""
        place = self.settle(node, text, replace(outer, item=None))
        item = ReportItem(place.field, node, place.section, place.context, place.task, [])
        position = len(self.items)
        item.sentences = self.sentences(node, text, place, 0, None)
        if item.sentences and place.field != _LEFT:
            self.items.insert(position, item)
        elif place.field == _LEFT and self.shape(outer) == "risks" and not wording.NOTHING.fullmatch(text):
            self.items.insert(position, replace(item, field=outer.field, sentences=[]))
        if nests and item.sentences:
            task = item if self.shape(place) == "tasks" else place.task
            outer = replace(place, item=item, under=0, task=task, context="")
        self.visit_children(node, replace(outer, section=node.text) if node.kind == "heading" else outer)
        if place.keep and self.shape(place) in ("tasks", "issues") and item.sentences:
            _keep_instruction(item)

    def settle(self, node: ReportBlock, text: str, place: _Place) -> _Place:
        """The place itself, unless the block proves not to be what the field holds."""
        shape, notes = self.shape(place), replace(place, field=NOTES, keep=False)
        if node.done is False:
            return place
        is_empty = shape in HEADED and wording.NOTHING.fullmatch(text)
        is_settled = shape == "list" and not place.keep and wording.SETTLED.search(text)
        if is_empty or is_settled or (shape == "risks" and marks.is_minor(node, text, place.context)):
            return replace(notes, field=_LEFT)
        if shape == "tasks" and marks.is_finished(node):
            return replace(notes, field=self.finders.get("done_tasks", NOTES))
        if shape == "tasks" and self.is_carried_out and not (wording.is_order(text) or wording.TODO.search(text)):
            return replace(notes, keep=place.keep)
        # Under a heading such as "Project structure", a file that is only mentioned is not one to change.
        is_mention = not place.keep and not text.lstrip("`").startswith(tuple(paths(text))) and not marks.file_cue(node)
        if shape in BY_FILE and (marks.is_untouched(text) or is_mention):
            return notes
        if shape in BY_FILE and not marks.names_a_file(node, text):
            # A script with no ending is not known as a path, but is still something to change.
            return replace(notes, keep=place.keep and node.kind in ("item", "row") and text.startswith("`"))
        return notes if shape == "percent" and wording.percent(text) is None else place

    def detail(self, node: ReportBlock, item: ReportItem, place: _Place) -> None:
        found = self.sentences(node, node.text, place, len(item.sentences), place.under)
        item.sentences += found
        self.visit_children(node, replace(place, under=len(item.sentences) - 1) if found else place)

    def sentences(self, node: ReportBlock, text: str, place: _Place, first: int, needs: int | None) -> list[Sentence]:
        """The sentences that stay in a block's item, numbered from `first`. The others move to their own fields."""
        above = place.item.sentences[place.under] if place.item else None
        # A kept list item that ends in a colon is not finished without its own list.
        completes = above and above.required and above.text.endswith(":") and above.node.kind == "item"
        # Under a checkbox, a list field keeps only what it would keep anyway.
        is_whole = self.shape(place) in WHOLE and self.fields[place.field].keep
        whole = bool(completes) or (place.keep and (not above or is_whole))
        parts = [text] if whole or node.kind in ("row", "heading") else whole_sentences(text)
        staying: list[Sentence] = []
        for number, part in enumerate(filter(None, parts)):
            name = self.field_by_wording(part, node, place)
            if name and not whole and self.moves(name, node, place):
                self.move(name, node, parts[: number + 1], place)
                continue
            required = whole or (bool(name) and self.is_kept(name))
            wanted = place.field != self.finders.get("done_tasks") and marks.is_wanted(node, part)
            # A sentence brings the one that its "it" refers to, or else the opening of its block.
            before = first + len(staying) - 1 if wording.REFERS_BACK.match(part) and number < _LONGEST_CHAIN else first
            staying.append(Sentence(part, node, before if staying else needs, required, wanted))
        return staying

    def field_by_wording(self, sentence: str, node: ReportBlock, place: _Place) -> str:
        """The field that finds this sentence wherever it stands, or ""."""
        commands = [span for span in wording.CODE_SPAN.findall(sentence) if self.is_new_command(span)]
        force = None if node.kind == "heading" else binding(sentence)
        is_finished = place.field == self.finders.get("done_tasks")
        is_long = len(sentence) > _LONGEST_RULE and not (
            wording.TODO.search(sentence) or wording.changed_file(sentence)
        )
        is_specification = is_long and place.item and self.shape(place) == "tasks"
        if node.kind == "heading" or ((is_finished or is_specification) and force != "forbids"):
            # Of finished work and of a task's long details, only the commands are never dropped.
            for command in commands:
                self.append(self.finders.get("checks", NOTES), node, f"`{command}`", _Place(), required=True)
            return ""
        is_loose = place.field == NOTES and not sentence.endswith("?")
        cues = {
            "open_tasks": wording.TODO.search(sentence),
            "null_rules": wording.is_null_rule(sentence) and not sentence.endswith("?"),
            "prohibitions": force == "forbids",
            "rules": force == "requires" and not (sentence.endswith(":") and marks.only_announces(node)),
            "checks": commands,
            "changed_files": place.field != _LEFT and wording.changed_file(sentence),
            "untested": is_loose and wording.UNTESTED.search(sentence),
            "test_results": is_loose and is_test_summary(sentence),
        }
        name = next((self.finders[cue] for cue, found in cues.items() if found and cue in self.finders), "")
        if name == self.finders.get("changed_files") and self.shape(place) == "tasks":
            # The task keeps its sentence, and the list of files gets the words up to the path.
            path = wording.changed_file(sentence)
            self.append(name, node, "".join(sentence.partition(path)[:2]).replace("`", ""), _Place(), required=True)
        return name or (self.orders if is_loose and marks.gives_order(node, sentence) else "")

    def is_kept(self, name: str) -> bool:
        return self.fields[name].keep or name == self.finders.get("checks")

    def moves(self, name: str, node: ReportBlock, place: _Place) -> bool:
        """Whether a sentence leaves its item. Most read best where they are; a prohibition must be easy to find."""
        if place.field == _LEFT:
            return self.is_kept(name)
        if name == place.field or node.done is not None or node.leads:
            return False
        shape = self.fields[name].shape
        return (
            shape == "rules"
            or (shape in BY_FILE and self.shape(place) != "tasks")
            or (place.field == NOTES and not place.item)
        )

    def move(self, name: str, node: ReportBlock, parts: Sequence[str], place: _Place) -> None:
        """Make the last of a block's parts an item, with what its "it" refers to and the label of whom it binds."""
        shown = parts[-2:] if wording.REFERS_BACK.match(parts[-1]) else parts[-1:]
        label = node.labelled[0] if len(shown) < len(parts) and parts[0].startswith(node.labelled[0]) else ""
        text = " ".join([f"{label}:"] * bool(label) + list(shown))
        titles = (place.section, place.item.text if place.item and place.item.node.leads else place.context)
        context = ": ".join(dict.fromkeys(filter(None, map(_short_title, titles))))
        item = self.append(name, node, text, replace(place, context=context), required=self.is_kept(name))
        # A rule that leads into a list is not whole without it. Checkboxes pass on their own.
        if node.leads and node.text.endswith(parts[-1]):
            listed = [each for each in node.walk() if each is not node and each.done is None and each.kind != "code"]
            item.sentences += [Sentence(each.text, each, 0, item.required) for each in listed]

    def append(self, name: str, node: ReportBlock, text: str, place: _Place, *, required: bool = False) -> ReportItem:
        self.items.append(
            ReportItem(name, node, place.section, place.context, None, [Sentence(text, node, None, required)])
        )
        return self.items[-1]

    def is_new_command(self, line: str, *, is_check: bool = False) -> bool:
        """Whether a line is a validating command that has not been met before. It then counts as met."""
        is_new = (is_check or bool(wording.command_purpose(line))) and line not in self.commands
        self.commands.add(line)
        return is_new

    def take_single_commands(self, node: ReportBlock) -> None:
        """Give the first test command and the first build command to the fields that hold one."""
        lines = marks.shell_lines(node) if node.kind == "code" else wording.CODE_SPAN.findall(node.text)
        # A command may only work from the folder that its block moves to.
        move = f"{lines[0]}\n" if node.kind == "code" and lines and re.fullmatch(r"cd \S++", lines[0]) else ""
        for line in lines:
            name = self.finders.get(f"{wording.command_purpose(line)}_commands")
            if name and not any(item.field == name for item in self.items):
                self.commands.add(line)
                self.append(name, node, move + line, _Place(), required=True)

    def take_limits(self, node: ReportBlock, place: _Place) -> None:
        """In a plan, "No new dependencies" is a prohibition, although it has no verb and may stand in a cell."""
        name = self.finders.get("prohibitions", NOTES)
        is_prose = self.shape(place) == "sections" and not place.keep and node.kind not in ("code", "heading")
        if not is_prose or self.fields[name].shape != "rules":
            return
        subject, *cells = node.cells.values() or node.labelled
        for said in (each for cell in cells for each in whole_sentences(cell) if wording.is_limit(each)):
            context = _short_title(subject or (place.item.text if place.item else place.section))
            self.append(name, node, said, replace(place, context=context), required=self.is_kept(name))

    def code(self, node: ReportBlock, place: _Place) -> None:
        shape, text = self.shape(place), marks.compact(node)
        if node.cells["language"] in _DIAGRAMS or not text:
            return
        if place.field == NOTES and _DIFFSTAT.search(node.text) and (name := self.finders.get("changed_files")):
            place, shape = _Place(name, self.fields[name].keep, place.section), self.fields[name].shape
        lines = marks.shell_lines(node)
        # Under a heading such as "Verification", a script validates the work whatever programs it runs.
        is_check = place.field == self.finders.get("checks") and marks.is_script(node)
        if new := [line for line in lines if self.is_new_command(line, is_check=is_check)]:
            others = [line for line in lines if not (is_check or wording.command_purpose(line))]
            beside = others if len(others) <= len(new) else [line for line in others if line.startswith("cd ")]
            self.script(node, [line for line in lines if line in new or line in beside], place)
        elif shape in BY_FILE and not place.item:
            self.listing(node, place)
        elif shape == "command" and not any(item.field == place.field for item in self.items):
            self.append(place.field, node, "\n".join(lines) or text, place, required=True)
        elif (name := self.finders.get("test_results")) and (results := marks.test_results(node.text)):
            for line in results:
                self.append(name, node, line, place)
        elif place.field != _LEFT and not any(map(wording.command_purpose, lines)):
            is_contract = shape == "sections" and self.fields[place.field].keep
            quoted = f"`{text}`" if len(text) <= (_LONGEST_CONTRACT if is_contract else _LONGEST_CODE) else ""
            if place.item:
                place.item.sentences.append(Sentence(quoted, node, place.under, place.keep and shape in WHOLE))
            elif shape in ("sections", "list") or (quoted and shape == "text"):
                self.append(place.field, node, quoted, place, required=place.keep)

    def script(self, node: ReportBlock, lines: Sequence[str], place: _Place) -> None:
        """Keep a code block's validating commands, with its other lines if they are fewer or change folder."""
        text = " ".join(f"`{line}`" for line in lines)
        if place.item and place.field != _LEFT:
            place.item.sentences.append(Sentence(text, node, place.under, required=True))
        else:
            self.append(self.finders.get("checks", NOTES), node, text, place, required=True)

    def listing(self, node: ReportBlock, place: _Place) -> None:
        """A folder tree or a diffstat. One that marks no file as changed may only show how the project is laid out."""
        files = list(listed_files(node.text))
        if not place.keep and not any(wording.operation(remark) for _, _, remark in files):
            return
        for number, path, remark in files:
            line, said = node.first + 1 + number, f"{path} {remark}".strip()
            self.add(ReportBlock("item", said, line, line), said, replace(place, keep=place.keep or bool(remark)))


def _keep_instruction(task: ReportItem) -> None:
    """A heading only names its task. The first order under it says what to do. Its first detail may too."""
    prose = [each for each in task.sentences[1:] if each.text and not marks.is_attribute(each.node)]
    is_heading = task.node.kind == "heading"
    # What a colon announces is wanted with it.
    for each in prose[: 1 + (is_heading and bool(prose) and prose[0].text.endswith(":"))]:
        each.wanted = is_heading or not (each.text.endswith(":") or task.is_step)
    fixes = [each for each in prose if marks.is_fix(each.node)]
    orders = fixes or [each for each in prose if wording.is_order(each.text) or wording.changed_file(each.text)]
    for each in orders[:1] if is_heading else ():
        each.required |= each is prose[0] or len(each.text) <= _LONGEST_HEADLINE


def _short_title(title: str) -> str:
    """Enough of a heading to tell where a sentence came from."""
    title = re.sub(r"^[\d.]++ ", "", title).rstrip(":： ")
    title = "" if title.endswith("?") else title
    title = title if len(title) <= _LONGEST_CONTEXT else re.split(r": | [—–(]", title)[0]
    return title if len(title) <= _LONGEST_CONTEXT else ""
