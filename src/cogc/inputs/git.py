"""Asking git about a folder. It runs no program that the repository's own settings name, and uses no network."""

import os
import subprocess
from pathlib import Path

_SECONDS = 20
_GIT = ("git", "-c", "core.fsmonitor=false", "-c", "core.precomposeUnicode=false")
# These keep git off the network, where a partial clone would fetch missing objects, and stop optional locking.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
# Inside a git hook these would point at another repository.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def ask_git(folder: str | Path, *arguments: str) -> str | None:
    """What a git command prints in a folder. None if it fails, or git is not installed."""
    environment = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK} | _OFFLINE
    try:
        done = subprocess.run(
            [*_GIT, *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout)


def repository_root(folder: Path) -> Path | None:
    """The top of the git checkout that holds a real folder."""
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


def ignored_paths(folder: Path) -> set[str] | None:
    """The untracked paths that git ignores in a folder, relative to it. A folder's path ends with a slash.

    None if git cannot say: the folder is in no checkout, or in one that git refuses, or is itself ignored.
    """
    root = repository_root(folder)
    if root is None or (root != folder and ask_git(folder.parent, "check-ignore", f"./{folder.name}")):
        return None
    listed = ask_git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return None if listed is None else set(listed.split("\0"))
