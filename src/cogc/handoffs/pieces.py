"""From items to what the selector chooses among: an item's own words, and each sentence of its details."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cogc.handoffs.cues import is_failure, is_result
from cogc.handoffs.items import NOTES, WHOLE, ReportItem
from cogc.handoffs.outline import whole_sentences
from cogc.handoffs.report import StageReport
from cogc.handoffs.shapes import detail_text, is_taken, shaped
from cogc.handoffs.stages import Field
from cogc.text.values import exact_values
from cogc.text.words import words

# Writers put what matters first, so worth falls with the place in a section, or among an item's details.
_LATER_ITEM, _LATER_DETAIL = 0.12, 0.2
# A field that is one text is a headline: it is worth much, and more of it is worth little.
_LATER_TEXT = 1.0
# A detail of something already shown is worth a little less than a new item.
_DETAIL = 0.85
# Names, numbers and paths are what the next stage cannot guess.
_EXACT_VALUE, _MOST_VALUES = 0.15, 4
# What went wrong matters more than what went as planned.
_FAILURE = 1.0
# A label of up to this many words is worth nothing without what follows it.
_LONGEST_LABEL = 6
# A sentence needs those before it in its block, so later ones would never be reached.
_MOST_SENTENCES = 12
_UNCUT = ("row", "quoted_code")
# Fields of these shapes hold one value, so a second is a conflict, not more content.
SINGLE = ("command", "percent")


@dataclass(frozen=True)
class Piece:
    text: str
    # What a token of it is worth.
    rate: float
    needs: tuple[int, ...]
    required: bool
    # Whether it goes on from the piece before, in the same block.
    continues: bool = False


@dataclass(eq=False)
class PayloadEntry:
    """An item, ready to be shown. `pieces` are indices: its own, then its details'."""

    item: ReportItem
    value: Any
    handle: str
    pieces: list[int] = field(default_factory=list)
    # Whether some of it is not on offer at all, as code is not.
    partial: bool = False


class Offer:
    """Everything that could go into one payload."""

    def __init__(self, fields: Mapping[str, Field], fullest: Mapping[str, str]) -> None:
        self.fields = fields
        self.fullest = fullest
        self.entries: list[PayloadEntry] = []
        self.pieces: list[Piece] = []
        self._said: dict[tuple[str, ...], tuple[str, bool]] = {}

    def add_report(self, items: Sequence[ReportItem], report: StageReport) -> None:
        places: Counter[tuple[str, str]] = Counter()
        for item in self._new(items, report.name):
            spec = self.fields[item.field]
            where = (item.field, item.section)
            later = _LATER_TEXT if spec.shape == "text" and not is_result(item.text) else _LATER_ITEM
            self._add(item, spec, report, spec.worth / (1 + later * places[where]))
            places[where] += 1

    def _new(self, items: Sequence[ReportItem], name: str) -> list[ReportItem]:
        """The items that say something not yet said. Of two that say the same, a required one is preferred."""
        new = set()
        for item in sorted(items, key=lambda item: not item.required):
            shape = self.fields[item.field].shape
            key = _key(item, shape)
            report, was_required = self._said.get(key, ("", False))
            # One plan may well have "Run the tests" as a step of every task.
            is_repeat = report and (report != name or shape != "tasks") and was_required >= item.required
            if not is_repeat:
                self._said[key] = (name, item.required)
                new.add(item)
        return [item for item in items if item in new]

    def _add(self, item: ReportItem, spec: Field, report: StageReport, rate: float) -> None:
        node = item.node
        handle = report.handle(node)
        opening, rest = item.text or f"[code: {handle}]", list[str]()
        if (
            not item.required
            and item.text
            and node.kind not in _UNCUT
            and spec.shape in ("list", "sections", "text", "issues")
        ):
            opening, *rest = whole_sentences(item.text)
        entry = PayloadEntry(item, shaped(item, opening, spec.shape), handle)
        # A task's handle also serves its steps.
        entry.partial = (
            node.kind == "heading" and spec.shape == "tasks" and len(list(node.walk())) > 1 + len(item.details)
        )
        for key in ("file", "path") if isinstance(entry.value, dict) else ():
            if entry.value.get(key) in self.fullest:
                entry.value[key] = self.fullest[entry.value[key]]
        self.entries.append(entry)
        head = self._piece(entry, Piece(opening, rate * _richness(opening), (), item.required))
        self._run(entry, rest, head, rate, continues=True)
        whole = item.required and spec.shape in WHOLE
        # An item that ends in a colon is not finished without its list.
        whole |= item.required and node.kind == "item" and item.text.endswith(":")
        last: dict[int | None, int] = {None: head}
        for number, (detail, under) in enumerate(item.details):
            last[number] = last[under]
            if detail.kind == "code" and spec.shape == "tasks":
                entry.partial = True
            elif detail.kind == "code":
                self._piece(entry, Piece(f"[code: {report.handle(detail)}]", rate, (last[under],), whole))
            elif not is_taken(detail, entry.value):
                detail_rate = rate * _DETAIL / (1 + _LATER_DETAIL * number)
                text = detail_text(detail) if isinstance(entry.value, dict) else detail.text
                parts = [text] if whole or detail.kind in _UNCUT else whole_sentences(text)
                last[number] = self._run(entry, parts, last[under], detail_rate, required=whole)

    def _run(
        self,
        entry: PayloadEntry,
        parts: list[str],
        need: int,
        rate: float,
        *,
        continues: bool = False,
        required: bool = False,
    ) -> int:
        """Offer the sentences of one block, each needing the one before. Returns the last."""
        entry.partial |= len(parts) > _MOST_SENTENCES
        for number, text in enumerate(parts[:_MOST_SENTENCES]):
            worth = rate * _richness(text) * _DETAIL ** (number + continues)
            need = self._piece(entry, Piece(text, worth, (need,), required, continues or number > 0))
        return need

    def _piece(self, entry: PayloadEntry, piece: Piece) -> int:
        entry.pieces.append(len(self.pieces))
        self.pieces.append(piece)
        return entry.pieces[-1]


def _key(item: ReportItem, shape: str) -> tuple[str, ...]:
    if shape in SINGLE or not item.text:
        return (item.field, item.text or str(item.node.first))
    said = " ".join([item.text, *(node.text for node, _ in item.details)])
    # "id: string" under two endpoints is two facts.
    scope = item.section if shape == "sections" and item.field != NOTES else ""
    return (scope, str(item.node.done), *words(said), *exact_values(said), *(c for c in said if c in "<>=!≤≥✅❌✓✗"))


def _richness(text: str) -> float:
    if text.endswith(":") and len(text.split()) <= _LONGEST_LABEL:
        return 0
    return 1 + _EXACT_VALUE * min(_MOST_VALUES, len(exact_values(text))) + _FAILURE * is_failure(text)
