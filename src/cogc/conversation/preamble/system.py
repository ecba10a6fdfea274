"""Shortening the system text, as a last resort.

Whole blocks are kept or left out. Examples go first, then the passages on tools that are not declared, then the rest
by score. The user's own instructions go last. Each text keeps its first block if that is short, and marks its gaps.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from cogc.compiler.handles import Original
from cogc.compiler.pack import Kept, Section, Share, cut_oversized, pack
from cogc.compiler.plugins import Engine
from cogc.compiler.sections import score_per_token
from cogc.conversation.history.messages import left_out_note
from cogc.conversation.history.tools import Toolbox
from cogc.conversation.preamble.levels import tool_names
from cogc.conversation.preamble.preamble import Passage
from cogc.language.statements import binding
from cogc.readers.markdown import ITEM_MARK, outline
from cogc.readers.units import Reading, Unit
from cogc.text.sentences import Span, sentences
from cogc.text.words import words


class Weights(NamedTuple):
    """A block's score per character."""

    example: float = 0.001
    on_absent_tool: float = 0.01
    # A part of a block that is too large to send, which seldom makes sense alone.
    piece: float = 0.1
    ordinary: float = 1
    # The bonus for a block that says what must or must not be done.
    rule: float = 1
    # The bonus for coming early, since people put what matters most first. It falls to 0 at the text's end.
    first: float = 1.5
    # The bonus for the block that best matches the task. Other blocks get a share of it.
    best_match: float = 1


_WEIGHTS = Weights()
# The share of the budget that goes first to the user's instructions. The rest lets the working folder stay too.
INSTRUCTIONS_SHARE = 0.85
# Of the budget left after the instructions, this share goes first to blocks with a full path, which no model can guess.
_PATHS_SHARE = 0.4
# A text of up to this many characters stays whole. A line longer than this is never taken for a label.
_SHORT = 400
# The characters with which clients decorate a label.
_FRAME = '-=:"`>/ '
_EXAMPLE_TAG = re.compile(r"<(/?)([\w-]{0,20}example[\w-]{0,20})>", re.IGNORECASE)
_FULL_PATH = re.compile(r"(?:: |>)`?(?:/\w|[A-Z]:\\)")


@dataclass(frozen=True)
class Cut:
    """What `shorten_texts` returns."""

    # The texts that changed, by their place among the passages.
    texts: dict[int, str]
    has_all_instructions: bool


def instructions_in(passage: Passage, tools: Toolbox) -> list[Span]:
    """Where a text holds the user's own instructions.

    In system text they start at a label that names a file of instructions or of Markdown, such as "From: AGENTS.md".
    They stop at a label that ends in the same words, such as "End of From: AGENTS.md", or else at the text's end.
    """
    if passage.kind != "system":
        return [(0, len(passage.text))] if passage.kind == "instructions" else []
    spans, start, opener, at = [], 0, "", 0
    for line in passage.text.splitlines(keepends=True):
        label = line.strip().strip(_FRAME)
        if not opener and _names_instructions(line.strip(), tools):
            start, opener = at, label
        elif opener and label.endswith(f" {opener}"):
            spans.append((start, at + len(line)))
            opener = ""
        at += len(line)
    return [*spans, (start, at)] if opener else spans


def _names_instructions(line: str, tools: Toolbox) -> bool:
    """Whether a line is a label for a file or a folder of instructions, and not a sentence or an item about one."""
    if len(line) > _SHORT or ITEM_MARK.match(line) or line.endswith("."):
        return False
    label = line.rstrip(_FRAME)
    return label.endswith((".md", ".mdc")) or bool(tools.instructions_file(label))


def shorten_texts(
    passages: Sequence[Passage],
    budget: int,
    engine: Engine,
    tools: Toolbox,
    *,
    task: str,
    absent: Collection[str],
) -> Cut:
    """The passages that the user did not type, within a budget. `absent` names the tools that are not declared."""
    sections = {
        number: _Text(passage, instructions_in(passage, tools), absent, budget, engine)
        for number, passage in enumerate(passages)
        if passage.kind != "typed"
    }
    blocks = [(section, index) for section in sections.values() for index in range(len(section.scores))]
    texts_shown = [section.show(index) for section, index in blocks]
    with_paths = []
    for (section, index), text, match in zip(blocks, texts_shown, engine.ranker.rank(task, texts_shown), strict=True):
        if (weight := section.scores[index]) >= _WEIGHTS.piece:
            weight += _WEIGHTS.best_match * match
            if _FULL_PATH.search(text):
                with_paths.append((section, index))
        section.scores[index] = weight * len(text)
    own = [(section, index) for section in sections.values() for index in section.instructions]
    shares = [
        Share(sorted(own, key=score_per_token, reverse=True), INSTRUCTIONS_SHARE),
        Share(sorted(with_paths, key=lambda block: len(block[0].show(block[1]))), _PATHS_SHARE),
    ]
    layout = _Layout(list(sections.values()))
    kept = pack(layout.sections, layout, budget, engine.tokenizer, shares=shares).kept
    texts = {number: each.render(kept.get(each, ())) for number, each in sections.items()}
    changed = {number: text for number, text in texts.items() if text != passages[number].text}
    return Cut(changed, all(each.has_instructions(kept.get(each, ())) for each in layout.sections))


