"""The compile: a request in, a package out."""

from collections.abc import Sequence
from dataclasses import replace

from cogc.compiler import gate, layout
from cogc.compiler.classify import Document, classify
from cogc.compiler.draft import Draft, assemble
from cogc.compiler.handles import Original, name_only
from cogc.compiler.layout import Frame, PackageLayout
from cogc.compiler.pack import Kept, Section, pack, shortlist
from cogc.compiler.package import Package
from cogc.compiler.plugins import Engine
from cogc.compiler.policies import apply_policy, check_policy
from cogc.compiler.profiles import Profile
from cogc.compiler.repeats import settle
from cogc.compiler.repository.index import Repository
from cogc.compiler.request import DEFAULT_POLICY, Request, matching_procedure
from cogc.compiler.scoring import score, score_everything
from cogc.compiler.sections import Choice, ConflictSection, DocumentSection, Place, Scores
from cogc.compiler.sources import Criticality
from cogc.errors import StoreError
from cogc.readers.prose import ProseReading
from cogc.readers.units import Focus, Unit
from cogc.text.markers import quote
from cogc.text.sentences import sentences
from cogc.text.tokens import Tokenizer

# The frame competes with the facts, so each optional part of it may take only this share of the budget.
_EXTRA_SHARE = 0.05
# Saying the task twice may take less still: it helps only a reader who has far to go between the two.
_RESTATED_SHARE = 0.02
# The tokens that the closing line takes when it says how to ask for a part, and when it only counts what is left out.
_HOW_TO_EXPAND, _WHAT_TO_EXPAND = 40, 16
# One further file is listed for each so many tokens of the budget. Its line takes about 20.
_TOKENS_A_FURTHER_FILE = 350
# The shortlisted sentences are compared with each other, which is slow, so a package's list is a short one.
_SHORTLIST_DEPTH = 2
# A warning names this many files.
_MOST_NAMED = 5


def compile_package(
    request: Request,
    profile: Profile,
    budget: int,
    engine: Engine,
    warnings: Sequence[str] = (),
    repository: Repository | None = None,
) -> Package:
    repository = repository or Repository()
    engine = replace(engine, profile=profile)
    check_policy(request.policy)
    original = Original(request.sources, "a compile")
    documents = classify(request.sources)
    draft = _fitted(request, documents, profile, budget, name_only(original), engine, repository)
    try:
        # The store is needed only if something is left out. It gives a longer name if the usual one is taken.
        if any(draft.choice.count_left_out(documents)) and (name := engine.keep(original)) != draft.handle:
            draft = _fitted(request, documents, profile, budget, name, engine, repository)
    except StoreError as error:
        warnings = [*warnings, f"nothing was left out, since it could not be stored: {error}"]
        draft = _raw(request, documents, profile)
    warnings = [*warnings, *_named_but_absent(draft, documents, repository)]
    warnings += [
        f"{each.id} is empty" for each in request.sources if each.id in repository.named and not each.text.strip()
    ]
    fidelity = gate.check(request, draft.text, warnings=[*warnings, *draft.warnings])
    if not fidelity.passed:
        failure = "the gate failed on the compiled text, so this package holds the raw context"
        fidelity = gate.check(request, draft.text, warnings=[*warnings, failure])
        draft = _raw(request, documents, profile)
    return assemble(draft, documents, fidelity, budget, original, engine, repository)


def _named_but_absent(draft: Draft, documents: Sequence[Document], repository: Repository) -> list[str]:
    """A warning if nothing is shown of a file that the user named or piped in."""
    if not repository.named:
        return []
    spans = draft.choice.shown_spans(documents)
    absent = {str(each.source.metadata.get("path", each.source.id)): None for each in documents}
    for each in documents:
        if each.level.protected or each.source.id in spans:
            absent.pop(str(each.source.metadata.get("path", each.source.id)), None)
    if not (names := [name for name in absent if name in repository.named]):
        return []
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return [f"nothing of {', '.join(names[:_MOST_NAMED])}{more} is shown; raise --budget, or keep it with --protect"]


def _fitted(
    request: Request,
    documents: Sequence[Document],
    profile: Profile,
    budget: int,
    handle: str,
    engine: Engine,
    repository: Repository,
) -> Draft:
    tokenizer = engine.tokenizer
    extra = _EXTRA_SHARE * budget
    page = PackageLayout(
        Frame(request, profile), documents, handle, is_verbose=extra >= _HOW_TO_EXPAND, is_terse=extra < _WHAT_TO_EXPAND
    )
    page.frame = _fullest_frame(page, budget, tokenizer)
    free = max(budget - tokenizer.count(page.bare(page.frame)), 0)
    scores = _scored(page.frame, documents, free, engine, repository)
    sections, page.further, page.most_further = scores.sections, scores.further, free // _TOKENS_A_FURTHER_FILE
    page.heading = layout.OUTLINE if scores.is_overview else layout.FACTS
    protected = _protected_sentences(documents)
    offered = shortlist(sections, budget - tokenizer.count(page.render({})), _SHORTLIST_DEPTH)
    offered = _with_conflicts(offered, settle(offered, protected), page)
    in_order = scores.in_order()
    conflicts = [each for each in offered if isinstance(each, ConflictSection)]
    packed = pack([*conflicts, *in_order], page, budget, tokenizer, offered=offered, shares=scores.shares)
    scored = [each for each in in_order if isinstance(each, DocumentSection)]
    draft = Draft(page.frame, packed.text, handle, Choice.of(packed.kept), scored, protected)
    return draft if packed.tokens <= budget else _leaner(draft, page, budget, tokenizer)


