"""The sections of a checkpoint that come from the agent's activity: what is in force, the files, calls and edits."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from cogc.conversation.checkpoint.excerpts import output_title, recency
from cogc.conversation.checkpoint.quotations import Entry, Quotation, entries, note
from cogc.conversation.checkpoint.story import CURRENT, ranks_by_position
from cogc.conversation.history.history import History
from cogc.conversation.history.steps import Step, diagnostics, label, reasons
from cogc.conversation.state.state import State
from cogc.readers.lines import line_spans
from cogc.readers.units import Unit
from cogc.text.markers import GAP
from cogc.text.paths import file_name, is_absolute
from cogc.text.strings import one_line, single_spaced, word_set
from cogc.text.terminal import without_codes
from cogc.text.values import exact_values

IN_FORCE, FACTS, NARRATIVE = "IN FORCE", "DECISIONS AND FACTS", "NARRATIVE"
FILES, CALLS, EDITS = "FILES TOUCHED", "CALLS MADE", "LATEST EDITS"

# The ranks of essential lines, of those that are usually wanted, and of the rest. `recency` never exceeds `_LOW`.
_HIGH, _MIDDLE, _LOW = 3, 2, 1
# The most edits, definitions of one file, or blocks of one text that are shown. Also how many commands count as recent.
_LATEST = 8
_BLOCK_LINES, _OUTCOME_LINES = 8, 3
# A failure among this many of the latest commands is shown with its reasons.
_EXPLAINED = 3
_LONGEST_OUTCOME = 100
# A common root folder is stated only once if that saves this many characters.
_ROOT_SAVING = 150
# The arguments that leave no test out. Any other may, so a run that passed with it does not cover one without it.
_RUNS_ALL = word_set("./... -- -v -vv -q -s -x -count -race --verbose --quiet --tb --nocapture --all --workspace")
# An edit is a fragment, which a grammar cannot parse. A checkpoint states these names as fact, so this is stricter than
# `definitions.AFTER_KEYWORD`, which takes the Go field `message string` for a definition.
_DEFINITION = re.compile(
    r"^[+ \t]{0,5}(?:(?:export|default|pub|async|public|private|abstract) )*+"
    r"(?:def|class|func(?: \([^()\n]*+\))?|function|fn|interface|struct|enum|trait) (\w{3,})"
    r"|^(?:export )?(?:type|const|var) (\w{3,})",
    re.MULTILINE,
)


class Ledger:
    """The activity of the folded messages. Later steps count too, since they may make a folded step outdated."""

    def __init__(self, history: History, folded: range, first: int) -> None:
        """Calls before the message `first` are too old to be listed."""
        self._history, self._activity, self._folded = history, history.activity, folded
        self.steps = _not_outdated([step for step in self._activity.steps if step.index >= first])
        self._files = {
            path: trail
            for path, whole in self._activity.trails.items()
            if (trail := [step for step in whole if step.effect_on(path)]) and trail[0].index < folded.stop
        }
        self.root = _common_root(list(self._files))
        self._last_edit = max((step.index for step in self.steps if step.edited), default=-1)

    def in_force(self, state: State) -> Iterator[Entry]:
        """Plan mode, an unanswered question, the open to-do list, the approved plan and a model's notes."""
        activity, end = self._activity, self._folded.stop
        if (index := activity.plan_mode) is not None and index < end:
            line = f"({index + 1}) plan mode is on: no changes until the user approves a plan"
            yield note(index, line, IN_FORCE, _HIGH)
        for item in state.context:
            if item.status == "unanswered" and item.turn - 1 in self._folded:
                line = f"({item.turn}) asked, and the user has not answered: {item.text}"
                yield note(item.turn - 1, line, IN_FORCE, _HIGH)
            # `detail` names a speaker other than the user. Only the extraction model notes such facts.
            if item.kind == "fact" and item.detail and not item.status and item.turn - 1 in self._folded:
                yield note(item.turn - 1, f"({item.turn}) {item.detail}: {item.text}", FACTS, _MIDDLE)
        # A finished to-do list is left out, since the story already tells of that work.
        if any(status != "completed" for _, status in activity.todos.values()):
            for text, status in activity.todos.values():
                line = one_line(f"to-do, {status.replace('_', ' ')}: {text}", _OUTCOME_LINES * _LONGEST_OUTCOME)
                yield note(end, line, IN_FORCE, _LOW if status == "completed" else _HIGH)
        if (step := activity.plan) and step.index < end:
            plan = step.use.argument("plan")
            quotation = Quotation(step.called, "other", "approved plan", plan if isinstance(plan, str) else step.output)
            ranks = ranks_by_position(quotation, _MIDDLE)
            yield from entries(quotation.section(IN_FORCE), (_MIDDLE * rank for rank in ranks))
        if state.narrative:
            yield note(end, f"> {state.narrative}", f"{NARRATIVE}: written by a model", _HIGH)

    def files(self, *, changed: bool) -> Iterator[Entry]:
        """The files that were changed, with the definitions that the edits wrote, or else those that were only read."""
        heading = f"{FILES}: [… under {self.root}]" if self.root else FILES
        end = len(self._history)
        for path, trail in self._files.items():
            changes = [step for step in trail if step.effect_on(path) != "read"]
            if bool(changes) != changed:
                continue
            last = (changes or trail)[-1]
            text = f"{last.effect_on(path)} {' '.join(self._short(path).splitlines())}"
            lately = recency(last.index, end)
            units, ranks = [Unit(0, len(text))], [lately]
            if path in last.edited and (names := _definitions_written(path, changes[-_LATEST:])):
                text += f" (wrote {', '.join(names[-_LATEST:])})"
                units.append(Unit(units[0].end, len(text), needs=(0,)))
                # Definitions rank below every changed path, so that a tight budget drops them first.
                ranks.append(lately * recency(0, end) / 2)
            quotation = Quotation(trail[0].index if changed else end, "note", "", text, units)
            yield from entries(quotation.section(heading), ranks)

    def _short(self, path: str) -> str:
        """A path relative to the root. One that was already relative may have another base, so it is labelled."""
        return path.removeprefix(self.root) if is_absolute(path) or not self.root else f"{path} (a relative path)"

    def calls(self) -> Iterator[Entry]:
        """Each command's latest outcome, the calls with other effects, and the writes that may not have happened."""
        listed = [step for step in self.steps if step.index in self._folded and self._is_listed(step)]
        runs = [step for step in listed if step.use.action == "run" and step.refusal is None]
        foremost = {*runs[-1:], *[s for s in runs if s.is_test][-1:], *[s for s in runs if s.failed][-1:]}
        for step in {step.label: step for step in listed}.values():
            when = "before" if step.index < self._last_edit else "since"
            heading = f"{CALLS}: {when} the last edit" if self._last_edit >= 0 else CALLS
            rank = recency(step.index, len(self._history)) * (_MIDDLE if step.verdict else _LOW)
            if step in runs[-_LATEST:] and (step.failed or step.is_commit):
                rank += _LOW
            line = " → ".join(filter(None, [f"({step.index + 1}) {label(step.use, self.root)}", _outcome(step)]))
            yield note(step.index, line, heading, _HIGH if step in foremost else rank)
            # Errors from before an edit may be gone, so once another command has run they get only their line.
            if step.failed and (step in runs[-1:] or (step in runs[-_EXPLAINED:] and when == "since")):
                yield from _reasons(step, heading)

    def _is_listed(self, step: Step) -> bool:
        if step.use.action != "write":
            return step.use.action in ("run", "other") and bool(step.use.tool)
        return not any(
            each.edited and each.index >= step.index for path in step.use.written for each in self._files.get(path, ())
        )

    def last_output(self) -> Iterator[Entry]:
        """If the history ends mid-turn, the latest output, which the agent has not yet acted on."""
        last, request = self._history.messages[-1], max(self._activity.requests[-1:], default=-1)
        if not self.steps or self._folded.stop < len(self._history) or last.role == "assistant":
            return
        step = self.steps[-1]
        # The list of calls already has a short output, or the reasons for a failure, so those are not repeated.
        is_listed = self._is_listed(step) and (step.failed or step.output.strip().count("\n") < _OUTCOME_LINES)
        is_output = step.author == "tool" and step.use.action not in ("write", "todo")
        if self._activity.rounds[step.index] > request and is_output and not is_listed:
            text = step.file_text if step.use.file_shown else without_codes(step.output)
            title = output_title(step, self.root)
            yield from _blocks(step.index, title, text, CURRENT, _MIDDLE, from_end=step.use.action == "run")

    def edits(self) -> Iterator[Entry]:
        """The text that the latest edits wrote, as later edits left it, unless it may have changed since."""
        found = []
        for path in self._files:
            # A failed edit changed nothing, but a failed command may have, as in `sed -i ... && pytest`.
            ran = (step for step in self._activity.trails[path] if step.refusal is None)
            trail = [step for step in ran if not step.failed or step.use.action == "run"]
            found += _written_texts(path, trail[-2 * _LATEST :])
        request = max(self._activity.requests[-1:], default=0)
        for age, (index, path, text) in enumerate(sorted(found, reverse=True)[:_LATEST]):
            if index in self._folded:
                rank = (_MIDDLE if self._activity.rounds[index] > request else _LOW / 2) / (1 + age)
                yield from _blocks(index, one_line(f"written to {self._short(path)}"), text, EDITS, rank)

    def replaced_lines(self) -> set[str]:
        """The lines that edits have taken out of any file."""
        gone: set[str] = set()
        for change in (change for step in self.steps if step.edited for change in step.use.changes()):
            gone |= _lines(change.old or "")
            gone -= _lines(change.new)
        return gone


