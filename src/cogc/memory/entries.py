"""An entry: one thing that memory holds, with where it came from, and the checks on what may become one.

No error here quotes the text, which may be a secret.
"""

import difflib
import hashlib
import os
import string
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from cogc.errors import InputError
from cogc.text.secrets import has_secret
from cogc.text.strings import dump_json, load_json

Kind = Literal["rule", "preference", "decision", "fact", "note", "procedure"]
# The last two are tombstones: "forgotten" if a person erased the entry, "expired" if it could not be committed in time.
State = Literal["pending", "live", "superseded", "forgotten", "expired"]
TierName = Literal["user", "project", "worker"]
Level = Literal["workflow", "subtask", "function"]
Id = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{0,64}\Z")]
Time = Annotated[str, msgspec.Meta(pattern=r"^(?:\d{4}-\d\d-\d\d[T ][\d:.+Z-]{5,24})?\Z")]
Count = Annotated[int, msgspec.Meta(ge=0)]
Stored = TypeVar("Stored", bound=msgspec.Struct)

ID_LENGTH = 12
# In characters. A longer text is a document, and should be given to `compile` as a source instead.
LONGEST_TEXT = 4000
_PASSWORD_LABELS = ("password", "passphrase", "passcode", "kennwort", "contraseña", "senha", "пароль")
_LOOKALIKES = str.maketrans("@4$50", "aasso")
_WORDS_FOR_IS = ("ist", "lautet", "es", "é", "est")
# The least similarity at which a word counts as a mistyped label. "Psswd" reaches it, and "passport" does not.
_LABEL_LIKENESS = 0.76
_SHORTEST_PASSWORD = 8


class LearnedProcedure(msgspec.Struct, frozen=True):
    title: str
    steps: tuple[str, ...]
    triggers: tuple[str, ...] = ()
    level: Level = "workflow"

    @property
    def text(self) -> str:
        when = f" (for: {', '.join(self.triggers)})" if self.triggers else ""
        return f"{self.title}{when}: " + " ".join(f"({n}) {step}" for n, step in enumerate(self.steps, 1))


