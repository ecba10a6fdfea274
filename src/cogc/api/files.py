"""Files as people save them."""

import codecs
import sys
from pathlib import Path

from cogc.api.settings import Limits
from cogc.core.errors import InputError

_MARKS = ((codecs.BOM_UTF8, "utf-8-sig"), (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"))


def decode(data: bytes) -> str:
    """Text in whatever encoding it was saved, with its own line ends."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return data.decode("cp1252" if encoding == "utf-8" else encoding, "replace")


def read_text(path: str | Path, limits: Limits) -> str:
    """A file's text, or standard input's for `-`."""
    try:
        with sys.stdin.buffer if str(path) == "-" else open(path, "rb") as file:
            data = file.read(limits.input_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > limits.input_bytes:
        raise InputError(f"{path} is over {limits.input_bytes:,} bytes; split it, or raise limits.input_bytes")
    return decode(data)
