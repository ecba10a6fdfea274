"""From trials to figures and a verdict, as data and as plain text."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from statistics import fmean
from typing import Literal

import msgspec

from cogc.evaluation.tasks import EvalTask
from cogc.evaluation.trials import DroppedSpan, Trial
from cogc.text.strings import counted

_Z_95 = 1.96
# Under this many pairs the interval's approximation is too loose to act on.
_FEWEST_PAIRS = 10
# cogc counts as "as accurate" if its pass rate is at most this much lower than raw's.
_TOLERATED_LOSS = 0.05
# At equal accuracy, cogc is recommended only if it saves this share of the cost or tokens.
_WORTHWHILE_SAVING = 0.2


class ArmFigures(msgspec.Struct, frozen=True, kw_only=True):
    """One arm's results. Tokens and seconds are means per task. An errored trial adds only to `errors` and `cost`."""

    arm: str
    tasks: int
    passed: int
    overflowed: int
    errors: int
    retries: int
    escalations: int
    critical_retention: float | None
    answer_in_view: float | None
    prompt_tokens: float
    input_tokens: float
    cached_tokens: float
    output_tokens: float
    seconds: float
    compression_seconds: float
    cost: float | None


class Comparison(msgspec.Struct, frozen=True, kw_only=True):
    """cogc against another arm, on the tasks that both finished. Each ratio is cogc's total over the other's."""

    against: str
    pairs: int
    wins: int
    losses: int
    # cogc's pass rate minus the other arm's. `interval` is the 95% interval of that difference.
    difference: float
    interval: tuple[float, float]
    # The ratios leave out pairs in which a prompt overflowed the window, since a refused request is quick and free.
    token_ratio: float | None
    time_ratio: float | None
    cost_ratio: float | None


class Loss(msgspec.Struct, frozen=True):
    """A task that raw passed and cogc did not. Offline: one in which cogc dropped the answer or a critical field."""

    task: str
    question: str
    expected: tuple[str, ...]
    answer: str
    answer_in_view: bool | None
    dropped: tuple[DroppedSpan, ...]


class Verdict(msgspec.Struct, frozen=True):
    advice: Literal["use_cogc", "use_raw", "undecided", "faithful", "unfaithful"]
    text: str


class Evaluation(msgspec.Struct, frozen=True, kw_only=True):
    """`model` is None for an offline run."""

    model: str | None
    tasks: int
    verdict: Verdict
    arms: tuple[ArmFigures, ...]
    comparisons: tuple[Comparison, ...]
    losses: tuple[Loss, ...]
    trials: tuple[Trial, ...]


def build_report(tasks: Sequence[EvalTask], trials: Sequence[Trial], model: str | None) -> Evaluation:
    arms = list(dict.fromkeys(trial.arm for trial in trials))
    done = {arm: {t.task: t for t in trials if t.arm == arm and t.outcome != "error"} for arm in arms}
    ours = done.get("cogc", {})
    paired = {arm: [(ours[task], done[arm][task]) for task in ours if task in done[arm]] for arm in arms}
    comparisons = {arm: _compare(arm, pairs) for arm, pairs in paired.items() if model and pairs and arm != "cogc"}
    if model:
        lost = {mine.task for mine, other in paired.get("raw", ()) if _passed(other) and not _passed(mine)}
        verdict = _verdict(comparisons.get("raw"), any(map(_passed, chain(*paired.get("raw", ())))))
    else:
        lost = {trial.task for trial in ours.values() if trial.missing_fields or trial.answer_in_view is False}
        verdict = _offline_verdict(list(ours.values()))
    return Evaluation(
        model=model,
        tasks=len(tasks),
        verdict=verdict,
        arms=tuple(_figures(arm, [trial for trial in trials if trial.arm == arm]) for arm in arms),
        comparisons=tuple(comparisons.values()),
        losses=tuple(_loss(task, ours[task.id]) for task in tasks if task.id in lost),
        trials=tuple(trials),
    )


def paired_interval(pairs: Iterable[tuple[bool, bool]]) -> tuple[float, float]:
    """Agresti and Min's 95% interval for how much more often the first of a pair is true than the second.

    Half a task is added to each of the four cells, so that arms which never disagree are not called surely equal.
    """
    cells = Counter(pairs)
    wins, losses = cells[True, False], cells[False, True]
    size, difference = cells.total() + 2, wins - losses
    spread = _Z_95 * math.sqrt(wins + losses + 1 - difference**2 / size) / size
    return max(-1.0, difference / size - spread), min(1.0, difference / size + spread)


def _passed(trial: Trial) -> bool:
    return trial.outcome == "passed"


