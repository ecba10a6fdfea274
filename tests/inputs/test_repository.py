"""The stored index and git's history, as a compile of a folder uses them."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from cogc.api import compile_in
from cogc.compiler.repository.index import Commit
from cogc.inputs.folders import read_sources
from cogc.inputs.repository import history, open_repository
from cogc.settings import Limits

FILES = {f"app/m{n}.py": f"def retry_{n}(x):\n" + f"    x = send(x, {n})\n" * 150 for n in range(6)}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def commit(subject, files):
    write(files)
    for words in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@b.test", "commit", "-m", subject]):
        subprocess.run(["git", *words], check=True, capture_output=True)


def compiled(store):
    """The package, and the hashes of the files that had to be indexed."""
    files = read_sources(["app"], Limits(), lambda _: None)
    with open_repository(["app"], files, store) as repository:
        package = compile_in(repository, {"sources": files, "task": "retry_3 hangs"}, budget=500, store=store)
    return package, {digest for digest, _ in repository.added}


def test_a_second_compile_indexes_only_what_changed_and_gives_the_same_bytes(any_store):
    write(FILES)
    (first, indexed), (second, again) = compiled(any_store), compiled(any_store)
    assert (len(indexed), again) == (len(FILES), set())
    assert first.to_dict() == second.to_dict()
    write({"app/m3.py": FILES["app/m3.py"].replace("send", "post")})
    changed, indexed = compiled(any_store)
    assert len(indexed) == 1 and "post(x, 3)" in changed.text
    assert changed.to_dict() == compiled(None)[0].to_dict()
    for package, word in ((first, "send"), (changed, "post")):
        assert {each.id: each.text for each in any_store.get(package.handle).sources}["app/m3.py"].count(word) == 150


def test_secrets_reach_neither_the_store_nor_the_index_and_a_purge_empties_it(any_store):
    write(FILES | {"app/.env": "RETRY_KEY=zorblat\n"})
    package, indexed = compiled(any_store)
    assert [each.id for each in any_store.get(package.handle).sources] == list(FILES)
    assert len(indexed) == len(FILES)
    assert any_store.purge(package.handle)["file_index"] > 0
    assert compiled(any_store)[1] == indexed


def test_a_file_that_is_named_beside_its_folder_comes_first():
    write(FILES | {"app/tests/test_m.py": "def test_it():\n    assert retry()\n"})
    for paths, is_shown in ((["app"], False), (["app", "app/tests/test_m.py"], True)):
        with open_repository(paths, files := read_sources(paths, Limits(), pytest.fail), None) as repository:
            text = compile_in(repository, {"sources": files, "task": "retry does not send"}, budget=500).text
        assert ("assert retry()" in text) == is_shown


def test_history_has_the_ids_that_the_folder_gives_its_files():
    assert history(".") == []
    commit("Add both", {"app/a b.py": "1", "app/é.py": "1", "top.py": "1"})
    commit("Change the top", {"top.py": "2"})
    assert history("./app/") == [Commit("Add both", ("app/a b.py", "app/é.py"))]
    assert history(".")[0] == Commit("Change the top", ("top.py",))


@pytest.mark.parametrize("fault", ["no git", "no commits"])
def test_without_history_a_compile_goes_on(fault, monkeypatch):
    write(FILES)
    subprocess.run(["git", "init"], check=True, capture_output=True)
    if fault == "no git":
        monkeypatch.setenv("PATH", "")
    assert "def retry_3" in compiled(None)[0].text


def test_progress_shows_on_a_terminal_only():
    write({f"app/m{n}.py": f"retry_{n} = 1\n" for n in range(120)})
    command = [sys.executable, "-m", "cogc", "compile", "app", "--task", "retry_3"]
    screen, terminal = pty.openpty()
    shown = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    assert b"Indexing" in os.read(screen, 10_000)
    os.close(screen)
    piped = subprocess.run(command, capture_output=True)
    assert (piped.stdout, piped.stderr) == (shown.stdout, b"")
