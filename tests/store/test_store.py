"""What every engine must do."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cogc.compiler.handles import Original
from cogc.compiler.sources import Source
from cogc.errors import PurgedHandleError, StoreError, UnknownHandleError
from cogc.store.store import Store

WRITER = """
import itertools, sys
from cogc.compiler.handles import Original
from cogc.store.store import Store
store = Store.open(sys.argv[1])
for n in itertools.islice(itertools.count(), int(sys.argv[2])):
    with store.transaction(write=True):
        name = store.put(Original.of(f"text {n} " * 2000))
        store.record("put", turn=len(store.events("put")))
    print(name, flush=True)
"""


def writer(location, count):
    return subprocess.Popen([sys.executable, "-c", WRITER, location, str(count)], stdout=subprocess.PIPE, text=True)


def test_an_original_comes_back_exactly(any_store):
    original = Original((Source("a\0", "NUL \0, half \ud83d, 缓存\r\n"), Source("b", "")), "cat a")
    assert any_store.get(any_store.put(original)) == original


def test_the_same_content_is_kept_once(any_store):
    assert any_store.put(Original.of("x")) == any_store.put(Original.of("x"))
    assert any_store.info().originals == 1


def test_a_handle_grows_on_a_collision_and_never_changes_its_meaning(any_store):
    first, second = Original.of("line 68083"), Original.of("line 117829")
    assert first.digest[:8] == second.digest[:8]
    names = any_store.put(first), any_store.put(second)
    assert names == (first.digest[:8], second.digest[:9])
    assert [any_store.get(name) for name in names] == [first, second]
    any_store.purge(names[0])
    assert any_store.put(second) == names[1]


def test_a_tenant_reaches_only_its_own(any_store):
    name = any_store.scoped("a").put(Original.of("private"))
    any_store.scoped("a").record("shrink", tokens=3)
    with pytest.raises(UnknownHandleError):
        any_store.scoped("b").get(name)
    assert any_store.scoped("b").events("shrink") == []
    assert any_store.scoped("a").events("shrink") == [{"tokens": 3}]


def test_a_purged_handle_and_a_mistyped_one_fail_differently(any_store):
    name = any_store.put(Original.of("rows", origin="psql postgresql://app:Zq8vLm2xRt5w@db/app \0\udc80"))
    any_store.purge(name)
    with pytest.raises(PurgedHandleError, match=r"purged.*retrying will not help.*psql") as purged:
        any_store.get(name)
    assert "Zq8vLm2xRt5w" not in str(purged.value)
    for call in (any_store.get, any_store.purge):
        with pytest.raises(UnknownHandleError, match="spelling"):
            call("0123abcd")
    assert any_store.get(any_store.put(Original.of("rows"))).sources[0].text == "rows"


def test_a_handle_works_a_week_later_in_another_process(store_location, monkeypatch):
    with writer(store_location, 1) as process:
        name = process.stdout.read().strip()
    later = time.time() + 7 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    store = Store.open(store_location, cap_bytes=1000)
    store.put(Original.of("newer"))
    assert store.get(name) == Original.of("text 0 " * 2000)


def test_a_failed_transaction_leaves_nothing(any_store):
    with pytest.raises(StoreError, match="nowhere"), any_store.transaction(write=True) as db:
        any_store.put(Original.of("x"))
        db.run("DELETE FROM nowhere")
    assert any_store.info().originals == 0


def test_threads_take_turns(any_store):
    def take_turn(_):
        with any_store.transaction(write=True):
            any_store.record("put", turn=len(any_store.events("put")))

    with ThreadPoolExecutor(12) as threads:
        list(threads.map(take_turn, range(48)))
    assert sorted(event["turn"] for event in any_store.events("put")) == list(range(48))


def test_processes_create_one_store_and_take_turns(store_location):
    processes = [writer(store_location, 10) for _ in range(4)]
    assert len({process.communicate()[0] for process in processes}) == 1
    assert [process.returncode for process in processes] == [0] * 4
    assert sorted(event["turn"] for event in Store.open(store_location).events("put")) == list(range(40))


def test_a_killed_writer_loses_nothing_that_it_had_issued(store_location):
    with writer(store_location, 10**9) as process:
        names = [process.stdout.readline().strip() for _ in range(20)]
        process.send_signal(signal.SIGKILL)
        names += process.stdout.read().split()
    store = Store.open(store_location)
    assert [store.get(name) for name in names] == [Original.of(f"text {n} " * 2000) for n in range(len(names))]
    assert store.info().originals == len(store.events("put"))


def test_a_newer_store_is_refused(any_store, store_location):
    with any_store.transaction(write=True) as db:
        db.run("INSERT INTO migrations VALUES (9999)")
    with pytest.raises(StoreError, match=r"9999.*upgrade"):
        Store.open(store_location)


def test_every_table_has_a_tenant(any_store):
    assert [table for table, columns in any_store.database.tables().items() if "tenant" not in columns] == [
        "migrations"
    ]


def test_sql_means_the_same_on_each_engine(any_store):
    with any_store.transaction(write=True) as db:
        db.run("CREATE TABLE sample (word TEXT, size BIGINT, data BLOB)")
        db.run_many("INSERT INTO sample VALUES (?, ?, ?)", [("b", 1, b"\0"), ("B?", 2, None), ("a", 4, b"")])
        assert db.rows("SELECT word, data FROM sample ORDER BY word") == [("B?", None), ("a", b""), ("b", b"\0")]
        assert repr(db.rows("SELECT SUM(LENGTH(word)) FROM sample WHERE word LIKE '%?' OR size = ?", 4)) == "[(3,)]"
