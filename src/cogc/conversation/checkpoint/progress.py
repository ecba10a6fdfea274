"""Where the work stands against a plan. Only what the calls show is said, and never that a step is done."""

import re
from collections.abc import Iterator, Sequence

from cogc.conversation.checkpoint.quotations import Quotation
from cogc.conversation.history.history import History
from cogc.conversation.history.steps import Step
from cogc.conversation.history.tools import Use
from cogc.text.paths import longest_forms, paths
from cogc.text.strings import one_line
from cogc.text.values import exact_values

# A user's message is taken for a plan if it has this many headings, and names as many files.
_PLAN_PARTS = 3
_LONGEST_PLAN, _MOST_LISTED, _LONGEST_LISTED = 60_000, 10, 120
_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)
# A pattern, a folder, or a package's member such as `lib/build.Version`.
_NO_FILE = re.compile(r"[*<{$]|/$|\.[A-Z][a-z]++$")
_CODE_SPAN = re.compile(r"(?<!`)`([^`\n]++)`")
_SHELL_BLOCK = re.compile(r"^ *+```(?:bash|sh|shell)\n([^`]*+)", re.MULTILINE)
_NAME, _WORD = re.compile(r"\b[A-Za-z_]\w{3,}"), re.compile(r"""[^\s;|&()"']++""")


def approved_plan(steps: Sequence[Step]) -> Quotation | None:
    """The latest plan that the user approved through a tool."""
    for step in reversed(steps):
        if step.use.action == "plan" and not step.failed:
            text = step.use.argument("plan")
            return Quotation(step.called, "assistant", "approved plan", text if isinstance(text, str) else step.output)
    return None


def plan_mode(history: History, steps: Sequence[Step], seen: range) -> int | None:
    """The index of the latest sign of plan mode, unless a notice, an approval or an edit to code has ended it."""
    signs = [
        (index, mode)
        for index in seen
        for span in history.messages[index].spans
        if span.author == "unknown" and (mode := history.tools.plan_mode(span.text)) is not None
    ]
    for step in (step for step in steps if not step.failed):
        if step.use.action == "plan" or not all(map(_is_plan_file, step.use.written)):
            signs.append((step.index, False))
        elif step.use.starts_plan_mode:
            signs.append((step.index, True))
    index, is_on = max(signs, default=(0, False))
    return index if is_on else None


def plan_progress(history: History, steps: Sequence[Step], seen: range) -> Iterator[tuple[int, str]]:
    """The latest plan's index with each fact about it. A plan from before the messages `seen` gets none."""
    plan = approved_plan(steps)
    index, text = (plan.index, plan.text) if plan else (-1, "")
    for later in reversed(range(max(index, seen.start), seen.stop)):
        words = history.messages[later].own_words[:_LONGEST_PLAN]
        if len(_HEADING.findall(words)) >= _PLAN_PARTS and len(_files(words)) >= _PLAN_PARTS:
            index, text = later, words
            break
    since, text = [step for step in steps if step.called > index], text[:_LONGEST_PLAN]
    written = {path.replace("\\", "/") for step in since if not step.failed for path in step.use.written}
    files = _files(text)
    left = [name for name in files if not any(f"/{path}".endswith(f"/{name}") for path in written)]
    # A document that led to no edit may be a report or a log, and no plan.
    if index not in seen or (len(left) == len(files) and not (plan and plan.index == index)):
        return
    if files:
        count = f"{len(files) - len(left)} of the {len(files)} files that it names were edited since"
        yield index, count + f"; no edit seen to {_listed(left)}" * bool(left)
    if commands := _commands_not_run(text, history, range(index + 1, seen.stop)):
        yield index, f"its commands not seen run since: {_listed(commands)}"
    if names := _names_not_met(text, history, seen):
        yield index, f"its names that no call or output has: {_listed(names)}"


def _is_plan_file(path: str) -> bool:
    """Whether a file may be the one in which an agent drafts its plan."""
    return path.endswith(".md") and "plan" in path.lower()


def _holds_plan(use: Use) -> bool:
    """Whether a call or its result may repeat the plan's own text."""
    return use.action == "plan" or any(map(_is_plan_file, (*use.read, *use.written)))


def _files(text: str) -> list[str]:
    """The files that a text names, each in its fullest form. Those in its blocks of code are only examples."""
    prose = "\n".join(text.split("```")[::2])
    named = [re.sub(r"^[.~]*/", "", path) for path in paths(prose) if not _NO_FILE.search(path)]
    fullest = dict.fromkeys(longest_forms(named).values())
    return [path for path in fullest if not any(other.endswith(f"/{path}") for other in fullest)]


def _commands_not_run(plan: str, history: History, since: range) -> list[str]:
    """Code is known to be a command if the agent has run the same program. A command that only looks is no step."""
    commands = {call.use.command for n in since for call in history.messages[n].calls}
    run = [set(_WORD.findall(command)) for command in commands]
    starts = (part for command in commands for part in command.partition("\n")[0].split("&&"))
    programs = {word for part in starts for word in part.split()[:1]} - {"cd"}
    lines = [*_CODE_SPAN.findall(plan), *(line for block in _SHELL_BLOCK.findall(plan) for line in block.splitlines())]
    parts = dict.fromkeys(part.strip() for line in lines for part in line.partition(" #")[0].split("&&"))
    return [
        part
        for part in parts
        if len(words := [word for word in _WORD.findall(part) if word[0] != "-"]) > 1
        and words[0] in programs
        and "<" not in part
        and history.tools.fenced_use(f"```sh\n{part}").action == "run"
        and not any(each.issuperset(words) for each in run)
    ]


def _names_not_met(plan: str, history: History, seen: range) -> list[str]:
    """The names in a plan's code spans that the agent has neither written nor come across."""
    spans = [span for span in _CODE_SPAN.findall(plan) if re.fullmatch(r"[\w.:()]+", span) and not paths(span)]
    names = dict.fromkeys(name for span in spans for name in _NAME.findall(span) if exact_values(name))
    messages = history.messages[seen.start : seen.stop]
    texts = [call.text for each in messages for call in each.calls if not _holds_plan(call.use)]
    results = (result for each in messages for result in each.results)
    texts += [result.text for result in results if not (result.call and _holds_plan(result.call.use))]
    return [name for name in names if not any(name in text for text in texts)]


def _listed(items: Sequence[str]) -> str:
    rest = len(items) - _MOST_LISTED
    return ", ".join(one_line(item, _LONGEST_LISTED) for item in items[:_MOST_LISTED]) + f" and {rest} more" * (
        rest > 0
    )
