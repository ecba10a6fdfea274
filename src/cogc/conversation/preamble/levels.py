"""One tool's definition at each level of detail.

| Level | What is sent |
|---|---|
| Whole | The client's own definition |
| Brief | The opening of its description, its prohibitions, and every parameter with a few words |
| Bare | One line, and every parameter without words |
| Named | Its name, in an index |

A schema loses only its annotations, so it accepts the same calls. No parameter is hidden, since nothing in a definition
shows that a call is safe without its `dry_run`, its limit or its path.
"""

import inspect
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from cogc.conversation.history.declared import definition_in
from cogc.conversation.history.messages import Json
from cogc.language.statements import binding
from cogc.readers.markdown import outline
from cogc.text.markers import GAP
from cogc.text.sentences import Span, sentences
from cogc.text.strings import single_spaced, word_set


class Level(IntEnum):
    NAMED, BARE, BRIEF, WHOLE = range(4)


SCHEMA_KEYS = ("parameters", "input_schema")
ANNOTATIONS = word_set("description title examples $comment $schema")
# The keywords of JSON Schema whose value is a schema or a list of them.
_HOLD_SCHEMAS = word_set("items prefixItems additionalProperties anyOf oneOf allOf not if then else contains")
# The keywords that map names to schemas. Such a name may be "title" or "description", and is no annotation.
NAME_SCHEMAS = word_set("properties patternProperties $defs definitions")
_BARE_CHARACTERS, _BRIEF_CHARACTERS, _PARAMETER_CHARACTERS = 80, 240, 100

_NAME = re.compile(r"[\w.:/-]{1,128}")
# Chinese and Japanese put no space around a name, so `_NAME` would take the words beside it too.
_ASCII_NAME = re.compile(_NAME.pattern, re.ASCII)
# In "code mode", a client has one tool that runs scripts. Its description declares the others, each under a heading.
_NESTED = re.compile(r"^(?=### `(\w{1,128})`)", re.MULTILINE)
_DECLARES_TOOLS = "declare const tools"
_FENCE = "```"


@dataclass(frozen=True)
class Tool:
    """A tool that can be shortened."""

    # Its place in `Preamble.tools`. A tool of code mode has the place of the one that runs scripts.
    place: int
    name: str
    # For ranking: its name, description and parameters. The name stands twice, so that it weighs more.
    text: str
    # The same, with only the opening of the description.
    summary: str
    # Returns its definition at a level as JSON, or for a tool of code mode its section of the description.
    at: Callable[[Level], str]
    # The lowest level that it may get.
    least: Level = Level.NAMED

    def only_whole(self) -> "Tool":
        """A copy whose definition is whole at every level, for when the gate has refused a shortened one."""
        return replace(self, at=lambda _: self.at(Level.WHOLE))


def read_tool(place: int, given: Any) -> list[Tool]:
    """A definition as a tool, followed by those that its description declares.

    It is empty for one that must go on unchanged: a provider's own, a deferred one, or one that is malformed.
    """
    inner = definition_in(given)
    if inner is None or given.get("type") not in (None, "function", "custom") or given.get("defer_loading"):
        return []
    name, description = inner.get("name"), inner.get("description") or ""
    if not (isinstance(name, str) and _NAME.fullmatch(name) and isinstance(description, str)):
        return []
    key = next((key for key in SCHEMA_KEYS if inner.get(key) is not None), None)
    try:
        schema = _reworded(inner[key] if key else {}, str)
    except (TypeError, RecursionError):
        return []
    own, *nested = _NESTED.split(description) if _DECLARES_TOOLS in description else [description]
    # A tool that takes free text has no schema, so its description is all that says how to call it.
    is_free_form = given.get("type") == "custom" and key is None

    def at(level: Level) -> str:
        if level is Level.WHOLE:
            changed = inner | {"description": own} if nested else inner
        elif nested or is_free_form:
            changed = inner | {"description": _without_code(own) if nested else own}
        else:
            changed = {field: value for field, value in inner.items() if field != "input_examples"}
            if description:
                is_brief = level is Level.BRIEF
                changed["description"] = _brief(description) if is_brief else _opening(description, _BARE_CHARACTERS)
            if key:
                changed[key] = _schema_at(level, inner[key])
        return json.dumps(_wrapped_like(given, changed), ensure_ascii=False, default=str)

    # A tool that declares others or carries a cache marker must stay declared.
    least = Level.BRIEF if nested else Level.BARE if "cache_control" in given | inner else Level.NAMED
    parameters = list(_said_in(schema))
    text = "\n".join([name, name, own, *parameters])
    summary = "\n".join([name, name, _opening(own, _BRIEF_CHARACTERS), *parameters])
    tool = Tool(place, name, text, summary, at, least)
    return [tool, *(_nested_tool(place, *each) for each in zip(nested[::2], nested[1::2], strict=True))]


def tool_names(text: str) -> set[str]:
    """The words of a text that could name a tool. A lower-case word, such as "task", does so only in quotes."""
    names = set()
    for found in (*_NAME.finditer(text), *_ASCII_NAME.finditer(text)):
        name, is_quoted = found[0].rstrip(".:/-"), text.endswith(("`", "'"), 0, found.start())
        if is_quoted or not (name.isalpha() and name.islower()):
            names.add(name)
    return names


def nested_names(definition: Json) -> list[str]:
    """The tools that a definition's description may declare."""
    return _NESTED.findall(str(definition.get("description")))


