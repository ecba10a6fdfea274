"""A task against a repository: first each file is ranked from the index, then each block of the best files.

Files that are not code are read by their own readers, and scored on the same scale.
"""

import bisect
from collections.abc import Iterator, Sequence
from itertools import groupby

from cogc.compiler import relevance
from cogc.compiler.classify import Document
from cogc.compiler.pack import Share, cut_oversized
from cogc.compiler.plugins import Engine
from cogc.compiler.repository.blocks import Spot, named_definitions, named_lines, rank_blocks, spots_of
from cogc.compiler.repository.calls import call_chain
from cogc.compiler.repository.clues import find_clues
from cogc.compiler.repository.codebase import Codebase, CodeSection, Symbol
from cogc.compiler.repository.files import rank_files
from cogc.compiler.sections import DocumentSection, Further, Scores, best_first, score_per_token
from cogc.readers.code.recognise import is_program
from cogc.readers.groups import nameable
from cogc.readers.units import Focus

# This many files are parsed, and one more for each so many tokens of the budget.
_FEWEST_PARSED, _TOKENS_A_FILE = 16, 600
# Other files than code are read only if their chance is at least this, and at most this many.
_LEAST_CHANCE, _MOST_OTHERS = 0.005, 8
# Where less than this share of the files is code, the folder is one of documents, which are all read.
_LEAST_CODE = 0.15
# A text that was given beside the code is likely the report itself, so its best part comes before the best code.
_GIVEN = 3.0
# So many of the definitions and lines that a task names come first.
_MOST_NAMED = 3


class _Reserved:
    """The fraction of the budget for each thing that a task names, and for the calls to and from those."""

    named = 0.15
    # A definition of this many tokens is shown whole even if it takes half of a small budget.
    small_definition = 400
    calls = 0.5
    # Where nothing is named, the calls of the best match are followed.
    calls_of_a_match = 0.15


