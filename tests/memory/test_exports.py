import json
import uuid
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.remembering import texts

import cogc
from cogc.memory import commits


@pytest.fixture
def machines(any_store):
    return [cogc.Memory("me", author=name, store=any_store.scoped(name)) for name in ("desk", "laptop")]


def exported(memory):
    memory.export_to("out")
    return Path("out/committed.json").read_text("utf-8")


def send(source, target):
    source.export_to("out")
    return target.import_from("out")


def test_an_export_is_readable_and_survives_the_round_trip(machines):
    desk, laptop = machines
    for text in ("I live in Porto.", "I moved to Graz.", "我们用redis做缓存", "odd \ud800\0"):
        desk.remember(text)
    desk.approve(desk.propose("Release", steps=["Tag it."]).id)
    assert send(desk, laptop).added == 5
    assert send(desk, laptop).added == 0
    assert exported(laptop) == exported(desk)
    assert '"text": "我们用redis做缓存"' in exported(desk)
    assert texts(laptop.search("Porto")) == ["I moved to Graz."]
    assert laptop.procedures() == desk.procedures()


def test_updates_that_did_not_see_each_other_conflict_and_a_resolution_travels(machines):
    desk, laptop = machines
    desk.remember("I live in Porto.")
    send(desk, laptop)
    graz, _ = desk.remember("I moved to Graz."), laptop.remember("I moved to Linz.")
    assert send(laptop, desk).conflicts == send(desk, laptop).conflicts == 1
    laptop.resolve(graz.id)
    assert send(laptop, desk).conflicts == 0
    assert texts(desk.search()) == ["I moved to Graz."]


def test_a_tombstone_has_no_content_and_wins_in_both_directions(machines):
    desk, laptop = machines
    entry = desk.remember("I live in Zanzibar.")
    laptop.remember("I live in Zanzibar.")
    desk.export_to("old")
    desk.forget(entry.id)
    assert set(json.loads(exported(desk))["entries"][0]) == {"id", "state", "depth", "fingerprint"}
    desk.import_from("old")
    send(laptop, desk)
    assert len(send(desk, laptop).erased) == 1
    assert desk.search(history=True) == laptop.search(history=True) == ()
    desk.remember("I live in Zanzibar.")
    send(laptop, desk), send(desk, laptop)
    assert texts(desk.search()) == texts(laptop.search()) == ["I live in Zanzibar."]


def test_queued_entries_travel_too(machines):
    desk, laptop = machines
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(commits, "drain", lambda *_: None)
        desk.observe("Never push to main.")
    send(desk, laptop)
    assert texts(laptop.search()) == ["Never push to main."]


SAID = ["I live in Porto.", "I moved to Graz.", "I moved to Linz.", "I like tea.", "Use tabs.", "Use spaces."]
ACTIONS = ["remember", "remember", "observe", "forget", "pin", "resolve", "send"]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.booleans(), st.sampled_from(ACTIONS), st.sampled_from(SAID)), min_size=4, max_size=14))
def test_machines_that_exchange_their_files_end_up_with_the_same_bytes(store, steps):
    machines = [cogc.Memory(uuid.uuid4().hex, author=name, store=store) for name in ("desk", "laptop")]
    for side, action, text in steps:
        memory = machines[side]
        if action in ("remember", "observe"):
            getattr(memory, action)(text)
        elif action == "send":
            send(memory, machines[not side])
        elif live := [entry for entry in memory.search() if entry.conflict or action != "resolve"]:
            getattr(memory, action)(live[SAID.index(text) % len(live)].id)
    for _ in range(2):
        send(*machines), send(*reversed(machines))
    assert exported(machines[0]) == exported(machines[1])
    assert len(set(texts(machines[0].search()))) == machines[0].status().live


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tea", "gin", "has other words"),
        ("I like tea.", "Use postgres://app:hunter2hunter2@db/x", "secret"),
        ("I like tea.", "", "must have a text"),
        ('"format": 1', '"format": 2', r"\$.format"),
        ('"depth": 1', '"depth": 99999999999999999999', "depth over"),
        ('"live"', '"alive"', r"entries\[0\].state"),
        ('  "entries"', '<<<<<<< ours\n=======\n  "entries"', "git conflict"),
    ],
)
def test_a_faulty_file_is_named_and_changes_nothing(old, new, message):
    memory = cogc.Memory("ada")
    memory.remember("I like tea.")
    before = exported(memory)
    Path("edited.json").write_text(before.replace(old, new))
    with pytest.raises(cogc.InputError, match=message):
        memory.import_from("edited.json")
    assert exported(memory) == before
