"""Finds the project that a folder belongs to, its label in memory, and git's author name there."""

import functools
from pathlib import Path

from cogc.inputs.git import ask_git
from cogc.memory.entries import digest
from cogc.text.strings import encodable

# The scope of the person at this machine, as the command line, the hooks and the MCP server use it.
LOCAL_SCOPE = "local"
# A label with this prefix stands for a project that could not be identified, and may not be met again.
UNKNOWN_PROJECT = "unknown-"


def project_label(folder: Path) -> str:
    """The project's name and a hash of its path, so that two folders of one name stay apart."""
    root = project_root(folder)
    return f"{root.name}-{digest(str(root))[:10]}"


def project_root(folder: Path) -> Path:
    """The folder that names a project. A git worktree belongs to the project that it was made from."""
    return _main_checkout(checkout_root(folder))


def checkout_root(folder: Path) -> Path:
    """The git checkout around a folder, or else the nearest folder with a `cogc.toml`, or else the folder itself."""
    folder = folder.expanduser().resolve()
    # Skip the home folder. Some people keep it in git, which would make everything under it one project.
    around = [parent for parent in (folder, *folder.parents) if parent != Path.home().resolve()]
    for sign in (".git", "cogc.toml"):
        if root := next((parent for parent in around if (parent / sign).exists()), None):
            return root
    return folder


def _main_checkout(root: Path) -> Path:
    """The checkout that a git worktree was made from, or else `root`.

    The repository must link back to the worktree, since a downloaded folder's `.git` file could name any repository.
    """
    try:
        link = (root / ".git").read_text("utf-8", "surrogateescape")
        target = (root / link.removeprefix("gitdir:").strip()).resolve()
        back = (target / "gitdir").read_text("utf-8", "surrogateescape")
    except OSError:
        return root
    if target.parent.name != "worktrees" or (target / back.strip()).resolve().parent != root:
        return root
    repository = target.parent.parent
    return repository.parent if repository.name == ".git" else repository


@functools.cache
def git_author(folder: Path) -> str:
    """Git's `user.name` in a folder, or nothing."""
    return encodable(ask_git(folder, "config", "user.name") or "").strip()
