import importlib
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.provider import Say

from cogc.errors import MissingExtraError
from cogc.integrations.translation import Fitter

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("module", "needed", "extra"),
    [
        ("langchain", "langchain.agents.middleware", "langchain"),
        ("openai_agents", "agents", "openai-agents"),
        ("pydantic_ai", "pydantic_ai.capabilities", "pydantic-ai"),
    ],
)
def test_a_missing_extra_names_its_install_command(module, needed, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, needed, None)
    monkeypatch.delitem(sys.modules, f"cogc.integrations.{module}", raising=False)
    with pytest.raises(MissingExtraError, match=rf"pip install '\.\[{extra}\]'"):
        importlib.import_module(f"cogc.integrations.{module}")


@pytest.mark.parametrize("name", ["with_langchain", "with_openai_agents", "with_pydantic_ai", "with_worker"])
def test_an_example_runs(name, provider, monkeypatch, capsys):
    for variable, value in (("COGC_MODEL_NAME", "mock"), ("COGC_MODEL_BASE_URL", provider.url)):
        monkeypatch.setenv(variable, value)
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    provider.script(Say(calls=[("build_log", {})]), "The disk was full.")
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert "The disk was full." in capsys.readouterr().out
    assert "No space left on device" in provider.requests[-1].text and "[cogc: " in provider.requests[-1].text


def test_each_request_is_counted_for_its_own_model(caplog):
    fitter, history = Fitter({"budget": 1200}), [{"role": "system", "content": "word " * 1000}]
    # Claude counts 1.4 tokens for each of the default tokenizer's.
    for model, fits in ((None, True), ("claude-opus-5", False), (SimpleNamespace(model_name="claude-opus-5"), False)):
        caplog.clear()
        fitter.fit(model, [*history, {"role": "user", "content": "Go."}], None, [], "chat")
        assert bool(caplog.text) != fits
