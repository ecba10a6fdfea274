"""The parts that every front end plugs into the compiler."""

from dataclasses import dataclass

from cogc.compiler.rank import LEXICAL, Ranker
from cogc.core.handles import Keep, name_only
from cogc.core.tokens import Tokenizer


@dataclass(frozen=True)
class Engine:
    """How tokens are counted, how texts are ranked, where originals are kept, and how deep JSON is read."""

    tokenizer: Tokenizer
    ranker: Ranker = LEXICAL
    keep: Keep = name_only
    json_depth: int = 200
