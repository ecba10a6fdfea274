"""Size and time of each request over a very long run: python benchmarks/long_conversation.py [TURNS]

A turn is one request: a tool round, or every twentieth time a reply and a new user message. Exits 1 if a request is
over its budget, if the rule of the second user message is ever out of view, or if the last tenth of the run sends a
fifth more than the second tenth.
"""

import json
import random
import statistics
import sys
import tempfile
import time
from typing import Any

import cogc

BUDGET = 4096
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


def main(turns: int) -> int:
    chance, tenth = random.Random(1), max(1, turns // 10)
    history = [{"role": "system", "content": "You maintain a shop."}, {"role": "user", "content": "Work the queue."}]
    means, is_sound = [], True
    print(
        f"{'turns':>7}{'history':>11}{'mean sent':>11}{'most sent':>11}"
        f"{'checkpoints':>13}{'state bytes':>13}{'CPU ms':>8}"
    )
    with tempfile.TemporaryDirectory() as folder:
        conversation = cogc.Conversation("long", budget=BUDGET, store=folder)
        for first in range(0, turns, tenth):
            sizes, checkpoints, started = [], 0, time.process_time()
            for turn in range(first, first + tenth):
                history += next_messages(turn, chance)
                fitted = conversation.fit(history)
                sizes.append(fitted.tokens_after)
                checkpoints += fitted.checkpoint
                is_sound &= fitted.fits and any(RULE in message["content"] for message in fitted.messages)
            means.append(statistics.fmean(sizes))
            state, each = len(json.dumps(conversation.state.to_dict())), (time.process_time() - started) / tenth
            print(
                f"{first + tenth:7,}{fitted.tokens_before:11,}{means[-1]:11,.0f}{max(sizes):11,}"
                f"{checkpoints:13}{state:13,}{1000 * each:8.1f}",
                flush=True,
            )
    return 0 if is_sound and means[-1] <= 1.2 * means[min(1, len(means) - 1)] else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 10_000))
