"""A source as the caller gave it, and its class, C0 to C5: how much it matters whatever the task."""

import functools
from enum import StrEnum
from typing import Any

import msgspec

from cogc.errors import InputError
from cogc.text.words import words


class Criticality(StrEnum):
    """A class. The strongest sorts first."""

    C0 = "C0"
    C1 = "C1"
    C2 = "C2"
    C3 = "C3"
    C4 = "C4"
    C5 = "C5"

    @property
    def protected(self) -> bool:
        return self <= "C1"


_WORDS = {
    Criticality.C0: "immutable",
    Criticality.C1: "critical",
    Criticality.C2: "high_value high",
    Criticality.C3: "supporting",
    Criticality.C4: "redundant",
    Criticality.C5: "noise",
}
_KINDS = {
    Criticality.C0: "owner_instruction authorization governance execution_boundary legal_constraint stop_condition "
    "payment_limit security_constraint",
    Criticality.C1: "constraint requirement evidence identifier current_state success_condition decision receipt",
    Criticality.C2: "procedure workflow fact observation tool_state",
    Criticality.C5: "chitchat style boilerplate noise",
}
# The kinds of class C1 that say what the model must do.
BINDING_KINDS = frozenset({"constraint", "requirement", "decision"})
# The only kinds whose own sentences may become rules.
TRUSTED_KINDS = frozenset({"user", "system", "instruction"})
# A kind this similar to another is that one in the plural, or with a slip.
_MISSPELT = 0.85
_TIME_KEYS = ("timestamp", "time", "date", "created_at", "updated_at")

_BY_KIND = {kind: level for level, kinds in _KINDS.items() for kind in kinds.split()}
_BY_SPELLING = {
    spelling: level
    for level, names in _WORDS.items()
    for word in names.split()
    for spelling in (level.lower(), level[1], word, f"{level.lower()}_{word}")
}


@functools.lru_cache(maxsize=256)
def plain(name: str) -> str:
    """A kind or class name with case, `-` and spaces evened out."""
    return name.strip().lower().replace("-", "_").replace(" ", "_")


def parse_class(value: object) -> Criticality:
    """The class that `C0`, `0`, `immutable` or `C0_IMMUTABLE` names."""
    if (level := _BY_SPELLING.get(plain(str(value)))) is None:
        names = ", ".join(each.split()[0] for each in _WORDS.values())
        raise InputError(f"unknown criticality {value!r}; use C0 to C5, or one of: {names}")
    return level


def protected_kind_like(kind: str) -> tuple[str, bool] | None:
    """The protected or trusted kind that an unknown one resembles, and whether to read it as that one.

    It is read so if it is that kind misspelt, or a sort of a binding kind, as `hard_constraint` is. A `raw_evidence`
    or a `payment_receipt` may be any amount of text, and binds nobody.
    """
    if (name := plain(kind)) in _BY_KIND or name in TRUSTED_KINDS or name == "context":
        return None
    # Loaded late, since a hook never needs it.
    import difflib

    protected = [each for each, level in _BY_KIND.items() if level.protected]
    if close := difflib.get_close_matches(name, [*protected, *sorted(TRUSTED_KINDS)], 1, _MISSPELT):
        # Trust is never given on a guess: `users` and `systems` are more likely lists of them.
        return close[0], close[0] in protected or name == "instructions"
    phrase = f"_{'_'.join(words(kind)).removesuffix('s')}_"
    for each in protected:
        if f"_{each}_" in phrase:
            binds = each in BINDING_KINDS or _BY_KIND[each] is Criticality.C0
            return each, binds and phrase.endswith(f"_{each}_")
    return None


def class_of_kind(kind: str) -> Criticality:
    return _BY_KIND.get(plain(kind), Criticality.C3)


class Source(msgspec.Struct, frozen=True):
    """One document, tool output or turn.

    Attributes:
        id: Its label in a package. It must be unique in a request.
        text: Its content.
        kind: What it is, such as `constraint`, `evidence` or `user`. The kind implies a class.
        criticality: Its class, `C0` to `C5`, in place of the kind's. `C0` and `C1` are always kept whole.
        metadata: Your own data, which each fact carries. cogc reads `path`, `speaker` and `time`.
    """

    id: str
    text: str
    kind: str = "context"
    criticality: str | int | None = None
    metadata: dict[str, Any] = {}

    @property
    def level(self) -> Criticality:
        """Its class: `criticality` if that is given, else the class of its kind."""
        return class_of_kind(self.kind) if self.criticality is None else parse_class(self.criticality)

    @property
    def trusted(self) -> bool:
        """Whether these are the user's or the system's own words."""
        return plain(self.kind) in TRUSTED_KINDS

    @property
    def speaker(self) -> str:
        """Who said it, by its metadata, or an empty string."""
        return self._given("speaker")

    @property
    def time(self) -> str:
        """When it was written, as its metadata words it, or an empty string."""
        return next(filter(None, map(self._given, _TIME_KEYS)), "") if self.metadata else ""

    def _given(self, key: str) -> str:
        value = self.metadata.get(key)
        return "" if value is None else " ".join(str(value).split())
