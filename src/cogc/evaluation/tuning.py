"""Learning a profile for one model from the user's own tasks.

Each policy is an arm of a bandit, searched by successive halving: all are tried on a few tasks, the better half on
twice as many, and so on. The winner is then compared with the starting profile on tasks that the search never saw.
"""

import hashlib
import json
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product, zip_longest
from pathlib import Path
from statistics import fmean, median
from typing import Any

import msgspec

from cogc.compiler.profiles import DEFAULT_PROFILE, Profile
from cogc.errors import InputError, ModelError
from cogc.evaluation.report import paired_interval
from cogc.evaluation.tasks import EvalTask
from cogc.evaluation.trials import Trial, TrialPlan, budget_of, run_trial

# The values that are tried for each field of the profile, beside its budget and ranker.
CHOICES: dict[str, tuple[Any, ...]] = {"layout": ("chain", "source"), "surroundings": ("low", "medium", "high")}
_BUDGET_FACTORS = (0.5, 1, 2)
FEWEST_TASKS = 20
# The first round uses an eighth of the search's tasks, but at least four. Each later round uses twice as many.
_FIRST_SHARE, _FIRST_ROUND = 8, 4


class Tuned(msgspec.Struct, frozen=True):
    """What a search found. The three counts of passes are of the tasks that were held back."""

    # The fields in which the best policy differs from the starting profile. Empty if none did better in the search.
    changes: dict[str, Any]
    start: Profile
    searched: int
    held_back: int
    policies: int
    raw_passed: int
    start_passed: int
    best_passed: int
    # The 95% intervals of the best policy's pass rate minus that of the starting profile, and minus that of raw.
    lead_over_start: tuple[float, float]
    lead_over_raw: tuple[float, float]
    # The mean tokens of a prompt, over the tasks that were held back.
    raw_tokens: int
    start_tokens: int
    best_tokens: int
    # Whether the best policy passed more held-back tasks than the starting profile, or as many in a smaller budget.
    is_better: bool

    @property
    def best(self) -> Profile:
        return msgspec.structs.replace(self.start, **self.changes)


@dataclass
class _Trials:
    """Runs tasks under policies and caches the results. A policy of None stands for the raw context."""

    plan: TrialPlan
    progress: Callable[[str], None]
    results: dict[tuple[Profile | None, str], Trial] = field(default_factory=dict)

    def passes(self, policy: Profile | None, tasks: Sequence[EvalTask], stage: str) -> list[bool]:
        plan = replace(self.plan, profile=policy, budget=policy.context_budget) if policy else self.plan
        for number, task in enumerate(tasks, 1):
            if (policy, task.id) not in self.results:
                trial = run_trial(task, "cogc" if policy else "raw", plan)
                if trial.outcome == "error":
                    raise ModelError(f"task {task.id}: {trial.note}. The same command resumes the run")
                self.results[policy, task.id] = trial
                self.progress(f"{stage}, task {number}/{len(tasks)}")
        # A trial with a note missed its budget or the gate, and may have sent the raw context. It counts as failed.
        return [(each := self.results[policy, task.id]).outcome == "passed" and not each.note for task in tasks]

    def mean_tokens(self, policy: Profile | None, tasks: Sequence[EvalTask]) -> int:
        return round(fmean(self.results[policy, task.id].prompt_tokens for task in tasks))


