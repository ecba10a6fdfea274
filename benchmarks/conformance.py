"""The public compaction conformance kit, against `cogc.Conversation`:

    uv run --with compaction-conformance-kit==0.8.0 python benchmarks/conformance.py [BUDGET...]

The kit feeds each round's output back as the next round's input. A conversation takes the whole history instead, so
here each later round adds the session's own filler turns until another checkpoint happens. What the kit probes is the
request sent at that checkpoint. `size` is the largest such request, as a share of the first session's characters.
"""

import itertools
import sys
import tempfile

from compaction_kit.compacted import CompactedContext
from compaction_kit.corpus import build_random_session
from compaction_kit.runner import run_conformance
from compaction_kit.session import Turn, build_seeded_session

import cogc

BUDGETS = (800, 1400)
ROUNDS, SEEDS = 5, (1, 2, 3)


class Cogc:
    name = "cogc"

    def __init__(self, budget: int, folder: str) -> None:
        self.conversation = cogc.Conversation(budget=budget, store=folder)

    def compact(self, turns: list[Turn], round_num: int = 1) -> CompactedContext:
        if round_num == 1:
            self.history = [{"role": turn.role, "content": turn.text} for turn in turns]
            asked = [turn.text for turn in turns if turn.role == "user" and turn.canary_id is None]
            self.filler, self.reply = itertools.cycle(asked), turns[-1].text
        while True:
            self.history.append({"role": "user", "content": next(self.filler)})
            fitted = self.conversation.fit(self.history)
            self.history.append({"role": "assistant", "content": self.reply})
            if fitted.checkpoint:
                text = "\n".join(f"[{message['role']}] {message['content']}" for message in fitted.messages)
                return CompactedContext(text, self.name, round_num)


def main(budgets: list[int]) -> None:
    sessions = {"seeded": (build_seeded_session(), None)} | {f"random {n}": build_random_session(n) for n in SEEDS}
    for budget, (name, (session, canaries)) in itertools.product(budgets, sessions.items()):
        with tempfile.TemporaryDirectory() as folder:
            rounds = run_conformance(session, Cogc(budget, folder), ROUNDS, canaries).rounds
        size = max(each.output_chars for each in rounds) / len(session.full_text())
        first, last = rounds[0].survival_by_type, rounds[-1].survival_by_type
        survival = "  ".join(f"{kind} {first[kind]:.0%}→{last[kind]:.0%}" for kind in first)
        print(f"budget {budget}, {name}: size {size:.0%}  {survival}", flush=True)


if __name__ == "__main__":
    main([int(budget) for budget in sys.argv[1:]] or list(BUDGETS))
