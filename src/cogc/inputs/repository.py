"""Loads what compiling a repository uses besides the files' text: the stored index, and git's recent history."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cogc.compiler.repository.index import Commit, Repository, Track, untracked
from cogc.compiler.sources import Source
from cogc.errors import StoreError
from cogc.inputs.files import place_of
from cogc.inputs.git import ask_git, repository_root
from cogc.readers.code.recognise import is_program
from cogc.store.caches import load_entries, save_entries
from cogc.store.store import Store

_COMMITS = 1000
# With these options git compares no content, so it runs no program that the repository's own settings name.
_LOG = (
    *("log", f"-{_COMMITS}", "--no-merges", "--no-renames", "--no-show-signature", "--no-ext-diff", "--no-color"),
    *("--no-notes", "--relative", "--name-only", "-z", "--format=%x01%s"),
)


@contextmanager
def open_repository(
    paths: Sequence[str], files: Sequence[Source], store: Store | None, track: Track = untracked
) -> Iterator[Repository]:
    """The repository that these files, read from these paths, make up. What a compile adds to its index is saved.

    The index only saves time, so a store that fails is no error here.
    """
    folders = [path for path in paths if path != "-" and os.path.isdir(path)]
    has_code = any(is_program(each.id) for each in files)
    commits = [commit for folder in folders if has_code for commit in history(folder)]
    repository = Repository(commits, frozenset(map(place_of, paths)), track)
    if store and folders:
        with suppress(StoreError):
            repository.stored = load_entries(store, [repository.digest(each.text) for each in files])
    yield repository
    if store and folders and repository.added:
        with suppress(StoreError):
            save_entries(store, repository.added)


def history(folder: str) -> list[Commit]:
    """The recent commits that changed a folder, newest first. There are none without git or a repository."""
    if repository_root(Path(folder).resolve()) is None:
        return []
    top, commits = f"{Path(folder).as_posix().rstrip('/')}/".removeprefix("./"), []
    for record in (ask_git(folder, *_LOG) or "").split("\x01")[1:]:
        subject, *names = record.split("\0")
        if changed := tuple(top + name.lstrip("\n") for name in names if name.strip()):
            commits.append(Commit(subject, changed))
    return commits
