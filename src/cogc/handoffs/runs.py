"""`cogc.Pipeline`: the caller's stage functions, run in order with a handoff between them."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from cogc.compiler.profiles import Profile
from cogc.compiler.reports import best_section
from cogc.engine import StoreLike, resolve_profile, resolve_store, resolve_tokenizer
from cogc.errors import InputError
from cogc.handoffs import wording
from cogc.handoffs.figures import RUN
from cogc.handoffs.handoff import Handoff, handoff
from cogc.handoffs.payload import Format
from cogc.handoffs.report import parse
from cogc.handoffs.stages import Headings, load_rules
from cogc.settings import load_settings
from cogc.text.words import terms

_BETWEEN = "\n\n"
# This share of a stage's budget is kept free for the sections that the stage may ask for later.
_RESERVE = 0.15
# A section is added only if it can have this many tokens, since a shorter excerpt is of no use.
_LEAST_EXPANSION = 80
_MOST_GAPS = 3
# A stage whose confidence is under this is taken to have missed something.
_LOW_CONFIDENCE = 60
_SIGNALS = Headings(
    [*((a, "confidence") for a in wording.CONFIDENCE_LABELS), *((a, "gap") for a in wording.GAP_LABELS)]
)
# A confidence line with at most this many terms ("low, 40%") gives no reason, so the whole report becomes the query.
_BARE_FIGURE = 2


@dataclass(frozen=True)
class StageRun:
    """One stage's last context and report. `tokens` counts the contexts and reports of all its attempts."""

    context: str = field(repr=False)
    report: str = field(repr=False)
    handoffs: tuple[Handoff, ...] = field(repr=False)
    tokens: int
    fits: bool
    redone: bool


@dataclass(frozen=True)
class Run:
    """One run of a pipeline: its `stages` by name, and how many `seconds` it took."""

    stages: Mapping[str, StageRun]
    seconds: float

    @property
    def report(self) -> str:
        """The last stage's report."""
        return list(self.stages.values())[-1].report

    @property
    def tokens(self) -> int:
        """The tokens of every stage's contexts and reports."""
        return sum(stage.tokens for stage in self.stages.values())


