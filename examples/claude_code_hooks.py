"""Install the hooks in a throwaway project, and play Claude Code's part: send events, and print what the model gets.

uv run python examples/claude_code_hooks.py
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def send(project: Path, name: str, **fields: object) -> dict:
    """Run an event's hook as the settings give it."""
    settings = json.loads((project / ".claude/settings.local.json").read_text())
    command = settings["hooks"][name][0]["hooks"][0]["command"]
    event = json.dumps({"hook_event_name": name, "session_id": "example", "cwd": str(project), **fields})
    reply = subprocess.run(command, shell=True, input=event, text=True, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(reply)["hookSpecificOutput"] if reply else {}


with tempfile.TemporaryDirectory() as temporary:
    project = Path(temporary)
    os.environ |= {"COGC_HOME": str(project / "store"), "CLAUDE_PROJECT_DIR": str(project)}
    subprocess.run([sys.executable, "-m", "cogc", "install", "claude-code", "--project", project], check=True)

    send(project, "UserPromptSubmit", prompt="Fix the date test. Always use pnpm, never npm.")
    print("\nThe next session starts with:", send(project, "SessionStart")["additionalContext"], sep="\n")

    log = "".join(f"[{n}/900] compiled src/part{n}.ts\n" for n in range(1, 900)) + "warning: 3 tests were skipped\n"
    response = {"stdout": log, "stderr": "", "interrupted": False, "isImage": False}
    reply = send(project, "PostToolUse", tool_name="Bash", tool_input={"command": "pnpm build"}, tool_response=response)
    print(f"\n{len(log):,} characters of output become:", reply["updatedToolOutput"]["stdout"], sep="\n")
