"""What one block of a report says about itself: that it is code to run, a file to change, finished or only an aside."""

import re
import textwrap

from cogc.handoffs import wording
from cogc.handoffs.outline import ReportBlock
from cogc.language.failures import is_test_summary, names_failed_test
from cogc.text.paths import paths
from cogc.text.strings import single_spaced

_SHELLS = ("sh", "bash", "zsh", "shell", "powershell")
_LONGEST_SCRIPT = 8
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|--)")
# A title of up to this many words may name a group of tasks, as "Backend" does.
_LONGEST_GROUP = 3


def shell_lines(code: ReportBlock) -> list[str]:
    """The lines of a code block as commands: without prompts and comments, and with continued lines joined."""
    lines = (single_spaced(line).removeprefix("$ ") for line in code.text.replace("\\\n", " ").split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def is_script(node: ReportBlock) -> bool:
    """Whether a block is a few lines for a shell."""
    return node.kind == "code" and node.cells["language"] in _SHELLS and len(shell_lines(node)) <= _LONGEST_SCRIPT


def compact(code: ReportBlock) -> str:
    """Code on one line, unless its line ends carry meaning."""
    if code.cells["language"] in ("json", "") and not _COMMENT.search(code.text):
        return single_spaced(code.text)
    return "\n".join(line.rstrip() for line in textwrap.dedent(code.text).split("\n") if line.strip())


def test_results(output: str) -> list[str]:
    """The lines of a test run's output that count its tests, then those that name a failed one."""
    lines = [line.strip("= ") for line in output.split("\n")]
    counts = list(filter(is_test_summary, lines))
    return counts and counts + list(filter(names_failed_test, lines))


def file_cue(node: ReportBlock) -> str:
    """Whether a block is about a test file or about a file to change, as the name of a field's `finds`."""
    if node.kind == "heading" or not (found := paths(node.text)):
        return ""
    counts = is_test_summary(node.text) or any(cell.isdigit() for cell in node.cells.values())
    if counts and wording.TEST_FILE.search(found[0]) and node.text.lstrip("`").startswith(found[0]):
        return "test_files"
    cells = [cell for name, cell in node.cells.items() if wording.operation(name)]
    is_listed = node.kind == "item" and wording.operation(node.text) and wording.changed_file(node.text)
    return (
        "changed_files" if any(map(wording.is_order, cells)) or (is_listed and not wording.is_order(node.text)) else ""
    )


def names_a_file(node: ReportBlock, text: str) -> bool:
    return bool(paths(text) or paths(node.attributes.get("file", "")))


def is_untouched(text: str) -> bool:
    """Whether all that a block says about its file is that the file stays as it is."""
    asks = any(wording.operation(part) for part in re.split(r"[—–:;|] ", text))
    return wording.UNTOUCHED.search(text) is not None and not asks


def is_wanted(node: ReportBlock, sentence: str) -> bool:
    """Whether a sentence says how to check the work, or which files to leave alone."""
    about = [sentence, *(child.text for child in node.children if node.leads)]
    spares_files = is_untouched(sentence) and any(map(paths, about))
    return spares_files or any(map(wording.command_purpose, wording.CODE_SPAN.findall(sentence)))


def names_a_task(title: str) -> bool:
    numbered = wording.NUMBERING.match(title)
    return wording.is_order(title) or bool(numbered and not numbered[1].isdigit())


def is_fix(node: ReportBlock) -> bool:
    """Whether a line has a label such as "Fix" or "Suggested fix (narrow)", and says something."""
    label, value = node.labelled
    return label.partition(" (")[0].lower() in wording.FIX_LABELS and bool(value or node.children)


def is_attribute(node: ReportBlock) -> bool:
    return node.labelled[0].lower() in (*wording.COLUMNS["file"], *wording.COLUMNS["lines"])


def gives_order(node: ReportBlock, sentence: str) -> bool:
    """ "Do the following:" with nothing under it only introduces the report."""
    return wording.is_order(sentence) and not (sentence.endswith(":") and not node.children)


def only_announces(node: ReportBlock) -> bool:
    """Whether a lead-in line has only checkboxes and code under it, which pass without it."""
    return node.leads and all(child.done is not None or child.kind == "code" for child in node.children)


def is_aside(node: ReportBlock) -> bool:
    """Whether a block beside a list of tasks only explains them."""
    is_plain = node.kind == "paragraph" and node.done is None and not (node.bold or node.children or node.labelled[0])
    return is_plain and not wording.is_order(node.text) and not paths(node.text)


def groups_tasks(node: ReportBlock) -> bool:
    """Whether a heading or a bold line is no task itself, but only names the list under it."""
    is_name = len(node.text.split()) <= _LONGEST_GROUP and not any(map(str.isdigit, node.text))
    is_list = bool(node.children) and node.children[0].kind in ("item", "row") and not node.children[0].labelled[0]
    is_title = node.kind == "heading" or (node.bold and node.kind == "paragraph")
    return is_title and is_name and is_list and not wording.is_order(node.text) and not paths(node.text)


def is_finished(node: ReportBlock) -> bool:
    """Whether a task is struck through, has the status done, or heads checkboxes or rows that are all done."""
    boxes = [each.done for each in node.walk() if each.done is not None] if node.kind == "heading" else []
    if re.match(r"~~[^~]++~~(?: \(|$)", node.text):
        return True
    if node.kind == "heading" and not boxes and (rows := [each for each in node.children if each.kind == "row"]):
        return all(map(is_finished, rows))
    return all(boxes) if boxes else wording.FINISHED.fullmatch(node.cells.get("status", "")) is not None


def progress(*nodes: ReportBlock) -> str:
    """How many checkboxes under these are ticked. Without it, work that has been done reads like work to do."""
    boxes = [each.done for node in nodes for each in node.walk() if each.done is not None]
    if not any(boxes):
        return ""
    return f"{'all' if all(boxes) else f'{sum(boxes)} of'} {len(boxes)} checkboxes are already ticked"


def is_minor(node: ReportBlock, text: str, context: str) -> bool:
    """Whether a risk is rated below High. One with no rating may be anything."""
    said = (*(node.attributes.get(name, "") for name in wording.COLUMNS["rating"]), text, context)
    return next(filter(None, map(wording.rating, said)), "") == "minor"