def _blocks(index: int, title: str, text: str, heading: str, rank: float, *, from_end: bool = False) -> list[Entry]:
    """A text as blocks of lines, of which only an unbroken run from its start (or its end) can be shown."""
    lines = list(line_spans(text))
    blocks = [lines[at : at + _BLOCK_LINES] for at in range(0, len(lines), _BLOCK_LINES)]
    blocks = blocks[-_LATEST:] if from_end else blocks[:_LATEST]
    quotation = Quotation(index, "block", title, text, [Unit(block[0][0], block[-1][1]) for block in blocks])
    order = range(len(blocks))[:: -1 if from_end else 1]
    for nearer, number in pairwise(order):
        quotation.need(number, nearer)
    return entries(quotation.section(heading), (rank / (1 + distance) for distance in order))


def _written_texts(path: str, trail: Sequence[Step]) -> list[tuple[int, str, str]]:
    """The message's index, the path and the text of each edit to a file that no later write has replaced."""
    texts: list[tuple[int, str]] = []
    for step in (step for step in trail if step.use.written or step.use.removed):
        changes = [change for change in step.use.changes() if change.path == path and path in step.edited]
        texts = texts if changes else []
        for change in changes:
            old, count = change.old, -1 if change.everywhere else 1
            if old and any(old in text for _, text in texts):
                texts = [(step.index, t.replace(old, change.new, count)) if old in t else (at, t) for at, t in texts]
            else:
                gone = {line for line in _lines(old or "") if any(map(str.isalnum, line))}
                kept = [each for each in texts if old is not None and gone.isdisjoint(_lines(each[1]))]
                texts = [*kept, (step.index, change.new)]
    return [(index, path, text) for index, text in texts if text.strip()]


