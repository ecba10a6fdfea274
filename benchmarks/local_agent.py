"""Ten small tasks for a real coding client on a local server, with and without `cogc wrap`. A run can be resumed.

    llama-server -m MODEL.gguf -c 8192 -np 1 --jinja --port 8080 2> server.log
    python benchmarks/local_agent.py claude http://127.0.0.1:8080 server.log results.jsonl --label llama --window 8192

The model may run any command, so run the server and this script in a sandbox that has only loopback. The tokens that
the server read come from its own log. Ollama writes them with OLLAMA_DEBUG=1, and its model must be named `local`.
Its Modelfile sets `num_ctx`, a temperature of 0, and a template that writes tools as the model's own template does.
On a CPU, OLLAMA_FLASH_ATTENTION=0 makes it read several times faster.
opencode needs `rg` on the PATH, since it cannot download it in the sandbox.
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
# Each task, and what its answer must hold, or the file `out.txt` must be. {} stands for the project's folder.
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


def opencode(task, home, options):
    """Set the client up. Returns its arguments and variables."""
    model = {"temperature": True, "limit": {"context": options.window, "output": REPLY_TOKENS}}
    # A server on a CPU may say nothing for longer than the client would wait.
    patient = {"headerTimeout": False, "chunkTimeout": SECONDS * 1000}
    address = {"baseURL": f"{options.url}/v1", "apiKey": "dummy"}
    own = {"npm": "@ai-sdk/openai-compatible", "options": address | patient, "models": {"local": model}}
    config = {
        "provider": {"own": own},
        "agent": {"build": {"temperature": 0, "steps": STEPS}},
        # Its own summary would take minutes, and on a preamble of this size it would never end.
        "compaction": {"auto": False},
    }
    if options.mcp:
        config["mcp"] = {"browser": {"type": "local", "command": [options.mcp], "timeout": SECONDS * 1000}}
    (home / ".config/opencode").mkdir(parents=True, exist_ok=True)
    (home / ".config/opencode/opencode.json").write_text(json.dumps(config))
    off = {f"OPENCODE_DISABLE_{x}": "1" for x in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")}
    return ["run", "--pure", "--title", "task", "--format", "json", "-m", "own/local", task], off


def opencode_outcome(events):
    """The last thing that the model said, and the tools that it called."""
    said = [event["part"]["text"] for event in events if event["type"] == "text"]
    calls = [event["part"] for event in events if event["type"] == "tool_use"]
    return "".join(said[-1:]), [(call["tool"], call["state"].get("input")) for call in calls]


def claude(task, home, options):
    trusted = {str(home / "project"): {"hasTrustDialogAccepted": True}}
    (home / ".claude.json").write_text(json.dumps({"hasCompletedOnboarding": True, "projects": trusted}))
    (home / "tmp").mkdir(exist_ok=True)
    off = {f"DISABLE_{x}": "1" for x in ("TELEMETRY", "ERROR_REPORTING", "AUTOUPDATER")}
    off |= {f"CLAUDE_CODE_DISABLE_{x}": "1" for x in ("NONESSENTIAL_TRAFFIC", "OFFICIAL_MARKETPLACE_AUTOINSTALL")}
    variables = {
        "ANTHROPIC_BASE_URL": options.url,
        "ANTHROPIC_API_KEY": "dummy",
        "TMPDIR": str(home / "tmp"),
        "API_TIMEOUT_MS": str(SECONDS * 1000),
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(2 * REPLY_TOKENS),
        "MAX_THINKING_TOKENS": "0",
        # Otherwise its system text opens with a line that differs from task to task, and no cache holds.
        "CLAUDE_CODE_ATTRIBUTION_HEADER": "0",
    }
    allowed = ["--permission-mode", "default", "--allowedTools=Bash,Read,Write,Edit,Grep,Glob"]
    output = ["--output-format", "stream-json", "--verbose"]
    return ["-p", task, "--model", "local", "--max-turns", str(STEPS), *allowed, *output], off | variables


def claude_outcome(events):
    blocks = [block for event in events if event["type"] == "assistant" for block in event["message"]["content"]]
    said = [block["text"] for block in blocks if block["type"] == "text"]
    return "".join(said[-1:]), [(block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"]


CLIENTS = {"opencode": (opencode, opencode_outcome), "claude": (claude, claude_outcome)}


def fresh_project(home):
    """It is always at the same path, so that the server's cache can hold the preamble from task to task."""
    project = home / "project"
    shutil.rmtree(project, ignore_errors=True)
    project.mkdir(parents=True)
    for name, text in FILES.items():
        (project / name).write_text(text)
    return project


def attempt(number, arm, options):
    home = Path(tempfile.gettempdir()) / "trial"
    project, (task, wanted), (set_up, outcome) = fresh_project(home), TASKS[number], CLIENTS[options.client]
    client = [sys.executable, "-m", "cogc", "wrap", options.client, "--"] if arm == "cogc" else [options.client]
    arguments, variables = set_up(task.format(project), home, options)
    logged, started = options.log.stat().st_size, time.monotonic()
    done = subprocess.run(
        ["timeout", str(SECONDS), *client, *arguments],
        cwd=project,
        env={"PATH": os.environ["PATH"], "HOME": str(home), "PWD": str(project)} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    answer, calls = outcome([json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")])
    if "out.txt" in task:
        written = project / "out.txt"
        is_solved = written.is_file() and written.read_text().strip() == wanted
    else:
        is_solved = bool(calls) and wanted in answer
    log = options.log.read_bytes()[logged:].decode(errors="replace")
    return {
        "solved": is_solved,
        "read": sum(int("".join(found)) for found in READ.findall(log)),
        "cut_or_refused": bool(CUT.search(log)),
        "seconds": round(time.monotonic() - started),
        "calls": calls,
        "answer": answer,
        "stderr": done.stderr[-600:],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("client", choices=CLIENTS)
    parser.add_argument("url")
    parser.add_argument("log", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--label", required=True)
    parser.add_argument("--window", type=int, required=True)
    parser.add_argument("--arms", nargs="+", default=["plain", "cogc"], choices=["plain", "cogc"])
    parser.add_argument("--mcp", help="the program of an MCP server that opencode loads, such as playwright-mcp")
    options = parser.parse_args()
    options.results.touch()
    for arm in options.arms:
        cell = {"client": options.client, "server": options.label, "window": options.window, "arm": arm}
        rows = [row for row in map(json.loads, options.results.read_text().splitlines()) if cell.items() <= row.items()]
        for number in range(len(rows), len(TASKS)):
            rows.append(cell | {"task": number} | attempt(number, arm, options))
            with options.results.open("a") as results:
                results.write(json.dumps(rows[-1]) + "\n")
        print(cell, {key: sum(row[key] for row in rows) for key in ("solved", "read", "cut_or_refused", "seconds")})


if __name__ == "__main__":
    main()
