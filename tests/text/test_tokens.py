import pytest


# The counts are those of tiktoken's o200k_base. They are written out because it downloads its vocabulary.
@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It's 3.14159, isn't it? THEY'RE here.", 15),
        ("我们用redis做缓存，超时设为30秒。", 13),
        ("👩\u200d👩\u200d👧 naïve café", 11),
        ("\tdef f(x):\r\n\r\n        return x**2   \n", 10),
        ("2026-03-14T02:11:09Z \x1b[31mERROR\x1b[0m /a/b.py:12", 29),
        ("<|endoftext|> is plain text", 10),
        ("a\ud800b", 3),
        ("नमस्ते दुनिया مرحبا", 7),
        ("=" * 999 + " " * 500 + "7" * 40, 36),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_counts_agree_with_tiktoken(count, text, tokens):
    assert count(text) == tokens
