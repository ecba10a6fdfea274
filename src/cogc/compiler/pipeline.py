"""The compile: a request in, a package out."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from cogc.compiler import gate
from cogc.compiler.handles import Original, name_only
from cogc.compiler.layout import Frame, PackageLayout
from cogc.compiler.pack import Kept, Section, pack, shortlist
from cogc.compiler.package import Package
from cogc.compiler.package_data import Fact, Omission, fact_of
from cogc.compiler.plugins import Engine
from cogc.compiler.policies import apply_policy, check_policy
from cogc.compiler.profiles import Profile
from cogc.compiler.repeats import settle
from cogc.compiler.repository.index import Repository
from cogc.compiler.request import DEFAULT_POLICY, Request
from cogc.compiler.scoring import score, score_everything
from cogc.compiler.sections import ConflictSection, DocumentSection, Place, Scores, shown_whole
from cogc.compiler.sources import Criticality, Document, classify
from cogc.errors import StoreError
from cogc.readers.prose import ProseReading
from cogc.readers.units import Focus, Unit
from cogc.text.sentences import Span, sentences
from cogc.text.strings import dump_json
from cogc.version import VERSION

# The shortlist could fill the budget this many times. Its sentences are compared with each other, which is slow, so
# this is lower than `pack`'s default.
_SHORTLIST_DEPTH = 1.5
# A warning names this many files.
_MOST_NAMED = 5


@dataclass(frozen=True)
class _Draft:
    """A package's text, and how it came about. `handle` is None for the raw context."""

    frame: Frame
    text: str
    tokens: int
    handle: str | None
    kept: Kept
    # The documents that were split into units, the protected ones among them.
    sections: Sequence[DocumentSection]
    warnings: tuple[str, ...] = ()


def compile_package(
    request: Request,
    profile: Profile,
    budget: int,
    engine: Engine,
    warnings: Sequence[str] = (),
    repository: Repository | None = None,
) -> Package:
    """Fit the sources, store what is left out, and run the gate. If storing or the gate fails, keep everything."""
    check_policy(request.policy)
    job = _Compile(request, budget, replace(engine, profile=profile), repository or Repository())
    draft = job.fitted(name_only(job.original))
    try:
        # The store is needed only if something is left out. It gives a longer name if the usual one is taken.
        if any(job.omissions(draft)) and (name := engine.keep(job.original)) != draft.handle:
            draft = job.fitted(name)
    except StoreError as error:
        warnings = [*warnings, f"nothing was left out, since it could not be stored: {error}"]
        draft = job.raw()
    warnings = [*warnings, *job.unshown_files(draft)]
    fidelity = gate.check(request, draft.text, warnings=[*warnings, *draft.warnings])
    if not fidelity.passed:
        failure = "the gate failed on the compiled text, so this package holds the raw context"
        fidelity = gate.check(request, draft.text, warnings=[*warnings, failure])
        draft = job.raw()
    return job.package(draft, fidelity)


