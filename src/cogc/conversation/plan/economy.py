"""Clearing what the agent has finished with, when that makes the bill smaller.

Every token in a request is paid for again, as a cache read, in each round. Removing it costs one rewrite of the cache
from that message on, and sometimes a further request when the agent needs it after all. So:

- A step is stale once the agent has moved on from it. An unknown tool's output is cleared only over the budget.
- A cold cache is written again anyway, so then everything stale is cleared.
- A warm cache is rewritten once the stale text has cost as much in reads as the rewrite would. This needs no forecast:
  wherever the run ends, that text costs at most about twice what it would have if the end were known.

Prices are relative: one uncached input token costs 1.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from cogc.compiler.handles import Original
from cogc.conversation.history.activity import Activity
from cogc.conversation.history.messages import CLEARED, REMOVED, SAID, Edit
from cogc.conversation.history.steps import Step, turn_text
from cogc.conversation.plan.journal import Plan
from cogc.conversation.plan.outgoing import Slot
from cogc.conversation.plan.turn import SHARES, Turn
from cogc.models.cache import PromptCache
from cogc.text.markers import quote
from cogc.text.paths import file_name


class Lifetimes(NamedTuple):
    """How many rounds a text stays in the working set. For a file, they are counted from the last call that used it."""

    # For the output of a command or a search, and for a file once it is written or the user makes another request.
    done: int = 3
    # For a file that was only read.
    read: int = 10
    # For an unwritten file that the user, the assistant or a plan names, since work on it is probably still to come.
    named: int = 100


class Misses(NamedTuple):
    """Estimates for a miss, which is the extra request that an agent makes to fetch text that cogc left out."""

    # `call_cost` is the price of generating the call, and `fetched` the tokens that it returns.
    call_cost: int = 250
    fetched: int = 1000
    # The chance of a miss for each stale token in each round.
    stale_chance: float = 1e-6
    # The chance of a miss for a new output that was halved.
    halved_chance: float = 0.25


_LIFETIMES, _MISSES = Lifetimes(), Misses()
# About how many rounds a new output is carried before a rewrite clears it.
_ROUNDS_CARRIED = 15
_MARKER_TOKENS = 25
# A cleared command keeps its verdict, or else its last line, if that is no longer than this.
_LONGEST_VERDICT = 120


@dataclass(frozen=True)
class Stale:
    """A result to clear, or else a whole round to remove."""

    # The first message that this changes.
    start: int
    saving: int
    # The rounds for which it has been stale.
    age: int
    steps: Sequence[Step]
    removes: Sequence[int] = ()


def clear_stale(turn: Turn, plan: Plan) -> Plan:
    """Clear what it pays to clear now, and set the anchor where the next rewrite will start.

    Over the budget, everything stale is cleared, unless that frees so little that a fold would soon follow anyway.
    """
    cache = turn.policy.cache
    if cache is None or turn.policy.server_held:
        return plan
    is_over = turn.free(plan) < 0
    found = list(_stale(turn, plan, is_over=is_over))
    if is_over:
        is_enough = turn.free(plan) + sum(each.saving for each in found) >= SHARES.after_fold * turn.quota
        return _cleared(turn, plan, found) if is_enough else plan
    # What a stale token costs in each round, less the cost of the requests that its absence would cause.
    rent = cache.prices.read - _MISSES.stale_chance * _miss_cost(turn, plan, cache)
    if not found or rent <= 0:
        return plan
    if _is_cold(turn, cache):
        return _cleared(turn, plan, found)
    anchor = turn.last.anchor if turn.request.spare_marker else 0
    first, is_due = _best_rewrite(turn, plan, found, rent, cache, lambda start: cached_prefix(turn, start, anchor))
    if is_due:
        return replace(_cleared(turn, plan, found[first:]), anchor=anchor if anchor <= found[first].start else 0)
    if not turn.request.spare_marker:
        return plan
    first, _ = _best_rewrite(turn, plan, found, rent, cache, lambda start: _first_rewritten(turn, start))
    anchor = _first_rewritten(turn, found[first].start)
    return replace(plan, anchor=anchor if anchor > turn.request.first_turn(plan) else 0)


def _best_rewrite(
    turn: Turn, plan: Plan, found: Sequence[Stale], rent: float, cache: PromptCache, cached: Callable[[int], int]
) -> tuple[int, bool]:
    """The index in `found` from which to clear, and whether to do so now.

    A rewrite is due once the stale text after some index has cost as much in cache reads as rewriting from there would.
    cogc assumes that the run lasts as many more rounds as are now in view, and picks the index that then saves most.
    `cached` gives the number of leading messages that stay in the cache when a given message changes.
    """
    activity, last = turn.history.activity, turn.last
    horizon = activity.round - activity.rounds[turn.request.first_turn(plan) - 1]
    sent = turn.request.prefix_sizes(plan)
    gains, is_due, saved, saved_in_cache, paid = [], False, 0, 0, 0.0
    for each in reversed(found):
        saved += each.saving
        saved_in_cache += each.saving if each.start < last.length else 0
        paid += rent * each.saving * each.age
        rewritten = sent(last.length) - sent(min(last.length, cached(each.start))) - saved_in_cache
        price = (cache.prices.write - cache.prices.read) * rewritten
        is_due = is_due or paid >= price
        gains.append(rent * saved * horizon - price)
    best = max(range(len(gains)), key=gains.__getitem__)
    return len(found) - 1 - best, is_due and gains[best] > 0


def cached_prefix(turn: Turn, changed: int, anchor: int) -> int:
    """How many leading messages the provider still reads from its cache if `changed` is the first that changes.

    A provider with a limited look-back finds a cache entry only near the request's end, or at cogc's `anchor` marker.
    """
    cache, first = turn.policy.cache, _first_rewritten(turn, changed)
    if cache is None or cache.look_back is None:
        return first
    if first >= _look_back_start(turn, cache.look_back, counts_blocks=cache.is_marked):
        return first
    return anchor if 0 < anchor <= first else turn.history.leading_system


def _look_back_start(turn: Turn, look_back: int, *, counts_blocks: bool) -> int:
    """The earliest message that can change and still get a cache hit. `look_back` counts blocks or input messages."""
    messages, index = turn.history.messages, len(turn.history)
    while index > 0 and look_back > 0:
        index -= 1
        if counts_blocks:
            look_back -= len(messages[index].parts)
        elif messages[index].role in ("user", "tool"):
            look_back -= 1
    # A cache entry ends where an earlier request ended, which is just before an assistant's message.
    return next((n for n in range(index + 1, len(messages)) if messages[n].role == "assistant"), len(messages))


def _first_rewritten(turn: Turn, changed: int) -> int:
    """The first message that a rewrite really changes. It is before `changed` if earlier signed thinking must go."""
    if turn.policy.needs_thinking:
        return changed
    return min(changed, turn.request.first_signed(max(turn.request.first_turn(turn.last), turn.last.unsigned)))


def _is_cold(turn: Turn, cache: PromptCache) -> bool:
    """Whether the cache holds none of the turns: it has expired, or none was sent yet."""
    if cache.seconds is None or turn.last.at is None:
        return not turn.last.length
    return turn.policy.now - turn.last.at > cache.seconds


def _miss_cost(turn: Turn, plan: Plan, cache: PromptCache) -> float:
    return cache.prices.read * turn.request.size(plan) + _MISSES.call_cost + cache.prices.write * _MISSES.fetched


def is_worth_halving(turn: Turn, output: Slot, plan: Plan) -> bool:
    """Whether half of a new output saves more than the expansions that it causes would cost."""
    cache = turn.policy.cache
    if cache is None or output.tokens < _MISSES.fetched:
        return False
    saving = output.tokens // 2 * (cache.prices.write + _ROUNDS_CARRIED * cache.prices.read)
    return saving > _MISSES.halved_chance * _miss_cost(turn, plan, cache)


def _stale(turn: Turn, plan: Plan, *, is_over: bool) -> Iterator[Stale]:
    """Yield the stale results and rounds still in view, oldest first. The model has yet to see the newest round."""
    request, activity = turn.request, turn.history.activity
    first = bisect_left(activity.steps, request.first_turn(plan), key=lambda step: step.index)
    # Most rounds of a long run have been cleared already, and are not looked at again.
    skipped = request.sizes.nothing_to_clear(plan.edits)
    to_check = [step for step in activity.steps[first:] if step.index not in skipped]
    skipped.update((step.index, plan.edits[step.index]) for step in to_check if plan.is_removed(step.index))
    in_view = (step for step in to_check if not plan.is_removed(step.index))
    for number, group in groupby(in_view, key=lambda step: activity.rounds[step.index]):
        steps = list(group)
        if number == activity.round:
            return
        if not any(_can_clear(step, is_over=is_over) for step in steps):
            continue
        calls = sum(request.call_tokens(index) for index in {step.called for step in steps})
        is_long = calls > 4 * _MARKER_TOKENS * len(steps) and any(step.use.written for step in steps)
        savings = [request.output_tokens(step.index, step.place, plan) - _MARKER_TOKENS for step in steps]
        if not is_long and max(savings) <= _MARKER_TOKENS:
            skipped.update((step.index, plan.edits.get(step.index)) for step in steps)
            continue
        ages = [_age(turn, step, is_over=is_over) for step in steps]
        if is_long and min(ages) >= 0 and (holder := _holder(turn, plan, steps)) is not None:
            saving = calls + sum(savings)
            yield Stale(holder, saving, min(ages), steps, turn.history.round_of(steps[0].index))
            continue
        for step, saving, age in zip(steps, savings, ages, strict=True):
            if age >= 0 and saving > _MARKER_TOKENS:
                yield Stale(step.index, saving, age, [step])


def _can_clear(step: Step, *, is_over: bool) -> bool:
    is_known = step.use.action in ("read", "write", "run", "search") or (step.use.action == "other" and is_over)
    return is_known and step.author == "tool" and not step.use.never_shorten


def _age(turn: Turn, step: Step, *, is_over: bool) -> int:
    """For how many rounds a step has been stale. It is negative if the step is not, or is never to be cleared."""
    activity, action = turn.history.activity, step.use.action
    if not _can_clear(step, is_over=is_over):
        return -1
    made = activity.rounds[step.index]
    if action in ("run", "search"):
        expiry = made + _LIFETIMES.done
    else:
        files = (*step.use.read, *step.use.written)
        expiry = max((_file_expiry(activity, path, step) for path in files), default=made + _LIFETIMES.read)
    again = activity.rounds[activity.latest.get(step.identity, step).index]
    return activity.round - (min(expiry, again) if again > made and action != "other" else expiry)


def _file_expiry(activity: Activity, path: str, step: Step) -> int:
    """The round in which the copy of a file that a step read or wrote becomes stale."""
    trail = activity.trails[path]
    used = activity.rounds[trail[-1].index]
    written = next((each for each in reversed(trail) if path in each.edited), None)
    if written is not None and written.index >= step.index:
        return used + _LIFETIMES.done
    named = activity.named.get(file_name(path))
    used = max(used, named or 0)
    expiry = used + (_LIFETIMES.read if named is None else _LIFETIMES.named)
    asked = activity.requests[bisect_right(activity.requests, used) :][:1]
    return min([expiry, *(at + _LIFETIMES.done for at in asked)])


def _holder(turn: Turn, plan: Plan, steps: Sequence[Step]) -> int | None:
    """The index of the message that will carry the note for a removed round, or None if the round must stay.

    Only a whole round between two others is removed, so that roles still alternate and a turn still opens with its
    thinking. The note goes in a tool result, since a model imitates what it finds in its own messages.
    """
    history = turn.history
    # Not `called`, which for a poll of a running command points to the round that started the command.
    indices = history.round_of(steps[0].index)
    messages = [history.messages[index] for index in indices]
    parts = [part for message in messages for part in message.parts]
    results = [part for part in parts if part.kind == "result"]
    is_plain = all(part.kind in ("text", "reasoning", "call", "result") for part in parts)
    is_complete = {id(part.call) for part in results} == {id(part) for part in parts if part.kind == "call"}
    is_output = all(span.author in ("tool", "client") for message in messages for span in message.spans)
    if not (is_plain and is_complete and is_output and results) or any(part.is_running for part in results):
        return None
    holder = turn.request.holder(plan, indices[0])
    is_between = indices[-1] + 1 < len(history) and history.messages[indices[-1] + 1].role == "assistant"
    last_part = history.messages[holder].parts[-1:]
    can_hold = holder >= turn.request.first_turn(plan) and any(p.kind == "result" and p.path for p in last_part)
    return holder if is_between and can_hold and len(indices) == indices[-1] - indices[0] + 1 else None


def _cleared(turn: Turn, plan: Plan, found: Sequence[Stale]) -> Plan:
    for each in found:
        if each.removes:
            edits = dict.fromkeys(each.removes, Edit(removed=True))
            edits[each.removes[0]] = Edit(removed=True, added=_note(turn, each))
            plan = replace(plan, edits=plan.edits | edits)
        else:
            slot = turn.request.slot(each.steps[0].index, each.steps[0].place, plan)
            plan = slot.replaced(plan, _marker(turn, slot, each.steps[0]) + slot.riders)
    return plan


def _marker(turn: Turn, slot: Slot, step: Step) -> str:
    marker = turn.offer.worded(f"{CLEARED}; expand {turn.engine.keep(Original.of(slot.body, slot.origin))}]")
    verdict = (step.verdict or slot.body.rstrip().rpartition("\n")[2]) if slot.use.action == "run" else ""
    return f"{marker}\n{quote(verdict)}" if 0 < len(verdict) <= _LONGEST_VERDICT else marker


def _note(turn: Turn, stale: Stale) -> str:
    """What stands for a removed round: the assistant's words, and a line that names its calls."""
    messages = [turn.history.messages[index] for index in stale.removes]
    whole = Original.of("\n".join(map(turn_text, messages)), f"the calls in turn {stale.removes[0] + 1}")
    labels = dict.fromkeys(f"{step.label} (failed)" if step.failed else step.label for step in stale.steps)
    marker = turn.offer.worded(f"{REMOVED}: {'; '.join(labels)}; expand {turn.engine.keep(whole)}]")
    said = "\n".join(message.prose for message in messages if message.role == "assistant").strip()
    return f"{SAID} {quote(said)}\n{marker}" if said else marker
