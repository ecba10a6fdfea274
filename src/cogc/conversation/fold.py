"""Folding older turns into a checkpoint.

What yields, in order: turns beyond `keep_recent`, then `keep_recent`, then tool results, then the assistant's prose.
The opening, the newest user message and the newest calls never do.
"""

from dataclasses import dataclass

from msgspec.structs import replace

from cogc.compiler.plugins import Engine
from cogc.conversation.checkpoint import Scope, archive, write_checkpoint
from cogc.conversation.journal import Fold, Plan
from cogc.conversation.outgoing import Outgoing
from cogc.conversation.shorten import Shortener
from cogc.conversation.state import State

# Shares of the room, which is the budget less the opening. A fold ends at the first, since rewriting the cache pays
# only if many turns follow before the next one.
_AFTER_FOLD = 0.3
_CHECKPOINT = 0.2
# A checkpoint under this size holds too little, so in a small room it takes more, up to the share.
_SMALL_CHECKPOINT, _SMALL_ROOM_SHARE = 600, 0.55
# Past this size more quoted lines add little, and whole turns are the better use of the room.
_LARGEST_CHECKPOINT = 6000
# The checkpoint keeps this much even when the newest turn has to be shortened for it.
LEAST_CHECKPOINT = 0.15
# `keep_recent` yields when its turns take more than this.
_RECENT = 0.6
# The checkpoint gives way so that this much stays free, or the next turn would fold again.
_MARGIN = 0.25
_RULES, _PINNED = 0.4, 0.25
# The frame and handle of an empty checkpoint, with some to spare.
_BARE_CHECKPOINT = 100


def _checkpoint_size(room: int) -> int:
    return int(min(_LARGEST_CHECKPOINT, max(_CHECKPOINT * room, min(_SMALL_CHECKPOINT, _SMALL_ROOM_SHARE * room))))


@dataclass(frozen=True)
class Folder:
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
        least = max(_BARE_CHECKPOINT, min(int(LEAST_CHECKPOINT * room), _LARGEST_CHECKPOINT))
        least = max(least, min(self._rules_size(state), int(_RULES * room)))
        plan = shortener.squeezed(plan, tail, self.request.size_of(tail, plan) + least - free)
        free -= self.request.size_of(tail, plan)
        size = min(_LARGEST_CHECKPOINT, max(_checkpoint_size(room), free - int((1 - _AFTER_FOLD) * room)))
        size = min(size, free, max(least, free - int(_MARGIN * room)))

        folded = range(opening, cut)
        archives = archive(history, plan.fold.archives if plan.fold else (), folded, self.engine.keep)
        in_view = self.request.text_of([*range(opening), *pinned, *tail], plan, carried)
        size = max(size, min(free, least))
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