class _Compile:
    """The steps of one compile."""

    def __init__(self, request: Request, budget: int, engine: Engine, repository: Repository) -> None:
        self.request, self.budget, self.engine, self.repository = request, budget, engine, repository
        self.original = Original(request.sources, "a compile")
        self.documents = classify(request.sources)
        self.count = engine.tokenizer.count

    def fitted(self, handle: str) -> _Draft:
        """Score the documents, merge repeats, find conflicts, and pack it all around the protected text."""
        page = PackageLayout(self.request, self.documents, handle, self.budget, self.engine)
        page.scores = scores = self._scores(page.frame, page.free)
        protected = [_section(each, sentences(each.text)) for each in self.documents if each.level.protected]
        with_rules = (msgspec.structs.replace(each, level=Criticality.C1) for each in self.documents if each.rules)
        protected += [_section(each, each.rules) for each in with_rules]
        listed = shortlist(scores.sections, page.free, _SHORTLIST_DEPTH)
        conflicts = settle(listed, protected)
        offered: dict[Section, Sequence[int]] = {}
        for sides in conflicts:
            text = page.conflict(sides)
            offered[ConflictSection(sides, ProseReading(text, [Unit(0, len(text))]))] = [0]
        sections = [*offered, *scores.in_order()]
        disputed = {place for sides in conflicts for place in sides}
        for each, indices in listed.items():
            offered[each] = [index for index in indices if each.scores[index] > 0 and (each, index) not in disputed]
        packed = pack(sections, page, self.budget, self.engine.tokenizer, offered=offered, shares=scores.shares)
        read = [*protected, *(each for each in sections if isinstance(each, DocumentSection))]
        draft = _Draft(page.frame, packed.text, packed.tokens, handle, packed.kept, read)
        if packed.tokens > self.budget:
            for dropped, text in page.leaner_texts().items():
                if (tokens := self.count(text)) <= self.budget:
                    warning = f"the budget has no room for {dropped}; see the JSON form"
                    return replace(draft, text=text, tokens=tokens, warnings=(warning,))
        elif _merged(draft) and (tokens := self.count(text := page.with_other_sources(packed.kept))) <= self.budget:
            # Only with tokens to spare, since the names must not push out a fact.
            return replace(draft, text=text, tokens=tokens)
        return draft

    def raw(self) -> _Draft:
        """Everything, whatever the budget."""
        page = PackageLayout(self.request, self.documents, "", self.budget, self.engine)
        whole = [_section(each, [(0, len(each.text))]) for each in self.documents if not each.level.protected]
        kept: Kept = {each: [0] for each in whole}
        text = page.render(kept)
        return _Draft(page.frame, text, self.count(text), None, kept, whole)

    def _scores(self, frame: Frame, free: int) -> Scores:
        """The documents that compete for the budget, with a score for each unit."""
        request, engine = self.request, self.engine
        replaced = set(frame.procedure.source_refs if frame.procedure else ())
        protected = [each for each in self.documents if each.level.protected]
        competing = [
            each
            for each in self.documents
            if not each.level.protected and each.level is not Criticality.C5 and not replaced.issuperset(each.ids)
        ]
        query = "\n".join(filter(None, (request.task, request.next_action, request.goal)))
        focus = Focus(query, max(free, 1), json_depth=engine.json_depth)
        if request.policy == DEFAULT_POLICY:
            scores = score(competing, focus, engine, self.repository, protected)
        else:
            scores = score_everything(competing, focus, engine, self.repository)
            apply_policy(request.policy, request.task, scores.sections)
        # A rule is already shown as protected text, so it scores 0. The 4 characters allow for a list's bullet.
        for each in (each for each in scores.sections if each.document.rules):
            for index, unit in enumerate(each.reading.units):
                if any(start <= unit.start + 4 and unit.end <= end for start, end in each.document.rules):
                    each.scores[index] = 0.0
        return scores

    def omissions(self, draft: _Draft) -> Iterator[Omission]:
        shown, procedure = shown_whole(self.documents, draft.kept), draft.frame.procedure
        # A later reason outranks an earlier one.
        reasons = dict.fromkeys(_merged(draft), "repeats another")
        reasons |= {each.document.id: "no room" for each in draft.sections if any(each.scores)}
        reasons |= dict.fromkeys(procedure.source_refs if procedure else (), "replaced by the procedure")
        reasons |= {each.id: "noise" for each in self.documents if each.level is Criticality.C5}
        reasons |= dict.fromkeys(shown, "shown in part")
        for each in self.documents:
            if not shown.get(each.id):
                yield Omission(each.id, f"{draft.handle}/{each.id}", reasons.get(each.id, "less relevant"))

    def unshown_files(self, draft: _Draft) -> Iterator[str]:
        """Warnings for the files that the user named or piped in, and of which nothing is shown."""
        if not (named := self.repository.named):
            return
        shown = shown_whole(self.documents, draft.kept)
        unseen = named - {each.path for each in self.documents if each.id in shown}
        if absent := list(dict.fromkeys(each.path for each in self.documents if each.path in unseen)):
            more = f" and {len(absent) - _MOST_NAMED} more" if len(absent) > _MOST_NAMED else ""
            names = ", ".join(absent[:_MOST_NAMED])
            yield f"nothing of {names}{more} is shown; raise --budget, or keep it with --protect"
        yield from (
            f"{each.id} is empty" for each in self.request.sources if each.id in named and not each.text.strip()
        )

    def package(self, draft: _Draft, fidelity: gate.Fidelity) -> Package:
        facts: list[Fact] = []
        for each in self.documents:
            if each.level.protected:
                facts.append(fact_of(each, (0, len(each.text)), each.level, 1.0, each.text))
            facts += [fact_of(each, span, Criticality.C1, 1.0, each.text[slice(*span)]) for span in each.rules]
        conflicts = []
        places: list[Place] = []
        for section, indices in draft.kept.items():
            if isinstance(section, DocumentSection):
                places += ((section, index) for index in indices)
            elif isinstance(section, ConflictSection):
                conflicts.append(tuple(side.fact(index) for side, index in section.sides))
                # A side is shown with its title or its speaker, so those are facts too, and travel in a packet.
                places += ((side, n) for side, index in section.sides for n in side.with_needs([index]) if n != index)
        facts += (section.fact(index) for section, index in dict.fromkeys(places))
        source_map = {fact.id: fact.source_refs for group in (*conflicts, facts) for fact in group}
        omissions, figures = tuple(self.omissions(draft)), self._figures(draft, len(source_map))
        if figures["over_budget_due_to_critical"]:
            over = f"protected text alone is over the budget of {self.budget}; the package takes {draft.tokens} tokens"
            fidelity = msgspec.structs.replace(fidelity, warnings=(*fidelity.warnings, over))
        return Package(
            text=draft.text,
            fits=draft.tokens <= self.budget,
            goal=self.request.goal,
            task=self.request.task,
            target_profile=self.engine.profile,
            immutable=tuple(fact for fact in facts if fact.criticality is Criticality.C0),
            facts=tuple(fact for fact in facts if fact.criticality is not Criticality.C0),
            conflicts=tuple(conflicts),
            procedure=draft.frame.procedure,
            next_action=draft.frame.next_action,
            success_conditions=self.request.success_conditions,
            stop_conditions=self.request.stop_conditions,
            handle=draft.handle if omissions else None,
            expandable=omissions,
            source_map=source_map,
            fidelity=fidelity,
            _original=self.original,
            _engine=self.engine,
            _inputs=(*self.request.own_texts().values(), *(each.text for each in self.request.sources)),
            _figures=figures,
        )

    def _figures(self, draft: _Draft, kept: int) -> dict[str, Any]:
        """The fields of the receipt, but for the two that need the input's tokens. `Package.receipt` adds those."""
        request, engine = self.request, self.engine
        units = dict.fromkeys((each.id for each in self.documents), 1)
        split = (each for each in draft.sections if not each.document.level.protected)
        units |= {each.document.id: max(1, len(each.scores)) for each in split}
        labels = [[each.kind, each.criticality, each.metadata] for each in request.sources]
        given = [msgspec.structs.replace(request, sources=()), engine.profile, self.repository.commits]
        state = [VERSION, self.original.digest, labels, self.budget, engine.tokenizer.name, engine.ranker.name]
        return {
            "version": VERSION,
            "policy": request.policy,
            "target_profile": engine.profile.name,
            "tokenizer": engine.tokenizer.name,
            "token_budget": self.budget,
            "source_units": sum(units[each.id] * len(each.ids) for each in self.documents),
            "cir_units": max(kept, sum(units.values()) - len(_merged(draft))),
            "kept_units": kept,
            "compiled_token_estimate": draft.tokens,
            "source_state_hash": hashlib.sha256(dump_json([*state, msgspec.to_builtins(given)])).hexdigest(),
            "over_budget_due_to_critical": draft.tokens > self.budget and draft.handle is not None,
        }


def _section(document: Document, spans: Sequence[Span]) -> DocumentSection:
    """A section with one unit of prose for each span. Every unit scores 1."""
    return DocumentSection(document, ProseReading(document.text, (Unit(*span) for span in spans)), [1.0] * len(spans))


def _merged(draft: _Draft) -> list[str]:
    """A source's id for each unit of it that was merged into another."""
    return [name for each in draft.sections for names in each.also_in.values() for name in names]
