"""The cache, pairing, signed reasoning and the budget."""

import asyncio
import dataclasses
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.agent import FORMATS, Agent, log, prose, text_of
from support.wire import extends, validate, validate_chat

import cogc
from cogc.errors import StoreError
from cogc.models.cache import cache_cost

MARKER = {"type": "ephemeral"}
every_format = pytest.mark.parametrize("format", FORMATS)


def start(budget=2000, format="chat", thinking=False, **options):
    conversation = cogc.Conversation("thread", budget=budget, **options)
    return Agent(conversation, format, thinking=thinking).user("Find out why the nightly jobs are slow.")


def handles(messages):
    return re.findall(r"expand ([0-9a-f]{8})", text_of(messages))


@every_format
def test_the_prefix_is_stable_over_thirty_requests_with_different_questions(format):
    agent = start(12_000, format, max_result=500)
    for number in range(15):
        agent.work(1, lines=100).reply("Seen.").user(f"What about job {number}?")
    assert agent.checkpoints <= 1 and len(handles(agent.sent[20].messages)) == 10


def test_a_restart_with_another_cap_replays_old_results_and_applies_it_to_the_new_one(count):
    agent = start(50_000, max_result=600).work(10, lines=100)
    before = agent.send()
    agent.conversation = cogc.Conversation(budget=50_000, max_result=150)
    after = agent.work(1, lines=100).send()
    assert after.messages[:-2] == before.messages and not after.checkpoint
    assert count(after.messages[-1]["content"]) <= 150 < count(after.messages[-3]["content"])


def test_a_late_error_sends_the_new_result_whole_and_never_changes_it(monkeypatch):
    agent = start(50_000, max_result=300).work(3, lines=100)
    with monkeypatch.context() as broken:
        broken.setattr("cogc.conversation.plan.shorten.shrink_text", lambda *_, **__: 1 / 0)
        agent.conversation, conversation = None, agent.conversation
        agent.history, agent.conversation = agent.history[:-2], conversation
        agent.history += Agent().work(1, lines=200).history[1:]
        with pytest.raises(ZeroDivisionError):
            agent.send()
        failed = agent.send(fail_open=True)
    assert not failed.fits and "ZeroDivisionError" in failed.warnings[0]
    assert failed.messages[-1] == agent.history[-1] and len(handles(failed.messages)) == 2
    assert len(handles(agent.work(1, lines=100).send().messages)) == 3


def test_with_the_store_gone_earlier_turns_go_as_last_sent(store):
    agent = start(1500, store=store).work(12)
    agent.send()
    agent.history += Agent().work(1, lines=100).history[1:]
    store.close()
    with pytest.raises(StoreError):
        agent.send()
    assert agent.send(fail_open=True).messages[-1] == agent.history[-1] and agent.checkpoints


def test_an_unreadable_message_is_refused_by_place_or_passed_on_when_failing_open():
    conversation, messages = (
        cogc.Conversation(),
        [{"role": "user", "content": "Hi"}, {"role": "critic", "content": "?"}],
    )
    with pytest.raises(cogc.InputError, match=r"messages\[1\].role is 'critic'; use one of"):
        conversation.fit(messages)
    assert conversation.fit(messages, fail_open=True).messages == messages
    with pytest.raises(cogc.InputError):
        conversation.fit(messages)


