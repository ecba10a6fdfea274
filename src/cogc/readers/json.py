"""JSON and JSON Lines: minified, then whole records under their keys. What is shown still parses."""

import bisect
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from cogc.language.failures import is_error
from cogc.readers import lines
from cogc.readers.code.blocks import CodeReading
from cogc.readers.context import LONGEST_NAME, NAMING_KEYS
from cogc.readers.lines import REACH
from cogc.readers.notable import BATCH, FEW, columns_of, standing_out, weigh
from cogc.readers.units import PIECE, PREAMBLE_LENGTH, Focus, Reading, Remark, Unit
from cogc.readers.weights import QUERY_WEIGHT, TOUCHED, matches, touched
from cogc.text.json_spans import Branch, TooDeepError, minify, parse
from cogc.text.markers import QUOTE, quote
from cogc.text.strings import counted

Read = Callable[[str, Focus], Reading]

_OPENING = r"""(?:\{\s*+"|\[\s*+(?:[\[{"]|(?:-?\d[\d.eE+-]*+|true|false|null)\s*+,))"""
OPENS = re.compile(r"\ufeff?\s*+" + _OPENING)
# Tools put a few lines of their own first: a status, HTTP headers, or the end of a record that was cut.
_AFTER_PREAMBLE = re.compile(r"\n" + _OPENING)
# A record is kept whole up to about half the budget, within these bounds in bytes. A larger one is split by field.
_BYTES_A_TOKEN, _RECORD_BOUNDS = 2, (80, 6000)
# An object with up to _MOST_FIELDS keys is a record, and every field is offered. A larger one is a map, whose entries
# are compared like an array's.
_MOST_FIELDS = 100
# A gap of up to this many characters takes fewer tokens than its marker would.
_SHORTEST_GAP = 36
# The weights of a record's fields. A link is a URL, and a match for the query adds to a field's own weight.
_FIELD, _LINK_FIELD, _ERROR_FIELD, _MATCHING_FIELD = 0.4, 0.05, 1.0, 2.0
# When the query matches a map's key, the entries' other weights are divided by 1 plus this times that match.
_MENTIONED = 10
# Indentation can make JSON up to about this many times as long as its minified form.
_LAYOUT = 3

_BROKE_OFF = "[cogc: the JSON above breaks off; its closing brackets are added]"
_CLOSERS = {"[": "]", "{": "}", '"': '"', "lines": ""}
_SEPARATORS = {"[": ",", "{": ",", '"': "", "lines": "\n"}
_NOUNS = {"[": "item", "{": "key", '"': "character", "lines": "record"}
_ESCAPES = re.compile(r"\\\\|(?:\\u[0-9a-fA-F]{4})++")
_LOOK_ALIKE = re.compile(r"\[(?:…|/?(?i:cogc))")
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")
_STAYS_ESCAPED = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def follows_preamble(sample: str) -> bool:
    # A fence around all of it is a wrapper, whereas one further down belongs to a document.
    is_document = "```" in sample and not sample.startswith("```")
    return "{" in sample and not is_document and _AFTER_PREAMBLE.search(sample, 0, PREAMBLE_LENGTH) is not None


def read(text: str, focus: Focus, read_output: Read) -> Reading | None:
    """`read_output` reads a string that holds a command's output. It is passed in to avoid a circular import."""
    least, most = _RECORD_BOUNDS
    try:
        root = parse(text, max(least, min(most, _BYTES_A_TOKEN * focus.budget)), focus.json_depth, _drain)
        return None if root is None else JsonReading(text, root, focus, read_output)
    except (TooDeepError, RecursionError) as error:
        depth = f"over {focus.json_depth} deep (limits.json_depth)" if type(error) is TooDeepError else "too deep"
        reading = lines.read(text, focus)
        reading.note = f"JSON nested {depth}, as a plain excerpt"
        return reading


def _readable(text: str) -> str:
    """JSON with characters in place of their escapes, and no string that could pass for a marker."""
    if "\\u" in text:
        text = _ESCAPES.sub(lambda run: _escaped(json.loads(f'"{run[0]}"')), text)
    return _LOOK_ALIKE.sub(QUOTE + r"\g<0>", text) if "[" in text else text


def _drain(branch: Branch) -> None:
    """Score a long array's earliest values and free their memory. One batch stays, so the last is never small."""
    if len(branch.values) == 2 * BATCH and branch.kind != "{":
        _compare(branch, BATCH)
        del branch.values[:BATCH]


def _compare(branch: Branch, count: int) -> None:
    first = len(branch.starts) - len(branch.values)
    branch.notable |= standing_out(columns_of(branch.values[:count], range(first, first + count)))


