"""What a checkpoint knows from tool calls: what is in force, the files, the commands and the text being edited."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from cogc.conversation.checkpoint.progress import approved_plan, plan_mode
from cogc.conversation.checkpoint.quotations import Entries, Quotation, note, recency
from cogc.conversation.checkpoint.story import step_line
from cogc.conversation.history.activity import updated_todos
from cogc.conversation.history.history import History
from cogc.conversation.history.steps import Step, defined, diagnostics, label, reasons
from cogc.conversation.history.tools import Change
from cogc.conversation.state.state import State
from cogc.readers.lines import line_spans
from cogc.readers.units import Unit
from cogc.text.strings import one_line
from cogc.text.terminal import without_codes
from cogc.text.values import exact_values

IN_FORCE, FILES, CALLS, WORKING_SET = "IN FORCE", "FILES TOUCHED", "CALLS MADE", "WORKING SET"
FACTS, NARRATIVE = "DECISIONS AND FACTS", "NARRATIVE: written by a model"

# A line that opens a block or a comment, or only closes a block. The end of a signature is neither.
_BLOCK_EDGE = re.compile(r"\s*+(?:/\*.*|[)}\]]++[;,]?|[^)}\]].*[({\[]|(?:if|for|while|with|try)\b.*:)")
_HIT = re.compile(r"^(?:[^\s:]{1,300}?[:-])??\d++[:-]")
_MOST_NAMES, _OUTPUT_LINES, _LONGEST_TRACEBACK = 12, 8, 60
# A common root is said once if that saves at least this many characters.
_ROOT_SAVING = 150
# The working set is this many files, each with this many edits, in blocks of this many lines. It takes in this many
# blocks on either side of an edit.
_WORKING_FILES, _WORKING_EDITS, _BLOCK, _AROUND = 8, 5, 8, 4
# Factors for edits that were made before the latest request, and for a file that was written in one piece.
_EARLIER_WORK, _WRITTEN_WHOLE = 0.25, 0.4


def in_force(history: History, steps: Sequence[Step], state: State, folded: range) -> Entries:
    """An unanswered question, the open to-do list, the approved plan, the loaded skills and a model's notes."""
    entries, done = Entries(), [step for step in steps if not step.failed]
    for item in state.context:
        if item.status == "unanswered" and item.turn - 1 in folded:
            entries.add(
                note(item.turn - 1, f"({item.turn}) asked, and the user has not answered: {item.text}", IN_FORCE), 5
            )
    todos: dict[str, tuple[str, str]] = {}
    for step in done:
        todos = updated_todos(todos, step)
    # A finished list is history, and the story has it.
    for text, status in todos.values() if any(status != "completed" for _, status in todos.values()) else ():
        line = one_line(f"to-do, {status.replace('_', ' ')}: {text}", 300)
        entries.add(note(folded.start, line, IN_FORCE), 0.5 if status == "completed" else 3)
    if plan := approved_plan([step for step in done if step.index in folded]):
        ranks = (2 if line.startswith("#") else 1.5 if line[0].isdigit() else 1 for line in plan.lines)
        entries.add(plan.section(IN_FORCE), *ranks)
    # Only a model's reading gives a fact a speaker.
    for item in state.context:
        if item.kind == "fact" and item.detail and not item.status and item.turn - 1 in folded:
            entries.add(note(item.turn - 1, f"({item.turn}) {item.detail}: {item.text}", FACTS), 2)
    if state.narrative:
        entries.add(note(folded.start, f"> {state.narrative}", NARRATIVE), 5)
    return entries


def add_plan_mode(force: Entries, history: History, steps: Sequence[Step], seen: range, folded: range) -> None:
    if (index := plan_mode(history, steps, seen)) is not None and index < folded.stop:
        line = f"({index + 1}) plan mode is on: no changes until the user approves a plan"
        force.add(note(index, line, IN_FORCE), 6)


@dataclass
class _File:
    """What the calls show of one file."""

    index: int
    edited: int | None = None
    is_deleted: bool = False
    # The definitions that edits have written or changed.
    names: dict[str, None] = field(default_factory=dict)
    # The stretches of its text that are known, and the latest edits.
    pieces: list[str] = field(default_factory=list)
    edits: list[tuple[int, Change]] = field(default_factory=list)

    def apply(self, change: Change, index: int) -> None:
        old, new = _lines(change.old or ""), _lines(change.new)
        was, now = defined(change.old or ""), defined(change.new)
        written = defined("\n".join(line for line in change.new.splitlines() if line.strip() not in old))
        self.names = {name: None for name in (*self.names, *written) if name in now or name not in was}
        gone = {line for line in old - new if len(line) > 10}
        if change.old is None:
            self.pieces = [change.new]
        elif change.old and any(change.old in piece for piece in self.pieces):
            self.pieces = [
                piece.replace(change.old, change.new, -1 if change.everywhere else 1) for piece in self.pieces
            ]
        else:
            self.pieces = [*(piece for piece in self.pieces if not any(line in piece for line in gone)), change.new]
        self.pieces, self.edits = self.pieces[-6:], [*self.edits[1 - _WORKING_EDITS :], (index, change)]
        for piece in [piece for piece in self.pieces if change.old and change.new.strip() and change.new in piece][-1:]:
            self.names |= _enclosing(piece, *_changed_span(piece, change))


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines()}


