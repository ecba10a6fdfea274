"""A tool's large output, shrunk in the shape that it came in. Claude Code ignores a replacement of any other shape.

The tool has already run, so its files and pipes got their own bytes: only what the model reads is changed.
"""

import json
import re
from typing import Any, NamedTuple

from cogc.integrations.claude_code import MOST_CHARACTERS, own_command
from cogc.settings import Settings, load_settings
from cogc.text.strings import to_bytes

# Commands whose output cogc has already fitted or expanded. Shrinking it again would send the agent round in a circle.
_OWN_COMMAND = re.compile(r"\bcogc (?:expand|compile|handoff|shrink|run)\b|\bcompile_context\.py\b")
_SHELLS = ("Bash", "PowerShell")
_OWN_TOOLS = re.compile(r"mcp__[\w-]{0,60}cogc")
# Claude Code saves a very long output to a file, shows only its start, and gives the file's path and size in these.
_SAVED_PATH, _SAVED_SIZE = "persistedOutputPath", "persistedOutputSize"
# An excerpt that fits its token budget but is over `MOST_CHARACTERS` is made again, aiming at this share of that limit.
_MARGIN = 0.85


def shrunk_response(tool: str, arguments: dict[str, Any], response: Any) -> Any:
    """What to show in place of a tool's response, which may be the same."""
    settings = load_settings()
    if not settings.hooks.shrink or _OWN_TOOLS.match(tool):
        return response
    fitter = _Fitter(tool, arguments, settings)
    match response:
        case {"stdout": str()} if tool in _SHELLS:
            return _command_response(response, fitter)
        case {"content": str(hits)} if tool == "Grep":
            return response | {"content": fitter.fit(hits)}
    return _mcp_response(response, fitter) if tool.startswith("mcp__") else response


def _command_response(response: dict[str, Any], fitter: "_Fitter") -> dict[str, Any]:
    if response.get("isImage") or _OWN_COMMAND.search(str(fitter.arguments.get("command"))):
        return response
    if saved := response.get(_SAVED_PATH):
        from cogc.inputs.files import read_text

        if not fitter.is_large(whole := read_text(saved, fitter.settings.limits)):
            return response
        rest = {field: value for field, value in response.items() if field not in (_SAVED_PATH, _SAVED_SIZE)}
        response = rest | {"stdout": whole}
    elif fitter.is_large(response["stdout"]) and fitter.file_shown():
        # An edit must quote the file exactly, so a file that Claude Code shows whole stays whole.
        return response
    return response | {stream: fitter.fit(response[stream]) for stream in ("stdout", "stderr") if response.get(stream)}


def _mcp_response(response: Any, fitter: "_Fitter") -> Any:
    """Shrink an MCP result: a text, or content blocks, bare or under `content`. Texts are joined; other blocks stay."""
    match response:
        case str():
            return fitter.fit(response)
        case {"content": list(blocks)}:
            return response | {"content": _mcp_response(blocks, fitter)}
        case list():
            whole = "\n".join(block["text"] for block in response if _is_text(block))
            if (shown := fitter.fit(whole)) != whole:
                return [{"type": "text", "text": shown}, *(block for block in response if not _is_text(block))]
    return response


def _is_text(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") == "text"


class _Fitter(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    settings: Settings

    def is_large(self, text: str) -> bool:
        """The size is measured in bytes, so that the usual small output does not load a tokenizer."""
        return len(to_bytes(text)) > self.settings.hooks.shrink_over

    def file_shown(self) -> str:
        """The path of the file that the call does nothing but print, or an empty string."""
        from cogc.conversation.history.messages import Call
        from cogc.conversation.history.tools import toolbox

        call = Call(json.dumps(self.arguments), name=self.tool)
        return toolbox(self.settings).use(call).file_shown if self.tool in _SHELLS else ""

    def fit(self, text: str) -> str:
        if not self.is_large(text):
            return text
        from cogc.compiler.shrink import shrink_text
        from cogc.engine import resolve_store, wire

        engine = wire(self.settings, ranker="lexical", store=resolve_store(None, self.settings))
        query, origin = str(self.arguments.get("description", "")), f"the call {self.tool} in Claude Code"
        # PowerShell takes a quoted path for a string, unless the call operator leads it.
        command = f"& {own_command()}" if self.tool == "PowerShell" else own_command()
        hint = f"\n[cogc: to expand, run {command} expand HANDLE, with --query TEXT to search it]"
        budget = self.settings.hooks.budget - engine.tokenizer.count(hint)
        while (shrunk := shrink_text(text, budget, engine, query=query, path=self.file_shown(), origin=origin)).handle:
            if len(shown := shrunk.text + hint) <= MOST_CHARACTERS:
                return shown
            budget = int(budget * _MARGIN * MOST_CHARACTERS / len(shown))
        return text
