"""A task against a repository: first each file is ranked from the index, then each block of the best files.

Files that are not code are read by their own readers, and scored on the same scale.
"""

from bisect import bisect
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from cogc.compiler.pack import Share, cut_oversized
from cogc.compiler.plugins import LEXICAL, Engine
from cogc.compiler.relevance.units import score_documents
from cogc.compiler.repository.blocks import Spot, named_definitions, rank_blocks
from cogc.compiler.repository.calls import call_chain
from cogc.compiler.repository.clues import Clues
from cogc.compiler.repository.codebase import Codebase, CodeSection, Symbol
from cogc.compiler.repository.files import rank_files
from cogc.compiler.repository.shape import outline
from cogc.compiler.sections import DocumentSection, Scores, best_first, in_turn, score_per_token
from cogc.compiler.sources import Document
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
# Budget is reserved for this many of the definitions and lines that a task names, and for as many of its files. More
# lines than this are a stack trace, so none of them gets any.
_MOST_NAMED = 3


class _Reserved:
    """The fraction of the budget for each thing that a task names, for its calls, and for a named file's outline."""

    named = 0.15
    # A definition of this many tokens is shown whole even if it takes half of a small budget.
    small_definition = 400
    calls = 0.5
    outline = 0.3
    # Where nothing is named, the calls of the best match are followed.
    calls_of_a_match = 0.15


