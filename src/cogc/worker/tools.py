"""Plain functions as tools, and the two tools that read a task's folder."""

import asyncio
import inspect
import json
import re
import typing
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from cogc.api.files import decode, is_binary, read_bytes
from cogc.api.folders import inside, walk
from cogc.api.settings import Limits
from cogc.compiler.expand import parse_lines
from cogc.conversation.messages import Json
from cogc.conversation.wire import plain
from cogc.core.errors import InputError

# What every provider accepts.
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_LINE = re.compile(r"[^\n]*+\n|[^\n]++")


class Tool:
    """The function's name, docstring and annotations are what the model is told."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name: str = getattr(function, "__name__", "")
        if not (callable(function) and _NAME.fullmatch(self.name)):
            raise InputError(
                f"the tool {function!r:.80} has no name that a model can call; give a function made by def"
            )
        self._function = function
        try:
            self._arguments = _arguments_type(function)
            schema = msgspec.json.schema(self._arguments)
        except (TypeError, NameError, ValueError) as error:
            raise InputError(f"the tool {self.name} needs named parameters of types that JSON has: {error}") from error
        own = schema["$defs"].pop(self._arguments.__name__)
        parameters = {key: own[key] for key in ("type", "properties", "required")}
        parameters |= {"$defs": schema["$defs"]} if schema["$defs"] else {}
        described = {"name": self.name, "description": inspect.getdoc(function) or "", "parameters": parameters}
        self.definition: Json = {"type": "function", "function": described}

    def parse(self, text: str) -> dict[str, Any]:
        """The model's arguments as the function takes them, defaults included."""
        try:
            return msgspec.structs.asdict(msgspec.convert(json.loads(text or "{}"), self._arguments, strict=False))
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise InputError(f"the arguments of {self.name} are not valid: {error}") from error

    async def call(self, arguments: dict[str, Any]) -> str:
        """A function that is not async runs on a thread, so that other tasks go on meanwhile."""
        result = await asyncio.to_thread(lambda: self._function(**arguments))
        result = await result if inspect.isawaitable(result) else result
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
        default = msgspec.NODEFAULT if parameter.default is parameter.empty else parameter.default
        fields.append((name, hints.get(name, Any), default))
    return msgspec.defstruct("ToolArguments", fields, kw_only=True, forbid_unknown_fields=True)


@dataclass(frozen=True)
class Files:
    """A task's folder, read-only. No path that a model gives can lead out of it."""

    folder: Path
    limits: Limits

    def list_files(self, path: str = ".") -> str:
        """List the files in the task's folder, or in a folder within it."""
        found = walk(inside(self.folder, path), self.limits, warn=lambda _: None)
        return "\n".join(Path(each).relative_to(self.folder).as_posix() for each in found) or "There are no files."

    def read_file(self, path: str, lines: str = "") -> str:
        """Read a text file in the task's folder, or only some lines of it, such as 10-40."""
        if is_binary(data := read_bytes(inside(self.folder, path), self.limits, sample_binary=True)):
            raise InputError(f"{path} is not text; name a text file")
        if not lines:
            return decode(data)
        (first, last), every = parse_lines(lines), _LINE.findall(decode(data))
        if not 1 <= first <= min(last, len(every)):
            raise InputError(f"lines {first}-{last} are not within 1-{len(every)}")
        return "".join(every[first - 1 : last])
