"""Stages and transitions as data: the built-in ones from `stages.toml`, with the user's laid over them."""

import functools
import re
import tomllib
from collections.abc import Iterable, Mapping
from importlib import resources
from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec

from cogc.compiler.profiles import Budget
from cogc.errors import InputError
from cogc.handoffs.report import ReportBlock
from cogc.handoffs.wording import FINDS, HEADING_FILLER
from cogc.text.words import stems, words

Shape = Literal[
    "list", "sections", "text", "command", "percent", "tasks", "rules", "files", "changes", "patterns", "checklist",
    "risks", "issues", "test_files",
]  # fmt: skip
Find = Literal[
    "open_tasks", "done_tasks", "prohibitions", "rules", "null_rules", "changed_files", "test_files", "build_commands",
    "test_commands", "test_results", "untested", "unfinished", "checks",
]  # fmt: skip

T = TypeVar("T")

# The field that receives every block that no other field takes.
NOTES = "notes"
# Names that the payload itself uses.
RESERVED = ("from", "to", "title", "other_paths", "left_out", "expandable")
_TITLE_PARTS = re.compile(r"[:：]|\s[—–-]\s")
_ASIDE = re.compile(r"[(（][^()（）]*+[)）]")


class Field(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One field of a payload. `docs/handoffs.md` explains each setting."""

    shape: Shape = "list"
    headings: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    finds: tuple[Find, ...] = ()
    keep: bool = False
    worth: Annotated[float, msgspec.Meta(ge=0)] = 1.0

    @property
    def keeps_details(self) -> bool:
        """Whether its items' details are never dropped. In other fields with `keep`, details compete for the budget."""
        return self.keep and self.shape in ("list", "sections", "rules")


class Transition(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    fields: tuple[str, ...] = ()
    leave: tuple[str, ...] = ()
    # The next stage cannot act unless one of these fields has something.
    needs: tuple[str, ...] = ()
    budget: Budget = 2000
    share: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.33


class Stage(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    budget: Budget = 6000
    # Headings that mark a report as this stage's.
    signs: tuple[str, ...] = ()
    to: dict[str, Transition] = {}


class Rules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `handoffs` table."""

    # Fields that every payload has, after those of its transition.
    always: tuple[str, ...] = ()
    # Headings of the sections that every transition omits.
    leave: tuple[str, ...] = ()
    stages: dict[str, Stage] = {}
    fields: dict[str, Field] = {}

    def senders(self, to: str) -> list[str]:
        return [name for name, stage in self.stages.items() if to in stage.to]

    def transition(self, source: str | None, to: str) -> Transition:
        if source in self.senders(to):
            return self.stages[source].to[to]
        known = ", ".join(f"{name} to {target}" for name, stage in self.stages.items() for target in stage.to)
        wanted = f"from {source!r} to {to!r}" if source else f"to {to!r}"
        raise InputError(f"no handoff {wanted}; use one of: {known}; or define it in cogc.toml")

    def fields_of(self, *transitions: Transition) -> dict[str, Field]:
        names = (*(name for transition in transitions for name in transition.fields), *self.always, NOTES)
        return {name: self.fields[name] for name in names}

    def infer(self, report: ReportBlock, to: str) -> str:
        """Guess a report's stage: of those that hand to `to`, the one whose signs match most headings, or the first."""
        senders = self.senders(to)
        if not senders:
            self.transition(None, to)  # raises the error that lists the known handoffs
        signs = Headings((sign, name) for name in senders for sign in self._signs(name, to))
        votes = [signs.match(node.text) for node in report.walk() if node.kind == "heading"]
        # A title says what the report is, and its sections only suggest it, so the title has four votes.
        opening = report.text or next((node.text for node in report.children if node.kind == "heading"), "")
        votes += 4 * [signs.match(opening, least=0)]
        return max(senders, key=votes.count)

    def _signs(self, stage: str, to: str) -> list[str]:
        """The headings that identify a stage: its `signs`, and those of `keep` fields that only it hands to `to`."""
        others = {name for other in self.senders(to) if other != stage for name in self.transition(other, to).fields}
        own = [self.fields[name] for name in self.transition(stage, to).fields if name not in others]
        return [*self.stages[stage].signs, *(alias for field in own if field.keep for alias in field.headings)]


def finders(fields: Mapping[str, Field]) -> dict[str, str]:
    """Map each value of the `finds` setting to the first field that lists it."""
    return {find: name for name, each in reversed(list(fields.items())) for find in each.finds}


def found_field(sentence: str, finders: Mapping[str, str]) -> str:
    """The field whose `finds` matches a sentence's wording, or "". A question never matches."""
    found = (finders[find] for find, applies in FINDS.items() if find in finders and applies(sentence))
    return "" if sentence.endswith("?") else next(found, "")


class Headings(Generic[T]):
    """Tells which of some aliases a heading means, whatever its numbering, emoji, case and plurals."""

    def __init__(self, aliases: Iterable[tuple[str, T]]) -> None:
        self._meanings: dict[tuple[str, ...], T] = {}
        self._single_words: set[str] = set()
        for alias, meaning in aliases:
            if len(said := _words(alias)) == 1:
                self._single_words.add(said[0].removesuffix("s"))
            self._meanings.setdefault((*_subject(alias), "=") if alias.startswith("=") else _subject(alias), meaning)
        self._longest = max(map(len, self._meanings), default=0)

    def exact(self, title: str) -> T | None:
        """The meaning of the alias that is the whole title."""
        subject = _subject(title)
        return self._meanings.get(subject) or self._meanings.get((*subject, "="))

    def match(self, title: str, *, least: float = 0.5) -> T | None:
        """The meaning of the longest alias that covers the share `least` of the title, before or after its colon."""
        if whole := self._meanings.get(_subject(title)):
            return whole
        for part in _TITLE_PARTS.split(_ASIDE.sub("", title), maxsplit=2)[:2]:
            subject, said = _subject(part), _words(part)
            if subject and (exact := self._meanings.get((*subject, "="))):
                return exact
            for size in range(min(self._longest, len(subject)), 0, -1):
                # The last words of a phrase name its subject, so they are tried first and need a smaller share.
                for start in range(len(subject) - size, -1, -1):
                    ends = start + size == len(subject) and least < 1
                    enough = size >= least * len(subject) * (0.66 if ends else 1)
                    # A one-word alias must match the word, not just its stem: "Rate limiting" is not "Limitations".
                    is_same_word = size > 1 or said[start].removesuffix("s") in self._single_words
                    if enough and is_same_word and (meaning := self._meanings.get(subject[start : start + size])):
                        return meaning
        return None


def _words(title: str) -> list[str]:
    numeral, _, rest = title.partition(". ")
    said = words(title if numeral.strip("IVX") else rest)
    return [word for word in said if word not in HEADING_FILLER and not word[0].isdigit()]


def _subject(title: str) -> tuple[str, ...]:
    return tuple(stems(_words(title)))


def load_rules(own: Mapping[str, Any]) -> Rules:
    """The built-in rules with the user's `handoffs` table over them. In a list, "..." stands for the built-in items."""
    try:
        merged = _overlay(_built_in(), own)
        for table, kind in (("stages", Stage), ("fields", Field)):
            for name, value in merged[table].items() if isinstance(merged[table], dict) else ():
                place = f"handoffs.{table}.{name}"
                msgspec.convert(value, kind, strict=False)
        place = "handoffs"
        rules = msgspec.convert(merged, Rules, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"cogc.toml: {place}: {error}") from error
    _check_names(rules)
    return rules


def _check_names(rules: Rules) -> None:
    used = [name for stage in rules.stages.values() for each in stage.to.values() for name in each.fields]
    for name in (*used, *rules.always):
        if name not in rules.fields:
            raise InputError(f"cogc.toml: handoffs: no field {name!r}; define it as [handoffs.fields.{name}]")
    for name in rules.fields:
        outer, dot, _ = name.partition(".")
        if outer in RESERVED or (dot and outer in rules.fields):
            raise InputError(f"cogc.toml: handoffs.fields: the name {outer!r} is taken; choose another")


@functools.cache
def _built_in() -> dict[str, Any]:
    table: dict[str, Any] = tomllib.loads(resources.files(__package__).joinpath("stages.toml").read_text("utf-8"))
    return dict(table["handoffs"])


def _overlay(under: Any, over: Any) -> Any:
    if isinstance(over, Mapping) and isinstance(under, dict):
        return under | {key: _overlay(under.get(key), value) for key, value in over.items()}
    if isinstance(over, list):
        return [each for item in over for each in ((under or []) if item == "..." else [item])]
    return over
