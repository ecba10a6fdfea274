"""What a tool call did, as far as its name, arguments and result tell."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from cogc.conversation.messages import Call, Result
from cogc.text.words import words

FileUse = Literal["read", "edited"]

_PATH_KEYS = ("file_path", "filePath", "path", "filename", "file", "target_file", "notebook_path")
_COMMAND_KEYS = ("command", "cmd")
_EDIT_WORDS = frozenset({"write", "edit", "create", "insert", "replace", "patch", "update", "delete", "append"})
_READ_WORDS = frozenset({"read", "view", "cat", "open"})
# A name with an extension, or one of those that go without: Makefile, Dockerfile, README, .gitignore.
_NAME = r"[\w@+-][\w.@+-]{0,100}\.[A-Za-z]\w{0,9}|[A-Z][a-z]{1,12}file|README|LICENSE|\.[a-z]{3,20}"
_FILE = rf"""['"]?((?:[\w~./@+-]{{0,200}}/)?(?:{_NAME}))['"]?(?![\w/.])"""
_STEP = r"(?:^|&& |; )"
_SHELL_READ = re.compile(rf"{_STEP}(?:cat|nl|head|tail|bat|less|sed -n)(?: [^|>;&\n]{{0,60}}?)? {_FILE}", re.MULTILINE)
_SHELL_EDIT = re.compile(
    rf"(?:{_STEP}(?:cat|echo|printf) [^>\n]{{0,200}}>>? ?|\| tee (?:-a )?|sed -i[^\n]{{0,400}} ){_FILE}"
)
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)
_COGC_EXPAND = re.compile(r"\bcogc expand\b")
_EXIT_STATUS = re.compile(r"(?:exit(?:ed)?(?: with)?[ _](?:code|status)|returncode)\W{1,3}(\d+)", re.IGNORECASE)
_FAILURE = re.compile(
    r"^(?:\W{0,3}(?:error|fatal|FAILED|<tool_use_error)\b|[\w.]*(?:Error|Exception): ).*|^.*?\b[1-9]\d* failed\b.*"
    r"|^.{0,80}: (?:command not found|No such file or directory|Permission denied)",
    re.MULTILINE | re.IGNORECASE,
)
_TEST_SUMMARY = re.compile(r"\b\d+ (?:passed|failed|passing|failing)\b|^(?:OK|FAILED)\b|^test result:|^(?:ok|FAIL)\s")
# A result's status is at its start and its verdict at its end, so only this much of each is read.
_EDGE = 1500
_LONGEST_LABEL = 140


def arguments(call: Call) -> dict[str, Any]:
    try:
        given = json.loads(call.text)
    except (ValueError, RecursionError):
        given = None
    return given if isinstance(given, dict) else {"input": call.text}


def argument_text(call: Call) -> str:
    """The arguments as a reader would write them: a text of several lines stands on its own, without escapes."""
    if "\\n" not in call.text and '\\"' not in call.text:
        return call.text
    return "\n".join(f"{key}: {_written(value)}" for key, value in arguments(call).items())


def _written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def command(call: Call) -> str:
    given = arguments(call)
    value = next((given[key] for key in _COMMAND_KEYS if key in given), "")
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def files(call: Call) -> Iterator[tuple[str, FileUse]]:
    given, line = arguments(call), command(call)
    if path := next((given[key] for key in _PATH_KEYS if isinstance(given.get(key), str)), None):
        # An editor tool names its action in `command`.
        action = set(words(line if line.isidentifier() else call.name))
        if action & (_EDIT_WORDS | _READ_WORDS):
            yield path, "edited" if action & _EDIT_WORDS else "read"
        return
    yield from ((name, "read") for name in _SHELL_READ.findall(line))
    yield from ((name, "edited") for name in _SHELL_EDIT.findall(line))
    yield from ((name.strip(), "edited") for name in _PATCHED.findall(line or str(given.get("input", ""))))


def file_read(call: Call | None) -> str:
    """The path of the file that a call does nothing but show, or an empty string."""
    used = list(files(call)) if call else []
    return used[0][0] if used and all(use == "read" for _, use in used) else ""


def is_expansion(call: Call | None) -> bool:
    """Whether a call fetches what cogc left out. Shortening that again would send the agent round in a circle."""
    if call is None:
        return False
    name = call.name.lower()
    return name == "expand" or ("cogc" in name and "expand" in name) or bool(_COGC_EXPAND.search(command(call)))


def label(call: Call) -> str:
    """A call in one line."""
    given = arguments(call)
    short = [f"{key}={_written(value)}" for key, value in given.items() if len(_written(value)) <= _LONGEST_LABEL]
    line = command(call)
    if line and not line.isidentifier():
        return one_line(f"{call.name}: {line}")
    return one_line(f"{call.name}: {', '.join(value for value in short if chr(10) not in value)}".rstrip(": "))


def one_line(text: str, most: int = _LONGEST_LABEL) -> str:
    """The start of a text's first line, cut between words, with a mark if there is more."""
    text = text.strip()
    line = text[: most + 1].splitlines()[0] if text else ""
    if len(line) > most:
        line = line[: line.rfind(" ", most // 2) if " " in line[most // 2 :] else most]
    return line if line == text else f"{line.rstrip()} […]"


def outcome(result: Result) -> tuple[bool, str]:
    """Whether a call failed, and the line of its result that says how it went, if one does."""
    head, tail = result.text[:_EDGE], result.text[-_EDGE:]
    if file_read(result.call) and len(result.text) > _EDGE and not result.failed:
        return False, ""
    status = _EXIT_STATUS.search(head[:300]) or _EXIT_STATUS.search(tail[-100:])
    complaints = [match[0] for match in _FAILURE.finditer(tail)]
    failed = result.failed or (int(status[1][:9]) != 0 if status else bool(complaints))
    if summaries := [line for line in tail.splitlines() if is_test_result(line)]:
        return failed, one_line(summaries[-1].strip("= \r"))
    if not failed:
        return False, ""
    return True, one_line(complaints[-1] if complaints else status[0] if status else head)


def is_test_result(line: str) -> bool:
    return _TEST_SUMMARY.search(line) is not None


def todos(call: Call) -> list[tuple[str, bool]] | None:
    """The plan that a call writes, if it writes one: each step, and whether it is done."""
    given = arguments(call)
    steps = given.get("todos") or given.get("plan")
    if not isinstance(steps, list) or not all(isinstance(step, dict) and "status" in step for step in steps):
        return None
    named = [(str(step.get("content") or step.get("step") or ""), step["status"]) for step in steps]
    return [(text, status == "completed") for text, status in named if text and status != "cancelled"]
