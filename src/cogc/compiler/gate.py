"""The gate: does a finished text keep what was protected, and state no value that its sources lack?

It takes the sources and the text, and nothing that a reader or a layout made. So it can check anyone's summary, and it
catches a fault in cogc's own readers.
"""

import functools
import html
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import msgspec

from cogc.compiler.request import Request
from cogc.compiler.sources import stated_rules
from cogc.text.terminal import without_codes
from cogc.text.values import exact_values, is_number

# What a text may add to its sources: cogc's markers, and the numbers of a list.
_MARKER = re.compile(
    r"""\[(?:…\ |cogc[:\ ]) (?:[^\[\]\n]|\[[^\[\]\n]{0,400}+\]){0,4000}+ \]
    | "\[cogc\]":"[^"\n]{0,400}+"      # as a member of a JSON object""",
    re.VERBOSE,
)
_FRAME = re.compile(
    r"""\]\ (\d{1,12}+)\ similar           # how many lines of a log are alike
    | ,\ \+(\d{1,12}+)\]                  # how many more ids a label stands for
    | ^[ \t]{0,12}(?P<item>\d{1,4})[.)](?=\s)""",
    re.MULTILINE | re.VERBOSE,
)
# A hash counts as a handle only after "[…", "expand", "expanded" or "nothing in", or before a source's id or a range.
_HANDLE = re.compile(
    r"""(?<![\w/.-]) [0-9a-f]{8,64}+ (?: /(?:ID\b)? | (?=[:@][\dA]) )
    | (?: (?<=\[…\ ) | (?<=expand\ ) | (?<=expanded\ ) | (?<=nothing\ in\ ) ) [0-9a-f]{8,64}+ (?![\w.-])""",
    re.VERBOSE,
)
_SETTING = re.compile(r"\blimits\.[a-z_]++")
# In a marker, an integer is a count if a word or ")" follows it or "×" precedes it. Any other is a line, row or cell.
_WHOLE_NUMBER = re.compile(
    r"(?<![\w./+-])(?:\d{1,12}+-)?(\d[\d,]{0,14}+)(?![\w/%-]|\.\w)(?=(?P<count> [^\W\d]|\))?)|×(\d{1,12}+)"
)
_RANGE = re.compile(r"[:@](?:\d{1,12}+(?:-\d{1,12}+)?|A-B)(?![\w-]|\.\w)")
# A word that touches a gap marker was cut there, so it need only be part of a source's word.
_CUT_WORD = re.compile(r"""(?<![^\s"'\[\](){}])[^\s"'\[\](){}]++(?=\[…)|(?:\[…[^\]\n]{0,400}+\])([^\s"'\[\](){}]++)""")
# In a JSON array without spaces, "1,200" is two numbers.
_NUMBER_LIST = re.compile(r"(?:\[|(?:[\]\"}]|true|false|null),)[-\d.,eE+]++")
_WORD_IN_LABEL = re.compile(r"[^\s,]++")
# A source's label with its lines, as in "[build.log:10-40]".
_RANGED_NAME = re.compile(r"(?<!\S)(\[?+)([^\s:]++):(?:\d{1,7}+-)?(\d{1,7}+)(?![:\d])")

_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")
_INLINE_TAG = re.compile(r"</?(?:a|abbr|b|code|em|font|i|kbd|mark|samp|small|span|strong|tt|u|var|wbr)\b[^<>]*+>", re.I)
_TAG = re.compile(r"<[^<>]*+>")
_LIST_ITEM = re.compile(r"""<(?:ol|li)\b(?:[^<>]{0,200}?\b(?:start|value)=["']?(\d{1,4}))?""", re.I)
_IN_A_NUMBER = re.compile("[0-9]{2}")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_SPACE_BEFORE_UNIT = re.compile(r"(?<=[0-9])\s++(?=[^\s\d])")
# Parts of a value that may be quoted alone: a path without its "./", the port of a host, and the date of a timestamp.
_TRUE_PART = re.compile(r"\./(.+)|(?!\d++:)[\w.-]++:(\d{2,5})|(\d{4}-\d\d-\d\d)T.*")
_LINE_END = re.compile(r"\r\n?")
# This many characters on each side of a match are parsed, to check that it is a whole value and not part of one.
_AROUND = 120
# A source of one line can still have rows or cells, so a position up to this is never doubted.
_FEWEST_LINES = 99


class Fidelity(msgspec.Struct, frozen=True):
    """What the gate found.

    Attributes:
        passed: Whether nothing protected is missing and nothing is invented.
        critical_retention: The share of the protected texts that are there word for word.
        exact_number_retention: The share of their numbers that are there.
        exact_identifier_retention: The share of their other exact values that are there.
        missing_critical_ids: The ids of the protected texts that are not.
        missing_numbers: Their numbers that are missing.
        missing_identifiers: Their other exact values that are missing.
        invented_values: The exact values of the text that no source has.
        warnings: Anything else that the caller should know.
    """

    passed: bool
    critical_retention: float
    exact_number_retention: float
    exact_identifier_retention: float
    missing_critical_ids: tuple[str, ...]
    missing_numbers: tuple[str, ...]
    missing_identifiers: tuple[str, ...]
    invented_values: tuple[str, ...]
    warnings: tuple[str, ...]