def test_replicas_that_race_send_the_first_writers_bytes():
    history = Agent().user("Go.").work(8, lines=60).history
    replicas = [cogc.Conversation(budget=3000, max_result=100 + 50 * n) for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        sent = list(pool.map(lambda replica: replica.fit(history), replicas))
    assert all(fitted.messages == sent[0].messages and fitted.id == sent[0].id for fitted in sent)


def test_tenants_share_no_journal_and_no_handle(store):
    history = Agent().user("Go.").work(1, lines=200).history
    first = cogc.Conversation(budget=3000, max_result=100, store=store.scoped("a")).fit(history)
    other = cogc.Conversation(budget=30_000, max_result=9000, store=store.scoped("b")).fit(history)
    assert other.messages == history
    with pytest.raises(cogc.InputError, match="no handle"):
        other.expand(handles(first.messages)[0])


def test_a_fork_shares_what_was_sent_and_an_edit_in_place_is_seen():
    agent = start(1500).work(14)
    trunk = agent.send()
    fork = [*agent.history, {"role": "assistant", "content": "Stopping."}]
    agent.work(6)
    assert extends(agent.conversation.fit(fork).messages, trunk.messages)
    agent.history[3]["content"] = "the secret was removed"
    edited = agent.conversation.fit(agent.history)
    assert edited.fits and edited.expand(f"{handles(edited.messages)[0]}/4") == "the secret was removed"


def test_in_a_long_history_an_edit_in_place_is_seen_at_once():
    history = [{"role": ("user", "assistant")[number % 2], "content": "ok"} for number in range(3001)]
    conversation = cogc.Conversation(budget=1000)
    first = conversation.fit(history).id
    history[2400] = {"role": "assistant", "content": "Replaced."}
    second = conversation.fit(history).id
    history[2400]["content"] = "Edited in place."
    assert len({first, second, conversation.fit(history).id}) == 3


def test_an_expansion_gives_way_after_everything_else():
    page = log(1, 40)
    calls = [("expand", {"handle": "3fa9c1d2"}, page), ("shell", {"command": "jobs"}, log(2, 40))]
    history = Agent().user("Go.").calls(calls, say=prose(1, 80)).history
    fitted = cogc.Conversation(budget=1000).fit(history)
    assert fitted.fits and fitted.messages[-2]["content"] == page


def test_a_system_text_that_changes_each_turn_does_not_lose_the_journal():
    agent = start(1500).work(14)
    before = agent.send().messages
    agent.history[0] = {"role": "system", "content": "It is noon."}
    assert cogc.Conversation(budget=9000).fit(agent.history).messages == [agent.history[0], *before[1:]]


@every_format
def test_a_refit_to_a_smaller_budget_becomes_the_journal(format):
    agent = start(6000, format, thinking=True).work(10)
    assert not agent.send().checkpoint
    smaller = agent.send(budget=1000)
    assert smaller.checkpoint and smaller.fits and smaller.tokens_after <= 1000
    assert agent.send().messages == smaller.messages
    assert not agent.work(1).send().checkpoint


def test_a_preview_stores_nothing(store):
    history = Agent().user("Go.").work(12, lines=60).history
    conversation = cogc.Conversation("thread", budget=2000)
    preview = conversation.fit(history, commit=False)
    with store.transaction() as db:
        assert [db.rows(f"SELECT 1 FROM {table}") for table in ("journal", "threads", "originals")] == [[], [], []]
    assert preview.tokens_after == conversation.fit(history).tokens_after


def test_a_large_result_is_shortened_with_its_cache_markers_in_place():
    agent = Agent(format="anthropic").user("Go.").call("shell", {"command": "jobs"}, "")
    blocks = [{"type": "text", "text": log(1, 400)}, {"type": "text", "text": log(2, 400), "cache_control": MARKER}]
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    result = agent.history[-1]["content"][0]
    result |= {"content": [*blocks, image], "cache_control": MARKER, "is_error": True}
    fitted = cogc.Conversation(budget=150_000).fit(agent.history)
    sent = fitted.messages[-1]["content"][0]
    assert fitted.tokens_after < 0.6 * fitted.tokens_before and (sent["cache_control"], sent["is_error"]) == (
        MARKER,
        True,
    )
    assert sent["content"][0]["cache_control"] == MARKER and sent["content"][1:] == [image]
    assert fitted.expand(handles([sent])[0]) == f"{log(1, 400)}\n{log(2, 400)}"


def test_moving_a_cache_marker_is_not_an_edit():
    agent = start(1500, "anthropic").work(12)
    agent.history[-1]["content"][0]["cache_control"] = MARKER
    first = agent.send()
    del agent.history[-1]["content"][0]["cache_control"]
    agent.history[0]["content"] = agent.history[0]["content"][0]["text"]
    again = cogc.Conversation(budget=9000).fit(agent.history, system=agent.system)
    assert (
        again.id == first.id and extends(again.messages, first.messages) and "cache_control" not in str(again.messages)
    )


@pytest.mark.parametrize(
    "call",
    [
        ("Read", {"file_path": "src/jobs.py"}),
        ("shell", {"command": "cd repo && cat src/jobs.py"}),
        ("editor", {"command": "view", "path": "src/jobs.py"}),
        ("expand", {"handle": "3fa9c1d2"}),
        ("mcp__cogc__expand", {"handle": "3fa9c1d2"}),
        ("shell", {"command": "cogc expand 3fa9c1d2"}),
    ],
)
def test_a_file_read_or_an_expansion_stays_whole_if_it_can_fit(call):
    source = "".join(f"\tlimit_{n} = {n}  \r\n" for n in range(400))
    fitted = start(6000).work(12).call(*call, source).send()
    assert fitted.messages[-1]["content"] == source and fitted.fits and fitted.checkpoint


@every_format
def test_parallel_calls_stay_or_go_together_at_every_budget(format, store):
    agent = Agent(format=format).user("Go.").work(2)
    agent.calls([(name, {"n": 1}, log(3, 20)) for name in ("alpha", "beta", "gamma")]).work(1)
    for budget in (20, 60, 150, 250, 400, 700, 1100, 1600, 2000, 4000):
        fitted = cogc.Conversation(budget=budget, keep_recent=2, store=store.scoped(str(budget))).fit(agent.history)
        validate(format, fitted.messages)
        assert json.dumps(fitted.messages).count('"name": "') in (1, 4, 5, 6)
        assert fitted.fits == (fitted.tokens_after <= budget) and (fitted.fits or budget < 250)


def test_a_pending_call_is_kept_and_gets_no_result():
    history = Agent().user("Go.").work(12).history[:-1]
    fitted = cogc.Conversation(budget=800).fit(history)
    assert fitted.checkpoint and fitted.messages[-1] is history[-1]


def test_unknown_and_signed_blocks_pass_unchanged_and_in_order():
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "c2ln"},
        {"type": "redacted_thinking", "data": "ZGF0YQ"},
        {"type": "hologram", "depth": [1, 2]},
        {"type": "tool_use", "id": "a", "name": "shell", "input": {}},
    ]
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": log(1, 300)}]}
    history = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": blocks}, result]
    fitted = cogc.Conversation(budget=2000).fit(history)
    assert fitted.messages[:2] == history[:2] and fitted.messages[2] != result


