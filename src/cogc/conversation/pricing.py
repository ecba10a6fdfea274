"""What a request costs under a prompt cache, in units of one ordinary input token."""

import msgspec


class Prices(msgspec.Struct, frozen=True):
    """Multiples of the ordinary input price. The defaults are Anthropic's for a five-minute cache."""

    read: float = 0.1
    write: float = 1.25


DEFAULT_PRICES = Prices()


def cache_cost(tokens: int, cached: int, prices: Prices = DEFAULT_PRICES) -> float:
    """The cost of `tokens` of input, of which the first `cached` are read from the cache and the rest written to it."""
    return prices.read * cached + prices.write * (tokens - cached)
