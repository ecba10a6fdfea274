"""The CPU time of one hook call, from the process's start to its end, beside that of loading the tokenizer alone.

uv run python benchmarks/hook_start.py [RUNS]
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

# The tokenizer builds its merge table at the first word that is not one token, so it is measured at both points.
OPEN = "import splintr; tokenizer = splintr.Tokenizer.from_pretrained('o200k_base')"
OPENED = [sys.executable, "-P", "-c", OPEN]
READY = [sys.executable, "-P", "-c", f"{OPEN}; tokenizer.encode('cogc')"]
PROMPT = "The build is failing on main. Can you look into it? Never touch the lockfile."
HOOK = [sys.executable, "-P", "-m", "cogc", "hook", "claude-code"]


def command_output(lines: int) -> dict:
    log = "".join(f"2026-03-01 10:00:{n % 60:02} INFO built module {n} in {n % 97} ms\n" for n in range(lines))
    response = {"stdout": log, "stderr": "", "interrupted": False, "isImage": False}
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": response}
    return {"hook_event_name": "PostToolUse", **call}


def write_transcript(path: Path, rounds: int) -> None:
    turns = [("user", "Fix the date test. Never edit vendor/.")]
    for n in range(rounds):
        call = {"type": "tool_use", "id": f"call{n}", "name": "Read", "input": {"file_path": f"src/part{n}.py"}}
        turns += [("assistant", [call]), ("user", [{"type": "tool_result", "tool_use_id": f"call{n}", "content": "x"}])]
    path.write_text("".join(json.dumps({"type": role, "message": {"content": said}}) + "\n" for role, said in turns))


def cpu_time(command: list[str], event: dict, environment: dict[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, input=json.dumps(event), env=environment, text=True, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if "systemMessage" in done.stdout:
        sys.exit(f"the hook failed: {done.stdout}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(runs: int, folder: Path) -> None:
    write_transcript(folder / "transcript.jsonl", 50)
    start = {"hook_event_name": "SessionStart", "transcript_path": str(folder / "transcript.jsonl")}
    cases = {
        "tokenizer opened": (OPENED, {}),
        "tokenizer ready": (READY, {}),
        "5 kB of output, left alone": (HOOK, command_output(100)),
        "30 kB of output, shrunk": (HOOK, command_output(600)),
        "prompt of one sentence": (HOOK, {"hook_event_name": "UserPromptSubmit", "prompt": "Always use pnpm."}),
        "prompt of three sentences": (HOOK, {"hook_event_name": "UserPromptSubmit", "prompt": PROMPT}),
        "start, with a recall": (HOOK, start | {"source": "startup"}),
        "start after compacting 100 turns": (HOOK, start | {"source": "compact"}),
    }
    # An installed package has its bytecode, so the first round writes it and is not counted.
    environment = {"PATH": os.environ["PATH"], "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    environment |= {name: str(folder) for name in ("HOME", "COGC_HOME", "CLAUDE_PROJECT_DIR")}
    rounds = [
        {name: cpu_time(run, event | {"session_id": f"s{n}"}, environment) for name, (run, event) in cases.items()}
        for n in range(runs + 1)
    ][1:]
    medians = {name: statistics.median(times[name] for times in rounds) for name in cases}
    opened, ready = medians["tokenizer opened"], medians["tokenizer ready"]
    print(f"{'':<34}{'CPU ms':>7}{'/ opened':>10}{'/ ready':>9}")
    for name, median in medians.items():
        print(f"{name:<34}{median * 1000:7.0f}{median / opened:10.2f}{median / ready:9.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 15, Path(temporary))
