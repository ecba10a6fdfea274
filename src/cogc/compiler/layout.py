"""The text of a package: its sections, and the frame that suits the target."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from cogc.compiler.classify import Document
from cogc.compiler.pack import Kept
from cogc.compiler.profiles import Profile
from cogc.compiler.request import Procedure, Request
from cogc.compiler.sections import Choice, DocumentSection, Further, NoteSection, Place
from cogc.compiler.sources import BINDING_KINDS, Criticality, plain
from cogc.readers.code.blocks import CodeReading
from cogc.readers.groups import nameable
from cogc.text.markers import BLANKS, GAP, LINE_ENDS, QUOTE, quote
from cogc.text.strings import counted

STATE, CONSTRAINTS, FACTS, PROCEDURE = "CURRENT STATE", "HARD CONSTRAINTS", "RELEVANT FACTS", "PROCEDURE"
EVIDENCE, CONFLICTS, NEXT, SUCCESS, STOP = "EVIDENCE", "CONFLICTS", "NEXT ACTION", "SUCCESS", "STOP / ESCALATE"
OUTLINE = "OUTLINE OF THE SOURCES"
_ORDER = (
    "GOAL",
    "TASK",
    STATE,
    CONSTRAINTS,
    FACTS,
    OUTLINE,
    PROCEDURE,
    EVIDENCE,
    CONFLICTS,
    NEXT,
    SUCCESS,
    STOP,
    "EXPANDABLE",
)
_SECTION_OF_KIND = {
    **dict.fromkeys(("current_state", "tool_state"), STATE),
    **dict.fromkeys(("procedure", "workflow"), PROCEDURE),
    **dict.fromkeys(("evidence", "receipt", "identifier"), EVIDENCE),
    "success_condition": SUCCESS,
    "stop_condition": STOP,
}
_LABEL = re.compile(rf"(?<=[{LINE_ENDS}])(?=[*_{BLANKS}]*+\[([^\],{LINE_ENDS}]++))")
_LABEL_END = re.compile(r"[\],]")
_FURTHER = "Further files, best first:\n"
# Sources of more characters than this are too much for a model to expand all at once.
_LARGE = 32_000
_UNSETTLED = "These sources disagree. Say so; do not guess."

# A section's heading, and some text that goes under it.
Block = tuple[str, str]


@dataclass(frozen=True)
class Frame:
    """All that a package says beside its sources' text."""

    request: Request
    profile: Profile
    procedure: Procedure | None = None
    # Whether the budget allows saying the task twice. If not, a weak reader gets it at the end alone.
    restates: bool = False

    @property
    def next_action(self) -> str:
        if not self.request.next_action and self.procedure and self.profile.open_ended_reasoning == "low":
            return self.procedure.steps[0]
        return self.request.next_action

    def render(self, blocks: Iterable[Block], expandable: str = "") -> str:
        request = self.request
        sections: dict[str, list[str]] = {heading: [] for heading in _ORDER}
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
        """What a weak reader is told again at the end, where it attends best."""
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


class PackageLayout:
    """The frame and the protected text, with the chosen excerpts and a line that says how to get the rest."""

    # A gap in prose is one token. It is charged more, since unbroken runs read better.
    gap_cost = 2

    def __init__(
        self, frame: Frame, documents: Sequence[Document], handle: str, *, is_verbose: bool, is_terse: bool
    ) -> None:
        self.frame, self.documents, self.handle, self.is_verbose = frame, documents, handle, is_verbose
        self.is_terse = is_terse
        self.ids = label_names(frame.request)
        self.protected = protected_blocks(documents, self.ids)
        # The files to list at the end if they are not shown, best first, and how many of them.
        self.further: Sequence[Further] = ()
        self.most_further = 0
        # What stands above the excerpts that have no heading of their own kind.
        self.heading = FACTS
        self._is_large = sum(len(each.text) for each in documents) > _LARGE
        # Packing renders the same excerpts many times.
        self._excerpts: dict[tuple[DocumentSection, tuple[int, ...]], str] = {}

    def render(self, kept: Kept) -> str:
        choice = Choice.of(kept)
        blocks = [(self.heading, each.show(0)) for each in kept if isinstance(each, NoteSection)]
        for each, units in choice.kept.items():
            heading = heading_of(each.document)
            blocks.append((self.heading if heading == FACTS else heading, self._excerpt(each, units)))
        blocks += [(CONFLICTS, self.conflict(sides)) for sides in choice.conflicts]
        absent, partial = choice.count_left_out(self.documents)
        closing = further_files(self.further, choice, self.most_further) + self._expandable_line(absent)
        return self.frame.render([*self.protected, *blocks], closing if absent or partial else "")

    def bare(self, frame: Frame) -> str:
        """The longest that a package with this frame and no excerpt can be."""
        return frame.render(self.protected, self._expandable_line(len(self.documents)))

    def conflict(self, sides: Sequence[Place]) -> str:
        return "\n".join(self._excerpt(section, section.with_needs([index])) for section, index in sides)

    def _expandable_line(self, absent: int) -> str:
        """One line, however many sources are absent. For large sources it offers only what gives a bounded result."""
        handle, what = self.handle, counted(absent, "more source") if absent else "the gaps"
        if self._is_large:
            lines = f", or {handle}/ID:A-B for lines" if self.is_verbose or self.further else ""
            return f"[cogc: expand {handle} with a query for {what}{lines}]"
        if self.is_terse:
            return f"[cogc: expand {handle}]"
        how = f"; {handle}/ID for one source, {handle}/ID:A-B for lines" if self.is_verbose else ""
        return f"[cogc: expand {handle} for {what}{how}]"

    def _excerpt(self, section: DocumentSection, kept: Sequence[int]) -> str:
        if (key := (section, tuple(kept))) not in self._excerpts:
            self._excerpts[key] = labelled_excerpt(section, kept, self.handle, self.ids, terse=section.reading.flowing)
        return self._excerpts[key]


