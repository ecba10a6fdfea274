"""A profile: what one target model can take, and how it needs to be told."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from cogc.errors import InputError
from cogc.text.tokens import DEFAULT_TOKENIZER

Level = Literal["low", "medium", "high"]
Budget = Annotated[int, msgspec.Meta(gt=0)]


class Profile(msgspec.Struct, frozen=True, kw_only=True):
    """The target model. `docs/requests.md` says what each field changes."""

    name: str = "generic-small-agent"
    context_budget: Budget = 4096
    instruction_depth: Level = "low"
    open_ended_reasoning: Level = "low"
    schema_adherence: Level = "medium"
    ambiguity_tolerance: Level = "low"
    notes: tuple[str, ...] = ()
    tokenizer: str = DEFAULT_TOKENIZER
    safety_factor: Annotated[float, msgspec.Meta(ge=1)] = 1.0
    # Empty for the ranker that the settings name.
    ranker: Literal["", "lexical", "semantic"] = ""
    # The order of the sources: as given, or with the facts of each chain side by side.
    layout: Literal["source", "chain"] = "chain"
    # How much of its passage comes with a matching sentence.
    surroundings: Level = "medium"


DEFAULT_PROFILE = Profile()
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
        Profile(
            name="frontier-specialist",
            context_budget=16000,
            instruction_depth="high",
            open_ended_reasoning="high",
            schema_adherence="high",
            ambiguity_tolerance="high",
        ),
        # Claude's tokenizer is not public. The factor is the rate of Claude 4.7 and later in the table of models.
        Profile(
            name="claude",
            context_budget=32000,
            instruction_depth="high",
            open_ended_reasoning="high",
            schema_adherence="high",
            ambiguity_tolerance="high",
            safety_factor=1.4,
        ),
    )
}


def find_profile(name: str, profiles: Mapping[str, Profile] = BUILT_IN) -> Profile:
    if name not in profiles:
        raise InputError(f"unknown profile {name!r}; use one of {', '.join(profiles)}, or define it in cogc.toml")
    return profiles[name]
