"""Shortening one text of a message: a new result before it is first sent, and any text when nothing else will fit.

Every excerpt is made from the original, so that loss does not compound, and shows the handle of that original.
"""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from cogc.compiler.handles import Original
from cogc.compiler.shrink import shrink_text
from cogc.conversation.history.messages import Result, left_out_note
from cogc.conversation.plan.economy import is_worth_halving
from cogc.conversation.plan.gate import is_true_to
from cogc.conversation.plan.journal import Plan
from cogc.conversation.plan.outgoing import Slot
from cogc.conversation.plan.turn import LARGE_EXCERPT, SHARES, SMALL_EXCERPT, Turn
from cogc.text.markers import quote

# Enough for a handle and a line or two.
_LEAST_TOKENS = 24
_LONGEST_QUERY = 400
# Matches a line number that a client added, in the styles that can be removed exactly. Every tenth line keeps it.
_LINE_NUMBER = re.compile(r"( {0,8}\d{1,8})(→|\t|[|:] |[|:]$)")
_NUMBERED_EVERY = 10


def shorten_new(turn: Turn, plan: Plan) -> Plan:
    """Shorten each new result before it is first sent, which needs no rewrite of the cache."""
    request, files, unknown, size = turn.request, list[Slot](), list[Slot](), 0
    # If the provider holds the history, the free space is unknown, so even an unknown tool's result gets a fixed size.
    has_fixed_size = turn.policy.max_result or turn.policy.server_held
    for index in reversed(turn.new):
        for slot in request.outputs([index], plan):
            if slot.is_protected:
                continue
            if slot.use.file_shown:
                plan = slot.replaced(plan, _with_fewer_line_numbers(turn, slot))
                files.append(request.slot(index, slot.place, plan))
            elif slot.use.action in ("run", "search", "write") or has_fixed_size:
                plan = slot.replaced(plan, excerpt(turn, slot, _output_size(turn, slot, plan)))
            else:
                unknown.append(slot)
        size += request.size_of([index], plan)
        # Anything older is about to be folded, so the work would be wasted.
        if size > turn.policy.budget and not turn.policy.server_held:
            break
    return _unknown_in_free_room(turn, _files_in_free_room(turn, plan, files), unknown)


def _usual_size(turn: Turn) -> int:
    return turn.policy.max_result or min(LARGE_EXCERPT, max(SMALL_EXCERPT, int(SHARES.output * turn.quota)))


