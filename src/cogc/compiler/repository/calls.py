"""The code around a definition or a change: notes of its callers and callees, and then their code as far as it fits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from cogc.compiler.pack import Item, Share
from cogc.compiler.repository.codebase import Codebase, CodeSection, Symbol, Use
from cogc.compiler.repository.files import find_files
from cogc.compiler.sections import Place, in_turn, listing
from cogc.readers.code.blocks import Block
from cogc.readers.code.definitions import guessed_names
from cogc.readers.diff import Hunk

# A chain is followed two steps each way: from so many definitions at the first step, to so many at the second.
_FIRST_STEP, _SECOND_STEP = 4, 2
_MOST_LISTED = 16
# The uses of this many changed definitions are looked for.
_MOST_FOLLOWED = 30


class _Reserved:
    """The fraction that each part around a change gets of what the parts before it left."""

    notes = 0.3
    functions = 0.4
    callers = 0.6
    tests = 0.6


def call_chain(symbol: Symbol, codebase: Codebase) -> list[Item]:
    """The notes and the code of a symbol's callers and callees, the nearest first."""
    callers, callees = codebase.uses(symbol, "source"), codebase.callees(symbol)
    # Of many callees, those that match the task are on the way that it asks about.
    functions = [each for each in callees if not each.is_type]
    followed = sorted(functions, key=lambda each: -max(section.scores[unit] for section, unit in each.blocks))
    places = [*(_uses_note(symbol, callers) if callers else _unused_note([symbol])), *_callees_note(symbol, callees)]
    further: list[Item] = []
    for use, callee in zip_longest(callers[:_FIRST_STEP], followed[:_FIRST_STEP]):
        if use:
            outer = codebase.uses(use.user, "source")
            places += [_call_site(use), *_uses_note(use.user, outer)]
            further += map(_call_site, outer[:_SECOND_STEP])
        if callee:
            inner = [each for each in codebase.callees(callee) if not each.is_type]
            places += [callee.signature, *_callees_note(callee, inner)]
            further += [*callee.blocks[:_SECOND_STEP], *(each.signature for each in inner[:_SECOND_STEP])]
    return [*places, *further]


def surroundings(hunks: Sequence[Hunk], codebase: Codebase) -> list[Share]:
    """The shares for the code around some hunks. What the hunks show themselves is not offered again."""
    changed: Counter[Symbol] = Counter()
    blocks: dict[tuple[CodeSection, Block], Symbol] = {}
    located = list(_located(hunks, codebase))
    in_hunks = {(section, first + row) for hunk, section, first in located for row in range(len(hunk.new))}
    for hunk, section, first in located:
        code, rows = section.code, [first + row for row in hunk.changed]
        for block in code.blocks:
            count = sum(block.first <= row < block.stop and code.is_code[row] for row in rows)
            symbol = Symbol.at(section, block.owner)
            if count and symbol.name and symbol.role == "source":
                changed[symbol] += count
                blocks[section, block] = symbol
        # Whatever still uses a definition that is gone is now broken.
        for name in guessed_names("\n".join(hunk.removed), section.file.path):
            if section.file.role == "source" and name not in codebase.definers:
                changed[Symbol(section, name)] += len(hunk.removed)
    # A function that is also declared elsewhere, as in a header, is followed once.
    distinct: dict[str, Symbol] = {}
    for symbol, _ in changed.most_common():
        distinct.setdefault(_title(symbol), symbol)
    followed, others = list(distinct.values())[:_MOST_FOLLOWED], list(distinct)[_MOST_FOLLOWED:]
    callers, tests = ([codebase.uses(each, role) for each in followed] for role in ("source", "test"))

    def sites(uses: Sequence[Sequence[Use]]) -> list[Place]:
        return [_call_site(use) for use in in_turn(uses) if (use.user.section, use.row) not in in_hunks]

    def rest_of(section: CodeSection, block: Block) -> list[Place]:
        """A block, or if the hunks show most of it, the runs of code that they do not."""
        rows = range(block.first, block.stop)
        runs = [list(run) for is_shown, run in groupby(rows, lambda row: (section, row) in in_hunks) if not is_shown]
        if 2 * sum(map(len, runs)) > len(rows):
            return [(section, block.unit)]
        return [section.add_rows(run[0], run[-1] + 1) for run in runs if any(section.code.is_code[n] for n in run)]

    notes = [place for symbol, uses in zip(followed, callers, strict=True) for place in _uses_note(symbol, uses)]
    notes += _unused_note([symbol for symbol, uses in zip(followed, callers, strict=True) if not uses])
    notes += listing("also changed, with no search for their uses:", others)
    functions = [place for each in sorted(blocks, key=lambda each: -changed[blocks[each]]) for place in rest_of(*each)]
    calling = sites(callers)
    return [
        Share(notes, _Reserved.notes),
        Share(functions, _Reserved.functions),
        Share(calling, _Reserved.callers),
        Share(sites([uses[:2] for uses in tests]), _Reserved.tests),
        Share([*notes, *functions, *calling], 1.0),
    ]


def _located(hunks: Sequence[Hunk], codebase: Codebase) -> Iterator[tuple[Hunk, CodeSection, int]]:
    """Each hunk that is in a file at hand, with the row at which it starts there.

    The file may have changed since, or the diff may not be applied yet. So the row is found by the hunk's longest line
    that the file has, at the place nearest to the one that the diff gives.
    """
    meant = find_files(codebase.programs, [hunk.path.split("/") for hunk in hunks])
    for hunk, numbers in zip(hunks, meant, strict=True):
        if len(numbers) != 1:
            continue
        section = codebase.section(codebase.programs[numbers[0]])
        lines = [line.rstrip() for line in section.code.lines]
        for offset, wanted in sorted(enumerate(map(str.rstrip, hunk.new)), key=lambda each: -len(each[1])):
            if wanted and wanted in lines:
                starts = (row - offset for row, line in enumerate(lines) if line == wanted)
                yield hunk, section, min(starts, key=lambda row: abs(row - hunk.first))
                break


def _call_site(use: Use) -> Place:
    return use.user.section.add_rows(use.row, use.row + 2)


def _uses_note(symbol: Symbol, uses: Sequence[Use]) -> list[Item]:
    return listing(f"by name, {_title(symbol)} is used by", _places(uses), most=_MOST_LISTED)


def _unused_note(symbols: Sequence[Symbol]) -> list[Item]:
    """Without this a reader cannot tell a search that found nothing from one that was not made."""
    return listing("by name, no use outside tests was found of", list(map(_title, symbols)), most=_MOST_LISTED)


def _callees_note(symbol: Symbol, callees: Sequence[Symbol]) -> list[Item]:
    definitions = [Use(each, each.rows.start) for each in callees]
    return listing(f"by name, {_title(symbol)} uses", _places(definitions))


def _title(symbol: Symbol) -> str:
    is_member = symbol.outer_name not in ("", symbol.name) and not (symbol.place >= 0 and symbol.is_type)
    return f"{symbol.name} of {symbol.outer_name}" if is_member else symbol.name or "top-level code"


def _places(uses: Sequence[Use]) -> list[str]:
    """Each definition with its line, and with its path unless the one before it has the same."""
    found, previous = [], None
    for symbol, row in uses:
        where = "line " if symbol.section is previous else f"{symbol.section.document.id}:"
        found.append(f"{_title(symbol)} at {where}{row + 1}")
        previous = symbol.section
    return found
