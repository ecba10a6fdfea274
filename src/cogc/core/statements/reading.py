"""What a grammar makes of one sentence."""

from typing import Literal, NamedTuple

StatementKind = Literal["rule", "preference", "decision", "fact"]


class Reading(NamedTuple):
    """`kind` is what the sentence states, and `asks` what it requests; it may do both or neither.

    A `firm` statement lasts wherever it stands. Any other lasts unless it only qualifies a request beside it.
    """

    kind: StatementKind | None = None
    firm: bool = False
    asks: Literal["answer", "work"] | None = None


NOTHING = Reading()