def check(request: Request, text: str, *, warnings: Sequence[str] = ()) -> Fidelity:
    """Judge a text by the request that it was made from."""
    protected = list(_protected(request))
    evened = _evened(text)
    lost = [name for name, part in protected if _evened(part).strip() not in evened]
    wanted = dict.fromkeys(value for _, part in protected for value in exact_values(part))
    absent = wanted.keys() - exact_values(text) if wanted else set()
    numbers = [value for value in wanted if is_number(value)]
    names = [value for value in wanted if not is_number(value)]
    invented = _invented_in_package(request, text)
    return Fidelity(
        passed=not (lost or absent or invented),
        critical_retention=_share_kept(len(lost), len(protected)),
        exact_number_retention=_share_kept(len(absent.intersection(numbers)), len(numbers)),
        exact_identifier_retention=_share_kept(len(absent.intersection(names)), len(names)),
        missing_critical_ids=tuple(dict.fromkeys(lost)),
        missing_numbers=tuple(value for value in numbers if value in absent),
        missing_identifiers=tuple(value for value in names if value in absent),
        invented_values=invented,
        warnings=(*warnings, *([] if protected else ["nothing is protected, so only invented values were looked for"])),
    )


def invented_values(text: str, sources: Iterable[str], likeliest: Sequence[str] = ()) -> tuple[str, ...]:
    """The exact values of a text that none of the sources has, in order.

    `likeliest` are whole lines of the sources. They are searched first, which spares most searches of a large source.
    """
    text, sources = _plain_digits(without_codes(text)), list(sources)

    def missing_in(reading: str) -> list[str]:
        return _unexplained(_unexplained(_claimed(reading, sources), reading, likeliest), reading, sources)

    missing = missing_in(text)
    if missing and "\\" in text:
        # "\n" separates two values in a JSON string but not in a Windows path, so a value may pass either way.
        others = set(missing_in(_ESCAPE.sub(_unescaped, text)))
        # A value that began at an escape has lost its backslash.
        readings = {value: _ESCAPE.sub(_unescaped, f"{value} \\{value}") for value in missing}
        missing = [value for value in missing if any(other in readings[value] for other in others)]
    return tuple(missing)


def _invented_in_package(request: Request, text: str) -> tuple[str, ...]:
    """`invented_values` for a request. For speed, the sources that the text names are searched first."""
    by_id = {source.id: source.text for source in request.sources}

    def without_range(label: re.Match[str]) -> str:
        is_true = label[2] in by_id and int(label[3]) <= _most_lines(by_id[label[2]])
        return label[1] + label[2] if is_true else label[0]

    text = _RANGED_NAME.sub(without_range, text)
    words = {word.strip("[]:") for word in _WORD_IN_LABEL.findall(text)}
    named = chain.from_iterable(pair for pair in by_id.items() if pair[0] in words)
    own = "\n".join(_own_words(request))
    sources, likeliest = [*by_id.values(), "\n".join([own, *by_id])], [own, *named]
    invented = invented_values(text, sources, likeliest)
    if invented and (masked := _without_ids(text, by_id)) != text:
        return invented_values(masked, sources, likeliest)
    return invented


def _without_ids(text: str, ids: Iterable[str]) -> str:
    """The text with "ID" for each id in a marker, where part of one such as `host:8000/items` looks like a range."""
    markers = "\n".join(_MARKER.findall(text))
    if not (found := sorted((name for name in ids if name in markers), key=len, reverse=True)):
        return text
    whole_id = re.compile(rf"(?<=[ /])(?:{'|'.join(map(re.escape, found))})(?=[ ,:@\]])")
    return _MARKER.sub(lambda marker: whole_id.sub("ID", marker[0]), text)


def _claimed(text: str, sources: Sequence[str]) -> list[str]:
    """The exact values to verify in a text. Handles, and plausible counts and positions that cogc adds, are exempt."""
    size = sum(map(len, sources)) + len(sources)

    def unless_possible(match: re.Match[str]) -> str:
        number = int((match[1] or match[3]).replace(",", ""))
        is_count = match["count"] or match[3] or number <= _FEWEST_LINES
        is_possible = number <= size and (is_count or number <= longest())
        return " " if is_possible else match[0]

    def content(marker: re.Match[str]) -> str:
        said = _RANGE.sub(" ", _HANDLE.sub(" ", _SETTING.sub(" ", marker[0])))
        return "\n" + _WHOLE_NUMBER.sub(unless_possible, said)

    def unless_false(frame: re.Match[str]) -> str:
        number = int(frame[frame.lastindex or 0])
        is_possible = (number <= lines or number <= items()) if frame["item"] else number <= size
        return "\n" if is_possible else frame[0]

    longest = functools.cache(lambda: max(map(_most_lines, sources), default=0))
    items = functools.cache(lambda: max(map(_highest_item, sources), default=0))
    text = _spaced_lists(_spelled_out(text))
    lines = _most_lines(text)
    return list(dict.fromkeys(exact_values(_FRAME.sub(unless_false, _MARKER.sub(content, text)))))


