"""From a reading's units to the selector's candidates."""

from collections.abc import Sequence
from itertools import pairwise

from cogc.compiler.select import Candidate
from cogc.readers.units import Reading, Unit
from cogc.text.tokens import Tokenizer, fits

# Counting is the dear part, so only units that could fill the budget this many times over are counted.
_SHORTLIST = 5
_CHARACTERS_A_TOKEN = 4
_LONGEST_PIECE = 400
# Part of a sentence can say the opposite of the whole, so only what runs on far past one is ever cut.
_LONGEST_SENTENCE = 800
# Units this close have only white space between them, if they touch at all.
_LONGEST_SPACE = 80


def cut_oversized(reading: Reading, room: int, tokenizer: Tokenizer) -> None:
    """Offer in pieces each unit that could never fit. The pieces are added at the end, so indices hold."""
    shortest = max(room // 3, _LONGEST_SENTENCE if reading.flowing else 0)
    for index in [n for n, unit in enumerate(reading.units) if unit.end - unit.start > shortest]:
        unit = reading.units[index]
        if not fits(reading.show(unit), room, tokenizer):
            reading.units += reading.pieces(unit, max(8, min(_LONGEST_PIECE, room // 2)))


def shortlist(units: Sequence[Unit], worths: Sequence[float], budget: int) -> list[int]:
    """The units with the most worth for their length, and what they need, in order."""
    sizes = [unit.end - unit.start if unit.shown is None else len(unit.shown) for unit in units]
    room = _SHORTLIST * _CHARACTERS_A_TOKEN * budget
    found: list[int] = []
    seen = set()
    repeats = []
    for index in sorted(range(len(units)), key=lambda n: -worths[n] / (sizes[n] + 20)):
        if room <= 0 or worths[index] <= 0:
            break
        key = units[index].key
        if key is not None and key in seen:
            repeats.append(index)
        elif sizes[index] <= 2 * _CHARACTERS_A_TOKEN * budget:
            seen.add(key)
            found.append(index)
            room -= sizes[index]
    listed = set(found + repeats[: budget // 2])
    waiting = list(listed)
    while waiting:
        missing = set(units[waiting.pop()].needs) - listed
        listed |= missing
        waiting += missing
    return sorted(listed, key=lambda n: (units[n].start, n))


def to_candidates(
    reading: Reading, listed: Sequence[int], worths: Sequence[float], tokenizer: Tokenizer, first: int = 0
) -> list[Candidate]:
    """A candidate for each listed unit, numbered from `first`. The list is in source order, with all its needs."""
    number = {index: first + place for place, index in enumerate(listed)}
    units = [reading.units[index] for index in listed]
    candidates = [
        Candidate(
            tokenizer.count(reading.show(unit)) + (not reading.flowing),
            worths[index],
            tuple(number[need] for need in unit.needs),
            unit.key,
        )
        for index, unit in zip(listed, units, strict=True)
    ]
    for place, (left, right) in enumerate(pairwise(units)):
        if 0 <= right.start - left.end <= _LONGEST_SPACE and not reading.text[left.end : right.start].strip():
            candidates[place].beside += (first + place + 1,)
            candidates[place + 1].beside += (first + place,)
    return candidates
