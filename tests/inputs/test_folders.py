import os
import subprocess
from pathlib import Path

import pytest

from cogc.compiler.sources import Source
from cogc.errors import InputError
from cogc.inputs.folders import Globs, read_sources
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


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=A", "-c", "user.email=a@example.test", *arguments], check=True)


@pytest.mark.parametrize("has_git", [True, False])
def test_ignore_files_nest_and_reach_down_from_the_repository_root(has_git, monkeypatch):
    git("init", "-q")
    if not has_git:
        monkeypatch.setenv("PATH", "")
    write({".gitignore": "*.log\r\n/top.md\r\nbuild/\r\n!\r\n*.tmp", "top.md": ""})
    write({"src/.gitignore": "!keep.log\n/local.md", "src/keep.log": "", "src/drop.log": "", "src/top.md": ""})
    write({"src/local.md": "", "src/deep/local.md": "", "src/x.tmp": "", "build/out.log": "", "local.md": ""})
    assert ids("src") == ["src/deep/local.md", "src/keep.log", "src/top.md"]
    assert ids(".") == ["local.md", *ids("src")]


def test_what_is_named_is_read_though_ignored():
    git("init", "-q")
    write({".gitignore": "build/\n*.log", "build/out.txt": "", "build/deep/more.txt": "", "a.log": ""})
    assert ids("build/deep", "build", "a.log") == ["build/deep/more.txt", "build/out.txt", "a.log"]


def test_repositories_in_an_ignored_folder_that_is_named_are_read():
    git("init", "-q")
    git("init", "-q", "projects/shop")
    write({".gitignore": "*", "projects/shop/.gitignore": "*.log", "projects/shop/a.py": "", "projects/shop/a.log": ""})
    assert ids("projects") == ["projects/shop/a.py"]


def test_in_a_checkout_git_says_which_files_count(monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    git("init", "-q", "shop")
    write({"../home/.config/git/ignore": "*.private", "shop/.git/info/exclude": "*.tmp", "shop/.gitignore": "build/"})
    write({f"shop/{name}": "" for name in ("build/kept.py", "build/out.o", "new.py", "a.tmp", "notes/ä.private")})
    git("-C", "shop", "add", "-f", "build/kept.py")
    git("-C", "shop", "commit", "-qm", "Start")
    git("-C", "shop", "worktree", "add", "-q", "trees/fix")
    git("-C", "shop", "config", "core.fsmonitor", "touch ran;")
    for top in ("shop", "."):
        found = read_sources([top], Limits(), (warnings := []).append)
        assert [source.id for source in found] == ["shop/build/kept.py", "shop/new.py"]
        assert warnings == ["skipped shop/trees/fix: it is a repository of its own; name it to have it read"]
    assert ids("shop/trees/fix", "shop/notes") == ["shop/trees/fix/build/kept.py"] and not Path("shop/ran").exists()


def test_binary_files_links_and_pipes_are_skipped_and_named():
    write({"d/a.txt": "a", "d/big.bin": "\0\1\2" * 9000, "outside.txt": "secret"})
    os.symlink(".", "d/loop")
    os.symlink("../outside.txt", "d/out")
    os.mkfifo("d/pipe")
    warnings = []
    assert [source.id for source in read_sources(["d"], Limits(input_bytes=9000), warnings.append)] == ["d/a.txt"]
    assert [warning.split(":")[0] for warning in warnings] == [
        f"skipped d/{name}" for name in ("big.bin", "loop, d/out", "pipe")
    ]
    assert ids("d/out") == ["d/out"]


def test_many_skipped_files_take_one_line():
    write({f"d/{n:03}.png": "\0\1\2" * 9 for n in range(300)})
    read_sources(["d"], Limits(), (warnings := []).append)
    assert warnings == ["skipped d/000.png, d/001.png, d/002.png and 297 more: they are not text"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, "A=1") for name in (".env", ".env.local", "prod.env", ".aws/credentials", "id_rsa", "secrets.yaml")),
        ("deploy", "-----BEGIN OPENSSH PRIVATE KEY-----\nabc"),
        ("site.pem", "-----BEGIN CERTIFICATE-----\nabc\n-----BEGIN PRIVATE KEY-----\nabc"),
    ],
)
def test_a_file_of_secrets_is_skipped_unless_named(name, text):
    write({f"d/{name}": text, "d/.env.example": "A=", "d/secrets.py": "", "d/env.ts": ""})
    assert len(read_sources(["d"], Limits(), (warnings := []).append)) == 3
    assert warnings == [f"skipped d/{name}: it may hold secrets; name it to have it read"]
    assert f"d/{name}" in ids("d", f"d/{name}")


@pytest.mark.parametrize(
    ("include", "exclude", "found"),
    [
        (["*.py"], [], "a.py lib/b.py lib/deep/c.py"),
        (["lib/"], ["deep"], "lib/b.py lib/b.txt"),
        (["./app/lib/**/*.py", "*.md"], [], "a.md lib/b.py lib/deep/c.py"),
        ([], ["lib", "*.md"], "a.py"),
    ],
)
def test_globs_narrow_a_folder_but_not_a_named_file(include, exclude, found):
    write({f"app/{name}": "" for name in ("a.py", "a.md", "lib/b.py", "lib/b.txt", "lib/deep/c.py")} | {"n.md": ""})
    sources = read_sources(["app", "n.md"], Limits(), pytest.fail, globs=Globs(include, exclude))
    assert [source.id.removeprefix("app/") for source in sources] == [*found.split(), "n.md"]


def test_a_glob_that_is_no_pattern_is_refused():
    with pytest.raises(InputError, match="is not a pattern"):
        Globs(["!"])


def test_a_missing_path_and_too_many_files_are_refused():
    write({"d/a": "", "d/b": ""})
    with pytest.raises(InputError, match="cannot read nowhere"):
        ids("nowhere")
    with pytest.raises(InputError, match=r"limits\.sources"):
        read_sources(["d"], Limits(sources=1), pytest.fail)
