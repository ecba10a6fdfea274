"""`cogc eval` and `cogc tune`: the user's own tasks and model, with and without cogc."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import msgspec

from cogc.billing.transcripts import read_transcript
from cogc.cli.common import (
    api_key_option,
    as_json,
    base_url_option,
    emit,
    emit_json,
    output_option,
    profile_option,
    warn,
)
from cogc.engine import known_profiles, resolve_model, resolve_profile, resolve_ranker, resolve_tokenizer
from cogc.errors import InputError, ModelError
from cogc.evaluation.arms import ARMS, load_compressor
from cogc.evaluation.decisions import compare_decisions, decisions_text
from cogc.evaluation.recording import Recording
from cogc.evaluation.report import build_report, report_text
from cogc.evaluation.tasks import read_tasks
from cogc.evaluation.trials import Priced, Trial, TrialPlan, run_trials
from cogc.evaluation.tuning import add_profile, tune, tuned_text
from cogc.models.chat import Model
from cogc.pages.evaluation import evaluation_page
from cogc.settings import FILE_NAME, Settings, load_settings, nearest_file

_POSITIVE = click.IntRange(min=1)
_DECISIONS = 20
_max_tokens_option = click.option(
    "--max-tokens", type=_POSITIVE, default=512, show_default=True, help="The longest answer."
)
_temperature_option = click.option(
    "--temperature", type=click.FloatRange(min=0), help="0 makes a run repeatable, if the model allows it."
)
_calls_option = click.option(
    "--calls", type=Path, metavar="FILE", help="Where calls are recorded.  [default: TASKS.calls.jsonl]"
)
_format_option = click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True
)


def _price(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        read, written = map(float, text.split(","))
    except ValueError:
        read = written = -1
    if not (0 <= read < math.inf and 0 <= written < math.inf):
        raise click.BadParameter(f"{text!r}; give the prices of a million input and output tokens, such as 0.15,0.6")
    return read, written


@click.command(name="eval")
@click.argument("path", metavar="TASKS.jsonl")
@click.option("--decisions", is_flag=True, help="The file is a transcript: compare next steps after a checkpoint.")
@click.option("--model", metavar="NAME", help="The model that answers, and writes the summary arm.")
@base_url_option
@api_key_option
@click.option("--price", metavar="IN,OUT", callback=_price, help="What a million of its tokens cost.")
@click.option("--escalate-to", metavar="NAME", help="A second model, asked when the first has failed.")
@click.option("--escalate-base-url", metavar="URL", help="Its endpoint, if not the first's.")
@click.option("--escalate-api-key-env", metavar="VARIABLE", help="The variable that holds its key.")
@click.option("--escalate-price", metavar="IN,OUT", callback=_price, help="What a million of its tokens cost.")
@click.option("--arms", metavar="LIST", help=f"Some of {','.join(ARMS)}.  [default: all but llmlingua]")
@click.option("--budget", type=_POSITIVE, help="Tokens for each task.  [default: its own, the profile's, or a quarter]")
@profile_option
@click.option("--retries", type=click.IntRange(min=0), default=0, help="More tries after an answer fails its check.")
@_max_tokens_option
@_temperature_option
@click.option("--limit", type=_POSITIVE, help="Run only the first tasks, or this many steps of a transcript.")
@_calls_option
@click.option("--recorded", is_flag=True, help="Report on the calls recorded so far, and make none.")
@click.option("--offline", is_flag=True, help="Check only fidelity and size, with no model.")
@_format_option
@output_option
@click.option("--html", type=Path, metavar="FILE", help="Also write the report as a page.")
def eval_command(path: str, offline: bool, form: str, output: Path | None, html: Path | None, **options: Any) -> None:
    """Measure whether a model does your tasks better with cogc.

    Runs each task on the raw context, the model's own summary, cogc and truncation, and compares the answers that pass
    the task's check. Run the same command again to resume. A task is one line of JSON:

    \b
    {"task": "Which port?", "sources": ["..."], "check": {"contains": "8443"}}
    """
    settings = load_settings()
    if options["decisions"]:
        return _compare_decisions(path, settings, options | {"offline": offline, "html": html}, form, output)
    tasks = read_tasks(path, settings.limits, warn, need_checks=not offline)[: options["limit"]]
    arms, plan = _arms(options["arms"], offline), _plan(settings, options)
    if not offline:
        worker, fallback = Priced(_model(settings, options), options["price"]), _fallback(settings, options)
        recording = _recording(path, options)
        plan = replace(plan, worker=worker, fallback=fallback, recording=recording, retries=options["retries"])
    trials = run_trials(tasks, arms, plan)
    if not (offline or options["recorded"]):
        trials = _showing_progress(trials, len(tasks) * len(arms))
    report = build_report(tasks, list(trials), plan.worker.model.name if plan.worker else None)
    emit(as_json(msgspec.to_builtins(report)) if form == "json" else report_text(report), output)
    if html:
        emit(evaluation_page(report), html)
    if errors := sum(arm.errors for arm in report.arms):
        raise ModelError(f"{errors} trials met an error and are left out of the figures; run again to retry them")
    if report.verdict.advice == "unfaithful":
        raise SystemExit(3)
    return None


def _compare_decisions(path: str, settings: Settings, options: dict[str, Any], form: str, output: Path | None) -> None:
    if unused := [name for name in ("offline", "html", "arms", "retries", "escalate_to", "price") if options[name]]:
        raise click.UsageError(f"--{unused[0].replace('_', '-')} does not go with --decisions")
    transcript, model = read_transcript(path), _model(settings, options)
    # A transcript lies among its client's own files, so the calls are recorded in the current folder.
    recording = _recording(Path(path).name, options)
    found = compare_decisions(
        transcript,
        lambda messages, tools, sample: recording.ask(model, messages, options["max_tokens"], tools, sample),
        budget=options["budget"],
        profile=resolve_profile(options["profile"], settings),
        limit=options["limit"] or _DECISIONS,
        progress=lambda line: click.echo(line, err=True),
    )
    emit(as_json(msgspec.to_builtins(found)) if form == "json" else decisions_text(found), output)


@click.command(name="tune")
@click.argument("path", metavar="TASKS.jsonl")
@click.option("--name", metavar="NAME", help="The new profile's name.  [default: the model's]")
@click.option("--model", metavar="NAME", help="The model to tune for.")
@base_url_option
@api_key_option
@click.option("--budget", type=_POSITIVE, help="Tokens to start from.  [default: the tasks' median, as in eval]")
@profile_option
@click.option("--semantic", is_flag=True, help="Also try the semantic ranker, which needs its extra.")
@_max_tokens_option
@_temperature_option
@_calls_option
@_format_option
def tune_command(path: str, name: str | None, semantic: bool, form: str, **options: Any) -> None:
    """Learn a profile for one model from your tasks.

    Searches budgets and layouts on half of the tasks, which are written as for `cogc eval`. The best is added to
    cogc.toml only if it beats the starting profile on the other half. Run the same command again to resume.
    """
    settings = load_settings()
    tasks, model, plan = read_tasks(path, settings.limits, warn), _model(settings, options), _plan(settings, options)
    if (name := name or model.name) in known_profiles(settings):
        raise InputError(f"there is already a profile {name!r}; give the new one another --name")
    rankers = sorted({"lexical", "semantic"} - {plan.profile.ranker or settings.ranker}) if semantic else []
    if semantic:
        # A missing extra or model is an error before the first call, and not after a hundred.
        resolve_ranker("semantic", settings).rank("test", ["test"])
    recording = _recording(path, options)
    plan = replace(plan, worker=Priced(model), recording=recording)
    found = tune(tasks, plan, rankers, lambda stage: click.echo(f"[{len(recording.used)} calls] {stage}", err=True))
    file = nearest_file() or Path(FILE_NAME)
    if found.is_better:
        add_profile(file, name, found.best)
    calls, tokens = len(recording.used), sum(call.usage.input_tokens for call in recording.used.values())
    if form == "json":
        written = {"profile": name if found.is_better else None, "calls": calls, "new_calls": recording.made}
        return emit_json(msgspec.to_builtins(found) | written)
    ending = f"Added it to {file}; use it with --profile {name}." if found.is_better else "No profile was written."
    cost = f"The search took {calls:,} calls ({recording.made:,} in this run) and {tokens:,} input tokens."
    return emit("\n".join([tuned_text(found), cost, ending]))


def _model(settings: Settings, options: dict[str, Any]) -> Model:
    body = settings.model.options | ({} if options["temperature"] is None else {"temperature": options["temperature"]})
    endpoint = {"base_url": options["base_url"], "api_key_env": options["api_key_env"]}
    return resolve_model(options["model"], settings, **endpoint, options=body)


def _fallback(settings: Settings, options: dict[str, Any]) -> Priced | None:
    """The `--escalate-to` model. Without a base URL of its own, it uses the first model's, and by default its key."""
    url, key = options["escalate_base_url"], options["escalate_api_key_env"]
    if not options["escalate_to"]:
        if url or key or options["escalate_price"]:
            raise InputError("the --escalate options describe a second model; name it with --escalate-to")
        return None
    if not url:
        url, key = options["base_url"], key or options["api_key_env"]
    return Priced(
        resolve_model(options["escalate_to"], settings, base_url=url, api_key_env=key), options["escalate_price"]
    )


