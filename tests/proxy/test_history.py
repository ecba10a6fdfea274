"""What upstream is sent from turn to turn: a stable prefix, whatever happens to the proxy."""

import json
import time
from contextlib import closing
from datetime import timedelta
from itertools import pairwise

import pytest
from support.agent import FORMATS, Agent, log
from support.postgres import postgres_schema
from support.provider import Provider, Raw
from support.proxy import PATHS, ProxyThread, body_of
from support.wire import extends

import cogc
from cogc.conversation.history.meter import Meter
from cogc.conversation.plan import shorten
from cogc.errors import StoreError
from cogc.proxy import stores
from cogc.proxy.budgets import Budgets
from cogc.proxy.conversations import Conversations
from cogc.proxy.routes import ModelCall
from cogc.store.sqlite import SqliteDatabase
from cogc.store.store import Store


def run(proxy, agent, rounds, lines=100):
    return [proxy.send(agent.work(1, lines)) for _ in range(rounds)]


def only_grows(requests):
    return all(extends(later.messages, earlier.messages) for earlier, later in pairwise(requests))


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize("format", FORMATS)
def test_each_request_begins_with_the_last_one_outside_declared_checkpoints(format, serve, provider):
    provider.strict = True
    proxy, agent = serve(budget=5000), Agent(format=format)
    responses = []
    for n in range(30):
        responses.append(proxy.send(agent.user(f"Why was job {n}007 slow?").work(1, 120)))
        agent.reply("It waited.")

    declared = [response.headers["X-Cogc-Checkpoint"] == "true" for response in responses[1:]]
    assert [not only_grows(pair) for pair in pairwise(provider.requests)] == declared and any(declared)
    assert {(each.status, each.headers["X-Cogc-Fits"]) for each in responses} == {(200, "true")}
    last = responses[-1].headers
    assert int(last["X-Cogc-Tokens-After"]) <= int(last["X-Cogc-Budget"]) == 5000 < int(last["X-Cogc-Tokens-Before"])
    assert len({response.headers["X-Cogc-Id"] for response in responses}) == 30


def test_a_restart_with_another_cap_changes_only_the_new_result(serve, provider, monkeypatch, count):
    agent = Agent().user("Go.")
    for cap, rounds in ((400, 10), (100, 1)):
        monkeypatch.setenv("COGC_CONVERSATION_MAX_RESULT", str(cap))
        proxy = serve(budget=20_000)
        run(proxy, agent, rounds)
        proxy.stop()
    *old, new = (count(message["content"]) for message in provider.requests[-1].messages if message["role"] == "tool")
    assert only_grows(provider.requests) and new <= 100 < min(old) and max(old) <= 400


@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [
        (shorten, "shrink_text", RuntimeError("bad\nreader")),
        (SqliteDatabase, "transaction", StoreError("disk full")),
    ],
)
def test_after_a_fault_earlier_turns_go_as_last_sent_and_the_new_one_raw(
    owner, name, error, serve, provider, monkeypatch
):
    proxy, agent = serve(budget=20_000), Agent().user("Go.")
    run(proxy, agent, 2, 400)
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, failing(error))
        (response,) = run(proxy, agent, 1, 400)

    sent = provider.requests[-1].messages
    assert only_grows(provider.requests) and sent[-1] == agent.history[-1] and sent[-3] != agent.history[-3]
    assert (response.status, response.headers["X-Cogc-Fits"]) == (200, "false")
    assert "cogc failed" in response.headers["X-Cogc-Warning"] and proxy.metric("failures_total") == 1


def test_a_turn_that_cannot_be_counted_goes_raw_after_the_earlier_ones_as_last_sent(serve, provider, monkeypatch):
    count = Meter.message

    def choking(meter, message, *rest):
        assert "POISON" not in repr(message)
        return count(meter, message, *rest)

    monkeypatch.setattr(Meter, "message", choking)
    proxy, agent = serve(budget=20_000), Agent().user("Go.")
    run(proxy, agent, 2, 400)
    proxy.send(agent.call("shell", {}, "POISON"))
    run(proxy, agent, 1, 400)
    sent = provider.requests[-1].messages
    assert only_grows(provider.requests) and sent[-4:] == agent.history[-4:] and "[cogc" in sent[-5]["content"]
    assert proxy.metric("failures_total") == 2


