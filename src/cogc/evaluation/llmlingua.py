"""LLMLingua-2, a rival compressor that drops single words, for comparison in `cogc eval`."""

import functools
from collections.abc import Sequence
from typing import Any
from unittest import mock

import splintr

from cogc.errors import ModelError, require_extra
from cogc.text.tokens import Tokenizer

MODEL = "microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank"
# The compressor only aims at a size, so it is asked again with a lower target while its text is over the budget.
_MOST_TRIES = 6


@functools.cache
def load_compressor() -> Any:
    """The compressor. Its model is downloaded on first use."""
    llmlingua = require_extra("llmlingua", "llmlingua")
    # It counts with a vocabulary that tiktoken would download, and that cogc already has.
    with mock.patch("tiktoken.encoding_for_model", return_value=splintr.Tokenizer.from_pretrained("cl100k_base")):
        try:
            return llmlingua.PromptCompressor(MODEL, "cpu", {"trust_remote_code": False}, use_llmlingua2=True)
        except OSError as error:
            raise ModelError(f"cannot load {MODEL}: {error}") from error


def compressed(texts: Sequence[str], budget: int, tokenizer: Tokenizer) -> str:
    """The texts as one, within `budget` tokens. Empty if the compressor cannot get there."""
    target = budget
    for _ in range(_MOST_TRIES):
        if target < 1:
            break
        result = load_compressor().compress_prompt(list(texts), target_token=target, force_tokens=["\n", ".", "?"])
        text: str = result["compressed_prompt"]
        if (size := tokenizer.count(text)) <= budget:
            return text
        target = min(target - 1, int(0.97 * target * budget / size))
    return ""
