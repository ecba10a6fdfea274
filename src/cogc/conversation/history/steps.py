"""A history as steps: each tool call with its result, in one line, and how it went."""

import json
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from cogc.conversation.history.messages import Author, Call, Message, Reasoning, Result, Text
from cogc.conversation.history.tools import Toolbox, Use, unwrapped
from cogc.conversation.history.wire import plain, read_call
from cogc.errors import InputError
from cogc.language.failures import cues, exit_status, failure_reports, is_test_summary, is_verdict, names_failed_test
from cogc.readers.code.recognise import without_numbers
from cogc.text.strings import one_line, single_spaced, to_bytes
from cogc.text.terminal import without_codes

# A result's status is looked for in its first `_HEAD` characters, and its verdict in its last `_TAIL`.
_HEAD, _TAIL = 300, 2000
# The reasons for a failure are looked for in this many characters at each end of the output.
_REACH = 20_000
_LONGEST_LABEL, _VERDICT_LINES = 140, 6
_RESULT_KEYS = ("result", "output", "error")
_COMMIT = re.compile(r"^\[[^\s\]]++ (?:\(root-commit\) )?[0-9a-f]{7,40}\] .*", re.MULTILINE)
# Matches a prefix such as "[lint] ", with which a task runner shows which task printed a line.
_TASK_NAME = re.compile(r"^\[[a-z][\w:-]{0,30}+\] ", re.MULTILINE)
# Matches "file:line: message". If it also has a column, it is from a compiler or a linter, and not from grep.
_PLACED = re.compile(r"^[ \t]*+[\w./\\-]{1,300}+(?:(:\d++:\d++|\(\d++,\d++\))|:\d++): \S.*+", re.MULTILINE)
# Go reports on each package in a line of its own, and Cargo on each target. Neither gives a total, so all count.
_SUITE = re.compile(r"^(?:(?:ok|FAIL) *+\t|test result: |FAIL\r?$).*", re.MULTILINE)
# Matches a result that opens with a word of success. Only filler such as "The file has been" may come before that.
_CONFIRMS = re.compile(
    r"(?:[\W\d_]++|(?:i|the|an?|all|your|new|files?|contents?|edits?|changes?|patch|write|notebook|cell|script"
    r"|bytes|lines?|text|hunks?|replacements?|error\W++null|status|result|message|path|output|at|to|in|of"
    r"|ha(?:s|ve)|been|was|were|is|now)(?![a-z]))*+"
    r"(?:ok(?:ay)?|done|made|true|success[a-z]*|succeeded|complete|wr(?:ote|itten)|overwr(?:ote|itten)|(?:edit|updat|"
    r"creat|appli|sav|modifi|replac|patch|insert|append|chang|add|delet|remov|mov|complet|committ)ed)(?![a-z])",
    re.IGNORECASE,
)
_DENIES = re.compile(
    r"n['’]t\b|\b(?:not|cannot|nothing|never|none|no(?! need| errors)|(?<!\.)0 (?!seconds)[a-z]+|false|success\W+0"
    r"|un(?:able|success|changed)\w*|(?<!no )errors?(?!\W+null)|fail\w*|invalid|denied|re(?:fus|ject|vert)ed|declined"
    r"|abort\w*|cancel\w*|blocked|skipped|discarded|conflicts?|would|must|already|since|but|by another|pending|await\w*"
    r"|approval|dry.run|rolled back|read.only)\b",
    re.IGNORECASE,
)
# Matches an error about a file, as in "bash: a.py: Permission denied", or a rejection by apply_patch.
_COMPLAINT = re.compile(r"^(?:[\w/]++: .*: |apply_patch ).*", re.MULTILINE)
_ALL_PASSED = "every test suite passed"
_LEADING_CD = re.compile(r"\Acd \S+ && ")


class Step(msgspec.Struct, eq=False):
    """A call and its result. `index` is the index of the result's message, and `called` that of the call's."""

    index: int
    # For a poll of a running command, `called` and `use` are those of the call that started the command.
    called: int
    use: Use
    output: str
    failed: bool = False
    # The line of the output that says how it went, if one does.
    verdict: str = ""
    # If the user refused the call, what they said, which may be empty. Otherwise it is None.
    refusal: str | None = None
    # If the command was still running, the id for collecting its later output. Otherwise it is empty.
    job: str = ""
    # The index of the result among its message's parts, and who wrote it.
    place: int = 0
    author: Author = "tool"
    identity: str = ""
    # The files that it is known to have written.
    edited: tuple[str, ...] = ()

    def effect_on(self, path: str) -> str:
        """What the step is known to have done to a file that it names: "edited", "removed", "read" or ""."""
        if self.failed or self.is_unconfirmed:
            return ""
        if path in self.use.written and path not in self.use.removed:
            return "edited" if path in self.edited else ""
        return "read" if path in self.use.read and path not in self.use.removed else "removed"

    @property
    def is_unconfirmed(self) -> bool:
        """Whether it is a write whose result says neither that it failed nor that it was done."""
        return self.use.action == "write" and not self.failed and bool(self.verdict)

    @property
    def label(self) -> str:
        return label(self.use)

    @property
    def is_test(self) -> bool:
        return is_test_verdict(self.verdict)

    @property
    def is_commit(self) -> bool:
        return _COMMIT.match(self.verdict) is not None

    @property
    def file_text(self) -> str:
        """The output of a read, without the client's line numbers."""
        return "\n".join(without_numbers(self.output.split("\n"))[0])

    @property
    def failed_tests(self) -> list[str]:
        """The lines that name a test that failed."""
        return list(filter(names_failed_test, reasons(self.output))) if self.failed and self.is_test else []

    @property
    def answer(self) -> str:
        """What the user said through the tool: an answer to its question, or the words of a refusal."""
        return self.refusal or (self.output if self.author == "user" and not self.failed else "")