def _plan(settings: Settings, options: dict[str, Any]) -> TrialPlan:
    profile = resolve_profile(options["profile"], settings)
    return TrialPlan(profile, resolve_tokenizer(None, profile), options["budget"], options["max_tokens"])


def _recording(path: str, options: dict[str, Any]) -> Recording:
    file = options["calls"] or Path("stdin" if path == "-" else path).with_suffix(".calls.jsonl")
    return Recording(file, replay_only=options.get("recorded", False))


def _arms(listed: str | None, offline: bool) -> list[str]:
    possible = [arm for arm in ARMS if not (offline and arm == "summary")]
    chosen = [name.strip().lower() for name in listed.split(",")] if listed else set(possible) - {"llmlingua"}
    if unknown := [name for name in chosen if name not in possible]:
        condition = "with --offline, " if offline else ""
        raise InputError(f"--arms has {unknown[0]!r}; {condition}use some of {','.join(possible)}")
    if "llmlingua" in chosen:
        load_compressor()
    return [arm for arm in possible if arm in chosen or (offline and arm == "cogc")]


def _showing_progress(trials: Iterator[Trial], total: int) -> Iterator[Trial]:
    for number, trial in enumerate(trials, 1):
        click.echo(f"[{number}/{total}] {trial.task} {trial.arm}: {trial.outcome}, {trial.seconds:.1f} s", err=True)
        yield trial
