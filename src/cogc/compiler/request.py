"""A compile request: how one is read from what people and programs write, and which of its procedures applies."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

import msgspec

from cogc.compiler.profiles import Budget, Level
from cogc.compiler.sources import Source, parse_class, protected_kind_like
from cogc.errors import InputError
from cogc.text.words import terms

DEFAULT_POLICY = "deterministic"
_NEAR_MISS = 0.75
# Names that people reach for, which are too far from the right one for a spelling match.
_MEANT = {"budget": "token_budget", "max_tokens": "token_budget", "profile": "target", "content": "text"}
# A trigger fires when the task has most of its words; a title, being looser, needs half and at least two.
_TRIGGER_SHARE, _TITLE_SHARE = 0.66, 0.5
# When procedures match equally well, the one with the later (broader) level wins.
_LEVELS = ("function", "subtask", "workflow")

SourceLike = Source | Mapping[str, Any] | str
_Struct = TypeVar("_Struct", bound=msgspec.Struct)


class Procedure(msgspec.Struct, frozen=True):
    """Steps that are known to work, and the sources that they were learned from."""

    id: str
    steps: tuple[str, ...]
    title: str = ""
    triggers: tuple[str, ...] = ()
    source_refs: tuple[str, ...] = ()
    level: Literal["workflow", "subtask", "function"] = "workflow"
    verified: bool = True


class Target(msgspec.Struct, frozen=True):
    """A profile by name, with any fields that should differ from it."""

    name: str | None = None
    context_budget: Budget | None = None
    instruction_depth: Level | None = None
    open_ended_reasoning: Level | None = None
    schema_adherence: Level | None = None
    ambiguity_tolerance: Level | None = None
    notes: tuple[str, ...] | None = None
    tokenizer: str | None = None


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """What to compile, for what, and for which model."""

    goal: str = ""
    task: str = ""
    token_budget: Budget | None = None
    sources: tuple[Source, ...] = ()
    success_conditions: tuple[str, ...] = ()
    stop_conditions: tuple[str, ...] = ()
    next_action: str = ""
    procedures: tuple[Procedure, ...] = ()
    target: Target = Target()
    policy: str = DEFAULT_POLICY

    def own_texts(self) -> dict[str, str]:
        """The goal, task, next action and conditions, keyed by field name. They are kept word for word."""
        texts = {"goal": self.goal, "task": self.task, "next_action": self.next_action}
        texts |= {f"success_conditions[{n}]": text for n, text in enumerate(self.success_conditions)}
        return texts | {f"stop_conditions[{n}]": text for n, text in enumerate(self.stop_conditions)}


def parse_request(request: Mapping[str, Any], most_sources: int) -> tuple[Request, list[str]]:
    """A checked request, and a warning for each key that looks mistyped."""
    if not isinstance(request, Mapping):
        raise InputError(f"a request is an object with a task and sources, not {type(request).__name__}")
    warnings: list[str] = []
    fields = dict(request)
    sources = _parse_sources(fields.pop("sources", None), most_sources, warnings)
    procedures = _each(fields.pop("procedures", None), "procedures")
    target = fields.pop("target", None) or {}
    fields["procedures"] = [_parse(each, Procedure, f"procedures[{n}]", warnings) for n, each in enumerate(procedures)]
    fields["target"] = _parse({"name": target} if isinstance(target, str) else target, Target, "target", warnings)
    return msgspec.structs.replace(_parse(fields, Request, "request", warnings), sources=sources), warnings


def _parse_sources(sources: Any, most: int, warnings: list[str]) -> tuple[Source, ...]:
    is_one = isinstance(sources, str | Source) or (isinstance(sources, Mapping) and "text" in sources)
    listed = _each([sources] if is_one else sources, "sources")
    if len(listed) > most:
        raise InputError(f"{len(listed):,} sources is over {most:,}; send fewer, or raise limits.sources")
    parsed: dict[str, Source] = {}
    for number, each in enumerate(listed):
        place = f"sources[{number}]"
        source = _parse_source(each, f"s{number + 1}", place, warnings)
        if not source.id.strip() or len(source.id.splitlines()) > 1:
            raise InputError(f"{place}: the id {source.id!r} must be one line that is not blank")
        if source.id in parsed:
            raise InputError(f"{place}: the id {source.id!r} is used twice; give each source its own")
        if source.criticality is not None:
            try:
                parse_class(source.criticality)
            except InputError as error:
                raise InputError(f"{place} ({source.id}): {error}") from error
        parsed[source.id] = source
    return _with_kinds_corrected(tuple(parsed.values()), warnings)


def _with_kinds_corrected(sources: tuple[Source, ...], warnings: list[str]) -> tuple[Source, ...]:
    """Correct each kind that clearly means a protected one. A kind that only resembles one just gets a warning."""
    corrected = {}
    for kind in dict.fromkeys(each.kind for each in sources if each.criticality is None):
        match protected_kind_like(kind):
            case meant, True:
                corrected[kind] = meant
                warnings.append(f"the kind {kind!r} was read as {meant!r}, and has its protection")
            case meant, False:
                warnings.append(f"sources of the kind {kind!r} are not protected; did you mean {meant!r}?")
    return tuple(
        msgspec.structs.replace(each, kind=corrected[each.kind]) if each.kind in corrected else each for each in sources
    )


def _parse_source(source: Any, default_id: str, place: str, warnings: list[str]) -> Source:
    if isinstance(source, str):
        return Source(default_id, source)
    if type(source) is dict and len(source) == 2 and type(source.get("id")) is type(source.get("text")) is str:
        return Source(**source)
    if isinstance(source, Source):
        source = msgspec.structs.asdict(source)
    if isinstance(source, Mapping) and source.get("id") is None:
        source = {**source, "id": default_id}
    return _parse(source, Source, place, warnings)


def _each(items: Any, place: str) -> list[Any]:
    if items is None:
        return []
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"{place} must be a list, not {type(items).__name__}")
    return list(items)


def _parse(value: Any, kind: type[_Struct], place: str, warnings: list[str]) -> _Struct:
    if isinstance(value, kind):
        return value
    if not isinstance(value, Mapping):
        raise InputError(f"{place} must be an object, not {type(value).__name__}")
    known, fields, hints = kind.__struct_fields__, {}, []
    for key, item in value.items():
        if key not in known:
            hints += _near_miss(str(key), known, place)
        elif item is not None:
            fields[key] = _eased(key, item)
    warnings += hints
    try:
        return msgspec.convert(fields, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        cause, _, path = str(error).partition(" - at `$")
        field = path.strip(".`")
        given = f" is {str(fields[field])[:60]!r}" if field in fields else ""
        raise InputError("; ".join([f"{place}{path.rstrip('`')}{given}: {cause}", *hints])) from error


def _eased(key: str, value: Any) -> Any:
    """Coerce a value to its field's type where that is unambiguous, such as a single string to a list."""
    if key == "id" and type(value) is int:
        return str(value)
    if key in ("source_refs", "triggers", "steps", "notes", "success_conditions", "stop_conditions"):
        items = [value] if isinstance(value, str) else value
        if isinstance(items, Iterable) and not isinstance(items, bytes | Mapping):
            return [str(item) if type(item) is int else item for item in items]
    if key.endswith(("level", "_depth", "_reasoning", "_adherence", "_tolerance")) and isinstance(value, str):
        return value.strip().lower()
    return value


