"""The CPU time of `cogc replay` on real messages: a corpus's recorded runs, joined into one run of each length.

uv run python benchmarks/replay_speed.py CORPUS [MESSAGES]...
"""

import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

MODEL = "claude-opus-5-6"


def real_messages(corpus: Path) -> list[dict]:
    messages = []
    for file in sorted((corpus / "runs").glob("*.jsonl.gz")):
        with gzip.open(file, "rt", encoding="utf-8") as lines:
            messages += [message for line in lines for message in json.loads(line)["messages"]]
    return messages


def cpu_time(messages: list[dict], folder: Path) -> float:
    (file := folder / "run.json").write_text(json.dumps({"model": MODEL, "system": "", "messages": messages}))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = os.environ | {"HOME": str(folder), "COGC_HOME": str(folder)}
    subprocess.run([sys.executable, "-m", "cogc", "replay", file], env=environment, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    real = real_messages(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as temporary:
        for length in map(int, sys.argv[2:] or (750, 1500, 3000)):
            print(f"{len(real[:length]):>6,} messages {cpu_time(real[:length], Path(temporary)):6.1f} s")
