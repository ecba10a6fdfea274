"""`cogc.compact`: a whole history as one checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cogc.compiler.handles import Original
from cogc.compiler.plugins import Engine, Ranker
from cogc.compiler.profiles import Profile
from cogc.conversation.checkpoint.checkpoint import Scope, turns_as_original, write_checkpoint
from cogc.conversation.history.history import History
from cogc.conversation.history.tools import toolbox
from cogc.conversation.plan.journal import Archive
from cogc.conversation.state.state import Bounds, State
from cogc.conversation.state.turns import advanced, read_turns
from cogc.engine import StoreLike, check_budget, wire
from cogc.errors import BudgetError, InputError
from cogc.settings import load_settings
from cogc.text.tokens import Tokenizer

DEFAULT_BUDGET = 3000
# Instructions can be read again, so they must not displace the user's words or the work.
_INSTRUCTION_SHARE = 0.25


@dataclass(frozen=True)
class Checkpoint:
    """What `compact` returns.

    Attributes:
        text: The checkpoint, to send as a user message in place of the history.
        tokens: Its size, which is within the budget.
        handle: The name of the whole history. `HANDLE/7` is its seventh message.
        warnings: What the caller should know, such as that some of the user's rules did not fit.
    """

    text: str
    tokens: int
    handle: str
    warnings: tuple[str, ...]
    _original: Original = field(repr=False)
    _engine: Engine = field(repr=False)

    def expand(self, handle: str, *, lines: str | None = None, query: str = "", budget: int | None = None) -> str:
        """The exact text behind a `handle`, with no store. `lines`, `query` and `budget` are as in `cogc.expand`."""
        budget = None if budget is None else check_budget(budget)
        # This loads every reader, which the hook that writes a checkpoint should not wait for.
        from cogc.compiler.expand import expand_original

        return expand_original(self._original, handle, self._engine, lines=lines, query=query, budget=budget)


def compact(
    messages: Sequence[Any],
    *,
    budget: int = DEFAULT_BUDGET,
    profile: str | Profile | None = None,
    tokenizer: str | Tokenizer | None = None,
    ranker: str | Ranker | None = None,
    store: StoreLike | None = None,
) -> Checkpoint:
    """A whole history as one checkpoint from which an agent can carry on. No model is asked.

    It holds what the user typed, what the agent concluded, the plan and to-do list in force, the files and commands,
    and the text being edited. Leading system messages are left out, since the caller sends them again.

    Args:
        messages: OpenAI Chat messages, OpenAI Responses items or Anthropic messages, as dicts or SDK objects.
        budget: The most tokens for the checkpoint.
        profile: The target model's profile, which gives the tokenizer.
        tokenizer: A tokenizer or its name, in place of the profile's.
        ranker: `lexical`, `semantic` or your own ranker, for the lines of tool output.
        store: Where to keep the history, so that `cogc.expand` finds its turns. By default nothing is written.

    Returns:
        The checkpoint's text, its size, and the handle of the history.

    Raises:
        InputError: A message cannot be read, or there is none apart from system messages.
        BudgetError: The budget cannot hold the checkpoint's two markers.

    Example:
        >>> history = [
        ...     {"role": "user", "content": "Why is the total negative?"},
        ...     {"role": "assistant", "content": "Discounts are applied after rounding."},
        ... ]
        >>> print(cogc.compact(history, budget=200).text.splitlines()[3])
        (2) assistant: Discounts are applied after rounding.
    """
    settings, budget = load_settings(), check_budget(budget)
    engine = wire(settings, profile=profile, tokenizer=tokenizer, ranker=ranker, store=store)
    history = History(tools=toolbox(settings))
    history.follow(messages)
    if not (folded := range(history.leading_system, len(history))):
        raise InputError("messages has nothing to compact; give at least one user or assistant message")
    original = turns_as_original(history, folded)
    handle = engine.keep(original)
    scope = Scope(folded, [Archive(folded.start, folded.stop, 0, handle)], instruction_share=_INSTRUCTION_SHARE)
    written = write_checkpoint(history, whole_state(history, engine), scope, budget, engine)
    if (tokens := engine.tokenizer.count(written.text)) > budget:
        raise BudgetError(f"a budget of {budget} tokens cannot hold a checkpoint's markers; give at least {tokens}")
    return Checkpoint(written.text, tokens, handle, written.warnings, original, engine)


def whole_state(history: History, engine: Engine) -> State:
    return advanced(State(), read_turns(history.messages, history.activity, State(), 0), Bounds(), engine.ranker)