def test_thinking_from_before_a_checkpoint_never_returns_and_later_thinking_stays():
    agent = start(3000, "anthropic", thinking=True).work(40)
    since = 0
    for fitted in agent.sent[1:]:
        since = 0 if fitted.checkpoint else since + 1
        assert json.dumps(fitted.messages).count('"signature"') == since
    assert agent.checkpoints >= 2


def test_joining_a_signed_run_midway_drops_the_thinking_that_an_edit_would_break():
    agent = Agent(format="anthropic", thinking=True).user("Go.").work(1, lines=300).work(2)
    agent.conversation = cogc.Conversation(budget=8000)
    assert agent.send().checkpoint and not agent.work(1).send().checkpoint


def test_encrypted_reasoning_stays_with_the_newest_call():
    last = start(1200, "responses", thinking=True).work(12).send()
    assert [item["type"] for item in last.messages[-3:]] == ["reasoning", "function_call", "function_call_output"]


@pytest.mark.parametrize("options", [{}, {"server_held": True}])
def test_server_held_history_gets_no_checkpoint(options):
    items = [{"type": "function_call_output", "call_id": f"call_{n}", "output": log(n, 200)} for n in range(6)]
    fitted = cogc.Conversation(budget=1000).fit(items, **options)
    assert [item["call_id"] for item in fitted.messages] == [item["call_id"] for item in items]
    assert len(handles(fitted.messages)) >= 6 and not fitted.checkpoint


def test_strict_templates_accept_every_request():
    agent = start(1200).work(60, lines=4).reply("Found it.").user("Now fix it.").work(12).reply("Fixed.").chat(20)
    assert agent.checkpoints > 4
    for fitted in agent.sent:
        validate_chat(fitted.messages, strict_template=True)


@every_format
def test_the_newest_user_message_and_its_image_outlive_the_turns_after_it(format):
    agent = start(4000, format).reply("Which?")
    image = {"chat": "image_url", "responses": "input_image", "anthropic": "image"}[format]
    text = {"type": "input_text" if format == "responses" else "text", "text": "The one in this picture."}
    agent.history.append({"role": "user", "content": [text, {"type": image, "source": "AAAA"}]})
    carrier = next(m for m in agent.work(25).send().messages if "[cogc checkpoint" in text_of(m))
    assert agent.checkpoints >= 2 and carrier["content"][1:] == [text, {"type": image, "source": "AAAA"}]


def test_a_system_message_within_the_history_stays_verbatim():
    agent = start(1500).work(2)
    agent.history.append(note := {"role": "developer", "content": "From now on, answer in Welsh."})
    assert note in agent.work(25).send().messages and agent.checkpoints >= 2


def test_keep_recent_holds_while_it_fits_and_yields_first(store):
    history = Agent().user("Go.").work(30, lines=8).history
    kept = cogc.Conversation(budget=3000, keep_recent=8).fit(history)
    assert kept.checkpoint and kept.messages[-16:] == history[-16:]
    tight = cogc.Conversation(budget=700, keep_recent=8, store=store.scoped("tight")).fit(history)
    assert tight.fits and tight.messages[-2:] == history[-2:] and len(tight.messages) < 16


