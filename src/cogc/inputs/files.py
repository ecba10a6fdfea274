"""Files as people save them."""

import codecs
import io
import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from cogc.errors import InputError
from cogc.settings import Limits

# How much of a file is looked at to tell its encoding, and whether it is text at all.
SAMPLE_BYTES = 8192
# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_WIDE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_BOM = "\ufeff"
# Windows-1252 is now and then valid UTF-8 by chance, as `ß“` is, so a few valid sequences do not rule it out.
_INVALID_PER_CHANCE = 4
# Compressed data has twice this share of control characters; a log with a stray NUL has far fewer.
_BINARY_SHARE = 0.05
# Formats that can open with pages of ASCII.
_BINARY_OPENINGS = (b"%PDF-", b"!<arch>\n")

_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
# The "surrogateescape" handler turns each byte that is not UTF-8 into one of these.
_INVALID = re.compile(r"[\udc80-\udcff]+")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f\udc80-\udcff]")


def decode(data: bytes) -> str:
    """Text in whatever encoding it was saved, with its own line ends. It never fails."""
    if wide := _wide_encoding(data[:SAMPLE_BYTES]):
        return data.decode(wide, "replace").removeprefix(_BOM)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("utf-8-sig", "surrogateescape")
    invalid, valid = _count(_INVALID, text), _count(_BEYOND_ASCII, text)
    if invalid > _INVALID_PER_CHANCE * valid and not data.startswith(codecs.BOM_UTF8):
        return data.decode("cp1252", "replace")
    return _INVALID.sub(lambda run: run[0].encode("utf-8", "surrogateescape").decode("cp1252", "replace"), text)


def is_binary(data: bytes) -> bool:
    """Whether a file that begins like this is something other than text."""
    text = decode(data[:SAMPLE_BYTES])
    return data.startswith(_BINARY_OPENINGS) or _count(_CONTROL, text) > max(1, _BINARY_SHARE * len(text))


def read_text(path: str | Path, limits: Limits) -> str:
    """A file's text, or standard input's for `-`."""
    return decode(read_bytes(path, limits))


def read_bytes(path: str | Path, limits: Limits, *, sample_binary: bool = False) -> bytes:
    """A file, or standard input for `-`. With `sample_binary`, only the start of one that is not text."""
    with _opened(path) as file:
        data = file.read(SAMPLE_BYTES)
        if sample_binary and is_binary(data):
            return data
        if len(data) == SAMPLE_BYTES:
            data += file.read(limits.input_bytes)
    if len(data) > limits.input_bytes:
        raise InputError(
            f"{place_of(path)} is over {limits.input_bytes:,} bytes; split it, or raise limits.input_bytes"
        )
    return data


def read_lines(path: str | Path) -> Iterator[str]:
    """A file's lines one at a time, so that its size does not matter."""
    with _opened(path) as file:
        head = file.read(SAMPLE_BYTES)
        if _wide_encoding(head):
            yield from io.StringIO(decode(head + file.read()), newline=None)
        else:
            chunks = chain([head + file.readline()], file)
            yield from (decode(line) for chunk in chunks for line in chunk.splitlines())


def place_of(path: str | Path) -> str:
    """What messages and source ids call a path."""
    return "stdin" if str(path) == "-" else Path(path).as_posix()


@contextmanager
def _opened(path: str | Path) -> Iterator[BinaryIO]:
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else open(path, "rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _wide_encoding(sample: bytes) -> str | None:
    """UTF-16 or UTF-32: by its mark, or else by the NULs that pad its ASCII characters."""
    if marked := next((name for name in _WIDE if sample.startswith(_BOM.encode(name))), None):
        return marked
    if b"\0" not in sample:
        return None
    shares = {name: _ascii_share(sample, name) for name in _WIDE}
    best = max(shares, key=shares.__getitem__)
    # Names with NULs between them also decode as UTF-16, into Chinese. Real Chinese makes no sense as UTF-8.
    reads_as_utf8 = _ascii_share(sample.replace(b"\0", b" "), "utf-8") > 0
    return best if shares[best] > (0.5 if reads_as_utf8 else 0) else None


def _ascii_share(sample: bytes, encoding: str) -> float:
    """How much of the sample is ASCII in this encoding; 0 if it is not text in it."""
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(sample)
    except UnicodeDecodeError:
        return 0
    if not text or _CONTROL.search(text) or any(unicodedata.category(char) in ("Cn", "Co") for char in set(text)):
        return 0
    return 1 - _count(_BEYOND_ASCII, text) / len(text)


def _count(pattern: re.Pattern[str], text: str) -> int:
    return sum(1 for _ in pattern.finditer(text))
