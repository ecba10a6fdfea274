"""A provider's own token counts, from a `usage` object of any API or from a reply as it streams by."""

import json
import re
import sys
from typing import Any

import msgspec

from cogc.models.chat import Usage

# A longer line is not searched, so that watching a stream takes bounded memory.
_LONGEST_LINE = 8 << 20
_LONGEST_ERROR = 2000
_SERVER_TOOL = re.compile(rb'"type": ?"(?:server_tool_use|(?:web_search|file_search|code_interpreter|mcp)_call)"')


class Billed(msgspec.Struct, frozen=True, omit_defaults=True):
    """The tokens billed. `input` includes the cache's `read` and `written`; `written` includes the one-hour writes."""

    input: int = 0
    read: int = 0
    written: int = 0
    written_for_an_hour: int = 0
    output: int = 0

    @property
    def usage(self) -> Usage:
        return Usage(self.input, self.output, self.read)


def read_usage(usage: Any) -> Billed:
    """The figures in a `usage` object of OpenAI Chat, Responses or Anthropic Messages. What is unreadable counts 0."""
    counts = [_counts(each) for each in _billed_passes(usage) or [usage]]
    return Billed(*map(sum, zip(*counts, strict=True)))


class UsageReader:
    """Finds the usage in a reply (events, JSON lines or one JSON body) fed in pieces of any size. It never raises."""

    def __init__(self, *, is_stream: bool) -> None:
        self._is_stream = is_stream
        self._pending = bytearray()
        self._usage: dict[str, Any] = {}
        # An error found in the reply's body, as JSON. OpenAI's Responses API and some local servers refuse a streamed
        # request this way, after they have sent status 200.
        self.error = ""
        # Whether the provider ran its own tools, or ran the model more than once. It then bills more than was sent.
        self.ran_tools = False

    def feed(self, piece: bytes) -> None:
        if len(self._pending) > _LONGEST_LINE:
            self._pending.clear()
        self._pending += piece
        if self._is_stream and b"\n" in piece:
            *lines, self._pending = self._pending.split(b"\n")
            for line in lines:
                self._read(line)

    def finish(self) -> Billed:
        """Read what is left, and return the usage. It is all zeros if upstream gave no figures."""
        self._read(self._pending)
        self._pending.clear()
        self.ran_tools = self.ran_tools or len(_billed_passes(self._usage)) > 1
        return read_usage(self._usage)

    def _read(self, line: bytearray) -> None:
        self.ran_tools = self.ran_tools or bool(_SERVER_TOOL.search(line))
        if b'"usage"' not in line and b'"error"' not in line and b'"eval_count"' not in line:
            return
        try:
            event = json.loads(line.removeprefix(b"data:"))
        except (ValueError, RecursionError):
            return
        if _field(event, "type") == "error":
            self.error = json.dumps(event)[:_LONGEST_ERROR]
        elif error := _field(event, "error") or _field(_field(event, "response"), "error"):
            self.error = json.dumps(error)[:_LONGEST_ERROR]
        if _field(event, "done") is True:
            # Ollama's own route gives its figures in the last line, under names of its own.
            self._usage = {
                "prompt_tokens": event.get("prompt_eval_count"),
                "completion_tokens": event.get("eval_count"),
            }
        for holder in (event, _field(event, "message"), _field(event, "response")):
            if isinstance(usage := _field(holder, "usage"), dict):
                # Counts are running totals, and a later event may leave out what an earlier one said.
                self._usage |= {name: value for name, value in usage.items() if value is not None}


def _billed_passes(usage: Any) -> list[Any]:
    """The billed model runs in Anthropic's `usage.iterations`. Its totals omit some, such as one that wrote a summary.

    After a fallback to another model, each one that declined has a run too. That run is free unless it had output.
    """
    passes = _field(usage, "iterations")
    if not isinstance(passes, list):
        return []
    if any(_field(each, "type") == "fallback_message" for each in passes):
        return [each for each in passes[:-1] if _count(each, "output_tokens")] + passes[-1:]
    return passes


def _counts(usage: Any) -> tuple[int, ...]:
    details = _field(usage, "prompt_tokens_details") or _field(usage, "input_tokens_details")
    read, written = _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens")
    # OpenAI and Codex count cached tokens within the input, and Anthropic counts them beside it.
    total = _count(usage, "prompt_tokens") or _count(usage, "input_tokens") + (0 if details else read + written)
    return (
        total,
        read or _count(details, "cached_tokens") or _count(usage, "cached_input_tokens"),
        written or _count(details, "cache_write_tokens") or _count(usage, "cache_write_input_tokens"),
        _count(_field(usage, "cache_creation"), "ephemeral_1h_input_tokens"),
        _count(usage, "completion_tokens") or _count(usage, "output_tokens"),
    )


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def _count(value: Any, name: str) -> int:
    count = _field(value, name)
    return int(count) if isinstance(count, int | float) and 0 < count < sys.maxsize else 0
