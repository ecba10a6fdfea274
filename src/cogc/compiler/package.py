"""What a compile returns."""

from typing import Any

import msgspec

from cogc.compiler.engine import Engine
from cogc.compiler.expand import expand
from cogc.compiler.gate import Fidelity
from cogc.compiler.packet import packet_of
from cogc.core.classes import Criticality
from cogc.core.handles import Original
from cogc.core.profiles import Profile
from cogc.core.request import Procedure


class Fact(msgspec.Struct, frozen=True):
    """Text of a source. `spans` are its character offsets in the first of `source_refs`; the others say the same."""

    id: str
    text: str
    kind: str
    criticality: Criticality
    source_refs: tuple[str, ...]
    metadata: dict[str, Any]
    score: float
    spans: tuple[tuple[int, int], ...]


class Omission(msgspec.Struct, frozen=True):
    """A source that is not shown whole, and why."""

    id: str
    handle: str
    reason: str


class Receipt(msgspec.Struct, frozen=True):
    """What went in and came out. Token figures are exact counts. A source that was never split is one unit."""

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


class PackageData(msgspec.Struct, frozen=True, kw_only=True):
    """A package as JSON. `text` is what the model reads; the rest says where it came from."""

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
    receipt: Receipt
    fidelity: Fidelity


class Package(PackageData, frozen=True, kw_only=True):
    """Context fitted to a budget, with the proof of what survived."""

    _original: Original
    _engine: Engine
    # By source id, the spans that were relevant but found no room.
    _outbid: dict[str, list[tuple[int, int]]]

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.fidelity.warnings

    def to_dict(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in PackageData.__struct_fields__}
        return {name: _listed(value) for name, value in msgspec.to_builtins(fields, enc_hook=str).items()}

    def to_packet(self) -> dict[str, Any]:
        """The package for another agent, as JSON data. `compile_request` accepts it."""
        packet: dict[str, Any] = _listed(msgspec.to_builtins(packet_of(self, self._original.sources), enc_hook=str))
        return packet

    def expand(self, handle: str, *, lines: str | None = None, query: str = "", budget: int | None = None) -> str:
        """The exact text behind a handle, or of a source given by its id."""
        if any(source.id == handle for source in self._original.sources):
            handle = f"{self._original.digest}/{handle}" if self.handle is None else f"{self.handle}/{handle}"
        return expand(self._original, handle, self._engine, lines=lines, query=query, budget=budget)

    def __repr__(self) -> str:
        return f"<Package of {self.receipt.compiled_token_estimate} tokens, fits={self.fits}>"


def _listed(value: Any) -> Any:
    """The value as it would come back from JSON, which has no tuples."""
    if isinstance(value, dict):
        return {key: _listed(item) for key, item in value.items()}
    return [_listed(item) for item in value] if isinstance(value, tuple | list) else value
