# /// script
# requires-python = ">=3.11"
# dependencies = []
# ///
"""Runs `cogc compile`: the clone's own when this file is in a clone of cogc, else the installed one."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path


def find_cogc() -> list[str]:
    clone = next((top for top in Path(__file__).resolve().parents if (top / "src/cogc/__init__.py").is_file()), None)
    if clone and (uv := os.environ.get("UV") or shutil.which("uv")):
        # That is this script's own, empty environment, and uv would warn that it is not the clone's.
        os.environ.pop("VIRTUAL_ENV", None)
        return [uv, "run", "--quiet", "--frozen", "--no-dev", "--project", str(clone), "cogc"]
    if installed := shutil.which("cogc"):
        return [installed]
    if importlib.util.find_spec("cogc"):
        return [sys.executable, "-P", "-m", "cogc"]
    sys.exit("compile_context.py: cogc is not on the PATH; in a clone of cogc, run `uv tool install .`")


if __name__ == "__main__":
    sys.exit(subprocess.call([*find_cogc(), "compile", *sys.argv[1:]]))
