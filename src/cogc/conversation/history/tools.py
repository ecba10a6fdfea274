"""What a tool call does, and what clients write. The facts are in tools.toml."""

import functools
import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from typing import Any, Literal, Protocol

import msgspec

from cogc.conversation.history import shell
from cogc.language.failures import exit_status
from cogc.settings import Action, ClientSettings, Settings, ToolSettings
from cogc.text.paths import file_name
from cogc.text.words import words

Author = Literal["user", "instructions", "agent", "tool", "client", "unknown"]

_STRING = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`"""
_SCRIPT_CALL = re.compile(r"\btools\.(\w++)\(\s*+")
_SCRIPT_FIELD = re.compile(rf"""\b(\w++)["']?\s*+:\s*+({_STRING})""", re.DOTALL)
_FENCED_COMMAND = re.compile(r"^```(?:\w*bash\w*|sh|shell)\n(.*?)(?:\n```|\Z)", re.DOTALL | re.MULTILINE)
# An edit in an assistant's prose: the file's name, a fence, and the old and the new text.
_REPLACEMENT = re.compile(
    r"^([^\s`]++)\n```\w*+\n<{7} SEARCH\n((?:(?![<=]{7}).*+\n)*+)={7}\n((?:(?![<>]{7}).*+\n)*+)>{7} REPLACE",
    re.MULTILINE,
)
# Beside "skill" in a tool's name, these words mean that its result is instructions.
_LOADING = frozenset({"load", "use", "activate", "invoke", "read", "view"})
# A client's notice is looked for in this many characters at the start of a result.
_NOTICE_REACH = 300
_OPENING_REACH, _DEEPEST_WRAPPER = 2000, 3


class Called(Protocol):
    """A tool's name, and its arguments as text."""

    @property
    def name(self) -> str: ...

    @property
    def text(self) -> str: ...


class Change(msgspec.Struct, frozen=True):
    """One replacement in a file. `old` is None if the whole file is written."""

    path: str
    old: str | None
    new: str
    everywhere: bool = False


class Use(msgspec.Struct, frozen=True):
    """What a call does, with any wrapper taken off. A script that does several kinds of thing has the action `run`."""

    action: Action = "other"
    tool: str = ""
    arguments: dict[str, Any] = {}
    command: str = ""
    read: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    never_shorten: bool = False
    # The files that it deletes or moves away.
    removed: tuple[str, ...] = ()

    @property
    def is_expansion(self) -> bool:
        """Whether the call fetches what cogc left out. Shortening its result again would put the agent in a loop."""
        return self.action == "expand"

    @property
    def starts_plan_mode(self) -> bool:
        return self.tool.lower() in _table().plan_mode["tools"]

    @property
    def file_shown(self) -> str:
        """The first file's path if the call does nothing but read files, or else an empty string."""
        return self.read[0] if self.action == "read" and self.read else ""

    @property
    def first_line(self) -> str:
        """The number of the line at which a read begins."""
        return str(self.arguments.get("offset") or 1)

    def argument(self, role: str) -> Any:
        """The argument with a role such as `plan`, or None. `[arguments]` in tools.toml lists each role's names."""
        return _first(self.arguments, _table().arguments[role])

    @property
    def questions(self) -> list[str]:
        """What a call asks the user."""
        given = self.argument("question") if self.action == "ask" else None
        listed = given if isinstance(given, list) else [given]
        asked = (Use(arguments=each).argument("question") if isinstance(each, dict) else each for each in listed)
        return [question for question in asked if isinstance(question, str)]

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that are worth showing."""
        return {key: value for key, value in self.arguments.items() if key not in _table().arguments["unshown"]}

    @property
    def identity(self) -> str:
        """A key that two calls share only if they ask for the same thing. Incidental arguments are ignored."""
        asked = {key: value for key, value in self.arguments.items() if key not in _table().arguments["incidental"]}
        return f"{self.tool} {self.command} {json.dumps(asked, ensure_ascii=False, default=str)}"

    def changes(self) -> Iterator[Change]:
        """The replacements that a write makes, as far as its arguments spell them out."""
        patch = self.command or self.argument("patch")
        if isinstance(patch, str) and "*** Begin Patch" in patch:
            yield from (Change(*hunk) for hunk in shell.hunks(patch if "\n*** " in patch else _unquoted(patch)))
            return
        edits = self.argument("edits")
        only = self.written[0] if len(self.written) == 1 else None
        for given in edits if isinstance(edits, list) else [self.arguments]:
            edit = Use(arguments=given if isinstance(given, dict) else {})
            if (path := only or edit.argument("path")) not in self.written:
                continue
            if isinstance(new := edit.argument("new"), str):
                yield Change(path, str(edit.argument("old") or ""), new, bool(edit.argument("everywhere")))
            elif isinstance(content := edit.argument("content"), str):
                yield Change(path, None, content)


class Output(msgspec.Struct, frozen=True):
    """What a command printed, with the exit status, job id or command that the client wrote around it."""

    text: str
    status: int | None = None
    # If the command is still running, the id for collecting its later output.
    job: str = ""
    command: str = ""


class _Results(msgspec.Struct, forbid_unknown_fields=True):
    openings: tuple[str, ...]
    applied: tuple[str, ...]
    attached: tuple[str, ...]


class Markup(msgspec.Struct, forbid_unknown_fields=True):
    """The table `[markup]` of tools.toml, which explains the fields."""

    tags: dict[Author, tuple[str, ...]]
    commands: tuple[str, ...]
    interruptions: tuple[str, ...]
    instruction_files: tuple[str, ...]


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    tools: dict[str, ToolSettings]
    arguments: dict[str, tuple[str, ...]]
    words: dict[Action, frozenset[str]]
    programs: dict[str, frozenset[str]]
    results: _Results
    markup: Markup
    plan_mode: dict[str, tuple[str, ...]]
    clients: dict[str, ClientSettings]


@functools.cache
def _table() -> _Table:
    text = resources.files(__package__).joinpath("tools.toml").read_text("utf-8")
    return msgspec.convert(tomllib.loads(text), _Table)


class Toolbox:
    """The built-in table with the user's additions. Get one from `toolbox`."""

    def __init__(self, tools: Mapping[str, ToolSettings], clients: Sequence[ClientSettings]) -> None:
        self._own = {name.lower(): tool for name, tool in tools.items()}
        rows = map(msgspec.structs.astuple, (*_table().clients.values(), *clients))
        self.clients = ClientSettings(*(sum(column, ()) for column in zip(*rows, strict=True)))
        self.markup = _table().markup
        self.outputs = (*self.clients.outputs, *_table().results.applied, *_table().results.attached)
        tags = dict(self.markup.tags)
        tags["client"], tags["user"] = self.clients.tags, self.clients.wrappers
        self.tag_authors = {tag: author for author, names in tags.items() for tag in names}

    def use(self, call: Called) -> Use:
        return self._use(call.name, arguments(call.text), 0)

    def fenced_use(self, prose: str) -> Use:
        """The command in an assistant's prose, for a client that has no tool calls."""
        commands = _FENCED_COMMAND.findall(prose)
        return _shell_use(Use(tool="bash"), commands[-1]) if commands else Use()

    def use_behind(self, output: str, prose: str) -> Use:
        """The tool use behind output that a client sent as a user message. `prose` is the assistant's last reply."""
        if output.startswith(_table().results.applied):
            edits = [{"path": path, "old_str": old, "new_str": new} for path, old, new in _REPLACEMENT.findall(prose)]
            paths = tuple(dict.fromkeys(edit["path"] for edit in edits))
            return Use("write", "edit", {"edits": edits}, written=paths) if edits else Use()
        if command := unwrapped(output).command:
            return _shell_use(Use(tool="bash"), command)
        return Use() if output.startswith(_table().results.attached) else self.fenced_use(prose)

    def instructions_file(self, text: str) -> str:
        """The path of a file of instructions, such as AGENTS.md, that a short text names. Empty if it names none."""
        named = (word.strip("\"'`():,") for word in text[:_NOTICE_REACH].split())
        files = self.markup.instruction_files
        return next((path for path in named if file_name(path) in files), "")

    def asks_for_summary(self, text: str) -> bool:
        """Whether a text is the prompt with which a client compacts its own history."""
        return any(text.startswith(start) or f"\n{start}" in text for start in self.clients.summary_requests)

    def plan_mode(self, reminder: str) -> bool | None:
        """Whether a client's reminder says that plan mode is on. None if it is about something else."""
        on, off = _table().plan_mode["on"], _table().plan_mode["off"]
        return reminder.startswith(on) if reminder.startswith((*on, *off)) else None

    def refusal(self, result: str) -> str | None:
        """If a result says that the user refused the call, the user's quoted words, which may be empty. Else None."""
        if not result[:_NOTICE_REACH].lstrip().removeprefix("Error: ").startswith(self.clients.refusals):
            return None
        return next((result.partition(mark)[2] for mark in self.clients.quotes if mark in result), "").strip()

    def is_failure(self, result: str) -> bool:
        """Whether a result starts as a client's notice that the call failed."""
        return result[:_NOTICE_REACH].lstrip().startswith(self.clients.failures)

    def is_unchanged(self, result: str) -> bool:
        """Whether a read's result only points to an earlier read of the same file."""
        return len(result) < 2 * _NOTICE_REACH and any(mark in result for mark in self.clients.unchanged)

    def entry(self, name: str) -> ToolSettings:
        """A tool's settings. A prefixed name such as `mcp__forum__question` can match the user's, not the built-in."""
        key = name.lower().removeprefix("functions.")
        bare = key.rpartition("__")[2].rpartition(".")[2]
        return self._own.get(key) or self._own.get(bare) or _table().tools.get(key) or ToolSettings()

    def _use(self, name: str, given: dict[str, Any], depth: int) -> Use:
        tool = self.entry(name)
        use = Use(tool.action, name, given, never_shorten=tool.never_shorten)
        path = _first(given, [tool.path] if tool.path else _table().arguments["path"])
        command = _first(given, [tool.command] if tool.command else _table().arguments["command"])
        action = tool.action
        if action == "other":
            action = _guessed_action(name, path, command)
        if action == "wrap" and depth < _DEEPEST_WRAPPER:
            if inner := [self._use(*each, depth + 1) for each in _wrapped_calls(use)]:
                return _merged(inner, use)
            action = "run"
        if action == "run":
            return _shell_use(use, command)
        if tool.reads_when and command == tool.reads_when:
            action = "read"
        paths = (path,) if isinstance(path, str) and path else ()
        if action == "write":
            written, removed = (paths, ()) if paths else shell.patched_files(str(use.argument("patch")))
            if use.argument("preview") is True:
                return msgspec.structs.replace(use, action="other")
            removed = written if "delete" in words(name) and "file" in words(name) else removed
            return msgspec.structs.replace(use, action=action, written=written, removed=removed)
        return msgspec.structs.replace(use, action=action, read=paths if action == "read" else ())