def is_test_verdict(verdict: str) -> bool:
    return verdict == _ALL_PASSED or is_test_summary(verdict) or names_failed_test(verdict)


def read_step(result: Result, index: int, tools: Toolbox, place: int = 0) -> Step:
    step = Step(index, result.call_at, result.use, result.output, result.failed, place=place, author=result.author)
    step.identity = result.use.identity
    if result.is_running:
        step.use = msgspec.structs.replace(step.use, written=(), removed=())
    return _judged(step, tools)


def read_output(messages: Sequence[Message], index: int, place: int, tools: Toolbox) -> Step:
    """The step whose output a client sent as a user message, since it has no tool calls."""
    text = messages[index].parts[place].text.lstrip()
    use = tools.use_behind(text, messages[index - 1].prose) if index else Use()
    return _judged(Step(index, index - 1, use, text, place=place, identity=use.identity), tools)


def continued(started: Step, collecting: Step, result: Result, tools: Toolbox) -> Step:
    """A running command with all its output so far, given the step that collects more of it."""
    use = msgspec.structs.replace(started.use, written=(), removed=())
    step = Step(collecting.index, started.called, use, collecting.output, result.failed, place=collecting.place)
    step.identity = collecting.identity
    return _judged(step, tools, started.output)


def _judged(step: Step, tools: Toolbox, earlier: str = "") -> Step:
    """The step with its outcome, and with the files that it edited if its result leaves no doubt of that."""
    step = _with_outcome(step, tools, earlier)
    if step.use.action == "write" and not step.failed and not _confirms_write(step):
        step.verdict = f"not confirmed: {one_line(single_spaced(step.output[:_HEAD]))}"
    elif not step.failed and step.use.written:
        # A shell command can exit with 0 although one of its parts failed, so look for errors that name the file.
        complaints = _COMPLAINT.findall(step.output[:_TAIL]) if step.use.action != "write" else []
        step.edited = tuple(
            path for path in step.use.written if not any(path in each or "apply_patch" in each for each in complaints)
        )
    return step


def _confirms_write(step: Step) -> bool:
    """Whether a write's result is empty, says that it is done or shows the new text, and denies nothing.

    Only the tool's own message is judged: the first paragraph, up to a colon that introduces the file's text. A line
    such as "Output:" is a label and does not end it. If the result is a diff, its last line is judged.
    """
    changes, output = list(step.use.changes()), step.output[:_REACH]
    is_shown = any("\n" in change.new and change.new.strip() in output for change in changes)
    for echo in (text for change in changes for text in (change.old, change.new) if text):
        output = output.replace(f"'{echo}'", "")
    first, _, rest = output.strip()[:_TAIL].replace("\r", "").partition(":\n")
    is_label = first.rpartition("\n")[2].isalpha()
    said = (f"{first} {rest.lstrip()}" if is_label else first).partition("\n\n")[0].partition(":\n")[0]
    if said.startswith(("```", "diff ", "--- ", "Index: ", "@@ ")):
        last = output.rstrip().rpartition("\n")[2]
        return not (last[:1].isalpha() and _DENIES.search(last))
    names = [path.rpartition("/")[2] for path in step.use.written]
    said = " ".join(word for word in said[:_HEAD].split() if "/" not in word and not any(n in word for n in names))
    return not _DENIES.search(said) and (is_shown or not said.strip('{}[]"✓✅ ') or bool(_CONFIRMS.match(said)))


