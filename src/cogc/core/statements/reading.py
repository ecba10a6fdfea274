"""What a grammar makes of one sentence."""

from typing import Literal, NamedTuple

StatementKind = Literal["rule", "preference", "decision", "fact"]

# Nobody makes a statement in more characters than this; a longer line is data.
LONGEST = 1000


class Reading(NamedTuple):
    """`kind` is what the sentence states, and `asks` what it requests; it may do both or neither.

    A request is for a text ("write", "explain"), an answer to a question, work ("fix"), or a fiction: "imagine", or
    "translate the following", after which the writer no longer speaks for themselves.
    A `firm` statement lasts wherever it stands. Any other lasts unless it only qualifies a request beside it.
    """

    kind: StatementKind | None = None
    firm: bool = False
    asks: Literal["text", "answer", "work", "fiction"] | None = None


NOTHING = Reading()
