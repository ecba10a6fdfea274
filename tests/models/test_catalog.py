import pytest

from cogc.compiler.profiles import BUILT_IN, DEFAULT_PROFILE
from cogc.engine import resolve_tokenizer
from cogc.errors import InputError
from cogc.models import catalog
from cogc.models.cache import Prices, PromptCache, find_cache, request_marker
from cogc.models.catalog import UNKNOWN_MODEL, find_model


@pytest.mark.parametrize(
    "name",
    [
        "claude-opus-4-5-20251101",
        "anthropic/claude-opus-4.5",
        "us.anthropic.claude-opus-4-5-20251101-v1:0",
        "claude-opus-4-5@20251101",
        "Claude-Opus-4-5[1m]",
    ],
)
def test_a_model_is_found_under_each_hosts_spelling(name):
    facts = find_model(name)
    assert (facts.input, facts.rate, facts.cache_minimum, facts.cache_seconds) == (5, 1.2, 4096, 300)


def test_a_new_model_of_a_known_family_has_its_rate_and_no_price():
    facts = find_model("claude-opus-9")
    assert facts.rate == BUILT_IN["claude"].safety_factor and facts.dollars(1000) is None


def test_prices_and_windows_come_from_the_library():
    opus, flash = find_model("claude-opus-5-6"), find_model("deepseek/deepseek-v4-flash")
    assert (opus.input, opus.output, opus.cache_read, opus.window) == (4, 20, 0.05, 1_000_000)
    assert (flash.cache_read, flash.cache_write, flash.needs_thinking) == (0.02, 1, True)
    assert find_model("gpt-5").window == 272_000


@pytest.mark.parametrize("name", ["deepseek-r1:8b", "DeepSeek-R1-Distill-Qwen-7B", "openai/gpt-oss-20b"])
def test_a_model_that_anyone_serves_gets_neither_its_makers_price_nor_its_window(name):
    assert (find_model(name).input, find_model(name).window) == (None, None)


def test_openais_cache_looks_back_and_lasts_as_long_as_the_request_asks():
    model, part = find_model("gpt-6.2-sol"), {"type": "input_text", "text": "Go."}
    assert find_cache(model, [], None) == PromptCache(Prices(0.05, 1.25), 1800, look_back=20)
    marked = [{"role": "user", "content": [part | {"prompt_cache_breakpoint": {"mode": "explicit", "ttl": "12h"}}]}]
    asked = request_marker({"prompt_cache_options": {"ttl": "12h"}})
    lasting = PromptCache(Prices(0.05, 2.5), 43_200, look_back=20)
    assert find_cache(model, marked, None) == find_cache(model, [], None, asked) == lasting


def test_an_unknown_model_has_no_facts():
    assert find_model("m") == UNKNOWN_MODEL


@pytest.mark.parametrize(
    ("name", "tokenizer"),
    [
        ("qwen3:8b", "qwen"),
        ("/models/gemma-3-4b-it-Q4_K_M.gguf", "gemma3"),
        ("DeepSeek-R1-Distill-Qwen-7B", "qwen"),
        ("ollama/qwen3:8b", "qwen"),
        ("claude-sonnet-5", "o200k x1.4"),
    ],
)
def test_the_name_chooses_the_tokenizer(name, tokenizer):
    assert resolve_tokenizer(None, DEFAULT_PROFILE, find_model(name)).name == tokenizer


def test_a_long_prompt_pays_the_higher_price():
    facts = find_model("gpt-6-sol")
    assert facts.dollars(100_000, 1000, prompt_tokens=100_000) == pytest.approx(0.21)
    assert facts.dollars(300_000, 1000, prompt_tokens=300_000) == pytest.approx(1.215)


def test_the_users_rows_override_single_fields():
    facts = find_model("claude-opus-5", {"claude-*": {"input": 4}, "other": {"input": 9}})
    assert (facts.input, facts.output) == (4, 25)
    assert find_model("gpt-5", {"gpt-5": {"reserved_for_reply": 32_000}}).window == 368_000
    with pytest.raises(InputError, match=r'models\."m".*`price`'):
        find_model("other", {"m": {"price": 1}})


def test_every_built_in_row_is_valid():
    assert len(catalog.check_rows(catalog._built_in())) > 20