def _fullest_frame(page: PackageLayout, budget: int, tokenizer: Tokenizer) -> Frame:
    """The frame with a matching procedure and a restated task, as far as they fit beside the protected text."""
    plain, request = page.frame, page.frame.request
    guided = replace(plain, procedure=matching_procedure(request.procedures, request.task, request.goal))
    restated = replace(guided, restates=0 < tokenizer.count(guided.restatement()) <= _RESTATED_SHARE * budget)
    return next((frame for frame in (restated, guided) if tokenizer.count(page.bare(frame)) <= budget), plain)


def _with_conflicts(offered: Kept, conflicts: Sequence[Sequence[Place]], page: PackageLayout) -> Kept:
    """A section for each conflict, then the offered units that are neither disputed nor folded into another."""
    listed: dict[Section, Sequence[int]] = {}
    for sides in conflicts:
        text = page.conflict(sides)
        listed[ConflictSection(sides, ProseReading(text, [Unit(0, len(text))]))] = [0]
    disputed = {place for sides in conflicts for place in sides}
    for each, indices in offered.items():
        listed[each] = [index for index in indices if each.scores[index] > 0 and (each, index) not in disputed]
    return listed


def _leaner(draft: Draft, page: PackageLayout, budget: int, tokenizer: Tokenizer) -> Draft:
    """Make room for protected text by dropping the handle, then the labels. Both are still in the package's fields."""
    options = {
        "the line with the handle": page.protected,
        "source labels or a handle": layout.protected_blocks(page.documents, page.ids, labelled=False),
    }
    for dropped, blocks in options.items():
        if tokenizer.count(text := page.frame.render(blocks)) <= budget:
            return replace(draft, text=text, warnings=(f"the budget has no room for {dropped}; see the JSON form",))
    return draft


def _scored(frame: Frame, documents: Sequence[Document], free: int, engine: Engine, repository: Repository) -> Scores:
    """The documents that compete for the budget, with a score for each unit."""
    request = frame.request
    replaced = set(frame.procedure.source_refs if frame.procedure else ())
    open_to_choice = [
        each
        for each in documents
        if not each.level.protected and each.level is not Criticality.C5 and not replaced.issuperset(each.ids)
    ]
    query = "\n".join(filter(None, (request.task, request.next_action, request.goal)))
    focus = Focus(query, max(free, 1), json_depth=engine.json_depth)
    if request.policy == DEFAULT_POLICY:
        scores = score(open_to_choice, focus, engine, repository, [each for each in documents if each.level.protected])
    else:
        scores = score_everything(open_to_choice, focus, engine, repository)
        facts = [each.fact(index) for each in scores.sections for index in range(len(each.scores))]
        revised = iter(apply_policy(request.policy, request.task, facts))
        for each in scores.sections:
            each.scores = [next(revised) for _ in each.scores]
    # A rule is shown with the protected text, so not again here.
    for each in (each for each in scores.sections if each.document.rules):
        for index, unit in enumerate(each.reading.units):
            if any(start <= unit.start + 4 and unit.end <= end for start, end in each.document.rules):
                each.scores[index] = 0.0
    return scores


def _protected_sentences(documents: Sequence[Document]) -> list[DocumentSection]:
    """The protected sentences, which others may repeat or contradict."""
    standing = []
    for each in documents:
        if spans := sentences(each.text) if each.level.protected else each.rules:
            standing.append(
                DocumentSection(each, ProseReading(each.text, (Unit(*span) for span in spans)), [1.0] * len(spans))
            )
    return standing


def _raw(request: Request, documents: Sequence[Document], profile: Profile) -> Draft:
    """Everything, whatever the budget."""
    ids = layout.label_names(request)
    rest = [each for each in documents if not each.level.protected]
    blocks = [(layout.heading_of(each), layout.excerpt(each, quote(each.text), ids)) for each in rest]
    frame = Frame(request, profile)
    whole = [DocumentSection(each, ProseReading(each.text, [Unit(0, len(each.text))]), [0.0]) for each in rest]
    text = frame.render([*layout.protected_blocks(documents, ids), *blocks])
    return Draft(frame, text, None, Choice({each: [0] for each in whole}), whole)
