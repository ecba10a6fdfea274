import os
import sys

import pytest
from support.embedder import write_model
from support.remembering import texts

import cogc
from cogc.errors import MissingExtraError
from cogc.models import semantic
from cogc.models.semantic import Embedder, SemanticRanker

SUBJECTS = ["vegan meals dinner restaurant", "window seats flight", "quiet hotel rooms"]


@pytest.fixture
def model(tmp_path, monkeypatch):
    folder = write_model(tmp_path / "model", SUBJECTS)
    monkeypatch.setenv("COGC_EMBEDDING_MODEL", str(folder))
    monkeypatch.setenv("COGC_RANKER", "semantic")
    return folder


def vectors_in(store):
    with store.transaction() as db:
        return db.rows("SELECT COUNT(*) FROM vectors")[0][0]


def test_recall_finds_by_meaning_and_caches_by_content(model, any_store, monkeypatch):
    memory = cogc.Memory("ada", store=any_store)
    vegan, _ = memory.remember("Vegan meals."), memory.remember("Window seats.")
    assert cogc.Memory("ada", store=any_store, ranker="lexical").search("dinner") == ()
    assert memory.search("dinner") == (vegan,)
    assert vectors_in(any_store) == 2
    semantic.load_embedder.cache_clear()
    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, text: embedded.append(text) or embed(self, text))
    assert texts(memory.recall("flight").entries)[0] == "Window seats."
    assert embedded == ["flight"]
    memory.forget(vegan.id)
    assert vectors_in(any_store) == 1


def test_compile_ranks_by_meaning_and_writes_nothing_without_a_store(model, store):
    def shown(task, **options):
        text = cogc.compile(sources, task=task, budget=100, **options).text
        return text.count("Vegan"), text.count("Window")

    sources = [f"{subject} {n}." for subject in ("Vegan meals vegan", "Window seats window") for n in range(20)]
    assert shown("dinner", ranker="lexical") == shown("flight", ranker="lexical")
    assert shown("dinner")[0] > shown("dinner")[1]
    assert shown("flight")[0] < shown("flight")[1]
    assert vectors_in(store) == 0


def test_text_that_the_model_cannot_read_is_ranked_by_its_words(model):
    ranker = SemanticRanker(str(model))
    assert ranker.rank("缓存", ["我们用redis做缓存", "天气很好", "Vegan meals."]) == [1, 0, 0]
    assert ranker.rank("dinner", ["晚饭的 dinner", "天气很好", "", "\ud800", "flight " * 9000]) == [1, 0, 0, 0, 0]
    assert ranker.rank("dinner", []) == []


def test_a_wrong_folder_a_broken_file_and_a_missing_extra_say_what_to_do(model, monkeypatch):
    with pytest.raises(cogc.InputError, match=r"model\.onnx and tokenizer\.json"):
        SemanticRanker(str(model / "absent")).rank("a", ["b"])
    (model / "model.onnx").write_text("not a model")
    with pytest.raises(cogc.ModelError, match="cannot load"):
        SemanticRanker(str(model)).rank("a", ["b"])
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingExtraError, match=r"\.\[semantic\]"):
        SemanticRanker(str(model)).rank("a", ["b"])


@pytest.mark.skipif(not os.environ.get("COGC_TEST_EMBEDDINGS"), reason="set COGC_TEST_EMBEDDINGS to a real model")
def test_a_real_model():
    ranker = SemanticRanker(os.environ["COGC_TEST_EMBEDDINGS"])
    scores = ranker.rank("Where should we have dinner?", ["I am a vegetarian.", "Indent with tabs."])
    assert scores[0] == 1 > 0.2 > scores[1]