def toolbox(settings: Settings | None = None) -> Toolbox:
    """The table with the additions of these settings, or the built-in one alone."""
    return _toolbox(tuple(settings.tools.items()), tuple(settings.clients.values())) if settings else _toolbox((), ())


@functools.lru_cache(maxsize=16)
def _toolbox(tools: tuple[tuple[str, ToolSettings], ...], clients: tuple[ClientSettings, ...]) -> Toolbox:
    return Toolbox(dict(tools), clients)


def arguments(text: str) -> dict[str, Any]:
    """A call's arguments as a dict. Text that is not a JSON object is put under the key `input`."""
    try:
        given = json.loads(text)
    except (ValueError, RecursionError):
        given = None
    return given if isinstance(given, dict) else {"input": text}


def unwrapped(result: str) -> Output:
    """A command's output without the client's own lines."""
    if result.startswith("{") and isinstance(inner := arguments(result).get("output"), str):
        return Output(inner, exit_status(result[:100] + result[-100:]))
    for opening in _table().results.openings:
        if match := re.match(opening, result[:_OPENING_REACH]):
            said, text = match.groupdict(), result[match.end() :].rstrip().removesuffix("</output>")
            status = int(said["status"]) if said.get("status") else None
            return Output(text, status, said.get("job") or "", said.get("command") or "")
    return Output(result)