def _enclosing(code: str, start: int, end: int) -> dict[str, None]:
    """The definitions in which a span begins and ends, going by the indents of the lines above."""
    found: dict[str, None] = {}
    span = code[start:end]
    for at in (end - len(span.lstrip()), start + len(span.rstrip())) if span.strip() else (start,):
        first = code.rfind("\n", 0, at) + 1
        depth = _indent(code[first : first + 200])
        for line in reversed(code[max(0, first - 20_000) : first].splitlines()):
            if _indent(line) < depth and (names := defined(line)):
                found |= names
                break
            # Other lines further left may be the text of a string.
            if _BLOCK_EDGE.fullmatch(line):
                depth = min(depth, _indent(line))
    return found


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


class Files:
    """The files that the steps read and changed. A write that failed or was refused changed nothing."""

    def __init__(self, steps: Sequence[Step], state: State, folded: range) -> None:
        self._folded = folded
        # The lines that edits have taken out of any file.
        self._gone: set[str] = set()
        first = steps[0].index if steps else folded.stop
        older = [item for item in state.files if folded.start < item.turn <= first]
        self._files = {
            item.text: _File(item.turn - 1, item.turn - 1 if item.status == "edited" else None) for item in older
        }
        for step in steps:
            if not step.failed:
                self._follow(step)
        self.root = _common_root([path for path, file in self._files.items() if file.index in folded])
        self.last_edit = max((file.edited or -1 for file in self._files.values()), default=-1)

    def _follow(self, step: Step) -> None:
        use = step.use
        for path in use.read:
            file = self._files.setdefault(path, _File(step.index))
            if (
                use.action == "read"
                and len(use.read) == 1
                and step.output.count("\n") > 2
                and step.index in self._folded
            ):
                file.pieces = [*file.pieces[-5:], step.file_text]
        changes = list(use.changes())
        for change in changes:
            self._gone |= _lines(change.old or "")
            self._gone -= _lines(change.new)
        for path in use.written:
            file = self._files.setdefault(path, _File(step.index))
            file.edited, file.is_deleted = step.index, False
            own = [change for change in changes if change.path == path]
            for change in own:
                file.apply(change, step.index)
            if not own:
                file.pieces = []
        for path in use.removed:
            ends = f"/{path.removeprefix('./')}"
            same = [path] if path in self._files else [known for known in self._files if known.endswith(ends)]
            if len(same) == 1:
                self._files[same[0]] = _File(self._files[same[0]].index, step.index, is_deleted=True)

    def is_stale(self, line: str) -> bool:
        """Whether a line of output, such as a search's hit, shows text that an edit has replaced."""
        return _HIT.sub("", line).strip() in self._gone

    def _short(self, path: str) -> str:
        """A path without the root. One that was relative already may start elsewhere, so it is marked."""
        return path.removeprefix(self.root) if _is_absolute(path) or not self.root else f"{path} (a relative path)"

    def ledger(self, now: int, named: Container[str]) -> tuple[Entries, Entries]:
        """The changed files, then those that were only read. Of other definitions, only the `named` are listed."""
        heading = f"{FILES}: [… under {self.root}]" if self.root else FILES
        changed, read = Entries(), Entries()
        for path, file in self._files.items():
            if file.index not in self._folded:
                continue
            verb = "read" if file.edited is None else "removed" if file.is_deleted else "edited"
            text = f"{verb} {' '.join(self._short(path).splitlines())}"
            lately = recency(file.edited or file.index, now)
            units, ranks = [Unit(0, len(text))], [lately + 2 * (file.edited is not None)]
            known = [name for piece in file.pieces for name in defined(piece) if name in named and exact_values(name)]
            others = [name for name in dict.fromkeys(known) if name not in file.names]
            also = "also defines" if file.names else "defines"
            for lead, names, rank in (("changed", list(file.names), lately), (also, others, lately / 3)):
                if names and not path.endswith((".md", ".txt", ".rst")):
                    start, text = len(text), f"{text} ({lead} {', '.join(names[-_MOST_NAMES:])})"
                    units.append(Unit(start, len(text), needs=(len(units) - 1,)))
                    ranks.append(rank)
            section = Quotation(file.index, "note", "", text, units).section(heading)
            (read if file.edited is None else changed).add(section, *ranks)
        return changed, read

    def working_set(self, latest: int) -> Entries:
        """The text around the latest edits as the edits left it. `latest` is the index of the latest request."""
        entries = Entries()
        edited = [(file.edits[-1][0], path, file) for path, file in self._files.items() if file.edits]
        for age, (index, path, file) in enumerate(sorted(edited, key=lambda each: -each[0])[:_WORKING_FILES]):
            edits = [
                (at, edit) for at, edit in reversed(file.edits) if edit.new.strip() and (at > latest or index <= latest)
            ]
            for piece in reversed(file.pieces) if index in self._folded else ():
                if not (inside := [(at, edit) for at, edit in edits if edit.new in piece]):
                    continue
                title = one_line(f"{self._short(path)}, as this turn left it", 300)
                quotation = Quotation(inside[0][0], "edit", title, piece, ())
                ranks = _around_edits(quotation, [_changed_span(piece, edit) for _, edit in inside])
                factor = (1 if inside[0][0] > latest else _EARLIER_WORK) / (
                    1 + age / 2 + file.edits[::-1].index(inside[0]) / 2
                )
                factor *= _WRITTEN_WHOLE if inside[0][1].old is None else 1
                entries.add(quotation.section(WORKING_SET), *(rank * factor for rank in ranks))
                edits = [each for each in edits if each not in inside]
        return entries


