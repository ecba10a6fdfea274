"""The parts of a page that show a bill: its headline figures, and its curves by request."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from cogc.billing.bill import OUTPUT_PRICE, Totals, total
from cogc.pages.markup import Markup, figures, legend, tag

UNITS = f"A unit is the price of one ordinary input token, and an output token counts {OUTPUT_PRICE:g}."
_WIDTH, _HEIGHT, _LEFT, _MARGIN, _LABEL_WIDTH = 1000, 260, 70, 24, 44
_PAUSE_STYLE = "fill: var(--tint); opacity: .35"


def headline(totals: Totals) -> Markup:
    without, with_cogc = totals.amounts()
    verdict = ("a loss", "bad") if totals.change > 0 else ("a saving", "kept") if totals.change else ("no change", "")
    shown = [
        (f"{totals.requests:,}", "requests", ""),
        (f"{totals.tokens_with:,}", f"input tokens; {totals.tokens_without:,} without cogc", ""),
        (with_cogc, f"the bill; {without} without cogc", ""),
        (f"{abs(totals.change):.0%}", *verdict),
    ]
    if totals.is_local:
        without = (
            f"{totals.beyond_window:,} requests were over the window"
            if totals.beyond_window
            else f"{totals.read_without:,}"
        )
        shown[2:] = [(f"{totals.read_with:,}", f"tokens that the server read anew; {without} without cogc", "")]
    elif totals.beyond_window:
        shown.append((f"{totals.beyond_window:,}", "requests too long to send without cogc, and not compared", ""))
    if totals.checked:
        shown.append((f"{totals.lacking / totals.checked:.0%}", "of the steps lacked something", ""))
    return figures(*shown)


def charts(requests: Sequence[Totals], budget: int, pauses: Mapping[int, str]) -> Iterator[Markup]:
    """The tokens in each request and the bill so far. `pauses` labels the pauses in which the cache expired."""
    marks = [number for number, each in enumerate(requests) if each.checkpoints]
    # A request that only follows an `expand` call would not exist without cogc, so that curve stays level there.
    without: list[int] = []
    for each in requests:
        without.append(each.tokens_without or (without[-1] if without else 0))
    with_cogc = [each.tokens_with for each in requests]
    # A budget far above the curves would flatten them.
    budget = budget if budget < 2 * max(*without, *with_cogc) else 0
    keys = [("dropped", "without cogc"), ("kept", "with cogc"), ("protected", "earlier turns rewritten")]
    if pauses:
        keys.append(("frame", "a pause in which the cache expired"))
    if budget:
        keys.append(("bad", "the budget"))
    yield tag("h3", "Input tokens in each request")
    yield _chart(without, with_cogc, marks, budget, pauses=pauses)
    yield legend(keys)
    whole = total(requests)
    costs: list[Sequence[float]]
    if whole.is_local:
        title, costs = "Tokens read anew so far", [(each.read_without, each.read_with) for each in requests]
    elif whole.is_priced:
        title, costs = "The bill so far", [[100 * bill for bill in each.bills] for each in requests]
    else:
        title, costs = "The bill so far, in units", [(each.bill_without, each.bill_with) for each in requests]
    plain, ours = (list(accumulate(side)) for side in zip(*costs, strict=True))
    yield tag("h3", title)
    yield _chart(plain, ours, marks, pauses=pauses, in_cents=whole.is_priced)


def _chart(
    without: Sequence[float],
    with_cogc: Sequence[float],
    marks: Sequence[int],
    budget: int = 0,
    *,
    pauses: Mapping[int, str],
    in_cents: bool = False,
) -> Markup:
    """Two curves by request, with a dot at each request in `marks` and a dashed line at the budget.

    `pauses` labels the pause before a request, and `in_cents` says that the values are money.
    """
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
        label = f"${level / 100:,.2f}" if in_cents else f"{level:,}"
        parts.append(tag("text", label, x=_LEFT - 8, y=y(level) + 4, text_anchor="end"))
    for number in range(0, len(without), _round_step(len(without) / 10)):
        parts.append(tag("text", str(number + 1), x=x(number), y=_HEIGHT - 6, text_anchor="middle"))
    free_from = 0.0
    for number, label in sorted(pauses.items()):
        band = tag("rect", x=x(number) - 2, y=y(top), width=4, height=y(0) - y(top), style=_PAUSE_STYLE)
        # A label that would run into the one before it is left to the tooltip.
        text = tag("text", label, x=x(number), y=y(top) - 6, text_anchor="middle") if x(number) >= free_from else ""
        free_from = x(number) + _LABEL_WIDTH if text else free_from
        parts.append(tag("g.frame", tag("title", label), band, text))
    curves = {"bad": [budget] * len(without)} if budget else {}
    for tint, values in {**curves, "dropped": without, "kept": with_cogc}.items():
        parts.append(tag(f"polyline.{tint}", points=" ".join(f"{x(n)},{y(value)}" for n, value in enumerate(values))))
    parts += [tag("circle.protected", cx=x(number), cy=y(with_cogc[number]), r=4) for number in marks]
    return tag("svg", *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label="With and without cogc")


def _round_step(least: float) -> int:
    """The smallest of 1, 2, 5, 10, 20 and so on that is at least this."""
    power = 10 ** max(0, math.floor(math.log10(max(least, 1))))
    return int(next(step * power for step in (1, 2, 5, 10) if step * power >= least))
