"""A replayed conversation: tokens and cost by turn."""

import math
from collections.abc import Sequence
from itertools import accumulate

from cogc.conversation.replay import CAVEAT, Replay
from cogc.pages.markup import Markup, figures, legend, page, table, tag

_WIDTH, _HEIGHT, _LEFT, _MARGIN = 1000, 260, 70, 24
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
        _chart(*tokens, marks, replay.budget),
        legend([*_LEGEND, ("bad", "the budget")]),
        tag("h2", "Cost so far, in input tokens"),
        _chart(*costs, marks),
        legend(_LEGEND),
        tag("p.note", f"Cache reads at {replay.prices.read:g} and writes at {replay.prices.write:g}. {CAVEAT}"),
        tag("h2", "Every request"),
        table([["Request", "Tokens without", "Tokens with", "Cost without", "Cost with"], *rows]),
    )


def _chart(without: Sequence[float], with_cogc: Sequence[float], marks: Sequence[int], budget: int = 0) -> Markup:
    highest = max(*without, *with_cogc, budget, 1)
    step = _round_step(highest / 4)
    top, last = step * math.ceil(highest / step), max(1, len(without) - 1)

    def x(number: int) -> float:
        return round(_LEFT + (_WIDTH - _LEFT - _MARGIN) * number / last, 1)

    def y(value: float) -> float:
        return round(_HEIGHT - _MARGIN - (_HEIGHT - 2 * _MARGIN) * value / top, 1)

    parts = []
    for level in range(0, top + 1, step):
        parts.append(tag("line", x1=x(0), x2=x(last), y1=y(level), y2=y(level)))
        parts.append(tag("text", f"{level:,}", x=_LEFT - 8, y=y(level) + 4, text_anchor="end"))
    for number in range(0, len(without), _round_step(len(without) / 10)):
        parts.append(tag("text", str(number + 1), x=x(number), y=_HEIGHT - 6, text_anchor="middle"))
    for tint, values in (("bad", [budget] * len(without) * bool(budget)), ("dropped", without), ("kept", with_cogc)):
        parts.append(tag(f"polyline.{tint}", points=" ".join(f"{x(n)},{y(value)}" for n, value in enumerate(values))))
    parts += [tag("circle.protected", cx=x(number), cy=y(with_cogc[number]), r=4) for number in marks]
    return tag("svg", *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label="With and without cogc")


def _round_step(least: float) -> int:
    """The smallest of 1, 2, 5, 10, 20 and so on that is at least this."""
    power = 10 ** max(0, math.floor(math.log10(max(least, 1))))
    return int(next(step * power for step in (1, 2, 5, 10) if step * power >= least))