def _mean(values: Sequence[float]) -> float:
    return fmean(values) if values else 0.0


def _ratio(pairs: Sequence[tuple[float, float]]) -> float | None:
    under = sum(other for _, other in pairs)
    return sum(mine for mine, _ in pairs) / under if under else None


def _figures(arm: str, trials: Sequence[Trial]) -> ArmFigures:
    done = [trial for trial in trials if trial.outcome != "error"]
    costs = [trial.cost for trial in trials if trial.cost is not None]
    return ArmFigures(
        arm=arm,
        tasks=len(done),
        passed=sum(map(_passed, done)),
        overflowed=sum(trial.outcome == "overflowed" for trial in done),
        errors=len(trials) - len(done),
        retries=sum(trial.retries for trial in done),
        escalations=sum(trial.escalated for trial in done),
        critical_retention=_ratio([(t.critical_fields - len(t.missing_fields), t.critical_fields) for t in done]),
        answer_in_view=_ratio([(t.answer_in_view, 1) for t in done if t.answer_in_view is not None]),
        prompt_tokens=_mean([trial.prompt_tokens for trial in done]),
        input_tokens=_mean([trial.usage.input_tokens for trial in done]),
        cached_tokens=_mean([trial.usage.cached_tokens for trial in done]),
        output_tokens=_mean([trial.usage.output_tokens for trial in done]),
        seconds=_mean([trial.seconds for trial in done]),
        compression_seconds=_mean([trial.compression_seconds for trial in done]),
        cost=sum(costs) if costs else None,
    )


def _compare(arm: str, pairs: Sequence[tuple[Trial, Trial]]) -> Comparison:
    passed = [(_passed(mine), _passed(other)) for mine, other in pairs]
    wins, losses = passed.count((True, False)), passed.count((False, True))
    fitted = [(mine, other) for mine, other in pairs if "overflowed" not in (mine.outcome, other.outcome)]
    return Comparison(
        against=arm,
        pairs=len(pairs),
        wins=wins,
        losses=losses,
        difference=(wins - losses) / len(pairs),
        interval=paired_interval(passed),
        token_ratio=_ratio([(_tokens(mine), _tokens(other)) for mine, other in fitted]),
        time_ratio=_ratio([(mine.seconds, other.seconds) for mine, other in fitted]),
        cost_ratio=_ratio([(mine.cost or 0, other.cost or 0) for mine, other in fitted]),
    )


def _tokens(trial: Trial) -> int:
    """The provider's count, or cogc's own where the provider gives none."""
    return trial.usage.input_tokens + trial.usage.output_tokens or trial.prompt_tokens


def _loss(task: EvalTask, trial: Trial) -> Loss:
    expected = task.check.answers if task.check else ()
    return Loss(task.id, task.task, expected, trial.answer, trial.answer_in_view, trial.dropped)


def _verdict(raw: Comparison | None, any_passed: bool) -> Verdict:
    if raw is None:
        return Verdict("undecided", "undecided: a verdict needs both the raw and the cogc arm")
    if raw.pairs < _FEWEST_PAIRS:
        return Verdict("undecided", f"undecided: a verdict needs {_FEWEST_PAIRS} tasks or more, and has {raw.pairs}")
    if not any_passed:
        return Verdict("undecided", "undecided: neither raw nor cogc passed a task; look at the answers and the checks")
    low, high = raw.interval
    what, ratio = ("tokens", raw.token_ratio) if raw.cost_ratio is None else ("cost", raw.cost_ratio)
    if low > 0:
        return Verdict("use_cogc", "cogc passes more tasks than raw: use cogc")
    if high < 0:
        return Verdict("use_raw", "cogc passes fewer tasks than raw: use raw, or raise the budget")
    if ratio is None:
        return Verdict("undecided", "undecided: in every task a prompt overflowed, and neither arm is clearly ahead")
    if ratio > 1 - _WORTHWHILE_SAVING:
        return Verdict("use_raw", "no measurable benefit: use raw")
    saving, points = f"{ratio:.0%} of the {what}", math.ceil(-low * 100)
    if low >= -_TOLERATED_LOSS:
        return Verdict("use_cogc", f"at worst {points} points under raw, for {saving}: use cogc")
    return Verdict("undecided", f"undecided: cogc takes {saving}, but may lose up to {points} points; add tasks")


def _offline_verdict(trials: Sequence[Trial]) -> Verdict:
    scope = "Only fidelity and size were checked: no model was asked, so this says nothing about its answers"
    if faulty := sum(bool(trial.note or trial.missing_fields) for trial in trials):
        return Verdict("unfaithful", f"{faulty} of {len(trials)} tasks lost a critical field or do not fit. {scope}")
    kept = " and keeps its critical fields" if any(t.critical_fields for t in trials) else "; none has a critical field"
    hidden = sum(trial.answer_in_view is False for trial in trials)
    caution = f" The expected answer was dropped in {hidden} of {len(trials)}." if hidden else ""
    return Verdict("faithful", f"every task fits its budget{kept}.{caution} {scope}")


