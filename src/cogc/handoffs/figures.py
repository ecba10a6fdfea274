"""Metrics from the recorded events of handoffs and pipeline runs. The events hold only counts and names."""

from collections import Counter
from statistics import fmean
from typing import Any

from cogc.compiler.reports import EXPANSION
from cogc.store.store import Store

HANDOFF, RUN = "handoff", "pipeline_run"
# Each metric's target, and whether a value must be under it.
_TARGETS = {
    "tokens_per_run": (30_000, True),
    "reduction": (0.6, False),
    "handoffs_expanded": (0.2, True),
    "stages_redone": (0.05, True),
    "time_saved": (0.3, False),
}
_MOST_SECTIONS = 10


def pipeline_figures(store: Store) -> dict[str, Any]:
    """The five metrics with their targets. A metric is None if the recorded events are not enough to compute it."""
    handoffs, expansions, all_runs = store.events(HANDOFF), store.events(EXPANSION), store.events(RUN)
    runs = [run for run in all_runs if run["compressed"]]
    asked = {(each["handle"], each["to"]) for each in expansions}
    expanded = [any((name, to) in asked for name in each["handles"] for to in (each["to"], None)) for each in handoffs]
    kept = _share(_sum(handoffs, "payload_tokens") + _sum(expansions, "tokens"), _sum(handoffs, "report_tokens"))
    values = {
        "tokens_per_run": _share(_sum(runs, "tokens"), len(runs)),
        "reduction": None if kept is None else 1 - kept,
        "handoffs_expanded": _share(sum(expanded), len(handoffs)),
        "stages_redone": _share(_sum(runs, "redone"), sum(len(run["stages"]) for run in runs)),
        "time_saved": _time_saved(runs, [run for run in all_runs if not run["compressed"]]),
    }
    sections = Counter(each["section"] for each in expansions).most_common(_MOST_SECTIONS)
    return {
        "handoffs": len(handoffs),
        "runs": len(runs),
        "metrics": {name: _against_target(value, *_TARGETS[name]) for name, value in values.items()},
        "sections_expanded": [{"section": name, "times": times} for name, times in sections],
    }


def _time_saved(runs: list[dict[str, Any]], baselines: list[dict[str, Any]]) -> float | None:
    """Each run is compared with the uncompressed runs of the same stages."""
    pairs = [
        (run["seconds"], fmean(same))
        for run in runs
        if (same := [each["seconds"] for each in baselines if each["stages"] == run["stages"]])
    ]
    taken = _share(sum(ours for ours, _ in pairs), sum(theirs for _, theirs in pairs))
    return None if taken is None else 1 - taken


def _against_target(value: float | None, target: float, under: bool) -> dict[str, Any]:
    met = None if value is None else value < target if under else value > target
    return {"value": None if value is None else round(value, 3), "under" if under else "over": target, "met": met}


def _sum(events: list[dict[str, Any]], name: str) -> float:
    return float(sum(event[name] for event in events))


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
