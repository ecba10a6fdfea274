"""A package as plain data: its facts, its omissions and its receipt."""

from typing import Any

import msgspec

from cogc.compiler.gate import Fidelity
from cogc.compiler.profiles import Profile
from cogc.compiler.request import Procedure
from cogc.compiler.sources import Criticality, Document
from cogc.text.sentences import Span


class Fact(msgspec.Struct, frozen=True):
    """A piece of a source that a package shows.

    Attributes:
        id: The source's id, with the offsets if it is only a part.
        text: The text as it is shown.
        kind: The source's kind.
        criticality: Its class, `C0` to `C5`.
        source_refs: The id of its source, then those of other sources that say the same.
        metadata: The source's metadata.
        score: Its score for the task.
        spans: Its character offsets in its source.
    """

    id: str
    text: str
    kind: str
    criticality: Criticality
    source_refs: tuple[str, ...]
    metadata: dict[str, Any]
    score: float
    spans: tuple[tuple[int, int], ...]


def fact_of(
    document: Document, span: Span, level: Criticality, score: float, text: str, also: tuple[str, ...] = ()
) -> Fact:
    source = document.source
    name = source.id if span == (0, len(source.text)) else f"{source.id}@{span[0]}-{span[1]}"
    refs = tuple(dict.fromkeys((source.id, *document.ids, *also)))
    return Fact(name, text, source.kind, level, refs, source.metadata, float(f"{score:.4g}"), (span,))


class Omission(msgspec.Struct, frozen=True):
    """A source that is not shown whole, and why."""

    id: str
    handle: str
    reason: str


class Receipt(msgspec.Struct, frozen=True):
    """What went into a compile and what came out. Token figures are exact counts.

    Attributes:
        version: The version of cogc.
        policy: The policy that scored the facts.
        target_profile: The profile's name.
        tokenizer: The tokenizer's name.
        token_budget: The budget.
        source_units: The units of all sources. A source that was never split counts as one.
        cir_units: The units that were left once repeats were merged.
        kept_units: The units that are shown.
        source_token_estimate: The tokens of all the input.
        compiled_token_estimate: The tokens of the package's text.
        compression_ratio: The second of those, divided by the first.
        source_state_hash: A hash of all that affects the output.
        over_budget_due_to_critical: Whether the protected text alone is over the budget.
    """

    version: str
    policy: str
    target_profile: str
    tokenizer: str
    token_budget: int
    source_units: int
    cir_units: int
    kept_units: int
    source_token_estimate: int
    compiled_token_estimate: int
    compression_ratio: float
    source_state_hash: str
    over_budget_due_to_critical: bool


class Contents(msgspec.Struct, frozen=True, kw_only=True):
    """What a package shows and what it leaves out."""

    text: str
    fits: bool
    goal: str
    task: str
    target_profile: Profile
    immutable: tuple[Fact, ...]
    facts: tuple[Fact, ...]
    # Facts that disagree with each other. They are not repeated in `facts`.
    conflicts: tuple[tuple[Fact, ...], ...]
    procedure: Procedure | None
    next_action: str
    success_conditions: tuple[str, ...]
    stop_conditions: tuple[str, ...]
    # Names all the sources together. None when nothing was left out.
    handle: str | None
    expandable: tuple[Omission, ...]
    # From each fact's id to the ids of its sources.
    source_map: dict[str, tuple[str, ...]]


class PackageData(Contents, frozen=True, kw_only=True):
    """A package as JSON. `text` is what the model reads; the rest says where it came from."""

    receipt: Receipt
    fidelity: Fidelity