def _definitions_written(path: str, steps: Sequence[Step]) -> list[str]:
    """The definitions whose first line an edit wrote, and no later edit took out."""
    names: list[str] = []
    for change in (change for step in steps for change in step.use.changes() if change.path == path):
        old, gone = _lines(change.old or ""), set(_defined(change.old or "")).difference(_defined(change.new))
        names += _defined("\n".join(line for line in change.new.splitlines() if line.strip() not in old))
        names = [name for name in dict.fromkeys(names) if name not in gone]
    return [] if path.endswith((".md", ".txt", ".rst")) else names


def _defined(code: str) -> list[str]:
    return [first or second for first, second in _DEFINITION.findall(code)]


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines()}


def _common_root(paths: Sequence[str]) -> str:
    """The deepest folder that holds nearly all the absolute paths, if saying it once saves enough."""
    absolute = list(filter(is_absolute, paths))
    if 2 * len(absolute) <= len(paths):
        return ""
    folders = Counter(path[:end] for path in absolute for end in [n for n, c in enumerate(path, 1) if c in "/\\"][:-1])
    root = max(folders, key=lambda folder: len(folder) * (folders[folder] - 1) ** 3, default="")
    is_plain = root.isprintable() and "]" not in root
    return root if is_plain and len(root) * (folders[root] - 1) >= _ROOT_SAVING else ""


