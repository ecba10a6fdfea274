"""Renders a package: the chosen excerpts, inside a frame of headings and instructions for the target model."""

import copy
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import msgspec

from cogc.compiler.pack import Kept
from cogc.compiler.plugins import Engine
from cogc.compiler.profiles import Profile
from cogc.compiler.request import Procedure, Request, matching_procedure
from cogc.compiler.sections import ConflictSection, DocumentSection, NoteSection, Place, Scores, and_more, shown_whole
from cogc.compiler.sources import BINDING_KINDS, Criticality, Document, plain
from cogc.readers.code.blocks import CodeReading
from cogc.readers.groups import nameable
from cogc.readers.units import Reading
from cogc.text.markers import BLANKS, GAP, LINE_ENDS, PACKAGE_HEADINGS, QUOTE, quote
from cogc.text.strings import counted

STATE, CONSTRAINTS, FACTS, PROCEDURE = "CURRENT STATE", "HARD CONSTRAINTS", "RELEVANT FACTS", "PROCEDURE"
EVIDENCE, CONFLICTS, NEXT, SUCCESS, STOP = "EVIDENCE", "CONFLICTS", "NEXT ACTION", "SUCCESS", "STOP / ESCALATE"
_SECTION_OF_KIND = {
    **dict.fromkeys(("current_state", "tool_state"), STATE),
    **dict.fromkeys(("procedure", "workflow"), PROCEDURE),
    **dict.fromkeys(("evidence", "receipt", "identifier"), EVIDENCE),
    "success_condition": SUCCESS,
    "stop_condition": STOP,
}
_LABEL = re.compile(rf"(?<=[{LINE_ENDS}])(?=[*_{BLANKS}]*+\[([^\],{LINE_ENDS}]++))")
_LABEL_END = re.compile(r"[\],]")
# The task is repeated at the end only if that takes at most this share of the budget. A short package has no need.
_RESTATED_SHARE = 0.02
# From the first budget up, the closing line counts the omitted sources. From the second, it also explains handles.
_BUDGET_TO_COUNT, _BUDGET_TO_EXPLAIN = 320, 800
# One further file is listed for each so many tokens of the budget. Its line takes about 20.
_TOKENS_A_FURTHER_FILE = 350
# Sources of more characters than this are too much for a model to expand all at once.
_LARGE = 32_000
# Of the other sources that say the same as a sentence, this many are named.
_MOST_NAMED = 3
_UNSETTLED = "These sources disagree. Say so; do not guess."

# A section's heading, and some text that goes under it.
Block = tuple[str, str]


@dataclass(frozen=True)
class Frame:
    """All that a package says beside its sources' text."""

    request: Request
    profile: Profile
    procedure: Procedure | None = None
    # Whether to end with `restatement()`: the profile asks for one, and it fits its share of the budget. If not, the
    # task is moved to the end for a model of low `instruction_depth`.
    restates: bool = False

    @property
    def next_action(self) -> str:
        if not self.request.next_action and self.procedure and self.profile.open_ended_reasoning == "low":
            return self.procedure.steps[0]
        return self.request.next_action

    def render(self, blocks: Iterable[Block], expandable: str = "") -> str:
        request = self.request
        sections: dict[str, list[str]] = {heading: [] for heading in PACKAGE_HEADINGS}
        own = [("GOAL", request.goal), ("TASK", request.task), (PROCEDURE, self._steps()), (NEXT, self.next_action)]
        own += [(SUCCESS, _bullets(request.success_conditions)), (STOP, _bullets(request.stop_conditions))]
        for heading, text in (*own, *blocks, ("EXPANDABLE", expandable)):
            if text.strip():
                sections[heading].append(text)
        if sections[CONFLICTS] and self.profile.ambiguity_tolerance == "low":
            sections[CONFLICTS].insert(0, _UNSETTLED)
        shown = ["\n".join([heading, *parts]) for heading, parts in sections.items() if parts]
        if len(shown) > 1 + bool(request.goal):
            if self.restates:
                shown.append(self.restatement())
            elif sections["TASK"] and self.profile.instruction_depth == "low":
                shown.append(shown.pop(len(sections["GOAL"])))
        return "\n\n".join(shown)

    def restatement(self) -> str:
        """The success conditions and task that a weak model is told again at the end, where it attends best."""
        request, parts = self.request, []
        if request.success_conditions and self.profile.schema_adherence == "low":
            parts.append(f"{SUCCESS}\n{_bullets(request.success_conditions)}")
        if request.task and self.profile.instruction_depth == "low":
            parts.append(f"TASK\n{request.task}")
        return "\n\n".join(parts)

    def _steps(self) -> str:
        if not (procedure := self.procedure):
            return ""
        head = f"[{procedure.id}] {procedure.title}".rstrip()
        if self.profile.instruction_depth == "high":
            return f"{head}\n{' → '.join(procedure.steps)}"
        return "\n".join([head, *(f"{number}. {step}" for number, step in enumerate(procedure.steps, 1))])


