"""Fit the relevance weights: fit_weights.py CORPUS [--cache FILE] [--ablate] [--write].

Each scorer is a logistic regression on the signals that cogc itself computes. Only the permissively licensed sets are
fitted on. Each of those is also left out in turn, and the other sets only judge. A figure is the mean reciprocal rank
of a needed passage, turn or sentence among those that are not needed.

Signals are extracted once and kept in the cache file. Chains start from the passages that the present weights favour,
so after a large change, write the weights, delete the cache and fit once more.
"""

import argparse
import gzip
import json
import pickle
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cogc.compiler.plugins import LEXICAL
from cogc.compiler.relevance import weights
from cogc.compiler.relevance.sentences import sentence_signals
from cogc.compiler.relevance.survey import Survey
from cogc.compiler.sources import Source, classify
from cogc.text.sentences import sentences

# MuSiQue is CC BY, and the others are MIT. The rest of the corpus is share-alike or non-commercial.
FITTED_ON = ("musique", "nq20", "longmemeval_s")
FOLDERS = ("qa", "dialogue", "languages")
QUESTIONS_A_CHAT = 40
# The penalty on a squared weight, in labelled rows.
RIDGE = 1.0
# The signals that may count against a row.
SIGNED = ("base", "crowd")


class Group(NamedTuple):
    """Rows that compete with each other: one question's passages, or its sentences."""

    signals: dict[str, np.ndarray]
    labels: np.ndarray


Sets = dict[str, list[Group]]


def group(signals: weights.Signals, labels: list[float]) -> Group:
    columns = {name: np.array(values, np.float32) for name, values in signals.items()}
    return Group(columns, np.array(labels, np.float32))


def surveyed(sources: list[Source], question: str) -> Survey:
    return Survey(classify(sources), question, LEXICAL)