def _most_lines(source: str) -> int:
    """The highest line number that a source can have, however its lines end, and also inside JSON strings."""
    return 1 + sum(map(source.count, ("\n", "\r", "\\n")))


def _highest_item(source: str) -> int:
    """The highest number that an item of an HTML list can have. The page does not spell these numbers out."""
    starts = _LIST_ITEM.findall(source)
    return len(starts) + max((int(start) for start in starts if start), default=0)


def _unexplained(values: Sequence[str], text: str, sources: Sequence[str]) -> list[str]:
    """The values that no source has, as it is written or in any way that `_forms` decodes it."""
    missing, cut = list(values), functools.cache(lambda: _cut_values(text))
    for form in _forms("\n".join(sources)) if missing else ():
        # A text shows its values in their sources' order, so each search starts where the last one ended.
        values, missing, at = missing, [], 0
        for value in values:
            found = _find(value, form, at, len(form))
            found = _find(value, form, 0, at + len(value) - 1) if found < 0 else found
            if found >= 0:
                at = found
            elif not (value in form and value in cut()):
                missing.append(value)
        if not missing:
            break
    return missing


def _cut_values(text: str) -> set[str]:
    """The values that need only be part of a source's word: a cut one, or a name in a marker, such as a folder."""
    parts = [match[1] or match[0] for match in _CUT_WORD.finditer(text)]
    parts += [name for marker in _MARKER.findall(text) for name in exact_values(marker) if not is_number(name)]
    return {value for part in parts for value in exact_values(part)}


def _find(value: str, source: str, start: int, end: int) -> int:
    """Where a source has a value as a whole, or -1. "30" is not found in "300"."""
    while (at := source.find(value, start, end)) >= 0:
        start, stop = at + 1, at + len(value)
        if _IN_A_NUMBER.match(source, stop - 1) or (at and _IN_A_NUMBER.match(source, at - 1)):
            continue
        # The word before can decide where a value begins, and the word after can be its unit.
        before = " ".join(source[max(0, at - _AROUND) : at].rsplit(" ", 2)[-2:])
        last = source.find(" ", stop + 1, stop + _AROUND)
        if _states(before + source[at : stop + _AROUND if last < 0 else last], value):
            return at
    return -1


def _states(text: str, value: str) -> bool:
    # "30 seconds" also vouches for a bare "30".
    values = exact_values(text)
    if any(value in (each, each.partition(" ")[0]) for each in values):
        return True
    return any(value in parts.groups() for each in values if value in each and (parts := _TRUE_PART.fullmatch(each)))


def _forms(source: str) -> Iterator[str]:
    """A source as it is, and as it reads without terminal codes, JSON's escapes and layout, or HTML's markup."""
    yield source
    if not source.isascii():
        yield (source := _plain_digits(source))
    if "\x1b" in source or "\b" in source:
        yield (source := without_codes(source))
    if "\\" in source:
        yield _spelled_out(source)
        yield without_codes(_ESCAPE.sub(_unescaped, source))
    if (spaced := _spaced_lists(source)) != source:
        yield spaced
    if "<" in source or "&" in source:
        yield html.unescape(source)
        yield " ".join(html.unescape(_TAG.sub(" ", _INLINE_TAG.sub("", source))).split())
    # A line can end between a number and its unit.
    if (joined := _SPACE_BEFORE_UNIT.sub(" ", source)) != source:
        yield joined


def _plain_digits(text: str) -> str:
    """The text with the digits of every script written as 0 to 9, the only digits that `exact_values` knows."""
    return text if text.isascii() else _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)


def _spaced_lists(text: str) -> str:
    return _NUMBER_LIST.sub(lambda numbers: numbers[0].replace(",", ", "), text)


def _spelled_out(text: str) -> str:
    """The text with JSON's Unicode escapes decoded. Other escapes stay as they are."""
    return _ESCAPE.sub(lambda escape: _unescaped(escape) if escape[1] else escape[0], text)


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else "\n" if escape[2] in "nrt" else escape[2]


def _protected(request: Request) -> Iterator[tuple[str, str]]:
    """Each text that must survive, with its name."""
    named = list(request.own_texts().items())
    for source in request.sources:
        spans = [(0, len(source.text))] if source.level.protected else stated_rules(source)
        named += [(source.id, source.text[start:end]) for start, end in spans]
    return ((name, text) for name, text in named if text.strip())


def _own_words(request: Request) -> Iterator[str]:
    """All that a request says beside its sources."""
    yield from request.own_texts().values()
    for procedure in request.procedures:
        yield from (procedure.id, procedure.title, *procedure.steps)
    # A package may show who wrote a source, and when.
    yield from (str(value) for source in request.sources for value in source.metadata.values())


def _evened(text: str) -> str:
    """The text with LF line ends, so that a summary saved with CRLF or CR still matches its sources."""
    return _LINE_END.sub("\n", text)


def _share_kept(lost: int, total: int) -> float:
    return 1 - lost / total if total else 1.0