def _changed_span(piece: str, edit: Change) -> tuple[int, int]:
    """Where an edit's new text lies in a piece, less the start and the end that it shares with the old."""
    start = piece.index(edit.new)
    same = sum(1 for _ in takewhile(bool, map(str.__eq__, edit.old or "", edit.new)))
    same_end = sum(1 for _ in takewhile(bool, map(str.__eq__, reversed(edit.old or ""), reversed(edit.new[same:]))))
    first = start + min(same, len(edit.new) - 1)
    return first, max(first + 1, start + len(edit.new) - same_end)


def _around_edits(quotation: Quotation, spans: Sequence[tuple[int, int]]) -> list[float]:
    """Divide a quotation into blocks of lines, and rank each by its distance from the start of an edit."""
    lines = list(line_spans(quotation.text))
    # The block of the latest edit starts just above it.
    first = max(0, sum(end < spans[0][0] for _, end in lines) - 2) % _BLOCK
    blocks = [block for at in range(first - _BLOCK, len(lines), _BLOCK) if (block := lines[max(0, at) : at + _BLOCK])]
    quotation.units = [Unit(block[0][0], block[-1][1]) for block in blocks]
    ranks, towards, reach = [0.0] * len(blocks), {}, _AROUND
    for age, (start, end) in enumerate(spans):
        inside = [number for number, unit in enumerate(quotation.units) if unit.end >= start and unit.start < end]
        for number in range(max(0, inside[0] - reach), min(len(blocks), inside[-1] + reach + 1)) if inside else ():
            distance = (
                (number - inside[0]) / 2
                if number in inside
                else 6 * min(abs(number - n) for n in (inside[0], inside[-1])) + len(inside)
            )
            if (rank := 1 / (1 + age + distance / 2)) > ranks[number]:
                ranks[number], towards[number] = rank, number + (number < inside[0]) - (number > inside[0])
    for number, other in towards.items():
        if other != number:
            quotation.need(number, other)
    return ranks


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] in (":\\", ":/")


def _common_root(paths: Sequence[str]) -> str:
    """The deepest folder that holds nearly all the absolute paths, if saying it once saves enough."""
    count, paths = len(paths), list(filter(_is_absolute, paths))
    if 2 * len(paths) <= count:
        return ""
    folders = Counter(path[: mark.end()] for path in paths for mark in list(re.finditer(r"[/\\]", path))[:-1])
    root = max(folders, key=lambda folder: len(folder) * (folders[folder] - 1) ** 3, default="")
    return root if root.isprintable() and len(root) > 12 and len(root) * (folders[root] - 1) >= _ROOT_SAVING else ""