def test_a_locked_store_is_waited_for_once_and_used_again_when_free(store_location, serve, provider, monkeypatch):
    monkeypatch.setenv("COGC_STORE", store_location)
    monkeypatch.setattr(stores, "_WAIT_SECONDS", 0.2)
    proxy, agent, other = serve(budget=90_000), Agent().user("Go."), Store.open(store_location)
    run(proxy, agent, 1, 900)
    with other.transaction(write=True):
        assert run(proxy, agent, 1, 900)[0].headers["X-Cogc-Fits"] == "false"
    # The lock is gone, so this fails only because the store is not asked.
    assert run(proxy, agent, 1, 900)[0].headers["X-Cogc-Fits"] == "false"
    real = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: real() + 60)
    assert run(proxy, agent, 1, 900)[0].headers["X-Cogc-Fits"] == "true"
    # The raw turns have reached the journal, so another replica keeps them too.
    run(serve(budget=90_000), agent, 1, 900)
    assert "[cogc" in str(provider.requests[0].messages) and only_grows(provider.requests)


@pytest.mark.parametrize("format", FORMATS)
def test_while_postgres_is_down_no_replica_rewrites_or_passes_the_budget(format, serve, provider, monkeypatch):
    with postgres_schema() as url:
        monkeypatch.setenv("COGC_STORE", url)
        first, second, agent = serve(budget=6000), serve(budget=6000), Agent(format=format).user("Go.")
        for replica in (first, second):
            run(replica, agent, 1, 200)
        with monkeypatch.context() as outage:
            outage.setattr("cogc.store.postgres.PostgresDatabase.transaction", failing(StoreError("it is down")))
            agent.work(1, 5)
            assert [replica.send(agent).status for replica in (first, second)] == [503, 200]
            refusal = second.send(agent.work(1, 900))
            assert refusal.status == 503 and b"it is down" in refusal.data and only_grows(provider.requests)
            assert first.send(Agent(format=format).user("Hello.").work(2, 5)).status == 200
        assert first.send(agent).headers["X-Cogc-Fits"] == "true"


@pytest.mark.parametrize(("owner", "name"), [(ModelCall, "read"), (Budgets, "choose"), (Conversations, "fit")])
def test_a_fault_outside_the_conversation_still_sends_the_request(owner, name, serve, provider, monkeypatch, stats):
    monkeypatch.setattr(owner, name, failing(KeyError("x")))
    agent = Agent().user("Go.")
    assert serve().send(agent).status == 200 and provider.requests[0].body == body_of(agent)
    assert "cogc failed: 1" in stats()[1]


def test_a_large_marked_result_is_shortened_at_once_and_keeps_its_markers(serve, provider):
    marker = {"cache_control": {"type": "ephemeral"}}
    agent = Agent(format="anthropic").user("Go.").work(1, 900)
    agent.history[-1]["content"][0] |= marker
    agent.system = [{"type": "text", "text": agent.system} | marker]
    serve().send(agent)
    body = provider.requests[0].body
    (result,) = body["messages"][-1]["content"]
    assert body["system"] == agent.system and result["cache_control"] and "[cogc" in result["content"]


@pytest.mark.parametrize("held", [{"previous_response_id": "resp_1"}, {"conversation": "conv_1"}])
def test_of_a_history_that_the_server_holds_only_new_outputs_are_shortened(held, serve, provider):
    outputs = [{"type": "function_call_output", "call_id": f"c{n}", "output": log(n, 300)} for n in range(4)]
    response = serve(budget=1000).call(PATHS["responses"], {"model": "mock", "input": outputs} | held)
    sent = provider.requests[0].messages
    assert [item["call_id"] for item in sent] == ["c0", "c1", "c2", "c3"] and "[cogc" in sent[0]["output"]
    assert response.headers["X-Cogc-Checkpoint"] == "false"


def test_a_history_that_the_provider_compacted_is_not_folded(serve, provider):
    agent = Agent(format="anthropic").user("Go.").reply("Done.").chat(30).user("Next.")
    agent.history[1]["content"].insert(0, {"type": "compaction", "content": "So far, so good."})
    serve(budget=1000).send(agent)
    assert provider.requests[0].body == body_of(agent)


def test_a_history_that_refers_to_stored_items_is_not_folded(serve, provider):
    agent = Agent(format="responses").user("Go.").reply("Done.").chat(30).user("Next.")
    agent.history[1] = {"type": "item_reference", "id": "msg_1"}
    serve(budget=1000).send(agent)
    assert provider.requests[0].body == body_of(agent)


def test_a_named_conversation_has_its_state_kept(serve):
    serve().send(Agent().user("Never touch vendor/."), {"X-Cogc-Conversation": "thread-1"})
    assert "Never touch vendor/." in cogc.Conversation("thread-1").brief()
    refused = serve().send(Agent().user("Hello."), {"X-Cogc-Conversation": "caf\xe9"})
    assert refused.status == 400 and b"X-Cogc-Conversation" in refused.data