class Pipeline:
    """Runs stage functions in order, and gives each the task and a payload from every stage that hands to it.

    Args:
        stages: The stages by name, in order. Each is a function from its context to its Markdown report.
        format: The form of the payloads, "json" or "text".
        profile: The model profile whose tokenizer counts.
        store: Where reports and figures are kept. By default, the user's store.

    Raises:
        InputError: A stage is unknown or not a function, or no earlier stage hands to it.

    Example:
        >>> stages = {"discovery": lambda task: "- [ ] Oil shed/door.py", "implementation": lambda context: "Done."}
        >>> cogc.Pipeline(stages).run("Fix the door.").report
        'Done.'
    """

    def __init__(
        self,
        stages: Mapping[str, Callable[[str], str]],
        *,
        format: Format = "json",
        profile: str | Profile | None = None,
        store: StoreLike | None = None,
    ) -> None:
        settings = load_settings()
        self._stages, self._format = dict(stages), format
        self._rules = load_rules(settings.handoffs)
        self._profile = resolve_profile(profile, settings)
        self._count = resolve_tokenizer(None, self._profile).count
        self._check_stages()
        self._store = resolve_store(store, settings)

    def run(self, task: str, *, compress: bool = True) -> Run:
        """Run every stage in order.

        Args:
            task: What the pipeline is to do. Every stage is given it.
            compress: If false, each stage gets the full reports, as a baseline for the time.

        Returns:
            Each stage's context and report, and the time taken.

        Raises:
            InputError: A stage returned something other than its report's text.
        """
        started = time.perf_counter()
        done: dict[str, StageRun] = {}
        for name in self._stages:
            reports = {sender: done[sender].report for sender in self._rules.senders(name) if sender in done}
            done[name] = self._run_stage(name, task, reports, compress)
        run = Run(done, time.perf_counter() - started)
        redone = sum(stage.redone for stage in done.values())
        figures = {"stages": list(done), "tokens": run.tokens, "redone": redone, "seconds": run.seconds}
        self._store.record(RUN, compressed=compress, **figures)
        return run

    def _run_stage(self, name: str, task: str, reports: Mapping[str, str], compress: bool) -> StageRun:
        budget = self._rules.stages[name].budget
        quota = int((1 - _RESERVE) * budget - self._count(task)) // max(1, len(reports))
        handoffs = tuple(self._hand(text, sender, name, quota) for sender, text in reports.items() if compress)
        context = _BETWEEN.join([task, *([each.text for each in handoffs] if compress else reports.values())])
        report, tokens = self._call(name, context)
        fuller = self._with_answers(context, gaps(report), handoffs, budget) if handoffs else context
        if redone := fuller != context:
            report, more = self._call(name, fuller)
            tokens += more
        return StageRun(fuller, report, handoffs, tokens, self._count(fuller) <= budget, redone)

    def _hand(self, report: str, source: str, to: str, quota: int) -> Handoff:
        budget = max(1, quota) if quota < self._rules.transition(source, to).budget else None
        return handoff(
            report, to=to, source=source, budget=budget, format=self._format, profile=self._profile, store=self._store
        )

    def _call(self, name: str, context: str) -> tuple[str, int]:
        report = self._stages[name](context)
        if not isinstance(report, str) or not report.strip():
            raise InputError(f"the stage {name} returned {report!r:.60}; it must return its report as text")
        return report, self._count(context) + self._count(report)

    def _with_answers(self, context: str, questions: Sequence[str], handoffs: Sequence[Handoff], budget: int) -> str:
        """The context, with as much as fits of the section that answers each question."""
        found = {
            best_section(each._reports, question, each._engine.ranker): each
            for question in questions[:_MOST_GAPS]
            for each in handoffs
        }
        found.pop("", None)
        for place, (handle, each) in enumerate(found.items()):
            labelled = f"{context}{_BETWEEN}[cogc: expanded {handle}]\n"
            # Two tokens are kept free, since two texts can count a token or two more together than apart.
            quota = (budget - self._count(labelled) - 2) // (len(found) - place)
            if quota >= _LEAST_EXPANSION:
                context = labelled + each.expand(handle, budget=quota)
        return context

    def _check_stages(self) -> None:
        if not self._stages:
            raise InputError("a pipeline needs at least one stage")
        names = list(self._stages)
        for place, name in enumerate(names):
            if name not in self._rules.stages:
                raise InputError(
                    f"unknown stage {name!r}; use {', '.join(self._rules.stages)}, or define it in cogc.toml"
                )
            if not callable(self._stages[name]):
                raise InputError(f"the stage {name} is {self._stages[name]!r:.60}; give a function of its context")
            if place and not set(names[:place]) & set(self._rules.senders(name)):
                self._rules.transition(names[place - 1], name)  # raises the error that lists the known handoffs


def gaps(report: str) -> list[str]:
    """Queries for the context that a stage lacked: the gaps that its report names, else its low-confidence remarks."""
    named, doubts = [], []
    for node in parse(report).walk():
        label, value = node.labelled
        signal = _SIGNALS.match(label or node.text, least=1) if label or node.kind == "heading" else None
        said = [each.text for each in node.walk() if each is not node]
        if label and value:
            said.insert(0, value)
        if signal == "gap":
            # A section of a test report that is headed "Gaps" is about coverage, so only its questions count.
            is_named = bool(label) or len(node.text.split()) > 1
            named += [text for text in said if not wording.NOTHING.fullmatch(text) and (is_named or text.endswith("?"))]
        elif signal == "confidence" and _is_low([*said[:1], node.text, *said[1:]]):
            doubts.append(" ".join(said) if len(terms(" ".join(said))) > _BARE_FIGURE else report)
        elif node.kind != "code" and (own := wording.OWN_CONFIDENCE.search(node.text)) and _is_low([own[1]]):
            doubts.append(node.text)
    return named or doubts


def _is_low(texts: Sequence[str]) -> bool:
    """Whether a stated confidence is low, judged by the first percentage in the texts, else by their first word."""
    level = next((level for text in texts if (level := wording.percent(text)) is not None), None)
    return texts[0].lower().removeprefix("very ").startswith("low") if level is None else level < _LOW_CONFIDENCE
