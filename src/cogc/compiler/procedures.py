"""Which known procedure, if any, fits the task."""

from collections.abc import Sequence

from cogc.core.request import Procedure
from cogc.core.words import terms

# A trigger fires when the task has most of its words; a title, being looser, needs half and at least two.
_TRIGGER_SHARE, _TITLE_SHARE = 0.66, 0.5
# Of equal matches, the one that covers more of the work wins.
_LEVELS = ("function", "subtask", "workflow")


def matching_procedure(procedures: Sequence[Procedure], task: str, goal: str) -> Procedure | None:
    """The verified procedure that best matches the task, or the goal when there is no task."""
    asked, aim = set(terms(task or goal)), set(terms(goal))
    matches = [
        (words, _shared_words(each, aim), _LEVELS.index(each.level), -place)
        for place, each in enumerate(procedures)
        if each.verified and each.steps and (words := _shared_words(each, asked))
    ]
    return procedures[-max(matches)[-1]] if matches else None


def _shared_words(procedure: Procedure, asked: set[str]) -> int:
    """How many of the task's words are in the triggers that fire, and in the title if it matches."""
    shared: set[str] = set()
    for trigger in (set(terms(trigger)) for trigger in procedure.triggers):
        if len(trigger & asked) >= _TRIGGER_SHARE * len(trigger):
            shared |= trigger & asked
    title = set(terms(procedure.title or procedure.id))
    if len(title & asked) >= max(_TITLE_SHARE * len(title), min(2, len(title))):
        shared |= title & asked
    return len(shared)
