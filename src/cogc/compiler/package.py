"""What a compile returns, and what became of each stretch of each source."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from typing import Any, Literal, NamedTuple

import msgspec

from cogc.compiler.expand import expand_original
from cogc.compiler.gate import Fidelity
from cogc.compiler.handles import Original
from cogc.compiler.package_data import Contents, PackageData, Receipt
from cogc.compiler.packet import packet_of
from cogc.compiler.plugins import Engine
from cogc.text.sentences import Span
from cogc.text.strings import dump_json, load_json
from cogc.text.tokens import Tokenizer

Fate = Literal["protected", "kept", "conflict", "dropped"]
Mark = tuple[Span, Fate, str]


class Package(Contents, frozen=True, kw_only=True, dict=True):
    """What `compile` returns: context within a budget, and the proof of what survived.

    Attributes:
        text: What the model should read.
        fits: Whether the text is within the budget.
        goal: The request's goal.
        task: The request's task.
        target_profile: The profile that it was made for.
        immutable: The facts of class C0.
        facts: The other facts that are shown.
        conflicts: Groups of facts that disagree. They are not repeated in `facts`.
        procedure: The procedure that matched the task, if one did.
        next_action: The first step to take.
        success_conditions: When the work is done.
        stop_conditions: When the model must stop and ask.
        handle: The name of all the sources together. None if nothing was left out.
        expandable: Each source that is not shown whole, with its `id`, its `handle` and the `reason`.
        source_map: From each fact's id to the ids of its sources.
        receipt: The counts.
        fidelity: What the gate found.
    """

    fidelity: Fidelity
    _original: Original
    _engine: Engine
    # Every text of the request, and the fields of the receipt that do not depend on their tokens.
    _inputs: tuple[str, ...]
    _figures: dict[str, Any]

    @cached_property
    def _input_tokens(self) -> int:
        return sum(map(self._engine.tokenizer.count, self._inputs))

    @property
    def receipt(self) -> Receipt:
        """The sources' tokens are counted when the receipt is first read, since that is slow and seldom needed."""
        before = self._input_tokens
        ratio = round(self._figures["compiled_token_estimate"] / before, 4) if before else 1.0
        return Receipt(**self._figures, source_token_estimate=before, compression_ratio=ratio)

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the caller should know, such as a mistyped key or why the package does not fit."""
        return self.fidelity.warnings

    def to_dict(self) -> dict[str, Any]:
        """The package as JSON data, in the form that `cogc schema package` describes."""
        fields = {name: getattr(self, name) for name in PackageData.__struct_fields__}
        return _json_data(fields)

    def to_packet(self) -> dict[str, Any]:
        """The package for another agent, as JSON data. `compile_request` accepts it."""
        return _json_data(packet_of(self, self._original.sources))

    def expand(self, handle: str, *, lines: str | None = None, query: str = "", budget: int | None = None) -> str:
        """The exact text behind a handle, with no need of a store. The errors are those of `cogc.expand`.

        Args:
            handle: A handle from this package, or a source's id.
            lines: A range such as `10-40`, counted from 1.
            query: Words to search for. Only the parts that match best are returned.
            budget: The most tokens to return. A longer text comes in pages, each with the handle of the next.
        """
        if any(source.id == handle for source in self._original.sources):
            handle = f"{self.handle or self._original.digest}/{handle}"
        return expand_original(self._original, handle, self._engine, lines=lines, query=query, budget=budget)

    def __repr__(self) -> str:
        return f"<Package of {self._figures['compiled_token_estimate']} tokens, fits={self.fits}>"


def _json_data(value: object) -> dict[str, Any]:
    """The value as it would come back from JSON, which has no tuples."""
    return dict(load_json(dump_json(msgspec.to_builtins(value, enc_hook=str))))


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
    reasons = {omission.id: omission.reason for omission in package.expandable}
    explained = []
    for source in package._original.sources:
        reason = reasons.get(source.id, "the same as another source")
        reason = "less relevant" if source.id in marks else reason
        explained.append((source.id, stretches(source.text, marks.get(source.id, ()), reason)))
    return package._engine.tokenizer, explained


def stretches(text: str, marks: Iterable[Mark], otherwise: str) -> list[Stretch]:
    """Split a text into stretches, one for each run of a fate. Unmarked text is dropped, for the reason `otherwise`."""
    parts, at = [], 0
    for (start, end), fate, reason in sorted(marks, key=lambda mark: mark[0][0]):
        if end > at:
            if text[at:start].strip():
                parts.append(Stretch(text[at:start], "dropped", otherwise))
                at = start
            parts.append(Stretch(text[at:end], fate, reason))
            at = end
    if rest := text[at:]:
        parts.append(
            Stretch(rest, "dropped", otherwise) if rest.strip() or not parts else parts[-1]._replace(text=rest)
        )
    alike = groupby(parts, key=lambda part: (part.fate, part.reason))
    return [Stretch("".join(part.text for part in run), *key) for key, run in alike]
