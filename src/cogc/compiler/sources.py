"""A source as the caller gave it, its class from C0 to C5, and the document that identical sources make."""

import functools
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

import msgspec

from cogc.errors import InputError
from cogc.text.sentences import Span
from cogc.text.strings import single_spaced, to_bytes
from cogc.text.words import words


class Criticality(StrEnum):
    """A class. The strongest sorts first."""

    C0 = "C0"
    C1 = "C1"
    C2 = "C2"
    C3 = "C3"
    C4 = "C4"
    C5 = "C5"

    @functools.cached_property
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
# A source of one of these kinds is a turn of a chat.
CHAT_KINDS = frozenset({"user", "assistant", "history", "message", "turn"})
# In bytes, since a Chinese character says as much as several letters.
_LONGEST_REPLY = 40
# A kind this similar to another is taken for its plural or a misspelling of it.
_MISSPELT = 0.85
# A label lists up to this many ids.
_MOST_IDS = 3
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

    The flag is true for a misspelt protected kind, and for a name that ends in a binding or C0 kind, such as
    `hard_constraint`. It is false for `raw_evidence` or `payment_receipt`, which may be long and give no orders.
    """
    if (name := plain(kind)) in _BY_KIND or name in TRUSTED_KINDS or name == "context":
        return None
    # Loaded late, since a hook never needs it.
    import difflib

    protected = [each for each, level in _BY_KIND.items() if level.protected]
    if close := difflib.get_close_matches(name, [*protected, *sorted(TRUSTED_KINDS)], 1, _MISSPELT):
        # Trust is never given on a guess: `users` and `systems` more likely hold data about users and systems.
        return close[0], close[0] in protected or name == "instructions"
    phrase = f"_{'_'.join(words(kind)).removesuffix('s')}_"
    for each in protected:
        if f"_{each}_" in phrase:
            binds = each in BINDING_KINDS or _BY_KIND[each] is Criticality.C0
            return each, binds and phrase.endswith(f"_{each}_")
    return None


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
        if self.criticality is None:
            return _BY_KIND.get(plain(self.kind), Criticality.C3)
        return parse_class(self.criticality)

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
        return "" if value is None else single_spaced(str(value))


class Document(msgspec.Struct, frozen=True):
    """One text, with the ids of all the sources that had it. `source` is the one with the strongest class."""

    source: Source
    id: str
    text: str
    ids: tuple[str, ...]
    level: Criticality
    # Sentences that are protected though the document is not.
    rules: tuple[Span, ...]

    @property
    def path(self) -> str:
        """The path in its metadata, or else its id."""
        return str(self.source.metadata.get("path", self.id))

    @property
    def label(self) -> str:
        """What stands before its text in a package: its ids, then its time and its speaker where those are known."""
        ids, source = self.ids, self.source
        label = f"[{', '.join(ids)}]" if len(ids) <= _MOST_IDS else f"[{source.id}, +{len(ids) - 1}]"
        # Identical sources without a speaker may each have another time.
        time = source.time if source.speaker or len(ids) == 1 else ""
        # Unmarked, a model's earlier answer would pass for the user's word or for a document.
        is_answer = len(ids) == 1 and plain(source.kind) == "assistant" and not _has_head(self.text)
        speaker = source.speaker or ("assistant" if is_answer else "")
        return " ".join(filter(None, (label, time, speaker and f"{speaker}:")))


def classify(sources: Iterable[Source]) -> list[Document]:
    """A document for each distinct text that is not blank, and for each reply, in order of first appearance."""
    alike: dict[tuple[str, ...], list[Source]] = {}
    previous = None
    for source in sources:
        if source.text and not source.text.isspace():
            # The same words from another speaker, or at another time, are another turn.
            key = (source.text, source.speaker, source.speaker and source.time)
            # A turn that only repeats the one before it, as an alert does, replies to nothing new.
            if key != previous:
                group = alike.setdefault((source.id,) if key in alike and _is_reply(source) else key, [])
            group.append(source)
            previous = key
    documents = []
    for group in alike.values():
        source = group[0] if len(group) == 1 else min(group, key=lambda each: each.level)
        level = source.level
        rules = () if level.protected else next(filter(None, map(stated_rules, group)), ())
        documents.append(Document(source, source.id, source.text, tuple(each.id for each in group), level, rules))
    return documents


def may_be_reply(text: str) -> bool:
    """Whether a turn or its sentence is as short as "Yes." or "Go ahead.", which mean something new each time."""
    return len(to_bytes(text)) <= _LONGEST_REPLY


def _is_reply(source: Source) -> bool:
    """Whether a source is a short turn of a chat with nothing protected in it, which must keep its own place."""
    if not may_be_reply(source.text) or source.level.protected or stated_rules(source):
        return False
    return bool(source.speaker) or plain(source.kind) in CHAT_KINDS or _has_head(source.text)


def _has_head(text: str) -> bool:
    """Whether a text opens with its speaker's name."""
    # Loaded late, since a hook never needs it.
    from cogc.readers.chat import turn_at

    return turn_at(text) is not None


def stated_rules(source: Source) -> tuple[Span, ...]:
    """The spans of the rules in a user's or system's own words. There are none if the caller gave a class."""
    if not source.trusted or source.criticality is not None:
        return ()
    # Late, since the grammar takes a tenth of a second to load and most compiles have no use for it.
    from cogc.language.statements import rule_spans

    return rule_spans(source.text)
