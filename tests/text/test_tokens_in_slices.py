import random

import pytest

from cogc.text import tokens

PIECES = ["\n", "\n", "\r\n", " ", "  ", "\t", "/", ".", "'s", "'", "word", "Word", "S", "7", "1234", "缓存", "é", "😀"]


@pytest.mark.parametrize("name", ["o200k", "cl100k", "qwen", "llama"])
def test_long_text_is_encoded_in_short_calls_that_add_up_exactly(name, monkeypatch):
    encoder, lengths = tokens.bundled_tokenizer(name).encoder, []

    class Watched:
        def encode_ordinary(self, text):
            lengths.append(len(text))
            return encoder.encode_ordinary(text)

    monkeypatch.setattr(tokens, "_SLICE", 1)
    text = "".join(random.Random(7).choices(PIECES, k=50_000))
    assert tokens._Vocabulary(name, Watched()).count(text) == len(encoder.encode_ordinary(text))
    assert max(lengths) < len(text) / 50
