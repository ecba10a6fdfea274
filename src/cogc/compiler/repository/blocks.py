"""The one ranker of code: how likely each block is to hold a line that the task needs."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cogc.compiler.plugins import LEXICAL, Ranker
from cogc.compiler.repository.clues import Clues, find_clues, phrases
from cogc.compiler.repository.files import FileRanking, Signals, combine, found_terms, matches, rarities_in
from cogc.compiler.repository.index import BlockIndex, Repository
from cogc.readers.code.blocks import Block, CodeReading
from cogc.readers.weights import TOUCHED

# What a signal of 1 adds to the logarithm of a block's chance.
WEIGHTS = {
    # Its file.
    "file": 0.62,  # the logarithm of the file's chance
    "file size": -0.5,  # which more blocks share in a larger file
    "role": 0.45,  # once more, since the name of a test repeats the words of a task
    # Ties to the task.
    "match": 2.25,
    "title match": 1.6,
    "name match": 1.5,
    "ranker": 3.0,  # only if the caller chose another than the lexical one
    "is named": 0.5,
    "class is named": 1.4,
    "frame": 0.85,  # a stack frame has its file and its name
    "frame line": 1.25,
    "is quoted": 0.4,
    # Ties to other blocks.
    "beside a match": 0.75,
    "same definition": 0.5,  # keeps the runs of a long function together
    # What kind of block it is.
    "size": 0.7,  # a logarithm
    "code": 1.5,
    "top": 0.7,  # many changes need a new import
}
_MOST_RERANKED, _MOST_COMPARED = 300, 100
# More lines than this in a task are a stack trace, and no one of them is meant.
_MOST_LINES = 3
# A word is as good as a name if at most this many files have it, and one definition has it in its name.
_FEW_FILES = 2
# In one file: what a match counts for beside the definition that the query names, and what its members do.
_MATCH, _MEMBER = 0.7, 0.5


class Spot(NamedTuple):
    """A block, and the file that it is in."""

    file: int
    reading: CodeReading
    block: Block
    text: str
    entry: BlockIndex
    # The name of its definition, and of the one that holds that. Either may be empty.
    name: str
    outer_name: str


def spots_of(number: int, reading: CodeReading, path: str, repository: Repository) -> Iterator[Spot]:
    for block, entry in zip(reading.blocks, repository.blocks(reading, path), strict=True):
        names = reading.name_of(block.owner), reading.outer_name(block.owner)
        yield Spot(number, reading, block, reading.text_of(block), entry, *names)


def code_scores(reading: CodeReading, query: str, ranker: Ranker) -> list[float]:
    """The scores of one file's units: the outline's weights, raised for the blocks that the query names or matches."""
    repository = Repository()
    clues, spots = find_clues(query, (), repository), list(spots_of(0, reading, "", repository))
    counts = [found_terms(spot.entry.counts, clues.terms) for spot in spots]
    ranking = FileRanking([1.0], rarities_in(counts), Counter(), {}, [0.0])
    chances = rank_blocks(spots, ranking, clues, repository, ranker)
    strengths = [
        _MATCH * chance if found or ranker is not LEXICAL else 0.0
        for chance, found in zip(chances, counts, strict=True)
    ]
    for opening in named_definitions(spots, chances, ranking, clues, repository):
        named = reading.definitions[opening.block.owner]
        for n, spot in enumerate(spots):
            if spot.block.owner == opening.block.owner:
                strengths[n] = 1.0
            elif named.first <= spot.block.first < named.stop:
                strengths[n] = max(strengths[n], _MEMBER)
    scores = [unit.weight for unit in reading.units]
    for spot, strength in zip(spots, strengths, strict=True):
        scores[spot.block.unit] += TOUCHED * strength * len(spot.text)
    # The pieces of a block that is too long are ranked like lines.
    pieces = range(len(reading.rows.units), len(scores))
    for index, match in zip(pieces, ranker.rank(query, [reading.show(reading.units[n]) for n in pieces]), strict=True):
        scores[index] += match**2
    return scores


def rank_blocks(
    spots: Sequence[Spot], ranking: FileRanking, clues: Clues, repository: Repository, ranker: Ranker
) -> list[float]:
    """A chance for each block, which is 1 for the likeliest."""
    counts, lengths = (
        [found_terms(spot.entry.counts, clues.terms) for spot in spots],
        [spot.entry.length for spot in spots],
    )
    match = matches(counts, lengths, clues.terms, rarities_in(counts))
    signals: Signals = {
        "file": [math.log(ranking.chances[spot.file] + 1e-9) for spot in spots],
        "file size": [math.log(len(spot.reading.text)) for spot in spots],
        "role": [ranking.roles[spot.file] for spot in spots],
        "match": match,
        "title match": matches(counts, lengths, clues.title_terms, ranking.rarities),
        "is quoted": _quoted(spots, match, clues),
        "size": [math.log(20 + len(spot.text)) for spot in spots],
        "code": [spot.entry.code for spot in spots],
        "top": [spot.block.first < 10 and spot.block.owner < 0 for spot in spots],
    }
    signals |= _name_signals(spots, ranking, clues, repository) | _frames(spots, ranking) | _nearby(spots, match)
    if ranker is not LEXICAL:
        signals["ranker"] = _reranked(spots, combine(signals, WEIGHTS), clues, ranker)
    # A comment between definitions that has no word of the task is most often the licence.
    is_aside = [not (found or spot.entry.code or spot.name) for spot, found in zip(spots, counts, strict=True)]
    return [0.0 if aside else chance for aside, chance in zip(is_aside, combine(signals, WEIGHTS), strict=True)]


def named_definitions(
    spots: Sequence[Spot], chances: Sequence[float], ranking: FileRanking, clues: Clues, repository: Repository
) -> list[Spot]:
    """For each name in the title, the opening block of its likeliest definition. The rarest names come first.

    In `Session.send` only the method is meant.
    """
    openings: dict[str, list[int]] = {}
    for n, spot in enumerate(spots):
        if spot.block.opens:
            openings.setdefault(spot.name, []).append(n)
    names = [name for name, sure in clues.title_names.items() if sure == 1 and name in openings]
    for term in (term for term in clues.title_terms if 0 < ranking.holders[term] <= _FEW_FILES):
        having = [name for name in openings if term in repository.terms(name)]
        if len(having) == 1 and not ranking.roles[spots[openings[having[0]][0]].file]:
            names += having

    def likelihood(n: int) -> tuple[bool, bool, float]:
        return spots[n].outer_name in names, not ranking.roles[spots[n].file], chances[n]

    in_order = sorted(dict.fromkeys(names), key=lambda name: len(openings[name]))
    found = [spots[max(openings[name], key=likelihood)] for name in in_order]
    return [spot for spot in found if not any(other.outer_name == spot.name != other.name for other in found)]


def named_lines(spots: Sequence[Spot], ranking: FileRanking, clues: Clues) -> Iterator[Spot]:
    """The block of each line that the task points at."""
    if sum(mention.line > 0 for mention in clues.mentions) <= _MOST_LINES:
        for spot in spots:
            if any(spot.block.first < each.line <= spot.block.stop for each in ranking.mentions.get(spot.file, ())):
                yield spot


def _reranked(spots: Sequence[Spot], chances: Sequence[float], clues: Clues, ranker: Ranker) -> list[float]:
    """Another ranker's scores. It may be a model, so it sees only the likeliest blocks."""
    best = heapq.nlargest(_MOST_RERANKED, range(len(spots)), key=chances.__getitem__)
    scores = dict(zip(best, ranker.rank(clues.text, [spots[n].text for n in best]), strict=True))
    return [scores.get(n, 0.0) for n in range(len(spots))]


