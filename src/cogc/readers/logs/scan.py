"""One pass over a log. It groups lines into templates, and keeps a few bytes a line and a bounded list of alarms.

A line's wording is its words without numbers, times and paths. Wordings that differ only in names have one template.
"""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, partial
from heapq import nsmallest
from itertools import chain, count, filterfalse, repeat
from operator import itemgetter

from cogc.language.failures import TROUBLE, cues
from cogc.readers.lines import Lines, as_shown, visible_end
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
# A word in at most _RARE_WORD places among the distinct wordings may be a name, such as a user's or a host's. Wordings
# that differ only in such words share a template if there are at least _VARIANTS of them.
_RARE_WORD, _VARIANTS = 3, 3
# A wording may have one name, and one more for every this many words.
_WORDS_A_NAME = 8
# Past this many wordings, any new one gets the id OTHER, so that memory stays bounded.
_MOST_WORDINGS = 200_000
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
# A service's record is known by its time. A time in the prefix, which CI adds to every line, also needs a log level.
TIME = re.compile(r"\d\d:\d\d:\d\d|\b1\d{9}\b|^\d{6} \d{6} ")
_LEVEL = re.compile(r"\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL|Info|Warning|Error)\b(?!:)|level=")
# A record's time and level are sought in this many characters at the start of its line.
HEADER = 100
# At most this many alarms of one wording are kept: the earliest, and the last.
_ALARMS_ALIKE = 12
_MOST_KINDS_OF_ALARM = 5000
# The search for a log's last line skips at most this many lines that hold only terminal codes or a time.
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
    """A key that ignores names: the word count and the common words. With too many rare words, the wording itself."""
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
        # `wordings` has each line's wording id, `first` each id's first line, and `sizes` each template's line count.
        self.wordings = array("i")
        self.first: dict[int, int] = {}
        self.sizes: Counter[int] = Counter()

    def add(self, worded: list[bytes]) -> None:
        if len(self._numbers) < _MOST_WORDINGS:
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
        alike: defaultdict[tuple[int, float], list[int]] = defaultdict(list)
        # Both take a line's number. `shown` gives the line as displayed, and `message` also drops a CI prefix.
        self.shown = shown = cache(lambda line: as_shown(self.lines.line(line)))
        self.message = cache(lambda line: without_prefix(shown(line)).rstrip())
        for first, block in self.lines.blocks():
            data = to_bytes(displayed(block))
            self.templates.add(worded := list(wordings(data)))
            found = cues(data, vocabulary=b" ".join(set(worded)))
            red = (self.lines.at(self.lines.starts[first] + code.start()) - first for code in RED.finditer(block))
            for line, cue in sorted((dict.fromkeys(red, TROUBLE) | found).items()):
                wording = self.templates.wordings[row := first + line]
                alike[OTHER - row if wording == OTHER else wording, cue][_ALARMS_ALIKE - 1 :] = [row]
        self.templates.merge()
        # If there are too many kinds of alarm, keep the strongest. Ties go to those nearest either end of the log.
        end = len(self.lines)
        kinds = nsmallest(
            _MOST_KINDS_OF_ALARM, alike, key=lambda kind: (-kind[1], min(alike[kind][0], end - alike[kind][-1]))
        )
        # The lines that may report trouble, in order, each with its cue's weight.
        self.alarms = sorted((line, cue) for wording, cue in kinds for line in alike[wording, cue])
        # The last line that shows anything.
        last = self.lines.at(visible_end(text, 0, len(text)))
        self.last = next((line for line in range(last, max(-1, last - _MOST_EMPTY), -1) if self.message(line)), last)

    def is_record(self, line: int) -> bool:
        """Whether a line is one event of a service's log, and so no part of the line before it."""
        header = self.message(line)[:HEADER]
        return bool(TIME.search(header) or (_LEVEL.search(header) and TIME.search(self.shown(line), 0, HEADER)))

    def alike(self, line: int) -> int:
        """How many lines have this one's template."""
        return self.templates.sizes[self.templates.of(line)] or 1


def without_prefix(line: str) -> str:
    return line[prefix.end() :] if (prefix := _PREFIX.match(line)) else line
