"""What each unit is worth for the task: find the passages that matter, then the units that matter in them.

Both steps weigh plain signals, each from 0 to 1. A signal of 1 multiplies the worth by e to the power of its weight.
"""

from collections.abc import Sequence

from cogc.compiler.classify import Document
from cogc.compiler.plugins import Engine
from cogc.compiler.relevance.passages import split
from cogc.compiler.relevance.query import Query
from cogc.compiler.relevance.survey import survey
from cogc.compiler.relevance.units import score_units
from cogc.compiler.sections import DocumentSection
from cogc.readers.units import Focus


def score(
    documents: Sequence[Document], focus: Focus, engine: Engine, *, everything: bool = False
) -> list[DocumentSection]:
    """The documents that stand a chance, or all of them if asked, read and scored, in their own order."""
    if not documents:
        return []
    passages = [passage for document in documents for passage in split(document)]
    found = survey(passages, Query.of(focus.query), engine.ranker)
    return score_units(found, focus, engine, everything=everything)
