"""The one detector of lasting statements: rules, preferences, decisions and facts."""

import re
from typing import Literal

import msgspec

from cogc.core.sentences import sentences

StatementKind = Literal["rule", "preference", "decision", "fact"]

_RULE = re.compile(r"\b(?:must|never|always|do not|don't|shall|only)\b|禁止|不要|不得|必须", re.IGNORECASE)


class Statement(msgspec.Struct, frozen=True):
    """A sentence that outlasts its turn, word for word, with its place in the message."""

    text: str
    start: int
    end: int
    kind: StatementKind


def is_rule(sentence: str) -> bool:
    """Whether one sentence tells its reader what to do, or not to do, from now on."""
    return _RULE.search(sentence) is not None and not sentence.endswith("?")


def lasting_statements(message: str) -> list[Statement]:
    """The lasting sentences of a message. The caller must know that its writer is trusted."""
    return [Statement(message[a:b], a, b, "rule") for a, b in sentences(message) if is_rule(message[a:b])]
