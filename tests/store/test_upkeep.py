import contextlib
import itertools
import random
import re
import time
import zlib
from datetime import timedelta

import pytest
from support.agent import FORMATS, Agent, log, text_of

import cogc
from cogc.compiler.handles import Original
from cogc.errors import InputError, PurgedHandleError
from cogc.store import store as store_module
from cogc.store.store import Store

DAY = 86400


@pytest.fixture
def wait(monkeypatch):
    real, skipped = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(skipped))
    return skipped.append


def noise(seed):
    """About 1,150 bytes once compressed."""
    return Original.of(random.Random(seed).randbytes(1000).hex())


def add_row(store, table, **values):
    blanks = {"TEXT": "", "BLOB": b"x"}
    row = {name: blanks.get(kind, 0) for name, kind in store.database.tables()[table].items()}
    row |= {"tenant": store.tenant} | values
    with store.transaction(write=True) as db:
        db.run(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values())


def filled(store):
    return {table: count for table, count in store.info().rows.items() if count}


@pytest.fixture
def two_tenants(any_store):
    with any_store.transaction(write=True) as db:
        db.run("CREATE TABLE later (tenant TEXT, words TEXT)")
        db.run("CREATE TABLE memory_later (tenant TEXT, words TEXT)")
    stores = any_store.scoped("a"), any_store.scoped("b")
    for store in stores:
        store.hold([store.put(noise(1)), store.put(noise(2))], holder="talk", until=time.time() + DAY)
        store.record("shrink")
        add_row(store, "later")
        add_row(store, "memory_later")
    before = stores[1].info()
    yield stores[0]
    assert stores[1].info() == before


def test_purging_a_handle_clears_what_may_quote_it(two_tenants):
    assert two_tenants.purge(f"{noise(1).digest[:8]}:1-2") == {"originals": 1, "holds": 1, "later": 1}
    assert two_tenants.get(noise(2).digest[:8]) == noise(2)
    assert (two_tenants.info().purged, two_tenants.info().held) == (1, 1)


def test_purging_all_spares_memory(two_tenants):
    assert two_tenants.purge() == {"originals": 2, "events": 1, "holds": 2, "later": 1}
    assert filled(two_tenants) == {"originals": 2, "memory_later": 1}
    assert two_tenants.info().bytes == 0


def test_purging_memory_too_leaves_nothing(two_tenants):
    two_tenants.purge(memory=True)
    assert filled(two_tenants) == {}
    with pytest.raises(InputError, match="not several"):
        two_tenants.purge(older_than=timedelta(1), memory=True)


def test_purging_by_age_spares_what_was_read_or_held_since(any_store, wait):
    unused, read, held, let_go = (any_store.put(noise(n)) for n in range(4))
    any_store.hold([held], holder="live", until=time.time() + 30 * DAY)
    any_store.hold([let_go], holder="idle", until=time.time() + 30 * DAY)
    wait(10 * DAY)
    any_store.get(read)
    any_store.hold([], holder="live", until=time.time() + 30 * DAY)
    assert any_store.purge(older_than=timedelta(7)) == {"originals": 2, "holds": 1}
    assert [any_store.get(read), any_store.get(held)] == [noise(1), noise(2)]
    with pytest.raises(PurgedHandleError):
        any_store.get(unused)


def test_the_least_recently_used_is_evicted_and_said_to_be(store_location, caplog):
    store = Store.open(store_location, cap_bytes=6000)
    names = [store.put(noise(n)) for n in range(5)]
    store.get(names[0])
    store.put(noise(5))
    assert "evicted: originals 2" in caplog.text
    assert store.info().bytes <= 6000
    assert [store.get(names[n]) for n in (0, 3, 4)] == [noise(n) for n in (0, 3, 4)]
    with pytest.raises(PurgedHandleError, match="was evicted"):
        store.get(names[1])


def test_what_is_held_outlasts_the_cap_until_its_time_is_up(store_location, wait):
    store = Store.open(store_location, cap_bytes=100)
    held = store.put(noise(0))
    store.hold([held], holder="talk", until=time.time() + DAY)
    newest = store.scoped("other").put(noise(1))
    assert (store.get(held), store.scoped("other").get(newest)) == (noise(0), noise(1))
    wait(2 * DAY)
    store.put(noise(2))
    assert (store.info().originals, store.info().evicted) == (1, 1)


