"""Size and time of each request over a very long run: python benchmarks/long_conversation.py [TURNS] [--economy]

A turn is one request: a tool round, or every twentieth time a reply and a new user message. Exits 1 if a request is
over its budget, if the rule of the second user message is ever out of view, or if the last tenth of the run sends a
fifth more than the second tenth. With --economy the budget is a model's whole window, so only economy keeps it small.
The times are CPU milliseconds: the median of the turns, the mean of the checkpoints, and the mean of both.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from typing import Any

import cogc

BUDGET, WINDOW = 4096, 1_000_000
RULE = "Never edit anything under vendor/."
PARTS = ("billing", "search", "ledger", "export", "gateway", "catalog")


def next_messages(turn: int, chance: random.Random) -> list[dict[str, Any]]:
    part = chance.choice(PARTS)
    if turn % 20 == 0:
        asked = f"Now look at ticket OPS-{turn} in {part}." if turn else RULE
        return [{"role": "assistant", "content": "That is done."}, {"role": "user", "content": asked}]
    arguments = json.dumps({"command": f"pytest tests/{part}/test_{chance.randrange(300)}.py"})
    call = {"id": "call_1", "type": "function", "function": {"name": "shell", "arguments": arguments}}
    result = f"{chance.randrange(1, 90)} passed in {chance.random() * 9:.2f}s, report {chance.getrandbits(32):08x}"
    return [
        {"role": "assistant", "content": f"Checking {part}.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": result},
    ]


def main(turns: int, economy: bool) -> int:
    chance, tenth = random.Random(1), max(1, turns // 10)
    history = [{"role": "system", "content": "You maintain a shop."}, {"role": "user", "content": "Work the queue."}]
    means, is_sound = [], True
    print("  turns    history  mean sent  most sent  checkpoints  state bytes  turn ms  checkpoint ms  mean ms")
    with tempfile.TemporaryDirectory() as folder:
        conversation = cogc.Conversation("long", budget=WINDOW if economy else BUDGET, economy=economy, store=folder)
        for first in range(0, turns, tenth):
            sizes, times, checkpoints = [], [], []
            for turn in range(first, first + tenth):
                history += next_messages(turn, chance)
                started = time.process_time()
                fitted = conversation.fit(history)
                times.append(1000 * (time.process_time() - started))
                sizes.append(fitted.tokens_after)
                checkpoints += times[-1:] * fitted.checkpoint
                is_sound &= fitted.fits and any(RULE in message["content"] for message in fitted.messages)
            means.append(statistics.fmean(sizes))
            print(
                f"{first + tenth:7,}{fitted.tokens_before:11,}{means[-1]:11,.0f}{max(sizes):11,}{len(checkpoints):13}"
                f"{len(json.dumps(conversation.state.to_dict())):13,}{statistics.median(times):9.1f}"
                f"{statistics.fmean(checkpoints or [0]):15.0f}{statistics.fmean(times):9.1f}",
                flush=True,
            )
    return 0 if is_sound and means[-1] <= 1.2 * means[min(1, len(means) - 1)] else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("turns", nargs="?", type=int, default=10_000)
    parser.add_argument("--economy", action="store_true")
    sys.exit(main(**vars(parser.parse_args())))
