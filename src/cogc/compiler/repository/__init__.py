"""Scores for a request that has source code: first each file from the index, then each block of the best files.

The result is sections like any others. Files that are not code are read by their own readers, and weighed against it.
"""

import bisect
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from cogc.compiler import relevance
from cogc.compiler.classify import Document
from cogc.compiler.pack import cut_oversized
from cogc.compiler.plugins import Engine
from cogc.compiler.repository.blocks import Spot, put_named_first, rank_blocks
from cogc.compiler.repository.clues import find_clues
from cogc.compiler.repository.files import File, FileRanking, rank_files
from cogc.compiler.repository.index import Repository
from cogc.compiler.sections import DocumentSection, Further
from cogc.readers.code.blocks import CodeReading
from cogc.readers.code.recognise import is_numbered, is_program
from cogc.readers.code.roles import role_of
from cogc.readers.units import Focus
from cogc.text.paths import paths
from cogc.text.tokens import Tokenizer
from cogc.text.values import exact_values

# This many files are parsed, and one more for each so many tokens of the budget.
_FEWEST_PARSED, _TOKENS_A_FILE = 16, 600
# Other files than code are read only if their chance is at least this, and at most this many.
_LEAST_CHANCE, _MOST_OTHERS = 0.005, 8
# Where less than this share of the files is code, the folder is one of documents, which are all read.
_LEAST_CODE = 0.15
# Tests and the like are often most of the text, and their opening says what they are about.
_OPENING = 20_000
_INDEXED_WHOLE = ("source", "docs")
# One file takes more than this share of the budget only if the others leave room.
_FILE_SHARE = 0.7
# A text that was given beside the code is likely the report itself, so its best part comes before the best code.
_GIVEN = 3.0
_CHARACTERS_A_TOKEN = 4
_MOST_DEFINITIONS = 2
# A label and two gap markers.
_AROUND_A_UNIT = 30


@dataclass(frozen=True)
class Scores:
    """The sections, those with code best first, and the files to list if they are not shown, best first."""

    sections: list[DocumentSection]
    further: Sequence[Further] = ()


def score(
    documents: Sequence[Document], focus: Focus, engine: Engine, repository: Repository, *, everything: bool
) -> Scores:
    """The documents that stand a chance, or all of them if asked, read and scored."""
    if not (files := _files(documents, repository)):
        return Scores(relevance.score(documents, focus, engine, everything=everything))
    is_of_code = sum(is_program(each.path) for each in files) >= _LEAST_CODE * len(files)
    templates = (each.document.text for each in files if "issue_template" in each.path.lower())
    clues = find_clues(focus.query, templates, repository)
    ranking = rank_files(files, clues, repository, any_role=not is_of_code)
    order = sorted(range(len(files)), key=lambda n: (-ranking.chances[n], files[n].role != "source"))
    most = len(files) if everything else _FEWEST_PARSED + focus.budget // _TOKENS_A_FILE
    code = [n for n in order if is_program(files[n].path) and (ranking.chances[n] or everything)][:most]
    # A text that is not a file, a file that was named, and each file of a folder of documents are not ranked here.
    ranked = {
        each.document.source.id
        for each in files
        if is_program(each.path) or (is_of_code and each.path not in repository.named)
    }
    weights = {each.source.id: _GIVEN for each in documents if each.source.id not in ranked}
    if not any(ranking.chances[n] for n in code):
        # No code matches, so the first files are outlined.
        weights |= {files[n].document.source.id: 1.0 for n in order[: 2 * most]}
        return Scores(_other_sections(documents, weights, focus, engine, everything))

    spots = [spot for n in code for spot in _spots(n, files[n], focus, repository)]
    chances = rank_blocks(spots, ranking, clues, repository, engine.ranker)
    chances = put_named_first(spots, chances, ranking, clues, repository, _CHARACTERS_A_TOKEN * focus.budget)
    sections, further = _code_sections(spots, chances, ranking, focus, engine)
    others = [n for n in order if not is_program(files[n].path)]
    others = others if everything else [n for n in others[:_MOST_OTHERS] if ranking.chances[n] >= _LEAST_CHANCE]
    weights = {files[n].document.source.id: ranking.chances[n] for n in others} | weights
    rest = _other_sections(documents, weights, focus, engine, everything)
    # Their worths are on another scale. The best of them is as good a buy as the best code, times its file's weight.
    scale = _best_rate(sections) / ranking.chances[code[0]] / (_best_rate(rest) or 1.0)
    for each in rest:
        each.worths = [worth * scale * weights[each.document.source.id] for worth in each.worths]
    _limit_shares([*sections, *rest], focus.budget, engine.tokenizer)
    return Scores([*sections, *rest], further)


def _other_sections(
    documents: Sequence[Document], ids: Collection[str], focus: Focus, engine: Engine, everything: bool
) -> list[DocumentSection]:
    return relevance.score([each for each in documents if each.source.id in ids], focus, engine, everything=everything)


def _files(documents: Sequence[Document], repository: Repository) -> list[File]:
    """The documents that are files, if any of them is source code."""
    named = [(each, path) for each in documents if (path := _path_of(each))]
    if not any(is_program(path) for _, path in named):
        return []
    # The folders above the repository say nothing of a file's role.
    first, last = min(path for _, path in named), max(path for _, path in named)
    shared = next((n for n, (one, other) in enumerate(zip(first, last, strict=False)) if one != other), len(first))
    top, files = first.rfind("/", 0, shared) + 1, []
    for document, path in repository.track(named, "Indexing"):
        role = role_of(path[top:], document.text)
        vocabulary = repository.vocabulary(document.text, path, None if role in _INDEXED_WHOLE else _OPENING)
        files.append(File(document, path, role, vocabulary))
    return files


