"""A packet: a package for another agent. It is itself a request, so the next compile needs nothing new to read it.

Each claim states its class, so nothing in it is classified a second time, and no sentence can rise to be a rule.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import msgspec

from cogc.compiler.package_data import Fact, PackageData
from cogc.compiler.request import Procedure
from cogc.compiler.sources import Criticality, Source
from cogc.text.markers import GAP

EVIDENCE = "evidence_ids"
# Handles travel as a protected claim, so that the next agent's model sees them as well as its code.
_HANDLES_ID, _HANDLES_OPEN = "cogc:handles", "Left out earlier, and expandable by handle: "
# Older handles are reached through newer ones, whose sources include this claim.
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


def packet_of(package: PackageData, sources: Sequence[Source]) -> Packet:
    """The packet of a package that was compiled from these sources."""
    by_id = {source.id: source for source in sources}
    facts = [fact for fact in (*package.immutable, *package.facts) if fact.source_refs[0] != _HANDLES_ID]
    groups: dict[tuple[str, Criticality], list[Fact]] = {}
    for fact in facts:
        groups.setdefault((fact.source_refs[0], fact.criticality), []).append(fact)
    homes = {}
    for side in (side for sides in package.conflicts for side in sides):
        # A side may be one sentence of protected text, which is already a claim.
        holder = next((fact for fact in facts if _holds(fact, side)), side)
        homes[side.id] = (holder.source_refs[0], holder.criticality)
        groups.setdefault(homes[side.id], []).append(side)

    ids = dict(zip(groups, _claim_ids((origin for origin, _ in groups), by_id), strict=True))
    claims = [_claim(ids[key], group, by_id) for key, group in groups.items()]
    handles = _handles(by_id.get(_HANDLES_ID), package.handle)
    if handles:
        claims.append(Source(_HANDLES_ID, _HANDLES_OPEN + " ".join(handles), "identifier", Criticality.C1.value))
    return Packet(
        goal=package.goal,
        task=package.task,
        sources=tuple(claims),
        conflicts=tuple(tuple(Side(ids[homes[side.id]], side.text) for side in sides) for sides in package.conflicts),
        procedures=(package.procedure,) if package.procedure else (),
        next_action=package.next_action,
        success_conditions=package.success_conditions,
        stop_conditions=package.stop_conditions,
        handles=handles,
    )


def _holds(fact: Fact, side: Fact) -> bool:
    (start, end), (side_start, side_end) = fact.spans[0], side.spans[0]
    return fact.source_refs[0] == side.source_refs[0] and start <= side_start and side_end <= end


def _claim_ids(origins: Iterable[str], sources: Mapping[str, Source]) -> list[str]:
    """A source's first claim keeps its id. Its others are numbered, never into another source's id."""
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
    """Facts of one source in its order. A gap is marked at the end of a line, where it cannot be read as cogc's own."""
    parts: list[str] = []
    at = 0
    for fact in sorted(facts, key=lambda fact: (fact.spans[0][0], -fact.spans[0][1])):
        start, end = fact.spans[0]
        if end <= at:
            continue
        between = text[at:start]
        if parts and between.strip():
            parts += f" {GAP}", "\n" if "\n" in between else " "
        elif parts:
            parts.append(between)
        parts.append(fact.text if start >= at else text[at:end])
        at = end
    is_cut = text[at:].strip() and not parts[-1].endswith(GAP)
    return "".join(parts) + (f" {GAP}" if is_cut else "")


def _handles(earlier: Source | None, own: str | None) -> tuple[str, ...]:
    carried = earlier.text.removeprefix(_HANDLES_OPEN).split() if earlier else []
    return tuple(dict.fromkeys([*carried, *filter(None, [own])]))[-_MOST_HANDLES:]