def converse(store, name):
    """One request whose tool result is too long to send whole. Returns the result's handle."""
    log = "".join(f"{name} step {n} took {n * 7 % 13} ms\n" for n in range(400))
    call = {"id": "1", "type": "function", "function": {"name": "build", "arguments": "{}"}}
    history = [
        {"role": "user", "content": f"Build {name}."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": log},
    ]
    cogc.Conversation(name, budget=1000, store=store).fit(history)
    return Original.of(log).digest[:8]


def test_purging_a_handle_clears_only_the_conversation_that_held_it(any_store):
    first, second = converse(any_store, "first"), converse(any_store, "second")
    assert any_store.purge(first).items() >= {"originals": 1, "journal": 1, "holds": 1}.items()
    assert filled(any_store).items() >= {"journal": 1, "holds": 1}.items()
    assert "second step 399" in cogc.expand(second, store=any_store)
    assert cogc.Conversation("second", store=any_store).state.goal == "Build second."


def readable(store):
    """All that a store can still give: the text of every handle, and every other row that is compressed."""
    found = []
    with store.transaction() as db:
        for table in store.database.tables():
            for value in (value for row in db.rows(f"SELECT * FROM {table}") for value in row):
                with contextlib.suppress(TypeError, zlib.error):
                    found.append(zlib.decompress(value).decode())
    return "\n".join(found)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("shrunk_by", ["the conversation", "a hook"])
def test_a_purge_erases_every_copy_of_the_text_and_nothing_else(format, shrunk_by, any_store):
    only_copy = cogc.Conversation("support", store=any_store)
    only_copy.update_from_turn("Never refund more than 200 euros.", "Understood.")
    before, output = only_copy.state, f"{log(1, 200)}\nERROR: customer 55120 is overdrawn"
    agent = Agent(cogc.Conversation("thread", budget=2000, store=any_store), format).user("Go.")
    if shrunk_by == "a hook":
        output = cogc.shrink(output, budget=100, store=any_store).text
    handles = []
    for result in (output, log(2, 200)):
        sent = agent.call("shell", {"command": "report"}, result).send()
        handles.append(re.findall(r"expand (\w{8})", text_of(sent.messages))[-1])
    for _ in range(12):
        agent.work(1, 25).send()
    cogc.compact(agent.history, store=any_store)
    agent.conversation.package(agent.history)
    assert agent.checkpoints and readable(any_store).count("55120") > 1

    any_store.purge(handles[0])
    assert "55120" not in readable(any_store)
    assert cogc.expand(handles[1], store=any_store) == log(2, 200) and only_copy.state == before


def test_a_purge_erases_a_removed_call_with_its_note_and_the_turns_that_the_state_has_not_read(any_store):
    conversation = cogc.Conversation("thread", budget=100_000, economy=True, target="claude-opus-5", store=any_store)
    agent, written = Agent(conversation).user("Mend the rates.").work(1), f"zebra55120\n{log(1)}"
    agent.call("Write", {"file_path": "ids.txt", "content": written}, "ok", say="I saved zebra55120 there.").work(8)
    sent = agent.send(now=time.time() + DAY)
    cogc.compact(agent.history, store=any_store)

    any_store.purge(re.search(r"old call left out.*expand (\w{8})", text_of(sent.messages))[1])
    assert "zebra55120" not in readable(any_store) and conversation.state.goal == "Mend the rates."


def test_a_thread_that_shares_only_a_path_with_the_purged_text_keeps_its_rules(any_store):
    thread = cogc.Conversation("other", store=any_store)
    history = Agent().user("Never edit src/app.py by hand.").call("Read", {"file_path": "src/app.py"}, "x").history
    before = thread.update_from_history(history)
    any_store.purge(cogc.shrink(f"{log(1, 200)}\nsrc/app.py:3 failed", budget=100, store=any_store).handle)
    assert thread.state.rules == before.rules != ()
    assert thread.update_from_history(history) == before


def test_recent_handles_outlast_a_cap_that_live_conversations_have_filled(store_location, wait):
    store = Store.open(store_location, cap_bytes=6000)
    old = store.put(noise(0))
    wait(2 * DAY)
    for n in range(10, 17):
        store.hold([store.put(noise(n))], holder="talk", until=time.time() + DAY)
    recent = [store.put(noise(n)) for n in range(1, 5)]
    assert [store.get(name) for name in recent] == [noise(n) for n in range(1, 5)]
    with pytest.raises(PurgedHandleError, match="evicted"):
        store.get(old)


def test_a_conversation_that_lost_an_original_stores_it_again_when_resumed(store_location, wait):
    store, agent = Store.open(store_location, cap_bytes=40_000), Agent().user("Go.")
    for _ in range(4):
        cogc.Conversation(budget=8000, store=store).fit(agent.work(1, 400).history)
    wait(40 * DAY)
    seeds = itertools.count()
    while not store.info().evicted:
        store.put(noise(next(seeds)))
    sent = cogc.Conversation(budget=8000, store=store).fit(agent.reply("Done.").user("Go on.").history)
    handles = re.findall(r"expand (\w{8})", text_of(sent.messages))
    assert len(handles) >= 4 and all(store.get(handle) for handle in handles)


def test_a_handle_that_came_with_a_tools_result_lives_as_long_as_the_conversation(store_location, wait):
    store = Store.open(store_location, cap_bytes=100)
    shrunk = cogc.shrink(log(1, 200), budget=100, store=store)
    history = Agent().user("Go.").call("shell", {"command": "make"}, shrunk.text).history
    for seed in range(2):
        # The second is a retry, which adds nothing to the journal.
        cogc.Conversation(budget=8000, store=store).fit(history)
        wait(20 * DAY)
        store.put(noise(seed))
    assert cogc.expand(shrunk.handle, store=store) == log(1, 200)


def test_a_journal_that_an_earlier_release_left_with_dead_handles_is_planned_again(any_store, wait):
    handle = converse(any_store, "old")
    with any_store.transaction(write=True) as db:
        db.run("UPDATE originals SET content = NULL, fate = 'evicted'")
    wait(40 * DAY)
    assert "old step 399" in cogc.expand(converse(any_store, "old"), store=any_store) and any_store.get(handle)


def test_the_only_copy_of_a_thread_is_never_evicted(store_location, wait):
    store = Store.open(store_location, cap_bytes=100)
    thread = cogc.Conversation("support", store=store)
    thread.update_from_turn("Never refund more than 200 euros.", "Understood.")
    add_row(store, "worker_tasks")
    wait(400 * DAY)
    store.put(noise(0))
    assert thread.state.rules and filled(store)["worker_tasks"] == 1


def test_a_conversation_is_evicted_only_once_it_is_no_longer_live(store_location, wait):
    store = Store.open(store_location, cap_bytes=100)
    converse(store, "old")
    wait(60 * DAY)
    live = converse(store, "live")
    store.put(noise(0))
    assert filled(store).items() >= {"journal": 1, "threads": 1, "holds": 1}.items()
    assert (store.info().evicted, "live step 399" in cogc.expand(live, store=store)) == (1, True)


def test_only_the_newest_figures_of_each_tenant_and_kind_are_kept(any_store, monkeypatch):
    monkeypatch.setattr(store_module, "KEPT_EVENTS", 3)
    monkeypatch.setattr(store_module, "_EVENTS_PER_CHECK", 1)
    any_store.record("run", n=0)
    any_store.scoped("other").record("request", n=0)
    for n in range(6):
        any_store.record("request", n=n)
    assert any_store.events("request") == [{"n": 3}, {"n": 4}, {"n": 5}] and filled(any_store) == {"events": 4}
    assert any_store.events("run") == any_store.scoped("other").events("request") == [{"n": 0}]


def test_the_cap_holds_when_requests_store_no_original(store_location):
    store = Store.open(store_location, cap_bytes=100)
    add_row(store, "journal", plan=b"x" * 200)
    store.record("request")
    assert filled(store) == {"events": 1}