class Search:
    """The ranking of a codebase's files for a task. `scores` goes on to their blocks."""

    def __init__(self, codebase: Codebase, focus: Focus, engine: Engine, *, everything: bool = False) -> None:
        self.codebase, self.focus, self.engine, self.everything = codebase, focus, engine, everything
        files = codebase.files
        self.is_of_code = len(codebase.programs) >= _LEAST_CODE * len(files)
        templates = (each.document.text for each in files if "issue_template" in each.path.lower())
        self.clues = find_clues(focus.query, templates, codebase.repository)
        self.ranking = rank_files(files, self.clues, codebase.repository, any_role=not self.is_of_code)
        # Once the blocks are scored: the path and the definition's name of the best one.
        self.best_name = ""

    @property
    def names_something(self) -> bool:
        """Whether the task has the path of a file, or a name written as code that some file defines."""
        written = {name for name, sure in self.clues.names.items() if sure == 1}
        is_defined = (not written.isdisjoint(each.vocabulary.names) for each in self.codebase.programs)
        return bool(self.ranking.mentions) or any(is_defined)

    def scores(self, documents: Sequence[Document]) -> Scores:
        """The sections of the best files, and of those `documents` that are not files."""
        files, chances, repository = self.codebase.files, self.ranking.chances, self.codebase.repository
        order = sorted(range(len(files)), key=lambda n: (-chances[n], files[n].role != "source"))
        code = [n for n in order if is_program(files[n].path)]
        others = [n for n in order if not is_program(files[n].path)]
        if not self.everything:
            code = [n for n in code if chances[n]][: _FEWEST_PARSED + self.focus.budget // _TOKENS_A_FILE]
            others = [n for n in others[:_MOST_OTHERS] if chances[n] >= _LEAST_CHANCE]
        parsed = {n: self.codebase.section(files[n]) for n in code}
        spots = [spot for n, section in parsed.items() for spot in spots_of(n, section.code, files[n].path, repository)]
        likely = rank_blocks(spots, self.ranking, self.clues, repository, self.engine.ranker)
        best = spots[likely.index(max(likely))] if spots else None
        self.best_name = f"{files[best.file].stem} {best.outer_name} {best.name}" if best else ""
        further = {}
        for number, rated in groupby(zip(spots, likely, strict=True), key=lambda each: each[0].file):
            further[number] = self._score_section(parsed[number], list(rated))
        sections = sorted(parsed, key=lambda n: (self.ranking.roles[n] < 0, -sum(parsed[n].scores)))
        shown: list[DocumentSection] = [parsed[n] for n in sections]

        # A text that is not a file, a file that was named, and each file of a folder of documents are not ranked here.
        ranked = {each.document.source.id for each in self.codebase.programs}
        if self.is_of_code:
            ranked |= {each.document.source.id for each in files if each.path not in repository.named}
        weights = {files[n].document.source.id: chances[n] for n in others}
        weights |= {each.source.id: _GIVEN for each in documents if each.source.id not in ranked}
        weighted = [each for each in documents if each.source.id in weights]
        rest = relevance.score(weighted, self.focus, self.engine, everything=self.everything)
        # The best of them scores as much per token as the best code, times its file's weight.
        scale = _best_rate(shown) / (chances[code[0]] or 1.0) / _best_rate(rest) if code else 1.0
        for each in rest:
            each.scores = [score * scale * weights[each.document.source.id] for score in each.scores]
        shares = self._shares(spots, likely, parsed)
        # The sum of its blocks' chances favours a large file, so the list goes by the files' own.
        return Scores([*shown, *rest], shares, [further[n] for n in code if n in further])

    def _score_section(self, section: CodeSection, rated: Sequence[tuple[Spot, float]]) -> Further:
        """Give a file's units their blocks' chances. Returns the line that stands for the file if it is not shown."""
        code = section.code
        for spot, chance in rated:
            section.scores[spot.block.unit] = chance
        cut_oversized(code, self.focus.budget, self.engine.tokenizer)
        starts = [code.rows.starts[spot.block.first] for spot, _ in rated]
        for piece in code.units[len(section.scores) :]:
            spot, chance = rated[max(0, bisect.bisect(starts, piece.start) - 1)]
            section.scores.append(chance * (piece.end - piece.start) / len(spot.text) / 2)
        return Further(section.document.source.id, tuple(_best_definitions(rated)))

    def _shares(self, spots: Sequence[Spot], likely: Sequence[float], parsed: dict[int, CodeSection]) -> list[Share]:
        """What the task names outright comes first, since many uses of a name can each match better than it does."""
        openings = named_definitions(spots, likely, self.ranking, self.clues, self.codebase.repository)
        symbols = [Symbol.at(parsed[spot.file], spot.block.owner) for spot in openings]
        named = [sorted(each.blocks, key=lambda place: -score_per_token(place)) for each in symbols]
        named += [[(parsed[spot.file], spot.block.unit)] for spot in named_lines(spots, self.ranking, self.clues)]
        fraction = max(_Reserved.named, min(0.5, _Reserved.small_definition / self.focus.budget))
        shares = [Share(places, fraction) for places in named[:_MOST_NAMED]]
        if self.clues.text != self.clues.title or self.everything:
            # A report has clues of its own to the code around a name, whereas a question has only the name.
            return shares
        fraction = _Reserved.calls if symbols else _Reserved.calls_of_a_match
        if not symbols:
            best = sorted(zip(spots, likely, strict=True), key=lambda each: -each[1])[:1]
            symbols = [Symbol.at(parsed[spot.file], spot.block.owner) for spot, _ in best if spot.name]
        chains = [place for each in symbols[:_MOST_NAMED] for place in call_chain(each, self.codebase)]
        return [*shares, Share(chains, fraction)]


def _best_definitions(rated: Sequence[tuple[Spot, float]]) -> Iterator[tuple[str, int, int]]:
    """The name and the lines of a file's two likeliest definitions, or its likeliest lines if it has none."""
    defined = [each for each in rated if nameable(each[0].name)]
    best = sorted(defined or rated, key=lambda each: -each[1])[:2]
    for spot in {spot.block.owner: spot for spot, chance in best if chance >= best[0][1] / 2}.values():
        if defined:
            each = spot.reading.definitions[spot.block.owner]
            yield spot.name, each.first + 1, each.stop
        else:
            yield "lines", spot.block.first + 1, spot.block.stop


def _best_rate(sections: Sequence[DocumentSection]) -> float:
    return max(map(score_per_token, best_first(sections)), default=1.0)
