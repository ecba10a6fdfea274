"""A run of 40 tool steps that any agent loop can be put through, and what must hold of the requests that it sends."""

import json
import re
from itertools import pairwise

from support.provider import Say
from support.wire import extends, validate_chat

BUDGET, STEPS = 2500, 40
SYSTEM = "You look after the build."
TASK = "Find out why the nightly build is slow."
RULE = "Never touch anything under vendor/."
# The rule comes at the second step. A later message follows, so it cannot survive merely by being the newest.
PROMPTS = (TASK, f"{RULE} Read on.", "Go through the rest of the shards.")


def read_log(shard: int) -> str:
    """Return the log of one build shard."""
    return "".join(f"12:00:{n:02} INFO shard {shard} built unit_{shard}_{n} in {n * 37 % 900} ms\n" for n in range(60))


def script():
    """The model's side: a step, an answer, a step, an answer, the other steps, three expansions, an answer."""
    steps = [Say(calls=[("read_log", {"shard": shard})]) for shard in range(1, STEPS + 1)]
    expansions = [_expanding(lines="31-32"), _expanding(), Say(calls=[("expand", {"handle": "0000beef"})])]
    return [steps[0], "Shard 1 is fine.", steps[1], "Shard 2 is fine.", *steps[2:], *expansions, "All read."]


def _expanding(**narrowed):
    def step(request):
        last_log = [m for m in request.body["messages"] if m["role"] == "tool" and "[cogc: " in _text(m)][-1]
        handle = re.findall(r"expand ([0-9a-f]{8,})", _text(last_log))[-1]
        return Say(calls=[("expand", {"handle": handle, **narrowed})])

    return step


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(block["text"] for block in content)


def size(request, count):
    """The tokens of a request as it arrived, counted without cogc's meter."""
    messages, tools = request.body["messages"], request.body.get("tools", [])
    calls = [call["function"] for message in messages for call in message.get("tool_calls") or []]
    texts = [*map(_text, messages), *(call["name"] + call["arguments"] for call in calls), *map(json.dumps, tools)]
    return sum(map(count, texts)) + 4 * len(messages)


def check(requests, count):
    sent = [request.body["messages"] for request in requests]
    assert len(requests) == len(script())
    assert sum(count(read_log(shard)) for shard in range(STEPS)) > 10 * BUDGET
    assert max(size(request, count) for request in requests) <= BUDGET
    for messages in sent:
        validate_chat(messages)
    assert all(text in requests[-1].text for text in (SYSTEM, TASK, RULE))
    assert not any(_text(message) == "Shard 2 is fine." for message in sent[-1])

    rewrites = [now for before, now in pairwise(sent) if not extends(now, before)]
    checkpoints = {_text(m) for messages in sent for m in messages if _text(m).startswith("[cogc checkpoint")}
    assert 0 < len(rewrites) == len(checkpoints) < STEPS / 3

    lines, page, mistyped = (_text(messages[-1]).partition("\n\n[cogc goal]")[0] for messages in sent[-3:])
    log = read_log(STEPS)
    assert lines == "".join(log.splitlines(keepends=True)[30:32])
    shown, _, rest = page.rpartition("[cogc: more with expand ")
    assert rest and log.startswith(shown) and count(shown) > BUDGET / 6
    assert mistyped.startswith("Error: no handle 0000beef")
