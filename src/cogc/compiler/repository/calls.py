"""Who calls a definition and what it calls: a note that lists them, and then their code as far as it fits."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import TypeVar

from cogc.compiler.repository.codebase import Codebase, Symbol, Use
from cogc.compiler.sections import Item, Place, listing

# A chain is followed two steps each way: from so many definitions at the first step, to so many at the second.
_FIRST_STEP, _SECOND_STEP = 4, 2
_MOST_LISTED = 16

_Item = TypeVar("_Item")


def call_chain(symbol: Symbol, codebase: Codebase) -> list[Item]:
    """The notes and the code of a symbol's callers and callees, the nearest first."""
    callers, callees = codebase.uses(symbol, "source"), codebase.callees(symbol)
    # Of many callees, those that match the task are on the way that it asks about.
    functions = [each for each in callees if not each.is_type]
    followed = sorted(functions, key=lambda each: -max(section.scores[unit] for section, unit in each.blocks))
    places = [*(uses_note(symbol, callers) if callers else unused_note([symbol])), *_callees_note(symbol, callees)]
    further: list[Item] = []
    for use, callee in zip_longest(callers[:_FIRST_STEP], followed[:_FIRST_STEP]):
        if use:
            outer = codebase.uses(use.user, "source")
            places += [call_site(use), *uses_note(use.user, outer)]
            further += map(call_site, outer[:_SECOND_STEP])
        if callee:
            inner = [each for each in codebase.callees(callee) if not each.is_type]
            places += [callee.signature, *_callees_note(callee, inner)]
            further += [*callee.blocks[:_SECOND_STEP], *(each.signature for each in inner[:_SECOND_STEP])]
    return [*places, *further]


def call_site(use: Use) -> Place:
    return use.user.section.add_rows(use.row, use.row + 2)


def uses_note(symbol: Symbol, uses: Sequence[Use]) -> list[Item]:
    return listing(f"by name, {title(symbol)} is used by", _places(uses), most=_MOST_LISTED)


def unused_note(symbols: Sequence[Symbol]) -> list[Item]:
    """Without this a reader cannot tell a search that found nothing from one that was not made."""
    return listing("by name, no use outside tests was found of", list(map(title, symbols)), most=_MOST_LISTED)


def in_turn(lists: Iterable[Sequence[_Item]]) -> list[_Item]:
    """The first item of each list, then the second of each, and so on."""
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item is not None]


def _callees_note(symbol: Symbol, callees: Sequence[Symbol]) -> list[Item]:
    definitions = [Use(each, each.rows.start) for each in callees]
    return listing(f"by name, {title(symbol)} uses", _places(definitions))


def title(symbol: Symbol) -> str:
    is_member = symbol.outer_name not in ("", symbol.name) and not (symbol.place >= 0 and symbol.is_type)
    return f"{symbol.name} of {symbol.outer_name}" if is_member else symbol.name or "top-level code"


def _places(uses: Sequence[Use]) -> list[str]:
    """Each definition with its line, and with its path unless the one before it has the same."""
    found, previous = [], None
    for symbol, row in uses:
        where = "line " if symbol.section is previous else f"{symbol.section.document.source.id}:"
        found.append(f"{title(symbol)} at {where}{row + 1}")
        previous = symbol.section
    return found
