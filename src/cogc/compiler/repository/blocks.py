"""The one ranker of code: how likely each block is to hold a line that the task needs."""

import heapq
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from cogc.compiler.plugins import LEXICAL, Ranker
from cogc.compiler.relevance.weights import Signals
from cogc.compiler.repository.clues import Clues, phrases
from cogc.compiler.repository.files import Field, FileRanking, combine
from cogc.compiler.repository.index import Repository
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
    "frame": 0.85,  # a stack frame has its file and its name, which outlasts the line's number
    "frame line": 1.25,  # a stack frame gives one of its lines
    "is quoted": 0.4,
    # Ties to other blocks.
    "beside a match": 0.75,
    "same definition": 0.5,  # keeps the runs of a long function together
    # What kind of block it is.
    "size": 0.7,  # a logarithm
    "code": 1.5,
}
# Another ranker may be a model, so it sees only this many of the likeliest blocks.
_MOST_RERANKED = 300
# A quotation is sought in this many of the blocks that match best.
_MOST_COMPARED = 100
# A word is as good as a name if at most this many files have it, and one definition has it in its name.
_FEW_FILES = 2
# In one file: what a match counts for beside the definition that the query names, and what its members do.
_MATCH, _MEMBER = 0.7, 0.5


@dataclass
class Spot:
    """A block, the number of the file that it is in, and what the ranking found."""

    file: int
    block: Block
    text: str
    # The name of its definition, and of the one that holds that. Either may be empty.
    name: str
    outer_name: str
    # Whether the task gives the number of one of its lines, and whether it has a term of the task.
    is_pointed_at: bool
    has_term: bool = False
    # From 0 to 1 for the likeliest.
    chance: float = 0.0


def rank_blocks(
    readings: Mapping[int, tuple[CodeReading, str]],
    files: FileRanking,
    clues: Clues,
    repository: Repository,
    ranker: Ranker,
) -> list[Spot]:
    """The blocks of some files, in order and with their chances. Each file's number has its reading and its path."""
    spots, entries = [], []
    for number, (reading, path) in readings.items():
        entries += repository.blocks(reading, path)
        for block in reading.blocks:
            names = reading.name_of(block.owner), reading.outer_name(block.owner)
            is_pointed_at = any(block.first < each.line <= block.stop for each in files.mentions.get(number, ()))
            spots.append(Spot(number, block, reading.text_of(block), *names, is_pointed_at))
    content = Field([counts for counts, _ in entries], clues)
    match = content.match(clues.terms)
    name_terms = {name: repository.terms(name) for name in {spot.name for spot in spots}}
    by_name = Field([name_terms[spot.name] for spot in spots], clues)
    namesakes = Counter(spot.name for spot in spots if spot.block.opens)
    named = {name: sure / math.sqrt(namesakes[name] or 1) for name, sure in clues.names.items()}
    signals: Signals = {
        "file": [math.log(files.chances[spot.file] + 1e-9) for spot in spots],
        "file size": [math.log(len(readings[spot.file][0].text)) for spot in spots],
        "role": [files.roles[spot.file] for spot in spots],
        "match": match,
        "title match": content.match(clues.title_terms, files.rarities),
        "name match": by_name.match(clues.terms, files.rarities or content.rarities),
        "is named": [named.get(spot.name, 0.0) for spot in spots],
        "class is named": [named.get(spot.outer_name, 0.0) for spot in spots],
        "frame": [any(spot.name in each.names for each in files.mentions.get(spot.file, ())) for spot in spots],
        "frame line": [spot.is_pointed_at for spot in spots],
        "is quoted": _quoted(spots, match, clues),
        "size": [math.log(20 + len(spot.text)) for spot in spots],
        "code": [code for _, code in entries],
        **_nearby(spots, match),
    }
    if ranker is not LEXICAL:
        best = heapq.nlargest(_MOST_RERANKED, range(len(spots)), key=combine(signals, WEIGHTS).__getitem__)
        scores = dict(zip(best, ranker.rank(clues.text, [spots[n].text for n in best]), strict=True))
        signals["ranker"] = [scores.get(n, 0.0) for n in range(len(spots))]
    for n, (spot, chance) in enumerate(zip(spots, combine(signals, WEIGHTS), strict=True)):
        spot.has_term = bool(content.counts[n])
        # A comment between definitions that has no word of the task is most often the licence.
        spot.chance = chance if spot.has_term or signals["code"][n] or spot.name else 0.0
    return spots