def test_results_yield_before_prose_and_calls_never_do(store):
    history = Agent().user("Go.").work(2).call("shell", {"command": "jobs"}, log(1, 12), say=prose(1, 40)).history
    roomy, tight = (cogc.Conversation(budget=n, store=store.scoped(str(n))).fit(history) for n in (680, 300))
    assert roomy.fits and roomy.messages[-2] == history[-2] and roomy.messages[-1] != history[-1]
    assert tight.fits and tight.messages[-2] != history[-2]
    assert tight.messages[-2]["tool_calls"] == history[-2]["tool_calls"]


def test_what_cannot_shrink_is_reported_and_kept_whole():
    tools = [{"name": f"tool_{n}", "description": prose(n, 40)} for n in range(10)]
    agent = Agent().user("Go.").work(3).reply("And?").user(prose(1, 120))
    fitted = cogc.Conversation(budget=4200).fit(agent.history, tools=tools)
    assert not fitted.fits and prose(1, 120) in text_of(fitted.messages)
    assert re.search(r"cannot shrink further: the system text, tools and task take 4,\d+", fitted.warnings[-1])


def test_one_checkpoint_ends_well_under_the_budget_and_short_turns_bring_no_second():
    agent = start(4000)
    while not agent.checkpoints:
        agent.work(1)
    assert agent.sent[-1].tokens_after < 2000
    assert agent.reply("Done.").chat(5).checkpoints == 1


def test_a_rewrite_is_priced_as_the_loss_that_it_is():
    assert (cache_cost(100_000, 100_000), cache_cost(60_000, 0)) == (10_000, 75_000)
    agent = start(3000).chat(8).user("Go on.").work(20)
    for previous, fitted in zip(agent.sent, agent.sent[1:], strict=False):
        without, with_cogc = fitted.costs()
        assert fitted.cached_before == previous.tokens_before
        assert fitted.cached_after == (agent.sent[0] if fitted.checkpoint else previous).tokens_after
        assert (with_cogc > without) == fitted.checkpoint


def test_sdk_objects_are_read_and_returned():
    from anthropic.types import TextBlock, ToolUseBlock

    blocks = [TextBlock(type="text", text="Looking."), ToolUseBlock(type="tool_use", id="a", name="shell", input={})]
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": log(1, 300)}]}
    history = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": blocks}, result]
    fitted = cogc.Conversation(budget=2000).fit(history)
    assert fitted.format == "anthropic" and fitted.messages[1] is history[1] and handles(fitted.messages[2:])


def test_surrogates_and_nuls_survive_the_journal():
    agent = start(900).call("shell", {"command": "x\ud83d"}, "bad \ud83d\0 byte id_77123\n" * 200).work(8)
    assert agent.conversation.expand(f"{handles(agent.send().messages)[0]}/4").startswith("bad \ud83d\0 byte")


def test_async_calls_leave_the_loop_free():
    class Waiting:
        name, released = "waiting", threading.Event()

        def count(self, text):
            assert self.released.wait(10)
            return len(text)

    async def run():
        conversation = cogc.Conversation("thread", tokenizer=Waiting())
        fitting = asyncio.create_task(conversation.afit([{"role": "user", "content": "Go."}]))
        await asyncio.sleep(0.01)
        Waiting.released.set()
        return await fitting, await conversation.aupdate_from_turn("Never touch prod.")

    fitted, state = asyncio.run(run())
    assert fitted.fits and state.rules[0].text == "Never touch prod."


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"budget": 0}, {}, "budget is 0"),
        ({"keep_recent": -1}, {}, "keep_recent is -1"),
        ({"extraction": "llm"}, {}, "extraction is 'llm'"),
        ({"extraction": "model"}, {}, "no model name is set"),
        ({"id": ""}, {}, "id is ''"),
        ({"memory": "scope"}, {}, "give a cogc.Memory"),
        ({}, {"messages": "Hello"}, "give a list of messages"),
        ({}, {"messages": [None]}, r"messages\[0\] is None"),
        ({}, {"messages": [{"role": "user", "content": 5}]}, r"messages\[0\].content is 5"),
        ({}, {"format": "gemini"}, "use one of: chat, responses, anthropic"),
        ({}, {"system": 5}, "system is 5"),
        ({}, {"tools": "all"}, "tools is 'all'"),
    ],
)
def test_bad_input_names_the_value(options, arguments, message):
    with pytest.raises(cogc.InputError, match=message):
        cogc.Conversation(**options).fit(**{"messages": []} | arguments)