def _name_signals(spots: Sequence[Spot], ranking: FileRanking, clues: Clues, repository: Repository) -> Signals:
    namesakes = Counter(spot.name for spot in spots if spot.block.opens)
    terms = {name: repository.terms(name) for name in {spot.name for spot in spots}}
    found = {name: found_terms(each, clues.terms) for name, each in terms.items()}
    counts, lengths = [found[spot.name] for spot in spots], [terms[spot.name].total() for spot in spots]

    def named(name: str, names: Mapping[str, float]) -> float:
        return names.get(name, 0.0) / math.sqrt(namesakes[name] or 1)

    return {
        "name match": matches(counts, lengths, clues.terms, ranking.rarities),
        "is named": [named(spot.name, clues.names) for spot in spots],
        "class is named": [named(spot.outer_name, clues.names) for spot in spots],
    }


def _frames(spots: Sequence[Spot], ranking: FileRanking) -> Signals:
    mentions = [ranking.mentions.get(spot.file, ()) for spot in spots]
    return {
        "frame": [any(spot.name in each.names for each in found) for spot, found in zip(spots, mentions, strict=True)],
        "frame line": [
            any(spot.block.first < each.line <= spot.block.stop for each in found)
            for spot, found in zip(spots, mentions, strict=True)
        ],
    }


def _quoted(spots: Sequence[Spot], match: Sequence[float], clues: Clues) -> list[float]:
    """How much of the task's wording each block has, as a line of code or a message, that few others have."""
    best = set(heapq.nlargest(_MOST_COMPARED, range(len(spots)), key=match.__getitem__))
    found = [
        sorted(clues.phrases.intersection(phrases(spot.text))) if n in best else [] for n, spot in enumerate(spots)
    ]
    holders = Counter(phrase for each in found for phrase in each)
    sums = [sum(1 / holders[phrase] for phrase in each) for each in found]
    return [total / (total + 1) for total in sums]


def _nearby(spots: Sequence[Spot], match: Sequence[float]) -> Signals:
    best: dict[tuple[int, int], float] = {}
    owners = [(spot.file, spot.block.owner if spot.block.owner >= 0 else -1 - n) for n, spot in enumerate(spots)]
    for owner, score in zip(owners, match, strict=True):
        best[owner] = max(best.get(owner, 0.0), score)
    beside = [
        max((match[m] for m in (n - 1, n + 1) if 0 <= m < len(spots) and spots[m].file == spot.file), default=0.0)
        for n, spot in enumerate(spots)
    ]
    return {"beside a match": beside, "same definition": [best[owner] for owner in owners]}
