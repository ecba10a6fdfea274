"""The score of each unit for the task: find the passages that matter, then the units that matter in them."""

from collections.abc import Sequence

from cogc.compiler.classify import Document
from cogc.compiler.plugins import Engine
from cogc.compiler.relevance.passages import split
from cogc.compiler.relevance.survey import Survey, survey
from cogc.compiler.relevance.units import score_units
from cogc.compiler.sections import DocumentSection
from cogc.readers.units import Focus


def score(
    documents: Sequence[Document], focus: Focus, engine: Engine, *, everything: bool = False
) -> list[DocumentSection]:
    """The documents that stand a chance, or all of them if asked, read and scored, in the order to show them in."""
    if not documents:
        return []
    return score_surveyed(survey(split(documents), focus.query, engine.ranker), focus, engine, everything=everything)


def score_surveyed(found: Survey, focus: Focus, engine: Engine, *, everything: bool = False) -> list[DocumentSection]:
    """The same, once the passages have been surveyed."""
    sections = score_units(found, focus, engine, everything=everything)
    chained = found.chains.in_order(found.direct, found.chances) if engine.profile.layout == "chain" else []
    ids = dict.fromkeys(found.passages[number].document.source.id for number in chained)
    places = {name: place for place, name in enumerate(ids)}
    return sorted(sections, key=lambda each: places.get(each.document.source.id, len(places)))
