import pytest
from support.provider import OVERFLOW, Provider, Raw, Say

import cogc
from cogc.engine import resolve_model
from cogc.errors import InputError, ModelError, OverflowedError
from cogc.models import transport
from cogc.models.chat import Reply, Usage
from cogc.settings import load_settings

HELLO = [{"role": "user", "content": "hello there"}]
TOOL = {"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}
both = pytest.mark.parametrize("api", ["openai", "anthropic"])


@pytest.fixture
def waits(monkeypatch):
    seen = []
    monkeypatch.setattr(transport.time, "sleep", seen.append)
    return seen


@both
def test_reply_has_text_usage_and_finish_reason(provider, api):
    provider.script(Say("hi", cut_off=True, usage=(7, 3)))
    reply = provider.model(api=api, options={"temperature": 0}).chat(HELLO, max_tokens=3)
    assert reply == Reply("hi", (), "length", Usage(7, 3))
    assert provider.requests[0].body.items() >= {"model": "mock", "temperature": 0, "max_tokens": 3}.items()


def test_tool_round_trip_is_translated_for_anthropic(provider):
    provider.script(Say(calls=[("look", {"at": 1}), ("look", {"at": 2})]))
    model, opening = provider.model(api="anthropic"), [{"role": "system", "content": "Be brief."}, *HELLO]
    reply = model.chat(opening, tools=[TOOL])
    results = [{"role": "tool", "tool_call_id": call.id, "content": "seen"} for call in reply.tool_calls]
    model.chat([*opening, reply.message, *results], tools=[TOOL])
    body = provider.requests[1].body
    assert reply.finish_reason == "tool_calls"
    assert body["system"] == [{"type": "text", "text": "Be brief."}]
    assert [[block["type"] for block in turn["content"]] for turn in body["messages"]] == [
        ["text"],
        ["tool_use", "tool_use"],
        ["tool_result", "tool_result"],
    ]
    assert body["messages"][1]["content"][1]["input"] == {"at": 2}


@pytest.mark.parametrize(
    ("api", "step"), [("openai", "```json\n[1]\n```"), ("anthropic", Say(calls=[("give_reply", {"reply": [1]})]))]
)
def test_schema_reply(provider, api, step):
    provider.script(step)
    reply = provider.model(api=api).chat(HELLO, schema={"type": "array"})
    assert (reply.json(), reply.tool_calls, reply.finish_reason) == ([1], (), "stop")
    assert "{'type': 'array'}" in str(provider.requests[0].body)


def test_retries_honour_retry_after_and_end(provider, waits):
    provider.script(Raw(429, headers={"Retry-After": "7"}), Raw(0), "late", *[Raw(503)] * 3)
    assert provider.model().chat(HELLO).text == "late"
    assert waits == [7, 1]
    with pytest.raises(ModelError, match="503"):
        provider.model().chat(HELLO)
    assert len(provider.requests) == 6


@pytest.mark.parametrize(
    ("step", "kind", "words"),
    [
        (Raw(429, headers={"Retry-After": "3600"}), ModelError, "3600"),
        (Raw(401, {"error": "bad key sk-secret"}), ModelError, "api_key_env"),
        (Raw(200, b"<html>sk-secret"), ModelError, "JSON"),
        (Raw(200, {"choices": []}), ModelError, "no chat reply"),
        (OVERFLOW, OverflowedError, "lower the budget"),
    ],
)
def test_failures_are_explained_at_once_without_the_key(provider, step, kind, words):
    provider.script(step)
    model = provider.model(api_key="sk-secret")
    with pytest.raises(kind, match=words) as caught:
        model.chat(HELLO)
    assert "sk-secret" not in f"{caught.value} {model!r} {vars(model)}"
    assert len(provider.requests) == 1


def test_time_out(provider):
    provider.script(Say("slow", delay=5))
    with pytest.raises(ModelError, match="timeout"):
        provider.model(timeout=0.05).chat(HELLO)


def test_redirect_is_not_followed(provider):
    with Provider() as other, pytest.raises(ModelError, match="redirects"):
        provider.script(Raw(302, headers={"Location": other.url}))
        provider.model(api_key="sk-secret").chat(HELLO)


@pytest.mark.parametrize(
    ("path", "reached"),
    [("", "/v1/chat/completions"), ("/x/v2/", "/x/v2/chat/completions"), ("/v1/messages", "/v1/messages")],
)
def test_base_url_forms_and_no_key_unless_named(provider, monkeypatch, path, reached):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    cogc.ChatModel("m", base_url=provider.origin + path).chat(HELLO)
    assert provider.requests[0].path == reached
    assert "sk-secret" not in str(provider.requests[0].headers)


@pytest.mark.parametrize("url", ["", "localhost:8080", "http://", "http://localhost:port", "http://me:pw@localhost"])
def test_bad_base_url(url):
    with pytest.raises(InputError, match="base URL") as caught:
        cogc.ChatModel("m", base_url=url)
    assert "pw" not in str(caught.value)


def test_model_from_settings(provider, project, monkeypatch):
    with pytest.raises(InputError, match="no model"):
        resolve_model(None, load_settings())
    (project / "cogc.toml").write_text(f'[model]\nname = "m"\nbase_url = "{provider.url}"\napi_key_env = "MY_KEY"')
    with pytest.raises(InputError, match="MY_KEY"):
        resolve_model(None, load_settings())
    monkeypatch.setenv("MY_KEY", "sk-secret\n")
    resolve_model("other", load_settings()).chat(HELLO)
    assert provider.requests[0].headers["authorization"] == "Bearer sk-secret"
    assert provider.requests[0].body["model"] == "other"
