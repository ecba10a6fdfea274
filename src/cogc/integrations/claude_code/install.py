"""Putting the hooks and the memory command into a project, and taking them out again. All else stays as it is."""

import codecs
import hashlib
import json
import os
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from cogc.errors import InputError
from cogc.integrations.claude_code import MEMORY_COMMAND, own_command
from cogc.settings import home

Json = dict[str, Any]

PERSONAL, SHARED = Path(".claude/settings.local.json"), Path(".claude/settings.json")
# Each event, with Claude Code's `matcher` for the names of the tools that it is for.
_EVENTS = {"SessionStart": None, "UserPromptSubmit": None, "PostToolUse": "^(Bash|PowerShell|Grep|mcp__.*)$"}
# A broken or old cogc could exit with 2, which blocks the prompt, so the command ends with this.
_ENDING = " || exit 1"
# The same for shared settings, which may also run in Windows PowerShell, where `||` is a syntax error.
_SHARED_ENDING = "; exit 0"
_HOOK_WORDS = "cogc hook claude-code"
_QUOTED = re.compile(r"'[^']*+'|\"[^\"]*+\"")
_JOINS_COMMANDS = re.compile(r"[;|\n]|&&")
_TIMEOUT_SECONDS = 30
_INDENT = re.compile(rb"\n([ \t]++)\"")

_COMMAND_FILE = Path(f".claude/commands/{MEMORY_COMMAND}.md")
_SIGNATURE = b"<!-- Written by `cogc install claude-code`, and removed by `cogc uninstall claude-code`. -->\n"
_COMMAND = f"""---
description: Search, inspect or add to what cogc remembers
argument-hint: search [QUERY] | status | dream | remember TEXT
disable-model-invocation: true
---
cogc's hook has already carried out `/{MEMORY_COMMAND} $ARGUMENTS`. Show the user the text of the
`[cogc result ...]` block that came with this message, unchanged, and run no tool. If there is no such block, say that
nothing was done because the hook did not run, and that `cogc memory --help` gives the same actions in a terminal.

""".encode()


class FileEdit(NamedTuple):
    """A file's bytes before and after. None stands for no file."""

    path: Path
    before: bytes | None
    after: bytes | None


class _Group(msgspec.Struct):
    hooks: list[Json] = []


class _Settings(msgspec.Struct):
    """The part of the schema of Claude Code's settings that cogc relies on."""

    hooks: dict[str, list[_Group]] | None = None


def plan_install(project: Path, *, shared: bool = False) -> list[FileEdit]:
    """The edits that install the hooks. Personal settings run this cogc; shared ones, kept in git, the one on PATH."""
    path, other = (project / SHARED, project / PERSONAL) if shared else (project / PERSONAL, project / SHARED)
    if _is_installed(other, _read(other)):
        raise InputError(f"{other} has cogc's hooks, and they would run twice; run `cogc uninstall claude-code` first")
    for each in (path, other):
        if not all(map(_is_ours, _calling_hooks(each, _read(each)))):
            raise InputError(f"a hook of yours in {each} calls cogc's, which would run twice; take that call out first")
    before, command = _read(path), _read(project / _COMMAND_FILE)
    if command is not None and _SIGNATURE.strip() not in command:
        raise InputError(f"{project / _COMMAND_FILE} is not cogc's; rename it, and install again")
    settings = _parse(path, before)
    merged = _with_hooks(settings, _hook(shared=shared))
    changes = [FileEdit(path, before, _written(merged, like=before))] if merged != settings else []
    if command != _COMMAND + _SIGNATURE:
        changes.append(FileEdit(project / _COMMAND_FILE, command, _COMMAND + _SIGNATURE))
    return changes


def plan_uninstall(project: Path) -> list[FileEdit]:
    changes = []
    for path in (project / PERSONAL, project / SHARED):
        if (before := _read(path)) and _is_installed(path, before):
            changes.append(FileEdit(path, before, _restored(path, before)))
    if (command := _read(project / _COMMAND_FILE)) and _SIGNATURE.strip() in command:
        changes.append(FileEdit(project / _COMMAND_FILE, command, None))
    return changes


def apply(changes: list[FileEdit]) -> None:
    for change in changes:
        if change.path.suffix == ".json":
            _keep_original(change)
        if change.after is None:
            _remove(change.path)
        else:
            _write(change.path, change.after)


def _hook(*, shared: bool) -> Json:
    """On Windows the shell may be Git Bash or PowerShell, so a personal hook on Windows uses no shell at all."""
    if shared:
        return {"command": _HOOK_WORDS + _SHARED_ENDING}
    if sys.platform == "win32":
        return {"command": sys.executable, "args": ["-P", "-m", *_HOOK_WORDS.split()]}
    return {"command": f"{own_command()} hook claude-code{_ENDING}"}


