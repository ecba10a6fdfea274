"""Planning one request: shorten what is new, clear what is stale if that pays, and fold what does not fit.

A plan is a value. Each step takes one and returns another, and none of them changes the journal.
"""

from dataclasses import dataclass, field

from msgspec.structs import replace

from cogc.compiler.plugins import Engine
from cogc.conversation.checkpoint.checkpoint import Scope, archive, write_checkpoint
from cogc.conversation.history.messages import UNEDITED
from cogc.conversation.plan import economy
from cogc.conversation.plan.journal import Fold, Plan
from cogc.conversation.plan.learning import Learner
from cogc.conversation.plan.outgoing import Outgoing, Slot
from cogc.conversation.plan.recall import Finder, Remembers, attachment, recalled
from cogc.conversation.plan.shorten import LEAST_TOKENS, Shortener
from cogc.conversation.state.state import State
from cogc.conversation.state.tracker import Tracker
from cogc.errors import CogcError
from cogc.models.cache import PromptCache
from cogc.models.chat import Usage

# The room is the budget less the opening. A new tool result gets this share of it, within these sizes: less than the
# first cannot say much, and an agent seldom reads more than the second.
_RESULT_SHARE, _SMALL_RESULT, _LARGE_RESULT = 0.12, 250, 6000
# What was learned of a tool raises that to at most this share, since a larger result would soon force a fold.
_LEARNED_SHARE = 0.4
# The shares of the room that a user turn may gain from memory and from folded turns, and the most of the latter.
_MEMORY_SHARE, _RECALL_SHARE, _LARGEST_RECALL = 0.15, 0.2, 400
# When the opening alone is over budget, the turns still get this share of it, so that each one does not force a fold.
_ROOM_WHEN_HOPELESS = 0.25
# Clearing replaces a fold only if it frees this share of the room. Otherwise another rewrite would soon follow.
_FREED_BY_CLEARING = 0.3
_JOINING_TOKENS = 4

# A fold leaves the first share of the room in use, since rewriting the cache pays only if many turns follow before
# the next one. The checkpoint takes the second.
_AFTER_FOLD, _CHECKPOINT = 0.3, 0.2
# A checkpoint under this size holds too little, so in a small room it takes more, up to the share.
_SMALL_CHECKPOINT, _SMALL_ROOM_SHARE = 600, 0.55
# Past this size more quoted lines add little, and whole turns are the better use of the room.
_LARGEST_CHECKPOINT = 6000
# The checkpoint keeps this much even when the newest turn has to be shortened for it.
_LEAST_CHECKPOINT = 0.15
# `keep_recent` yields when its turns take more than this.
_RECENT = 0.6
# The checkpoint gives way so that this much stays free, or the next turn would fold again.
_MARGIN = 0.25
# The most that the checkpoint claims for the user's rules, and that system messages among the folded turns keep.
_RULES, _PINNED = 0.4, 0.25
# The frame and handle of an empty checkpoint, with some to spare.
_BARE_CHECKPOINT = 100


@dataclass(frozen=True)
class Policy:
    """The limits and choices for one request."""

    budget: int
    keep_recent: int
    max_result: int | None
    max_memory: int = 0
    # The server refuses a call whose thinking was removed.
    needs_thinking: bool = False
    # The provider holds the earlier turns, so there is nothing here to rewrite.
    server_held: bool = False
    # The time of the request, in seconds.
    now: float = 0
    # The provider's cache, if economy is on.
    cache: PromptCache | None = None


@dataclass(frozen=True)
class Planned:
    """A plan, and what making it produced."""

    plan: Plan
    # The state to record with a checkpoint, and what the extraction model used to find it.
    state: State | None = None
    usage: Usage = field(default_factory=Usage)
    # Warnings for this request alone, and whether cogc failed, so that the new turns go out as they came.
    warnings: tuple[str, ...] = ()
    failed: bool = False


