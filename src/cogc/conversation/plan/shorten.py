"""The ways in which one text of a message is made shorter. Each keeps the original, and shows its handle."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from cogc.compiler.handles import Original
from cogc.compiler.plugins import Engine
from cogc.compiler.shrink import shrink_text
from cogc.conversation.history.messages import Call, Result
from cogc.conversation.plan.journal import Plan
from cogc.conversation.plan.outgoing import Outgoing, Slot
from cogc.text.markers import quote

# Room for a handle and a line or two.
LEAST_TOKENS = 24
_LONGEST_QUERY = 400
# An argument of a write that has more characters than this is a body, and not a path or an option.
LONGEST_OPTION = 120
# A cleared command keeps its last line, which is usually its verdict, if that is no longer than this.
_LONGEST_VERDICT = 120
# The number that a client puts before each line of a file. One line in this many keeps it.
_LINE_NUMBER = re.compile(r"( {0,8}\d{1,8})(→|\t|[|:] |[|:]$)")
_NUMBERED_EVERY = 10
_FEWEST_NUMBERED = 15


@dataclass(frozen=True)
class Shortener:
    request: Outgoing
    engine: Engine

    def shrunk(self, slot: Slot, tokens: int) -> str:
        """The most telling lines within a size. They always come from the original, so that loss does not compound."""
        history, part = self.request.history, slot.part
        reason = history.messages[part.call_at].prose if isinstance(part, Result) and part.call else ""
        query = f"{reason[-_LONGEST_QUERY:]}\n{history.task[:_LONGEST_QUERY]}"
        path, origin = slot.use.file_shown, _origin(slot)
        return shrink_text(part.text, tokens, self.engine, query=query, path=path, origin=origin).text

    def squeezed(self, plan: Plan, indices: Sequence[int], excess: int) -> Plan:
        """The plan with these messages `excess` tokens smaller, or as near to that as they can be.

        Results give way first, then the assistant's prose. An expansion, or a result that is never to be shortened,
        gives way only when the request could not be sent otherwise.
        """
        results = list(self.request.results(indices, plan))
        spared = [each for each in results if each.use.is_expansion or each.use.never_shorten]
        for slots in ([each for each in results if each not in spared], self.request.prose(indices, plan), spared):
            for slot, tokens in _levelled(slots, excess):
                text = self.shrunk(slot, tokens)
                plan, excess = slot.replaced(plan, text), excess - slot.tokens + self.request.meter.text(text)
        return plan

    def cleared(self, slot: Slot) -> str:
        """A marker in place of a result, or of each body in a write's arguments."""
        text, use = slot.part.text, slot.use
        if not isinstance(slot.part, Call):
            verdict = text.rstrip().rpartition("\n")[2] if use.action == "run" else ""
            marker = self._marker(text, "old output", _origin(slot))
            return f"{marker}\n{quote(verdict)}" if 0 < len(verdict) <= _LONGEST_VERDICT else marker
        try:
            given = json.loads(text)
        except ValueError:
            return str(self._without_bodies(text, use.written))
        return json.dumps(self._without_bodies(given, use.written), ensure_ascii=False)

    def with_fewer_line_numbers(self, read: Slot) -> str:
        """A file as a client's read tool shows it, with a number on only one line in ten.

        The numbers are about a quarter of a read's tokens. They stay if the agent asked for them in a shell command.
        """
        lines = read.part.text.split("\n")
        numbered = {n: match for n, line in enumerate(lines) if (match := _LINE_NUMBER.match(line))}
        if read.use.command or not _are_line_numbers(list(numbered.values())):
            return read.part.text
        for before, place in pairwise(numbered):
            if place == before + 1 and int(numbered[place][1]) % _NUMBERED_EVERY:
                bare = lines[place][numbered[place].end() :]
                # A line keeps its number if it could otherwise pass for a marker, or for a numbered line.
                lines[place] = bare if quote(bare) == bare and not _LINE_NUMBER.match(bare) else lines[place]
        handle = self.engine.keep(Original.of(read.part.text, _origin(read)))
        return "\n".join([*lines, f"[cogc: no line is left out, but most line numbers are; expand {handle}]"])

    def with_earlier_read(self, notice: Slot, plan: Plan, tokens: int) -> str:
        """A client's notice that a file is unchanged, followed by the read that it means if that is out of view."""
        request, path = self.request, notice.use.file_shown
        earlier = (each for n in reversed(range(notice.index)) for each in request.results([n], plan))
        is_notice = request.history.tools.is_unchanged
        reads = [e for e in earlier if e.use.file_shown == path and not e.failed and not is_notice(e.part.text)]
        # The latest read of the same lines, or else the latest of any.
        read = min(reads, key=lambda each: each.use.arguments != notice.use.arguments, default=None)
        if read is None or request.shows(read, plan):
            return notice.part.text
        return f"{notice.part.text}\n[cogc: that read is out of view, so it follows]\n{self.shrunk(read, tokens)}"

    def _without_bodies(self, value: Any, files: Sequence[str]) -> Any:
        if isinstance(value, dict):
            return {key: self._without_bodies(each, files) for key, each in value.items()}
        if isinstance(value, list):
            return [self._without_bodies(each, files) for each in value]
        if not isinstance(value, str) or len(value) <= LONGEST_OPTION or value in files:
            return value
        # A patch or a shell command may be the only place where its files are named.
        named = ", ".join(" ".join(file.split()) for file in files if file in value)
        return self._marker(value, f"old text{f' for {named}' if named else ''}", "")

    def _marker(self, text: str, what: str, origin: str) -> str:
        return f"[cogc: {what} left out; expand {self.engine.keep(Original.of(text, origin))}]"


def is_cleared(result: str) -> bool:
    return result.startswith("[cogc: old output left out")


def _origin(slot: Slot) -> str:
    """Where a result came from, for the error that a purged handle gives."""
    part = slot.part
    if not isinstance(part, Result) or part.call is None:
        return ""
    return f"the call {' '.join(part.call.name.split()):.140} in turn {part.call_at + 1}"


def _levelled(slots: Iterable[Slot], excess: int) -> list[tuple[Slot, int]]:
    """The largest texts, each with the one size to which they must be cut to save `excess` tokens."""
    largest = sorted(slots, key=lambda slot: -slot.tokens) if excess > 0 else []
    total, level = 0, LEAST_TOKENS
    for count, slot in enumerate(largest, 1):
        total += slot.tokens
        level = max(LEAST_TOKENS, (total - excess) // count)
        if count == len(largest) or level >= largest[count].tokens:
            break
    return [(slot, level) for slot in largest if slot.tokens > level]


def _are_line_numbers(matches: Sequence[re.Match[str]]) -> bool:
    """Whether a client added these numbers. A table's ids count up too, but are not padded and mark no blank line."""
    if len(matches) < _FEWEST_NUMBERED or any(int(b[1]) != int(a[1]) + 1 for a, b in pairwise(matches)):
        return False
    return any(match[2] == "→" or match[1][0] == " " or match.end() == len(match.string) for match in matches)
