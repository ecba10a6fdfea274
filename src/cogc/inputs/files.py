"""Reads files as text, whatever their encoding, and tells text from binary data."""

import codecs
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, cast

from cogc.errors import InputError
from cogc.inputs.office_documents import ZIP, DocumentError, as_one_text, is_document, read_document_parts
from cogc.settings import Limits

# This much of a file is looked at to tell whether it is text, and in which encoding.
SAMPLE_BYTES = 8192
UTF_8, _WESTERN = "utf-8", "Windows-1252"
_ENCODINGS = """utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp1250 cp1251 cp1252 cp1253 cp1255
    cp1256 cp874 cp932 cp949 big5 euc-jp gb18030 koi8-r"""
# A few accents or a currency sign fit many encodings equally, and the detector then says that it is unsure.
_LEAST_CONFIDENCE = 0.15
# A file with a larger share of control characters is binary. Compressed data has twice this; a log has far less.
_BINARY_SHARE = 0.05
# The signatures of formats that can open with pages of ASCII. Pictures and fonts are listed to skip slow detection.
_BINARY_OPENINGS = (
    *(b"%PDF-", b"!<arch>\n", ZIP),
    *(b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"\0\0\1\0", b"wOFF\0", b"wOF2\0", b"\x1f\x8b"),
)
_CONTROLS = bytes([*range(0x07), *range(0x0E, 0x1A), *range(0x1C, 0x20)])


def encoding_of(data: bytes, given: str | None = None) -> str:
    """UTF-8 if the bytes are that, else the encoding that was given, else the likeliest."""
    # UTF-16 is often all ASCII bytes, but otherwise hardly ever valid UTF-8. So valid UTF-8 beyond ASCII is taken as
    # UTF-8, even if it has a NUL.
    is_wide = _may_be_wide(data) and (data.isascii() or not _is_utf_8(data, strictly=True))
    if data.startswith(codecs.BOM_UTF8) or (not is_wide and _is_utf_8(data, strictly=given is not None)):
        return UTF_8
    if given:
        return given
    import chardet

    # Lines of ASCII say nothing of the encoding, and would drown the few that do.
    sample = data if is_wide else b"".join(line for line in io.BytesIO(data) if not line.isascii())
    guess = chardet.detect(sample[:SAMPLE_BYTES], include_encodings=_ENCODINGS.split())
    if guess["encoding"] and guess["confidence"] >= _LEAST_CONFIDENCE:
        return guess["encoding"]
    return UTF_8 if _is_utf_8(data, strictly=False) else _WESTERN


def _may_be_wide(data: bytes) -> bool:
    return b"\0" in data[:SAMPLE_BYTES] or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _is_utf_8(data: bytes, *, strictly: bool) -> bool:
    """Whether bytes are UTF-8. Unless `strictly`, they may have as many invalid bytes as valid non-ASCII characters."""
    if data.isascii():
        return True
    valid = data.decode(UTF_8, "ignore")
    allowed = 0 if strictly else len(valid) - len(valid.encode("ascii", "ignore"))
    return len(data) - len(valid.encode()) <= allowed


def decode(data: bytes, encoding: str | None = None) -> str:
    """Decode with this encoding, or else a detected one. Line ends are unchanged, and bad bytes never raise."""
    encoding = encoding or encoding_of(data)
    return data.decode(encoding, "cogc.stray" if encoding == UTF_8 else "replace").removeprefix("\ufeff")


def _stray_bytes(error: UnicodeError) -> tuple[str, int]:
    """A stray byte in UTF-8 is nearly always a character that was pasted from Windows-1252."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode(_WESTERN, "replace"), error.end


codecs.register_error("cogc.stray", _stray_bytes)


def is_binary(data: bytes) -> bool:
    """Whether a file that begins like this is something other than text."""
    if data.startswith(_BINARY_OPENINGS):
        return True
    sample = decode(data[:SAMPLE_BYTES]).encode("latin-1", "replace") if _may_be_wide(data) else data[:SAMPLE_BYTES]
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    return controls > max(1, _BINARY_SHARE * len(sample))


def encoding_note(place: str, encoding: str) -> str:
    return f"read {place} as {encoding}, not UTF-8; if that is wrong, give --encoding"


def read_text(path: str | Path, limits: Limits) -> str:
    """A file's text, or standard input's for `-`."""
    return decode(read_bytes(path, limits))


def read_content(path: str | Path, limits: Limits) -> str:
    """What a text file or a document says. Any other file is an error."""
    data = read_bytes(path, limits, sample_binary=True)
    if is_binary(data) and not is_document(data, str(path)):
        raise InputError(f"{place_of(path)} is not text; name a text file")
    return content_of(data, path, limits)


def content_of(
    data: bytes,
    path: str | Path,
    limits: Limits,
    encoding: str | None = None,
    warn: Callable[[str], None] | None = None,
) -> str:
    """The text of a document or of a text file. `warn` is called if an encoding other than UTF-8 was detected."""
    if is_document(data, str(path)) or data.startswith(ZIP):
        try:
            return as_one_text(read_document_parts(data, limits))
        except DocumentError as error:
            raise InputError(f"cannot read {place_of(path)}: {error}") from error
    if (found := encoding_of(data, encoding)) not in (UTF_8, encoding) and warn:
        warn(encoding_note(place_of(path), found))
    return decode(data, found)


def read_bytes(path: str | Path, limits: Limits, *, sample_binary: bool = False) -> bytes:
    """The bytes of a file, or of standard input for `-`. With `sample_binary`, only the start of a non-text file."""
    with _opened(path) as file:
        data = file.read(SAMPLE_BYTES)
        if sample_binary and is_binary(data) and not is_document(data, str(path)):
            return data
        # `read(n)` allocates n bytes first, which is slow over many small files, so each read asks for a little more.
        # A short read is the end: a terminal would wait for more if it were asked again.
        asked = SAMPLE_BYTES
        while asked == len(data) <= limits.input_bytes:
            asked += min(8 * asked, limits.input_bytes)
            data += file.read(asked - len(data))
    if len(data) > limits.input_bytes:
        raise InputError(
            f"{place_of(path)} is over {limits.input_bytes:,} bytes; split it, or raise limits.input_bytes"
        )
    return data


def read_lines(path: str | Path, limits: Limits) -> Iterator[str | None]:
    """A file's lines one at a time, so that its size does not matter. None stands for a line that is past the limit."""
    with _opened(path) as file:
        buffered = io.BufferedReader(cast(io.RawIOBase, file), SAMPLE_BYTES)
        head = buffered.peek()
        # Latin-1 keeps every byte, so each line can be decoded separately. Lines may come from different programs.
        encoding = encoding_of(head) if _may_be_wide(head) else "latin-1"
        lines = io.TextIOWrapper(buffered, encoding, "replace")
        while line := lines.readline(limits.input_bytes + 1):
            if len(line) <= limits.input_bytes or line.endswith("\n"):
                yield decode(line.encode(encoding)) if encoding == "latin-1" else line.removeprefix("\ufeff")
                continue
            while line and not line.endswith("\n"):
                line = lines.readline(SAMPLE_BYTES)
            yield None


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
