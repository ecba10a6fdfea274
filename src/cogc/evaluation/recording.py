"""Every model call of a run, kept in a file under a hash of what was asked.

So a run resumes where it stopped, a changed check costs no call, and when cogc's output changes only its arm is asked
again. The file is JSON Lines and only ever appended to.
"""

import hashlib
import json
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec

from cogc.errors import CogcError, InputError, OverflowedError
from cogc.models.chat import Json, Model, ToolCall, Usage
from cogc.text.strings import dump_json

_HEADER = b'{"cogc_eval_calls":1}'


class RecordedCall(msgspec.Struct, frozen=True):
    """One model call as it was recorded: its reply, its token usage and its duration."""

    key: str
    model: str
    seconds: float
    text: str = ""
    usage: Usage = Usage()
    overflowed: bool = False
    tool_calls: tuple[ToolCall, ...] = ()


class NotRecordedError(CogcError):
    """Raised when a replay-only run needs a call that the file does not hold."""


class Recording:
    def __init__(self, path: Path, *, replay_only: bool = False) -> None:
        self._path = path
        self._replay_only = replay_only
        self._calls = {call.key: call for call in _read(path)}
        # `used` holds the distinct calls that this run needed. `made` counts those that were not recorded yet.
        self.used: dict[str, RecordedCall] = {}
        self.made = 0
        if not replay_only:
            # Write now, so that an unwritable file fails before any paid call. The newline ends a truncated last line.
            self._append(b"" if path.exists() and path.stat().st_size else _HEADER)

    def ask(
        self, model: Model, messages: Sequence[Json], max_tokens: int, tools: Sequence[Json] = (), sample: int = 0
    ) -> RecordedCall:
        """The recorded answer, or else the model's. Another `sample` number asks the same question anew."""
        asked = [model.name, getattr(model, "options", {}), messages, max_tokens]
        key = hashlib.sha256(dump_json([*asked, tools, sample] if tools or sample else asked)).hexdigest()
        if key not in self._calls:
            if self._replay_only:
                raise NotRecordedError(f"{self._path} does not hold this call")
            self._calls[key] = _call(key, model, messages, max_tokens, tools)
            self._append(json.dumps(msgspec.to_builtins(self._calls[key])).encode())
            self.made += 1
        self.used[key] = self._calls[key]
        return self._calls[key]

    def _append(self, line: bytes) -> None:
        try:
            with self._path.open("ab", buffering=0) as file:
                file.write(line + b"\n")
        except OSError as error:
            raise CogcError(f"cannot write {self._path}: {error.strerror}; name another file with --calls") from error


def _call(key: str, model: Model, messages: Sequence[Json], max_tokens: int, tools: Sequence[Json]) -> RecordedCall:
    start = time.perf_counter()
    try:
        reply = model.chat(messages, max_tokens=max_tokens, tools=tools)
    except OverflowedError:
        return RecordedCall(key, model.name, time.perf_counter() - start, overflowed=True)
    return RecordedCall(key, model.name, time.perf_counter() - start, reply.text, reply.usage, False, reply.tool_calls)


def _read(path: Path) -> list[RecordedCall]:
    try:
        lines = path.read_bytes().splitlines()
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if lines and lines[0] != _HEADER:
        raise InputError(f"{path} is not a record of calls that this cogc wrote; name another file with --calls")
    calls = []
    for line in lines[1:]:
        try:
            calls.append(msgspec.convert(json.loads(line), RecordedCall))
        except (ValueError, msgspec.ValidationError):
            # A crash may have truncated this line. Its call is simply made again.
            continue
    return calls