def tune(tasks: Sequence[EvalTask], plan: TrialPlan, rankers: Sequence[str], progress: Callable[[str], None]) -> Tuned:
    """Search on half of the tasks, and confirm on the other half. The halves do not depend on the file's order."""
    if len(tasks) < FEWEST_TASKS:
        raise InputError(f"{len(tasks)} tasks are too few to tune on and confirm; give at least {FEWEST_TASKS}")
    shuffled = sorted(tasks, key=lambda task: hashlib.sha256(task.id.encode()).digest())
    searched, held_back = shuffled[: len(tasks) // 2], shuffled[len(tasks) // 2 :]
    budget = round(median(budget_of(task, plan) for task in searched))
    start = msgspec.structs.replace(plan.profile, context_budget=budget)
    trials, policies = _Trials(plan, progress), _policies(start, rankers)
    best = _search(policies, start, searched, trials)
    compared = {"raw context": None, "starting profile": start, "best policy": best}
    raw, before, after = (trials.passes(each, held_back, f"held back, {name}") for name, each in compared.items())
    changes = {name: value for name, value in msgspec.structs.asdict(best).items() if value != getattr(start, name)}
    return Tuned(
        changes=changes,
        start=start,
        searched=len(searched),
        held_back=len(held_back),
        policies=len(policies),
        raw_passed=sum(raw),
        start_passed=sum(before),
        best_passed=sum(after),
        lead_over_start=paired_interval(zip(after, before, strict=True)),
        lead_over_raw=paired_interval(zip(after, raw, strict=True)),
        raw_tokens=trials.mean_tokens(None, held_back),
        start_tokens=trials.mean_tokens(start, held_back),
        best_tokens=trials.mean_tokens(best, held_back),
        is_better=any(after) and (sum(after), -best.context_budget) > (sum(before), -budget),
    )


def _policies(start: Profile, rankers: Sequence[str]) -> list[Profile]:
    """Every combination of the choices. Among equals the first wins, so the cheapest and least changed come first."""
    budgets = [max(1, round(factor * start.context_budget)) for factor in _BUDGET_FACTORS]
    choices = {"context_budget": tuple(budgets), "ranker": (start.ranker, *rankers), **CHOICES}
    policies = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    policies.sort(key=lambda each: (each["context_budget"], sum(v != getattr(start, k) for k, v in each.items())))
    return [msgspec.structs.replace(start, **each) for each in policies]


def _search(policies: Sequence[Profile], start: Profile, tasks: Sequence[EvalTask], trials: _Trials) -> Profile:
    """The policy that survives the halving, or the starting profile if that does better on all of the tasks."""
    outcomes = list(zip(tasks, trials.passes(start, tasks, "starting profile"), strict=True))
    failed, passed = [task for task, ok in outcomes if not ok], [task for task, ok in outcomes if ok]
    # Early rounds use only the first tasks, so alternate two kinds: tasks that the starting profile failed, which show
    # what a policy gains, and tasks that it passed, which show what a policy loses.
    order = [task for pair in zip_longest(failed, passed) for task in pair if task]
    left, count = [each for each in policies if each != start], max(_FIRST_ROUND, len(tasks) // _FIRST_SHARE)
    while len(left) > 1:
        scores = {
            each: sum(trials.passes(each, order[:count], f"policy {n}/{len(left)}")) for n, each in enumerate(left, 1)
        }
        left = sorted(left, key=lambda each: (-scores[each], policies.index(each)))[: len(left) // 2]
        count *= 2
    finalists = sorted([*left, start], key=policies.index)
    scores = {each: sum(trials.passes(each, tasks, "best policy")) for each in finalists}
    return max(finalists, key=scores.__getitem__) if any(scores.values()) else start


def tuned_text(found: Tuned) -> str:
    def against(passed: int, interval: tuple[float, float]) -> str:
        points, low, high = (100 * each for each in ((found.best_passed - passed) / found.held_back, *interval))
        return f"{passed}, so {points:+.0f} points ({low:+.0f} to {high:+.0f})"

    changes = ", ".join(f"{name} {getattr(found.start, name)!r} to {value!r}" for name, value in found.changes.items())
    lines = [
        f"Tried {found.policies} policies on {found.searched} tasks. The best: {changes or 'the starting profile'}.",
        f"Of {found.held_back} tasks that were held back, it passed {found.best_passed}.",
        f"  raw context: {against(found.raw_passed, found.lead_over_raw)}",
    ]
    if found.changes:
        lines.append(f"  starting profile: {against(found.start_passed, found.lead_over_start)}")
    sizes = f"{found.raw_tokens:,} raw, {found.start_tokens:,} from the starting profile"
    best_size = f", {found.best_tokens:,} from the best" if found.changes else ""
    lines.append(f"A prompt's mean tokens: {sizes}{best_size}.")
    if found.is_better and found.best_passed > found.start_passed and found.lead_over_start[0] <= 0:
        lines.append("That lead could be chance; more tasks would tell.")
    if not (found.raw_passed or found.start_passed or found.best_passed):
        lines.append("No answer passed its check. `cogc eval --format json` shows the answers.")
    return "\n".join(lines)


def add_profile(path: Path, name: str, profile: Profile) -> None:
    """Append a profile to a settings file, whose own text stays as it is."""
    fields = msgspec.structs.asdict(msgspec.structs.replace(profile, name=DEFAULT_PROFILE.name))
    # TOML writes strings and numbers as JSON does.
    toml = partial(json.dumps, ensure_ascii=False)
    lines = [f"{key} = {toml(value)}" for key, value in fields.items() if value != getattr(DEFAULT_PROFILE, key)]
    table = "\n".join([f"[profiles.{toml(name)}]", *lines, ""])
    try:
        before = path.read_text("utf-8-sig") if path.exists() else ""
        tomllib.loads(f"{before}\n{table}")
        with path.open("a", encoding="utf-8") as file:
            file.write(f"\n{table}" if before else table)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot add the profile to {path} ({error}); add it yourself:\n\n{table}") from error