def _outcome(step: Step) -> str:
    if step.refusal is not None:
        return "the user stopped this call"
    if step.failed:
        names = [one_line(line, _LONGEST_OUTCOME) for line in step.failed_tests if line not in step.verdict]
        shown = names if len(names) <= _OUTCOME_LINES else [*names[:_OUTCOME_LINES], GAP]
        return f"failed: {' | '.join([step.verdict, *shown])}".rstrip(": ")
    if step.job:
        return "still running when last seen"
    if step.verdict or step.use.action not in ("run", "other"):
        return step.verdict
    tail = step.output[-(_OUTCOME_LINES + 1) * _LONGEST_OUTCOME :]
    lines = [single_spaced(line) for line in without_codes(tail).splitlines() if line.strip()]
    if tail == step.output and len(lines) <= _OUTCOME_LINES:
        return one_line(" | ".join(lines), _LONGEST_OUTCOME) or "no output"
    if step.use.action == "other" or step.use.command.startswith("git "):
        return ""
    # Take the last lines, back to one that is repeated (a progress report) or is only punctuation.
    last = list(takewhile(lambda line: lines.count(line) == 1 and any(map(str.isalnum, line)), reversed(lines)))
    ends = (" | ".join(reversed(last[:count])) for count in range(_OUTCOME_LINES, 0, -1))
    return next((f"{GAP} {end}" for end in ends if 0 < len(end) <= _LONGEST_OUTCOME), "")


def _reasons(step: Step, heading: str) -> list[Entry]:
    """The lines in which a command says why it failed, and the end of its output if none does."""
    quotation = Quotation(step.index, "result", "its output", without_codes(step.output))
    lines, reports = quotation.lines, {*reasons(step.output), *diagnostics(quotation.text)}
    telling = [number for number, line in enumerate(lines) if line.strip() in reports] or list(range(len(lines)))
    ranks = [0.0] * len(lines)
    outcome = _outcome(step)
    for number in telling[-_BLOCK_LINES:]:
        ranks[number] = 0 if single_spaced(lines[number]) in outcome else _MIDDLE
        # What is indented under a report explains it, and a traceback is explained by the line that ends it.
        rest = range(number + 1, len(lines))
        below = list(takewhile(lambda n: not lines[n][:1].isalnum() or lines[n].startswith("Traceback"), rest))
        is_traceback = any(lines[n].startswith("Traceback") for n in [number, *below[:2]])
        for after in rest[len(below) :][:1] if is_traceback else below[:2]:
            ranks[after] = max(ranks[after], _LOW)
            quotation.need(after, number)
    return entries(quotation.section(heading), ranks)


def _not_outdated(steps: Sequence[Step]) -> list[Step]:
    """The steps, without commands that have since been rerun or have finished, and without failures since fixed."""
    # The names of the files that were edited after the step at hand and before a passing test run.
    mended: set[str] = set()
    found, commands, passed, calls = [], set[str](), set[frozenset[str]](), set[tuple[int, str]]()
    for step in reversed(steps):
        is_outdated = bool(step.job) and (step.called, step.use.command) in calls
        calls.add((step.called, step.use.command))
        if step.use.action == "run" and step.refusal is None:
            command = step.use.command.replace(" 2>&1", "")
            parts = [command] if "\n" in command else [part.partition(" | ")[0] for part in command.split(" && ")]
            words = frozenset(word for word in " ".join(parts).split() if word.partition("=")[0] not in _RUNS_ALL)
            is_outdated |= " && ".join(parts) in commands or commands.issuperset(parts)
            if step.failed:
                is_outdated |= _has_passed(step, words, passed) if step.is_test else _errors_are_in(step, mended)
            # A chain that failed may not have reached its later parts, and one that changes folder runs them elsewhere.
            is_reached = not step.failed and not any(part.startswith("cd ") for part in parts)
            commands |= {" && ".join(parts), *(parts if is_reached else ())} - {""}
            if words and step.is_test and not step.failed:
                passed.add(words)
        if passed:
            mended.update(map(file_name, step.edited))
        if not is_outdated:
            found.append(step)
    return found[::-1]


def _errors_are_in(step: Step, names: set[str]) -> bool:
    """Whether a compiler's or a linter's errors all point into files with these names."""
    places = {file_name(line.partition(":")[0].partition("(")[0]) for line in diagnostics(step.output)}
    return bool(places) and places <= names


def _has_passed(step: Step, words: frozenset[str], passed: set[frozenset[str]]) -> bool:
    """Whether a later passing run covers this failed one: its words are a subset, or it names every failed test."""
    if any(wider <= words for wider in passed):
        return True
    named = {value for run in passed for word in run for value in exact_values(word)}
    failed = [exact_values(line)[:1] for line in step.failed_tests]
    return bool(failed) and all(names and names[0] in named for names in failed)
