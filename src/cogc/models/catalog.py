"""What is known about a model from its name: how it counts tokens, its window, its prices and its prompt cache."""

import functools
import re
import tomllib
from collections.abc import Mapping
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from importlib import resources
from typing import Annotated, Any

import msgspec

from cogc.errors import InputError

Rows = Mapping[str, Mapping[str, Any]]
_Amount = Annotated[float, msgspec.Meta(ge=0)]
_Count = Annotated[int, msgspec.Meta(gt=0)]

_LONGEST_NAME = 200
# Gateways and clouds add their own name in front of a model's, and a date or a revision behind it.
_HOST = re.compile(r"^.*(?:/|anthropic\.|openai\.)")
_REVISION = re.compile(r"(?:[-@]20\d\d-?\d\d-?\d\d)?(?:-v\d(?::\d)?|[-:]latest)?(?:\[1m\])?$")


class ModelFacts(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the price library, cogc's table and the user's settings say of one model. None means not known."""

    # The bundled tokenizer, or the path of a tokenizer.json.
    tokenizer: str | None = None
    # How many tokens the model counts for each token of `tokenizer`, or of the default tokenizer if none is set.
    rate: Annotated[float, msgspec.Meta(gt=0)] | None = None
    # The most input tokens in a request.
    window: _Count | None = None
    # What the provider sets aside for the reply, out of the window that the price library lists.
    reserved_for_reply: int = 0
    # Whether anyone can host the model, in which case its maker's listed price and window are not used.
    open_weights: bool = False
    # US dollars for a million tokens.
    input: _Amount | None = None
    output: _Amount | None = None
    # The price of a token that is read from the cache or written to it, as a multiple of `input`.
    cache_read: _Amount | None = None
    cache_write: _Amount | None = None
    # How long an unused cache entry lasts, and the fewest tokens that are cached.
    cache_seconds: _Amount | None = None
    cache_minimum: Annotated[int, msgspec.Meta(ge=0)] | None = None
    # The provider finds a cache entry only if it ends within the last so many user and tool messages. None is no limit.
    cache_look_back: _Count | None = None
    # The surcharge on long prompts: the size above which it applies, and the multipliers of `input` and of `output`.
    long_prompt: tuple[_Count, _Amount, _Amount] | None = None
    # Whether the model's earlier thinking must stay when cogc rewrites the history. Otherwise it is removed.
    needs_thinking: bool = False

    def dollars(self, input_cost: float, output_tokens: int = 0, *, prompt_tokens: int = 0) -> float | None:
        """What one request costs, or None if the model has no price.

        `input_cost` is in ordinary input tokens, so cache reads and writes are already weighted in it.
        `prompt_tokens` is the request's size, which decides whether the price of a long prompt applies.
        """
        if self.input is None or (output_tokens and self.output is None):
            return None
        over, *multiples = self.long_prompt or (prompt_tokens, 1, 1)
        for_input, for_output = multiples if prompt_tokens > over else (1, 1)
        return (input_cost * self.input * for_input + output_tokens * (self.output or 0) * for_output) / 1e6


UNKNOWN_MODEL = ModelFacts()


def find_model(name: str, own_rows: Rows | None = None, *, at: float | None = None) -> ModelFacts:
    """The facts for a model's name as a request spells it, or `UNKNOWN_MODEL`.

    cogc's table fills in what the price library lacks, and `own_rows`, the `models` table of the settings, overrides
    both. Prices are those of the time `at`, in seconds since 1970, or else today's.
    """
    whole = name[:_LONGEST_NAME].lower()
    bare = _REVISION.sub("", _HOST.sub("", whole), count=1)
    fields = _matching(_built_in(), [bare])
    # A user may name a model with its host, as in `openrouter/*`.
    own = _matching(check_rows(own_rows or {}), [bare, whole])
    known = msgspec.convert(fields | own, ModelFacts, strict=False)
    if bare and not known.open_weights:
        fields |= _listed(bare, at, known.reserved_for_reply)
    return msgspec.convert(fields | own, ModelFacts, strict=False)


def _listed(name: str, at: float | None, reserved_for_reply: int) -> dict[str, Any]:
    """The fields that `genai-prices` has for a model at its maker. Its updater is off, so nothing is downloaded."""
    # Imported here, since it takes half a second to load, which only those who name a model should pay.
    from genai_prices.data_snapshot import get_snapshot

    try:
        _, model = get_snapshot().find_provider_model(name, None, None, None)
    except LookupError:
        return {}
    fields: dict[str, Any] = {}
    if window := model.context_window:
        fields["window"] = window - reserved_for_reply if window > 2 * reserved_for_reply else window
    prices = model.get_prices(datetime.now(UTC) if at is None else datetime.fromtimestamp(at, UTC))
    listed: Any = (prices.input_mtok, prices.output_mtok, prices.cache_read_mtok, prices.cache_write_mtok)
    # A price is a number, or has a `base` and the `tiers` of longer prompts.
    plain, output, read, write = (None if each is None else float(getattr(each, "base", each)) for each in listed)
    if not plain:
        return fields
    fields |= {"input": plain, "output": output, "cache_write": _multiple(write or plain, plain)}
    if read is not None:
        fields["cache_read"] = _multiple(read, plain)
    if tiers := getattr(prices.input_mtok, "tiers", None):
        output_tiers = getattr(prices.output_mtok, "tiers", None)
        for_output = _multiple(output_tiers[0].price, output) if output_tiers and output else 1
        fields["long_prompt"] = tiers[0].start, _multiple(tiers[0].price, plain), for_output
    return fields


def _multiple(price: Any, of: float) -> float:
    return round(float(price) / of, 6)


def _matching(rows: Rows, spellings: list[str]) -> dict[str, Any]:
    """The fields of every row whose glob matches. A later row overrides an earlier one."""
    fields: dict[str, Any] = {}
    for pattern, row in rows.items():
        # Gateways write `claude-opus-4.5` for `claude-opus-4-5`.
        if any(fnmatchcase(name.replace(".", "-"), pattern.lower().replace(".", "-")) for name in spellings):
            fields |= row
    return fields


def check_rows(rows: Rows) -> Rows:
    """Return the rows unchanged, or raise an `InputError` that names a row with a wrong field."""
    for pattern, row in rows.items():
        try:
            msgspec.convert(row, ModelFacts, strict=False)
        except msgspec.ValidationError as error:
            fields = ", ".join(ModelFacts.__struct_fields__)
            fix = f"the fields are {fields}, and a name with a dot needs quotes"
            raise InputError(f'cogc.toml: models."{pattern}": {error}; {fix}') from error
    return rows


@functools.cache
def _built_in() -> Rows:
    return tomllib.loads(resources.files(__package__).joinpath("catalog.toml").read_text("utf-8"))
