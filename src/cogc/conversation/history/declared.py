"""What the tools that a request declares say about the agent: how it can expand, and how it reads and edits files."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from cogc.conversation.history.messages import Call, Json, Message, Opaque
from cogc.conversation.history.tools import Toolbox, Use
from cogc.conversation.history.wire import plain
from cogc.text.words import words

_LINE_WORDS = frozenset({"line", "lines", "lineno", "linenum"})
# Clients that reach MCP tools through a wrapper or a search name the tool or its server in their own text.
_NAMES_EXPAND = re.compile(r"cogc[\W_]{1,2}expand|mcp__cogc")


class Declared:
    """Answers questions about a request's declared tools. It works lazily, since most requests ask none."""

    def __init__(self, tools: Sequence[Any] | None, messages: Sequence[Message], toolbox: Toolbox) -> None:
        self._tools, self._messages, self._toolbox = tools or (), messages, toolbox

    @cached_property
    def _definitions(self) -> list[tuple[Json, Use]]:
        """Each tool, with what a call with all its parameters would do. Tools added by input items are included."""
        blocks = (part for message in self._messages if message.role == "system" for part in message.parts)
        added = [json.loads(b.text) for b in blocks if isinstance(b, Opaque) and b.name == "additional_tools"]
        found = list(filter(None, map(definition_in, leaves([*plain(self._tools), *added]))))
        calls = [Call(json.dumps(dict.fromkeys(_properties(tool), "?")), _name(tool)) for tool in found]
        return list(zip(found, map(self._toolbox.use, calls), strict=True))

    @property
    def count(self) -> int:
        return len(self._definitions)

    @property
    def expand_tool(self) -> str:
        """The name of the tool that expands a handle, if the model can call it without a search or a wrapper."""
        return next(
            (use.tool for tool, use in self._definitions if use.is_expansion and not tool.get("defer_loading")), ""
        )

    @property
    def working(self) -> list[str]:
        """The tools that run commands or read or write files, going by their names and parameters."""
        return [use.tool for _, use in self._definitions if use.action in ("run", "read", "write")]

    @property
    def can_expand(self) -> bool:
        if any(use.is_expansion for _, use in self._definitions):
            return True
        described = [str(tool.get("description")) for tool, _ in self._definitions]
        noted = [span.text for message in self._messages for span in message.spans if span.author == "unknown"]
        noted += [message.prose for message in self._messages if message.role == "system"]
        return any(map(_NAMES_EXPAND.search, described + noted))

    @property
    def can_run(self) -> bool:
        return any(use.action == "run" for _, use in self._definitions)

    @cached_property
    def uses_line_numbers(self) -> bool:
        """Whether some tool, other than one that only reads or reports, takes a line's number."""
        for tool, use in self._definitions:
            # An editor tool can insert at a line. A provider's built-in one has no schema, so tools.toml must tell.
            entry = self._toolbox.entry(use.tool)
            takes_line = not _LINE_WORDS.isdisjoint(words(" ".join(_nested_properties(tool))))
            is_harmless = entry.only_reports or use.action in ("read", "search", "expand")
            if entry.reads_when or (takes_line and not is_harmless):
                return True
        return False

    def numbers_lines(self, name: str) -> bool | None:
        """Whether a read tool's description says that it numbers the lines. None if the tool is not declared."""
        described = [str(tool.get("description")).lower() for tool, use in self._definitions if use.tool == name]
        return any("line number" in each or "cat -n" in each for each in described) if described else None


def leaves(tools: Any) -> Iterator[Any]:
    """The entries of a list of tools, with nested lists such as namespaces flattened."""
    for tool in tools if isinstance(tools, list) else ():
        if isinstance(tool, dict) and isinstance(tool.get("tools"), list):
            yield from leaves(tool["tools"])
        else:
            yield tool


def definition_in(tool: Any) -> Json | None:
    """A tool's definition without the wrapper of OpenAI's Chat API, or None if the entry is not a tool."""
    inner = (tool.get("function") or tool.get("custom") or tool) if isinstance(tool, dict) else None
    return inner if _name(inner) else None


def _name(tool: Any) -> str:
    """A tool's name, or its type if it is a built-in one without a name. It is empty for a response schema."""
    if not isinstance(tool, dict) or str(tool.get("type")).startswith("json_"):
        return ""
    return str(tool.get("name") or tool.get("type") or "")


def _properties(tool: Json) -> list[str]:
    schema = tool.get("parameters") or tool.get("input_schema")
    return list(schema["properties"]) if isinstance(schema, dict) and isinstance(schema.get("properties"), dict) else []


def _nested_properties(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("properties"), dict):
        yield from value["properties"]
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _nested_properties(each)
