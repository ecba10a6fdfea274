"""CPU time and peak memory of compiling a repository again: python benchmarks/second_compile.py FOLDER [TASK]

It copies the folder, and compiles the copy in fresh processes: with an empty store, again, after one file has changed,
and for another task. Each time includes git, and is given with and without the start-up that a compile of one line
also pays. Exits 1 if the second package differs from the first, or a run takes 500 MB. Needs Linux or macOS.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_BYTES = 500 * 10**6
TASK = "sqrtdenest raises IndexError for a complex argument"
OTHER_TASK = "the LaTeX printer ignores mul_symbol"


def run(folder: Path, home: Path, task: str) -> tuple[bytes, float, int]:
    """The package, the CPU seconds and the peak memory of one compile."""
    command = [sys.executable, "-m", "cogc", "compile", ".", "--task", task, "--budget", "8000"]
    environment = os.environ | {"COGC_HOME": str(home)}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        package = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"cogc compile failed in {folder}")
    return package, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    task = sys.argv[2] if len(sys.argv) > 2 else TASK
    with tempfile.TemporaryDirectory() as scratch:
        folder, tiny, home = (Path(scratch, name) for name in ("repository", "tiny", "home"))
        shutil.copytree(sys.argv[1], folder, symlinks=True)
        tiny.mkdir()
        (tiny / "a.txt").write_text("One line.\n")
        start_up = min(run(tiny, home, task)[1] for _ in range(3))
        runs = {"first": run(folder, home, task), "second": run(folder, home, task)}
        with max(folder.rglob("*.py"), key=lambda path: path.stat().st_mtime).open("a") as changed:
            changed.write("\n# One more line.\n")
        runs["one file changed"] = run(folder, home, task)
        runs["another task"] = run(folder, home, OTHER_TASK)
    first = runs["first"][1]
    print(f"start-up: {start_up:.2f} s")
    for name, (_, seconds, memory) in runs.items():
        own = f"without start-up {seconds - start_up:.2f} s, {(seconds - start_up) / (first - start_up):.0%}"
        print(f"{name:17}{seconds:.2f} s, {seconds / first:4.0%} of the first; {own}; {memory / 10**6:.0f} MB")
    if runs["first"][0] != runs["second"][0] or max(memory for _, _, memory in runs.values()) >= MOST_BYTES:
        sys.exit("the packages differ, or a run took too much memory")


if __name__ == "__main__":
    main()
