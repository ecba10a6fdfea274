import pytest
from support.provider import OVERFLOW, Provider, Raw, Say

import cogc
from cogc.engine import resolve_model
from cogc.errors import InputError, ModelError, OverflowedError
from cogc.models import transport
from cogc.models.chat import Reply, Usage
from cogc.models.transport import is_overflow
from cogc.settings import approve, load_settings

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
    approve(project / "cogc.toml")
    with pytest.raises(InputError, match="MY_KEY"):
        resolve_model(None, load_settings())
    monkeypatch.setenv("MY_KEY", "sk-secret\n")
    resolve_model("other", load_settings()).chat(HELLO)
    assert provider.requests[0].headers["authorization"] == "Bearer sk-secret"
    assert provider.requests[0].body["model"] == "other"


def test_a_model_that_refuses_a_forced_tool_is_offered_it_from_then_on(provider):
    refusal = Raw(400, {"error": {"message": 'tool_choice: type "any" is not supported for this model.'}})
    provider.default = lambda request: refusal if "tool_choice" in request.body else Say('{"n": 1}')
    model, chat = provider.model(api="anthropic"), [{"role": "user", "content": "Count."}]
    assert [model.chat(chat, schema={"type": "object"}).json() for _ in range(2)] == [{"n": 1}] * 2
    assert len(provider.requests) == 3


@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
def test_a_reply_limit_in_the_options_is_the_least_that_a_call_gets(name, provider):
    model = provider.model(options={name: 8000})
    for limit in (None, 500, 9000):
        model.chat([{"role": "user", "content": "Count."}], max_tokens=limit)
    limits = [{key: value for key, value in each.body.items() if key.startswith("max_")} for each in provider.requests]
    assert limits == [{name: 8000}, {name: 8000}, {name: 9000}]


def test_a_model_that_thinks_past_the_limit_is_asked_again_with_room(provider):
    provider.script(Say("", cut_off=True, usage=(10, 500)), Say("{}", usage=(10, 900)))
    reply = provider.model().chat([{"role": "user", "content": "Count."}], schema={"type": "object"}, max_tokens=500)
    assert (reply.json(), reply.usage.output_tokens, provider.requests[1].body["max_tokens"]) == ({}, 1400, 8500)


@pytest.mark.parametrize(
    ("said", "is_too_long"),
    [
        ("This model's maximum prompt length is 3000 but the request contains 4000 tokens.", True),
        ("Please reduce the length of the messages or completion.", True),
        ("Your request exceeded model token limit: 3000", True),
        ("prompt token count of 4000 exceeds the limit of 3000", True),
        ("Range of input length should be [1, 3000]", True),
        ("Input is too long for requested model.", True),
        ("Invalid 'tools[0].name': string too long.", False),
        ("max_tokens: 9000 > 8192, which is the maximum allowed number of output tokens", False),
    ],
)
def test_an_overflow_is_known_by_any_servers_wording(said, is_too_long):
    assert is_overflow(400, said) == is_too_long
