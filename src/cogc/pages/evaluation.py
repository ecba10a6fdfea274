"""An evaluation: the verdict, each arm's figures, and what cogc dropped where it lost."""

from cogc.evaluation.report import Evaluation, Loss, comparison_lines, figure_rows, losses_heading
from cogc.pages.markup import Markup, figures, folded, page, table, tag
from cogc.text.strings import counted


def evaluation_page(report: Evaluation) -> str:
    passed = [
        (f"{arm.passed} of {arm.tasks}", f"passed with {arm.arm}", "kept" if arm.arm == "cogc" else "")
        for arm in report.arms
        if report.model
    ]
    faults = [tag("p.note", f"{trial.task} ({trial.arm}): {trial.note}") for trial in report.trials if trial.note]
    return page(
        "cogc eval",
        f"{counted(report.tasks, 'task')}, {report.model or 'offline'}",
        tag("p", tag("b", f"Verdict: {report.verdict.text}.")),
        figures(*passed),
        *(tag("p", ";".join(comparison_lines(comparison))) for comparison in report.comparisons),
        tag("h2", "Figures"),
        table(figure_rows(report)),
        tag("p.note", "Tokens and seconds are means for one task."),
        *([tag("h2", losses_heading(report)), *map(_loss, report.losses)] if report.losses else []),
        *([tag("h2", "Faults"), *faults] if faults else []),
    )


def _loss(loss: Loss) -> Markup:
    lines: list[str] = [f"Expected: {' or '.join(loss.expected)}\n"] if loss.expected else []
    lines += [f"Answered: {loss.answer}\n"] if loss.answer else []
    lines += ["The answer was in view.\n"] if loss.answer_in_view else []
    for span in loss.dropped:
        where = tag("span.reason", f"dropped from {span.source}, {span.start}-{span.end}")
        lines.append(tag("span.bad", tag("mark", span.text), where, "\n"))
    return folded([tag("b", loss.task), " ", loss.question], lines, is_open=True)
