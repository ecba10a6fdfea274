"""A packet: a package for another agent. It is itself a request, so the next compile needs nothing new to read it.

Its sources are called claims. Each has an explicit class, so the next compile cannot promote a sentence to a rule.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Literal

import msgspec

from cogc.compiler.package_data import Contents, Fact
from cogc.compiler.request import Procedure
from cogc.compiler.sources import Criticality, Source
from cogc.text.markers import GAP

EVIDENCE = "evidence_ids"
# Handles travel as a protected claim, so that the next agent's model sees them as well as its code.
_HANDLES_ID, _HANDLES_OPEN = "cogc:handles", "Left out earlier, and expandable by handle: "
# Only the newest handles are listed. Expanding one of them shows the earlier packet's list, and so the older ones.
_MOST_HANDLES = 8


class Side(msgspec.Struct, frozen=True):
    """What one claim says in a conflict."""

    claim: str
    text: str


class Packet(msgspec.Struct, frozen=True, kw_only=True):
    """`sources` are the claims. `metadata.evidence_ids` of each names the sources that it had on the first hop."""

    packet: Literal[1] = 1
    goal: str
    task: str
    sources: tuple[Source, ...]
    conflicts: tuple[tuple[Side, ...], ...]
    procedures: tuple[Procedure, ...]
    next_action: str
    success_conditions: tuple[str, ...]
    stop_conditions: tuple[str, ...]
    handles: tuple[str, ...]


def packet_of(package: Contents, sources: Sequence[Source]) -> Packet:
    """The packet of a package that was compiled from these sources."""
    by_id = {source.id: source for source in sources}
    groups: dict[tuple[str, Criticality], list[Fact]] = {}
    for fact in chain(package.immutable, package.facts, *package.conflicts):
        # A fact with an empty span is a reader's own note, such as a table's totals, and no claim of the source.
        if fact.source_refs[0] != _HANDLES_ID and fact.spans[0][0] < fact.spans[0][1]:
            groups.setdefault(_claim_key(fact), []).append(fact)
    ids = dict(zip(groups, _claim_ids((origin for origin, _ in groups), by_id), strict=True))
    claims = [_claim(ids[key], group, by_id) for key, group in groups.items()]
    sides = [[Side(ids.get(_claim_key(side), side.id), side.text) for side in each] for each in package.conflicts]
    carried = by_id[_HANDLES_ID].text.removeprefix(_HANDLES_OPEN).split() if _HANDLES_ID in by_id else []
    handles = tuple(dict.fromkeys(filter(None, [*carried, package.handle])))[-_MOST_HANDLES:]
    if handles:
        claims.append(Source(_HANDLES_ID, _HANDLES_OPEN + " ".join(handles), "identifier", Criticality.C1.value))
    return Packet(
        goal=package.goal,
        task=package.task,
        sources=tuple(claims),
        conflicts=tuple(map(tuple, sides)),
        procedures=(package.procedure,) if package.procedure else (),
        next_action=package.next_action,
        success_conditions=package.success_conditions,
        stop_conditions=package.stop_conditions,
        handles=handles,
    )


def _claim_key(fact: Fact) -> tuple[str, Criticality]:
    """The facts of one source and one class make one claim."""
    return fact.source_refs[0], fact.criticality


def _claim_ids(origins: Iterable[str], sources: Mapping[str, Source]) -> list[str]:
    """A source's first claim keeps its id. Later ones get `#2`, `#3` and so on, skipping ids that are taken."""
    ids: dict[str, None] = {}
    for origin in origins:
        name, number = origin, 1
        while name in ids or (number > 1 and name in sources):
            number += 1
            name = f"{origin}#{number}"
        ids[name] = None
    return list(ids)


def _claim(name: str, facts: Sequence[Fact], sources: Mapping[str, Source]) -> Source:
    first = facts[0]
    refs = dict.fromkeys(ref for fact in facts for ref in fact.source_refs)
    evidence = dict.fromkeys(each for ref in refs for each in _evidence(sources[ref]))
    text = _excerpt(sources[first.source_refs[0]].text, facts)
    return Source(name, text, first.kind, first.criticality.value, first.metadata | {EVIDENCE: list(evidence)})


def _evidence(source: Source) -> list[str]:
    earlier = source.metadata.get(EVIDENCE)
    return [str(each) for each in earlier] if earlier and isinstance(earlier, list | tuple) else [source.id]


def _excerpt(text: str, facts: Sequence[Fact]) -> str:
    """One source's facts, joined in order. A gap marker never starts a line, where the next compile would quote it."""
    parts: list[str] = []
    at, was_rewritten = 0, False
    for fact in sorted(facts, key=lambda fact: (fact.spans[0][0], -fact.spans[0][1])):
        start, end = fact.spans[0]
        if end <= at:
            continue
        between, is_rewritten = text[at:start], fact.text != text[start:end]
        # Text taken out of markup has lost the tags that set it apart, so it gets a line of its own.
        line_end = "\n" if was_rewritten or is_rewritten or "\n" in between else ""
        if parts and between.strip():
            parts += f" {GAP}", line_end or " "
        elif parts and start >= at:
            parts.append(between or line_end)
        parts.append(fact.text if start >= at else text[at:end])
        at, was_rewritten = end, is_rewritten
    is_cut = text[at:].strip() and not parts[-1].endswith(GAP)
    return "".join(parts) + (f" {GAP}" if is_cut else "")
