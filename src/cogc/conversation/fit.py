"""What `Conversation.fit` returns: the messages to send, and their receipt."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cogc.conversation.pricing import DEFAULT_PRICES, Prices, cache_cost
from cogc.conversation.wire import Format
from cogc.models.chat import Usage


@dataclass(frozen=True)
class Fitted:
    """What to send, and its receipt. Token counts include the system text and tools."""

    messages: list[Any] = field(repr=False)
    fits: bool
    # Names the history, so it is the same on a retry or on another replica.
    id: str
    format: Format
    budget: int
    tokens_before: int
    tokens_after: int
    # How much of each the last request also began with, and so a prompt cache would hold.
    cached_before: int
    cached_after: int
    # Whether this request rewrites earlier turns.
    checkpoint: bool
    # Whether cogc itself failed, so that the new turns go out as they came.
    failed: bool
    warnings: tuple[str, ...]
    # What the extraction model used for this request.
    model_usage: Usage
    expand: Callable[..., str] = field(repr=False, compare=False)

    def costs(self, prices: Prices = DEFAULT_PRICES) -> tuple[float, float]:
        """This request's input without cogc and with it, in ordinary tokens. The model's tokens count one each."""
        extraction = self.model_usage.input_tokens + self.model_usage.output_tokens
        without = cache_cost(self.tokens_before, self.cached_before, prices)
        return without, cache_cost(self.tokens_after, self.cached_after, prices) + extraction
