"""Planning one request. A plan is a value: each step takes one and returns another, and none changes the journal.

A *rewrite* is any change to what was already sent. A *checkpoint* is the text that stands for folded turns.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from cogc.conversation.history.messages import UNEDITED, Call
from cogc.conversation.plan.economy import cached_prefix, clear_stale
from cogc.conversation.plan.fold import fold_old, recall_budget
from cogc.conversation.plan.gate import Missing, faults, marker_faults, preamble_faults
from cogc.conversation.plan.journal import Plan
from cogc.conversation.plan.preamble import fit_preamble
from cogc.conversation.plan.recall import attachment, recalled
from cogc.conversation.plan.shorten import repeat_hidden_reads, shorten_new
from cogc.conversation.plan.turn import SHARES, Turn
from cogc.errors import CogcError

_JOINING_TOKENS = 4


def gated_plan(turn: Turn, given: Sequence[Any], missing: Missing) -> tuple[Plan, list[Any]]:
    """The first plan that passes the gate, and its messages. It tries the usual plan, a fresh one, then a plain one."""
    afresh = dataclasses.replace(turn.policy, cache=None, starts_afresh=True)
    warnings: tuple[str, ...] = ()
    for policy in (turn.policy, afresh, dataclasses.replace(afresh, is_plain=True)):
        plan = plan_request(dataclasses.replace(turn, policy=policy))
        sent, start = turn.request.messages(given, plan), _first_unchecked(turn, plan)
        found = faults(turn.history, given, sent, start, needs_thinking=policy.needs_thinking, missing=missing)
        if plan.anchor and (plan.is_rewrite or plan.anchor != turn.last.anchor):
            found += marker_faults(turn.history, sent, turn.request.other_markers)
        if turn.request.given and plan.preamble and plan.has_new_preamble:
            found += preamble_faults(turn.request.given, plan.preamble, missing)
        if not found:
            break
        outcome = "even the safest plan fails the gate" if policy.is_plain else "a safer plan is sent"
        warnings = (f"{outcome}, since {found[0]}",)
    return replace(plan, warnings=plan.warnings + warnings), sent


def _first_unchecked(turn: Turn, plan: Plan) -> int:
    """The first message that the gate must check. If a request only appends whole rounds, it checks only those."""
    new = range(turn.last.length, plan.length)
    called = turn.history.calls_answered(new)
    is_appended = not (plan.is_rewrite or any(map(plan.is_removed, new)) or any(0 <= at < new.start for at in called))
    return new.start if is_appended else 0


def plan_request(turn: Turn) -> Plan:
    last, length = turn.last, len(turn.history)
    plan = replace(
        turn.base,
        length=length,
        previous=last.length if last.length < length else last.previous,
        budget=turn.request.left_for_turns(turn.policy.budget),
        at=turn.policy.now,
        warnings=(),
        anchor=0,
    )
    plan = fit_preamble(turn, plan)
    # The other steps share out what the preamble leaves.
    turn = dataclasses.replace(turn, preamble=plan.preamble)
    for step in (restore_calls, shorten_new, clear_stale, fold_old, repeat_hidden_reads, attach_memory, attach_recall):
        plan = step(turn, plan)
    return with_rewrite_point(turn, plan)


def restore_calls(turn: Turn, plan: Plan) -> Plan:
    """Bring back a removed call that a late result answers, and any whose arguments a stored plan has altered."""
    messages = turn.history.messages
    called = turn.history.calls_answered(turn.new)
    restored = {n for at in called if plan.is_removed(at) for n in turn.history.round_of(at)}
    for index, edit in plan.edits.items():
        if messages[index].role == "assistant" and any(isinstance(messages[index].parts[n], Call) for n in edit.texts):
            restored.add(index)
    if not restored:
        return plan
    return replace(plan, edits={index: edit for index, edit in plan.edits.items() if index not in restored})


def attach_memory(turn: Turn, plan: Plan) -> Plan:
    """If the history ends in a new message from the user, attach the relevant entries of long-term memory."""
    index = turn.history.question
    if turn.memory is None or index is None or index not in turn.new:
        return plan
    free = turn.quota if turn.policy.server_held else turn.free(plan)
    budget = min(turn.policy.max_memory, int(SHARES.added * turn.quota), free - _JOINING_TOKENS)
    question = turn.history.messages[index].own_words
    try:
        found = recalled(turn.memory, question, budget, plan.edits.values(), turn.request.text(plan))
    except CogcError as error:
        return replace(plan, warnings=(*plan.warnings, f"nothing was recalled from memory: {error}"))
    if found is None:
        return plan
    return plan.with_edit(index, replace(found, texts=plan.edits.get(index, UNEDITED).texts))


def attach_recall(turn: Turn, plan: Plan) -> Plan:
    """If the history ends in a new message from the user, attach relevant lines that were folded or cut."""
    index, budget = turn.history.question, recall_budget(turn, plan)
    if index is None or not budget:
        return plan
    found = turn.finder.asked_about(range(turn.history.opening, index), turn.request.text(plan))
    if not (text := attachment(found, min(budget, turn.free(plan)) - _JOINING_TOKENS, turn.engine)):
        return plan
    edit = plan.edits.get(index, UNEDITED)
    return plan.with_edit(index, replace(edit, added=f"{edit.added}\n{text}".lstrip()))


def with_rewrite_point(turn: Turn, plan: Plan) -> Plan:
    """Mark a plan as a rewrite if it changes what was sent, or anything that precedes signed thinking.

    No other planning step sets `unsigned`. A model that checks signatures refuses thinking that follows a change, or
    that has a gap in it, so for such a model a rewrite removes all signed thinking permanently.
    """
    last, request, needs_thinking = turn.last, turn.request, turn.policy.needs_thinking
    changed = request.first_change(last, plan)
    breaks_signature = not needs_thinking and request.first_signed(changed) < plan.length
    if changed >= last.length and plan.fold == last.fold and not (breaks_signature or turn.policy.starts_afresh):
        return plan
    unchanged = cached_prefix(turn, changed, plan.anchor)
    unsigned = last.unsigned if needs_thinking else plan.length
    return replace(plan, since=plan.length, unsigned=unsigned, unchanged=unchanged)