_MOST_LISTED = 20
_QUOTE_LENGTH = 200

_Row = Callable[[ArmFigures], str]
_SIZE_ROWS: dict[str, _Row] = {
    "prompt tokens": lambda arm: f"{arm.prompt_tokens:,.0f}",
    "critical fields kept": lambda arm: _share(arm.critical_retention),
    "answer in view": lambda arm: _share(arm.answer_in_view),
    "seconds compressing": lambda arm: f"{arm.compression_seconds:.2f}",
}
_MODEL_ROWS: dict[str, _Row] = {
    "passed": lambda arm: f"{arm.passed}/{arm.tasks} ({_share(arm.passed / arm.tasks if arm.tasks else None)})",
    "overflowed": lambda arm: str(arm.overflowed),
    "errors": lambda arm: str(arm.errors),
    "retries": lambda arm: str(arm.retries),
    "escalations": lambda arm: str(arm.escalations),
    **_SIZE_ROWS,
    "seconds in all": lambda arm: f"{arm.seconds:.2f}",
    "tokens in, all calls": lambda arm: f"{arm.input_tokens:,.0f}",
    "  from the cache": lambda arm: f"{arm.cached_tokens:,.0f}",
    "tokens out": lambda arm: f"{arm.output_tokens:,.0f}",
    "total cost": lambda arm: "-" if arm.cost is None else f"{arm.cost:.4f}",
}


def report_text(report: Evaluation) -> str:
    noted = [f"  {trial.task} ({trial.arm}): {trial.note}" for trial in report.trials if trial.note]
    parts = [
        [f"{counted(report.tasks, 'task')}, {report.model or 'offline'}. Tokens and seconds are means for one task."],
        [f"{name:22}" + "".join(f"{cell:>16}" for cell in cells) for name, *cells in figure_rows(report)],
        [line for comparison in report.comparisons for line in comparison_lines(comparison)],
        _section(
            f"{losses_heading(report)}:", [_loss_line(loss, asked=report.model is not None) for loss in report.losses]
        ),
        _section("Faults:", noted),
        [f"Verdict: {report.verdict.text}."],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _share(value: float | None) -> str:
    """Format a share as a percentage. A value under 1 is never rounded up to 100%."""
    return "-" if value is None else f"{0.99 if 0.99 < value < 1 else value:.0%}"


def _quoted(text: str) -> str:
    return repr(text if len(text) <= _QUOTE_LENGTH else text[:_QUOTE_LENGTH] + "…")


def losses_heading(report: Evaluation) -> str:
    return "Raw passed and cogc did not" if report.model else "cogc dropped an answer or a critical field"


def figure_rows(report: Evaluation) -> list[list[str]]:
    rows = {"": lambda arm: arm.arm} | (_MODEL_ROWS if report.model else _SIZE_ROWS)
    return [[name, *(cell(arm) for arm in report.arms)] for name, cell in rows.items()]


def comparison_lines(one: Comparison) -> list[str]:
    low, high = (f"{end * 100:+.0f}" for end in one.interval)
    ratios = {"tokens": one.token_ratio, "time": one.time_ratio, "cost": one.cost_ratio}
    spent = "".join(f", {ratio:.0%} of the {name}" for name, ratio in ratios.items() if ratio is not None)
    return [
        f"cogc against {one.against}: {one.difference * 100:+.0f} points (95% interval {low} to {high})",
        f"  won {one.wins} and lost {one.losses} of {one.pairs} tasks{spent}",
    ]


def _loss_line(loss: Loss, *, asked: bool) -> str:
    lines = [f"  {loss.task}: {_quoted(loss.question)}"]
    if asked:
        expected = f", expected {' or '.join(map(_quoted, loss.expected[:3]))}" if loss.expected else ""
        lines.append(f"    answered {_quoted(loss.answer)}{expected}")
    lines += [f"    dropped {span.source} {span.start}-{span.end}: {_quoted(span.text)}" for span in loss.dropped]
    if loss.answer_in_view:
        lines.append("    the answer was in view")
    return "\n".join(lines)


def _section(heading: str, entries: list[str]) -> list[str]:
    more = [f"  and {len(entries) - _MOST_LISTED} more; --format json has all"] if entries[_MOST_LISTED:] else []
    return [heading, *entries[:_MOST_LISTED], *more] if entries else []