def _path_of(document: Document) -> str:
    """A document's path, if it is a whole file. A viewer's numbered lines are a tool's output."""
    source = document.source
    if isinstance(path := source.metadata.get("path"), str) and path == source.id:
        return path
    path = path if isinstance(path, str) else source.id if is_program(source.id) and paths(source.id) else ""
    return "" if not path or is_numbered(source.text[:4000].split("\n")) else path.replace("\\", "/")


def _spots(number: int, file: File, focus: Focus, repository: Repository) -> Iterator[Spot]:
    text = file.document.text
    reading = CodeReading(text, repository.definitions(text, file.path), focus.budget)
    # The last of each list stands for the file itself, which is number -1.
    names, parents = [*(each.name for each in reading.definitions), ""], [*reading.parents, -1]
    for block, entry in zip(reading.blocks, repository.blocks(reading, file.path), strict=True):
        yield Spot(
            number, reading, block, reading.text_of(block), entry, names[block.owner], names[parents[block.owner]]
        )


def _code_sections(
    spots: Sequence[Spot], chances: Sequence[float], ranking: FileRanking, focus: Focus, engine: Engine
) -> tuple[list[DocumentSection], list[Further]]:
    """A section and a line of the list for each parsed file: source code first, then by likelihood."""
    by_file = [list(rated) for _, rated in groupby(zip(spots, chances, strict=True), key=lambda each: each[0].file)]
    sections, further = [], {}
    by_file.sort(key=lambda rated: (ranking.roles[rated[0][0].file] < 0, -sum(chance for _, chance in rated)))
    for rated in by_file:
        document, reading = ranking.files[rated[0][0].file].document, rated[0][0].reading
        worths = [0.0] * len(reading.units)
        for spot, chance in rated:
            worths[spot.block.unit] = chance
        cut_oversized(reading, max(focus.budget - _AROUND_A_UNIT, 8), engine.tokenizer)
        starts = [reading.rows.starts[spot.block.first] for spot, _ in rated]
        for piece in reading.units[len(worths) :]:
            spot, chance = rated[max(0, bisect.bisect(starts, piece.start) - 1)]
            worths.append(chance * (piece.end - piece.start) / len(spot.text) / 2)
        sections.append(DocumentSection(document, reading, worths))
        further[rated[0][0].file] = Further(document.source.id, tuple(_best_definitions(rated)))
    # The sum of its blocks' chances favours a large file, so the list goes by the files' own.
    return sections, [further[n] for n in sorted(further, key=lambda n: -ranking.chances[n])]


def _best_definitions(rated: Sequence[tuple[Spot, float]]) -> Iterator[tuple[str, int, int]]:
    """The name and the lines of a file's likeliest definitions, or its likeliest lines if it has none."""
    defined = [each for each in rated if each[0].name]
    best = sorted(defined or rated, key=lambda each: -each[1])[:_MOST_DEFINITIONS]
    for spot in {spot.block.owner: spot for spot, chance in best if chance > best[0][1] / 2}.values():
        if not spot.name:
            yield "lines", spot.block.first + 1, spot.block.stop
            continue
        each, name = spot.reading.definitions[spot.block.owner], spot.name
        # The gate knows a name only as the source writes it, which may be `Ring::push_back`.
        written = exact_values("\n".join(spot.reading.rows.lines[each.first : each.body]))
        if not set(written).issuperset(exact_values(name)) or not name.rstrip("?!=").isidentifier():
            name = next((value for value in written if value.endswith(name)), "lines")
        yield name, each.first + 1, each.stop


class _Offer(NamedTuple):
    """A unit's worth for each character, and where it is."""

    rate: float
    section: DocumentSection
    unit: int


def _offers(sections: Sequence[DocumentSection]) -> Iterator[_Offer]:
    for each in sections:
        for index, (unit, worth) in enumerate(zip(each.reading.units, each.worths, strict=True)):
            yield _Offer(worth / (unit.end - unit.start + _AROUND_A_UNIT), each, index)


def _best_rate(sections: Sequence[DocumentSection]) -> float:
    return max((offer.rate for offer in _offers(sections)), default=0.0)


def _limit_shares(sections: Sequence[DocumentSection], budget: int, tokenizer: Tokenizer) -> None:
    """What a file has beyond its share of the budget is marked down, so that the best of the others comes first."""
    taken, room = dict.fromkeys(sections, 0), budget
    beyond, last_rate = [], 0.0
    for offer in sorted(_offers(sections), key=lambda offer: -offer.rate):
        if not offer.rate or room <= 0:
            break
        if taken[offer.section] >= _FILE_SHARE * budget:
            beyond.append(offer)
        elif (cost := tokenizer.count(offer.section.show(offer.unit)) + offer.section.reading.gap_cost) <= budget:
            taken[offer.section] += cost
            room, last_rate = room - cost, offer.rate
    for offer in beyond:
        offer.section.worths[offer.unit] *= min(1.0, last_rate / beyond[0].rate) / 2
