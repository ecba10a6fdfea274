"""The numbers of a Word file's lists, headings and clauses. The file holds only the rules for them."""

import re
from collections import defaultdict
from typing import Any

from cogc.text.strings import numeral

WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_LEVELS = 9
_FORMATS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_PLACEHOLDER = re.compile(r"%([1-9])")


class Numbering:
    """Counts paragraphs as Word does, so it must be asked about each one once, in order."""

    def __init__(self, rules: list[Any], styles: dict[str | None, Any]) -> None:
        self._styles = styles
        self._lists = {each.get(f"{WORD}numId"): each for each in rules if each.tag == f"{WORD}num"}
        self._schemes = {each.get(f"{WORD}abstractNumId"): each for each in rules if each.tag == f"{WORD}abstractNum"}
        # Lists of one scheme share their counts, unless one says that it starts again.
        self._counts: defaultdict[Any, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[Any, int]] = set()

    def mark(self, chain: list[Any]) -> tuple[int, str]:
        """A paragraph's depth in its list, and what Word draws before it: `4.2`, `(b)`, `-` for a bullet, or nothing.

        `chain` is the paragraph, its style, and the styles that this is based on.
        """
        listing = self._lists.get(first_value(chain, "pPr/numPr/numId"))
        if listing is None or (scheme := self._scheme(listing)) is None:
            return 0, ""
        levels = [self._level(listing, scheme, depth) for depth in range(_LEVELS)]
        styles = {style.get(f"{WORD}styleId") for style in chain[1:]}
        linked = next((depth for depth, level in enumerate(levels) if first_value(level, "pStyle") in styles), 0)
        depth = min(int(first_value(chain, "pPr/numPr/ilvl") or linked), _LEVELS - 1)
        counts = self._count(listing, scheme, levels, depth)
        if first_value(levels[depth], "numFmt") == "bullet":
            return depth, "-"
        is_legal = any(each.find(f"{WORD}isLgl") is not None for each in levels[depth])

        def written(placeholder: re.Match[str]) -> str:
            at = int(placeholder[1]) - 1
            form = first_value(levels[at], "numFmt") or ""
            number = numeral(counts.get(at, _start(levels[at])), "1" if is_legal else _FORMATS.get(form, "1"))
            return "" if form == "none" else number.zfill(2 if form == "decimalZero" else 1)

        return depth, _PLACEHOLDER.sub(written, first_value(levels[depth], "lvlText") or "").strip()

    def _count(self, listing: Any, scheme: Any, levels: list[list[Any]], depth: int) -> dict[int, int]:
        """The count of each level once a paragraph is added at this depth. Deeper levels start again."""
        counts = self._counts[scheme]
        if (listing, depth) not in self._begun and first_value(levels[depth], "startOverride"):
            counts.pop(depth, None)
        self._begun.add((listing, depth))
        self._counts[scheme] = {at: counts.get(at, _start(levels[at])) for at in range(depth + 1)}
        if depth in counts:
            self._counts[scheme][depth] += 1
        return self._counts[scheme]

    def _scheme(self, listing: Any) -> Any:
        """A scheme may only point to a list style, whose own list has the levels."""
        scheme = self._schemes.get(first_value([listing], "abstractNumId"))
        style = self._styles.get(first_value([scheme], "numStyleLink"))
        linked = self._lists.get(first_value([style], "pPr/numPr/numId"))
        return self._schemes.get(first_value([linked], "abstractNumId"), scheme)

    def _level(self, listing: Any, scheme: Any, depth: int) -> list[Any]:
        """The elements that describe a level. A list's own come before its scheme's."""
        own, at = f"{WORD}lvlOverride[@{WORD}ilvl='{depth}']", f"{WORD}lvl[@{WORD}ilvl='{depth}']"
        return [*listing.findall(own), *listing.findall(f"{own}/{WORD}lvl"), *scheme.findall(at)]


def _start(level: list[Any]) -> int:
    return int(first_value(level, "startOverride") or first_value(level, "start") or 0)


def first_value(elements: list[Any], path: str) -> str | None:
    """The value of a property, from the first of these elements that has it."""
    path = "/".join(WORD + step for step in path.split("/"))
    found = (each.find(path) for each in elements if each is not None)
    return next((each.get(f"{WORD}val") for each in found if each is not None), None)
