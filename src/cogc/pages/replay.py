"""A replayed conversation: tokens and cost by turn."""

from itertools import accumulate

from cogc.conversation.replay import CAVEAT, Replay
from cogc.pages.markup import chart, figures, legend, page, table, tag

_LEGEND = (("dropped", "without cogc"), ("kept", "with cogc"), ("protected", "a checkpoint"))


def replay_page(replay: Replay, name: str) -> str:
    steps = replay.steps
    marks = [number for number, step in enumerate(steps) if step.checkpoint]
    tokens = [step.tokens_before for step in steps], [step.tokens_after for step in steps]
    costs = list(accumulate(s.cost_before for s in steps)), list(accumulate(s.cost_after for s in steps))
    change = replay.cost_change
    over = sum(not step.fits for step in steps)
    rows = [
        [f"{number}{' (checkpoint)' * step.checkpoint}"]
        + [f"{value:,.0f}" for value in (step.tokens_before, step.tokens_after, step.cost_before, step.cost_after)]
        for number, step in enumerate(steps, 1)
    ]
    return page(
        "cogc replay",
        name,
        figures(
            (f"{len(steps):,}", "requests", ""),
            (f"{len(marks):,}", "checkpoints", ""),
            (f"{over:,}", f"over the budget of {replay.budget:,}", "bad" if over else ""),
            (f"{change:+.1%}", "cost: a loss" if change > 0 else "cost", "bad" if change > 0 else "kept"),
        ),
        tag("h2", "Tokens in each request"),
        chart(*tokens, marks, replay.budget),
        legend([*_LEGEND, ("bad", "the budget")]),
        tag("h2", "Cost so far, in input tokens"),
        chart(*costs, marks),
        legend(_LEGEND),
        tag("p.note", f"Cache reads at {replay.prices.read:g} and writes at {replay.prices.write:g}. {CAVEAT}"),
        tag("h2", "Every request"),
        table([["Request", "Tokens without", "Tokens with", "Cost without", "Cost with"], *rows]),
    )
