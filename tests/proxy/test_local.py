"""A server on the user's own machine: its window, its preamble, Ollama's own route, and time in place of money."""

import json
import re

import pytest
from support.agent import FORMATS, Agent
from support.preambles import tools_in
from support.provider import Raw, Say

from cogc.models.windows import room_in
from cogc.proxy.config import Config

HELLO = Agent().user("Hello.")
LLAMA = {"/props": {"default_generation_settings": {"n_ctx": 4096}}}


def ollama(provider, *, default=4096, shown=None, reply="ok"):
    """Plays Ollama, which lists a model's window only once the model is loaded."""
    provider.listings = {"/api/ps": {"models": []}}

    def answer(request):
        if request.path == "/api/show":
            return Raw(200, shown or {})
        provider.listings["/api/ps"] = {"models": [{"name": "mock:latest", "context_length": default}]}
        return Raw(200, {"done": True}) if request.path == "/api/generate" else reply

    provider.default = answer


def budget_of(proxy, **fields):
    return int(proxy.send(HELLO, **fields).headers["X-Cogc-Budget"])


TRAINED = {"model_info": {"general.architecture": "granite", "granite.context_length": 32_768}}


@pytest.mark.parametrize(
    ("shown", "window", "loads"),
    [
        (TRAINED, 6000, True),
        (TRAINED | {"parameters": "stop   x\nnum_ctx                        512"}, 512, False),
        (TRAINED | {"parameters": "num_ctx 99999"}, 32_768, False),
        (TRAINED | {"remote_host": "https://example.com"}, 32_768, False),
    ],
)
def test_ollamas_window_is_known_before_the_first_request(shown, window, loads, serve, provider):
    ollama(provider, default=6000, shown=shown)
    assert budget_of(serve()) == room_in(window, None)
    assert any(request.path == "/api/generate" for request in provider.requests) == loads


def test_a_window_that_one_request_set_for_itself_is_not_taken_for_the_next(serve, provider):
    ollama(provider)
    provider.listings["/api/ps"] = {"models": [{"name": "mock", "context_length": 32_768}]}
    provider.script(Raw(200, TRAINED), Raw(200, {"done": True}))
    proxy = serve()
    own = proxy.call("/api/chat", {"model": "mock", "messages": HELLO.history, "options": {"num_ctx": 99_000}})
    assert (int(own.headers["X-Cogc-Budget"]), budget_of(proxy)) == (room_in(32_768, None), room_in(4096, None))


@pytest.mark.parametrize(
    ("path", "fields", "options", "window"),
    [
        ("/v1/chat/completions", {}, {}, 6000),
        ("/api/chat", {}, {"budget": 50_000}, 6000),
        ("/api/chat", {"options": {"num_ctx": 3000}}, {"budget": 50_000}, 3000),
    ],
)
def test_an_ollama_on_another_machine_is_asked_too(path, fields, options, window, serve, provider, monkeypatch):
    monkeypatch.setattr(Config, "is_local", False)
    provider.listings = {
        "/v1/models": {"data": [{"id": "mock:latest", "owned_by": "library"}]},
        "/api/ps": {"models": [{"name": "mock:latest", "context_length": 6000}]},
    }
    reply = serve(**options).call(path, {"model": "mock", "messages": HELLO.history} | fields)
    assert int(reply.headers["X-Cogc-Budget"]) == room_in(window, None)


def test_a_server_that_cuts_in_silence_gets_little_until_it_gives_its_window_and_never_more(serve, provider):
    proxy, given, found = serve(), serve(budget=50_000), []
    for entry in ({}, {"loaded_context_length": 8000}):
        provider.listings = {"/api/v0/models": {"data": [{"id": "mock", "max_context_length": 99_000} | entry]}}
        found.append(budget_of(proxy))
    assert [*found, budget_of(given)] == [room_in(4096, None), room_in(8000, None), room_in(8000, None)]


def test_the_server_is_asked_again_once_a_reply_shows_that_it_cut_a_request(serve, provider):
    provider.listings = {"/api/ps": {"models": [{"name": "mock", "context_length": 32_768}]}}
    proxy = serve()
    assert budget_of(proxy) == room_in(32_768, None)
    ollama(provider, reply=Say("ok", usage=(4096, 1)))
    proxy.send(Agent().user("word " * 9000))
    assert budget_of(proxy) == room_in(4096, None)