def with_nested(definition: str, sections: list[str]) -> str:
    """The definition of a tool that runs scripts, with these sections at the end of its description."""
    given = json.loads(definition)
    inner = definition_in(given) or {}
    inner["description"] += "".join(sections)
    return json.dumps(given, ensure_ascii=False)


def _said_in(schema: Any) -> Iterator[str]:
    """The names, descriptions and choices of a schema's own parameters."""
    for name, parameter in schema.get("properties", {}).items() if isinstance(schema, dict) else ():
        yield name
        if isinstance(parameter, dict):
            yield from (str(parameter[key]) for key in ("description", "enum") if key in parameter)


def _wrapped_like(given: Json, inner: Json) -> Json:
    wrapper = next((key for key in ("function", "custom") if isinstance(given.get(key), dict)), None)
    return given | {wrapper: inner} if wrapper else inner


def _nested_tool(place: int, name: str, section: str) -> Tool:
    """A tool of code mode. Below the whole level, its TypeScript declaration loses only its comments."""

    def at(level: Level) -> str:
        if level is Level.WHOLE:
            return section
        return "\n".join(line for line in section.split("\n") if not line.lstrip().startswith("//"))

    return Tool(place, name, section, section, at)


def _without_code(text: str) -> str:
    """A script tool's description without its fenced code, which declares shared types."""
    return GAP.join(text.split(_FENCE)[::2])


def _opening(text: str, most: int) -> str:
    """The first sentences that fit in `most` characters, or else the first one cut short with an ellipsis."""
    text = text.strip()[: 2 * most]
    # A heading or a lead-in says nothing without what follows it, so the opening does not end in one.
    ends = [end for start, end in sentences(text) if end <= most and text[start] != "#" and text[end - 1] not in ":："]
    if ends:
        return single_spaced(text[: ends[-1]])
    if len(text) <= most:
        return single_spaced(text)
    # Chinese and Japanese have few spaces, so a cut at the last one could leave a single word.
    space = text.rfind(" ", most // 2, most)
    return single_spaced(text[: space if space > 0 else most]) + "…"


def _brief(text: str, most: int = _BRIEF_CHARACTERS) -> str:
    """A description's opening, and then its prohibitions."""
    opening = _opening(text, most)
    if opening == single_spaced(text):
        return opening
    return "\n".join([opening, *(each for each in _prohibitions(text) if each not in opening)])


def _prohibitions(text: str) -> list[str]:
    """The sentences that forbid something, in order, each with the context that it needs.

    That is the headings and lead-ins above it, such as "For guests:", and the list under "Do not use it when:".
    """
    # A description that comes from a docstring is indented, which Markdown would take for code.
    text = inspect.cleandoc(text)
    blocks = outline(text)
    spans = [sentences(text, block.start, block.end) for block in blocks]
    said = {span: single_spaced(text[slice(*span)]).lstrip("-* ") for some in spans for span in some}
    # Lines without full stops can pass for one wrapped sentence, so each line is tried too.
    lines = {span: {said[span], *map(str.strip, text[slice(*span)].splitlines())} for span in said}
    forbidding = {span for span in said if "forbids" in map(binding, lines[span])}
    lead_ins = {span for span in said if said[span].rstrip("*_").endswith((":", "："))}
    lead_ins.update(span for block, own in zip(blocks, spans, strict=True) if block.kind == "heading" for span in own)
    kept = set[Span]()
    for block, own in zip(blocks, spans, strict=True):
        above, parent = list[Span](), block.parent
        while parent is not None and not lead_ins.isdisjoint(spans[parent][-1:]):
            above, parent = above + spans[parent][-1:], blocks[parent].parent
        if not forbidding.isdisjoint(above):
            kept.update(above, own)
            # Such an item keeps its bullet, or "Drop a table" would read as an order.
            said |= {span: f"- {said[span]}" for span in own[:1]}
        elif found := forbidding.intersection(own):
            kept.update(above, found)
    return [said[span] for span in sorted(kept)]


def _schema_at(level: Level, schema: Any) -> Any:
    return _reworded(schema, lambda said: _brief(said, _PARAMETER_CHARACTERS) if level is Level.BRIEF else "")


def _reworded(schema: Any, reword: Callable[[str], str]) -> Any:
    """A schema without annotations, except what `reword` makes of each description. A malformed one raises TypeError.

    The title of a `const` counts as a description, since it is all that says what a choice such as 1 or 2 means.
    """
    if isinstance(schema, bool):
        return schema
    required = schema.get("required", []) if isinstance(schema, dict) else None
    if not isinstance(required, list) or not all(isinstance(name, str) for name in required):
        raise TypeError("not a schema")
    result: Json = {}
    for key, value in schema.items():
        if key in NAME_SCHEMAS:
            if not isinstance(value, dict):
                raise TypeError("not a schema")
            result[key] = {name: _reworded(each, reword) for name, each in value.items()}
        elif key in _HOLD_SCHEMAS:
            is_list = isinstance(value, list)
            result[key] = [_reworded(each, reword) for each in value] if is_list else _reworded(value, reword)
        elif key in ("description", "title") and value is not None:
            # If it is not text, it may be a parameter that was written outside `properties`.
            if not isinstance(value, str):
                raise TypeError("not a schema")
            if (key == "description" or "const" in schema) and (said := reword(value)):
                result[key] = said
        elif key not in ANNOTATIONS:
            result[key] = value
    return result
