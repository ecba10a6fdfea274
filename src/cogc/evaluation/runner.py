"""Every task on every arm."""

from collections.abc import Iterator, Sequence

from cogc.core.errors import ModelError
from cogc.evaluation.recording import NotRecordedError
from cogc.evaluation.tasks import Task
from cogc.evaluation.trials import Plan, Trial, run_trial

# One request can trip a server. This many in a row mean that it is down, or that the settings are wrong.
_MOST_ERRORS_IN_A_ROW = 3


def run_trials(tasks: Sequence[Task], arms: Sequence[str], plan: Plan) -> Iterator[Trial]:
    """Task by task, so that a run cut short still has pairs, and the arms see the same load."""
    errors = 0
    for task in tasks:
        for arm in arms:
            try:
                trial = run_trial(task, arm, plan)
            except NotRecordedError:
                continue
            errors = errors + 1 if trial.outcome == "error" else 0
            if errors == _MOST_ERRORS_IN_A_ROW:
                raise ModelError(f"{trial.note}. The same command resumes the run")
            yield trial
