"""Folding older turns into a checkpoint, when a request is over its budget.

    opening | old turns ................ | recent turns
    opening | checkpoint, held turns     | recent turns

If the recent turns do not fit either, fewer than `keep_recent` are kept, and then their texts are shortened. The
opening, what the user typed last and the newest calls always stay whole.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from cogc.conversation.checkpoint.checkpoint import Scope, archive, write_checkpoint
from cogc.conversation.history.history import History
from cogc.conversation.plan.journal import Fold, Plan
from cogc.conversation.plan.shorten import squeezed
from cogc.conversation.plan.turn import LARGE_EXCERPT, SHARES, SMALL_EXCERPT, Turn

# `_FRAME_TOKENS` is for a checkpoint's two markers with their handles, and `_LABEL_TOKENS` for each text's label.
_FRAME_TOKENS, _LABEL_TOKENS = 115, 12


def fold_old(turn: Turn, plan: Plan) -> Plan:
    """Fold if the request does not fit with what will be attached to it, or if a late result's call is folded."""
    if turn.policy.server_held:
        return plan
    if turn.free(plan) >= recall_budget(turn, plan) and not _lacks_call(turn, plan):
        return plan
    history, request = turn.history, turn.request
    opening = plan.fold.opening if plan.fold else history.opening
    cut, carried = _cut(turn, plan, opening)
    if cut == opening:
        return squeezed(turn, plan, range(cut, len(history)), -turn.free(plan))

    folded, held = range(opening, cut), _held(turn, opening, cut)
    edits = {n: edit for n, edit in plan.edits.items() if n not in folded or n == carried or n in held}
    plan = replace(plan, edits={n: edit for n, edit in edits.items() if not (n in held and edit.removed)})
    pinned, warnings = _pinned(turn, plan, folded)
    fold = Fold(opening, cut, "", carried, pinned, plan.fold.archives if plan.fold else (), held)
    warnings = plan.warnings + turn.state().warnings + warnings
    plan = replace(plan, fold=fold, warnings=warnings, anchor=0, is_bridge_typed=True)

    least, wanted = _checkpoint_sizes(turn, fold)
    shown = [*held, *range(cut, len(history))]
    if carried is not None and history.messages[carried].role == "user":
        shown.insert(0, carried)
    plan = squeezed(turn, plan, shown, least - turn.free(plan))
    free = turn.free(plan)
    # If the recent turns use less than `SHARES.after_fold` of the quota, the checkpoint may take the rest.
    wanted = max(wanted, min(LARGE_EXCERPT, free - int((1 - SHARES.after_fold) * turn.quota)))
    size = max(min(least, free), min(wanted, free - int(SHARES.margin * turn.quota)))

    archives = archive(history, fold.archives, folded, turn.engine.keep)
    scope = Scope(folded, archives, carried, request.text(plan), held=held, is_plain=turn.policy.is_plain)
    checkpoint = write_checkpoint(history, turn.state(), scope, size, turn.engine)
    fold = replace(fold, text=turn.offer.worded(checkpoint.text), archives=archives)
    return replace(plan, fold=fold, warnings=plan.warnings + checkpoint.warnings)


def recall_budget(turn: Turn, plan: Plan) -> int:
    """The tokens for lines that are recalled for the user's new message. It is 0 unless some text is out of view."""
    index = turn.history.question
    if turn.policy.server_held or index is None or index not in turn.new or not turn.history.messages[index].own_words:
        return 0
    is_any_hidden = plan.fold is not None or any(edit.texts or edit.removed for edit in plan.edits.values())
    return min(int(SHARES.after_fold * turn.quota), 2 * SMALL_EXCERPT) if is_any_hidden else 0


def _lacks_call(turn: Turn, plan: Plan) -> bool:
    called = turn.history.calls_answered(turn.new)
    return (fold := plan.fold) is not None and any(fold.opening <= n < fold.cut and n not in fold.held for n in called)


