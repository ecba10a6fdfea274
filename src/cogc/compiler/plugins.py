"""The parts that every front end plugs into the compiler."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from cogc.compiler.handles import Keep, name_only
from cogc.compiler.profiles import DEFAULT_PROFILE, Profile
from cogc.text.bm25 import Index, rarities, scaled
from cogc.text.languages import language_of
from cogc.text.tokens import Tokenizer


class Ranker(Protocol):
    """Anything that scores texts against a query. `name` goes into the receipt's hash."""

    @property
    def name(self) -> str: ...

    def rank(self, query: str, texts: Sequence[str]) -> Sequence[float]:
        """A score for each text, from 0 (unrelated) to 1 (the best of these)."""


class LexicalRanker:
    name = "lexical"

    def rank(self, query: str, texts: Sequence[str]) -> list[float]:
        language = language_of(query, texts)
        if not (wanted := language.terms(query)):
            return [0.0] * len(texts)
        index = Index(texts, language)
        counts = index.counts(wanted)
        return scaled(index.scores(counts, rarities(counts)))


LEXICAL = LexicalRanker()


@dataclass(frozen=True)
class Engine:
    """What one call runs on: a tokenizer, a ranker, a way to store originals, a JSON depth limit and a profile."""

    tokenizer: Tokenizer
    ranker: Ranker = LEXICAL
    keep: Keep = name_only
    json_depth: int = 200
    profile: Profile = DEFAULT_PROFILE
