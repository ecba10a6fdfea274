"""Token costs of content that is sent as base64: pictures, PDFs, sound, video and encrypted reasoning.

No provider reads base64 as text. These are estimates that lean high, at the rates that Anthropic documents.
"""

import base64
import io
import math
import re
import zlib
from collections.abc import Iterator

# A picture is scaled down to `_LONGEST_EDGE` pixels, and costs one token for each square of `_PATCH` pixels a side.
_LONGEST_EDGE, _PATCH, _MOST_IMAGE_TOKENS = 2576, 28, 4784
_LOW_DETAIL_TOKENS = 85
# The tokens assumed for a picture or a file that is given by URL, or that cannot be read.
_UNSEEN_TOKENS = 1600
# A page is read as text and as a picture, which together take 1,500 to 3,000 tokens.
_PAGE_TOKENS = 2250
# Base64 characters per token for encrypted text, for a file of unknown type, and for sound or video.
_SEALED_CHARACTERS, _FILE_CHARACTERS, _RECORDING_CHARACTERS = 5, 40, 200
# A JPEG gives its size after its metadata, within about this many characters of base64.
_HEADER_CHARACTERS = 400_000
_MOST_UNPACKED_BYTES = 16 << 20

_BASE64 = re.compile(r'(?:(?<=")|(?<=;base64,))[A-Za-z0-9+/_-]{60,}+={0,2}(?=")')
# Base64 shorter than this, in a block of no known kind, is probably an id or a hash, so it is counted as text.
_LONGEST_ID = 200
_RECORDING = re.compile(r'"type": "\w{0,20}(?:audio|video)')
_PDF_PAGE = re.compile(rb"/Type\s{0,9}/Page(?![A-Za-z])")
_PDF_OBJECT_STREAM = re.compile(rb"/ObjStm.{0,300}?stream\r?\n", re.DOTALL)


def media_tokens(block: str) -> int:
    """The tokens of a picture, a file or a recording, given its block as JSON."""
    if '"detail": "low"' in block:
        return _LOW_DETAIL_TOKENS
    data = max(_BASE64.findall(block), key=len, default="")
    characters = _RECORDING_CHARACTERS if _RECORDING.search(block) else _FILE_CHARACTERS
    is_picture = '"image/' in block or "data:image/" in block
    return _seen_tokens(data) or max(_UNSEEN_TOKENS, 0 if is_picture else len(data) // characters)


def sealed_tokens(data: object) -> int:
    """The tokens of the text that a provider restores from encrypted content or from a signature."""
    return len(data) // _SEALED_CHARACTERS if isinstance(data, str) else 0


def without_base64(block: str) -> tuple[str, int]:
    """An unknown block's JSON with its long base64 strings removed, and the estimated tokens of those strings."""
    found = [data for data in _BASE64.findall(block) if len(data) > _LONGEST_ID]
    is_picture = '"type": "image' in block
    tokens = sum(_seen_tokens(data) or (_UNSEEN_TOKENS if is_picture else sealed_tokens(data)) for data in found)
    return _BASE64.sub(lambda data: "" if len(data[0]) > _LONGEST_ID else data[0], block), tokens


def _seen_tokens(data: str) -> int:
    """The tokens of a PDF or a picture, or 0 if the data is neither."""
    if data.startswith("JVBERi0"):
        return _PAGE_TOKENS * sum(len(_PDF_PAGE.findall(part)) for part in _pdf_parts(_decoded(data)))
    # This import is slow, and most requests hold no picture.
    import imagesize

    width, height = imagesize.get(io.BytesIO(_decoded(data[:_HEADER_CHARACTERS])))
    if min(width, height) <= 0:
        return 0
    scale = min(1, _LONGEST_EDGE / max(width, height))
    return min(_MOST_IMAGE_TOKENS, math.ceil(width * scale / _PATCH) * math.ceil(height * scale / _PATCH))


def _decoded(data: str) -> bytes:
    whole = data.rstrip("=")
    return base64.urlsafe_b64decode(whole + "A" * (-len(whole) % 4))


def _pdf_parts(pdf: bytes) -> Iterator[bytes]:
    """The file, and each compressed stream of objects in it. Most PDFs list their pages in those."""
    yield pdf
    left, starts = _MOST_UNPACKED_BYTES, [found.end() for found in _PDF_OBJECT_STREAM.finditer(pdf)]
    for start, end in zip(starts, [*starts[1:], len(pdf)], strict=False):
        try:
            part = zlib.decompressobj().decompress(pdf[start:end], max(1, left))
        except zlib.error:
            continue
        left -= len(part)
        yield part
