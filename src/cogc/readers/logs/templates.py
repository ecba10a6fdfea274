"""Templates: lines that are the same but for their numbers, times, paths and names."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, count, filterfalse, repeat
from operator import itemgetter

# Punctuation parts words, and a digit or a slash makes a word a value. Dots, and other scripts, count as letters.
_PARTING = b",:;=()[]{}<>\"'`|*#!?+~^&%$"
_JOINING = dict(zip(b"._-", b"xyz", strict=True))
_PLAIN = bytes(32 if b in _PARTING else 97 + b % 26 if b > 127 else _JOINING.get(b, b) for b in range(256))
# In Chinese and Japanese no space parts a number from the words around it.
_BYOTHER_SCRIPT = re.compile(rb"[0-9](?:(?<=[\xe3-\xed]...)[0-9]*+|(?=[\xe3-\xed]))")
_DATES = frozenset(b"Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun AM PM".split())
# A word in so few wordings may be a name. It is one if _VARIANTS wordings differ in nothing else.
_RARE_WORD, _VARIANTS = 3, 3
# A wording may have one name, and one more for each time that it has this many words.
_WORDS_A_NAME = 8
# Past this many wordings the text is not made from templates, and new lines share one, so that memory stays bounded.
_MOST = 200_000
OTHER = -1

# A line's start is enough to tell its kind, and a huge line must not become millions of words.
_head = itemgetter(slice(1000))

Words = tuple[bytes, ...]


def wordings(block: bytes) -> Iterator[bytes]:
    """For each line, its plain words. Every step runs inside the interpreter's own loops, for speed."""
    if not block.isascii():
        block = _BYOTHER_SCRIPT.sub(b" 0 ", block.replace("\xa0".encode(), b" "))
    lines = map(bytes.split, map(_head, block.translate(_PLAIN).split(b"\n")))
    return map(b" ".join, map(partial(filter, bytes.isalpha), lines))


class Templates:
    """Fed a log's blocks in order, and then merged. A template is known by the line where it first stands."""

    def __init__(self) -> None:
        self._numbers: defaultdict[bytes, int] = defaultdict(count().__next__)
        self._counts: Counter[int] = Counter()
        self._templates: dict[int, int] = {}
        # For each line, the number of its wording; for each wording, its first line; for each template, its lines.
        self.wordings = array("i")
        self.first: dict[int, int] = {}
        self.sizes: Counter[int] = Counter()

    def add(self, block: bytes) -> None:
        if len(self._numbers) < _MOST:
            numbers = list(map(self._numbers.__getitem__, wordings(block)))
        else:
            numbers = list(map(self._numbers.get, wordings(block), repeat(OTHER)))
        first = dict(zip(reversed(numbers), count(len(self.wordings) + len(numbers) - 1, -1)))
        self.first |= {number: line for number, line in first.items() if number not in self.first}
        self._counts.update(numbers)
        self.wordings.extend(numbers)

    def merge(self) -> None:
        """Join the wordings that differ only in a date's words, or in names."""
        undated: defaultdict[Words, list[int]] = defaultdict(list)
        for wording, number in self._numbers.items():
            undated[tuple(filterfalse(_DATES.__contains__, wording.split()))].append(number)
        self._numbers.clear()
        common = {word for word, uses in Counter(chain.from_iterable(undated)).items() if uses > _RARE_WORD}
        families: defaultdict[tuple[int, Words], list[list[int]]] = defaultdict(list)
        for words, numbers in undated.items():
            frame = tuple(filter(common.__contains__, words))
            has_names = frame and len(words) - len(frame) <= 1 + len(words) // _WORDS_A_NAME
            families[len(words), frame if has_names else words].append(numbers)
        for variants in families.values():
            for numbers in [list(chain(*variants))] if len(variants) >= _VARIANTS else variants:
                for number in numbers:
                    self._templates[number] = template = self.first[numbers[0]]
                    self.sizes[template] += self._counts[number]

    def of(self, line: int) -> int:
        return self._templates.get(self.wordings[line], line)
