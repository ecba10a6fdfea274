"""A finished text into a package: its facts, what it left out, and its receipt."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from cogc.compiler.classify import Document
from cogc.compiler.gate import Fidelity
from cogc.compiler.handles import Original
from cogc.compiler.layout import Frame
from cogc.compiler.package import Package
from cogc.compiler.package_data import Fact, Omission, Receipt
from cogc.compiler.plugins import Engine
from cogc.compiler.repository.index import Repository
from cogc.compiler.sections import Choice, DocumentSection, fact_of, is_whole
from cogc.compiler.sources import Criticality
from cogc.text.sentences import Span
from cogc.text.strings import dump_json
from cogc.version import VERSION


@dataclass(frozen=True)
class Draft:
    """A package's text, and how it came about. `handle` is None for the raw context."""

    frame: Frame
    text: str
    handle: str | None
    choice: Choice
    scored: Sequence[DocumentSection]
    # The protected sentences, into which repeats may have been folded.
    standing: Sequence[DocumentSection] = ()
    warnings: tuple[str, ...] = ()

    @property
    def folded(self) -> list[str]:
        """A source's id for each unit of it that was folded into another."""
        return [name for each in (*self.standing, *self.scored) for names in each.also_in.values() for name in names]

    def outbid_spans(self) -> dict[str, list[Span]]:
        shown, spans = self.choice.shown(), dict[str, list[Span]]()
        for each in self.scored:
            for index, unit in enumerate(each.reading.units):
                if each.scores[index] > 0 and index not in shown.get(each, ()):
                    spans.setdefault(each.document.source.id, []).append((unit.start, unit.end))
        return spans


def assemble(
    draft: Draft,
    documents: Sequence[Document],
    fidelity: Fidelity,
    budget: int,
    original: Original,
    engine: Engine,
    repository: Repository,
) -> Package:
    request, choice = draft.frame.request, draft.choice
    protected = list(_protected_facts(documents))
    chosen = [each.fact(index) for each, kept in choice.kept.items() for index in kept]
    conflicts = tuple(tuple(each.fact(index) for each, index in sides) for sides in choice.conflicts)
    everything = {fact.id: fact for fact in (*(side for sides in conflicts for side in sides), *protected, *chosen)}
    omissions = tuple(_omissions(draft, documents))
    receipt = _receipt(draft, documents, len(everything), budget, original, engine, repository)
    if receipt.over_budget_due_to_critical:
        taken = receipt.compiled_token_estimate
        over = f"protected text alone is over the budget of {budget}; the package takes {taken} tokens"
        fidelity = msgspec.structs.replace(fidelity, warnings=(*fidelity.warnings, over))
    return Package(
        text=draft.text,
        fits=receipt.compiled_token_estimate <= budget,
        goal=request.goal,
        task=request.task,
        target_profile=draft.frame.profile,
        immutable=tuple(fact for fact in protected if fact.criticality is Criticality.C0),
        facts=(*(fact for fact in protected if fact.criticality is not Criticality.C0), *chosen),
        conflicts=conflicts,
        procedure=draft.frame.procedure,
        next_action=draft.frame.next_action,
        success_conditions=request.success_conditions,
        stop_conditions=request.stop_conditions,
        handle=draft.handle if omissions else None,
        expandable=omissions,
        source_map={name: fact.source_refs for name, fact in everything.items()},
        receipt=receipt,
        fidelity=fidelity,
        _original=original,
        _engine=engine,
        _outbid=draft.outbid_spans(),
    )


def _protected_facts(documents: Sequence[Document]) -> Iterator[Fact]:
    for each in documents:
        if each.level.protected:
            yield fact_of(each, (0, len(each.text)), each.level, 1.0, each.text)
        for start, end in each.rules:
            yield fact_of(each, (start, end), Criticality.C1, 1.0, each.text[start:end])


def _omissions(draft: Draft, documents: Sequence[Document]) -> Iterator[Omission]:
    spans, procedure = draft.choice.shown_spans(documents), draft.frame.procedure
    relevant = {each.document.source.id for each in draft.scored if any(each.scores)}
    repeated = set(draft.folded)
    for each in documents:
        name = each.source.id
        if each.level.protected or (name in spans and is_whole(spans[name], each.text)):
            continue
        if name in spans:
            reason = "shown in part"
        elif each.level is Criticality.C5:
            reason = "noise"
        elif procedure and name in procedure.source_refs:
            reason = "replaced by the procedure"
        else:
            reason = "no room" if name in relevant else "repeats another" if name in repeated else "less relevant"
        yield Omission(name, f"{draft.handle}/{name}", reason)


def _receipt(
    draft: Draft,
    documents: Sequence[Document],
    kept: int,
    budget: int,
    original: Original,
    engine: Engine,
    repository: Repository,
) -> Receipt:
    request, profile, count = draft.frame.request, draft.frame.profile, engine.tokenizer.count
    units = {each.source.id: max(1, len(each.rules)) for each in documents}
    units |= {each.document.source.id: max(1, len(each.scores)) for each in draft.scored}
    own = [request.goal, request.task, request.next_action, *request.success_conditions, *request.stop_conditions]
    counted = repository.track(documents, "Counting") if repository.counts_tokens else ()
    before = sum(map(count, own)) + sum(count(each.text) * len(each.ids) for each in counted)
    after = count(draft.text)
    labels = [[each.kind, each.criticality, each.metadata] for each in request.sources]
    settings = msgspec.to_builtins([msgspec.structs.replace(request, sources=()), profile])
    state = [VERSION, original.digest, labels, settings, budget, engine.tokenizer.name, engine.ranker.name]
    state += msgspec.to_builtins(list(repository.commits))
    return Receipt(
        version=VERSION,
        policy=request.policy,
        target_profile=profile.name,
        tokenizer=engine.tokenizer.name,
        token_budget=budget,
        source_units=sum(units[each.source.id] * len(each.ids) for each in documents),
        cir_units=max(kept, sum(units.values()) - len(draft.folded)),
        kept_units=kept,
        source_token_estimate=before,
        compiled_token_estimate=after,
        compression_ratio=round(after / before, 4) if before else 1.0,
        source_state_hash=hashlib.sha256(dump_json(state)).hexdigest(),
        over_budget_due_to_critical=after > budget and draft.handle is not None,
    )
