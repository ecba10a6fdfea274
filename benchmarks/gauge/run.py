"""Score one arm on one suite: run.py SUITE --corpus DIR [--arm NAME] [--limit N] [--json]."""

import argparse
import gzip
import json
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import suites
from arms import ARMS
from measure import Json

# suite -> corpus folder, and the data sets that it uses (None: all)
SUITES: dict[str, tuple[str, set[str] | None]] = {
    "qa": ("qa", None),
    "dialogue": ("dialogue", None),
    "dialogue_inline": ("dialogue", None),
    "dialogue_metadata": ("dialogue", None),
    "logs": ("logs", None),
    "trajectories": ("trajectories", None),
    "rules": ("statements", {"prefeval", "memorycode", "compint"}),
    "capture": ("statements", {"prefeval", "memorycode", "ifeval", "lmsys_filler", "mtbench"}),
    "recall": ("statements", {"prefeval"}),
    "reports": ("reports", None),
    "runs": ("runs", None),
    "runs_cheap": ("runs", None),
    "resumes": ("resumes", None),
    "tools": ("tools", None),
    "typed": ("typed", None),
    "repositories": ("repositories", None),
    "languages": ("languages", None),
}


def load(path: Path, limit: int | None = None) -> list[Json]:
    """A data set, thinned evenly to `limit` cases."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines]
    return cases[:: max(1, len(cases) // limit)][:limit] if limit else cases


def score(suite: str, arm: Any, corpus: Path, limit: int | None = None) -> dict[str, dict[str, float]]:
    """Mean figures per data set, and under "all" the mean of those means."""
    folder, wanted = SUITES[suite]
    extra = [load(corpus / "dialogue" / "longmemeval_s.jsonl.gz")] if suite == "rules" else []
    table: dict[str, dict[str, float]] = {}
    if not (paths := sorted((corpus / folder).glob("*.jsonl.gz"))):
        sys.exit(f"{corpus / folder} holds no *.jsonl.gz; benchmarks/README.md describes the corpus folder")
    for path in paths:
        name = path.name.removesuffix(".jsonl.gz")
        if wanted is None or name in wanted:
            trials: dict[str, list[float]] = defaultdict(list)
            for trial in getattr(suites, suite)(arm, load(path, limit), *extra):
                for figure, value in trial.items():
                    trials[figure].append(value)
            table[name] = {figure: statistics.fmean(values) for figure, values in trials.items()}
    figures = sorted({figure for row in table.values() for figure in row})
    table["all"] = {f: statistics.fmean(row[f] for row in table.values() if f in row) for f in figures}
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--arm", choices=ARMS, default="cogc")
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--limit", type=int, help="cases a data set")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    started = time.process_time()
    with tempfile.TemporaryDirectory() as home:
        os.environ["COGC_HOME"] = home
        table = score(args.suite, ARMS[args.arm](), args.corpus, args.limit)
    if args.json:
        print(json.dumps(table))
        return
    print(f"{args.suite}, {args.arm}, {time.process_time() - started:.0f} s of CPU")
    for name, row in table.items():
        print(f"  {name:18}", "  ".join(f"{figure} {value:.3f}" for figure, value in sorted(row.items())))


if __name__ == "__main__":
    main()