def test_a_history_that_comes_again_with_more_system_text_is_refitted():
    history = start().work(8).history
    first = cogc.Conversation(budget=2000).fit(history)
    system = "word " * (2050 - first.tokens_after)
    assert cogc.Conversation(budget=2000).fit(history, system=system).fits


def test_a_named_journal_plans_afresh_and_leaves_the_usual_one_alone():
    agent = start().work(30)
    sent = agent.send().messages
    assert cogc.Conversation(budget=500, journal="small").fit(agent.history).tokens_after <= 500
    assert cogc.Conversation(budget=2000).fit(agent.history).messages == sent


def test_in_a_full_store_one_result_does_not_evict_another_of_the_same_request(any_store):
    full = dataclasses.replace(any_store, cap_bytes=1)
    calls = [{"id": str(n), "type": "function", "function": {"name": "shell", "arguments": "{}"}} for n in range(3)]
    results = [{"role": "tool", "tool_call_id": str(n), "content": log(n, 200)} for n in range(3)]
    history = [{"role": "user", "content": "Run them."}, {"role": "assistant", "tool_calls": calls}, *results]
    fitted = cogc.Conversation(budget=4000, store=full).fit(history)
    assert {fitted.expand(name) for name in handles(fitted.messages)} == {each["content"] for each in results}


def test_each_engine_replays_refits_and_keeps_state(any_store):
    agent = start(store=any_store).reply("Sure.").user("Never edit vendor/.").work(30)
    restarted = cogc.Conversation("thread", budget=9000, store=any_store)
    assert agent.checkpoints and agent.send().messages == restarted.fit(agent.history).messages
    smaller = restarted.fit(agent.history, budget=500)
    assert smaller.fits and agent.conversation.fit(agent.history).messages == smaller.messages
    assert [rule.text for rule in restarted.state.rules] == ["Never edit vendor/."]


def test_a_corrupt_journal_is_a_store_error(store):
    agent = start().work(1)
    with store.transaction(write=True) as db:
        db.run("UPDATE journal SET plan = ?", b"junk")
    with pytest.raises(StoreError, match="corrupt"):
        agent.conversation.fit(agent.history)


def test_a_search_result_is_shortened_within_its_block():
    found = {
        "type": "search_result",
        "source": "wiki",
        "title": "Jobs",
        "content": [{"type": "text", "text": log(1, 400)}],
    }
    history = [
        {"role": "user", "content": "Look it up."},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "search", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": [found]}]},
    ]
    fitted = cogc.Conversation(budget=700).fit(history)
    [sent] = fitted.messages[-1]["content"][0]["content"]
    assert fitted.fits and sent | {"content": found["content"]} == found
    assert fitted.expand(re.search(r"expand (\w+)", sent["content"][0]["text"])[1]) == log(1, 400)


def test_odd_blocks_pass_and_a_tool_that_is_not_json_is_refused_by_place():
    history = [
        {"role": "user", "content": [{"type": "new", 1: "one"}]},
        {"type": "shell_call", "call_id": "a", "action": {}},
        {"type": "shell_call_output", "call_id": "a", "output": [{"stdout": "ok", "stderr": 5}]},
    ]
    assert cogc.Conversation().fit(history).messages == history
    with pytest.raises(cogc.InputError, match=r"tools\[0\]"):
        cogc.Conversation().fit(history, tools=[print])


def test_a_history_that_holds_sdk_objects_may_grow():
    from openai.types.chat import ChatCompletionMessage

    conversation, history = cogc.Conversation(budget=400), [{"role": "user", "content": "Go."}]
    for n in range(12):
        history += [ChatCompletionMessage(role="assistant", content=prose(n)), {"role": "user", "content": "Go on."}]
        fitted = conversation.fit(history)
    assert fitted.fits and fitted.tokens_before > 400 and history[-2] in fitted.messages


def test_a_message_that_changed_in_a_refused_request_is_counted_again():
    conversation = cogc.Conversation(budget=1000)
    conversation.fit(Agent().user("Hi.").reply("Hello.").user("Go.").history)
    history = Agent().user("Hi.").reply(prose(1, 400)).user("Go.").history
    with pytest.raises(cogc.InputError):
        conversation.fit([*history, {"role": "narrator"}])
    fitted = conversation.fit(history)
    assert fitted.tokens_before > 1000 and fitted.fits and prose(1, 400) not in text_of(fitted.messages)