class JsonReading(Reading):
    """A unit is a whole array item or object field, or just the key and opening bracket of one that is too large."""

    # A gap's marker costs more than usual here, since it holds a count and a handle.
    gap_cost = 18
    query_weight = QUERY_WEIGHT
    shows_any_line = False

    def __init__(self, text: str, root: Branch, focus: Focus, read: Read | None = None) -> None:
        super().__init__(text, ())
        self._root, self._focus, self._read = root, focus, read
        # The strings that hold a command's output, by the unit that opens each.
        self._outputs: dict[int | None, _InnerOutput] = {}
        # For each unit: its branch, its place there, and the unit that opens the branch.
        self._homes: list[tuple[Branch, int, int | None]] = []
        self._offers_all = True
        self._offer(root, None, (), 1.0)

    def _offer(self, branch: Branch, opener: int | None, needs: tuple[int, ...], share: float) -> None:
        if self._read and branch.kind == '"' and (output := _output_in(self.text, branch, self._focus, self._read)):
            self._outputs[opener], output.first = output, len(self.units)
            self.units += output.outer_units(needs, share)
            self._homes += [(branch, 0, opener)] * len(output.units)
            return
        weights = self._weights(branch)
        places = [n for n, weight in enumerate(weights) if weight]
        self._offers_all &= len(places) == len(weights)
        naming = self._naming_field(branch)
        named = needs if naming is None else (*needs, len(self.units) + places.index(naming))
        first = len(self.units)
        for place in places:
            inner = branch.branches.get(place)
            end = inner.inside if inner else branch.ends[place]
            # Include the comma, so that the unit touches the next and the selector charges no gap between them.
            if branch.kind != '"' and not inner and self.text.startswith(",", end):
                end += 1
            # An array element's opening bracket says nothing by itself, whereas a key does.
            weight = 0.0 if inner and branch.kind != "{" else weights[place] * share
            shown = self._member(branch, place)
            self.units.append(Unit(branch.starts[place], end, weight, needs if place == naming else named, shown=shown))
            self._homes.append((branch, place, opener))
        for index, place in enumerate(places, first):
            if inner := branch.branches.get(place):
                self._offer(inner, index, (index,), share * min(1.0, weights[place] / _FIELD))

    def _weights(self, branch: Branch) -> list[float]:
        count = len(branch.starts)
        texts = (self.text[start:end] for start, end in zip(branch.starts, branch.ends, strict=True))
        if not self._focus.query.isascii():
            texts = (_readable(text) for text in texts)
        if branch.kind != "{" or count > _MOST_FIELDS:
            _compare(branch, len(branch.values))
            weights = weigh(texts, count, branch.notable, self._focus)
            # In a map such as a lock file's, the entry that the query names goes before those that mention it.
            named = dict(matches(branch.keys, self._focus))
            divisor = 1 + _MENTIONED * max(named.values(), default=0.0)
            return [weight / divisor + _MATCHING_FIELD * named.get(n, 0.0) for n, weight in enumerate(weights)]
        touches = touched(self._focus.query, texts)
        fields = zip(branch.keys, branch.values, touches, strict=True)
        return [_field_weight(key, value) + _MATCHING_FIELD * touch for key, value, touch in fields]

    def _naming_field(self, branch: Branch) -> int | None:
        if branch.kind != "{" or len(branch.keys) > _MOST_FIELDS:
            return None
        places = (branch.keys.index(key) for key in NAMING_KEYS if key in branch.keys)
        return next((place for place in places if branch.ends[place] - branch.starts[place] < LONGEST_NAME), None)

    def _member(self, branch: Branch, place: int) -> str:
        start, end = branch.starts[place], branch.ends[place]
        if place in branch.foreign:
            return _disarmed(self.text[start:end])
        if inner := branch.branches.get(place):
            return _readable(minify(self.text[start : inner.inside - 1])) + inner.kind
        return _readable(self.text[start:end] if branch.kind == '"' else minify(self.text[start:end]))

    def whole(self) -> str | None:
        if self._outputs:
            is_near = len(self.text) <= _LAYOUT * REACH * self._focus.budget
            return JsonReading(self.text, self._root, self._focus).whole() if is_near else None
        size = sum(len(self.show(unit)) for unit in self.units)
        if not self._offers_all or size > REACH * self._focus.budget:
            return None
        return self.render(range(len(self.units)), "")

    def pieces(self, unit: Unit, size: int) -> Sequence[Unit]:
        """There are no pieces: large members were already split by field, and any other cut would not parse."""
        return ()

    def render(self, kept: Iterable[int], handle: str, *, terse: bool = False) -> str:
        members: defaultdict[int | None, set[int]] = defaultdict(set)
        for index in kept:
            member: int | None = index
            while member is not None and member not in members[opener := self._homes[member][2]]:
                members[opener].add(member)
                member = opener
        opening = "" if self._root.kind == "lines" else self._root.kind
        # A string may hold a line separator, after which its text starts a line.
        return quote(opening + self._inside(self._root, None, members, "" if terse else handle))

    def _inside(self, branch: Branch, opener: int | None, members: dict[int | None, set[int]], handle: str) -> str:
        """Render the kept members of a branch, with its gaps and its closing bracket."""
        if output := self._outputs.get(opener):
            return output.as_string(members.get(opener, ()), handle)
        parts, following = [], 0
        for index in sorted(members.get(opener, ())):
            place = self._homes[index][1]
            if place > following:
                parts.append(self._gap(branch, following, place - 1, handle))
            shown = self.show(self.units[index])
            inner = branch.branches.get(place)
            parts.append(shown + self._inside(inner, index, members, handle) if inner else shown)
            if inner and inner.is_cut and branch is self._root:
                parts.append(json.dumps(_BROKE_OFF))
            following = place + 1
        if following < len(branch.starts):
            parts.append(self._gap(branch, following, len(branch.starts) - 1, handle))
        return _SEPARATORS[branch.kind].join(parts) + _CLOSERS[branch.kind]

    def _gap(self, branch: Branch, first: int, last: int, handle: str) -> str:
        start, end = branch.starts[first], branch.ends[last]
        if end - start <= _SHORTEST_GAP and branch.kind in ("[", "{"):
            return _readable(minify(self.text[start:end]))
        count = end - start if branch.kind == '"' else last - first + 1
        on_own_lines = branch.kind == "lines" and self.text[start - 1 : start] in ("", "\n")
        if on_own_lines and self.text[end : end + 1] in ("", "\r", "\n"):
            where = f":{self.line_at(start)}-{self.line_at(end - 1)}"
        else:
            where = f"@{start}-{end}"
        marker = f"[… {counted(count, _NOUNS[branch.kind])}{f' {handle}{where}' if handle else ''}]"
        return _as_member(branch.kind, marker, "…")

    def close(self, body: str, handle: str) -> str:
        kind, note = self._root.kind, f"excerpt; expand {handle}, or the handle at a gap"
        member = _as_member(kind, "[cogc]", note) if kind == "{" else _as_member(kind, f"[cogc: {note}]", "")
        inside = body.removesuffix(_CLOSERS[kind])
        separator = "" if inside == kind else _SEPARATORS[kind]
        return inside + separator + member + _CLOSERS[kind]


