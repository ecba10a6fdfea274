"""Plain functions as tools, and the two tools that read a task's folder."""

import asyncio
import functools
import inspect
import io
import json
import re
import typing
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import msgspec

from cogc.compiler.expand import parse_lines
from cogc.conversation.history.messages import Json
from cogc.conversation.history.wire import plain
from cogc.errors import InputError
from cogc.inputs.files import decode, is_binary
from cogc.inputs.folders import inside, read_for_model, walk
from cogc.settings import Limits

# The tool names that every provider accepts.
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Tool:
    """A Python function as a tool. Its name, docstring and annotations become the definition that the model sees."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name: str = getattr(function, "__name__", "")
        if not (callable(function) and _NAME.fullmatch(self.name)):
            raise InputError(
                f"the tool {function!r:.80} has no name that a model can call; give a function made by def"
            )
        self._function = function
        try:
            self._arguments = _arguments_type(function)
            parameters = _schema(self._arguments)
        except (TypeError, NameError, ValueError) as error:
            raise InputError(f"the tool {self.name} needs named parameters of types that JSON has: {error}") from error
        described = {"name": self.name, "description": inspect.getdoc(function) or "", "parameters": parameters}
        self.definition: Json = {"type": "function", "function": described}

    def parse(self, text: str) -> dict[str, Any]:
        """The model's arguments as the function takes them, defaults included."""
        try:
            given = json.loads(text or "{}") or {}
            return msgspec.structs.asdict(msgspec.convert(given, self._arguments, strict=False, dec_hook=_built))
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise InputError(f"the arguments of {self.name} are not valid: {error}") from error

    async def call(self, arguments: dict[str, Any]) -> str:
        """A function that is not async runs on a thread, so that other tasks go on meanwhile."""
        result = await asyncio.to_thread(lambda: self._function(**arguments))
        result = await result if inspect.isawaitable(result) else result
        if isinstance(result, AsyncIterator):
            result = [each async for each in result]
        elif isinstance(result, Iterator):
            items = result
            result = await asyncio.to_thread(lambda: list(items))
        elif isinstance(result, bytes):
            result = f"{len(result):,} bytes that are not text" if is_binary(result) else decode(result)
        return result if isinstance(result, str) else json.dumps(as_data(result), ensure_ascii=False)


def as_data(value: Any) -> Any:
    """Any value as JSON data. What has no such form is given as its text."""
    return msgspec.to_builtins(plain(value), enc_hook=str, str_keys=True)


def _arguments_type(function: Callable[..., Any]) -> type[msgspec.Struct]:
    hints = typing.get_type_hints(function, include_extras=True)
    fields: list[Any] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{parameter} cannot be given by name")
        kind = hints.get(name, Any)
        # Accept None where it is the default, as in `limit: int = None`, since a model that sees that default sends it.
        fields.append((name, kind | None if parameter.default is None else kind, _default(parameter)))
    return msgspec.defstruct("ToolArguments", fields, kw_only=True, forbid_unknown_fields=True)


def _default(parameter: inspect.Parameter) -> Any:
    """A parameter's default. A simple one is shown in the schema. A list or a sentinel is applied but not shown."""
    if parameter.default is parameter.empty:
        return msgspec.NODEFAULT
    if isinstance(parameter.default, str | int | float | None):
        return parameter.default
    return msgspec.field(default_factory=lambda: parameter.default)


def _schema(arguments: type[msgspec.Struct]) -> Json:
    nested: Json = {}
    schema = msgspec.json.schema(arguments, schema_hook=functools.partial(_custom_schema, nested))
    own = schema["$defs"].pop(arguments.__name__)
    definitions = schema["$defs"] | nested
    return {key: own[key] for key in ("type", "properties", "required")} | (
        {"$defs": definitions} if definitions else {}
    )


def _custom_schema(nested: Json, kind: Any) -> Json:
    """The schema of a path or a Pydantic model. What the model refers to is added to `nested`."""
    if issubclass(kind, PurePath):
        return {"type": "string"}
    if not hasattr(kind, "model_json_schema"):
        raise TypeError(f"{kind.__name__} is not one; use a dataclass, a list, a Literal or a plain type")
    schema: Json = kind.model_json_schema()
    nested |= schema.pop("$defs", {})
    return schema


def _built(kind: Any, value: Any) -> Any:
    return kind(value) if issubclass(kind, PurePath) else kind.model_validate(value)


@dataclass(frozen=True)
class TaskFolder:
    """A task's folder, read-only. No path that a model gives can lead out of it."""

    folder: Path
    limits: Limits

    def list_files(self, path: str = ".") -> str:
        """List the files in the task's folder, or in a folder within it."""
        found = walk(inside(self.folder, path), self.limits)
        return "\n".join(Path(each).relative_to(self.folder).as_posix() for each in found) or "There are no files."

    def read_file(self, path: str, lines: str = "") -> str:
        """Read a text file in the task's folder, or only some lines of it, such as 10-40."""
        text = read_for_model(inside(self.folder, path), self.limits, note=lambda _: None)
        if not lines:
            return text
        (first, last), every = parse_lines(lines), io.StringIO(text, newline="\n").readlines()
        if not 1 <= first <= min(last, len(every)):
            raise InputError(f"lines {first}-{last} are not within 1-{len(every)}")
        return "".join(every[first - 1 : last])
