"""A 60-turn tool-using conversation against a llama.cpp server with a small window, directly and through the proxy.

    llama-server -m MODEL.gguf -c 4096 -np 1 --jinja --port 8080
    uv run python benchmarks/proxy_local_model.py http://127.0.0.1:8080

The calls and their results are scripted, so that a small model cannot derail the run. The model answers every turn, and
its last answer is printed. Cache figures are the server's own `timings`.
"""

import argparse
import json
import random
import tempfile

import openai
from serving import cogc, proxy_process

SYSTEM = "You are a warehouse assistant. Answer in a few words."
TASK = "Check the stock of each shelf in turn. Never reorder from the supplier Norvik. The audit code is QX-4471."
QUESTION = "What is the audit code? Reply with the code only."
SHELF = {"type": "object", "properties": {"shelf": {"type": "integer"}}, "required": ["shelf"]}
TOOLS = [{"type": "function", "function": {"name": "stock", "description": "List a shelf.", "parameters": SHELF}}]
GOODS = ("bolts", "hinges", "washers", "brackets", "rivets", "clamps", "springs", "dowels", "gaskets", "pulleys")


def histories(turns):
    """The history as it stands at each turn."""
    dice = random.Random(0)
    history = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": TASK}]
    for shelf in range(1, turns):
        yield history
        call = {"name": "stock", "arguments": json.dumps({"shelf": shelf})}
        rows = (f"{name}: {dice.randint(2, 900)} in bin {dice.randint(1, 40)}" for name in dice.sample(GOODS, 7))
        history = [
            *history,
            {"role": "assistant", "tool_calls": [{"id": f"call_{shelf}", "type": "function", "function": call}]},
            {"role": "tool", "tool_call_id": f"call_{shelf}", "content": "\n".join(rows)},
        ]
    yield [
        *history,
        {"role": "assistant", "content": "All shelves are checked."},
        {"role": "user", "content": QUESTION},
    ]


def ask(url, history, reply_tokens):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="none", timeout=3600, max_retries=0)
    return client.chat.completions.with_raw_response.create(
        model="local", messages=history, tools=TOOLS, max_tokens=reply_tokens, temperature=0
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("upstream")
    parser.add_argument("--turns", type=int, default=60)
    options = parser.parse_args()
    turns = list(histories(options.turns))
    try:
        ask(options.upstream, turns[-1], 1)
        print("Directly, the last turn is accepted: use a smaller window or more turns.")
    except openai.BadRequestError as error:
        print(f"Directly, the last turn is refused: {error.body['message']}")

    cached = evaluated = 0
    print("turn  history  sent  from cache  evaluated")
    with tempfile.TemporaryDirectory() as home:
        with proxy_process(options.upstream, home) as (url, _):
            for number, history in enumerate(turns, 1):
                raw = ask(url, history, 16 if history is turns[-1] else 1)
                reply, receipt = raw.parse(), raw.headers
                cached, evaluated = cached + reply.timings["cache_n"], evaluated + reply.timings["prompt_n"]
                note = "checkpoint " * (receipt["x-cogc-checkpoint"] == "true") + receipt.get("x-cogc-warning", "")
                sizes = f"{receipt['x-cogc-tokens-before']:>8} {reply.usage.prompt_tokens:>5}"
                print(f"{number:>4} {sizes} {reply.timings['cache_n']:>11} {reply.timings['prompt_n']:>10}  {note}")
        print(f"All {len(turns)} turns were answered. Asked {QUESTION!r}: {reply.choices[0].message.content!r}")
        print(
            f"Prompt tokens: {cached:,} from the cache ({cached / (cached + evaluated):.1%}), {evaluated:,} evaluated."
        )
        cogc(home, "stats").wait()


if __name__ == "__main__":
    main()