class _Text(Section):
    """One passage, with a unit for each block."""

    def __init__(
        self, passage: Passage, instructions: Sequence[Span], absent: Collection[str], budget: int, engine: Engine
    ) -> None:
        text = passage.text
        reading = Reading(text, _units(text, instructions, absent))
        # `cut_oversized` adds the pieces of large blocks to the units, after this many whole blocks.
        self._blocks = len(reading.units)
        cut_oversized(reading, budget, engine.tokenizer)
        weights = [unit.weight for unit in reading.units[: self._blocks]]
        for piece in reading.units[self._blocks :]:
            # The piece that opens the text keeps its block's weight, since it says who the model is.
            is_opening = piece.start == reading.units[0].start
            weights.append(piece.weight if is_opening else min(piece.weight, _WEIGHTS.piece))
        super().__init__(reading, weights)
        self.passage, self._engine = passage, engine
        self.instructions = [n for n, unit in enumerate(reading.units) if _is_within(unit.start, instructions)]
        self.required = [
            n for n, unit in enumerate(reading.units) if len(text) <= _SHORT or (not n and unit.end <= _SHORT)
        ]

    @cached_property
    def _handle(self) -> str:
        return self._engine.keep(Original.of(self.passage.text, "the client's system text"))

    def has_instructions(self, kept: Collection[int]) -> bool:
        return set(kept).issuperset(index for index in self.instructions if index < self._blocks)

    def render(self, kept: Collection[int]) -> str:
        text = self.passage.text
        if set(kept).issuperset(range(self._blocks)):
            return text
        lines = [self.reading.render(kept, self._handle, terse=True)]
        # What follows a tag that is left open would seem to be inside it.
        if (closing := text.rstrip().rpartition("\n")[2]).startswith("</") and not lines[0].rstrip().endswith(closing):
            lines.append(closing if f"<{closing[2:-1]}" in lines[0] else "")
        if not self.has_instructions(kept):
            lines.append(left_out_note("the user's instructions", [max(0, self.passage.message)]))
        return "\n".join([*filter(None, lines), f"[cogc: shortened to fit the window; expand {self._handle}]"])


@dataclass(frozen=True)
class _Layout:
    sections: list[_Text]
    gap_cost: int = 3

    def render(self, kept: Kept) -> str:
        return "\n".join(each.render(kept.get(each, ())) for each in self.sections)


def _units(text: str, instructions: Sequence[Span], absent: Collection[str]) -> list[Unit]:
    """The blocks in order, each of which needs its heading or lead-in. A tagged example is one block."""
    examples = [span for span in _examples(text) if not _is_within(span[0], instructions)]
    edges = sorted({0, len(text), *(edge for span in (*examples, *instructions) for edge in span)})
    units: list[Unit] = []
    for start, end in pairwise(edges):
        if (start, end) in examples:
            units.append(Unit(start, end, _WEIGHTS.example))
            continue
        first, is_users = len(units), _is_within(start, instructions)
        blocks = outline(text[start:end])
        parents = {block.parent for block in blocks}
        topics: list[float] = []
        for number, block in enumerate(blocks):
            said = text[start + block.start : start + block.end]
            weight = _weight(said, () if is_users else absent)
            is_title = number in parents and block.kind != "item"
            if is_title and not is_users and "exampl" in " ".join(words(said)[:3]):
                weight = _WEIGHTS.example
            if block.parent is not None and topics[block.parent] < _WEIGHTS.ordinary:
                weight = min(weight, topics[block.parent])
            topics.append(weight)
            if weight >= _WEIGHTS.ordinary:
                weight += _WEIGHTS.first * (1 - (start + block.start) / len(text))
            # A heading is sent only for what stands under it.
            is_frame = block.kind in ("heading", "rule") or (is_title and said.rstrip().endswith(":"))
            needs = () if block.parent is None else (first + block.parent,)
            units.append(Unit(start + block.start, start + block.end, 0 if is_frame else weight, needs))
    return units


def _examples(text: str) -> list[Span]:
    """The outermost pairs of example tags. A tag that is never closed, as in "git clone <example-url>", opens none."""
    spans, opened = list[Span](), dict[str, int]()
    for tag in _EXAMPLE_TAG.finditer(text):
        if not tag[1]:
            opened[tag[2].lower()] = tag.start()
        elif (start := opened.pop(tag[2].lower(), None)) is not None:
            while spans and spans[-1][1] > start:
                start = min(start, spans.pop()[0])
            spans.append((start, tag.end()))
    return spans


def _weight(block: str, absent: Collection[str]) -> float:
    if not tool_names(block).isdisjoint(absent):
        return _WEIGHTS.on_absent_tool
    weight = _WEIGHTS.ordinary
    if any(binding(block[start:end].lstrip("-* ")) for start, end in sentences(block)):
        weight += _WEIGHTS.rule
    return weight


def _is_within(offset: int, spans: Sequence[Span]) -> bool:
    return any(start <= offset < end for start, end in spans)