def chat_groups(case: dict) -> Iterator[Group]:
    turns = case["turns"]
    sources = [Source(t["id"], t["text"], metadata={"speaker": t["speaker"], "time": t["time"]}) for t in turns]
    answerable = [each for each in case["questions"] if each["answer"] is not None]
    for question in answerable[:: max(1, len(answerable) // QUESTIONS_A_CHAT)]:
        found = surveyed(sources, question["question"])
        yield group(found.signals, [p.document.source.id in question["evidence"] for p in found.passages])


def question_groups(case: dict, titled: bool) -> tuple[Group, Group]:
    """A question's passages, and their sentences."""
    sources = [Source(each["id"], f"{each['title'] * titled}\n{each['text']}".strip()) for each in case["documents"]]
    found = surveyed(sources, case["question"])
    texts, owners = [], []
    for number, passage in enumerate(found.passages):
        body = passage.body
        texts += (parts := [body[start:end] for start, end in sentences(body)])
        owners += [number] * len(parts)
    signals = sentence_signals(texts, owners, found, LEXICAL)
    needed, labels = [], []
    for number, passage in enumerate(found.passages):
        gold = [each["text"] for each in case["supporting"] if each["document"] in passage.document.ids]
        own = [text for text, owner in zip(texts, owners, strict=True) if owner == number]
        needed.append(bool(gold))
        labels += sentence_labels(own, gold, case) if gold else [0] * len(own)
    return group(found.signals, needed), group(signals, labels)


def sentence_labels(texts: list[str], gold: list[str | None], case: dict) -> list[float]:
    """The marked sentences. Without any, 1 for the answer of the passage's own hop and 0.5 for an earlier hop's."""
    if all(gold):
        return [any(text in each or each.strip() in text for each in gold) for text in texts]
    labels = [0.0] * len(texts)
    for answers in [*([bridge] for bridge in case.get("bridges", [])[:-1]), case["answers"]]:
        holds = [any(answer.lower() in text.lower() for answer in answers) for text in texts]
        if any(holds):
            labels = [1.0 if held else 0.5 * bool(label) for held, label in zip(holds, labels, strict=True)]
    return labels


def extract(corpus: Path) -> dict[str, Sets]:
    tables: dict[str, Sets] = {"PASSAGE": {}, "TURN": {}, "SENTENCE": {}}
    for path in (path for folder in FOLDERS for path in sorted((corpus / folder).glob("*.jsonl.gz"))):
        name = path.name.removesuffix(".jsonl.gz")
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for case in map(json.loads, lines):
                if "turns" in case:
                    tables["TURN"].setdefault(name, []).extend(chat_groups(case))
                    continue
                # Many sources have no title, so a set that is fitted on is also seen without its titles.
                for titled in (True, False) if name in FITTED_ON else (True,):
                    whole, parts = question_groups(case, titled)
                    tables["PASSAGE"].setdefault(name, []).append(whole)
                    tables["SENTENCE"].setdefault(name, []).append(parts)
    return tables


class Table:
    """One data set's groups as arrays, with a column for each signal and the unfitted signals summed."""

    def __init__(self, groups: list[Group], names: list[str]) -> None:
        def column(name: str) -> np.ndarray:
            absent = float(name == "base")
            return np.concatenate([g.signals.get(name, np.full(len(g.labels), absent)) for g in groups])

        self.names = names
        self.rows = np.column_stack([column(name) for name in names])
        self.fixed = sum(weight * column(name) for name, weight in weights.UNFITTED.items())
        self.labels = np.concatenate([each.labels for each in groups])
        self.starts = np.cumsum([len(each.labels) for each in groups])[:-1]

    def judge(self, fitted: np.ndarray) -> float:
        ranks = []
        scores = np.split(self.rows @ fitted + self.fixed, self.starts)
        for own, labels in zip(scores, np.split(self.labels, self.starts), strict=True):
            ranks += list(1 + (own[labels == 0] >= own[labels == 1][:, None]).sum(axis=1))
        return float(np.mean(1 / np.array(ranks)))


def fit(tables: list[Table], used: np.ndarray) -> np.ndarray:
    """Ridge logistic regression. A signal that should help and comes out negative is dropped, and gets 0."""
    rows = np.vstack([table.rows for table in tables])
    fixed, labels = (np.concatenate([getattr(table, part) for table in tables]) for part in ("fixed", "labels"))
    used, fitted = used.copy(), np.zeros(len(used))
    while True:
        fitted[used] = newton(rows[:, used], fixed, labels, fitted[used])
        helpful = np.where(np.isin(tables[0].names, SIGNED), 0, fitted)
        if helpful.min() >= 0:
            return fitted
        used[helpful.argmin()], fitted[helpful.argmin()] = False, 0


def newton(rows: np.ndarray, fixed: np.ndarray, labels: np.ndarray, start: np.ndarray) -> np.ndarray:
    # The first column is the base rate, which has no penalty.
    found, ridge = start.copy(), np.array([0, *[RIDGE] * (len(start) - 1)])
    for _ in range(50):
        chances = 1 / (1 + np.exp(-rows @ found - fixed))
        curvature = (rows.T * (chances * (1 - chances))) @ rows + np.diag(ridge)
        step = np.linalg.solve(curvature, rows.T @ (labels - chances) - ridge * found)
        found += step / max(1, abs(step).max() / 2)
        if abs(step).max() < 1e-2:
            break
    return found


def unseen_figures(tables: dict[str, Table], used: np.ndarray) -> dict[str, float]:
    """Each set's figure under weights that were not fitted on it."""
    training = [name for name in tables if name in FITTED_ON]
    others = {name: tuple(each for each in training if each != name) for name in tables}
    fits = {names: fit([tables[name] for name in names], used) for names in set(others.values()) if names}
    return {name: tables[name].judge(fits[names]) for name, names in others.items() if names}


def show(title: str, figures: dict[str, float]) -> None:
    print(f"{title:28}", *(f"{name} {figure:.3f}" for name, figure in figures.items()))


def fit_scorer(names: list[str], sets: Sets, ablate: bool) -> dict[str, float]:
    tables = {name: Table(groups, names) for name, groups in sets.items()}
    everything = np.ones(len(names), bool)
    fitted = fit([table for name, table in tables.items() if name in FITTED_ON], everything)
    show("fitted on", {name: table.judge(fitted) for name, table in tables.items() if name in FITTED_ON})
    show("left out, or never fitted on", unseen_figures(tables, everything))
    for name in names[1:] if ablate else ():
        show(f"  less {name}", unseen_figures(tables, np.array(names) != name))
    return {name: round(float(weight), 2) for name, weight in zip(names, fitted, strict=True)}


def write(scorer: str, fitted: dict[str, float]) -> None:
    """Replace one table's numbers in weights.py, and keep its comments."""
    path = Path(weights.__file__)
    before, table, after = re.split(rf"(?ms)(?<=^{scorer} = {{\n)(.*?)(?=^}})", path.read_text(), maxsplit=1)
    notes = dict(re.findall(r'"(.+)": \S+,(.*)', table))
    lines = [f'    "{name}": {weight},{notes.get(name, "")}\n' for name, weight in fitted.items()]
    path.write_text("".join([before, *lines, after]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="the folder that holds qa/, dialogue/ and languages/")
    parser.add_argument("--cache", type=Path, help="where to keep the extracted signals between runs")
    parser.add_argument("--ablate", action="store_true", help="also judge the scorers without each signal")
    parser.add_argument("--write", action="store_true", help="put the weights into compiler/relevance/weights.py")
    args = parser.parse_args()
    is_cached = args.cache and args.cache.exists()
    scorers = pickle.loads(args.cache.read_bytes()) if is_cached else extract(args.corpus)
    if args.cache and not is_cached:
        args.cache.write_bytes(pickle.dumps(scorers))
    for scorer, sets in scorers.items():
        fitted = fit_scorer(list(getattr(weights, scorer)), sets, args.ablate)
        print(scorer, fitted, end="\n\n")
        if args.write:
            write(scorer, fitted)


if __name__ == "__main__":
    main()
