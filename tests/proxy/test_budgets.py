"""Where the budget comes from, and what happens when upstream disagrees with it."""

import json

import pytest
from support.agent import FORMATS, Agent
from support.provider import OVERFLOW, Raw, Say

from cogc.models.windows import room_in
from cogc.proxy.budgets import budget_after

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


@pytest.mark.parametrize("name", ["通义千问", "C:\\models\\qwen"])
def test_a_model_is_looked_up_by_its_name_as_the_client_spells_it(name, serve, provider, stats, project):
    (project / "cogc.toml").write_text(f"[models.'{name}']\nwindow = 6000\ninput = 1\noutput = 1\n", "utf-8")
    assert budget_of(serve(), model=name) == room_in(6000, None)
    assert stats()[0]["dollars_with"]
    provider.listings = {"/v1/models": {"data": [{"id": name, "max_model_len": 8000}]}}
    assert budget_of(serve(), model=name) == room_in(8000, None)


def test_a_given_budget_outranks_the_window_and_a_profile_stands_in_for_one(serve, provider):
    assert (budget_of(serve(profile="qwen-9b")), budget_of(serve())) == (8192, room_in(32_768, None))
    provider.listings = {"/props": {"default_generation_settings": {"n_ctx": 8000}}}
    assert budget_of(serve(budget=20_000)) == 20_000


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


def test_the_models_name_chooses_the_tokenizer_and_the_window(serve):
    proxy, digits = serve(), Agent().user("1234567890 " * 300)
    replies = {
        model: proxy.send(digits, model=model).headers
        for model in ("mock", "qwen3:8b", "claude-haiku-4-5", "claude-opus-5")
    }
    plain, qwen, older, claude = (int(each["X-Cogc-Tokens-After"]) for each in replies.values())
    assert qwen > 2 * plain and (older / plain, claude / plain) == pytest.approx((1.2, 1.4), abs=0.01)
    assert int(replies["claude-haiku-4-5"]["X-Cogc-Budget"]) == room_in(200_000, None)
    assert budget_of(serve(compacts_at=lambda *_: 10_000), model="claude-opus-5") == 9000


def test_the_rate_is_learned_from_upstreams_usage(serve, provider, count):
    provider.default = lambda request: Say("ok", usage=(int(1.8 * count(request.text)), 1))
    proxy, agent = serve(budget=6000), Agent().user("Go.")
    replies = [proxy.send(agent.work(1, 20)).headers for _ in range(25)]
    billed = [1.8 * count(request.text) for request in provider.requests]
    assert 5000 < max(billed) <= 6000 and "true" in {each["X-Cogc-Checkpoint"] for each in replies}
    assert max(int(each["X-Cogc-Tokens-After"]) for each in replies) == pytest.approx(max(billed), rel=0.1)


def test_what_a_servers_own_tools_read_teaches_no_rate(serve, provider):
    provider.script(Raw(200, {"output": [{"type": "web_search_call"}], "usage": {"input_tokens": 4000}}))
    proxy, agent = serve(), Agent(format="responses").user("word " * 2000)
    assert len({proxy.send(agent).headers["X-Cogc-Tokens-After"] for _ in range(2)}) == 1


def test_a_refusal_for_bytes_binds_only_its_own_conversation(serve, provider):
    provider.script(Raw(413, b"<html>Request Entity Too Large</html>"))
    proxy, agent = serve(budget=50_000), Agent().user("Go.").work(12, 30)
    assert proxy.send(agent).status == 200
    assert int(proxy.send(agent).headers["X-Cogc-Budget"]) < budget_of(proxy) == 50_000


def test_a_reply_limit_is_lowered_for_a_server_that_counts_it_against_the_window(serve, provider, count):
    said = "This model's maximum context length is 8000 tokens. However, you requested 7500 output tokens"
    provider.default = lambda request: (
        Raw(400, {"error": {"message": said}}) if count(request.text) + request.body["max_tokens"] > 8000 else "ok"
    )
    proxy, agent = serve(), Agent().user("word " * 2000)
    assert [proxy.send(each, max_tokens=7500).status for each in (agent, agent, HELLO)] == [200] * 3
    limits = [request.body["max_tokens"] for request in provider.requests]
    assert limits[0] == limits[3] == 7500 and 5000 < limits[1] == limits[2] < 6000
    assert provider.requests[1].messages == agent.history


SUMMARISE = "You are performing a CONTEXT CHECKPOINT COMPACTION. Create a handoff summary."


@pytest.mark.parametrize("format", FORMATS)
def test_a_clients_own_summary_is_of_the_turns_and_not_of_a_checkpoint(format, serve, provider):
    provider.strict = True
    proxy, agent = serve(budget=2000), Agent(format=format).user("Go.")
    for _ in range(8):
        proxy.send(agent.work(2, 15))
    assert "[cogc checkpoint" in provider.requests[-1].text
    assert proxy.send(agent.reply("Done.").user(SUMMARISE)).status == 200
    assert provider.requests[-1].messages == agent.history


def test_a_summary_request_past_the_window_is_folded_to_the_window(serve, provider):
    provider.listings = {"/props": {"default_generation_settings": {"n_ctx": 6000}}}
    reply = serve(budget=1000).send(Agent().user("Go.").work(40, 15).reply("Done.").user(SUMMARISE))
    assert 2000 < int(reply.headers["X-Cogc-Tokens-After"]) <= room_in(6000, None)


def test_the_budget_falls_below_the_size_at_which_a_client_keeps_compacting(serve):
    proxy, budgets_seen = serve(budget=28_000), []
    for size in (9000, 10_000):
        proxy.send(Agent().user("word " * size))
        for _ in range(2):
            proxy.send(Agent().user(SUMMARISE))
        budgets_seen.append(budget_of(proxy))
    assert budgets_seen[0] == 28_000 and 7000 < budgets_seen[1] < 9000


def test_a_client_that_compacts_whatever_the_budget_gets_its_budget_back(serve):
    proxy, budgets_seen = serve(budget=28_000), []
    for _ in range(6):
        proxy.send(Agent().user("word " * 9000))
        proxy.send(Agent().user(SUMMARISE))
        budgets_seen.append(budget_of(proxy))
    assert [budget == 28_000 for budget in budgets_seen] == [True, False, False, True, True, True]


def test_a_request_for_a_summary_is_known_behind_a_system_message(serve, provider):
    agent = Agent().user("Go.").work(16, 15).reply("Done.").user(SUMMARISE)
    agent.history.append({"role": "system", "content": "The date is 3 May."})
    serve(budget=2000).send(agent)
    assert provider.requests[-1].messages == agent.history


@pytest.mark.parametrize(
    ("format", "field", "key"),
    [
        ("chat", "response_format", "json_schema"),
        ("responses", "text", "format"),
        ("anthropic", "output_config", "format"),
    ],
)
def test_the_schema_for_the_reply_is_counted(format, field, key, serve):
    form = {key: {"type": "json_schema", "schema": {"description": "word " * 1000}}}
    reply = serve().send(Agent(format=format).user("Hello."), **{field: form})
    assert 1000 < int(reply.headers["X-Cogc-Tokens-After"]) < 1100


def test_reasoning_that_upstream_does_not_bill_is_no_sign_of_truncation(serve, provider, stats):
    provider.script(Say("ok", usage=(100, 1)))
    agent = Agent(format="responses").user("Go.")
    agent.history.append({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "QUJD" * 10_000})
    reply = serve().send(agent.reply("Done.").user("Go on."))
    assert int(reply.headers["X-Cogc-Tokens-After"]) > 5000 and stats()[0]["truncated"] == 0
