"""One pass over a log. It groups lines into templates, and keeps a few bytes a line and a bounded list of alarms.

A line's wording is its words without numbers, times and paths. Wordings that differ only in names have one template.
"""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, count, filterfalse, repeat
from operator import itemgetter

from cogc.language.failures import TROUBLE, cues
from cogc.readers.lines import Lines, visible_end
from cogc.text.strings import to_bytes
from cogc.text.terminal import RED, displayed

# A byte table that turns punctuation into spaces, and dots, dashes and other scripts into letters. A word that still
# has a digit or a slash is a value, and is no part of the wording.
_PARTING = b",:;=()[]{}<>\"'`|*#!?+~^&%$"
_JOINING = dict(zip(b"._-123456789", b"xyz000000000", strict=True))
_PLAIN = bytes(32 if b in _PARTING else 97 + b % 26 if b > 127 else _JOINING.get(b, b) for b in range(256))
# In Chinese and Japanese no space separates a number from the words around it.
_OTHER_SCRIPTS = range(0xE3, 0xEE)
_BY_OTHER_SCRIPT = re.compile(rb"[0-9](?:(?<=[\xe3-\xed]...)[0-9]*+|(?=[\xe3-\xed]))")
_DATES = frozenset(b"Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun AM PM".split())
# A word used at most _RARE_WORD times may be a name. It is one if _VARIANTS wordings differ only in such words.
_RARE_WORD, _VARIANTS = 3, 3
# A wording may have one name, and one more for every this many words.
_WORDS_A_NAME = 8
# Past this many wordings the text is not made from templates, and new lines share one, so that memory stays bounded.
_MOST = 200_000
OTHER = -1

# A line's start is enough to tell its kind, and a huge line must not become millions of words.
_head = itemgetter(slice(1000))


# What CI services and container tools put before a tool's own words: a job's name, a time, a build step.
_PREFIX = re.compile(
    r"""\A(?:[^\t]{1,80}\t[^\t]{1,80}\t(?=\ufeff?\d{4}-) | [\w.-]{1,40}[-_]\d{1,3}\ +\|\ )?\ufeff?
    (?:\[?(?:\d{4}[-/]\d\d[-/]\d\d[T\ ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?\]?(?:\ |$)
      |\#\d{1,3}\ \d{1,5}\.\d{1,3}(?:\ |$) ){0,2}""",
    re.VERBOSE,
)
# A service's record has a time and a level, or a time in a form of its own. A CI service's time alone makes none.
TIME = re.compile(r"\d\d:\d\d:\d\d|\b1\d{9}\b|^\d{6} \d{6} ")
_LEVEL = re.compile(r"\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL|Info|Warning|Error)\b(?!:)|level=")
HEADER = 100
# At most this many alarms of one wording are kept: the earliest, and the last.
_ALARMS_ALIKE = 12
_MOST_WORDINGS = 5000
# A log may end in this many lines that hold only codes or a time.
_MOST_EMPTY = 50


def wordings(block: bytes) -> Iterator[bytes]:
    """Each line's wording. It is written with `map` and no Python loop, for speed."""
    if not block.isascii():
        block = block.replace("\xa0".encode(), b" ")
        block = _BY_OTHER_SCRIPT.sub(b" 0 ", block) if any(byte in block for byte in _OTHER_SCRIPTS) else block
    lines = block.translate(_PLAIN).split(b"\n")
    # Many lines differ only in their digits, which are all 0 by now.
    distinct = dict.fromkeys(lines)
    words = map(partial(filter, bytes.isalpha), map(bytes.split, map(_head, distinct)))
    return map(dict(zip(distinct, map(b" ".join, words), strict=True)).__getitem__, lines)


def _without_names(wording: bytes, common: set[bytes]) -> bytes:
    """A wording's number of words and its common words, if few enough of its words are rare to be names."""
    words = wording.split()
    kept = list(filter(common.__contains__, words))
    has_names = kept and len(words) - len(kept) <= 1 + len(words) // _WORDS_A_NAME
    return b"%d %b" % (len(words), b" ".join(kept)) if has_names else wording


