"""`/cogc/compile`, `/cogc/shrink` and `/cogc/expand`: the library's calls, for other languages."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from cogc.api import DEFAULT_BUDGET, compile_request, expand, shrink
from cogc.compiler.request import Request
from cogc.errors import InputError
from cogc.inputs.json_yaml import parse_document
from cogc.proxy.config import Config
from cogc.store.store import Store

T = TypeVar("T")
Service = Callable[[bytes, Config, Store], dict[str, Any]]

_PLACE = "request.json"


class _Shrink(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    budget: int = DEFAULT_BUDGET
    query: str = ""
    reader: str | None = None
    path: str = ""
    origin: str = ""
    profile: str | None = None


class _Expand(msgspec.Struct, forbid_unknown_fields=True):
    handle: str
    lines: str | None = None
    query: str = ""
    budget: int | None = None


def _compile(data: bytes, config: Config, store: Store) -> dict[str, Any]:
    request = _document(data, config, Request)
    target = request.get("target")
    if isinstance(target, dict) and str(target.get("tokenizer")).endswith(".json"):
        raise InputError("target.tokenizer names a file on the server; name a profile or a bundled tokenizer")
    if target and isinstance(target, dict) and config.profile:
        request["target"] = {"name": config.profile} | target
    return compile_request(request, profile=None if target else config.profile, store=store).to_dict()


def _shrink(data: bytes, config: Config, store: Store) -> dict[str, Any]:
    asked = _arguments(data, config, _Shrink)
    asked.profile = asked.profile or config.profile
    shrunk = shrink(**msgspec.structs.asdict(asked), store=store)
    return {"text": shrunk.text, "handle": shrunk.handle, "fits": shrunk.fits, "warnings": list(shrunk.warnings)}


def _expand(data: bytes, config: Config, store: Store) -> dict[str, Any]:
    return {"text": expand(**msgspec.structs.asdict(_arguments(data, config, _Expand)), store=store)}


SERVICES: dict[str, Service] = {"/cogc/compile": _compile, "/cogc/shrink": _shrink, "/cogc/expand": _expand}


def _document(data: bytes, config: Config, shape: type) -> dict[str, Any]:
    try:
        document = parse_document(data.decode("utf-8-sig"), _PLACE, config.settings.limits, shape)
    except UnicodeDecodeError as error:
        raise InputError(f"{_PLACE}: byte {error.start} is not UTF-8; send JSON in UTF-8") from None
    if not isinstance(document, dict):
        raise InputError(f"{_PLACE} is a {type(document).__name__}; send a JSON object")
    return document


def _arguments(data: bytes, config: Config, shape: type[T]) -> T:
    try:
        return msgspec.convert(_document(data, config, shape), shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{_PLACE}: {error}; the fields are {', '.join(shape.__annotations__)}") from None
