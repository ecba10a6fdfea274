"""A source: one document, tool output, turn or entry, as the caller gave it."""

from typing import Any

import msgspec

from cogc.core.classes import TRUSTED_KINDS, Criticality, class_of_kind, parse_class, plain


class Source(msgspec.Struct, frozen=True):
    """Text with an id. `criticality` outranks the class that `kind` implies."""

    id: str
    text: str
    kind: str = "context"
    criticality: str | int | None = None
    metadata: dict[str, Any] = {}

    @property
    def level(self) -> Criticality:
        return class_of_kind(self.kind) if self.criticality is None else parse_class(self.criticality)

    @property
    def trusted(self) -> bool:
        """Whether these are the user's or the system's own words."""
        return plain(self.kind) in TRUSTED_KINDS