class Templates:
    """Call `add` with the lines' wordings in order, then `merge`. A template's id is the number of its first line."""

    def __init__(self) -> None:
        self._numbers: defaultdict[bytes, int] = defaultdict(count().__next__)
        self._counts: Counter[int] = Counter()
        self._templates: dict[int, int] = {}
        # For each line, the number of its wording; for each wording, its first line; for each template, its lines.
        self.wordings = array("i")
        self.first: dict[int, int] = {}
        self.sizes: Counter[int] = Counter()

    def add(self, worded: list[bytes]) -> None:
        if len(self._numbers) < _MOST:
            numbers = list(map(self._numbers.__getitem__, worded))
        else:
            numbers = list(map(self._numbers.get, worded, repeat(OTHER)))
        first = dict(zip(reversed(numbers), count(len(self.wordings) + len(numbers) - 1, -1)))
        self.first |= {number: line for number, line in first.items() if number not in self.first}
        self._counts.update(numbers)
        self.wordings.extend(numbers)

    def merge(self) -> None:
        """Give one template to the wordings that differ only in a date's words, or in names.

        Words are held joined, as bytes. A tuple or a list for each wording would set off the garbage collector.
        """
        undated = [b" ".join(filterfalse(_DATES.__contains__, wording.split())) for wording in self._numbers]
        self._numbers.clear()
        distinct = set(undated)
        uses = Counter(chain.from_iterable(map(bytes.split, distinct)))
        common = {word for word, count in uses.items() if count > _RARE_WORD}
        families = {wording: _without_names(wording, common) for wording in distinct}
        variants = Counter(families.values())
        first_lines: dict[bytes, int] = {}
        for number, wording in enumerate(undated):
            key = families[wording] if variants[families[wording]] >= _VARIANTS else wording
            self._templates[number] = template = first_lines.setdefault(key, self.first[number])
            self.sizes[template] += self._counts[number]

    def of(self, line: int) -> int:
        return self._templates.get(self.wordings[line], line)


class LogScan:
    """A log's lines, their templates, and the lines that may report trouble."""

    def __init__(self, text: str) -> None:
        self.lines = Lines(text)
        self.templates = Templates()
        self._alarms: defaultdict[tuple[int, float], list[int]] = defaultdict(list)
        # By its number: a line as it is displayed, and as its tool wrote it, without a CI service's prefix.
        self.shown = shown = cache(self.lines.shown)
        self.message = cache(lambda line: without_prefix(shown(line)).rstrip())
        for first, block in self.lines.blocks():
            data = to_bytes(displayed(block))
            self.templates.add(worded := list(wordings(data)))
            found = cues(data, vocabulary=b" ".join(set(worded)))
            for line, cue in sorted((dict.fromkeys(_red_lines(block), TROUBLE) | found).items()):
                self._note(first + line, cue)
        self.templates.merge()
        # The last line that shows anything.
        self.last = text.count("\n", 0, visible_end(text, 0, len(text)))
        for _ in range(min(self.last, _MOST_EMPTY)):
            if self.message(self.last):
                break
            self.last -= 1

    def _note(self, line: int, cue: float) -> None:
        wording = self.templates.wordings[line]
        alike = self._alarms[OTHER - line if wording == OTHER else wording, cue]
        alike[_ALARMS_ALIKE - 1 :] = [line]
        if len(self._alarms) > 2 * _MOST_WORDINGS:
            self._forget_some()

    def _forget_some(self) -> None:
        """Keep the strongest alarms, and of equal ones those nearest to the log's two ends."""
        end = len(self.lines)
        ranked = sorted(self._alarms.items(), key=lambda item: (-item[0][1], min(item[1][0], end - item[1][-1])))
        self._alarms = defaultdict(list, ranked[:_MOST_WORDINGS])

    def alarms(self) -> list[tuple[int, float]]:
        """Lines with their cue's weight, in order."""
        return sorted((line, cue) for (_, cue), alike in self._alarms.items() for line in alike)

    def is_record(self, line: int) -> bool:
        """Whether a line is one event of a service's log, and so no part of the line before it."""
        header = self.message(line)[:HEADER]
        return bool(TIME.search(header) or (_LEVEL.search(header) and TIME.search(self.shown(line), 0, HEADER)))

    def alike(self, line: int) -> int:
        """How many lines have this one's template."""
        return self.templates.sizes[self.templates.of(line)] or 1


def without_prefix(line: str) -> str:
    return line[prefix.end() :] if (prefix := _PREFIX.match(line)) else line


def _red_lines(block: str) -> list[int]:
    found, line, counted = [], 0, 0
    for code in RED.finditer(block):
        line += block.count("\n", counted, code.start())
        counted = code.start()
        found.append(line)
    return found