def _output_size(turn: Turn, slot: Slot, plan: Plan) -> int:
    """The tokens for a command's or a search's output. A tool whose excerpts are often expanded gets more."""
    size = _usual_size(turn)
    if turn.policy.max_result:
        return size
    if is_worth_halving(turn, slot, plan):
        size = min(size, slot.tokens // 2)
    if slot.tokens <= size:
        return size
    return max(size, int(min(size * turn.factor_for(slot.use.tool), SHARES.most * turn.quota)))


def _files_in_free_room(turn: Turn, plan: Plan, files: Sequence[Slot]) -> Plan:
    """A file stays whole if a fold can make room for it, since an edit must match it exactly.

    Larger ones share most of the tokens that are free, or that a fold will free.
    """
    largest = max(_usual_size(turn), (1 - SHARES.after_fold / 2) * turn.quota)
    if not (large := [slot for slot in files if slot.tokens > largest]):
        return plan
    free = turn.free(plan) + sum(slot.tokens for slot in large)
    size = int(max(SHARES.most * turn.quota, (1 - SHARES.margin) * free)) // len(large)
    for slot in large:
        plan = slot.replaced(plan, excerpt(turn, slot, max(size, _usual_size(turn))))
    return plan


def _unknown_in_free_room(turn: Turn, plan: Plan, unknown: Sequence[Slot]) -> Plan:
    """The result of an unknown tool may be a file, a skill or the user's answer, so it stays whole while it fits.

    Once turns are being folded, it must also leave the margin free, or each such result would soon force a fold. One
    that does not fit gets half of the tokens that are free, and no fewer than a command's output would.
    """
    margin = int(SHARES.margin * turn.quota) if plan.fold else 0
    for slot in sorted(unknown, key=lambda slot: -slot.tokens):
        if (free := turn.free(plan) - margin) >= 0:
            break
        size = max(_output_size(turn, slot, plan), int(SHARES.most * (free + slot.tokens)))
        plan = slot.replaced(plan, excerpt(turn, slot, size))
    return plan


def excerpt(turn: Turn, slot: Slot, tokens: int) -> str:
    """The most relevant lines of a text within `tokens`. Any riders on a result follow whole."""
    body_tokens = max(_LEAST_TOKENS, tokens - turn.request.meter.text(slot.riders))
    return _excerpt_of(slot.body, turn, slot, body_tokens) + slot.riders


def _excerpt_of(text: str, turn: Turn, slot: Slot, tokens: int) -> str:
    if turn.request.meter.text(text) <= tokens:
        return text
    history, part = turn.history, slot.part
    reason = history.messages[part.call_at].prose if isinstance(part, Result) and part.call else ""
    query = f"{reason[-_LONGEST_QUERY:]}\n{history.task[:_LONGEST_QUERY]}"
    path = slot.use.file_shown
    shrink = partial(shrink_text, text, tokens, turn.engine, query=query, path=path, origin=slot.origin)
    shrunk = shrink(reader="lines" if turn.policy.is_plain else None)
    if path and not is_true_to(shrunk.text, text, slot.use):
        # An edit must match the file, so use plain lines, which keep a page's markup and JSON's layout.
        shrunk = shrink(reader="lines")
    return turn.offer.worded(shrunk.text) if shrunk.handle else text


def squeezed(turn: Turn, plan: Plan, indices: Sequence[int], excess: int) -> Plan:
    """The plan with these messages `excess` tokens smaller, or as near to that as they can be.

    It shortens output first, then the assistant's prose, then protected text. What the user typed is never shortened.
    """
    request = turn.request
    outputs = [slot for slot in request.outputs(indices, plan) if not slot.is_protected]
    for slots in (outputs, request.prose(indices, plan)):
        for slot, tokens in _levelled(slots, excess):
            text = excerpt(turn, slot, tokens)
            plan, excess = slot.replaced(plan, text), excess - slot.tokens + request.meter.text(text)
    protected = (slot for slot in request.outputs(indices, plan) if slot.is_protected or slot.riders)
    for slot, tokens in _levelled(protected, excess):
        note = ""
        if slot.authors & {"user", "instructions"}:
            note = "\n" + left_out_note("instructions or the user's words", [slot.index])
            warning = f"the instructions or the user's words in turn {slot.index + 1} did not fit whole"
            plan = replace(plan, warnings=(*plan.warnings, warning))
        size = max(_LEAST_TOKENS, tokens - request.meter.text(note))
        plan = slot.replaced(plan, _excerpt_of(slot.part.text, turn, slot, size) + note)
    return plan


def _levelled(slots: Iterable[Slot], excess: int) -> list[tuple[Slot, int]]:
    """The largest texts, each with the one size to which they must be cut to save `excess` tokens."""
    largest = sorted(slots, key=lambda slot: -slot.tokens) if excess > 0 else []
    total, level = 0, _LEAST_TOKENS
    for count, slot in enumerate(largest, 1):
        total += slot.tokens
        level = max(_LEAST_TOKENS, (total - excess) // count)
        if count == len(largest) or level >= largest[count].tokens:
            break
    return [(slot, level) for slot in largest if slot.tokens > level]


def _with_fewer_line_numbers(turn: Turn, read: Slot) -> str:
    """A file with a number on only one line in ten, if the client added the numbers and the agent has no use for them.

    This is done only if economy is on. The numbers are about a quarter of a read's tokens.
    """
    if turn.policy.cache is None:
        return read.part.text
    lines = read.part.text.split("\n")
    numbered = {n: match for n, line in enumerate(lines) if (match := _LINE_NUMBER.match(line))}
    if not _are_clients_numbers(turn, read, numbered) or turn.request.declared.uses_line_numbers:
        return read.part.text
    for place, match in list(numbered.items())[1:]:
        bare = lines[place][match.end() :]
        # A line keeps its number if it could otherwise pass for a marker, or for a numbered line.
        if int(match[1]) % _NUMBERED_EVERY and quote(bare) == bare and not _LINE_NUMBER.match(bare):
            lines[place] = bare
    handle = turn.engine.keep(Original.of(read.part.text, read.origin))
    marker = turn.offer.worded(f"[cogc: no line is left out, but most line numbers are; expand {handle}]")
    return "\n".join([*lines, marker])


def _are_clients_numbers(turn: Turn, read: Slot, numbered: dict[int, re.Match[str]]) -> bool:
    """Whether the client is known to have numbered a read. The tool's name cannot tell, as clients share names.

    The tool's own description must say so. Without one, only an arrow after the number shows it, which no file has.
    Either way the numbers must count up on every line, from the line that was asked for.
    """
    if read.use.command or len(numbered) <= _NUMBERED_EVERY:
        return False
    start, first = next(iter(numbered.items()))
    is_declared = turn.request.declared.numbers_lines(read.use.tool)
    is_known = first[2] == "→" if is_declared is None else is_declared
    counts_up = all(
        (place, int(match[1]), match[2][0]) == (start + n, int(first[1]) + n, first[2][0])
        for n, (place, match) in enumerate(numbered.items())
    )
    return is_known and counts_up and str(int(first[1])) == read.use.first_line


def repeat_hidden_reads(turn: Turn, plan: Plan) -> Plan:
    """If a client answers a read with "file unchanged" and the earlier read is out of view, append that read."""
    request, tools = turn.request, turn.history.tools
    first = turn.new.start if plan.fold is turn.base.fold else 0
    for notice in request.outputs(range(max(first, request.first_turn(plan)), plan.length), plan):
        if not (notice.use.file_shown and tools.is_unchanged(notice.part.text)) or notice.is_edited(plan):
            continue
        trail = turn.history.activity.trails[notice.use.file_shown]
        reads = [s for s in reversed(trail) if s.index < notice.index and s.use.file_shown and not s.failed]
        reads = [step for step in reads if not tools.is_unchanged(step.output)]
        # The latest read of the same lines, or else the latest of any.
        if (step := min(reads, key=lambda each: each.use.arguments != notice.use.arguments, default=None)) is None:
            continue
        read, tokens = request.slot(step.index, step.place, plan), turn.free(plan) // 2
        if not request.shows(read, plan) and tokens >= 2 * _LEAST_TOKENS:
            text = f"{notice.part.text}\n[cogc: that read is out of view, so it follows]\n{excerpt(turn, read, tokens)}"
            plan = notice.replaced(plan, text)
    return plan
