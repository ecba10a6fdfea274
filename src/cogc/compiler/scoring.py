"""Decides what a compile shows: a diff with its context, the matches for the task, or an overview."""

from collections.abc import Collection, Sequence

from cogc.compiler.overview import overview, project_name, subject_terms, with_note
from cogc.compiler.pack import Share, cut_oversized
from cogc.compiler.plugins import LEXICAL, Engine
from cogc.compiler.relevance.survey import Survey
from cogc.compiler.relevance.units import score_documents, score_units
from cogc.compiler.repository.calls import surroundings
from cogc.compiler.repository.codebase import Codebase
from cogc.compiler.repository.index import Repository
from cogc.compiler.repository.search import Search
from cogc.compiler.sections import DocumentSection, Scores, best_first
from cogc.compiler.shrink import unit_scores
from cogc.compiler.sources import Document
from cogc.readers.detect import read
from cogc.readers.diff import hunks_of
from cogc.readers.units import Focus
from cogc.text.bm25 import Index
from cogc.text.languages import language_of
from cogc.text.words import terms

# Beside a diff, the matches in other sources get this fraction of the budget.
_BESIDE_A_DIFF = 0.25
# The diff gets this fraction of the rest, if there is code around it to show.
_DIFF = 0.65
# Whether code matches the task is judged by this many of the best blocks.
_SAMPLED = 50
# A passage or block is a strong match if it has this many of the task's terms.
_STRONG = 2


def score(
    documents: Sequence[Document], focus: Focus, engine: Engine, repository: Repository, protected: Sequence[Document]
) -> Scores:
    """The candidate sections, and the shares of the budget. A diff in `protected` also brings in related code."""
    given = (each for each in (*protected, *documents) if _is_given(each, repository))
    diffs = {each.id: hunks for each in given if (hunks := hunks_of(each.text))}
    others = [each for each in documents if each.id not in diffs]
    codebase = Codebase(others, repository, focus.budget)
    if not diffs:
        if codebase.files:
            return _score_code(others, codebase, focus, engine)
        return _score_prose(others, codebase, focus, engine)
    sections = [_read_diff(each, focus, engine) for each in documents if each.id in diffs]
    if codebase.files and (search := Search(codebase, focus, engine)).names_something:
        rest = search.scores(others)
    else:
        beside = [each for each in others if _is_given(each, repository) or not codebase.files]
        rest = Scores(score_documents(beside, focus, engine))
    changes = best_first(sections)
    shares = [Share(best_first(rest.sections), _BESIDE_A_DIFF), Share(changes, _DIFF if codebase.files else 1.0)]
    shares += surroundings([hunk for hunks in diffs.values() for hunk in hunks], codebase)
    return Scores([*sections, *rest.sections], [*shares, Share(changes, 1.0)], rest.further)


def score_everything(documents: Sequence[Document], focus: Focus, engine: Engine, repository: Repository) -> Scores:
    """A section for every document and no shares, for a policy that chooses for itself."""
    codebase = Codebase(documents, repository, focus.budget)
    if codebase.files:
        return Search(codebase, focus, engine).scores(documents, everything=True)
    return Scores(score_documents(documents, focus, engine, everything=True))


def score_matches(documents: Sequence[Document], focus: Focus, engine: Engine) -> Scores:
    """Only what matches a query, however weakly. There are no sections if nothing does."""
    codebase = Codebase(documents, Repository(), focus.budget)
    if codebase.files and best_first((matches := Search(codebase, focus, engine).scores(documents)).sections):
        return matches
    found = Survey(documents, focus.query, engine.ranker)
    return Scores(score_units(found, focus, engine) if found.matched else [])


def _strength(subject: set[str], found: Sequence[Collection[str]]) -> float:
    """How well the best passage or block matches: 0 not at all, 1 or more strongly. `found` has each one's terms."""
    most = max((len(subject.intersection(each)) for each in found), default=0)
    return most / min(_STRONG, len(subject)) if most else 0.0


def _is_given(document: Document, repository: Repository) -> bool:
    """Whether a document was named, piped in or passed as text, as opposed to found in a folder."""
    path = document.source.metadata.get("path")
    return not isinstance(path, str) or path in repository.named


def _read_diff(document: Document, focus: Focus, engine: Engine) -> DocumentSection:
    # A hunk that would fill the diff's share is offered in parts.
    size = max(1, int(focus.budget * (1 - _DIFF)))
    query = " ".join(word for word in focus.query.split() if subject_terms(terms(word)))
    reading = read(document.text, Focus(query, size), reader="diff")
    cut_oversized(reading, size, engine.tokenizer)
    return DocumentSection(document, reading, unit_scores(reading, "", focus.budget, engine))


def _score_code(documents: Sequence[Document], codebase: Codebase, focus: Focus, engine: Engine) -> Scores:
    """The matches if they are strong, and else an overview, in which any weak matches get half of the budget.

    They are strong if the task names something, if the best block's name has a term of its subject, or if one block
    has several of those terms. If the task is a report of several lines, one term that few files have will do.
    """
    search = Search(codebase, focus, engine)
    matches = search.scores(documents)
    language = language_of(focus.query)
    asked = set(language.terms(search.clues.text)) - set(terms(project_name(documents)))
    subject = subject_terms(asked)
    best = best_first(matches.sections)[:_SAMPLED]
    texts = [" ".join([each.label, *map(each.show, each.with_needs([unit]))]) for each, unit in best]
    in_name, *in_blocks = Index([search.best_name, *texts], language).counts(asked)
    if search.names_something or subject.intersection(in_name) or (subject and engine.ranker is not LEXICAL):
        return matches
    found = {term for each in in_blocks for term in subject.intersection(each)}
    if search.clues.is_report and any(search.ranking.holders[term] <= _STRONG for term in found):
        return matches
    # `subject` omits words such as "help" or "commit", but one in the best block's name counts as a weak match.
    strength = max(_strength(subject, in_blocks), min(1, len(in_name)) / _STRONG)
    return matches if strength >= 1 else overview(documents, codebase, matches, strength, focus, engine)


def _score_prose(documents: Sequence[Document], codebase: Codebase, focus: Focus, engine: Engine) -> Scores:
    if not documents:
        return Scores([])
    found = Survey(documents, focus.query, engine.ranker)
    subject = subject_terms(found.query.terms)
    if len(documents) == 1 and subject <= set(terms(found.passages[0].title)):
        subject = set()
    strength = _strength(subject, found.matches.counts)
    has_match = strength > 0 or (bool(subject) and engine.ranker is not LEXICAL)
    matches = Scores(score_units(found, focus, engine) if has_match else [])
    are_notes = len(found.passages) == len(documents) and not any("path" in each.source.metadata for each in documents)
    best = found.passages[found.chances.index(max(found.chances))]
    is_titled = bool(subject.intersection(found.query.language.terms(f"{best.document.id} {best.title}")))
    # A chat or a list of short notes has no structure for an overview to show.
    has_shape = not (are_notes or any(each.turn for each in found.passages))
    if has_match and (strength >= 1 or is_titled or not has_shape or engine.ranker is not LEXICAL):
        return matches
    if has_shape:
        return overview(documents, codebase, matches, strength, focus, engine)
    everything = score_documents(documents, Focus("", focus.budget, json_depth=focus.json_depth), engine)
    return with_note(everything, (), focus) if focus.query else Scores(everything)
