"""JSON and YAML as people write them. Text keeps its spelling, and nothing ambiguous is let through.

YAML reads `no`, `1.10` and `007` as false, 1.1 and 7. So a value without quotes is first kept as it was written,
and then takes the type that the expected schema (`shape`) has at that place.
"""

import json
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import yaml
from msgspec import inspect

from cogc.errors import InputError
from cogc.settings import Limits

_JSON_TOKEN = re.compile(r'("[^"\\]*+(?:\\.[^"\\]*+)*+"?)(\s*+:)?|[\[\]{}]', re.DOTALL)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{1,99})?(?:[eE][-+]?[0-9]{1,2})?")
# Matches a document inside a Markdown code fence, as when a model's reply was saved unedited.
_FENCED = re.compile(r"(\s*+)```\w*+(.*)\n```\s*+", re.DOTALL)
_NULLS = ("", "~", "null")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_REPEATED = "the key {} is repeated; keep one"
_TOO_DEEP = "nested over {} deep; flatten it, or raise limits.json_depth"
# Nested YAML aliases can expand to billions of values. Against the size limit, each counts as its text plus this.
_VALUE_BYTES = 256


class _Bare(str):
    """A value that was written without quotes."""


def parse_document(text: str, place: str, limits: Limits, shape: Any = Any) -> Any:
    """Plain dicts and lists, from JSON if the text is named or opens like JSON, else from YAML."""
    if fenced := _FENCED.fullmatch(text):
        text = f"{fenced[1]}{fenced[2]}\n"
    if not text.strip():
        raise InputError(f"{place} is empty; give JSON or YAML")
    suffix = place.lower().rpartition(".")[2]
    is_json = suffix == "json" or (suffix not in ("yaml", "yml") and text.lstrip().startswith(("{", "[")))
    try:
        return _settle((_from_json if is_json else _from_yaml)(text, place, limits), inspect.type_info(shape))
    except RecursionError:
        raise InputError(f"{place} is nested deeper than can be read; flatten it") from None


def _settle(value: Any, shape: inspect.Type | None) -> Any:
    """The value with each bare scalar in it given a type."""
    options = {type(option): option for option in getattr(shape, "types", [shape])}
    if isinstance(value, dict):
        fields = {field.encode_name: field.type for each in options.values() for field in getattr(each, "fields", ())}
        return {str(key): _settle(item, fields.get(key)) for key, item in value.items()}
    if isinstance(value, list):
        inner = next((each.item_type for each in options.values() if isinstance(each, inspect.CollectionType)), None)
        return [_settle(item, inner) for item in value]
    if not isinstance(value, _Bare):
        return value
    if value.lower() in _NULLS:
        return None
    if inspect.StrType in options:
        return str(value)
    if inspect.BoolType in options or value.lower() in ("true", "false"):
        return _FLAGS.get(value.lower(), str(value))
    return json.loads(value) if _NUMBER.fullmatch(value) else str(value)


def _from_json(text: str, place: str, limits: Limits) -> Any:
    try:
        _check_json(text, limits.json_depth)
        return json.loads(text, parse_int=_Bare, parse_float=_Bare, parse_constant=str)
    except json.JSONDecodeError as error:
        line = f", line {error.lineno}" if "\n" in text else ""
        raise InputError(f"{place}{line}, column {error.colno}: {_explain(error)}") from None


def _explain(error: json.JSONDecodeError) -> str:
    before, near = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 20].strip()
    if not near:
        return "it ends here, unfinished; was it cut short?"
    if near.startswith(("//", "/*", "#")):
        return "JSON has no comments; remove this one, or use YAML"
    if before.endswith(",") and near.startswith(("}", "]")):
        return "a trailing comma comes before this; remove it"
    if error.msg == "Extra data":
        return f"more follows the end of the JSON (at {near!r}); remove it"
    return f"{error.msg.removesuffix(' at')} (at {near!r})"


def _check_json(text: str, most_depth: int) -> None:
    """Refuse what the parser would let pass or choke on: a repeated key, and deep nesting."""
    keys: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(text):
        if token[2] and keys:
            key = json.JSONDecoder().raw_decode(text, token.start())[0] if "\\" in token[1] else token[1][1:-1]
            if key in keys[-1]:
                raise json.JSONDecodeError(_REPEATED.format(token[1]), text, token.start())
            keys[-1].add(key)
        elif text[token.start()] in "[{":
            keys.append(set())
            if len(keys) > most_depth:
                raise json.JSONDecodeError(_TOO_DEEP.format(most_depth), text, token.start())
        elif text[token.start()] in "]}" and keys:
            keys.pop()


def _from_yaml(text: str, place: str, limits: Limits) -> Any:
    try:
        return _YamlReader(text, limits).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        hint = f" {error.context}; indent with spaces, and quote text that holds punctuation" if error.context else ""
        raise InputError(f"{place}{where}: {error.problem}{hint}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"{place}: {' '.join(str(error).split())}; escape it, or use JSON") from None


class _YamlReader:
    """Builds values from the parser's events, where spelling, depth and repeated keys can still be seen."""

    def __init__(self, text: str, limits: Limits) -> None:
        self._events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._limits = limits
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = self._aliased = 0

    def document(self) -> Any:
        starts = (event for event in self._events if isinstance(event, yaml.NodeEvent))
        documents = [(event, value) for event in starts if (value := self._value(event, 1)) != ""]
        if len(documents) > 1:
            raise _refusal(documents[1][0], "a second document begins here; give one a file")
        return documents[0][1] if documents else None

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        before = self._size
        self._size += _VALUE_BYTES
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = event.value if event.style or event.tag else _Bare(event.value)
        elif depth > self._limits.json_depth:
            raise _refusal(event, _TOO_DEEP.format(self._limits.json_depth))
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(child, depth + 1) for child in self._children()]
        else:
            value = self._mapping(depth + 1)
        if event.tag and not event.tag.startswith("tag:yaml.org,"):
            raise _refusal(event, f"YAML takes {event.tag} for a tag; put the text in quotes")
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for event in self._children():
            if not isinstance(key := self._value(event, depth), str):
                raise _refusal(event, "a key must be text; put it in quotes")
            if key in own:
                raise _refusal(event, _REPEATED.format(f'"{key}"'))
            own[key] = self._value(next(self._events), depth)
        bases = own.get("<<", [])
        bases = bases if isinstance(bases, list) else [bases]
        if not all(isinstance(base, dict) for base in bases):
            return own
        return {key: item for part in (*reversed(bases), own) for key, item in part.items() if key != "<<"}

    def _children(self) -> Iterator[Any]:
        return takewhile(lambda event: not isinstance(event, yaml.CollectionEndEvent), self._events)

    def _alias(self, event: yaml.AliasEvent) -> Any:
        if event.anchor not in self._anchors:
            raise _refusal(event, f"*{event.anchor} names no anchor above it; if it is text, put it in quotes")
        value, size = self._anchors[event.anchor]
        self._size += size
        self._aliased += size
        if self._aliased > self._limits.input_bytes:
            raise _refusal(event, "its aliases expand past limits.input_bytes; use fewer, or raise it")
        return value


def _refusal(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
