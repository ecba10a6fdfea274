"""A profile: one target model's budget and tokenizer, and how explicit its instructions must be."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from cogc.text.tokens import DEFAULT_TOKENIZER

Level = Literal["low", "medium", "high"]
Budget = Annotated[int, msgspec.Meta(gt=0)]


class Profile(msgspec.Struct, frozen=True, kw_only=True):
    """The model that will read a package.

    Attributes:
        name: The profile's name.
        context_budget: The budget of a call that gives none, in tokens.
        instruction_depth: "low" restates the task last. "high" puts a procedure's steps on one line.
        open_ended_reasoning: "low" gives one next action.
        schema_adherence: "low" restates the success conditions last.
        ambiguity_tolerance: "low" tells the model not to guess where sources disagree.
        notes: For people. They are never shown to the model.
        tokenizer: The name of the tokenizer that counts.
        safety_factor: What counts are multiplied by, for a model whose own tokenizer is not public.
        ranker: "lexical" or "semantic", or "" for the ranker that the settings name.
        layout: The order of the sources: "source" as given, or "chain" with the facts of each chain side by side.
        surroundings: How much of its passage comes with a matching sentence: "low", "medium" or "high".
    """

    name: str = "generic-small-agent"
    context_budget: Budget = 4096
    instruction_depth: Level = "low"
    open_ended_reasoning: Level = "low"
    schema_adherence: Level = "medium"
    ambiguity_tolerance: Level = "low"
    notes: tuple[str, ...] = ()
    tokenizer: str = DEFAULT_TOKENIZER
    safety_factor: Annotated[float, msgspec.Meta(ge=1)] = 1.0
    ranker: Literal["", "lexical", "semantic"] = ""
    layout: Literal["source", "chain"] = "chain"
    surroundings: Level = "medium"


DEFAULT_PROFILE = Profile()
_FRONTIER = Profile(
    name="frontier-specialist",
    context_budget=16000,
    instruction_depth="high",
    open_ended_reasoning="high",
    schema_adherence="high",
    ambiguity_tolerance="high",
)
BUILT_IN: Mapping[str, Profile] = {
    profile.name: profile
    for profile in (
        DEFAULT_PROFILE,
        Profile(name="qwen-4b", schema_adherence="high", tokenizer="qwen"),
        Profile(
            name="qwen-9b",
            context_budget=8192,
            instruction_depth="medium",
            open_ended_reasoning="medium",
            schema_adherence="high",
            ambiguity_tolerance="medium",
            tokenizer="qwen",
        ),
        _FRONTIER,
        # Claude's tokenizer is not public. The factor is the `rate` of Claude 4.7 and later in models/catalog.toml.
        msgspec.structs.replace(_FRONTIER, name="claude", context_budget=32000, safety_factor=1.4),
    )
}
