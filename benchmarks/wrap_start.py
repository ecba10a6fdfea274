"""The CPU time that `cogc wrap` adds before a client starts, and that of the MCP server which the client then starts.

uv run python benchmarks/wrap_start.py [RUNS]
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

COGC = [sys.executable, "-P", "-m", "cogc"]
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
INITIALIZE = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}) + "\n"


def cpu_time(command: list[str], given: str, folder: Path) -> float:
    # An installed package has its bytecode, so the first round writes it and is not counted.
    cache = os.environ.get("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))
    environment = {"PATH": os.defpath, "PYTHONPYCACHEPREFIX": cache, "HOME": str(folder), "COGC_HOME": str(folder)}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, input=given, env=environment, cwd=folder, text=True, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(runs: int, folder: Path) -> None:
    (client := folder / "claude").write_text("#!/bin/sh\n")
    client.chmod(0o700)
    (setup := folder / "expand.json").write_text(json.dumps({"folder": str(folder), "version": "1"}))
    server = [*COGC[:-1], "cogc.integrations.clients.expand_server", str(setup)]
    cases = {
        "wrap, around a client that ends at once": ([*COGC, "wrap", str(client)], ""),
        "the MCP server, until it has answered": (server, INITIALIZE),
    }
    for name, (command, given) in cases.items():
        times = [cpu_time(command, given, folder) for _ in range(runs + 1)][1:]
        print(f"{name:<42}{statistics.median(times) * 1000:6.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 9, Path(temporary))
