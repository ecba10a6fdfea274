"""A JSON text's records as units, and some of them as JSON again."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from cogc.language.failures import is_error
from cogc.readers.context import LONGEST_NAME, NAMING_KEYS
from cogc.readers.json.output import InnerOutput, Read, escaped, output_in
from cogc.readers.lines import REACH
from cogc.readers.notable import BATCH, columns_of, standing_out, weigh
from cogc.readers.units import Focus, Reading, Unit
from cogc.readers.weights import QUERY_WEIGHT, matches, touched
from cogc.text.json_spans import Branch, minify
from cogc.text.markers import QUOTE, quote
from cogc.text.strings import counted

# An object with up to _MOST_FIELDS keys is a record, and every field is offered. A larger one is a map, whose entries
# are compared like an array's.
_MOST_FIELDS = 100
# A gap of up to this many characters takes fewer tokens than its marker would.
_SHORTEST_GAP = 36
# The weights of a record's fields: an ordinary one such as a total, a URL, an error, and a match for the query.
_FIELD, _LINK_FIELD, _ERROR_FIELD, _MATCHING_FIELD = 0.4, 0.05, 1.0, 2.0
# How far a key's match with the query lowers the map's other entries.
_MENTIONED = 10

# Layout can make a text this many times as long as its minified form.
_LAYOUT = 3

_BROKE_OFF = "[cogc: the JSON above breaks off; its closing brackets are added]"
_CLOSERS = {"[": "]", "{": "}", '"': '"', "lines": ""}
_SEPARATORS = {"[": ",", "{": ",", '"': "", "lines": "\n"}
_NOUNS = {"[": "item", "{": "key", '"': "character", "lines": "record"}
_ESCAPES = re.compile(r"\\\\|(?:\\u[0-9a-fA-F]{4})++")
_LOOK_ALIKE = re.compile(r"\[(?:…|/?(?i:cogc))")


def _readable(text: str) -> str:
    """JSON with characters in place of their escapes, and no string that could pass for a marker."""
    if "\\u" in text:
        text = _ESCAPES.sub(lambda run: escaped(json.loads(f'"{run[0]}"')), text)
    return _LOOK_ALIKE.sub(QUOTE + r"\g<0>", text) if "[" in text else text


def drain(branch: Branch) -> None:
    """Score a long array's earliest values and free their memory.

    One batch is held back, so the last is never small.
    """
    if len(branch.values) == 2 * BATCH and branch.kind != "{":
        _compare(branch, BATCH)
        del branch.values[:BATCH]


def _compare(branch: Branch, count: int) -> None:
    first = len(branch.starts) - len(branch.values)
    branch.notable |= standing_out(columns_of(branch.values[:count], range(first, first + count)))


class JsonReading(Reading):
    """A unit is a whole member of a branch, or the key and bracket that open a member too large for that."""

    # A marker holds a count and a handle.
    gap_cost = 18
    query_weight = QUERY_WEIGHT
    shows_any_line = False

    def __init__(self, text: str, root: Branch, focus: Focus, read: Read | None = None) -> None:
        super().__init__(text, ())
        self._root, self._focus, self._read = root, focus, read
        # The strings that hold a command's output, by the unit that opens each.
        self._outputs: dict[int | None, InnerOutput] = {}
        # For each unit: its branch, its place there, and the unit that opens the branch.
        self._homes: list[tuple[Branch, int, int | None]] = []
        self._offers_all = True
        self._offer(root, None, (), 1.0)

    def _offer(self, branch: Branch, opener: int | None, needs: tuple[int, ...], share: float) -> None:
        if self._read and branch.kind == '"' and (output := output_in(self.text, branch, self._focus, self._read)):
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
            if named := matches(branch.keys, self._focus):
                best = max(weight for _, weight in named)
                weights = [weight / (1 + _MENTIONED * best) for weight in weights]
                for place, weight in named:
                    weights[place] += weight * _MATCHING_FIELD
            return weights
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
        """A branch after its opening bracket."""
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