def _quoted(spots: list[Spot], match: list[float], clues: Clues) -> list[float]:
    """How much of the task's wording each block has, as a line of code or a message, that few others have."""
    best = heapq.nlargest(_MOST_COMPARED, range(len(spots)), key=match.__getitem__)
    found = {n: sorted(clues.phrases.intersection(phrases(spots[n].text))) for n in best}
    holders = Counter(phrase for each in found.values() for phrase in each)
    sums = [sum(1 / holders[phrase] for phrase in found.get(n, ())) for n in range(len(spots))]
    return [total / (total + 1) for total in sums]


def _nearby(spots: list[Spot], match: list[float]) -> Signals:
    best: dict[tuple[int, int], float] = {}
    owners = [(spot.file, spot.block.owner if spot.block.owner >= 0 else -1 - n) for n, spot in enumerate(spots)]
    for owner, score in zip(owners, match, strict=True):
        best[owner] = max(best.get(owner, 0.0), score)
    beside = [
        max((match[m] for m in (n - 1, n + 1) if 0 <= m < len(spots) and spots[m].file == spot.file), default=0.0)
        for n, spot in enumerate(spots)
    ]
    return {"beside a match": beside, "same definition": [best[owner] for owner in owners]}


def named_definitions(spots: list[Spot], files: FileRanking, clues: Clues, repository: Repository) -> list[Spot]:
    """For each name in the title, the opening block of its likeliest definition. The rarest names come first.

    In `Session.send` only the method is meant.
    """
    openings: dict[str, list[Spot]] = {}
    for spot in spots:
        if spot.block.opens:
            openings.setdefault(spot.name, []).append(spot)
    names = [name for name, sure in clues.title_names.items() if sure == 1 and name in openings]
    for term in (term for term in clues.title_terms if 0 < files.holders[term] <= _FEW_FILES):
        having = [name for name in openings if term in repository.terms(name)]
        if len(having) == 1 and not files.roles[openings[having[0]][0].file]:
            names += having

    def likelihood(spot: Spot) -> tuple[bool, bool, float]:
        return spot.outer_name in names, not files.roles[spot.file], spot.chance

    in_order = sorted(dict.fromkeys(names), key=lambda name: len(openings[name]))
    found = [max(openings[name], key=likelihood) for name in in_order]
    return [spot for spot in found if not any(other.outer_name == spot.name != other.name for other in found)]


def code_scores(reading: CodeReading, query: str, ranker: Ranker) -> list[float]:
    """The scores of one file's units: the outline's weights, raised for the blocks that the query names or matches."""
    repository, alone = Repository(), FileRanking([1.0], [0.0])
    clues = Clues(query, (), repository)
    spots = rank_blocks({0: (reading, "")}, alone, clues, repository, ranker)
    named = [each.block.owner for each in named_definitions(spots, alone, clues, repository)]
    bodies = [reading.definitions[owner] for owner in named]
    scores = [unit.weight for unit in reading.units]
    for spot in spots:
        strength = _MATCH * spot.chance if spot.has_term or ranker is not LEXICAL else 0.0
        if spot.block.owner in named:
            strength = 1.0
        elif any(each.first <= spot.block.first < each.stop for each in bodies):
            strength = max(strength, _MEMBER)
        scores[spot.block.unit] += TOUCHED * strength * len(spot.text)
    # The pieces of a block that is too long are ranked like lines.
    pieces = range(len(reading.rows.units), len(scores))
    for index, match in zip(pieces, ranker.rank(query, [reading.show(reading.units[n]) for n in pieces]), strict=True):
        scores[index] += match**2
    return scores
