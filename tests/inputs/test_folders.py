import os
from pathlib import Path

import pytest

from cogc.compiler.sources import Source
from cogc.errors import InputError
from cogc.inputs.folders import read_sources
from cogc.settings import Limits


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def ids(*paths):
    return [source.id for source in read_sources(paths, Limits(), pytest.fail)]


def test_a_file_becomes_a_source_once_in_a_stable_order():
    write({"docs/b.md": "b\r\n", "docs/a/z.md": "z", "docs/C.md": "c", "notes.md": "n"})
    assert ids("notes.md", "./docs/", "docs/b.md") == ["notes.md", "docs/C.md", "docs/a/z.md", "docs/b.md"]
    assert read_sources(["docs/b.md"], Limits(), pytest.fail) == [
        Source("docs/b.md", "b\r\n", metadata={"path": "docs/b.md"})
    ]


def test_ignore_files_nest_and_reach_down_from_the_repository_root():
    write({".gitignore": "*.log\r\n/top.md\r\nbuild/\r\n!\r\n", ".git/info/exclude": "*.tmp", "top.md": ""})
    write({"src/.gitignore": "!keep.log\n/local.md", "src/keep.log": "", "src/drop.log": "", "src/top.md": ""})
    write({"src/local.md": "", "src/deep/local.md": "", "src/x.tmp": "", "build/out.log": "", "local.md": ""})
    assert ids("src") == ["src/deep/local.md", "src/keep.log", "src/top.md"]
    assert ids(".") == ["local.md", *ids("src")]


def test_what_is_named_is_read_though_ignored():
    write({".git/HEAD": "", ".gitignore": "build/\n*.log", "build/out.txt": "", "a.log": ""})
    assert ids("build", "a.log") == ["build/out.txt", "a.log"]


def test_binary_files_links_and_pipes_are_skipped_and_named():
    write({"d/a.txt": "a", "d/big.bin": "\0\1\2" * 9000, "outside.txt": "secret"})
    os.symlink(".", "d/loop")
    os.symlink("../outside.txt", "d/out")
    os.mkfifo("d/pipe")
    warnings = []
    assert [source.id for source in read_sources(["d"], Limits(input_bytes=9000), warnings.append)] == ["d/a.txt"]
    assert [warning.split(":")[0] for warning in warnings] == [
        f"skipped d/{name}" for name in ("big.bin", "loop", "out", "pipe")
    ]
    assert ids("d/out") == ["d/out"]


def test_a_missing_path_and_too_many_files_are_refused():
    write({"d/a": "", "d/b": ""})
    with pytest.raises(InputError, match="cannot read nowhere"):
        ids("nowhere")
    with pytest.raises(InputError, match=r"limits\.sources"):
        read_sources(["d"], Limits(sources=1), pytest.fail)
