"""Runs each task on each arm: prepare the prompt, ask, check, retry, escalate, and count tokens, time and cost."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

import msgspec

from cogc.compiler.profiles import BUILT_IN, DEFAULT_PROFILE, Profile
from cogc.errors import ModelError, OverflowedError
from cogc.evaluation.acceptance import holds
from cogc.evaluation.arms import ARMS, ArmPrompt, ArmSetup, tokens_of, whole
from cogc.evaluation.recording import NotRecordedError, RecordedCall, Recording
from cogc.evaluation.tasks import EvalTask, text_of
from cogc.models.chat import Json, Model, Usage
from cogc.text.sentences import sentences
from cogc.text.tokens import Tokenizer
from cogc.text.values import exact_values

# The default budget is the context's size divided by `_DEFAULT_SHARE`, but at least enough for a few sentences.
_DEFAULT_SHARE = 4
_SMALLEST_DEFAULT = 128
# The retry names no reason: the check's own words would give the answer away.
_RETRY = "That answer was not accepted. Read the context again, and give a corrected answer."
_MOST_DROPPED = 5
# One request may fail by chance. This many errors in a row mean that the server is down or misconfigured.
_MOST_ERRORS_IN_A_ROW = 3

Outcome = Literal["passed", "failed", "overflowed", "error", "not_asked"]


@dataclass(frozen=True)
class Priced:
    """A model, and what a million of its input and output tokens cost."""

    model: Model
    price: tuple[float, float] | None = None


@dataclass(frozen=True)
class TrialPlan:
    """How every trial of a run is made. With no `worker`, prompts are only prepared and measured."""

    profile: Profile
    tokenizer: Tokenizer
    budget: int | None
    max_tokens: int
    worker: Priced | None = None
    fallback: Priced | None = None
    recording: Recording | None = None
    retries: int = 0


class DroppedSpan(msgspec.Struct, frozen=True):
    """A sentence that holds an expected answer or a critical field, and that the model was not shown."""

    source: str
    start: int
    end: int
    text: str


class Trial(msgspec.Struct, frozen=True, kw_only=True):
    """One task run on one arm. Usage, seconds and cost cover every call: summary, answer, retries and escalation."""

    task: str
    arm: str
    outcome: Outcome
    answer: str
    # The model's error, or how cogc's gate or budget was not met.
    note: str
    budget: int
    prompt_tokens: int
    critical_fields: int
    missing_fields: tuple[str, ...]
    # Whether the prompt contains an expected answer. It is None if the full context does not contain one either.
    answer_in_view: bool | None
    dropped: tuple[DroppedSpan, ...]
    retries: int
    escalated: bool
    usage: Usage
    seconds: float
    compression_seconds: float
    cost: float | None


@dataclass
class _Attempts:
    """The model calls of one trial. A replayed call counts with the time and tokens of its recording."""

    task: EvalTask
    plan: TrialPlan
    calls: list[tuple[Priced, RecordedCall]] = field(default_factory=list)
    waited: float = 0.0
    retries: int = 0
    escalated: bool = False

    def answer(self, prompt: list[Json]) -> tuple[Outcome, str]:
        """Ask, retry after each answer that fails its check, and at last ask the second model."""
        outcome, answer = self._attempt(messages := prompt)
        while outcome == "failed" and self.retries < self.plan.retries:
            self.retries += 1
            messages = [*messages, {"role": "assistant", "content": answer}, {"role": "user", "content": _RETRY}]
            outcome, answer = self._attempt(messages)
        self.escalated = outcome != "passed" and self.plan.fallback is not None
        return self._attempt(prompt) if self.escalated else (outcome, answer)

    def _attempt(self, messages: list[Json]) -> tuple[Outcome, str]:
        call = self.ask(messages, self.task.max_tokens or self.plan.max_tokens)
        if call.overflowed:
            return "overflowed", ""
        return "passed" if self.task.check and self.task.check.accepts(call.text) else "failed", call.text

    def ask(self, messages: Sequence[Json], max_tokens: int) -> RecordedCall:
        who = self.plan.fallback if self.escalated else self.plan.worker
        assert who and self.plan.recording, "an offline run asks no model"
        start = time.perf_counter()
        call = self.plan.recording.ask(who.model, messages, max_tokens)
        self.waited += time.perf_counter() - start
        self.calls.append((who, call))
        return call

    @property
    def seconds(self) -> float:
        return sum(call.seconds for _, call in self.calls)

    @property
    def cost(self) -> float | None:
        """The cost of all calls, or None if no model has a price. If only one has a price, the other counts as free."""
        if not any(who and who.price for who in (self.plan.worker, self.plan.fallback)):
            return None
        bills = [(who.price, call.usage) for who, call in self.calls if who.price]
        return sum(price[0] * used.input_tokens + price[1] * used.output_tokens for price, used in bills) / 1e6


def run_trial(task: EvalTask, arm: str, plan: TrialPlan) -> Trial:
    spent, prompt, answer = _Attempts(task, plan), ArmPrompt([]), ""
    own_seconds = summary_seconds = 0.0
    setup = ArmSetup(budget_of(task, plan), plan.profile, plan.tokenizer, spent.ask)
    outcome: Outcome = "not_asked"
    start = time.perf_counter()
    try:
        prompt = ARMS[arm](task, setup)
        own_seconds, summary_seconds, note = time.perf_counter() - start - spent.waited, spent.seconds, prompt.fault
        if plan.worker:
            outcome, answer = spent.answer(prompt.messages)
    except ModelError as error:
        outcome, note = "overflowed" if isinstance(error, OverflowedError) else "error", str(error)
    shown = "\n".join(map(text_of, prompt.messages))
    fields, answers = _critical_fields(task), _answers_in_context(task)
    missing = _missing(fields, shown)
    return Trial(
        task=task.id,
        arm=arm,
        outcome=outcome,
        answer=answer,
        note=note,
        budget=setup.budget,
        prompt_tokens=tokens_of(prompt.messages, plan.tokenizer),
        critical_fields=len(fields),
        missing_fields=missing,
        answer_in_view=any(holds(shown, each) for each in answers) if answers else None,
        dropped=_dropped(task, shown, [*answers, *missing]) if arm == "cogc" and outcome != "passed" else (),
        retries=spent.retries,
        escalated=spent.escalated,
        usage=sum((call.usage for _, call in spent.calls), Usage()),
        seconds=own_seconds + spent.seconds,
        compression_seconds=own_seconds + summary_seconds,
        cost=spent.cost,
    )


def budget_of(task: EvalTask, plan: TrialPlan) -> int:
    """The run's budget, else the task's own, else one that the user gave the profile, else a share of the context."""
    if given := plan.budget or task.budget:
        return given
    if plan.profile.context_budget != BUILT_IN.get(plan.profile.name, DEFAULT_PROFILE).context_budget:
        return plan.profile.context_budget
    share = tokens_of(whole(task), plan.tokenizer) // _DEFAULT_SHARE
    return plan.tokenizer.count(task.task) + max(share, _SMALLEST_DEFAULT)


def _critical_fields(task: EvalTask) -> list[str]:
    """What the task names as critical, and the exact values of its protected sources."""
    protected = [source.text for source in task.sources if source.level.protected]
    return list(dict.fromkeys([*task.critical, *(value for text in protected for value in exact_values(text))]))


def _missing(fields: list[str], shown: str) -> tuple[str, ...]:
    """The critical fields that the prompt lacks, both as whole words and among its exact values."""
    unseen = [each for each in fields if not holds(shown, each)]
    values = set(exact_values(shown)) if unseen else set()
    return tuple(each for each in unseen if each not in values)


def _answers_in_context(task: EvalTask) -> list[str]:
    context = "\n".join(source.text for source in task.context)
    return [answer for answer in (task.check.answers if task.check else ()) if holds(context, answer)]


def _dropped(task: EvalTask, shown: str, wanted: list[str]) -> tuple[DroppedSpan, ...]:
    spans = (
        DroppedSpan(source.id, start, end, source.text[start:end])
        for source in task.context
        for start, end in sentences(source.text)
    )
    lost = (span for span in spans if any(holds(span.text, each) for each in wanted) and not holds(shown, span.text))
    return tuple(islice(lost, _MOST_DROPPED))


def run_trials(tasks: Sequence[EvalTask], arms: Sequence[str], plan: TrialPlan) -> Iterator[Trial]:
    """Run all arms on one task before the next, so that a partial run has pairs and the arms see the same load."""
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