@dataclass(frozen=True)
class Planner:
    request: Outgoing
    policy: Policy
    engine: Engine
    tracker: Tracker
    finder: Finder
    memory: Remembers | None
    learner: Learner

    def plan(self, last: Plan) -> Planned:
        """The plan for the whole history, given that of the request before it."""
        request, policy, history = self.request, self.policy, self.request.history
        new = range(last.length, len(history))
        previous = last.length if new else last.previous
        plan = replace(last, length=len(history), previous=previous, warnings=(), at=policy.now)
        plan = replace(plan, budget=request.left_for_turns(policy.budget))
        opening = request.size(replace(plan, fold=None), history.opening)
        room = policy.budget - opening if policy.budget > opening else int(_ROOM_WHEN_HOPELESS * policy.budget)
        limit = opening + room

        plan = self._shorten_new(plan, new, room)
        if policy.server_held:
            return self._finish(self._with_memory(plan, new, room, room), last)

        folder, fold_to = Folder(request, self.engine, policy.keep_recent), limit
        if policy.cache is not None:
            plan = self._clear(plan, economy.worth_clearing(request, plan, last, policy.cache))
        # A recall is slow, and is wasted on a plan that is over the limit without it.
        grown = plan if history.question is None or request.size(plan) > limit else self._enrich(plan, new, room)
        if request.size(grown) > limit:
            if policy.cache is not None:
                plan = self._clear(plan, [each.slot for each in economy.stale(request, plan)])
                if request.size(plan) <= limit - _FREED_BY_CLEARING * room:
                    return self._finish(self._enrich(plan, new, room, limit), last)
        elif policy.cache is not None and (recent := economy.worth_folding(request, plan, last, policy.cache)):
            folder, fold_to = Folder(request, self.engine, recent.turns), min(limit, opening + recent.room)
        else:
            return self._finish(grown, last)

        state, usage = self.tracker.at_checkpoint(history, last)
        plan = folder.fold(
            self._as_checkpoint(replace(plan, warnings=state.warnings, is_bridge_typed=True)), state, fold_to
        )
        return Planned(self._enrich(self._with_folded_reads(plan, room, limit), new, room, limit), state, usage)

    def _finish(self, plan: Plan, last: Plan) -> Planned:
        """A plan with no new fold is a checkpoint if it changes what was sent, or what thinking was signed with."""
        changed = [index for index, edit in plan.edits.items() if edit is not last.edits.get(index)]
        first = min(changed, default=plan.length)
        breaks_signatures = self.request.first_signed(first) < plan.length and not self.policy.needs_thinking
        if first >= last.length and not breaks_signatures:
            return Planned(plan)
        # Nothing was folded, so the next fold reads on from the same state.
        return Planned(
            self._as_checkpoint(plan, self._still_cached(plan, first)),
            self.tracker.state_at(self.request.history, last),
        )

    def _still_cached(self, plan: Plan, first_changed: int) -> int:
        """How many leading messages a rewrite reads from the cache. 0 stands for the opening."""
        request, policy = self.request, self.policy
        if policy.cache is not None and policy.cache.is_marked:
            return 0
        signed = request.first_signed(max(request.first_turn(plan), plan.unsigned))
        return first_changed if policy.needs_thinking else min(first_changed, signed)

    def _as_checkpoint(self, plan: Plan, unchanged: int = 0) -> Plan:
        unsigned = 0 if self.policy.needs_thinking else plan.length
        return replace(plan, since=plan.length, unsigned=unsigned, unchanged=unchanged)

    def _shorten_new(self, plan: Plan, new: range, room: int) -> Plan:
        """Each new result as it is first sent."""
        shortener, size = Shortener(self.request, self.engine), 0
        for index in reversed(new):
            for result in self.request.results([index], plan):
                plan = result.replaced(plan, self._on_arrival(shortener, result, plan, room))
            size += self.request.size_of([index], plan)
            # Anything older is about to be folded, so the work would be wasted.
            if size > self.policy.budget and not self.policy.server_held:
                break
        return plan

    def _on_arrival(self, shortener: Shortener, result: Slot, plan: Plan, room: int) -> str:
        use, cache, share = result.use, self.policy.cache, self._share(room)
        if self._is_notice(result):
            return shortener.with_earlier_read(result, plan, share)
        if use.is_expansion or use.never_shorten:
            return result.part.text
        # An edit must match its file exactly, so a read stays whole if there is any way to fit it.
        if use.file_shown and result.tokens <= max(share, (1 - _LEAST_CHECKPOINT) * room):
            return shortener.with_fewer_line_numbers(result) if cache else result.part.text
        if cache and not self.policy.max_result:
            share = min(share, economy.size_on_arrival(result, self.request, plan, cache))
        if result.tokens > share and not self.policy.max_result:
            share = max(share, int(min(share * self.learner.room_for(result), _LEARNED_SHARE * room)))
        return shortener.shrunk(result, share) if result.tokens > share else result.part.text

    def _with_folded_reads(self, plan: Plan, room: int, limit: int) -> Plan:
        """A fold may have taken the read that a notice after it points to."""
        request, shortener = self.request, Shortener(self.request, self.engine)
        for result in list(request.results(range(request.first_turn(plan), plan.length), plan)):
            if self._is_notice(result) and not result.is_edited(plan):
                tokens = min(self._share(room), (limit - request.size(plan)) // 2)
                if tokens >= 2 * LEAST_TOKENS:
                    plan = result.replaced(plan, shortener.with_earlier_read(result, plan, tokens))
        return plan

    def _is_notice(self, result: Slot) -> bool:
        """Whether a client answered a read by saying that the file has not changed since an earlier one."""
        return bool(result.use.file_shown) and self.request.history.tools.is_unchanged(result.part.text)

    def _share(self, room: int) -> int:
        return self.policy.max_result or min(_LARGE_RESULT, max(_SMALL_RESULT, int(_RESULT_SHARE * room)))

    def _clear(self, plan: Plan, slots: list[Slot]) -> Plan:
        shortener = Shortener(self.request, self.engine)
        for slot in slots:
            plan = slot.replaced(plan, shortener.cleared(slot))
        return plan

    def _enrich(self, plan: Plan, new: range, room: int, limit: int | None = None) -> Plan:
        """If the user has just spoken, add what memory and the hidden turns have on it, within the limit."""
        if (index := self.request.history.question) is None or index not in new:
            return plan

        def free(plan: Plan) -> int:
            return room if limit is None else limit - self.request.size(plan)

        plan = self._with_memory(plan, new, room, free(plan))
        if not (text := self._recalled(plan, index, min(int(_RECALL_SHARE * room), free(plan)))):
            return plan
        edit = plan.edits.get(index, UNEDITED)
        return replace(plan, edits=plan.edits | {index: replace(edit, added=f"{edit.added}\n{text}".lstrip())})

    def _with_memory(self, plan: Plan, new: range, room: int, free: int) -> Plan:
        history = self.request.history
        if self.memory is None or (index := history.question) is None or index not in new:
            return plan
        budget = min(self.policy.max_memory, int(_MEMORY_SHARE * room), free - _JOINING_TOKENS)
        question = history.messages[index].own_words
        try:
            edit = recalled(self.memory, question, budget, plan.edits.values(), self.request.text(plan))
        except CogcError as error:
            return replace(plan, warnings=(*plan.warnings, f"nothing was recalled from memory: {error}"))
        return replace(plan, edits=plan.edits | {index: edit}) if edit else plan

    def _recalled(self, plan: Plan, index: int, tokens: int) -> str:
        history = self.request.history
        is_any_hidden = plan.fold is not None or any(edit.texts for edit in plan.edits.values())
        if not is_any_hidden or not history.messages[index].own_words:
            return ""
        found = self.finder.asked_about(range(history.opening, index), self.request.text(plan))
        return attachment(found, min(tokens, _LARGEST_RECALL) - _JOINING_TOKENS, self.engine)


@dataclass(frozen=True)
class Folder:
    """Folds older turns into a checkpoint.

    If the newest turns do not fit either, `keep_recent` gives way first, then tool results, then the assistant's prose.
    The opening, the newest user message and the newest calls never do.
    """

    request: Outgoing
    engine: Engine
    keep_recent: int

    def fold(self, plan: Plan, state: State, budget: int) -> Plan:
        """A new plan for the whole history, well within the budget if that can be done."""
        history, shortener = self.request.history, Shortener(self.request, self.engine)
        opening = plan.fold.opening if plan.fold else history.opening
        room = budget - self.request.preamble - self.request.size_of(range(opening), plan)
        cut, carried = self._cut(plan, opening, room)
        kept = {index: edit for index, edit in plan.edits.items() if not opening <= index < cut or index == carried}
        plan = replace(plan, edits=kept)
        if cut == opening:
            return shortener.squeezed(plan, range(cut, len(history)), self.request.size(plan) - budget)
        pinned, warnings = self._pinned(plan, range(opening, cut), room)
        tail = range(cut, len(history))
        free = room - self.request.size_of(pinned, plan) - self.request.frame_size(carried, plan)
        least = max(_BARE_CHECKPOINT, min(int(_LEAST_CHECKPOINT * room), _LARGEST_CHECKPOINT))
        least = max(least, min(self._rules_size(state), int(_RULES * room)))
        plan = shortener.squeezed(plan, tail, self.request.size_of(tail, plan) + least - free)
        free -= self.request.size_of(tail, plan)
        size = min(_LARGEST_CHECKPOINT, max(_checkpoint_size(room), free - int((1 - _AFTER_FOLD) * room)))
        size = min(size, free, max(least, free - int(_MARGIN * room)))
        size = max(size, min(free, least))

        folded = range(opening, cut)
        archives = archive(history, plan.fold.archives if plan.fold else (), folded, self.engine.keep)
        in_view = self.request.text_of([*range(opening), *pinned, *tail], plan, carried)
        checkpoint = write_checkpoint(history, state, Scope(folded, archives, carried, in_view), size, self.engine)
        fold = Fold(opening, cut, checkpoint.text, carried, pinned, archives)
        return replace(plan, fold=fold, warnings=plan.warnings + warnings + checkpoint.warnings)

    def _cut(self, plan: Plan, opening: int, room: int) -> tuple[int, int | None]:
        """Where the turns that stay begin, and the user message before that which must stay too."""
        history = self.request.history
        first = plan.fold.cut if plan.fold else opening
        spare = _AFTER_FOLD * room - _checkpoint_size(room)
        # A "yes" means nothing without the turn that it answers.
        recent = max(self.keep_recent, 2 if history.messages[-1].role == "user" else 1)
        start, size, end = None, 0, len(history)
        for count, candidate in enumerate(reversed(history.turn_starts(first)), 1):
            size, end = size + self.request.size_of(range(candidate, end), plan), candidate
            if start is not None and size > (max(spare, _RECENT * room) if count <= recent else spare):
                break
            start = candidate
        if start is None or start == opening:
            return first, plan.fold.carried if plan.fold else None
        if history.messages[start].role == "user":
            return start + 1, start
        newest = history.newest_user
        return start, newest if newest is not None and opening <= newest < start else None

    def _pinned(self, plan: Plan, folded: range, room: int) -> tuple[tuple[int, ...], tuple[str, ...]]:
        """System messages among the folded turns stay verbatim: each text once, the latest first, within a share."""
        messages = self.request.history.messages
        unseen = range(plan.fold.cut if plan.fold else folded.start, folded.stop)
        system = [*(plan.fold.pinned if plan.fold else ()), *(n for n in unseen if messages[n].role == "system")]
        # An item that changes the tools or the configuration stays in force, so each one is kept.
        standing = [n for n in system if any(part.kind == "opaque" for part in messages[n].parts)]
        kept = sorted({tuple(part.text for part in messages[n].parts): n for n in system if n not in standing}.values())
        count = len(kept)
        while len(kept) > 1 and self.request.size_of(kept, plan) > _PINNED * room:
            del kept[0]
        warning = f"{count - len(kept)} system messages from within the history did not fit, and were folded"
        return tuple(sorted(kept + standing)), (warning,) * (len(kept) < count)

    def _rules_size(self, state: State) -> int:
        return _BARE_CHECKPOINT + 15 + sum(self.request.meter.text(rule.text) + 8 for rule in state.rules)


def _checkpoint_size(room: int) -> int:
    return int(min(_LARGEST_CHECKPOINT, max(_CHECKPOINT * room, min(_SMALL_CHECKPOINT, _SMALL_ROOM_SHARE * room))))
