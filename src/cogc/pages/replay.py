"""The report of `cogc replay`: the table and notes that the terminal also prints, and the HTML page with charts."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import PureWindowsPath

from cogc.billing.bill import Totals, total
from cogc.billing.replay import Replay, ReplayStep
from cogc.pages.bills import UNITS, charts, headline
from cogc.pages.markup import Markup, page, table, tag
from cogc.text.strings import counted

_LONGEST_NAME, _MOST_LACKED = 24, 3


def summary_rows(runs: Sequence[Replay]) -> list[list[str]]:
    """A header, a row for each run, and their total if there are several."""
    named = [(_name(run), run.totals) for run in runs]
    # Dollars and units do not add up, so the runs that have a price also get a total of their own.
    if 1 < len(priced := [run for run in runs if run.totals.is_priced]) < len(runs):
        named.append(("Total with a price", _sum(priced)))
    if len(runs) > 1:
        named.append(("Total", _sum(runs)))
    without = "As recorded" if all(run.recorded for run in runs) else "Without cogc"
    rows = [["Run", "Requests", without, "With cogc", "Change", "Checkpoints", "Steps lacking"]]
    for name, sums in named:
        change = f"{sums.change:+.1%}" if sums.change else "none"
        rows.append([name, f"{sums.requests:,}", *sums.amounts(), change, f"{sums.checkpoints:,}", f"{sums.lacking:,}"])
    return rows


def verdict(runs: Sequence[Replay]) -> str:
    sums = _sum(runs)
    if not sums.change:
        return "No change in cost"
    kind, way = ("A loss", "more") if sums.change > 0 else ("A saving", "less")
    return f"{kind}: cogc costs {abs(sums.change):.1%} {way}, and {sums.lacking_text}"


def notes(runs: Sequence[Replay]) -> list[str]:
    """What a reader must know to judge the figures."""
    said = [
        "A step is lacking if its call used a name or a line that cogc had left out, and each is charged one more "
        "request. The replies are the recorded ones, so this cannot show how a model acts on a shorter history."
    ]
    if any(run.totals.is_priced for run in runs):
        said.append("Dollars are list prices, whatever your plan charges.")
    if unpriced := sorted({run.model or "this model" for run in runs if not run.totals.is_priced}):
        said.append(f"There is no price for {', '.join(unpriced)}; add one under [models] in cogc.toml. {UNITS}")
    if estimated := [_name(run) for run in runs if not run.recorded]:
        said.append(f"No usage was recorded in {', '.join(estimated)}, so both bills are cogc's own count.")
    if shortened := [_name(run) for run in runs if run.shortened]:
        said.append(f"Already shortened by the client or a proxy, so little is left to save: {', '.join(shortened)}.")
    return said


def replay_page(runs: Sequence[Replay]) -> str:
    body = [headline(_sum(runs))]
    if len(runs) > 1:
        body += [tag("h2", "Runs"), tag("div.wide", table(summary_rows(runs)))]
    body += [tag("p.note", note) for note in notes(runs)]
    body += [_run_section(run) for run in runs if run.steps]
    return page("cogc replay", f"{verdict(runs)}, in {counted(len(runs), 'run')}.", *body)


def _run_section(run: Replay) -> Markup:
    """The curves are those of the main conversation, and the table has its subagents too."""
    own = [step for step in run.steps if not step.subagent] or run.steps
    pauses = {number: _duration(step.pause) for number, step in enumerate(own) if step.cold}
    header = ["Request", "Pause", "Tokens without", "Tokens with", "Bill without", "Bill with", "Lacked"]
    rows = [_step_row(number, step) for number, step in enumerate(run.steps, 1)]
    return tag(
        "section",
        tag("h2", _name(run)),
        tag("div.note", " · ".join(filter(None, [run.file, run.model, f"budget {run.budget:,}"]))),
        *charts([step.totals for step in own], run.budget, pauses),
        tag("details", tag("summary", "Every request"), tag("div.wide", table([header, *rows]))),
    )


def _step_row(number: int, step: ReplayStep) -> list[str]:
    sums = step.totals
    remarks = {"subagent": step.subagent, "checkpoint": sums.checkpoints, "cold": step.cold, "too long": not step.fits}
    name = ", ".join([str(number), *(remark for remark, holds in remarks.items() if holds)])
    lacked = [*map(_cut, step.lacked[:_MOST_LACKED]), *(["…"] if step.lacked[_MOST_LACKED:] else [])]
    tokens = f"{sums.tokens_without:,}", f"{sums.tokens_with:,}"
    return [name, _duration(step.pause) if step.pause else "", *tokens, *sums.amounts(3), ", ".join(lacked)]


def _sum(runs: Sequence[Replay]) -> Totals:
    return total(run.totals for run in runs)


def _name(run: Replay) -> str:
    """A run's label: its start, client and project. `PureWindowsPath` is used because it splits at either slash."""
    when = f"{datetime.fromtimestamp(run.started):%b %d %H:%M}" if run.started else ""
    return " ".join(filter(None, [when, run.client, _cut(PureWindowsPath(run.folder or run.file).name)]))


def _cut(text: str) -> str:
    text = "".join(filter(str.isprintable, text))
    return text if len(text) <= _LONGEST_NAME else f"…{text[1 - _LONGEST_NAME :]}"


def _duration(seconds: float) -> str:
    size, unit = next(each for each in ((86400, "d"), (3600, "h"), (60, "min"), (0, "s")) if seconds >= each[0])
    return f"{seconds / (size or 1):.0f} {unit}"
