"""Where a JSON text's records are. Values are shown from the text itself, so numbers keep their spelling."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, Literal

import msgspec

from cogc.text.strings import to_bytes

# Indentation can make a record this many times as long as its minified form.
_LAYOUT = 3
# A text counts as JSON only if at least this share of it is JSON. Otherwise it merely quotes some.
_LEAST_SHARE = 0.7
# In a long string, a shorter sentence is joined to the next, and a longer one is cut by `_PIECE`. In characters.
_SHORTEST_PIECE, _LONGEST_PIECE = 40, 400
_DEEPEST_RECORD = 50

_STRING = r'"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
_SCALAR = re.compile(
    _STRING + r"|-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?|true|false|null|NaN|-?Infinity"
)
_KEY = re.compile(rf"({_STRING})[ \t\r\n]*+:[ \t\r\n]*+")
_OPENS = re.compile(r'\{\s*+"|\[\s*+(?:\{\s*+)?"')
_SPACE = re.compile(r"[ \t\r\n]*+")
_COMMA = re.compile(r"[ \t\r\n]*+(,[ \t\r\n]*+)?")
_AFTER_VALUE = re.compile(r'[ \t\r]*+(?:\n|\Z|(?=\{"))')
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^ \t\r\n"]++')
_BREAK = re.compile(r"\\\\|(\\n|[.!?] |[。！？]|\\u3002)")
_CHARACTER = r"(?:\\u[dD][89abAB]..\\u....|\\u....|\\.|[^\\])"
_JOINED = rf"(?:(?:\u200d|\\u200[dD]){_CHARACTER}|[\u0300-\u036f\ufe0f\U0001f3fb-\U0001f3ff]|\\u[fF][eE]0[fF])"
# Up to 32 steps, each one character or six ASCII ones (about as many tokens), and then the rest of a word or number.
_PIECE = re.compile(rf"(?:(?:[ -\[\]-~]{{1,6}}+|{_CHARACTER}){_JOINED}{{0,8}}+){{1,32}}+[A-Za-z0-9.-]{{0,40}}+")
# Whole numbers are read as floats, which have no limit on digits. They are only compared, never shown.
_decode = json.JSONDecoder(parse_int=float).raw_decode


class TooDeepError(Exception):
    """Nesting past the limit."""


class _MalformedError(Exception):
    """Its argument is the offset at which the text stops being JSON."""


class Branch(msgspec.Struct):
    """A value too large to keep whole, as its members. A string's members are its lines and sentences."""

    kind: Literal["[", "{", '"', "lines"]
    # The offset just inside its opening bracket.
    inside: int
    # A member of an object starts at its key.
    starts: list[int] = []
    ends: list[int] = []
    # The members, decoded. The caller's `drain` may have taken the earliest of a long array's.
    values: list[Any] = []
    # A score, by index, for each unusual member that `drain` took.
    notable: dict[int, float] = {}
    keys: list[str] = []
    # The members that are too large themselves, by index.
    branches: dict[int, "Branch"] = {}
    # The indices of the lines that are not JSON.
    foreign: set[int] = set()
    # Whether the text stops being JSON before this value's closing bracket.
    is_cut: bool = False

    def add(self, start: int, end: int, value: Any) -> None:
        if isinstance(value, Branch):
            self.branches[len(self.starts)] = value
            value = value.decoded()
        self.starts.append(start)
        self.ends.append(end)
        self.values.append(value)

    def decoded(self) -> Any:
        """The value used to compare records: a dict for an object, and only the `kind` for anything else."""
        return dict(zip(self.keys, self.values, strict=True)) if self.kind == "{" else self.kind


def minify(text: str) -> str:
    """JSON, or a part of it that starts outside a string, without the white space between its tokens."""
    return "".join(_TOKEN.findall(text)) if " " in text or "\n" in text or "\t" in text else text


def is_json(text: str, start: int = 0) -> bool:
    """Whether an object, or an array of objects or strings, opens at an offset."""
    return _OPENS.match(text, start) is not None


def records(text: str, start: int, end: int, longest: int) -> Iterator[tuple[int, int]]:
    """The spans of a piece of JSON that can be quoted alone. Text that is not JSON is one span.

    An object or array of up to `longest` bytes is whole. A longer one is split, and adjacent scalars share a span.
    """
    try:
        root = parse(text[start:end], longest, _DEEPEST_RECORD) if end - start > longest else None
    except (TooDeepError, RecursionError):
        root = None
    if root is None or root.kind == '"' or not root.starts:
        yield start, end
    else:
        yield from ((start + first, start + last) for first, last in _records(root, longest))


