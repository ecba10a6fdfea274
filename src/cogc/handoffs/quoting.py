"""Splits a report's items into sentences, and marks which are never dropped and which depend on another."""

from collections.abc import Mapping, Sequence

from cogc.handoffs import wording
from cogc.handoffs.items import BY_FILE, ReportItem, Sentence, changed_file
from cogc.handoffs.report import ReportBlock
from cogc.handoffs.stages import Field, Headings, finders, found_field
from cogc.language.failures import is_test_summary, names_failed_test
from cogc.language.statements import binding
from cogc.text.strings import single_spaced

_SHELLS = ("sh", "bash", "zsh", "shell", "console", "powershell")
# In characters. A longer sentence counts as a description, not an instruction. Of longer code that has validating
# commands, only those commands are quoted.
_SHORT = 300
# In characters. Longer code is shown as a handle.
_LONGEST_CODE = 2400


def quoted(items: Sequence[ReportItem], fields: Mapping[str, Field]) -> list[ReportItem]:
    """The items with their sentences, and a new item for each changed file or first command that one of them names."""
    quoter = _Quoter(fields)
    for item in items:
        quoter.quote(item)
    # Tasks make little sense without the sentence that says what they are for.
    if summary := next((item for item in items if item.field.endswith("summary")), None):
        summary.sentences[0].required |= len(summary.text) <= _SHORT
    return sorted([*quoter.copies, *items], key=lambda item: item.node.first)


