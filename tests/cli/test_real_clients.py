"""Real coding agents under `cogc wrap`, with no network. docs/wrap.md says how to install them for this test."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.real_clients import BUDGET, EXPAND_AT, STEPS

CLIENTS = os.environ.get("COGC_TEST_CLIENTS")


@pytest.mark.skipif(not CLIENTS, reason="COGC_TEST_CLIENTS is not a PATH that holds the clients and node")
@pytest.mark.parametrize("client", ["codex", "codex-login", "opencode", "pi", "qwen", "mini"])
def test_a_real_client_finishes_a_long_task_within_the_budget(client):
    variables = {name: os.environ[name] for name in ("HOME", "COGC_HOME")}
    variables |= {"PATH": f"{CLIENTS}:/usr/sbin:/usr/bin:/bin", "PYTHONPATH": str(Path(__file__).parents[1])}
    offline = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    command = [*offline, sys.executable, "-m", "support.real_clients", client]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)

    assert seen["code"] == 0 and "fee_7_3 is wrong" in seen["stdout"], seen["stderr"]
    assert len(seen["sizes"]) == STEPS + 1 and max(seen["sizes"]) <= BUDGET and not seen["invalid"]
    assert seen["expansions"] == [True] * len(EXPAND_AT) and seen["keys"][0].endswith("dummy")
    # A client may ask for a title, but it has not asked for summaries.
    assert seen["other_requests"] <= 1
    print(closing := seen["stderr"].splitlines()[-1])
    # Each request extends the last, but for the checkpoints that cogc owns up to.
    assert closing.startswith("cogc: ") and f" {seen['rewrites']} checkpoints" in closing
    (run,) = json.loads(seen["replay"])["runs"]
    assert [step["tokens_before"] for step in run["steps"]] == seen["sizes"]