def _records(branch: Branch, longest: int) -> Iterator[tuple[int, int]]:
    run: tuple[int, int] | None = None
    for place, (first, last, value) in enumerate(zip(branch.starts, branch.ends, branch.values, strict=True)):
        inner = branch.branches.get(place)
        is_nested = inner is not None or isinstance(value, dict | list)
        if run and (is_nested or last - run[0] > longest // 2):
            yield run
            run = None
        if inner and inner.kind != '"' and inner.starts:
            # The key that opens a member goes with the member's first record.
            (_, stop), *others = _records(inner, longest)
            yield from ((first, stop), *others)
        elif is_nested:
            yield first, last
        else:
            run = (run[0] if run else first, last)
    if run:
        yield run


def parse(text: str, largest: int, deepest: int, drain: Callable[[Branch], None] | None = None) -> Branch | None:
    """A document, a branch of kind "lines" for several, or None if the text is not JSON.

    A record over `largest` bytes, or a string over half of that, becomes a `Branch`. `drain` runs after each member and
    may take values to save memory.
    """
    parser = _Parser(text, largest, deepest, drain or (lambda _: None))
    start = _skip(text, int(text.startswith("\ufeff")))
    lines = parser.lines(start)
    if len(lines.starts) == 1 and not lines.foreign and not _is_cut(lines.branches.get(0)):
        return lines.branches.get(0) or parser.open(start, 1)[0]
    foreign = sum(lines.ends[n] - lines.starts[n] for n in lines.foreign)
    return lines if len(lines.foreign) < len(lines.starts) and foreign <= (1 - _LEAST_SHARE) * len(text) else None


def _is_cut(value: Any) -> bool:
    return isinstance(value, Branch) and value.is_cut


def _skip(text: str, at: int) -> int:
    return match.end() if (match := _SPACE.match(text, at)) else at


class _Parser:
    def __init__(self, text: str, largest: int, deepest: int, drain: Callable[[Branch], None]) -> None:
        self.text = text
        self.drain = drain
        self.largest = largest
        self.deepest = deepest
        # Where the outermost value that is being read starts.
        self.top = 0

    def lines(self, at: int) -> Branch:
        """Values one after another, and between them whatever lines are not JSON."""
        text, lines, malformed_to = self.text, Branch("lines", at), 0
        while at < len(text):
            end = None
            if at >= malformed_to and text[at] in '[{"':
                self.top = at
                try:
                    value, end = self.value(at, 1)
                except _MalformedError as error:
                    # Parsing again inside a long failed value would take quadratic time, so it is skipped. A short one
                    # is retried, so that a truncated line does not take the next records with it.
                    if text.count("\n", at, error.args[0]) > 2:
                        malformed_to = error.args[0]
            if end is None or not (_AFTER_VALUE.match(text, end) or _is_cut(value)):
                lines.foreign.add(len(lines.starts))
                at = text.rfind("\n", lines.ends[-1] if lines.ends else 0, at) + 1 or at
                stop = text.find("\n", at)
                value = text[at : len(text) if stop < 0 else stop].removesuffix("\r")
                end = at + len(value)
            lines.add(at, end, value)
            self.drain(lines)
            at = _skip(text, end)
        return lines

    def value(self, at: int, depth: int) -> tuple[Any, int]:
        """The decoded value at an offset, or a branch if it is too large, and where it ends."""
        if self.text.startswith(("[", "{"), at):
            # Decoding a window bounds the work spent on a value that proves too large.
            window = self.text[at : at + _LAYOUT * self.largest]
            try:
                value, length = _decode(window)
            except (ValueError, RecursionError):
                return self.open(at, depth)
            return (value, at + length) if self._is_small(window[:length], depth) else self.open(at, depth)
        if not (scalar := _SCALAR.match(self.text, at)):
            raise _MalformedError(at)
        if self.text[at] == '"' and len(to_bytes(scalar[0])) > self.largest // 2:
            return self.string(at, scalar.end()), scalar.end()
        return _decode(scalar[0])[0], scalar.end()

    def _is_small(self, record: str, depth: int) -> bool:
        # A record with enough brackets to be nested too deep goes to `open`, which checks the depth.
        if len(record) > self.deepest - depth < record.count("[") + record.count("{"):
            return False
        return len(record) * 3 <= self.largest or len(to_bytes(minify(record))) <= self.largest

    def open(self, at: int, depth: int) -> tuple[Branch, int]:
        text = self.text
        if depth > self.deepest:
            raise TooDeepError
        if text[at] == '"':
            end = _decode(text, at)[1]
            return self.string(at, end), end
        branch, closer = (Branch("[", at + 1), "]") if text[at] == "[" else (Branch("{", at + 1), "}")
        at = _skip(text, at + 1)
        more = not text.startswith(closer, at)
        try:
            while more:
                key, after_key = self.key(at) if closer == "}" else (None, at)
                value, end = self.value(after_key, depth + 1)
                comma = _COMMA.match(text, end)
                following, more = (comma.end(), bool(comma[1])) if comma else (end, False)
                branch.is_cut = _is_cut(value)
                # With nothing after it, a number may itself be cut short.
                if not (more or branch.is_cut or text.startswith(closer, following)):
                    raise _MalformedError(following)
                if key is not None:
                    branch.keys.append(key)
                branch.add(at, end, value)
                self.drain(branch)
                if branch.is_cut:
                    return branch, end
                at = following
        except _MalformedError:
            # A document that breaks off near the text's end keeps its whole records. The last, partial one is text.
            if at - branch.inside <= self.largest or at - self.top < _LEAST_SHARE * len(text):
                raise
            branch.is_cut = True
            return branch, at
        return branch, at + 1

    def key(self, at: int) -> tuple[str, int]:
        if not (key := _KEY.match(self.text, at)):
            raise _MalformedError(at)
        return key[1][1:-1], key.end()

    def string(self, start: int, end: int) -> Branch:
        """A long string as lines and sentences, cut further where it has none, but never inside an escape."""
        branch, at = Branch('"', start + 1), start + 1
        breaks = [match.end() for match in _BREAK.finditer(self.text, at, end - 1) if match[1]]
        for stop in (*breaks, end - 1):
            if stop - at > _LONGEST_PIECE:
                for piece in _PIECE.finditer(self.text, at, stop):
                    branch.add(piece.start(), piece.end(), piece[0])
                at = stop
            elif stop - at >= _SHORTEST_PIECE or at < stop == end - 1:
                branch.add(at, stop, self.text[at:stop])
                at = stop
        return branch
