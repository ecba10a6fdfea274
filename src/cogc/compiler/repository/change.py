"""A diff among the sources is the subject: its hunks, then the functions around them, their callers and their tests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from cogc.compiler.pack import Share
from cogc.compiler.repository.calls import call_site, in_turn, title, unused_note, uses_note
from cogc.compiler.repository.codebase import Codebase, CodeSection, Symbol, Use
from cogc.compiler.repository.files import Paths
from cogc.compiler.sections import Place, listing
from cogc.readers.code.blocks import Block
from cogc.readers.code.definitions import guessed_names
from cogc.readers.diff import Hunk

# The uses of this many changed definitions are looked for.
_MOST_FOLLOWED = 30


class _Reserved:
    """The fraction that each part gets of what the parts before it left."""

    notes = 0.3
    functions = 0.4
    callers = 0.6
    tests = 0.6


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
        distinct.setdefault(title(symbol), symbol)
    followed, others = list(distinct.values())[:_MOST_FOLLOWED], list(distinct)[_MOST_FOLLOWED:]
    callers, tests = ([codebase.uses(each, role) for each in followed] for role in ("source", "test"))

    def sites(uses: Sequence[Sequence[Use]]) -> list[Place]:
        return [call_site(use) for use in in_turn(uses) if (use.user.section, use.row) not in in_hunks]

    def rest_of(section: CodeSection, block: Block) -> list[Place]:
        """A block, or if the hunks show most of it, the runs of code that they do not."""
        rows = range(block.first, block.stop)
        runs = [list(run) for is_shown, run in groupby(rows, lambda row: (section, row) in in_hunks) if not is_shown]
        if 2 * sum(map(len, runs)) > len(rows):
            return [(section, block.unit)]
        return [section.add_rows(run[0], run[-1] + 1) for run in runs if any(section.code.is_code[n] for n in run)]

    notes = [place for symbol, uses in zip(followed, callers, strict=True) for place in uses_note(symbol, uses)]
    notes += unused_note([symbol for symbol, uses in zip(followed, callers, strict=True) if not uses])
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
    paths = Paths(each.path.split("/") for each in codebase.programs)
    for hunk in hunks:
        if len(numbers := paths.find(tuple(hunk.path.split("/")))) != 1:
            continue
        section = codebase.section(codebase.programs[numbers[0]])
        lines = [line.rstrip() for line in section.code.lines]
        for offset, wanted in sorted(enumerate(map(str.rstrip, hunk.new)), key=lambda each: -len(each[1])):
            if wanted and wanted in lines:
                starts = (row - offset for row, line in enumerate(lines) if line == wanted)
                yield hunk, section, min(starts, key=lambda row: abs(row - hunk.first))
                break
