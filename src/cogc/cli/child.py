"""A child process, started without a shell. cogc passes signals on to it, and may capture its output."""

import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, NoReturn

from cogc.errors import CogcError

STDOUT, STDERR = 1, 2
_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
# A terminal sends these signals to the child directly. Passing them on as well would interrupt the child's clean-up.
_FROM_KEYS = ("SIGINT", "SIGQUIT")
# After the child's end, a process that it left behind gets this many seconds to close the pipes.
_GRACE = 2.0
# A shell script that waits until its input closes, which means that cogc has died, and then kills a process tree.
_WATCHDOG = """
family() { echo "$1"; for child in $(pgrep -P "$1"); do family "$child"; done; }
read -r _
all=$(family "$1")
kill $all; sleep 3; kill -9 $all
"""
_CHUNK = 1 << 16
# A shell's exit codes for a command that it cannot find, and for one that it cannot execute.
_NOT_FOUND, _NOT_EXECUTABLE = 127, 126


class StartError(CogcError):
    """A command that never started."""

    def __init__(self, program: str, error: OSError) -> None:
        is_missing = isinstance(error, FileNotFoundError) or not program
        self.exit_code = _NOT_FOUND if is_missing else _NOT_EXECUTABLE
        self.cause = "command not found" if is_missing else error.strerror
        hint = "; install it first" if is_missing else ""
        if " " in program:
            hint = "; there is no shell, so give each argument apart, or use sh -c"
        super().__init__(f"cannot run {program!r}: {self.cause}{hint}")


class ChildOutput:
    """A child's stdout and stderr, in the order of arrival. Past a limit in bytes, the middle is dropped."""

    def __init__(self, limit: int) -> None:
        self.dropped = 0
        self._head: list[tuple[int, bytes]] = []
        self._tail: deque[tuple[int, bytes]] = deque()
        self._size, self._limit = 0, limit
        self._lock = threading.Lock()

    def drain(self, stream: int, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.read(min(_CHUNK, self._limit // 4 + 1)):
                with self._lock:
                    self._size += len(chunk)
                    (self._tail if 2 * self._size > self._limit else self._head).append((stream, chunk))
                    while self._size - self.dropped > self._limit:
                        self.dropped += len(self._tail.popleft()[1])

    def of(self, stream: int) -> bytes:
        with self._lock:
            return b"".join(chunk for each, chunk in (*self._head, *self._tail) if each == stream)

    def merged(self) -> bytes:
        """Both streams as one, such that neither breaks into a line of the other."""
        with self._lock:
            parts = [list(self._head), list(self._tail)] if self.dropped else [[*self._head, *self._tail]]
        return b"\n".join(map(_interleave, parts))


def _interleave(chunks: list[tuple[int, bytes]]) -> bytes:
    merged = bytearray()
    unfinished = {STDOUT: bytearray(), STDERR: bytearray()}
    for stream, chunk in chunks:
        lines, line_end, rest = chunk.rpartition(b"\n")
        if line_end:
            merged += unfinished[stream] + lines + line_end
            unfinished[stream].clear()
        unfinished[stream] += rest
    merged += b"\n".join(filter(None, unfinished.values()))
    return bytes(merged)


@dataclass(frozen=True)
class ChildResult:
    """`code` is negative for a child that a signal killed. `interrupted` is the first signal that cogc received."""

    code: int
    interrupted: int | None
    output: ChildOutput
    # Whether a process that the child left behind may still write.
    is_open: bool


def run_child(arguments: Sequence[str], limit: int) -> ChildResult:
    """Run a command to its end, on cogc's own standard input."""
    output = ChildOutput(limit)
    with _started(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as (child, received):
        pipes = ((STDOUT, child.stdout), (STDERR, child.stderr))
        readers = [threading.Thread(target=output.drain, args=pipe, daemon=True) for pipe in pipes]
        for reader in readers:
            reader.start()
        code = child.wait()
        for reader in readers:
            reader.join(_GRACE / len(readers))
    return ChildResult(code, next(iter(received), None), output, any(reader.is_alive() for reader in readers))


@contextmanager
def attached(arguments: Sequence[str], variables: Mapping[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
    """A child on cogc's own terminal and open files, with more variables. It ends if cogc is killed."""
    with _started(arguments, env={**os.environ, **variables}, close_fds=False) as (child, _):
        if os.name != "posix":
            yield child
            return
        # No handler runs on SIGKILL, so a process in a session of its own watches for cogc's end.
        command, path = ["/bin/sh", "-c", _WATCHDOG, "cogc-watchdog", str(child.pid)], {"PATH": os.defpath}
        quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=path, start_new_session=True, **quiet) as watchdog:
            yield child
            watchdog.kill()


def end_like(code: int) -> NoReturn:
    """End this process as a child ended, so that a shell sees the same status or the same signal."""
    if code < 0:
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    sys.exit(code)


@contextmanager
def _started(arguments: Sequence[str], **options: Any) -> Iterator[tuple["subprocess.Popen[bytes]", list[int]]]:
    """A new child, and the list of the signals that cogc receives while the block lasts."""
    children: list[subprocess.Popen[bytes]] = []
    received: list[int] = []

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        if not (signal.Signals(number).name in _FROM_KEYS and _has_the_keyboard()):
            for child in children:
                child.send_signal(number)

    numbers = [getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, stays ignored for the child too.
    before = {n: signal.signal(n, pass_on) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    try:
        try:
            children.append(subprocess.Popen(arguments, **options))
        except OSError as error:
            raise StartError(arguments[0], error) from None
        for early in received[:1]:
            children[0].send_signal(early)
        yield children[0], received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _has_the_keyboard() -> bool:
    if not hasattr(os, "tcgetpgrp"):
        return True
    try:
        with open(os.ctermid(), "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
