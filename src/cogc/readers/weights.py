"""What the readers of structured text agree on: which parts a query touches, and which files nobody wrote."""

import math
import re
from collections.abc import Sequence

from cogc.core.words import terms

# The selector ranks by worth per token, so a part that must be kept whole is weighed by its length. At this much a
# character, a part that the query is all about goes before an outline's signatures, however long it is.
TOUCHED = 0.005
# A query can be a whole task. Each term costs a pass over the text, and the longest terms say most.
_MOST_TERMS = 48

_MACHINE_MADE = re.compile(
    r"""(?:^|/)(?:node_modules|vendor|third_party|dist|generated|__generated__|__pycache__|__snapshots__|site-packages
                 |\.git|\.venv|\.tox)/
      | (?:[.-]lock(?:b|file|\.json|\.yaml)?|shrinkwrap\.json|go\.sum|\.min\.(?:js|css)|\.map|\.snap|\.pyc|\.svg
          |\.pb\.(?:go|cc|h)|_pb2(?:_grpc)?\.pyi?|[._]generated\.\w+|\.g\.dart|Package\.resolved)$""",
    re.VERBOSE,
)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def machine_made(path: str) -> bool:
    """Whether a path is a lock file, generated or vendored."""
    return _MACHINE_MADE.search(path) is not None


def touched(query: str, texts: Sequence[str]) -> list[float]:
    """For each text, from 0 to 1: how much of the query it holds, counting most the terms that few others hold."""
    wanted = sorted(set(terms(query)), key=lambda term: (-len(term), term))[:_MOST_TERMS]
    scores = [0.0] * len(texts)
    if not wanted or not texts:
        return scores
    lowered = [text.lower() for text in texts]
    rarest, possible = math.log(1 + len(texts)), 0.0
    for term in wanted:
        # The stem of "retry" is "retri".
        prefix = term.removesuffix("i") if len(term) > 3 else term
        holders = [n for n, text in enumerate(lowered) if prefix in text]
        rarity = math.log((1 + len(texts)) / max(1, len(holders)))
        possible += rarity
        for n in holders:
            scores[n] += rarity
    best = max(scores)
    # The best of poor matches is still poor.
    return [(score / best) ** 2 * math.sqrt(best / max(possible, rarest)) for score in scores] if best else scores