def test_shadow_mode_measures_what_live_mode_does_and_changes_nothing(serve, provider, store, stats):
    sizes = {}
    for shadow in (True, False):
        proxy, agent = serve(budget=3000, shadow=shadow), Agent().user("Go.")
        sizes[shadow] = [response.headers["X-Cogc-Tokens-After"] for response in run(proxy, agent, 12)]
        if shadow:
            assert provider.requests[-1].data == json.dumps(body_of(agent)).encode()
            assert {table for table, rows in store.info().rows.items() if rows} == {"events"}
    figures, text = stats(mode="shadow")
    assert sizes[True] == sizes[False] and figures["tokens_with"] < figures["tokens_without"]
    assert "shadow mode, and sent unchanged: 12" in text


def test_shadow_mode_measures_a_history_the_same_after_it_has_forgotten_it():
    history = Agent().user("Go.").work(9, 200).history
    with closing(stores.ShadowStore.empty()) as plans:
        first = cogc.Conversation(budget=3000, store=plans).fit(history)
        plans.purge(older_than=timedelta(0))
        again = cogc.Conversation(budget=3000, store=plans).fit(history)
    assert (again.tokens_after, again.warnings) == (first.tokens_after, first.warnings)


def test_two_replicas_on_one_postgres_forward_the_same_bytes_as_one_proxy(spawn, provider):
    with postgres_schema() as url, Provider() as alone:
        flags = "--store", url, "--budget", "4000"
        replicas, single = [spawn(*flags), spawn(*flags)], ProxyThread(alone.origin, budget=4000)
        agent, checkpoints = Agent(format="anthropic").user("Go. Never touch vendor/."), 0
        for turn in range(24):
            if turn == 9:
                replicas[0].stop()
            if turn == 13:
                replicas[0] = spawn(*flags)
            replica = replicas[1 if 9 <= turn < 13 else turn % 2]
            checkpoints += replica.send(agent.work(1, 150)).headers["X-Cogc-Checkpoint"] == "true"
            single.send(agent)
        single.stop()
        handle = replicas[0].call("/cogc/shrink", {"text": log(0, 500)})
        back = replicas[1].call("/cogc/expand", {"handle": json.loads(handle.data)["handle"]})

    assert [each.data for each in provider.requests] == [each.data for each in alone.requests]
    assert len(provider.requests) == 24 and checkpoints >= 2 and json.loads(back.data)["text"] == log(0, 500)


@pytest.mark.parametrize(("model", "refusals"), [("deepseek-v4-pro", 0), ("unlisted", 1)])
def test_a_model_that_needs_its_thinking_back_keeps_it_after_a_checkpoint(model, refusals, serve, provider):
    refusal = Raw(400, {"error": {"message": "The `content[].thinking` must be passed back to the API."}})
    provider.default = lambda request: "ok" if request.messages[-2]["content"][0]["type"] == "thinking" else refusal
    history = [{"role": "user", "content": "Tidy up."}]
    for n in range(40):
        thought = {"type": "thinking", "thinking": f"Module {n} is next.", "signature": f"id-{n}"}
        history += [
            {
                "role": "assistant",
                "content": [thought, {"type": "tool_use", "id": f"t{n}", "name": "tidy", "input": {}}],
            },
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": f"t{n}", "content": "Tidy."}]},
        ]
    proxy = serve(budget=800)
    for end in (-2, None):
        reply = proxy.call("/v1/messages", {"model": model, "messages": history[:end]})
        assert (reply.status, reply.headers["X-Cogc-Fits"]) == (200, "true")
    assert "[cogc checkpoint" in provider.requests[-1].text and len(provider.requests) == 2 + refusals


def test_standing_items_outlast_a_checkpoint_and_every_item_has_a_type(serve, provider):
    tools = {"type": "additional_tools", "role": "developer", "tools": [{"type": "function", "name": "deploy"}]}
    effort = {"type": "configuration_update", "reasoning": {"effort": "high"}}
    agent = Agent(format="responses").user("Go.").work(1, 5)
    agent.history += [tools, effort]
    serve(budget=1500).send(agent.work(20, 10))
    sent = provider.requests[0].messages
    assert "[cogc checkpoint" in provider.requests[0].text and tools in sent and effort in sent
    assert all(each.get("type") == "message" for each in sent if each.get("role") == "assistant")


def test_economy_rewrites_below_the_budget_once_the_cache_has_expired(serve, provider, monkeypatch):
    clock, sizes = time.time, {}
    for economy in (False, True):
        proxy, agent = serve(economy=economy), Agent(format="anthropic").user(f"Go, with economy {economy}.")
        proxy.send(agent.work(40, 40), model="claude-opus-5")
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: clock() + 4000)
            reply = proxy.send(agent.reply("Done.").user("Go on."), model="claude-opus-5")
        sizes[economy] = int(reply.headers["X-Cogc-Tokens-After"])
    assert sizes[True] < 0.8 * sizes[False]
