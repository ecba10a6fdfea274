"""Results go to stdout or a file, as UTF-8 with their own line ends; all else goes to stderr."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from cogc.core.errors import CogcError
from cogc.core.text import encodable


def emit(text: str, output: Path | None = None, *, exact: bool = False) -> None:
    """Write a result. It gains a final line end unless it must be exact."""
    if not exact and not text.endswith("\n"):
        text += "\n"
    try:
        # A byte that could not be decoded goes out as the byte that it was.
        data = text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        data = text.encode("utf-8", "backslashreplace")
    emit_bytes(data, output)


def emit_bytes(data: bytes, output: Path | None = None) -> None:
    try:
        if output is None or str(output) == "-":
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        else:
            output.write_bytes(data)
    except BrokenPipeError:
        # The reader has had enough, and click ends the program quietly.
        raise
    except OSError as error:
        raise CogcError(f"cannot write {output or 'to stdout'}: {error.strerror}") from error


def emit_json(value: Any, output: Path | None = None) -> None:
    emit(as_json(value), output)


def as_json(value: Any) -> str:
    return encodable(json.dumps(value, ensure_ascii=False, indent=2))


def warn(message: str) -> None:
    click.echo(f"cogc: {message}", err=True)
