"""The compile: a request in, a package out."""

from collections.abc import Sequence
from dataclasses import replace

from cogc.compiler import gate, layout, relevance
from cogc.compiler.classify import Document, classify
from cogc.compiler.draft import Draft, assemble
from cogc.compiler.fill import Blocks, Choice, fill
from cogc.compiler.handles import Original
from cogc.compiler.layout import Block, Frame
from cogc.compiler.package import Package
from cogc.compiler.plugins import Engine
from cogc.compiler.policies import apply_policy, check_policy
from cogc.compiler.profiles import Profile
from cogc.compiler.request import DEFAULT_POLICY, Request, matching_procedure
from cogc.compiler.scored import Scored
from cogc.compiler.sources import Criticality
from cogc.errors import StoreError
from cogc.readers.prose import ProseReading
from cogc.readers.units import Focus, Unit
from cogc.text.markers import quote
from cogc.text.sentences import sentences

# The frame competes with the facts, so each of its courtesies may take only this share of the budget.
_COURTESY = 0.05
_HOW_TO_EXPAND = 40


def compile_package(
    request: Request, profile: Profile, budget: int, engine: Engine, warnings: Sequence[str] = ()
) -> Package:
    check_policy(request.policy)
    original = Original(request.sources, "a compile")
    documents = classify(request.sources)
    try:
        draft = _fitted(request, documents, profile, budget, engine.keep(original), engine)
    except StoreError as error:
        warnings = [*warnings, f"nothing was left out, since it could not be stored: {error}"]
        draft = _raw(request, documents, profile)
    fidelity = gate.check(request, draft.text, quoted=draft.quoted, warnings=[*warnings, *draft.warnings])
    if not fidelity.passed:
        failure = "the gate failed on the compiled text, so this package holds the raw context"
        fidelity = gate.check(request, draft.text, quoted=draft.quoted, warnings=[*warnings, failure])
        draft = _raw(request, documents, profile)
    return assemble(draft, documents, fidelity, budget, original, engine)


def _fitted(
    request: Request, documents: Sequence[Document], profile: Profile, budget: int, handle: str, engine: Engine
) -> Draft:
    count = engine.tokenizer.count
    blocks = Blocks(handle, layout.label_names(request))
    protected = layout.protected_blocks(documents, blocks.ids)
    roomy = _COURTESY * budget >= _HOW_TO_EXPAND
    line = layout.expandable_line(handle, len(documents), roomy=roomy)
    frame = _frame(request, profile, budget, protected, line, engine)

    def draft(choice: Choice) -> Draft:
        unfinished = Draft(frame, "", handle, choice, scored, standing)
        absent, partial = unfinished.count_left_out(documents)
        closing = layout.expandable_line(handle, absent, roomy=roomy) if absent or partial else ""
        return replace(unfinished, text=frame.render([*protected, *blocks.of(choice)], closing))

    room = budget - count(frame.render(protected, line))
    scored = _scored(frame, documents, max(room, 0), engine)
    standing = _standing(documents)
    choice = fill(scored, standing, budget, lambda some: count(draft(some).text), blocks, engine.tokenizer)
    best = draft(choice)
    if count(best.text) <= budget:
        return best
    # The handle and the sources' ids are also in the package's fields, so they give way to protected text.
    leaner = {
        "the line with the handle": protected,
        "source labels or a handle": layout.protected_blocks(documents, blocks.ids, labelled=False),
    }
    for dropped, parts in leaner.items():
        if count(text := frame.render(parts)) <= budget:
            return replace(best, text=text, warnings=(f"the budget has no room for {dropped}; see the JSON form",))
    return best


def _frame(
    request: Request, profile: Profile, budget: int, protected: Sequence[Block], line: str, engine: Engine
) -> Frame:
    """The fullest frame that fits beside the protected text."""
    count = engine.tokenizer.count
    plain = Frame(request, profile)
    guided = replace(plain, procedure=matching_procedure(request.procedures, request.task, request.goal))
    restated = replace(guided, restates=0 < count(guided.restatement()) <= _COURTESY * budget)
    return next((frame for frame in (restated, guided) if count(frame.render(protected, line)) <= budget), plain)


def _scored(frame: Frame, documents: Sequence[Document], room: int, engine: Engine) -> list[Scored]:
    """The documents that compete for the room, with what each unit is worth."""
    request = frame.request
    replaced = set(frame.procedure.source_refs if frame.procedure else ())
    open_to_choice = [
        each
        for each in documents
        if not each.level.protected and each.level is not Criticality.C5 and not replaced.issuperset(each.ids)
    ]
    query = "\n".join(filter(None, (request.task, request.next_action, request.goal)))
    focus = Focus(query, max(room, 1), json_depth=engine.json_depth)
    scored = relevance.score(open_to_choice, focus, engine, everything=request.policy != DEFAULT_POLICY)
    if request.policy != DEFAULT_POLICY:
        facts = [each.fact(index) for each in scored for index in range(len(each.worths))]
        worths = iter(apply_policy(request.policy, request.task, facts))
        for each in scored:
            each.worths = [next(worths) for _ in each.worths]
    for each in scored:
        for index, unit in enumerate(each.reading.units if each.document.rules else ()):
            if any(start <= unit.start + 4 and unit.end <= end for start, end in each.document.rules):
                each.worths[index] = 0.0
    return scored


def _standing(documents: Sequence[Document]) -> list[Scored]:
    """The protected sentences, which others may repeat or contradict."""
    standing = []
    for each in documents:
        if spans := sentences(each.text) if each.level.protected else each.rules:
            standing.append(Scored(each, ProseReading(each.text, (Unit(*span) for span in spans)), [1.0] * len(spans)))
    return standing


def _raw(request: Request, documents: Sequence[Document], profile: Profile) -> Draft:
    """Everything, whatever the budget."""
    ids = layout.label_names(request)
    rest = [each for each in documents if not each.level.protected]
    blocks = [(layout.section_of(each), layout.excerpt(each, quote(each.text), ids)) for each in rest]
    frame = Frame(request, profile)
    whole = [Scored(each, ProseReading(each.text, [Unit(0, len(each.text))]), [0.0]) for each in rest]
    text = frame.render([*layout.protected_blocks(documents, ids), *blocks])
    return Draft(frame, text, None, Choice({each: [0] for each in whole}), whole)
