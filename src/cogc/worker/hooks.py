"""The commands in a worker's `hooks.toml`, which may add context to a turn or a call, or refuse it."""

import asyncio
import contextlib
import json
import os
import signal
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from cogc.errors import InputError
from cogc.inputs.files import decode, read_text
from cogc.settings import Limits

FILE_NAME = "hooks.toml"
Event = Literal["before_turn", "before_tool", "after_tool"]
_REFUSES = 2
_LONGEST_REASON = 1000


class Hook(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # A line for the shell, or a program and its arguments.
    command: Annotated[str, msgspec.Meta(min_length=1)] | Annotated[list[str], msgspec.Meta(min_length=1)]
    tools: tuple[str, ...] = ("*",)
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 30


class _File(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    before_turn: tuple[Hook, ...] = ()
    before_tool: tuple[Hook, ...] = ()
    after_tool: tuple[Hook, ...] = ()


@dataclass(frozen=True)
class HookVerdict:
    context: str = ""
    # The reason, if a hook refused.
    refusal: str = ""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Hooks:
    """Runs a worker's hooks, in the worker's folder and never in a task's. The file is read again for each event."""

    folder: Path | None
    limits: Limits
    # What every hook is told about the task.
    about: dict[str, str]

    async def run(self, event: Event, **details: Any) -> HookVerdict:
        """Run an event's hooks in order until one refuses. A `before_tool` hook that fails counts as a refusal."""
        contexts: list[str] = []
        warnings: list[str] = []
        payload = json.dumps({"event": event, **self.about, **details}).encode()
        for hook in getattr(self._read(), event):
            if not any(fnmatchcase(details.get("tool", ""), pattern) for pattern in hook.tools):
                continue
            code, output, errors = await _execute(hook, payload, self.folder)
            reason = (errors or output)[-_LONGEST_REASON:]
            if code == _REFUSES:
                return HookVerdict(refusal=reason or "no reason was given", warnings=tuple(warnings))
            if code == 0:
                contexts.append(output)
                continue
            warnings.append(f"the {event} hook {hook.command!r} failed: {reason or f'exit code {code}'}")
            if event == "before_tool":
                return HookVerdict(refusal="the hook that checks this call is broken", warnings=tuple(warnings))
        return HookVerdict("\n".join(filter(None, contexts)), warnings=tuple(warnings))

    def _read(self) -> _File:
        if self.folder is None or not os.path.lexists(path := self.folder / FILE_NAME):
            return _File()
        text = read_text(path, self.limits)
        try:
            hooks = msgspec.convert(tomllib.loads(text), _File)
        except (ValueError, msgspec.ValidationError) as error:
            raise InputError(
                f"{path}: {error}; a hook is a [[before_turn]], [[before_tool]] or [[after_tool]] table with a command"
            ) from error
        if any(hook.tools != ("*",) for hook in hooks.before_turn):
            raise InputError(f"{path}: a before_turn hook has tools, but runs before any is called; remove them")
        return hooks


async def _execute(hook: Hook, payload: bytes, folder: Path | None) -> tuple[int | None, str, str]:
    """Run a hook. Returns its exit code (None if it timed out or could not start), stdout and stderr."""
    pipe = asyncio.subprocess.PIPE
    options: dict[str, Any] = {"stdin": pipe, "stdout": pipe, "stderr": pipe, "cwd": folder, "start_new_session": True}
    try:
        if isinstance(hook.command, str):
            process = await asyncio.create_subprocess_shell(hook.command, **options)
        else:
            process = await asyncio.create_subprocess_exec(*hook.command, **options)
    except (OSError, ValueError) as error:
        return None, "", f"it could not start: {error}"
    try:
        output, errors = await asyncio.wait_for(process.communicate(payload), hook.timeout)
    except TimeoutError:
        await _stop(process)
        return None, "", f"it was stopped after {hook.timeout:g} seconds"
    except asyncio.CancelledError:
        await _stop(process)
        raise
    return process.returncode, decode(output).strip(), decode(errors).strip()


async def _stop(process: asyncio.subprocess.Process) -> None:
    """End a hook and whatever it started."""
    with contextlib.suppress(ProcessLookupError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
    await process.wait()