class SearchLayout:
    """What a search of several sources found: notes, labelled excerpts, the next files and how to read on."""

    # A gap marker in prose takes one token. It is charged two, to favour consecutive sentences, which read better.
    gap_cost = 2
    # Whether a gap in prose is shown without its range.
    is_terse = False
    _names_others = False

    def __init__(self, handle: str, ids: Iterable[str], scores: Scores) -> None:
        self.handle, self.scores = handle, scores
        # Each id up to its first "]" or ",", trimmed and case-folded, for finding lines that imitate a label.
        self._labels = {_LABEL_END.split(name, 1)[0].strip().casefold() for name in ids}
        # Packing renders the same excerpts many times.
        self._excerpts: dict[tuple[DocumentSection, tuple[int, ...]], str] = {}

    def render(self, kept: Kept) -> str:
        notes = [each.show(0) for each in kept if isinstance(each, NoteSection)]
        excerpts = [self._excerpt(each, units) for each, units in kept.items() if isinstance(each, DocumentSection)]
        further = self._further_files(kept, len(excerpts))
        return "\n".join([*notes, *excerpts, *further, f"[cogc: expand {self.handle}/ID:A-B for lines]"])

    def _excerpt(self, section: DocumentSection, kept: Sequence[int]) -> str:
        """The reader's rendering of some units, under their document's label."""
        if (key := (section, tuple(kept))) not in self._excerpts:
            reading = _with_other_sources(section) if self._names_others else section.reading
            handle = f"{self.handle}/{section.document.id}"
            body = reading.render(kept, handle, terse=self.is_terse and reading.flowing).rstrip("\r\n")
            if isinstance(reading, CodeReading) and not body.startswith("[… "):
                # The first line of code keeps its place at the margin.
                body = f"\n{body}"
            self._excerpts[key] = section.label + ("" if body.startswith("\n") else " ") + self._quote_labels(body)
        return self._excerpts[key]

    def _quote_labels(self, text: str) -> str:
        """The text, with a prefix on each line that opens like a source's label."""
        if "[" not in text:
            return text
        return _LABEL.sub(lambda line: QUOTE if line[1].strip().casefold() in self._labels else "", text)

    def _further_files(self, kept: Kept, most: int) -> list[str]:
        """The lines that list the best files that are not shown."""
        shown = {each.document.id for each in kept if isinstance(each, DocumentSection)}
        further = self.scores.further
        names = islice((name for name in further if name not in shown and nameable(name)), most)
        lines = [f"[… {name}: {further[name]}]" if further[name] else f"[… {name}]" for name in names]
        return ["Further files, best first:", *lines] if lines else []


