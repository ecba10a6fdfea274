"""When a rewrite below the budget makes the bill smaller.

Every token in a request pays rent: the price of a cache read, on each step. Removing it costs one rewrite of the cache
from that message on, and sometimes a further request when the agent needs it after all. So:

- A text is stale once the agent has moved on from it. Only stale texts are cleared, and never what anyone said.
- A cold cache is written again anyway, so then every stale text is cleared.
- A warm cache is rewritten once the rent that stale texts have paid equals the price of the rewrite. This needs no
  forecast: wherever the run ends, those texts cost at most about twice what they would have if the end were known.

A step is one turn of the assistant, with its results. Prices are in ordinary input tokens.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from cogc.conversation.history.messages import Call, Message
from cogc.conversation.plan.journal import Plan
from cogc.conversation.plan.outgoing import Outgoing, Slot
from cogc.conversation.plan.shorten import LONGEST_OPTION
from cogc.models.cache import PromptCache

# How many steps a text stays in the working set. For a file they count from the last call that used it.
_AFTER_OUTPUT = 3  # the output of a command or a search, which the agent acts on at once
_AFTER_WRITE = 3  # a file that has been written since, which is finished work
_AFTER_READ = 10  # a file that was only read
_AFTER_NAMING = 100  # a file that the talk or the plan names and that is not written yet, which is work to come
_AFTER_REQUEST = 3  # any file, once the user has asked for something else
_AFTER_UNKNOWN = 30  # the result of a tool that is not in the table, which may be a record that the talk is about

# An agent that lacks something makes one more request. It writes a call at the output price, and gets this much back.
_CALL_COST, _FETCHED_TOKENS = 250, 1000
# The chance, for each step and each token, that a stale text is needed after all.
_NEEDED_AGAIN = 1e-6
# The chance that a new output is expanded if it was halved.
_EXPANDED = 0.25
# About how many steps a new output is carried before a rewrite clears it.
_STEPS_CARRIED = 15
_MARKER_TOKENS = 20
# A checkpoint loses the most, so it is written only for this many tokens of turns older than any working set.
_LEAST_FOLDED, _CHECKPOINT_TOKENS = 30_000, 6000


@dataclass(frozen=True)
class Stale:
    """A text that the agent has moved on from."""

    slot: Slot
    # The tokens that clearing it saves, and the number of steps for which it has been stale.
    saving: int
    steps: int


@dataclass(frozen=True)
class Recent:
    """How many turns an early fold keeps, and the room in which they fit with the checkpoint."""

    turns: int
    room: int


def worth_clearing(request: Outgoing, plan: Plan, last: Plan, cache: PromptCache) -> list[Slot]:
    """The stale texts that it pays to clear now: all of those from some message on, or none."""
    # What a stale token costs on each step, less the cost of the requests that its absence would cause.
    rent = cache.prices.read - _NEEDED_AGAIN * _miss_cost(request, plan, cache)
    found = stale(request, plan) if rent > 0 else []
    if not found or _is_cold(plan, last, cache):
        return [each.slot for each in found]

    # A rewrite is due once any start is paid for. The best start gains most if the run goes on for as long again.
    horizon = len(request.history.turn_starts(request.first_turn(plan)))
    rewritten = _rewritten(request, plan, last, cache)
    is_due, best_gain, best, cleared, cached, paid = False, 0.0, len(found), 0, 0, 0.0
    for place, each in reversed(list(enumerate(found))):
        cleared += each.saving
        cached += each.saving if each.slot.index < last.length else 0
        paid += rent * each.saving * each.steps
        price = (cache.prices.write - cache.prices.read) * (rewritten[each.slot.index] - cached)
        is_due = is_due or paid >= price
        if (gain := rent * cleared * horizon - price) > best_gain:
            best_gain, best = gain, place
    return [each.slot for each in found[best:]] if is_due else []


def worth_folding(request: Outgoing, plan: Plan, last: Plan, cache: PromptCache) -> Recent | None:
    """What to keep, if it pays to fold the turns before the working set although the budget has room for them."""
    starts = request.history.turn_starts(request.first_turn(plan))
    if len(starts) <= _AFTER_NAMING:
        return None
    old = request.size_of(range(starts[0], starts[-_AFTER_NAMING]), plan)
    kept = request.size_of(range(starts[-_AFTER_NAMING], plan.length), plan) + _CHECKPOINT_TOKENS
    # The old turns came one at a time, so on average each has paid rent for half of their steps.
    paid = cache.prices.read * old * (len(starts) - _AFTER_NAMING) / 2
    price = 0 if _is_cold(plan, last, cache) else (cache.prices.write - cache.prices.read) * kept
    return Recent(_AFTER_NAMING, 2 * kept) if old >= _LEAST_FOLDED and paid >= price else None


def size_on_arrival(result: Slot, request: Outgoing, plan: Plan, cache: PromptCache) -> int:
    """Half the size of a new output, if that saves more than the expansions that it causes would cost."""
    half = result.tokens // 2
    if result.use.action not in ("run", "search") or half < _FETCHED_TOKENS / 2:
        return result.tokens
    saving = half * (cache.prices.write + _STEPS_CARRIED * cache.prices.read)
    return half if saving > _EXPANDED * _miss_cost(request, plan, cache) else result.tokens


def stale(request: Outgoing, plan: Plan) -> list[Stale]:
    """The results and the bodies of writes that are in view but outside the working set, oldest first."""
    activity, found = _Activity(request, plan), []
    for slot, step in activity.slots:
        saving = _saving(slot, plan)
        # The agent has not yet seen the newest results.
        if (
            saving > _MARKER_TOKENS
            and step < activity.now
            and (steps := activity.now - activity.expiry(slot, step)) >= 0
        ):
            found.append(Stale(slot, saving, steps))
    return found


class _Activity:
    """At which step each thing happened, in the turns that are in view."""

    def __init__(self, request: Outgoing, plan: Plan) -> None:
        self.now = 0
        self.slots: list[tuple[Slot, int]] = []
        # The last step at which a file was used, at which it was written, and at which the same call was answered.
        self._used: dict[str, int] = {}
        self._written: dict[str, int] = {}
        self._answered: dict[tuple[str, str], int] = {}
        self._requests: list[int] = []
        self._tools, messages = request.history.tools, request.history.messages
        said = [(message.own_words, 0) for message in messages[: request.history.opening]]
        for index in range(request.first_turn(plan), plan.length):
            message = messages[index]
            self.now += message.role == "assistant" and messages[index - 1].role != "assistant"
            said.append((_talk(message), self.now))
            if message.own_words:
                self._requests.append(self.now)
            for slot in request.slots([index], plan):
                # A client that has no tool calls sends a command's output as a user message.
                if message.role == "user" and message.is_output(slot.place):
                    slot.use = self._tools.fenced_use(messages[index - 1].prose)
                self._note(slot)
        self._talk = "\n".join(text for text, _ in said)
        self._talk_ends = list(accumulate(len(text) + 1 for text, _ in said))
        self._talk_steps = [step for _, step in said]

    def _note(self, slot: Slot) -> None:
        use, part = slot.use, slot.part
        if isinstance(part, Call):
            self._used.update(dict.fromkeys((*use.read, *use.written), self.now))
            if use.action == "write" and not use.never_shorten:
                self.slots.append((slot, self.now))
        elif part.kind == "result" or use.command:
            if not slot.failed:
                self._written.update(dict.fromkeys(use.written, self.now))
            if not (use.file_shown and (slot.failed or self._tools.is_unchanged(part.text))):
                self._answered[_question(slot)] = self.now
            is_output = use.action in ("read", "write", "run", "search", "other") and not use.never_shorten
            # A refusal may hold the user's own words.
            if is_output and self._tools.refusal(part.text) is None:
                self.slots.append((slot, self.now))

    def expiry(self, slot: Slot, step: int) -> int:
        """The step at which a text of `step` leaves the working set."""
        use = slot.use
        if use.action in ("run", "search"):
            end = step + _AFTER_OUTPUT
        elif use.action == "other":
            end = step + _AFTER_UNKNOWN
        else:
            end = max((self._file_expiry(path, step) for path in (*use.read, *use.written)), default=step + _AFTER_READ)
        again = self._answered.get(_question(slot), step) if use.action in ("read", "run", "search") else step
        return min(end, again) if again > step else end

    def _file_expiry(self, path: str, step: int) -> int:
        used = self._used.get(path, step)
        if self._written.get(path, -1) >= step:
            return used + _AFTER_WRITE
        place = self._talk.rfind(path.replace("\\", "/").rpartition("/")[2])
        if place >= 0:
            used = max(used, self._talk_steps[bisect_right(self._talk_ends, place)])
        asked = self._requests[bisect_right(self._requests, used) :][:1]
        return min([used + (_AFTER_NAMING if place >= 0 else _AFTER_READ), *(at + _AFTER_REQUEST for at in asked)])


def _talk(message: Message) -> str:
    """What the user typed, or what the assistant said and planned."""
    if message.role != "assistant":
        return message.own_words
    return "\n".join([message.prose, *(call.text for call in message.calls if call.use.action in ("plan", "todo"))])


def _question(result: Slot) -> tuple[str, str]:
    """What a result answers. A later answer to the same question supersedes it."""
    return result.use.tool, result.use.command or (result.call.text if result.call else "")


def _saving(slot: Slot, plan: Plan) -> int:
    if not isinstance(slot.part, Call):
        return slot.tokens - 3 * _MARKER_TOKENS // 2
    if slot.is_edited(plan) or len(slot.part.text) <= LONGEST_OPTION:
        return 0
    bodies = [size for size in _string_sizes(slot.use.arguments) if size > LONGEST_OPTION]
    return slot.tokens * sum(bodies) // len(slot.part.text) - _MARKER_TOKENS * len(bodies)


def _string_sizes(value: Any) -> Iterator[int]:
    if isinstance(value, str):
        yield len(value)
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _string_sizes(each)


def _is_cold(plan: Plan, last: Plan, cache: PromptCache) -> bool:
    """Whether the cache holds none of the turns: it has expired, or none was sent yet."""
    if cache.seconds is None or last.at is None or plan.at is None:
        return not last.length
    return plan.at - last.at > cache.seconds


def _miss_cost(request: Outgoing, plan: Plan, cache: PromptCache) -> float:
    return cache.prices.read * request.size(plan) + _CALL_COST + cache.prices.write * _FETCHED_TOKENS


def _rewritten(request: Outgoing, plan: Plan, last: Plan, cache: PromptCache) -> dict[int, int]:
    """For each message, how many cached tokens are written again if it is the first that changes."""
    first = request.first_turn(plan)
    cached = range(last.length - 1, first - 1, -1)
    after = dict(zip(cached, accumulate(request.size_of([index], plan) for index in cached), strict=True))
    if cache.is_marked:
        whole = request.size(plan, last.length) - request.size(Plan(), request.history.leading_system)
        after = dict.fromkeys(cached, whole)
    # A rewrite also removes all signed thinking, so it starts no later than that.
    signed = request.first_signed(max(first, plan.unsigned))
    return {index: after.get(min(index, signed), 0) for index in range(first, plan.length)}