def _disarmed(line: str) -> str:
    """A line that is not JSON, quoted if it could pass for a marker between records."""
    return QUOTE + line if _LOOK_ALIKE.match(line.lstrip().lstrip('"')) else line


def _as_member(kind: str, marker: str, value: str) -> str:
    """A marker in the form that its place allows: an element, a key with a value, or part of a string."""
    string = json.dumps(marker, ensure_ascii=False)
    if kind == "{":
        return f"{string}:{json.dumps(value, ensure_ascii=False)}"
    return string[1:-1] if kind == '"' else string


def _field_weight(key: str, value: object) -> float:
    # An object's own text may be large, and only whether it is empty matters here.
    text = "…" if value and isinstance(value, dict) else str(value)
    if is_error(key, text):
        return _ERROR_FIELD
    return _LINK_FIELD if text.startswith(("http://", "https://")) else _FIELD


class _InnerOutput(Reading):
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
            yield replace(unit, **span, weight=unit.weight * share, needs=own, shown=_escaped(self.show(unit)))

    def as_string(self, kept: Iterable[int], handle: str) -> str:
        """The rest of the string after its opening quote."""
        self._handle = handle
        indices = [index - self.first for index in kept]
        end = max((self.units[n].end for n in indices if not isinstance(self.units[n], Remark)), default=0)
        # `render` drops a final line feed, but here that is part of the string's value.
        ending = "\n" if self.text.endswith("\n") and not self.text[end:].strip() else ""
        return _escaped(self.render(indices, handle) + ending) + '"'

    def gap(self, start: int, end: int, terse: bool) -> str:
        before = "\n" if start and self.text.startswith("\n", start) else ""
        start += len(before)
        line = self.text.rfind("\n", start, end)
        after = self.text[line:end] if line >= 0 and end < len(self.text) and not self.text[line:end].strip() else ""
        first, last = self._outer(start), self._outer(end - len(after))
        where = f" {self._handle}@{first}-{last}" if self._handle else ""
        return f"{before}[… {last - first} characters{where}]{after}"


def _output_in(text: str, string: Branch, focus: Focus, read: Read) -> _InnerOutput | None:
    """The reading of a string that holds lines of output and may not fit the budget, or None for any other."""
    raw = text[string.inside : string.ends[-1]] if string.ends else ""
    if len(raw) <= focus.budget or raw.count("\\n") < FEW:
        return None
    decoded = json.loads(f'"{raw}"')
    if decoded.count("\n") < FEW or not (inner := read(decoded, focus)).shows_any_line or inner.flowing:
        return None
    if isinstance(inner, CodeReading):
        # The code reader leaves query matching to the ranker, whose score counts for little in JSON, so match here.
        touches = zip(inner.units, touched(focus.query, map(inner.show, inner.units)), strict=True)
        inner.units = [replace(u, weight=u.weight + TOUCHED * touch * (u.end - u.start)) for u, touch in touches]
    for unit in [each for each in inner.units if each.end - each.start > _BYTES_A_TOKEN * focus.budget]:
        inner.units += inner.pieces(unit, PIECE)
    return _InnerOutput(inner, raw, string.inside)


def _escaped(text: str) -> str:
    """A text as the inside of a JSON string. Controls, line separators and lone surrogates become escapes."""
    return _STAYS_ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False)[1:-1])
