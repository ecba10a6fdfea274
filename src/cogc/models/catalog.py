"""What is known about a model from its name: how it counts tokens, its window, its prices and its prompt cache."""

import functools
import re
import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from importlib import resources
from typing import Annotated, Any

import msgspec

from cogc.errors import InputError
from cogc.models.listed import listed_facts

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
    # The model's tokens for each token of that tokenizer, or of the default one.
    rate: Annotated[float, msgspec.Meta(gt=0)] | None = None
    # The most input tokens in a request.
    window: _Count | None = None
    # What the provider sets aside for the reply, out of the window that the price library lists.
    reserved_for_reply: int = 0
    # Whether anyone may serve the model, so that its maker's price and window say nothing.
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
    # Whether the model's earlier thinking must stay in the history when cogc rewrites that. Otherwise it is removed.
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
    if bare and not (fields | own).get("open_weights"):
        listed = listed_facts(bare, at)
        window, reserved = listed.pop("window", None), fields.get("reserved_for_reply", 0)
        if window:
            fields["window"] = window - reserved if window > 2 * reserved else window
        fields |= listed
    return msgspec.convert(fields | own, ModelFacts, strict=False)


def _matching(rows: Rows, spellings: list[str]) -> dict[str, Any]:
    """The fields of every row whose glob matches. A later row overrides an earlier one."""
    fields: dict[str, Any] = {}
    for pattern, row in rows.items():
        if any(fnmatchcase(_dashed(spelling), _dashed(pattern.lower())) for spelling in spellings):
            fields |= row
    return fields


def check_rows(rows: Rows) -> Rows:
    """The rows themselves. Raises an `InputError` that names a row with a wrong field."""
    for pattern, row in rows.items():
        try:
            msgspec.convert(row, ModelFacts, strict=False)
        except msgspec.ValidationError as error:
            fields = ", ".join(ModelFacts.__struct_fields__)
            fix = f"the fields are {fields}, and a name with a dot needs quotes"
            raise InputError(f'cogc.toml: models."{pattern}": {error}; {fix}') from error
    return rows


def _dashed(name: str) -> str:
    """Gateways write `claude-opus-4.5` for `claude-opus-4-5`."""
    return name.replace(".", "-")


@functools.cache
def _built_in() -> Rows:
    return tomllib.loads(resources.files(__package__).joinpath("catalog.toml").read_text("utf-8"))
