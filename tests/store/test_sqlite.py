import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import cogc
from cogc.compiler.handles import Original
from cogc.errors import InputError, StoreError
from cogc.store.store import Store


def contents(folder):
    """The files that hold data; the shared-memory file is only an index of the log."""
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if not path.name.endswith("-shm")}


def execute(sql):
    with closing(sqlite3.connect("s/store.db", isolation_level=None)) as connection:
        connection.executescript(sql)


def overwrite(start, data):
    with open("s/store.db", "r+b") as file:
        file.seek(start)
        file.write(data)


def test_files_are_the_owners_alone():
    before = os.umask(0)
    try:
        store = Store.open("s")
        store.put(Original.of("x"))
        store.purge()
    finally:
        os.umask(before)
    modes = {path.name: path.stat().st_mode & 0o777 for path in (Path("s"), *Path("s").iterdir())}
    assert modes == {"s": 0o700, "store.db": 0o600, "store.db-wal": 0o600, "store.db-shm": 0o600}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: overwrite(0, b"not a database at all"), "corrupt"),
        (lambda: overwrite(3 * 4096, random.Random(1).randbytes(4096)), "corrupt"),
        (lambda: os.truncate("s/store.db", 9000), "corrupt"),
        (lambda: execute("INSERT INTO migrations VALUES (9999)"), "upgrade cogc"),
        (lambda: execute("PRAGMA journal_mode = DELETE; INSERT INTO migrations VALUES (9999)"), "upgrade cogc"),
        (lambda: execute("PRAGMA journal_mode = DELETE; DROP TABLE migrations"), "another program"),
    ],
)
def test_a_store_that_cannot_be_used_is_reported_and_left_untouched(damage, message):
    Store.open("s").close()
    damage()
    before = contents("s")
    with pytest.raises(StoreError, match=rf"s/store\.db.*{message}"):
        Store.open("s")
    assert contents("s") == before


def test_the_log_that_a_newer_release_left_behind_is_untouched_too():
    with closing(Store.open("s")) as store:
        with store.transaction(write=True) as db:
            db.run("INSERT INTO migrations VALUES (9999)")
        shutil.copytree("s", "crashed")
    before = contents("crashed")
    with pytest.raises(StoreError, match="upgrade cogc"):
        Store.open("crashed")
    assert contents("crashed") == before


def test_a_purge_leaves_no_trace_on_disk():
    store, other = Store.open("s"), Store.open("s")
    name = store.put(Original.of(random.Random(1).randbytes(9000).hex()))
    with store.transaction(write=True) as db:
        [(content,)] = db.rows("SELECT content FROM originals")
        db.run("CREATE TABLE later (tenant TEXT, words TEXT)")
        db.run("INSERT INTO later VALUES ('default', 'xylophone')")
    traces = (content[500:540], b"xylophone")
    assert all(trace in b"".join(contents("s").values()) for trace in traces)
    other.purge(name)
    assert not any(trace in b"".join(contents("s").values()) for trace in traces)


def test_a_full_disk_issues_no_handle_and_still_reads(store):
    name = store.put(Original.of("kept"))
    store.database.run("PRAGMA max_page_count = 1")
    text = random.Random(1).randbytes(8000).hex(" ", 4)
    package = cogc.compile([text], budget=100, store=store)
    assert (package.handle, text in package.text) == (None, True)
    assert "disk is full" in " ".join(package.warnings)
    assert store.get(name) == Original.of("kept")


def test_a_place_that_cannot_be_a_store_is_explained():
    Path("a.db").touch()
    with pytest.raises(StoreError, match="name the folder"):
        Store.open("a.db")
    with pytest.raises(InputError, match="cannot be a mysql:// URL; give"):
        Store.open("mysql://me:hunter2@localhost/db")