def _near_miss(key: str, known: tuple[str, ...], place: str) -> list[str]:
    close = [_MEANT[key]] if _MEANT.get(key) in known else difflib.get_close_matches(key.lower(), known, 1, _NEAR_MISS)
    return [f"{place}: the key {key!r} is ignored; did you mean {name!r}?" for name in close]


def matching_procedure(procedures: Sequence[Procedure], task: str, goal: str) -> Procedure | None:
    """The verified procedure that best matches the task, or the goal when there is no task."""
    asked, aim = set(terms(task or goal)), set(terms(goal))
    matches = [
        (words, _shared_words(each, aim), _LEVELS.index(each.level), -place)
        for place, each in enumerate(procedures)
        if each.verified and each.steps and (words := _shared_words(each, asked))
    ]
    return procedures[-max(matches)[-1]] if matches else None


def _shared_words(procedure: Procedure, asked: set[str]) -> int:
    """How many of the task's words are in the triggers that fire, and in the title if it matches."""
    shared: set[str] = set()
    for trigger in (set(terms(trigger)) for trigger in procedure.triggers):
        if len(trigger & asked) >= _TRIGGER_SHARE * len(trigger):
            shared |= trigger & asked
    title = set(terms(procedure.title or procedure.id))
    if len(title & asked) >= max(_TITLE_SHARE * len(title), min(2, len(title))):
        shared |= title & asked
    return len(shared)