def _with_outcome(step: Step, tools: Toolbox, earlier: str) -> Step:
    """The step with its outcome. Only what a command prints is searched for failures: a file may quote any."""
    action, head, status = step.use.action, step.output[:_HEAD], None
    if (words := tools.refusal(step.output)) is not None:
        said = words if step.author == "user" else ""
        return msgspec.structs.replace(step, failed=True, verdict="refused", refusal=said)
    if step.use.command or not step.use.tool or action == "write":
        output = unwrapped(step.output)
        status = exit_status(head) if output.status is None else output.status
        step.output, step.job = f"{earlier[-_REACH:]}\n{output.text}" if earlier else output.text, output.job
    step.failed = step.failed or tools.is_failure(head)
    if action != "run":
        step.failed = step.failed or bool(status or failure_reports(head.lstrip().partition("\n")[0]))
        step.verdict = one_line(step.output[:_HEAD]) if step.failed else ""
        return step
    tail = without_codes(step.output[-_TAIL:])
    status = exit_status(tail[-100:]) if status is None else status
    # A summary further up may be that of an earlier part of the command.
    summaries = [line for line in tail.strip().splitlines()[-_VERDICT_LINES:] if is_test_summary(line)]
    suites = _SUITE.findall(without_codes(step.output[-_REACH:])) if summaries and _SUITE.match(summaries[-1]) else []
    broken = sorted((line for line in suites if line.startswith(("FAIL", "test result: FAIL"))), key=is_test_summary)
    step.failed = step.failed or bool(
        broken or (failure_reports(_TASK_NAME.sub("", tail)) if status is None else status)
    )
    if step.failed:
        # The last line of a run that failed may be the summary of a part that passed.
        totals = [line for line in summaries if cues(to_bytes(line)) and any(map(str.isdigit, line))]
        summaries = broken or totals or reasons(step.output)[-1:] or summaries or tail.strip().splitlines()[-1:]
    elif len(suites) > 1:
        summaries = [_ALL_PASSED]
    summaries = summaries or _COMMIT.findall(tail) or diagnostics(tail)
    step.verdict = one_line(summaries[-1].strip("= \r")) if summaries else ""
    return step


def diagnostics(output: str) -> list[str]:
    """The lines in which a compiler or a linter reports a file, line and column. They may be only warnings."""
    return [match[0].strip() for match in _PLACED.finditer(output) if match[1]]


def reasons(output: str) -> list[str]:
    """The lines in which a command that failed says why: the tests that failed, or else its other reports."""
    text = without_codes(output if len(output) < 2 * _REACH else f"{output[:_REACH]}\n{output[-_REACH:]}")
    reports = [line.strip() for line in failure_reports(text) if not is_verdict(line) and " " in line.strip()]
    # Some runners indent the name of a failed test, and `failure_reports` misses such a line.
    is_test = any(map(is_test_summary, text[-_TAIL:].splitlines()))
    indented = (single_spaced(line) for line in text.splitlines() if is_test and line.startswith(" "))
    failed_tests = [*filter(names_failed_test, reports)] or [*dict.fromkeys(filter(names_failed_test, indented))]
    return failed_tests or diagnostics(text) or reports or [match[0].strip() for match in _PLACED.finditer(text)]


def label(use: Use, root: str = "") -> str:
    """A call in one line: the tool, then its command, its files or its short arguments. `root` is left off paths."""
    if use.command:
        what = single_spaced(_LEADING_CD.sub("", use.command[:1000]))
    elif use.written:
        what = ", ".join(use.written)
    else:
        given = ((key, as_text(value)) for key, value in use.options.items())
        what = ", ".join(_argument(*pair) for pair in given if len(pair[1]) <= _LONGEST_LABEL and "\n" not in pair[1])
    return one_line(f"{use.tool}: {what.replace(root, '')}".rstrip(": "), _LONGEST_LABEL)


def _argument(key: str, value: str) -> str:
    """A value with a slash is quoted, or it and its key would read as one path or URL."""
    return f'{key}="{value}"' if "/" in value else f"{key}={value}"


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def turn_text(message: Message) -> str:
    """All that a message says. One that holds a single text or result is exactly that text."""
    parts = [part for part in message.parts if not isinstance(part, Reasoning)]
    return "\n".join(f"{part.name} {part.text}" if isinstance(part, Call) else part.text for part in parts)


def turn_messages(user_message: str | None, assistant_message: str | None, tool_calls: Sequence[Any]) -> list[Message]:
    """One turn as `update_from_turn` is given it: the user's message, each call with its result, then the reply."""
    for name, text in (("user_message", user_message), ("assistant_message", assistant_message)):
        if not isinstance(text, str | None):
            raise InputError(f"{name} is {text!r:.60}; give its text")
    if not isinstance(tool_calls, list | tuple):
        raise InputError(f"tool_calls is {tool_calls!r:.60}; give a list of objects with a name and arguments")
    messages = [Message("user", [Text(user_message or "")])]
    for place, given in enumerate(plain(tool_calls)):
        call = read_call(given.get("function", given) if isinstance(given, dict) else given, place)
        if not call.name:
            raise InputError(f"tool_calls[{place}] has no name; give an object with a name and arguments")
        messages.append(Message("assistant", [call]))
        if (result := next((given[key] for key in _RESULT_KEYS if given.get(key) is not None), None)) is not None:
            failed = bool(given.get("error") or given.get("is_error"))
            messages.append(Message("tool", [Result(as_text(result), failed=failed, call=call)]))
    return [*messages, Message("assistant", [Text(assistant_message or "")])]
