"""What the planning steps are given, and the few numbers from which they derive every size."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from cogc.compiler.plugins import Engine
from cogc.conversation.history.history import History
from cogc.conversation.plan.journal import Plan
from cogc.conversation.plan.offer import Offer, offer_for
from cogc.conversation.plan.outgoing import Outgoing
from cogc.conversation.plan.recall import Finder, Remembers
from cogc.conversation.preamble.preamble import Shortened
from cogc.conversation.state.state import State
from cogc.models.cache import PromptCache


class Shares(NamedTuple):
    """Fractions of the quota, which is the budget less the system text, the tools and the task."""

    # The size of a new output of a command or a search.
    output: float = 0.12
    # The size of a text that cogc adds: a checkpoint, or entries of memory.
    added: float = 0.2
    # The target usage after a fold. It is low, since a cache rewrite pays only if many turns pass before the next.
    after_fold: float = 0.3
    # What a fold leaves free even if the checkpoint must shrink for it, or the next turn would fold again.
    margin: float = 0.25
    # The most for any one thing that stays whole at the expense of the rest, such as instructions.
    most: float = 0.5


SHARES = Shares()
# In tokens. An excerpt under `SMALL_EXCERPT` cannot say much, and an agent seldom uses more than `LARGE_EXCERPT`.
SMALL_EXCERPT, LARGE_EXCERPT = 250, 6000


@dataclass(frozen=True)
class Policy:
    """The limits and choices for one request."""

    budget: int
    keep_recent: int
    max_result: int | None
    max_memory: int = 0
    # Whether the model's thinking stays valid after a rewrite. If so it is kept, since the model may need it.
    needs_thinking: bool = False
    # Whether the provider holds the earlier turns, in which case cogc cannot rewrite them.
    server_held: bool = False
    # The time of the request, in seconds.
    now: float = 0
    # The provider's cache, if economy is on.
    cache: PromptCache | None = None
    # The shell command that expands a handle, if the agent's shell has one.
    expand_command: str = ""
    # The first fallback if the gate refuses a plan: ignore the previous plan.
    starts_afresh: bool = False
    # The second: excerpts are plain lines, and a checkpoint has only the user's words and the instructions.
    is_plain: bool = False


@dataclass(frozen=True)
class Turn:
    """One request to be planned. The steps reach the store only through `engine.keep` and the functions below."""

    request: Outgoing
    # The plan of the request before this one.
    last: Plan
    policy: Policy
    base_engine: Engine
    finder: Finder
    memory: Remembers | None
    # The state of the whole history, which only a fold needs.
    state: Callable[[], State]
    # Returns the learned factor by which a tool's long outputs get more tokens.
    factor_for: Callable[[str], float]
    # What `fit_preamble` chose to send in place of the system text and the tools.
    preamble: Shortened | None = None

    @property
    def history(self) -> History:
        return self.request.history

    @property
    def base(self) -> Plan:
        """The plan that this request builds on."""
        return Plan() if self.policy.starts_afresh else self.last

    @property
    def new(self) -> range:
        """The messages that the base does not cover."""
        return range(self.base.length, len(self.history))

    @cached_property
    def offer(self) -> Offer:
        return offer_for(self.request.declared, self.policy.expand_command, self.base_engine.tokenizer)

    @cached_property
    def engine(self) -> Engine:
        """The engine for texts that will have markers. Its tokenizer counts them as `offer` will reword them."""
        return dataclasses.replace(self.base_engine, tokenizer=self.offer) if self.offer.rewords else self.base_engine

    @cached_property
    def opening(self) -> int:
        """The tokens of the system text, the tools and the task."""
        return self.request.size(replace(self.base, fold=None, preamble=self.preamble), self.history.opening)

    @property
    def quota(self) -> int:
        """The tokens for the turns. They get some even if the opening is over budget, or each would force a fold."""
        left = self.policy.budget - self.opening
        return left if left > 0 else int(SHARES.margin * self.policy.budget)

    def free(self, plan: Plan) -> int:
        """The tokens of the quota that a plan leaves unused. It is negative if the plan does not fit."""
        return self.opening + self.quota - self.request.size(plan)