class Search:
    """The ranking of a codebase's files for a task. `scores` goes on to their blocks."""

    def __init__(self, codebase: Codebase, focus: Focus, engine: Engine) -> None:
        self.codebase, self.focus, self.engine = codebase, focus, engine
        files = codebase.files
        self.is_of_code = len(codebase.programs) >= _LEAST_CODE * len(files)
        templates = (each.document.text for each in files if "issue_template" in each.path.lower())
        self.clues = Clues(focus.query, templates, codebase.repository)
        self.ranking = rank_files(files, self.clues, codebase.repository, any_role=not self.is_of_code)
        # Once the blocks are scored: the path and the definition's name of the best one.
        self.best_name = ""

    @property
    def names_something(self) -> bool:
        """Whether the task has a file's path, a module's name, or a name written as code that some file defines."""
        written = {name for name, sure in self.clues.names.items() if sure == 1}
        is_defined = (not written.isdisjoint(each.vocabulary.names) for each in self.codebase.programs)
        return bool(self.ranking.mentions or self.ranking.subjects) or any(is_defined)

    def scores(self, documents: Sequence[Document], *, everything: bool = False) -> Scores:
        """The sections of the best files, or of all, and of those `documents` that are not files."""
        files, chances, repository = self.codebase.files, self.ranking.chances, self.codebase.repository
        order = sorted(range(len(files)), key=lambda n: (-chances[n], files[n].role != "source"))
        code = [n for n in order if is_program(files[n].path)]
        others = [n for n in order if not is_program(files[n].path)]
        # The sum of its blocks' chances favours a large file, so the further files stay in the order of their own.
        further = {files[n].document.id: "" for n in code if chances[n]}
        if not everything:
            code = [n for n in code if chances[n]][: _FEWEST_PARSED + self.focus.budget // _TOKENS_A_FILE]
            others = [n for n in others[:_MOST_OTHERS] if chances[n] >= _LEAST_CHANCE]
        parsed = {n: self.codebase.section(files[n]) for n in code}
        readings = {n: (section.code, files[n].path) for n, section in parsed.items()}
        spots = rank_blocks(readings, self.ranking, self.clues, repository, self.engine.ranker)
        for n, group in groupby(spots, attrgetter("file")):
            self._score_units(parsed[n], own := list(group))
            further[files[n].document.id] = _best_lines(parsed[n], own)
        if best := max(spots, key=attrgetter("chance"), default=None):
            self.best_name = f"{files[best.file].stem} {best.outer_name} {best.name}"
        shown = [parsed[n] for n in sorted(parsed, key=lambda n: (self.ranking.roles[n] < 0, -sum(parsed[n].scores)))]

        # A text that is not a file, a file that was named, and each file of a folder of documents are not ranked here.
        ranked = {each.document.id for each in self.codebase.programs}
        if self.is_of_code:
            ranked |= {each.document.id for each in files if each.path not in repository.named}
        weights = {files[n].document.id: chances[n] for n in others}
        weights |= {each.id: _GIVEN for each in documents if each.id not in ranked}
        weighted = [each for each in documents if each.id in weights]
        rest = score_documents(weighted, self.focus, self.engine, everything=everything)
        # The best of them scores as much per token as the best code, times its file's weight.
        scale = _best_rate(shown) / (chances[code[0]] or 1.0) / _best_rate(rest) if code else 1.0
        for each in rest:
            each.scores = [score * scale * weights[each.document.id] for score in each.scores]
        return Scores([*shown, *rest], () if everything else self._shares(spots, best, parsed), further)

    def _score_units(self, section: CodeSection, spots: list[Spot]) -> None:
        """Give a file's units their blocks' chances. A block that could never fit is offered in pieces."""
        code = section.code
        for spot in spots:
            section.scores[spot.block.unit] = spot.chance
        cut_oversized(code, self.focus.budget, self.engine.tokenizer)
        if pieces := code.units[len(section.scores) :]:
            starts = [code.rows.starts[spot.block.first] for spot in spots]
            matches = LEXICAL.rank(self.clues.text, [code.show(piece) for piece in pieces])
            for piece, match in zip(pieces, matches, strict=True):
                section.scores.append(spots[max(0, bisect(starts, piece.start) - 1)].chance * match**2)

    def _shares(self, spots: list[Spot], best: Spot | None, parsed: dict[int, CodeSection]) -> list[Share]:
        """What the task names outright comes first, since many uses of a name can each match better than it does."""
        openings = named_definitions(spots, self.ranking, self.clues, self.codebase.repository)
        symbols = [Symbol.at(parsed[spot.file], spot.block.owner) for spot in openings]
        named = [sorted(each.blocks, key=score_per_token, reverse=True) for each in symbols]
        if sum(each.line > 0 for each in self.clues.mentions) <= _MOST_NAMED:
            named += [[(parsed[spot.file], spot.block.unit)] for spot in spots if spot.is_pointed_at]
        fraction = max(_Reserved.named, min(0.5, _Reserved.small_definition / self.focus.budget))
        shares = [Share(places, fraction) for places in named[:_MOST_NAMED]]
        subjects = [parsed[n] for n in self.ranking.subjects if n in parsed][:_MOST_NAMED]
        shares += [Share(best_first([each]), fraction) for each in subjects]
        if self.clues.is_report:
            # A report has clues of its own to the code around a name, whereas a question has only the name.
            return shares
        if not symbols:
            # The question is about whole files, so it needs to know all that they offer.
            shares.append(Share(in_turn(map(outline, subjects)), _Reserved.outline))
        fraction = _Reserved.calls if symbols else _Reserved.calls_of_a_match
        if not symbols and best and best.name:
            symbols = [Symbol.at(parsed[best.file], best.block.owner)]
        chains = [place for each in symbols[:_MOST_NAMED] for place in call_chain(each, self.codebase)]
        return [*shares, Share(chains, fraction)]


def _best_lines(section: CodeSection, spots: list[Spot]) -> str:
    """The names and the lines of a file's two likeliest definitions, or its likeliest lines if it has none."""
    best = sorted([spot for spot in spots if nameable(spot.name)] or spots, key=attrgetter("chance"), reverse=True)[:2]
    if not nameable(best[0].name):
        return f"lines {best[0].block.first + 1}-{best[0].block.stop}"
    found = (section.code.definitions[spot.block.owner] for spot in best if spot.chance >= best[0].chance / 2)
    return ", ".join(dict.fromkeys(f"{each.name} {each.first + 1}-{each.stop}" for each in found))


def _best_rate(sections: Sequence[DocumentSection]) -> float:
    return max(map(score_per_token, best_first(sections)), default=1.0)