class Entry(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A lasting sentence, a note or a procedure.

    Attributes:
        id: Twelve hexadecimal digits.
        state: "pending", "live" or "superseded", or for a tombstone "forgotten" or "expired".
        text: The words. A tombstone has none.
        kind: "rule", "preference", "decision", "fact", "procedure" or "note".
        time: When it was said, in UTC. It orders a recall and entries of different tiers, never the log.
        author: Who said it or approved it.
        conversation: The conversation that it came from.
        trace: The turn that it came from.
        label: Its project, or "" in the user's own tier.
        proposed_by: The model that wrote it, if one did.
        sources: What that model learned it from.
        procedure: A procedure's title, steps, triggers and level.
        pinned: Whether it comes first in every recall.
        pin_changes: How often the pin has changed. In a merge, the side with more changes wins.
        conflict: The ref that it shares with the entries that it contradicts.
        superseded_by: The id of its successor.
        parent: The head of the log when it was added.
        depth: The length of its chain of parents.
        fingerprint: A hash of its words, by which a tombstone knows them if they come again.
    """

    id: Id
    state: State
    text: str = ""
    kind: Kind = "note"
    time: Time = ""
    author: str = ""
    conversation: str = ""
    trace: str = ""
    label: str = ""
    proposed_by: str = ""
    sources: tuple[str, ...] = ()
    procedure: LearnedProcedure | None = None
    pinned: bool = False
    pin_changes: Count = 0
    conflict: Id = ""
    superseded_by: Id = ""
    parent: Id = ""
    depth: Count = 0
    fingerprint: Id = ""

    @property
    def order(self) -> tuple[int, str]:
        """Its place in the log: after its parent, whatever the clocks said, and the same on every machine."""
        return self.depth, self.id

    def to_dict(self) -> dict[str, Any]:
        """The entry as JSON data, without its empty fields."""
        plain: dict[str, Any] = load_json(encode(self))
        return plain

    def tombstone(self, state: State = "forgotten") -> "Entry":
        """What stays, in this `state`, when the content goes: its place in the log and its fingerprint."""
        return Entry(id=self.id, state=state, parent=self.parent, depth=self.depth, fingerprint=self.fingerprint)

    def after(self, head: "Entry | None") -> "Entry":
        """The entry as the child of `head`."""
        return replace(self, parent=head.id if head else "", depth=head.depth + 1 if head else 1)

    def named_after(self, head: "Entry | None") -> "Entry":
        """A draft as the child of `head`, with its id. The id stays even if the commit gives it another parent."""
        based = self.after(head)
        name = digest(self.fingerprint, based.parent, self.conversation, self.author, self.label)
        return replace(based, id=name[:ID_LENGTH])

    def as_procedure(self) -> dict[str, Any]:
        """An approved procedure, as a compile request holds one."""
        return {"id": self.id, **self.to_dict()["procedure"], "source_refs": list(self.sources), "verified": True}


class Observed(tuple[Entry, ...]):
    """A message's new entries. `notice` is a warning for the user, set if a request to forget matched nothing."""

    notice = ""


class Tier(msgspec.Struct, frozen=True):
    """The part of a scope that has a log of its own: the user's, one project's, or one worker's in a project."""

    scope: str
    label: str = ""
    worker: str = ""

    @property
    def name(self) -> TierName:
        return "worker" if self.worker else "project" if self.label else "user"

    @property
    def key(self) -> str:
        return digest(self.scope, self.label, self.worker)[:20]


def digest(*parts: str) -> str:
    return hashlib.sha256(dump_json(parts)).hexdigest()[:32]


def fingerprint(text: str) -> str:
    """A hash of a text that ignores case, spacing, and a final full stop or exclamation mark."""
    return digest(" ".join(text.casefold().split()).rstrip(".!。！"))


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def encode(value: msgspec.Struct) -> bytes:
    return dump_json(msgspec.to_builtins(value))


def decode(data: bytes, kind: type[Stored]) -> Stored:
    try:
        return msgspec.json.decode(data, type=kind)
    except (UnicodeError, msgspec.DecodeError):
        # msgspec's own reader is the faster, but refuses lone surrogates.
        return msgspec.convert(load_json(data), kind)


def check_strings(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str):
            raise InputError(f"{name} is of type {type(value).__name__}; give a string")


def path_of(value: str | os.PathLike[str], name: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} is of type {type(value).__name__}; give a path")
    return Path(value)


def string_list(texts: Iterable[str], name: str) -> list[str]:
    listed = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else None
    if listed is None or not all(isinstance(each, str) for each in listed):
        raise InputError(f"{name} is not a list of strings; give one")
    return listed


def holds_secret(text: str) -> bool:
    """A stricter test than `has_secret`, since memory repeats its entries for good.

    It also finds a password whose label is mistyped or foreign, and one that shows itself by its mix of characters.
    """
    tokens = text.split()
    if has_secret(text) or any(map(_is_like_a_password, tokens)):
        return True
    respelled = [_respelled(token) for token in tokens]
    # "Pass" is an ordinary word too, so it is a label only before a value of letters and digits.
    for at, token in enumerate(tokens):
        if token.rstrip(":=").casefold() == "pass" and any(map(_mixes_letters_and_digits, tokens[at + 1 : at + 3])):
            respelled[at] = f"password{token[len('pass') :]}"
    return respelled != tokens and has_secret(" ".join(respelled))


def _respelled(token: str) -> str:
    word = token.rstrip(":=").casefold()
    if word in _WORDS_FOR_IS:
        return "is"
    letters = word.translate(_LOOKALIKES)
    # The letters are the labels' initials. Testing them first spares most words the slow fuzzy match.
    is_label = word[:1] in "pkcsп" and difflib.get_close_matches(letters, _PASSWORD_LABELS, 1, _LABEL_LIKENESS)
    return "password" + token[len(word) :] if is_label else token


def _mixes_letters_and_digits(token: str) -> bool:
    return any(map(str.isalpha, token)) and any(map(str.isdigit, token))


def _is_like_a_password(token: str) -> bool:
    """Whether a token mixes upper case, lower case, digits and a symbol, as passwords do and names and paths do not."""
    inner = set(token.strip("\"'`*()[],.;:?"))
    is_package_version = "@" in token and token.rpartition("@")[2][:1].isdigit()
    is_plain = not is_package_version and inner <= {*string.ascii_letters, *string.digits, *"!@#$%^&*_-"}
    classes = (string.ascii_lowercase, string.ascii_uppercase, string.digits, "!@$%^&*")
    return is_plain and len(token) >= _SHORTEST_PASSWORD and all(inner.intersection(each) for each in classes)


def storable(text: str, name: str = "the text") -> str:
    if not 0 < len(text := text.strip()) <= LONGEST_TEXT:
        raise InputError(f"{name} has {len(text):,} characters; an entry takes 1 to {LONGEST_TEXT:,}")
    if holds_secret(text):
        raise InputError(f"{name} holds what looks like a secret, so it was not stored; say where the secret is kept")
    return text


def storable_list(texts: Sequence[str], name: str) -> tuple[str, ...]:
    return tuple(storable(text, f"one of the {name}") for text in string_list(texts, name) if text.strip())
