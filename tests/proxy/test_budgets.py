"""Where the budget comes from, and what happens when upstream disagrees with it."""

import json

import pytest
from support.agent import FORMATS, Agent
from support.provider import OVERFLOW, Raw, Say

from cogc.proxy import budgets
from cogc.proxy.budgets import budget_after, room_in

HELLO = Agent().user("Hello.")


def budget_of(proxy, **fields):
    return int(proxy.send(HELLO, **fields).headers["X-Cogc-Budget"])


@pytest.mark.parametrize(
    "listings",
    [
        {"/props": {"default_generation_settings": {"n_ctx": 8000}}},
        {"/v1/models": {"data": [{"id": "mock", "meta": {"n_ctx": 8000, "n_ctx_train": 32768}}]}},
        {"/v1/models": {"data": [{"id": "other", "max_model_len": 99}, {"id": "mock", "max_model_len": 8000}]}},
        {"/v1/models": {"data": [{"id": "mock", "max_input_tokens": 8000, "max_tokens": 64}]}},
        {"/api/ps": {"models": [{"name": "mock:latest", "context_length": 8000}]}, "/props": b"<html>"},
        {"/api/v0/models": {"data": [7, {"id": "mock", "max_context_length": 32768, "loaded_context_length": 8000}]}},
    ],
)
def test_the_budget_is_the_reported_window_less_room_for_the_reply(listings, serve, provider):
    provider.listings = listings
    proxy = serve(profile="qwen-4b")
    assert [budget_of(proxy, max_tokens=limit) for limit in (None, 1, 3000, 32_000)] == [5520, 6440, 4600, 5520]


def test_a_given_budget_outranks_the_window_and_a_profile_stands_in_for_one(serve, provider):
    assert (budget_of(serve(profile="qwen-9b")), budget_of(serve())) == (8192, 103_040)
    provider.listings = {"/props": {"default_generation_settings": {"n_ctx": 8000}}}
    assert budget_of(serve(budget=20_000)) == 20_000


def test_a_window_is_found_once_the_model_is_loaded_and_kept_when_it_is_unloaded(serve, provider, monkeypatch):
    monkeypatch.setattr(budgets, "_UNKNOWN_SECONDS", 0)
    monkeypatch.setattr(budgets, "_KNOWN_SECONDS", 0)
    proxy, found = serve(), []
    for models in ([], [{"name": "mock", "context_length": 8000}], []):
        provider.listings = {"/api/ps": {"models": models}}
        found.append(budget_of(proxy))
    assert found == [103_040, 5520, 5520]


@pytest.mark.parametrize(
    "refusal",
    [
        '{"message":"request (12000 tokens) exceeds the available context size","n_prompt_tokens":12000,"n_ctx":8000}',
        "This model's maximum context length is 8000 tokens. However, your messages resulted in 12000 tokens.",
        "maximum context length is 8000 tokens. However, you requested 13000 tokens (12000 in the messages, 1000 in",
        "prompt is too long: 12000 tokens > 8000 maximum",
        "input length and `max_tokens` exceed context limit: 12000 + 1000 \\u003e 8000, decrease input length",
    ],
)
def test_a_refusals_own_figures_set_the_next_budget(refusal):
    # Upstream counts twice what cogc does.
    assert budget_after(refusal, 6000, 1000) == room_in(8000, 1000) // 2


@pytest.mark.parametrize("format", FORMATS)
def test_an_overflow_is_refitted_and_later_turns_are_not_refused(format, serve, provider, count, stats):
    provider.strict, provider.default = True, lambda request: OVERFLOW if count(request.text) > 3000 else "ok"
    proxy, agent = serve(budget=50_000), Agent(format=format).user("Go.")
    responses = [proxy.send(agent.work(1, 30), stream=True) for _ in range(20)]
    assert {response.status for response in responses} == {200} and len(provider.requests) == 21
    assert sum("as too long" in response.headers.get("X-Cogc-Warning", "") for response in responses) == 1
    assert stats()[0]["retries"] == 1


@pytest.mark.parametrize(
    ("options", "rounds", "attempts"), [({}, 12, 2), ({}, 0, 1), ({"shadow": True}, 12, 1)], ids=str
)
def test_a_refusal_is_retried_at_most_once_and_then_relayed(options, rounds, attempts, serve, provider):
    provider.default = OVERFLOW
    proxy = serve(budget=50_000, **options)
    response = proxy.send(Agent().user("Go.").work(rounds, 30))
    assert (response.status, len(provider.requests)) == (400, attempts) and b"too many tokens" in response.data
    assert budget_of(proxy) == 50_000


TOO_LONG = {"code": "context_length_exceeded", "message": "Your input exceeds the context window of this model."}


@pytest.mark.parametrize(
    ("event", "is_heeded"),
    [
        ({"type": "error"} | TOO_LONG, True),
        ({"type": "response.failed", "response": {"error": TOO_LONG, "usage": None}}, True),
        ({"error": TOO_LONG}, True),
        ({"type": "error", "error": {"type": "overloaded_error"}}, False),
        ({"type": "response.completed", "response": {"error": None, "output": [{"error": TOO_LONG}]}}, False),
    ],
)
def test_after_an_overflow_inside_a_stream_the_clients_next_try_is_smaller(event, is_heeded, serve, provider):
    stream = f"data: {json.dumps(event)}\n\n".encode()
    provider.script(Raw(200, iter([stream]), {"Content-Type": "text/event-stream"}))
    proxy, agent = serve(budget=50_000), Agent(format="responses").user("Go.").work(12, 30)
    assert proxy.send(agent, stream=True).data == stream
    proxy.send(agent, stream=True)
    first, second = (len(request.data) for request in provider.requests)
    assert (second < first) == is_heeded and budget_of(proxy) == 50_000


def test_what_cannot_fit_goes_out_whole_and_says_why(serve, provider):
    agent = Agent().user("word " * 2000)
    response = serve(budget=500).send(agent)
    assert provider.requests[0].messages == agent.history and response.headers["X-Cogc-Fits"] == "false"
    assert "cannot shrink further" in response.headers["X-Cogc-Warning"]


@pytest.mark.parametrize("stream", [False, True])
def test_an_upstream_that_reads_less_than_it_was_sent_is_reported(stream, serve, provider, caplog, stats):
    provider.listings = {"/v1/models": {"data": [{"id": "mock", "context_length": 128_000}]}}
    provider.script(Say("ok", usage=(8500, 1)), Say("ok", usage=(4096, 1)))
    proxy, agent = serve(), Agent().user("word " * 9000)
    warnings = [proxy.send(agent, stream=stream).headers.get("X-Cogc-Warning", "") for _ in range(2)]
    assert ["truncating" in warning for warning in warnings] == [False, not stream]
    assert stats()[0]["truncated"] == caplog.text.count("counted 4,096 tokens of about 9,0") == 1


def test_a_long_reply_does_not_trigger_a_checkpoint(serve, provider):
    provider.listings = {"/props": {"default_generation_settings": {"n_ctx": 100_000}}}
    provider.default = Say("ok", usage=(20_000, 90_000))
    proxy, agent = serve(), Agent().user("word " * 20_000)
    proxy.send(agent)
    proxy.send(agent.reply("ok").user("Go on."))
    assert provider.requests[1].messages == agent.history
