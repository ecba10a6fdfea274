"""How recall's time grows with the number of entries: python benchmarks/memory_scale.py [SMALL LARGE].

Entries and queries are drawn from one Zipf-distributed vocabulary, so common words have long postings, as in real text.
Each query has three words of one entry and two others. `found` is the share of recalls that showed that entry.
"""

import itertools
import os
import random
import statistics
import sys
import tempfile
import time

import cogc
from cogc.memory.entries import Entry, fingerprint, timestamp
from cogc.memory.log import Log

VOCABULARY = ["".join(letters) for letters in itertools.product("bdfgklmnprtvz", "aiou", repeat=3)][::7]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
OPENINGS = {"rule": "Never", "preference": "I prefer", "decision": "We chose", "fact": "The project uses"}
BUDGETS = (500, 8000)
QUERIES = 100


def some_words(chance: random.Random, count: int) -> list[str]:
    return chance.choices(VOCABULARY, cum_weights=ZIPF, k=count)


def fill(memory: cogc.Memory, size: int, chance: random.Random) -> list[Entry]:
    """Straight into the log and its index: comparing each entry with the others would only slow the set-up."""
    entries: list[Entry] = []
    log = Log(memory.store, memory.tier.scope, memory.tier.key)
    with memory.store.transaction(write=True):
        for number in range(size):
            kind, opening = chance.choice(list(OPENINGS.items()))
            text = f"{opening} {' '.join(some_words(chance, chance.randint(5, 12)))}."
            said = timestamp(1.7e9 + 3e7 * number / size)
            draft = Entry(id="", state="live", text=text, kind=kind, time=said, fingerprint=fingerprint(text))
            entries.append(log.save(draft.named_after(entries[-1] if entries else None)))
    return entries


def measure(size: int) -> dict[int, float]:
    """The mean processor time of a recall in milliseconds, by budget."""
    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as home:
        os.environ["COGC_HOME"] = home
        memory = cogc.Memory("scale", store=home, ranker="lexical", author="")
        targets = chance.sample(fill(memory, size, chance), QUERIES)
        queries = [" ".join(chance.sample(each.text.split()[-5:], 3) + some_words(chance, 2)) for each in targets]
        memory.recall("warm up")
        means = {}
        for budget in BUDGETS:
            times, found = [], 0
            for target, query in zip(targets, queries, strict=True):
                started = time.process_time()
                found += target in memory.recall(query, budget=budget).entries
                times.append(1000 * (time.process_time() - started))
            means[budget] = statistics.fmean(times)
            figures = f"mean {means[budget]:.1f} ms, slowest {max(times):.1f} ms, found {found / QUERIES:.2f}"
            print(f"{size:>7,} entries, budget {budget:>4}: {figures}")
        started = time.process_time()
        for _ in range(QUERIES):
            memory.observe(f"Never use {' '.join(some_words(chance, 6))}.")
        print(f"{size:>7,} entries, observe: mean {1000 * (time.process_time() - started) / QUERIES:.1f} ms")
        memory.store.close()
    return means


if __name__ == "__main__":
    small, large = map(measure, map(int, sys.argv[1:3] or (1000, 100_000)))
    for budget in BUDGETS:
        print(f"budget {budget}: {large[budget] / small[budget]:.1f} times as long")