def _cut(turn: Turn, plan: Plan, opening: int) -> tuple[int, int | None]:
    """The index of the first message that stays, and of the user's message that shares the checkpoint's turn, if any.

    It walks back from the newest turn until the kept turns would exceed their share of the quota. The newest turn
    always stays, and a cut never separates a call from its result.
    """
    history, quota = turn.history, turn.quota
    first = plan.fold.cut if plan.fold else opening
    spare = SHARES.after_fold * quota - _usual_checkpoint(quota)
    # A "yes" means nothing without the turn that it answers.
    recent = max(turn.policy.keep_recent, 2 if history.messages[-1].role == "user" else 1)
    starts = [index for index in history.turn_starts(first) if not plan.is_removed(index)]
    start, size, end = None, 0, len(history)
    for count, candidate in enumerate(reversed(starts), 1):
        size, end = size + turn.request.size_of(range(candidate, end), plan), candidate
        if start is not None and size > (2 * SHARES.after_fold * quota if count <= recent else spare):
            break
        start = candidate
    if start is None or start == opening:
        return first, plan.fold.carried if plan.fold else None
    if history.messages[start].role == "user":
        return start + 1, start
    newest = history.newest_user
    return start, newest if newest is not None and opening <= newest < start else None


def _held(turn: Turn, opening: int, cut: int) -> tuple[int, ...]:
    """The folded messages that are still sent, since the request would be invalid without them.

    They are the rounds of calls that still run or whose result stays, and the round whose thinking opens the turn.
    """
    history = turn.history
    held = set(_opening_thought(history, opening, cut) if turn.policy.needs_thinking else ())
    last_results = {id(r.call): (n, r) for n, message in enumerate(history.messages) for r in message.results}
    for index in reversed(range(opening, cut)):
        for call in history.messages[index].calls:
            at, result = last_results.get(id(call), (index, None))
            if call.is_async if result is None else (result.is_running or at >= cut or at in held):
                held.update(history.round_of(index))
    return tuple(sorted(index for index in held if index < cut))


def _opening_thought(history: History, opening: int, cut: int) -> Sequence[int]:
    """The round with the turn's opening thinking, if it must stay. Manual thinking mode stops without it."""
    asked = max((index for index, message in enumerate(history.messages) if message.role == "user"), default=-1)
    replies = [n for n in range(max(asked, opening - 1) + 1, len(history)) if history.messages[n].role == "assistant"]
    kept = [index for index in replies if index >= cut]
    if kept and history.messages[replies[0]].is_signed and not history.messages[kept[0]].is_signed:
        return history.round_of(replies[0])
    return ()


def _pinned(turn: Turn, plan: Plan, folded: range) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The folded system messages to keep, and a warning if some do not fit. Duplicates go, then the oldest."""
    messages = turn.history.messages
    unseen = range(plan.fold.cut if plan.fold else folded.start, folded.stop)
    system = [*(plan.fold.pinned if plan.fold else ()), *(n for n in unseen if messages[n].role == "system")]
    # An item that changes the tools or the configuration stays in force, so each one is kept.
    standing = [n for n in system if any(part.kind == "opaque" for part in messages[n].parts)]
    texts = sorted({tuple(part.text for part in messages[n].parts): n for n in system if n not in standing}.values())
    kept = list(texts)
    while len(kept) > 1 and turn.request.size_of(kept, plan) > SHARES.margin * turn.quota:
        del kept[0]
    warning = f"{len(texts) - len(kept)} system messages from within the history did not fit, and were folded"
    return tuple(sorted(kept + standing)), (warning,) if kept != texts else ()


def _usual_checkpoint(quota: int) -> int:
    """A checkpoint takes its share of the quota. In a small quota that would hold too little, so it takes more."""
    return int(min(LARGE_EXCERPT, max(SHARES.added * quota, min(2 * SMALL_EXCERPT, SHARES.most * quota))))


def _checkpoint_sizes(turn: Turn, fold: Fold) -> tuple[int, int]:
    """The checkpoint's minimum size, for which recent turns are shortened if need be, and its preferred size.

    Both include the folded instructions. The user's words may raise the preferred size, up to `SHARES.added`.
    """
    history, count, quota = turn.history, turn.request.meter.text, turn.quota
    hidden = set(range(fold.opening, fold.cut)) - {fold.carried, *fold.held}
    rules = sum(count(rule.text) + _LABEL_TOKENS for rule in turn.state().rules)
    rules = min(_FRAME_TOKENS + rules, int(SHARES.most * quota))
    instructions = 0
    for _, span in reversed(history.instructions(hidden)):
        size = count(span.text) + count(span.origin) + _LABEL_TOKENS
        if instructions + size <= SHARES.most * quota:
            instructions += size
    least = max(_FRAME_TOKENS, rules, min(int(SHARES.after_fold / 2 * quota), LARGE_EXCERPT))
    wanted = _usual_checkpoint(quota)
    if wanted == LARGE_EXCERPT:
        words = sum(count(history.messages[index].own_words) for index in hidden)
        wanted = min(wanted + words, int(SHARES.added * quota))
    return least + instructions, max(least, wanted) + instructions
