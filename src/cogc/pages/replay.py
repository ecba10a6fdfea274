"""Replayed runs: the table and the words that the terminal shows too, and the page with each run's curves."""

from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate
from pathlib import PureWindowsPath

from cogc.billing.replay import OUTPUT_PRICE, Bills, Replay, ReplayStep, total
from cogc.pages.markup import Markup, chart, figures, legend, page, table, tag
from cogc.readers.groups import counted

_CURVES = (("dropped", "without cogc"), ("kept", "with cogc"), ("protected", "a checkpoint"))
_PAUSES = ("frame", "a pause in which the cache expired")
_LONGEST_NAME, _MOST_LACKED = 24, 3
# The budget is drawn only if it is at most this many times the largest request, or it would flatten the curves.
_BUDGET_REACH = 1.5


def summary_rows(runs: Sequence[Replay]) -> list[list[str]]:
    """A header, a row for each run, and their total if there are several."""
    without = "As recorded" if all(run.recorded for run in runs) else "Without cogc"
    rows = [["Run", "Requests", without, "With cogc", "Change", "Checkpoints", "Steps lacking"]]
    return rows + [
        [
            name,
            f"{bills.requests:,}",
            *_amounts(bills),
            f"{bills.change:+.1%}" if bills.change else "none",
            f"{bills.checkpoints:,}",
            f"{bills.lacking:,}",
        ]
        for name, bills in (*((_name(run), run) for run in runs), *(_totals(runs) if len(runs) > 1 else ()))
    ]


def verdict(runs: Sequence[Replay]) -> str:
    change = _sum(runs).change
    if not change:
        return "No change in cost"
    return f"A loss: cogc costs {change:.1%} more" if change > 0 else f"A saving: cogc costs {-change:.1%} less"


def notes(runs: Sequence[Replay]) -> list[str]:
    """What a reader must know to judge the figures."""
    said = [
        "A step is lacking if its call used a name or a line that cogc had left out, and each is charged one more "
        "request. The replies are the recorded ones, so this cannot show how a model acts on a shorter history."
    ]
    if any(run.dollars_before is not None for run in runs):
        said.append("Dollars are list prices, whatever your plan charges.")
    if unpriced := sorted({run.model or "this model" for run in runs if run.dollars_before is None}):
        said.append(
            f"There is no price for {', '.join(unpriced)}, so a unit is one ordinary input token, and an output token "
            f"counts {OUTPUT_PRICE:g}. Prices can be added under [models] in cogc.toml."
        )
    if estimated := [_name(run) for run in runs if not run.recorded]:
        said.append(f"No usage was recorded in {', '.join(estimated)}, so both bills are cogc's own count.")
    if shortened := [_name(run) for run in runs if run.shortened]:
        said.append(f"Already shortened by the client or a proxy, so little is left to save: {', '.join(shortened)}.")
    return said


def replay_page(runs: Sequence[Replay]) -> str:
    sums = _sum(runs)
    without, with_cogc = _amounts(sums)
    return page(
        "cogc replay",
        f"{verdict(runs)}, over {counted(sums.requests, 'request')} in {counted(len(runs), 'run')}.",
        figures(
            (without, "without cogc", ""),
            (with_cogc, "with cogc", ""),
            (f"{sums.change:+.1%}", "the bill", "bad" if sums.change > 0 else "kept"),
            (f"{sums.lacking:,}", "steps lacking something", "conflict" if sums.lacking else ""),
        ),
        *([tag("h2", "Runs"), tag("div.wide", table(summary_rows(runs)))] if len(runs) > 1 else ()),
        *(tag("p.note", note) for note in notes(runs)),
        *map(_run_section, runs),
    )


def _run_section(run: Replay) -> Markup:
    steps, has_price = run.steps, run.dollars_before is not None
    marks = [number for number, step in enumerate(steps) if step.checkpoint]
    pauses = {number: _duration(step.pause) for number, step in enumerate(steps) if step.cold}
    tokens = [step.tokens_before for step in steps], [step.tokens_after for step in steps]
    budget = run.budget if run.budget <= _BUDGET_REACH * max(tokens[0]) else 0
    cents = ((100 * (step.dollars_before or 0), 100 * (step.dollars_after or 0)) for step in steps)
    bills = cents if has_price else ((step.bill_before, step.bill_after) for step in steps)
    without, with_cogc = (list(accumulate(side)) for side in zip(*bills, strict=True))
    header = ["Request", "Pause", "Tokens without", "Tokens with", "Bill without", "Bill with", "Lacked"]
    rows = [_step_row(number, step) for number, step in enumerate(steps, 1)]
    facts = [run.file, run.model, f"budget {budget:,}" * bool(budget)]
    return tag(
        "section",
        tag("h2", _name(run)),
        tag("div.note", " · ".join(filter(None, facts))),
        tag("h3", "Tokens in each request"),
        chart(*tokens, marks, budget, pauses=pauses),
        legend([*_CURVES, *[_PAUSES] * bool(pauses), *[("bad", "the budget")] * bool(budget)]),
        tag("h3", "The bill so far" if has_price else "The bill so far, in units"),
        chart(without, with_cogc, marks, pauses=pauses, in_cents=has_price),
        tag("details", tag("summary", "Every request"), tag("div.wide", table([header, *rows]))),
    )


def _step_row(number: int, step: ReplayStep) -> list[str]:
    name = f"{number}{' (checkpoint)' * step.checkpoint}{' (over the budget)' * (not step.fits)}"
    pause = f"{_duration(step.pause)}{' (cold)' * step.cold}" if step.pause else ""
    lacked = ", ".join(map(_cut, step.lacked[:_MOST_LACKED])) + ", …" * (len(step.lacked) > _MOST_LACKED)
    return [name, pause, f"{step.tokens_before:,}", f"{step.tokens_after:,}", *_amounts(step, digits=3), lacked]


def _sum(runs: Sequence[Replay]) -> Bills:
    return total([step for run in runs for step in run.steps])


def _totals(runs: Sequence[Replay]) -> list[tuple[str, Bills]]:
    """Dollars and units do not add up, so the runs that have a price also get a total of their own."""
    priced = [run for run in runs if run.dollars_before is not None]
    return [*([("Total with a price", _sum(priced))] if 1 < len(priced) < len(runs) else []), ("Total", _sum(runs))]


def _amounts(bills: Bills | ReplayStep, digits: int = 2) -> tuple[str, str]:
    if bills.dollars_before is None or bills.dollars_after is None:
        return f"{bills.bill_before:,.0f} units", f"{bills.bill_after:,.0f} units"
    return f"${bills.dollars_before:,.{digits}f}", f"${bills.dollars_after:,.{digits}f}"


def _name(run: Replay) -> str:
    """When, which client and which project. The Windows class is used because it splits at either kind of slash."""
    when = f"{datetime.fromtimestamp(run.started):%b %d %H:%M}" if run.started else ""
    return " ".join(filter(None, [when, run.client, _cut(PureWindowsPath(run.folder or run.file).name)]))


def _cut(text: str) -> str:
    text = "".join(filter(str.isprintable, text))
    return text if len(text) <= _LONGEST_NAME else f"…{text[1 - _LONGEST_NAME :]}"


def _duration(seconds: float) -> str:
    size, unit = next(each for each in ((86400, "d"), (3600, "h"), (60, "min"), (0, "s")) if seconds >= each[0])
    return f"{seconds / (size or 1):.0f} {unit}"
