"""A query's language, and how the forms of its words are found in a text.

A stored index needs terms that never change, so it uses `words.terms`. A search of texts at hand uses a `Language`.
"""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from cogc.text.stop_words import CHINESE_STOP_WORDS, STOP_WORDS_OF
from cogc.text.words import STOP_WORDS, spaced, stems, terms, words

# Vowel signs and other marks that writers of Arabic and Hebrew letters may leave out.
_OPTIONAL_MARKS = re.compile("[\u0591-\u05c7\u0640\u064b-\u065f\u0670]")
# Thai, Lao, Burmese and Khmer have no spaces between words, so a phrase is searched for in overlapping pieces.
_UNBROKEN = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+)")
_UNBROKEN_PIECE = 4
# A word is a form of a stem if it adds at most this many letters.
_LONGEST_ENDING = 3
# A term with fewer letters than `_SHORT_STEM` matches only exactly. From `_LONG_STEM` on, it matches inside compounds.
_SHORT_STEM, _LONG_STEM = 3, 6
# To replace English, a Latin-script language needs its shares of stop words in the query and sample to add up to this.
_LEAST_SHARE = 0.3
# One word proves little, so a share is never taken of fewer words than this.
_FEW = 4
_SAMPLE = 1000


@dataclass(frozen=True)
class Language:
    """English, where words match by stem. It also serves Chinese, Japanese and Korean, as pairs of characters."""

    name: str = "english"
    stop_words: frozenset[str] = STOP_WORDS

    def spaced(self, text: str) -> str:
        """The text as it is searched."""
        return spaced(text)

    def terms(self, query: str) -> list[str]:
        """What to search for, in the query's order."""
        return terms(query if query.isascii() else CHINESE_STOP_WORDS.sub(" ", query))

    def needle(self, term: str) -> str:
        """What every form of a term contains, with a space in front if the form must start with it."""
        # A stem's last e, i or l may be one that its word lacks: "hoping" gives "hope", and "happy" gives "happi".
        return " " + (term[:-1] if len(term) > 2 and term[-1] in "eil" else term)

    def is_form(self, word: str, term: str) -> bool:
        return stems([word]) == [term]


class _Inflected(Language):
    """Any other language. Its stemmer misses many inflections, so a word that merely extends the stem also counts."""

    def spaced(self, text: str) -> str:
        parts = _UNBROKEN.split(text)
        parts[::2] = map(spaced, parts[::2])
        return _OPTIONAL_MARKS.sub("", " ".join(parts))

    def terms(self, query: str) -> list[str]:
        # Stemmers need the accents that `spaced` removes, so the words are stemmed first.
        letters = unicodedata.normalize("NFC", query).lower()
        written = ["".join(run) for is_word, run in groupby(letters, _is_in_word) if is_word]
        found = []
        for whole, stem in zip(written, stems(written, self.name), strict=True):
            for word in self.spaced(whole).split():
                if _UNBROKEN.match(word):
                    found += [word[n : n + _UNBROKEN_PIECE] for n in range(max(1, len(word) - _UNBROKEN_PIECE + 1))]
                elif word not in self.stop_words:
                    root = self.spaced(stem).strip()
                    while root not in word:
                        root = root[:-1]
                    found.append(root if len(root) >= _SHORT_STEM else word)
        return found

    def needle(self, term: str) -> str:
        # A long stem's last letter may differ in a form: "cheval", "chevaux".
        return term[:-1] if len(term) >= _LONG_STEM else term

    def is_form(self, word: str, term: str) -> bool:
        if _UNBROKEN.match(term) or (len(term) >= _LONG_STEM and term.isalpha() and term in word):
            return True
        if term[-1].isdigit() or len(term) < _SHORT_STEM:
            return word == term
        extends = word.startswith(term) and len(word) - len(term) <= min(_LONGEST_ENDING, len(term) - 1)
        return word not in self.stop_words and (extends or stems([word], self.name) == [term])


ENGLISH = Language()
# Thai, Lao, Burmese and Khmer, which have no stemmer.
UNBROKEN = _Inflected()


def is_unbroken(text: str) -> bool:
    """Whether a text has a script that marks neither the ends of its words nor those of its sentences."""
    return not text.isascii() and _UNBROKEN.search(text) is not None


def language_of(query: str, searched: Sequence[str] = ()) -> Language:
    """The language of a query, by its script and its function words. The searched texts help to decide."""
    asked = words(query[:_SAMPLE])
    scripts = Counter(_script(word) for word in asked if not word.isascii())
    # A query in another script often quotes names and code in Latin letters.
    script = next((name for name, count in scripts.most_common(1) if 4 * count >= len(asked)), "LATIN")
    if is_unbroken(query):
        return UNBROKEN
    texts = [Counter(asked), Counter(words(" ".join(text[: _SAMPLE // 4] for text in searched[:8])) or asked)]

    def share(language: Language) -> float:
        found = [sum(text[word] for word in language.stop_words.intersection(text)) for text in texts]
        return sum(count / max(text.total(), _FEW) for count, text in zip(found, texts, strict=True))

    best = max(_languages().get(script, [ENGLISH]), key=share)
    return best if script != "LATIN" or share(best) >= max(_LEAST_SHARE, 1.5 * share(ENGLISH)) else ENGLISH


@functools.cache
def _languages() -> dict[str, list[Language]]:
    """The languages that are written in each script."""
    by_script = {"LATIN": [ENGLISH]}
    for name, listed in STOP_WORDS_OF.items():
        language = _Inflected(name, frozenset(UNBROKEN.spaced(listed).split()))
        for script in dict.fromkeys(map(_script, listed.split())):
            by_script.setdefault(script, []).append(language)
    return by_script


def _script(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]


def _is_in_word(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"