def test_a_client_is_not_taken_to_compact_by_a_window_that_only_the_server_knows(serve, provider):
    provider.listings = LLAMA
    proxy = serve(compacts_at=lambda _, window: window and window // 4)
    assert budget_of(proxy, model="claude-opus-5") == budget_of(proxy) == room_in(4096, None)


@pytest.mark.parametrize("format", FORMATS)
def test_what_cannot_fit_the_window_gets_the_providers_own_error_and_is_not_sent(format, serve, provider, stats):
    provider.listings = LLAMA
    proxy = serve()
    reply = proxy.send(Agent(format=format).user("word " * 5000))
    error = json.loads(reply.data)["error"]
    assert (reply.status, error["type"], provider.requests) == (400, "invalid_request_error", [])
    assert "prompt is too long: 50" in error["message"] and "the user's words" in error["message"]
    assert format == "anthropic" or error["code"] == "context_length_exceeded"
    figures = stats()[0]
    assert (figures["refused"], figures["requests"]) == (1, 0)
    assert (
        "the window is 4,096 tokens" in proxy.running.window_text
        and "1 request did not fit" in proxy.running.window_text
    )


@pytest.mark.parametrize("format", FORMATS)
def test_the_whole_request_is_fitted_and_the_page_says_where_its_tokens_went(format, serve, provider, count):
    provider.listings, provider.strict = LLAMA, True
    proxy, agent, tools = serve(), Agent(format=format).user("List the invoices."), tools_in(format)
    form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": {}}}
    for _ in range(12):
        assert proxy.send(agent.work(1, 10), tools=tools, response_format=form).status == 200
    assert max(count(json.dumps(request.body)) for request in provider.requests) < 4096 < count(json.dumps(tools))
    assert len({json.dumps(request.body["tools"]) for request in provider.requests}) == 1
    assert form == provider.requests[0].body["response_format"] and form not in provider.requests[0].body["tools"]
    assert "so they were shortened to" in proxy.running.window_text
    page = proxy.call("/cogc/").data.decode()
    assert "System text and tools" in page and "the server read anew" in page
    assert " tokens read<" in page and "units" not in page and "bill" not in page.lower()


def test_what_is_left_of_the_window_is_by_upstreams_count(serve, provider):
    provider.listings, provider.default = LLAMA, Say("Done.", usage=(3000, 5))
    proxy = serve()
    proxy.send(Agent().user("List the invoices."), tools=tools_in("chat"))
    assert re.search(r"Left of the window of 4,096</td><td>-[\d,]+</td><td>1,096<", proxy.call("/cogc/").data.decode())


def test_a_local_server_gets_no_rewrite_below_its_window_and_is_not_priced(serve, provider, stats):
    for listings, mode in (({"/props": {"default_generation_settings": {"n_ctx": 200_000}}}, "local"), ({}, "hosted")):
        provider.listings = listings
        proxy, agent = serve(economy=True), Agent(format="anthropic").user(f"Go, {mode}.")
        replies = [proxy.send(agent.work(1, 60), model="claude-opus-5") for _ in range(30)]
        assert any(reply.headers["X-Cogc-Checkpoint"] == "true" for reply in replies) == (mode == "hosted")
        if mode == "local":
            figures = stats()[0]
            assert figures["dollars_with"] is None and 0 < figures["read_with"] < figures["tokens_with"] / 5


def test_ollamas_own_route_is_fitted_to_its_own_window_with_its_calls_and_its_stream(serve, provider, count, stats):
    lines = [{"message": {"content": "ok"}, "done": False}, {"done": True, "prompt_eval_count": 1500, "eval_count": 7}]
    stream = [json.dumps(line).encode() + b"\n" for line in lines]
    provider.default = lambda _: Raw(200, iter(stream), {"Content-Type": "application/x-ndjson"})
    proxy, history = serve(), [{"role": "user", "content": "Compare the files.", "images": ["QUJD" * 50]}]
    for step in range(10):
        paths = [f"{side}_{step}.py" for side in ("old", "new")]
        calls = [{"function": {"name": "read_file", "arguments": {"path": path}}} for path in paths]
        history.append({"role": "assistant", "content": "", "thinking": "Next.", "tool_calls": calls})
        files = ("\n".join(f"{path[:-3]}_{n} = {n}" for n in range(40)) for path in paths)
        history += [{"role": "tool", "tool_name": "read_file", "content": text} for text in files]
        body = {"model": "mock", "messages": history, "options": {"num_ctx": 6000, "num_predict": 500}}
        reply = proxy.call("/api/chat", body)
        assert reply.data == b"".join(stream) and "gate" not in reply.headers.get("X-Cogc-Warning", "")
    sent = [request.body for request in provider.requests]
    assert int(reply.headers["X-Cogc-Budget"]) == room_in(6000, 500) and sent[0]["messages"] == history[:4]
    assert "[cogc checkpoint" in str(sent[-1]) and sent[-1]["messages"][-3:] == history[-3:]
    assert max(count(json.dumps(body)) for body in sent) < 6000
    refused = proxy.call("/api/chat", {"model": "mock", "messages": history[:1], "options": {"num_ctx": 8}})
    assert refused.status == 400 and "too long" in json.loads(refused.data)["error"]
    assert stats()[0]["output_tokens"] == 70
