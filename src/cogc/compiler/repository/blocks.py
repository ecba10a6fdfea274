"""How likely each block of the best files is to hold a line that the task must change."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cogc.compiler.plugins import LEXICAL, Ranker
from cogc.compiler.relevance.query import Signals, combine
from cogc.compiler.repository.clues import Clues, identifiers, phrases
from cogc.compiler.repository.files import FileRanking, found_terms, matches, rarities_in
from cogc.compiler.repository.index import BlockIndex, Repository
from cogc.readers.code.blocks import Block, CodeReading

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
    "called by a lead": 0.2,
    "calls a lead": 0.1,
    # What kind of block it is.
    "size": 0.7,  # a logarithm
    "code": 1.5,
    "top": 0.7,  # many changes need a new import
}
_LEADS, _MOST_RERANKED, _MOST_COMPARED = 5, 300, 100
# What the task names outright comes first: this many definitions or lines, each in this share of the room.
_MOST_NAMED, _NAMED_SHARE = 3, 0.12
# A word is as good as a name if at most this many files have it, and one definition has it in its name.
_FEW_FILES = 2
# In characters: what a named definition may take of a small budget, and what a gap before a block costs.
_SMALL_DEFINITION, _GAP_SIZE = 1500, 30
# A block also pays for its file's label and its class's signature, so it needs this lead to be chosen first.
_AHEAD = 2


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
    return combine(signals | _calls(spots, combine(signals, WEIGHTS)), WEIGHTS)


def put_named_first(
    spots: Sequence[Spot],
    chances: Sequence[float],
    ranking: FileRanking,
    clues: Clues,
    repository: Repository,
    room: int,
) -> list[float]:
    """The chances, with what the task names outright raised to be the best buy. `room` is in characters.

    Many uses of a name can each match the task's other words better than its one definition does.
    """
    rates = [chance / (len(spot.text) + _GAP_SIZE) for spot, chance in zip(spots, chances, strict=True)]
    raised, best = list(chances), max(rates)
    named = [*_named_definitions(spots, chances, ranking, clues, repository), *_named_lines(spots, ranking, clues)]
    for members in named[:_MOST_NAMED]:
        left = max(_NAMED_SHARE * room, min(room / 2, _SMALL_DEFINITION))
        for n in sorted(members, key=lambda n: -rates[n]):
            raised[n] = max(raised[n], _AHEAD * best * (len(spots[n].text) + _GAP_SIZE))
            if (left := left - len(spots[n].text)) <= 0:
                break
    return raised


def _named_definitions(
    spots: Sequence[Spot], chances: Sequence[float], ranking: FileRanking, clues: Clues, repository: Repository
) -> Iterator[list[int]]:
    """For each name in the title, the blocks of its likeliest definition."""
    openings: dict[str, list[int]] = {}
    for n, spot in enumerate(spots):
        if spot.block.opens:
            openings.setdefault(spot.name, []).append(n)
    names = [name for name, sure in clues.title_names.items() if sure == 1 and name in openings]
    for term in (term for term in clues.title_terms if 0 < ranking.holders[term] <= _FEW_FILES):
        having = [name for name, found in openings.items() if term in repository.terms(name)]
        names += (
            having if len(having) == 1 and ranking.files[spots[openings[having[0]][0]].file].role == "source" else []
        )
    for name in sorted(dict.fromkeys(names), key=lambda name: len(openings[name])):
        opening = spots[max(openings[name], key=chances.__getitem__)]
        first, stop = opening.block.first, opening.reading.definitions[opening.block.owner].stop
        yield [n for n, spot in enumerate(spots) if spot.file == opening.file and first <= spot.block.first < stop]


def _named_lines(spots: Sequence[Spot], ranking: FileRanking, clues: Clues) -> Iterator[list[int]]:
    """The block of each line that the task points at, unless it has a long stack trace."""
    if sum(mention.line > 0 for mention in clues.mentions) <= _MOST_NAMED:
        for n, spot in enumerate(spots):
            if any(spot.block.first < each.line <= spot.block.stop for each in ranking.mentions.get(spot.file, ())):
                yield [n]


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


def _calls(spots: Sequence[Spot], chances: Sequence[float]) -> Signals:
    """Ties to the best blocks: being defined under a name that one of them uses, and using the name of one."""
    namesakes = Counter(spot.name for spot in spots if spot.block.opens)
    called, calls = [0.0] * len(spots), [0.0] * len(spots)
    for lead in heapq.nlargest(_LEADS, range(len(spots)), key=chances.__getitem__):
        name, used, strength = spots[lead].name, identifiers(spots[lead].text), math.sqrt(chances[lead])
        users = [n for n, spot in enumerate(spots) if name and name in spot.text and name in identifiers(spot.text)]
        for n in users:
            calls[n] = max(calls[n], strength * (spots[n].name != name) / math.sqrt(len(users)))
        for n, spot in enumerate(spots):
            if spot.name in used and spot.name != name:
                called[n] = max(called[n], strength / (namesakes[spot.name] or 1))
    return {"called by a lead": called, "calls a lead": calls}
