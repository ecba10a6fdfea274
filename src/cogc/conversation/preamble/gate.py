"""The gate for a preamble. It compares what is sent with what came, and takes nothing else that the planner made."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from cogc.conversation.history.declared import definition_in
from cogc.conversation.preamble.levels import ANNOTATIONS, SCHEMA_KEYS

_COUNTS_THE_REST = re.compile(r"and \d+ more, which a search")
_WORD = re.compile(r"[\w.:/-]*\w")


def tool_faults(came: Sequence[Any], went: Sequence[Any], text: str, forced: Collection[str]) -> Iterator[str]:
    """Each tool that is sent is one that came, and takes no call that it would refuse. The text names the others."""
    given = [(tool, definition_in(tool) or {}) for tool in came]
    changed = [definition_in(tool) or {} for tool in went if tool not in came]
    for sent in changed:
        namesakes = (own for _, own in given if own.get("name") == sent.get("name"))
        if not any(all(_is_narrower(sent.get(key), own.get(key)) for key in SCHEMA_KEYS) for own in namesakes):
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


def _is_narrower(sent: Any, own: Any) -> bool:
    """Whether two schemas differ only in their annotations, or in optional parameters that `sent` refuses."""
    if isinstance(sent, dict) and isinstance(own, dict) and sent.get("additionalProperties") is False:
        shown, whole = sent.get("properties"), own.get("properties")
        if isinstance(shown, dict) and isinstance(whole, dict) and set(own.get("required", ())) <= shown.keys():
            own = own | {
                "properties": {key: whole[key] for key in whole if key in shown},
                "additionalProperties": False,
            }
    return bool(_constraints(sent) == _constraints(own))


def _constraints(schema: Any, *, holds_names: bool = False) -> Any:
    if isinstance(schema, list):
        return [_constraints(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _constraints(value, holds_names=key == "properties" and not holds_names)
        for key, value in schema.items()
        if holds_names or key not in ANNOTATIONS
    }
