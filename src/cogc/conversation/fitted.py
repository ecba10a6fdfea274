"""What `Conversation.fit` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cogc.conversation.history.wire import Format
from cogc.models.cache import DEFAULT_PRICES, Prices, cache_cost
from cogc.models.chat import Usage


@dataclass(frozen=True)
class Fitted:
    """What to send, and its receipt. Token counts include the system text and tools.

    Attributes:
        messages: The messages to send.
        fits: Whether they are within the budget.
        id: The history's name, which is the same on a retry or on another replica.
        format: "chat", "responses" or "anthropic".
        budget: The budget of this request.
        tokens_before: The size of the request as it was given.
        tokens_after: Its size now.
        cached_before: How much of the given request the last one also began with, as a prompt cache would hold.
        cached_after: The same for the fitted request.
        checkpoint: Whether this request rewrites earlier turns.
        failed: Whether cogc itself failed, so that the new turns go out as they came.
        warnings: What the caller should know, such as why the request does not fit.
        model_usage: What the extraction model used for this request.
        expand: The conversation's `expand`.
        cleared: The handles of what this request is the first to leave out.
        checkpoint_text: The checkpoint in this request, or an empty string if no turns are folded.
        system: The system text to send. It is the caller's own unless `fit_preamble` shortened it.
        tools: The same for the tools.
        preamble_before: The size of the system text and tools as they were given. It is 0 without `fit_preamble`.
        preamble_after: Their size now.
    """

    messages: list[Any] = field(repr=False)
    fits: bool
    id: str
    format: Format
    budget: int
    tokens_before: int
    tokens_after: int
    cached_before: int
    cached_after: int
    checkpoint: bool
    failed: bool
    warnings: tuple[str, ...]
    model_usage: Usage
    expand: Callable[..., str] = field(repr=False, compare=False)
    cleared: tuple[str, ...] = ()
    checkpoint_text: str = field(default="", repr=False)
    system: Any = field(default=None, repr=False)
    tools: Any = field(default=None, repr=False)
    preamble_before: int = 0
    preamble_after: int = 0

    def costs(self, prices: Prices = DEFAULT_PRICES) -> tuple[float, float]:
        """This request's input without cogc and with it, in ordinary tokens at the cache's `prices`.

        The extraction model's tokens count one each.
        """
        extraction = self.model_usage.input_tokens + self.model_usage.output_tokens
        without = cache_cost(self.tokens_before, self.cached_before, prices)
        return without, cache_cost(self.tokens_after, self.cached_after, prices) + extraction
