"""List prices and windows, from the `genai-prices` library. Its updater is never started, so nothing is downloaded."""

from datetime import UTC, datetime
from typing import Any


def listed_facts(name: str, at: float | None) -> dict[str, Any]:
    """The fields of `ModelFacts` that the library has for a model at its maker, at a time or else now."""
    # It takes half a second to load, which only those who name a model should pay.
    from genai_prices.data_snapshot import get_snapshot

    try:
        _, model = get_snapshot().find_provider_model(name, None, None, None)
    except LookupError:
        return {}
    prices = model.get_prices(datetime.now(UTC) if at is None else datetime.fromtimestamp(at, UTC))
    facts: dict[str, Any] = {"window": model.context_window}
    if not (plain := _base(prices.input_mtok)):
        return facts
    output, read, write = map(_base, (prices.output_mtok, prices.cache_read_mtok, prices.cache_write_mtok))
    facts |= {"input": plain, "output": output, "cache_write": _multiple(write or plain, plain)}
    if read is not None:
        facts["cache_read"] = _multiple(read, plain)
    if tier := _first_tier(prices.input_mtok):
        output_tier = _first_tier(prices.output_mtok)
        for_output = _multiple(output_tier.price, output) if output_tier and output else 1
        facts["long_prompt"] = tier.start, _multiple(tier.price, plain), for_output
    return facts


def _base(price: Any) -> float | None:
    return None if price is None else float(getattr(price, "base", price))


def _first_tier(price: Any) -> Any:
    return next(iter(getattr(price, "tiers", ())), None)


def _multiple(price: Any, of: float) -> float:
    return round(float(price) / of, 6)