class _Quoter:
    def __init__(self, fields: Mapping[str, Field]) -> None:
        self.fields, self.finders = fields, finders(fields)
        self.kept_titles = Headings((alias, True) for each in fields.values() if each.keep for alias in each.headings)
        self.copies: list[ReportItem] = []
        self.commands: set[str] = set()

    def quote(self, item: ReportItem) -> None:
        """Give an item its sentences. Each depends on a sentence of its parent block, and is shown only with it."""
        anchors: dict[ReportBlock | None, Sentence] = {}
        for node in (item.node, *item.details):
            under = anchors.get(node.parent)
            self.copy_commands(node)
            found = [self.code(node, item)] if node.kind == "code" else self.prose(node, item, under)
            if under:
                for sentence in found:
                    sentence.needs.append(under)
            anchors[node] = found[-1 if node.introduces else 0]
            item.sentences += found

    def prose(self, node: ReportBlock, item: ReportItem, under: Sentence | None) -> list[Sentence]:
        """A block's sentences. Most depend on the first, but one that opens with "It" depends on the one before."""
        if self.is_kept_whole(node, item, under):
            self.copy_changed_file(node.text, node, item)
            return [Sentence(node.text, node, required=True)]
        found: list[Sentence] = []
        for text in node.sentences:
            commands = self.new_commands(wording.CODE_SPAN.findall(text))
            required = self.copy_changed_file(text, node, item) or bool(commands) or self.binds(text, node, item)
            if wording.REFERS_BACK.match(text):
                needs = found[-1:]
            else:
                needs = [] if required and node.kind == "paragraph" and not node.labelled[0] else found[:1]
            found.append(Sentence(text, node, needs, required))
        found[0].required |= item.keep and (node is item.node or self.instructs(node, item))
        return found

    def is_kept_whole(self, node: ReportBlock, item: ReportItem, under: Sentence | None) -> bool:
        if item.keep and (self.fields[item.field].keeps_details or (node is item.node and node.kind != "paragraph")):
            return True
        # A kept item, a step of one, or a rule that ends in a colon is incomplete without its list.
        if not (under and under.required and under.text.endswith(":") and node.kind == "item"):
            return False
        return (item.keep and (under.node is item.node or under.node.kind == "item")) or bool(binding(under.text))

    def binds(self, sentence: str, node: ReportBlock, item: ReportItem) -> bool:
        """Whether a sentence's wording makes it required, as that of a rule or of unfinished work does."""
        field = "" if node.kind == "heading" else found_field(sentence, self.finders)
        # A long sentence under a task describes that task.
        describes = self.fields[item.field].shape == "tasks" and len(sentence) > _SHORT // 2
        return bool(field) and self.fields[field].keep and (not describes or binding(sentence) == "forbids")

    def instructs(self, detail: ReportBlock, item: ReportItem) -> bool:
        """Whether a detail is required: it opens a fix or other kept part, or is a task's step or first instruction."""
        above, opening = detail.parent or item.node, detail.sentences[0]
        if wording.is_fix(detail.labelled[0]) or (detail in above.children[:1] and self.is_kept_part(above, item)):
            return True
        is_task = self.fields[item.field].shape == "tasks" and item.node.kind == "heading"
        if not (is_task and len(opening) <= _SHORT and wording.is_order(opening)):
            return False
        is_step = detail.kind == "item" and above.kind == "heading"
        return is_step or not any(each.required and wording.is_order(each.text) for each in item.sentences[1:])

    def is_kept_part(self, title: ReportBlock, item: ReportItem) -> bool:
        """Whether a block is the title of an essential part of a task or bug, such as "Proposed solution"."""
        is_subheading = title.kind == "heading" and title is not item.node
        return wording.is_fix(title.text) or (is_subheading and bool(self.kept_titles.match(title.text)))

    def code(self, node: ReportBlock, item: ReportItem) -> Sentence:
        """Code is quoted whole, or is a handle. Of a long block, only new checks or a test run's results are quoted."""
        field, lines, is_short = self.fields[item.field], node.commands, len(node.text) <= _SHORT
        checks = self.new_commands(lines)
        if field.shape == "command" and node is item.node:
            return Sentence("\n".join(lines), node, required=True)
        if "test_results" in self.finders and not is_short and any(map(is_test_summary, lines)):
            checks += [line for line in lines if is_test_summary(line) or names_failed_test(line)]
        is_kept = item.keep and (field.keeps_details or (is_short and node is item.node))
        if checks and not (is_short or is_kept):
            text = "\n".join(line for line in lines if line in checks or line.startswith("cd "))
        elif node.language == "json":
            text = single_spaced(node.text)
        else:
            text = "\n".join(line.rstrip() for line in node.text.split("\n") if line.strip())
        is_check = bool(checks) or (is_short and "checks" in field.finds and node.language in _SHELLS)
        return Sentence(f"`{text}`" if checks or len(text) <= _LONGEST_CODE else "", node, required=is_kept or is_check)

    def new_commands(self, lines: Sequence[str]) -> list[str]:
        """The validating commands among these lines that were not met before."""
        found = [line for line in lines if line not in self.commands and wording.command_purpose(line)]
        self.commands.update(found)
        return found

    def copy_commands(self, node: ReportBlock) -> None:
        """Copy the report's first test command and first build command to their fields, such as `test_command`."""
        # Keep the block's opening `cd`, since the command may work only in that folder.
        change_folder = [line for line in node.commands[:1] if line.startswith("cd ") and "&" not in line]
        for line in node.commands:
            if field := self.finders.pop(f"{wording.command_purpose(line)}_commands", None):
                self.commands.add(line)
                self.copy("\n".join([*change_folder, line]), node, field)

    def copy_changed_file(self, sentence: str, node: ReportBlock, item: ReportItem) -> bool:
        """List a file that a sentence or a row says to change, and return whether there is one."""
        field = self.finders.get("changed_files")
        if not field or item.left_behind or self.fields[item.field].shape in BY_FILE:
            return False
        if path := changed_file(sentence, node, self.fields):
            self.copy(path if node.cells else "".join(sentence.partition(path)[:2]).replace("`", ""), node, field)
        return bool(path)

    def copy(self, text: str, node: ReportBlock, field: str) -> None:
        self.copies.append(ReportItem(field, node, sentences=[Sentence(text, node, required=True)]))
