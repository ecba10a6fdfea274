"""What became of each stretch of each source, and why."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from cogc.compiler.package import Package
from cogc.core.sentences import Span
from cogc.core.tokens import Tokenizer

Fate = Literal["protected", "kept", "conflict", "dropped"]
Mark = tuple[Span, Fate, str]


class Stretch(NamedTuple):
    text: str
    fate: Fate
    reason: str


def explain(package: Package) -> tuple[Tokenizer, list[tuple[str, list[Stretch]]]]:
    """The tokenizer that the package was counted with, and each source's id with its stretches."""
    marks: dict[str, list[Mark]] = defaultdict(list)
    for fact in (*package.immutable, *package.facts):
        if fact.criticality.protected:
            marks[fact.source_refs[0]].append((fact.spans[0], "protected", f"protected, {fact.criticality}"))
        else:
            marks[fact.source_refs[0]].append((fact.spans[0], "kept", "relevant" if fact.score else "gives context"))
    for fact in (side for sides in package.conflicts for side in sides):
        marks[fact.source_refs[0]].append((fact.spans[0], "conflict", "in a conflict"))
    for name, spans in package._outbid.items():
        marks[name] += [(span, "dropped", "no room") for span in spans]
    reasons = {omission.id: omission.reason for omission in package.expandable}
    explained = []
    for source in package._original.sources:
        reason = reasons.get(source.id, "the same as another source")
        reason = "less relevant" if source.id in marks else reason
        explained.append((source.id, stretches(source.text, marks.get(source.id, ()), reason)))
    return package._engine.tokenizer, explained


def stretches(text: str, marks: Iterable[Mark], otherwise: str) -> list[Stretch]:
    """All of a text, in order. What no mark covers was dropped for the reason given; like neighbours are joined."""
    runs: list[tuple[int, Fate, str]] = []
    at = 0

    def add(start: int, fate: Fate, reason: str) -> None:
        if not runs or runs[-1][1:] != (fate, reason):
            runs.append((start if runs else 0, fate, reason))

    for (start, end), fate, reason in sorted(marks, key=lambda mark: mark[0][0]):
        if end > at:
            if text[at:start].strip():
                add(start - len(text[at:start].lstrip()), "dropped", otherwise)
            add(max(start, at), fate, reason)
            at = end
    if text[at:].strip():
        add(len(text) - len(text[at:].lstrip()), "dropped", otherwise)
    ends = [*(start for start, _, _ in runs[1:]), len(text)]
    return [Stretch(text[start:end], fate, reason) for (start, fate, reason), end in zip(runs, ends, strict=False)]