def _command_line(hook: Json) -> str:
    arguments = hook.get("args")
    return " ".join(map(str, [hook.get("command"), *(arguments if isinstance(arguments, list) else ())]))


def _calling_hooks(path: Path, data: bytes | None) -> list[Json]:
    """The hooks that run `cogc hook`, whoever wrote them. A file without those words is not even parsed."""
    if not all(word in (data or b"") for word in _HOOK_WORDS.encode().split()):
        return []
    events = (_parse(path, data).get("hooks") or {}).values()
    hooks = (hook for groups in events for group in groups for hook in group.get("hooks", []))
    return [hook for hook in hooks if _HOOK_WORDS in _command_line(hook)]


def _is_installed(path: Path, data: bytes | None) -> bool:
    return any(map(_is_ours, _calling_hooks(path, data)))


def _is_ours(hook: Json) -> bool:
    """Whether a hook does nothing but run cogc's. One that runs another command as well is the user's."""
    command = _command_line(hook).removesuffix(_ENDING).removesuffix(_SHARED_ENDING)
    return _HOOK_WORDS in command and not _JOINS_COMMANDS.search(_QUOTED.sub("", command))


def _with_hooks(settings: Json, hook: Json) -> Json:
    hooks = dict(_without_hooks(settings).get("hooks") or {})
    for event, matcher in _EVENTS.items():
        group = {"hooks": [{"type": "command", **hook, "timeout": _TIMEOUT_SECONDS}]}
        hooks[event] = [*hooks.get(event, []), {"matcher": matcher} | group if matcher else group]
    return settings | {"hooks": hooks}


def _without_hooks(settings: Json) -> Json:
    """The settings less cogc's hooks, and less each group, event or table that held nothing else."""
    hooks = {}
    for event, groups in (settings.get("hooks") or {}).items():
        kept = []
        for group in groups:
            theirs = [hook for hook in group.get("hooks", []) if not _is_ours(hook)]
            if theirs or not group.get("hooks"):
                kept.append(group | {"hooks": theirs} if theirs else group)
        if kept or event not in _EVENTS:
            hooks[event] = kept
    return settings | {"hooks": hooks} if hooks else {key: value for key, value in settings.items() if key != "hooks"}


def _stripped(path: Path, data: bytes) -> bytes | None:
    rest = _without_hooks(_parse(path, data))
    return _written(rest, like=data) if rest else None


def _restored(path: Path, data: bytes) -> bytes | None:
    """The file as it was before the install, unless its other settings have changed since."""
    original = _read(_backup(path))
    if original is not None and _without_hooks(_parse(path, original)) == _without_hooks(_parse(path, data)):
        return original
    return _stripped(path, data)


def _keep_original(change: FileEdit) -> None:
    """Back up settings only if removing the hooks would not restore the same bytes, since they may hold API keys."""
    had, has = _is_installed(change.path, change.before), _is_installed(change.path, change.after)
    if had != has:
        _backup(change.path).unlink(missing_ok=True)
    if not had and change.before is not None and _stripped(change.path, change.after or b"") != change.before:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        _backup(change.path).parent.mkdir(mode=0o700, exist_ok=True)
        _write(_backup(change.path), change.before)


def _backup(path: Path) -> Path:
    return home() / "installs" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]


def _parse(path: Path, data: bytes | None) -> Json:
    try:
        settings: Json = json.loads((data or b"").decode("utf-8-sig").rstrip() or "{}")
        msgspec.convert(settings, _Settings)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is not valid settings in JSON ({error}); mend it. Nothing was changed") from None
    return settings


def _written(settings: Json, *, like: bytes | None) -> bytes:
    """JSON with the indent, line ends and byte order mark of the file that it replaces."""
    like = like or b"\n"
    indent = found[1].decode() if (found := _INDENT.search(like)) else "  "
    text = json.dumps(settings, ensure_ascii=False, indent=indent) + ("\n" if like.endswith(b"\n") else "")
    data = text.replace("\n", "\r\n" if b"\r\n" in like else "\n").encode("utf-8", "backslashreplace")
    return codecs.BOM_UTF8 + data if like.startswith(codecs.BOM_UTF8) else data


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _write(path: Path, data: bytes) -> None:
    """Write atomically, since Claude Code may read at any moment. A link stays a link, and a file keeps its mode."""
    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    draft = real.with_name(f"{real.name}.{os.getpid()}.tmp")
    try:
        draft.touch()
        if real.exists():
            shutil.copymode(real, draft)
        draft.write_bytes(data)
        draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)


def _remove(path: Path) -> None:
    """Delete a file, and then the folders of Claude Code that it leaves empty."""
    path.unlink()
    for folder in path.parents[: 2 if path.suffix == ".md" else 1]:
        with suppress(OSError):
            folder.rmdir()
