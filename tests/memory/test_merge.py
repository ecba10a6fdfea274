import subprocess
import sys
import time

import pytest
from support.remembering import texts

import cogc
from cogc.errors import StoreError
from cogc.memory import commits

TABS, SPACES = "Always indent with tabs.", "Always indent with spaces."


def test_an_update_supersedes_and_keeps_the_pin_and_the_history(memory):
    porto = memory.remember("I live in Porto.", pin=True)
    (graz,) = memory.observe("I moved to Graz.")
    assert (graz.parent, graz.pinned) == (porto.id, True)
    assert texts(memory.search("where do I live?")) == ["I moved to Graz."]
    assert "Porto" not in memory.recall("Porto").text
    assert [(e.state, e.superseded_by) for e in memory.search("Porto", history=True)][-1] == ("superseded", graz.id)
    memory.observe("I moved to Porto.")
    memory.observe("I moved to Graz.")
    assert texts(memory.search()) == ["I moved to Graz."]


def test_statements_that_agree_all_stay(memory):
    said = ["I live in Graz.", "I like tea.", "I like coffee.", "My sister lives in Turin."]
    for each in said:
        memory.observe(each)
    assert sorted(texts(memory.search())) == sorted(said)
    assert memory.status().conflicts == 0


@pytest.mark.parametrize("keep_all", [False, True])
def test_a_contradiction_keeps_both_until_a_person_settles_it(memory, keep_all):
    (tabs,), (spaces,) = memory.observe(TABS), memory.observe(SPACES)
    assert texts(memory.dream().conflicts[spaces.conflict]) == [TABS, SPACES]
    assert memory.recall("tabs", budget=100).text.count("unsettled conflict") == 2
    memory.resolve(tabs.id[:6], keep_all=keep_all)
    assert sorted(texts(memory.search())) == ([SPACES, TABS] if keep_all else [TABS])
    assert memory.dream().conflicts == {}


def test_a_permission_never_takes_a_rule_away(memory):
    assert memory.observe("You can push to main now.", conversation="resent") == ()
    memory.observe("Never push to main.")
    assert memory.observe("You can push to main now.", conversation="resent") == ()
    assert memory.observe("you can push to main just this once") == ()
    memory.observe("You can push to main now.")
    (sides,) = memory.dream().conflicts.values()
    assert texts(sides) == ["Never push to main.", "You can push to main now."]


def test_forgetting_one_side_ends_a_conflict(memory):
    memory.remember(TABS)
    memory.forget(memory.remember(SPACES).id)
    assert memory.status().conflicts == 0


@pytest.fixture
def clock(monkeypatch):
    now = [1_800_000_000.0]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


def fail_commits(patch):
    def fail(*_, **__):
        raise StoreError("the disk is full")

    patch.setattr(commits, "commit", fail)


def test_order_is_by_parent_even_when_the_clock_runs_backwards(memory, clock):
    memory.observe("I live in Porto.")
    clock[0] -= 1e6
    memory.observe("I moved to Graz.")
    assert texts(memory.search(history=True)) == ["I moved to Graz.", "I live in Porto."]


def test_a_failed_commit_backs_off_and_then_lands(memory, clock):
    with pytest.MonkeyPatch.context() as patch:
        fail_commits(patch)
        (entry,) = memory.observe(TABS)
        assert (entry.state, memory.status().next_retry_in) == ("pending", 2)
        clock[0] += 2
        memory.flush()
    status = memory.status()
    assert (status.pending, status.oldest_pending_age, status.next_retry_in) == (1, 2, 4)
    assert "next retry in 4 s" in status.text
    assert memory.search() == ()
    clock[0] += 4
    assert memory.dream().entries == ()  # it is due, but a dream never writes
    assert [each.id for each in memory.search()] == [entry.id]
    assert memory.status().pending == 0


def test_an_update_whose_base_changed_is_a_conflict(memory, clock):
    memory.observe("I live in Porto.", conversation="c0")
    with pytest.MonkeyPatch.context() as patch:
        fail_commits(patch)
        memory.observe("I moved to Graz.", conversation="c1")
    memory.observe("I moved to Linz.", conversation="c2")
    clock[0] += 60
    memory.flush()
    (sides,) = memory.dream().conflicts.values()
    assert texts(sides) == ["I moved to Linz.", "I moved to Graz."]


def test_past_the_queue_s_limits_an_entry_leaves_a_tombstone(clock, monkeypatch):
    monkeypatch.setenv("COGC_MEMORY_QUEUE_MAX_ENTRIES", "2")
    memory = cogc.Memory("ada")
    with pytest.MonkeyPatch.context() as patch:
        fail_commits(patch)
        for message in ("I like tea.", "I like coffee.", TABS):
            memory.observe(message)
        assert (memory.status().pending, memory.status().expired) == (2, 1)
        clock[0] += 24 * 3600 + 1
        memory.flush()
    assert (memory.status().pending, memory.status().expired) == (0, 3)
    assert texts(memory.observe("I like tea.")) == ["I like tea."]


def test_a_capture_outlives_a_process_that_dies_before_its_commit(memory, clock):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(commits, "drain", lambda *_: None)
        memory.observe("I live in Porto. I moved to Graz.")
    clock[0] += 7 * 24 * 3600
    assert texts(memory.search()) == ["I moved to Graz."]


WRITER = """
import sys, cogc
memory = cogc.Memory("shared", store=sys.argv[1], author="Ada")
for n in range(int(sys.argv[3])):
    for entry in memory.observe(f"Never edit the file gen_{sys.argv[2]}_{n}.py.", conversation=sys.argv[2]):
        print(entry.id, flush=True)
"""


def test_eight_writers_of_which_half_are_killed_lose_no_acknowledged_entry(store_location):
    counts = [12, 100_000] * 4
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, store_location, f"w{n}", str(count)], stdout=subprocess.PIPE)
        for n, count in enumerate(counts)
    ]
    acknowledged = []
    try:
        for n, writer in enumerate(writers[1::2]):
            acknowledged += [writer.stdout.raw.readline().strip() for _ in range(3 + n)]
            writer.kill()
        for writer in writers:
            acknowledged += writer.communicate(timeout=120)[0].split()
    finally:
        for writer in writers:
            writer.kill()
    assert [writer.returncode for writer in writers[::2]] == [0] * 4
    assert len(acknowledged) >= 4 * 12 + 18
    log = cogc.Memory("shared", store=store_location).search(limit=10**6, history=True)[::-1]
    assert {name.decode() for name in acknowledged} <= {entry.id for entry in log}
    assert [entry.parent for entry in log[1:]] == [entry.id for entry in log[:-1]]