def outdated(steps: Sequence[Step]) -> set[Step]:
    """The commands that have run again or finished since, and the failures that later work has overtaken."""
    found, commands, passed, calls = set(), set[str](), set[frozenset[str]](), set[tuple[int, str]]()
    # The names of the files that were edited later, and that tests then passed.
    mended: set[str] = set()
    for step in reversed(steps):
        if step.job and (step.called, step.use.command) in calls and not step.use.written:
            found.add(step)
        calls.add((step.called, step.use.command))
        if step.use.action == "run" and step.refusal is None:
            command = step.use.command.replace(" 2>&1", "")
            parts = [command] if "\n" in command else [part.partition(" | ")[0] for part in command.split(" && ")]
            words = frozenset(word for word in " ".join(parts).split() if word[0] != "-" and word != "./...")
            is_past = step.failed and (_has_passed(step, words, passed) if step.is_test else _is_mended(step, mended))
            if is_past or " && ".join(parts) in commands or commands.issuperset(parts):
                found.add(step)
            # A chain that failed may not have reached its later parts, and one that changes folder runs them elsewhere.
            is_reached = not step.failed and not any(part.startswith("cd ") for part in parts)
            commands |= {" && ".join(parts), *parts * is_reached} - {""}
            passed |= {words} if words and step.is_test and not step.failed else set()
        if passed and not step.failed:
            mended.update(map(_file_name, step.use.written))
    return found


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _is_mended(step: Step, mended: set[str]) -> bool:
    """Whether a compiler's or a linter's errors all point into these files."""
    places = {_file_name(re.split(r"[:(]", line)[0]) for line in diagnostics(step.output)} if mended else set()
    return bool(places) and places <= mended


def _has_passed(step: Step, words: frozenset[str], passed: set[frozenset[str]]) -> bool:
    """Whether a later run that passed had no word that the failed one lacks, or named every test that failed."""
    if any(wider <= words for wider in passed):
        return True
    named = {value for run in passed for word in run for value in exact_values(word)}
    failed = [exact_values(line)[:1] for line in step.failed_tests]
    return bool(failed) and all(names and names[0] in named for names in failed)


def calls_made(steps: Sequence[Step], folded: range, now: int, files: Files, told: Sequence[Step]) -> Entries:
    """Each command's latest outcome, the calls with other effects, and the writes that did not happen.

    The steps `told` are in the story already.
    """
    entries = Entries()
    last_write = {path: step.index for step in steps if not step.failed for path in step.use.written}
    listed = [step for step in steps if step.index in folded and _is_listed(step, last_write)]
    runs = [step for step in listed if step.use.action == "run" and step.refusal is None]
    foremost = {*runs[-1:], *[step for step in runs if step.is_test][-1:], *[step for step in runs if step.failed][-1:]}
    for step in sorted({step.label: step for step in listed}.values(), key=lambda step: step.index):
        when = "before" if step.index < files.last_edit else "since"
        heading = f"{CALLS}: {when} the last edit" if files.last_edit >= 0 else CALLS
        rank = recency(step.index, now) * (1 + bool(step.verdict))
        rank += 0.6 * (step in runs[-10:] and (step.failed or step.is_commit))
        if step not in told:
            entries.add(note(step.index, step_line(step, files.root), heading), 3 if step in foremost else rank)
        # Errors from before an edit may be gone, so once another command has run they get only their line.
        is_fresh = step in runs[-1:] or (step in runs[-3:] and step.index > files.last_edit)
        if is_fresh and (step.failed or diagnostics(step.verdict) or step in told[-1:]):
            _add_output(entries, step, heading, is_labelled=step in told)
    return entries


def _is_listed(step: Step, last_write: dict[str, int]) -> bool:
    if step.use.action == "write":
        return step.failed and all(last_write.get(path, -1) < step.index for path in step.use.written)
    return step.use.action in ("run", "other") and bool(step.use.tool)


def _add_output(entries: Entries, step: Step, heading: str, *, is_labelled: bool) -> None:
    """The lines in which a command reports failures, and the end of its output unless a test's summary says it all."""
    title = f"output of {one_line(label(step.use), 60)}" if is_labelled else "its output"
    quotation = Quotation(step.index, "result", title, without_codes(step.output))
    lines, count = quotation.lines, len(quotation.lines)
    if count <= (1 if step.failed else 3) or step.job or (step.is_test and not step.failed):
        return
    reports = set(reasons(step.output) if step.failed else diagnostics(quotation.text))
    telling = [number for number, line in enumerate(lines) if line.strip() in reports][-_OUTPUT_LINES:]
    ranks = [0.0] * count
    for number in range(max(0, count - _OUTPUT_LINES), count * (not telling)):
        ranks[number] = 1 + 1 / (count - number)
    for number in telling:
        ranks[number] = 2.5
        # What is indented under a report explains it. A traceback is explained by the line that ends it.
        rest = range(number + 1, min(count, number + _LONGEST_TRACEBACK))
        below = list(takewhile(lambda n: not lines[n][:1].isalnum() or lines[n].startswith("Traceback"), rest))
        is_traceback = any(lines[n].startswith("Traceback") for n in below[:2])
        for after in rest[len(below) :][:1] if is_traceback else below[:2]:
            ranks[after] = max(ranks[after], 2)
    entries.add(quotation.section(heading), *ranks)
