"""The approved plan, and plan mode."""

from collections.abc import Sequence

from cogc.conversation.checkpoint.quotations import Quotation
from cogc.conversation.history.history import History
from cogc.conversation.history.steps import Step


def approved_plan(steps: Sequence[Step]) -> Quotation | None:
    """The latest plan that the user approved through a tool."""
    for step in reversed(steps):
        if step.use.action == "plan" and not step.failed:
            text = step.use.argument("plan")
            return Quotation(step.called, "assistant", "approved plan", text if isinstance(text, str) else step.output)
    return None


def plan_mode(history: History, steps: Sequence[Step], seen: range) -> int | None:
    """The index of the latest sign of plan mode, unless a notice, an approval or an edit to code has ended it."""
    signs = [
        (index, mode)
        for index in seen
        for span in history.messages[index].spans
        if span.author == "unknown" and (mode := history.tools.plan_mode(span.text)) is not None
    ]
    for step in (step for step in steps if not step.failed):
        if step.use.action == "plan" or not all(map(_is_plan_file, step.use.written)):
            signs.append((step.index, False))
        elif step.use.starts_plan_mode:
            signs.append((step.index, True))
    index, is_on = max(signs, default=(0, False))
    return index if is_on else None


def _is_plan_file(path: str) -> bool:
    """Whether a file may be the one in which an agent drafts its plan."""
    return path.endswith(".md") and "plan" in path.lower()
