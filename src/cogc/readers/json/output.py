"""A command's output inside a JSON string. It is read as it would be alone, and shown as a string again."""

import bisect
import json
import re
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from cogc.readers.code.blocks import CodeReading
from cogc.readers.notable import FEW
from cogc.readers.units import PIECE, Focus, Reading, Remark, Unit
from cogc.readers.weights import TOUCHED, touched
from cogc.text.json_spans import Branch

Read = Callable[[str, Focus], Reading]

# A unit of over this many characters for each token of the budget is offered in pieces.
_LONGEST = 2
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")
_STAYS_ESCAPED = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class InnerOutput(Reading):
    """A string's decoded text. Its gaps give offsets in the JSON text, since that is what a handle opens."""

    def __init__(self, inner: Reading, raw: str, start: int) -> None:
        super().__init__(inner.text, inner.units)
        # The index of this string's first unit in the JSON reading, and the handle for the current rendering.
        self.first, self._handle = 0, ""
        # For each escape: the decoded offset after it, and what to add to later offsets to get those in the JSON text.
        self._places, self._shifts = [0], [start]
        for escape in _ESCAPE.finditer(raw):
            self._shifts.append(self._shifts[-1] + len(escape[0]) - 1)
            self._places.append(start + escape.end() - self._shifts[-1])

    def _outer(self, offset: int) -> int:
        return offset + self._shifts[bisect.bisect(self._places, offset) - 1]

    def outer_units(self, needs: tuple[int, ...], share: float) -> Iterator[Unit]:
        for unit in self.units:
            own = (*needs, *(self.first + need for need in unit.needs))
            span = {"start": self._outer(unit.start), "end": self._outer(unit.end)}
            yield replace(unit, **span, weight=unit.weight * share, needs=own, shown=escaped(self.show(unit)))

    def as_string(self, kept: Iterable[int], handle: str) -> str:
        """The rest of the string after its opening quote."""
        self._handle = handle
        indices = [index - self.first for index in kept]
        end = max((self.units[n].end for n in indices if not isinstance(self.units[n], Remark)), default=0)
        # `render` drops a final line feed, but here that is part of the string's value.
        ending = "\n" if self.text.endswith("\n") and not self.text[end:].strip() else ""
        return escaped(self.render(indices, handle) + ending) + '"'

    def gap(self, start: int, end: int, terse: bool) -> str:
        before = "\n" if start and self.text.startswith("\n", start) else ""
        start += len(before)
        line = self.text.rfind("\n", start, end)
        after = self.text[line:end] if line >= 0 and end < len(self.text) and not self.text[line:end].strip() else ""
        first, last = self._outer(start), self._outer(end - len(after))
        where = f" {self._handle}@{first}-{last}" if self._handle else ""
        return f"{before}[… {last - first} characters{where}]{after}"


def output_in(text: str, string: Branch, focus: Focus, read: Read) -> InnerOutput | None:
    """The reading of a string that holds lines of output and may not fit the budget, or None for any other."""
    raw = text[string.inside : string.ends[-1]] if string.ends else ""
    if len(raw) <= focus.budget or raw.count("\\n") < FEW:
        return None
    decoded = json.loads(f'"{raw}"')
    if decoded.count("\n") < FEW or not (inner := read(decoded, focus)).shows_any_line or inner.flowing:
        return None
    if isinstance(inner, CodeReading):
        # The code reader leaves the query to the ranker, which has little say among JSON records.
        touches = zip(inner.units, touched(focus.query, map(inner.show, inner.units)), strict=True)
        inner.units = [replace(u, weight=u.weight + TOUCHED * touch * (u.end - u.start)) for u, touch in touches]
    for unit in [each for each in inner.units if each.end - each.start > _LONGEST * focus.budget]:
        inner.units += inner.pieces(unit, PIECE)
    return InnerOutput(inner, raw, string.inside)


def escaped(text: str) -> str:
    """A text as the inside of a JSON string. Controls, line separators and lone surrogates become escapes."""
    return _STAYS_ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False)[1:-1])
