"""Ten small tasks for the real opencode on a local server, with and without `cogc wrap`. A run can be resumed.

    llama-server -m MODEL.gguf -c 8192 -np 1 --jinja --port 8080 2> server.log
    python benchmarks/local_agent.py http://127.0.0.1:8080 server.log results.jsonl --label llama.cpp --window 8192

The model may run any command, so run the server and this script in a sandbox that has only loopback. The tokens that
the server read come from its own log. Ollama writes them with OLLAMA_DEBUG=1, and its model must be named `local`.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEPS, REPLY_TOKENS, SECONDS = 4, 150, 1800
READ = re.compile(r"prompt eval time = +[\d.]+ ms / +(\d+) tokens|loading cache slot.* remaining=(\d+)")
CUT = re.compile(r"truncating input|exceeds the available context size")


def padded(line, lines):
    """A file of settings with this line in the middle."""
    others = [f"option_{n} = {n * 7 % 90}" for n in range(lines)]
    return "\n".join([*others[: lines // 2], line, *others[lines // 2 :]]) + "\n"


FILES = {
    "config.ini": padded("port = 7431", 4),
    "VERSION": "4.17.2\n",
    "owners.txt": "billing: Ingrid\nsearch: Omar\n",
    "limits.py": "MAX_RETRIES = 58\n",
    "app.ini": padded("timeout = 6127", 130),
    "cache.ini": padded("size = 9253", 130),
    "mail.ini": padded("sender = kestrel", 130),
}
# Each task, and what its answer or else the file `out.txt` must hold. {} stands for the project's folder.
TASKS = [
    ("Read the file {}/config.ini and tell me the port.", "7431"),
    ("Read the file {}/VERSION and tell me the version.", "4.17.2"),
    ("Read the file {}/owners.txt and tell me who owns billing.", "Ingrid"),
    ("Use grep to find MAX_RETRIES in {} and tell me its value.", "58"),
    ("Run the shell command `expr 1234 + 4321` and tell me what it prints.", "5555"),
    ("Write the word pelican to the new file {}/out.txt.", "pelican"),
    ("Run the shell command `ls` and tell me which Python file there is.", "limits.py"),
    ("Read the file {}/app.ini and tell me the timeout.", "6127"),
    ("Read the file {}/cache.ini and tell me the size.", "9253"),
    ("Read the file {}/mail.ini and tell me the sender.", "kestrel"),
]


def set_up(home, url, window):
    """A fresh project, always at the same path so that the server's cache holds the preamble. Returns its folder."""
    project = home / "project"
    shutil.rmtree(project, ignore_errors=True)
    project.mkdir(parents=True)
    for name, text in FILES.items():
        (project / name).write_text(text)
    model = {"temperature": True, "limit": {"context": window, "output": REPLY_TOKENS}}
    # A server on a CPU may say nothing for longer than the client would wait.
    patient = {"headerTimeout": False, "chunkTimeout": SECONDS * 1000}
    own = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"} | patient}
    config = {
        "provider": {"own": own | {"models": {"local": model}}},
        "agent": {"build": {"temperature": 0, "steps": STEPS}},
        # Its own summary would take minutes, and on a preamble of this size it would never end.
        "compaction": {"auto": False},
    }
    (home / ".config/opencode").mkdir(parents=True, exist_ok=True)
    (home / ".config/opencode/opencode.json").write_text(json.dumps(config))
    return project


def attempt(number, arm, options):
    home = Path(tempfile.gettempdir()) / "cogc-local-agent"
    project, (task, wanted) = set_up(home, options.url, options.window), TASKS[number]
    client = [sys.executable, "-m", "cogc", "wrap", "opencode", "--"] if arm == "cogc" else ["opencode"]
    flags = ["run", "--pure", "--title", "task", "--format", "json", "-m", "own/local", task.format(project)]
    off = {f"OPENCODE_DISABLE_{x}": "1" for x in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")}
    variables = {"PATH": os.environ["PATH"], "HOME": str(home), "PWD": str(project)} | off
    logged, started = options.log.stat().st_size, time.monotonic()
    done = subprocess.run(
        ["timeout", str(SECONDS), *client, *flags],
        cwd=project,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    events = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    answer = "".join([event["part"]["text"] for event in events if event["type"] == "text"][-1:])
    written = project / "out.txt"
    result = (written.read_text() if written.is_file() else "") if "out.txt" in task else answer
    log = options.log.read_bytes()[logged:].decode(errors="replace")
    return {
        "solved": wanted in result,
        "read": sum(int("".join(found)) for found in READ.findall(log)),
        "cut_or_refused": bool(CUT.search(log)),
        "seconds": round(time.monotonic() - started),
        "calls": [event["part"]["tool"] for event in events if event["type"] == "tool_use"],
        "answer": answer,
        "stderr": done.stderr[-600:],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("log", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--label", required=True)
    parser.add_argument("--window", type=int, required=True)
    parser.add_argument("--arms", nargs="+", default=["plain", "cogc"], choices=["plain", "cogc"])
    options = parser.parse_args()
    options.results.touch()
    for arm in options.arms:
        cell = {"server": options.label, "window": options.window, "arm": arm}
        rows = [row for row in map(json.loads, options.results.read_text().splitlines()) if cell.items() <= row.items()]
        for number in range(len(rows), len(TASKS)):
            rows.append(cell | {"task": number} | attempt(number, arm, options))
            with options.results.open("a") as results:
                results.write(json.dumps(rows[-1]) + "\n")
        print(cell, {key: sum(row[key] for row in rows) for key in ("solved", "read", "cut_or_refused", "seconds")})


if __name__ == "__main__":
    main()