class SearchLayout:
    """What a search of several sources found: notes, excerpts, the next files and how to read on."""

    gap_cost = PackageLayout.gap_cost

    def __init__(self, handle: str, ids: Iterable[str], further: Sequence[Further]) -> None:
        self.handle, self.ids, self.further = handle, _label_openings(ids), further

    def render(self, kept: Kept) -> str:
        choice = Choice.of(kept)
        lines = [each.show(0) for each in kept if isinstance(each, NoteSection)]
        lines += [
            labelled_excerpt(each, units, self.handle, self.ids, terse=False) for each, units in choice.kept.items()
        ]
        further = further_files(self.further, choice, len(choice.kept))
        return "\n".join([*lines, f"{further}[cogc: expand {self.handle}/ID:A-B for lines]"])


def labelled_excerpt(
    section: DocumentSection, kept: Sequence[int], handle: str, ids: Collection[str], *, terse: bool
) -> str:
    reading, document = section.reading, section.document
    body = reading.render(kept, f"{handle}/{document.source.id}", terse=terse).rstrip("\r\n")
    if isinstance(reading, CodeReading) and not body.startswith("[… "):
        # The first line of code keeps its place at the margin.
        body = f"\n{body}"
    return excerpt(document, body, ids)


def further_files(further: Sequence[Further], choice: Choice, most: int) -> str:
    """The list of the best files that are not shown, which ends in a line end unless it is empty."""
    shown = {each.document.source.id for each in choice.kept}
    lines = []
    for each in [each for each in further if each.id not in shown and nameable(each.id)][:most]:
        definitions = ", ".join(f"{name} {first}-{last}" for name, first, last in each.definitions)
        lines.append(f"[… {each.id}: {definitions}]\n")
    return "".join([_FURTHER, *lines]) if lines else ""


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items if item.strip())


def heading_of(document: Document) -> str:
    kind = plain(document.source.kind)
    if kind in _SECTION_OF_KIND:
        return _SECTION_OF_KIND[kind]
    binds = kind in BINDING_KINDS or document.source.trusted
    return CONSTRAINTS if document.level is Criticality.C0 or (binds and document.level.protected) else FACTS


def label_names(request: Request) -> frozenset[str]:
    return _label_openings([*(each.id for each in request.sources), *(each.id for each in request.procedures)])


def _label_openings(ids: Iterable[str]) -> frozenset[str]:
    """How each label opens, as a reader who minds neither case nor spaces would take it."""
    return frozenset(_LABEL_END.split(name, 1)[0].strip().casefold() for name in ids)


def excerpt(document: Document, body: str, ids: Collection[str]) -> str:
    """A reader's rendering under its label. A line of it that opens like another source's label is quoted."""
    space = "" if body.startswith("\n") else " "
    return document.label + space + _quote_labels(body, ids)


def _verbatim(prefix: str, text: str, ids: Collection[str]) -> str:
    """Protected text after its prefix. It may not change, so if a line of it could pass for cogc's, it is fenced."""
    # After a label, the text's first line no longer opens a line.
    lines = f"-{text}" if prefix else f"\n{text}"
    if quote(lines) == lines == _quote_labels(lines, ids):
        return prefix + text
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{prefix}quoted in full:\n{fence}\n{text}\n{fence}"


def protected_blocks(documents: Iterable[Document], ids: Collection[str], *, labelled: bool = True) -> list[Block]:
    blocks = []
    for document in (each for each in documents if each.level.protected or each.rules):
        prefix = f"{document.label} " if labelled else ""
        if document.level.protected:
            blocks.append((heading_of(document), _verbatim(prefix, document.text, ids)))
        else:
            blocks.append((CONSTRAINTS, _verbatim(prefix, _rules(document), ids)))
    return blocks


def _rules(document: Document) -> str:
    text, parts, at = document.text, [], 0
    for start, end in document.rules:
        parts += [f" {GAP} " if text[at:start].strip() else text[at:start], text[start:end]]
        at = end
    return "".join([*parts, f" {GAP}" if text[at:].strip() else ""]).strip()


def _quote_labels(text: str, ids: Collection[str]) -> str:
    if "[" not in text:
        return text
    return _LABEL.sub(lambda line: QUOTE if line[1].strip().casefold() in ids else "", text)