def _first(given: Mapping[str, Any], keys: Sequence[str]) -> Any:
    return next((given[key] for key in keys if key in given), None)


def _guessed_action(name: str, path: Any, command: Any) -> Action:
    """What a tool with no entry does, going by its name and arguments."""
    named = set(words(name))
    if {"cogc", "expand"} <= named:
        return "expand"
    if "skill" in named and named & _LOADING:
        return "skill"
    if not isinstance(path, str):
        return "run" if command else "other"
    # An editor tool names its action in `command`.
    named = set(words(command)) if isinstance(command, str) and command.isidentifier() else named
    return next((action for action, signs in _table().words.items() if named & signs), "other")


def _wrapped_calls(wrapper: Use) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and arguments of the call that a wrapper names, or of each `tools.NAME(...)` in its script."""
    if isinstance(name := wrapper.arguments.get("name"), str):
        given = wrapper.arguments.get("arguments", {})
        yield name, given if isinstance(given, dict) else arguments(str(given))
        return
    script = str(wrapper.argument("script") or "")
    pieces = _SCRIPT_CALL.split(script)
    for name, rest in zip(pieces[1::2], pieces[2::2], strict=True):
        if rest.startswith("{"):
            yield name, {key: _unquoted(value) for key, value in reversed(_SCRIPT_FIELD.findall(rest))}
        elif rest.startswith(('"', "'", "`")):
            yield name, {"input": rest}
        else:
            # The argument is a variable, which may hold a patch that stands anywhere in the script.
            yield name, {"input": script}


def _unquoted(literal: str) -> str:
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), literal[1:-1])


def _merged(uses: Sequence[Use], wrapper: Use) -> Use:
    actions = {use.action for use in uses}
    return Use(
        uses[0].action if len(actions) == 1 else "expand" if "expand" in actions else "run",
        uses[0].tool,
        next((use for use in uses if use.written), uses[0]).arguments,
        "\n".join(use.command for use in uses if use.command),
        tuple(dict.fromkeys(path for use in uses for path in use.read)),
        tuple(dict.fromkeys(path for use in uses for path in use.written)),
        any(use.never_shorten for use in (wrapper, *uses)),
        tuple(path for use in uses for path in use.removed),
    )


def _shell_use(use: Use, command: Any) -> Use:
    line = shell.command_line(command, _table().programs)
    return msgspec.structs.replace(use, command=line, **shell.effect_of(line, _table().programs)._asdict())
