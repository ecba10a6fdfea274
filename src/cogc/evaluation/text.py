"""A report as plain text."""

from collections.abc import Callable

from cogc.evaluation.report import ArmFigures, Comparison, Loss, Report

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


def report_text(report: Report) -> str:
    noted = [f"  {trial.task} ({trial.arm}): {trial.note}" for trial in report.trials if trial.note]
    parts = [
        [f"{report.tasks} tasks, {report.model or 'offline'}. Tokens and seconds are means for one task."],
        [f"{name:22}" + "".join(f"{cell:>16}" for cell in cells) for name, *cells in figure_rows(report)],
        [line for comparison in report.comparisons for line in comparison_lines(comparison)],
        _section(f"{losses_heading(report)}:", [_loss(loss, asked=report.model is not None) for loss in report.losses]),
        _section("Faults:", noted),
        [f"Verdict: {report.verdict.text}."],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _share(value: float | None) -> str:
    """Rounded, but never up to all."""
    return "-" if value is None else f"{0.99 if 0.99 < value < 1 else value:.0%}"


def _quoted(text: str) -> str:
    return repr(text if len(text) <= _QUOTE_LENGTH else text[:_QUOTE_LENGTH] + "…")


def losses_heading(report: Report) -> str:
    return "Raw passed and cogc did not" if report.model else "cogc dropped an answer or a critical field"


def figure_rows(report: Report) -> list[list[str]]:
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


def _loss(loss: Loss, *, asked: bool) -> str:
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
