"""Real coding agents under `cogc wrap`, with no network. CONTRIBUTING.md says how to install them for this test."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import small_window
from support.real_clients import BUDGET, EXPAND_AT, STEPS

CLIENTS = os.environ.get("COGC_TEST_CLIENTS")
pytestmark = pytest.mark.skipif(not CLIENTS, reason="COGC_TEST_CLIENTS is not a PATH that holds the clients and node")


def offline(*arguments):
    """Runs support/real_clients.py in namespaces of its own, which end all its processes with it."""
    variables = {name: os.environ[name] for name in ("HOME", "COGC_HOME", "PYTHONPYCACHEPREFIX") if name in os.environ}
    variables |= {"PATH": f"{CLIENTS}:/usr/sbin:/usr/bin:/bin", "PYTHONPATH": str(Path(__file__).parents[1])}
    alone = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    command = [*alone, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, "-m", "support.real_clients"]
    done = subprocess.run([*command, *arguments], env=variables, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("client", ["claude", "codex", "codex-login", "opencode", "pi", "qwen", "mini"])
def test_a_real_client_finishes_a_long_task_within_the_budget(client):
    seen = offline(client)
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


@pytest.mark.parametrize("client", small_window.WANTED)
def test_a_real_client_works_in_a_small_window_and_gets_a_tool_that_was_only_named(client):
    seen = offline(client, "window")
    assert seen["code"] == 0 and "fee_7_3 is wrong" in seen["stdout"], seen["stderr"]
    print(max(seen["sizes"]), *seen["stderr"].splitlines()[-2:], sep="\n")
    assert len(seen["sizes"]) == small_window.STEPS + 1 and max(seen["sizes"]) <= small_window.WINDOW
    assert seen["named_tool"] == [True] * 3 and not seen["invalid"] and seen["other_requests"] <= 1
    assert "the window is 8,192 tokens" in seen["stderr"]


def test_the_closing_line_and_a_replay_agree_with_claude_codes_own_bill():
    plain, wrapped = offline("claude", "bill")
    without, with_cogc = (json.loads(each["stdout"])["total_cost_usd"] for each in (plain, wrapped))
    (run,) = json.loads(plain["replay"])["runs"]
    saved, predicted = 100 * (1 - with_cogc / without), 100 * (1 - run["dollars_after"] / run["dollars_before"])
    reported = int(re.search(r"saved .*?(\d+)%", wrapped["stderr"])[1])
    print(f"${without:.2f} and ${with_cogc:.2f}: {saved:.1f}% saved, {reported}% reported, {predicted:.1f}% predicted")
    assert run["dollars_before"] == pytest.approx(without, rel=0.01) and saved > 10
    assert (reported, predicted) == pytest.approx((saved, saved), abs=5)


def test_claude_code_shows_its_model_what_the_hooks_say():
    shortened, _, compacted = offline("claude", "hooks")
    assert "ERROR order 7 is lost" in shortened and "order 1500 was" not in shortened and "expand" in shortened
    assert "[cogc checkpoint" in compacted and "Never edit vendor/acme." in compacted
    assert "[cogc result of /cogc-memory" in compacted
