"""Words for matching: lower case, accents folded, names split, Chinese and Japanese as character pairs."""

import functools
import re
import threading
import unicodedata
from collections.abc import Callable

import Stemmer

from cogc.text.strings import word_set

STOP_WORDS = word_set(
    """a about after again all also am an and any are as at be because been before being between both but by can could
    d did do does doing during each for from had has have having he her here hers him his how i if in into is it its
    itself just ll m me more most my no nor not of off on once only or other our ours out over own re s same she
    should so some such t than that the their theirs them then there these they this those through to too under until
    up ve very was we were what when where which while who whom whose why will with would you your"""
)

# Scripts written without spaces: kana, Han, Hangul and Thai.
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uac00-\ud7af\u0e00-\u0e7f\U00020000-\U0002fa1f]+")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")
# A byte table splits three times as fast as a regular expression does.
_SEPARATE = bytes(ord(chr(b).lower()) if b < 128 and chr(b).isalnum() else b if b >= 128 else 32 for b in range(256))
_CASES = bytes(ord("a" if 97 <= b <= 122 else "A" if 65 <= b <= 90 else " ") for b in range(256))
# A capital after a small letter, in a text that `_CASES` has translated. Capitals are rare, so they are sought first.
_HUMP = re.compile(rb"A(?<=aA)")


def _pairs(run: re.Match[str]) -> str:
    text = run[0]
    return f" {' '.join([text[i : i + 2] for i in range(max(1, len(text) - 1))])} "


@functools.lru_cache(maxsize=8192)
def _fold_character(character: str) -> str:
    if _UNSPACED.match(character):
        return character
    parts = unicodedata.normalize("NFKD", character).casefold()
    kept = (part for part in parts if not "\u0300" <= part <= "\u036f")
    return "".join(part if part.isalnum() or unicodedata.category(part)[0] == "M" else " " for part in kept)


def _fold(run: re.Match[str]) -> str:
    return _UNSPACED.sub(_pairs, "".join(map(_fold_character, run[0])))


def spaced(text: str) -> str:
    """The text as its words and spaces alone."""
    data = text.encode() if text.isascii() else _BEYOND_ASCII.sub(_fold, text).encode()
    parts, start = [], 0
    for hump in _HUMP.finditer(data.translate(_CASES)):
        parts.append(data[start : hump.start()])
        start = hump.start()
    return b" ".join([*parts, data[start:]]).translate(_SEPARATE).decode()


def words(text: str) -> list[str]:
    """Every word of the text, in order, stop words included."""
    return spaced(text).split()


def stems(some_words: list[str], language: str = "english") -> list[str]:
    """Each word's stem, by the Snowball stemmer of that name."""
    return list(map(_stemmer(language), some_words))


@functools.cache
def _stemmer(language: str) -> Callable[[str], str]:
    """A function that stems one word. It is cached, since words recur and a lookup is several times quicker."""
    stemmer, lock = Stemmer.Stemmer(language, 0), threading.Lock()

    @functools.lru_cache(maxsize=1 << 15)
    def stem(word: str) -> str:
        with lock:
            return str(stemmer.stemWord(word))

    return stem


def terms(text: str) -> list[str]:
    """The English stems of the words that carry meaning. Memory stores these, so they must never change."""
    return stems([word for word in words(text) if word not in STOP_WORDS])
