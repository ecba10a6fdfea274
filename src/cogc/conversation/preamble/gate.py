"""The gate for a preamble. It compares the tools that are sent with the client's, and does not rely on the planner."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from cogc.conversation.history.declared import definition_in
from cogc.conversation.history.messages import Json
from cogc.conversation.preamble.levels import ANNOTATIONS, NAME_SCHEMAS, SCHEMA_KEYS

_COUNTS_THE_REST = re.compile(r"and \d+ more, which (?:a search|do not fit)")
# The keywords whose value is data, in which a key named "title" or "description" is no annotation.
_HOLD_DATA = ("const", "default", "enum")
_WORD = re.compile(r"[\w.:/-]*\w")


def tool_faults(came: Sequence[Any], went: Sequence[Any], text: str, forced: Collection[str]) -> Iterator[str]:
    """Check that each sent tool accepts the same calls as the client's, and that `text` names those left out."""
    given = [(tool, definition_in(tool) or {}) for tool in came]
    changed = [definition_in(tool) or {} for tool in went if tool not in came]
    for sent in changed:
        namesakes = (own for _, own in given if own.get("name") == sent.get("name"))
        if _schemas(sent) not in map(_schemas, namesakes):
            yield f"the tool {sent.get('name')} accepts calls that the client's does not"
    declared, named = [sent.get("name") for sent in changed], set(_WORD.findall(text))
    for tool, own in given:
        if tool in went:
            continue
        name = str(own.get("name"))
        if not own or name in forced or tool.get("type") not in (None, "function", "custom"):
            yield f"the tool {name} must go on unchanged"
        elif name not in declared and name.rstrip(".:/-") not in named and not _COUNTS_THE_REST.search(text):
            yield f"the tool {name} is left out, and nothing says so"


def _schemas(definition: Json) -> Any:
    """A definition's schemas without their annotations."""
    return _constraints([definition.get(key) for key in SCHEMA_KEYS])


def _constraints(schema: Any, *, holds_names: bool = False) -> Any:
    if isinstance(schema, list):
        return [_constraints(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if holds_names:
        return {name: _constraints(value) for name, value in schema.items()}
    return {
        key: value if key in _HOLD_DATA else _constraints(value, holds_names=key in NAME_SCHEMAS)
        for key, value in schema.items()
        if key not in ANNOTATIONS
    }
