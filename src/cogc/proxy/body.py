"""A request's body as JSON and back, with every number spelled as it came and every key in its place."""

import io
import json
import sys
import zlib
from json.encoder import encode_basestring
from typing import Any, Self

from aiohttp import web

from cogc.proxy.access import RefusedError
from cogc.settings import Limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# A whole number with more digits keeps its text, since Python takes quadratic time to convert it to an int.
_LONGEST_INTEGER = 100
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
# All the bodies in memory at once may total this many times `limits.request_bytes`.
_LARGEST_AT_ONCE = 8


class _Spelled(float):
    """A number that Python might write another way, such as 1.10 or 1e-7."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


class Intake:
    """Reads requests' bodies, within a limit on each and on all together. Used from the event loop alone."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._held = limits, 0
        self._sizes: dict[int, int] = {}

    async def read(self, request: web.Request) -> bytes:
        most, data = self._limits.request_bytes, bytearray()
        if (request.content_length or 0) > most:
            raise _too_large(self._limits)
        async for piece in request.content.iter_any():
            data += piece
            self._sizes[id(request)], self._held = len(data), self._held + len(piece)
            if len(data) > most:
                raise _too_large(self._limits)
            if self._held > _LARGEST_AT_ONCE * most:
                raise RefusedError(503, "too many large requests are under way; send this one again shortly")
        return bytes(data)

    def release(self, request: web.Request) -> None:
        """Stop counting a body, since its reply has begun or it will have none."""
        self._held -= self._sizes.pop(id(request), 0)


def _too_large(limits: Limits) -> RefusedError:
    return RefusedError(413, f"the request is over {limits.request_bytes:,} bytes; raise limits.request_bytes")


def inflate(data: bytes, encoding: str, limits: Limits) -> bytes:
    """The decompressed body. If decompression fails it is returned as it is, and then fails to parse as JSON."""
    try:
        match encoding.strip().lower():
            case "gzip" | "deflate":
                plain = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(data, limits.request_bytes + 1)
            case "zstd":
                with zstd.open(io.BytesIO(data)) as frames:
                    plain = frames.read(limits.request_bytes + 1)
            case _:
                return data
    except (zlib.error, zstd.ZstdError, EOFError):
        return data
    if len(plain) > limits.request_bytes:
        raise _too_large(limits)
    return plain


def read_json(data: bytes, limits: Limits) -> Any:
    """The value, or None if the body is not JSON."""
    try:
        value = json.loads(data, parse_float=_Spelled, parse_int=_integer, parse_constant=_Spelled)
        if not _is_deeper(value, limits.json_depth):
            return value
    except ValueError:
        return None
    except RecursionError:
        pass
    raise RefusedError(400, f"the request is nested over {limits.json_depth} deep; raise limits.json_depth")


def write_json(value: Any) -> bytes:
    # A lone surrogate goes out as the escape that it came as.
    return _written(value).encode("utf-8", "backslashreplace")


def _integer(text: str) -> int | float:
    return _Spelled(text) if text == "-0" or len(text) > _LONGEST_INTEGER else int(text)


def _is_deeper(value: Any, depth: int) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    while level and depth:
        inner = (item for each in level for item in (each.values() if isinstance(each, dict) else each))
        level, depth = [item for item in inner if isinstance(item, (dict, list))], depth - 1
    return bool(level)


def _written(value: Any) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        return "{" + ",".join([f"{encode_basestring(key)}:{_written(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list):
        return "[" + ",".join([_written(item) for item in value]) + "]"
    return value.text if isinstance(value, _Spelled) else json.dumps(value)
