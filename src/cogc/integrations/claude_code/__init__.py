"""cogc inside Claude Code: its hooks, and their place in a project's settings."""

import shlex
import sys

# Claude Code puts a hook's text in a file, and shows only its start, when it is longer than this.
MOST_CHARACTERS = 10_000
MEMORY_COMMAND = "cogc-memory"


def own_command() -> str:
    """The shell command for this installation of cogc, whatever the PATH. `-P` keeps a project's modules out."""
    return f"{shlex.quote(sys.executable)} -P -m cogc"