class PackageLayout(SearchLayout):
    """The frame and the protected text, with the chosen excerpts and a line that says how to get the rest.

    The frame has a matching procedure and a restated task, as far as they fit beside the protected text.
    """

    is_terse = True

    def __init__(
        self, request: Request, documents: Sequence[Document], handle: str, budget: int, engine: Engine
    ) -> None:
        ids = [*(each.id for each in request.sources), *(each.id for each in request.procedures)]
        super().__init__(handle, ids, Scores([]))
        self.documents, self.budget, count = documents, budget, engine.tokenizer.count
        self._is_large = sum(len(each.text) for each in documents) > _LARGE
        self._protected = self._protected_blocks(labelled=True)
        bare = Frame(request, engine.profile)
        guided = replace(bare, procedure=matching_procedure(request.procedures, request.task, request.goal))
        restated = replace(guided, restates=0 < count(guided.restatement()) <= _RESTATED_SHARE * budget)
        closing = self._expandable_line(len(documents))
        for frame in (restated, guided, bare):
            # `free` is the tokens that are left for excerpts.
            self.frame, self.free = frame, budget - count(frame.render(self._protected, closing))
            if self.free >= 0:
                break

    def render(self, kept: Kept) -> str:
        facts = "OUTLINE OF THE SOURCES" if self.scores.is_overview else FACTS
        blocks = [*self._protected, *((facts, each.show(0)) for each in kept if isinstance(each, NoteSection))]
        for each, units in kept.items():
            if isinstance(each, DocumentSection):
                blocks.append((_heading_of(each.document, facts), self._excerpt(each, units)))
            elif isinstance(each, ConflictSection):
                blocks.append((CONFLICTS, each.show(0)))
        shown = shown_whole(self.documents, kept)
        if not (absent := len(self.documents) - len(shown)) and all(shown.values()):
            return self.frame.render(blocks)
        further = self._further_files(kept, max(0, self.free) // _TOKENS_A_FURTHER_FILE)
        return self.frame.render(blocks, "\n".join([*further, self._expandable_line(absent)]))

    def with_other_sources(self, kept: Kept) -> str:
        """A fuller text, in which a sentence that several sources have names them all."""
        fuller = copy.copy(self)
        fuller._names_others, fuller._excerpts = True, {}
        return fuller.render(kept)

    def leaner_texts(self) -> dict[str, str]:
        """Shorter texts for when the protected text nearly fills the budget. Each key names what its text omits."""
        return {
            "the line with the handle": self.frame.render(self._protected),
            "source labels or a handle": self.frame.render(self._protected_blocks(labelled=False)),
        }

    def conflict(self, sides: Sequence[Place]) -> str:
        return "\n".join(self._excerpt(section, section.with_needs([index])) for section, index in sides)

    def _expandable_line(self, absent: int) -> str:
        """The closing line, which says how to get what was omitted. For large sources it suggests a query or range."""
        handle, what = self.handle, counted(absent, "more source") if absent else "the gaps"
        explains = self.budget >= _BUDGET_TO_EXPLAIN
        if self._is_large:
            lines = f", or {handle}/ID:A-B for lines" if explains or self.scores.further else ""
            return f"[cogc: expand {handle} with a query for {what}{lines}]"
        if self.budget < _BUDGET_TO_COUNT:
            return f"[cogc: expand {handle}]"
        how = f"; {handle}/ID for one source, {handle}/ID:A-B for lines" if explains else ""
        return f"[cogc: expand {handle} for {what}{how}]"

    def _protected_blocks(self, *, labelled: bool) -> list[Block]:
        blocks = []
        for document in (each for each in self.documents if each.level.protected or each.rules):
            prefix = f"{document.label} " if labelled else ""
            heading = CONSTRAINTS if document.rules else _heading_of(document, FACTS)
            text = _rules(document) if document.rules else document.text
            # After a label, the text's first line no longer opens a line.
            lines = f"-{text}" if prefix else f"\n{text}"
            if not quote(lines) == lines == self._quote_labels(lines):
                # A line looks like a heading, marker or label. Protected text must not change, so it is fenced.
                fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
                text = f"quoted in full:\n{fence}\n{text}\n{fence}"
            blocks.append((heading, prefix + text))
        return blocks


def _with_other_sources(section: DocumentSection) -> Reading:
    """A section's reading, in which each unit also names the sources whose near duplicates were merged into it."""
    if not section.also_in:
        return section.reading
    reading = copy.copy(section.reading)
    reading.units = list(reading.units)
    for index, ids in section.also_in.items():
        others = [name for name in dict.fromkeys(ids) if name not in section.document.ids]
        if named := list(filter(nameable, others[:_MOST_NAMED])):
            shown = f"{section.show(index)} [cogc: also in {and_more(named, len(others))}]"
            reading.units[index] = msgspec.structs.replace(reading.units[index], shown=shown)
    return reading


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items if item.strip())


def _heading_of(document: Document, otherwise: str) -> str:
    kind = plain(document.source.kind)
    if kind in _SECTION_OF_KIND:
        return _SECTION_OF_KIND[kind]
    binds = kind in BINDING_KINDS or document.source.trusted
    return CONSTRAINTS if document.level is Criticality.C0 or (binds and document.level.protected) else otherwise


def _rules(document: Document) -> str:
    text, parts, at = document.text, [], 0
    for start, end in document.rules:
        parts += [f" {GAP} " if text[at:start].strip() else text[at:start], text[start:end]]
        at = end
    return "".join([*parts, f" {GAP}" if text[at:].strip() else ""]).strip()
