"""The official SDKs, each running a tool loop through the proxy against a provider that refuses invalid requests."""

import json
from functools import cache
from itertools import pairwise

import anthropic
import openai
import pytest
from support.agent import SYSTEM, log
from support.provider import Raw, Say
from support.wire import extends

ROUNDS, BUDGET = 6, 2000
TASK = {"role": "user", "content": "Find the slow job. Never restart the workers."}
SCHEMA = {"type": "object", "properties": {"batch": {"type": "integer"}}}


@cache
def openai_at(url):
    return openai.OpenAI(base_url=f"{url}/v1", api_key="key", max_retries=0)


@cache
def anthropic_at(url):
    return anthropic.Anthropic(base_url=url, api_key="key", max_retries=0)


def chat_turn(url, history, stream):
    completions = openai_at(url).chat.completions
    tools = [{"type": "function", "function": {"name": "jobs", "parameters": SCHEMA}}]
    request = {"model": "mock", "messages": [{"role": "system", "content": SYSTEM}, *history], "tools": tools}
    if stream:
        with completions.stream(**request, stream_options={"include_usage": True}) as events:
            message = events.get_final_completion().choices[0].message
    else:
        message = completions.create(**request).choices[0].message
    history.append(message)
    for call in message.tool_calls or ():
        result = log(**json.loads(call.function.arguments))
        history.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return message.content


def responses_turn(url, history, stream):
    responses = openai_at(url).responses
    tools = [{"type": "function", "name": "jobs", "parameters": SCHEMA}]
    reply = responses.create(model="mock", instructions=SYSTEM, input=history, tools=tools, stream=stream)
    reply = list(reply)[-1].response if stream else reply
    history += reply.output
    for call in (item for item in reply.output if item.type == "function_call"):
        result = log(**json.loads(call.arguments))
        history.append({"type": "function_call_output", "call_id": call.call_id, "output": result})
    return reply.output_text


def anthropic_turn(url, history, stream):
    messages = anthropic_at(url).messages
    tools = [{"name": "jobs", "input_schema": SCHEMA}]
    request = {"model": "mock", "max_tokens": 100, "system": SYSTEM, "messages": history, "tools": tools}
    if stream:
        with messages.stream(**request) as events:
            reply = events.get_final_message()
    else:
        reply = messages.create(**request)
    history.append({"role": "assistant", "content": reply.content})
    if uses := [block for block in reply.content if block.type == "tool_use"]:
        results = [{"type": "tool_result", "tool_use_id": use.id, "content": log(**use.input)} for use in uses]
        history.append({"role": "user", "content": results})
    return "".join(block.text for block in reply.content if block.type == "text")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("turn", [chat_turn, responses_turn, anthropic_turn])
def test_a_tool_loop_far_over_the_budget_completes(turn, stream, serve, provider, stats, count):
    provider.strict = True
    calls = ([("jobs", {"seed": n, "lines": 70}), ("jobs", {"seed": -n, "lines": 14})] for n in range(1, ROUNDS + 1))
    provider.script(*(Say(calls=each, thinks=True, usage=(1800, 7)) for each in calls), Say("Job 7 ✓", usage=(1800, 7)))
    proxy, history = serve(budget=BUDGET), [TASK]

    assert [turn(proxy.url, history, stream) for _ in range(ROUNDS + 1)][-1] == "Job 7 ✓"

    sent, (figures, _) = provider.requests, stats()
    assert all(count(request.text) <= BUDGET and TASK["content"] in request.text for request in sent)
    assert all(request.body["tools"] == sent[0].body["tools"] and len(request.body["tools"]) == 1 for request in sent)
    rewrites = sum(not extends(later.messages, earlier.messages) for earlier, later in pairwise(sent))
    assert 0 < rewrites == figures["checkpoints"] < ROUNDS
    assert (figures["tokens_with"], figures["output_tokens"]) == (1800 * len(sent), 7 * len(sent))
    assert figures["failures"] == figures["estimated"] == 0


def test_token_counts_get_the_same_rewrite_and_commit_nothing(serve, provider, store):
    provider.script(*[Raw(200, {"input_tokens": 42})] * 2)
    proxy = serve(budget=BUDGET)
    claude = anthropic_at(proxy.url).messages
    responses = openai_at(proxy.url).responses
    use = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "jobs", "input": {}}]}
    messages = [
        TASK,
        use,
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": log(1, 400)}]},
    ]
    call = {"type": "function_call", "call_id": "a", "name": "jobs", "arguments": "{}"}
    items = [TASK, call, {"type": "function_call_output", "call_id": "a", "output": log(2, 400)}]

    assert claude.count_tokens(model="mock", messages=messages).input_tokens == 42
    assert responses.input_tokens.count(model="mock", input=items).input_tokens == 42
    assert not any(store.info().rows.values())

    claude.create(model="mock", max_tokens=9, messages=messages)
    responses.create(model="mock", input=items)
    counted, sent = provider.requests[:2], provider.requests[2:]
    assert [each.messages for each in counted] == [each.messages for each in sent]
    assert all(len(each.text) < len(log(1, 400)) / 2 for each in sent)


def test_both_sdks_raise_their_own_errors_for_the_proxys(serve, monkeypatch):
    monkeypatch.setenv("COGC_PROXY_TOKENS", "acme:" + "t" * 20)
    proxy = serve()
    with pytest.raises(openai.AuthenticationError, match="X-Cogc-Token"):
        chat_turn(proxy.url, [TASK], False)
    with pytest.raises(anthropic.AuthenticationError, match="X-Cogc-Token"):
        anthropic_turn(proxy.url, [TASK], True)
