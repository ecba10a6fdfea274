"""`/cogc/compile`, `/cogc/shrink` and `/cogc/expand`."""

import json

import pytest
from support.agent import log, prose

import cogc
from cogc import engine


def post(proxy, name, body):
    response = proxy.call(f"/cogc/{name}", body)
    return response.status, json.loads(response.data)


def test_compile_gives_the_librarys_package_and_its_handle_expands(serve, provider):
    sources = [{"id": "notes", "text": " ".join(prose(n) for n in range(40))}, {"id": "log", "text": log(1, 200)}]
    request, proxy = {"task": "Find job 1007.", "token_budget": 300, "sources": sources}, serve(profile="qwen-4b")
    status, package = post(proxy, "compile", request)
    assert (status, package) == (200, cogc.compile_request(request, profile="qwen-4b").to_dict())
    assert post(proxy, "expand", {"handle": f"{package['handle']}/log"}) == (200, {"text": log(1, 200)})
    assert not provider.requests


def test_a_target_with_no_name_changes_the_proxys_profile(serve):
    request = {"sources": ["x"], "target": {"context_budget": 500}}
    expected = cogc.compile_request(request | {"target": {"name": "qwen-4b", "context_budget": 500}})
    assert post(serve(profile="qwen-4b"), "compile", request) == (200, expected.to_dict())


def test_shrink_then_expand_gives_back_any_text(serve, count):
    proxy, text = serve(), log(1, 400) + "\ncut \ud83d \0"
    _, shrunk = post(proxy, "shrink", {"text": text, "budget": 200})
    assert count(shrunk["text"]) <= 200 and post(proxy, "expand", {"handle": shrunk["handle"]})[1]["text"] == text
    assert "job 1002" in post(proxy, "expand", {"handle": shrunk["handle"], "lines": "3"})[1]["text"]
    assert post(proxy, "shrink", {"text": "short"})[1] == {
        "text": "short",
        "handle": None,
        "fits": True,
        "warnings": [],
    }


def test_each_spelling_of_a_tokenizer_does_not_load_it_again(serve, monkeypatch):
    proxy = serve()
    monkeypatch.setattr(engine, "bundled_tokenizer", None)
    assert post(proxy, "compile", {"sources": ["x"], "target": {"tokenizer": "O200K"}})[0] == 200


@pytest.mark.parametrize(
    ("name", "body", "status", "message"),
    [
        ("shrink", {"text": "x", "budjet": 5}, 400, "budjet"),
        ("shrink", {"text": "x", "store": "elsewhere"}, 400, "store"),
        ("shrink", {"text": "x", "budget": 0}, 400, "positive"),
        ("shrink", {"text": log(1), "budget": 1}, 422, "budget"),
        ("shrink", b'{"text": ', 400, "cut short"),
        ("shrink", b"\xff", 400, "UTF-8"),
        ("shrink", b"", 400, "empty"),
        ("compile", [], 400, "JSON object"),
        ("compile", {"sources": ["x"], "target": {"tokenizer": "own.json"}}, 400, "file on the server"),
        ("expand", {"handle": "0123abcd"}, 404, "check its spelling"),
        ("expand", None, 405, "POST"),
        ("squeeze", {}, 404, "/cogc/shrink"),
    ],
)
def test_bad_input_gets_a_status_and_a_clear_message(name, body, status, message, serve):
    found, reply = post(serve(), name, body)
    assert found == status and message in reply["error"]["message"]
